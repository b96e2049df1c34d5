/* Hash aggregation.
 *
 * Each worker adds its rows to a table of its own, for as long as keys repeat often enough to keep
 * that table modest. Past that, it empties the table into hash partitions: again and again if
 * equal keys come close together, or else once, with all later rows sent straight after. Partitions
 * are aggregated one at a time, in cache, as the result is read. One whose groups outgrow memory is
 * split further.
 *
 * If a call depends on the order of rows, tables are also emptied after each task, and never
 * bypassed. The partitions then hold partials alone, in the order of the tasks. */
#ifndef PQ_EXEC_AGGREGATE_AGGREGATE_H
#define PQ_EXEC_AGGREGATE_AGGREGATE_H

#include "exec/aggregate/groups.h"
#include "exec/operator.h"

/* The keys are the input's first columns. It is closed as soon as it has been read. `calls` is
 * borrowed, and DISTINCT in them is ignored. */
pq_status pq_aggregate_new(pq_arena *arena, pq_stream *input, size_t key_count,
                           const pq_aggregate_call *calls, size_t call_count, pq_operator **result,
                           pq_error *err);

#endif
