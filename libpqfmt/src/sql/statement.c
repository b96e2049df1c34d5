/* Statements: the binder's entry points. */
#include <glib.h>

#include "base/limits.h"
#include "sql/binder.h"
#include "sql/sql.h"

pq_status pq_bind_at(const pq_binder *binder, const pq_ast *place, pq_status status)
{
    if ((status == PQ_USAGE || status == PQ_BAD_DATA) && place->span.start)
        pq_sql_point_at(binder->sql, place->span, binder->err);
    return status;
}

pq_status pq_bind_descend(pq_binder *binder)
{
    /* Views and WITH queries nest where the syntax does not. */
    if (binder->depth++ <= PQ_MAX_SQL_DEPTH) return PQ_OK;
    return PQ_FAIL(binder->err, PQ_LIMIT,
                   "the SQL, with its views and WITH queries, nests more than %d deep",
                   PQ_MAX_SQL_DEPTH);
}

static pq_binder binder_for(pq_planner *planner, const pq_catalog *catalog, const char *sql,
                            pq_error *err)
{
    return (pq_binder){.planner = planner,
                       .arena = planner->arena,
                       .catalog = catalog,
                       .sql = sql,
                       .counted = {sql, 1},
                       .now = g_get_real_time(),
                       .err = err};
}

static pq_status set_query(pq_binder *binder, const pq_relation *relation, pq_statement *statement)
{
    pq_type *schema;
    pq_field *fields;
    PQ_ARENA_NEW(schema, binder->arena, 1, binder->err);
    PQ_ARENA_NEW(fields, binder->arena, relation->scope.count, binder->err);
    for (size_t i = 0; i < relation->scope.count; i++) {
        const pq_scope_entry *entry = &relation->scope.entries[i];
        fields[i] = (pq_field){.name = entry->name, .type = entry->value->type, .nullable = true};
    }
    *schema =
        (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = relation->scope.count};
    statement->kind = PQ_STATEMENT_QUERY;
    statement->plan = relation->plan;
    statement->schema = schema;
    return pq_unshare_singles(binder, &statement->plan);
}

/* Moves what a formatter wrote into the arena. */
static pq_status keep_text(pq_binder *binder, pq_status status, pq_buffer *text, const char **kept)
{
    if (status == PQ_OK)
        status = pq_arena_printf(binder->arena, kept, binder->err, "%s", (char *)text->data);
    pq_buffer_free(text);
    return status;
}

static pq_status bind_query_statement(pq_binder *binder, const pq_ast *ast, pq_statement *statement)
{
    if (ast->kind == PQ_AST_EXPLAIN) {
        statement->explain = (pq_explain_mode)ast->option;
        ast = ast->parts[0];
    }
    pq_relation relation;
    PQ_TRY(pq_bind_query(binder, NULL, ast, &relation));
    PQ_TRY(set_query(binder, &relation, statement));
    if (statement->explain != PQ_EXPLAIN_EXTENDED) return PQ_OK;
    pq_buffer text = {.context = binder->arena->context};
    return keep_text(binder, pq_ast_format(ast, &text, binder->err), &text, &statement->parsed);
}

static pq_status add_text(pq_binder *binder, pq_expr_list *cells, const char *text)
{
    const pq_expr *cell;
    PQ_TRY(pq_expr_literal(binder->arena, pq_type_of(PQ_TYPE_STRING),
                           &(pq_value){.bytes = pq_bytes_of(text)}, &cell, binder->err));
    return pq_expr_list_add(binder->arena, cells, cell, binder->err);
}

/* A query whose rows are the given text. */
static pq_status set_listing(pq_binder *binder, const char *const *names, size_t column_count,
                             pq_exprs cells, pq_statement *statement)
{
    const pq_expr **columns;
    PQ_ARENA_ARRAY(columns, binder->arena, column_count, binder->err);
    for (size_t i = 0; i < column_count; i++)
        PQ_TRY(pq_planner_column(binder->planner, names[i], pq_type_of(PQ_TYPE_STRING), &columns[i],
                                 binder->err));
    pq_plan draft = {.kind = PQ_PLAN_VALUES,
                     .outputs = {columns, column_count},
                     .values = {cells, cells.count / column_count}};
    const pq_plan *plan;
    pq_relation relation;
    PQ_TRY(pq_plan_make(binder->planner, &draft, &plan, binder->err));
    PQ_TRY(pq_relation_of(binder, plan, NULL, &relation));
    return set_query(binder, &relation, statement);
}

static pq_status bind_describe(pq_binder *binder, const pq_ast *ast, pq_statement *statement)
{
    pq_relation relation;
    pq_expr_list cells = {0};
    PQ_TRY(pq_bind_table(binder, NULL, ast->parts[0], &relation));
    for (size_t i = 0; i < relation.scope.count; i++) {
        const pq_scope_entry *entry = &relation.scope.entries[i];
        pq_buffer text = {.context = binder->arena->context};
        const char *type;
        PQ_TRY(keep_text(binder, pq_type_format(entry->value->type, &text, binder->err), &text,
                         &type));
        PQ_TRY(add_text(binder, &cells, entry->name));
        PQ_TRY(add_text(binder, &cells, type));
    }
    return set_listing(binder, (const char *[]){"col_name", "data_type"}, 2, cells.all, statement);
}

static pq_status bind_show_tables(pq_binder *binder, pq_statement *statement)
{
    pq_expr_list cells = {0};
    const char *name;
    for (size_t i = 0; (name = binder->catalog->name_at(binder->catalog->self, i)); i++)
        PQ_TRY(add_text(binder, &cells, name));
    return set_listing(binder, (const char *[]){"tableName"}, 1, cells.all, statement);
}

