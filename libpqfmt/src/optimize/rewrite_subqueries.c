/* An IN or EXISTS arrives as a join that marks each row. A filter on the mark, or on its negation,
 * makes that a semi or anti join, which rules can move and which sends runtime filters. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static pq_status rewrite(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                         pq_error *err)
{
    if (plan->kind != PQ_PLAN_FILTER) return PQ_OK;
    const pq_plan *join = plan->inputs[0];
    if (join->kind != PQ_PLAN_JOIN || join->join.kind != PQ_JOIN_MARK) return PQ_OK;
    for (size_t i = 0; i < plan->conditions.count; i++) {
        const pq_expr *condition = plan->conditions.items[i];
        bool is_negated = condition->op == PQ_OP_NOT;
        if (!pq_expr_equal(is_negated ? condition->args[0] : condition, join->join.mark)) continue;
        pq_plan draft = *join;
        draft.join.kind = is_negated ? PQ_JOIN_ANTI : PQ_JOIN_SEMI;
        draft.join.null_aware &= is_negated;
        const pq_plan *rows;
        pq_exprs others;
        PQ_TRY(pq_plan_make(planner, &draft, &rows, err));
        PQ_TRY(pq_plan_extend(planner, rows, pq_expr_boolean(!is_negated), join->join.mark, &rows,
                              err));
        PQ_TRY(pq_exprs_concat(
            planner->arena, pq_exprs_slice(plan->conditions, 0, i),
            pq_exprs_slice(plan->conditions, i + 1, plan->conditions.count - i - 1), &others, err));
        return pq_plan_filter(planner, rows, others, result, err);
    }
    return PQ_OK;
}

const pq_rule pq_rule_rewrite_subqueries = {.name = "RewritePredicateSubquery",
                                            .bottom_up = rewrite};
