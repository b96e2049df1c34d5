#include "format/statistics.h"

#include <math.h>

#include "format/page_index.h"
#include "format/physical.h"
#include "format/quirks.h"

static bool is_real(const pq_leaf *leaf)
{
    return pq_storage_is_real(pq_type_storage(leaf->type));
}

static bool is_unsigned(const pq_leaf *leaf)
{
    pq_type_id id = leaf->type->id;
    return id == PQ_TYPE_UINT8 || id == PQ_TYPE_UINT16 || id == PQ_TYPE_UINT32 ||
           id == PQ_TYPE_UINT64;
}

static bool is_in_bytes(const pq_leaf *leaf)
{
    return leaf->physical == PQ_PHYSICAL_BYTE_ARRAY || leaf->physical == PQ_PHYSICAL_FIXED;
}

pq_bounds pq_bounds_unknown(const pq_leaf *leaf)
{
    return (pq_bounds){.may_have_null = leaf->max_definition > 0,
                       .may_have_value = true,
                       .may_have_nan = is_real(leaf),
                       .has_null_count = leaf->max_definition == 0};
}

/* Which bounds mean anything */

/* Whether the deprecated min and max, which compare signed, are in the leaf's order. */
static bool is_signed(const pq_leaf *leaf)
{
    return pq_type_is_orderable(leaf->type) && !is_in_bytes(leaf) && !is_unsigned(leaf) &&
           leaf->physical != PQ_PHYSICAL_INT96;
}

const char *pq_leaf_order_doubt(const pq_leaf *leaf)
{
    if (!pq_type_is_orderable(leaf->type) || leaf->type->id == PQ_TYPE_NULL)
        return "the type has no order";
    if (leaf->physical == PQ_PHYSICAL_INT96)
        return leaf->order == PQ_ORDER_INT96 ? NULL : "INT96 has no order in this file";
    if (leaf->order == PQ_ORDER_NONE) return "the file gives no column order";
    if (leaf->order == PQ_ORDER_TYPE || (leaf->order == PQ_ORDER_IEEE_754 && is_real(leaf)))
        return NULL;
    return "the column order is unknown";
}

pq_stored_range pq_statistics_range(const pq_leaf *leaf, const pq_statistics *statistics)
{
    pq_stored_range range = {statistics->min_value, statistics->max_value,
                             statistics->is_min_value_exact, statistics->is_max_value_exact,
                             pq_leaf_order_doubt(leaf)};
    bool has_current = leaf->order != PQ_ORDER_NONE && (range.min.data || range.max.data);
    if (has_current || (!statistics->min.data && !statistics->max.data)) return range;
    if (!is_signed(leaf))
        range.doubt = "they are of the old kind, which is wrong for this type";
    else if (leaf->order == PQ_ORDER_NONE)
        range.doubt = NULL;
    return (pq_stored_range){.min = statistics->min, .max = statistics->max, .doubt = range.doubt};
}

static const char *writer_doubt(const pq_chunk *chunk, bool of_page)
{
    const pq_leaf *leaf = chunk->leaf;
    pq_type_id id = leaf->type->id;
    bool byte_decimal = is_in_bytes(leaf) && id == PQ_TYPE_DECIMAL;
    unsigned harmful = 0;
    if (is_in_bytes(leaf)) harmful |= PQ_QUIRK_BYTE_BOUNDS;
    if (byte_decimal) harmful |= PQ_QUIRK_BYTE_DECIMAL_BOUNDS;
    if (id == PQ_TYPE_BINARY && leaf->width) harmful |= PQ_QUIRK_SIGNED_BINARY;
    if (!of_page && is_real(leaf)) harmful |= PQ_QUIRK_NAN_PAGES;
    if (!of_page &&
        (byte_decimal || id == PQ_TYPE_UINT32 || id == PQ_TYPE_UINT64 || id == PQ_TYPE_FLOAT16))
        harmful |= PQ_QUIRK_PHYSICAL_MERGE;
    return chunk->file->quirks & harmful ? "this writer is known to get them wrong" : NULL;
}

/* From claims to proofs */

/* What a chunk's or a page's statistics say. Counts that are not given are UNKNOWN. */
typedef struct {
    pq_stored_range range;
    int64_t entries, nulls, nans;
} claims;

enum { UNKNOWN = -1 };

static const char *const contradiction = "the statistics contradict themselves";

static void accept_range(const pq_leaf *leaf, const claims *claimed, pq_bounds *bounds)
{
    if (leaf->type->id == PQ_TYPE_WIDE_DECIMAL) {
        bounds->doubt = "scans do not skip by the bounds of decimals past 38 digits";
        return;
    }
    bool has_min =
        claimed->range.min.data && pq_plain_to_value(leaf, claimed->range.min, NULL, &bounds->min);
    /* Some writers put empty bytes for a maximum that they do not have. */
    bool has_max =
        claimed->range.max.size && pq_plain_to_value(leaf, claimed->range.max, NULL, &bounds->max);
    if (is_real(leaf) &&
        ((has_min && isnan(bounds->min.real)) || (has_max && isnan(bounds->max.real)))) {
        /* A NaN that got into one bound may have kept values out of the other. */
        bounds->doubt = "a bound is NaN";
        bounds->may_have_nan = true;
        return;
    }
    if (has_min && has_max &&
        pq_value_compare(pq_type_storage(leaf->type), &bounds->min, &bounds->max) > 0) {
        bounds->doubt = "the minimum is above the maximum";
        return;
    }
    bounds->has_min = has_min;
    bounds->has_max = has_max;
    bounds->min_is_exact = has_min && claimed->range.min_is_exact;
    bounds->max_is_exact = has_max && claimed->range.max_is_exact;
}

