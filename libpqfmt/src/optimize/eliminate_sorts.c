/* Removes a sort whose order is lost: under another sort, a join, or an aggregate that does not
 * depend on the order of its rows. */
#include "optimize/rules.h"

static pq_status unsorted(pq_planner *planner, void *self, const pq_plan *plan,
                          const pq_plan **result, pq_error *err)
{
    if (plan->kind == PQ_PLAN_SORT && plan->sort.limit == PQ_NO_LIMIT) *result = plan->inputs[0];
    if (plan->kind != PQ_PLAN_PROJECT && plan->kind != PQ_PLAN_FILTER) return PQ_OK;
    return pq_plan_visit_inputs(planner, plan, unsorted, self, result, err);
}

static bool depends_on_order(void *self, const pq_expr *expr)
{
    (void)self;
    return expr->op == PQ_OP_AGGREGATE && pq_call_needs_order(expr);
}

static pq_status eliminate(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                           pq_error *err)
{
    bool loses_order = plan->kind == PQ_PLAN_SORT || plan->kind == PQ_PLAN_JOIN ||
                       (plan->kind == PQ_PLAN_AGGREGATE &&
                        !pq_exprs_any(plan->aggregate.calls, depends_on_order, NULL));
    return loses_order ? pq_plan_visit_inputs(planner, plan, unsorted, NULL, result, err) : PQ_OK;
}

const pq_rule pq_rule_eliminate_sorts = {.name = "EliminateSorts", .bottom_up = eliminate};
