/* What the SQL operators share. Each is a stream that lives in its query's arena. It borrows its
 * inputs, and takes memory of its own only once started, so making one can fail without cleanup.
 * An input is a plan's node, which an operator may close early to give its memory back. */
#ifndef PQ_EXEC_OPERATOR_H
#define PQ_EXEC_OPERATOR_H

#include "vector/table.h"

/* The first member of an operator's state for one worker. */
typedef struct {
    pq_arena scratch; /* Holds the batch that the worker was last given. */
} pq_worker;

/* The first member of each operator. */
typedef struct {
    union {
        pq_relay relay; /* So that pq_relay_start and pq_relay_claim take an operator. */
        struct {
            pq_stream stream;
            pq_stream *input;
        };
    };
    uint8_t *workers;
    size_t worker_stride;
    /* For profiles, once it has run. */
    const char *method; /* What it chose on seeing the data; may be NULL. */
    _Atomic uint64_t held_bytes, spilled_bytes;
} pq_operator;

typedef struct {
    pq_stream_ops ops;
    size_t size, worker_size;
} pq_operator_class;

/* Zeroed. `input` may be NULL. On failure, NULL with PQ_NO_MEMORY in `err`. */
void *pq_operator_new(pq_arena *arena, const pq_operator_class *class, pq_stream *input,
                      const pq_type *schema, pq_error *err);

static inline void *pq_operator_worker(const pq_operator *op, int worker)
{
    return op->workers + (size_t)worker * op->worker_stride;
}

/* Every `close` ends with this one. */
void pq_operator_close(pq_stream *stream);

static inline pq_status pq_stream_next(pq_stream *stream, int worker, pq_batch *batch,
                                       pq_error *err)
{
    *batch = (pq_batch){0};
    return stream->ops->next(stream, worker, batch, err);
}

/* A schema for `count` columns, which the caller then fills through `*fields`. */
pq_status pq_schema_new(pq_arena *arena, size_t count, const pq_type **schema, pq_field **fields,
                        pq_error *err);

static inline pq_field pq_unnamed_field(const pq_type *type)
{
    return (pq_field){.name = "", .type = type, .nullable = true};
}

/* The schema of the first `count` columns. */
static inline pq_type pq_schema_prefix(const pq_type *schema, size_t count)
{
    return (pq_type){.id = PQ_TYPE_STRUCT, .fields = schema->fields, .field_count = count};
}

/* Views as many of a table's rows from `first` as fit in a batch. */
static inline pq_status pq_table_batch(const pq_table *table, size_t first, pq_arena *arena,
                                       pq_batch *batch, pq_error *err)
{
    return pq_table_slice(table, first, PQ_MIN(table->count - first, (size_t)PQ_BATCH_ROWS), arena,
                          batch, err);
}

/* The selected rows of `count` vectors, in any order. */
pq_status pq_vectors_take(const pq_vector *vectors, size_t count, pq_selection rows,
                          pq_arena *arena, const pq_vector **result, pq_error *err);

pq_status pq_vector_nulls(const pq_type *type, size_t count, pq_arena *arena, pq_vector *result,
                          pq_error *err);

static inline bool pq_vector_has_null(const pq_vector *vector, size_t count)
{
    if (vector->form == PQ_CONSTANT) return pq_vector_is_null(vector, 0);
    return vector->validity && pq_bits_count(vector->validity, 0, count) < count;
}

/* Stands for "none" among row and group numbers. */
#define PQ_NO_ROW UINT32_MAX

/* pq_vector_take of a flat vector, where PQ_NO_ROW gives NULL. */
pq_status pq_vector_take_or_null(const pq_vector *vector, const uint32_t *rows, size_t count,
                                 pq_arena *arena, pq_vector *result, pq_error *err);

#endif
