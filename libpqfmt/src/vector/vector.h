/* Vectors: borrowed runs of one column's values. A batch is a vector for each column. */
#ifndef PQ_VECTOR_VECTOR_H
#define PQ_VECTOR_VECTOR_H

#include "vector/value.h"

/* The most rows in a batch from a stream. List elements and columns in memory may be longer. */
enum { PQ_BATCH_ROWS = 4096 };

typedef enum {
    PQ_FLAT,      /* Row i is values[i]. Nested vectors are always flat. */
    PQ_CONSTANT,  /* Every row is values[0], and its validity is bit 0. */
    PQ_DICTIONARY /* Row i is values[codes[i]]. Validity is still by row. */
} pq_form;

typedef struct {
    uint32_t offset, length;
} pq_span;

/* A NULL row's value, code or span means nothing but is safe to follow, so kernels need not branch
 * on validity. Arrays are aligned for their items, and PQ_PADDING bytes after each are readable;
 * the bytes that strings point to have no padding. The length is known from elsewhere. */
typedef struct pq_vector {
    const pq_type *type;
    pq_form form;
    const void *values;
    const uint64_t *validity; /* A set bit is a value. NULL if no row is NULL. */
    const uint32_t *codes;
    /* A dictionary's entries, or a list's elements, that may be read. */
    uint32_t entry_count;
    /* Equal nonzero ids mean the same entries: work on them can be kept. */
    uint64_t dictionary_id;
    /* A struct's fields, row for row, NULL wherever the struct is; or a list's elements. */
    const struct pq_vector *children;
} pq_vector;

typedef struct {
    const pq_vector *columns;
    size_t count; /* Rows. */
} pq_batch;

/* The rows of a batch that are still wanted, ascending. NULL `rows` means the first `count`. */
typedef struct {
    const uint32_t *rows;
    size_t count;
} pq_selection;

static inline size_t pq_selection_row(pq_selection selection, size_t index)
{
    return selection.rows ? selection.rows[index] : index;
}

/* Where in `values` a row's value is. */
static inline size_t pq_vector_slot(const pq_vector *vector, size_t row)
{
    if (vector->form == PQ_FLAT) return row;
    return vector->form == PQ_DICTIONARY ? vector->codes[row] : 0;
}

static inline bool pq_vector_is_null(const pq_vector *vector, size_t row)
{
    return vector->validity && !pq_bit_get(vector->validity, vector->form == PQ_CONSTANT ? 0 : row);
}

/* An id that no other dictionary in the process has. */
uint64_t pq_dictionary_id_new(void);

/* One row of a vector that is not nested. */
pq_value pq_vector_get(const pq_vector *vector, size_t row);

/* The functions below allocate from `arena`, and their results borrow from their inputs too.
 * The result may be the input. */

/* `value` may be NULL of any type; a nested NULL is made flat, for `count` rows. */
pq_status pq_vector_constant(const pq_type *type, const pq_value *value, size_t count,
                             pq_arena *arena, pq_vector *result, pq_error *err);

/* Costs nothing if the vector is flat already. */
pq_status pq_vector_flatten(const pq_vector *vector, size_t count, pq_arena *arena,
                            pq_vector *result, pq_error *err);

/* Row i of the result is row rows[i], in any order and with repeats. The form is kept. */
pq_status pq_vector_take(const pq_vector *vector, const uint32_t *rows, size_t count,
                         pq_arena *arena, pq_vector *result, pq_error *err);

/* Rows from `first`. Only validity is ever copied, and not if `first` is a multiple of 64. */
pq_status pq_vector_slice(const pq_vector *vector, size_t first, size_t count, pq_arena *arena,
                          pq_vector *result, pq_error *err);

/* Puts NULLs among the values of a flat or dictionary vector that is not nested and has none:
 * the result has `count` rows, and `validity` a set bit for each of the `value_count` values. */
pq_status pq_vector_spread(const pq_vector *vector, size_t value_count, const uint64_t *validity,
                           size_t count, pq_arena *arena, pq_vector *result, pq_error *err);

/* Makes NULL each row whose bit is clear in `present`, and a struct's fields with it. The vector is
 * not a constant. */
pq_status pq_vector_add_nulls(pq_vector *vector, const uint64_t *present, size_t count,
                              pq_arena *arena, pq_error *err);

/* to[i] = from[rows[i]], for items of 1, 4, 8 or 16 bytes. */
void pq_gather(size_t width, const void *from, const uint32_t *rows, size_t count, void *to);

/* The same for bits, written from bit `to_first` on. */
void pq_gather_bits(const uint64_t *from, const uint32_t *rows, size_t count, uint64_t *to,
                    size_t to_first);

/* The values of some rows, in any order, as a flat array. */
void pq_vector_copy_values(const pq_vector *vector, pq_selection rows, void *to);

/* Fills an array with copies of one item. */
void pq_repeat(size_t width, const void *item, size_t count, void *to);

#endif
