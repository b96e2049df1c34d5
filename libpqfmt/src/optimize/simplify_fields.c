/* Takes a field straight from the struct that is being made, so that filters on it reach the scan
 * and the other fields are not read.
 *
 *     named_struct('a', x, 'b', y).a    =>    x */
#include "optimize/expr_rules.h"
#include "plan/function.h"

static pq_status simplify(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                          pq_error *err)
{
    (void)self, (void)arena, (void)err;
    if (expr->op == PQ_OP_FIELD && pq_expr_calls(expr->args[0], "named_struct"))
        *result = expr->args[0]->args[2 * expr->field + 1];
    return PQ_OK;
}

const pq_rule pq_rule_simplify_fields = {.name = "SimplifyExtractValueOps", .expr = simplify};
