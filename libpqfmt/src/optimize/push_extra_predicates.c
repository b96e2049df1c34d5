/* A condition that cannot pass a join may imply a weaker one that can, which is added below.
 *
 *     (a.x = 1 AND b.y = 2) OR (a.x = 3 AND b.y = 4)    adds    a.x = 1 OR a.x = 3    on a
 *
 * One that stays because it can fail gets a copy below that lets the failing rows through. */
#include "optimize/properties.h"
#include "optimize/rules.h"
#include "plan/functions.h"

/* What the condition implies of one plan's columns alone; TRUE if nothing. */
static pq_status weaken(pq_arena *arena, const pq_expr *condition, const pq_plan *plan,
                        const pq_expr **weaker, pq_error *err)
{
    *weaker = pq_expr_boolean(true);
    if (condition->deterministic && pq_plan_covers(plan, condition)) {
        *weaker = condition;
        return condition->can_fail ? pq_expr_or_true_on_error(arena, condition, weaker, err)
                                   : PQ_OK;
    }
    if (condition->op != PQ_OP_AND && condition->op != PQ_OP_OR) return PQ_OK;
    pq_expr_list parts = {0};
    for (size_t i = 0; i < condition->arg_count; i++) {
        const pq_expr *part;
        PQ_TRY(weaken(arena, condition->args[i], plan, &part, err));
        if (!pq_expr_is_boolean(part, true))
            PQ_TRY(pq_expr_list_add(arena, &parts, part, err));
        else if (condition->op == PQ_OP_OR)
            return PQ_OK;
    }
    return pq_expr_operator(arena, condition->op, parts.all.items, parts.all.count, weaker, err);
}

/* Filters each table, under the joins that filters pass, by what the conditions imply of it. */
static pq_status add_below(pq_planner *planner, pq_exprs conditions, const pq_plan **plan,
                           pq_error *err)
{
    if ((*plan)->kind == PQ_PLAN_JOIN) {
        const pq_plan *inputs[] = {(*plan)->inputs[0], (*plan)->inputs[1]};
        for (size_t side = 0; side < 2; side++)
            if (pq_join_passes_filters(*plan, side))
                PQ_TRY(add_below(planner, conditions, &inputs[side], err));
        return pq_plan_with_inputs(planner, *plan, inputs, plan, err);
    }
    pq_expr_list implied = {0};
    for (size_t i = 0; i < conditions.count; i++) {
        const pq_expr *weaker;
        PQ_TRY(weaken(planner->arena, conditions.items[i], *plan, &weaker, err));
        PQ_TRY(pq_expr_list_add_conjuncts(planner->arena, &implied, weaker, err));
    }
    return pq_plan_filter(planner, *plan, implied.all, plan, err);
}

static pq_status push_extra(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                            pq_error *err)
{
    bool is_join = plan->kind == PQ_PLAN_JOIN;
    if (!is_join && (plan->kind != PQ_PLAN_FILTER || plan->inputs[0]->kind != PQ_PLAN_JOIN))
        return PQ_OK;
    pq_exprs conditions = is_join ? plan->join.residual : plan->conditions;
    const pq_plan *inputs[2];
    for (size_t side = 0; side < plan->input_count; side++) {
        inputs[side] = plan->inputs[side];
        if (conditions.count && (!is_join || pq_join_drops_unmatched(plan, side)))
            PQ_TRY(add_below(planner, conditions, &inputs[side], err));
    }
    return pq_plan_with_inputs(planner, plan, inputs, result, err);
}

const pq_rule pq_rule_push_extra_predicates = {.name = "PushExtraPredicateThroughJoin",
                                               .bottom_up = push_extra};
