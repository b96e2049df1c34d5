/* Where rows come from: tables, views, WITH queries, paths and range(). */
#include "base/suggest.h"
#include "sql/binder.h"

static pq_status bind_scan(pq_binder *binder, const pq_catalog_table *table, const char *name,
                           const char *alias, pq_relation *result)
{
    const pq_type *schema = table->schema;
    const pq_expr **columns;
    PQ_ARENA_ARRAY(columns, binder->arena, schema->field_count, binder->err);
    pq_plan draft = {
        .kind = PQ_PLAN_SCAN,
        .outputs = {columns, schema->field_count},
        .scan = {.table = table, .alias = alias, .first_id = binder->planner->next_id}};
    for (size_t i = 0; i < schema->field_count; i++)
        PQ_TRY(pq_planner_column(binder->planner, schema->fields[i].name, schema->fields[i].type,
                                 &columns[i], binder->err));
    const pq_plan *plan;
    PQ_TRY(pq_plan_make(binder->planner, &draft, &plan, binder->err));
    return pq_relation_of(binder, plan, name, result);
}

static pq_status bind_path(pq_binder *binder, const char *path, const char *alias,
                           pq_relation *result)
{
    const pq_catalog_table *table;
    PQ_TRY(binder->catalog->open_path(binder->catalog->self, path, &table, binder->err));
    return bind_scan(binder, table, NULL, alias, result);
}

static pq_status bind_view(pq_binder *binder, const pq_ast *ast, const pq_catalog_table *view,
                           pq_relation *result)
{
    if (binder->new_view && pq_names_match(binder->new_view, view->name))
        return PQ_BIND_FAIL(binder, ast, "the view '%s' would use itself", view->name);
    pq_binder inner = *binder;
    inner.sql = view->view_sql;
    inner.counted.at = NULL;
    inner.named_queries = NULL;
    const char *end;
    pq_ast *query;
    pq_status status = pq_sql_parse(binder->arena, inner.sql, &end, &query, binder->err);
    if (status == PQ_OK) status = pq_bind_query(&inner, NULL, query, result);
    if (status == PQ_USAGE) pq_error_prefix(binder->err, "view %s", view->name);
    PQ_TRY(status);
    binder->query_count = inner.query_count;
    PQ_TRY(pq_share_if_aggregate(binder, view->name, &result->plan));
    return pq_bind_alias(binder, ast->text, NULL, result);
}

static pq_status bind_named_query(pq_binder *binder, const pq_named_query *named,
                                  pq_relation *result)
{
    const pq_named_query *visible = binder->named_queries;
    binder->named_queries = named->earlier;
    PQ_TRY(pq_bind_table(binder, named->outer, named->definition, result));
    binder->named_queries = visible;
    return pq_share_if_aggregate(binder, named->definition, &result->plan);
}

static pq_status fail_unknown_table(pq_binder *binder, const pq_ast *ast)
{
    pq_suggestion suggestion = {.unknown = ast->text};
    const char *name;
    for (const pq_named_query *named = binder->named_queries; named; named = named->earlier)
        pq_suggestion_offer(&suggestion, named->definition->text);
    for (size_t i = 0; (name = binder->catalog->name_at(binder->catalog->self, i)); i++)
        pq_suggestion_offer(&suggestion, name);
    pq_error_set(binder->err, PQ_USAGE, "unknown table '%s'", ast->text);
    pq_suggestion_append(&suggestion, binder->err);
    if (!suggestion.nearest)
        pq_error_append(binder->err, "; name it first, or give a path in single quotes");
    (void)pq_bind_at(binder, ast, PQ_USAGE);
    return PQ_USAGE;
}

