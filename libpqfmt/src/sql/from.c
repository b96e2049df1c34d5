/* FROM and WHERE: aliases, joins and lists of tables. */
#include "base/suggest.h"
#include "sql/binder.h"

pq_status pq_bind_alias(pq_binder *binder, const char *name, const pq_ast *columns,
                        pq_relation *relation)
{
    pq_scope before = relation->scope;
    size_t count = 0;
    for (size_t i = 0; i < before.count; i++) {
        if (before.entries[i].hidden) continue;
        before.entries[count] = before.entries[i];
        before.entries[count++].table = name;
    }
    relation->scope =
        (pq_scope){.entries = before.entries, .count = count, .capacity = before.capacity};
    if (!columns) return PQ_OK;
    if (columns->count != count)
        return PQ_BIND_FAIL(binder, columns, "%s has %zu columns, but these names are %zu",
                            name ? name : "this", count, columns->count);
    relation->scope = (pq_scope){0};
    for (size_t i = 0; i < count; i++) {
        const char *own = columns->parts[i]->text;
        const pq_expr *value = before.entries[i].value;
        /* The same column by its new name, after which results are named. */
        if (value->op == PQ_OP_COLUMN)
            PQ_TRY(pq_expr_column(binder->arena, value->column.id, own, value->type, true, &value,
                                  binder->err));
        PQ_TRY(pq_scope_add(binder->arena, &relation->scope, name, own, value, binder->err));
    }
    return PQ_OK;
}

static bool are_equated(const pq_plan *left, const pq_plan *right, pq_exprs conditions)
{
    pq_join_key key;
    for (size_t i = 0; i < conditions.count; i++)
        if (pq_join_key_of(conditions.items[i], left, right, &key)) return true;
    return false;
}

/* Moves the conditions that could be the keys of a join. */
static pq_status take_equalities(pq_binder *binder, const pq_plan *left, const pq_plan *right,
                                 pq_exprs *conditions, pq_exprs *equalities)
{
    pq_expr_list lists[2] = {0};
    for (size_t i = 0; i < conditions->count; i++) {
        bool is_key = are_equated(left, right, pq_exprs_slice(*conditions, i, 1));
        PQ_TRY(pq_expr_list_add(binder->arena, &lists[is_key], conditions->items[i], binder->err));
    }
    *conditions = lists[false].all;
    *equalities = lists[true].all;
    return PQ_OK;
}

typedef struct {
    pq_binder *binder;
    const pq_ast *ast;
    pq_relation sides[2];
    pq_expr_list conditions;
    pq_scope scope;
} join_binding;

static pq_status find_shared(join_binding *join, size_t side, const pq_ast *place, const char *name,
                             const pq_scope_entry **entry)
{
    pq_binder *binder = join->binder;
    pq_scope *scope = &join->sides[side].scope;
    PQ_TRY(pq_bind_at(binder, place,
                      pq_scope_find(binder->arena, scope, NULL, name, entry, binder->err)));
    if (*entry) return PQ_OK;
    pq_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < scope->count; i++)
        pq_suggestion_offer(&suggestion, scope->entries[i].name);
    pq_error_set(binder->err, PQ_USAGE, "unknown column '%s' on the %s of the join", name,
                 side ? "right" : "left");
    pq_suggestion_append(&suggestion, binder->err);
    (void)pq_bind_at(binder, place, PQ_USAGE);
    return PQ_USAGE;
}

/* Equates a column of USING, and lets one column stand for the two. */
static pq_status merge_column(join_binding *join, const pq_ast *place, const char *name)
{
    pq_binder *binder = join->binder;
    pq_join_kind kind = (pq_join_kind)join->ast->option;
    pq_block block = {.binder = binder};
    const pq_scope_entry *entries[2];
    const pq_expr *values[2];
    for (size_t side = 0; side < 2; side++) {
        PQ_TRY(find_shared(join, side, place, name, &entries[side]));
        values[side] = entries[side]->value;
    }
    const pq_expr *equal;
    PQ_TRY(pq_bind_function(&block, place, "=", (pq_exprs){values, 2}, &equal));
    PQ_TRY(pq_expr_list_add(binder->arena, &join->conditions, equal, binder->err));
    if (!pq_join_emits_right(kind)) return PQ_OK;

    const pq_expr *merged = values[kind == PQ_JOIN_RIGHT];
    if (kind == PQ_JOIN_FULL)
        PQ_TRY(pq_bind_function(&block, place, "coalesce", (pq_exprs){values, 2}, &merged));
    for (size_t side = 0; side < 2; side++) {
        pq_scope *scope = &join->sides[side].scope;
        scope->entries[entries[side] - scope->entries].hidden = true;
    }
    return pq_scope_add(binder->arena, &join->scope, NULL, entries[0]->name, merged, binder->err);
}

