/* The pruning scan: streams a dataset's rows that pass its filters, reading as little as it can. */
#ifndef PQ_DATASET_SCAN_H
#define PQ_DATASET_SCAN_H

#include "dataset/dataset.h"
#include "filter/filter.h"

/* The ways to skip data, in the order that they are tried. */
typedef enum {
    PQ_SKIP_STATS,
    PQ_SKIP_BLOOM,
    PQ_SKIP_PAGE,
    PQ_SKIP_DICTIONARY,
    PQ_SKIP_COUNT
} pq_skip;

typedef struct {
    const size_t *columns; /* The dataset's columns to emit. Filters may use others. Copied. */
    size_t column_count;
    /* NULL, or for each column the type to emit: the column's own, less any struct fields, at any
     * depth, that are not needed. Fields keep their names and order, and each struct keeps at least
     * one. Only the leaves that remain are read. The types must outlive the scan. */
    const pq_type *const *types;
    unsigned disabled_skips; /* 1 << pq_skip for each. The rows are the same regardless. */
} pq_scan_options;

typedef struct {
    uint64_t total, read;
} pq_tally;

typedef struct {
    pq_tally files, row_groups;
    pq_tally bytes; /* Read: the footers, and all else that this scan fetched. */
    pq_tally rows;  /* Read: those left, after skipping, for the filters to test. */
    uint64_t pages_read;
    uint64_t row_groups_skipped[PQ_SKIP_COUNT], rows_skipped[PQ_SKIP_COUNT];
    uint64_t rows_out;
} pq_scan_profile;

/* NULL `options` scans every column, and the stream then carries the file's properties. */
pq_status pq_scan_open(pq_dataset *dataset, const pq_scan_options *options, pq_stream **scan,
                       pq_error *err);

/* Keeps only rows that pass `filter`, which must outlive the scan. Call it any number of times
 * before the scan starts: a join does so once its build side is known. */
pq_status pq_scan_add_filter(pq_stream *scan, const pq_filter *filter, pq_error *err);

/* Not while the scan is running. */
pq_scan_profile pq_scan_get_profile(const pq_stream *scan);

#endif
