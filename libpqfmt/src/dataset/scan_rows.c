/* Reads a batch. Each filter reads its columns for just the rows that the ones before it left, and
 * the other columns are read last, so a page in which no row survives is never decompressed.
 *
 * Rows are filtered a window at a time. Where few survive, those of many windows are stashed and
 * make one batch. That spares the operators many tiny batches, and the other columns are then read
 * one after another, so a wide table needs the buffers of only one. */
#include "base/tasks.h"
#include "dataset/scan_state.h"
#include "vector/mask.h"

enum { WINDOWS_BETWEEN_SORTS = 8 };

/* A stash starts at a window with few survivors. It ends soon enough for a LIMIT. */
enum { FEW_SURVIVORS = 64, FULL_STASH = 512, MOST_STASHED_WINDOWS = 64 };

/* Decoding this many values takes far longer than starting a thread. */
enum { HEAVY_BATCH_VALUES = 1 << 20 };

/* A hint that passes more than this share of a batch's worth of rows takes a rest. Each rest in a
 * row is twice as long, so a useless one costs little, and on clustered rows one is soon back. */
#define USELESS_SHARE 0.85
enum { LONGEST_REST = 64 }; /* Windows. */

typedef struct {
    pq_scan_worker *worker;
    uint64_t first_row;
    pq_selection rows;
} reading;

static pq_status load(const reading *self, size_t slot, pq_arena *arena, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    if (worker->slot_states[slot].is_loaded) return PQ_OK;
    pq_field_reader *reader;
    PQ_TRY(pq_scan_reader(worker, slot, &reader, err));
    worker->slot_states[slot].is_loaded = true;
    if (reader)
        return pq_field_read(reader, self->first_row, self->rows, arena, &worker->vectors[slot],
                             err);
    pq_value value = pq_scan_constant(worker, slot);
    return pq_vector_constant(worker->slots[slot].column.type, &value, self->rows.count, arena,
                              &worker->vectors[slot], err);
}

/* The test's verdict is PQ_SOME, so its operands' are too, or else do not affect it. */
static pq_status test_rows(const reading *self, size_t test, uint8_t *restrict mask, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    pq_test_state *state = &worker->test_states[test];
    size_t count = self->rows.count, slot = worker->tests[test].slot;
    if (state->filter->kind == PQ_FILTER_LEAF) {
        PQ_TRY(load(self, slot, &worker->batch_arena, err));
        return pq_leaf_test_rows(state->filter, &worker->vectors[slot], count, &state->memo, mask,
                                 err);
    }
    bool is_and = state->filter->kind == PQ_FILTER_AND;
    uint8_t *operand;
    PQ_ARENA_ARRAY(operand, &worker->batch_arena, count, err);
    memset(mask, is_and, count);
    for (size_t i = test + 1; i < worker->tests[test].end; i = worker->tests[i].end) {
        if (worker->test_states[i].verdict != PQ_SOME) continue;
        PQ_TRY(test_rows(self, i, operand, err));
        if (is_and)
            for (size_t row = 0; row < count; row++) mask[row] &= operand[row];
        else
            for (size_t row = 0; row < count; row++) mask[row] |= operand[row];
        if (!memchr(mask, is_and, count)) break;
    }
    return PQ_OK;
}

/* Keeps `count` of the rows, by their positions among the current ones. */
static pq_status narrow(reading *self, uint32_t *positions, size_t count, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    for (size_t slot = 0; count && slot < worker->slot_count; slot++)
        if (worker->slot_states[slot].is_loaded && worker->slots[slot].uses > 1)
            PQ_TRY(pq_vector_take(&worker->vectors[slot], positions, count, &worker->batch_arena,
                                  &worker->vectors[slot], err));
    for (size_t i = 0; self->rows.rows && i < count; i++)
        positions[i] = self->rows.rows[positions[i]];
    self->rows = (pq_selection){positions, count};
    return PQ_OK;
}

static void record(pq_scan_worker *worker, pq_conjunct *conjunct, size_t rows_in, size_t rows_out)
{
    conjunct->rows_in += (double)rows_in;
    conjunct->rows_out += (double)rows_out;
    conjunct->trial_in += rows_in;
    conjunct->trial_out += rows_out;
    if (!worker->tests[conjunct->test].is_hint || conjunct->trial_in < PQ_BATCH_ROWS) return;
    bool is_useless = (double)conjunct->trial_out > USELESS_SHARE * (double)conjunct->trial_in;
    conjunct->rest = is_useless ? PQ_MIN(PQ_MAX(2 * conjunct->rest, 1), LONGEST_REST) : 0;
    conjunct->rest_left = conjunct->rest;
    conjunct->trial_in = conjunct->trial_out = 0;
    if (is_useless) worker->scan->hints_dropped[conjunct->test] = true;
}

