#include "plan/print.h"

#include <inttypes.h>

static pq_status put(pq_buffer *text, const char *words, pq_error *err)
{
    return pq_buffer_printf(text, err, "%s", words);
}

static pq_status put_expr(pq_buffer *text, const char *before, const pq_expr *expr, pq_error *err)
{
    PQ_TRY(put(text, before, err));
    return pq_expr_format(expr, PQ_EXPR_PLAN, text, err);
}

static pq_status end_list(pq_buffer *text, size_t count, pq_error *err)
{
    if (count > PQ_LISTED_ITEMS)
        PQ_TRY(pq_buffer_printf(text, err, ", ... %zu more fields", count - PQ_LISTED_ITEMS));
    return put(text, "]", err);
}

/* `[a#1, (b#2 + 1) AS c#3]`. */
static pq_status put_named(pq_buffer *text, pq_exprs exprs, const pq_expr *const *columns,
                           pq_error *err)
{
    PQ_TRY(put(text, "[", err));
    for (size_t i = 0; i < exprs.count && i < PQ_LISTED_ITEMS; i++) {
        PQ_TRY(put_expr(text, i ? ", " : "", exprs.items[i], err));
        if (!pq_expr_equal(exprs.items[i], columns[i]))
            PQ_TRY(put_expr(text, " AS ", columns[i], err));
    }
    return end_list(text, exprs.count, err);
}

pq_status pq_exprs_format(pq_exprs exprs, pq_buffer *text, pq_error *err)
{
    return put_named(text, exprs, exprs.items, err);
}

pq_status pq_orderings_format(pq_orderings order, pq_buffer *text, pq_error *err)
{
    PQ_TRY(put(text, "[", err));
    for (size_t i = 0; i < order.count && i < PQ_LISTED_ITEMS; i++) {
        const pq_ordering *key = &order.items[i];
        PQ_TRY(put_expr(text, i ? ", " : "", key->expr, err));
        PQ_TRY(pq_buffer_printf(text, err, " %s NULLS %s", key->descending ? "DESC" : "ASC",
                                key->nulls_first ? "FIRST" : "LAST"));
    }
    return end_list(text, order.count, err);
}

static pq_status put_scan(pq_buffer *text, const pq_plan *plan, pq_error *err)
{
    const pq_plan_scan *scan = &plan->scan;
    PQ_TRY(pq_buffer_printf(text, err, "%s%s%s ", scan->table->name, scan->alias ? " AS " : "",
                            scan->alias ? scan->alias : ""));
    PQ_TRY(pq_exprs_format(plan->outputs, text, err));
    PQ_TRY(pq_buffer_printf(text, err, " %s", scan->table->format));
    if (!scan->filter_count) return PQ_OK;
    for (size_t i = 0; i < scan->filter_count && i < PQ_LISTED_ITEMS; i++)
        PQ_TRY(put_expr(text, i ? ", " : ", filters: [", scan->filters[i].predicate, err));
    return end_list(text, scan->filter_count, err);
}

const char *pq_join_kind_name(pq_join_kind kind)
{
    static const char *const names[] = {"Inner",      "LeftOuter", "RightOuter", "FullOuter",
                                        "LeftSingle", "LeftSemi",  "LeftAnti",   "ExistenceJoin"};
    return names[kind];
}

static pq_status put_join(pq_buffer *text, const pq_plan *plan, pq_error *err)
{
    const pq_plan_join *join = &plan->join;
    bool is_cross = join->kind == PQ_JOIN_INNER && !join->conditions.count;
    PQ_TRY(put(text, is_cross ? "Cross" : pq_join_kind_name(join->kind), err));
    if (join->kind == PQ_JOIN_MARK) {
        PQ_TRY(put_expr(text, "(", join->mark, err));
        PQ_TRY(put(text, ")", err));
    }
    if (join->null_aware) PQ_TRY(put(text, ", null-aware", err));
    return join->conditions.count ? put_expr(text, ", ", plan->predicate, err) : PQ_OK;
}

