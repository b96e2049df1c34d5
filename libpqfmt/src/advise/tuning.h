/* Choosing a layout for a workload. */
#ifndef PQ_ADVISE_TUNING_H
#define PQ_ADVISE_TUNING_H

#include "advise/proposal.h"
#include "inspect/survey.h"
#include "pqfmt/advise.h"

/* Reports the layouts tried and each query's bytes. `proposal` comes from the findings, and becomes
 * the best layout if that reads clearly less than the table does now. */
pq_status pq_report_tuning(pq_inspection *inspection, const pq_survey *survey,
                           const pq_workload *workload, pq_proposal *proposal, pq_error *err);

#endif
