/* The window functions that have no frame: ranks, LAG and LEAD. */
#include "exec/window/functions.h"

static int32_t ntile(int64_t index, int64_t size, int64_t tiles)
{
    int64_t small = size / tiles, large_tiles = size % tiles, in_large = large_tiles * (small + 1);
    if (index < in_large) return (int32_t)(index / (small + 1) + 1);
    return (int32_t)(large_tiles + (index - in_large) / small + 1);
}

static void number_rows(const pq_window_rows *rows, const pq_expr *call, int32_t *restrict to)
{
    const uint32_t *starts = rows->partitions.starts, *peers = rows->peers.starts;
    uint32_t count = (uint32_t)rows->count;
    switch (call->aggregate.id) {
    case PQ_AGG_ROW_NUMBER:
        for (uint32_t i = 0; i < count; i++) to[i] = (int32_t)(i - starts[i] + 1);
        break;
    case PQ_AGG_RANK:
        for (uint32_t i = 0; i < count; i++) to[i] = (int32_t)(peers[i] - starts[i] + 1);
        break;
    case PQ_AGG_DENSE_RANK:
        for (uint32_t i = 0, rank = 0; i < count; i++) {
            rank = (starts[i] == i ? 0 : rank) + (peers[i] == i);
            to[i] = (int32_t)rank;
        }
        break;
    default:
        for (uint32_t i = 0; i < count; i++)
            to[i] = ntile(i - starts[i], rows->partitions.ends[i] - starts[i],
                          (int64_t)call->args[0]->value.integer);
    }
}

static void distribute_rows(const pq_window_rows *rows, pq_aggregate_id id, double *to)
{
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t start = rows->partitions.starts[i], size = rows->partitions.ends[i] - start;
        to[i] = id == PQ_AGG_CUME_DIST ? (double)(rows->peers.ends[i] - start) / size
                : size > 1             ? (double)(rows->peers.starts[i] - start) / (size - 1)
                                       : 0;
    }
}

/* Takes rows of two vectors, numbered as if one followed the other. */
static pq_status take_of_both(const pq_window_rows *rows, const pq_vector *first,
                              const pq_vector *second, const uint32_t *sources, pq_vector *result,
                              pq_error *err)
{
    pq_column *both = &rows->kept[0];
    PQ_TRY(pq_column_init(both, rows->arena->context, first->type, err));
    PQ_TRY(pq_column_append(both, first, (pq_selection){.count = rows->count}, err));
    PQ_TRY(pq_column_append(both, second, (pq_selection){.count = rows->count}, err));
    pq_vector view = pq_column_view(both);
    return pq_vector_take(&view, sources, rows->count, rows->arena, result, err);
}

static pq_status shift_rows(const pq_window_rows *rows, const pq_window_call *call,
                            pq_vector *result, pq_error *err)
{
    pq_int128 offset = call->call->args[1]->value.integer;
    if (call->call->aggregate.id == PQ_AGG_LAG) offset = -offset;
    int64_t step = (int64_t)PQ_MAX(PQ_MIN(offset, (pq_int128)INT32_MAX), (pq_int128)-INT32_MAX);
    bool has_default = !pq_expr_is_null(call->call->args[2]);
    uint32_t *sources;
    PQ_ARENA_ARRAY(sources, rows->arena, rows->count, err);
    for (size_t i = 0; i < rows->count; i++) {
        int64_t from = (int64_t)i + step;
        bool inside = (from >= rows->partitions.starts[i]) & (from < rows->partitions.ends[i]);
        uint32_t row = rows->rows[inside ? (size_t)from : i];
        sources[i] = inside ? row : has_default ? row + (uint32_t)rows->count : PQ_NO_ROW;
    }
    const pq_vector *values = &rows->columns[call->columns.args[0]];
    if (!has_default)
        return pq_vector_take_or_null(values, sources, rows->count, rows->arena, result, err);
    return take_of_both(rows, values, &rows->columns[call->columns.args[1]], sources, result, err);
}

pq_status pq_window_compute(const pq_window_rows *rows, const pq_window_call *call,
                            pq_vector *result, pq_error *err)
{
    pq_aggregate_id id = call->call->aggregate.id;
    if (id < PQ_AGG_ROW_NUMBER || id == PQ_AGG_NTH_VALUE)
        return pq_window_compute_framed(rows, call, result, err);
    if (id == PQ_AGG_LAG || id == PQ_AGG_LEAD) return shift_rows(rows, call, result, err);
    void *values = pq_arena_alloc(rows->arena, rows->count, pq_type_width(call->call->type), err);
    if (!values) return PQ_NO_MEMORY;
    if (id == PQ_AGG_PERCENT_RANK || id == PQ_AGG_CUME_DIST)
        distribute_rows(rows, id, values);
    else
        number_rows(rows, call->call, values);
    *result = (pq_vector){.type = call->call->type, .values = values};
    return PQ_OK;
}
