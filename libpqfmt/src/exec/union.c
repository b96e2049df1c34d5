/* UNION ALL. */
#include "exec/streaming.h"

typedef struct {
    pq_worker base;
    pq_stream *input;
} union_worker;

typedef struct {
    pq_operator base;
    pq_stream *const *inputs;
    size_t count, current;
} union_all;

static uint64_t add_saturating(uint64_t a, uint64_t b)
{
    return a > UINT64_MAX - b ? UINT64_MAX : a + b;
}

static pq_status start_union(pq_stream *stream, pq_error *err)
{
    const union_all *self = (union_all *)stream;
    stream->row_limit = stream->task_limit = 0;
    for (size_t i = 0; i < self->count; i++) {
        PQ_TRY(pq_stream_start(self->inputs[i], err));
        stream->row_limit = add_saturating(stream->row_limit, self->inputs[i]->row_limit);
        stream->task_limit = add_saturating(stream->task_limit, self->inputs[i]->task_limit);
    }
    return PQ_OK;
}

/* Closes an input that has no more tasks, unless a worker is still on its last. */
static void close_if_unused(union_all *self, pq_stream *input)
{
    for (int i = 0; i < self->base.stream.context->threads; i++)
        if (((union_worker *)pq_operator_worker(&self->base, i))->input == input) return;
    pq_stream_close(input);
}

static pq_status claim_union(pq_stream *stream, int index, bool *found, pq_error *err)
{
    union_all *self = (union_all *)stream;
    union_worker *worker = pq_operator_worker(&self->base, index);
    pq_stream *last = worker->input;
    worker->input = NULL;
    if (last && (self->current == self->count || last != self->inputs[self->current]))
        close_if_unused(self, last);
    for (*found = false; self->current < self->count; self->current++) {
        pq_stream *input = self->inputs[self->current];
        PQ_TRY(input->ops->claim(input, index, found, err));
        if (*found) {
            worker->input = input;
            break;
        }
        close_if_unused(self, input);
    }
    return PQ_OK;
}

static pq_status next_of_union(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    const union_worker *worker = pq_operator_worker((pq_operator *)stream, index);
    return pq_stream_next(worker->input, index, batch, err);
}

pq_status pq_union_new(pq_arena *arena, pq_stream *const *inputs, size_t count,
                       const pq_type *schema, pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {start_union, claim_union, next_of_union, pq_operator_close},
        sizeof(union_all),
        sizeof(union_worker)};
    union_all *self = pq_operator_new(arena, &class, NULL, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->inputs = inputs;
    self->count = count;
    *result = &self->base;
    return PQ_OK;
}
