/* Aggregates over frames, in time that does not depend on the frames' size. */
#include "exec/window/functions.h"

static void find_offset_in_range(const pq_window_rows *rows, pq_bound_columns bound, bool is_end,
                                 uint32_t *to)
{
    pq_sort_key direction = rows->spec->order[0];
    direction.column = 0;
    for (uint32_t i = 0, at = 0; i < rows->count; i++) {
        at = PQ_MAX(at, rows->partitions.starts[i]);
        while (at < rows->partitions.ends[i] &&
               pq_order_compare(&direction, 1, &rows->columns[bound.key], rows->rows[at],
                                &rows->columns[bound.value], rows->rows[i]) < is_end)
            at++;
        to[i] = at;
    }
}

static pq_status find_bound(const pq_window_rows *rows, const pq_window_call *call, bool is_end,
                            uint32_t **to, pq_error *err)
{
    const pq_frame_bound *bound = is_end ? &call->frame.end : &call->frame.start;
    if (bound->kind == PQ_BOUND_UNBOUNDED ||
        (bound->kind == PQ_BOUND_CURRENT && call->frame.is_range)) {
        const pq_runs *runs = bound->kind == PQ_BOUND_UNBOUNDED ? &rows->partitions : &rows->peers;
        *to = is_end ? runs->ends : runs->starts;
        return PQ_OK;
    }
    PQ_ARENA_ARRAY(*to, rows->arena, rows->count, err);
    if (call->frame.is_range) {
        find_offset_in_range(rows, is_end ? call->end : call->start, is_end, *to);
        return PQ_OK;
    }
    int64_t offset = bound->kind == PQ_BOUND_OFFSET ? bound->rows : 0;
    offset = PQ_MAX(PQ_MIN(offset, (int64_t)INT32_MAX), (int64_t)-INT32_MAX) + is_end;
    for (size_t i = 0; i < rows->count; i++) {
        int64_t at = PQ_MAX((int64_t)i + offset, (int64_t)rows->partitions.starts[i]);
        (*to)[i] = (uint32_t)PQ_MIN(at, (int64_t)rows->partitions.ends[i]);
    }
    return PQ_OK;
}

/* States that can absorb the state of later rows. Zeroed ones stand for no rows. */
typedef struct {
    size_t size;
    const pq_summary *summary; /* Or else a state is 1 + the position that `call` picks. */
    const pq_expr *call;
    const pq_vector *picked_by;
} monoid;

static inline void absorb(const monoid *of, void *state, const void *later)
{
    if (of->summary) {
        of->summary->merge(state, later);
        return;
    }
    uint64_t *held = state, offered = *(const uint64_t *)later;
    if (offered &&
        (!*held || pq_pick_prefers(of->call, of->picked_by, offered - 1, of->picked_by, *held - 1)))
        *held = offered;
}

static inline void copy_state(size_t size, void *to, const void *from)
{
    for (size_t i = 0; i < size; i += 8)
        pq_store64((uint8_t *)to + i, pq_load64((uint8_t *)from + i));
}

/* A frame is split at a pivot. Before it, each row's state has absorbed those up to the pivot; from
 * it on, rows are absorbed into one tail. When a frame starts past the pivot, the pivot moves to
 * that frame's end, so each row is absorbed at most twice. `states` starts with each row's own. */
static pq_status slide(const monoid *of, const pq_window_rows *rows, pq_runs frames,
                       uint8_t *states, uint8_t *results, pq_error *err)
{
    size_t size = of->size, pivot = 0, tail_end = 0;
    pq_summary_state tail = {0};
    for (size_t i = 0; i < rows->count; i++, results += size) {
        if (i % PQ_BATCH_ROWS == 0) PQ_TRY(pq_check_cancelled(rows->arena->context, err));
        size_t start = frames.starts[i], end = PQ_MAX((size_t)frames.ends[i], start);
        if (start > pivot) {
            pivot = tail_end = start < tail_end ? end : start;
            for (size_t at = pivot; at > start + 1; at--)
                absorb(of, states + (at - 2) * size, states + (at - 1) * size);
            memset(tail, 0, sizeof tail);
        }
        for (; tail_end < end; tail_end++) absorb(of, tail, states + tail_end * size);
        copy_state(size, results, start < pivot ? states + start * size : (uint8_t *)tail);
        if (start < pivot) absorb(of, results, tail);
    }
    return PQ_OK;
}

