/* Logical plans: immutable trees in an arena.
 *
 * A node's `outputs` are PQ_OP_COLUMN expressions with distinct ids, and its expressions use only
 * its inputs' outputs. A column keeps its id wherever rewrites move it, and every column counts as
 * nullable. Subqueries, DISTINCT, INTERSECT and EXCEPT arrive as joins and aggregates. */
#ifndef PQ_PLAN_PLAN_H
#define PQ_PLAN_PLAN_H

#include "plan/catalog.h"
#include "plan/expr_list.h"
#include "plan/pushdown.h"

/* What all the plans of one statement share. Starts as `{.arena = arena}`. */
typedef struct {
    pq_arena *arena;
    pq_column_id next_id;
} pq_planner;

typedef enum {
    PQ_PLAN_SCAN,
    PQ_PLAN_VALUES,
    PQ_PLAN_RANGE,
    PQ_PLAN_EMPTY,
    PQ_PLAN_FILTER,
    PQ_PLAN_PROJECT,
    PQ_PLAN_JOIN,
    PQ_PLAN_AGGREGATE,
    PQ_PLAN_WINDOW,
    PQ_PLAN_UNION, /* ALL, by position. Each input has the union's types. */
    PQ_PLAN_SORT,  /* With a limit, it is top N. */
    PQ_PLAN_LIMIT,
    PQ_PLAN_GENERATE,
    /* Rows that several places use: see sql/sharing.c. Of the nodes with one `shared_key`, only one
     * input may run; all then give its rows, by position. */
    PQ_PLAN_SHARED
} pq_plan_kind;

#define PQ_NO_LIMIT UINT64_MAX

typedef struct {
    const pq_expr *predicate; /* It may use columns that the scan does not emit. */
    pq_pushdown pushdown;     /* It has a filter. Unless exact, a Filter above repeats the test. */
} pq_pushed_filter;

/* The outputs are some of the table's columns, perhaps none, with perhaps fewer struct fields. */
typedef struct {
    const pq_catalog_table *table;
    const char *alias;     /* NULL without one. */
    pq_column_id first_id; /* The table's column i has id first_id + i. */
    const pq_pushed_filter *filters;
    size_t filter_count;
} pq_plan_scan;

typedef enum {
    PQ_JOIN_INNER, /* With no keys and no residual, a cross join. */
    PQ_JOIN_LEFT,
    PQ_JOIN_RIGHT,
    PQ_JOIN_FULL,
    PQ_JOIN_SINGLE, /* LEFT, for a scalar subquery: a second match for a row is an error. */
    PQ_JOIN_SEMI,   /* From here on, the right input's columns are not emitted. */
    PQ_JOIN_ANTI,
    PQ_JOIN_MARK /* Every left row, and a last column that says whether it has a match. */
} pq_join_kind;

typedef struct {
    const pq_expr *left, *right; /* Of one type, each over its own input. */
    bool null_safe;
} pq_join_key;

/* Rows match if all keys are equal and the residual is TRUE. Left columns come first. */
typedef struct {
    pq_join_kind kind;
    /* ANTI and MARK, as NOT IN and IN: there is one key and no residual, and without a match, a
     * NULL on either side of a non-empty right input makes the mark NULL, or drops the row. */
    bool null_aware;
    pq_exprs conditions; /* The keys and the residual, as conjuncts. */
    const pq_expr *mark;
    /* pq_plan_make derives these from the conditions. */
    const pq_join_key *keys;
    size_t key_count;
    pq_exprs residual;
} pq_plan_join;

/* The outputs stand for the keys, the calls and then, only with grouping sets, a BIGINT that holds
 * the row's set. Without keys or sets there is always one row; there may be no calls. */
typedef struct {
    pq_exprs keys;
    pq_exprs calls;       /* PQ_OP_AGGREGATE, over any scalar expressions. */
    const uint64_t *sets; /* In each, bit i is set if key i is left out, and so NULL. */
    size_t set_count;
} pq_plan_aggregate;

typedef struct {
    const pq_expr *expr;
    bool descending, nulls_first;
} pq_ordering;

typedef struct {
    const pq_ordering *items;
    size_t count;
} pq_orderings;

typedef enum { PQ_BOUND_UNBOUNDED, PQ_BOUND_CURRENT, PQ_BOUND_OFFSET } pq_bound_kind;

typedef struct {
    pq_bound_kind kind;
    int64_t rows; /* An offset in ROWS: negative if PRECEDING. */
    /* An offset in RANGE: the bound lies where other rows' `key`, the one ordering key, reaches the
     * current row's `value`, which is that key moved by the offset. The two have one type. */
    const pq_expr *key, *value;
} pq_frame_bound;

