/* Building a chunk's Bloom filter, sized for the values that it turns out to hold. */
#ifndef PQ_WRITE_BLOOM_BUILDER_H
#define PQ_WRITE_BLOOM_BUILDER_H

#include "format/thrift.h"
#include "write/plan.h"

/* The format's hashes of values in the leaf type's storage. `scratch` is left as it was. */
pq_status pq_bloom_hash_values(const pq_leaf *leaf, const void *values, size_t count,
                               pq_arena *scratch, uint64_t *hashes, pq_error *err);

typedef struct {
    const pq_leaf *leaf; /* Set this before each chunk. */
    pq_buffer hashes;
    pq_buffer aliases; /* Other hashes by which some reader looks for the same values. */
    bool has_zero;
} pq_bloom_builder;

pq_bloom_builder pq_bloom_builder_new(pq_context *context);
void pq_bloom_builder_free(pq_bloom_builder *builder);

/* Adds such values, which may repeat. */
pq_status pq_bloom_builder_add(pq_bloom_builder *builder, const void *values, size_t count,
                               pq_arena *scratch, pq_error *err);

/* Appends the header and the filter of a chunk with that many entries, notes in the plan what it
 * saw, and empties the builder. */
pq_status pq_bloom_builder_finish(pq_bloom_builder *builder, pq_leaf_plan *plan, uint64_t entries,
                                  pq_thrift_encoder *thrift, pq_arena *scratch, pq_buffer *out,
                                  pq_error *err);

#endif
