/* One SELECT. Its clauses are bound first, and then its nodes are stacked on FROM and WHERE:
 * the aggregate, HAVING, windows, explode, QUALIFY, the select list, DISTINCT, ORDER BY and LIMIT.
 */
#include "sql/binder.h"

enum { QUERY_ORDER = 1, QUERY_LIMIT, QUERY_OFFSET };

typedef struct {
    pq_block block;
    pq_scope scope;
    const pq_ast *select;
    const pq_ast *query; /* ORDER BY and LIMIT; may be NULL. */
    const pq_plan *plan;
    const pq_plan *ungrouped; /* The aggregate's input, if there is one. */
    const pq_expr *stray;     /* One of its columns that is used above the aggregate. */
    pq_expr_map above;        /* What the keys are above the aggregate. */
    pq_exprs having, qualify;
    pq_generator generator; /* The select list's, if it has a list. */
    pq_ordering *order;
    size_t *ordered_items; /* For each key, the select item that it is, or SIZE_MAX. */
    size_t order_count;
} selection;

static pq_status name_item(pq_binder *binder, const pq_ast *ast, const pq_expr *value,
                           const char **name)
{
    if (ast->kind == PQ_AST_ALIAS || ast->kind == PQ_AST_NAME || ast->kind == PQ_AST_DOT) {
        /* A stored column keeps its own spelling. */
        bool is_same = ast->kind != PQ_AST_ALIAS && value->op == PQ_OP_COLUMN &&
                       pq_names_match(value->column.name, ast->text);
        *name = is_same ? value->column.name : ast->text;
        return PQ_OK;
    }
    /* Such a call, like now() or nullif(a, b), has turned into something that reads otherwise. */
    if (ast->kind == PQ_AST_CALL && value->op != PQ_OP_FUNCTION && value->op != PQ_OP_COLUMN)
        return pq_ast_source(binder->arena, ast, name, binder->err);
    const pq_expr *column;
    PQ_TRY(pq_planner_column_for(binder->planner, value, &column, binder->err));
    *name = column->column.name;
    return PQ_OK;
}

static pq_status bind_generated_items(selection *s, const pq_ast *item, const pq_ast *call)
{
    pq_block *block = &s->block;
    pq_binder *binder = block->binder;
    if (s->generator.node.list)
        return PQ_BIND_FAIL(binder, call, "a select list takes one %s; use LATERAL VIEW for more",
                            call->text);
    block->clause.takes_windows = false;
    PQ_TRY(pq_bind_generator(block, call, call->parts[0], &s->generator));
    block->clause.takes_windows = true;
    PQ_TRY(pq_expr_set_add_columns(binder->arena, &block->window_columns, s->generator.outputs,
                                   binder->err));
    pq_scope *columns = &s->generator.columns;
    if (item == call) return pq_scope_extend(binder->arena, &block->items, columns, binder->err);
    if (columns->count > 1)
        return PQ_BIND_FAIL(binder, item, "this %s gives %zu columns; name them in a LATERAL VIEW",
                            call->text, columns->count);
    return pq_scope_add(binder->arena, &block->items, NULL, item->text, columns->entries[0].value,
                        binder->err);
}

static pq_status bind_items(selection *s, const pq_ast *list)
{
    pq_block *block = &s->block;
    pq_binder *binder = block->binder;
    block->clause = (pq_clause){"the select list", PQ_ALIASES_LAST, true, true, false};
    for (size_t i = 0; i < list->count; i++) {
        const pq_ast *ast = list->parts[i];
        if (ast->kind == PQ_AST_STAR) {
            PQ_TRY(pq_bind_star(block, ast, &block->items));
            continue;
        }
        const pq_ast *unnamed = ast->kind == PQ_AST_ALIAS ? ast->parts[0] : ast;
        if (unnamed->kind == PQ_AST_CALL && pq_is_generator(unnamed->text) && !unnamed->option &&
            !unnamed->parts[1] && !unnamed->parts[2] && !unnamed->parts[3]) {
            PQ_TRY(bind_generated_items(s, ast, unnamed));
            continue;
        }
        const pq_expr *value;
        const char *name;
        PQ_TRY(pq_bind_expr(block, unnamed, &value));
        PQ_TRY(name_item(binder, ast, value, &name));
        PQ_TRY(pq_scope_add(binder->arena, &block->items, NULL, name, value, binder->err));
    }
    return PQ_OK;
}

