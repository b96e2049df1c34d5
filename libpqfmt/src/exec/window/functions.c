/* The window functions that have no frame: ranks, LAG and LEAD. */
#include "exec/window/functions.h"

#include "exec/hashing/keys.h"

static int32_t ntile(int64_t index, int64_t size, int64_t tiles)
{
    int64_t small = size / tiles, large_tiles = size % tiles, in_large = large_tiles * (small + 1);
    if (index < in_large) return (int32_t)(index / (small + 1) + 1);
    return (int32_t)(large_tiles + (index - in_large) / small + 1);
}

static uint64_t rows_before(const pq_window_rows *rows, size_t position)
{
    return rows->partitions.starts[position] ? 0 : rows->before.rows;
}

/* Where a position is in its whole partition, from 0. `of` is any position in that partition. */
static uint64_t place_of(const pq_window_rows *rows, size_t of, size_t position)
{
    return position - rows->partitions.starts[of] + rows_before(rows, of);
}

static uint64_t partition_size(const pq_window_rows *rows, size_t of)
{
    size_t end = rows->partitions.ends[of];
    return place_of(rows, of, end) + (end == rows->count ? rows->after.rows : 0);
}

static void number_rows(const pq_window_rows *rows, const pq_expr *call, int32_t *restrict to)
{
    const uint32_t *starts = rows->partitions.starts, *peers = rows->peers.starts;
    size_t count = rows->count;
    switch (call->aggregate.id) {
    case PQ_AGG_ROW_NUMBER:
        for (size_t i = 0; i < count; i++) to[i] = (int32_t)(place_of(rows, i, i) + 1);
        break;
    case PQ_AGG_RANK:
        for (size_t i = 0; i < count; i++) to[i] = (int32_t)(place_of(rows, i, peers[i]) + 1);
        break;
    case PQ_AGG_DENSE_RANK:
        for (size_t i = 0, rank = rows->before.peer_groups; i < count; i++) {
            rank = (i && starts[i] == i ? 0 : rank) + (peers[i] == i);
            to[i] = (int32_t)rank;
        }
        break;
    default:
        for (size_t i = 0; i < count; i++)
            to[i] = ntile((int64_t)place_of(rows, i, i), (int64_t)partition_size(rows, i),
                          (int64_t)call->args[0]->value.integer);
    }
}

static void distribute_rows(const pq_window_rows *rows, pq_aggregate_id id, double *to)
{
    for (size_t i = 0; i < rows->count; i++) {
        double size = (double)partition_size(rows, i);
        to[i] = id == PQ_AGG_CUME_DIST ? (double)place_of(rows, i, rows->peers.ends[i]) / size
                : size > 1 ? (double)place_of(rows, i, rows->peers.starts[i]) / (size - 1)
                           : 0;
    }
}

/* Takes rows of two vectors, numbered as if one followed the other. */
static pq_status take_of_both(const pq_window_rows *rows, pq_column *both, const pq_vector *first,
                              const pq_vector *second, const uint32_t *sources, pq_vector *result,
                              pq_error *err)
{
    PQ_TRY(pq_column_init(both, rows->arena->context, first->type, err));
    PQ_TRY(pq_column_append(both, first, (pq_selection){.count = rows->count}, err));
    PQ_TRY(pq_column_append(both, second, (pq_selection){.count = rows->count}, err));
    pq_vector view = pq_column_view(both);
    return pq_vector_take(&view, sources, rows->count, rows->arena, result, err);
}

pq_status pq_list_wanted(const pq_window_rows *rows, const uint64_t *wanted,
                         pq_wanted_positions *list, pq_error *err)
{
    PQ_ARENA_ARRAY(list->positions, rows->arena, rows->count, err);
    PQ_ARENA_ARRAY(list->before, rows->arena, rows->count + 1, err);
    uint32_t count = 0;
    for (uint32_t i = 0; i < rows->count; i++) {
        list->before[i] = count;
        list->positions[count] = i;
        count += !wanted || pq_bit_get(wanted, i);
    }
    list->before[rows->count] = count;
    return PQ_OK;
}

/* The position `step` values away, passing over NULLs; outside the rows if there is none. */
static int64_t step_over_nulls(const pq_wanted_positions *values, size_t count, size_t from,
                               int64_t step)
{
    int64_t index = step < 0 ? values->before[from] + step : values->before[from + 1] + step - 1;
    return index >= 0 && index < values->before[count] ? (int64_t)values->positions[index] : -1;
}

