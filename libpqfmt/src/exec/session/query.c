/* A statement's life: bind, optimize, build, then run as its stream is consumed. */
#include "exec/report/report.h"
#include "exec/session/session.h"
#include "optimize/table_statistics.h"
#include "plan/print.h"

struct pq_query {
    pq_relay result; /* Holds a reference once it has been handed out. */
    atomic_size_t references;
    pq_arena memory;
    pq_statement_catalog catalog;
    pq_planner planner;
    pq_statement statement;
    pq_physical_plan physical;
    pq_buffer trace, explanation, profile;
    uint64_t began, planned, ended; /* By pq_nanoseconds. */
    bool rows_taken;
};

void pq_query_free(pq_query *query)
{
    if (!query || --query->references) return;
    pq_physical_free(&query->physical);
    pq_statement_catalog_close(&query->catalog);
    pq_buffer_free(&query->trace);
    pq_buffer_free(&query->explanation);
    pq_buffer_free(&query->profile);
    pq_arena_free(&query->memory);
    pq_free(query);
}

static pq_status new_query(pq_session *session, pq_query **query, pq_error *err)
{
    pq_context *context = session->context;
    PQ_NEW(*query, context, 1, err);
    pq_query *self = *query;
    self->references = 1;
    self->began = pq_nanoseconds();
    self->memory.context = self->trace.context = context;
    self->explanation.context = self->profile.context = context;
    self->planner.arena = &self->memory;
    self->physical.planner = &self->planner;
    self->physical.options = session->run_options;
    pq_statement_catalog_open(&self->catalog, session, &self->memory);
    return PQ_OK;
}

static pq_run run_of(pq_query *query)
{
    uint64_t ended = query->ended ? query->ended : pq_nanoseconds();
    return (pq_run){&query->physical, query->statement.plan, query->planned - query->began,
                    ended - query->planned};
}

static pq_status explain_logical_plans(pq_query *query, const pq_plan *optimized, pq_error *err)
{
    pq_buffer *text = &query->explanation;
    const pq_type *schema = query->statement.schema;
    PQ_TRY(pq_buffer_printf(text, err,
                            "== Parsed Logical Plan ==\n%s\n== Analyzed Logical Plan ==\n",
                            query->statement.parsed));
    for (size_t i = 0; i < schema->field_count; i++) {
        PQ_TRY(pq_buffer_printf(text, err, "%s%s: ", i ? ", " : "", schema->fields[i].name));
        PQ_TRY(pq_type_format_for_plan(schema->fields[i].type, text, err));
    }
    PQ_TRY(pq_buffer_printf(text, err, "\n"));
    PQ_TRY(pq_plan_format(query->statement.plan, text, err));
    PQ_TRY(pq_buffer_printf(text, err, "\n== Optimized Logical Plan ==\n"));
    PQ_TRY(pq_plan_format(optimized, text, err));
    return pq_buffer_printf(text, err, "\n");
}

static pq_status explain(pq_query *query, const pq_plan *optimized, pq_error *err)
{
    pq_explain_mode mode = query->statement.explain;
    pq_buffer *text = &query->explanation;
    if (mode == PQ_EXPLAIN_EXTENDED) PQ_TRY(explain_logical_plans(query, optimized, err));
    PQ_TRY(pq_buffer_printf(text, err, "== %s Plan ==\n",
                            mode == PQ_EXPLAIN_ANALYZE ? "Initial" : "Physical"));
    if (mode == PQ_EXPLAIN_FORMATTED) return pq_explain_formatted(&query->physical, text, err);
    PQ_TRY(pq_explain_tree(&query->physical, text, err));
    if (mode != PQ_EXPLAIN_ANALYZE) return PQ_OK;
    query->planned = pq_nanoseconds();
    PQ_TRY(pq_stream_discard(&query->physical.root->stream, err));
    query->ended = pq_nanoseconds();
    PQ_TRY(pq_buffer_printf(text, err, "\n== Final Plan ==\n"));
    return pq_explain_run(run_of(query), text, err);
}

static pq_status analyze_table(pq_query *query, pq_error *err)
{
    const pq_plan *scan = query->statement.plan;
    size_t *columns;
    if (scan->kind != PQ_PLAN_SCAN || !scan->scan.table->dataset)
        return PQ_FAIL(err, PQ_USAGE, "ANALYZE TABLE needs a Parquet table");
    PQ_ARENA_ARRAY(columns, &query->memory, scan->outputs.count, err);
    for (size_t i = 0; i < scan->outputs.count; i++)
        columns[i] = pq_scan_index_of(scan, scan->outputs.items[i]);
    return pq_table_statistics_compute(scan->scan.table->dataset, columns, scan->outputs.count,
                                       &query->memory, err);
}

