/* Plans runtime filters: finds the scans that may drop rows because of what is learned while the
 * query runs, such as the keys of a join's build side. */
#ifndef PQ_OPTIMIZE_RUNTIME_FILTERS_H
#define PQ_OPTIMIZE_RUNTIME_FILTERS_H

#include "plan/plan.h"

/* The input to take at a node that has several. A plan may use one subtree twice, so a scan is
 * known by the way to it. */
typedef struct pq_plan_turn {
    const struct pq_plan_turn *earlier;
    size_t input;
} pq_plan_turn;

typedef struct pq_filter_target {
    const pq_plan_turn *last_turn; /* NULL if there is none. */
    const pq_plan *scan;           /* Of a dataset. */
    const pq_expr *expr;           /* The scan's column, or a field in it. */
    pq_filter_column column;
    const struct pq_filter_target *next;
} pq_filter_target;

typedef struct {
    const pq_filter_target *targets;
    /* Once the targets pass only some values, the plan gives no other value, nor NULL. */
    bool complete;
    const char *obstacle; /* If there are no targets: why. */
} pq_filter_route;

/* Where to test `key`, an expression over the plan's outputs, given that the plan's consumer wants
 * only rows in which it has one of some values, and never NULL. A target's type may be narrower
 * than the key's, which holds all its values exactly. */
pq_status pq_route_key_filter(pq_arena *arena, const pq_plan *plan, const pq_expr *key,
                              pq_filter_route *route, pq_error *err);

/* The same for a consumer that may want NULL too, as a top N does. Targets have the key's type. */
pq_status pq_route_threshold(pq_arena *arena, const pq_plan *plan, const pq_expr *key,
                             pq_filter_route *route, pq_error *err);

#endif
