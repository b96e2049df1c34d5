/* Visiting the expressions of one plan node. */
#include "plan/plan.h"

/* Arrays are copied only once an item changes, so a visit that changes nothing allocates nothing.
 */
typedef struct {
    pq_arena *arena;
    pq_plan_expr_mapper *mapper;
    void *self;
    bool changed;
} mapping;

static pq_status map_one(mapping *map, const pq_expr **expr, bool is_predicate, pq_error *err)
{
    const pq_expr *before = *expr;
    if (!before) return PQ_OK;
    PQ_TRY(map->mapper(map->self, before, is_predicate, expr, err));
    map->changed |= *expr != before;
    return PQ_OK;
}

static void *copy_of(mapping *map, const void *items, size_t count, size_t size, pq_error *err)
{
    void *copy = pq_arena_alloc(map->arena, count, size, err);
    return copy ? memcpy(copy, items, count * size) : NULL;
}

static pq_status map_list(mapping *map, pq_exprs *exprs, pq_error *err)
{
    const pq_expr **copy = NULL;
    for (size_t i = 0; i < exprs->count; i++) {
        const pq_expr *expr = exprs->items[i];
        PQ_TRY(map_one(map, &expr, false, err));
        if (expr == exprs->items[i]) continue;
        if (!copy) exprs->items = copy = copy_of(map, exprs->items, exprs->count, sizeof expr, err);
        if (!copy) return PQ_NO_MEMORY;
        copy[i] = expr;
    }
    return PQ_OK;
}

static pq_status map_order(mapping *map, pq_orderings *order, pq_error *err)
{
    pq_ordering *copy = NULL;
    for (size_t i = 0; i < order->count; i++) {
        pq_ordering key = order->items[i];
        PQ_TRY(map_one(map, &key.expr, false, err));
        if (key.expr == order->items[i].expr) continue;
        if (!copy) order->items = copy = copy_of(map, order->items, order->count, sizeof key, err);
        if (!copy) return PQ_NO_MEMORY;
        copy[i] = key;
    }
    return PQ_OK;
}

static pq_status map_window(mapping *map, pq_plan_window *window, pq_error *err)
{
    PQ_TRY(map_list(map, &window->partition, err));
    PQ_TRY(map_order(map, &window->order, err));
    PQ_TRY(map_list(map, &window->calls, err));
    pq_frame *copy = NULL;
    for (size_t i = 0; i < window->calls.count; i++) {
        pq_frame frame = window->frames[i];
        PQ_TRY(map_one(map, &frame.start.key, false, err));
        PQ_TRY(map_one(map, &frame.start.value, false, err));
        PQ_TRY(map_one(map, &frame.end.key, false, err));
        PQ_TRY(map_one(map, &frame.end.value, false, err));
        if (!map->changed) continue;
        if (!copy)
            window->frames = copy =
                copy_of(map, window->frames, window->calls.count, sizeof frame, err);
        if (!copy) return PQ_NO_MEMORY;
        copy[i] = frame;
    }
    return PQ_OK;
}

static pq_status map_conditions(mapping *map, pq_plan *draft, pq_exprs *conditions, pq_error *err)
{
    const pq_expr *predicate = draft->predicate;
    if (draft->kind == PQ_PLAN_JOIN && draft->join.null_aware) {
        /* The equality must stay one, since NULL and FALSE differ here. */
        pq_exprs sides = pq_args_of(predicate);
        PQ_TRY(map_list(map, &sides, err));
        if (map->changed)
            PQ_TRY(pq_expr_with_args(map->arena, predicate, sides.items, 2, &predicate, err));
    } else if (conditions->count) {
        PQ_TRY(map_one(map, &predicate, true, err));
    }
    if (!map->changed) return PQ_OK;
    pq_expr_list conjuncts = {0};
    PQ_TRY(pq_expr_list_add_conjuncts(map->arena, &conjuncts, predicate, err));
    *conditions = conjuncts.all;
    draft->predicate = predicate;
    return PQ_OK;
}

static pq_status map_node(mapping *map, pq_plan *draft, pq_error *err)
{
    switch (draft->kind) {
    case PQ_PLAN_VALUES: return map_list(map, &draft->values.cells, err);
    case PQ_PLAN_FILTER: return map_conditions(map, draft, &draft->conditions, err);
    case PQ_PLAN_PROJECT: return map_list(map, &draft->projections, err);
    case PQ_PLAN_JOIN: return map_conditions(map, draft, &draft->join.conditions, err);
    case PQ_PLAN_AGGREGATE:
        PQ_TRY(map_list(map, &draft->aggregate.keys, err));
        return map_list(map, &draft->aggregate.calls, err);
    case PQ_PLAN_WINDOW: return map_window(map, &draft->window, err);
    case PQ_PLAN_GENERATE: return map_one(map, &draft->generate.list, false, err);
    case PQ_PLAN_SORT: return map_order(map, &draft->sort.order, err);
    default: return PQ_OK;
    }
}

pq_status pq_plan_map_exprs(pq_planner *planner, const pq_plan *plan, pq_plan_expr_mapper *mapper,
                            void *self, const pq_plan **result, pq_error *err)
{
    mapping map = {.arena = planner->arena, .mapper = mapper, .self = self};
    pq_plan draft = *plan;
    PQ_TRY(map_node(&map, &draft, err));
    *result = plan;
    if (!map.changed) return PQ_OK;
    if (draft.kind == PQ_PLAN_FILTER && !draft.conditions.count) {
        *result = plan->inputs[0];
        return PQ_OK;
    }
    return pq_plan_make(planner, &draft, result, err);
}

typedef struct {
    pq_expr_test *test;
    void *self;
    bool found;
} search;

static pq_status search_expr(void *self, const pq_expr *expr, bool is_predicate,
                             const pq_expr **result, pq_error *err)
{
    (void)is_predicate, (void)result, (void)err;
    search *state = self;
    state->found = state->found || pq_expr_any(expr, state->test, state->self);
    return PQ_OK;
}

bool pq_plan_any_expr(const pq_plan *plan, pq_expr_test *test, void *self)
{
    search state = {test, self, false};
    pq_plan draft = *plan;
    (void)map_node(&(mapping){.mapper = search_expr, .self = &state}, &draft, NULL);
    return state.found;
}

bool pq_plan_tree_any(const pq_plan *plan, pq_expr_test *test, void *self)
{
    if (pq_plan_any_expr(plan, test, self)) return true;
    for (size_t i = 0; i < plan->input_count; i++)
        if (pq_plan_tree_any(plan->inputs[i], test, self)) return true;
    return false;
}

typedef struct {
    pq_arena *arena;
    const pq_expr_map *map;
} substitution;

static pq_status substitute(void *self, const pq_expr *expr, bool is_predicate,
                            const pq_expr **result, pq_error *err)
{
    (void)is_predicate;
    const substitution *state = self;
    return pq_expr_substitute(state->arena, expr, state->map, result, err);
}

pq_status pq_plan_substitute(pq_planner *planner, const pq_plan *plan, const pq_expr_map *map,
                             const pq_plan **result, pq_error *err)
{
    return pq_plan_map_exprs(planner, plan, substitute, &(substitution){planner->arena, map},
                             result, err);
}
