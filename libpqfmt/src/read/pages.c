#include "read/pages.h"

#include <inttypes.h>

#include "format/thrift.h"

enum { VALUE_ALIGNMENT = 8 };

void pq_read_workspace_free(pq_read_workspace *workspace)
{
    pq_buffer_free(&workspace->stored);
    pq_codecs_free(&workspace->codecs);
}

pq_page_reader pq_page_reader_of(const pq_chunk *chunk, pq_read_workspace *workspace)
{
    return (pq_page_reader){.chunk = chunk, .workspace = workspace, .next_offset = chunk->offset};
}

void pq_page_jump(pq_page_reader *pages, uint64_t offset, size_t size)
{
    pages->next_offset = offset;
    pages->next_size = size;
}

size_t pq_page_entry_count(const pq_page_header *header)
{
    if (header->type == PQ_PAGE_DATA) return (size_t)header->data_page_header.num_values;
    if (header->type == PQ_PAGE_DATA_V2) return (size_t)header->data_page_header_v2.num_values;
    return (size_t)header->dictionary_page_header.num_values;
}

int32_t pq_page_encoding(const pq_page_header *header)
{
    if (header->type == PQ_PAGE_DATA) return header->data_page_header.encoding;
    if (header->type == PQ_PAGE_DATA_V2) return header->data_page_header_v2.encoding;
    return header->dictionary_page_header.encoding;
}

pq_status pq_page_blame(const pq_page_reader *pages, pq_status status, pq_error *err)
{
    if (status != PQ_OK) pq_error_prefix(err, "page at offset %" PRIu64, pages->offset);
    return status;
}

static uint64_t bytes_left(const pq_page_reader *pages)
{
    return pages->chunk->offset + pages->chunk->size - pages->offset;
}

/* Extends the workspace's copy of the current page to `size` bytes, or to the chunk's end. */
static pq_status fetch_up_to(pq_page_reader *pages, size_t size, pq_error *err)
{
    pq_buffer *stored = &pages->workspace->stored;
    size = PQ_MIN(size, bytes_left(pages));
    size_t had = stored->size - pages->skew;
    if (size <= had) return PQ_OK;
    PQ_TRY(pq_buffer_reserve(stored, size - had, err));
    PQ_TRY(pq_source_read(pages->chunk->file->source, pages->offset + had, size - had,
                          stored->data + stored->size, err));
    stored->size += size - had;

    pages->ahead_size = PQ_MIN(size, sizeof pages->ahead);
    pages->ahead_offset = pages->offset + size - pages->ahead_size;
    memcpy(pages->ahead, stored->data + stored->size - pages->ahead_size, pages->ahead_size);
    return PQ_OK;
}

static pq_status read_header(pq_page_reader *pages, pq_error *err)
{
    pq_buffer *stored = &pages->workspace->stored;
    stored->size = pages->skew = 0;
    uint64_t into_ahead = pages->offset - pages->ahead_offset;
    if (into_ahead < pages->ahead_size)
        PQ_TRY(pq_buffer_append(stored, pages->ahead + into_ahead, pages->ahead_size - into_ahead,
                                err));
    PQ_TRY(fetch_up_to(pages, pages->knows_size ? pages->next_size : PQ_HEADER_GUESS, err));
    for (;;) {
        pq_bytes rest = pq_buffer_bytes(stored);
        bool cut_short;
        pq_status status =
            pq_thrift_decode(&pq_thrift_page_header, &rest, NULL, &pages->header, &cut_short, err);
        pages->header_size = stored->size - rest.size;
        if (status == PQ_OK || !cut_short || stored->size == bytes_left(pages)) return status;
        PQ_TRY(fetch_up_to(pages, 2 * stored->size, err));
    }
}

static size_t level_bytes(const pq_page_header *header)
{
    if (header->type != PQ_PAGE_DATA_V2) return 0;
    return (size_t)(uint32_t)header->data_page_header_v2.repetition_levels_byte_length +
           (uint32_t)header->data_page_header_v2.definition_levels_byte_length;
}

static pq_status check_header(const pq_page_reader *pages, pq_error *err)
{
    const pq_page_header *header = &pages->header;
    if ((header->type == PQ_PAGE_DATA && !header->has_data_page_header) ||
        (header->type == PQ_PAGE_DATA_V2 && !header->has_data_page_header_v2) ||
        (header->type == PQ_PAGE_DICTIONARY && !header->has_dictionary_page_header))
        return PQ_FAIL(err, PQ_BAD_DATA, "the header lacks the fields of a %s",
                       pq_page_type_name(header->type));
    if (header->compressed_page_size < 0 || header->uncompressed_page_size < 0 ||
        pq_page_entry_count(header) > INT32_MAX)
        return PQ_FAIL(err, PQ_BAD_DATA, "the header has a negative size or count");
    if ((uint64_t)header->compressed_page_size > bytes_left(pages) - pages->header_size)
        return PQ_FAIL(err, PQ_BAD_DATA, "its %d bytes run past the end of the column chunk",
                       header->compressed_page_size);
    if (level_bytes(header) >
        (size_t)PQ_MIN(header->compressed_page_size, header->uncompressed_page_size))
        return PQ_FAIL(err, PQ_BAD_DATA, "its levels are larger than the page");
    return PQ_OK;
}