static pq_status apply(reading *self, pq_conjunct *conjunct, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    if (conjunct->rest_left) {
        conjunct->rest_left--;
        return PQ_OK;
    }
    size_t count = self->rows.count;
    uint8_t mask[PQ_BATCH_ROWS];
    uint32_t *positions;
    PQ_TRY(test_rows(self, conjunct->test, mask, err));
    PQ_ARENA_ARRAY(positions, &worker->batch_arena, count, err);
    size_t kept = pq_mask_to_rows(mask, count, positions);
    record(worker, conjunct, count, kept);
    return kept < count ? narrow(self, positions, kept, err) : PQ_OK;
}

/* The bytes that a row takes stand for the cost of testing it. Unlike times, they are the same in
 * every run. */
static pq_status weigh(pq_scan_worker *worker, pq_conjunct *conjunct, pq_error *err)
{
    conjunct->rows_in /= 2;
    conjunct->rows_out /= 2;
    conjunct->cost = 0;
    for (size_t i = conjunct->test; i < worker->tests[conjunct->test].end; i++) {
        const pq_test_state *state = &worker->test_states[i];
        if (state->verdict != PQ_SOME || state->filter->kind != PQ_FILTER_LEAF) continue;
        pq_cursor *cursor;
        PQ_TRY(pq_scan_cursor(worker, worker->tests[i].slot, &cursor, err));
        const pq_chunk *chunk = cursor ? pq_cursor_chunk(cursor) : NULL;
        conjunct->cost += 2;
        if (chunk)
            conjunct->cost +=
                (double)chunk->column.meta_data.total_uncompressed_size / (double)chunk->rows;
    }
    return PQ_OK;
}

/* A test that has seen no rows is taken to remove half. */
static double cost_per_row_removed(const pq_conjunct *conjunct)
{
    return conjunct->cost * (conjunct->rows_in + 2) / (conjunct->rows_in - conjunct->rows_out + 1);
}

/* They are nearly in order already. */
static void sort_conjuncts(pq_conjunct *conjuncts, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        pq_conjunct moved = conjuncts[i];
        size_t to = i;
        for (; to && cost_per_row_removed(&conjuncts[to - 1]) > cost_per_row_removed(&moved); to--)
            conjuncts[to] = conjuncts[to - 1];
        conjuncts[to] = moved;
    }
}

static reading take_rows(pq_scan_worker *worker, size_t most)
{
    pq_key_set *rows = &worker->rows;
    uint64_t first = PQ_MAX(worker->next_row, (uint64_t)rows->cuts[0].integer);
    uint64_t end = (uint64_t)rows->cuts[1].integer;
    worker->next_row = PQ_MIN(first + most, end);
    if (worker->next_row == end) {
        rows->cuts += 2;
        rows->count -= 2;
    }
    return (reading){worker, first, {.count = worker->next_row - first}};
}

static pq_status filter_window(pq_scan_worker *worker, size_t most, reading *window, pq_error *err)
{
    for (size_t i = 0; !worker->window_count && i < worker->conjunct_count; i++)
        PQ_TRY(weigh(worker, &worker->conjuncts[i], err));
    if (worker->window_count++ % WINDOWS_BETWEEN_SORTS < 2)
        sort_conjuncts(worker->conjuncts, worker->conjunct_count);
    pq_arena_reset(&worker->batch_arena);
    for (size_t slot = 0; slot < worker->slot_count; slot++)
        worker->slot_states[slot].is_loaded = false;

    *window = take_rows(worker, most);
    for (size_t i = 0; i < worker->conjunct_count && window->rows.count; i++)
        if (worker->test_states[worker->conjuncts[i].test].verdict == PQ_SOME)
            PQ_TRY(apply(window, &worker->conjuncts[i], err));
    return PQ_OK;
}

static pq_status stash_column(const reading *window, size_t slot, pq_arena *arena, pq_error *err)
{
    pq_scan_worker *worker = window->worker;
    PQ_TRY(load(window, slot, arena, err));
    return pq_stash_append(&worker->slot_states[slot].stash, &worker->vectors[slot],
                           window->rows.count, err);
}

/* Cursors only move forward, so a column that a filter reads too cannot wait. */
static bool can_wait(const pq_scan_worker *worker, size_t slot)
{
    return worker->slots[slot].uses == 1;
}

/* Makes the window outlast the next one. */
static pq_status stash_window(reading *window, pq_error *err)
{
    pq_scan_worker *worker = window->worker;
    for (size_t slot = 0; slot < worker->scan->schema.field_count; slot++)
        if (!can_wait(worker, slot)) PQ_TRY(stash_column(window, slot, &worker->batch_arena, err));
    if (!window->rows.rows) return PQ_OK;
    uint32_t *rows;
    PQ_ARENA_ARRAY(rows, &worker->stash_arena, window->rows.count, err);
    window->rows.rows = memcpy(rows, window->rows.rows, window->rows.count * sizeof *rows);
    return PQ_OK;
}

