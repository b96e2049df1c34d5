#include "inspect/check_claims.h"

#include <inttypes.h>
#include <math.h>

#include "format/physical.h"
#include "vector/cast.h"
#include "vector/value_text.h"

enum { NOT_GIVEN = -1 };

void pq_contents_add(pq_contents *whole, const pq_contents *part, pq_storage storage)
{
    whole->entries += part->entries;
    whole->nulls += part->nulls;
    whole->nans += part->nans;
    whole->rows += part->rows;
    if (!part->has_bounds) return;
    if (!whole->has_bounds || pq_value_compare(storage, &part->min, &whole->min) < 0)
        whole->min = part->min;
    if (!whole->has_bounds || pq_value_compare(storage, &part->max, &whole->max) > 0)
        whole->max = part->max;
    whole->has_bounds = true;
}

pq_status pq_checker_quote(pq_checker *checker, const pq_type *type, const pq_value *value,
                           const char **text, pq_error *err)
{
    pq_buffer formatted = {.context = checker->arena.context};
    pq_status status = pq_value_format(type, value, &formatted, err);
    if (status == PQ_OK)
        status = pq_arena_printf(&checker->arena, text, err, pq_type_is_text(type) ? "'%s'" : "%s",
                                 pq_excerpt_of(pq_buffer_bytes(&formatted)).text);
    pq_buffer_free(&formatted);
    return status;
}

/* One set of statistics. */
typedef struct {
    pq_checker *checker;
    const pq_leaf *leaf;
    const char *check;
    size_t page; /* SIZE_MAX for the chunk's. */
    const pq_contents *truth;
} claimant;

static pq_status refute(const claimant *by, const char *what, const char *claimed,
                        const char *found, pq_error *err)
{
    if (by->page == SIZE_MAX)
        return pq_checker_add(by->checker, by->check, err, "the %s is given as %s, but is %s", what,
                              claimed, found);
    return pq_checker_add(by->checker, by->check, err, "page %zu: the %s is given as %s, but is %s",
                          by->page, what, claimed, found);
}

static pq_status check_count(const claimant *by, const char *what, int64_t claimed, int64_t found,
                             pq_error *err)
{
    if (claimed == NOT_GIVEN || claimed == found) return PQ_OK;
    char claimed_text[PQ_PUT_ROOM + 1];
    char found_text[PQ_PUT_ROOM + 1];
    *pq_put_int64(claimed_text, claimed) = 0;
    *pq_put_int64(found_text, found) = 0;
    return refute(by, what, claimed_text, found_text, err);
}

static pq_status check_nulls(const claimant *by, int64_t claimed, pq_error *err)
{
    /* Writers disagree on whether an empty or NULL list counts as a NULL of its elements. */
    if (by->leaf->max_repetition && claimed <= by->truth->nulls) return PQ_OK;
    return check_count(by, "null count", claimed, by->truth->nulls, err);
}

/* False for what readers ignore: a NaN, or bytes that are no value. */
static bool read_bound(const pq_leaf *leaf, pq_bytes plain, uint8_t *room, pq_value *bound)
{
    return plain.data && pq_plain_to_value(leaf, plain, room, bound) &&
           !(pq_storage_is_real(pq_type_storage(leaf->type)) && isnan(bound->real));
}

static pq_status check_bound(const claimant *by, bool is_max, pq_bytes plain, bool is_exact,
                             pq_error *err)
{
    const pq_type *type = by->leaf->type;
    const pq_value *found = is_max ? &by->truth->max : &by->truth->min;
    pq_value bound;
    size_t width = by->leaf->width;
    if (by->leaf->physical != PQ_PHYSICAL_FIXED && width && plain.size)
        PQ_TRY(check_count(by, is_max ? "maximum's size" : "minimum's size", (int64_t)plain.size,
                           (int64_t)width, err));
    uint8_t room[PQ_PLAIN_ROOM];
    if (!read_bound(by->leaf, plain, room, &bound)) return PQ_OK;
    int order = pq_value_compare(pq_type_storage(type), &bound, found);
    if (order == 0 || (!is_exact && (order > 0) == is_max)) return PQ_OK;
    const char *claimed_text;
    const char *found_text;
    PQ_TRY(pq_checker_quote(by->checker, type, &bound, &claimed_text, err));
    PQ_TRY(pq_checker_quote(by->checker, type, found, &found_text, err));
    return refute(by, is_max ? "maximum" : "minimum", claimed_text, found_text, err);
}