static pq_status add_ordering(selection *s, const pq_ast *ast, size_t item, const pq_expr *value)
{
    if (!value) value = s->block.items.entries[item].value;
    if (!pq_type_is_orderable(value->type))
        return PQ_BIND_FAIL(s->block.binder, ast, "ordering by %s is not supported",
                            pq_type_label(value->type).text);
    s->ordered_items[s->order_count] = item;
    s->order[s->order_count++] = pq_ordering_of(ast, value);
    return PQ_OK;
}

static pq_status bind_ordering(selection *s, const pq_ast *ast)
{
    pq_block *block = &s->block;
    pq_binder *binder = block->binder;
    const pq_ast *key = ast->parts[0];
    size_t item;
    PQ_TRY(pq_bind_ordinal(block, key, &item));
    if (key->kind == PQ_AST_NAME) {
        const pq_scope_entry *entry;
        PQ_TRY(pq_bind_at(
            binder, key,
            pq_scope_find(binder->arena, &block->items, NULL, key->text, &entry, binder->err)));
        if (entry) item = (size_t)(entry - block->items.entries);
    }
    const pq_expr *value = NULL;
    if (item == SIZE_MAX) PQ_TRY(pq_bind_expr(block, key, &value));
    return add_ordering(s, ast, item, value);
}

static pq_status bind_order(selection *s, const pq_ast *list)
{
    pq_block *block = &s->block;
    pq_binder *binder = block->binder;
    bool is_all = !list->parts[0]->parts[0];
    size_t count = is_all ? block->items.count : list->count;
    block->clause = (pq_clause){"ORDER BY", PQ_ALIASES_FIRST,
                                s->select->parts[PQ_SELECT_ITEMS] != NULL, true, false};
    PQ_ARENA_ARRAY(s->order, binder->arena, count, binder->err);
    PQ_ARENA_ARRAY(s->ordered_items, binder->arena, count, binder->err);
    for (size_t i = 0; i < list->count; i++)
        if (!list->parts[i]->parts[0] && list->count > 1)
            return PQ_BIND_FAIL(binder, list->parts[i], "ORDER BY ALL takes no other keys");
    for (size_t i = 0; i < count; i++)
        PQ_TRY(is_all ? add_ordering(s, list->parts[0], i, NULL)
                      : bind_ordering(s, list->parts[i]));
    return PQ_OK;
}

/* The first mention of a column outside any aggregate. */
static const pq_ast *find_mention(const pq_ast *ast, const char *name)
{
    if (!ast) return NULL;
    if ((ast->kind == PQ_AST_NAME || ast->kind == PQ_AST_DOT) && pq_names_match(ast->text, name))
        return ast;
    if (ast->kind == PQ_AST_CALL && !ast->parts[2] &&
        pq_function_kind_of(ast->text) == PQ_FUNCTION_AGGREGATE)
        return NULL;
    const pq_ast *found = NULL;
    for (size_t i = 0; i < ast->count && !found; i++) found = find_mention(ast->parts[i], name);
    return found;
}

static bool is_stray(void *self, const pq_expr *expr)
{
    selection *s = self;
    if (pq_is_column_of((void *)s->ungrouped, expr)) s->stray = expr;
    return s->stray != NULL;
}

