/* The binder turns syntax trees into plans. This is what its files share.
 *
 * While a SELECT's expressions are bound, each aggregate, window function and subquery is set aside
 * in the block, and a new column stands in for it. sql/select.c then stacks the nodes that compute
 * those columns. */
#ifndef PQ_SQL_BINDER_H
#define PQ_SQL_BINDER_H

#include "plan/functions.h"
#include "plan/plan.h"
#include "sql/ast.h"
#include "sql/scope.h"

typedef struct pq_block pq_block;

/* A query named by WITH, with those named before it. */
typedef struct pq_named_query {
    const struct pq_named_query *earlier;
    const pq_ast *definition;
    pq_block *outer;
} pq_named_query;

typedef struct {
    pq_planner *planner;
    pq_arena *arena;
    const pq_catalog *catalog;
    const char *sql; /* What the trees being bound were parsed from. */
    struct {
        const char *at; /* NULL in a view, whose lines are not the statement's. */
        uint32_t line;
    } counted;
    const pq_named_query *named_queries;
    const char *new_view; /* The view being defined, which must not use itself. */
    int64_t now;
    unsigned depth;
    size_t query_count; /* SELECTs bound so far. */
    pq_error *err;
} pq_binder;

/* Of a query, the scope has an entry for each of the plan's outputs, in order. */
typedef struct {
    const pq_plan *plan;
    pq_scope scope;
} pq_relation;

typedef struct pq_subquery {
    struct pq_subquery *next;
    const pq_ast *ast; /* Its kind says whether this is a scalar, EXISTS or IN. */
    const pq_plan *plan;
    pq_exprs tested; /* What stands before IN. */
    const pq_expr *column;
    bool is_stacked;
} pq_subquery;

typedef struct pq_window_call {
    struct pq_window_call *next;
    const pq_expr *call, *column;
    pq_exprs partition;
    pq_orderings order;
    pq_frame frame;
    bool is_needed_first; /* Another call uses its column, so it shares no node with such calls. */
} pq_window_call;

typedef struct {
    pq_plan_generate node;
    pq_exprs outputs;
    pq_scope columns; /* What the SQL sees of those. */
} pq_generator;

typedef struct pq_grouping_call {
    struct pq_grouping_call *next;
    const pq_ast *ast;
    pq_exprs keys; /* None for grouping_id(), which means all. */
    const pq_expr *column;
} pq_grouping_call;

typedef enum {
    PQ_ALIASES_UNSEEN,
    PQ_ALIASES_LAST,       /* After the input's columns. */
    PQ_ALIASES_AFTER_KEYS, /* After those that are grouping keys. */
    PQ_ALIASES_FIRST
} pq_alias_rank;

/* The place that is being bound, and what it allows. */
typedef struct {
    const char *name;
    pq_alias_rank aliases;
    bool takes_aggregates, takes_windows, makes_keys;
} pq_clause;

/* One SELECT, or a lone clause such as ON. */
struct pq_block {
    pq_binder *binder;
    pq_block *outer;
    pq_scope *scope;
    pq_scope items; /* The select list. */
    pq_clause clause;
    const pq_ast *named_windows;
    size_t own_references, outer_references;

    pq_expr_set keys;
    const uint64_t *sets;
    size_t set_count;

    pq_expr_list aggregates;
    pq_expr_map aggregate_of; /* From each call to its column. */
    pq_expr_list aggregate_columns;
    const pq_ast *ordered_call; /* An aggregate that wants its rows in `aggregate_order`. */
    pq_orderings aggregate_order;
    pq_expr_set grouped_columns; /* Those, and the columns of grouping(). */
    pq_grouping_call *groupings;
    pq_window_call *windows, *last_window;
    pq_expr_set window_columns; /* And those of a generator in the select list. */
    pq_subquery *subqueries;    /* The latest first. */
    size_t subquery_count;
};

/* Points a failure that is the SQL's fault at its place, and passes any status on. */
pq_status pq_bind_at(const pq_binder *binder, const pq_ast *place, pq_status status);

#define PQ_BIND_FAIL(binder, place, ...)                                                           \
    (pq_error_set((binder)->err, PQ_USAGE, __VA_ARGS__),                                           \
     (void)pq_bind_at((binder), (place), PQ_USAGE), PQ_USAGE)

/* Each successful call is paired with `binder->depth--`. */
pq_status pq_bind_descend(pq_binder *binder);

/* sql/query.c */
pq_status pq_bind_query(pq_binder *binder, pq_block *outer, const pq_ast *ast, pq_relation *result);
/* A relation whose names are those of the plan's outputs. */
pq_status pq_relation_of(pq_binder *binder, const pq_plan *plan, const char *table,
                         pq_relation *result);

/* sql/select.c. `query` holds ORDER BY and LIMIT, and may be NULL. */
pq_status pq_bind_select(pq_binder *binder, pq_block *outer, const pq_ast *select,
                         const pq_ast *query, pq_relation *result);
