/* Gathers batches of vectors into one Arrow record batch, copying each value once. */
#ifndef PQ_ARROW_BUILDER_H
#define PQ_ARROW_BUILDER_H

#include "arrow/schema.h"
#include "base/slabs.h"

typedef struct pq_array_builder pq_array_builder;

typedef struct {
    pq_array_builder *root;
    pq_slab_cutter cutter;
    pq_slab_lease *leases;
    pq_arena nodes, scratch;
    size_t rows;
    size_t planned_rows; /* Set by the caller before the first batch. Buffers are sized for it. */
    size_t bytes;        /* Of the buffers so far. */
} pq_record_builder;

/* Free the builder even if this fails. */
pq_status pq_record_builder_init(pq_record_builder *builder, const pq_stream *stream,
                                 bool string_views, pq_error *err);
void pq_record_builder_free(pq_record_builder *builder);

pq_status pq_record_builder_add(pq_record_builder *builder, const pq_batch *batch, pq_error *err);

/* Hands over the rows, of which there are some, and starts afresh. */
pq_status pq_record_builder_finish(pq_record_builder *builder, struct ArrowArray *array,
                                   pq_error *err);

#endif
