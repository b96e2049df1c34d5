/* Decodes one page's values, in any encoding but the dictionary's, into the leaf's storage. The
 * bytes must be followed by PQ_PADDING readable ones. */
#ifndef PQ_FORMAT_VALUE_DECODER_H
#define PQ_FORMAT_VALUE_DECODER_H

#include "format/hybrid_decoder.h"
#include "format/schema.h"
#include "format/string_decoder.h"

typedef struct {
    const pq_leaf *leaf;
    pq_encoding encoding;
    /* PLAIN and BYTE_STREAM_SPLIT values of a fixed width can be read in any order. */
    const uint8_t *fixed;
    size_t position, count;
    pq_hybrid_decoder booleans;
    pq_delta_decoder integers;
    pq_string_decoder strings;
} pq_value_decoder;

/* One decoder serves any number of pages. */
pq_value_decoder pq_value_decoder_of(pq_context *context);
void pq_value_decoder_free(pq_value_decoder *decoder);

/* An encoding that we do not know is PQ_UNSUPPORTED. */
pq_status pq_value_decoder_start(pq_value_decoder *decoder, const pq_leaf *leaf, int32_t encoding,
                                 pq_bytes bytes, pq_error *err);

/* `scratch` is left as it was. */
pq_status pq_value_decoder_skip(pq_value_decoder *decoder, size_t count, pq_arena *scratch,
                                pq_error *err);

/* Passes the next `count` values and returns them where they lie, if the page holds them as an
 * aligned array of the leaf's storage. Otherwise NULL. */
const void *pq_value_decoder_borrow(pq_value_decoder *decoder, size_t count);

/* Reads the chosen values, counted from the current one, and stops after the last; there is at
 * least one. Strings point into the page or into `arena`. */
pq_status pq_value_decoder_pick(pq_value_decoder *decoder, pq_selection picks, pq_arena *arena,
                                void *values, pq_error *err);

#endif
