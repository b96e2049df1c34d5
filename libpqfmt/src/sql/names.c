/* Resolving names: columns, qualified columns, struct fields, select aliases and stars. */
#include <glib.h>

#include "base/suggest.h"
#include "sql/binder.h"

static bool is_in_set(void *set, const pq_expr *expr)
{
    return expr->op == PQ_OP_COLUMN && pq_expr_set_has(set, expr);
}

pq_status pq_bind_item_use(pq_block *block, const pq_ast *place, const pq_expr *item)
{
    const char *kind = NULL;
    if (!block->clause.takes_aggregates && pq_expr_any(item, is_in_set, &block->grouped_columns))
        kind = "an aggregate";
    if (!block->clause.takes_windows && pq_expr_any(item, is_in_set, &block->window_columns))
        kind = "a window function or explode";
    if (!kind) return PQ_OK;
    return PQ_BIND_FAIL(block->binder, place, "this stands for %s, which is not allowed in %s",
                        kind, block->clause.name);
}

pq_status pq_bind_ordinal(pq_block *block, const pq_ast *ast, size_t *index)
{
    *index = SIZE_MAX;
    if (ast->kind != PQ_AST_NUMBER || strspn(ast->text, "-0123456789") != ast->text_size)
        return PQ_OK;
    guint64 position;
    if (!g_ascii_string_to_unsigned(ast->text, 10, 1, block->items.count, &position, NULL))
        return PQ_BIND_FAIL(block->binder, ast, "%s %s is not in the select list, from 1 to %zu",
                            block->clause.name, ast->text, block->items.count);
    *index = position - 1;
    return pq_bind_item_use(block, ast, block->items.entries[*index].value);
}

static pq_status find_in(pq_block *block, pq_scope *scope, const pq_ast *place, const char *table,
                         const char *name, const pq_expr **value)
{
    pq_binder *binder = block->binder;
    const pq_scope_entry *entry = NULL;
    if (scope)
        PQ_TRY(pq_bind_at(binder, place,
                          pq_scope_find(binder->arena, scope, table, name, &entry, binder->err)));
    *value = entry ? entry->value : NULL;
    return PQ_OK;
}

static pq_status find_alias(pq_block *block, const pq_ast *name, const pq_expr **value)
{
    const pq_expr *alias;
    PQ_TRY(find_in(block, &block->items, name, NULL, name->text, &alias));
    if (!alias) return PQ_OK;
    /* Unless it is a grouping key, it would be computed a second time, with another result. */
    if (!alias->deterministic && !block->clause.makes_keys && !pq_expr_set_has(&block->keys, alias))
        return PQ_BIND_FAIL(block->binder, name,
                            "computing with the alias of a random value is not supported; select "
                            "the value in a subquery");
    *value = alias;
    return pq_bind_item_use(block, name, alias);
}

/* An unqualified name, within one block. A subquery sees no aliases of the blocks around it. */
static pq_status find_column(pq_block *block, bool is_own, const pq_ast *name,
                             const pq_expr **value)
{
    pq_alias_rank rank = is_own ? block->clause.aliases : PQ_ALIASES_UNSEEN;
    *value = NULL;
    if (rank == PQ_ALIASES_FIRST) PQ_TRY(find_alias(block, name, value));
    if (*value) return PQ_OK;
    PQ_TRY(find_in(block, block->scope, name, NULL, name->text, value));
    if (rank == PQ_ALIASES_UNSEEN || rank == PQ_ALIASES_FIRST) return PQ_OK;
    if (*value && (rank == PQ_ALIASES_LAST || pq_expr_set_has(&block->keys, *value))) return PQ_OK;
    return find_alias(block, name, value);
}

static pq_status bind_field(pq_block *block, const pq_ast *ast, const pq_expr *of,
                            const pq_expr **result)
{
    pq_binder *binder = block->binder;
    return pq_bind_at(binder, ast,
                      pq_expr_field(binder->arena, of, ast->text, result, binder->err));
}

/* `name` or `a.b`, which is a table's column or else a column's field, within one block. */
static pq_status find_name(pq_block *block, bool is_own, const pq_ast *ast, const pq_expr **value)
{
    if (ast->kind == PQ_AST_NAME) return find_column(block, is_own, ast, value);
    PQ_TRY(find_in(block, block->scope, ast, ast->parts[0]->text, ast->text, value));
    if (*value) return PQ_OK;
    PQ_TRY(find_column(block, is_own, ast->parts[0], value));
    return *value ? bind_field(block, ast, *value, value) : PQ_OK;
}

static void offer_names(const pq_scope *scope, const char *table, pq_suggestion *columns,
                        pq_suggestion *tables)
{
    for (size_t i = 0; scope && i < scope->count; i++) {
        const pq_scope_entry *entry = &scope->entries[i];
        if (pq_scope_entry_is_of(entry, table)) pq_suggestion_offer(columns, entry->name);
        if (!table) continue;
        if (entry->table) pq_suggestion_offer(tables, entry->table);
        if (pq_type_is_nested(entry->value->type)) pq_suggestion_offer(tables, entry->name);
    }
}

