/* Turning a subquery that uses an outer plan's columns into one that can be joined to it. */
#ifndef PQ_SQL_DECORRELATE_H
#define PQ_SQL_DECORRELATE_H

#include "plan/plan.h"

typedef struct {
    pq_planner *planner;
    const pq_plan *outer;
    /* The same before other subqueries were joined to it, and so cheaper to run a second time. */
    const pq_plan *base;
    pq_error *err;
} pq_correlation;

/* For one outer row, the subquery's rows are those of `plan` that meet the conditions. The plan
 * uses no outer column, and has the subquery's outputs among others, in any order. */
typedef struct {
    const pq_plan *plan;
    pq_expr_list conditions;
    pq_orderings order; /* Of a sort that was taken out, for a limit above it. */
} pq_decorrelated;

pq_status pq_decorrelate(const pq_correlation *correlation, const pq_plan *subquery,
                         pq_decorrelated *result);

/* The outer plan with a scalar subquery's one output added. */
pq_status pq_join_scalar(const pq_correlation *correlation, const pq_plan *subquery,
                         const pq_plan **result);

#endif
