/* Rows held in memory, as one column each. */
#ifndef PQ_VECTOR_TABLE_H
#define PQ_VECTOR_TABLE_H

#include "vector/column.h"
#include "vector/stream.h"

typedef struct {
    pq_context *context;
    const pq_type *schema; /* Borrowed. */
    pq_column *columns;
    size_t count; /* Rows. */
} pq_table;

/* Free the table even if this fails. A zeroed table may be freed too. */
pq_status pq_table_init(pq_table *table, pq_context *context, const pq_type *schema, pq_error *err);
void pq_table_free(pq_table *table);
void pq_table_clear(pq_table *table);

/* About the bytes that its rows take. */
size_t pq_table_size(const pq_table *table);

/* Copies the selected rows of a vector for each column. */
pq_status pq_table_append(pq_table *table, const pq_vector *columns, pq_selection rows,
                          pq_error *err);
pq_status pq_table_append_table(pq_table *table, const pq_table *other, pq_error *err);

/* A value for each column, none of them nested. */
pq_status pq_table_append_row(pq_table *table, const pq_value *values, pq_error *err);

/* Views rows from `first`, allocating from `arena`. */
pq_status pq_table_slice(const pq_table *table, size_t first, size_t count, pq_arena *arena,
                         pq_batch *batch, pq_error *err);

/* Appends a stream's rows in order, and stops reading once the table has `limit` rows. */
pq_status pq_table_collect(pq_table *table, pq_stream *stream, uint64_t limit, pq_error *err);

/* Moves the table's rows into a stream, with a copy of the schema. Empties the table even on
 * failure. */
pq_status pq_table_into_stream(pq_table *table, pq_stream **stream, pq_error *err);

#endif
