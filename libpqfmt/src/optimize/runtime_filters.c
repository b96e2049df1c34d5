/* A filter on a key moves down through any node whose rows with other keys have no bearing on the
 * rows that are wanted.
 *
 * It never passes a limit, a top N, or a window or grouping set that lacks the key. It enters the
 * side of an outer join that is padded with NULLs only if NULL is unwanted, since the rows that it
 * removes come back as padding. It crosses a join's equality to the other side too, but never into
 * a NOT IN subquery, whose NULLs and emptiness matter. */
#include "optimize/runtime_filters.h"

#include "optimize/properties.h"
#include "vector/cast.h"

typedef struct {
    pq_arena *arena;
    bool wants_null;
    pq_filter_route *route;
    const pq_plan_turn *last_turn;
} router;

static pq_status follow(const router *self, const pq_plan *plan, const pq_expr *key, bool *complete,
                        pq_error *err);

static pq_status stop(const router *self, const char *obstacle, bool *complete)
{
    if (!self->route->obstacle) self->route->obstacle = obstacle;
    *complete = false;
    return PQ_OK;
}

static pq_status add_target(const router *self, const pq_plan *scan, const pq_expr *key,
                            bool *complete, pq_error *err)
{
    if (!scan->scan.table->dataset) return stop(self, "the probe side is not Parquet", complete);
    if (!pq_type_is_orderable(key->type) || pq_type_is_nested(key->type))
        return stop(self, "incompatible key types", complete);
    pq_filter_target *target;
    PQ_ARENA_NEW(target, self->arena, 1, err);
    *target = (pq_filter_target){
        .last_turn = self->last_turn, .scan = scan, .expr = key, .next = self->route->targets};
    self->route->targets = target;
    size_t index = pq_scan_index_of(scan, pq_expr_stored_column(key));
    return pq_filter_column_of(self->arena, key, scan->scan.table->schema, index, &target->column,
                               err);
}

static pq_status turn(const router *self, const pq_plan *plan, size_t input, router *turned,
                      pq_error *err)
{
    *turned = *self;
    if (plan->input_count == 1) return PQ_OK;
    pq_plan_turn *taken;
    PQ_ARENA_ARRAY(taken, self->arena, 1, err);
    *taken = (pq_plan_turn){self->last_turn, input};
    turned->last_turn = taken;
    return PQ_OK;
}

/* Follows the key into `input`, where its column is `origin`. */
static pq_status follow_as(const router *self, const pq_plan *input, const pq_expr *key,
                           const pq_expr *origin, bool *complete, pq_error *err)
{
    pq_expr_map renaming = {0};
    if (key->op == PQ_OP_COLUMN) return follow(self, input, origin, complete, err);
    PQ_TRY(pq_expr_map_put(self->arena, &renaming, pq_expr_stored_column(key), origin, err));
    PQ_TRY(pq_expr_substitute(self->arena, key, &renaming, &key, err));
    return follow(self, input, key, complete, err);
}

/* Whether casting back gives the value again. Not every date is a timestamp, but those that are not
 * match nothing. */
static bool can_be_undone(const pq_expr *cast)
{
    const pq_type *from = cast->args[0]->type;
    return pq_cast_is_lossless(from, cast->type) ||
           (from->id == PQ_TYPE_DATE && cast->type->id == PQ_TYPE_TIMESTAMP);
}

static const pq_expr *without_widening(const pq_expr *expr)
{
    while (expr->op == PQ_OP_CAST && can_be_undone(expr)) expr = expr->args[0];
    return expr;
}

static pq_status follow_through_join(const router *self, const pq_plan *plan, const pq_expr *key,
                                     bool *complete, pq_error *err)
{
    const pq_plan_join *join = &plan->join;
    bool from_left = pq_plan_covers(plan->inputs[0], key);
    if (!from_left && !pq_plan_covers(plan->inputs[1], key))
        return stop(self, "the key is an opaque expression", complete);
    bool padded = pq_join_pads(plan, !from_left);
    if (padded && (self->wants_null || join->kind == PQ_JOIN_SINGLE))
        return stop(self, "unsafe below an outer join", complete);
    router turned;
    PQ_TRY(turn(self, plan, !from_left, &turned, err));
    PQ_TRY(follow(&turned, plan->inputs[!from_left], key, complete, err));
    if (padded) *complete = false;
    for (size_t k = 0; !join->null_aware && !self->wants_null && k < join->key_count; k++) {
        const pq_expr *own = from_left ? join->keys[k].left : join->keys[k].right;
        const pq_expr *other = from_left ? join->keys[k].right : join->keys[k].left;
        bool unused = false;
        if (!pq_expr_equal(own, key)) continue;
        PQ_TRY(turn(self, plan, from_left, &turned, err));
        return follow(&turned, plan->inputs[from_left], other, &unused, err);
    }
    return PQ_OK;
}

