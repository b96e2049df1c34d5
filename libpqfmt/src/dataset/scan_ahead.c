/* For a remote file, rehearses the pruning of many row groups to learn what it will read, and
 * fetches that in two round trips: first the Bloom blocks and page indexes of the row groups that
 * statistics leave, then the pages that those leave. Anything unforeseen is read when it is asked
 * for, so this affects only speed. */
#include "dataset/scan_state.h"

enum { MOST_BYTES_AHEAD = 64 << 20 };

static bool is_undecided(const pq_scan_worker *worker, size_t test)
{
    const pq_test_state *state = &worker->test_states[test];
    return state->verdict == PQ_SOME && state->filter->kind == PQ_FILTER_LEAF;
}

static pq_status visit_slot(pq_scan_worker *worker, size_t slot, pq_cursor_visitor *visit,
                            pq_error *err)
{
    pq_field_reader *reader;
    PQ_TRY(pq_scan_reader(worker, slot, &reader, err));
    return reader ? pq_field_reader_visit(reader, visit, worker, err) : PQ_OK;
}

/* Each leaf that the row group's batches may read. */
static pq_status visit_leaves(pq_scan_worker *worker, pq_cursor_visitor *visit, pq_error *err)
{
    size_t output_count = worker->scan->options.only_prune ? 0 : worker->scan->schema.field_count;
    for (size_t slot = 0; slot < output_count; slot++) PQ_TRY(visit_slot(worker, slot, visit, err));
    for (size_t i = 0; i < worker->test_count; i++)
        if (is_undecided(worker, i) && worker->tests[i].slot >= output_count)
            PQ_TRY(visit_slot(worker, worker->tests[i].slot, visit, err));
    return PQ_OK;
}

static pq_status want_offset_index(void *user, pq_cursor *cursor, pq_error *err)
{
    const pq_column_chunk *column = &pq_cursor_chunk(cursor)->column;
    return pq_read_ahead_want(&((pq_scan_worker *)user)->indexes,
                              (uint64_t)column->offset_index_offset,
                              (uint32_t)column->offset_index_length, err);
}

/* Even a cursor that reads every page checks their headers against the index. */
static pq_status want_index_of_many_pages(void *user, pq_cursor *cursor, pq_error *err)
{
    return pq_chunk_page_count(pq_cursor_chunk(cursor)) == 1 ? PQ_OK
                                                             : want_offset_index(user, cursor, err);
}

static pq_status want_leaf_indexes(pq_scan_worker *worker, size_t test, pq_error *err)
{
    pq_cursor *cursor;
    PQ_TRY(pq_scan_cursor(worker, worker->tests[test].slot, &cursor, err));
    if (!cursor) return PQ_OK;
    const pq_chunk *chunk = pq_cursor_chunk(cursor);
    pq_value values[PQ_MOST_BLOOM_PROBES];
    size_t count;
    PQ_TRY(
        pq_scan_list_probes(worker, worker->test_states[test].filter, chunk, values, &count, err));
    if (count != SIZE_MAX && pq_scan_may_skip(worker->scan, PQ_SKIP_BLOOM))
        PQ_TRY(pq_bloom_foresee(chunk, values, count, &worker->indexes, err));
    if (!pq_scan_may_skip(worker->scan, PQ_SKIP_PAGE)) return PQ_OK;
    return pq_read_ahead_want(&worker->indexes, (uint64_t)chunk->column.column_index_offset,
                              (uint32_t)chunk->column.column_index_length, err);
}

static pq_status want_indexes(pq_scan_worker *worker, pq_error *err)
{
    bool filters = false;
    for (size_t i = 0; i < worker->test_count; i++) {
        if (!is_undecided(worker, i)) continue;
        PQ_TRY(want_leaf_indexes(worker, i, err));
        filters = true;
    }
    if (!pq_scan_may_skip(worker->scan, PQ_SKIP_PAGE)) return PQ_OK;
    return visit_leaves(worker, filters ? want_offset_index : want_index_of_many_pages, err);
}

/* A cursor may read a header's worth past a page, and for a list, the page after its last row. */
static pq_status want_leaf_pages(void *user, pq_cursor *cursor, pq_error *err)
{
    pq_scan_worker *worker = user;
    const pq_chunk *chunk = pq_cursor_chunk(cursor);
    const pq_key_set *rows = &worker->rows;
    const pq_page_index *index = NULL;
    if (rows->cuts[1].integer - rows->cuts[0].integer < chunk->rows)
        PQ_TRY(pq_cursor_page_index(cursor, false, &index, err));
    if (!index || !index->offsets.page_locations.count)
        return pq_read_ahead_want(&worker->pages, chunk->offset, chunk->size, err);

    const pq_page_location *pages = index->offsets.page_locations.items;
    uint64_t dictionary_size = (uint64_t)pages[0].offset - chunk->offset;
    PQ_TRY(
        pq_read_ahead_want(&worker->pages, chunk->offset, dictionary_size + PQ_HEADER_GUESS, err));
    for (size_t i = 0; i < index->offsets.page_locations.count; i++) {
        size_t first = pq_key_set_rank(
            rows, &(pq_key){pages[i].first_row_index - (chunk->leaf->max_repetition > 0)});
        size_t last =
            pq_key_set_rank(rows, &(pq_key){pq_page_end_row(chunk, &index->offsets, i) - 1});
        if (first != last || pq_key_set_has_rank(rows, first))
            PQ_TRY(pq_read_ahead_want(&worker->pages, (uint64_t)pages[i].offset,
                                      (uint64_t)pages[i].compressed_page_size + PQ_HEADER_GUESS,
                                      err));
    }
    return PQ_OK;
}

/* Looks at row groups from the task's next up to `end`, or until enough is wanted, and fetches. */
static pq_status fetch(pq_scan_worker *worker, pq_read_ahead *ahead, size_t end, size_t *reached,
                       pq_error *err)
{
    const pq_context *context = worker->scan->stream.context;
    uint64_t enough =
        PQ_MIN(context->memory_limit / 8 / (uint64_t)context->threads, MOST_BYTES_AHEAD);
    bool for_pages = ahead == &worker->pages;
    pq_read_ahead_clear(ahead);
    for (*reached = worker->task.group; *reached < end && ahead->wanted_bytes <= enough;
         ++*reached) {
        worker->group = *reached;
        PQ_TRY(pq_scan_rehearse(worker, for_pages ? PQ_SKIP_PAGE : PQ_SKIP_STATS, err));
        if (worker->rows.count)
            PQ_TRY(for_pages ? visit_leaves(worker, want_leaf_pages, err)
                             : want_indexes(worker, err));
    }
    if (!ahead->wanted_bytes) return PQ_OK;
    pq_status status = pq_read_ahead_fetch(ahead, worker->file.source, err);
    if (status != PQ_OK) pq_error_prefix(err, "%s", worker->file.name);
    return status;
}

pq_status pq_scan_fetch_ahead(pq_scan_worker *worker, pq_error *err)
{
    const pq_scan_task *task = &worker->task;
    if (!worker->scan->files[task->file].is_remote) return PQ_OK;
    if (task->group >= worker->indexes_end)
        PQ_TRY(fetch(worker, &worker->indexes, task->end_group, &worker->indexes_end, err));
    if (task->group < worker->pages_end) return PQ_OK;
    return fetch(worker, &worker->pages, worker->indexes_end, &worker->pages_end, err);
}
