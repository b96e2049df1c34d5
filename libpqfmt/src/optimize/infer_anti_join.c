/* Finds an anti join that was written as an outer one.
 *
 *     t LEFT JOIN u ON t.k = u.k WHERE u.k IS NULL    =>    t ANTI JOIN u */
#include "optimize/properties.h"
#include "optimize/rules.h"

/* Whether the condition holds just for the rows that were padded on this side. */
static bool finds_padding(const pq_plan *join, size_t side, const pq_expr *condition)
{
    return condition->op == PQ_OP_IS_NULL &&
           pq_is_column_of((void *)join->inputs[side], condition->args[0]) &&
           pq_rejects_null_of(join->predicate, condition->args[0]);
}

static pq_status infer(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                       pq_error *err)
{
    if (plan->kind != PQ_PLAN_FILTER) return PQ_OK;
    const pq_plan *join = plan->inputs[0];
    if (join->kind != PQ_PLAN_JOIN ||
        (join->join.kind != PQ_JOIN_LEFT && join->join.kind != PQ_JOIN_RIGHT))
        return PQ_OK;
    size_t padded = join->join.kind == PQ_JOIN_LEFT;
    for (size_t i = 0; i < plan->conditions.count; i++) {
        if (!finds_padding(join, padded, plan->conditions.items[i])) continue;
        /* The condition stays, and folds to TRUE over the NULLs that stand for the lost columns. */
        const pq_plan *rows;
        PQ_TRY(pq_plan_join_of(planner, PQ_JOIN_ANTI, join->inputs[!padded], join->inputs[padded],
                               join->join.conditions, &rows, err));
        PQ_TRY(pq_join_unmatched(planner, join, rows, &rows, err));
        return pq_plan_with_inputs(planner, plan, &rows, result, err);
    }
    return PQ_OK;
}

const pq_rule pq_rule_infer_anti_join = {.name = "InferAntiJoin", .top_down = infer};
