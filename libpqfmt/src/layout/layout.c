#include "layout/layout.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"
#include "layout/staging.h"

#define DEFAULT_FILE_SIZE ((uint64_t)512 << 20)

pq_status pq_layout_copy(const pq_layout *original, pq_context *context, pq_layout *copy,
                         pq_error *err)
{
    *copy = original ? *original : (pq_layout){0};
    pq_bytes settings = pq_buffer_bytes(&copy->settings);
    copy->arena = (pq_arena){.context = context};
    copy->settings = (pq_buffer){.context = context};
    return pq_buffer_append(&copy->settings, settings.data, settings.size, err);
}

void pq_layout_clear(pq_layout *layout)
{
    pq_buffer_free(&layout->settings);
    pq_arena_free(&layout->arena);
}

pq_status pq_layout_new(pq_context *context, pq_layout **layout, pq_error *err)
{
    PQ_NEW(*layout, context, 1, err);
    (*layout)->arena.context = (*layout)->settings.context = context;
    return PQ_OK;
}

void pq_layout_free(pq_layout *layout)
{
    if (!layout) return;
    pq_staging_close(layout->reserved);
    pq_layout_clear(layout);
    pq_free(layout);
}

pq_status pq_layout_add(pq_layout *layout, pq_setting setting, pq_error *err)
{
    if (setting.column)
        PQ_TRY(pq_arena_printf(&layout->arena, &setting.column, err, "%s", setting.column));
    else if (setting.kind != PQ_SET_COMPRESSION)
        return PQ_FAIL(err, PQ_USAGE, "a column's name is missing");
    return pq_buffer_append(&layout->settings, &setting, sizeof setting, err);
}

const pq_setting *pq_layout_next(const pq_layout *layout, pq_setting_kind kind,
                                 const pq_setting *last)
{
    const pq_setting *settings = (const pq_setting *)layout->settings.data;
    size_t count = layout->settings.size / sizeof *settings;
    for (size_t i = last ? (size_t)(last - settings) + 1 : 0; i < count; i++)
        if (settings[i].kind == kind) return &settings[i];
    return NULL;
}

size_t pq_layout_count(const pq_layout *layout, pq_setting_kind kind)
{
    size_t count = 0;
    PQ_EACH_SETTING(setting, layout, kind) count++;
    return count;
}

void pq_layout_warn(const pq_layout *layout, const char *format, ...)
{
    if (!layout->warn) return;
    char message[1024];
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    layout->warn(layout->warn_user, message);
}

uint64_t pq_layout_file_size(const pq_layout *layout)
{
    return layout->file_size ? layout->file_size : DEFAULT_FILE_SIZE;
}

static pq_status add_order_key(pq_layout *layout, pq_ordering ordering, const char *column,
                               bool descending, pq_error *err)
{
    if (layout->ordering != PQ_UNORDERED && layout->ordering != ordering)
        return PQ_FAIL(err, PQ_USAGE, "rows have one order: choose --sort, --zorder or --hilbert");
    if (ordering != PQ_SORTED && pq_layout_count(layout, PQ_SET_ORDER_KEY) == PQ_MAX_CURVE_KEYS)
        return PQ_FAIL(err, PQ_USAGE, "a curve takes at most %d keys, and works best with 2 to 4",
                       PQ_MAX_CURVE_KEYS);
    pq_setting key = {PQ_SET_ORDER_KEY, column, .descending = descending,
                      .nulls_first = !descending};
    PQ_TRY(pq_layout_add(layout, key, err));
    layout->ordering = ordering;
    return PQ_OK;
}

pq_status pq_layout_add_sort_key(pq_layout *layout, const char *column, bool descending,
                                 pq_error *err)
{
    return add_order_key(layout, PQ_SORTED, column, descending, err);
}

pq_status pq_layout_add_zorder_key(pq_layout *layout, const char *column, pq_error *err)
{
    return add_order_key(layout, PQ_ZORDER, column, false, err);
}

pq_status pq_layout_add_hilbert_key(pq_layout *layout, const char *column, pq_error *err)
{
    return add_order_key(layout, PQ_HILBERT, column, false, err);
}