static pq_status bind_view_statement(pq_binder *binder, const pq_ast *ast, pq_statement *statement)
{
    statement->kind = PQ_STATEMENT_DROP_VIEW;
    statement->view.name = ast->text;
    statement->view.or_replace = ast->option & PQ_AST_OR_REPLACE;
    statement->view.conditional = ast->option & PQ_AST_CONDITIONAL;
    if (ast->kind == PQ_AST_DROP_VIEW) return PQ_OK;

    statement->kind = PQ_STATEMENT_CREATE_VIEW;
    const pq_ast *query = ast->parts[0];
    const pq_ast *columns = ast->parts[1];
    pq_relation relation;
    binder->new_view = ast->text;
    PQ_TRY(pq_bind_table(binder, NULL, query, &relation));
    PQ_TRY(pq_bind_alias(binder, ast->text, columns, &relation));
    const char *names;
    PQ_TRY(pq_ast_source(binder->arena, query, &statement->view.sql, binder->err));
    if (query->kind == PQ_AST_PATH)
        PQ_TRY(pq_arena_printf(binder->arena, &statement->view.sql, binder->err, "TABLE %s",
                               statement->view.sql));
    if (!columns) return PQ_OK;
    PQ_TRY(pq_ast_source(binder->arena, columns, &names, binder->err));
    return pq_arena_printf(binder->arena, &statement->view.sql, binder->err,
                           "SELECT * FROM (%s) AS v(%s)", statement->view.sql, names);
}

/* Binds SELECT `items` FROM `table` WHERE `where`. NULL `items` is a star. */
static pq_status bind_columns_of(pq_binder *binder, pq_ast *table, pq_ast *items, pq_ast *where,
                                 pq_statement *statement)
{
    pq_ast *star = &(pq_ast){.kind = PQ_AST_STAR, .parts = (pq_ast *[]){NULL, NULL}, .count = 2};
    pq_ast all = {.kind = PQ_AST_LIST, .parts = &star, .count = 1};
    pq_ast from = {.kind = PQ_AST_LIST, .parts = &table, .count = 1};
    pq_ast *parts[PQ_SELECT_QUALIFY + 1] = {items ? items : &all, &from, where};
    pq_ast select = {.kind = PQ_AST_SELECT, .parts = parts, .count = PQ_COUNT_OF(parts)};
    return bind_query_statement(binder, &select, statement);
}

static pq_status bind_analyze(pq_binder *binder, const pq_ast *ast, pq_statement *statement)
{
    pq_relation table;
    PQ_TRY(pq_bind_source(binder, ast->parts[0], NULL, &table));
    if (table.plan->kind != PQ_PLAN_SCAN)
        return PQ_BIND_FAIL(binder, ast->parts[0], "only a stored table can be analyzed");
    pq_plan scan = *table.plan;
    if (ast->parts[1]) {
        pq_block block = {.binder = binder, .scope = &table.scope};
        pq_exprs named;
        pq_expr_set columns = {0};
        PQ_TRY(pq_bind_exprs(&block, ast->parts[1], &named));
        PQ_TRY(pq_expr_set_add_columns(binder->arena, &columns, named, binder->err));
        scan.outputs = columns.list.all;
    }
    statement->kind = PQ_STATEMENT_ANALYZE_TABLE;
    return pq_plan_make(binder->planner, &scan, &statement->plan, binder->err);
}

pq_status pq_sql_bind(pq_planner *planner, const pq_catalog *catalog, const char *sql,
                      const char **rest, pq_statement *statement, pq_error *err)
{
    pq_binder binder = binder_for(planner, catalog, sql, err);
    const char *end;
    pq_ast *ast;
    *statement = (pq_statement){0};
    PQ_TRY(pq_sql_parse(planner->arena, sql, &end, &ast, err));
    const char *next = pq_sql_next_statement(end);
    if (rest) *rest = next;
    if (next && !rest)
        return PQ_BIND_FAIL(&binder, (&(pq_ast){.span = {end - 1, end}}),
                            "expected one statement, but another follows");
    if (!ast) return PQ_OK;
    switch (ast->kind) {
    case PQ_AST_DESCRIBE: return bind_describe(&binder, ast, statement);
    case PQ_AST_SHOW_TABLES: return bind_show_tables(&binder, statement);
    case PQ_AST_CREATE_VIEW:
    case PQ_AST_DROP_VIEW: return bind_view_statement(&binder, ast, statement);
    case PQ_AST_ANALYZE: return bind_analyze(&binder, ast, statement);
    default: return bind_query_statement(&binder, ast, statement);
    }
}

pq_status pq_sql_bind_scan(pq_planner *planner, const pq_catalog *catalog, const char *table,
                           const char *const *columns, size_t column_count, const char *where,
                           pq_statement *statement, pq_error *err)
{
    pq_binder binder = binder_for(planner, catalog, where, err);
    pq_ast *condition = NULL;
    pq_ast items = {.kind = PQ_AST_LIST, .count = columns ? column_count : 0};
    *statement = (pq_statement){0};
    if (where) PQ_TRY(pq_sql_parse_expr(planner->arena, where, &condition, err));
    PQ_ARENA_ARRAY(items.parts, planner->arena, items.count, err);
    for (size_t i = 0; i < items.count; i++) {
        PQ_ARENA_NEW(items.parts[i], planner->arena, 1, err);
        *items.parts[i] = (pq_ast){.kind = PQ_AST_NAME, .text = columns[i]};
    }
    return bind_columns_of(&binder, &(pq_ast){.kind = PQ_AST_TABLE, .text = table},
                           columns ? &items : NULL, condition, statement);
}
