/* Picking a chunk's encoding. */
#ifndef PQ_WRITE_CHOICE_H
#define PQ_WRITE_CHOICE_H

#include "write/chunk.h"
#include "write/dictionary.h"
#include "write/page_codec.h"

/* `dictionary` is filled, from the encoder's scratch, if and only if `encoding` is RLE_DICTIONARY.
 * A dictionary that grows too large is given up for the whole chunk, so readers that find one know
 * that it holds every value. The codec learns if a sample of the pages did not shrink. */
pq_status pq_choose_encoding(pq_chunk_encoder *encoder, const pq_leaf_data *data,
                             const pq_leaf_plan *plan, pq_page_codec *codec, pq_encoding *encoding,
                             pq_dictionary *dictionary, pq_error *err);

#endif
