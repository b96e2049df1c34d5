/* A semi or anti join on keys alone is a filter, so it goes down to the table that it concerns.
 *
 *     (facts JOIN stores) SEMI JOIN chosen ON stores.id = chosen.id
 *         =>    facts JOIN (stores SEMI JOIN chosen)
 *
 * One with a residual stays, as a heuristic: it is dear, and the joins below may thin its rows. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static bool has_keys_within(const pq_plan *join, const pq_plan *input)
{
    for (size_t i = 0; i < join->join.key_count; i++)
        if (!pq_plan_covers(input, join->join.keys[i].left)) return false;
    return true;
}

static pq_status pass_project(pq_planner *planner, const pq_plan *join, const pq_plan **result,
                              pq_error *err)
{
    const pq_plan *project = join->inputs[0];
    pq_expr_map below = {0};
    PQ_TRY(
        pq_expr_map_put_all(planner->arena, &below, project->outputs, project->projections, err));
    for (size_t i = 0; i < join->join.key_count; i++) {
        const pq_expr *key = pq_expr_before_widening(join->join.keys[i].left);
        const pq_expr *value = pq_expr_map_get(&below, key);
        if (!value || value->op != PQ_OP_COLUMN) return PQ_OK;
    }
    PQ_TRY(pq_plan_substitute(planner, join, &below, &join, err));
    PQ_TRY(pq_join_with_side(planner, join, 0, project->inputs[0], &join, err));
    return pq_plan_with_inputs(planner, project, &join, result, err);
}

static pq_status push_down(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                           pq_error *err)
{
    if (plan->kind != PQ_PLAN_JOIN ||
        (plan->join.kind != PQ_JOIN_SEMI && plan->join.kind != PQ_JOIN_ANTI) ||
        !plan->join.key_count || plan->join.residual.count || plan->predicate->can_fail)
        return PQ_OK;
    const pq_plan *below = plan->inputs[0];
    if (below->kind == PQ_PLAN_PROJECT) return pass_project(planner, plan, result, err);
    if (below->kind != PQ_PLAN_JOIN || !pq_join_emits_right(below->join.kind)) return PQ_OK;
    for (size_t side = 0; side < 2; side++) {
        if (!pq_join_passes_filters(below, side) || !has_keys_within(plan, below->inputs[side]))
            continue;
        PQ_TRY(pq_join_with_side(planner, plan, 0, below->inputs[side], &plan, err));
        return pq_join_with_side(planner, below, side, plan, result, err);
    }
    return PQ_OK;
}

const pq_rule pq_rule_push_down_semi_join = {.name = "PushDownLeftSemiAntiJoin",
                                             .top_down = push_down};
