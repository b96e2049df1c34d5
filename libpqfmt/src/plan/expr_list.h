/* Lists, sets and maps of expressions and columns, all in an arena. */
#ifndef PQ_PLAN_EXPR_LIST_H
#define PQ_PLAN_EXPR_LIST_H

#include "plan/expr.h"

/* Borrowed and immutable. */
typedef struct {
    const pq_expr *const *items;
    size_t count;
} pq_exprs;

static inline pq_exprs pq_exprs_slice(pq_exprs exprs, size_t first, size_t count)
{
    return (pq_exprs){count ? exprs.items + first : NULL, count};
}

static inline pq_exprs pq_args_of(const pq_expr *expr)
{
    return (pq_exprs){expr->args, expr->arg_count};
}

/* Whether `test` holds for any node of any of them. */
bool pq_exprs_any(pq_exprs exprs, pq_expr_test *test, void *self);
bool pq_exprs_equal(pq_exprs a, pq_exprs b);
bool pq_exprs_deterministic(pq_exprs exprs);

/* A list that grows. Starts as `{0}`; `all` views what it holds so far. */
typedef struct {
    pq_exprs all;
    const pq_expr **slots;
    size_t capacity;
} pq_expr_list;

pq_status pq_expr_list_add(pq_arena *arena, pq_expr_list *list, const pq_expr *expr, pq_error *err);
pq_status pq_expr_list_extend(pq_arena *arena, pq_expr_list *list, pq_exprs exprs, pq_error *err);
/* Adds the operands of an AND, or else the predicate. TRUE adds nothing. */
pq_status pq_expr_list_add_conjuncts(pq_arena *arena, pq_expr_list *list, const pq_expr *predicate,
                                     pq_error *err);
pq_status pq_exprs_concat(pq_arena *arena, pq_exprs a, pq_exprs b, pq_exprs *both, pq_error *err);

/* From expressions, by structure, to expressions; so also from columns. Starts as `{0}`. */
typedef struct {
    struct pq_expr_pair *slots;
    size_t count, capacity;
} pq_expr_map;

/* A key that is there already keeps its value. */
pq_status pq_expr_map_put(pq_arena *arena, pq_expr_map *map, const pq_expr *key,
                          const pq_expr *value, pq_error *err);
pq_status pq_expr_map_put_all(pq_arena *arena, pq_expr_map *map, pq_exprs keys, pq_exprs values,
                              pq_error *err);
/* NULL if absent. */
const pq_expr *pq_expr_map_get(const pq_expr_map *map, const pq_expr *key);

/* Distinct expressions, in the order that they came. Starts as `{0}`. */
typedef struct {
    pq_expr_list list;
    pq_expr_map index;
} pq_expr_set;

static inline bool pq_expr_set_has(const pq_expr_set *set, const pq_expr *expr)
{
    return pq_expr_map_get(&set->index, expr) != NULL;
}

pq_status pq_expr_set_add(pq_arena *arena, pq_expr_set *set, const pq_expr *expr, pq_error *err);
/* Adds each column that the expressions use. */
pq_status pq_expr_set_add_columns(pq_arena *arena, pq_expr_set *set, pq_exprs exprs, pq_error *err);

/* Replaces each outermost subtree that is a key with its value. */
pq_status pq_expr_substitute(pq_arena *arena, const pq_expr *expr, const pq_expr_map *map,
                             const pq_expr **result, pq_error *err);
pq_status pq_exprs_substitute(pq_arena *arena, pq_exprs exprs, const pq_expr_map *map,
                              pq_exprs *result, pq_error *err);

#endif
