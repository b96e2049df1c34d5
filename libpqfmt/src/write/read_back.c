#include "write/read_back.h"

void pq_chunk_reader_free(pq_chunk_reader *reader)
{
    pq_cursor_free(reader->cursor);
    pq_read_workspace_free(&reader->workspace);
    pq_arena_free(&reader->arena);
}

pq_status pq_read_back(pq_chunk_reader *reader, const pq_file *file, size_t row_group, size_t leaf,
                       pq_leaf_data_function *visit, void *self, pq_error *err)
{
    if (!reader->cursor) {
        reader->workspace.stored.context = reader->arena.context = file->context;
        PQ_TRY(pq_cursor_new(&reader->workspace, &reader->cursor, err));
    }
    PQ_TRY(pq_cursor_open(reader->cursor, file, row_group, leaf, err));
    uint64_t rows = pq_cursor_chunk(reader->cursor)->rows;
    for (uint64_t first = 0; first < rows; first += PQ_BATCH_ROWS) {
        PQ_TRY(pq_check_cancelled(file->context, err));
        size_t count = PQ_MIN(rows - first, (uint64_t)PQ_BATCH_ROWS);
        pq_entries entries;
        pq_vector flat;
        pq_arena_reset(&reader->arena);
        PQ_TRY(pq_cursor_read_entries(reader->cursor, first, count, &reader->arena, &entries, err));
        PQ_TRY(pq_vector_flatten(&entries.values, entries.value_count, &reader->arena, &flat, err));
        pq_leaf_data data = {.leaf = &file->schema.leaves[leaf],
                             .rows = count,
                             .entries = entries.count,
                             .value_count = entries.value_count,
                             .values = flat.values,
                             .definitions = entries.definition,
                             .repetitions = entries.repetition};
        PQ_TRY(visit(self, &data, err));
    }
    return PQ_OK;
}
