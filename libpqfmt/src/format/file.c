#include "format/file.h"

#include <inttypes.h>

#include "base/limits.h"
#include "format/quirks.h"
#include "format/thrift.h"

enum { MAGIC_BYTES = 4, TAIL_BYTES = 8 };

static pq_status fail_encrypted(pq_error *err)
{
    return PQ_FAIL(err, PQ_UNSUPPORTED,
                   "it is encrypted, and Parquet modular encryption is not supported");
}

/* Tells a Parquet file that lost its end from a file that never was one. */
static pq_status fail_without_tail(pq_source *source, pq_error *err)
{
    uint8_t head[MAGIC_BYTES] = {0};
    uint64_t size = pq_source_size(source);
    if (size == 0) return PQ_FAIL(err, PQ_BAD_DATA, "not a Parquet file: it is empty");
    if (size >= sizeof head) PQ_TRY(pq_source_read(source, 0, sizeof head, head, err));
    if (memcmp(head, "PAR1", MAGIC_BYTES) != 0 && memcmp(head, "PARE", MAGIC_BYTES) != 0)
        return PQ_FAIL(err, PQ_BAD_DATA, "not a Parquet file: it does not start or end with PAR1");
    return PQ_FAIL(err, PQ_BAD_DATA,
                   "the Parquet footer is missing: the file is truncated or still being written");
}

/* How much of a file's end to read first. From afar, it pays to take enough for a usual footer. */
static size_t tail_guess(const pq_source *source)
{
    uint64_t size = pq_source_size(source);
    if (!pq_source_is_remote(source)) return TAIL_BYTES;
    return PQ_MIN(size, PQ_MIN(PQ_MAX(size / 512, 64U << 10), 2U << 20));
}

pq_status pq_footer_read(pq_source *source, pq_buffer *footer, pq_error *err)
{
    uint64_t size = pq_source_size(source);
    if (size < MAGIC_BYTES + TAIL_BYTES) return fail_without_tail(source, err);
    size_t guess = tail_guess(source);
    PQ_TRY(pq_source_read_buffer(source, size - guess, guess, footer, err));
    const uint8_t *tail = footer->data + guess - TAIL_BYTES;
    if (memcmp(tail + 4, "PARE", MAGIC_BYTES) == 0) return fail_encrypted(err);
    if (memcmp(tail + 4, "PAR1", MAGIC_BYTES) != 0) return fail_without_tail(source, err);

    uint32_t length = pq_load32(tail);
    if (length > size - MAGIC_BYTES - TAIL_BYTES)
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "the footer claims %" PRIu32 " bytes of a file of %" PRIu64
                       ": the file is truncated or damaged",
                       length, size);
    if (length > PQ_MAX_FOOTER_BYTES)
        return PQ_FAIL(err, PQ_LIMIT, "the footer has %" PRIu32 " bytes, past the limit of %d",
                       length, PQ_MAX_FOOTER_BYTES);
    if (length > guess - TAIL_BYTES)
        return pq_source_read_buffer(source, size - TAIL_BYTES - length, length, footer, err);
    memmove(footer->data, tail - length, footer->size = length);
    return PQ_OK;
}

static pq_status check_row_groups(pq_file *file, pq_error *err)
{
    pq_file_metadata *metadata = &file->metadata;
    file->claimed_rows = metadata->num_rows;
    metadata->num_rows = 0; /* Some writers leave it so, whatever the row groups hold. */
    for (size_t i = 0; i < metadata->row_groups.count; i++) {
        const pq_row_group *group = &metadata->row_groups.items[i];
        if (group->columns.count != file->schema.leaf_count)
            return PQ_FAIL(err, PQ_BAD_DATA,
                           "row group %zu has %zu columns, but the schema has %zu", i,
                           group->columns.count, file->schema.leaf_count);
        if (group->num_rows < 0 ||
            __builtin_add_overflow(metadata->num_rows, group->num_rows, &metadata->num_rows))
            return PQ_FAIL(err, PQ_BAD_DATA, "row group %zu claims %" PRId64 " rows", i,
                           group->num_rows);
    }
    return PQ_OK;
}

