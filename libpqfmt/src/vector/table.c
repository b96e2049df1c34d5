#include "vector/table.h"

#include <pthread.h>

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

pq_status pq_table_append_table(pq_table *table, const pq_table *other, pq_error *err)
{
    size_t count = other->count;
    for (size_t i = 0; i < table->schema->field_count; i++) {
        pq_vector view = pq_column_view(&other->columns[i]);
        PQ_TRY(pq_column_append(&table->columns[i], &view, (pq_selection){.count = count}, err));
    }
    table->count += count;
    return PQ_OK;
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

/* Collecting: the first task adds straight to the table. Each later one gathers its rows aside, and
 * in its turn only opens a gap for them. Its worker fills that once the turn has passed on. */
typedef struct {
    pq_table rows;
    pq_column_gap *gaps;
    bool has_gaps;
} aside;

typedef struct {
    pq_table *table;
    aside *asides; /* One a worker. */
    uint64_t limit;
    uint64_t wanted; /* The rows that the table lacked at the start: no task needs to give more. */
    pthread_rwlock_t moving; /* Keeps columns from growing while gaps are filled. */
} collection;

static void fill_gaps(collection *job, aside *own)
{
    if (!own->has_gaps) return;
    pthread_rwlock_rdlock(&job->moving);
    for (size_t i = 0; i < job->table->schema->field_count; i++)
        pq_column_fill_gap(&job->table->columns[i], &own->rows.columns[i], own->gaps[i]);
    pthread_rwlock_unlock(&job->moving);
    pq_table_clear(&own->rows);
    own->has_gaps = false;
}

static pq_status open_gaps(void *self, const pq_task *task, pq_error *err)
{
    collection *job = self;
    aside *own = &job->asides[task->worker];
    if (own->has_gaps || !own->rows.count || !pq_task_await_turn(task)) return PQ_OK;
    size_t count = PQ_MIN(own->rows.count, job->limit - job->table->count);
    for (size_t i = 0; i < job->table->schema->field_count; i++) {
        pq_column *column = &job->table->columns[i];
        const pq_column *other = &own->rows.columns[i];
        bool moves = other->values.size > column->values.capacity - column->values.size;
        if (moves) pthread_rwlock_wrlock(&job->moving);
        pq_status status = pq_column_open_gap(column, other, count, &own->gaps[i], err);
        if (moves) pthread_rwlock_unlock(&job->moving);
        PQ_TRY(status);
    }
    own->has_gaps = true;
    job->table->count += count;
    if (job->table->count == job->limit) pq_task_drop_rest(task);
    return PQ_OK;
}

static pq_status collect_batch(void *self, const pq_task *task, const pq_batch *batch,
                               pq_error *err)
{
    collection *job = self;
    pq_table *table = job->table;
    if (task->number == 0) {
        size_t count = PQ_MIN(batch->count, job->limit - table->count);
        PQ_TRY(pq_table_append(table, batch->columns, (pq_selection){.count = count}, err));
        if (table->count == job->limit) pq_task_drop_rest(task);
        return PQ_OK;
    }
    aside *own = &job->asides[task->worker];
    if (!own->gaps) {
        PQ_TRY(pq_table_init(&own->rows, table->context, table->schema, err));
        PQ_NEW(own->gaps, table->context, table->schema->field_count, err);
    }
    fill_gaps(job, own);
    PQ_TRY(pq_table_append(&own->rows, batch->columns, (pq_selection){.count = batch->count}, err));
    return own->rows.count >= job->wanted ? open_gaps(self, task, err) : PQ_OK;
}

static pq_status fill_last_gaps(void *self, const pq_task *task, pq_error *err)
{
    (void)err;
    fill_gaps(self, &((collection *)self)->asides[task->number]);
    return PQ_OK;
}

pq_status pq_table_collect(pq_table *table, pq_stream *stream, uint64_t limit, pq_error *err)
{
    static const pq_sink sink = {collect_batch, open_gaps};
    if (table->count >= limit) return PQ_OK;
    size_t workers = (size_t)stream->context->threads, unfilled = 0;
    collection job = {table, NULL, limit, limit - table->count, PTHREAD_RWLOCK_INITIALIZER};
    PQ_NEW(job.asides, table->context, workers, err);
    pq_status status = pq_stream_drain(stream, &sink, &job, err);
    for (size_t i = 0; i < workers; i++) {
        aside moved = job.asides[i];
        job.asides[i] = job.asides[unfilled];
        job.asides[unfilled] = moved;
        unfilled += moved.has_gaps;
    }
    if (status == PQ_OK) status = pq_parallel(stream->context, unfilled, fill_last_gaps, &job, err);
    for (size_t i = 0; i < workers; i++) {
        pq_table_free(&job.asides[i].rows);
        pq_free(job.asides[i].gaps);
    }
    pq_free(job.asides);
    return status;
}
