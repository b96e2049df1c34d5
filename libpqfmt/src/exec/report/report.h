/* Physical plans and their runs, as text. Each function appends, and leaves a NUL after the text.
 */
#ifndef PQ_EXEC_REPORT_REPORT_H
#define PQ_EXEC_REPORT_REPORT_H

#include "exec/physical/physical.h"

typedef struct {
    pq_physical_plan *physical;
    const pq_plan *analyzed; /* Before any rule removed a scan. */
    uint64_t planning_nanoseconds, running_nanoseconds;
} pq_run;

/* EXPLAIN, EXPLAIN FORMATTED, and the final plan of EXPLAIN ANALYZE. */
pq_status pq_explain_tree(pq_physical_plan *physical, pq_buffer *text, pq_error *err);
pq_status pq_explain_formatted(pq_physical_plan *physical, pq_buffer *text, pq_error *err);
pq_status pq_explain_run(pq_run run, pq_buffer *text, pq_error *err);

pq_status pq_profile_json(pq_run run, pq_buffer *text, pq_error *err);
pq_status pq_profile_html(pq_run run, pq_buffer *text, pq_error *err);

/* A type as Spark's plans spell it, such as struct<id:bigint>. */
pq_status pq_type_format_for_plan(const pq_type *type, pq_buffer *text, pq_error *err);

#endif
