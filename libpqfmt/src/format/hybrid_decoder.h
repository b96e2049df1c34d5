/* Decodes the RLE/bit-packing hybrid, which holds levels, dictionary codes and booleans. Its bytes
 * must be followed by PQ_PADDING readable ones. */
#ifndef PQ_FORMAT_HYBRID_DECODER_H
#define PQ_FORMAT_HYBRID_DECODER_H

#include "vector/vector.h"

/* Starts as `{.rest = runs, .width = bits}`, for 0 to 32 bits. */
typedef struct {
    pq_bytes rest;
    unsigned width;
    /* The current run. */
    const uint8_t *packed; /* NULL if it repeats one number. */
    uint32_t repeated;
    uint64_t position, length;
} pq_hybrid_decoder;

/* For bits that have no run header, as PLAIN booleans are. */
static inline pq_hybrid_decoder pq_hybrid_of_bits(pq_bytes bits)
{
    return (pq_hybrid_decoder){.width = 1, .packed = bits.data, .length = 8 * (uint64_t)bits.size};
}

pq_status pq_hybrid_skip(pq_hybrid_decoder *decoder, size_t count, pq_error *err);
pq_status pq_hybrid_read(pq_hybrid_decoder *decoder, size_t count, uint32_t *numbers,
                         pq_error *err);

/* Reads just the chosen numbers, counted from the current one, and stops after the last. */
pq_status pq_hybrid_pick(pq_hybrid_decoder *decoder, pq_selection picks, uint32_t *numbers,
                         pq_error *err);

/* For widths of up to 8. */
pq_status pq_hybrid_read_bytes(pq_hybrid_decoder *decoder, size_t count, uint8_t *numbers,
                               pq_error *err);

/* For a width of 1. The rest of the last word is zeroed. */
pq_status pq_hybrid_read_bits(pq_hybrid_decoder *decoder, size_t count, uint64_t *bits,
                              pq_error *err);

/* Whether the next `count` numbers are one run of `number`. Consumes nothing. */
bool pq_hybrid_repeats(pq_hybrid_decoder decoder, size_t count, uint32_t number);

#endif
