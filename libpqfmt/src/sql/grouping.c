/* GROUP BY, with ROLLUP, CUBE and GROUPING SETS. */
#include "base/limits.h"
#include "sql/binder.h"

/* Each set has a bit for each key that is in it. */
typedef struct {
    uint64_t *items;
    size_t count;
} key_sets;

static size_t position_of(const pq_block *block, const pq_expr *key)
{
    pq_exprs keys = block->keys.list.all;
    size_t position = 0;
    while (position < keys.count && !pq_expr_equal(keys.items[position], key)) position++;
    return position;
}

/* Adds the keys of an expression or a row of them. `set` is NULL in a plain GROUP BY. */
static pq_status bind_keys(pq_block *block, const pq_ast *ast, uint64_t *set)
{
    pq_binder *binder = block->binder;
    if (ast->kind == PQ_AST_ROW) {
        for (size_t i = 0; i < ast->count; i++) PQ_TRY(bind_keys(block, ast->parts[i], set));
        return PQ_OK;
    }
    size_t index;
    const pq_expr *key;
    PQ_TRY(pq_bind_ordinal(block, ast, &index));
    if (index == SIZE_MAX)
        PQ_TRY(pq_bind_expr(block, ast, &key));
    else
        key = block->items.entries[index].value;
    PQ_TRY(pq_expr_set_add(binder->arena, &block->keys, key, binder->err));
    if (!set) return PQ_OK;
    if (block->keys.list.all.count > PQ_MAX_GROUPING_SET_KEYS)
        return PQ_FAIL(binder->err, PQ_LIMIT, "the grouping sets have more than %d keys",
                       PQ_MAX_GROUPING_SET_KEYS);
    *set |= (uint64_t)1 << position_of(block, key);
    return PQ_OK;
}

/* The result starts as `count` empty sets. */
static pq_status new_sets(pq_binder *binder, size_t count, key_sets *sets)
{
    if (count > PQ_MAX_GROUPING_SETS)
        return PQ_FAIL(binder->err, PQ_LIMIT, "GROUP BY has more than %d grouping sets",
                       PQ_MAX_GROUPING_SETS);
    sets->count = count;
    PQ_ARENA_NEW(sets->items, binder->arena, count, binder->err);
    return PQ_OK;
}

/* Unites each of `sets` with each of `other`. */
static pq_status multiply(pq_binder *binder, key_sets *sets, key_sets other)
{
    key_sets before = *sets;
    PQ_TRY(new_sets(binder, before.count * other.count, sets));
    for (size_t i = 0; i < sets->count; i++)
        sets->items[i] = before.items[i / other.count] | other.items[i % other.count];
    return PQ_OK;
}

static pq_status append(pq_binder *binder, key_sets *sets, key_sets other)
{
    key_sets before = *sets;
    PQ_TRY(new_sets(binder, before.count + other.count, sets));
    for (size_t i = 0; i < sets->count; i++)
        sets->items[i] = i < before.count ? before.items[i] : other.items[i - before.count];
    return PQ_OK;
}

static pq_status bind_sets(pq_block *block, const pq_ast *ast, key_sets *sets)
{
    pq_binder *binder = block->binder;
    switch (ast->kind) {
    case PQ_AST_ROLLUP:
        PQ_TRY(new_sets(binder, ast->count + 1, sets));
        for (size_t i = 0; i < ast->count; i++) {
            uint64_t *set = &sets->items[ast->count - 1 - i];
            *set = set[1];
            PQ_TRY(bind_keys(block, ast->parts[i], set));
        }
        return PQ_OK;
    case PQ_AST_CUBE:
        PQ_TRY(new_sets(binder, 1, sets));
        for (size_t i = 0; i < ast->count; i++) {
            uint64_t with_and_without[2] = {0};
            PQ_TRY(bind_keys(block, ast->parts[i], with_and_without));
            PQ_TRY(multiply(binder, sets, (key_sets){with_and_without, 2}));
        }
        return PQ_OK;
    case PQ_AST_LIST:
    case PQ_AST_GROUPING_SETS:
        PQ_TRY(new_sets(binder, ast->kind == PQ_AST_LIST, sets));
        for (size_t i = 0; i < ast->count; i++) {
            key_sets part;
            PQ_TRY(bind_sets(block, ast->parts[i], &part));
            PQ_TRY((ast->kind == PQ_AST_LIST ? multiply : append)(binder, sets, part));
        }
        return PQ_OK;
    default: PQ_TRY(new_sets(binder, 1, sets)); return bind_keys(block, ast, sets->items);
    }
}

static bool is_computed_later(void *self, const pq_expr *expr)
{
    const pq_block *block = self;
    return pq_expr_set_has(&block->grouped_columns, expr) ||
           pq_expr_set_has(&block->window_columns, expr);
}

static pq_status bind_all(pq_block *block)
{
    for (size_t i = 0; i < block->items.count; i++) {
        const pq_expr *item = block->items.entries[i].value;
        if (!item->constant && !pq_expr_any(item, is_computed_later, block))
            PQ_TRY(pq_expr_set_add(block->binder->arena, &block->keys, item, block->binder->err));
    }
    return PQ_OK;
}

