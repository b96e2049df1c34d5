/* A dataset is a table in Parquet files. Columns are matched by name and widened without loss, a
 * column that a file lacks is NULL there, and partition columns come last.
 *
 * Only the footers that its schema depends on are read when it is opened; a scan reads those of the
 * files that it cannot rule out. Any number of threads may use it. */
#ifndef PQ_DATASET_DATASET_H
#define PQ_DATASET_DATASET_H

#include "dataset/hive.h"
#include "format/statistics.h"
#include "pqfmt/manifest.h"
#include "vector/stream.h"

typedef struct pq_dataset pq_dataset;

/* These read footers only. A file that is not Parquet is PQ_BAD_DATA. */
pq_status pq_dataset_open(pq_source *source, pq_dataset **dataset, pq_error *err);
/* The paths are as for pq_list_files. Only a few descriptors are open at a time. */
pq_status pq_dataset_open_paths(pq_context *context, const char *const *paths, size_t path_count,
                                pq_dataset **dataset, pq_error *err);

/* At least one file, with only the columns that some of the files store.
 * Where one lacks such a column, its directory may still give the value. */
pq_status pq_dataset_open_stored(pq_context *context, const pq_hive_path *paths, size_t path_count,
                                 pq_dataset **dataset, pq_error *err);

/* For files that are listed already. Takes over the listing's arena, even on failure. */
pq_status pq_dataset_open_listing(const char *location, const pq_listing *listing, pq_arena *arena,
                                  pq_dataset **dataset, pq_error *err);

/* Closes the manifest's streams, even on failure. */
pq_status pq_dataset_open_manifest(pq_context *context, const pq_manifest *manifest,
                                   pq_dataset **dataset, pq_error *err);

/* Scans keep their dataset alive. Releasing NULL is fine. */
pq_dataset *pq_dataset_retain(pq_dataset *dataset);
void pq_dataset_release(pq_dataset *dataset);

const char *pq_dataset_location(const pq_dataset *dataset);
const pq_type *pq_dataset_schema(const pq_dataset *dataset);
uint64_t pq_dataset_byte_count(const pq_dataset *dataset);

/* Exact if every footer has been read, as pq_dataset_count_rows sees to. */
uint64_t pq_dataset_row_estimate(const pq_dataset *dataset);
pq_status pq_dataset_count_rows(pq_dataset *dataset, uint64_t *rows, pq_error *err);

/* Only a manifest can list no files. */
const pq_listing *pq_dataset_listing(const pq_dataset *dataset);

/* Which of the listing's partitions a column is, or SIZE_MAX if its values are in the files. */
size_t pq_dataset_partition_of(const pq_dataset *dataset, size_t column);

/* A file's bytes, whether or not its footer can be read. */
pq_status pq_dataset_open_source(pq_dataset *dataset, size_t index, pq_source **source,
                                 pq_error *err);

/* Borrows a file. Give each back soon: once it is read from, it holds a descriptor. A file that has
 * changed since the dataset was opened is PQ_IO. */
pq_status pq_dataset_borrow_file(pq_dataset *dataset, size_t index, const pq_file **file,
                                 pq_error *err);
void pq_dataset_return_file(pq_dataset *dataset, size_t index);

typedef struct {
    /* Over all rows, in the column's type. A bound is exact only if it is the true extreme. */
    pq_bounds bounds;
    uint64_t rows;     /* Those that the bounds and the count of NULLs cover. */
    uint64_t distinct; /* The most that any one chunk claims, or the partitions; 0 if unknown. */
} pq_column_summary;

/* What the footers and partitions say of a column. Unless it must be `exact`, this looks at only a
 * sample of the files and opens none, so the result is fit for estimates alone. */
pq_status pq_dataset_summarize(pq_dataset *dataset, size_t column, bool exact, pq_arena *arena,
                               pq_column_summary *summary, pq_error *err);

typedef struct {
    uint64_t count; /* At least 1. */
    bool descending;
    pq_value bound; /* That many values are this one or come before it. NULL if unknown. */
} pq_top_bound;

/* Finds `top->bound` from the footers, for a column that is not nested. */
pq_status pq_dataset_bound_top(pq_dataset *dataset, size_t column, pq_arena *arena,
                               pq_top_bound *top, pq_error *err);

#endif