static pq_status fail_stray(const selection *s)
{
    const char *name = s->stray->column.name;
    const pq_ast *const clauses[] = {
        s->select->parts[PQ_SELECT_ITEMS], s->select->parts[PQ_SELECT_HAVING],
        s->select->parts[PQ_SELECT_WINDOWS], s->select->parts[PQ_SELECT_QUALIFY],
        s->query ? s->query->parts[QUERY_ORDER] : NULL};
    const pq_ast *place = NULL;
    for (size_t i = 0; i < PQ_COUNT_OF(clauses) && !place; i++)
        place = find_mention(clauses[i], name);
    return PQ_BIND_FAIL(s->block.binder, place ? place : clauses[0],
                        "the column '%s' must be in GROUP BY, or inside an aggregate such as "
                        "any_value(%s)",
                        name, name);
}

/* Puts expressions in terms of the aggregate's outputs. */
static pq_status lift(selection *s, pq_exprs *exprs)
{
    pq_binder *binder = s->block.binder;
    if (!s->ungrouped) return PQ_OK;
    PQ_TRY(pq_exprs_substitute(binder->arena, *exprs, &s->above, exprs, binder->err));
    return pq_exprs_any(*exprs, is_stray, s) ? fail_stray(s) : PQ_OK;
}

static pq_status stack_aggregate(selection *s)
{
    PQ_TRY(pq_stack_aggregate(&s->block, &s->plan, &s->above));
    s->ungrouped = s->plan->inputs[0];
    for (pq_subquery *subquery = s->block.subqueries; subquery; subquery = subquery->next) {
        if (subquery->is_stacked) continue;
        PQ_TRY(pq_subquery_substitute(s->block.binder, subquery, &s->above));
        if (pq_subquery_any(subquery, is_stray, s)) return fail_stray(s);
    }
    return PQ_OK;
}

static pq_status stack_filter(selection *s, const pq_ast *clause, pq_exprs conditions)
{
    PQ_TRY(lift(s, &conditions));
    return pq_stack_filter(&s->block, clause, conditions, &s->plan);
}

static pq_status prepare_expr(void *self, const pq_expr *expr, bool is_predicate,
                              const pq_expr **result, pq_error *err)
{
    (void)is_predicate, (void)err;
    selection *s = self;
    pq_exprs one = {&expr, 1};
    PQ_TRY(lift(s, &one));
    *result = one.items[0];
    return pq_stack_subqueries(&s->block, one, &s->plan);
}

static pq_status stack_windows(selection *s)
{
    pq_binder *binder = s->block.binder;
    while (s->block.windows) {
        pq_plan draft;
        const pq_plan *window;
        PQ_TRY(pq_take_windows(binder, &s->block.windows, &draft));
        draft.inputs = &s->plan;
        draft.input_count = 1;
        PQ_TRY(pq_plan_make(binder->planner, &draft, &window, binder->err));
        PQ_TRY(pq_plan_map_exprs(binder->planner, window, prepare_expr, s, &window, binder->err));
        PQ_TRY(pq_plan_with_inputs(binder->planner, window, &s->plan, &s->plan, binder->err));
    }
    return PQ_OK;
}

static pq_status stack_generator(selection *s)
{
    pq_exprs list = {&s->generator.node.list, 1};
    PQ_TRY(lift(s, &list));
    s->generator.node.list = list.items[0];
    return pq_stack_generator(&s->block, &s->generator, &s->plan);
}

