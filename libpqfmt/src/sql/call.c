/* Function calls. Aggregates and window functions are set aside, and columns stand in for them. */
#include "plan/build.h"
#include "sql/binder.h"

static bool is_any_of(const char *name, const char *const *names)
{
    for (; *names; names++)
        if (pq_names_match(name, *names)) return true;
    return false;
}

static pq_status bind_arguments(pq_block *block, const pq_ast *ast, pq_exprs *args)
{
    static const char *const unit_takers[] = {
        "timestampadd", "timestampdiff", "dateadd", "datediff", "date_add", "date_diff", NULL};
    pq_ast list = *ast->parts[0];
    bool is_star = list.count == 1 && list.parts[0]->kind == PQ_AST_STAR;
    if (is_star && pq_names_match(ast->text, "count") && !(ast->option & PQ_AST_DISTINCT))
        list.count = 0;

    /* timestampdiff(HOUR, a, b) has a bare word for its unit. */
    pq_ast unit;
    pq_ast *parts[3];
    if (list.count == PQ_COUNT_OF(parts) && list.parts[0]->kind == PQ_AST_NAME &&
        is_any_of(ast->text, unit_takers)) {
        unit = *list.parts[0];
        unit.kind = PQ_AST_STRING;
        list.parts = memcpy(parts, list.parts, sizeof parts);
        parts[0] = &unit;
    }
    return pq_bind_exprs(block, &list, args);
}

/* count(a, b) counts the pairs in which neither is NULL. */
static pq_status count_as_row(pq_block *block, const pq_ast *ast, pq_exprs *args)
{
    pq_builder b = {block->binder->arena, block->binder->err};
    pq_expr_list fields = {0};
    const pq_expr *complete = pq_expr_boolean(true);
    for (size_t i = 0; i < args->count; i++) {
        const char *name;
        const pq_expr *pair[] = {NULL, args->items[i]};
        PQ_TRY(pq_arena_printf(b.arena, &name, b.err, "col%zu", i + 1));
        PQ_TRY(pq_built(&b, pq_build_string(&b, pq_bytes_of(name)), &pair[0]));
        PQ_TRY(pq_expr_list_extend(b.arena, &fields, (pq_exprs){pair, 2}, b.err));
        complete =
            PQ_BUILD_OP(&b, PQ_OP_AND, complete, PQ_BUILD_OP(&b, PQ_OP_IS_NOT_NULL, pair[1]));
    }
    const pq_expr **row;
    PQ_ARENA_ARRAY(row, b.arena, 1, b.err);
    PQ_TRY(pq_bind_function(block, ast, "named_struct", fields.all, row));
    *args = (pq_exprs){row, 1};
    return pq_built(&b, PQ_BUILD_CALL(&b, "case", complete, *row), row);
}

static pq_status bind_plain_call(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    pq_exprs args;
    PQ_TRY(bind_arguments(block, ast, &args));
    if (args.count > 1 && pq_names_match(ast->text, "count"))
        PQ_TRY(count_as_row(block, ast, &args));
    pq_call call = {.name = ast->text,
                    .args = args.items,
                    .arg_count = args.count,
                    .now = binder->now,
                    .distinct = ast->option & PQ_AST_DISTINCT,
                    .ignore_nulls = ast->option & PQ_AST_IGNORE_NULLS};
    if (ast->parts[1]) {
        pq_exprs conditions;
        PQ_TRY(pq_bind_conditions(block, ast->parts[1], &conditions));
        PQ_TRY(pq_expr_operator(binder->arena, PQ_OP_AND, conditions.items, conditions.count,
                                &call.filter, binder->err));
    }
    return pq_bind_at(binder, ast, pq_expr_call(binder->arena, &call, result, binder->err));
}

static pq_status fail_misplaced(pq_block *block, const pq_ast *ast, const char *kind)
{
    return PQ_BIND_FAIL(block->binder, ast, "the %s function %s is not allowed in %s", kind,
                        ast->text, block->clause.name);
}

/* Under an aggregate, a name is first of all one of the input's columns. */
static pq_clause within_aggregate(pq_clause clause)
{
    return (pq_clause){.name = "another aggregate",
                       .aliases = clause.aliases ? PQ_ALIASES_LAST : PQ_ALIASES_UNSEEN};
}

/* The aggregate's input will be sorted, so all its calls must want one order. */
static pq_status bind_call_order(pq_block *block, const pq_ast *ast)
{
    pq_orderings order;
    PQ_TRY(pq_bind_orderings(block, ast->parts[3], &order));
    if (block->ordered_call && !pq_orderings_equal(order, block->aggregate_order))
        return PQ_BIND_FAIL(block->binder, ast->parts[3],
                            "aggregates with different orders are not supported in one SELECT");
    block->ordered_call = ast;
    block->aggregate_order = order;
    return PQ_OK;
}

