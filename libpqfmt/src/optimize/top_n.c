/* A sort under a limit keeps only the rows that the limit needs. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static pq_status limit_sort(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                            pq_error *err)
{
    if (plan->kind != PQ_PLAN_LIMIT || plan->inputs[0]->kind != PQ_PLAN_SORT) return PQ_OK;
    const pq_plan *sort = plan->inputs[0];
    if (plan->limit.count && pq_limit_end(plan) < sort->sort.limit) {
        pq_plan draft = *sort;
        draft.sort.limit = pq_limit_end(plan);
        PQ_TRY(pq_plan_make(planner, &draft, &sort, err));
    }
    *result = sort;
    if (plan->limit.count && !plan->limit.offset) return PQ_OK;
    return pq_plan_with_inputs(planner, plan, &sort, result, err);
}

const pq_rule pq_rule_top_n = {.name = "TakeOrdered", .bottom_up = limit_sort};