static pq_status load(pq_file *file, pq_error *err)
{
    PQ_TRY(pq_footer_read(file->source, &file->footer, err));
    file->footer_offset = pq_source_size(file->source) - TAIL_BYTES - file->footer.size;
    pq_file_metadata *metadata = &file->metadata;
    pq_bytes footer = pq_buffer_bytes(&file->footer);
    pq_status status =
        pq_thrift_decode(&pq_thrift_file_metadata, &footer, &file->arena, metadata, NULL, err);
    if (status == PQ_BAD_DATA) pq_error_prefix(err, "footer");
    PQ_TRY(status);
    if (metadata->encryption_algorithm) return fail_encrypted(err);

    PQ_TRY(pq_schema_from_elements(metadata->schema, &file->arena, &file->schema, err));
    if (metadata->column_orders.count == file->schema.leaf_count)
        for (size_t i = 0; i < file->schema.leaf_count; i++)
            file->schema.leaves[i].order = (pq_column_order)metadata->column_orders.items[i];
    file->quirks = pq_quirks_of(metadata->created_by);
    return check_row_groups(file, err);
}

pq_status pq_file_open(pq_source *source, pq_file **file, pq_error *err)
{
    pq_context *context = pq_source_context(source);
    pq_file *opened;
    PQ_NEW(opened, context, 1, err);
    opened->context = opened->footer.context = opened->arena.context = context;
    opened->source = pq_source_retain(source);
    opened->name = pq_source_name(source);
    pq_status status = load(opened, err);
    if (status != PQ_OK) {
        pq_error_prefix(err, "%s", opened->name);
        pq_file_close(opened);
        return status;
    }
    *file = opened;
    return PQ_OK;
}

static pq_status open_and_release(pq_source *source, pq_file **file, pq_error *err)
{
    pq_status status = pq_file_open(source, file, err);
    pq_source_release(source);
    return status;
}

pq_status pq_file_open_path(pq_context *context, const char *path, pq_file **file, pq_error *err)
{
    pq_source *source;
    PQ_TRY(pq_source_open_path(context, path, &source, err));
    return open_and_release(source, file, err);
}

pq_status pq_file_peek_path(pq_context *context, const char *path, pq_file **file, pq_error *err)
{
    pq_source *source;
    PQ_TRY(pq_source_peek_path(context, path, &source, err));
    return open_and_release(source, file, err);
}

void pq_file_close(pq_file *file)
{
    if (!file) return;
    pq_arena_free(&file->arena);
    pq_buffer_free(&file->footer);
    pq_source_release(file->source);
    pq_free(file);
}

bool pq_file_holds(const pq_file *file, int64_t offset, int64_t size)
{
    return offset >= MAGIC_BYTES && size >= 0 && (uint64_t)offset <= file->footer_offset &&
           (uint64_t)size <= file->footer_offset - (uint64_t)offset;
}

static pq_status locate_pages(pq_chunk *chunk, pq_error *err)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    /* Writers put 0 for a dictionary, or for the data of an empty chunk, that is not there. */
    int64_t start = meta->data_page_offset;
    if (meta->dictionary_page_offset > 0 && (meta->dictionary_page_offset < start || start == 0))
        start = meta->dictionary_page_offset;
    if (!pq_file_holds(chunk->file, start, meta->total_compressed_size)) {
        if (meta->num_values == 0) return PQ_OK;
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "its %" PRId64 " bytes at offset %" PRId64 " lie outside the file's data",
                       meta->total_compressed_size, start);
    }
    chunk->offset = (uint64_t)start;
    chunk->size = (uint64_t)meta->total_compressed_size;
    if (chunk->file->quirks & PQ_QUIRK_SHORT_CHUNK_SIZE) {
        const uint64_t dictionary_header_bytes = 100;
        chunk->size = PQ_MIN(chunk->size + dictionary_header_bytes,
                             chunk->file->footer_offset - chunk->offset);
    }
    return PQ_OK;
}

