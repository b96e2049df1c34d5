#include "optimize/rule.h"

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
