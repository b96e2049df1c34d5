/* Decides which rows of a row group to read.
 *
 * Each test starts at PQ_SOME. The ways to skip are asked in order of cost, each about just the
 * leaves that are still undecided, so `a = 1 OR b = 2` is ruled out when statistics exclude one arm
 * and a Bloom filter the other. A test that ends at PQ_ALL costs the rows nothing. */
#include "dataset/scan_state.h"
#include "format/zones.h"
#include "vector/cast.h"

typedef struct {
    pq_scan_worker *worker;
    uint64_t rows;
    pq_skip skip, last; /* The one being asked, and the last to ask. */
    bool is_silent;
} pruning;

static pq_status report(const pruning *self, pq_finding finding, pq_error *err)
{
    const pq_scan_worker *worker = self->worker;
    const pq_scan_options *options = &worker->scan->options;
    if (!options->observe || self->is_silent) return PQ_OK;
    finding.file = worker->task.file;
    finding.row_group = worker->group;
    finding.skip = self->skip;
    return options->observe(options->observer, &finding, err);
}

static pq_status judge_bounds(const pruning *self, const pq_filter *leaf, const pq_bounds *bounds,
                              pq_verdict *verdict, pq_error *err)
{
    *verdict = pq_leaf_judge(leaf, bounds);
    return report(
        self, (pq_finding){.column = &leaf->column, .verdict = *verdict, .bounds = bounds}, err);
}

static pq_status chunk_bounds(pq_scan_worker *worker, const pq_filter *leaf, const pq_chunk *chunk,
                              pq_bounds *bounds, pq_error *err)
{
    *bounds = pq_scan_may_skip(worker->scan, PQ_SKIP_STATS) ? pq_chunk_bounds(chunk)
                                                            : pq_bounds_unknown(chunk->leaf);
    return pq_bounds_widen(chunk->leaf, leaf->column.type, &worker->group_arena, bounds, err);
}

/* Puts values in the file's own type, dropping those that it cannot hold. One that is rounded on
 * the way is probed for in vain, which is safe. */
static pq_status narrow_values(const pq_type *from, const pq_type *to, pq_arena *arena,
                               pq_value *values, size_t *count, pq_error *err)
{
    if (pq_type_equal(from, to) ||
        (pq_type_storage(from) == PQ_STORAGE_STRING && pq_type_storage(to) == PQ_STORAGE_STRING))
        return PQ_OK;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        pq_value wide = values[i];
        PQ_TRY(pq_value_cast(from, &wide, to, PQ_CAST_TRY, arena, &values[kept], err));
        kept += !values[kept].is_null;
    }
    *count = kept;
    return PQ_OK;
}

pq_status pq_scan_list_probes(pq_scan_worker *worker, const pq_filter *leaf, const pq_chunk *chunk,
                              pq_value values[PQ_MOST_BLOOM_PROBES], size_t *count, pq_error *err)
{
    const pq_type *stored = chunk->leaf->type, *type = leaf->column.type;
    pq_bounds bounds;
    size_t listed;
    *count = SIZE_MAX;
    if (!pq_bloom_is_usable(chunk) ||
        !(pq_type_equal(stored, type) || pq_cast_is_lossless(stored, type)))
        return PQ_OK;
    PQ_TRY(chunk_bounds(worker, leaf, chunk, &bounds, err));
    if (!pq_leaf_list_values(leaf, &bounds, values, PQ_MOST_BLOOM_PROBES, &listed)) return PQ_OK;
    *count = listed;
    return narrow_values(type, stored, &worker->group_arena, values, count, err);
}

static pq_status ask_bloom(const pruning *self, const pq_filter *leaf, const pq_chunk *chunk,
                           pq_finding *finding, pq_error *err)
{
    pq_value values[PQ_MOST_BLOOM_PROBES];
    size_t count;
    PQ_TRY(pq_scan_list_probes(self->worker, leaf, chunk, values, &count, err));
    if (count == SIZE_MAX) return PQ_OK;
    bool maybe = false;
    if (count)
        PQ_TRY(pq_bloom_probe(chunk, values, count, &self->worker->group_arena, &maybe, err));
    finding->total = count;
    finding->verdict = maybe ? PQ_SOME : PQ_NONE;
    return PQ_OK;
}

