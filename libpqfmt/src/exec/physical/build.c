/* Logical plans to physical ones: the dispatch, and the nodes that need little planning. */
#include "exec/physical/build.h"

#include "exec/hashing/partitions.h"

static pq_step_builder build;

static pq_status push_projection(pq_step **node, pq_step_kind kind, const pq_plan *plan,
                                 pq_exprs exprs, pq_exprs columns, pq_error *err)
{
    pq_arena *arena = pq_step_arena(*node);
    pq_step *input = *node;
    const pq_program **program;
    PQ_ARENA_ARRAY(program, arena, 1, err);
    PQ_TRY(pq_compile(arena, exprs, input->columns, program, err));
    PQ_TRY(pq_step_push(node, kind, plan, columns, err));
    (*node)->projections = exprs;
    return pq_project_new(arena, &input->stream, program, 1, (*node)->stream.schema, &(*node)->op,
                          err);
}

static bool emits_exactly(const pq_step *node, pq_exprs exprs)
{
    for (size_t i = 0; i < exprs.count && i < node->columns.count; i++)
        if (!pq_expr_equal(exprs.items[i], node->columns.items[i])) return false;
    return exprs.count == node->columns.count;
}

pq_status pq_step_arrange(pq_step **node, pq_exprs exprs, pq_error *err)
{
    if (emits_exactly(*node, exprs)) return PQ_OK;
    const pq_expr **columns;
    PQ_ARENA_ARRAY(columns, pq_step_arena(*node), exprs.count, err);
    for (size_t i = 0; i < exprs.count; i++) {
        columns[i] = exprs.items[i];
        if (columns[i]->op != PQ_OP_COLUMN)
            PQ_TRY(pq_planner_column((*node)->physical->planner, "_expr", columns[i]->type,
                                     &columns[i], err));
    }
    return push_projection(node, PQ_STEP_ARRANGE, (*node)->plan, exprs,
                           (pq_exprs){columns, exprs.count}, err);
}

/* Nodes for `plan` that emit at least what the expressions use. */
static pq_status build_for(pq_physical_plan *physical, const pq_plan *plan, pq_exprs exprs,
                           pq_step **node, pq_error *err)
{
    pq_exprs used;
    PQ_TRY(pq_outputs_used(physical->planner->arena, plan, exprs, &used, err));
    return build(physical, plan, used, node, err);
}

pq_status pq_build_input(pq_physical_plan *physical, const pq_plan *plan, pq_exprs exprs,
                         pq_step **node, pq_error *err)
{
    PQ_TRY(build_for(physical, plan, exprs, node, err));
    return pq_step_arrange(node, exprs, err);
}

static pq_status build_project(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                               pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    pq_expr_map definitions = {0};
    pq_exprs exprs;
    PQ_TRY(pq_expr_map_put_all(arena, &definitions, plan->outputs, plan->projections, err));
    PQ_TRY(pq_exprs_substitute(arena, wanted, &definitions, &exprs, err));
    PQ_TRY(build_for(physical, plan->inputs[0], exprs, node, err));
    for (size_t i = 0; i < wanted.count; i++)
        if (!pq_expr_equal(exprs.items[i], wanted.items[i]))
            return push_projection(node, PQ_STEP_PROJECT, plan, exprs, wanted, err);
    return PQ_OK;
}

static pq_status build_filter(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                              pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    pq_exprs needed;
    pq_step *input;
    PQ_TRY(pq_exprs_concat(arena, wanted, plan->conditions, &needed, err));
    PQ_TRY(build_for(physical, plan->inputs[0], needed, &input, err));
    pq_input_layout columns = {0};
    size_t *places;
    const pq_program *predicate;
    PQ_TRY(pq_expr_list_extend(arena, &columns.list, input->columns, err));
    PQ_TRY(pq_place_exprs(arena, &columns, wanted, &places, err));
    PQ_TRY(pq_compile_conjuncts(arena, plan->conditions, input->columns, &predicate, err));
    PQ_TRY(pq_step_new(physical, PQ_STEP_FILTER, plan, &input, 1, wanted, node, err));
    return pq_filter_operator_new(arena, &input->stream, predicate, places, (*node)->stream.schema,
                                  &(*node)->op, err);
}

static pq_status build_union(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                             pq_step **node, pq_error *err)
{
    (void)wanted;
    pq_arena *arena = physical->planner->arena;
    pq_step **inputs;
    pq_stream **streams;
    PQ_ARENA_ARRAY(inputs, arena, plan->input_count, err);
    PQ_ARENA_ARRAY(streams, arena, plan->input_count, err);
    for (size_t i = 0; i < plan->input_count; i++) {
        PQ_TRY(
            pq_build_input(physical, plan->inputs[i], plan->inputs[i]->outputs, &inputs[i], err));
        streams[i] = &inputs[i]->stream;
    }
    PQ_TRY(pq_step_new(physical, PQ_STEP_UNION, plan, inputs, plan->input_count, plan->outputs,
                       node, err));
    return pq_union_new(arena, streams, plan->input_count, (*node)->stream.schema, &(*node)->op,
                        err);
}

