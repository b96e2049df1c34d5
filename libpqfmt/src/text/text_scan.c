/* A text table's rows, as a stream with a task for each chunk. */
#include "text/pass.h"

typedef struct {
    pq_stream stream;
    pq_text_pass pass;
    const pq_text_plan *plan;
    pq_arena arena;
    size_t *columns;
    void (*release)(void *owner);
    void *owner;
} text_scan;

static pq_status claim_chunk(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    return pq_text_pass_claim(&((text_scan *)stream)->pass, worker, found, err);
}

static pq_status next_rows(pq_stream *stream, int number, pq_batch *batch, pq_error *err)
{
    text_scan *self = (text_scan *)stream;
    const pq_text_plan *plan = self->plan;
    pq_text_worker *worker = &self->pass.workers[number];
    PQ_TRY(pq_text_pass_split(&self->pass, worker, plan->node_count, err));
    size_t count = worker->splitter.count;
    *batch = (pq_batch){0};
    if (!count) pq_blocks_ahead_read(&self->pass.chunker.ahead);
    /* A file without rows may still have a header that the sample did not. */
    if (!count && (worker->converter.is_json || worker->mapped == worker->chunk.layout))
        return PQ_OK;

    pq_arena *scratch = &worker->splitter.scratch;
    size_t stored = plan->root->member_count;
    pq_vector *vectors;
    pq_vector **wanted;
    PQ_ARENA_ARRAY(vectors, scratch, stream->schema->field_count, err);
    PQ_ARENA_NEW(wanted, scratch, stored, err);
    for (size_t i = 0; i < stream->schema->field_count; i++) {
        size_t column = self->columns[i];
        if (column < stored) {
            wanted[column] = &vectors[i];
            continue;
        }
        const pq_value *value =
            &worker->chunk.layout->file->constants[plan->constants[column - stored]];
        PQ_TRY(pq_vector_constant(stream->schema->fields[i].type, value, count, scratch,
                                  &vectors[i], err));
    }
    PQ_TRY(pq_text_pass_convert(&self->pass, worker, plan, wanted, err));
    PQ_TRY(pq_text_worker_check(worker, err));
    *batch = (pq_batch){vectors, count};
    return PQ_OK;
}

static void close_scan(pq_stream *stream)
{
    text_scan *self = (text_scan *)stream;
    if (self->pass.workers) pq_text_pass_report(&self->pass);
    pq_text_pass_free(&self->pass);
    pq_arena_free(&self->arena);
    self->release(self->owner);
    pq_free(self);
}

static pq_status choose_columns(text_scan *self, const size_t *columns, size_t count, pq_error *err)
{
    const pq_type *all = self->plan->schema;
    pq_type *schema;
    pq_field *fields;
    PQ_ARENA_ARRAY(self->columns, &self->arena, count, err);
    PQ_ARENA_ARRAY(fields, &self->arena, count, err);
    PQ_ARENA_ARRAY(schema, &self->arena, 1, err);
    for (size_t i = 0; i < count; i++) {
        self->columns[i] = columns ? columns[i] : i;
        fields[i] = all->fields[self->columns[i]];
    }
    *schema = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields, .field_count = count};
    self->stream.schema = schema;
    return PQ_OK;
}

pq_status pq_text_table_scan(pq_text_table *table, const pq_text_plan *plan, const size_t *columns,
                             size_t column_count, void (*release)(void *owner), void *owner,
                             pq_stream **stream, pq_error *err)
{
    static const pq_stream_ops ops = {.claim = claim_chunk, .next = next_rows, .close = close_scan};
    *stream = NULL;
    text_scan *self = pq_alloc(table->context, 1, sizeof *self, err);
    if (!self) {
        release(owner);
        return PQ_NO_MEMORY;
    }
    *self = (text_scan){.stream = {.ops = &ops,
                                   .context = table->context,
                                   .task_limit = SIZE_MAX,
                                   .row_limit = UINT64_MAX},
                        .plan = plan,
                        .arena = {.context = table->context},
                        .release = release,
                        .owner = owner};
    pq_status status = pq_text_pass_init(&self->pass, table, err);
    if (status == PQ_OK) status = choose_columns(self, columns, column_count, err);
    if (status == PQ_OK)
        *stream = &self->stream;
    else
        close_scan(&self->stream);
    return status;
}
