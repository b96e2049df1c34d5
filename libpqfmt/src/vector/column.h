/* A column that owns its values and grows: where rows are kept past the life of their batch. */
#ifndef PQ_VECTOR_COLUMN_H
#define PQ_VECTOR_COLUMN_H

#include "vector/vector.h"

typedef struct pq_column {
    const pq_type *type;
    size_t count;
    pq_buffer values;
    pq_buffer validity; /* Empty until the first NULL. */
    pq_arena strings;   /* Never moves, so views stay valid as the column grows. */
    struct pq_column *children;
    pq_vector *child_views;
} pq_column;

/* Free the column even if this fails. A zeroed column may be freed too. */
pq_status pq_column_init(pq_column *column, pq_context *context, const pq_type *type,
                         pq_error *err);
void pq_column_free(pq_column *column);

/* Empties the column and keeps its memory. */
void pq_column_clear(pq_column *column);

/* Copies rows of a vector of any form, strings and children included. Here `rows.rows` may be in
 * any order and repeat. */
pq_status pq_column_append(pq_column *column, const pq_vector *vector, pq_selection rows,
                           pq_error *err);

/* Rows that a column has counted, and whose values are yet to be copied in. */
typedef struct {
    size_t first, count;
    uint8_t *string_bytes;
} pq_column_gap;

/* Appends another column's first rows in two steps, so that threads can do the costly second at
 * once. The first moves the values unless `values` has the capacity. */
pq_status pq_column_open_gap(pq_column *column, const pq_column *other, size_t count,
                             pq_column_gap *gap, pq_error *err);
void pq_column_fill_gap(const pq_column *column, const pq_column *other, pq_column_gap gap);

/* For a column that is not nested. */
pq_status pq_column_append_value(pq_column *column, const pq_value *value, pq_error *err);

/* About the bytes that its rows take. */
size_t pq_column_size(const pq_column *column);

/* A flat view of all rows, valid until the column changes. */
pq_vector pq_column_view(const pq_column *column);

#endif
