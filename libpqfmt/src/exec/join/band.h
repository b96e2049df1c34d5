/* For a join on inequalities: narrows the build rows that a probe row need be tested against.
 *
 * The rows are sorted by their value in the first inequality. Each inequality then keeps, for each
 * position, the greatest value up to it or the least from it on. That never falls, so a binary
 * search finds where matches can begin or end. With `x BETWEEN low AND high`, the band is tight
 * whichever side is built, unless some intervals contain many others. */
#ifndef PQ_EXEC_JOIN_BAND_H
#define PQ_EXEC_JOIN_BAND_H

#include "plan/evaluate.h"
#include "vector/table.h"

/* As one side of the join sees them. A value that may equal the other side's counts as less. */
typedef struct {
    const pq_program *values; /* Over the side's columns, one for each inequality. */
    const bool *is_less;
    size_t count;
} pq_inequalities;

typedef struct {
    const uint32_t *order; /* The rows that have no NULL value. NULL if there is no band. */
    size_t count;
    uint64_t **envelopes;
    pq_inequalities inequalities;
} pq_band;

/* Also chains the rows in order, in `*next`. It makes no band for a few rows, or if a value cannot
 * be computed, which the join reports if it comes to that row. */
pq_status pq_band_build(pq_band *band, const pq_table *rows, pq_inequalities inequalities,
                        pq_arena *arena, uint32_t **next, pq_error *err);

/* The first and last build row of each probe row's band; PQ_NO_ROW is first if it is empty.
 * `values` evaluates the probe side's. */
pq_status pq_band_find(const pq_band *band, pq_evaluator *values, const pq_batch *probe,
                       pq_arena *scratch, uint32_t *firsts, uint32_t *lasts, pq_error *err);

#endif
