/* Cuts sorted rows into chunks that can be computed apart, however large their window partitions.
 *
 * A chunk is some blocks of a pile. It is loaded with enough neighbours to cover its rows' offsets
 * and ties, and a first pass sums up what lies beyond them: counts, and the states of aggregates
 * with an unbounded frame. A call that such sums cannot serve gets whole partitions loaded. */
#ifndef PQ_EXEC_WINDOW_CHUNKS_H
#define PQ_EXEC_WINDOW_CHUNKS_H

#include "exec/window/functions.h"
#include "vector/pile.h"

typedef struct {
    size_t first_block, end_block;   /* To load. */
    size_t first_wanted, end_wanted; /* Positions among those. */
    pq_window_excess before, after;
} pq_window_chunk;

/* The chunks live in `arena`, and are in order. */
pq_status pq_window_cut(const pq_window_spec *spec, const pq_pile *sorted, pq_arena *arena,
                        const pq_window_chunk **chunks, size_t *count, pq_error *err);

/* About the memory that computing takes for so many rows of so many bytes. */
uint64_t pq_window_memory(const pq_window_spec *spec, uint64_t rows, uint64_t bytes);

#endif
