/* Joins: which side builds, and the filters that its keys become. */
#include "exec/hashing/keys.h"
#include "exec/join/probe.h"
#include "exec/physical/build.h"
#include "optimize/properties.h"
#include "vector/cast.h"

/* Heuristics. Up to CHEAP_KEYS, a filter costs too little to weigh. Past that, it is made only if
 * the table has ROWS_PER_KEY times as many rows, and its Bloom filter would get a byte a key. */
enum { CHEAP_KEYS = 64 << 10, ROWS_PER_KEY = 8, DEFAULT_FILTER_BYTES = 8 << 20 };

static pq_status filter_by_range(pq_arena *arena, pq_filter_column column, const pq_vector *keys,
                                 size_t count, const pq_filter **filter, pq_error *err)
{
    int64_t least, greatest;
    const pq_filter *ends[2];
    if (!pq_type_is_small_integer(keys->type)) return PQ_OK;
    pq_integer_bounds(keys, count, &least, &greatest);
    PQ_TRY(pq_filter_compare(arena, column, PQ_GE, &(pq_value){.integer = least}, &ends[0], err));
    PQ_TRY(
        pq_filter_compare(arena, column, PQ_LE, &(pq_value){.integer = greatest}, &ends[1], err));
    return pq_filter_and(arena, ends, 2, filter, err);
}

static pq_status make_filter(pq_runtime_filter *link, const pq_join_index *build, pq_error *err)
{
    pq_physical_plan *physical = link->source->physical;
    pq_key_filter_limits limits = physical->options.filter_limits;
    pq_filter_column column = link->target->column;
    pq_vector keys = build->columns[link->key];
    size_t count = link->key_count = build->rows.count;
    if (build->keys.null_safe[link->key] && pq_vector_has_null(&keys, count)) {
        link->refusal = "a null-safe key is NULL";
        return PQ_OK;
    }
    if (count > CHEAP_KEYS && count > link->target->scan->scan.table->rows / ROWS_PER_KEY)
        link->refusal = "not selective";
    else if (count > CHEAP_KEYS && !build->array &&
             count > (limits.max_bytes ? limits.max_bytes : DEFAULT_FILTER_BYTES))
        link->refusal = "build side too large";

    const pq_filter *filter = NULL;
    PQ_TRY(pq_vector_cast(&keys, count, column.type, PQ_CAST_TRY, &physical->memory, &keys, err));
    PQ_TRY(link->refusal ? filter_by_range(&physical->memory, column, &keys, count, &filter, err)
                         : pq_filter_from_keys(&physical->memory, column, &keys, count, limits,
                                               &filter, err));
    link->filter = filter;
    return PQ_OK;
}

static pq_status publish_filters(void *self, const pq_join_index *build, bool may_replace,
                                 bool *replaced, pq_error *err)
{
    const pq_step *node = self;
    *replaced = may_replace && node->join.filter_is_complete;
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source) {
        PQ_TRY(make_filter(link, build, err));
        *replaced = *replaced && !link->refusal && pq_filter_is_exact(link->filter);
    }
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source)
        link->binding = *replaced;
    return PQ_OK;
}

static pq_status plan_filters(pq_step *node, pq_error *err)
{
    const pq_plan_join *join = &node->plan->join;
    pq_join_side probe_side = pq_other_side(node->join.build_side);
    const char **reason = &node->join.no_filter_reason;
    *reason = node->physical->options.no_runtime_filters         ? "switched off"
              : !join->key_count                                 ? "no equality between the sides"
              : !pq_join_drops_unmatched(node->plan, probe_side) ? "unsafe for this join type"
                                                                 : NULL;
    if (*reason) return PQ_OK;
    for (size_t k = 0; k < join->key_count; k++) {
        const pq_expr *key = probe_side == PQ_LEFT ? join->keys[k].left : join->keys[k].right;
        pq_filter_route route;
        PQ_TRY(pq_route_key_filter(pq_step_arena(node), node->plan->inputs[probe_side], key, &route,
                                   err));
        PQ_TRY(pq_step_add_filters(node, probe_side, &route, k, err));
        node->join.filter_is_complete = route.complete;
        if (!*reason) *reason = route.obstacle;
    }
    if (node->filters) *reason = NULL;
    return PQ_OK;
}

static pq_status choose_build_side(pq_physical_plan *physical, const pq_plan *plan,
                                   pq_join_spec *spec, pq_error *err)
{
    double *rows = spec->estimates;
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_estimate_rows(&physical->estimator, plan->inputs[side], &rows[side], err));
    bool is_fixed = plan->join.null_aware || plan->join.kind == PQ_JOIN_SINGLE;
    spec->build_side = !is_fixed && rows[PQ_LEFT] < rows[PQ_RIGHT] ? PQ_LEFT : PQ_RIGHT;
    return PQ_OK;
}

/* Finds each column in its side's layout, adding it if need be. */
static pq_status place_columns(pq_arena *arena, const pq_plan *plan, pq_exprs columns,
                               pq_expr_list *layouts, pq_join_columns *placed, pq_error *err)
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

static pq_status plan_residual(pq_arena *arena, const pq_plan *plan, pq_expr_list *layouts,
                               pq_join_spec *spec, pq_error *err)
{
    pq_exprs used[2], both;
    for (size_t side = 0; side < 2; side++)
        PQ_TRY(pq_outputs_used(arena, plan->inputs[side], plan->join.residual, &used[side], err));
    PQ_TRY(pq_exprs_concat(arena, used[0], used[1], &both, err));
    PQ_TRY(place_columns(arena, plan, both, layouts, &spec->residual_columns, err));
    return pq_compile_conjuncts(arena, plan->join.residual, both, &spec->residual, err);
}

pq_status pq_build_join(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                        pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    const pq_plan_join *join = &plan->join;
    pq_expr_list layouts[2] = {0};
    bool *null_safe;
    PQ_ARENA_ARRAY(null_safe, arena, join->key_count, err);
    for (size_t k = 0; k < join->key_count; k++) {
        null_safe[k] = join->keys[k].null_safe;
        PQ_TRY(pq_expr_list_add(arena, &layouts[PQ_LEFT], join->keys[k].left, err));
        PQ_TRY(pq_expr_list_add(arena, &layouts[PQ_RIGHT], join->keys[k].right, err));
    }
    pq_join_spec spec = {.kind = join->kind,
                         .null_aware = join->null_aware,
                         .keys = {join->key_count, null_safe},
                         .observe = publish_filters};
    PQ_TRY(place_columns(arena, plan, wanted, layouts, &spec.outputs, err));
    if (join->residual.count) PQ_TRY(plan_residual(arena, plan, layouts, &spec, err));
    PQ_TRY(choose_build_side(physical, plan, &spec, err));

    pq_step *inputs[2];
    for (size_t side = 0; side < 2; side++) {
        PQ_TRY(pq_build_input(physical, plan->inputs[side], layouts[side].all, &inputs[side], err));
        spec.inputs[side] = &inputs[side]->stream;
    }
    PQ_TRY(pq_step_new(physical, PQ_STEP_JOIN, plan, inputs, 2, wanted, node, err));
    (*node)->join.build_side = spec.build_side;
    spec.observer = *node;
    PQ_TRY(plan_filters(*node, err));
    return pq_join_new(arena, &spec, (*node)->stream.schema, &(*node)->op, err);
}
