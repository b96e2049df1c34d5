/* Joins: which side builds, and where their columns are. */
#include "exec/physical/build.h"

static pq_status choose_build_side(pq_physical_plan *physical, const pq_plan *plan,
                                   pq_join_spec *spec, pq_error *err)
{
    double *rows = spec->estimates;
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_estimate_rows(&physical->estimator, plan->inputs[side], &rows[side], err));
    /* A heuristic: the right side of an IN or EXISTS is cheaper to hold, as it has no payload. */
    double right_cost = pq_join_emits_right(spec->kind) ? 1 : 0.5;
    spec->build_side = pq_join_can_build_left(spec) && rows[PQ_LEFT] < right_cost * rows[PQ_RIGHT]
                           ? PQ_LEFT
                           : PQ_RIGHT;
    return PQ_OK;
}

/* Finds each column in its side's layout, adding it if need be. */
static pq_status place_columns(pq_arena *arena, const pq_plan *plan, pq_exprs columns,
                               pq_input_layout *layouts, pq_join_columns *placed, pq_error *err)
{
    pq_join_column *items;
    PQ_ARENA_NEW(items, arena, columns.count, err);
    for (size_t i = 0; i < columns.count; i++) {
        pq_column_id id = columns.items[i]->column.id;
        items[i].side = pq_plan_emits(plan->inputs[0], id)   ? PQ_LEFT
                        : pq_plan_emits(plan->inputs[1], id) ? PQ_RIGHT
                                                             : PQ_MARK;
        if (items[i].side != PQ_MARK)
            PQ_TRY(pq_place_expr(arena, &layouts[items[i].side], columns.items[i], &items[i].column,
                                 err));
    }
    *placed = (pq_join_columns){items, columns.count};
    return PQ_OK;
}

static pq_status plan_residual(pq_arena *arena, const pq_plan *plan, pq_input_layout *layouts,
                               pq_join_spec *spec, pq_error *err)
{
    pq_exprs used[2], both;
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_outputs_used(arena, plan->inputs[side], plan->join.residual, &used[side], err));
    PQ_TRY(pq_exprs_concat(arena, used[0], used[1], &both, err));
    PQ_TRY(place_columns(arena, plan, both, layouts, &spec->residual_columns, err));
    return pq_compile_conjuncts(arena, plan->join.residual, both, &spec->residual, err);
}

bool pq_join_inequality_of(const pq_plan *join, const pq_expr *condition, const pq_expr *values[2],
                           pq_op *op)
{
    if (condition->op < PQ_OP_LT || condition->op > PQ_OP_GE || !condition->deterministic)
        return false;
    bool mirrored = !pq_plan_covers(join->inputs[0], condition->args[0]);
    values[0] = condition->args[mirrored];
    values[1] = condition->args[!mirrored];
    *op = mirrored ? pq_op_mirror(condition->op) : condition->op;
    return pq_plan_covers(join->inputs[0], values[0]) && pq_plan_covers(join->inputs[1], values[1]);
}

static pq_status plan_inequalities(pq_arena *arena, const pq_plan *plan, const pq_step *input,
                                   pq_join_side side, pq_inequalities *planned, pq_error *err)
{
    pq_exprs residual = plan->join.residual;
    pq_expr_list own = {0};
    bool *is_less;
    PQ_ARENA_ARRAY(is_less, arena, residual.count, err);
    for (size_t i = 0; i < residual.count; i++) {
        const pq_expr *values[2];
        pq_op op;
        if (!pq_join_inequality_of(plan, residual.items[i], values, &op) ||
            !pq_type_is_orderable(values[0]->type) ||
            !pq_type_equal(values[0]->type, values[1]->type))
            continue;
        is_less[own.all.count] = (op <= PQ_OP_LE) == (side == PQ_LEFT);
        PQ_TRY(pq_expr_list_add(arena, &own, values[side], err));
    }
    *planned = (pq_inequalities){.is_less = is_less, .count = own.all.count};
    return pq_compile(arena, own.all, input->columns, &planned->values, err);
}

pq_status pq_build_join(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                        pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    const pq_plan_join *join = &plan->join;
    pq_input_layout layouts[2] = {0};
    bool *null_safe;
    PQ_ARENA_ARRAY(null_safe, arena, join->key_count, err);
    for (size_t k = 0; k < join->key_count; k++) {
        null_safe[k] = join->keys[k].null_safe;
        PQ_TRY(pq_expr_list_add(arena, &layouts[PQ_LEFT].list, join->keys[k].left, err));
        PQ_TRY(pq_expr_list_add(arena, &layouts[PQ_RIGHT].list, join->keys[k].right, err));
    }
    pq_join_spec spec = {.kind = join->kind,
                         .null_aware = join->null_aware,
                         .keys = {join->key_count, null_safe},
                         .observe = pq_publish_join_filters};
    PQ_TRY(place_columns(arena, plan, wanted, layouts, &spec.outputs, err));
    if (join->residual.count) PQ_TRY(plan_residual(arena, plan, layouts, &spec, err));
    PQ_TRY(choose_build_side(physical, plan, &spec, err));

    pq_step *inputs[2];
    for (size_t side = 0; side < 2; side++) {
        PQ_TRY(pq_build_input(physical, plan->inputs[side], layouts[side].list.all, &inputs[side],
                              err));
        spec.inputs[side] = &inputs[side]->stream;
        if (!join->key_count)
            PQ_TRY(plan_inequalities(arena, plan, inputs[side], (pq_join_side)side,
                                     &spec.inequalities[side], err));
    }
    PQ_TRY(pq_step_new(physical, PQ_STEP_JOIN, plan, inputs, 2, wanted, node, err));
    (*node)->join.build_side = spec.build_side;
    spec.observer = *node;
    PQ_TRY(pq_plan_join_filters(*node, err));
    return pq_join_new(arena, &spec, (*node)->stream.schema, &(*node)->op, err);
}