static pq_status plan_statement(pq_query *query, pq_error *err)
{
    pq_session *session = query->catalog.session;
    const pq_statement *statement = &query->statement;
    if (statement->kind == PQ_STATEMENT_NONE) return PQ_OK;
    if (statement->kind == PQ_STATEMENT_ANALYZE_TABLE) return analyze_table(query, err);
    if (statement->kind != PQ_STATEMENT_QUERY)
        return pq_session_change_view(session, statement, err);
    const pq_plan *optimized;
    if (session->trace_rules) PQ_TRY(pq_buffer_printf(&query->trace, err, "%s", ""));
    PQ_TRY(pq_optimize(&query->planner, statement->plan, session->disabled_rules,
                       session->trace_rules ? &query->trace : NULL, &optimized, err));
    PQ_TRY(pq_physical_build(&query->physical, optimized, err));
    query->planned = pq_nanoseconds();
    return statement->explain ? explain(query, optimized, err) : PQ_OK;
}

/* Goes on from binding, whose status is given. */
static pq_status finish_preparing(pq_query **query, pq_status status, pq_error *err)
{
    if (status == PQ_OK) status = plan_statement(*query, err);
    if (status != PQ_OK) {
        pq_query_free(*query);
        *query = NULL;
    }
    return status;
}

pq_status pq_query_prepare(pq_session *session, const char *sql, const char **rest,
                           pq_query **query, pq_error *err)
{
    PQ_TRY(new_query(session, query, err));
    pq_query *self = *query;
    return finish_preparing(
        query,
        pq_sql_bind(&self->planner, &self->catalog.catalog, sql, rest, &self->statement, err), err);
}

pq_status pq_query_prepare_scan(pq_session *session, const char *table, const char *const *columns,
                                size_t column_count, const char *where, pq_query **query,
                                pq_error *err)
{
    PQ_TRY(new_query(session, query, err));
    pq_query *self = *query;
    return finish_preparing(query,
                            pq_sql_bind_scan(&self->planner, &self->catalog.catalog, table, columns,
                                             column_count, where, &self->statement, err),
                            err);
}

bool pq_statement_is_complete(const char *sql)
{
    return pq_sql_is_complete(sql);
}

bool pq_query_has_rows(const pq_query *query)
{
    return query->statement.kind == PQ_STATEMENT_QUERY;
}

static pq_status next_result(pq_stream *result, int worker, pq_batch *batch, pq_error *err)
{
    return pq_stream_next(((pq_relay *)result)->input, worker, batch, err);
}

static void close_result(pq_stream *result)
{
    ((pq_query *)result)->ended = pq_nanoseconds();
    pq_query_free((pq_query *)result);
}

/* One row with the explanation, if there is one. */
static pq_status stream_explanation(const pq_query *query, pq_stream **rows, pq_error *err)
{
    const pq_field plan = {.name = "plan", .type = pq_type_of(PQ_TYPE_STRING)};
    const pq_type schema = {
        .id = PQ_TYPE_STRUCT, .fields = &plan, .field_count = pq_query_has_rows(query)};
    pq_table table;
    pq_status status = pq_table_init(&table, query->memory.context, &schema, err);
    if (status == PQ_OK && schema.field_count)
        status = pq_table_append_row(
            &table, &(pq_value){.bytes = pq_buffer_bytes(&query->explanation)}, err);
    if (status == PQ_OK) status = pq_table_into_stream(&table, rows, err);
    pq_table_free(&table);
    return status;
}

pq_status pq_query_rows(pq_query *query, pq_stream **rows, pq_error *err)
{
    static const pq_stream_ops ops = {pq_relay_start, pq_relay_claim, next_result, close_result};
    *rows = NULL;
    if (query->rows_taken) return PQ_FAIL(err, PQ_USAGE, "a query's rows can be taken only once");
    query->rows_taken = true;
    if (!pq_query_has_rows(query) || query->statement.explain)
        return stream_explanation(query, rows, err);
    query->references++;
    query->result = (pq_relay){
        {.ops = &ops, .context = query->memory.context, .schema = query->statement.schema},
        &query->physical.root->stream};
    *rows = &query->result.stream;
    return PQ_OK;
}

const char *pq_query_explanation(const pq_query *query)
{
    return (const char *)query->explanation.data;
}

const char *pq_query_trace(const pq_query *query)
{
    return (const char *)query->trace.data;
}

static pq_status profile_as(pq_query *query, pq_status (*write)(pq_run, pq_buffer *, pq_error *),
                            const char **text, pq_error *err)
{
    if (!query->physical.root) return PQ_FAIL(err, PQ_USAGE, "only a query has a profile");
    query->profile.size = 0;
    PQ_TRY(write(run_of(query), &query->profile, err));
    *text = (const char *)query->profile.data;
    return PQ_OK;
}

pq_status pq_query_profile(pq_query *query, const char **json, pq_error *err)
{
    return profile_as(query, pq_profile_json, json, err);
}

pq_status pq_query_profile_html(pq_query *query, const char **html, pq_error *err)
{
    return profile_as(query, pq_profile_html, html, err);
}
