/* Sorts, top Ns and windows. */
#include "exec/physical/build.h"
#include "exec/window/window.h"
#include "vector/sort.h"

/* The rows that may still make a top N, given the bound on its first key; NULL if any may. */
static pq_status threshold_filter(pq_arena *arena, pq_filter_column column, const pq_sort_key *key,
                                  const pq_value *bound, const pq_filter **filter, pq_error *err)
{
    const pq_filter *arms[2];
    size_t count = 0;
    *filter = NULL;
    if (bound->is_null && !key->nulls_first) return PQ_OK;
    if (key->nulls_first) PQ_TRY(pq_filter_is_null(arena, column, &arms[count++], err));
    if (!bound->is_null)
        PQ_TRY(pq_filter_compare(arena, column, key->descending ? PQ_GE : PQ_LE, bound,
                                 &arms[count++], err));
    return pq_filter_or(arena, arms, count, filter, err);
}

static pq_status publish_threshold(void *self, const pq_value *bound, pq_error *err)
{
    /* Every filter must be kept, so after the first few only ever rarer bounds become one. */
    enum { ALWAYS_PUBLISHED = 1024 };
    const pq_step *node = self;
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source) {
        uint64_t number = link->key_count++;
        if (number % (number / ALWAYS_PUBLISHED + 1)) continue;
        const pq_filter *filter;
        PQ_TRY(threshold_filter(&node->physical->memory, link->target->column, node->sort.keys,
                                bound, &filter, err));
        link->filter = filter;
    }
    return PQ_OK;
}

static bool takes_every_row(const pq_step *sort, const pq_step *scan)
{
    const pq_step *reader = scan->parent;
    while (reader->kind == PQ_STEP_PROJECT || reader->kind == PQ_STEP_ARRANGE ||
           reader->kind == PQ_STEP_UNION)
        reader = reader->parent;
    return reader == sort && !scan->plan->scan.filter_count;
}

/* The sort's own bound comes too late if the best rows are the table's last. */
static pq_status bound_from_footers(pq_runtime_filter *link, pq_error *err)
{
    const pq_step *sort = link->source;
    pq_arena *memory = &sort->physical->memory;
    pq_filter_column column = link->target->column;
    pq_top_bound top = {.count = sort->sort.limit, .descending = sort->sort.keys->descending};
    if (!top.count || column.depth || !takes_every_row(sort, link->scan)) return PQ_OK;
    PQ_TRY(pq_dataset_bound_top(link->scan->plan->scan.table->dataset, column.index, memory, &top,
                                err));
    if (top.bound.is_null) return PQ_OK;
    return threshold_filter(memory, column, sort->sort.keys, &top.bound, &link->from_footers, err);
}

static pq_status open_sort(void *self, pq_stream **sort, pq_error *err)
{
    pq_step *node = self;
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source)
        PQ_TRY(bound_from_footers(link, err));
    PQ_TRY(pq_sort_stream(&node->inputs[0]->stream, node->sort.keys, node->sort.order.count,
                          node->sort.limit, sort, err));
    if (node->filters) pq_sort_on_bound(*sort, publish_threshold, node);
    PQ_TRY(pq_stream_start(*sort, err));
    node->op->spilled_bytes = pq_sort_spilled_bytes(*sort);
    return PQ_OK;
}

pq_status pq_step_sort(pq_step **node, const pq_plan *plan, pq_orderings order,
                       const pq_sort_key *keys, uint64_t limit, pq_error *err)
{
    PQ_TRY(pq_step_push(node, PQ_STEP_SORT, plan, (*node)->columns, err));
    pq_step *sort = *node;
    sort->sort.order = order;
    sort->sort.keys = keys;
    sort->sort.limit = limit;
    return pq_deferred_new(pq_step_arena(sort), open_sort, sort, sort->stream.schema, &sort->op,
                           err);
}

