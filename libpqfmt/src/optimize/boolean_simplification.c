/* The laws of NOT, AND and OR that hold under three-valued logic:
 *
 *     NOT (a < 1 AND NOT p)           a >= 1 OR p
 *     p AND true AND p                p
 *     p OR NOT p                      true, or NULL if p is
 *     p AND (p OR q)                  p
 *     (p AND q) OR (p AND r)          p AND (q OR r)
 *
 * Operands keep their order, since an earlier one may guard a later one that can fail. */
#include "optimize/expr_rules.h"
#include "plan/build.h"

static pq_op dual_of(pq_op junction)
{
    return junction == PQ_OP_AND ? PQ_OP_OR : PQ_OP_AND;
}

static pq_status negate(const pq_builder *b, const pq_expr *expr, const pq_expr **result)
{
    pq_op op = expr->op;
    if (op == PQ_OP_NOT) return pq_built(b, expr->args[0], result);
    if (op == PQ_OP_LITERAL)
        return pq_built(b, expr->value.is_null ? expr : pq_expr_boolean(!expr->value.integer),
                        result);
    if (pq_op_is_comparison(op))
        return pq_expr_operator(b->arena, pq_op_negate(op), expr->args, 2, result, b->err);
    if (op == PQ_OP_IS_NULL || op == PQ_OP_IS_NOT_NULL)
        return pq_expr_unary(b->arena, op == PQ_OP_IS_NULL ? PQ_OP_IS_NOT_NULL : PQ_OP_IS_NULL,
                             expr->args[0], result, b->err);
    if (op != PQ_OP_AND && op != PQ_OP_OR)
        return pq_expr_unary(b->arena, PQ_OP_NOT, expr, result, b->err);
    const pq_expr **operands;
    PQ_ARENA_ARRAY(operands, b->arena, expr->arg_count, b->err);
    for (size_t i = 0; i < expr->arg_count; i++) PQ_TRY(negate(b, expr->args[i], &operands[i]));
    return pq_expr_operator(b->arena, dual_of(op), operands, expr->arg_count, result, b->err);
}

/* Whether the operand adds nothing to the earlier ones in `seen`: it repeats one, or is absorbed.
 */
static bool is_redundant(const pq_expr *operand, pq_op junction, const pq_expr_map *seen)
{
    if (pq_expr_is_boolean(operand, junction == PQ_OP_AND) || pq_expr_map_get(seen, operand))
        return true;
    for (size_t i = 0; operand->op == dual_of(junction) && i < operand->arg_count; i++)
        if (pq_expr_map_get(seen, operand->args[i])) return true;
    return false;
}

/* An operand that is in the junction along with its negation, or else NULL. Comparisons with a
 * literal are left to EliminateContradictions. */
static pq_status find_complement(const pq_builder *b, const pq_expr *operand,
                                 const pq_expr_map *seen, const pq_expr **found)
{
    bool compares_columns = pq_op_is_comparison(operand->op) && !pq_expr_tests_literals(operand);
    *found = NULL;
    if (operand->op != PQ_OP_NOT && operand->op != PQ_OP_IS_NULL && !compares_columns) return PQ_OK;
    PQ_TRY(negate(b, operand, found));
    *found = pq_expr_map_get(seen, *found);
    return PQ_OK;
}

static pq_status prune_operands(const pq_builder *b, const pq_expr *expr, const pq_expr **result)
{
    bool decisive = expr->op == PQ_OP_OR;
    pq_expr_map seen = {0};
    pq_expr_list kept = {0};
    for (size_t i = 0; i < expr->arg_count; i++) {
        const pq_expr *operand = expr->args[i];
        if (pq_expr_is_boolean(operand, decisive)) return pq_built(b, operand, result);
        if (is_redundant(operand, expr->op, &seen)) continue;
        PQ_TRY(pq_expr_list_add(b->arena, &kept, operand, b->err));
        if (operand->deterministic)
            PQ_TRY(pq_expr_map_put(b->arena, &seen, operand, operand, b->err));
    }
    for (size_t i = 0; i < kept.all.count; i++) {
        const pq_expr *complement;
        PQ_TRY(find_complement(b, kept.slots[i], &seen, &complement));
        if (!complement || (complement->nullable && kept.all.count > 2)) continue;
        return pq_built(b, pq_build_unless_null(b, complement, decisive), result);
    }
    if (kept.all.count == expr->arg_count) return PQ_OK;
    return pq_expr_operator(b->arena, expr->op, kept.all.items, kept.all.count, result, b->err);
}

static pq_exprs conjuncts_of(const pq_expr *const *predicate)
{
    pq_exprs conjuncts;
    conjuncts.items = pq_expr_conjuncts(predicate, &conjuncts.count);
    return conjuncts;
}

/* The conjuncts that every arm of an OR has, and that are safe to test first. */
static pq_status find_common(const pq_builder *b, const pq_expr *expr, pq_exprs *common)
{
    *common = conjuncts_of(&expr->args[0]);
    for (size_t i = 1; i < expr->arg_count && common->count; i++) {
        pq_exprs arm = conjuncts_of(&expr->args[i]);
        pq_expr_map in_arm = {0};
        pq_expr_list shared = {0};
        PQ_TRY(pq_expr_map_put_all(b->arena, &in_arm, arm, arm, b->err));
        for (size_t j = 0; j < common->count; j++) {
            const pq_expr *conjunct = common->items[j];
            if (conjunct->deterministic && !conjunct->can_fail &&
                pq_expr_map_get(&in_arm, conjunct))
                PQ_TRY(pq_expr_list_add(b->arena, &shared, conjunct, b->err));
        }
        *common = shared.all;
    }
    return PQ_OK;
}

static pq_status factor_out(const pq_builder *b, const pq_expr *expr, const pq_expr **result)
{
    pq_exprs common;
    PQ_TRY(find_common(b, expr, &common));
    if (!common.count) return PQ_OK;
    pq_expr_map is_common = {0};
    const pq_expr **arms;
    PQ_TRY(pq_expr_map_put_all(b->arena, &is_common, common, common, b->err));
    PQ_ARENA_ARRAY(arms, b->arena, expr->arg_count, b->err);
    for (size_t i = 0; i < expr->arg_count; i++) {
        pq_exprs arm = conjuncts_of(&expr->args[i]);
        pq_expr_list rest = {0};
        for (size_t j = 0; j < arm.count; j++)
            if (!pq_expr_map_get(&is_common, arm.items[j]))
                PQ_TRY(pq_expr_list_add(b->arena, &rest, arm.items[j], b->err));
        arms[i] = pq_build_op(b, PQ_OP_AND, rest.all.items, rest.all.count);
    }
    return pq_built(b,
                    PQ_BUILD_OP(b, PQ_OP_AND, pq_build_op(b, PQ_OP_AND, common.items, common.count),
                                pq_build_op(b, PQ_OP_OR, arms, expr->arg_count)),
                    result);
}

static pq_status simplify(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                          pq_error *err)
{
    (void)self;
    const pq_builder b = {arena, err};
    if (expr->op == PQ_OP_NOT) {
        PQ_TRY(negate(&b, expr->args[0], result));
        if (pq_expr_equal(*result, expr)) *result = expr;
    } else if (expr->op == PQ_OP_AND || expr->op == PQ_OP_OR) {
        PQ_TRY(prune_operands(&b, expr, result));
        if ((*result)->op == PQ_OP_OR) PQ_TRY(factor_out(&b, *result, result));
    }
    return PQ_OK;
}

const pq_rule pq_rule_boolean_simplification = {.name = "BooleanSimplification", .expr = simplify};
