#include "pqfmt/progress.h"

#include "vector/stream.h"

typedef struct {
    pq_relay relay;
    pq_watch_function *report;
    void *user;
    _Atomic uint64_t rows;
} watched_stream;

static pq_status next_watched(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    watched_stream *self = (watched_stream *)stream;
    pq_stream *input = self->relay.input;
    PQ_TRY(input->ops->next(input, worker, batch, err));
    self->rows += batch->count;
    self->report(self->user, self->rows, stream->row_limit);
    return PQ_OK;
}

static void close_watched(pq_stream *stream)
{
    pq_stream_close(((pq_relay *)stream)->input);
    pq_free(stream);
}

pq_status pq_stream_watch(pq_stream **stream, pq_watch_function *report, void *user, pq_error *err)
{
    static const pq_stream_ops ops = {pq_relay_start, pq_relay_claim, next_watched, close_watched};
    pq_stream *input = *stream;
    watched_stream *self = pq_alloc(input->context, 1, sizeof *self, err);
    *stream = (pq_stream *)self;
    if (!self) {
        pq_stream_close(input);
        return PQ_NO_MEMORY;
    }
    *self = (watched_stream){.relay = {*input, input}, .report = report, .user = user};
    self->relay.stream.ops = &ops;
    return PQ_OK;
}
