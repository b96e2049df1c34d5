#include "optimize/properties.h"

#include "base/limits.h"

/* Heuristics: nodes that inlining may add, beyond doubling the expression; and how deep it may make
 * it, which stops a condition that grows with each projection of a long chain. */
enum { INLINED_NODES = 256, INLINED_DEPTH = 32 };

static uint64_t add_rows(uint64_t a, uint64_t b)
{
    return a > PQ_NO_LIMIT - b ? PQ_NO_LIMIT : a + b;
}

uint64_t pq_plan_max_rows(const pq_plan *plan)
{
    uint64_t rows = 0;
    switch (plan->kind) {
    case PQ_PLAN_SCAN:
    case PQ_PLAN_GENERATE:
    case PQ_PLAN_RANGE: return PQ_NO_LIMIT;
    case PQ_PLAN_VALUES: return plan->values.row_count;
    case PQ_PLAN_SORT: rows = plan->sort.limit; break;
    case PQ_PLAN_LIMIT: rows = plan->limit.count; break;
    case PQ_PLAN_JOIN:
        if (plan->join.kind < PQ_JOIN_SINGLE) return PQ_NO_LIMIT;
        return pq_plan_max_rows(plan->inputs[0]);
    case PQ_PLAN_AGGREGATE:
        if (plan->aggregate.set_count) return PQ_NO_LIMIT;
        return plan->aggregate.keys.count ? pq_plan_max_rows(plan->inputs[0]) : 1;
    default:
        for (size_t i = 0; i < plan->input_count; i++)
            rows = add_rows(rows, pq_plan_max_rows(plan->inputs[i]));
        return rows;
    }
    uint64_t input_rows = pq_plan_max_rows(plan->inputs[0]);
    return PQ_MIN(rows, input_rows);
}

/* The greatest rank that a condition accepts of this column, or 0 if there is no such bound. */
static uint64_t bound_on(const pq_expr *condition, const pq_expr *rank)
{
    if (condition->op == PQ_OP_IN && pq_expr_tests_literals(condition) &&
        pq_expr_equal(pq_expr_before_widening(condition->args[0]), rank)) {
        uint64_t greatest = 1;
        for (size_t i = 1; i < condition->arg_count; i++)
            if (pq_expr_is_value(condition->args[i]) &&
                condition->args[i]->value.integer > (pq_int128)greatest)
                greatest = (uint64_t)condition->args[i]->value.integer;
        return greatest;
    }
    if (!pq_op_is_comparison(condition->op)) return 0;
    size_t side = condition->args[0]->op == PQ_OP_LITERAL;
    pq_op op = side ? pq_op_mirror(condition->op) : condition->op;
    const pq_expr *bound = condition->args[!side];
    if ((op != PQ_OP_EQ && op != PQ_OP_LE && op != PQ_OP_LT) || !pq_expr_is_value(bound) ||
        !pq_type_is_integer(bound->type) ||
        !pq_expr_equal(pq_expr_before_widening(condition->args[side]), rank))
        return 0;
    return (uint64_t)PQ_MAX(bound->value.integer - (op == PQ_OP_LT), 1);
}

uint64_t pq_filter_rank_bound(const pq_plan *filter, size_t call)
{
    const pq_plan *window = filter->inputs[0];
    const pq_expr *rank = window->outputs.items[window->inputs[0]->outputs.count + call];
    uint64_t least = 0;
    for (size_t i = 0; i < filter->conditions.count; i++) {
        uint64_t bound = bound_on(filter->conditions.items[i], rank);
        if (bound && (!least || bound < least)) least = bound;
    }
    return least;
}

/* Finds keys in which the node itself makes its rows differ. */
static bool find_own_keys(const pq_plan *plan, pq_exprs *keys)
{
    *keys = plan->outputs;
    if (plan->kind == PQ_PLAN_RANGE) return true;
    if (plan->kind == PQ_PLAN_AGGREGATE) {
        keys->count = plan->aggregate.keys.count;
        return !plan->aggregate.set_count;
    }
    if (plan->kind != PQ_PLAN_FILTER || plan->inputs[0]->kind != PQ_PLAN_WINDOW) return false;
    const pq_plan_window *window = &plan->inputs[0]->window;
    *keys = window->partition;
    for (size_t i = 0; i < window->calls.count; i++)
        if (window->calls.items[i]->aggregate.id == PQ_AGG_ROW_NUMBER &&
            pq_filter_rank_bound(plan, i) == 1)
            return true;
    return false;
}

static bool passes_rows_on(const pq_plan *plan)
{
    if (plan->kind == PQ_PLAN_JOIN) return plan->join.kind >= PQ_JOIN_SINGLE;
    return plan->input_count == 1 && plan->kind != PQ_PLAN_AGGREGATE &&
           plan->kind != PQ_PLAN_GENERATE;
}

