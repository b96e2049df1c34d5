/* The batches that a caller of the low-level writer has given for one leaf of a row group. */
#ifndef PQ_WRITE_PENDING_H
#define PQ_WRITE_PENDING_H

#include "pqfmt/parquet.h"
#include "vector/column.h"
#include "write/shred.h"

typedef struct {
    const pq_leaf *leaf;
    size_t rows;
    pq_column values;
    pq_buffer definitions, repetitions;
    /* For each repetition level, the least definition level at which that list has an element. */
    uint8_t element_levels[PQ_MAX_SCHEMA_DEPTH];
} pq_pending_leaf;

/* Free it even if this fails. A zeroed one may be freed too. */
pq_status pq_pending_init(pq_pending_leaf *pending, pq_context *context, const pq_schema *schema,
                          size_t leaf, pq_error *err);
void pq_pending_free(pq_pending_leaf *pending);
void pq_pending_clear(pq_pending_leaf *pending);

/* A batch that contradicts itself or the schema is PQ_USAGE, and adds nothing. */
pq_status pq_pending_add(pq_pending_leaf *pending, const pq_column_batch *batch, pq_arena *scratch,
                         pq_error *err);

pq_leaf_data pq_pending_data(const pq_pending_leaf *pending);

#endif
