/* Piles: rows that workers put aside at once, and that come back in the order of their tasks. */
#ifndef PQ_VECTOR_PILE_H
#define PQ_VECTOR_PILE_H

#include "vector/spill.h"
#include "vector/stream.h"

/* A view into a pq_piles. */
typedef struct {
    pq_context *context;
    const pq_type *schema;
    pq_spill *spill;
    const pq_spill_block *blocks;
    size_t block_count;
    uint64_t rows, bytes;
} pq_pile;

/* Numbered piles that share a spill. */
typedef struct {
    pq_context *context;
    const pq_type *schema; /* Borrowed. */
    pq_spill *spill;
    pq_buffer *added; /* Each worker's blocks, until the piles are finished. */
    pq_spill_block *blocks;
    pq_pile *piles;
    size_t count;
} pq_piles;

/* Free the piles even if this fails. Zeroed ones may be freed too. */
pq_status pq_piles_init(pq_piles *piles, pq_context *context, const pq_type *schema, pq_error *err);
void pq_piles_free(pq_piles *piles);

/* Adds at least one row to a pile, as a block. Task numbers give the order, and each worker's
 * must never go down, whichever piles it adds to. */
pq_status pq_piles_add(pq_piles *piles, size_t pile, const pq_task *task, const pq_vector *columns,
                       pq_selection rows, pq_error *err);

/* Sets `piles->piles`, for the numbers below `count`. Nothing may be added afterwards. */
pq_status pq_piles_finish(pq_piles *piles, size_t count, pq_error *err);

/* Initialises and finishes the piles as a single one, with all of the stream's rows. `schema` is
 * the stream's, or a copy that outlives it. */
pq_status pq_piles_collect(pq_piles *piles, pq_stream *stream, const pq_type *schema,
                           pq_error *err);

/* Reads `count` blocks from `first` as one flat vector for each column, valid like a block. */
pq_status pq_pile_load(const pq_pile *pile, size_t first, size_t count, pq_arena *arena,
                       pq_vector *columns, size_t *rows, pq_error *err);

/* Gives back the room of blocks that will not be read again. */
void pq_pile_release(const pq_pile *pile, size_t first, size_t count);

#endif
