/* A table of groups, each with its keys and a state for every call. One thread fills it. */
#ifndef PQ_EXEC_AGGREGATE_GROUPS_H
#define PQ_EXEC_AGGREGATE_GROUPS_H

#include "exec/aggregate/accumulator.h"
#include "exec/hashing/grouper.h"

typedef struct {
    const pq_expr *call;
    pq_call_columns columns;
    bool takes_partial; /* Its one argument is then an earlier stage's partial. */
    bool gives_partial;
} pq_aggregate_call;

/* Input rows start with the keys. Output rows have the keys, then a column for each call. */
typedef struct {
    pq_type keys;
    const pq_aggregate_call *calls;
    size_t call_count;
    const pq_type *partial_schema; /* The keys, then each call's partial. */
} pq_grouping;

typedef struct {
    const pq_grouping *grouping;
    pq_grouper grouper;
    pq_accumulator *accumulators;
    size_t count;
    size_t old_count, old_hits; /* Counts the rows that fall in the first `old_count` groups. */
} pq_groups;

/* Free the groups even if this fails. Zeroed ones may be freed too. Without keys, there is one
 * group from the start. */
pq_status pq_groups_init(pq_groups *groups, pq_context *context, const pq_grouping *grouping,
                         pq_error *err);
void pq_groups_free(pq_groups *groups);
void pq_groups_clear(pq_groups *groups);
size_t pq_groups_size(const pq_groups *groups);

/* Makes room for so many groups in all, which spares the copies and the slack of doubling. */
pq_status pq_groups_reserve(pq_groups *groups, size_t count, pq_error *err);

/* Adds input rows or, if `partial`, rows of the partial schema. */
pq_status pq_groups_add(pq_groups *groups, const pq_batch *batch, bool partial, pq_arena *scratch,
                        pq_error *err);

/* Up to PQ_BATCH_ROWS groups from `first`, as output rows or in the partial schema. Threads may
 * call this at once. */
pq_status pq_groups_get(const pq_groups *groups, size_t first, bool partial, pq_arena *arena,
                        pq_batch *batch, pq_error *err);

#endif
