/* From the shares of a miniature that queries read, and a specimen's sizes, to bytes. */
#include <math.h>

#include "advise/sample.h"
#include "write/plan.h"

enum { BLOOM_PROBE_BYTES = 64 };

/* A column's part of the whole table, as the real rewrite would store it. */
typedef struct {
    double leaves, dictionary_bytes, page_bytes, index_bytes;
    bool has_bloom;
} column_size;

typedef struct {
    const pq_sample *sample;
    column_size *columns; /* NULL if the sample is the whole table. */
    uint64_t *bytes;
} prediction;

static void add_chunk(const pq_chunk *chunk, double scale, column_size *size)
{
    const pq_column_chunk *column = &chunk->column;
    double dictionary = (double)column->meta_data.data_page_offset - (double)chunk->offset;
    size->dictionary_bytes += scale * dictionary;
    size->page_bytes += scale * ((double)chunk->size - dictionary);
    size->index_bytes += scale * (column->column_index_length + column->offset_index_length);
    size->has_bloom |= column->meta_data.has_bloom_filter_offset;
}

/* A file's columns are the table's, less the partition columns. */
static pq_status add_file(const pq_file *file, const pq_type *table, double scale,
                          pq_arena *scratch, column_size *columns, pq_error *err)
{
    for (size_t i = 0; i < file->schema.type->field_count; i++) {
        const pq_node *node = &file->schema.root.children[i];
        size_t column;
        PQ_TRY(pq_type_find_field(table, node->field->name, &column, err));
        columns[column].leaves = (double)node->leaf_count;
        for (size_t n = 0; n < node->leaf_count * file->metadata.row_groups.count; n++) {
            pq_chunk chunk;
            pq_arena_reset(scratch);
            PQ_TRY(pq_file_chunk(file, n / node->leaf_count,
                                 node->first_leaf + n % node->leaf_count, scratch, &chunk, err));
            add_chunk(&chunk, scale, &columns[column]);
        }
    }
    return PQ_OK;
}

static pq_status measure_specimen(pq_sample *sample, const char *path, column_size **columns,
                                  pq_error *err)
{
    pq_inspection *inspection = sample->inspection;
    const pq_type *table = sample->rows.schema;
    double scale = (double)sample->table_rows / fmax((double)sample->rows.count, 1);
    pq_listing listing;
    PQ_ARENA_NEW(*columns, &inspection->arena, table->field_count, err);
    PQ_TRY(pq_list_files(&path, 1, &inspection->arena, &listing, err));
    for (size_t i = 0; i < listing.file_count; i++) {
        pq_file *file;
        PQ_TRY(pq_file_open_path(inspection->context, listing.files[i].path, &file, err));
        pq_status status = add_file(file, table, scale, &inspection->scratch, *columns, err);
        pq_file_close(file);
        PQ_TRY(status);
    }
    return PQ_OK;
}

static double share_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

/* The sizes of the columns that a scan filters on, or else of those that it only emits. */
static column_size total_size(const prediction *self, const pq_observed_scan *scan, bool filtered)
{
    const pq_type *table = self->sample->rows.schema;
    const pq_type *scanned = pq_dataset_schema(scan->dataset);
    column_size total = {0};
    for (size_t i = 0; i < scanned->field_count; i++) {
        size_t column;
        pq_error unused;
        if (scan->uses[i] == PQ_UNUSED || (scan->uses[i] >= PQ_FILTERED) != filtered ||
            pq_type_find_field(table, scanned->fields[i].name, &column, &unused) != PQ_OK)
            continue;
        const column_size *size = &self->columns[column];
        total.leaves += size->leaves;
        total.dictionary_bytes += size->dictionary_bytes;
        total.page_bytes += size->page_bytes;
        total.index_bytes += size->index_bytes;
        total.has_bloom |= size->has_bloom && scan->uses[i] == PQ_LOOKED_UP;
    }
    return total;
}

/* Filtered columns are read wherever pruning leaves rows. The rest of the pages that were read
 * belong to the other columns, which are read only where a row passes. */
static double model_bytes(const prediction *self, const pq_observed_scan *scan)
{
    const double pages_in_group = (double)PQ_DEFAULT_ROW_GROUP_ROWS / PQ_DEFAULT_PAGE_ROWS;
    const pq_scan_profile *profile = &scan->profile;
    column_size filtered = total_size(self, scan, true);
    column_size emitted = total_size(self, scan, false);
    /* The profile's totals leave out the files that were never opened. */
    uint64_t rows = self->sample->rows.count;
    uint64_t pages = rows / self->sample->page_rows;
    uint64_t row_groups =
        PQ_MAX(profile->row_groups.total, (uint64_t)((double)pages / pages_in_group));
    double pages_in_leaf = fmax((double)PQ_MAX(pages, row_groups), 1);
    double leaves_read = (double)profile->pages_read / pages_in_leaf;
    double left = share_of(profile->rows.read, rows);
    double tested = filtered.leaves > 0 ? fmin(left, leaves_read / filtered.leaves) : 0;
    double passed =
        emitted.leaves > 0 ? (leaves_read - tested * filtered.leaves) / emitted.leaves : 0;

    uint64_t indexed = profile->row_groups.read + profile->row_groups_skipped[PQ_SKIP_PAGE];
    uint64_t probed = indexed + profile->row_groups_skipped[PQ_SKIP_BLOOM];
    double groups = share_of(profile->row_groups.read, row_groups);
    return (double)scan->footer_bytes +
           (filtered.has_bloom ? (double)probed * BLOOM_PROBE_BYTES : 0) +
           share_of(indexed, row_groups) * filtered.index_bytes +
           fmin(groups, tested * pages_in_group) * filtered.dictionary_bytes +
           tested * filtered.page_bytes +
           fmin(groups, passed * pages_in_group) *
               (emitted.dictionary_bytes + emitted.index_bytes) +
           fmin(passed, 1) * emitted.page_bytes;
}

static pq_status add_scan(void *user, const pq_observed_scan *scan, pq_error *err)
{
    (void)err;
    const prediction *self = user;
    self->bytes[scan->query] +=
        self->columns ? (uint64_t)model_bytes(self, scan) : scan->profile.bytes.read;
    return PQ_OK;
}

pq_status pq_sample_predict(pq_sample *sample, const pq_workload *workload,
                            const pq_proposal *proposal, uint64_t *bytes, pq_error *err)
{
    static const pq_workload_observer observer = {.scan = add_scan};
    prediction self = {.sample = sample};
    self.bytes = bytes;
    const char *path;
    PQ_TRY(pq_sample_write(sample, proposal, false, &path, err));
    if (sample->share < 1) {
        PQ_TRY(measure_specimen(sample, path, &self.columns, err));
        PQ_TRY(pq_sample_write(sample, proposal, true, &path, err));
    }
    return pq_workload_run(workload, sample->inspection, path, &observer, &self, err);
}