pq_status pq_page_next(pq_page_reader *pages, bool *found, pq_error *err)
{
    const pq_chunk *chunk = pages->chunk;
    *found = pages->values_seen < (uint64_t)chunk->column.meta_data.num_values &&
             pages->next_offset < chunk->offset + chunk->size;
    if (!*found) return PQ_OK;
    pages->offset = pages->next_offset;
    pages->knows_size = pages->next_size != 0;
    PQ_TRY(pq_page_blame(pages, read_header(pages, err), err));
    PQ_TRY(pq_page_blame(pages, check_header(pages, err), err));
    pages->next_offset += pages->header_size + (size_t)pages->header.compressed_page_size;
    pages->next_size = 0;
    if (pq_page_is_data(&pages->header)) pages->values_seen += pq_page_entry_count(&pages->header);
    return PQ_OK;
}

static pq_status fetch(pq_page_reader *pages, pq_bytes *stored, pq_error *err)
{
    const pq_page_header *header = &pages->header;
    size_t size = (size_t)header->compressed_page_size;
    PQ_TRY(fetch_up_to(pages, pages->header_size + size + (pages->knows_size ? 0 : PQ_HEADER_GUESS),
                       err));
    *stored = (pq_bytes){pages->workspace->stored.data + pages->skew + pages->header_size, size};
    if (header->has_crc && pq_crc32(0, *stored) != (uint32_t)header->crc)
        return PQ_FAIL(err, PQ_BAD_DATA, "the checksum does not match, so the page is damaged");
    return PQ_OK;
}

pq_status pq_page_fetch(pq_page_reader *pages, pq_bytes *stored, pq_error *err)
{
    return pq_page_blame(pages, fetch(pages, stored, err), err);
}

static bool is_compressed(const pq_page_reader *pages)
{
    const pq_page_header *header = &pages->header;
    const pq_data_page_header_v2 *v2 = &header->data_page_header_v2;
    return pages->chunk->column.meta_data.codec != PQ_CODEC_NONE &&
           !(header->type == PQ_PAGE_DATA_V2 && v2->has_is_compressed && !v2->is_compressed);
}

/* Values that are aligned can be used where they lie. In a V1 page the levels before them are
 * compressed too, but in a flat column without NULLs they are usually a length and one run. */
static size_t likely_level_bytes(const pq_page_reader *pages)
{
    if (pages->header.type != PQ_PAGE_DATA || !pages->chunk->leaf->max_definition) return 0;
    uint8_t run[10];
    return 4 + (size_t)(pq_varint_put(run, 2 * pq_page_entry_count(&pages->header)) - run) + 1;
}

/* Moves what little has been fetched of the page. */
static pq_status shift(pq_page_reader *pages, size_t skew, pq_error *err)
{
    pq_buffer *stored = &pages->workspace->stored;
    PQ_TRY(pq_buffer_reserve(stored, skew, err));
    memmove(stored->data + skew, stored->data, stored->size);
    stored->size += pages->skew = skew;
    return PQ_OK;
}

static pq_status load(pq_page_reader *pages, pq_buffer *into, pq_bytes *body, pq_error *err)
{
    pq_read_workspace *workspace = pages->workspace;
    size_t levels = level_bytes(&pages->header), before_values = levels + likely_level_bytes(pages);
    if (!is_compressed(pages) && !pages->knows_size)
        PQ_TRY(shift(pages, (0 - pages->header_size - before_values) % VALUE_ALIGNMENT, err));
    pq_bytes stored;
    PQ_TRY(fetch(pages, &stored, err));
    workspace->pages_read++;
    if (!is_compressed(pages)) {
        pq_buffer spare = *into;
        *into = workspace->stored;
        workspace->stored = spare;
        *body = stored;
        return PQ_OK;
    }
    int32_t codec = pages->chunk->column.meta_data.codec;
    size_t size = (size_t)pages->header.uncompressed_page_size - levels;
    pq_bytes compressed = {stored.data + levels, stored.size - levels};
    /* For no values, some writers store nothing rather than an empty stream. */
    if (size) PQ_TRY(pq_decompress_check(codec, compressed, size, err));
    size_t skew = (0 - before_values) % VALUE_ALIGNMENT;
    PQ_TRY(pq_buffer_renew(into, skew + levels + size, err));
    uint8_t *start = memcpy(into->data + skew, stored.data, levels);
    *body = (pq_bytes){start, levels + size};
    if (!size) return PQ_OK;
    return pq_decompress(&workspace->codecs, codec, compressed, start + levels, size, err);
}

pq_status pq_page_load(pq_page_reader *pages, pq_buffer *into, pq_bytes *body, pq_error *err)
{
    return pq_page_blame(pages, load(pages, into, body, err), err);
}
