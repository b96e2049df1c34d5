/* What the footers and Bloom filters alone show to be amiss. */
#ifndef PQ_ADVISE_FINDINGS_H
#define PQ_ADVISE_FINDINGS_H

#include "advise/proposal.h"
#include "inspect/survey.h"

/* Writes the findings as the report's main table, and proposes what mends them. With
 * `knows_workload`, it does not guess at the columns that are looked up. */
pq_status pq_report_findings(pq_inspection *inspection, const pq_survey *survey,
                             bool knows_workload, pq_proposal *proposal, pq_error *err);

/* Whether a column has so few values that nearly every row group holds any one of them. */
bool pq_column_has_few_values(const pq_column_survey *column);

#endif
