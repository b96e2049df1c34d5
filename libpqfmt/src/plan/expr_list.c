#include "plan/expr_list.h"

enum { FIRST_CAPACITY = 8 };

bool pq_exprs_any(pq_exprs exprs, pq_expr_test *test, void *self)
{
    for (size_t i = 0; i < exprs.count; i++)
        if (pq_expr_any(exprs.items[i], test, self)) return true;
    return false;
}

bool pq_exprs_equal(pq_exprs a, pq_exprs b)
{
    if (a.count != b.count) return false;
    for (size_t i = 0; i < a.count; i++)
        if (!pq_expr_equal(a.items[i], b.items[i])) return false;
    return true;
}

bool pq_exprs_deterministic(pq_exprs exprs)
{
    for (size_t i = 0; i < exprs.count; i++)
        if (!exprs.items[i]->deterministic) return false;
    return true;
}

pq_status pq_expr_list_extend(pq_arena *arena, pq_expr_list *list, pq_exprs exprs, pq_error *err)
{
    size_t count = list->all.count + exprs.count;
    if (count > list->capacity) {
        size_t capacity = PQ_MAX(PQ_MAX(count, 2 * list->capacity), (size_t)FIRST_CAPACITY);
        const pq_expr **slots;
        PQ_ARENA_ARRAY(slots, arena, capacity, err);
        for (size_t i = 0; i < list->all.count; i++) slots[i] = list->slots[i];
        list->all.items = list->slots = slots;
        list->capacity = capacity;
    }
    for (size_t i = 0; i < exprs.count; i++) list->slots[list->all.count++] = exprs.items[i];
    return PQ_OK;
}

pq_status pq_expr_list_add(pq_arena *arena, pq_expr_list *list, const pq_expr *expr, pq_error *err)
{
    return pq_expr_list_extend(arena, list, (pq_exprs){&expr, 1}, err);
}

pq_status pq_expr_list_add_conjuncts(pq_arena *arena, pq_expr_list *list, const pq_expr *predicate,
                                     pq_error *err)
{
    if (pq_expr_is_boolean(predicate, true)) return PQ_OK;
    if (predicate->op != PQ_OP_AND) return pq_expr_list_add(arena, list, predicate, err);
    for (size_t i = 0; i < predicate->arg_count; i++)
        PQ_TRY(pq_expr_list_add_conjuncts(arena, list, predicate->args[i], err));
    return PQ_OK;
}

pq_status pq_exprs_concat(pq_arena *arena, pq_exprs a, pq_exprs b, pq_exprs *both, pq_error *err)
{
    if (!a.count || !b.count) {
        *both = a.count ? a : b;
        return PQ_OK;
    }
    const pq_expr **items;
    PQ_ARENA_ARRAY(items, arena, a.count + b.count, err);
    memcpy(items, a.items, a.count * sizeof *items);
    memcpy(items + a.count, b.items, b.count * sizeof *items);
    *both = (pq_exprs){items, a.count + b.count};
    return PQ_OK;
}

typedef struct pq_expr_pair {
    const pq_expr *key, *value;
} pair;

static pair *slot_of(const pq_expr_map *map, const pq_expr *key)
{
    for (size_t at = key->hash;; at++) {
        pair *slot = &map->slots[at & (map->capacity - 1)];
        if (!slot->key || (slot->key->hash == key->hash && pq_expr_equal(slot->key, key)))
            return slot;
    }
}

static pq_status reserve(pq_arena *arena, pq_expr_map *map, size_t extra, pq_error *err)
{
    size_t needed = 2 * (map->count + extra);
    if (needed <= map->capacity) return PQ_OK;
    pq_expr_map grown = {.count = map->count, .capacity = FIRST_CAPACITY};
    while (grown.capacity < needed) grown.capacity *= 2;
    PQ_ARENA_NEW(grown.slots, arena, grown.capacity, err);
    for (size_t i = 0; i < map->capacity; i++)
        if (map->slots[i].key) *slot_of(&grown, map->slots[i].key) = map->slots[i];
    *map = grown;
    return PQ_OK;
}

pq_status pq_expr_map_put_all(pq_arena *arena, pq_expr_map *map, pq_exprs keys, pq_exprs values,
                              pq_error *err)
{
    PQ_TRY(reserve(arena, map, keys.count, err));
    for (size_t i = 0; i < keys.count; i++) {
        pair *slot = slot_of(map, keys.items[i]);
        if (slot->key) continue;
        *slot = (pair){keys.items[i], values.items[i]};
        map->count++;
    }
    return PQ_OK;
}

pq_status pq_expr_map_put(pq_arena *arena, pq_expr_map *map, const pq_expr *key,
                          const pq_expr *value, pq_error *err)
{
    return pq_expr_map_put_all(arena, map, (pq_exprs){&key, 1}, (pq_exprs){&value, 1}, err);
}

const pq_expr *pq_expr_map_get(const pq_expr_map *map, const pq_expr *key)
{
    return map->count ? slot_of(map, key)->value : NULL;
}

pq_status pq_expr_set_add(pq_arena *arena, pq_expr_set *set, const pq_expr *expr, pq_error *err)
{
    if (pq_expr_set_has(set, expr)) return PQ_OK;
    PQ_TRY(pq_expr_map_put(arena, &set->index, expr, expr, err));
    return pq_expr_list_add(arena, &set->list, expr, err);
}

pq_status pq_expr_set_add_columns(pq_arena *arena, pq_expr_set *set, pq_exprs exprs, pq_error *err)
{
    for (size_t i = 0; i < exprs.count; i++) {
        const pq_expr *expr = exprs.items[i];
        if (expr->op == PQ_OP_COLUMN) PQ_TRY(pq_expr_set_add(arena, set, expr, err));
        if (!expr->constant) PQ_TRY(pq_expr_set_add_columns(arena, set, pq_args_of(expr), err));
    }
    return PQ_OK;
}

static pq_status look_up(void *map, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                         pq_error *err)
{
    (void)arena, (void)err;
    const pq_expr *value = pq_expr_map_get(map, expr);
    if (value) *result = value;
    return PQ_OK;
}

pq_status pq_expr_substitute(pq_arena *arena, const pq_expr *expr, const pq_expr_map *map,
                             const pq_expr **result, pq_error *err)
{
    *result = expr;
    if (!map->count) return PQ_OK;
    return pq_expr_rewrite_down(arena, expr, look_up, (void *)map, result, err);
}

pq_status pq_exprs_substitute(pq_arena *arena, pq_exprs exprs, const pq_expr_map *map,
                              pq_exprs *result, pq_error *err)
{
    const pq_expr **items;
    PQ_ARENA_ARRAY(items, arena, exprs.count, err);
    for (size_t i = 0; i < exprs.count; i++)
        PQ_TRY(pq_expr_substitute(arena, exprs.items[i], map, &items[i], err));
    *result = (pq_exprs){items, exprs.count};
    return PQ_OK;
}
