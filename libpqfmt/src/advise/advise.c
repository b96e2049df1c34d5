/* `advise`: the findings, each column's overlap, the workload's trials, and the command. */
#include "advise/findings.h"
#include "advise/tuning.h"

enum { OVERLAPS_ON_A_SCREEN = 30 };

static pq_status report_overlaps(pq_report *report, const pq_survey *survey, pq_error *err)
{
    size_t room = pq_report_is_for_people(report) ? OVERLAPS_ON_A_SCREEN : SIZE_MAX;
    PQ_TRY(pq_report_table(report, "columns", false, err));
    for (size_t i = 0; i < survey->column_count && room; i++) {
        const pq_column_survey *column = &survey->columns[i];
        if (column->overlap < 0) continue;
        room--;
        const char *skipping = column->overlap < 0.2   ? "good"
                               : column->overlap < 0.9 ? "fair"
                                                       : "poor";
        PQ_TRY(pq_report_row(report,
                             PQ_CELLS(cell_text("column", column->name),
                                      cell_share("overlap", column->overlap, 1),
                                      cell_text("skipping_by_bounds", skipping)),
                             err));
    }
    return PQ_OK;
}

static pq_status advise(pq_inspection *inspection, const pq_workload *workload, pq_survey *survey,
                        pq_error *err)
{
    pq_proposal proposal;
    const char *command;
    PQ_TRY(pq_survey_take(inspection, survey, err));
    PQ_TRY(pq_report_findings(inspection, survey, workload != NULL, &proposal, err));
    PQ_TRY(report_overlaps(&inspection->report, survey, err));
    if (workload) PQ_TRY(pq_report_tuning(inspection, survey, workload, &proposal, err));
    PQ_TRY(pq_proposal_command(&proposal, inspection, &command, err));
    return pq_report_command(&inspection->report, command, err);
}

static pq_status report_advice(pq_inspection *inspection, void *workload, pq_error *err)
{
    pq_survey survey;
    pq_status status = advise(inspection, workload, &survey, err);
    pq_survey_free(&survey);
    return status;
}

pq_status pq_inspect_advise(pq_context *context, const pq_inspect_options *options,
                            const pq_workload *workload, pq_error *err)
{
    return pq_inspection_run(context, options, report_advice, (void *)workload, err);
}
