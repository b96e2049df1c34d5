/* LIMIT and OFFSET. Which rows count depends on all the rows before them, so the result is one
 * task. Few rows are first sought by all threads; many are streamed by one, in constant memory. */
#include "exec/streaming.h"
#include "vector/table.h"

enum { MAX_COLLECTED_ROWS = 16 * PQ_BATCH_ROWS };

typedef struct {
    pq_operator base;
    uint64_t to_skip, to_give;
    bool claimed, in_task;
    pq_table first_rows;
    pq_stream *collected;
} limit;

static pq_status start(pq_stream *stream, pq_error *err)
{
    limit *self = (limit *)stream;
    if (self->to_give) PQ_TRY(pq_relay_start(stream, err));
    if (self->to_give && stream->task_limit > 1 && self->to_give <= MAX_COLLECTED_ROWS &&
        self->to_skip <= MAX_COLLECTED_ROWS) {
        PQ_TRY(pq_table_init(&self->first_rows, stream->context, stream->schema, err));
        PQ_TRY(pq_table_collect(&self->first_rows, self->base.input, self->to_skip + self->to_give,
                                err));
        PQ_TRY(pq_table_into_stream(&self->first_rows, &self->collected, err));
        self->base.input = self->collected;
    }
    stream->task_limit = self->to_give > 0;
    stream->row_limit = PQ_MIN(stream->row_limit, self->to_give);
    return PQ_OK;
}

static pq_status claim(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    (void)worker, (void)err;
    limit *self = (limit *)stream;
    *found = !self->claimed && stream->task_limit;
    self->claimed = true;
    return PQ_OK;
}

static pq_status next_of_any_task(limit *self, int worker, pq_batch *batch, pq_error *err)
{
    for (*batch = (pq_batch){0}; !batch->count; self->in_task = batch->count > 0) {
        PQ_TRY(pq_check_cancelled(self->base.stream.context, err));
        if (!self->in_task) PQ_TRY(pq_relay_claim(&self->base.stream, worker, &self->in_task, err));
        if (!self->in_task) break;
        PQ_TRY(pq_stream_next(self->base.input, worker, batch, err));
    }
    return PQ_OK;
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    limit *self = (limit *)stream;
    *batch = (pq_batch){0};
    if (!self->to_give) return PQ_OK;
    do {
        self->to_skip -= batch->count;
        PQ_TRY(next_of_any_task(self, index, batch, err));
        if (!batch->count) return PQ_OK;
    } while (batch->count <= self->to_skip);

    pq_arena *scratch = &((pq_worker *)pq_operator_worker(&self->base, index))->scratch;
    size_t count = PQ_MIN(batch->count - self->to_skip, self->to_give);
    pq_vector *columns;
    pq_arena_reset(scratch);
    PQ_ARENA_ARRAY(columns, scratch, stream->schema->field_count, err);
    for (size_t i = 0; i < stream->schema->field_count; i++)
        PQ_TRY(
            pq_vector_slice(&batch->columns[i], self->to_skip, count, scratch, &columns[i], err));
    *batch = (pq_batch){columns, count};
    self->to_skip = 0;
    self->to_give -= count;
    return PQ_OK;
}

static void close_limit(pq_stream *stream)
{
    pq_table_free(&((limit *)stream)->first_rows);
    pq_stream_close(((limit *)stream)->collected);
    pq_operator_close(stream);
}

pq_status pq_limit_new(pq_arena *arena, pq_stream *input, uint64_t count, uint64_t offset,
                       pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {start, claim, next, close_limit}, sizeof(limit), sizeof(pq_worker)};
    limit *self = pq_operator_new(arena, &class, input, input->schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->to_skip = offset;
    self->to_give = count;
    *result = &self->base;
    return PQ_OK;
}