static pq_status build_limit(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                             pq_step **node, pq_error *err)
{
    PQ_TRY(pq_build_input(physical, plan->inputs[0], wanted, node, err));
    PQ_TRY(pq_step_push(node, PQ_STEP_LIMIT, plan, wanted, err));
    return pq_limit_new(physical->planner->arena, &(*node)->inputs[0]->stream, plan->limit.count,
                        plan->limit.offset, &(*node)->op, err);
}

static pq_status build_generate(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                                pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    pq_exprs passed, inputs, columns;
    PQ_TRY(pq_outputs_used(arena, plan->inputs[0], wanted, &passed, err));
    PQ_TRY(pq_exprs_concat(arena, passed, (pq_exprs){&plan->generate.list, 1}, &inputs, err));
    PQ_TRY(pq_exprs_concat(arena, passed, pq_exprs_slice(plan->outputs, plan->outputs.count - 2, 2),
                           &columns, err));
    PQ_TRY(pq_build_input(physical, plan->inputs[0], inputs, node, err));
    PQ_TRY(pq_step_push(node, PQ_STEP_GENERATE, plan, columns, err));
    return pq_generate_new(arena, &(*node)->inputs[0]->stream, plan->generate.is_outer,
                           (*node)->stream.schema, &(*node)->op, err);
}

static pq_status open_shared(void *self, pq_stream **rows, pq_error *err)
{
    const pq_step *node = self;
    pq_step *owner = node->shared.owner;
    pq_piles *kept = &owner->shared.rows;
    if (!kept->piles) {
        PQ_TRY(pq_piles_collect(kept, &owner->inputs[0]->stream, owner->stream.schema, err));
        pq_piles_report(kept, owner->op);
    }
    pq_operator *scan;
    PQ_TRY(
        pq_pile_scan_new(pq_step_arena(node), kept->piles, NULL, node->stream.schema, &scan, err));
    *rows = &scan->stream;
    return PQ_OK;
}

static pq_status build_shared(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                              pq_step **node, pq_error *err)
{
    (void)wanted;
    pq_step *twin = physical->last_made, *input = NULL;
    while (twin && (twin->kind != PQ_STEP_SHARED || twin->plan->shared_key != plan->shared_key))
        twin = twin->made_before;
    if (!twin) PQ_TRY(pq_build_input(physical, plan->inputs[0], plan->outputs, &input, err));
    PQ_TRY(pq_step_new(physical, PQ_STEP_SHARED, plan, &input, !twin, plan->outputs, node, err));
    (*node)->shared.owner = twin ? twin->shared.owner : *node;
    return pq_deferred_new(physical->planner->arena, open_shared, *node, (*node)->stream.schema,
                           &(*node)->op, err);
}

/* An empty relation is a range without rows. */
static pq_status build_range(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                             pq_step **node, pq_error *err)
{
    bool empty = plan->kind == PQ_PLAN_EMPTY;
    PQ_TRY(pq_step_new(physical, empty ? PQ_STEP_EMPTY : PQ_STEP_RANGE, plan, NULL, 0, wanted, node,
                       err));
    return pq_range_new(physical->planner->arena, plan->range.start, plan->range.step,
                        empty ? 0 : pq_plan_range_length(plan), (*node)->stream.schema,
                        &(*node)->op, err);
}

static pq_status build(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                       pq_step **node, pq_error *err)
{
    static pq_step_builder *const builders[] = {
        [PQ_PLAN_SCAN] = pq_build_scan,      [PQ_PLAN_VALUES] = pq_build_values,
        [PQ_PLAN_RANGE] = build_range,       [PQ_PLAN_EMPTY] = build_range,
        [PQ_PLAN_FILTER] = build_filter,     [PQ_PLAN_PROJECT] = build_project,
        [PQ_PLAN_JOIN] = pq_build_join,      [PQ_PLAN_AGGREGATE] = pq_build_aggregate,
        [PQ_PLAN_WINDOW] = pq_build_window,  [PQ_PLAN_UNION] = build_union,
        [PQ_PLAN_SORT] = pq_build_sort,      [PQ_PLAN_LIMIT] = build_limit,
        [PQ_PLAN_GENERATE] = build_generate, [PQ_PLAN_SHARED] = build_shared};
    return builders[plan->kind](physical, plan, wanted, node, err);
}

pq_status pq_physical_build(pq_physical_plan *physical, const pq_plan *plan, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    physical->estimator.arena = arena;
    physical->memory.context = arena->context;
    physical->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    return pq_build_input(physical, plan, plan->outputs, &physical->root, err);
}