static pq_status bind_name(pq_binder *binder, const pq_ast *ast, const char *alias,
                           pq_relation *result)
{
    for (const pq_named_query *named = binder->named_queries; named; named = named->earlier)
        if (pq_names_match(named->definition->text, ast->text))
            return bind_named_query(binder, named, result);
    const pq_catalog_table *table;
    PQ_TRY(binder->catalog->find(binder->catalog->self, ast->text, &table, binder->err));
    if (table && table->view_sql) return bind_view(binder, ast, table, result);
    if (table) return bind_scan(binder, table, table->name, alias, result);
    /* A path in double quotes, which only SQL text can hold. */
    if (ast->span.start && strpbrk(ast->text, "./"))
        return bind_path(binder, ast->text, alias, result);
    return fail_unknown_table(binder, ast);
}

static pq_status bind_range(pq_binder *binder, const pq_ast *ast, pq_relation *result)
{
    int64_t bounds[] = {0, 0, 1};
    if (ast->count > PQ_COUNT_OF(bounds))
        return PQ_BIND_FAIL(binder, ast, "range takes an end, or a start, an end and a step");
    for (size_t i = 0; i < ast->count; i++)
        PQ_TRY(pq_bind_integer(binder, ast->parts[i], "range", INT64_MIN,
                               &bounds[i + (ast->count == 1)]));
    if (!bounds[2]) return PQ_BIND_FAIL(binder, ast->parts[2], "the step of a range cannot be 0");
    const pq_expr **id;
    PQ_ARENA_ARRAY(id, binder->arena, 1, binder->err);
    PQ_TRY(pq_planner_column(binder->planner, "id", pq_type_of(PQ_TYPE_INT64), id, binder->err));
    pq_plan draft = {
        .kind = PQ_PLAN_RANGE, .outputs = {id, 1}, .range = {bounds[0], bounds[1], bounds[2]}};
    const pq_plan *plan;
    PQ_TRY(pq_plan_make(binder->planner, &draft, &plan, binder->err));
    return pq_relation_of(binder, plan, "range", result);
}

static pq_status bind_generated(pq_binder *binder, const pq_ast *ast, pq_relation *result)
{
    pq_scope no_columns = {0};
    pq_block block = {.binder = binder, .scope = &no_columns};
    pq_generator generator;
    PQ_TRY(pq_bind_from(&block, NULL, NULL, &result->plan));
    block = (pq_block){.binder = binder, .clause.name = "a table function, unlike LATERAL VIEW,"};
    PQ_TRY(pq_bind_generator(&block, ast, ast, &generator));
    result->scope = generator.columns;
    return pq_stack_generator(&block, &generator, &result->plan);
}

/* Spark's parquet.`path`, and DuckDB's read_parquet('path'). */
static bool names_a_format(const char *name)
{
    static const char *const names[] = {"parquet",      "csv",      "json",
                                        "read_parquet", "read_csv", "read_json"};
    for (size_t i = 0; i < PQ_COUNT_OF(names); i++)
        if (pq_names_match(name, names[i])) return true;
    return false;
}

pq_status pq_bind_source(pq_binder *binder, const pq_ast *ast, const char *alias,
                         pq_relation *result)
{
    if (ast->kind == PQ_AST_TABLE) return bind_name(binder, ast, alias, result);
    if (ast->kind == PQ_AST_PATH) return bind_path(binder, ast->text, alias, result);
    const pq_ast *first = ast->parts[0];
    if (pq_names_match(ast->text, "range")) return bind_range(binder, ast, result);
    if (pq_is_generator(ast->text)) return bind_generated(binder, ast, result);
    if (names_a_format(ast->text) && ast->count == 1 && first->kind == PQ_AST_STRING)
        return bind_path(binder, first->text, alias, result);
    if (first->span.end == ast->span.end)
        return PQ_BIND_FAIL(binder, ast,
                            "database names are not supported; if this is a path, put it in "
                            "single quotes");
    return PQ_BIND_FAIL(binder, ast, "the table function %s is not supported%s", ast->text,
                        names_a_format(ast->text) ? " with anything but one path" : "");
}
