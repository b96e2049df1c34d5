/* A WITH query or a view is bound once for each use, so that rules can fit each copy to its place;
 * decorrelation copies plans too. But copies must agree, and those with a limit, a random value or
 * a sum of reals may not. So each such query is marked with its place in the SQL, and at the end
 * only the marks that occur twice remain.
 *
 * One that aggregates is marked too, as its rows are few and dear. That mark remains only if some
 * use is sure to compute every group anyway, so that no copy's filters are worth having. */
#include <stdlib.h>

#include "sql/binder.h"

static bool may_vary(void *self, const pq_expr *expr)
{
    (void)self;
    if (expr->op != PQ_OP_AGGREGATE) return !expr->deterministic;
    pq_aggregate_id id = expr->aggregate.id;
    if (id == PQ_AGG_SUM || id == PQ_AGG_AVG)
        return pq_storage_is_real(pq_type_storage(expr->args[0]->type));
    return id >= PQ_AGG_FIRST && id < PQ_AGG_PERCENTILE;
}

static bool is_repeatable(const pq_plan *plan)
{
    if (plan->kind == PQ_PLAN_SHARED) return true;
    if (plan->kind == PQ_PLAN_LIMIT || pq_plan_any_expr(plan, may_vary, NULL)) return false;
    for (size_t i = 0; i < plan->input_count; i++)
        if (!is_repeatable(plan->inputs[i])) return false;
    return true;
}

static bool ends_in_aggregate(const pq_plan *plan)
{
    while (plan->kind == PQ_PLAN_PROJECT || plan->kind == PQ_PLAN_FILTER ||
           plan->kind == PQ_PLAN_SORT)
        plan = plan->inputs[0];
    return plan->kind == PQ_PLAN_AGGREGATE;
}

/* What is computed from an aggregate's rows stays with each use, whose filters may guard it. */
static pq_status share(pq_planner *planner, void *draft, const pq_plan *plan,
                       const pq_plan **result, pq_error *err)
{
    bool is_above_groups = (plan->kind == PQ_PLAN_PROJECT || plan->kind == PQ_PLAN_SORT) &&
                           ends_in_aggregate(plan) && !pq_plan_any_expr(plan, may_vary, NULL);
    if (is_above_groups) return pq_plan_visit_inputs(planner, plan, share, draft, result, err);
    pq_plan mark = *(const pq_plan *)draft;
    mark.inputs = &plan;
    mark.input_count = 1;
    return pq_plan_make(planner, &mark, result, err);
}

pq_status pq_share_unless_repeatable(pq_binder *binder, const void *key, const pq_plan **plan)
{
    if (is_repeatable(*plan)) return PQ_OK;
    pq_plan draft = {.kind = PQ_PLAN_SHARED, .shared_key = key};
    return share(binder->planner, &draft, *plan, plan, binder->err);
}

pq_status pq_share_if_aggregate(pq_binder *binder, const void *key, const pq_plan **plan)
{
    if (!ends_in_aggregate(*plan)) return PQ_OK;
    pq_plan draft = {.kind = PQ_PLAN_SHARED, .shared_key = key, .is_shared_for_speed = true};
    return share(binder->planner, &draft, *plan, plan, binder->err);
}

typedef struct {
    uintptr_t *items;
    size_t count;
} key_list;

typedef struct {
    key_list used, worthwhile;
} shared_keys;

/* `is_whole` says that no filter, not even a join's, can come down to the plan. */
static void gather_keys(const pq_plan *plan, bool is_whole, shared_keys *keys)
{
    if (plan->kind == PQ_PLAN_SHARED) {
        keys->used.items[keys->used.count++] = (uintptr_t)plan->shared_key;
        if (is_whole || !plan->is_shared_for_speed)
            keys->worthwhile.items[keys->worthwhile.count++] = (uintptr_t)plan->shared_key;
    }
    if (plan->kind == PQ_PLAN_FILTER || plan->kind == PQ_PLAN_JOIN) is_whole = false;
    for (size_t i = 0; i < plan->input_count; i++)
        gather_keys(plan->inputs[i], is_whole || pq_plan_is_global_aggregate(plan), keys);
}

static int compare_keys(const void *a, const void *b)
{
    uintptr_t first = *(const uintptr_t *)a;
    uintptr_t second = *(const uintptr_t *)b;
    return (first > second) - (first < second);
}

static const uintptr_t *find_key(key_list keys, uintptr_t key)
{
    return bsearch(&key, keys.items, keys.count, sizeof key, compare_keys);
}

static bool stays_shared(const shared_keys *keys, const void *shared_key)
{
    key_list used = keys->used;
    uintptr_t key = (uintptr_t)shared_key;
    const uintptr_t *found = find_key(used, key);
    return find_key(keys->worthwhile, key) &&
           ((found > used.items && found[-1] == key) ||
            (found + 1 < used.items + used.count && found[1] == key));
}

static pq_status drop_singles(pq_planner *planner, void *keys, const pq_plan *plan,
                              const pq_plan **result, pq_error *err)
{
    PQ_TRY(pq_plan_visit_inputs(planner, plan, drop_singles, keys, result, err));
    if (plan->kind == PQ_PLAN_SHARED && !stays_shared(keys, plan->shared_key))
        *result = (*result)->inputs[0];
    return PQ_OK;
}

pq_status pq_unshare_singles(pq_binder *binder, const pq_plan **plan)
{
    shared_keys keys = {0};
    PQ_ARENA_ARRAY(keys.used.items, binder->arena, (*plan)->size, binder->err);
    PQ_ARENA_ARRAY(keys.worthwhile.items, binder->arena, (*plan)->size, binder->err);
    gather_keys(*plan, true, &keys);
    qsort(keys.used.items, keys.used.count, sizeof(uintptr_t), compare_keys);
    qsort(keys.worthwhile.items, keys.worthwhile.count, sizeof(uintptr_t), compare_keys);
    return drop_singles(binder->planner, &keys, *plan, plan, binder->err);
}
