/* Decodes byte arrays: PLAIN, DELTA_LENGTH_BYTE_ARRAY and DELTA_BYTE_ARRAY. Their bytes must be
 * followed by PQ_PADDING readable ones. */
#ifndef PQ_FORMAT_STRING_DECODER_H
#define PQ_FORMAT_STRING_DECODER_H

#include "format/delta_decoder.h"
#include "format/metadata.h"
#include "vector/value.h"

/* Starts as `{.previous = {.context = context}}`. Free `previous` after the last page. */
typedef struct {
    pq_encoding encoding;
    const uint8_t *page_start;
    pq_bytes rest; /* The strings, or their suffixes. */
    pq_delta_decoder sizes, shared_sizes;
    pq_buffer previous; /* The last string, which the next may start with. */
} pq_string_decoder;

pq_status pq_string_decoder_start(pq_string_decoder *decoder, pq_encoding encoding, pq_bytes bytes,
                                  pq_error *err);

/* The strings point into the page or into `arena`. */
pq_status pq_string_decoder_read(pq_string_decoder *decoder, size_t count, pq_arena *arena,
                                 pq_string *strings, pq_error *err);

#endif
