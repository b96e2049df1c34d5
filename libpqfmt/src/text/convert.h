/* From cells to vectors, as a settled shape says. */
#ifndef PQ_TEXT_CONVERT_H
#define PQ_TEXT_CONVERT_H

#include "text/shape.h"

typedef struct {
    pq_arena *arena; /* For the vectors, which also borrow from the cells' text. */
    pq_buffer members;
    const pq_conventions *conventions;
    bool is_json;
    /* Whether the shape is from a sample. A value that would have changed it is then a failure. */
    bool guessing;
    pq_text_row *rows; /* A bad value gives its row a fault, and becomes NULL. */
} pq_converter;

/* `cells` may be changed. Rows that `present` clears have a NULL parent; NULL means none. */
pq_status pq_convert(pq_converter *converter, const pq_shape *shape, pq_cell *cells, size_t count,
                     const uint64_t *present, pq_vector *vector, pq_error *err);

/* The part of pq_convert for types that are not nested. */
pq_status pq_convert_leaf(pq_converter *converter, const pq_shape *shape, pq_cell *cells,
                          size_t count, pq_vector *vector, pq_error *err);

/* Cells that are all NULL, for the rows of `like`, or the batch's rows if that is NULL. */
pq_status pq_cells_new(const pq_cell *like, size_t count, pq_arena *arena, pq_cell **cells,
                       pq_error *err);

/* Puts one object's values at `place` in the cells of `shape`'s members. Members without cells are
 * not wanted. */
pq_status pq_convert_scatter(pq_converter *converter, const pq_shape *shape,
                             const pq_json_member *members, size_t member_count,
                             pq_cell *const *columns, size_t place, pq_error *err);

/* Moves the message in `err` to the cell's row, and makes the cell NULL. */
pq_status pq_convert_fault(pq_converter *converter, const pq_shape *shape, pq_cell *cell,
                           pq_error *err);

/* The text does not fit the shape that was inferred from it. */
pq_status pq_convert_misfit(pq_bytes column, pq_error *err);

/* For PQ_DOUBTS_MARK or PQ_DOUBTS_ORDER: PQ_BAD_DATA, naming the option that settles it. */
pq_status pq_doubt_failure(pq_certainty doubt, pq_bytes value, pq_error *err);

#endif