static pq_status decode_chunk(pq_bytes bytes, pq_arena *arena, pq_chunk *chunk, pq_error *err)
{
    const pq_column_chunk *column = &chunk->column;
    const pq_column_metadata *meta = &column->meta_data;
    PQ_TRY(pq_thrift_decode(&pq_thrift_column_chunk, &bytes, arena, &chunk->column, NULL, err));
    if (column->crypto_metadata) return fail_encrypted(err);
    if (column->file_path.size)
        return PQ_FAIL(err, PQ_UNSUPPORTED,
                       "its pages are in another file, '%.*s', which is not supported",
                       (int)column->file_path.size, column->file_path.data);
    if (!column->has_meta_data) return PQ_FAIL(err, PQ_BAD_DATA, "its metadata is missing");
    if (meta->type != (int32_t)chunk->leaf->physical)
        return PQ_FAIL(err, PQ_BAD_DATA, "it is %s, but the schema says %s",
                       pq_physical_name(meta->type), pq_physical_name(chunk->leaf->physical));
    if (meta->num_values < 0 || meta->total_uncompressed_size < 0 ||
        meta->total_compressed_size < 0)
        return PQ_FAIL(err, PQ_BAD_DATA, "its metadata has a negative count or size");
    return locate_pages(chunk, err);
}

pq_status pq_file_chunk(const pq_file *file, size_t row_group, size_t leaf, pq_arena *arena,
                        pq_chunk *chunk, pq_error *err)
{
    const pq_row_group *group = &file->metadata.row_groups.items[row_group];
    const uint8_t *const *start = &group->columns.starts[leaf];
    chunk->file = file;
    chunk->leaf = &file->schema.leaves[leaf];
    chunk->row_group = row_group;
    chunk->rows = (uint64_t)group->num_rows;
    chunk->offset = chunk->size = 0;
    pq_bytes bytes = {start[0], (size_t)(start[1] - start[0])};
    return pq_chunk_blame(chunk, decode_chunk(bytes, arena, chunk, err), err);
}

pq_status pq_chunk_blame(const pq_chunk *chunk, pq_status status, pq_error *err)
{
    if (status != PQ_OK)
        pq_error_prefix(err, "%s: row group %zu, column '%.200s'", chunk->file->name,
                        chunk->row_group, chunk->leaf->name);
    return status;
}

int64_t pq_chunk_page_count(const pq_chunk *chunk)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    int64_t pages = 0;
    for (size_t i = 0; i < meta->encoding_stats.count; i++)
        if (meta->encoding_stats.items[i].page_type != PQ_PAGE_DICTIONARY)
            pages += meta->encoding_stats.items[i].count;
    return pages;
}

bool pq_chunk_is_all_dictionary(const pq_chunk *chunk)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    bool any = false;
    for (size_t i = 0; i < meta->encoding_stats.count; i++) {
        const pq_page_encoding_stats *pages = &meta->encoding_stats.items[i];
        if (pages->page_type == PQ_PAGE_DICTIONARY || pages->count == 0) continue;
        if (!pq_encoding_is_dictionary(pages->encoding)) return false;
        any = true;
    }
    if (meta->encoding_stats.count) return any;

    /* Without page counts, PLAIN may be the dictionary's own encoding or a fallback's, so it must
     * be absent. RLE and BIT_PACKED are the levels', except that booleans' values use RLE too. */
    if (chunk->leaf->physical == PQ_PHYSICAL_BOOLEAN) return false;
    for (size_t i = 0; i < meta->encodings.count; i++) {
        int32_t encoding = meta->encodings.items[i];
        if (encoding == PQ_ENCODING_RLE || encoding == PQ_ENCODING_BIT_PACKED) continue;
        if (!pq_encoding_is_dictionary(encoding)) return false;
        any = true;
    }
    return any;
}

uint32_t pq_chunk_encodings(const pq_chunk *chunk)
{
    const pq_int32_list listed = chunk->column.meta_data.encodings;
    uint32_t encodings = 0;
    for (size_t i = 0; i < listed.count; i++)
        encodings |= 1U << PQ_MIN((uint32_t)listed.items[i], 31U);
    return encodings;
}
