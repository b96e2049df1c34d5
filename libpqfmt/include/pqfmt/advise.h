/* Reports on how much of a table its queries must read, and how to read less. They are printed as
 * those of pqfmt/inspect.h are, and use the same options but for the choice of columns and rows.
 *
 * Threads: any number of threads may make reports at once. */
#ifndef PQFMT_ADVISE_H
#define PQFMT_ADVISE_H

#include "pqfmt/inspect.h"

/* For each row group, whether a scan with the SQL condition `where` skips it, and the bounds or
 * probes behind that. The scan's own code decides, and no data page is read. */
PQ_API pq_status pq_inspect_why(pq_context *context, const pq_inspect_options *options,
                                const char *where, pq_error *err);

typedef struct {
    const char *name, *path;
} pq_named_path;

typedef struct {
    /* Queries between semicolons. They may call the inspected table by its path, or by any one name
     * that is not among `tables`. */
    const char *sql;
    const pq_named_path *tables;
    size_t table_count;
    /* Layouts are tried on about this many rows. Default: a million. */
    uint64_t sample_rows;
} pq_workload;

/* Finds what is amiss in the table's layout, and gives the pqwrite command that mends it. With a
 * workload, which may be NULL, it also runs the queries, tries layouts on a sample in the context's
 * temporary directory, and predicts the bytes that each query would read. */
PQ_API pq_status pq_inspect_advise(pq_context *context, const pq_inspect_options *options,
                                   const pq_workload *workload, pq_error *err);

#endif
