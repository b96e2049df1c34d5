#include "pqfmt/progress.h"

#include "vector/stream.h"

typedef struct {
    pq_stream stream;
    pq_stream *input;
    pq_watch_function *report;
    void *user;
    _Atomic uint64_t rows;
} watched_stream;

static pq_status start_watched(pq_stream *stream, pq_error *err)
{
    pq_stream *input = ((watched_stream *)stream)->input;
    PQ_TRY(pq_stream_start(input, err));
    stream->task_limit = input->task_limit;
    stream->row_limit = input->row_limit;
    return PQ_OK;
}

static pq_status claim_watched(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    pq_stream *input = ((watched_stream *)stream)->input;
    return input->ops->claim(input, worker, found, err);
}

static pq_status next_watched(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    watched_stream *self = (watched_stream *)stream;
    PQ_TRY(self->input->ops->next(self->input, worker, batch, err));
    self->rows += batch->count;
    self->report(self->user, self->rows, stream->row_limit);
    return PQ_OK;
}

static void close_watched(pq_stream *stream)
{
    pq_stream_close(((watched_stream *)stream)->input);
    pq_free(stream);
}

pq_status pq_stream_watch(pq_stream **stream, pq_watch_function *report, void *user, pq_error *err)
{
    static const pq_stream_ops ops = {.start = start_watched,
                                      .claim = claim_watched,
                                      .next = next_watched,
                                      .close = close_watched};
    pq_stream *input = *stream;
    watched_stream *self = pq_alloc(input->context, 1, sizeof *self, err);
    *stream = (pq_stream *)self;
    if (!self) {
        pq_stream_close(input);
        return PQ_NO_MEMORY;
    }
    *self = (watched_stream){.stream = *input, .input = input, .report = report, .user = user};
    self->stream.ops = &ops;
    return PQ_OK;
}