pq_status pq_plan_is_unique_on(pq_arena *arena, const pq_plan *plan, pq_exprs columns, bool *unique,
                               pq_error *err)
{
    *unique = pq_plan_max_rows(plan) <= 1;
    for (; !*unique && columns.count; plan = plan->inputs[0]) {
        pq_expr_map map = {0};
        pq_exprs keys;
        if (find_own_keys(plan, &keys)) {
            PQ_TRY(pq_expr_map_put_all(arena, &map, columns, columns, err));
            *unique = true;
            for (size_t i = 0; i < keys.count; i++)
                *unique = *unique && pq_expr_map_get(&map, keys.items[i]);
        }
        if (!passes_rows_on(plan)) break;
        if (plan->kind != PQ_PLAN_PROJECT) continue;
        pq_expr_list passed = {0};
        PQ_TRY(pq_expr_map_put_all(arena, &map, plan->outputs, plan->projections, err));
        for (size_t i = 0; i < columns.count; i++) {
            const pq_expr *value = pq_expr_map_get(&map, columns.items[i]);
            if (value) PQ_TRY(pq_expr_list_add(arena, &passed, value, err));
        }
        columns = passed.all;
    }
    return PQ_OK;
}

/* Such a cast, as comparisons insert, keeps distinct values distinct. */
static bool widens_integer(const pq_expr *expr)
{
    return expr->op == PQ_OP_CAST && !expr->can_fail && pq_type_is_integer(expr->type) &&
           pq_type_is_integer(expr->args[0]->type);
}

const pq_expr *pq_expr_before_widening(const pq_expr *expr)
{
    while (widens_integer(expr)) expr = expr->args[0];
    return expr;
}

pq_status pq_join_side_is_unique(pq_arena *arena, const pq_plan *join, size_t side, bool *unique,
                                 pq_error *err)
{
    pq_expr_list keys = {0};
    for (size_t i = 0; i < join->join.key_count; i++) {
        const pq_join_key *key = &join->join.keys[i];
        PQ_TRY(pq_expr_list_add(arena, &keys, side ? key->right : key->left, err));
        PQ_TRY(pq_expr_list_add(arena, &keys,
                                pq_expr_before_widening(side ? key->right : key->left), err));
    }
    return pq_plan_is_unique_on(arena, join->inputs[side], keys.all, unique, err);
}

pq_status pq_join_with_side(pq_planner *planner, const pq_plan *join, size_t side,
                            const pq_plan *input, const pq_plan **result, pq_error *err)
{
    const pq_plan *inputs[] = {join->inputs[0], join->inputs[1]};
    inputs[side] = input;
    return pq_plan_with_inputs(planner, join, inputs, result, err);
}

pq_status pq_join_unmatched(pq_planner *planner, const pq_plan *join, const pq_plan *input,
                            const pq_plan **result, pq_error *err)
{
    const pq_expr **values;
    PQ_ARENA_ARRAY(values, planner->arena, join->outputs.count, err);
    for (size_t i = 0; i < join->outputs.count; i++) {
        values[i] = join->outputs.items[i];
        if (pq_plan_covers(input, values[i])) continue;
        if (join->join.kind == PQ_JOIN_MARK)
            values[i] = pq_expr_boolean(false);
        else
            PQ_TRY(pq_expr_null(planner->arena, values[i]->type, &values[i], err));
    }
    return pq_plan_project(planner, input, (pq_exprs){values, join->outputs.count}, join->outputs,
                           result, err);
}

static bool measure(const pq_expr *expr, const pq_expr_map *definitions, size_t depth, size_t *size)
{
    const pq_expr *value = expr->constant ? expr : pq_expr_map_get(definitions, expr);
    if (value) {
        *size += value->size;
        return value->deterministic &&
               (value == expr || !value->arg_count || depth + value->depth <= INLINED_DEPTH);
    }
    *size += 1;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (!measure(expr->args[i], definitions, depth + 1, size)) return false;
    return expr->op != PQ_OP_COLUMN;
}

bool pq_expr_can_inline(const pq_expr *expr, const pq_expr_map *definitions)
{
    size_t size = 0;
    return measure(expr, definitions, 0, &size) &&
           size <= PQ_MIN(2 * (size_t)expr->size + INLINED_NODES, PQ_MAX_EXPRESSION_SIZE / 2);
}

static bool mark(void *used, const pq_expr *expr)
{
    if (expr->op == PQ_OP_COLUMN) pq_bit_set(used, expr->column.id);
    return false;
}

void pq_plan_mark_used(const pq_plan *plan, uint64_t *used)
{
    pq_plan_any_expr(plan, mark, used);
}

void pq_exprs_mark_used(pq_exprs exprs, uint64_t *used)
{
    pq_exprs_any(exprs, mark, used);
}

static bool is_same(void *column, const pq_expr *expr)
{
    return pq_expr_equal(column, expr);
}

bool pq_rejects_null_of(const pq_expr *predicate, const pq_expr *column)
{
    return pq_expr_rejects_null(predicate, is_same, (void *)column);
}
