/* What follows OVER. */
#include "base/suggest.h"
#include "plan/evaluate.h"
#include "plan/function.h"
#include "sql/binder.h"

enum { PARTITION, ORDER, FRAME, WINDOW_PARTS };

pq_ordering pq_ordering_of(const pq_ast *ast, const pq_expr *expr)
{
    bool descending = ast->option & PQ_AST_DESCENDING;
    bool nulls_first =
        ast->option & PQ_AST_NULLS_FIRST || (!descending && !(ast->option & PQ_AST_NULLS_LAST));
    return (pq_ordering){expr, descending, nulls_first};
}

/* Gathers a window's parts, also from the named windows that it builds on. */
static pq_status gather_parts(pq_block *block, const pq_ast *ast, const pq_ast **parts)
{
    const pq_ast *named = block->named_windows;
    size_t count = named ? named->count : 0;
    for (size_t steps = 0;; steps++) {
        for (size_t i = 0; i < WINDOW_PARTS; i++) {
            if (parts[i] && ast->parts[i])
                return PQ_BIND_FAIL(block->binder, parts[i], "the named window has this already");
            if (ast->parts[i]) parts[i] = ast->parts[i];
        }
        if (!ast->text) return PQ_OK;
        pq_suggestion suggestion = {.unknown = ast->text};
        size_t found = 0;
        while (found < count && !pq_names_match(named->parts[found]->text, ast->text))
            pq_suggestion_offer(&suggestion, named->parts[found++]->text);
        if (found == count) {
            pq_error_set(block->binder->err, PQ_USAGE, "unknown window '%s'", ast->text);
            pq_suggestion_append(&suggestion, block->binder->err);
            return pq_bind_at(block->binder, ast, PQ_USAGE);
        }
        if (steps == count) return PQ_BIND_FAIL(block->binder, ast, "this window builds on itself");
        ast = named->parts[found]->parts[0];
    }
}

pq_status pq_bind_orderings(pq_block *block, const pq_ast *list, pq_orderings *order)
{
    pq_ordering *keys;
    PQ_ARENA_ARRAY(keys, block->binder->arena, list->count, block->binder->err);
    for (size_t i = 0; i < list->count; i++) {
        const pq_ast *key = list->parts[i];
        const pq_expr *expr;
        if (!key->parts[0])
            return PQ_BIND_FAIL(block->binder, key,
                                "ORDER BY ALL is not supported in a window or a call");
        PQ_TRY(pq_bind_expr(block, key->parts[0], &expr));
        if (!pq_type_is_orderable(expr->type))
            return PQ_BIND_FAIL(block->binder, key, "ordering by %s is not supported",
                                pq_type_label(expr->type).text);
        keys[i] = pq_ordering_of(key, expr);
    }
    *order = (pq_orderings){keys, list->count};
    return PQ_OK;
}

static pq_status bind_range_offset(pq_block *block, const pq_ast *ast, pq_orderings order,
                                   pq_frame_bound *bound)
{
    pq_binder *binder = block->binder;
    if (order.count != 1)
        return PQ_BIND_FAIL(binder, ast, "RANGE with an offset needs exactly one ORDER BY key");
    const pq_expr *args[] = {order.items[0].expr, NULL};
    PQ_TRY(pq_bind_constant(binder, ast->parts[0], "a window frame", &args[1]));
    if (args[1]->constant) PQ_TRY(pq_expr_fold(binder->arena, args[1], &args[1], binder->err));
    if (!pq_expr_is_value(args[1]))
        return PQ_BIND_FAIL(binder, ast, "a frame's offset must be a constant other than NULL");
    /* A key near the end of its type must not overflow as it moves. */
    if (pq_type_is_integer(args[0]->type) && pq_type_storage(args[0]->type) == PQ_STORAGE_INT32)
        PQ_TRY(
            pq_expr_cast(binder->arena, args[0], pq_type_of(PQ_TYPE_INT64), &args[0], binder->err));
    bool rises = (ast->option > 0) != order.items[0].descending;
    const pq_expr *same;
    PQ_TRY(pq_bind_function(block, ast, rises ? "+" : "-", (pq_exprs){args, 2}, &args[1]));
    PQ_TRY(pq_bind_function(block, ast, "=", (pq_exprs){args, 2}, &same));
    bound->key = same->args[0];
    bound->value = same->args[1];
    return PQ_OK;
}

static pq_status bind_bound(pq_block *block, const pq_ast *ast, const pq_window_call *window,
                            pq_frame_bound *bound)
{
    *bound = (pq_frame_bound){.kind = ast->option ? PQ_BOUND_UNBOUNDED : PQ_BOUND_CURRENT};
    if (!ast->parts[0]) return PQ_OK;
    bound->kind = PQ_BOUND_OFFSET;
    if (window->frame.is_range) return bind_range_offset(block, ast, window->order, bound);
    PQ_TRY(pq_bind_integer(block->binder, ast->parts[0], "ROWS", 0, &bound->rows));
    bound->rows *= ast->option;
    return PQ_OK;
}

static pq_status bind_frame(pq_block *block, const pq_ast *ast, pq_window_call *window)
{
    const pq_ast *start = ast->parts[0];
    const pq_ast *end = ast->parts[1];
    if (start->option > end->option || (start->option > 0 && !start->parts[0]) ||
        (end->option < 0 && !end->parts[0]))
        return PQ_BIND_FAIL(block->binder, ast, "this frame starts after it ends");
    window->frame.is_range = ast->option;
    PQ_TRY(bind_bound(block, start, window, &window->frame.start));
    return bind_bound(block, end, window, &window->frame.end);
}

