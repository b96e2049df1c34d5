/* The Bloom columns and order that a rewrite takes from its input, or an append from a dataset. */
#include <glib.h>

#include "base/limits.h"
#include "dataset/listing.h"
#include "format/properties.h"
#include "format/statistics.h"
#include "layout/layout.h"
#include "layout/tree.h"

/* A dataset's files are usually alike, so this many, spread over it, speak for all. */
enum { FILES_ASKED = 32 };

pq_bytes pq_file_property(const pq_file *file, const char *key)
{
    const pq_key_value *found =
        pq_property_find(file->metadata.key_value_metadata, pq_bytes_of(key), 0);
    return found ? found->value : (pq_bytes){0};
}

static pq_status property_text(const pq_file *file, const char *key, pq_arena *arena,
                               const char **text, pq_error *err)
{
    pq_bytes value = pq_file_property(file, key);
    if (value.data) PQ_TRY(pq_arena_copy(arena, value, &value, err));
    *text = (const char *)value.data;
    return PQ_OK;
}

static pq_status inherit_bloom(pq_layout *layout, const pq_file *file, const char *leaf,
                               pq_arena *arena, pq_error *err)
{
    PQ_EACH_SETTING(known, layout, PQ_SET_BLOOM)
        if (strcmp(known->column, leaf) == 0) return PQ_OK;
    const char *key;
    const char *text;
    PQ_TRY(pq_arena_printf(arena, &key, err, PQ_BLOOM_FPP_KEY "%s", leaf));
    PQ_TRY(property_text(file, key, arena, &text, err));
    double fpp = text ? g_ascii_strtod(text, NULL) : 0;
    pq_setting bloom = {PQ_SET_BLOOM, leaf, .inherited = true, .fpp = fpp > 0 && fpp < 1 ? fpp : 0};
    return pq_layout_add(layout, bloom, err);
}

static pq_status inherit_blooms(pq_layout *layout, const pq_file *file, pq_arena *arena,
                                pq_error *err)
{
    for (size_t leaf = 0; leaf < file->schema.leaf_count; leaf++) {
        /* A chunk of only NULLs may have no filter, and so says nothing. */
        pq_chunk chunk = {0};
        const pq_column_metadata *about = &chunk.column.meta_data;
        for (size_t group = 0; group < file->metadata.row_groups.count; group++) {
            PQ_TRY(pq_file_chunk(file, group, leaf, arena, &chunk, err));
            if (about->has_bloom_filter_offset || about->statistics.null_count < about->num_values)
                break;
        }
        if (about->has_bloom_filter_offset)
            PQ_TRY(inherit_bloom(layout, file, file->schema.leaves[leaf].name, arena, err));
    }
    return PQ_OK;
}

static pq_status inherit_curve(pq_layout *layout, pq_ordering curve, const char *names,
                               pq_error *err)
{
    char **escaped = g_strsplit(names, ",", PQ_MAX_CURVE_KEYS);
    pq_status status = PQ_OK;
    for (size_t i = 0; escaped[i] && status == PQ_OK; i++) {
        char *name = g_uri_unescape_string(escaped[i], NULL);
        pq_setting key = {PQ_SET_ORDER_KEY, name, .inherited = true, .nulls_first = true};
        if (name) status = pq_layout_add(layout, key, err);
        g_free(name);
    }
    g_strfreev(escaped);
    layout->ordering = curve;
    return status;
}

static bool overlap(const pq_leaf *leaf, pq_sorting_column key, const pq_bounds *earlier,
                    const pq_bounds *later)
{
    if (key.nulls_first ? earlier->may_have_value && later->may_have_null
                        : earlier->may_have_null && later->may_have_value)
        return true;
    if (!earlier->may_have_value || !later->may_have_value) return false;
    const pq_bounds *low = key.descending ? later : earlier;
    const pq_bounds *high = key.descending ? earlier : later;
    /* Shortened bounds may overlap though the values do not. */
    const pq_value *top = low->max_is_exact ? &low->max : &low->min;
    const pq_value *bottom = high->min_is_exact ? &high->min : &high->max;
    return low->has_min && low->has_max && high->has_min && high->has_max &&
           pq_value_compare(pq_type_storage(leaf->type), top, bottom) > 0;
}

/* A file claims an order only within each row group. Where those overlap, sorting would not keep
 * the order of its rows but change it. */
static pq_status is_sorted_throughout(const pq_file *file, pq_sorting_column key, pq_arena *arena,
                                      bool *sorted, pq_error *err)
{
    pq_bounds earlier = {0};
    *sorted = true;
    for (size_t group = 0; group < file->metadata.row_groups.count && *sorted; group++) {
        pq_chunk chunk;
        PQ_TRY(pq_file_chunk(file, group, (size_t)key.column_idx, arena, &chunk, err));
        pq_bounds later = pq_chunk_bounds(&chunk);
        *sorted = !overlap(chunk.leaf, key, &earlier, &later);
        earlier = later;
    }
    return PQ_OK;
}

