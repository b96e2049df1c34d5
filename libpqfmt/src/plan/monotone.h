/* Seeing through functions that keep order, so that a test of f(column) becomes one of the column:
 *
 *     year(d) = 2024               d >= 2024-01-01 AND d < 2025-01-01
 *     cast(i as decimal) > 1.5     i >= 2
 *     10 - 2 * id > 3              id < 4
 *
 * No function needs an inverse. The bounds are found by bisection over the column's values, running
 * the function itself, so they agree with it to the last bit. */
#ifndef PQ_PLAN_MONOTONE_H
#define PQ_PLAN_MONOTONE_H

#include "plan/expr.h"

typedef struct {
    const pq_expr *source; /* The column or field. NULL if the predicate has no inverse. */
    /* Equals the predicate on every row where that raises no error. */
    const pq_expr *test;
    const pq_expr *failures; /* TRUE where it does raise one. NULL if it never does. */
} pq_inverse;

/* The column or field under one or more monotone functions, or else NULL. */
const pq_expr *pq_monotone_source(const pq_expr *expr);

/* For a comparison with a literal on the right, or an IN list of literals. */
pq_status pq_expr_invert(pq_arena *arena, const pq_expr *predicate, pq_inverse *inverse,
                         pq_error *err);

#endif
