/* A filter is a value: a WHERE clause, a join's keys and a lookup all become one.
 *
 * It describes the rows for which a predicate is TRUE. A leaf is a set of one column's values, with
 * or without NULL, and leaves combine under AND and OR. Filters are immutable, live in the arena
 * they were built in, and may be shared among threads. Columns are numbered as in the table. */
#ifndef PQ_FILTER_FILTER_H
#define PQ_FILTER_FILTER_H

#include "vector/vector.h"

typedef struct pq_filter pq_filter;

typedef struct {
    size_t index;
    const pq_type *type; /* Orderable, except for pq_filter_is_null. */
    /* For a field inside structs: its position at each level below column `index`, in the table's
     * own unpruned type. `type` is then the field's. The path must outlive the filter. */
    const size_t *path;
    size_t depth;
} pq_filter_column;

/* How many of some rows pass a filter. Unknown means some. */
typedef enum { PQ_NONE, PQ_SOME, PQ_ALL } pq_verdict;

typedef enum { PQ_EQ, PQ_NE, PQ_LT, PQ_LE, PQ_GT, PQ_GE } pq_comparison;

/* Values are never NULL, and are in the column's scale and unit. They are copied. They need not fit
 * the column's type: any integer may meet an INT32 column, and any double a FLOAT one. */
pq_status pq_filter_compare(pq_arena *arena, pq_filter_column column, pq_comparison comparison,
                            const pq_value *value, const pq_filter **filter, pq_error *err);
pq_status pq_filter_in(pq_arena *arena, pq_filter_column column, const pq_value *values,
                       size_t count, const pq_filter **filter, pq_error *err);
pq_status pq_filter_starts_with(pq_arena *arena, pq_filter_column column, pq_bytes prefix,
                                const pq_filter **filter, pq_error *err);
pq_status pq_filter_is_null(pq_arena *arena, pq_filter_column column, const pq_filter **filter,
                            pq_error *err);

/* SQL's NOT, under three-valued logic, of a filter made by the functions above and below. */
pq_status pq_filter_not(pq_arena *arena, const pq_filter *operand, const pq_filter **filter,
                        pq_error *err);

/* Leaves on one column merge into one. `count` is at least 1. */
pq_status pq_filter_and(pq_arena *arena, const pq_filter *const *operands, size_t count,
                        const pq_filter **filter, pq_error *err);
pq_status pq_filter_or(pq_arena *arena, const pq_filter *const *operands, size_t count,
                       const pq_filter **filter, pq_error *err);

/* How large a runtime filter's Bloom filter may be. Zero in a field asks for the default. */
typedef struct {
    double fpp;         /* Default: at most 0.03. */
    uint64_t max_bytes; /* Default: 8 MB. It bounds a bitmap too. */
} pq_key_filter_limits;

/* A runtime filter: passes every row whose value is among a join's keys, and never NULL. It is a
 * range, a bitmap or a set, which are exact, or else a Bloom filter, which passes a few rows more.
 * `keys` is flat, may repeat and hold NULLs, and is in the column's scale and unit, though its
 * storage may be narrower or wider. The result goes straight to a scan, not into NOT, AND or OR. */
pq_status pq_filter_from_keys(pq_arena *arena, pq_filter_column column, const pq_vector *keys,
                              size_t count, pq_key_filter_limits limits, const pq_filter **filter,
                              pq_error *err);

/* False for a Bloom filter. */
bool pq_filter_is_exact(const pq_filter *filter);

/* How rows are tested: "empty", "range", "bitmap", "set", "bloom", "and" or "or". */
const char *pq_filter_kind_name(const pq_filter *filter);

#endif