static pq_status put_aggregate(pq_buffer *text, const pq_plan *plan, pq_error *err)
{
    const pq_plan_aggregate *aggregate = &plan->aggregate;
    pq_exprs results = pq_exprs_slice(plan->outputs, aggregate->keys.count, aggregate->calls.count);
    PQ_TRY(put_named(text, aggregate->keys, plan->outputs.items, err));
    PQ_TRY(put(text, ", ", err));
    PQ_TRY(put_named(text, aggregate->calls, results.items, err));
    if (!aggregate->set_count) return PQ_OK;
    PQ_TRY(put_expr(text, ", ", pq_plan_last_output(plan), err));
    for (size_t i = 0; i < aggregate->set_count && i < PQ_LISTED_ITEMS; i++)
        PQ_TRY(pq_buffer_printf(text, err, "%s%" PRIu64, i ? ", " : " IN [", aggregate->sets[i]));
    return end_list(text, aggregate->set_count, err);
}

static pq_status put_bound(pq_buffer *text, const pq_frame_bound *bound, const char *far_side,
                           pq_error *err)
{
    if (bound->kind == PQ_BOUND_UNBOUNDED)
        return pq_buffer_printf(text, err, "UNBOUNDED %s", far_side);
    if (bound->kind == PQ_BOUND_CURRENT) return put(text, "CURRENT ROW", err);
    if (bound->value) return put_expr(text, "", bound->value, err);
    return pq_buffer_printf(text, err, "%" PRId64 " %s", imaxabs(bound->rows),
                            bound->rows < 0 ? "PRECEDING" : "FOLLOWING");
}

static pq_status put_frame(pq_buffer *text, const pq_frame *frame, pq_error *err)
{
    PQ_TRY(put(text, frame->is_range ? " RANGE BETWEEN " : " ROWS BETWEEN ", err));
    PQ_TRY(put_bound(text, &frame->start, "PRECEDING", err));
    PQ_TRY(put(text, " AND ", err));
    return put_bound(text, &frame->end, "FOLLOWING", err);
}

static pq_status put_window(pq_buffer *text, const pq_plan *plan, pq_error *err)
{
    const pq_plan_window *window = &plan->window;
    const pq_expr *const *results = plan->outputs.items + plan->inputs[0]->outputs.count;
    for (size_t i = 0; i < window->calls.count && i < PQ_LISTED_ITEMS; i++) {
        const pq_expr *call = window->calls.items[i];
        PQ_TRY(put_expr(text, i ? ", " : "[", call, err));
        if (call->aggregate.id < PQ_AGG_ROW_NUMBER || call->aggregate.id == PQ_AGG_NTH_VALUE)
            PQ_TRY(put_frame(text, &window->frames[i], err));
        PQ_TRY(put_expr(text, " AS ", results[i], err));
    }
    PQ_TRY(end_list(text, window->calls.count, err));
    PQ_TRY(put(text, ", ", err));
    PQ_TRY(pq_exprs_format(window->partition, text, err));
    PQ_TRY(put(text, ", ", err));
    PQ_TRY(pq_orderings_format(window->order, text, err));
    if (!window->rank_limit) return PQ_OK;
    PQ_TRY(put_expr(text, ", WindowGroupLimit(", results[window->limited_call], err));
    return pq_buffer_printf(text, err, " <= %" PRIu64 ")", window->rank_limit);
}

static pq_status put_limit(pq_buffer *text, uint64_t count, uint64_t offset, pq_error *err)
{
    PQ_TRY(count == PQ_NO_LIMIT ? put(text, "all", err)
                                : pq_buffer_printf(text, err, "%" PRIu64, count));
    return offset ? pq_buffer_printf(text, err, ", offset %" PRIu64, offset) : PQ_OK;
}

