/* Rows packed into one piece of memory that holds all they refer to, and so can be moved. Its
 * vectors are flat, and each list's elements follow those of the list before. */
#ifndef PQ_VECTOR_BLOCK_H
#define PQ_VECTOR_BLOCK_H

#include "vector/vector.h"

/* The bytes that pq_block_pack fills, a multiple of 16. Both calls leave things in `scratch`. */
pq_status pq_block_measure(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                           pq_arena *scratch, size_t *size, pq_error *err);
pq_status pq_block_pack(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                        pq_arena *scratch, void *block, pq_error *err);

/* Mends the pointers of a block that was copied to where it is now. */
void pq_block_relocate(const pq_type *schema, size_t rows, void *block);

const pq_vector *pq_block_columns(const void *block);

/* Some rows of a block's columns. */
typedef struct {
    const pq_vector *columns;
    size_t first, count;
} pq_block_slice;

/* Joins slices into a flat vector for each column. Long strings stay in the blocks. */
pq_status pq_block_join(const pq_type *schema, const pq_block_slice *slices, size_t slice_count,
                        pq_arena *arena, pq_vector *columns, pq_error *err);

#endif
