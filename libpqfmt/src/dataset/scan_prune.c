/* Decides which rows of a row group to read.
 *
 * Each test starts at PQ_SOME. The ways to skip are asked in order of cost, each about just the
 * leaves that are still undecided, so `a = 1 OR b = 2` is ruled out when statistics exclude one arm
 * and a Bloom filter the other. A test that ends at PQ_ALL costs the rows nothing. */
#include "dataset/scan_state.h"
#include "vector/cast.h"

/* With more values than this, one is all but sure to be a Bloom filter's false positive. */
enum { MOST_BLOOM_PROBES = 256 };

typedef struct {
    pq_scan_worker *worker;
    uint64_t rows;
    pq_skip skip; /* The one being asked. */
} pruning;

static bool is_enabled(const pq_scan_worker *worker, pq_skip skip)
{
    return !(worker->scan->options.disabled_skips >> skip & 1);
}

/* The parts of a split row group all come to the same findings, so the first speaks for them. */
static pq_status report(const pruning *self, pq_finding finding, pq_error *err)
{
    const pq_scan_worker *worker = self->worker;
    const pq_scan_options *options = &worker->scan->options;
    if (!options->observe || worker->task.part) return PQ_OK;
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
    *bounds =
        is_enabled(worker, PQ_SKIP_STATS) ? pq_chunk_bounds(chunk) : pq_bounds_unknown(chunk->leaf);
    return pq_bounds_widen(chunk->leaf, leaf->column.type, &worker->group_arena, bounds, err);
}

/* Puts values in the file's own type, dropping those that it cannot hold. One that is rounded on
 * the way is probed for in vain, which is safe. */
static pq_status narrow_values(const pq_type *from, const pq_type *to, pq_arena *arena,
                               pq_value *values, size_t *count, pq_error *err)
{
    if (pq_type_equal(from, to) || pq_type_storage(from) == PQ_STORAGE_STRING) return PQ_OK;
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++) {
        pq_value wide = values[i];
        PQ_TRY(pq_value_cast(from, &wide, to, PQ_CAST_TRY, arena, &values[kept], err));
        kept += !values[kept].is_null;
    }
    *count = kept;
    return PQ_OK;
}

static pq_status ask_bloom(const pruning *self, const pq_filter *leaf, const pq_chunk *chunk,
                           pq_finding *finding, pq_error *err)
{
    pq_arena *arena = &self->worker->group_arena;
    pq_value values[MOST_BLOOM_PROBES];
    pq_bounds bounds;
    size_t count;
    if (!pq_bloom_is_usable(chunk)) return PQ_OK;
    PQ_TRY(chunk_bounds(self->worker, leaf, chunk, &bounds, err));
    if (!pq_leaf_list_values(leaf, &bounds, values, MOST_BLOOM_PROBES, &count)) return PQ_OK;
    finding->total = count;
    PQ_TRY(narrow_values(leaf->column.type, chunk->leaf->type, arena, values, &count, err));
    bool maybe = false;
    if (count)
        PQ_TRY(
            pq_chunk_blame(chunk, pq_bloom_probe(chunk, values, count, arena, &maybe, err), err));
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
    bool is_partition =
        pq_dataset_partition_of(worker->scan->dataset, leaf->column.index) != SIZE_MAX;
    if (is_partition != (self->skip == PQ_SKIP_PARTITION)) return PQ_OK;
    pq_field_reader *reader = NULL;
    if (!is_partition) PQ_TRY(pq_scan_reader(worker, slot, &reader, err));
    pq_bounds bounds;
    if (!reader) {
        if (self->skip > PQ_SKIP_STATS) return PQ_OK;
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

static pq_status ask_page_index(const pruning *self, size_t slot, const pq_filter *leaf,
                                pq_key_set *rows, pq_error *err)
{
    pq_arena *arena = &self->worker->group_arena;
    pq_cursor *cursor;
    PQ_TRY(pq_scan_cursor(self->worker, slot, &cursor, err));
    if (!cursor) return PQ_OK;
    const pq_chunk *chunk = pq_cursor_chunk(cursor);
    const pq_page_index *index;
    PQ_TRY(pq_cursor_page_index(cursor, &index, err));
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

/* Columns' pages end at different rows, so it is their row ranges that are combined. */
static pq_status ask_pages(const pruning *self, size_t first, size_t end, bool is_and,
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
                       ? ask_page_index(self, worker->tests[i].slot, state->filter, &both[1], err)
                       : ask_pages(self, i + 1, worker->tests[i].end,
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
    if (!is_enabled(worker, self->skip)) return PQ_OK;
    if (self->skip == PQ_SKIP_PAGE) {
        PQ_TRY(ask_pages(self, 0, worker->test_count, true, &worker->rows, err));
        return keep_rows(worker, 0, self->rows, &worker->rows, err);
    }
    pq_verdict verdict;
    PQ_TRY(ask(self, 0, worker->test_count, true, &verdict, err));
    if (verdict == PQ_NONE) worker->rows = (pq_key_set){0};
    return PQ_OK;
}

/* Ends with `skip` at the one that left no rows, if one did. */
static pq_status find_rows(pruning *self, pq_scan_profile *profile, pq_error *err)
{
    pq_scan_worker *worker = self->worker;
    worker->rows = (pq_key_set){.starts_inside = true};
    PQ_TRY(try_skip(self, err));
    if (!worker->rows.starts_inside) {
        if (!worker->group)
            profile->rows_skipped[self->skip] +=
                worker->scan->dataset->members[worker->task.file].rows;
        return PQ_OK;
    }
    PQ_TRY(pq_scan_enter_file(worker, err));
    uint64_t left = self->rows =
        (uint64_t)worker->file.metadata.row_groups.items[worker->group].num_rows;
    PQ_TRY(keep_rows(worker, 0, self->rows, &worker->rows, err));
    for (self->skip = PQ_SKIP_STATS; left && self->skip < PQ_SKIP_COUNT; self->skip += left != 0) {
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
        state->filter = test->live ? *test->live : test->filter;
        state->verdict = state->filter ? PQ_SOME : PQ_ALL;
    }
    worker->next_row = worker->batch_count = 0;
}

pq_status pq_scan_prune(pq_scan_worker *worker, pq_error *err)
{
    const pq_scan_task *task = &worker->task;
    pq_scan_profile unused = {0}, *profile = task->part ? &unused : &worker->profile;
    pruning self = {.worker = worker, .skip = PQ_SKIP_PARTITION};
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
