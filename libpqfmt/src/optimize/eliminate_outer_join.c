/* An outer join stops padding a side if the filter above it rejects the padded rows anyway.
 *
 *     t LEFT JOIN u ... WHERE u.x > 1    =>    t JOIN u ... WHERE u.x > 1
 *
 * Not so for `u.x IS NULL` or `coalesce(u.x, 2) > 1`. A scalar subquery's join first becomes a left
 * join, if it is proven that no row has two matches. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static pq_status with_kind(pq_planner *planner, const pq_plan *join, pq_join_kind kind,
                           const pq_plan **result, pq_error *err)
{
    pq_plan draft = *join;
    draft.join.kind = kind;
    return pq_plan_make(planner, &draft, result, err);
}

static pq_status eliminate(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                           pq_error *err)
{
    if (plan->kind == PQ_PLAN_JOIN && plan->join.kind == PQ_JOIN_SINGLE) {
        bool unique;
        PQ_TRY(pq_join_side_is_unique(planner->arena, plan, 1, &unique, err));
        return unique ? with_kind(planner, plan, PQ_JOIN_LEFT, result, err) : PQ_OK;
    }
    if (plan->kind != PQ_PLAN_FILTER) return PQ_OK;
    const pq_plan *join = plan->inputs[0];
    if (join->kind != PQ_PLAN_JOIN || join->join.kind == PQ_JOIN_INNER ||
        join->join.kind > PQ_JOIN_FULL)
        return PQ_OK;
    bool pads[2];
    for (size_t side = 0; side < 2; side++)
        pads[side] =
            pq_join_pads(join, side) &&
            !pq_expr_rejects_null(plan->predicate, pq_is_column_of, (void *)join->inputs[side]);
    static const pq_join_kind kinds[2][2] = {{PQ_JOIN_INNER, PQ_JOIN_LEFT},
                                             {PQ_JOIN_RIGHT, PQ_JOIN_FULL}};
    pq_join_kind kind = kinds[pads[0]][pads[1]];
    if (kind == join->join.kind) return PQ_OK;
    PQ_TRY(with_kind(planner, join, kind, &join, err));
    return pq_plan_with_inputs(planner, plan, &join, result, err);
}

const pq_rule pq_rule_eliminate_outer_join = {.name = "EliminateOuterJoin", .top_down = eliminate};
