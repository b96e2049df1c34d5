/* A filter or join treats NULL as FALSE, and so may every part of its condition that no NOT is
 * over:
 *
 *     isnull(a) AND NULL        false             p <=> true         p
 *     isnotnull(a) OR NULL      isnotnull(a)      a <=> 5            a = 5
 *     a NOT IN (1, NULL)        false
 *     a = b OR (isnull(a) AND isnull(b))          a <=> b, which a join can hash */
#include "optimize/expr_rules.h"
#include "optimize/properties.h"
#include "plan/functions.h"

static bool is_never_true(const pq_expr *expr)
{
    const pq_expr *negated = expr->op == PQ_OP_NOT ? expr->args[0] : NULL;
    for (size_t i = 1; negated && negated->op == PQ_OP_IN && i < negated->arg_count; i++)
        if (pq_expr_is_null(negated->args[i])) return true;
    return pq_expr_is_null(expr);
}

static bool tests_null(const pq_expr *test, const pq_expr *value)
{
    return test->op == PQ_OP_IS_NULL &&
           pq_expr_equal(pq_expr_before_widening(test->args[0]), pq_expr_before_widening(value));
}

/* The equality in `a = b OR (isnull(a) AND isnull(b))`, in any order; else NULL. */
static const pq_expr *equality_or_nulls(const pq_expr *expr)
{
    if (expr->op != PQ_OP_OR || expr->arg_count != 2 || !expr->deterministic) return NULL;
    size_t side = expr->args[1]->op == PQ_OP_EQ;
    const pq_expr *equality = expr->args[side];
    const pq_expr *nulls = expr->args[!side];
    if (equality->op != PQ_OP_EQ || nulls->op != PQ_OP_AND || nulls->arg_count != 2) return NULL;
    for (size_t i = 0; i < 2; i++)
        if (tests_null(nulls->args[i], equality->args[0]) &&
            tests_null(nulls->args[!i], equality->args[1]))
            return equality;
    return NULL;
}

static pq_status simplify(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                          pq_error *err)
{
    *result = is_never_true(expr) ? pq_expr_boolean(false) : expr;
    if (expr->op == PQ_OP_NULL_SAFE_EQ && pq_expr_is_value(expr->args[1])) {
        if (pq_expr_is_boolean(expr->args[1], true))
            return simplify(self, arena, expr->args[0], result, err);
        return pq_expr_operator(arena, PQ_OP_EQ, expr->args, 2, result, err);
    }
    const pq_expr *equality = equality_or_nulls(expr);
    if (equality)
        return pq_expr_operator(arena, PQ_OP_NULL_SAFE_EQ, equality->args, 2, result, err);
    if (expr->op != PQ_OP_AND && expr->op != PQ_OP_OR && expr->op != PQ_OP_CASE) return PQ_OK;

    /* A FALSE keeps rows from the later operands of an AND, but a NULL does not. */
    size_t last_fallible = 0;
    for (size_t i = 0; expr->op == PQ_OP_AND && i < expr->arg_count; i++)
        if (expr->args[i]->can_fail) last_fallible = i;
    const pq_expr **args;
    bool changed = false;
    PQ_ARENA_ARRAY(args, arena, expr->arg_count, err);
    for (size_t i = 0; i < expr->arg_count; i++) {
        args[i] = expr->args[i];
        if (i >= last_fallible || pq_expr_is_null(args[i]))
            PQ_TRY(simplify(self, arena, args[i], &args[i], err));
        changed |= args[i] != expr->args[i];
    }
    return changed ? pq_expr_with_args(arena, expr, args, expr->arg_count, result, err) : PQ_OK;
}

const pq_rule pq_rule_simplify_predicates = {.name = "ReplaceNullWithFalseInPredicate",
                                             .predicate = simplify};
