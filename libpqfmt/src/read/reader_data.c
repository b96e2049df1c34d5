/* The low-level reader's values and pages. */
#include "format/physical.h"
#include "read/cursor.h"
#include "read/reader.h"

struct pq_column_reader {
    const pq_reader *reader;
    pq_read_workspace workspace;
    pq_cursor *cursor;
    pq_arena arena;
    uint64_t next_row, rows;
};

pq_status pq_column_reader_new(const pq_reader *reader, pq_column_reader **values, pq_error *err)
{
    *values = NULL;
    pq_column_reader *made;
    PQ_NEW(made, reader->file->context, 1, err);
    made->reader = reader;
    made->workspace.stored.context = made->arena.context = reader->file->context;
    pq_status status = pq_cursor_new(&made->workspace, &made->cursor, err);
    if (status == PQ_OK)
        *values = made;
    else
        pq_column_reader_free(made);
    return status;
}

void pq_column_reader_free(pq_column_reader *values)
{
    if (!values) return;
    pq_cursor_free(values->cursor);
    pq_read_workspace_free(&values->workspace);
    pq_arena_free(&values->arena);
    pq_free(values);
}

pq_status pq_column_reader_start(pq_column_reader *values, size_t row_group, size_t column,
                                 pq_error *err)
{
    values->next_row = values->rows = 0;
    PQ_TRY(pq_reader_check_chunk(values->reader, row_group, column, err));
    PQ_TRY(pq_cursor_open(values->cursor, &values->reader->bare, row_group, column, err));
    values->rows = pq_cursor_chunk(values->cursor)->rows;
    return PQ_OK;
}

void pq_column_reader_skip(pq_column_reader *values, uint64_t rows)
{
    values->next_row += PQ_MIN(rows, values->rows - values->next_row);
}

/* Replaces the batch's string views with what pq_column_batch promises. */
static pq_status unpack_strings(const pq_leaf *leaf, pq_arena *arena, pq_column_batch *batch,
                                pq_error *err)
{
    const pq_string *strings = batch->values;
    void *unpacked = pq_arena_alloc(arena, batch->value_count,
                                    leaf->width ? leaf->width : sizeof(pq_bytes), err);
    if (!unpacked) return PQ_NO_MEMORY;
    batch->values = unpacked;
    if (leaf->width) {
        pq_physical_from_storage(leaf, strings, batch->value_count, unpacked);
        return PQ_OK;
    }
    for (size_t i = 0; i < batch->value_count; i++)
        ((pq_bytes *)unpacked)[i] = pq_string_bytes(&strings[i]);
    return PQ_OK;
}

static pq_status read_batch(pq_column_reader *values, size_t rows, pq_column_batch *batch,
                            pq_error *err)
{
    pq_entries entries;
    pq_vector flat;
    pq_arena_reset(&values->arena);
    PQ_TRY(pq_cursor_read_entries(values->cursor, values->next_row, rows, &values->arena, &entries,
                                  err));
    PQ_TRY(pq_vector_flatten(&entries.values, entries.value_count, &values->arena, &flat, err));
    *batch = (pq_column_batch){.rows = rows,
                               .entries = entries.count,
                               .value_count = entries.value_count,
                               .definition_levels = entries.definition,
                               .repetition_levels = entries.repetition,
                               .values = flat.values};
    const pq_leaf *leaf = pq_cursor_chunk(values->cursor)->leaf;
    return leaf->type->id == PQ_TYPE_BINARY ? unpack_strings(leaf, &values->arena, batch, err)
                                            : PQ_OK;
}

pq_status pq_column_reader_next(pq_column_reader *values, size_t max_rows, pq_column_batch *batch,
                                pq_error *err)
{
    *batch = (pq_column_batch){0};
    if (max_rows == 0) return PQ_FAIL(err, PQ_USAGE, "a batch must be allowed at least one row");
    size_t rows = PQ_MIN(PQ_MIN(max_rows, (size_t)PQ_BATCH_ROWS), values->rows - values->next_row);
    if (rows == 0) return PQ_OK;
    pq_status status = read_batch(values, rows, batch, err);
    values->next_row = status == PQ_OK ? values->next_row + rows : values->rows;
    return status;
}

struct pq_page_cursor {
    pq_arena arena;
    pq_chunk chunk;
    pq_read_workspace workspace;
    pq_page_reader pages;
    pq_buffer body;
    bool is_on_page;
};

pq_status pq_page_cursor_open(const pq_reader *reader, size_t row_group, size_t column,
                              pq_page_cursor **pages, pq_error *err)
{
    pq_context *context = reader->file->context;
    *pages = NULL;
    pq_page_cursor *made;
    PQ_NEW(made, context, 1, err);
    made->arena.context = made->workspace.stored.context = made->body.context = context;
    pq_status status =
        pq_reader_find_chunk(reader, row_group, column, &made->arena, &made->chunk, err);
    if (status != PQ_OK) {
        pq_page_cursor_close(made);
        return status;
    }
    made->pages = pq_page_reader_of(&made->chunk, &made->workspace);
    *pages = made;
    return PQ_OK;
}

void pq_page_cursor_close(pq_page_cursor *pages)
{
    if (!pages) return;
    pq_buffer_free(&pages->body);
    pq_read_workspace_free(&pages->workspace);
    pq_arena_free(&pages->arena);
    pq_free(pages);
}

pq_status pq_page_cursor_next(pq_page_cursor *pages, pq_page_info *page, bool *found, pq_error *err)
{
    pages->is_on_page = false;
    PQ_TRY(pq_chunk_blame(&pages->chunk, pq_page_next(&pages->pages, found, err), err));
    if (!*found) return PQ_OK;
    pages->is_on_page = true;
    const pq_page_header *header = &pages->pages.header;
    const pq_data_page_header_v2 *v2 = &header->data_page_header_v2;
    *page = (pq_page_info){.type = (pq_page_type)header->type,
                           .encoding = (pq_encoding)pq_page_encoding(header),
                           .entries = pq_page_entry_count(header),
                           .offset = pages->pages.offset,
                           .header_bytes = pages->pages.header_size,
                           .stored_bytes = (size_t)header->compressed_page_size,
                           .uncompressed_bytes = (size_t)header->uncompressed_page_size,
                           .has_checksum = header->has_crc,
                           .repetition_bytes = (size_t)v2->repetition_levels_byte_length,
                           .definition_bytes = (size_t)v2->definition_levels_byte_length};
    return PQ_OK;
}

pq_status pq_page_cursor_read(pq_page_cursor *pages, pq_bytes *body, pq_error *err)
{
    if (!pages->is_on_page) return PQ_FAIL(err, PQ_USAGE, "the page cursor is not on a page");
    return pq_chunk_blame(&pages->chunk, pq_page_load(&pages->pages, &pages->body, body, err), err);
}
