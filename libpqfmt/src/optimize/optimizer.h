/* Runs the rules over a plan. Any of them may be switched off: the analyzed plan runs as it is. */
#ifndef PQ_OPTIMIZE_OPTIMIZER_H
#define PQ_OPTIMIZE_OPTIMIZER_H

#include "plan/plan.h"

/* A bit for each rule. */
typedef pq_uint128 pq_rule_set;

/* `names` are between commas and in any letter case, or "all"; NULL names none. An unknown one is
 * PQ_USAGE, suggesting the nearest. */
pq_status pq_rule_set_parse(const char *names, pq_rule_set *set, pq_error *err);

/* The result has the same outputs. Unless `trace` is NULL, each rule that changes the plan appends
 * its name and the plan after it. */
pq_status pq_optimize(pq_planner *planner, const pq_plan *plan, pq_rule_set disabled,
                      pq_buffer *trace, const pq_plan **optimized, pq_error *err);

#endif
