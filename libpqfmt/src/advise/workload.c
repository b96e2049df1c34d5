#include "advise/workload.h"

#include "advise/subject.h"
#include "exec/report/description.h"
#include "filter/leaf.h"

/* A longer list is nearly sure to get past a Bloom filter. */
enum { MOST_LOOKED_UP = 32 };

typedef struct {
    const pq_workload *workload;
    pq_inspection *inspection;
    const char *stand_in;
    const pq_workload_observer *observer;
    void *self;
    pq_session *session;
    size_t query;
} workload_run;

static pq_status note_uses(pq_subject *subject, const pq_filter *filter, pq_column_use *uses,
                           const pq_filtered_field **fields, pq_error *err)
{
    for (size_t i = 0; i < filter->operand_count; i++)
        PQ_TRY(note_uses(subject, filter->operands[i], uses, fields, err));
    if (filter->kind != PQ_FILTER_LEAF) return PQ_OK;
    pq_column_use *use = &uses[filter->column.index];
    *use = PQ_MAX(*use, PQ_EMITTED);
    /* IS NULL and IS NOT NULL gain little from any order. */
    if (!filter->values.count) return PQ_OK;

    pq_value values[MOST_LOOKED_UP];
    size_t count;
    pq_bounds any_value = {.may_have_value = true};
    pq_filtered_field *field;
    PQ_ARENA_NEW(field, &subject->arena, 1, err);
    field->is_looked_up = pq_leaf_list_values(filter, &any_value, values, MOST_LOOKED_UP, &count);
    field->next = *fields;
    *fields = field;
    *use = PQ_MAX(*use, field->is_looked_up ? PQ_LOOKED_UP : PQ_FILTERED);
    return pq_filter_column_name(subject->table.schema, &filter->column, &subject->arena,
                                 &field->name, err);
}

static pq_status list_filters(const pq_step *step, pq_arena *arena, pq_observed_scan *scan,
                              pq_error *err)
{
    const pq_plan_scan *plan = &step->plan->scan;
    size_t most = plan->filter_count;
    for (pq_runtime_filter *from = step->filters; from; from = from->next_of_scan) most++;
    const pq_filter **filters;
    PQ_ARENA_ARRAY(filters, arena, most, err);
    scan->filters = filters;
    for (size_t i = 0; i < plan->filter_count; i++)
        filters[scan->filter_count++] = plan->filters[i].pushdown.filter;
    for (pq_runtime_filter *from = step->filters; from; from = from->next_of_scan)
        if (from->filter) filters[scan->filter_count++] = from->filter;
    return PQ_OK;
}

static pq_status observe_scan(const workload_run *run, pq_subject *subject, const pq_step *step,
                              pq_error *err)
{
    pq_observed_scan scan = {.query = run->query, .dataset = subject->table.dataset};
    pq_scan_profile idle;
    pq_column_use *uses;
    PQ_TRY(pq_profile_table(&subject->table, step, &scan.profile, err));
    PQ_TRY(pq_profile_table(&subject->table, NULL, &idle, err));
    PQ_TRY(list_filters(step, &subject->arena, &scan, err));
    PQ_ARENA_NEW(uses, &subject->arena, subject->table.schema->field_count, err);
    for (size_t i = 0; i < step->columns.count; i++) uses[step->scan.indexes[i]] = PQ_EMITTED;
    for (size_t i = 0; i < scan.filter_count; i++)
        PQ_TRY(note_uses(subject, scan.filters[i], uses, &scan.fields, err));
    scan.footer_bytes = idle.bytes.read;
    scan.uses = uses;
    return run->observer->scan(run->self, &scan, err);
}

static pq_status run_plan(const workload_run *run, pq_subject *subject, const pq_plan *plan,
                          pq_physical_plan *physical, pq_error *err)
{
    PQ_TRY(pq_optimize(&subject->planner, plan, 0, NULL, &plan, err));
    PQ_TRY(pq_physical_build(physical, plan, err));
    PQ_TRY(pq_stream_discard(&physical->root->stream, err));
    for (const pq_step *step = physical->last_made; step; step = step->made_before)
        if (step->kind == PQ_STEP_SCAN && step->plan->scan.table == &subject->table)
            PQ_TRY(observe_scan(run, subject, step, err));
    return PQ_OK;
}

static pq_status run_statement(workload_run *run, pq_subject *subject, const char **sql,
                               pq_error *err)
{
    const char *start = *sql;
    pq_statement statement;
    PQ_TRY(pq_sql_bind(&subject->planner, &subject->catalog, start, sql, &statement, err));
    if (statement.kind == PQ_STATEMENT_CREATE_VIEW || statement.kind == PQ_STATEMENT_DROP_VIEW)
        return pq_session_change_view(run->session, &statement, err);
    if (statement.kind != PQ_STATEMENT_QUERY) return PQ_OK;

    pq_bytes text = {(const uint8_t *)start, *sql ? (size_t)(*sql - start) : strlen(start)};
    if (run->observer->query) PQ_TRY(run->observer->query(run->self, text, err));
    pq_physical_plan physical = {.planner = &subject->planner,
                                 .options = run->session->run_options};
    pq_status status = run_plan(run, subject, statement.plan, &physical, err);
    pq_physical_free(&physical);
    run->query++;
    return status;
}

static pq_status run_all(workload_run *run, pq_error *err)
{
    pq_inspection *inspection = run->inspection;
    for (size_t i = 0; i < run->workload->table_count; i++) {
        const pq_named_path *table = &run->workload->tables[i];
        if (!pq_paths_meet(table->path, inspection->location))
            PQ_TRY(pq_session_add_path(run->session, table->name, table->path, err));
    }
    /* Each query opens the table afresh, as pqquery would. */
    for (const char *sql = run->workload->sql; sql;) {
        pq_dataset *dataset;
        pq_subject subject;
        PQ_TRY(run->stand_in
                   ? pq_dataset_open_paths(inspection->context, &run->stand_in, 1, &dataset, err)
                   : pq_inspection_open_dataset(inspection, &dataset, err));
        pq_subject_open(&subject, run->session, inspection->location, dataset);
        size_t number = run->query + 1;
        pq_status status = run_statement(run, &subject, &sql, err);
        pq_subject_close(&subject);
        if (status != PQ_OK) pq_error_prefix(err, "query %zu of the workload", number);
        PQ_TRY(status);
    }
    return PQ_OK;
}

pq_status pq_workload_run(const pq_workload *workload, pq_inspection *inspection,
                          const char *stand_in, const pq_workload_observer *observer, void *self,
                          pq_error *err)
{
    workload_run run = {workload, inspection, stand_in, observer, self, NULL, 0};
    PQ_TRY(pq_session_new(inspection->context, NULL, &run.session, err));
    pq_status status = run_all(&run, err);
    pq_session_free(run.session);
    return status;
}
