/* Building a chunk's Bloom filter, sized for the values that it turns out to hold. */
#ifndef PQ_WRITE_BLOOM_BUILDER_H
#define PQ_WRITE_BLOOM_BUILDER_H

#include "format/thrift.h"
#include "write/plan.h"

/* Starts as `{.leaf = leaf, .hashes = {.context = context}}`; free `hashes` afterwards. */
typedef struct {
    const pq_leaf *leaf;
    pq_buffer hashes;
    bool has_zero;
} pq_bloom_builder;

/* Adds values in the leaf type's storage, which may repeat. `scratch` is left as it was. */
pq_status pq_bloom_builder_add(pq_bloom_builder *builder, const void *values, size_t count,
                               pq_arena *scratch, pq_error *err);

/* Appends the header and the filter of a chunk with that many entries, notes in the plan what it
 * saw, and empties the builder. */
pq_status pq_bloom_builder_finish(pq_bloom_builder *builder, pq_leaf_plan *plan, uint64_t entries,
                                  pq_thrift_encoder *thrift, pq_arena *scratch, pq_buffer *out,
                                  pq_error *err);

#endif
