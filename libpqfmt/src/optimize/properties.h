/* What rules can prove about plans, and about moving expressions through them. */
#ifndef PQ_OPTIMIZE_PROPERTIES_H
#define PQ_OPTIMIZE_PROPERTIES_H

#include "plan/plan.h"

/* The most rows that a plan can give; PQ_NO_LIMIT if that is unknown. */
uint64_t pq_plan_max_rows(const pq_plan *plan);

/* How many of its input's rows a limit needs. Neither number is past INT64_MAX, if it is set. */
static inline uint64_t pq_limit_end(const pq_plan *limit)
{
    return limit->limit.count == PQ_NO_LIMIT ? PQ_NO_LIMIT
                                             : limit->limit.count + limit->limit.offset;
}

/* For a filter over a window: the greatest result of a call that it accepts, or 0 if unbounded. */
uint64_t pq_filter_rank_bound(const pq_plan *filter, size_t call);

/* Whether no two rows are equal in all of these. */
pq_status pq_plan_is_unique_on(pq_arena *arena, const pq_plan *plan, pq_exprs columns, bool *unique,
                               pq_error *err);
/* Whether no row of a join's other input can match two of `side`, which is 0 for the left. */
pq_status pq_join_side_is_unique(pq_arena *arena, const pq_plan *join, size_t side, bool *unique,
                                 pq_error *err);

/* The expression without the casts to wider integers around it. */
const pq_expr *pq_expr_before_widening(const pq_expr *expr);

/* Whether a join may give the side's columns as NULLs. */
static inline bool pq_join_pads(const pq_plan *join, size_t side)
{
    pq_join_kind kind = join->join.kind;
    return kind == PQ_JOIN_FULL ||
           (side ? kind == PQ_JOIN_LEFT || kind == PQ_JOIN_SINGLE : kind == PQ_JOIN_RIGHT);
}

/* Whether each of the side's rows is in the result, with a match or without. */
static inline bool pq_join_preserves(const pq_plan *join, size_t side)
{
    return pq_join_pads(join, !side) || (!side && join->join.kind == PQ_JOIN_MARK);
}

/* Whether rows that fail a condition above the join may instead be taken from this input. */
static inline bool pq_join_passes_filters(const pq_plan *join, size_t side)
{
    return !pq_join_pads(join, side) && (!side || pq_join_emits_right(join->join.kind));
}

/* Whether rows of this input that can match nothing may be taken from it. */
static inline bool pq_join_drops_unmatched(const pq_plan *join, size_t side)
{
    return !join->join.null_aware && !pq_join_preserves(join, side) &&
           (side || join->join.kind != PQ_JOIN_ANTI);
}

/* A join's one input replaced. */
pq_status pq_join_with_side(pq_planner *planner, const pq_plan *join, size_t side,
                            const pq_plan *input, const pq_plan **result, pq_error *err);

/* One input of a join with the join's outputs: the other's columns are NULL, and a mark is FALSE.
 */
pq_status pq_join_unmatched(pq_planner *planner, const pq_plan *join, const pq_plan *input,
                            const pq_plan **result, pq_error *err);

/* Whether every column that an expression uses lies within one of the map's keys, and substituting
 * would neither repeat a random value nor make the expression much larger. */
bool pq_expr_can_inline(const pq_expr *expr, const pq_expr_map *definitions);

/* Whether it is proven that a predicate is not TRUE where the column is NULL. */
bool pq_rejects_null_of(const pq_expr *predicate, const pq_expr *column);

/* Whether a node takes its inputs' columns by position, and so needs all of each. */
static inline bool pq_plan_is_positional(const pq_plan *plan)
{
    return plan->kind == PQ_PLAN_UNION || plan->kind == PQ_PLAN_SHARED;
}

/* Marks in a bit array, by id, each column that one node's expressions use. */
void pq_plan_mark_used(const pq_plan *plan, uint64_t *used);
void pq_exprs_mark_used(pq_exprs exprs, uint64_t *used);

#endif