static pq_status bind_aggregate(pq_block *block, const pq_ast *ast, const pq_expr **column)
{
    pq_binder *binder = block->binder;
    pq_clause clause = block->clause;
    size_t own_references = block->own_references;
    size_t outer_references = block->outer_references;
    const pq_expr *call;
    block->clause = within_aggregate(clause);
    PQ_TRY(bind_plain_call(block, ast, &call));
    if (ast->parts[3]) PQ_TRY(bind_call_order(block, ast));
    block->clause = clause;
    if (block->own_references == own_references && block->outer_references > outer_references)
        return PQ_BIND_FAIL(binder, ast,
                            "an aggregate of only an outer query's columns is not supported in a "
                            "subquery");
    if (!clause.takes_aggregates) return fail_misplaced(block, ast, "aggregate");

    *column = pq_expr_map_get(&block->aggregate_of, call);
    if (*column) return PQ_OK;
    PQ_TRY(pq_planner_column_for(binder->planner, call, column, binder->err));
    PQ_TRY(pq_expr_map_put(binder->arena, &block->aggregate_of, call, *column, binder->err));
    PQ_TRY(pq_expr_list_add(binder->arena, &block->aggregates, call, binder->err));
    PQ_TRY(pq_expr_list_add(binder->arena, &block->aggregate_columns, *column, binder->err));
    return pq_expr_set_add(binder->arena, &block->grouped_columns, *column, binder->err);
}

static pq_status bind_grouping(pq_block *block, const pq_ast *ast, const pq_expr **column)
{
    pq_binder *binder = block->binder;
    pq_clause clause = block->clause;
    if (!clause.takes_aggregates) return fail_misplaced(block, ast, "aggregate");
    pq_grouping_call *grouping;
    const char *name;
    PQ_ARENA_NEW(grouping, binder->arena, 1, binder->err);
    block->clause = within_aggregate(clause);
    PQ_TRY(pq_bind_exprs(block, ast->parts[0], &grouping->keys));
    block->clause = clause;
    PQ_TRY(pq_ast_source(binder->arena, ast, &name, binder->err));
    PQ_TRY(
        pq_planner_column(binder->planner, name, pq_type_of(PQ_TYPE_INT64), column, binder->err));
    grouping->ast = ast;
    grouping->column = *column;
    grouping->next = block->groupings;
    block->groupings = grouping;
    return pq_expr_set_add(binder->arena, &block->grouped_columns, *column, binder->err);
}

static pq_status bind_window_call(pq_block *block, const pq_ast *ast, const pq_expr **column)
{
    pq_binder *binder = block->binder;
    pq_clause clause = block->clause;
    if (!clause.takes_windows) return fail_misplaced(block, ast, "window");
    pq_window_call *window;
    PQ_ARENA_NEW(window, binder->arena, 1, binder->err);
    block->clause = within_aggregate(clause);
    block->clause.name = "another window function";
    block->clause.takes_aggregates = clause.takes_aggregates;
    PQ_TRY(pq_bind_window(block, ast->parts[2], window));
    PQ_TRY(bind_plain_call(block, ast, &window->call));
    if (window->call->op != PQ_OP_AGGREGATE)
        return PQ_BIND_FAIL(
            binder, ast, "%s is no aggregate or window function, so it takes no OVER", ast->text);
    block->clause = clause;
    PQ_TRY(pq_add_window(block, ast, window));
    *column = window->column;
    return PQ_OK;
}

/* A field is named by its alias, or as it was written, or else by its position. */
static pq_status bind_struct(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_builder b = {block->binder->arena, block->binder->err};
    const pq_ast *list = ast->parts[0];
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, b.arena, 2 * list->count, b.err);
    for (size_t i = 0; i < list->count; i++) {
        const pq_ast *item = list->parts[i];
        const char *name = item->text;
        if (item->kind != PQ_AST_ALIAS && item->kind != PQ_AST_NAME && item->kind != PQ_AST_DOT)
            PQ_TRY(pq_arena_printf(b.arena, &name, b.err, "col%zu", i + 1));
        PQ_TRY(pq_built(&b, pq_build_string(&b, pq_bytes_of(name)), &args[2 * i]));
        PQ_TRY(pq_bind_expr(block, item->kind == PQ_AST_ALIAS ? item->parts[0] : item,
                            &args[2 * i + 1]));
    }
    return pq_bind_function(block, ast, "named_struct", (pq_exprs){args, 2 * list->count}, result);
}

pq_status pq_bind_call(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    if (ast->parts[3] && (ast->parts[2] || pq_function_kind_of(ast->text) != PQ_FUNCTION_AGGREGATE))
        return PQ_BIND_FAIL(block->binder, ast,
                            "ORDER BY and WITHIN GROUP are not supported for %s%s", ast->text,
                            ast->parts[2] ? " with OVER" : "");
    if (ast->parts[2]) return bind_window_call(block, ast, result);
    if (is_any_of(ast->text, (const char *[]){"grouping", "grouping_id", NULL}))
        return bind_grouping(block, ast, result);
    if (pq_is_generator(ast->text))
        return PQ_BIND_FAIL(block->binder, ast,
                            "%s makes rows, so it must be a whole item of the select list, or in "
                            "a LATERAL VIEW",
                            ast->text);
    if (is_any_of(ast->text, (const char *[]){"unnest", "stack", NULL}))
        return PQ_BIND_FAIL(block->binder, ast, "%s is not supported; use explode", ast->text);
    if (pq_names_match(ast->text, "struct")) return bind_struct(block, ast, result);
    switch (pq_function_kind_of(ast->text)) {
    case PQ_FUNCTION_AGGREGATE: return bind_aggregate(block, ast, result);
    case PQ_FUNCTION_WINDOW:
        return PQ_BIND_FAIL(block->binder, ast, "the window function %s needs OVER", ast->text);
    default: return bind_plain_call(block, ast, result);
    }
}
