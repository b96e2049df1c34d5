/* Guesses at how many rows plans give, from footers and from what ANALYZE TABLE has kept. Guesses
 * choose among plans, and never change an answer. */
#ifndef PQ_OPTIMIZE_ESTIMATE_H
#define PQ_OPTIMIZE_ESTIMATE_H

#include "plan/plan.h"

/* Remembers what it has worked out. Starts as `{.arena = arena}`. */
typedef struct {
    pq_arena *arena;
    struct pq_estimate_memo *memos;
    size_t memo_count, memo_capacity;
} pq_estimator;

pq_status pq_estimate_rows(pq_estimator *estimator, const pq_plan *plan, double *rows,
                           pq_error *err);

#endif
