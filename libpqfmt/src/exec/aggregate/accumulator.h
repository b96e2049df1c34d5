/* One aggregate call's states for many groups.
 *
 * States can leave as a "partial" vector and be merged into another accumulator. That one step
 * joins the work of threads, and lets an aggregate be computed in stages. */
#ifndef PQ_EXEC_AGGREGATE_ACCUMULATOR_H
#define PQ_EXEC_AGGREGATE_ACCUMULATOR_H

#include "exec/aggregate/summaries.h"
#include "vector/column.h"

typedef struct pq_accumulator pq_accumulator;

typedef pq_status pq_accumulator_input(pq_accumulator *self, const pq_group_rows *rows,
                                       pq_arena *scratch, pq_error *err);
typedef pq_status pq_accumulator_output(const pq_accumulator *self, size_t first, size_t count,
                                        pq_arena *arena, pq_vector *result, pq_error *err);

/* How a family of aggregates works. */
typedef struct {
    pq_status (*partial_type)(const pq_expr *call, pq_arena *arena, const pq_type **type,
                              pq_error *err);
    size_t (*state_size)(const pq_expr *call);
    pq_accumulator_input *update, *merge;
    pq_accumulator_output *partial, *finish;
} pq_accumulator_class;

extern const pq_accumulator_class pq_pick_class, pq_collection_class;

struct pq_accumulator {
    const pq_accumulator_class *class;
    const pq_expr *call;
    const pq_type *partial_type;
    pq_buffer states;
    /* For families whose states refer to values: the values, a column for each field of the partial
     * type, and a number for each. */
    pq_column kept[PQ_MAX_AGGREGATE_ARGS];
    size_t kept_count;
    pq_buffer links;
};

/* The arguments that vary by row, which leaves out settings and FILTER's predicate. */
size_t pq_call_arg_count(const pq_expr *call);
const pq_expr *pq_call_arg(const pq_expr *call, size_t index);
const pq_expr *pq_call_filter(const pq_expr *call);

/* Whether a NULL in argument `index` makes the call pass over the row. */
bool pq_call_skips_null(const pq_expr *call, size_t index);

pq_status pq_call_partial_type(const pq_expr *call, pq_arena *arena, const pq_type **type,
                               pq_error *err);

/* Where in a batch a call's inputs are. */
typedef struct {
    size_t args[PQ_MAX_AGGREGATE_ARGS];
    bool has_filter;
    size_t filter;
} pq_call_columns;

/* Given the count of `rows`, fills in their arguments and which are wanted. */
pq_status pq_call_prepare_rows(const pq_expr *call, const pq_vector *columns,
                               const pq_call_columns *places, pq_arena *scratch,
                               pq_group_rows *rows, pq_error *err);

/* Free the accumulator even if this fails. A zeroed one may be freed too. */
pq_status pq_accumulator_init(pq_accumulator *self, pq_context *context, const pq_expr *call,
                              const pq_type *partial_type, pq_error *err);
void pq_accumulator_free(pq_accumulator *self);
void pq_accumulator_clear(pq_accumulator *self);
size_t pq_accumulator_size(const pq_accumulator *self);

/* Adds empty groups, up to this many. */
pq_status pq_accumulator_grow(pq_accumulator *self, size_t group_count, pq_error *err);

static inline bool pq_row_is_wanted(const pq_group_rows *rows, size_t row)
{
    return !rows->wanted || pq_bit_get(rows->wanted, row);
}

static inline uint32_t pq_group_of(const pq_group_rows *rows, size_t row)
{
    return rows->groups ? rows->groups[row] : 0;
}

/* For MIN, MAX, MIN_BY, MAX_BY, FIRST and LAST: whether a later row, whose last argument is in
 * the flat vector `later`, takes the place of an earlier one. */
bool pq_pick_prefers(const pq_expr *call, const pq_vector *later, size_t later_row,
                     const pq_vector *earlier, size_t earlier_row);

/* For COLLECT_LIST, STRING_AGG and PERCENTILE: the result for each list of values. */
pq_status pq_collection_finish(const pq_expr *call, const pq_vector *lists, size_t count,
                               pq_arena *arena, pq_vector *result, pq_error *err);

#endif