static pq_status check_range(const claimant *by, pq_stored_range range, pq_error *err)
{
    if (range.doubt || !by->truth->has_bounds) return PQ_OK;
    PQ_TRY(check_bound(by, false, range.min, range.min_is_exact, err));
    return check_bound(by, true, range.max, range.max_is_exact, err);
}

static pq_status check_statistics(const claimant *by, const pq_statistics *stats, pq_error *err)
{
    if (stats->has_null_count) PQ_TRY(check_nulls(by, stats->null_count, err));
    if (stats->has_nan_count)
        PQ_TRY(check_count(by, "NaN count", stats->nan_count, by->truth->nans, err));
    pq_stored_range range = pq_statistics_range(by->leaf, stats);
    PQ_TRY(check_range(by, range, err));
    /* Older readers go by the deprecated bounds. */
    pq_statistics old = {.min = stats->min, .max = stats->max};
    if (pq_bytes_equal(old.min, range.min) && pq_bytes_equal(old.max, range.max)) return PQ_OK;
    return check_range(by, pq_statistics_range(by->leaf, &old), err);
}

static pq_status check_header(const claimant *by, const pq_page_header *header, pq_error *err)
{
    PQ_TRY(check_statistics(by, pq_page_statistics(header), err));
    if (header->type != PQ_PAGE_DATA_V2) return PQ_OK;
    PQ_TRY(check_nulls(by, header->data_page_header_v2.num_nulls, err));
    return check_count(by, "row count", header->data_page_header_v2.num_rows, by->truth->rows, err);
}

static pq_status check_location(const claimant *by, const pq_page_location *listed,
                                const pq_checked_page *page, int64_t first_row, pq_error *err)
{
    PQ_TRY(check_count(by, "offset", listed->offset, (int64_t)page->offset, err));
    PQ_TRY(check_count(by, "size", listed->compressed_page_size, (int64_t)page->size, err));
    if (page->starts_row)
        return check_count(by, "first row", listed->first_row_index, first_row, err);
    return pq_checker_add(by->checker, by->check, err, "page %zu starts in the middle of a row",
                          by->page);
}

static pq_status check_entry(const claimant *by, const pq_column_index *index, pq_error *err)
{
    size_t page = by->page;
    if (index->null_counts.count) PQ_TRY(check_nulls(by, index->null_counts.items[page], err));
    if (index->nan_counts.count)
        PQ_TRY(check_count(by, "NaN count", index->nan_counts.items[page], by->truth->nans, err));
    if (!index->null_pages.items[page])
        return check_range(by,
                           (pq_stored_range){.min = index->min_values.items[page],
                                             .max = index->max_values.items[page],
                                             .doubt = pq_leaf_order_doubt(by->leaf)},
                           err);
    if (by->truth->nulls == by->truth->entries) return PQ_OK;
    return pq_checker_add(by->checker, by->check, err,
                          "page %zu is flagged as all NULL, but has %" PRId64 " values", page,
                          by->truth->entries - by->truth->nulls);
}

static bool is_in_order(const pq_leaf *leaf, const pq_column_index *index, pq_bytes_list bounds)
{
    int direction = index->boundary_order == PQ_BOUNDARY_ASCENDING ? 1 : -1;
    pq_value last = {.is_null = true};
    uint8_t rooms[2][PQ_PLAIN_ROOM];
    for (size_t i = 0, taken = 0; i < bounds.count; i++) {
        pq_value bound;
        if (index->null_pages.items[i] ||
            !read_bound(leaf, bounds.items[i], rooms[taken % 2], &bound))
            continue;
        taken++;
        if (!last.is_null &&
            direction * pq_value_compare(pq_type_storage(leaf->type), &last, &bound) > 0)
            return false;
        last = bound;
    }
    return true;
}