typedef struct {
    bool is_range; /* Else ROWS. */
    pq_frame_bound start, end;
} pq_frame;

/* The outputs are the input's, then one for each call. Rows come out in any order. */
typedef struct {
    pq_exprs partition;
    pq_orderings order;
    pq_exprs calls;         /* PQ_OP_AGGREGATE. */
    const pq_frame *frames; /* One for each call. Ranks, lag and lead ignore theirs. */
    /* Top k per group, unless 0: rows whose `limited_call` exceeds it may be dropped, since a
     * Filter above drops them anyway. All calls are then row_number, rank or dense_rank. */
    uint64_t rank_limit;
    size_t limited_call;
} pq_plan_window;

/* A row for each element of a list or entry of a map. The outputs are the input's, then the
 * element's position from 0, then the element. */
typedef struct {
    const pq_expr *list;
    bool is_outer; /* A list that is empty or NULL gives a row too, in which those two are NULL. */
} pq_plan_generate;

typedef struct pq_plan pq_plan;

struct pq_plan {
    pq_plan_kind kind;
    const pq_plan *const *inputs;
    size_t input_count;
    pq_exprs outputs;
    union {
        pq_plan_scan scan;
        struct {
            pq_exprs cells; /* Row by row, in the outputs' types, and free of columns. */
            size_t row_count;
        } values; /* There may be no columns. */
        struct {
            int64_t start, end, step; /* `end` is not reached, and `step` is not 0. */
        } range;                      /* One BIGINT column. */
        pq_exprs conditions;          /* Filter: conjuncts, in the order to test them. */
        pq_exprs projections;         /* One for each output. */
        pq_plan_join join;
        pq_plan_aggregate aggregate;
        pq_plan_window window;
        pq_plan_generate generate;
        struct {
            pq_orderings order;
            uint64_t limit;
        } sort;
        struct {
            uint64_t count, offset;
        } limit;
        struct {
            const void *shared_key;
            bool is_shared_for_speed; /* Its input would give the same rows again. */
        };
    };
    /* pq_plan_make derives the rest. */
    const pq_expr *predicate; /* A filter's or a join's conditions, as one AND. */
    uint32_t depth;           /* At most PQ_MAX_PLAN_DEPTH, so recursion is safe. */
    uint32_t size;            /* Nodes, counting shared ones each time. */
    struct {
        const uint64_t *bits;
        pq_column_id first, end;
    } emitted;
};

/* A column with a new id. `name` and `type` are borrowed. */
pq_status pq_planner_column(pq_planner *planner, const char *name, const pq_type *type,
                            const pq_expr **column, pq_error *err);

/* A new column for each expression, named as Spark would name it. */
pq_status pq_planner_columns_for(pq_planner *planner, pq_exprs exprs, pq_exprs *columns,
                                 pq_error *err);
pq_status pq_planner_column_for(pq_planner *planner, const pq_expr *expr, const pq_expr **column,
                                pq_error *err);

/* Makes a node from a draft, which may be a changed copy of another. Its `inputs` array is copied,
 * and other arrays are borrowed. The outputs of a filter, join, sort, limit or shared node are
 * derived, and so are those that a window or a generator passes on. */
pq_status pq_plan_make(pq_planner *planner, const pq_plan *draft, const pq_plan **plan,
                       pq_error *err);

/* The same node over other inputs; the very same if they are no different. */
pq_status pq_plan_with_inputs(pq_planner *planner, const pq_plan *plan,
                              const pq_plan *const *inputs, const pq_plan **result, pq_error *err);

/* The node with `visitor` applied to each of its inputs. `*result` starts as `plan`. */
typedef pq_status pq_plan_visitor(pq_planner *planner, void *self, const pq_plan *plan,
                                  const pq_plan **result, pq_error *err);
pq_status pq_plan_visit_inputs(pq_planner *planner, const pq_plan *plan, pq_plan_visitor *visitor,
                               void *self, const pq_plan **result, pq_error *err);

/* Shorthands. With no conditions, or the input's own outputs, the result is the input. */
pq_status pq_plan_filter(pq_planner *planner, const pq_plan *input, pq_exprs conditions,
                         const pq_plan **plan, pq_error *err);
pq_status pq_plan_project(pq_planner *planner, const pq_plan *input, pq_exprs projections,
                          pq_exprs outputs, const pq_plan **plan, pq_error *err);
