/* Moves each condition as far down as it can go, and merges the filters that meet.
 *
 * Nothing passes a limit, a global aggregate or the padded side of an outer join. A condition that
 * can fail moves only if it will meet no row that it would not have met: behind all the conditions
 * before it, and never below a join that drops rows. */
#include "optimize/properties.h"
#include "optimize/rules.h"

/* A filter's conditions, parted. */
typedef struct {
    pq_expr_list moved, kept;
} parting;

static bool may_overtake(const pq_expr *condition, size_t left_behind)
{
    return condition->deterministic && (!condition->can_fail || !left_behind);
}

/* Moves the conditions that can be put in terms of the node's input, by these definitions. */
static pq_status push_through(pq_planner *planner, const pq_plan *filter, const pq_expr_map *below,
                              bool moves_constants, const pq_plan **result, pq_error *err)
{
    const pq_plan *node = filter->inputs[0];
    bool drops_rows = node->kind == PQ_PLAN_GENERATE && !node->generate.is_outer;
    parting parts = {0};
    for (size_t i = 0; i < filter->conditions.count; i++) {
        const pq_expr *condition = filter->conditions.items[i];
        if (!may_overtake(condition, parts.kept.all.count + drops_rows) ||
            (condition->constant && !moves_constants) || !pq_expr_can_inline(condition, below)) {
            PQ_TRY(pq_expr_list_add(planner->arena, &parts.kept, condition, err));
            continue;
        }
        PQ_TRY(pq_expr_substitute(planner->arena, condition, below, &condition, err));
        PQ_TRY(pq_expr_list_add_conjuncts(planner->arena, &parts.moved, condition, err));
    }
    if (parts.kept.all.count == filter->conditions.count) return PQ_OK;
    const pq_plan *input;
    PQ_TRY(pq_plan_filter(planner, node->inputs[0], parts.moved.all, &input, err));
    PQ_TRY(pq_plan_with_inputs(planner, node, &input, &node, err));
    return pq_plan_filter(planner, node, parts.kept.all, result, err);
}

static pq_status map_grouping_keys(pq_arena *arena, const pq_plan *node, pq_expr_map *below,
                                   pq_error *err)
{
    uint64_t left_out = 0;
    for (size_t i = 0; i < node->aggregate.set_count; i++) left_out |= node->aggregate.sets[i];
    for (size_t i = 0; i < node->aggregate.keys.count; i++, left_out >>= 1)
        if (!(left_out & 1))
            PQ_TRY(pq_expr_map_put(arena, below, node->outputs.items[i],
                                   node->aggregate.keys.items[i], err));
    return PQ_OK;
}

static pq_status push_into_union(pq_planner *planner, const pq_plan *filter, const pq_plan **result,
                                 pq_error *err)
{
    const pq_plan *node = filter->inputs[0];
    const pq_plan **inputs;
    PQ_ARENA_ARRAY(inputs, planner->arena, node->input_count, err);
    for (size_t i = 0; i < node->input_count; i++) {
        pq_expr_map below = {0};
        pq_exprs conditions;
        PQ_TRY(pq_expr_map_put_all(planner->arena, &below, node->outputs, node->inputs[i]->outputs,
                                   err));
        PQ_TRY(pq_exprs_substitute(planner->arena, filter->conditions, &below, &conditions, err));
        PQ_TRY(pq_plan_filter(planner, node->inputs[i], conditions, &inputs[i], err));
    }
    return pq_plan_with_inputs(planner, node, inputs, result, err);
}

enum { IN_JOIN = 2, ABOVE_JOIN, PLACES }; /* After the two sides. */

static size_t place_of_own(const pq_plan *join, const pq_expr *condition)
{
    for (size_t side = 0; side < 2; side++)
        if (condition->deterministic && !condition->can_fail &&
            pq_join_drops_unmatched(join, side) && pq_plan_covers(join->inputs[side], condition))
            return side;
    return IN_JOIN;
}

