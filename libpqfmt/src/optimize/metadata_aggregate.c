/* Answers COUNT, MIN and MAX over a whole table from its footers, if every one of them is exact. */
#include "optimize/rules.h"

static bool extreme_of(const pq_bounds *bounds, const pq_expr *call, pq_value *value)
{
    bool is_min = call->aggregate.id == PQ_AGG_MIN;
    *value = is_min ? bounds->min : bounds->max;
    if (!bounds->may_have_value) return value->is_null = true;
    /* NaN is the greatest value, but bounds leave it out; and a zero bound has lost its sign. */
    if (pq_storage_is_real(pq_type_storage(call->type)) && (bounds->may_have_nan || !value->real))
        return false;
    return is_min ? bounds->has_min && bounds->min_is_exact
                  : bounds->has_max && bounds->max_is_exact;
}

/* Leaves `*answer` NULL if the footers do not give it. */
static pq_status answer_call(pq_arena *arena, const pq_plan *scan, const pq_expr *call,
                             const pq_expr **answer, pq_error *err)
{
    pq_dataset *dataset = scan->scan.table->dataset;
    const pq_expr *column = call->arg_count ? call->args[0] : NULL;
    uint64_t rows;
    *answer = NULL;
    PQ_TRY(pq_dataset_count_rows(dataset, &rows, err));
    pq_value value = {.integer = rows};
    if (column && !pq_expr_is_value(column)) {
        pq_column_summary summary;
        PQ_TRY(pq_dataset_summarize(dataset, pq_scan_index_of(scan, column), true, arena, &summary,
                                    err));
        if (call->aggregate.id != PQ_AGG_COUNT) {
            if (!extreme_of(&summary.bounds, call, &value)) return PQ_OK;
        } else if (summary.bounds.may_have_null) {
            if (!summary.bounds.has_null_count) return PQ_OK;
            value.integer -= summary.bounds.null_count;
        }
    }
    return pq_expr_literal(arena, call->type, &value, answer, err);
}

static bool could_be_answered(const pq_expr *call)
{
    pq_aggregate_id id = call->aggregate.id;
    if (call->aggregate.distinct || call->aggregate.has_filter || call->arg_count > 1) return false;
    if (id == PQ_AGG_COUNT && (!call->arg_count || pq_expr_is_value(call->args[0]))) return true;
    return (id == PQ_AGG_COUNT || id == PQ_AGG_MIN || id == PQ_AGG_MAX) &&
           call->args[0]->op == PQ_OP_COLUMN && !pq_type_is_nested(call->args[0]->type);
}

static pq_status answer(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                        pq_error *err)
{
    if (!pq_plan_is_global_aggregate(plan)) return PQ_OK;
    const pq_plan *scan = plan->inputs[0];
    pq_exprs calls = plan->aggregate.calls;
    if (scan->kind != PQ_PLAN_SCAN || !scan->scan.table->dataset || scan->scan.filter_count)
        return PQ_OK;
    for (size_t i = 0; i < calls.count; i++)
        if (!could_be_answered(calls.items[i])) return PQ_OK;
    const pq_expr **cells;
    PQ_ARENA_ARRAY(cells, planner->arena, calls.count, err);
    for (size_t i = 0; i < calls.count; i++) {
        PQ_TRY(answer_call(planner->arena, scan, calls.items[i], &cells[i], err));
        if (!cells[i]) return PQ_OK;
    }
    pq_plan draft = {
        .kind = PQ_PLAN_VALUES, .outputs = plan->outputs, .values = {{cells, calls.count}, 1}};
    return pq_plan_make(planner, &draft, result, err);
}

const pq_rule pq_rule_metadata_aggregate = {.name = "AggregateFromMetadata", .bottom_up = answer};