pq_status pq_build_sort(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                        pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    pq_orderings order = plan->sort.order;
    pq_input_layout layout = {0};
    const pq_sort_key *keys;
    PQ_TRY(pq_expr_list_extend(arena, &layout.list, wanted, err));
    PQ_TRY(pq_place_order(arena, &layout, order, &keys, err));
    PQ_TRY(pq_build_input(physical, plan->inputs[0], layout.list.all, node, err));
    PQ_TRY(pq_step_sort(node, plan, order, keys, plan->sort.limit, err));
    if (plan->sort.limit == PQ_NO_LIMIT || !order.count || physical->options.no_runtime_filters)
        return PQ_OK;
    pq_filter_route route;
    PQ_TRY(pq_route_threshold(arena, plan->inputs[0], order.items[0].expr, &route, err));
    return pq_link_filters(&(pq_runtime_filter){.source = *node}, 0, &route, err);
}

static pq_status place_bound(pq_arena *arena, pq_input_layout *layout, const pq_frame *frame,
                             const pq_frame_bound *bound, pq_bound_columns *columns, pq_error *err)
{
    if (!frame->is_range || bound->kind != PQ_BOUND_OFFSET) return PQ_OK;
    PQ_TRY(pq_place_expr(arena, layout, bound->key, &columns->key, err));
    return pq_place_expr(arena, layout, bound->value, &columns->value, err);
}

static pq_status lay_out_window(pq_arena *arena, const pq_plan_window *window, pq_exprs passed,
                                pq_input_layout *layout, pq_window_spec *spec, pq_error *err)
{
    pq_window_call *calls;
    size_t *places;
    PQ_ARENA_NEW(calls, arena, window->calls.count, err);
    PQ_TRY(pq_expr_list_extend(arena, &layout->list, window->partition, err));
    PQ_TRY(pq_place_exprs(arena, layout, passed, &places, err));
    *spec = (pq_window_spec){.key_count = window->partition.count,
                             .order_count = window->order.count,
                             .calls = calls,
                             .call_count = window->calls.count,
                             .passed = places,
                             .passed_count = passed.count,
                             .rank_limit = window->rank_limit,
                             .limited_call = window->limited_call};
    for (size_t i = 0; i < window->calls.count; i++) {
        pq_window_call *call = &calls[i];
        call->call = window->calls.items[i];
        call->frame = window->frames[i];
        /* Without an order, all of a partition's rows are peers. */
        if (call->frame.is_range && !window->order.count) call->frame = (pq_frame){0};
        PQ_TRY(pq_place_call(arena, layout, call->call, &call->columns, err));
        PQ_TRY(place_bound(arena, layout, &call->frame, &call->frame.start, &call->start, err));
        PQ_TRY(place_bound(arena, layout, &call->frame, &call->frame.end, &call->end, err));
    }
    return pq_place_order(arena, layout, window->order, &spec->order, err);
}

pq_status pq_build_window(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                          pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    const pq_plan_window *window = &plan->window;
    pq_exprs passed, columns;
    pq_input_layout layout = {0};
    pq_window_spec spec;
    size_t call_count = window->calls.count;
    PQ_TRY(pq_outputs_used(arena, plan->inputs[0], wanted, &passed, err));
    PQ_TRY(pq_exprs_concat(
        arena, passed, pq_exprs_slice(plan->outputs, plan->outputs.count - call_count, call_count),
        &columns, err));
    PQ_TRY(lay_out_window(arena, window, passed, &layout, &spec, err));
    PQ_TRY(pq_build_input(physical, plan->inputs[0], layout.list.all, node, err));
    if (spec.order_count && spec.rank_limit && spec.rank_limit <= PQ_RANK_FILTER_MAX_LIMIT) {
        PQ_TRY(pq_step_push(node, PQ_STEP_RANK_FILTER, plan, (*node)->columns, err));
        PQ_TRY(pq_rank_filter_new(arena, &(*node)->inputs[0]->stream, &spec, &(*node)->op, err));
    }
    if (spec.order_count && !spec.key_count)
        PQ_TRY(pq_step_sort(node, plan, window->order, spec.order, PQ_NO_LIMIT, err));
    PQ_TRY(pq_step_push(node, PQ_STEP_WINDOW, plan, columns, err));
    return pq_window_new(arena, &(*node)->inputs[0]->stream, &spec, (*node)->stream.schema,
                         &(*node)->op, err);
}
