/* The thresholds here are rules of thumb. */
#include "advise/findings.h"

#include <glib.h>
#include <stdarg.h>

#include "format/bloom.h"
#include "inspect/wording.h"

enum {
    SMALL_FILE_BYTES = 16 << 20,
    MANY_PARTITIONS = 100,
    TINY_PARTITION_BYTES = 1 << 20,
    SMALL_GROUP_ROWS = 16 << 10,
    SMALL_GROUP_BYTES = 4 << 20,
    LARGE_GROUP_ROWS = 2 << 20,
    LARGE_GROUP_BYTES = 256 << 20,
    ROWS_WORTH_INDEXING = 64 << 10,
    FILTERS_MEASURED = 16, /* Of each column. */
    FEW_VALUES = 64,
    LONGEST_KEY_BYTES = 48,
    MOST_GUESSED_KEYS = 4
};

#define SATURATED_FPP 0.1
#define HIGH_OVERLAP 0.9

/* Sums over a column's first filters. */
typedef struct {
    size_t count;
    double fpp, distinct, entries;
} filter_load;

typedef struct {
    pq_inspection *inspection;
    const pq_survey *survey;
    pq_proposal *proposal;
    filter_load *loads; /* For each of the survey's columns. */
    size_t count;       /* Of findings. */
} advisor;

static pq_status PQ_PRINTF(6) add(advisor *self, pq_remedy remedy, const char *kind,
                                  const char *column, pq_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *detail = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    self->count++;
    self->proposal->remedy = PQ_MAX(self->proposal->remedy, remedy);
    return pq_report_row(&self->inspection->report,
                         PQ_CELLS(cell_text("finding", kind), cell_text("column", column),
                                  cell_text("detail", detail)),
                         err);
}

/* Files and row groups */

static pq_status check_files(advisor *self, pq_error *err)
{
    const pq_survey *survey = self->survey;
    const pq_listing *listing = &self->inspection->listing;
    const uint64_t *sizes = (const uint64_t *)survey->file_sizes.data;
    if (survey->files != listing->file_count) return PQ_OK;
    size_t partitions = 0;
    size_t mergeable = 0;
    for (size_t first = 0, end = 0; first < listing->file_count; first = end, partitions++) {
        size_t small = 0;
        g_autofree char *directory = g_path_get_dirname(listing->files[first].path);
        for (; end < listing->file_count; end++) {
            g_autofree char *own = g_path_get_dirname(listing->files[end].path);
            if (strcmp(own, directory) != 0) break;
            small += sizes[end] < SMALL_FILE_BYTES;
        }
        if (small > 1) mergeable += small;
    }
    if (mergeable)
        PQ_TRY(add(self, PQ_COMPACT, "small files", NULL, err,
                   "%s of %s files are under %s and could be merged",
                   pq_count_label(mergeable).text, pq_count_label(survey->files).text,
                   pq_size_label(SMALL_FILE_BYTES).text));
    if (!listing->partition_count || partitions < MANY_PARTITIONS ||
        survey->bytes / partitions >= TINY_PARTITION_BYTES)
        return PQ_OK;

    /* Sorting by the partition columns skips as much, without the files. */
    pq_proposed_order *order = &self->proposal->order;
    order->key_count = PQ_MIN(listing->partition_count, (size_t)PQ_MOST_PROPOSED_KEYS);
    for (size_t i = 0; i < order->key_count; i++) order->keys[i] = listing->partitions[i].name;
    self->proposal->partitions.count = 0;
    return add(self, PQ_REWRITE, "small partitions", NULL, err,
               "%s partitions average %s; sort by their columns instead",
               pq_count_label(partitions).text, pq_size_label(survey->bytes / partitions).text);
}

