/* Running a workload over the inspected table or a stand-in, to see what its scans do. */
#ifndef PQ_ADVISE_WORKLOAD_H
#define PQ_ADVISE_WORKLOAD_H

#include "dataset/scan.h"
#include "inspect/inspection.h"
#include "pqfmt/advise.h"

typedef enum { PQ_UNUSED, PQ_EMITTED, PQ_FILTERED, PQ_LOOKED_UP } pq_column_use;

/* A column, or a field inside structs, that a scan tests against values. */
typedef struct pq_filtered_field {
    const char *name;
    bool is_looked_up; /* By a few values that a Bloom filter could rule out. */
    const struct pq_filtered_field *next;
} pq_filtered_field;

/* One scan of the table, which has run. */
typedef struct {
    size_t query; /* Counts queries from 0. */
    pq_dataset *dataset;
    pq_scan_profile profile;
    uint64_t footer_bytes;           /* Of the bytes read. */
    const pq_column_use *uses;       /* For each of the table's columns. */
    const pq_filtered_field *fields; /* One may come several times. */
    const pq_filter *const *filters; /* Those of joins too. */
    size_t filter_count;
} pq_observed_scan;

typedef struct {
    /* Before the query runs. May be NULL. */
    pq_status (*query)(void *self, pq_bytes sql, pq_error *err);
    pq_status (*scan)(void *self, const pq_observed_scan *scan, pq_error *err);
} pq_workload_observer;

/* `stand_in` is the path to read in the table's place, or NULL. */
pq_status pq_workload_run(const pq_workload *workload, pq_inspection *inspection,
                          const char *stand_in, const pq_workload_observer *observer, void *self,
                          pq_error *err);

#endif