static pq_status bind_using(join_binding *join, const pq_ast *names)
{
    pq_binder *binder = join->binder;
    for (size_t i = 0; i < names->count; i++)
        PQ_TRY(merge_column(join, names->parts[i], names->parts[i]->text));
    bool is_natural = names->count == 0;
    for (size_t i = 0; is_natural && i < join->sides[0].scope.count; i++) {
        const pq_scope_entry *left = &join->sides[0].scope.entries[i];
        const pq_scope_entry *right;
        if (left->hidden) continue;
        PQ_TRY(pq_bind_at(binder, names,
                          pq_scope_find(binder->arena, &join->sides[1].scope, NULL, left->name,
                                        &right, binder->err)));
        if (right) PQ_TRY(merge_column(join, names, left->name));
    }
    return PQ_OK;
}

/* A subquery in ON is joined to the side that it refers to. */
static pq_status stack_on_side(join_binding *join, pq_block *block, const pq_subquery *subquery)
{
    if (subquery->next) PQ_TRY(stack_on_side(join, block, subquery->next));
    bool uses[2];
    for (size_t side = 0; side < 2; side++)
        uses[side] = pq_subquery_any(subquery, pq_is_column_of, (void *)join->sides[side].plan);
    if (uses[0] && uses[1])
        return PQ_BIND_FAIL(join->binder, subquery->ast,
                            "a subquery that refers to both sides of an outer, semi or anti join "
                            "is not supported in ON");
    return pq_stack_subqueries(block, (pq_exprs){&subquery->column, 1},
                               &join->sides[!uses[0]].plan);
}

static pq_status bind_join(pq_binder *binder, pq_block *outer, const pq_ast *ast,
                           pq_relation *result)
{
    join_binding join = {.binder = binder, .ast = ast};
    pq_join_kind kind = (pq_join_kind)ast->option;
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_bind_table(binder, outer, ast->parts[side], &join.sides[side]));
    if (ast->parts[3]) PQ_TRY(bind_using(&join, ast->parts[3]));

    /* Growing the left scope in place keeps a chain of joins linear. */
    if (join.scope.count || !pq_join_emits_right(kind))
        PQ_TRY(pq_scope_extend(binder->arena, &join.scope, &join.sides[0].scope, binder->err));
    else
        join.scope = join.sides[0].scope;
    PQ_TRY(pq_scope_extend(binder->arena, &join.scope, &join.sides[1].scope, binder->err));

    pq_block block = {.binder = binder, .outer = outer, .scope = &join.scope, .clause.name = "ON"};
    pq_exprs conditions = join.conditions.all;
    pq_exprs afterwards = {0};
    if (ast->parts[2]) PQ_TRY(pq_bind_conditions(&block, ast->parts[2], &conditions));
    if (block.subqueries && kind != PQ_JOIN_INNER) {
        PQ_TRY(stack_on_side(&join, &block, block.subqueries));
    } else if (block.subqueries) {
        afterwards = conditions;
        PQ_TRY(take_equalities(binder, join.sides[0].plan, join.sides[1].plan, &afterwards,
                               &conditions));
    }
    result->scope = pq_join_emits_right(kind) ? join.scope : join.sides[0].scope;
    PQ_TRY(pq_plan_join_of(binder->planner, kind, join.sides[0].plan, join.sides[1].plan,
                           conditions, &result->plan, binder->err));
    return pq_stack_filter(&block, ast->parts[2], afterwards, &result->plan);
}

