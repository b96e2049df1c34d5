#include "vector/table.h"

pq_status pq_table_init(pq_table *table, pq_context *context, const pq_type *schema, pq_error *err)
{
    *table = (pq_table){.context = context, .schema = schema};
    PQ_NEW(table->columns, context, schema->field_count, err);
    for (size_t i = 0; i < schema->field_count; i++)
        PQ_TRY(pq_column_init(&table->columns[i], context, schema->fields[i].type, err));
    return PQ_OK;
}

void pq_table_free(pq_table *table)
{
    for (size_t i = 0; table->columns && i < table->schema->field_count; i++)
        pq_column_free(&table->columns[i]);
    pq_free(table->columns);
    *table = (pq_table){0};
}

void pq_table_clear(pq_table *table)
{
    for (size_t i = 0; i < table->schema->field_count; i++) pq_column_clear(&table->columns[i]);
    table->count = 0;
}

size_t pq_table_size(const pq_table *table)
{
    size_t size = 0;
    for (size_t i = 0; table->columns && i < table->schema->field_count; i++)
        size += pq_column_size(&table->columns[i]);
    return size;
}

pq_status pq_table_append(pq_table *table, const pq_vector *columns, pq_selection rows,
                          pq_error *err)
{
    for (size_t i = 0; i < table->schema->field_count; i++)
        PQ_TRY(pq_column_append(&table->columns[i], &columns[i], rows, err));
    table->count += rows.count;
    return PQ_OK;
}

static pq_status append_first(pq_table *table, const pq_table *other, size_t count, pq_error *err)
{
    for (size_t i = 0; i < table->schema->field_count; i++) {
        pq_vector view = pq_column_view(&other->columns[i]);
        PQ_TRY(pq_column_append(&table->columns[i], &view, (pq_selection){.count = count}, err));
    }
    table->count += count;
    return PQ_OK;
}

pq_status pq_table_append_table(pq_table *table, const pq_table *other, pq_error *err)
{
    return append_first(table, other, other->count, err);
}

pq_status pq_table_append_row(pq_table *table, const pq_value *values, pq_error *err)
{
    for (size_t i = 0; i < table->schema->field_count; i++)
        PQ_TRY(pq_column_append_value(&table->columns[i], &values[i], err));
    table->count++;
    return PQ_OK;
}

pq_status pq_table_slice(const pq_table *table, size_t first, size_t count, pq_arena *arena,
                         pq_batch *batch, pq_error *err)
{
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, arena, table->schema->field_count, err);
    for (size_t i = 0; i < table->schema->field_count; i++) {
        columns[i] = pq_column_view(&table->columns[i]);
        PQ_TRY(pq_vector_slice(&columns[i], first, count, arena, &columns[i], err));
    }
    *batch = (pq_batch){columns, count};
    return PQ_OK;
}

/* Collecting: the first task adds straight to the table. Each later one gathers its rows aside,
 * then adds them in its turn. */
typedef struct {
    pq_table *table;
    pq_table *aside; /* One a worker. */
    uint64_t limit;
    uint64_t wanted; /* The rows that the table lacked at the start: no task needs to give more. */
} collection;

static pq_status add_aside(void *self, const pq_task *task, pq_error *err)
{
    const collection *job = self;
    pq_table *aside = &job->aside[task->worker];
    if (!aside->count) return PQ_OK;
    if (!pq_task_await_turn(task)) return PQ_OK;
    size_t count = PQ_MIN(aside->count, job->limit - job->table->count);
    PQ_TRY(append_first(job->table, aside, count, err));
    pq_table_clear(aside);
    if (job->table->count == job->limit) pq_task_drop_rest(task);
    return PQ_OK;
}

static pq_status collect_batch(void *self, const pq_task *task, const pq_batch *batch,
                               pq_error *err)
{
    const collection *job = self;
    if (task->number == 0) {
        size_t count = PQ_MIN(batch->count, job->limit - job->table->count);
        PQ_TRY(pq_table_append(job->table, batch->columns, (pq_selection){.count = count}, err));
        if (job->table->count == job->limit) pq_task_drop_rest(task);
        return PQ_OK;
    }
    pq_table *aside = &job->aside[task->worker];
    if (!aside->columns) PQ_TRY(pq_table_init(aside, job->table->context, job->table->schema, err));
    PQ_TRY(pq_table_append(aside, batch->columns, (pq_selection){.count = batch->count}, err));
    return aside->count >= job->wanted ? add_aside(self, task, err) : PQ_OK;
}

pq_status pq_table_collect(pq_table *table, pq_stream *stream, uint64_t limit, pq_error *err)
{
    static const pq_sink sink = {collect_batch, add_aside};
    if (table->count >= limit) return PQ_OK;
    size_t workers = (size_t)stream->context->threads;
    collection job = {.table = table, .limit = limit, .wanted = limit - table->count};
    PQ_NEW(job.aside, table->context, workers, err);
    pq_status status = pq_stream_drain(stream, &sink, &job, err);
    for (size_t i = 0; i < workers; i++) pq_table_free(&job.aside[i]);
    pq_free(job.aside);
    return status;
}
