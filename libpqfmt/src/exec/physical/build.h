/* What the files that turn logical nodes into physical ones share. */
#ifndef PQ_EXEC_PHYSICAL_BUILD_H
#define PQ_EXEC_PHYSICAL_BUILD_H

#include "exec/aggregate/accumulator.h"
#include "exec/physical/physical.h"
#include "exec/streaming.h"

/* Each makes nodes for one kind of logical node. The top one emits at least the `wanted` outputs,
 * in any order. */
typedef pq_status pq_step_builder(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                                  pq_step **node, pq_error *err);
pq_step_builder pq_build_scan, pq_build_values, pq_build_join, pq_build_aggregate, pq_build_window,
    pq_build_sort;

/* Nodes for `plan`, of which the top one emits the values of exactly these expressions. */
pq_status pq_build_input(pq_physical_plan *physical, const pq_plan *plan, pq_exprs exprs,
                         pq_step **node, pq_error *err);

/* Puts a projection on top of `*node`, unless it emits exactly these already. */
pq_status pq_step_arrange(pq_step **node, pq_exprs exprs, pq_error *err);

/* A node with a schema for its columns, but as yet no operator. `inputs` is copied. */
pq_status pq_step_new(pq_physical_plan *physical, pq_step_kind kind, const pq_plan *plan,
                      pq_step *const *inputs, size_t input_count, pq_exprs columns, pq_step **node,
                      pq_error *err);

/* Sets what a node emits, and its schema. */
pq_status pq_step_set_columns(pq_step *node, pq_exprs columns, pq_error *err);

/* A new node on top of `*node`, which it replaces. */
pq_status pq_step_push(pq_step **node, pq_step_kind kind, const pq_plan *plan, pq_exprs columns,
                       pq_error *err);

/* Puts a sort on top of `*node`. `keys` are the places of `order` among its columns. */
pq_status pq_step_sort(pq_step **node, const pq_plan *plan, pq_orderings order,
                       const pq_sort_key *keys, uint64_t limit, pq_error *err);

/* Compiles expressions over `columns`. */
pq_status pq_compile(pq_arena *arena, pq_exprs exprs, pq_exprs columns, const pq_program **program,
                     pq_error *err);
pq_status pq_compile_conjuncts(pq_arena *arena, pq_exprs conjuncts, pq_exprs columns,
                               const pq_program **program, pq_error *err);

/* The columns that an operator wants of its input. Starts as `{0}`. Keys are added straight to
 * `list`, so that each has its own place. */
typedef struct {
    pq_expr_list list;
    pq_expr_map places; /* To literals, for the first `mapped` of the list. */
    size_t mapped;
} pq_input_layout;

/* The place of `expr` in the layout, where it is added if need be. */
pq_status pq_place_expr(pq_arena *arena, pq_input_layout *layout, const pq_expr *expr,
                        size_t *place, pq_error *err);
pq_status pq_place_exprs(pq_arena *arena, pq_input_layout *layout, pq_exprs exprs, size_t **places,
                         pq_error *err);
pq_status pq_place_call(pq_arena *arena, pq_input_layout *layout, const pq_expr *call,
                        pq_call_columns *places, pq_error *err);
pq_status pq_place_order(pq_arena *arena, pq_input_layout *layout, pq_orderings order,
                         const pq_sort_key **keys, pq_error *err);

/* Those of the plan's outputs, in order, that any of the expressions use. */
pq_status pq_outputs_used(pq_arena *arena, const pq_plan *plan, pq_exprs exprs, pq_exprs *used,
                          pq_error *err);

/* Links copies of `model` to the scans of a route that starts at one of its source's inputs. */
pq_status pq_link_filters(const pq_runtime_filter *model, size_t input,
                          const pq_filter_route *route, pq_error *err);

/* Whether a join's condition is `values[0] op values[1]` or its mirror image, with one value over
 * each side, and <, <=, > or >= between them. */
bool pq_join_inequality_of(const pq_plan *join, const pq_expr *condition, const pq_expr *values[2],
                           pq_op *op);

/* Plans the filters of a join's node, and makes them once its build side is known. */
pq_status pq_plan_join_filters(pq_step *node, pq_error *err);
pq_join_observer pq_publish_join_filters;

/* For a join that has just started: puts it and the joins that it reads in order of selectivity.
 * `top` then emits the same columns as before, but may stand for another of them. */
pq_status pq_reorder_probes(pq_step *top, pq_error *err);

static inline pq_arena *pq_step_arena(const pq_step *node)
{
    return node->physical->planner->arena;
}

#endif
