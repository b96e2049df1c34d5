/* A join with one row of literals becomes a projection of them, so that they fold into the
 * conditions that use them and reach the scan.
 *
 *     FROM t, (SELECT DATE '2024-01-01' AS since) WHERE day > since    =>    WHERE day > 2024-01-01
 */
#include "optimize/rules.h"

static bool is_single_row(const pq_plan *plan)
{
    if (plan->kind != PQ_PLAN_VALUES || plan->values.row_count != 1) return false;
    for (size_t i = 0; i < plan->outputs.count; i++)
        if (plan->values.cells.items[i]->op != PQ_OP_LITERAL) return false;
    return true;
}

static pq_status map_cells(pq_arena *arena, const pq_plan *row, pq_expr_map *cells, pq_error *err)
{
    return pq_expr_map_put_all(arena, cells, row->outputs, row->values.cells, err);
}

static pq_status inline_row(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                            pq_error *err)
{
    pq_expr_map cells = {0};
    bool is_project = plan->kind == PQ_PLAN_PROJECT;
    if ((is_project || plan->kind == PQ_PLAN_FILTER) && is_single_row(plan->inputs[0])) {
        PQ_TRY(map_cells(planner->arena, plan->inputs[0], &cells, err));
        PQ_TRY(pq_plan_substitute(planner, plan, &cells, result, err));
        if (!is_project) return PQ_OK;
        pq_plan draft = {.kind = PQ_PLAN_VALUES,
                         .outputs = plan->outputs,
                         .values = {(*result)->projections, 1}};
        return pq_plan_make(planner, &draft, result, err);
    }
    if (plan->kind != PQ_PLAN_JOIN) return PQ_OK;
    size_t side = plan->join.kind != PQ_JOIN_INNER || is_single_row(plan->inputs[1]);
    bool always_matches = plan->join.kind == PQ_JOIN_LEFT && !plan->join.conditions.count;
    if ((plan->join.kind != PQ_JOIN_INNER && !always_matches) || !is_single_row(plan->inputs[side]))
        return PQ_OK;
    pq_exprs values;
    PQ_TRY(map_cells(planner->arena, plan->inputs[side], &cells, err));
    PQ_TRY(pq_exprs_substitute(planner->arena, plan->outputs, &cells, &values, err));
    PQ_TRY(pq_plan_project(planner, plan->inputs[!side], values, plan->outputs, result, err));
    return pq_plan_filter(planner, *result, plan->join.conditions, result, err);
}

const pq_rule pq_rule_inline_single_row = {.name = "InlineSingleRow", .bottom_up = inline_row};