pq_status pq_plan_join_of(pq_planner *planner, pq_join_kind kind, const pq_plan *left,
                          const pq_plan *right, pq_exprs conditions, const pq_plan **plan,
                          pq_error *err);
pq_status pq_plan_limit(pq_planner *planner, const pq_plan *input, uint64_t count, uint64_t offset,
                        const pq_plan **plan, pq_error *err);
/* The result has the input's columns and one more. */
pq_status pq_plan_extend(pq_planner *planner, const pq_plan *input, const pq_expr *value,
                         const pq_expr *column, const pq_plan **plan, pq_error *err);
/* Gives the plan's outputs the types of `models`, by position, as an input of a union needs. */
pq_status pq_plan_cast_outputs(pq_planner *planner, pq_exprs models, const pq_plan **plan,
                               pq_error *err);

/* One row for each distinct value of the keys, in new columns. */
pq_status pq_plan_distinct(pq_planner *planner, const pq_plan *input, pq_exprs keys,
                           const pq_plan **plan, pq_error *err);
/* Adds a last column that numbers the rows of each partition. */
pq_status pq_plan_number_rows(pq_planner *planner, const pq_plan *input, pq_exprs partition,
                              pq_orderings order, const pq_plan **plan, pq_error *err);
pq_status pq_plan_empty(pq_planner *planner, pq_exprs outputs, const pq_plan **plan, pq_error *err);

static inline bool pq_plan_emits(const pq_plan *plan, pq_column_id id)
{
    return id >= plan->emitted.first && id < plan->emitted.end &&
           pq_bit_get(plan->emitted.bits, id - plan->emitted.first);
}

/* A pq_expr_test: whether the expression is a column that the plan emits. */
bool pq_is_column_of(void *plan, const pq_expr *expr);

/* Whether the plan emits all, and any, of the columns that an expression uses. */
bool pq_plan_covers(const pq_plan *plan, const pq_expr *expr);
bool pq_plan_touches(const pq_plan *plan, const pq_expr *expr);

static inline const pq_expr *pq_plan_last_output(const pq_plan *plan)
{
    return plan->outputs.items[plan->outputs.count - 1];
}

/* Exactly how many rows a RANGE node gives. */
uint64_t pq_plan_range_length(const pq_plan *plan);

/* Which of the plan's outputs a column is; their count if it is none. */
size_t pq_plan_output_index(const pq_plan *plan, const pq_expr *column);

/* Whether it is an aggregate that always gives one row. */
static inline bool pq_plan_is_global_aggregate(const pq_plan *plan)
{
    return plan->kind == PQ_PLAN_AGGREGATE && !plan->aggregate.keys.count &&
           !plan->aggregate.set_count;
}

/* Whether a condition is an equality with one side over each plan; if so, fills `key`. */
bool pq_join_key_of(const pq_expr *condition, const pq_plan *left, const pq_plan *right,
                    pq_join_key *key);

static inline bool pq_join_emits_right(pq_join_kind kind)
{
    return kind < PQ_JOIN_SEMI;
}

/* Where one of a scan's columns is in its table's schema. */
static inline size_t pq_scan_index_of(const pq_plan *scan, const pq_expr *column)
{
    return column->column.id - scan->scan.first_id;
}

/* How much of a predicate over a dataset's scan it could apply itself, or why none. */
pq_status pq_scan_push_down(pq_arena *arena, const pq_plan *scan, const pq_expr *predicate,
                            pq_pushdown *pushdown, pq_error *err);

/* `*result` starts as `expr`. `is_predicate` says that NULL and FALSE come to the same. */
typedef pq_status pq_plan_expr_mapper(void *self, const pq_expr *expr, bool is_predicate,
                                      const pq_expr **result, pq_error *err);

/* Maps each of one node's expressions, but for a scan's. A filter's or a join's conditions are
 * offered as one AND. The result is the very same node if nothing changed. */
pq_status pq_plan_map_exprs(pq_planner *planner, const pq_plan *plan, pq_plan_expr_mapper *mapper,
                            void *self, const pq_plan **result, pq_error *err);

/* Whether `test` holds for any part of those same expressions. */
bool pq_plan_any_expr(const pq_plan *plan, pq_expr_test *test, void *self);

/* The same for every node of a tree. */
bool pq_plan_tree_any(const pq_plan *plan, pq_expr_test *test, void *self);

/* pq_expr_substitute over one node's expressions. */
pq_status pq_plan_substitute(pq_planner *planner, const pq_plan *plan, const pq_expr_map *map,
                             const pq_plan **result, pq_error *err);

#endif
