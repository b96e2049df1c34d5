/* Finds the semi and anti joins that were written another way.
 *
 *     t LEFT JOIN u ON t.k = u.k WHERE u.k IS NULL       =>    t ANTI JOIN u
 *     ... WHERE a mark join's column, or NOT that column   =>    a semi or anti join */
#include "optimize/properties.h"
#include "optimize/rules.h"

/* SEMI or ANTI if the condition holds just for the rows with a match or without; else INNER. */
static pq_join_kind kind_for(const pq_plan *join, const pq_expr *condition)
{
    const pq_expr *operand = condition->arg_count ? condition->args[0] : NULL;
    if (join->join.kind == PQ_JOIN_MARK) {
        if (pq_expr_equal(condition, join->join.mark)) return PQ_JOIN_SEMI;
        bool is_negated = condition->op == PQ_OP_NOT && pq_expr_equal(operand, join->join.mark);
        return is_negated ? PQ_JOIN_ANTI : PQ_JOIN_INNER;
    }
    bool finds_padding = join->join.kind == PQ_JOIN_LEFT && condition->op == PQ_OP_IS_NULL &&
                         pq_is_column_of((void *)join->inputs[1], operand) &&
                         pq_rejects_null_of(join->predicate, operand);
    return finds_padding ? PQ_JOIN_ANTI : PQ_JOIN_INNER;
}

static pq_status infer(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                       pq_error *err)
{
    if (plan->kind != PQ_PLAN_FILTER || plan->inputs[0]->kind != PQ_PLAN_JOIN) return PQ_OK;
    const pq_plan *join = plan->inputs[0];
    pq_plan draft = *join;
    draft.join.kind = PQ_JOIN_INNER;
    for (size_t i = 0; i < plan->conditions.count && draft.join.kind == PQ_JOIN_INNER; i++)
        draft.join.kind = kind_for(join, plan->conditions.items[i]);
    if (draft.join.kind == PQ_JOIN_INNER) return PQ_OK;

    /* The condition stays, and folds to TRUE over the constants that stand for the lost columns. */
    const pq_plan *rows;
    draft.join.null_aware = draft.join.null_aware && draft.join.kind == PQ_JOIN_ANTI;
    PQ_TRY(pq_plan_make(planner, &draft, &rows, err));
    if (draft.join.kind == PQ_JOIN_SEMI)
        PQ_TRY(pq_plan_extend(planner, rows, pq_expr_boolean(true), join->join.mark, &rows, err));
    else
        PQ_TRY(pq_join_unmatched(planner, join, rows, &rows, err));
    return pq_plan_with_inputs(planner, plan, &rows, result, err);
}

const pq_rule pq_rule_infer_semi_join = {.name = "InferSemiAntiJoin", .top_down = infer};