static pq_status check_row_groups(advisor *self, pq_error *err)
{
    const pq_survey *survey = self->survey;
    if (survey->row_groups == 0) return PQ_OK;
    uint64_t rows = survey->rows / survey->row_groups;
    uint64_t bytes = survey->bytes / survey->row_groups;
    if (rows < SMALL_GROUP_ROWS && bytes < SMALL_GROUP_BYTES &&
        survey->row_groups > 2 * survey->files)
        return add(self, PQ_REWRITE, "small row groups", NULL, err,
                   "they average %s rows and %s, so each costs more to open than to read",
                   pq_count_label(rows).text, pq_size_label(bytes).text);
    if (rows > LARGE_GROUP_ROWS || bytes > LARGE_GROUP_BYTES)
        return add(self, PQ_REWRITE, "large row groups", NULL, err,
                   "they average %s rows and %s, so little can be skipped or read in parallel",
                   pq_count_label(rows).text, pq_size_label(bytes).text);
    return PQ_OK;
}

/* Bounds */

static bool is_boundable(const pq_column_survey *column)
{
    return pq_type_is_orderable(column->type) && column->type->id != PQ_TYPE_NULL &&
           column->type->id != PQ_TYPE_WIDE_DECIMAL && column->type->id != PQ_TYPE_TIMESTAMP96;
}

static pq_status check_bounds(advisor *self, pq_error *err)
{
    const pq_survey *survey = self->survey;
    bool is_indexed = false;
    bool is_boundless = true;
    double least_overlap = 2;
    for (size_t i = 0; i < survey->column_count; i++) {
        const pq_column_survey *column = &survey->columns[i];
        if (!is_boundable(column)) continue;
        is_boundless = false;
        is_indexed |= column->indexed_chunks > 0;
        if (column->overlap >= 0) least_overlap = PQ_MIN(least_overlap, column->overlap);
        if (2 * column->unbounded_chunks > column->chunks && column->chunks > 1)
            PQ_TRY(add(self, PQ_REWRITE, "no statistics", column->name, err,
                       "%s of %s row groups have no bounds that can be trusted",
                       pq_count_label(column->unbounded_chunks).text,
                       pq_count_label(column->chunks).text));
    }
    if (!is_indexed && !is_boundless && survey->rows >= ROWS_WORTH_INDEXING)
        PQ_TRY(add(self, PQ_REWRITE, "no page index", NULL, err,
                   "a row group is read whole or not at all"));
    if (least_overlap < HIGH_OVERLAP || least_overlap > 1 || self->proposal->order.key_count)
        return PQ_OK;
    return add(self, PQ_DO_NOTHING, "overlap", NULL, err,
               "row groups overlap on every column; --sort or --zorder those that you filter on");
}

/* Bloom filters */

static pq_status measure_filter(pq_inspection *inspection, void *user, const pq_chunk *chunk,
                                pq_error *err)
{
    const advisor *self = user;
    if (!pq_bloom_is_usable(chunk)) return PQ_OK;
    const pq_column_survey *column =
        pq_survey_find(self->survey, chunk->leaf->name, pq_leaf_index(chunk));
    filter_load *load = column ? &self->loads[column - self->survey->columns] : NULL;
    if (!load || load->count == FILTERS_MEASURED) return PQ_OK;
    pq_bloom_location location;
    pq_bloom bloom;
    PQ_TRY(pq_bloom_locate(chunk, &location, err));
    if (location.block_count == 0) return PQ_OK;
    PQ_TRY(pq_bloom_read(chunk, location, &inspection->scratch, &bloom, err));
    pq_bloom_load measured = pq_bloom_measure(&bloom);
    load->count++;
    load->fpp += measured.fpp;
    load->distinct += measured.distinct;
    load->entries += (double)chunk->column.meta_data.num_values;
    return PQ_OK;
}

bool pq_column_has_few_values(const pq_column_survey *column)
{
    /* Up to about ten bits a value, the dictionary included. */
    return column->type->id == PQ_TYPE_BOOLEAN ||
           (column->dictionary_chunks == column->chunks &&
            4 * column->uncompressed_bytes < 5 * column->entries);
}

