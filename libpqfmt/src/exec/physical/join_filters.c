/* The filters that a join hands to scans: its keys, and the bounds that inequalities imply. */
#include "exec/hashing/dense_keys.h"
#include "exec/join/probe.h"
#include "exec/physical/build.h"
#include "optimize/properties.h"
#include "vector/cast.h"

/* Heuristics. Up to CHEAP_KEYS, a filter costs too little to weigh. Past that, it is made only if
 * the table has ROWS_PER_KEY times as many rows, and its Bloom filter would get a byte a key. */
enum { CHEAP_KEYS = 64 << 10, ROWS_PER_KEY = 8 };

/* By default a filter's size is limited only in step with the keys, which take far more. */
enum { DEFAULT_BYTES = 8 << 20, DEFAULT_BYTES_PER_KEY = 4 };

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

static pq_status filter_by_keys(pq_runtime_filter *link, const pq_join_index *build, pq_error *err)
{
    pq_physical_plan *physical = link->source->physical;
    pq_key_filter_limits limits = physical->options.filter_limits;
    pq_filter_column column = link->target->column;
    pq_vector keys = build->columns[link->key];
    size_t count = link->key_count = build->rows.count;
    if (build->keys.null_safe[link->key]) {
        link->refusal = "a null-safe key is NULL";
        return PQ_OK;
    }
    if (!limits.max_bytes)
        limits.max_bytes = PQ_MAX(DEFAULT_BYTES_PER_KEY * count, (size_t)DEFAULT_BYTES);
    if (count > CHEAP_KEYS && count > link->target->scan->scan.table->rows / ROWS_PER_KEY)
        link->refusal = "not selective";
    else if (count > CHEAP_KEYS && !build->array && count > limits.max_bytes)
        link->refusal = "build side too large";

    const pq_filter *filter = NULL;
    PQ_TRY(pq_vector_cast(&keys, count, column.type, PQ_CAST_TRY, &physical->memory, &keys, err));
    PQ_TRY(link->refusal ? filter_by_range(&physical->memory, column, &keys, count, &filter, err)
                         : pq_filter_from_keys(&physical->memory, column, &keys, count, limits,
                                               &filter, err));
    link->filter = filter;
    return PQ_OK;
}

/* `x > y` for some build row means that x is above the least y, and so on. */
static pq_status filter_by_extreme(pq_runtime_filter *link, const pq_vector *values, size_t count,
                                   pq_error *err)
{
    pq_storage storage = pq_type_storage(values->type);
    int wanted_order = link->comparison >= PQ_GT ? -1 : 1;
    pq_value extreme = {.is_null = true};
    for (size_t row = 0; row < count; row++) {
        pq_value value = pq_vector_get(values, row);
        if (!value.is_null &&
            (extreme.is_null || pq_value_compare(storage, &value, &extreme) * wanted_order > 0))
            extreme = value;
    }
    const pq_filter *filter = NULL;
    if (extreme.is_null)
        link->refusal = "the build side has only NULLs";
    else
        PQ_TRY(pq_filter_compare(&link->source->physical->memory, link->target->column,
                                 link->comparison, &extreme, &filter, err));
    link->filter = filter;
    return PQ_OK;
}

static pq_status filter_by_bound(pq_runtime_filter *link, const pq_join_index *build, pq_error *err)
{
    const pq_step *join = link->source;
    pq_arena *memory = &join->physical->memory;
    pq_batch rows = {build->columns, link->key_count = build->rows.count};
    if (rows.count > PQ_BATCH_ROWS) {
        link->refusal = "build side too large";
        return PQ_OK;
    }
    const pq_program *program;
    pq_evaluator *evaluator;
    pq_vector values;
    PQ_TRY(pq_compile(memory, (pq_exprs){&link->build_value, 1},
                      join->inputs[join->join.build_side]->columns, &program, err));
    PQ_TRY(pq_evaluator_new(memory->context, program, &evaluator, err));
    pq_status status = pq_evaluate(evaluator, &rows, &values, err);
    if (status == PQ_OK) status = filter_by_extreme(link, &values, rows.count, err);
    pq_evaluator_free(evaluator);
    if (status != PQ_BAD_DATA) return status;
    /* The join reports this itself, if it ever comes to that row. */
    link->refusal = "the bound cannot be computed";
    return PQ_OK;
}

