#include <inttypes.h>

#include "read/cursor_state.h"

pq_status pq_cursor_new(pq_read_workspace *workspace, pq_cursor **cursor, pq_error *err)
{
    pq_context *context = workspace->stored.context;
    PQ_NEW(*cursor, context, 1, err);
    **cursor = (pq_cursor){.arena = {.context = context},
                           .pages = {.workspace = workspace},
                           .values = pq_value_reader_of(context),
                           .repetitions = {.context = context},
                           .definitions = {.context = context}};
    return PQ_OK;
}

void pq_cursor_free(pq_cursor *cursor)
{
    if (!cursor) return;
    pq_arena_free(&cursor->arena);
    pq_value_reader_free(&cursor->values);
    pq_buffer_free(&cursor->repetitions);
    pq_buffer_free(&cursor->definitions);
    pq_free(cursor);
}

pq_status pq_cursor_fail_row_count(const pq_cursor *cursor, const char *more_or_fewer,
                                   pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "it has %s rows than the row group's %" PRIu64, more_or_fewer,
                   cursor->chunk.rows);
}

pq_status pq_cursor_open(pq_cursor *cursor, const pq_file *file, size_t row_group, size_t leaf,
                         pq_error *err)
{
    pq_chunk *chunk = &cursor->chunk;
    pq_arena_reset(&cursor->arena);
    PQ_TRY(pq_file_chunk(file, row_group, leaf, &cursor->arena, chunk, err));
    cursor->pages = pq_page_reader_of(chunk, cursor->pages.workspace);
    cursor->index = (pq_page_index){0};
    cursor->has_read_offsets = cursor->has_read_bounds = cursor->has_sought_dictionary = false;
    cursor->has_checked_counts = false;
    cursor->row = cursor->entries_left = cursor->level_count = 0;
    cursor->repetitions.size = cursor->definitions.size = 0;
    pq_value_reader_open(&cursor->values, chunk->leaf);
    return PQ_OK;
}

const pq_chunk *pq_cursor_chunk(const pq_cursor *cursor)
{
    return &cursor->chunk;
}

pq_status pq_cursor_read_offsets(pq_cursor *cursor, pq_error *err)
{
    if (cursor->has_read_offsets || cursor->pages.workspace->ignore_offset_index) return PQ_OK;
    cursor->has_read_offsets = true;
    return pq_page_index_read_offsets(&cursor->chunk, &cursor->arena, &cursor->index, err);
}

static pq_status read_bounds(pq_cursor *cursor, pq_error *err)
{
    if (cursor->has_read_bounds || !cursor->chunk.column.has_column_index_offset) return PQ_OK;
    cursor->has_read_bounds = true;
    PQ_TRY(pq_cursor_read_offsets(cursor, err));
    /* One page's bounds are the chunk's. */
    if (cursor->index.offsets.page_locations.count < 2) return PQ_OK;
    return pq_page_index_read_bounds(&cursor->chunk, &cursor->arena, &cursor->index, err);
}

pq_status pq_cursor_page_index(pq_cursor *cursor, bool with_bounds, const pq_page_index **index,
                               pq_error *err)
{
    *index = &cursor->index;
    return pq_chunk_blame(&cursor->chunk,
                          (with_bounds ? read_bounds : pq_cursor_read_offsets)(cursor, err), err);
}

/* The dictionary, if there is one, is the chunk's first page. */
static pq_status seek_dictionary(pq_cursor *cursor, pq_error *err)
{
    if (cursor->has_sought_dictionary) return PQ_OK;
    cursor->has_sought_dictionary = true;
    const pq_chunk *chunk = &cursor->chunk;
    pq_page_reader pages = pq_page_reader_of(chunk, cursor->pages.workspace);
    if (cursor->index.offsets.page_locations.count) {
        uint64_t end = (uint64_t)cursor->index.offsets.page_locations.items[0].offset;
        pq_page_jump(&pages, chunk->offset, end - chunk->offset);
    }
    bool found;
    PQ_TRY(pq_page_next(&pages, &found, err));
    if (!found || pages.header.type != PQ_PAGE_DICTIONARY) return PQ_OK;
    PQ_TRY(pq_value_reader_load_dictionary(&cursor->values, &pages, &cursor->arena, err));
    if (cursor->pages.next_offset == chunk->offset) cursor->pages = pages;
    return PQ_OK;
}