/* Projects the select list, and then the keys of ORDER BY that are not in it. */
static pq_status stack_items(selection *s, pq_exprs values)
{
    pq_binder *binder = s->block.binder;
    const pq_scope *items = &s->block.items;
    PQ_TRY(lift(s, &values));
    PQ_TRY(pq_stack_subqueries(&s->block, values, &s->plan));
    pq_expr_set columns = {0};
    for (size_t i = 0; i < values.count; i++) {
        const pq_expr *value = values.items[i];
        const pq_expr *column = value;
        bool passes = pq_is_column_of((void *)s->plan, value) && !pq_expr_set_has(&columns, value);
        if (i >= items->count) {
            if (!passes)
                PQ_TRY(pq_planner_column_for(binder->planner, value, &column, binder->err));
        } else if (!passes || strcmp(value->column.name, items->entries[i].name) != 0) {
            PQ_TRY(pq_planner_column(binder->planner, items->entries[i].name, value->type, &column,
                                     binder->err));
        }
        PQ_TRY(pq_expr_set_add(binder->arena, &columns, column, binder->err));
    }
    return pq_plan_project(binder->planner, s->plan, values, columns.list.all, &s->plan,
                           binder->err);
}

/* After DISTINCT, only the select list is left to order by. */
static pq_status stack_distinct(selection *s, pq_exprs values)
{
    pq_binder *binder = s->block.binder;
    pq_expr_map column_of = {0};
    PQ_TRY(stack_items(s, values));
    PQ_TRY(pq_plan_distinct(binder->planner, s->plan, s->plan->outputs, &s->plan, binder->err));
    PQ_TRY(pq_expr_map_put_all(binder->arena, &column_of, values, s->plan->outputs, binder->err));
    for (size_t i = 0; i < s->order_count; i++) {
        const pq_expr **key = &s->order[i].expr;
        if (s->ordered_items[i] != SIZE_MAX || (*key)->constant) continue;
        PQ_TRY(pq_expr_substitute(binder->arena, *key, &column_of, key, binder->err));
        if (!pq_plan_covers(s->plan, *key))
            return PQ_BIND_FAIL(binder, s->query->parts[QUERY_ORDER]->parts[i],
                                "with DISTINCT, ORDER BY can use only what is in the select list");
    }
    return PQ_OK;
}

static pq_status stack_select_list(selection *s)
{
    pq_binder *binder = s->block.binder;
    pq_expr_list values = {0};
    for (size_t i = 0; i < s->block.items.count; i++)
        PQ_TRY(
            pq_expr_list_add(binder->arena, &values, s->block.items.entries[i].value, binder->err));
    if (s->select->option == PQ_AST_DISTINCT) return stack_distinct(s, values.all);
    for (size_t i = 0; i < s->order_count; i++) {
        if (s->ordered_items[i] != SIZE_MAX) continue;
        s->ordered_items[i] = values.all.count;
        PQ_TRY(pq_expr_list_add(binder->arena, &values, s->order[i].expr, binder->err));
    }
    return stack_items(s, values.all);
}

static pq_status stack_sort(selection *s)
{
    for (size_t i = 0; i < s->order_count; i++)
        if (s->ordered_items[i] != SIZE_MAX)
            s->order[i].expr = s->plan->outputs.items[s->ordered_items[i]];
    pq_plan draft = {.kind = PQ_PLAN_SORT,
                     .inputs = &s->plan,
                     .input_count = 1,
                     .sort = {{s->order, s->order_count}, PQ_NO_LIMIT}};
    return pq_plan_make(s->block.binder->planner, &draft, &s->plan, s->block.binder->err);
}

static pq_status stack_limit(selection *s)
{
    pq_binder *binder = s->block.binder;
    const pq_ast *limit = s->query->parts[QUERY_LIMIT];
    const pq_ast *offset = s->query->parts[QUERY_OFFSET];
    int64_t count = 0;
    int64_t skipped = 0;
    if (limit) PQ_TRY(pq_bind_integer(binder, limit, "LIMIT", 0, &count));
    if (offset) PQ_TRY(pq_bind_integer(binder, offset, "OFFSET", 0, &skipped));
    if (!limit && !skipped) return PQ_OK;
    return pq_plan_limit(binder->planner, s->plan, limit ? (uint64_t)count : PQ_NO_LIMIT,
                         (uint64_t)skipped, &s->plan, binder->err);
}

