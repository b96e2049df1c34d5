/* A key's values as ranks: where each stands among all rows, judged by a sample.
 *
 * A value that many rows share gets the middle of their ranks. So each bit of a rank halves the
 * rows as nearly as the values allow, whatever their type, spacing or skew. */
#ifndef PQ_LAYOUT_RANKS_H
#define PQ_LAYOUT_RANKS_H

#include "vector/vector.h"

enum { PQ_MAX_RANK_BITS = 15 };

typedef struct pq_ranks pq_ranks;

/* From a flat sample of at least one row, whose strings the result borrows. Ranks are below
 * 2^bits, and NULL is the least value. */
pq_status pq_ranks_new(const pq_vector *sample, size_t count, unsigned bits, pq_arena *arena,
                       const pq_ranks **ranks, pq_error *err);

enum { PQ_RANKS_AT_ONCE = 512 };

/* The ranks of up to PQ_RANKS_AT_ONCE rows of a flat vector. */
void pq_ranks_of(const pq_ranks *ranks, const pq_vector *vector, size_t first, size_t count,
                 uint16_t *found);

#endif