/* Unbounded frames reach on into the rows that are not in memory. */
static void add_excess(const pq_window_rows *rows, size_t index, const pq_summary *summary,
                       uint8_t *results)
{
    const pq_frame *frame = &rows->spec->calls[index].frame;
    if (frame->start.kind == PQ_BOUND_UNBOUNDED && rows->before.rows)
        for (size_t i = 0; i < rows->partitions.ends[0]; i++)
            summary->merge(results + i * summary->size, rows->before.states[index]);
    if (frame->end.kind == PQ_BOUND_UNBOUNDED && rows->after.rows)
        for (size_t i = rows->partitions.starts[rows->count - 1]; i < rows->count; i++)
            summary->merge(results + i * summary->size, rows->after.states[index]);
}

static pq_status summarize(const pq_window_rows *rows, size_t index, pq_group_rows *input,
                           pq_runs frames, pq_vector *result, pq_error *err)
{
    const pq_expr *call = rows->spec->calls[index].call;
    const pq_summary *summary = pq_summary_of(call);
    uint32_t *positions;
    uint8_t *states, *results;
    PQ_ARENA_ARRAY(positions, rows->arena, rows->count, err);
    PQ_ARENA_NEW(states, rows->arena, rows->count * summary->size, err);
    PQ_ARENA_ARRAY(results, rows->arena, rows->count * summary->size, err);
    for (uint32_t i = 0; i < rows->count; i++) positions[i] = i;
    input->groups = positions;
    summary->update(states, input);
    PQ_TRY(slide(&(monoid){.size = summary->size, .summary = summary}, rows, frames, states,
                 results, err));
    add_excess(rows, index, summary, results);
    /* The frames of rows that are only context are cut short, and must not be found to overflow. */
    memset(results, 0, rows->first_wanted * summary->size);
    memset(results + rows->end_wanted * summary->size, 0,
           (rows->count - rows->end_wanted) * summary->size);
    return pq_summary_finish(call, results, rows->count, rows->arena, result, err);
}

/* For frames that are whole partitions, all in memory: one state serves all rows of each. */
static pq_status summarize_partitions(const pq_window_rows *rows, size_t index,
                                      pq_group_rows *input, pq_vector *result, pq_error *err)
{
    const pq_expr *call = rows->spec->calls[index].call;
    const pq_summary *summary = pq_summary_of(call);
    uint32_t *numbers, count = 0;
    uint8_t *states;
    PQ_ARENA_ARRAY(numbers, rows->arena, rows->count, err);
    for (uint32_t i = 0; i < rows->count; i++) {
        count += rows->partitions.starts[i] == i;
        numbers[i] = count - 1;
    }
    PQ_ARENA_NEW(states, rows->arena, count * summary->size, err);
    input->groups = numbers;
    summary->update(states, input);
    PQ_TRY(pq_summary_finish(call, states, count, rows->arena, result, err));
    return pq_vector_take(result, numbers, rows->count, rows->arena, result, err);
}

static pq_status pick(const pq_window_rows *rows, const pq_expr *call, const pq_group_rows *input,
                      pq_runs frames, pq_vector *result, pq_error *err)
{
    uint64_t *states, *results;
    uint32_t *picked;
    PQ_ARENA_ARRAY(states, rows->arena, rows->count, err);
    PQ_ARENA_ARRAY(results, rows->arena, rows->count, err);
    PQ_ARENA_ARRAY(picked, rows->arena, rows->count, err);
    for (size_t i = 0; i < rows->count; i++) states[i] = pq_row_is_wanted(input, i) ? i + 1 : 0;
    monoid of = {sizeof *states, NULL, call, &input->args[pq_call_arg_count(call) - 1]};
    PQ_TRY(slide(&of, rows, frames, (uint8_t *)states, (uint8_t *)results, err));
    for (size_t i = 0; i < rows->count; i++) picked[i] = (uint32_t)results[i] - 1;
    return pq_vector_take_or_null(&input->args[0], picked, rows->count, rows->arena, result, err);
}

