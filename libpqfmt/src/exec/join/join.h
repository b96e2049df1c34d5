/* Every kind of join, with or without keys.
 *
 * One side is collected and indexed, and the other streams past it. If the first does not fit in
 * memory, both go to hash partitions, which are then joined pair by pair, and split further where
 * need be. */
#ifndef PQ_EXEC_JOIN_JOIN_H
#define PQ_EXEC_JOIN_JOIN_H

#include "exec/join/index.h"
#include "exec/operator.h"
#include "plan/evaluate.h"
#include "plan/plan.h"

typedef enum { PQ_LEFT, PQ_RIGHT, PQ_MARK } pq_join_side;

typedef struct {
    pq_join_side side;
    size_t column; /* In that side's input. */
} pq_join_column;

typedef struct {
    const pq_join_column *items;
    size_t count;
} pq_join_columns;

/* Told of the build side's rows before the probe side starts. If `may_replace`, it may set
 * `replaced` to promise that only probe rows with a match will come: the join then passes them on.
 */
typedef pq_status pq_join_observer(void *self, const pq_join_index *build, bool may_replace,
                                   bool *replaced, pq_error *err);

/* Everything is borrowed. */
typedef struct {
    pq_join_kind kind;
    bool null_aware;
    pq_stream *inputs[2]; /* The keys are the first columns of each. */
    pq_join_keys keys;
    const pq_program *residual;      /* May be NULL. */
    pq_inequalities inequalities[2]; /* Those in the residual, if there are no keys. */
    pq_join_columns residual_columns, outputs;
    pq_join_side build_side;
    double estimates[2]; /* Rows. If the build side has far more than the other's, they swap. */
    pq_join_observer *observe; /* Not called if the join swaps or spills. */
    void *observer;
} pq_join_spec;

static inline bool pq_join_can_build_left(const pq_join_spec *spec)
{
    return !spec->null_aware && spec->kind != PQ_JOIN_SINGLE;
}

pq_status pq_join_new(pq_arena *arena, const pq_join_spec *spec, const pq_type *schema,
                      pq_operator **result, pq_error *err);

/* The side that was built in the end. */
pq_join_side pq_join_built_side(const pq_operator *op);

/* Whether a join that has started just looks up the rows that stream past it, so that it may as
 * well stand before or after another such. */
bool pq_join_can_move(const pq_operator *op);

/* Gives such a join another probe side and other outputs, before any claim. */
void pq_join_move(pq_operator *op, pq_stream *probe, pq_join_columns outputs,
                  const pq_type *schema);

#endif