static pq_status fail_unknown(const pq_block *block, const pq_ast *ast)
{
    pq_binder *binder = block->binder;
    const char *table = ast->kind == PQ_AST_DOT ? ast->parts[0]->text : NULL;
    pq_suggestion columns = {.unknown = ast->text};
    pq_suggestion tables = {.unknown = table};
    if (!block->scope)
        return PQ_BIND_FAIL(binder, ast, "%s takes only constants, not the column '%s'",
                            block->clause.name, ast->text);
    for (const pq_block *at = block; at; at = at->outer)
        offer_names(at->scope, table, &columns, &tables);
    if (block->clause.aliases != PQ_ALIASES_UNSEEN)
        offer_names(&block->items, table, &columns, &tables);

    if (table && !columns.nearest) {
        pq_error_set(binder->err, PQ_USAGE, "unknown table or column '%s'", table);
        pq_suggestion_append(&tables, binder->err);
        ast = ast->parts[0];
    } else {
        pq_error_set(binder->err, PQ_USAGE, "unknown column '%s'%s%s", ast->text,
                     table ? " in " : "", table ? table : "");
        pq_suggestion_append(&columns, binder->err);
        if (!table && ast->span.start && *ast->span.start == '"')
            pq_error_append(binder->err, " (double quotes hold a name, and single quotes text)");
    }
    (void)pq_bind_at(binder, ast, PQ_USAGE);
    return PQ_USAGE;
}

static bool needs_no_parentheses(const char *function)
{
    return pq_names_match(function, "current_date") ||
           pq_names_match(function, "current_timestamp") ||
           pq_names_match(function, "localtimestamp");
}

pq_status pq_bind_name(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    if (ast->kind == PQ_AST_DOT && ast->parts[0]->kind != PQ_AST_NAME) {
        PQ_TRY(pq_bind_expr(block, ast->parts[0], result));
        return bind_field(block, ast, *result, result);
    }
    for (pq_block *at = block; at; at = at->outer) {
        PQ_TRY(find_name(at, at == block, ast, result));
        if (!*result) continue;
        *(at == block ? &block->own_references : &block->outer_references) += 1;
        return PQ_OK;
    }
    if (ast->kind == PQ_AST_NAME && needs_no_parentheses(ast->text))
        return pq_bind_function(block, ast, ast->text, (pq_exprs){0}, result);
    return fail_unknown(block, ast);
}

static pq_status expand_struct(pq_block *block, const pq_ast *ast, pq_scope *columns)
{
    pq_binder *binder = block->binder;
    const pq_expr *value;
    PQ_TRY(pq_bind_expr(block, ast, &value));
    if (value->type->id != PQ_TYPE_STRUCT)
        return PQ_BIND_FAIL(binder, ast, "a star expands a table or a struct, not %s",
                            pq_type_label(value->type).text);
    for (size_t i = 0; i < value->type->field_count; i++) {
        const char *name = value->type->fields[i].name;
        const pq_expr *field;
        PQ_TRY(pq_bind_at(binder, ast,
                          pq_expr_field(binder->arena, value, name, &field, binder->err)));
        PQ_TRY(pq_scope_add(binder->arena, columns, NULL, name, field, binder->err));
    }
    return PQ_OK;
}

static pq_status expand_star(pq_block *block, const pq_ast *star, pq_scope *columns)
{
    pq_binder *binder = block->binder;
    const pq_ast *qualifier = star->parts[0];
    if (qualifier && qualifier->kind != PQ_AST_NAME)
        return expand_struct(block, qualifier, columns);
    for (size_t i = 0; block->scope && i < block->scope->count; i++) {
        const pq_scope_entry *entry = &block->scope->entries[i];
        if (pq_scope_entry_is_of(entry, qualifier ? qualifier->text : NULL))
            PQ_TRY(
                pq_scope_add(binder->arena, columns, NULL, entry->name, entry->value, binder->err));
    }
    if (columns->count) return PQ_OK;
    if (qualifier) return expand_struct(block, qualifier, columns);
    return PQ_BIND_FAIL(binder, star, "a star needs a FROM clause with columns");
}

pq_status pq_bind_star(pq_block *block, const pq_ast *star, pq_scope *items)
{
    pq_binder *binder = block->binder;
    pq_scope columns = {0};
    pq_expr_set excepted = {0};
    pq_block within = {.binder = binder, .scope = &columns};
    PQ_TRY(expand_star(block, star, &columns));
    for (size_t i = 0; star->parts[1] && i < star->parts[1]->count; i++) {
        const pq_expr *column;
        PQ_TRY(pq_bind_name(&within, star->parts[1]->parts[i], &column));
        PQ_TRY(pq_expr_set_add(binder->arena, &excepted, column, binder->err));
    }
    size_t kept = 0;
    for (size_t i = 0; i < columns.count; i++)
        if (!pq_expr_set_has(&excepted, columns.entries[i].value))
            columns.entries[kept++] = columns.entries[i];
    if (!kept) return PQ_BIND_FAIL(binder, star, "EXCEPT leaves no columns");
    columns.count = kept;
    return pq_scope_extend(binder->arena, items, &columns, binder->err);
}