static pq_status inherit_order(pq_layout *layout, const pq_file *file, pq_arena *arena,
                               pq_error *err)
{
    const char *names;
    PQ_TRY(property_text(file, PQ_ZORDER_KEY, arena, &names, err));
    if (names) return inherit_curve(layout, PQ_ZORDER, names, err);
    PQ_TRY(property_text(file, PQ_HILBERT_KEY, arena, &names, err));
    if (names) return inherit_curve(layout, PQ_HILBERT, names, err);

    const pq_row_group *group = file->metadata.row_groups.items;
    for (size_t i = 0; file->metadata.row_groups.count && i < group->sorting_columns.count; i++) {
        pq_sorting_column sorting = group->sorting_columns.items[i];
        if ((size_t)sorting.column_idx >= file->schema.leaf_count) break;
        bool sorted = true;
        if (i == 0) PQ_TRY(is_sorted_throughout(file, sorting, arena, &sorted, err));
        if (!sorted) break;
        pq_setting key = {PQ_SET_ORDER_KEY, file->schema.leaves[sorting.column_idx].name,
                          .inherited = true, .descending = sorting.descending,
                          .nulls_first = sorting.nulls_first};
        PQ_TRY(pq_layout_add(layout, key, err));
        layout->ordering = PQ_SORTED;
    }
    return PQ_OK;
}

static pq_status inherit_file(pq_layout *layout, const char *path, unsigned keep, pq_error *err)
{
    bool is_parquet;
    PQ_TRY(pq_probe_parquet_file(path, &is_parquet, err));
    if (!is_parquet) return PQ_OK;
    pq_file *file;
    PQ_TRY(pq_file_peek_path(layout->arena.context, path, &file, err));
    pq_arena arena = {.context = file->context};
    pq_status status = keep & PQ_KEEP_BLOOMS ? inherit_blooms(layout, file, &arena, err) : PQ_OK;
    if (status == PQ_OK && keep & PQ_KEEP_ORDER && layout->ordering == PQ_UNORDERED)
        status = inherit_order(layout, file, &arena, err);
    pq_arena_free(&arena);
    pq_file_close(file);
    return status;
}

pq_status pq_layout_inherit_files(pq_layout *layout, const char *const *paths, size_t count,
                                  pq_error *err)
{
    unsigned keep = ~layout->not_kept;
    const pq_setting *bloom = pq_layout_next(layout, PQ_SET_BLOOM, NULL);
    if (bloom && !bloom->inherited) keep &= ~(unsigned)PQ_KEEP_BLOOMS;
    layout->inherited_files += count;
    size_t asked = PQ_MIN(count, (size_t)FILES_ASKED);
    for (size_t i = 0; i < asked; i++)
        PQ_TRY(inherit_file(layout, paths[i * count / asked], keep, err));
    return PQ_OK;
}

static void forget_inherited_order(pq_layout *layout)
{
    const pq_setting *key = pq_layout_next(layout, PQ_SET_ORDER_KEY, NULL);
    if (!key || !key->inherited) return;
    pq_setting *settings = (pq_setting *)layout->settings.data;
    size_t kept = 0;
    for (size_t i = 0; i < layout->settings.size / sizeof *settings; i++)
        if (settings[i].kind != PQ_SET_ORDER_KEY) settings[kept++] = settings[i];
    layout->settings.size = kept * sizeof *settings;
    layout->ordering = PQ_UNORDERED;
}

pq_status pq_layout_follow_files(pq_layout *layout, const char *const *paths, size_t count,
                                 pq_error *err)
{
    forget_inherited_order(layout);
    pq_status status = pq_layout_inherit_files(layout, paths, count, err);
    layout->inherited_files = 0; /* The rows are not theirs, so they are in no order yet. */
    /* A damaged file does not keep others from joining it. */
    return status == PQ_BAD_DATA ? PQ_OK : status;
}

static pq_status inherit_listed(pq_layout *layout, const char *input, pq_arena *arena,
                                pq_error *err)
{
    pq_listing listing;
    const char **paths;
    PQ_TRY(pq_list_files(&input, 1, arena, &listing, err));
    PQ_ARENA_ARRAY(paths, arena, listing.file_count, err);
    for (size_t i = 0; i < listing.file_count; i++) paths[i] = listing.files[i].path;
    return pq_layout_inherit_files(layout, paths, listing.file_count, err);
}

void pq_layout_set_kept(pq_layout *layout, unsigned keep)
{
    layout->not_kept = ~keep;
}

pq_status pq_layout_inherit(pq_layout *layout, const char *input, pq_error *err)
{
    pq_arena arena = {.context = layout->arena.context};
    pq_status status = inherit_listed(layout, input, &arena, err);
    pq_arena_free(&arena);
    return status;
}