static pq_status follow_through_aggregate(const router *self, const pq_plan *plan,
                                          const pq_expr *key, bool *complete, pq_error *err)
{
    const pq_plan_aggregate *aggregate = &plan->aggregate;
    size_t at = pq_plan_output_index(plan, pq_expr_stored_column(key));
    if (at >= aggregate->keys.count) return stop(self, "the key is an aggregate", complete);
    for (size_t i = 0; i < aggregate->set_count; i++)
        if (aggregate->sets[i] >> at & 1)
            return stop(self, "the key is not in every grouping set", complete);
    return follow_as(self, plan->inputs[0], key, aggregate->keys.items[at], complete, err);
}

static pq_status follow(const router *self, const pq_plan *plan, const pq_expr *key, bool *complete,
                        pq_error *err)
{
    const pq_expr *narrow = self->wants_null ? key : without_widening(key);
    /* Narrowing the wanted values may round some to values that are not wanted. */
    if (narrow != key && !(pq_type_is_integer(key->type) && pq_type_is_integer(narrow->type)))
        *complete = false;
    key = narrow;
    const pq_expr *column = pq_expr_stored_column(key);
    if (!column)
        return stop(self,
                    key->op == PQ_OP_CAST ? "incompatible key types"
                                          : "the key is an opaque expression",
                    complete);
    switch (plan->kind) {
    case PQ_PLAN_SCAN: return add_target(self, plan, key, complete, err);
    case PQ_PLAN_JOIN: return follow_through_join(self, plan, key, complete, err);
    case PQ_PLAN_AGGREGATE: return follow_through_aggregate(self, plan, key, complete, err);
    case PQ_PLAN_GENERATE:
        if (!pq_plan_covers(plan->inputs[0], key))
            return stop(self, "the key is an opaque expression", complete);
        return follow(self, plan->inputs[0], key, complete, err);
    case PQ_PLAN_FILTER: return follow(self, plan->inputs[0], key, complete, err);
    case PQ_PLAN_PROJECT:
        return follow_as(self, plan->inputs[0], key,
                         plan->projections.items[pq_plan_output_index(plan, column)], complete,
                         err);
    case PQ_PLAN_UNION:
        for (size_t i = 0, at = pq_plan_output_index(plan, column); i < plan->input_count; i++) {
            router turned;
            PQ_TRY(turn(self, plan, i, &turned, err));
            PQ_TRY(follow_as(&turned, plan->inputs[i], key, plan->inputs[i]->outputs.items[at],
                             complete, err));
        }
        return PQ_OK;
    case PQ_PLAN_WINDOW:
        for (size_t i = 0; i < plan->window.partition.count; i++)
            if (pq_expr_equal(plan->window.partition.items[i], key))
                return follow(self, plan->inputs[0], key, complete, err);
        return stop(self, "the key is not in a window's PARTITION BY", complete);
    case PQ_PLAN_SORT:
        if (plan->sort.limit == PQ_NO_LIMIT)
            return follow(self, plan->inputs[0], key, complete, err);
        return stop(self, "unsafe below a LIMIT", complete);
    case PQ_PLAN_SHARED: return stop(self, "the probe side has other readers", complete);
    case PQ_PLAN_LIMIT: return stop(self, "unsafe below a LIMIT", complete);
    default: return stop(self, "the probe side is not Parquet", complete);
    }
}

pq_status pq_route_key_filter(pq_arena *arena, const pq_plan *plan, const pq_expr *key,
                              pq_filter_route *route, pq_error *err)
{
    *route = (pq_filter_route){.complete = true};
    return follow(&(router){arena, false, route, NULL}, plan, key, &route->complete, err);
}

pq_status pq_route_threshold(pq_arena *arena, const pq_plan *plan, const pq_expr *key,
                             pq_filter_route *route, pq_error *err)
{
    *route = (pq_filter_route){0};
    return follow(&(router){arena, true, route, NULL}, plan, key, &route->complete, err);
}
