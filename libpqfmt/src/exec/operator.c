#include "exec/operator.h"

enum { CACHE_LINE = 64 };

void *pq_operator_new(pq_arena *arena, const pq_operator_class *class, pq_stream *input,
                      const pq_type *schema, pq_error *err)
{
    pq_context *context = arena->context;
    pq_operator *op = pq_arena_alloc_zeroed(arena, 1, class->size, err);
    if (!op) return NULL;
    op->stream = (pq_stream){.ops = &class->ops,
                             .context = context,
                             .schema = schema,
                             .task_limit = SIZE_MAX,
                             .row_limit = UINT64_MAX};
    op->input = input;
    /* A spare line between workers, so that none writes to a line that another uses. */
    op->worker_stride = (class->worker_size / CACHE_LINE + 2) * CACHE_LINE;
    op->workers = pq_arena_alloc_zeroed(arena, (size_t)context->threads, op->worker_stride, err);
    if (!op->workers) return NULL;
    for (int i = 0; i < context->threads; i++)
        ((pq_worker *)pq_operator_worker(op, i))->scratch.context = context;
    return op;
}

void pq_operator_close(pq_stream *stream)
{
    for (int i = 0; i < stream->context->threads; i++)
        pq_arena_free(&((pq_worker *)pq_operator_worker((pq_operator *)stream, i))->scratch);
}

pq_status pq_schema_new(pq_arena *arena, size_t count, const pq_type **schema, pq_field **fields,
                        pq_error *err)
{
    pq_type *type;
    PQ_ARENA_NEW(*fields, arena, count, err);
    PQ_ARENA_ARRAY(type, arena, 1, err);
    *type = (pq_type){.id = PQ_TYPE_STRUCT, .fields = *fields, .field_count = count};
    *schema = type;
    return PQ_OK;
}

pq_status pq_vectors_take(const pq_vector *vectors, size_t count, pq_selection rows,
                          pq_arena *arena, const pq_vector **result, pq_error *err)
{
    *result = vectors;
    if (!rows.rows) return PQ_OK;
    pq_vector *taken;
    PQ_ARENA_ARRAY(taken, arena, count, err);
    for (size_t i = 0; i < count; i++)
        PQ_TRY(pq_vector_take(&vectors[i], rows.rows, rows.count, arena, &taken[i], err));
    *result = taken;
    return PQ_OK;
}

pq_status pq_vector_nulls(const pq_type *type, size_t count, pq_arena *arena, pq_vector *result,
                          pq_error *err)
{
    return pq_vector_constant(type, &(pq_value){.is_null = true}, count, arena, result, err);
}

pq_status pq_vector_take_or_null(const pq_vector *vector, const uint32_t *rows, size_t count,
                                 pq_arena *arena, pq_vector *result, pq_error *err)
{
    size_t missing = 0;
    for (size_t i = 0; i < count; i++) missing += rows[i] == PQ_NO_ROW;
    if (!missing) return pq_vector_take(vector, rows, count, arena, result, err);
    if (missing == count) return pq_vector_nulls(vector->type, count, arena, result, err);
    uint32_t *safe_rows;
    uint64_t *present;
    PQ_ARENA_ARRAY(safe_rows, arena, count, err);
    PQ_ARENA_NEW(present, arena, pq_bit_words(count), err);
    for (size_t i = 0; i < count; i++) {
        safe_rows[i] = rows[i] == PQ_NO_ROW ? 0 : rows[i];
        present[i / 64] |= (uint64_t)(rows[i] != PQ_NO_ROW) << (i % 64);
    }
    PQ_TRY(pq_vector_take(vector, safe_rows, count, arena, result, err));
    return pq_vector_add_nulls(result, present, count, arena, err);
}