static pq_status bind_table(pq_binder *binder, pq_block *outer, const pq_ast *ast,
                            const char *alias, pq_relation *result)
{
    switch (ast->kind) {
    case PQ_AST_ALIAS:
        PQ_TRY(bind_table(binder, outer, ast->parts[0], ast->text, result));
        return pq_bind_alias(binder, ast->text, ast->parts[1], result);
    case PQ_AST_JOIN:
        PQ_TRY(pq_bind_descend(binder));
        PQ_TRY(bind_join(binder, outer, ast, result));
        binder->depth--;
        return PQ_OK;
    case PQ_AST_TABLE:
    case PQ_AST_PATH:
    case PQ_AST_TABLE_CALL: return pq_bind_source(binder, ast, alias, result);
    default: return pq_bind_query(binder, outer, ast, result);
    }
}

pq_status pq_bind_table(pq_binder *binder, pq_block *outer, const pq_ast *ast, pq_relation *result)
{
    return bind_table(binder, outer, ast, NULL, result);
}

/* Joins tables listed between commas on the equalities in WHERE, taking next the first table that
 * has one. This is no rule, since without it a query of many tables could not finish at all. */
static pq_status join_listed(pq_binder *binder, const pq_plan **tables, size_t count,
                             pq_exprs *conditions, const pq_plan **plan)
{
    *plan = tables[0];
    for (size_t done = 1; done < count; done++) {
        size_t next = done;
        while (next < count && !are_equated(*plan, tables[next], *conditions)) next++;
        if (next == count) next = done;
        const pq_plan *table = tables[next];
        memmove(tables + done + 1, tables + done, (next - done) * sizeof *tables);
        pq_exprs equalities;
        PQ_TRY(take_equalities(binder, *plan, table, conditions, &equalities));
        PQ_TRY(pq_plan_join_of(binder->planner, PQ_JOIN_INNER, *plan, table, equalities, plan,
                               binder->err));
    }
    return PQ_OK;
}

static pq_status bind_lateral_view(pq_block *block, const pq_ast *ast, pq_generator *view)
{
    pq_binder *binder = block->binder;
    block->clause = (pq_clause){.name = "LATERAL VIEW"};
    PQ_TRY(pq_bind_generator(block, ast->parts[0], ast->parts[0], view));
    view->node.is_outer |= ast->option;
    pq_relation named = {.scope = view->columns};
    PQ_TRY(pq_bind_alias(binder, ast->text, ast->parts[1], &named));
    return pq_scope_extend(binder->arena, block->scope, &named.scope, binder->err);
}

pq_status pq_bind_from(pq_block *block, const pq_ast *from, const pq_ast *where,
                       const pq_plan **plan)
{
    pq_binder *binder = block->binder;
    size_t count = from ? from->count : 1;
    while (from && from->parts[count - 1]->kind == PQ_AST_LATERAL_VIEW) count--;
    size_t view_count = from ? from->count - count : 0;
    pq_generator *views;
    PQ_ARENA_ARRAY(views, binder->arena, view_count, binder->err);
    const pq_plan **tables;
    PQ_ARENA_ARRAY(tables, binder->arena, count, binder->err);
    if (!from)
        PQ_TRY(pq_plan_make(binder->planner,
                            &(pq_plan){.kind = PQ_PLAN_VALUES, .values.row_count = 1}, tables,
                            binder->err));
    for (size_t i = 0; from && i < count; i++) {
        pq_relation table;
        PQ_TRY(pq_bind_table(binder, block->outer, from->parts[i], &table));
        tables[i] = table.plan;
        if (i == 0) *block->scope = table.scope;
        if (i > 0) PQ_TRY(pq_scope_extend(binder->arena, block->scope, &table.scope, binder->err));
    }
    for (size_t i = 0; i < view_count; i++)
        PQ_TRY(bind_lateral_view(block, from->parts[count + i], &views[i]));
    pq_exprs conditions = {0};
    block->clause = (pq_clause){.name = "WHERE"};
    if (where) PQ_TRY(pq_bind_conditions(block, where, &conditions));
    PQ_TRY(join_listed(binder, tables, count, &conditions, plan));
    for (size_t i = 0; i < view_count; i++) PQ_TRY(pq_stack_generator(block, &views[i], plan));
    return pq_stack_filter(block, where, conditions, plan);
}
