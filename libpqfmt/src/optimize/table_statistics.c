#include "optimize/table_statistics.h"

#include <glib.h>
#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "dataset/scan.h"
#include "vector/sketch.h"

enum { VERSION = 1, COLUMNS_AT_ONCE = 64, SAMPLE_ROWS = 8192 };

static const char HEADER[] = "pqfmt statistics";

/* The leading underscore hides the file from Spark, pyarrow and pqfmt alike. NULL unless the table
 * is one file or directory. */
static char *path_for(const pq_dataset *dataset)
{
    const char *location = pq_dataset_location(dataset);
    struct stat status;
    if (stat(location, &status) != 0) return NULL;
    if (S_ISDIR(status.st_mode)) return g_build_filename(location, "_pqfmt_statistics", NULL);
    if (!S_ISREG(status.st_mode)) return NULL;
    g_autofree char *directory = g_path_get_dirname(location);
    g_autofree char *name = g_path_get_basename(location);
    return g_strconcat(directory, "/_pqfmt_statistics.", name, ".ini", NULL);
}

/* Changes whenever a file comes, goes or is written to. */
static uint64_t fingerprint(const pq_dataset *dataset)
{
    const pq_listing *listing = pq_dataset_listing(dataset);
    uint64_t sum = listing->file_count;
    for (size_t i = 0; i < listing->file_count; i++) {
        struct stat status = {0};
        (void)stat(listing->files[i].path, &status);
        sum = sum * 1000003 + (uint64_t)status.st_size;
        sum = sum * 1000003 + (uint64_t)status.st_mtim.tv_sec;
        sum = sum * 1000003 + (uint64_t)status.st_mtim.tv_nsec;
    }
    return sum;
}

/* NULL unless the file is there, sound and fresh. */
static GKeyFile *read_file(const char *path, const pq_dataset *dataset)
{
    if (!path) return NULL;
    g_autoptr(GKeyFile) file = g_key_file_new();
    bool usable = g_key_file_load_from_file(file, path, G_KEY_FILE_NONE, NULL) &&
                  g_key_file_get_integer(file, HEADER, "version", NULL) == VERSION &&
                  g_key_file_get_uint64(file, HEADER, "fingerprint", NULL) == fingerprint(dataset);
    return usable ? g_steal_pointer(&file) : NULL;
}

static void read_column(GKeyFile *file, size_t index, pq_column_statistics *column)
{
    g_autofree char *group = g_strdup_printf("column %zu", index);
    double distinct = g_key_file_get_double(file, group, "distinct", NULL);
    double null_share = g_key_file_get_double(file, group, "null_share", NULL);
    if (!(isfinite(distinct) && distinct >= 1 && null_share >= 0 && null_share <= 1)) return;
    gsize count = 0;
    g_autofree double *points = g_key_file_get_double_list(file, group, "histogram", &count, NULL);
    *column =
        (pq_column_statistics){distinct, null_share, points && count == PQ_HISTOGRAM_POINTS, {0}};
    for (size_t i = 0; column->has_histogram && i < count; i++) {
        column->has_histogram = isfinite(points[i]) && (!i || points[i] >= points[i - 1]);
        column->points[i] = points[i];
    }
}

pq_status pq_table_statistics_load(pq_dataset *dataset, pq_arena *arena,
                                   const pq_column_statistics **columns, pq_error *err)
{
    g_autofree char *path = path_for(dataset);
    g_autoptr(GKeyFile) file = read_file(path, dataset);
    *columns = NULL;
    if (!file) return PQ_OK;
    pq_column_statistics *read;
    PQ_ARENA_NEW(read, arena, pq_dataset_schema(dataset)->field_count, err);
    for (size_t i = 0; i < pq_dataset_schema(dataset)->field_count; i++)
        read_column(file, i, &read[i]);
    *columns = read;
    return PQ_OK;
}

/* What the workers gather of one column: a sketch of its distinct values, and evenly spaced
 * samples. */
typedef struct {
    pq_sketch distinct;
    _Atomic uint64_t nulls;
    atomic_size_t sample_count;
    double samples[SAMPLE_ROWS];
} sketch;

typedef struct {
    sketch *sketches;
    size_t count;
    uint64_t stride;
    _Atomic uint64_t rows;
} survey;

static void add_sample(sketch *to, const pq_vector *column, size_t row)
{
    pq_value value = pq_vector_get(column, row);
    double magnitude = pq_value_magnitude(column->type, &value);
    if (!value.is_null && isfinite(magnitude))
        to->samples[to->sample_count++ % SAMPLE_ROWS] = magnitude;
}

