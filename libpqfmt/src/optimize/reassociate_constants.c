/* Brings the constants of a chain of integer sums or products together:
 *
 *     h * 24 * 60        h * 1440
 *
 * Only where the result overflows for exactly the same rows, so not `x + 5 + -5` or `x * 2 * 0`;
 * and never for reals, whose rounding depends on the order. */
#include "optimize/expr_rules.h"
#include "plan/build.h"

/* Which argument of a sum or product is its literal; -1 if neither is. */
static int literal_side(const pq_expr *expr)
{
    return pq_expr_is_value(expr->args[1]) ? 1 : pq_expr_is_value(expr->args[0]) ? 0 : -1;
}

static pq_status reassociate(void *self, pq_arena *arena, const pq_expr *expr,
                             const pq_expr **result, pq_error *err)
{
    (void)self;
    bool adds = expr->op == PQ_OP_ADD;
    if ((!adds && expr->op != PQ_OP_MULTIPLY) || !pq_type_is_integer(expr->type)) return PQ_OK;
    int side = literal_side(expr);
    const pq_expr *inner = side < 0 ? NULL : expr->args[!side];
    int inner_side = inner && inner->op == expr->op ? literal_side(inner) : -1;
    if (inner_side < 0) return PQ_OK;

    pq_int128 first = inner->args[inner_side]->value.integer;
    pq_int128 second = expr->args[side]->value.integer;
    pq_value both = {.integer = adds ? first + second : first * second};
    pq_int128 least;
    pq_int128 greatest;
    pq_type_range(expr->type, &least, &greatest);
    bool moves_one_way = adds ? (first < 0) == (second < 0) : first > 0 && second > 0;
    if (!moves_one_way || both.integer < least || both.integer > greatest) return PQ_OK;
    const pq_builder b = {arena, err};
    return pq_built(
        &b,
        PQ_BUILD_OP(&b, expr->op, inner->args[!inner_side], pq_build_literal(&b, expr->type, both)),
        result);
}

const pq_rule pq_rule_reassociate_constants = {.name = "ReorderAssociativeOperator",
                                               .expr = reassociate};