static pq_status ask_dictionary(const pruning *self, pq_test_state *state, pq_cursor *cursor,
                                pq_finding *finding, pq_error *err)
{
    const pq_filter *leaf = state->filter;
    const pq_chunk *chunk = pq_cursor_chunk(cursor);
    if (leaf->test.kind == PQ_TEST_CONSTANT || !pq_chunk_is_all_dictionary(chunk) ||
        !pq_type_equal(chunk->leaf->type, leaf->column.type))
        return PQ_OK;
    pq_vector dictionary;
    PQ_TRY(pq_cursor_dictionary(cursor, &dictionary, err));
    if (!dictionary.entry_count) return PQ_OK;
    size_t passing;
    pq_bounds bounds;
    PQ_TRY(pq_leaf_test_dictionary(leaf, &dictionary, &state->memo, &passing, err));
    PQ_TRY(chunk_bounds(self->worker, leaf, chunk, &bounds, err));
    finding->total = dictionary.entry_count;
    finding->left = passing;
    bool null_passes = leaf->on_null == PQ_IS_TRUE;
    if (!passing && !(bounds.may_have_null && null_passes)) finding->verdict = PQ_NONE;
    if (passing == dictionary.entry_count && (!bounds.may_have_null || null_passes))
        finding->verdict = PQ_ALL;
    return PQ_OK;
}

static pq_status ask_leaf(const pruning *self, size_t slot, pq_test_state *state, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    const pq_filter *leaf = state->filter;
    const pq_dataset *dataset = worker->scan->dataset;
    bool is_stored = dataset->origins[leaf->column.index].is_stored;
    pq_bounds bounds;
    if (self->skip == PQ_SKIP_PARTITION) {
        if (leaf->column.depth ||
            !pq_dataset_listed_bounds(dataset, worker->task.file, leaf->column.index, &bounds))
            return PQ_OK;
        PQ_TRY(judge_bounds(self, leaf, &bounds, &state->verdict, err));
        /* A manifest's bounds are trusted to save a read, but the footer's can save the test. */
        if (is_stored) state->verdict = PQ_MIN(state->verdict, PQ_SOME);
        if (state->verdict != PQ_SOME ||
            !pq_scan_misses_bucket(dataset, worker->task.file, leaf, &bounds))
            return PQ_OK;
        state->verdict = PQ_NONE;
        return report(self, (pq_finding){.column = &leaf->column, .verdict = PQ_NONE}, err);
    }
    pq_field_reader *reader;
    PQ_TRY(pq_scan_reader(worker, slot, &reader, err));
    if (!reader) {
        if (self->skip != PQ_SKIP_STATS || !is_stored) return PQ_OK;
        bounds = pq_bounds_of_constant(leaf->column.type, pq_scan_constant(worker, slot));
        return judge_bounds(self, leaf, &bounds, &state->verdict, err);
    }
    pq_cursor *cursor;
    PQ_TRY(pq_field_reader_cursor(reader, &cursor, err));
    if (!cursor) return PQ_OK;
    if (self->skip == PQ_SKIP_STATS) {
        PQ_TRY(chunk_bounds(worker, leaf, pq_cursor_chunk(cursor), &bounds, err));
        return judge_bounds(self, leaf, &bounds, &state->verdict, err);
    }
    pq_finding finding = {.column = &leaf->column, .verdict = PQ_SOME};
    PQ_TRY(self->skip == PQ_SKIP_BLOOM
               ? ask_bloom(self, leaf, pq_cursor_chunk(cursor), &finding, err)
               : ask_dictionary(self, state, cursor, &finding, err));
    state->verdict = finding.verdict;
    return report(self, finding, err);
}

/* The verdict on the AND, or else the OR, of the tests from `first` up to `end`. */
static pq_status ask(const pruning *self, size_t first, size_t end, bool is_and,
                     pq_verdict *verdict, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    pq_verdict decisive = is_and ? PQ_NONE : PQ_ALL;
    *verdict = is_and ? PQ_ALL : PQ_NONE;
    for (size_t i = first; i < end && *verdict != decisive; i = worker->tests[i].end) {
        pq_test_state *state = &worker->test_states[i];
        if (state->verdict == PQ_SOME)
            PQ_TRY(state->filter->kind == PQ_FILTER_LEAF
                       ? ask_leaf(self, worker->tests[i].slot, state, err)
                       : ask(self, i + 1, worker->tests[i].end,
                             state->filter->kind == PQ_FILTER_AND, &state->verdict, err));
        *verdict = is_and ? PQ_MIN(*verdict, state->verdict) : PQ_MAX(*verdict, state->verdict);
    }
    return PQ_OK;
}

static pq_status keep_rows(pq_scan_worker *worker, uint64_t first, uint64_t end, pq_key_set *rows,
                           pq_error *err)
{
    pq_key_set both[] = {*rows, {0}};
    PQ_TRY(pq_key_set_of_ranges(&worker->group_arena, false, &(pq_key){first},
                                &(pq_key){(pq_int128)end - 1}, first < end, &both[1], err));
    return pq_key_set_combine(&worker->group_arena, both, 2, false, rows, err);
}

