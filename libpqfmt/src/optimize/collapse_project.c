/* Merges a projection into the projection or aggregate above it, unless that would compute
 * something twice; and removes a projection that changes nothing. */
#include "base/limits.h"
#include "optimize/rules.h"

typedef struct {
    pq_arena *arena;
    pq_expr_map definitions;
    pq_expr_set used;
    pq_status status;
    pq_error *err;
} inlining;

static bool is_free_to_repeat(const pq_expr *expr)
{
    while (expr->op == PQ_OP_FIELD) expr = expr->args[0];
    return expr->op == PQ_OP_COLUMN || expr->op == PQ_OP_LITERAL;
}

static bool prevents_inlining(void *self, const pq_expr *expr)
{
    inlining *state = self;
    if (expr->depth > PQ_MAX_EXPRESSION_DEPTH / 2 || expr->size > PQ_MAX_EXPRESSION_SIZE / 8)
        return true;
    const pq_expr *value = pq_expr_map_get(&state->definitions, expr);
    if (!value || is_free_to_repeat(value)) return false;
    if (value->depth >= PQ_MAX_EXPRESSION_DEPTH / 2 || pq_expr_set_has(&state->used, expr))
        return true;
    state->status = pq_expr_set_add(state->arena, &state->used, expr, state->err);
    return state->status != PQ_OK;
}

static pq_status collapse(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                          pq_error *err)
{
    if (plan->kind != PQ_PLAN_PROJECT && plan->kind != PQ_PLAN_AGGREGATE) return PQ_OK;
    const pq_plan *inner = plan->inputs[0];
    if (inner->kind == PQ_PLAN_PROJECT) {
        inlining state = {.arena = planner->arena, .err = err};
        PQ_TRY(pq_expr_map_put_all(planner->arena, &state.definitions, inner->outputs,
                                   inner->projections, err));
        if (pq_plan_any_expr(plan, prevents_inlining, &state)) return state.status;
        PQ_TRY(pq_plan_substitute(planner, plan, &state.definitions, &plan, err));
        PQ_TRY(pq_plan_with_inputs(planner, plan, inner->inputs, &plan, err));
    }
    bool changes_nothing = plan->kind == PQ_PLAN_PROJECT &&
                           pq_exprs_equal(plan->outputs, plan->inputs[0]->outputs) &&
                           pq_exprs_equal(plan->outputs, plan->projections);
    *result = changes_nothing ? plan->inputs[0] : plan;
    return PQ_OK;
}

const pq_rule pq_rule_collapse_project = {.name = "CollapseProject", .bottom_up = collapse};
