/* Gives comparisons their plainest form, with any literal on the right:
 *
 *     5 < a          a > 5               a = a              true, or NULL if a is
 *     p = false      NOT p               a IN (5)           a = 5
 *     (a > 5) IS TRUE                    isnotnull(a) AND a > 5 */
#include "optimize/expr_rules.h"
#include "plan/build.h"

/* Whether a predicate is NULL exactly where its first argument, a column, is. */
static bool tests_column(const pq_expr *test)
{
    return pq_op_is_comparison(test->op) && pq_expr_is_stored(test->args[0]) &&
           pq_expr_is_value(test->args[1]);
}

static pq_status compare_with_boolean(const pq_builder *b, const pq_expr *expr,
                                      const pq_expr **result)
{
    const pq_expr *operand = expr->args[0];
    bool is_null_safe = expr->op == PQ_OP_NULL_SAFE_EQ;
    if (is_null_safe ? !tests_column(operand) : expr->op != PQ_OP_EQ && expr->op != PQ_OP_NE)
        return PQ_OK;
    bool keeps = (expr->op != PQ_OP_NE) == (expr->args[1]->value.integer != 0);
    const pq_expr *test = keeps ? operand : PQ_BUILD_OP(b, PQ_OP_NOT, operand);
    if (is_null_safe)
        test = PQ_BUILD_OP(b, PQ_OP_AND, PQ_BUILD_OP(b, PQ_OP_IS_NOT_NULL, operand->args[0]), test);
    return pq_built(b, test, result);
}

static pq_status simplify(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                          pq_error *err)
{
    (void)self;
    const pq_builder b = {arena, err};
    pq_op op = expr->op;
    if (op < PQ_OP_EQ || op > PQ_OP_IN || expr->arg_count != 2) return PQ_OK;
    const pq_expr *left = expr->args[0];
    const pq_expr *right = expr->args[1];
    if (op == PQ_OP_IN || (op == PQ_OP_NULL_SAFE_EQ && !left->nullable && !right->nullable))
        return pq_expr_binary(arena, PQ_OP_EQ, left, right, result, err);
    if (left->op == PQ_OP_LITERAL && right->op != PQ_OP_LITERAL)
        return pq_expr_binary(arena, pq_op_mirror(op), right, left, result, err);
    if (left->deterministic && !left->can_fail && pq_expr_equal(left, right)) {
        if (op == PQ_OP_NULL_SAFE_EQ) return pq_built(&b, pq_expr_boolean(true), result);
        return pq_built(
            &b, pq_build_unless_null(&b, left, op == PQ_OP_EQ || op == PQ_OP_LE || op == PQ_OP_GE),
            result);
    }
    return right->type->id == PQ_TYPE_BOOLEAN && pq_expr_is_value(right)
               ? compare_with_boolean(&b, expr, result)
               : PQ_OK;
}

const pq_rule pq_rule_simplify_comparisons = {.name = "SimplifyBinaryComparison", .expr = simplify};
