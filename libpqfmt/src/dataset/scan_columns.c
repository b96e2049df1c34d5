/* Finds a scan's columns in a worker's current file. Nothing is set up for a column until a row
 * group needs it, since pruning rules most of them out. */
#include "dataset/scan_state.h"

static pq_status read_counting(void *user, const pq_read_request *requests, size_t count,
                               pq_error *err)
{
    pq_scan_worker *worker = user;
    if (count == 1 && (pq_read_ahead_serve(&worker->pages, requests) ||
                       pq_read_ahead_serve(&worker->indexes, requests)))
        return PQ_OK;
    pq_scan *scan = worker->scan;
    size_t file = worker->columns.index;
    if (!scan->files_read[file]) scan->files_read[file] = true;
    for (size_t i = 0; i < count; i++) worker->bytes_read += requests[i].size;
    return pq_source_read_ranges(scan->dataset->members[file].file->source, requests, count, err);
}

void pq_scan_drop_reader(pq_scan_worker *worker, size_t slot)
{
    pq_slot_state *state = &worker->slot_states[slot];
    pq_field_reader_free(state->reader);
    state->reader = NULL;
}

void pq_scan_leave_file(pq_scan_worker *worker)
{
    if (!worker->columns.file) return;
    for (size_t i = 0; i < worker->slot_count; i++) {
        pq_scan_drop_reader(worker, i);
        worker->slot_states[i].is_bound = false;
    }
    pq_source_release(worker->file.source);
    pq_dataset_return_file(worker->scan->dataset, worker->columns.index);
    pq_arena_reset(&worker->file_arena);
    pq_read_ahead_clear(&worker->indexes);
    pq_read_ahead_clear(&worker->pages);
    worker->columns.file = NULL;
}

pq_status pq_scan_enter_file(pq_scan_worker *worker, pq_error *err)
{
    static const pq_source_callbacks callbacks = {.read = read_counting};
    pq_dataset *dataset = worker->scan->dataset;
    size_t index = worker->task.file;
    if (worker->columns.file && worker->columns.index == index) return PQ_OK;
    pq_scan_leave_file(worker);
    const pq_file *file;
    PQ_TRY(pq_dataset_borrow_file(dataset, index, &file, err));
    worker->file = *file;
    worker->file.source = NULL;
    PQ_TRY(pq_column_map_init(&worker->columns, dataset, index, file, &worker->file_arena, err));
    return pq_source_open_callbacks(file->context, file->name, pq_source_size(file->source),
                                    &callbacks, worker, &worker->file.source, err);
}

pq_status pq_scan_bind(pq_scan_worker *worker, size_t slot, pq_error *err)
{
    pq_slot_state *state = &worker->slot_states[slot];
    const pq_filter_column *column = &worker->slots[slot].column;
    if (!state->is_bound)
        PQ_TRY(pq_column_map_find(&worker->columns, column->index, column->path, column->depth,
                                  &worker->file_arena, &state->node, err));
    state->is_bound = true;
    return PQ_OK;
}

pq_status pq_scan_reader(pq_scan_worker *worker, size_t slot, pq_field_reader **reader,
                         pq_error *err)
{
    pq_slot_state *state = &worker->slot_states[slot];
    PQ_TRY(pq_scan_bind(worker, slot, err));
    if (state->node && !state->reader) {
        pq_scan_lane *lane = &worker->lanes[pq_scan_lane_of(worker->scan, slot)];
        state->open_group = SIZE_MAX;
        PQ_TRY(pq_field_reader_new(&worker->file, state->node, worker->slots[slot].column.type,
                                   &lane->workspace, &state->reader, err));
    }
    if (state->reader && state->open_group != worker->group)
        pq_field_reader_open(state->reader, state->open_group = worker->group);
    *reader = state->reader;
    return PQ_OK;
}

pq_value pq_scan_constant(const pq_scan_worker *worker, size_t slot)
{
    return pq_dataset_constant(worker->scan->dataset, worker->task.file,
                               worker->slots[slot].column.index);
}

pq_status pq_scan_cursor(pq_scan_worker *worker, size_t slot, pq_cursor **cursor, pq_error *err)
{
    pq_field_reader *reader;
    *cursor = NULL;
    PQ_TRY(pq_scan_reader(worker, slot, &reader, err));
    return reader ? pq_field_reader_cursor(reader, cursor, err) : PQ_OK;
}
