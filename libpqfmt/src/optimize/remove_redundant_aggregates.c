/* DISTINCT over rows that are distinct already becomes a projection. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static pq_status remove_distinct(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                                 pq_error *err)
{
    if (plan->kind != PQ_PLAN_AGGREGATE) return PQ_OK;
    const pq_plan_aggregate *aggregate = &plan->aggregate;
    if (!aggregate->keys.count || aggregate->calls.count || aggregate->set_count) return PQ_OK;
    bool unique;
    PQ_TRY(pq_plan_is_unique_on(planner->arena, plan->inputs[0], aggregate->keys, &unique, err));
    if (!unique) return PQ_OK;
    return pq_plan_project(planner, plan->inputs[0], aggregate->keys, plan->outputs, result, err);
}

const pq_rule pq_rule_remove_redundant_aggregates = {.name = "RemoveRedundantAggregates",
                                                     .bottom_up = remove_distinct};
