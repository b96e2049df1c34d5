/* Predicates as filters that a scan can apply. */
#ifndef PQ_PLAN_PUSHDOWN_H
#define PQ_PLAN_PUSHDOWN_H

#include "filter/filter.h"
#include "plan/expr.h"

/* A scan's table. */
typedef struct {
    const pq_type *schema; /* Whole and unpruned. */
    const pq_column_id *ids;
    const size_t *indexes; /* Where in the schema each id's column is. NULL means in order. */
    size_t count;
} pq_scan_columns;

typedef struct {
    /* NULL if nothing can be pushed. Else it passes at least the rows that the predicate does. */
    const pq_filter *filter;
    bool exact;         /* It passes no others, so the predicate need not be evaluated. */
    const char *text;   /* The filter in Spark's words, such as EqualTo(city,Moscow). */
    const char *reason; /* Unless exact: why not. */
} pq_pushdown;

/* Pass one conjunct at a time to learn which are exact. Everything is allocated from `arena`. */
pq_status pq_expr_push_down(pq_arena *arena, const pq_expr *predicate,
                            const pq_scan_columns *columns, pq_pushdown *result, pq_error *err);

/* A column, or a field of one, as filters name it. `index` is the column's place in `schema`. */
pq_status pq_filter_column_of(pq_arena *arena, const pq_expr *stored, const pq_type *schema,
                              size_t index, pq_filter_column *column, pq_error *err);

#endif
