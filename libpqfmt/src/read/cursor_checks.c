/* A page's checksum covers its body but not its header, where one flipped bit would decode the
 * right bytes into wrong values. So the header of such a page must agree with what the file says
 * elsewhere. Writers that give no checksums are not held to this. */
#include <inttypes.h>
#include <stdlib.h>

#include "read/cursor_state.h"

static bool is_listed(const pq_column_metadata *meta, int32_t encoding)
{
    for (size_t i = 0; i < meta->encoding_stats.count; i++) {
        const pq_page_encoding_stats *pages = &meta->encoding_stats.items[i];
        if (pages->page_type == PQ_PAGE_DICTIONARY) continue;
        if (pages->encoding == encoding ||
            (pq_encoding_is_dictionary(pages->encoding) && pq_encoding_is_dictionary(encoding)))
            return true;
    }
    return !meta->encoding_stats.count;
}

static int compare_offsets(const void *offset, const void *location)
{
    int64_t wanted = *(const int64_t *)offset, found = ((const pq_page_location *)location)->offset;
    return (wanted > found) - (wanted < found);
}

static pq_status add_up_entries(pq_page_reader *pages, pq_error *err)
{
    for (bool found = true; found;) PQ_TRY(pq_page_next(pages, &found, err));
    uint64_t entries = pages->values_seen;
    /* A count that is too high may reach the total with pages to spare. What follows the last page
     * need not be one, as some writers overstate the chunk's size. */
    bool goes_on;
    pq_error ignored;
    pages->values_seen = 0;
    if (pq_page_next(pages, &goes_on, &ignored) == PQ_OK) entries += pages->values_seen;
    int64_t expected = pages->chunk->column.meta_data.num_values;
    if (entries == (uint64_t)expected) return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA,
                   "a page's header is damaged, or else the footer: the chunk's pages should have "
                   "%" PRId64 " values in all",
                   expected);
}

/* Without an offset index, a wrong count shows only in the sum, and a reader may stop before the
 * chunk's end. So all the headers are read first. The cursor's workspace holds its current page. */
static pq_status check_all_counts(pq_cursor *cursor, pq_error *err)
{
    if (cursor->has_checked_counts) return PQ_OK;
    cursor->has_checked_counts = true;
    pq_read_workspace workspace = {.stored.context = cursor->arena.context};
    pq_page_reader pages = pq_page_reader_of(&cursor->chunk, &workspace);
    pq_status status = add_up_entries(&pages, err);
    pq_read_workspace_free(&workspace);
    return status;
}

/* Leaves 0 if the file does not say. */
static pq_status find_page_rows(pq_cursor *cursor, uint64_t *rows, pq_error *err)
{
    const pq_chunk *chunk = &cursor->chunk;
    int64_t offset = (int64_t)cursor->pages.offset;
    if (offset == chunk->column.meta_data.data_page_offset &&
        cursor->pages.next_offset == chunk->offset + chunk->size) {
        *rows = chunk->rows;
        return PQ_OK;
    }
    PQ_TRY(pq_cursor_read_offsets(cursor, err));
    const pq_offset_index *index = &cursor->index.offsets;
    const pq_page_location *pages = index->page_locations.items;
    size_t count = index->page_locations.count;
    if (!count) return check_all_counts(cursor, err);
    const pq_page_location *page = bsearch(&offset, pages, count, sizeof *pages, compare_offsets);
    *rows = page ? pq_page_end_row(chunk, index, (size_t)(page - pages)) -
                       (uint64_t)page->first_row_index
                 : 0;
    return PQ_OK;
}

static pq_status fail_rows(const pq_cursor *cursor, pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA,
                   "its header is damaged, or else the offset index or the footer: they disagree "
                   "on its rows, of which there should be %" PRIu64,
                   cursor->page_rows);
}

pq_status pq_cursor_check_header(pq_cursor *cursor, pq_error *err)
{
    const pq_page_header *header = &cursor->pages.header;
    cursor->page_rows = cursor->page_rows_seen = 0;
    if (!header->has_crc || header->type == PQ_PAGE_DICTIONARY) return PQ_OK;
    size_t entries = pq_page_is_data(header) ? pq_page_entry_count(header) : 0;
    int32_t encoding = pq_page_encoding(header);
    if (entries && !is_listed(&cursor->chunk.column.meta_data, encoding))
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "its header is damaged: the footer lists no page in encoding %d (%s)",
                       encoding, pq_encoding_name(encoding));
    PQ_TRY(find_page_rows(cursor, &cursor->page_rows, err));
    bool may_have_more = cursor->chunk.leaf->max_repetition || !cursor->page_rows;
    if (entries < cursor->page_rows || (entries > cursor->page_rows && !may_have_more))
        return fail_rows(cursor, err);
    return PQ_OK;
}

/* Past a page's last entry there is only padding, which is zero. */
static bool last_row_goes_on(const pq_level_decoder *repetition)
{
    pq_hybrid_decoder rest = repetition->runs;
    uint8_t level;
    pq_error ended;
    return !repetition->is_legacy && pq_hybrid_read_bytes(&rest, 1, &level, &ended) == PQ_OK &&
           level;
}

pq_status pq_cursor_check_row_starts(pq_cursor *cursor, size_t starts, pq_error *err)
{
    if (!cursor->page_rows) return PQ_OK;
    cursor->page_rows_seen += starts;
    if (cursor->entries_left) return PQ_OK;
    if (cursor->page_rows_seen != cursor->page_rows ||
        (cursor->chunk.leaf->max_repetition && last_row_goes_on(&cursor->repetition)))
        return fail_rows(cursor, err);
    return PQ_OK;
}
