#include "optimize/rule.h"

pq_status pq_plan_visit_inputs(pq_planner *planner, const pq_plan *plan, pq_plan_visitor *visitor,
                              void *self, const pq_plan **result, pq_error *err)
{
    const pq_plan *few[2];
    const pq_plan **inputs = few;
    if (plan->input_count > PQ_COUNT_OF(few))
        PQ_ARENA_ARRAY(inputs, planner->arena, plan->input_count, err);
    for (size_t i = 0; i < plan->input_count; i++) {
        inputs[i] = plan->inputs[i];
        PQ_TRY(visitor(planner, self, plan->inputs[i], &inputs[i], err));
    }
    return pq_plan_with_inputs(planner, plan, inputs, result, err);
}

static pq_status call_rewriter(pq_planner *planner, void *self, const pq_plan *plan,
                               const pq_plan **result, pq_error *err)
{
    pq_plan_rewriter *const *rewriter = self;
    return (*rewriter)(planner, plan, result, err);
}

pq_status pq_plan_rewrite_inputs(pq_planner *planner, const pq_plan *plan,
                                 pq_plan_rewriter *rewriter, const pq_plan **result, pq_error *err)
{
    return pq_plan_visit_inputs(planner, plan, call_rewriter, &rewriter, result, err);
}

typedef struct {
    pq_arena *arena;
    const pq_rule *rule;
} expr_pass;

static pq_status rewrite_expr(void *self, const pq_expr *expr, bool is_predicate,
                              const pq_expr **result, pq_error *err)
{
    const expr_pass *pass = self;
    if (expr->op == PQ_OP_COLUMN) return PQ_OK;
    if (pass->rule->expr)
        PQ_TRY(pq_expr_rewrite_up(pass->arena, expr, pass->rule->expr, NULL, result, err));
    if (!is_predicate || !pass->rule->predicate) return PQ_OK;
    return pass->rule->predicate(NULL, pass->arena, *result, result, err);
}

static pq_status traverse(pq_planner *planner, void *self, const pq_plan *plan,
                          const pq_plan **result, pq_error *err)
{
    const pq_rule *rule = self;
    if (rule->top_down) PQ_TRY(rule->top_down(planner, plan, &plan, err));
    PQ_TRY(pq_plan_visit_inputs(planner, plan, traverse, self, &plan, err));
    if (rule->expr || rule->predicate)
        PQ_TRY(pq_plan_map_exprs(planner, plan, rewrite_expr, &(expr_pass){planner->arena, rule},
                                 &plan, err));
    *result = plan;
    return rule->bottom_up ? rule->bottom_up(planner, plan, result, err) : PQ_OK;
}

pq_status pq_rule_apply(pq_planner *planner, const pq_rule *rule, const pq_plan *plan,
                        const pq_plan **result, pq_error *err)
{
    *result = plan;
    if (rule->whole) return rule->whole(planner, plan, result, err);
    return traverse(planner, (void *)rule, plan, result, err);
}