/* `position` counts the conditions before this one, and `places` holds those so far. */
static size_t place_of_filtered(const pq_plan *join, const pq_expr *condition, size_t position,
                                const pq_expr_list *places)
{
    for (size_t side = 0; side < 2; side++) {
        bool sees_same_rows = pq_join_preserves(join, side) && places[side].all.count == position;
        if (pq_join_passes_filters(join, side) && may_overtake(condition, !sees_same_rows) &&
            pq_plan_covers(join->inputs[side], condition))
            return side;
    }
    bool joins_in =
        join->join.kind == PQ_JOIN_INNER && may_overtake(condition, places[ABOVE_JOIN].all.count);
    return joins_in ? IN_JOIN : ABOVE_JOIN;
}

static pq_status push_into_join(pq_planner *planner, const pq_plan *join, pq_exprs filtered,
                                const pq_plan **result, pq_error *err)
{
    pq_expr_list places[PLACES] = {0};
    pq_exprs own = join->join.conditions;
    for (size_t i = 0; i < own.count; i++)
        PQ_TRY(pq_expr_list_add(planner->arena, &places[place_of_own(join, own.items[i])],
                                own.items[i], err));
    bool has_moved = places[IN_JOIN].all.count < own.count;
    for (size_t i = 0; i < filtered.count; i++) {
        size_t place = place_of_filtered(join, filtered.items[i], i, places);
        PQ_TRY(pq_expr_list_add(planner->arena, &places[place], filtered.items[i], err));
        has_moved |= place != ABOVE_JOIN;
    }
    if (!has_moved) return PQ_OK;

    const pq_plan *inputs[2];
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_plan_filter(planner, join->inputs[side], places[side].all, &inputs[side], err));
    pq_plan draft = *join;
    draft.inputs = inputs;
    draft.join.conditions = places[IN_JOIN].all;
    PQ_TRY(pq_plan_make(planner, &draft, &join, err));
    return pq_plan_filter(planner, join, places[ABOVE_JOIN].all, result, err);
}

static pq_status push_down(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                           pq_error *err)
{
    pq_arena *arena = planner->arena;
    if (plan->kind == PQ_PLAN_JOIN)
        return push_into_join(planner, plan, (pq_exprs){0}, result, err);
    if (plan->kind != PQ_PLAN_FILTER) return PQ_OK;
    while (plan->inputs[0]->kind == PQ_PLAN_FILTER) {
        const pq_plan *inner = plan->inputs[0];
        pq_exprs both;
        PQ_TRY(pq_exprs_concat(arena, inner->conditions, plan->conditions, &both, err));
        PQ_TRY(pq_plan_filter(planner, inner->inputs[0], both, &plan, err));
    }
    *result = plan;

    const pq_plan *node = plan->inputs[0];
    pq_expr_map below = {0};
    switch (node->kind) {
    case PQ_PLAN_JOIN: return push_into_join(planner, node, plan->conditions, result, err);
    case PQ_PLAN_UNION: return push_into_union(planner, plan, result, err);
    case PQ_PLAN_PROJECT:
        PQ_TRY(pq_expr_map_put_all(arena, &below, node->outputs, node->projections, err));
        break;
    case PQ_PLAN_SORT:
        if (node->sort.limit != PQ_NO_LIMIT) return PQ_OK;
        PQ_TRY(pq_expr_map_put_all(arena, &below, node->outputs, node->outputs, err));
        break;
    case PQ_PLAN_GENERATE:
        PQ_TRY(pq_expr_map_put_all(arena, &below, node->inputs[0]->outputs,
                                   node->inputs[0]->outputs, err));
        break;
    case PQ_PLAN_AGGREGATE: PQ_TRY(map_grouping_keys(arena, node, &below, err)); break;
    case PQ_PLAN_WINDOW:
        PQ_TRY(pq_expr_map_put_all(arena, &below, node->window.partition, node->window.partition,
                                   err));
        break;
    default: return PQ_OK;
    }
    return push_through(planner, plan, &below, node->kind != PQ_PLAN_AGGREGATE, result, err);
}

const pq_rule pq_rule_push_down_predicates = {.name = "PushDownPredicates", .top_down = push_down};
