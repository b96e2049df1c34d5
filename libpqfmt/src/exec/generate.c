/* explode: a row for each element of a list. */
#include "exec/streaming.h"

typedef struct {
    pq_worker base;
    pq_batch input;
    size_t row; /* The next of `input`, and that row's next element. */
    uint32_t position;
} generating_worker;

typedef struct {
    pq_operator base;
    bool is_outer;
} generating;

static pq_status start(pq_stream *stream, pq_error *err)
{
    PQ_TRY(pq_relay_start(stream, err));
    stream->row_limit = UINT64_MAX;
    return PQ_OK;
}

static pq_status claim(pq_stream *stream, int index, bool *found, pq_error *err)
{
    generating_worker *worker = pq_operator_worker((pq_operator *)stream, index);
    worker->input.count = worker->row = worker->position = 0;
    return pq_relay_claim(stream, index, found, err);
}

/* Where each row of a batch comes from. */
typedef struct {
    uint32_t rows[PQ_BATCH_ROWS], elements[PQ_BATCH_ROWS], positions[PQ_BATCH_ROWS];
    uint64_t has_element[PQ_BATCH_ROWS / 64 + PQ_PADDING / 8];
    size_t count;
} sources;

static void unroll(const generating *self, generating_worker *worker, const pq_vector *lists,
                   sources *to)
{
    for (; worker->row < worker->input.count; worker->row++, worker->position = 0) {
        pq_span span = ((const pq_span *)lists->values)[worker->row];
        if (pq_vector_is_null(lists, worker->row)) span.length = 0;
        for (; worker->position < PQ_MAX(span.length, (uint32_t)self->is_outer);
             worker->position++) {
            if (to->count == PQ_BATCH_ROWS) return;
            if (span.length) pq_bit_set(to->has_element, to->count);
            to->rows[to->count] = (uint32_t)worker->row;
            to->positions[to->count] = worker->position;
            to->elements[to->count++] = span.length ? span.offset + worker->position : PQ_NO_ROW;
        }
    }
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    generating *self = (generating *)stream;
    generating_worker *worker = pq_operator_worker(&self->base, index);
    pq_arena *arena = &worker->base.scratch;
    size_t passed = stream->schema->field_count - 2;
    sources *from;
    pq_arena_reset(arena);
    PQ_ARENA_NEW(from, arena, 1, err);
    while (!from->count) {
        if (worker->row == worker->input.count) {
            PQ_TRY(pq_check_cancelled(stream->context, err));
            worker->row = 0;
            PQ_TRY(pq_stream_next(self->base.input, index, &worker->input, err));
            if (!worker->input.count) return PQ_OK;
        }
        unroll(self, worker, &worker->input.columns[passed], from);
    }
    const pq_vector *inputs = worker->input.columns;
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, arena, passed + 2, err);
    for (size_t i = 0; i < passed; i++)
        PQ_TRY(pq_vector_take(&inputs[i], from->rows, from->count, arena, &columns[i], err));
    columns[passed] = (pq_vector){.type = stream->schema->fields[passed].type,
                                  .values = from->positions,
                                  .validity = self->is_outer ? from->has_element : NULL};
    *batch = (pq_batch){columns, from->count};
    return pq_vector_take_or_null(inputs[passed].children, from->elements, from->count, arena,
                                  &columns[passed + 1], err);
}

pq_status pq_generate_new(pq_arena *arena, pq_stream *input, bool is_outer, const pq_type *schema,
                          pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {start, claim, next, pq_operator_close}, sizeof(generating), sizeof(generating_worker)};
    generating *self = pq_operator_new(arena, &class, input, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->is_outer = is_outer;
    *result = &self->base;
    return PQ_OK;
}