pq_status pq_layout_add_partition_key(pq_layout *layout, const char *column, pq_error *err)
{
    return pq_layout_add(layout, (pq_setting){PQ_SET_PARTITION_KEY, .column = column}, err);
}

void pq_layout_set_max_partitions(pq_layout *layout, uint64_t partitions)
{
    layout->max_partitions = partitions;
}

pq_status pq_layout_set_buckets(pq_layout *layout, const char *column, uint64_t count,
                                pq_error *err)
{
    if (!column) return PQ_FAIL(err, PQ_USAGE, "a column's name is missing");
    if (count < 1 || count > PQ_MAX_BUCKETS)
        return PQ_FAIL(err, PQ_USAGE, "the number of buckets must be 1 to %d, not %" PRIu64,
                       PQ_MAX_BUCKETS, count);
    PQ_TRY(pq_arena_printf(&layout->arena, &layout->bucket_column, err, "%s", column));
    layout->buckets = count;
    return PQ_OK;
}

pq_status pq_layout_add_bloom(pq_layout *layout, const char *column, double fpp, uint64_t ndv,
                              pq_error *err)
{
    if (!(fpp >= 0 && fpp < 1))
        return PQ_FAIL(err, PQ_USAGE, "a false-positive rate lies between 0 and 1, not at %g", fpp);
    return pq_layout_add(layout, (pq_setting){PQ_SET_BLOOM, column, .fpp = fpp, .ndv = ndv}, err);
}

pq_status pq_layout_set_compression(pq_layout *layout, const char *column, const char *compression,
                                    pq_error *err)
{
    pq_setting setting = {PQ_SET_COMPRESSION, .column = column};
    PQ_TRY(pq_compression_parse(compression, &setting.compression, err));
    return pq_layout_add(layout, setting, err);
}

pq_status pq_layout_set_encoding(pq_layout *layout, const char *column, const char *encoding,
                                 pq_error *err)
{
    pq_setting setting = {PQ_SET_ENCODING, .column = column};
    PQ_TRY(pq_encoding_parse(encoding, &setting.encoding, err));
    return pq_layout_add(layout, setting, err);
}

static pq_status set_size(uint64_t *size, uint64_t value, uint64_t most, const char *what,
                          pq_error *err)
{
    if (value > most)
        return PQ_FAIL(err, PQ_USAGE, "%s must be at most %" PRIu64 ", not %" PRIu64, what, most,
                       value);
    *size = value;
    return PQ_OK;
}

pq_status pq_layout_set_row_group_rows(pq_layout *layout, uint64_t rows, pq_error *err)
{
    return set_size(&layout->row_group_rows, rows, INT32_MAX, "the rows in a row group", err);
}

pq_status pq_layout_set_page_rows(pq_layout *layout, uint64_t rows, pq_error *err)
{
    return set_size(&layout->page_rows, rows, INT32_MAX, "the rows in a page", err);
}

pq_status pq_layout_set_page_size(pq_layout *layout, uint64_t bytes, pq_error *err)
{
    return set_size(&layout->page_size, bytes, PQ_MAX_WRITTEN_PAGE_BYTES / 2, "a page's size", err);
}

pq_status pq_layout_set_row_group_size(pq_layout *layout, uint64_t bytes, pq_error *err)
{
    return set_size(&layout->row_group_size, bytes, INT64_MAX / 2, "a row group's size", err);
}

pq_status pq_layout_set_file_size(pq_layout *layout, uint64_t bytes, pq_error *err)
{
    return set_size(&layout->file_size, bytes, INT64_MAX / 2, "a file's size", err);
}

void pq_layout_set_mode(pq_layout *layout, pq_write_mode mode)
{
    layout->mode = mode;
}

void pq_layout_set_verify(pq_layout *layout, bool verify)
{
    layout->verify = verify;
}

void pq_layout_on_warning(pq_layout *layout, pq_warning_function *warn, void *user)
{
    layout->warn = warn;
    layout->warn_user = user;
}

void pq_layout_on_progress(pq_layout *layout, pq_written_function *progress, void *user)
{
    layout->progress = progress;
    layout->progress_user = user;
}
