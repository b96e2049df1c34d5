/* Parsing, binding and optimizing. Nothing is run, and the catalog opens no file. */
#include "target.h"

#include "optimize/optimizer.h"
#include "plan/print.h"
#include "sql/sql.h"
#include "vector/value_text.h"

/* Those of tests/sql/tables, whose queries are the seeds. */
static const char columns[] = "id INT, k BIGINT, g STRING, v INT, x DOUBLE, s STRING, "
                              "price DECIMAL(9,2), day DATE";

/* Every name is the same table. */
static pq_status find(void *self, const char *name, const pq_catalog_table **table, pq_error *err)
{
    (void)name, (void)err;
    *table = self;
    return PQ_OK;
}

static const char *name_at(void *self, size_t index)
{
    return index ? NULL : ((const pq_catalog_table *)self)->name;
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    pq_catalog_table table = {.name = "t", .rows = 1000, .format = "memory", .location = "t"};
    pq_catalog catalog = {.self = &table, .find = find, .open_path = find, .name_at = name_at};
    pq_planner planner = {.arena = arena};
    pq_statement statement;
    const char *sql;
    const pq_plan *plan;
    PQ_TRY(pq_schema_parse(columns, arena, &table.schema, err));
    PQ_TRY(pq_arena_printf(arena, &sql, err, "%.*s", (int)input.size, input.data));
    PQ_TRY(pq_sql_bind(&planner, &catalog, sql, NULL, &statement, err));
    if (statement.kind != PQ_STATEMENT_QUERY) return PQ_OK;
    PQ_TRY(pq_optimize(&planner, statement.plan, 0, NULL, &plan, err));

    pq_buffer text = {.context = arena->context};
    pq_status status = pq_plan_format(plan, &text, err);
    pq_buffer_free(&text);
    return status;
}
