/* The aggregates whose state is a few numbers: counts, sums, averages, extremes of numbers and
 * variances. States are plain bytes, and zeroed ones stand for no rows. */
#ifndef PQ_EXEC_AGGREGATE_SUMMARIES_H
#define PQ_EXEC_AGGREGATE_SUMMARIES_H

#include "plan/expr.h"
#include "vector/vector.h"

enum { PQ_MAX_AGGREGATE_ARGS = 2 };

/* Rows for an aggregate. */
typedef struct {
    pq_vector args[PQ_MAX_AGGREGATE_ARGS]; /* Flat. */
    const uint64_t *wanted;                /* The rows that count; NULL for all. */
    const uint32_t *groups;                /* NULL if all rows are in group 0. */
    size_t count;
} pq_group_rows;

typedef struct {
    size_t size; /* A multiple of 8, which is also a state's alignment. */
    void (*update)(void *states, const pq_group_rows *input);
    void (*merge)(void *state, const void *other);
    /* `*value` starts zeroed. */
    pq_status (*finish)(const pq_expr *call, const void *state, pq_value *value, pq_error *err);
} pq_summary;

enum { PQ_SUMMARY_MAX_SIZE = 48 };

/* NULL if the call is not of this sort. */
const pq_summary *pq_summary_of(const pq_expr *call);

/* The call's results for `count` states side by side. */
pq_status pq_summary_finish(const pq_expr *call, const void *states, size_t count, pq_arena *arena,
                            pq_vector *result, pq_error *err);

#endif
