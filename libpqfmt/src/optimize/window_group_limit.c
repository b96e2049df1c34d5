/* `rank() OVER (...) <= k` lets the window keep only the top k of each partition. The filter stays.
 * Every call in the window must be a rank, since others look at the rows that would be dropped. */
#include "optimize/properties.h"
#include "optimize/rules.h"

/* The greatest rank that a condition accepts of this column, or 0 if there is no such bound. */
static uint64_t bound_on(const pq_expr *condition, const pq_expr *rank)
{
    if (!pq_op_is_comparison(condition->op)) return 0;
    size_t side = condition->args[0]->op == PQ_OP_LITERAL;
    pq_op op = side ? pq_op_mirror(condition->op) : condition->op;
    const pq_expr *bound = condition->args[!side];
    if ((op != PQ_OP_EQ && op != PQ_OP_LE && op != PQ_OP_LT) || !pq_expr_is_value(bound) ||
        !pq_type_is_integer(bound->type) ||
        !pq_expr_equal(pq_expr_before_widening(condition->args[side]), rank))
        return 0;
    return (uint64_t)PQ_MAX(bound->value.integer - (op == PQ_OP_LT), 1);
}

static pq_status limit_groups(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                              pq_error *err)
{
    if (plan->kind != PQ_PLAN_FILTER || plan->inputs[0]->kind != PQ_PLAN_WINDOW) return PQ_OK;
    const pq_plan *node = plan->inputs[0];
    pq_plan draft = *node;
    for (size_t call = 0; call < node->window.calls.count; call++) {
        pq_aggregate_id id = node->window.calls.items[call]->aggregate.id;
        if (id != PQ_AGG_ROW_NUMBER && id != PQ_AGG_RANK && id != PQ_AGG_DENSE_RANK) return PQ_OK;
        const pq_expr *rank = node->outputs.items[node->inputs[0]->outputs.count + call];
        for (size_t i = 0; i < plan->conditions.count; i++) {
            uint64_t bound = bound_on(plan->conditions.items[i], rank);
            if (!bound || (draft.window.rank_limit && draft.window.rank_limit <= bound)) continue;
            draft.window.rank_limit = bound;
            draft.window.limited_call = call;
        }
    }
    if (draft.window.rank_limit == node->window.rank_limit) return PQ_OK;
    PQ_TRY(pq_plan_make(planner, &draft, &node, err));
    return pq_plan_with_inputs(planner, plan, &node, result, err);
}

const pq_rule pq_rule_window_group_limit = {.name = "InferWindowGroupLimit",
                                            .bottom_up = limit_groups};
