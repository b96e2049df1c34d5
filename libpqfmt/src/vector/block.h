/* Rows packed into one piece of memory that holds all they refer to, and so can be moved. Integers
 * are narrowed, which saves memory, disk and the time to move both. */
#ifndef PQ_VECTOR_BLOCK_H
#define PQ_VECTOR_BLOCK_H

#include "vector/vector.h"

typedef struct pq_block pq_block;

/* The bytes that the rows take when flat, which is the most that packing fills. Sizes are multiples
 * of 16. Both calls leave things in `scratch`. */
pq_status pq_block_measure(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                           pq_arena *scratch, size_t *size, pq_error *err);
pq_status pq_block_pack(const pq_type *schema, const pq_vector *columns, pq_selection rows,
                        pq_arena *scratch, pq_block *block, size_t *size, pq_error *err);

/* Mends the pointers of a block that was copied to where it is now. */
void pq_block_relocate(const pq_type *schema, size_t rows, pq_block *block);

/* Some rows of a block. */
typedef struct {
    const struct pq_packed_column *columns;
    size_t first, count;
} pq_block_slice;

pq_block_slice pq_block_rows(const pq_block *block, size_t first, size_t count);

/* Joins slices into a flat vector for each column. Long strings stay in the blocks. */
pq_status pq_block_join(const pq_type *schema, const pq_block_slice *slices, size_t slice_count,
                        pq_arena *arena, pq_vector *columns, pq_error *err);

/* The same for one column of a whole block, borrowing from the block what needs no unpacking. */
pq_status pq_block_view(const pq_type *schema, pq_block_slice whole, size_t column, pq_arena *arena,
                        pq_vector *vector, pq_error *err);

#endif
