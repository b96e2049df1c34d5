/* Hands a filter's conditions to the scan below it, which skips data by them. A condition stays in
 * the filter too, unless the scan applies it exactly. */
#include "optimize/rules.h"

static pq_status push(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                      pq_error *err)
{
    if (plan->kind != PQ_PLAN_FILTER) return PQ_OK;
    const pq_plan *scan = plan->inputs[0];
    if (scan->kind != PQ_PLAN_SCAN || !scan->scan.table->dataset || scan->scan.filter_count)
        return PQ_OK;
    pq_plan draft = *scan;
    pq_pushed_filter *filters;
    pq_expr_list kept = {0};
    PQ_ARENA_ARRAY(filters, planner->arena, plan->conditions.count, err);
    draft.scan.filters = filters;
    for (size_t i = 0; i < plan->conditions.count; i++) {
        pq_pushed_filter pushed = {.predicate = plan->conditions.items[i]};
        PQ_TRY(pq_scan_push_down(planner->arena, scan, pushed.predicate, &pushed.pushdown, err));
        if (pushed.pushdown.filter) filters[draft.scan.filter_count++] = pushed;
        if (!pushed.pushdown.exact)
            PQ_TRY(pq_expr_list_add(planner->arena, &kept, pushed.predicate, err));
    }
    if (!draft.scan.filter_count) return PQ_OK;
    PQ_TRY(pq_plan_make(planner, &draft, &scan, err));
    return pq_plan_filter(planner, scan, kept.all, result, err);
}

const pq_rule pq_rule_push_into_scan = {.name = "PushFiltersIntoScan", .bottom_up = push};
