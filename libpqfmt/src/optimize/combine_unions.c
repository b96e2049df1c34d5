/* A union of unions becomes one. */
#include "optimize/rules.h"

static pq_status combine(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                         pq_error *err)
{
    if (plan->kind != PQ_PLAN_UNION) return PQ_OK;
    size_t count = 0;
    for (size_t i = 0; i < plan->input_count; i++)
        count += plan->inputs[i]->kind == PQ_PLAN_UNION ? plan->inputs[i]->input_count : 1;
    if (count == plan->input_count) return PQ_OK;

    const pq_plan **inputs;
    PQ_ARENA_ARRAY(inputs, planner->arena, count, err);
    pq_plan draft = {.kind = PQ_PLAN_UNION, .inputs = inputs, .outputs = plan->outputs};
    for (size_t i = 0; i < plan->input_count; i++) {
        const pq_plan *input = plan->inputs[i];
        if (input->kind != PQ_PLAN_UNION) inputs[draft.input_count++] = input;
        for (size_t j = 0; input->kind == PQ_PLAN_UNION && j < input->input_count; j++)
            inputs[draft.input_count++] = input->inputs[j];
    }
    return pq_plan_make(planner, &draft, result, err);
}

const pq_rule pq_rule_combine_unions = {.name = "CombineUnions", .bottom_up = combine};
