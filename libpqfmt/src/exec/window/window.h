/* Window functions.
 *
 * Rows go to hash partitions by their PARTITION BY keys. Each partition is then sorted and computed
 * in cache, by one thread, as the result is read. If there are no keys, or a partition is too large
 * for memory, all rows are sorted instead, and computed in chunks. */
#ifndef PQ_EXEC_WINDOW_WINDOW_H
#define PQ_EXEC_WINDOW_WINDOW_H

#include "exec/aggregate/accumulator.h"
#include "exec/operator.h"
#include "plan/plan.h"
#include "vector/order.h"

/* Where a RANGE offset's two expressions are in the input. */
typedef struct {
    size_t key, value;
} pq_bound_columns;

typedef struct {
    const pq_expr *call;
    pq_call_columns columns;
    pq_frame frame;
    pq_bound_columns start, end;
} pq_window_call;

/* Everything is borrowed. */
typedef struct {
    size_t key_count; /* The PARTITION BY keys are the input's first columns. */
    const pq_sort_key *order;
    size_t order_count;
    const pq_window_call *calls;
    size_t call_count;
    const size_t *passed; /* The input's columns that come out, before the calls. */
    size_t passed_count;
    uint64_t rank_limit; /* As in pq_plan_window. */
    size_t limited_call;
} pq_window_spec;

/* Without keys, the input must already be in order. It is closed as soon as it has been read. */
pq_status pq_window_new(pq_arena *arena, pq_stream *input, const pq_window_spec *spec,
                        const pq_type *schema, pq_operator **result, pq_error *err);

/* Drops, as they stream by, rows that are already known to rank past the spec's limit. */
pq_status pq_rank_filter_new(pq_arena *arena, pq_stream *input, const pq_window_spec *spec,
                             pq_operator **result, pq_error *err);

enum { PQ_RANK_FILTER_MAX_LIMIT = 128 };

#endif
