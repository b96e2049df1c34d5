/* Moves a limit or a top N below projections, and merges limits. Below a union, or the preserved
 * side of an outer join, it puts a copy that takes the offset's rows too. A subquery of which only
 * the existence matters gets LIMIT 1. */
#include "optimize/properties.h"
#include "optimize/rules.h"

/* A heuristic: up to this many rows, it pays to sort first and to project afterwards. */
enum { FEW_ROWS = 4096 };

static bool is_top_n(const pq_plan *plan)
{
    return plan->kind == PQ_PLAN_SORT && plan->sort.limit != PQ_NO_LIMIT;
}

/* Puts a copy of the limit over an input, if that could drop a row. `below` renames sort keys. */
static pq_status copy_onto(pq_planner *planner, const pq_plan *limit, const pq_expr_map *below,
                           const pq_plan **input, pq_error *err)
{
    uint64_t rows = is_top_n(limit) ? limit->sort.limit : pq_limit_end(limit);
    if (pq_plan_max_rows(*input) <= rows) return PQ_OK;
    if (!is_top_n(limit)) return pq_plan_limit(planner, *input, rows, 0, input, err);
    PQ_TRY(pq_plan_substitute(planner, limit, below, &limit, err));
    return pq_plan_with_inputs(planner, limit, input, input, err);
}

static pq_status copy_into_union(pq_planner *planner, const pq_plan *limit, const pq_plan **result,
                                 pq_error *err)
{
    const pq_plan *node = limit->inputs[0];
    const pq_plan **inputs;
    PQ_ARENA_ARRAY(inputs, planner->arena, node->input_count, err);
    for (size_t i = 0; i < node->input_count; i++) {
        pq_expr_map below = {0};
        inputs[i] = node->inputs[i];
        if (is_top_n(limit))
            PQ_TRY(pq_expr_map_put_all(planner->arena, &below, node->outputs, inputs[i]->outputs,
                                       err));
        PQ_TRY(copy_onto(planner, limit, &below, &inputs[i], err));
    }
    PQ_TRY(pq_plan_with_inputs(planner, node, inputs, &node, err));
    return pq_plan_with_inputs(planner, limit, &node, result, err);
}

static bool is_not_of(void *input, const pq_expr *expr)
{
    return !expr->deterministic || (expr->op == PQ_OP_COLUMN && !pq_is_column_of(input, expr));
}

static pq_status copy_into_join(pq_planner *planner, const pq_plan *limit, const pq_plan **result,
                                pq_error *err)
{
    const pq_plan *join = limit->inputs[0];
    size_t side = join->join.kind == PQ_JOIN_RIGHT;
    const pq_plan *input = join->inputs[side];
    if (!pq_join_preserves(join, side) || pq_join_pads(join, side) ||
        pq_plan_any_expr(limit, is_not_of, (void *)input))
        return PQ_OK;
    PQ_TRY(copy_onto(planner, limit, &(pq_expr_map){0}, &input, err));
    PQ_TRY(pq_join_with_side(planner, join, side, input, &join, err));
    return pq_plan_with_inputs(planner, limit, &join, result, err);
}

static bool is_computed(void *definitions, const pq_expr *expr)
{
    const pq_expr *value = pq_expr_map_get(definitions, expr);
    return value && value->op != PQ_OP_COLUMN;
}

static pq_status pass_project(pq_planner *planner, const pq_plan *limit, const pq_plan **result,
                              pq_error *err)
{
    const pq_plan *project = limit->inputs[0];
    if (is_top_n(limit)) {
        pq_expr_map below = {0};
        if (limit->sort.limit > FEW_ROWS) return PQ_OK;
        PQ_TRY(pq_expr_map_put_all(planner->arena, &below, project->outputs, project->projections,
                                   err));
        if (pq_plan_any_expr(limit, is_computed, &below)) return PQ_OK;
        PQ_TRY(pq_plan_substitute(planner, limit, &below, &limit, err));
    }
    PQ_TRY(pq_plan_with_inputs(planner, limit, project->inputs, &limit, err));
    return pq_plan_with_inputs(planner, project, &limit, result, err);
}

static pq_status merge_limits(pq_planner *planner, const pq_plan *outer, const pq_plan **result,
                              pq_error *err)
{
    const pq_plan *inner = outer->inputs[0];
    uint64_t count = inner->limit.count;
    uint64_t offset = inner->limit.offset + outer->limit.offset;
    if (offset > INT64_MAX) return PQ_OK;
    if (count != PQ_NO_LIMIT) count -= PQ_MIN(count, outer->limit.offset);
    return pq_plan_limit(planner, inner->inputs[0], PQ_MIN(count, outer->limit.count), offset,
                         result, err);
}

static pq_status limit_existence(pq_planner *planner, const pq_plan *join, const pq_plan **result,
                                 pq_error *err)
{
    const pq_plan *right = join->inputs[1];
    if (pq_join_emits_right(join->join.kind) || join->join.conditions.count ||
        pq_plan_max_rows(right) <= 1)
        return PQ_OK;
    PQ_TRY(pq_plan_limit(planner, right, 1, 0, &right, err));
    return pq_join_with_side(planner, join, 1, right, result, err);
}

static pq_status push_down(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                           pq_error *err)
{
    if (plan->kind == PQ_PLAN_JOIN) return limit_existence(planner, plan, result, err);
    if (plan->kind != PQ_PLAN_LIMIT && !is_top_n(plan)) return PQ_OK;
    switch (plan->inputs[0]->kind) {
    case PQ_PLAN_PROJECT: return pass_project(planner, plan, result, err);
    case PQ_PLAN_UNION: return copy_into_union(planner, plan, result, err);
    case PQ_PLAN_JOIN: return copy_into_join(planner, plan, result, err);
    case PQ_PLAN_LIMIT: return is_top_n(plan) ? PQ_OK : merge_limits(planner, plan, result, err);
    default: return PQ_OK;
    }
}

const pq_rule pq_rule_push_down_limit = {.name = "LimitPushDown", .top_down = push_down};