static pq_status pick_nth(const pq_window_rows *rows, const pq_expr *call,
                          const pq_group_rows *input, pq_runs frames, pq_vector *result,
                          pq_error *err)
{
    uint32_t *picked;
    PQ_ARENA_ARRAY(picked, rows->arena, rows->count, err);
    pq_wanted_positions wanted;
    PQ_TRY(pq_list_wanted(rows, input->wanted, &wanted, err));
    for (size_t i = 0; i < rows->count; i++) {
        pq_int128 at = wanted.before[frames.starts[i]] + call->args[1]->value.integer - 1;
        picked[i] = at < wanted.before[frames.ends[i]] ? wanted.positions[at] : PQ_NO_ROW;
    }
    return pq_vector_take_or_null(&input->args[0], picked, rows->count, rows->arena, result, err);
}

/* Each frame's values are a span of the wanted rows, so the lists overlap instead of copying. */
static pq_status collect(const pq_window_rows *rows, const pq_expr *call,
                         const pq_group_rows *input, pq_runs frames, pq_vector *result,
                         pq_error *err)
{
    pq_wanted_positions wanted;
    pq_span *spans;
    pq_vector *elements;
    PQ_TRY(pq_list_wanted(rows, input->wanted, &wanted, err));
    PQ_ARENA_ARRAY(spans, rows->arena, rows->count, err);
    PQ_ARENA_ARRAY(elements, rows->arena, 1, err);
    for (size_t i = 0; i < rows->count; i++) {
        uint32_t start = wanted.before[frames.starts[i]], end = wanted.before[frames.ends[i]];
        spans[i] = (pq_span){start, PQ_MAX(end, start) - start};
    }
    uint32_t count = wanted.before[rows->count];
    PQ_TRY(pq_vector_take(&input->args[0], wanted.positions, count, rows->arena, elements, err));
    pq_vector lists = {.values = spans, .entry_count = count, .children = elements};
    return pq_collection_finish(call, &lists, rows->count, rows->arena, result, err);
}

pq_status pq_window_compute_framed(const pq_window_rows *rows, size_t index, pq_vector *result,
                                   pq_error *err)
{
    const pq_window_call *call = &rows->spec->calls[index];
    pq_runs frames;
    PQ_TRY(find_bound(rows, call, false, &frames.starts, err));
    PQ_TRY(find_bound(rows, call, true, &frames.ends, err));

    pq_vector sorted[PQ_MAX_AGGREGATE_ARGS + 1];
    pq_call_columns places = {{0, 1}, call->columns.has_filter, PQ_MAX_AGGREGATE_ARGS};
    for (size_t i = 0; i < pq_call_arg_count(call->call); i++)
        PQ_TRY(pq_vector_take(&rows->columns[call->columns.args[i]], rows->rows, rows->count,
                              rows->arena, &sorted[i], err));
    if (places.has_filter)
        PQ_TRY(pq_vector_take(&rows->columns[call->columns.filter], rows->rows, rows->count,
                              rows->arena, &sorted[places.filter], err));
    pq_group_rows input = {.count = rows->count};
    PQ_TRY(pq_call_prepare_rows(call->call, sorted, &places, rows->arena, &input, err));

    pq_aggregate_id id = call->call->aggregate.id;
    if (id == PQ_AGG_NTH_VALUE) return pick_nth(rows, call->call, &input, frames, result, err);
    if (id >= PQ_AGG_PERCENTILE) return collect(rows, call->call, &input, frames, result, err);
    if (!pq_summary_of(call->call)) return pick(rows, call->call, &input, frames, result, err);
    if (frames.starts == rows->partitions.starts && frames.ends == rows->partitions.ends &&
        !rows->before.rows && !rows->after.rows)
        return summarize_partitions(rows, index, &input, result, err);
    return summarize(rows, index, &input, frames, result, err);
}