static pq_status shift_rows(const pq_window_rows *rows, size_t index, pq_vector *result,
                            pq_error *err)
{
    const pq_window_call *call = &rows->spec->calls[index];
    pq_int128 offset = call->call->args[1]->value.integer;
    if (call->call->aggregate.id == PQ_AGG_LAG) offset = -offset;
    int64_t step = (int64_t)PQ_MAX(PQ_MIN(offset, (pq_int128)INT32_MAX), (pq_int128)-INT32_MAX);
    bool has_default = !pq_expr_is_null(call->call->args[2]);
    const pq_vector *values = &rows->columns[call->columns.args[0]];
    pq_wanted_positions with_values = {0};
    if (step && values->validity && pq_call_skips_null(call->call, 0)) {
        uint64_t *validity;
        PQ_ARENA_NEW(validity, rows->arena, pq_bit_words(rows->count), err);
        pq_gather_bits(values->validity, rows->rows, rows->count, validity, 0);
        PQ_TRY(pq_list_wanted(rows, validity, &with_values, err));
    }
    uint32_t *sources;
    PQ_ARENA_ARRAY(sources, rows->arena, rows->count, err);
    for (size_t i = 0; i < rows->count; i++) {
        int64_t from = with_values.before ? step_over_nulls(&with_values, rows->count, i, step)
                                          : (int64_t)i + step;
        bool inside = (from >= rows->partitions.starts[i]) & (from < rows->partitions.ends[i]);
        uint32_t row = rows->rows[inside ? (size_t)from : i];
        sources[i] = inside ? row : has_default ? row + (uint32_t)rows->count : PQ_NO_ROW;
    }
    if (!has_default)
        return pq_vector_take_or_null(values, sources, rows->count, rows->arena, result, err);
    return take_of_both(rows, &rows->kept[index], values, &rows->columns[call->columns.args[1]],
                        sources, result, err);
}

pq_status pq_window_compute(const pq_window_rows *rows, size_t call, pq_vector *result,
                            pq_error *err)
{
    const pq_expr *expr = rows->spec->calls[call].call;
    pq_aggregate_id id = expr->aggregate.id;
    PQ_TRY(pq_check_cancelled(rows->arena->context, err));
    if (pq_call_has_frame(expr)) return pq_window_compute_framed(rows, call, result, err);
    if (id == PQ_AGG_LAG || id == PQ_AGG_LEAD) return shift_rows(rows, call, result, err);
    void *values = pq_arena_alloc(rows->arena, rows->count, pq_type_width(expr->type), err);
    if (!values) return PQ_NO_MEMORY;
    *result = (pq_vector){.type = expr->type, .values = values};
    if (id == PQ_AGG_PERCENT_RANK || id == PQ_AGG_CUME_DIST) {
        distribute_rows(rows, id, values);
        return PQ_OK;
    }
    if (partition_size(rows, 0) > INT32_MAX)
        return PQ_FAIL(err, PQ_LIMIT, "a ranked window partition has over 2^31 rows");
    number_rows(rows, expr, values);
    return PQ_OK;
}

bool pq_window_needs_peers(const pq_window_spec *spec)
{
    for (size_t i = 0; i < spec->call_count; i++) {
        const pq_window_call *call = &spec->calls[i];
        pq_aggregate_id id = call->call->aggregate.id;
        bool ends_at_peers = call->frame.is_range && (call->frame.start.kind == PQ_BOUND_CURRENT ||
                                                      call->frame.end.kind == PQ_BOUND_CURRENT);
        if (pq_call_has_frame(call->call) ? ends_at_peers
                                          : id >= PQ_AGG_RANK && id <= PQ_AGG_CUME_DIST)
            return true;
    }
    return false;
}

pq_status pq_window_match(const pq_window_spec *spec, bool of_order, const pq_vector *a,
                          const uint32_t *a_rows, const pq_vector *b, const uint32_t *b_rows,
                          size_t count, pq_arena *scratch, uint8_t *same, pq_error *err)
{
    uint8_t *equal;
    PQ_ARENA_ARRAY(equal, scratch, count, err);
    for (size_t k = 0; k < (of_order ? spec->order_count : spec->key_count); k++) {
        size_t column = of_order ? spec->order[k].column : k;
        pq_keys_match(&a[column], a_rows, &b[column], b_rows, 1, count, equal);
        for (size_t i = 0; i < count; i++) same[i] &= equal[i];
    }
    return PQ_OK;
}
