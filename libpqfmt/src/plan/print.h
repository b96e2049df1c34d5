/* Plans as text, in Spark's shape. Each function appends, and leaves a NUL after the text. */
#ifndef PQ_PLAN_PRINT_H
#define PQ_PLAN_PRINT_H

#include "plan/plan.h"

/* A line for each node. */
pq_status pq_plan_format(const pq_plan *plan, pq_buffer *text, pq_error *err);

/* What follows the node's name on its line. */
pq_status pq_plan_format_details(const pq_plan *plan, pq_buffer *text, pq_error *err);

/* Inner, LeftOuter, LeftSemi and so on. */
const char *pq_join_kind_name(pq_join_kind kind);

/* `[a#1, b#2]`, cut short if it is long. */
pq_status pq_exprs_format(pq_exprs exprs, pq_buffer *text, pq_error *err);

/* `[a#1 ASC NULLS FIRST]`, likewise. */
pq_status pq_orderings_format(pq_orderings order, pq_buffer *text, pq_error *err);

/* Where a node hangs in any tree that is being printed. The root's place is NULL. */
typedef struct pq_tree_place {
    const struct pq_tree_place *parent;
    bool is_last; /* Among its siblings. */
} pq_tree_place;

/* The start of the node's line, such as ":  +- ". */
pq_status pq_tree_indent(const pq_tree_place *place, pq_buffer *text, pq_error *err);

#endif