pq_status pq_plan_format_details(const pq_plan *plan, pq_buffer *text, pq_error *err)
{
    switch (plan->kind) {
    case PQ_PLAN_SCAN: return put_scan(text, plan, err);
    case PQ_PLAN_VALUES:
        if (plan->values.row_count == 1)
            return put_named(text, plan->values.cells, plan->outputs.items, err);
        PQ_TRY(pq_exprs_format(plan->outputs, text, err));
        return pq_buffer_printf(text, err, ", %zu rows", plan->values.row_count);
    case PQ_PLAN_RANGE:
        PQ_TRY(pq_buffer_printf(text, err, "(%" PRId64 ", %" PRId64 ", step=%" PRId64 ") ",
                                plan->range.start, plan->range.end, plan->range.step));
        return pq_exprs_format(plan->outputs, text, err);
    case PQ_PLAN_FILTER: return put_expr(text, "", plan->predicate, err);
    case PQ_PLAN_PROJECT: return put_named(text, plan->projections, plan->outputs.items, err);
    case PQ_PLAN_JOIN: return put_join(text, plan, err);
    case PQ_PLAN_AGGREGATE: return put_aggregate(text, plan, err);
    case PQ_PLAN_WINDOW: return put_window(text, plan, err);
    case PQ_PLAN_SORT:
        if (plan->sort.limit != PQ_NO_LIMIT)
            PQ_TRY(pq_buffer_printf(text, err, "%" PRIu64 ", ", plan->sort.limit));
        return pq_orderings_format(plan->sort.order, text, err);
    case PQ_PLAN_GENERATE:
        PQ_TRY(put_expr(text, plan->generate.is_outer ? "explode_outer(" : "explode(",
                        plan->generate.list, err));
        PQ_TRY(put(text, "), ", err));
        return pq_exprs_format(pq_exprs_slice(plan->outputs, plan->outputs.count - 2, 2), text,
                               err);
    case PQ_PLAN_LIMIT: return put_limit(text, plan->limit.count, plan->limit.offset, err);
    default: return pq_exprs_format(plan->outputs, text, err);
    }
}

static pq_status put_ancestors(const pq_tree_place *place, pq_buffer *text, pq_error *err)
{
    if (!place) return PQ_OK;
    PQ_TRY(put_ancestors(place->parent, text, err));
    return put(text, place->is_last ? "   " : ":  ", err);
}

pq_status pq_tree_indent(const pq_tree_place *place, pq_buffer *text, pq_error *err)
{
    if (!place) return put(text, "", err);
    PQ_TRY(put_ancestors(place->parent, text, err));
    return put(text, place->is_last ? "+- " : ":- ", err);
}

static pq_status put_tree(const pq_plan *plan, const pq_tree_place *place, pq_buffer *text,
                          pq_error *err)
{
    static const char *const names[] = {
        "Relation",  "LocalRelation", "Range", "EmptyRelation", "Filter", "Project",  "Join",
        "Aggregate", "Window",        "Union", "Sort",          "Limit",  "Generate", "Shared"};
    bool is_top_n = plan->kind == PQ_PLAN_SORT && plan->sort.limit != PQ_NO_LIMIT;
    PQ_TRY(pq_tree_indent(place, text, err));
    PQ_TRY(pq_buffer_printf(text, err, "%s ", is_top_n ? "TakeOrdered" : names[plan->kind]));
    PQ_TRY(pq_plan_format_details(plan, text, err));
    PQ_TRY(put(text, "\n", err));
    for (size_t i = 0; i < plan->input_count; i++) {
        pq_tree_place below = {place, i + 1 == plan->input_count};
        PQ_TRY(put_tree(plan->inputs[i], &below, text, err));
    }
    return PQ_OK;
}

pq_status pq_plan_format(const pq_plan *plan, pq_buffer *text, pq_error *err)
{
    return put_tree(plan, NULL, text, err);
}
