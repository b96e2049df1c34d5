/* Removes the branches of a CASE or IF that cannot matter, and moves a test into literal branches:
 *
 *     CASE WHEN false THEN a WHEN true THEN b ELSE c END        b
 *     IF(p, true, false)                                        p <=> true
 *     IF(p, 'x', 'y') = 'x'                                     IF(p, 'x' = 'x', 'y' = 'x')
 *     coalesce(a, 0) > 5                                        IF(isnull(a), 0 > 5, a > 5) */
#include "optimize/expr_rules.h"
#include "plan/build.h"

static pq_status drop_branches(const pq_builder *b, const pq_expr *expr, const pq_expr **result)
{
    pq_expr_list kept = {0};
    size_t otherwise = expr->arg_count - 1;
    for (size_t i = 0; i < otherwise; i += 2) {
        if (pq_expr_is_boolean(expr->args[i], true)) otherwise = i + 1;
        if (expr->args[i]->op != PQ_OP_LITERAL)
            PQ_TRY(pq_expr_list_extend(b->arena, &kept, pq_exprs_slice(pq_args_of(expr), i, 2),
                                       b->err));
    }
    size_t count = kept.all.count;
    while (count && pq_expr_equal(kept.all.items[count - 1], expr->args[otherwise])) count -= 2;
    if (!count) *result = expr->args[otherwise];
    if (!count || count + 1 == expr->arg_count) return PQ_OK;
    kept.slots[count] = expr->args[otherwise];
    return pq_expr_with_args(b->arena, expr, kept.slots, count + 1, result, b->err);
}

/* Takes off the first branch. What remains is then guarded by a condition that is never NULL, as it
 * was by the CASE. */
static pq_status as_logic(const pq_builder *b, const pq_expr *expr, const pq_expr **result)
{
    const pq_expr *branches[] = {expr->args[1], expr->args[2]};
    bool then_is_literal = pq_expr_is_value(branches[0]);
    if (expr->arg_count > 3 && !then_is_literal) return PQ_OK;
    if (expr->arg_count > 3)
        PQ_TRY(pq_expr_with_args(b->arena, expr, expr->args + 2, expr->arg_count - 2, &branches[1],
                                 b->err));
    const pq_expr *literal = branches[!then_is_literal];
    if (!pq_expr_is_value(literal)) return PQ_OK;
    const pq_expr *holds = expr->args[0];
    if (holds->nullable) holds = PQ_BUILD_OP(b, PQ_OP_NULL_SAFE_EQ, holds, pq_expr_boolean(true));
    bool truth = literal->value.integer;
    const pq_expr *guard = then_is_literal == truth ? holds : PQ_BUILD_OP(b, PQ_OP_NOT, holds);
    return pq_built(
        b, PQ_BUILD_OP(b, truth ? PQ_OP_OR : PQ_OP_AND, guard, branches[then_is_literal]), result);
}

static pq_status test_of(const pq_builder *b, const pq_expr *test, const pq_expr *operand,
                         const pq_expr **result)
{
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, b->arena, test->arg_count, b->err);
    for (size_t i = 0; i < test->arg_count; i++) args[i] = i ? test->args[i] : operand;
    return pq_expr_with_args(b->arena, test, args, test->arg_count, result, b->err);
}

static pq_status push_into_branches(const pq_builder *b, const pq_expr *test, const pq_expr *choice,
                                    const pq_expr **result)
{
    size_t varying = 0;
    for (size_t i = 0; i < choice->arg_count; i++)
        varying += (i % 2 || i + 1 == choice->arg_count) && !choice->args[i]->constant;
    if (varying > 1) return PQ_OK;
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, b->arena, choice->arg_count, b->err);
    for (size_t i = 0; i < choice->arg_count; i++) {
        args[i] = choice->args[i];
        if (i % 2 || i + 1 == choice->arg_count) PQ_TRY(test_of(b, test, args[i], &args[i]));
    }
    return pq_expr_operator(b->arena, PQ_OP_CASE, args, choice->arg_count, result, b->err);
}

static pq_status simplify(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                          pq_error *err)
{
    enum { LONGEST_COPIED_LIST = 16 };
    (void)self;
    const pq_builder b = {arena, err};
    if (expr->op == PQ_OP_CASE) {
        PQ_TRY(drop_branches(&b, expr, result));
        bool is_logic = *result == expr && expr->arg_count <= LONGEST_COPIED_LIST &&
                        expr->type->id == PQ_TYPE_BOOLEAN;
        return is_logic ? as_logic(&b, expr, result) : PQ_OK;
    }
    if (expr->op < PQ_OP_EQ || expr->op > PQ_OP_IN || expr->arg_count > LONGEST_COPIED_LIST ||
        !pq_expr_tests_literals(expr))
        return PQ_OK;
    const pq_expr *operand = expr->args[0];
    if (operand->op == PQ_OP_COALESCE && operand->arg_count == 2 && operand->args[1]->constant &&
        pq_expr_is_stored(operand->args[0])) {
        const pq_expr *is_null = PQ_BUILD_OP(&b, PQ_OP_IS_NULL, operand->args[0]);
        PQ_TRY(pq_built(&b,
                        PQ_BUILD_OP(&b, PQ_OP_CASE, is_null, operand->args[1], operand->args[0]),
                        &operand));
    }
    return operand->op == PQ_OP_CASE ? push_into_branches(&b, expr, operand, result) : PQ_OK;
}

const pq_rule pq_rule_simplify_conditionals = {.name = "SimplifyConditionals", .expr = simplify};
