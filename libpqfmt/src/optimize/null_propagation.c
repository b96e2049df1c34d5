/* Uses what is known about NULLs:
 *
 *     a + NULL              NULL             coalesce(NULL, a, 1, b)     coalesce(a, 1)
 *     a <=> NULL            isnull(a)        isnull(upper(s))            isnull(s) */
#include "optimize/expr_rules.h"
#include "plan/function.h"

/* Whether a NULL argument makes the call NULL. */
static bool is_strict(const pq_expr *expr)
{
    bool is_lazy_or_aggregate = !expr->function || !expr->function->kernel;
    return !is_lazy_or_aggregate && expr->op != PQ_OP_IN &&
           !(expr->function->flags & PQ_FN_TAKES_NULL);
}

/* The one argument that is NULL exactly when the call is, or else NULL. */
static const pq_expr *null_source(const pq_expr *call)
{
    if (!is_strict(call) || call->can_fail || (call->function->flags & PQ_FN_GIVES_NULL))
        return NULL;
    const pq_expr *source = NULL;
    for (size_t i = 0; i < call->arg_count; i++) {
        if (!call->args[i]->nullable) continue;
        if (source) return NULL;
        source = call->args[i];
    }
    return source;
}

static pq_status simplify_null_test(const pq_builder *b, const pq_expr *test,
                                    const pq_expr **result)
{
    const pq_expr *operand = test->args[0];
    if (!operand->nullable)
        return pq_built(b, pq_expr_boolean(test->op == PQ_OP_IS_NOT_NULL), result);
    for (const pq_expr *source; (source = null_source(operand));) operand = source;
    return operand == test->args[0] ? PQ_OK
                                    : pq_expr_unary(b->arena, test->op, operand, result, b->err);
}

static pq_status simplify_coalesce(const pq_builder *b, const pq_expr *expr, const pq_expr **result)
{
    pq_expr_list kept = {0};
    for (size_t i = 0; i < expr->arg_count; i++) {
        if (!pq_expr_is_null(expr->args[i]))
            PQ_TRY(pq_expr_list_add(b->arena, &kept, expr->args[i], b->err));
        if (!expr->args[i]->nullable) break;
    }
    if (kept.all.count <= 1) *result = kept.all.count ? kept.all.items[0] : expr->args[0];
    if (kept.all.count <= 1 || kept.all.count == expr->arg_count) return PQ_OK;
    return pq_expr_with_args(b->arena, expr, kept.all.items, kept.all.count, result, b->err);
}

static pq_status propagate(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                           pq_error *err)
{
    (void)self;
    const pq_builder b = {arena, err};
    if (expr->op == PQ_OP_IS_NULL || expr->op == PQ_OP_IS_NOT_NULL)
        return simplify_null_test(&b, expr, result);
    if (expr->op == PQ_OP_COALESCE) return simplify_coalesce(&b, expr, result);
    size_t deciding =
        is_strict(expr) || expr->op == PQ_OP_NULL_SAFE_EQ ? expr->arg_count : expr->op == PQ_OP_IN;
    for (size_t i = 0; i < deciding; i++) {
        if (!pq_expr_is_null(expr->args[i])) continue;
        if (expr->op == PQ_OP_NULL_SAFE_EQ)
            return pq_expr_unary(arena, PQ_OP_IS_NULL, expr->args[!i], result, err);
        return pq_expr_null(arena, expr->type, result, err);
    }
    return PQ_OK;
}

const pq_rule pq_rule_null_propagation = {.name = "NullPropagation", .expr = propagate};