static pq_status ask_zones(const pruning *self, const pq_chunk *chunk, const pq_filter *leaf,
                           pq_key_set *rows, pq_error *err)
{
    pq_arena *arena = &self->worker->group_arena;
    pq_value values[PQ_MOST_BLOOM_PROBES];
    size_t count, left = 0;
    pq_zone_verdicts zones = {0};
    PQ_TRY(pq_scan_list_probes(self->worker, leaf, chunk, values, &count, err));
    if (count != SIZE_MAX) PQ_TRY(pq_zones_probe(chunk, values, count, arena, &zones, err));
    if (!zones.count) return PQ_OK;
    pq_key *firsts, *lasts;
    PQ_ARENA_ARRAY(firsts, arena, zones.count, err);
    PQ_ARENA_ARRAY(lasts, arena, zones.count, err);
    for (size_t zone = 0; zone < zones.count; zone++) {
        firsts[left].integer = (pq_int128)zone * zones.zone_rows;
        lasts[left].integer = firsts[left].integer + zones.zone_rows - 1;
        left += zones.may_hold[zone];
    }
    PQ_TRY(pq_key_set_of_ranges(arena, false, firsts, lasts, left, rows, err));
    pq_finding finding = {.column = &leaf->column,
                          .verdict = left ? PQ_SOME : PQ_NONE,
                          .total = zones.count,
                          .left = left,
                          .counts_zones = true};
    return report(self, finding, err);
}

static pq_status ask_page_index(const pruning *self, pq_cursor *cursor, const pq_filter *leaf,
                                pq_key_set *rows, pq_error *err)
{
    pq_arena *arena = &self->worker->group_arena;
    const pq_chunk *chunk = pq_cursor_chunk(cursor);
    const pq_page_index *index;
    PQ_TRY(pq_cursor_page_index(cursor, true, &index, err));
    size_t pages = index->bounds ? index->offsets.page_locations.count : 0, left = 0;
    pq_key *firsts, *lasts;
    PQ_ARENA_ARRAY(firsts, arena, pages, err);
    PQ_ARENA_ARRAY(lasts, arena, pages, err);
    for (size_t page = 0; page < pages; page++) {
        pq_bounds bounds = index->bounds[page];
        PQ_TRY(pq_bounds_widen(chunk->leaf, leaf->column.type, arena, &bounds, err));
        firsts[left].integer = index->offsets.page_locations.items[page].first_row_index;
        lasts[left].integer = pq_page_end_row(chunk, &index->offsets, page) - 1;
        left += pq_leaf_judge(leaf, &bounds) != PQ_NONE;
    }
    if (pages) PQ_TRY(pq_key_set_of_ranges(arena, false, firsts, lasts, left, rows, err));
    pq_verdict verdict = pages && !left ? PQ_NONE : PQ_SOME;
    return report(
        self,
        (pq_finding){.column = &leaf->column, .verdict = verdict, .total = pages, .left = left},
        err);
}

static pq_status ask_leaf_rows(const pruning *self, size_t slot, const pq_filter *leaf,
                               pq_key_set *rows, pq_error *err)
{
    pq_cursor *cursor;
    PQ_TRY(pq_scan_cursor(self->worker, slot, &cursor, err));
    if (!cursor) return PQ_OK;
    return self->skip == PQ_SKIP_BLOOM ? ask_zones(self, pq_cursor_chunk(cursor), leaf, rows, err)
                                       : ask_page_index(self, cursor, leaf, rows, err);
}

/* Columns' pages and zones end at different rows, so it is their row ranges that are combined. */
static pq_status ask_rows(const pruning *self, size_t first, size_t end, bool is_and,
                          pq_key_set *rows, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    *rows = (pq_key_set){.starts_inside = is_and};
    for (size_t i = first; i < end && (rows->count || rows->starts_inside == is_and);
         i = worker->tests[i].end) {
        const pq_test_state *state = &worker->test_states[i];
        pq_key_set both[] = {*rows, {.starts_inside = state->verdict != PQ_NONE}};
        if (state->verdict == PQ_SOME)
            PQ_TRY(state->filter->kind == PQ_FILTER_LEAF
                       ? ask_leaf_rows(self, worker->tests[i].slot, state->filter, &both[1], err)
                       : ask_rows(self, i + 1, worker->tests[i].end,
                                  state->filter->kind == PQ_FILTER_AND, &both[1], err));
        PQ_TRY(pq_key_set_combine(&worker->group_arena, both, 2, !is_and, rows, err));
    }
    return PQ_OK;
}