pq_status pq_bind_window(pq_block *block, const pq_ast *ast, pq_window_call *window)
{
    const pq_ast *parts[WINDOW_PARTS] = {0};
    PQ_TRY(gather_parts(block, ast, parts));
    PQ_TRY(pq_bind_exprs(block, parts[PARTITION], &window->partition));
    if (parts[ORDER]) {
        PQ_TRY(pq_bind_orderings(block, parts[ORDER], &window->order));
        window->frame = (pq_frame){.is_range = true, .end.kind = PQ_BOUND_CURRENT};
    }
    return parts[FRAME] ? bind_frame(block, parts[FRAME], window) : PQ_OK;
}

/* DISTINCT becomes a filter for each value's first row in the partition, which is in every frame
 * that has the value at all, provided that frames start with the partition and keep peers together.
 */
static pq_status keep_first_rows(pq_block *block, const pq_ast *place, pq_window_call *window)
{
    pq_binder *binder = block->binder;
    const pq_builder b = {binder->arena, binder->err};
    if (window->frame.start.kind != PQ_BOUND_UNBOUNDED ||
        (!window->frame.is_range && window->frame.end.kind != PQ_BOUND_UNBOUNDED))
        return PQ_BIND_FAIL(binder, place,
                            "DISTINCT and collect_set are not supported over this frame, only over "
                            "a whole partition or a RANGE from its start");
    pq_window_call *numbers;
    PQ_ARENA_ARRAY(numbers, b.arena, 1, b.err);
    *numbers = (pq_window_call){.next = block->windows,
                                .order = window->order,
                                .frame.end.kind = PQ_BOUND_CURRENT,
                                .is_needed_first = true};
    pq_expr draft = *window->call;
    PQ_TRY(pq_exprs_concat(b.arena, window->partition, pq_args_of(window->call),
                           &numbers->partition, b.err));
    PQ_TRY(pq_built(&b, pq_build_call(&b, "row_number", NULL, 0), &numbers->call));
    PQ_TRY(pq_planner_column_for(binder->planner, numbers->call, &numbers->column, b.err));
    if (!block->windows) block->last_window = numbers;
    block->windows = numbers;

    const pq_expr *filter = PQ_BUILD_OP(&b, PQ_OP_EQ, numbers->column, pq_build_int(&b, 1));
    if (draft.aggregate.has_filter)
        filter = PQ_BUILD_OP(&b, PQ_OP_AND, draft.args[--draft.arg_count], filter);
    pq_expr_list args = {0};
    PQ_TRY(pq_built(&b, filter, &filter));
    PQ_TRY(pq_expr_list_extend(b.arena, &args, pq_args_of(&draft), b.err));
    PQ_TRY(pq_expr_list_add(b.arena, &args, filter, b.err));
    draft.aggregate.distinct = false;
    draft.aggregate.has_filter = true;
    return pq_expr_with_args(b.arena, &draft, args.all.items, args.all.count, &window->call, b.err);
}

pq_status pq_add_window(pq_block *block, const pq_ast *place, pq_window_call *window)
{
    pq_binder *binder = block->binder;
    PQ_TRY(pq_planner_column_for(binder->planner, window->call, &window->column, binder->err));
    if (window->call->aggregate.distinct) PQ_TRY(keep_first_rows(block, place, window));
    *(block->windows ? &block->last_window->next : &block->windows) = window;
    block->last_window = window;
    return pq_expr_set_add(binder->arena, &block->window_columns, window->column, binder->err);
}

bool pq_orderings_equal(pq_orderings a, pq_orderings b)
{
    for (size_t i = 0; i < a.count && i < b.count; i++)
        if (!pq_expr_equal(a.items[i].expr, b.items[i].expr) ||
            a.items[i].descending != b.items[i].descending ||
            a.items[i].nulls_first != b.items[i].nulls_first)
            return false;
    return a.count == b.count;
}

static bool share_window(const pq_window_call *a, const pq_window_call *b)
{
    return a->is_needed_first == b->is_needed_first && pq_exprs_equal(a->partition, b->partition) &&
           pq_orderings_equal(a->order, b->order);
}

pq_status pq_take_windows(pq_binder *binder, pq_window_call **first, pq_plan *draft)
{
    const pq_window_call *model = *first;
    size_t count = 1;
    for (const pq_window_call *window = model->next; window; window = window->next)
        count += share_window(model, window);
    pq_expr_list calls = {0};
    pq_expr_list columns = {0};
    pq_frame *frames;
    PQ_ARENA_ARRAY(frames, binder->arena, count, binder->err);
    for (pq_window_call **link = first; *link;) {
        pq_window_call *window = *link;
        if (!share_window(model, window)) {
            link = &window->next;
            continue;
        }
        frames[calls.all.count] = window->frame;
        PQ_TRY(pq_expr_list_add(binder->arena, &calls, window->call, binder->err));
        PQ_TRY(pq_expr_list_add(binder->arena, &columns, window->column, binder->err));
        *link = window->next;
    }
    *draft = (pq_plan){.kind = PQ_PLAN_WINDOW,
                       .outputs = columns.all,
                       .window = {.partition = model->partition,
                                  .order = model->order,
                                  .calls = calls.all,
                                  .frames = frames}};
    return PQ_OK;
}
