/* Removes a join that neither drops nor repeats the rows of one side, if nothing uses what it adds:
 * a left or right join on a provably unique key, or a mark join. */
#include "optimize/properties.h"
#include "optimize/rules.h"

static bool is_used(void *used, const pq_expr *column)
{
    return pq_bit_get(used, column->column.id);
}

/* Sets `*kept` to the input that can stand for the join, if one can. */
static pq_status find_kept(pq_arena *arena, const pq_plan *join, uint64_t *used,
                           const pq_plan **kept, pq_error *err)
{
    pq_join_kind kind = join->join.kind;
    if (kind == PQ_JOIN_MARK && !is_used(used, join->join.mark)) *kept = join->inputs[0];
    if (kind != PQ_JOIN_LEFT && kind != PQ_JOIN_RIGHT) return PQ_OK;
    size_t side = kind == PQ_JOIN_LEFT;
    if (pq_exprs_any(join->inputs[side]->outputs, is_used, used)) return PQ_OK;
    bool unique;
    PQ_TRY(pq_join_side_is_unique(arena, join, side, &unique, err));
    if (unique) *kept = join->inputs[!side];
    return PQ_OK;
}

/* `used` has the columns that the nodes above use. */
static pq_status visit(pq_planner *planner, void *used, const pq_plan *plan, const pq_plan **result,
                       pq_error *err)
{
    const pq_plan *kept = NULL;
    if (plan->kind == PQ_PLAN_JOIN) PQ_TRY(find_kept(planner->arena, plan, used, &kept, err));
    if (kept) return visit(planner, used, kept, result, err);
    pq_plan_mark_used(plan, used);
    for (size_t i = 0; pq_plan_is_positional(plan) && i < plan->input_count; i++)
        pq_exprs_mark_used(plan->inputs[i]->outputs, used);
    return pq_plan_visit_inputs(planner, plan, visit, used, result, err);
}

static pq_status remove_joins(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                              pq_error *err)
{
    uint64_t *used;
    PQ_ARENA_NEW(used, planner->arena, pq_bit_words(planner->next_id), err);
    pq_exprs_mark_used(plan->outputs, used);
    return visit(planner, used, plan, result, err);
}

const pq_rule pq_rule_remove_unused_join = {.name = "RemoveUnusedJoin", .whole = remove_joins};
