#include "vector/stream.h"

size_t pq_stream_column_count(const pq_stream *stream)
{
    return stream->schema->field_count;
}

const char *pq_stream_column_name(const pq_stream *stream, size_t column)
{
    return column < stream->schema->field_count ? stream->schema->fields[column].name : NULL;
}

void pq_stream_close(pq_stream *stream)
{
    if (stream) stream->ops->close(stream);
}

pq_status pq_stream_start(pq_stream *stream, pq_error *err)
{
    if (stream->started) return PQ_OK;
    if (stream->ops->start) PQ_TRY(stream->ops->start(stream, err));
    stream->started = true;
    return PQ_OK;
}

pq_status pq_relay_start(pq_stream *relay, pq_error *err)
{
    pq_stream *input = ((pq_relay *)relay)->input;
    PQ_TRY(pq_stream_start(input, err));
    relay->task_limit = input->task_limit;
    relay->row_limit = input->row_limit;
    return PQ_OK;
}

pq_status pq_relay_claim(pq_stream *relay, int worker, bool *found, pq_error *err)
{
    pq_stream *input = ((pq_relay *)relay)->input;
    return input->ops->claim(input, worker, found, err);
}

typedef struct {
    pq_stream *stream;
    const pq_sink *sink;
    void *self;
} drain;

static pq_status claim_task(void *self, const pq_task *task, bool *found, pq_error *err)
{
    pq_stream *stream = ((drain *)self)->stream;
    return stream->ops->claim(stream, task->worker, found, err);
}

static pq_status drain_task(void *self, const pq_task *task, pq_error *err)
{
    const drain *job = self;
    while (pq_task_is_wanted(task)) {
        pq_batch batch = {0};
        PQ_TRY(pq_check_cancelled(job->stream->context, err));
        PQ_TRY(job->stream->ops->next(job->stream, task->worker, &batch, err));
        if (!batch.count)
            return job->sink->finish ? job->sink->finish(job->self, task, err) : PQ_OK;
        PQ_TRY(job->sink->consume(job->self, task, &batch, err));
    }
    return PQ_OK;
}

pq_status pq_stream_drain(pq_stream *stream, const pq_sink *sink, void *self, pq_error *err)
{
    PQ_TRY(pq_stream_start(stream, err));
    drain job = {stream, sink, self};
    return pq_parallel_claiming(stream->context, stream->task_limit, claim_task, drain_task, &job,
                                err);
}

static pq_status ignore_rows(void *self, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    (void)self, (void)task, (void)batch, (void)err;
    return PQ_OK;
}

pq_status pq_stream_discard(pq_stream *stream, pq_error *err)
{
    return pq_stream_drain(stream, &(pq_sink){.consume = ignore_rows}, NULL, err);
}