static pq_status stash_waiting_column(const reading *windows, size_t count, size_t slot,
                                      pq_arena *arena, pq_error *err)
{
    pq_scan_worker *worker = windows->worker;
    for (size_t i = 0; i < count; i++) {
        pq_arena_reset(arena);
        worker->slot_states[slot].is_loaded = false;
        PQ_TRY(stash_column(&windows[i], slot, arena, err));
    }
    /* After the row group's last rows, the next column may have this one's buffers. */
    pq_stash *stash = &worker->slot_states[slot].stash;
    if (worker->rows.count || stash->codes.count > FEW_SURVIVORS) return PQ_OK;
    PQ_TRY(pq_stash_detach(stash, err));
    pq_scan_drop_reader(worker, slot);
    return PQ_OK;
}

/* The rows of a batch, whose output columns are yet to be read. */
typedef struct {
    const reading *windows;
    size_t window_count, row_count;
    bool is_stashed;
} output;

static pq_status read_lane(const output *self, size_t lane, pq_error *err)
{
    pq_scan_worker *worker = self->windows->worker;
    pq_arena *arena = &worker->lanes[lane].arena;
    pq_arena_reset(arena);
    size_t end = pq_scan_lane_start(worker->scan, lane + 1);
    for (size_t slot = pq_scan_lane_start(worker->scan, lane); slot < end; slot++) {
        if (!self->is_stashed) {
            PQ_TRY(load(self->windows, slot, arena, err));
            continue;
        }
        if (can_wait(worker, slot))
            PQ_TRY(stash_waiting_column(self->windows, self->window_count, slot, arena, err));
        worker->vectors[slot] = pq_stash_view(&worker->slot_states[slot].stash);
    }
    return PQ_OK;
}

static pq_status run_lane(void *self, const pq_task *task, pq_error *err)
{
    return read_lane(self, task->number, err);
}

/* A row group's first batch loads a page of every column. Later ones mostly just decode. */
static pq_status read_output(output self, pq_error *err)
{
    pq_scan_worker *worker = self.windows->worker;
    const pq_scan *scan = worker->scan;
    size_t columns = scan->schema.field_count;
    bool is_heavy = !worker->has_read_output || columns * self.row_count >= HEAVY_BATCH_VALUES;
    worker->has_read_output = true;
    if (scan->lane_count > 1 && is_heavy) {
        for (size_t slot = 0; slot < columns; slot++) PQ_TRY(pq_scan_bind(worker, slot, err));
        return pq_parallel(scan->stream.context, scan->lane_count, run_lane, &self, err);
    }
    for (size_t lane = 0; lane < scan->lane_count; lane++) PQ_TRY(read_lane(&self, lane, err));
    return PQ_OK;
}

static pq_status read_stashing(reading first, size_t *row_count, pq_error *err)
{
    pq_scan_worker *worker = first.worker;
    reading windows[MOST_STASHED_WINDOWS] = {first};
    size_t count = 0;
    *row_count = 0;
    pq_arena_reset(&worker->stash_arena);
    for (size_t slot = 0; slot < worker->scan->schema.field_count; slot++)
        pq_stash_clear(&worker->slot_states[slot].stash);
    for (size_t filtered = 1;; filtered++) {
        *row_count += windows[count].rows.count;
        if (windows[count].rows.count) PQ_TRY(stash_window(&windows[count++], err));
        if (!worker->rows.count || *row_count >= FULL_STASH || filtered == MOST_STASHED_WINDOWS)
            break;
        PQ_TRY(filter_window(worker, PQ_BATCH_ROWS - *row_count, &windows[count], err));
    }
    return read_output((output){windows, count, *row_count, .is_stashed = true}, err);
}

/* A row group of one window has nothing to gather, and its buffers are small. */
static bool starts_stash(const reading *window)
{
    const pq_scan_worker *worker = window->worker;
    return window->rows.rows && window->rows.count && window->rows.count <= FEW_SURVIVORS &&
           worker->file.metadata.row_groups.items[worker->group].num_rows > PQ_BATCH_ROWS;
}

pq_status pq_scan_read(pq_scan_worker *worker, pq_batch *batch, pq_error *err)
{
    reading window;
    PQ_TRY(filter_window(worker, PQ_BATCH_ROWS, &window, err));
    size_t count = window.rows.count;
    if (starts_stash(&window))
        PQ_TRY(read_stashing(window, &count, err));
    else if (count)
        PQ_TRY(read_output((output){&window, 1, count, .is_stashed = false}, err));
    worker->profile.rows_out += count;
    *batch = (pq_batch){worker->vectors, count};
    return PQ_OK;
}