static bool counts_are_possible(const pq_leaf *leaf, const claims *claimed)
{
    if (claimed->nulls > 0 && leaf->max_definition == 0) return false;
    if (claimed->entries == UNKNOWN) return true;
    if (claimed->nulls > claimed->entries) return false;
    if (claimed->nans > claimed->entries - PQ_MAX(claimed->nulls, 0)) return false;
    return claimed->nulls < claimed->entries ||
           (!claimed->range.min.size && !claimed->range.max.size);
}

static pq_bounds prove(const pq_chunk *chunk, claims claimed)
{
    const pq_leaf *leaf = chunk->leaf;
    pq_bounds bounds = pq_bounds_unknown(leaf);
    if (claimed.nulls > 0 && chunk->file->quirks & PQ_QUIRK_HIGH_NULL_COUNTS)
        claimed.nulls = UNKNOWN;
    if (!counts_are_possible(leaf, &claimed)) {
        bounds.doubt = contradiction;
        return bounds;
    }
    /* Writers disagree on whether an empty or NULL list counts as a NULL of its elements. */
    if (claimed.nulls >= 0 && leaf->max_repetition == 0) {
        bounds.has_null_count = true;
        bounds.null_count = (uint64_t)claimed.nulls;
        bounds.may_have_null = claimed.nulls > 0;
    }
    if (claimed.nulls >= 0 && claimed.nulls == claimed.entries) bounds.may_have_value = false;
    if (claimed.nans == 0 || !bounds.may_have_value) bounds.may_have_nan = false;
    if (!bounds.may_have_value || (!claimed.range.min.data && !claimed.range.max.data))
        return bounds;
    bounds.doubt = claimed.range.doubt;
    if (!claimed.range.doubt) accept_range(leaf, &claimed, &bounds);
    return bounds;
}

static int64_t count_or_unknown(bool given, int64_t count)
{
    return given && count >= 0 ? count : UNKNOWN;
}

pq_bounds pq_chunk_bounds(const pq_chunk *chunk)
{
    const pq_leaf *leaf = chunk->leaf;
    const pq_column_metadata *meta = &chunk->column.meta_data;
    const pq_statistics *stats = &meta->statistics;
    if (chunk->rows == 0) return (pq_bounds){.has_null_count = true};
    uint64_t entries = (uint64_t)meta->num_values;
    if (leaf->max_repetition ? entries < chunk->rows : entries != chunk->rows)
        return pq_bounds_unknown(leaf);

    claims claimed = {.range = pq_statistics_range(leaf, stats),
                      .entries = meta->num_values,
                      .nulls = count_or_unknown(stats->has_null_count, stats->null_count),
                      .nans = count_or_unknown(stats->has_nan_count, stats->nan_count)};
    if (!claimed.range.doubt) claimed.range.doubt = writer_doubt(chunk, false);
    return prove(chunk, claimed);
}

static int64_t listed_count(pq_int64_list counts, size_t page)
{
    return counts.count ? count_or_unknown(true, counts.items[page]) : UNKNOWN;
}

/* Whether the rest of the metadata bears out that a page of `rows` rows is all NULL. */
static bool may_be_null_page(const pq_chunk *chunk, const pq_column_index *index, size_t page,
                             int64_t rows)
{
    const pq_statistics *stats = &chunk->column.meta_data.statistics;
    if (chunk->leaf->max_definition == 0 || listed_count(index->nan_counts, page) > 0) return false;
    if (chunk->leaf->max_repetition)
        return !index->null_counts.count || index->null_counts.items[page] >= 0;
    if (stats->has_null_count && stats->null_count < rows) return false;
    return !index->null_counts.count || index->null_counts.items[page] == rows;
}

const char *pq_page_bounds(const pq_chunk *chunk, const pq_column_index *index,
                           const pq_offset_index *offsets, pq_bounds *bounds)
{
    const pq_leaf *leaf = chunk->leaf;
    const char *doubt = pq_leaf_order_doubt(leaf);
    if (!doubt) doubt = writer_doubt(chunk, true);
    bool trusts_null_pages =
        !(chunk->file->quirks & (PQ_QUIRK_NAN_PAGES | PQ_QUIRK_HIGH_NULL_COUNTS));

    for (size_t page = 0; page < offsets->page_locations.count; page++) {
        int64_t rows = (int64_t)pq_page_end_row(chunk, offsets, page) -
                       offsets->page_locations.items[page].first_row_index;
        claims claimed = {.range.doubt = doubt,
                          .entries = leaf->max_repetition ? UNKNOWN : rows,
                          .nulls = listed_count(index->null_counts, page),
                          .nans = listed_count(index->nan_counts, page)};
        if (!index->null_pages.items[page]) {
            claimed.range.min = index->min_values.items[page];
            claimed.range.max = index->max_values.items[page];
        } else if (trusts_null_pages) {
            if (!may_be_null_page(chunk, index, page, rows))
                return "the column index flags a page as all NULL, against its own counts";
            claimed.entries = claimed.nulls = rows;
        }
        bounds[page] = prove(chunk, claimed);
        if (bounds[page].doubt == contradiction) return "the column index contradicts itself";
    }
    return NULL;
}