pq_status pq_bind_group_by(pq_block *block, const pq_ast *list)
{
    block->clause = (pq_clause){.name = "GROUP BY", .aliases = PQ_ALIASES_LAST, .makes_keys = true};
    if (!list->count) return bind_all(block);
    bool has_sets = false;
    for (size_t i = 0; i < list->count; i++)
        has_sets |=
            list->parts[i]->kind >= PQ_AST_ROLLUP && list->parts[i]->kind <= PQ_AST_GROUPING_SETS;
    for (size_t i = 0; !has_sets && i < list->count; i++)
        PQ_TRY(bind_keys(block, list->parts[i], NULL));
    if (!has_sets) return PQ_OK;

    key_sets sets;
    for (size_t i = 0; list->option && i + 1 < list->count; i++)
        PQ_TRY(bind_sets(block, list->parts[i], &sets));
    PQ_TRY(bind_sets(block, list->option ? list->parts[list->count - 1] : list, &sets));
    uint64_t all_keys = ((uint64_t)1 << block->keys.list.all.count) - 1;
    for (size_t i = 0; i < sets.count; i++) sets.items[i] ^= all_keys;
    block->sets = sets.items;
    block->set_count = sets.count;
    return PQ_OK;
}

static pq_status with_number(pq_block *block, const pq_ast *place, const char *name, size_t operand,
                             const pq_expr **value)
{
    const pq_expr *args[] = {*value, NULL};
    PQ_TRY(pq_expr_literal(block->binder->arena, pq_type_of(PQ_TYPE_INT32),
                           &(pq_value){.integer = operand}, &args[1], block->binder->err));
    return pq_bind_function(block, place, name, (pq_exprs){args, 2}, value);
}

/* A bit for each argument that the row's set leaves out, the last one lowest. */
static pq_status grouping_value(pq_block *block, const pq_grouping_call *call, const pq_expr *set,
                                const pq_expr **value)
{
    pq_binder *binder = block->binder;
    pq_exprs keys = call->keys.count ? call->keys : block->keys.list.all;
    PQ_TRY(pq_expr_literal(binder->arena, call->column->type, &(pq_value){0}, value, binder->err));
    for (size_t i = 0; i < keys.count; i++) {
        size_t position = position_of(block, keys.items[i]);
        if (position == block->keys.list.all.count)
            return PQ_BIND_FAIL(binder, call->ast, "%s takes only keys of GROUP BY",
                                call->ast->text);
        const pq_expr *terms[] = {*value, set};
        PQ_TRY(with_number(block, call->ast, ">>", position, &terms[1]));
        PQ_TRY(with_number(block, call->ast, "&", 1, &terms[1]));
        *value = terms[1];
        if (i == 0) continue;
        PQ_TRY(with_number(block, call->ast, "<<", 1, &terms[0]));
        PQ_TRY(pq_bind_function(block, call->ast, "|", (pq_exprs){terms, 2}, value));
    }
    return PQ_OK;
}

static pq_status map_groupings(pq_block *block, const pq_plan *aggregate, pq_expr_map *above)
{
    pq_binder *binder = block->binder;
    for (const pq_grouping_call *call = block->groupings; call; call = call->next) {
        if (!block->set_count)
            return PQ_BIND_FAIL(binder, call->ast, "%s needs ROLLUP, CUBE or GROUPING SETS",
                                call->ast->text);
        const pq_expr *value;
        PQ_TRY(grouping_value(block, call, pq_plan_last_output(aggregate), &value));
        PQ_TRY(pq_expr_map_put(binder->arena, above, call->column, value, binder->err));
    }
    return PQ_OK;
}

static pq_status sort_input(pq_block *block, const pq_plan **plan)
{
    pq_binder *binder = block->binder;
    pq_orderings order = block->aggregate_order;
    for (size_t i = 0; i < block->aggregates.all.count; i++)
        if (block->aggregates.all.items[i]->aggregate.distinct)
            return PQ_BIND_FAIL(binder, block->ordered_call,
                                "an ordered aggregate is not supported in a SELECT with a DISTINCT "
                                "one; use sort_array and array_join");
    for (size_t i = 0; i < order.count; i++)
        PQ_TRY(pq_stack_subqueries(block, (pq_exprs){&order.items[i].expr, 1}, plan));
    pq_plan draft = {
        .kind = PQ_PLAN_SORT, .inputs = plan, .input_count = 1, .sort = {order, PQ_NO_LIMIT}};
    return pq_plan_make(binder->planner, &draft, plan, binder->err);
}

pq_status pq_stack_aggregate(pq_block *block, const pq_plan **plan, pq_expr_map *above)
{
    pq_binder *binder = block->binder;
    pq_exprs keys = block->keys.list.all;
    PQ_TRY(pq_stack_subqueries(block, keys, plan));
    PQ_TRY(pq_stack_subqueries(block, block->aggregates.all, plan));
    if (block->ordered_call) PQ_TRY(sort_input(block, plan));

    pq_exprs key_columns;
    pq_expr_list outputs = {0};
    PQ_TRY(pq_planner_columns_for(binder->planner, keys, &key_columns, binder->err));
    PQ_TRY(pq_expr_list_extend(binder->arena, &outputs, key_columns, binder->err));
    PQ_TRY(pq_expr_list_extend(binder->arena, &outputs, block->aggregate_columns.all, binder->err));
    if (block->set_count) {
        const pq_expr *set;
        PQ_TRY(pq_planner_column(binder->planner, "grouping_set", pq_type_of(PQ_TYPE_INT64), &set,
                                 binder->err));
        PQ_TRY(pq_expr_list_add(binder->arena, &outputs, set, binder->err));
    }
    pq_plan draft = {.kind = PQ_PLAN_AGGREGATE,
                     .inputs = plan,
                     .input_count = 1,
                     .outputs = outputs.all,
                     .aggregate = {keys, block->aggregates.all, block->sets, block->set_count}};
    PQ_TRY(pq_plan_make(binder->planner, &draft, plan, binder->err));
    /* A constant stays itself, since some functions take only literals. */
    for (size_t i = 0; i < keys.count; i++)
        if (!keys.items[i]->constant)
            PQ_TRY(pq_expr_map_put(binder->arena, above, keys.items[i], key_columns.items[i],
                                   binder->err));
    return map_groupings(block, *plan, above);
}