static pq_status check_boundary_order(pq_checker *checker, const pq_leaf *leaf,
                                      const pq_column_index *index, pq_error *err)
{
    bool ascends = index->boundary_order == PQ_BOUNDARY_ASCENDING;
    if ((!ascends && index->boundary_order != PQ_BOUNDARY_DESCENDING) ||
        pq_leaf_order_doubt(leaf) ||
        (is_in_order(leaf, index, index->min_values) &&
         is_in_order(leaf, index, index->max_values)))
        return PQ_OK;
    return pq_checker_add(checker, "page index", err,
                          "the pages' bounds are said to %s, but do not",
                          ascends ? "ascend" : "descend");
}

static pq_status check_index(pq_checker *checker, const pq_chunk *chunk,
                             const pq_checked_page *pages, size_t count, pq_error *err)
{
    pq_page_index index;
    PQ_TRY(pq_page_index_read_offsets(chunk, &checker->arena, &index, err));
    PQ_TRY(pq_page_index_read_bounds(chunk, &checker->arena, &index, err));
    size_t listed = index.offsets.page_locations.count;
    if (index.fault) PQ_TRY(pq_checker_add(checker, "page index", err, "%s", index.fault));
    if (listed == 0) return PQ_OK;
    checker->indexes++;
    if (listed != count)
        return pq_checker_add(checker, "page index", err, "it lists %zu pages, but there are %zu",
                              listed, count);
    int64_t first_row = 0;
    for (size_t i = 0; i < count; first_row += pages[i++].truth.rows) {
        claimant by = {checker, chunk->leaf, "page index", i, &pages[i].truth};
        PQ_TRY(
            check_location(&by, &index.offsets.page_locations.items[i], &pages[i], first_row, err));
        if (index.stored) PQ_TRY(check_entry(&by, index.stored, err));
    }
    return index.stored ? check_boundary_order(checker, chunk->leaf, index.stored, err) : PQ_OK;
}

static pq_status check_type(pq_checker *checker, const pq_type *type, const pq_contents *whole,
                            pq_error *err)
{
    if (!pq_type_is_exact(type) || !whole->has_bounds) return PQ_OK;
    pq_int128 least, greatest;
    pq_type_range(type, &least, &greatest);
    if (whole->min.integer >= least && whole->max.integer <= greatest) return PQ_OK;
    const char *text;
    PQ_TRY(pq_checker_quote(checker, type, whole->min.integer < least ? &whole->min : &whole->max,
                            &text, err));
    return pq_checker_add(checker, "page", err, "%s is out of range for %s", text,
                          pq_type_label(type).text);
}

pq_status pq_check_claims(pq_checker *checker, const pq_chunk *chunk, const pq_checked_page *pages,
                          size_t count, pq_error *err)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    pq_contents whole = {0};
    for (size_t i = 0; i < count; i++)
        pq_contents_add(&whole, &pages[i].truth, pq_type_storage(chunk->leaf->type));
    claimant footer = {checker, chunk->leaf, "statistics", SIZE_MAX, &whole};
    PQ_TRY(check_type(checker, chunk->leaf->type, &whole, err));
    PQ_TRY(check_count(&footer, "value count", meta->num_values, whole.entries, err));
    PQ_TRY(check_statistics(&footer, &meta->statistics, err));
    PQ_TRY(check_index(checker, chunk, pages, count, err));
    for (size_t i = 0; i < count; i++) {
        claimant header = {checker, chunk->leaf, "statistics", i, &pages[i].truth};
        PQ_TRY(check_header(&header, &pages[i].header, err));
    }
    return PQ_OK;
}
