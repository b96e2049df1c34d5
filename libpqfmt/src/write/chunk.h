/* Encoding one leaf's entries as a column chunk. */
#ifndef PQ_WRITE_CHUNK_H
#define PQ_WRITE_CHUNK_H

#include "format/codec.h"
#include "write/bloom_builder.h"
#include "write/shred.h"

struct pq_chunk_encoder {
    pq_shredder shredder;
    pq_codecs codecs;
    pq_thrift_encoder *thrift;
    pq_bloom_builder bloom;
    pq_buffer page, compressed, summaries;
    pq_arena scratch; /* Reset for each chunk. */
};

/* Offsets count from the start of `pages`. */
struct pq_encoded_chunk {
    pq_buffer pages;
    pq_buffer bloom;        /* With its header, and any zone filter. Empty if there is none. */
    size_t bloom_length;    /* Without the zone filter. */
    pq_buffer column_index; /* Encoded. Empty if there is none. */
    pq_buffer locations;    /* A pq_page_location for each data page. */
    pq_column_metadata metadata;
    uint64_t rows;
    uint64_t digest; /* Of the entries, if the plan verifies. */
    pq_arena arena;  /* For what the above point to. */
};

/* Encodes at least one row as the group's chunk of that leaf. */
pq_status pq_encode_chunk(pq_chunk_encoder *encoder, const pq_leaf_data *data, size_t leaf,
                          pq_encoded_group *group, pq_error *err);

#endif