pq_status pq_cursor_dictionary(pq_cursor *cursor, pq_vector *dictionary, pq_error *err)
{
    PQ_TRY(pq_chunk_blame(&cursor->chunk, seek_dictionary(cursor, err), err));
    *dictionary = cursor->values.dictionary;
    return PQ_OK;
}

pq_status pq_cursor_next_page(pq_cursor *cursor, bool *found, pq_error *err)
{
    pq_page_reader *pages = &cursor->pages;
    for (;;) {
        PQ_TRY(pq_page_next(pages, found, err));
        if (!*found) return PQ_OK;
        PQ_TRY(pq_page_blame(pages, pq_cursor_check_header(cursor, err), err));
        if (pq_page_is_data(&pages->header) && pq_page_entry_count(&pages->header)) return PQ_OK;
        if (pages->header.type != PQ_PAGE_DICTIONARY) continue;
        if (pages->offset != cursor->chunk.offset)
            return pq_page_blame(
                pages, PQ_FAIL(err, PQ_BAD_DATA, "a dictionary must be the chunk's first page"),
                err);
        if (cursor->has_sought_dictionary) continue;
        cursor->has_sought_dictionary = true;
        PQ_TRY(pq_value_reader_load_dictionary(&cursor->values, pages, &cursor->arena, err));
    }
}

static pq_status start_levels(pq_cursor *cursor, pq_bytes *body, pq_error *err)
{
    const pq_leaf *leaf = cursor->chunk.leaf;
    const pq_page_header *header = &cursor->pages.header;
    size_t count = cursor->entries_left;
    if (header->type == PQ_PAGE_DATA) {
        const pq_data_page_header *v1 = &header->data_page_header;
        PQ_TRY(pq_levels_start_v1(&cursor->repetition, leaf->max_repetition,
                                  v1->repetition_level_encoding, count, body, err));
        return pq_levels_start_v1(&cursor->definition, leaf->max_definition,
                                  v1->definition_level_encoding, count, body, err);
    }
    const pq_data_page_header_v2 *v2 = &header->data_page_header_v2;
    PQ_TRY(pq_levels_start_v2(&cursor->repetition, leaf->max_repetition,
                              (size_t)v2->repetition_levels_byte_length, count, body, err));
    return pq_levels_start_v2(&cursor->definition, leaf->max_definition,
                              (size_t)v2->definition_levels_byte_length, count, body, err);
}

pq_status pq_cursor_load_page(pq_cursor *cursor, pq_error *err)
{
    pq_page_reader *pages = &cursor->pages;
    cursor->entries_left = pq_page_entry_count(&pages->header);
    PQ_TRY(pq_value_reader_load_page(&cursor->values, pages, err));
    PQ_TRY(pq_page_blame(pages, start_levels(cursor, &cursor->values.encoded, err), err));
    return pq_encoding_is_dictionary(cursor->values.encoding) ? seek_dictionary(cursor, err)
                                                              : PQ_OK;
}

pq_status pq_cursor_jump(pq_cursor *cursor, uint64_t row, uint64_t earliest, uint64_t *end_row,
                         pq_error *err)
{
    /* A reader that wants every page has no use for the index. */
    if (row > earliest) PQ_TRY(pq_cursor_read_offsets(cursor, err));
    const pq_offset_index *offsets = &cursor->index.offsets;
    const pq_page_location *locations = offsets->page_locations.items;
    *end_row = 0;
    if (!offsets->page_locations.count) return PQ_OK;

    size_t page = 0;
    for (size_t end = offsets->page_locations.count; end - page > 1;) {
        size_t middle = page + (end - page) / 2;
        if ((uint64_t)locations[middle].first_row_index <= row)
            page = middle;
        else
            end = middle;
    }
    if ((uint64_t)locations[page].first_row_index < earliest) return PQ_OK;
    pq_page_jump(&cursor->pages, (uint64_t)locations[page].offset,
                 (size_t)locations[page].compressed_page_size);
    cursor->row = (uint64_t)locations[page].first_row_index;
    cursor->entries_left = 0;
    *end_row = pq_page_end_row(&cursor->chunk, offsets, page);
    return PQ_OK;
}
