/* Decodes one page's repetition or definition levels. */
#ifndef PQ_FORMAT_LEVEL_DECODER_H
#define PQ_FORMAT_LEVEL_DECODER_H

#include "format/hybrid_decoder.h"
#include "format/metadata.h"

typedef struct {
    uint8_t max;
    bool all_max;   /* Known to hold no other level, which is how a page without NULLs looks. */
    bool is_legacy; /* BIT_PACKED, for which `runs` is one run, most significant bit first. */
    pq_hybrid_decoder runs;
} pq_level_decoder;

/* These take the levels of a page with `count` entries off the front of its body. */
pq_status pq_levels_start_v1(pq_level_decoder *levels, int max, int32_t encoding, size_t count,
                             pq_bytes *body, pq_error *err);
pq_status pq_levels_start_v2(pq_level_decoder *levels, int max, size_t size, size_t count,
                             pq_bytes *body, pq_error *err);

/* Together, the calls below read no more levels than the page has entries. */

/* A level above the greatest is PQ_BAD_DATA. */
pq_status pq_levels_read(pq_level_decoder *levels, size_t count, uint8_t *read, pq_error *err);

/* Sets a bit for each level that is the greatest, and counts them. */
pq_status pq_levels_read_bits(pq_level_decoder *levels, size_t count, uint64_t *bits,
                              size_t *set_count, pq_error *err);

size_t pq_count_level(const uint8_t *levels, size_t count, int level);

#endif
