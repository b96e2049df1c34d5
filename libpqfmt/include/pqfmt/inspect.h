/* Reports on Parquet files and datasets, as pqinspect prints them. docs/pqinspect.md describes
 * each.
 *
 * A report shows all that can be read. If some of the input is damaged or unsupported, it is still
 * written, and the call then fails with the first such fault.
 *
 * Threads: any number of threads may make reports at once. */
#ifndef PQFMT_INSPECT_H
#define PQFMT_INSPECT_H

#include "pqfmt/input.h"
#include "pqfmt/print.h"

typedef enum {
    PQ_INSPECT_SUMMARY,
    PQ_INSPECT_META,
    PQ_INSPECT_SCHEMA,
    PQ_INSPECT_COLUMNS,
    PQ_INSPECT_STATS,
    PQ_INSPECT_PAGES,
    PQ_INSPECT_FOOTER,
    PQ_INSPECT_BLOOM,
    PQ_INSPECT_ROWS
} pq_inspect_report;

/* Lists end with NULL. Only `paths` and `write` must be set. */
typedef struct {
    const char *const *paths;   /* Files, directories, globs or "-". */
    pq_input *input;            /* Parquet that is open already. `paths` then only names it. */
    const char *const *columns; /* Only these, and the columns inside them. */
    bool has_row_group;         /* Only this row group of each file, in reports that list them. */
    uint64_t row_group;
    /* For PQ_INSPECT_BLOOM with one column: values to probe for, as a person writes them. */
    const char *const *values;
    pq_print_options print; /* Its limit applies to PQ_INSPECT_ROWS alone. */
    pq_print_function *write;
    /* Hears of faults after the first, one call at a time. */
    void (*note)(void *user, const char *message);
    void *user;
} pq_inspect_options;

PQ_API pq_status pq_inspect(pq_context *context, pq_inspect_report report,
                            const pq_inspect_options *options, pq_error *err);

/* Reads every page, and checks checksums, statistics, page indexes, claimed sort order and Bloom
 * filters against the values. The report names each fault. Faults do not fail the call, unless no
 * file can be opened at all. */
PQ_API pq_status pq_inspect_verify(pq_context *context, const pq_inspect_options *options,
                                   uint64_t *faults, pq_error *err);

#endif