static pq_status survey_batch(void *argument, const pq_task *task, const pq_batch *batch,
                              pq_error *err)
{
    (void)task, (void)err;
    survey *self = argument;
    uint64_t hashes[PQ_BATCH_ROWS], first = atomic_fetch_add(&self->rows, batch->count);
    for (size_t i = 0; i < self->count; i++) {
        const pq_vector *column = &batch->columns[i];
        size_t nulls = 0;
        pq_hash_vector(column, batch->count, false, hashes);
        for (size_t row = 0; row < batch->count; row++) {
            if (pq_vector_is_null(column, row))
                nulls++;
            else
                pq_sketch_add(&self->sketches[i].distinct, hashes[row]);
        }
        self->sketches[i].nulls += nulls;
        for (uint64_t row = (self->stride - first % self->stride) % self->stride;
             pq_type_has_magnitude(column->type) && row < batch->count; row += self->stride)
            add_sample(&self->sketches[i], column, row);
    }
    return PQ_OK;
}

static int compare_doubles(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void write_column(GKeyFile *file, size_t index, sketch *of, double rows)
{
    g_autofree char *group = g_strdup_printf("column %zu", index);
    g_key_file_set_double(file, group, "distinct",
                          fmax(fmin(round(pq_sketch_count(&of->distinct)), rows), 1));
    g_key_file_set_double(file, group, "null_share", (double)of->nulls / fmax(rows, 1));
    size_t count = PQ_MIN((size_t)of->sample_count, (size_t)SAMPLE_ROWS);
    if (!count) return;
    double points[PQ_HISTOGRAM_POINTS];
    qsort(of->samples, count, sizeof *of->samples, compare_doubles);
    for (size_t i = 0; i < PQ_HISTOGRAM_POINTS; i++)
        points[i] = of->samples[i * (count - 1) / (PQ_HISTOGRAM_POINTS - 1)];
    g_key_file_set_double_list(file, group, "histogram", points, PQ_HISTOGRAM_POINTS);
}

static pq_status survey_columns(pq_dataset *dataset, const size_t *columns, size_t count,
                                pq_arena *arena, GKeyFile *file, pq_error *err)
{
    pq_arena_mark mark = pq_arena_save(arena);
    survey job = {.count = count, .stride = pq_dataset_row_estimate(dataset) / SAMPLE_ROWS + 1};
    PQ_ARENA_NEW(job.sketches, arena, count, err);
    pq_stream *scan;
    PQ_TRY(pq_scan_open(dataset, &(pq_scan_options){.columns = columns, .column_count = count},
                        &scan, err));
    pq_status status = pq_stream_drain(scan, &(pq_sink){.consume = survey_batch}, &job, err);
    pq_stream_close(scan);
    PQ_TRY(status);
    for (size_t i = 0; i < count; i++)
        write_column(file, columns[i], &job.sketches[i], (double)job.rows);
    pq_arena_restore(arena, mark);
    return PQ_OK;
}

pq_status pq_table_statistics_compute(pq_dataset *dataset, const size_t *columns, size_t count,
                                      pq_arena *arena, pq_error *err)
{
    g_autofree char *path = path_for(dataset);
    if (!path)
        return PQ_FAIL(err, PQ_USAGE, "%s: ANALYZE TABLE needs one file or one directory",
                       pq_dataset_location(dataset));
    g_autoptr(GKeyFile) file = read_file(path, dataset);
    if (!file) file = g_key_file_new();
    g_key_file_set_integer(file, HEADER, "version", VERSION);
    g_key_file_set_uint64(file, HEADER, "fingerprint", fingerprint(dataset));
    size_t group[COLUMNS_AT_ONCE], waiting = 0;
    for (size_t i = 0; i < count; i++) {
        if (!pq_type_is_nested(pq_dataset_schema(dataset)->fields[columns[i]].type))
            group[waiting++] = columns[i];
        if (waiting < COLUMNS_AT_ONCE && i + 1 < count) continue;
        PQ_TRY(survey_columns(dataset, group, waiting, arena, file, err));
        waiting = 0;
    }
    g_autoptr(GError) failure = NULL;
    if (g_key_file_save_to_file(file, path, &failure)) return PQ_OK;
    return PQ_FAIL(err, PQ_IO, "%s", failure->message);
}
