/* `rank() OVER (...) <= k` lets the window keep only the top k of each partition. The filter stays.
 * Every call in the window must be a rank, since others look at the rows that would be dropped. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static pq_status limit_groups(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                              pq_error *err)
{
    if (plan->kind != PQ_PLAN_FILTER || plan->inputs[0]->kind != PQ_PLAN_WINDOW) return PQ_OK;
    const pq_plan *node = plan->inputs[0];
    pq_plan draft = *node;
    for (size_t call = 0; call < node->window.calls.count; call++) {
        pq_aggregate_id id = node->window.calls.items[call]->aggregate.id;
        if (id != PQ_AGG_ROW_NUMBER && id != PQ_AGG_RANK && id != PQ_AGG_DENSE_RANK) return PQ_OK;
        uint64_t bound = pq_filter_rank_bound(plan, call);
        if (!bound || (draft.window.rank_limit && draft.window.rank_limit <= bound)) continue;
        draft.window.rank_limit = bound;
        draft.window.limited_call = call;
    }
    if (draft.window.rank_limit == node->window.rank_limit) return PQ_OK;
    PQ_TRY(pq_plan_make(planner, &draft, &node, err));
    return pq_plan_with_inputs(planner, plan, &node, result, err);
}

const pq_rule pq_rule_window_group_limit = {.name = "InferWindowGroupLimit",
                                            .bottom_up = limit_groups};
