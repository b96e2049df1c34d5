/* A sample of the table, and what it foretells of a layout.
 *
 * A table that fits in the sample is simply rewritten and queried. A larger one is written twice:
 *
 *   a miniature, with pages and row groups shrunk in step with the rows. It has as many of them as
 *   the real rewrite would, over the same ranges, so queries skip the same shares of it;
 *
 *   a specimen, with pages and row groups of the real size, which gives each column's bytes. */
#ifndef PQ_ADVISE_SAMPLE_H
#define PQ_ADVISE_SAMPLE_H

#include "advise/proposal.h"
#include "advise/workload.h"
#include "inspect/survey.h"
#include "vector/table.h"

/* Starts zeroed. */
typedef struct {
    pq_inspection *inspection;
    pq_dataset *dataset;
    pq_table rows, matches;
    uint64_t table_rows;
    double share;       /* Of the table's rows; 1 if it is all here. */
    uint64_t page_rows; /* In the miniature. */
    char *directory;    /* For the trial files. */
} pq_sample;

/* Decides on the share, and reads nothing yet. Free the sample even if this fails. */
pq_status pq_sample_init(pq_sample *sample, pq_inspection *inspection, const pq_survey *survey,
                         uint64_t most_rows, pq_error *err);
void pq_sample_free(pq_sample *sample);

/* Keeps some of the rows that a selective scan found, which chance would leave out. */
pq_status pq_sample_add_matches(pq_sample *sample, const pq_observed_scan *scan, pq_error *err);

pq_status pq_sample_draw(pq_sample *sample, pq_error *err);

/* Writes the sample, in place of any earlier trial, and gives its path. */
pq_status pq_sample_write(pq_sample *sample, const pq_proposal *proposal, bool as_miniature,
                          const char **path, pq_error *err);

/* Adds to each query's entry the bytes that it would read of the table under the proposal. */
pq_status pq_sample_predict(pq_sample *sample, const pq_workload *workload,
                            const pq_proposal *proposal, uint64_t *bytes, pq_error *err);

#endif
