#include "format/page_index.h"

#include "format/thrift.h"

/* Decodes an index into `object`, or sets `fault`. */
static pq_status read_index(const pq_chunk *chunk, int64_t offset, int32_t length,
                            const pq_thrift_struct *type, pq_arena *arena, void *object,
                            const char **fault, pq_error *err)
{
    bool of_offsets = type == &pq_thrift_offset_index;
    if (!pq_file_holds(chunk->file, offset, length)) {
        *fault = of_offsets ? "the offset index lies outside the file"
                            : "the column index lies outside the file";
        return PQ_OK;
    }
    uint8_t *data;
    PQ_ARENA_ARRAY(data, arena, (size_t)length, err);
    pq_bytes bytes = {data, (size_t)length};
    pq_status status = pq_source_read(chunk->file->source, (uint64_t)offset, bytes.size, data, err);
    if (status != PQ_OK) return pq_chunk_blame(chunk, status, err);
    status = pq_thrift_decode(type, &bytes, arena, object, NULL, err);
    if (status != PQ_BAD_DATA) return status;
    *fault = of_offsets ? "the offset index is damaged" : "the column index is damaged";
    return PQ_OK;
}

static const char *check_offsets(const pq_chunk *chunk, const pq_offset_index *offsets)
{
    int64_t free_from = (int64_t)chunk->offset;
    int64_t end = (int64_t)(chunk->offset + chunk->size);
    int64_t last_row = -1;
    for (size_t i = 0; i < offsets->page_locations.count; i++) {
        const pq_page_location *page = &offsets->page_locations.items[i];
        if (page->offset < free_from || page->compressed_page_size <= 0 ||
            page->offset > end - page->compressed_page_size)
            return "the offset index has pages that overlap or lie outside the chunk";
        if (page->first_row_index <= last_row || (uint64_t)page->first_row_index >= chunk->rows ||
            (i == 0 && page->first_row_index != 0))
            return "the offset index has rows that are out of order or outside the row group";
        free_from = page->offset + page->compressed_page_size;
        last_row = page->first_row_index;
    }
    return NULL;
}

pq_status pq_page_index_read_offsets(const pq_chunk *chunk, pq_arena *arena, pq_page_index *index,
                                     pq_error *err)
{
    const pq_column_chunk *column = &chunk->column;
    *index = (pq_page_index){0};
    if (!column->has_offset_index_offset || !column->has_offset_index_length || chunk->rows == 0)
        return PQ_OK;
    pq_offset_index offsets = {0};
    PQ_TRY(read_index(chunk, column->offset_index_offset, column->offset_index_length,
                      &pq_thrift_offset_index, arena, &offsets, &index->fault, err));
    if (!index->fault) index->fault = check_offsets(chunk, &offsets);
    if (!index->fault) index->offsets = offsets;
    return PQ_OK;
}

static bool has_lists_for(const pq_column_index *index, size_t pages)
{
    return index->null_pages.count == pages && index->min_values.count == pages &&
           index->max_values.count == pages &&
           (index->null_counts.count == pages || index->null_counts.count == 0) &&
           (index->nan_counts.count == pages || index->nan_counts.count == 0);
}

pq_status pq_page_index_read_bounds(const pq_chunk *chunk, pq_arena *arena, pq_page_index *index,
                                    pq_error *err)
{
    const pq_column_chunk *column = &chunk->column;
    size_t pages = index->offsets.page_locations.count;
    if (pages == 0 || !column->has_column_index_offset || !column->has_column_index_length)
        return PQ_OK;
    pq_column_index *stored;
    PQ_ARENA_ARRAY(stored, arena, 1, err);
    PQ_TRY(read_index(chunk, column->column_index_offset, column->column_index_length,
                      &pq_thrift_column_index, arena, stored, &index->fault, err));
    if (index->fault) return PQ_OK;
    if (!has_lists_for(stored, pages)) {
        index->fault = "the column index and the offset index list different numbers of pages";
        return PQ_OK;
    }
    index->stored = stored;
    pq_bounds *bounds;
    PQ_ARENA_ARRAY(bounds, arena, pages, err);
    index->fault = pq_page_bounds(chunk, stored, &index->offsets, bounds);
    if (!index->fault) index->bounds = bounds;
    return PQ_OK;
}