static uint64_t count_rows(const pq_key_set *rows)
{
    uint64_t count = 0;
    for (size_t i = 0; i < rows->count; i += 2)
        count += (uint64_t)(rows->cuts[i + 1].integer - rows->cuts[i].integer);
    return count;
}

static pq_status try_skip(const pruning *self, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    if (!pq_scan_may_skip(worker->scan, self->skip)) return PQ_OK;
    pq_verdict verdict = PQ_SOME;
    if (self->skip != PQ_SKIP_PAGE) PQ_TRY(ask(self, 0, worker->test_count, true, &verdict, err));
    if (verdict == PQ_NONE) worker->rows = (pq_key_set){0};
    /* A remote zone filter's round trips would cost more than the pages that it saves. */
    bool knows_rows =
        self->skip == PQ_SKIP_PAGE ||
        (self->skip == PQ_SKIP_BLOOM && !worker->scan->files[worker->task.file].is_remote);
    if (verdict != PQ_SOME || !knows_rows) return PQ_OK;
    pq_key_set both[] = {worker->rows, {0}};
    PQ_TRY(ask_rows(self, 0, worker->test_count, true, &both[1], err));
    return pq_key_set_combine(&worker->group_arena, both, 2, false, &worker->rows, err);
}

/* Ends with `skip` at the one that left no rows, if one did. */
static pq_status find_rows(pruning *self, pq_scan_profile *profile, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    worker->rows = (pq_key_set){.starts_inside = true};
    PQ_TRY(try_skip(self, err));
    if (!worker->rows.starts_inside) {
        if (!worker->group)
            profile->rows_skipped[self->skip] += worker->scan->files[worker->task.file].rows;
        return PQ_OK;
    }
    if (self->last == PQ_SKIP_PARTITION) return PQ_OK;
    PQ_TRY(pq_scan_enter_file(worker, err));
    uint64_t left = self->rows =
        (uint64_t)worker->file.metadata.row_groups.items[worker->group].num_rows;
    PQ_TRY(keep_rows(worker, 0, self->rows, &worker->rows, err));
    for (self->skip = PQ_SKIP_STATS; left && self->skip <= self->last; self->skip += left != 0) {
        PQ_TRY(try_skip(self, err));
        profile->rows_skipped[self->skip] += left - count_rows(&worker->rows);
        left = count_rows(&worker->rows);
    }
    return PQ_OK;
}

static void reset(pq_scan_worker *worker)
{
    pq_arena_reset(&worker->group_arena);
    for (size_t i = 0; i < worker->slot_count; i++) worker->slot_states[i].open_group = SIZE_MAX;
    for (size_t i = 0; i < worker->test_count; i++) {
        const pq_scan_test *test = &worker->tests[i];
        pq_test_state *state = &worker->test_states[i];
        state->filter = test->live && worker->scan->stream.started ? *test->live : test->filter;
        state->verdict = state->filter ? PQ_SOME : PQ_ALL;
    }
    worker->next_row = worker->window_count = 0;
    worker->has_read_output = false;
}

pq_status pq_scan_rehearse(pq_scan_worker *worker, pq_skip last, pq_error *err)
{
    pq_scan_profile unused = {0};
    reset(worker);
    return find_rows(&(pruning){.worker = worker, .last = last, .is_silent = true}, &unused, err);
}

pq_status pq_scan_prune(pq_scan_worker *worker, pq_error *err)
{
    const pq_scan_task *task = &worker->task;
    /* The parts of a split row group all come to the same findings, so the first speaks for them.
     */
    pq_scan_profile unused = {0}, *profile = task->part ? &unused : &worker->profile;
    pruning self = {.worker = worker, .last = PQ_SKIP_COUNT - 1, .is_silent = task->part != 0};
    reset(worker);
    PQ_TRY(find_rows(&self, profile, err));
    uint64_t left = count_rows(&worker->rows);
    profile->rows.read += left;
    ++*(left ? &profile->row_groups.read : &profile->row_groups_skipped[self.skip]);
    PQ_TRY(report(
        &self, (pq_finding){.verdict = left ? PQ_SOME : PQ_NONE, .total = self.rows, .left = left},
        err));
    if (worker->scan->options.only_prune) worker->rows.count = 0;
    uint64_t part_rows = self.rows / task->parts + 1;
    return keep_rows(worker, task->part * part_rows, (task->part + 1) * part_rows, &worker->rows,
                     err);
}
