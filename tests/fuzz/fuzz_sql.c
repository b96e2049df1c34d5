/* Parsing, binding and optimizing. Nothing is run, and the catalog opens no file. */
#include "target.h"

#include <string.h>

#include "optimize/optimizer.h"
#include "plan/print.h"
#include "sql/sql.h"
#include "vector/value_text.h"

/* Those of tests/sql/tables, whose queries are the seeds. Any other name stands for the first. */
enum { TABLES = 3 };
static const char *const names[TABLES] = {"t", "u", "n"};
static const char *const columns[TABLES] = {
    "id INT, k INT, g STRING, v INT, price DECIMAL(9,2), day DATE",
    "id INT, k BIGINT, x INT, s STRING",
    ("id INT, s STRUCT<a: INT, b: STRING, deep: STRUCT<c: INT, d: INT>>, "
     "items ARRAY<STRUCT<name: STRING, qty: INT>>")};

static pq_status find(void *self, const char *name, const pq_catalog_table **table, pq_error *err)
{
    (void)err;
    const pq_catalog_table *tables = *table = self;
    for (size_t i = 0; i < TABLES; i++)
        if (strcmp(name, names[i]) == 0) *table = &tables[i];
    return PQ_OK;
}

static const char *name_at(void *self, size_t index)
{
    (void)self;
    return index < TABLES ? names[index] : NULL;
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    pq_catalog_table tables[TABLES];
    for (size_t i = 0; i < TABLES; i++) {
        tables[i] = (pq_catalog_table){
            .name = names[i], .rows = 1000, .format = "memory", .location = names[i]};
        PQ_TRY(pq_schema_parse(columns[i], arena, &tables[i].schema, err));
    }
    pq_catalog catalog = {.self = tables, .find = find, .open_path = find, .name_at = name_at};
    pq_planner planner = {.arena = arena};
    pq_statement statement;
    const char *sql;
    const pq_plan *plan;
    PQ_TRY(pq_arena_printf(arena, &sql, err, "%.*s", (int)input.size, input.data));
    (void)pq_sql_is_complete(sql);
    PQ_TRY(pq_sql_bind(&planner, &catalog, sql, NULL, &statement, err));
    if (statement.kind != PQ_STATEMENT_QUERY) return PQ_OK;
    PQ_TRY(pq_optimize(&planner, statement.plan, 0, NULL, &plan, err));

    pq_buffer text = {.context = arena->context};
    pq_status status = pq_plan_format(plan, &text, err);
    pq_buffer_free(&text);
    return status;
}
