/* A filter that is never TRUE and LIMIT 0 become EmptyRelation, which rises as far as it can, so
 * that nothing under it is read. An aggregate without keys stops it, since that still has a row. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static bool is_empty(const pq_plan *plan)
{
    return plan->kind == PQ_PLAN_EMPTY;
}

static bool is_never_true(pq_exprs conditions)
{
    for (size_t i = 0; i < conditions.count; i++)
        if (pq_expr_is_null(conditions.items[i]) || pq_expr_is_boolean(conditions.items[i], false))
            return true;
    return false;
}

static bool has_grand_total(const pq_plan_aggregate *aggregate)
{
    for (size_t i = 0; i < aggregate->set_count; i++)
        if ((size_t)__builtin_popcountll(aggregate->sets[i]) == aggregate->keys.count) return true;
    return !aggregate->keys.count;
}

static pq_status propagate_join(pq_planner *planner, const pq_plan *join, const pq_plan **result,
                                pq_error *err)
{
    if (!is_empty(join->inputs[0]) && !is_empty(join->inputs[1]) &&
        !is_never_true(join->join.conditions))
        return PQ_OK;
    bool remains[2];
    for (size_t side = 0; side < 2; side++)
        remains[side] =
            !is_empty(join->inputs[side]) &&
            (pq_join_preserves(join, side) || (!side && join->join.kind == PQ_JOIN_ANTI));
    if (remains[0] && remains[1]) return PQ_OK;
    if (!remains[0] && !remains[1]) return pq_plan_empty(planner, join->outputs, result, err);
    return pq_join_unmatched(planner, join, join->inputs[remains[1]], result, err);
}

static pq_status propagate_union(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                                 pq_error *err)
{
    size_t count = 0;
    for (size_t i = 0; i < plan->input_count; i++) count += !is_empty(plan->inputs[i]);
    if (count == plan->input_count) return PQ_OK;
    if (!count) return pq_plan_empty(planner, plan->outputs, result, err);
    const pq_plan **inputs;
    PQ_ARENA_ARRAY(inputs, planner->arena, count, err);
    pq_plan draft = {.kind = PQ_PLAN_UNION, .inputs = inputs, .outputs = plan->outputs};
    for (size_t i = 0; i < plan->input_count; i++)
        if (!is_empty(plan->inputs[i])) inputs[draft.input_count++] = plan->inputs[i];
    if (count > 1) return pq_plan_make(planner, &draft, result, err);
    return pq_plan_project(planner, inputs[0], inputs[0]->outputs, plan->outputs, result, err);
}

static pq_status propagate(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                           pq_error *err)
{
    bool has_no_rows = plan->input_count && is_empty(plan->inputs[0]);
    switch (plan->kind) {
    case PQ_PLAN_JOIN: return propagate_join(planner, plan, result, err);
    case PQ_PLAN_UNION: return propagate_union(planner, plan, result, err);
    case PQ_PLAN_AGGREGATE: has_no_rows = has_no_rows && !has_grand_total(&plan->aggregate); break;
    case PQ_PLAN_FILTER: has_no_rows = has_no_rows || is_never_true(plan->conditions); break;
    case PQ_PLAN_LIMIT: has_no_rows = has_no_rows || !plan->limit.count; break;
    default: break;
    }
    return has_no_rows ? pq_plan_empty(planner, plan->outputs, result, err) : PQ_OK;
}

const pq_rule pq_rule_propagate_empty = {.name = "PropagateEmptyRelation", .bottom_up = propagate};