static pq_status finish(selection *s, pq_relation *result)
{
    pq_block *block = &s->block;
    pq_binder *binder = block->binder;
    if (s->query && s->query->parts[QUERY_ORDER])
        PQ_TRY(bind_order(s, s->query->parts[QUERY_ORDER]));
    pq_ast *const *parts = s->select->parts;
    if (block->grouped_columns.list.all.count || parts[PQ_SELECT_GROUP] || parts[PQ_SELECT_HAVING])
        PQ_TRY(stack_aggregate(s));
    PQ_TRY(stack_filter(s, parts[PQ_SELECT_HAVING], s->having));
    PQ_TRY(stack_windows(s));
    if (s->generator.node.list) PQ_TRY(stack_generator(s));
    PQ_TRY(stack_filter(s, parts[PQ_SELECT_QUALIFY], s->qualify));
    PQ_TRY(stack_select_list(s));
    if (s->order_count) PQ_TRY(stack_sort(s));
    if (s->query) PQ_TRY(stack_limit(s));

    pq_exprs columns = pq_exprs_slice(s->plan->outputs, 0, block->items.count);
    for (size_t i = 0; i < columns.count; i++) block->items.entries[i].value = columns.items[i];
    result->scope = block->items;
    PQ_TRY(pq_plan_project(binder->planner, s->plan, columns, columns, &result->plan, binder->err));
    return pq_share_unless_repeatable(binder, s->select->span.start, &result->plan);
}

/* Blocks nest as deep as queries do, so they are kept off the stack. */
static pq_status new_selection(pq_binder *binder, pq_block *outer, const pq_ast *select,
                               const pq_ast *query, selection **result)
{
    selection *s;
    PQ_ARENA_ARRAY(s, binder->arena, 1, binder->err);
    *s = (selection){.block = {.binder = binder, .outer = outer, .scope = &s->scope},
                     .select = select,
                     .query = query};
    *result = s;
    return PQ_OK;
}

pq_status pq_bind_select(pq_binder *binder, pq_block *outer, const pq_ast *select,
                         const pq_ast *query, pq_relation *result)
{
    selection *s;
    PQ_TRY(new_selection(binder, outer, select, query, &s));
    pq_block *block = &s->block;
    pq_ast *const *parts = select->parts;
    block->named_windows = parts[PQ_SELECT_WINDOWS];
    PQ_TRY(pq_bind_from(block, parts[PQ_SELECT_FROM], parts[PQ_SELECT_WHERE], &s->plan));
    PQ_TRY(bind_items(s, parts[PQ_SELECT_ITEMS]));
    if (parts[PQ_SELECT_GROUP]) PQ_TRY(pq_bind_group_by(block, parts[PQ_SELECT_GROUP]));
    block->clause = (pq_clause){"HAVING", PQ_ALIASES_AFTER_KEYS, true, false, false};
    if (parts[PQ_SELECT_HAVING])
        PQ_TRY(pq_bind_conditions(block, parts[PQ_SELECT_HAVING], &s->having));
    block->clause = (pq_clause){"QUALIFY", PQ_ALIASES_LAST, true, true, false};
    if (parts[PQ_SELECT_QUALIFY])
        PQ_TRY(pq_bind_conditions(block, parts[PQ_SELECT_QUALIFY], &s->qualify));
    return finish(s, result);
}

pq_status pq_bind_order_and_limit(pq_binder *binder, pq_block *outer, const pq_ast *query,
                                  pq_relation *relation)
{
    pq_ast *no_clauses[PQ_SELECT_QUALIFY + 1] = {0};
    pq_ast select = {.span = {query->span.end, query->span.end}, .parts = no_clauses};
    selection *s;
    PQ_TRY(new_selection(binder, outer, &select, query, &s));
    s->plan = relation->plan;
    s->scope = relation->scope;
    PQ_TRY(pq_scope_extend(binder->arena, &s->block.items, &s->scope, binder->err));
    return finish(s, relation);
}