/* The same over the result of a query that is not a plain SELECT. */
pq_status pq_bind_order_and_limit(pq_binder *binder, pq_block *outer, const pq_ast *query,
                                  pq_relation *relation);

/* sql/from.c */
pq_status pq_bind_table(pq_binder *binder, pq_block *outer, const pq_ast *ast, pq_relation *result);
/* Binds the block's FROM and WHERE, either of which may be NULL. */
pq_status pq_bind_from(pq_block *block, const pq_ast *from, const pq_ast *where,
                       const pq_plan **plan);
/* Gives the relation a name and, unless `columns` is NULL, its columns new names. */
pq_status pq_bind_alias(pq_binder *binder, const char *name, const pq_ast *columns,
                        pq_relation *relation);

/* sql/sharing.c. Copies of one plan give the same `key`. */
pq_status pq_share_unless_repeatable(pq_binder *binder, const void *key, const pq_plan **plan);
pq_status pq_share_if_aggregate(pq_binder *binder, const void *key, const pq_plan **plan);
pq_status pq_unshare_singles(pq_binder *binder, const pq_plan **plan);

/* sql/table.c: a name, a path or a table function. */
pq_status pq_bind_source(pq_binder *binder, const pq_ast *ast, const char *alias,
                         pq_relation *result);

/* sql/expression.c */
pq_status pq_bind_expr(pq_block *block, const pq_ast *ast, const pq_expr **result);
pq_status pq_bind_exprs(pq_block *block, const pq_ast *list, pq_exprs *result);
pq_status pq_bind_conditions(pq_block *block, const pq_ast *ast, pq_exprs *conjuncts);
pq_status pq_bind_function(pq_block *block, const pq_ast *place, const char *name, pq_exprs args,
                           const pq_expr **result);
/* An expression without columns or subqueries, which is how `what` must be given. */
pq_status pq_bind_constant(pq_binder *binder, const pq_ast *ast, const char *what,
                           const pq_expr **result);
pq_status pq_bind_integer(pq_binder *binder, const pq_ast *ast, const char *what, int64_t least,
                          int64_t *result);

/* sql/names.c */
pq_status pq_bind_name(pq_block *block, const pq_ast *ast, const pq_expr **result);
/* Adds to `items` what a star stands for. */
pq_status pq_bind_star(pq_block *block, const pq_ast *star, pq_scope *items);
/* Checks that the current clause allows what a select item holds. */
pq_status pq_bind_item_use(pq_block *block, const pq_ast *place, const pq_expr *item);
/* The select item that a whole number stands for in GROUP BY or ORDER BY; else SIZE_MAX. */
pq_status pq_bind_ordinal(pq_block *block, const pq_ast *ast, size_t *index);

/* sql/call.c */
pq_status pq_bind_call(pq_block *block, const pq_ast *ast, const pq_expr **result);

/* sql/generator.c. `args` has a part for each argument. */
bool pq_is_generator(const char *function);
pq_status pq_bind_generator(pq_block *block, const pq_ast *call, const pq_ast *args,
                            pq_generator *generator);
pq_status pq_stack_generator(pq_block *block, const pq_generator *generator, const pq_plan **plan);

/* sql/grouping.c */
pq_status pq_bind_group_by(pq_block *block, const pq_ast *list);
/* Stacks the aggregate, and maps the keys and the grouping() columns to what they are above it. */
pq_status pq_stack_aggregate(pq_block *block, const pq_plan **plan, pq_expr_map *above);

/* sql/window.c */
pq_ordering pq_ordering_of(const pq_ast *ast, const pq_expr *expr);
pq_status pq_bind_orderings(pq_block *block, const pq_ast *list, pq_orderings *order);
bool pq_orderings_equal(pq_orderings a, pq_orderings b);
pq_status pq_bind_window(pq_block *block, const pq_ast *ast, pq_window_call *window);
/* Sets the call aside in the block, and gives it its column. */
pq_status pq_add_window(pq_block *block, const pq_ast *place, pq_window_call *window);

/* One node for the window calls, from `first` on, that share a partition and an order. They leave
 * the list. The node's input is unset. */
pq_status pq_take_windows(pq_binder *binder, pq_window_call **first, pq_plan *draft);

/* sql/subquery.c */
pq_status pq_bind_subquery(pq_block *block, const pq_ast *ast, const pq_expr **result);
/* Joins to the plan each subquery whose column the expressions use. */
pq_status pq_stack_subqueries(pq_block *block, pq_exprs exprs, const pq_plan **plan);
/* Filters the plan, and joins to it the subqueries that the conditions use. */
pq_status pq_stack_filter(pq_block *block, const pq_ast *clause, pq_exprs conditions,
                          const pq_plan **plan);
pq_status pq_subquery_substitute(pq_binder *binder, pq_subquery *subquery, const pq_expr_map *map);
/* Whether `test` holds for any part of any expression of a subquery. */
bool pq_subquery_any(const pq_subquery *subquery, pq_expr_test *test, void *self);

#endif
