/* Filters and projections. */
#include "exec/streaming.h"

typedef struct {
    pq_worker base;
    pq_evaluator **evaluators;
    pq_batch input;
    size_t programs_left; /* For `input`. */
} evaluating_worker;

typedef struct {
    pq_operator base;
    const pq_program *const *programs;
    size_t program_count;
    const pq_program *predicate;
    const size_t *columns;
} evaluating;

static pq_status ready(const evaluating *self, evaluating_worker *worker, pq_error *err)
{
    pq_context *context = self->base.stream.context;
    if (worker->evaluators) return PQ_OK;
    PQ_NEW(worker->evaluators, context, self->program_count, err);
    for (size_t i = 0; i < self->program_count; i++)
        PQ_TRY(pq_evaluator_new(context, self->programs[i], &worker->evaluators[i], err));
    return PQ_OK;
}

static void close_evaluating(pq_stream *stream)
{
    evaluating *self = (evaluating *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        evaluating_worker *worker = pq_operator_worker(&self->base, i);
        for (size_t j = 0; worker->evaluators && j < self->program_count; j++)
            pq_evaluator_free(worker->evaluators[j]);
        pq_free((void *)worker->evaluators);
    }
    pq_operator_close(stream);
}

static pq_status next_filtered(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    evaluating *self = (evaluating *)stream;
    evaluating_worker *worker = pq_operator_worker(&self->base, index);
    pq_selection passed = {0};
    while (!passed.count) {
        PQ_TRY(pq_check_cancelled(stream->context, err));
        PQ_TRY(pq_stream_next(self->base.input, index, batch, err));
        if (!batch->count) return PQ_OK;
        PQ_TRY(ready(self, worker, err));
        PQ_TRY(pq_evaluate_predicate(worker->evaluators[0], batch, &passed, err));
    }
    if (passed.count == batch->count) passed.rows = NULL;
    size_t count = stream->schema->field_count;
    pq_vector *columns;
    pq_arena_reset(&worker->base.scratch);
    PQ_ARENA_ARRAY(columns, &worker->base.scratch, count, err);
    for (size_t i = 0; i < count; i++) columns[i] = batch->columns[self->columns[i]];
    batch->count = passed.count;
    return pq_vectors_take(columns, count, passed, &worker->base.scratch, &batch->columns, err);
}

pq_status pq_filter_operator_new(pq_arena *arena, pq_stream *input, const pq_program *predicate,
                                 const size_t *columns, const pq_type *schema, pq_operator **result,
                                 pq_error *err)
{
    static const pq_operator_class class = {
        {pq_relay_start, pq_relay_claim, next_filtered, close_evaluating},
        sizeof(evaluating),
        sizeof(evaluating_worker)};
    evaluating *self = pq_operator_new(arena, &class, input, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->predicate = predicate;
    self->programs = &self->predicate;
    self->program_count = 1;
    self->columns = columns;
    *result = &self->base;
    return PQ_OK;
}

static pq_status start_projection(pq_stream *stream, pq_error *err)
{
    PQ_TRY(pq_relay_start(stream, err));
    if (__builtin_mul_overflow(stream->row_limit, ((evaluating *)stream)->program_count,
                               &stream->row_limit))
        stream->row_limit = UINT64_MAX;
    return PQ_OK;
}

static pq_status claim_projection(pq_stream *stream, int index, bool *found, pq_error *err)
{
    ((evaluating_worker *)pq_operator_worker((pq_operator *)stream, index))->programs_left = 0;
    return pq_relay_claim(stream, index, found, err);
}

static pq_status next_projected(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    evaluating *self = (evaluating *)stream;
    evaluating_worker *worker = pq_operator_worker(&self->base, index);
    if (!worker->programs_left) {
        PQ_TRY(pq_stream_next(self->base.input, index, batch, err));
        if (!batch->count) return PQ_OK;
        PQ_TRY(ready(self, worker, err));
        worker->input = *batch;
        worker->programs_left = self->program_count;
    }
    pq_vector *columns;
    pq_arena_reset(&worker->base.scratch);
    PQ_ARENA_ARRAY(columns, &worker->base.scratch, stream->schema->field_count, err);
    *batch = (pq_batch){columns, worker->input.count};
    return pq_evaluate(worker->evaluators[self->program_count - worker->programs_left--],
                       &worker->input, columns, err);
}

pq_status pq_project_new(pq_arena *arena, pq_stream *input, const pq_program *const *programs,
                         size_t program_count, const pq_type *schema, pq_operator **result,
                         pq_error *err)
{
    static const pq_operator_class class = {
        {start_projection, claim_projection, next_projected, close_evaluating},
        sizeof(evaluating),
        sizeof(evaluating_worker)};
    evaluating *self = pq_operator_new(arena, &class, input, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->programs = programs;
    self->program_count = program_count;
    *result = &self->base;
    return PQ_OK;
}