static pq_status check_filter(advisor *self, const pq_column_survey *column, filter_load load,
                              pq_error *err)
{
    pq_proposal *proposal = self->proposal;
    double fpp = load.fpp / (double)load.count;
    double distinct = load.distinct / (double)load.count;
    if (fpp <= SATURATED_FPP && distinct <= FEW_VALUES && load.entries > 8 * load.distinct &&
        pq_column_has_few_values(column)) {
        proposal->drops_blooms = true;
        return add(self, PQ_DO_NOTHING, "useless Bloom filter", column->name, err,
                   "a row group has about %.0f values, which its dictionary lists anyway",
                   distinct);
    }
    PQ_TRY(pq_name_set_add(&proposal->blooms, column->name, &self->inspection->arena, err));
    if (fpp > SATURATED_FPP)
        return add(self, PQ_ADD_INDEXES, "saturated Bloom filter", column->name, err,
                   "%s of absent values pass it", pq_share_label(fpp).text);
    if (column->bloom_chunks == column->chunks) return PQ_OK;
    return add(self, PQ_ADD_INDEXES, "missing Bloom filter", column->name, err,
               "only %s of %s row groups have one", pq_count_label(column->bloom_chunks).text,
               pq_count_label(column->chunks).text);
}

/* Many short values, of a type that is looked up by equality, which bounds do not tell apart. */
static bool looks_like_key(const pq_column_survey *column)
{
    pq_type_id id = column->type->id;
    bool is_text = id == PQ_TYPE_STRING || id == PQ_TYPE_BINARY || id == PQ_TYPE_UUID;
    return (is_text || pq_type_is_integer(column->type)) && is_boundable(column) &&
           !column->is_repeated && column->overlap >= HIGH_OVERLAP &&
           column->uncompressed_bytes >= 2 * column->entries &&
           column->uncompressed_bytes <= LONGEST_KEY_BYTES * column->entries;
}

static pq_status check_filters(advisor *self, bool guesses_keys, pq_error *err)
{
    static const pq_visitor visitor = {.chunk = measure_filter};
    pq_inspection *inspection = self->inspection;
    const pq_survey *survey = self->survey;
    PQ_ARENA_NEW(self->loads, &inspection->arena, survey->column_count, err);
    inspection->ignores_damage = true; /* The survey has told of it. */
    PQ_TRY(pq_inspection_visit(inspection, &visitor, self, err));
    inspection->ignores_damage = false;

    size_t guesses = guesses_keys ? MOST_GUESSED_KEYS : 0;
    for (size_t i = 0; i < survey->column_count; i++) {
        const pq_column_survey *column = &survey->columns[i];
        if (self->loads[i].count) PQ_TRY(check_filter(self, column, self->loads[i], err));
        if (column->bloom_chunks || !guesses || !looks_like_key(column)) continue;
        guesses--;
        PQ_TRY(pq_name_set_add(&self->proposal->blooms, column->name, &inspection->arena, err));
        PQ_TRY(add(self, PQ_ADD_INDEXES, "missing Bloom filter", column->name, err,
                   "it has many values, and a lookup of one reads %s of the row groups",
                   pq_share_label(column->overlap).text));
    }
    return PQ_OK;
}

pq_status pq_report_findings(pq_inspection *inspection, const pq_survey *survey,
                             bool knows_workload, pq_proposal *proposal, pq_error *err)
{
    advisor self = {.inspection = inspection, .survey = survey, .proposal = proposal};
    *proposal = (pq_proposal){0};
    for (size_t i = 0; i < inspection->listing.partition_count; i++)
        PQ_TRY(pq_name_set_add(&proposal->partitions, inspection->listing.partitions[i].name,
                               &inspection->arena, err));
    PQ_TRY(pq_report_table(&inspection->report, "findings", true, err));
    pq_report_header(&inspection->report, "finding,column,detail");
    PQ_TRY(check_files(&self, err));
    PQ_TRY(check_row_groups(&self, err));
    PQ_TRY(check_bounds(&self, err));
    bool wants_compacting = proposal->remedy == PQ_COMPACT;
    size_t count = self.count;
    PQ_TRY(check_filters(&self, !knows_workload, err));
    /* Compaction leaves the larger files, and so their filters, as they are. */
    if (wants_compacting && self.count > count) proposal->remedy = PQ_REWRITE;
    return self.count ? PQ_OK : pq_report_remark(&inspection->report, "Nothing is amiss.", err);
}