/* A range costs next to nothing, and nothing where statistics show that all rows pass. */
static bool is_cheap(const pq_filter *filter)
{
    return filter && strcmp(pq_filter_kind_name(filter), "range") == 0;
}

pq_status pq_publish_join_filters(void *self, const pq_join_index *build, bool may_replace,
                                  bool *replaced, pq_error *err)
{
    const pq_step *node = self;
    *replaced = may_replace && node->join.filter_is_complete;
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source) {
        PQ_TRY((link->comparison == PQ_EQ ? filter_by_keys : filter_by_bound)(link, build, err));
        *replaced = *replaced && !link->refusal && pq_filter_is_exact(link->filter);
    }
    for (pq_runtime_filter *link = node->filters; link; link = link->next_of_source)
        link->binding = *replaced || is_cheap(link->filter);
    return PQ_OK;
}

static pq_status route_filter(const pq_runtime_filter *model, const pq_expr *probe_value,
                              pq_error *err)
{
    pq_step *node = model->source;
    pq_join_side side = pq_other_side(node->join.build_side);
    pq_filter_route route;
    PQ_TRY(pq_route_key_filter(pq_step_arena(node), node->plan->inputs[side], probe_value, &route,
                               err));
    /* Keys are cast to a target's type, but a bound would have to be rounded. */
    for (const pq_filter_target *target = route.targets; model->comparison != PQ_EQ && target;
         target = target->next)
        if (!pq_type_equal(target->column.type, probe_value->type) &&
            !(pq_type_is_integer(target->column.type) && pq_type_is_integer(probe_value->type)))
            route = (pq_filter_route){.obstacle = "incompatible key types"};
    node->join.filter_is_complete = route.complete;
    if (!node->join.no_filter_reason) node->join.no_filter_reason = route.obstacle;
    return pq_link_filters(model, side, &route, err);
}

static pq_status route_inequality(pq_step *node, const pq_expr *condition, pq_error *err)
{
    const pq_expr *values[2];
    pq_op op;
    if (!pq_join_inequality_of(node->plan, condition, values, &op)) return PQ_OK;
    pq_join_side built = node->join.build_side;
    if (built == PQ_LEFT) op = pq_op_mirror(op);
    return route_filter(&(pq_runtime_filter){.source = node,
                                             .build_value = values[built],
                                             .comparison = (pq_comparison)(op - PQ_OP_EQ)},
                        values[pq_other_side(built)], err);
}

pq_status pq_plan_join_filters(pq_step *node, pq_error *err)
{
    const pq_plan_join *join = &node->plan->join;
    bool builds_left = node->join.build_side == PQ_LEFT;
    const char **reason = &node->join.no_filter_reason;
    *reason = node->physical->options.no_runtime_filters          ? "switched off"
              : !pq_join_drops_unmatched(node->plan, builds_left) ? "unsafe for this join type"
                                                                  : NULL;
    if (*reason) return PQ_OK;
    for (size_t k = 0; k < join->key_count; k++) {
        const pq_join_key *key = &join->keys[k];
        pq_runtime_filter model = {.source = node,
                                   .build_value = builds_left ? key->left : key->right,
                                   .comparison = PQ_EQ,
                                   .key = k};
        PQ_TRY(route_filter(&model, builds_left ? key->right : key->left, err));
    }
    for (size_t i = 0; i < join->residual.count; i++)
        PQ_TRY(route_inequality(node, join->residual.items[i], err));
    if (node->filters)
        *reason = NULL;
    else if (!*reason)
        *reason = "no comparison between the sides";
    return PQ_OK;
}
