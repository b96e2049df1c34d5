/* The pruning scan: streams a dataset's rows that pass its filters, reading as little as it can. */
#ifndef PQ_DATASET_SCAN_H
#define PQ_DATASET_SCAN_H

#include "dataset/dataset.h"
#include "filter/filter.h"

/* The ways to skip data, in the order that they are tried. */
typedef enum {
    PQ_SKIP_PARTITION,
    PQ_SKIP_STATS,
    PQ_SKIP_BLOOM,
    PQ_SKIP_PAGE,
    PQ_SKIP_DICTIONARY,
    PQ_SKIP_COUNT
} pq_skip;

/* "partition", "stats", "bloom", "page" or "dictionary", as --no-prune spells them. */
const char *pq_skip_name(pq_skip skip);

/* One step in deciding what to read of a row group. */
typedef struct {
    size_t file, row_group;
    /* What was asked about; NULL in the row group's last finding, which gives the outcome. */
    const pq_filter_column *column;
    /* Who was asked; in the outcome, who ruled the row group out, or else PQ_SKIP_COUNT. */
    pq_skip skip;
    pq_verdict verdict;
    const pq_bounds *bounds; /* For a partition or statistics, in the column's type; else NULL. */
    /* Pages or dictionary entries, and how many may match; for a Bloom filter, `total` values were
     * probed. `total` is 0 if there was nothing to ask. In the outcome, rows and rows left to test;
     * both are 0 if its partition was ruled out. */
    uint64_t total, left;
    bool counts_zones; /* The Bloom filter's second finding: they are its zones instead. */
} pq_finding;

/* Workers call this at once, but one row group's findings come in order from one of them. */
typedef pq_status pq_finding_function(void *user, const pq_finding *finding, pq_error *err);

typedef struct {
    const size_t *columns; /* The dataset's columns to emit. Filters may use others. Copied. */
    size_t column_count;
    /* NULL, or for each column the type to emit: the column's own, less any struct fields, at any
     * depth, that are not needed. Fields keep their names and order, and each struct keeps at least
     * one. Only the leaves that remain are read. The types must outlive the scan. */
    const pq_type *const *types;
    unsigned disabled_skips;      /* 1 << pq_skip for each. The rows are the same regardless. */
    pq_finding_function *observe; /* May be NULL. */
    void *observer;
    bool only_prune; /* Decides what to read, for the findings and the profile, but yields no rows.
                      */
} pq_scan_options;

typedef struct {
    uint64_t total, read;
} pq_tally;

typedef struct {
    pq_tally files;      /* Read: those from which anything but the footer was fetched. */
    pq_tally row_groups; /* A file that was never opened counts as one, with no rows. */
    pq_tally bytes;      /* Read: the footers, and all else that this scan fetched. */
    pq_tally rows;       /* Read: those left, after skipping, for the filters to test. */
    uint64_t pages_read;
    uint64_t row_groups_skipped[PQ_SKIP_COUNT], rows_skipped[PQ_SKIP_COUNT];
    uint64_t rows_out;
    uint64_t hints_dropped; /* Those that passed nearly every row, and so stopped testing rows. */
} pq_scan_profile;

/* NULL `options` scans every column, and the stream then carries the file's properties. After
 * a row group fails, a caller that asks for more gets the next one. */
pq_status pq_scan_open(pq_dataset *dataset, const pq_scan_options *options, pq_stream **scan,
                       pq_error *err);

/* Keeps only rows that pass `filter`, which must outlive the scan. Call it any number of times
 * before the scan starts: a join does so once its build side is known. */
pq_status pq_scan_add_filter(pq_stream *scan, const pq_filter *filter, pq_error *err);

/* The same for a filter that need not be applied, such as a join's when the join will still run.
 * It stops testing rows if it passes nearly all of them. */
pq_status pq_scan_add_hint(pq_stream *scan, const pq_filter *filter, pq_error *err);

/* A hint that tightens while the scan runs, such as a top N's threshold. `*latest` is NULL or a
 * filter on just this column, and every filter that it ever holds must outlive the scan. */
typedef _Atomic(const pq_filter *) pq_live_filter;
pq_status pq_scan_add_live_hint(pq_stream *scan, pq_filter_column column,
                                const pq_live_filter *latest, pq_error *err);

/* Not while the scan is running. */
pq_scan_profile pq_scan_get_profile(const pq_stream *scan);

#endif
