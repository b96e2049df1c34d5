/* Building a chunk's Bloom filter, sized for the values that it turns out to hold. */
#ifndef PQ_WRITE_BLOOM_BUILDER_H
#define PQ_WRITE_BLOOM_BUILDER_H

#include "format/thrift.h"
#include "write/plan.h"

/* The format's hashes of values in the leaf type's storage. `scratch` is left as it was. */
pq_status pq_bloom_hash_values(const pq_leaf *leaf, const void *values, size_t count,
                               pq_arena *scratch, uint64_t *hashes, pq_error *err);

typedef struct {
    /* Set these two before each chunk. */
    const pq_leaf *leaf;
    uint32_t zone_rows; /* 0 for no zone filter. */

    uint64_t rows;
    pq_buffer zone_ends; /* For each zone, the number of hashes up to its end. */
    pq_buffer hashes;
    pq_buffer aliases; /* Other hashes by which some reader looks for the same values. */
    bool has_zero;
} pq_bloom_builder;

pq_bloom_builder pq_bloom_builder_new(pq_context *context);
void pq_bloom_builder_free(pq_bloom_builder *builder);

/* Adds such values, which may repeat. They are those of the next `rows` rows, all in one zone. */
pq_status pq_bloom_builder_add(pq_bloom_builder *builder, const void *values, size_t count,
                               size_t rows, pq_arena *scratch, pq_error *err);

/* Appends the chunk's filter with its header, which take `*length` bytes, and then any zone filter.
 * Notes in the plan what it saw, and empties the builder. */
pq_status pq_bloom_builder_finish(pq_bloom_builder *builder, pq_leaf_plan *plan,
                                  const pq_column_metadata *chunk, pq_thrift_encoder *thrift,
                                  pq_arena *scratch, pq_buffer *out, size_t *length, pq_error *err);

#endif
