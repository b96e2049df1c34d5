/* Tests a column itself rather than a cast or function of it, so that statistics apply:
 *
 *     cast(tiny as int) IN (7, 300)        tiny IN (7)
 *     cast(i as decimal) > 1.5             i >= 2
 *     date(ts) = DATE '2024-02-29'         ts >= 2024-02-29 00:00:00 AND ts < 2024-03-01 00:00:00
 *
 * A function that may overflow stays, to raise its error; plan/pushdown.c still skips by it. */
#include "optimize/expr_rules.h"
#include "plan/build.h"
#include "plan/monotone.h"
#include "vector/cast.h"

/* The literal of the narrower type that a lossless cast turns into this one, or else NULL. */
static pq_status narrow_literal(pq_arena *arena, const pq_expr *literal, const pq_type *type,
                                const pq_expr **result, pq_error *err)
{
    pq_value narrow;
    pq_value again;
    *result = NULL;
    PQ_TRY(pq_value_cast(literal->type, &literal->value, type, PQ_CAST_TRY, arena, &narrow, err));
    PQ_TRY(pq_value_cast(type, &narrow, literal->type, PQ_CAST_TRY, arena, &again, err));
    bool survives = literal->value.is_null ||
                    (!again.is_null && pq_value_compare(pq_type_storage(literal->type), &again,
                                                        &literal->value) == 0);
    return survives ? pq_expr_literal(arena, type, &narrow, result, err) : PQ_OK;
}

static pq_status unwrap_lossless_cast(const pq_builder *b, const pq_expr *test,
                                      const pq_expr **result)
{
    const pq_expr *operand = test->args[0]->args[0];
    const pq_expr **args;
    size_t count = 1;
    PQ_ARENA_ARRAY(args, b->arena, test->arg_count, b->err);
    args[0] = operand;
    for (size_t i = 1; i < test->arg_count; i++) {
        PQ_TRY(narrow_literal(b->arena, test->args[i], operand->type, &args[count], b->err));
        count += args[count] != NULL;
    }
    if (count > 1) return pq_expr_with_args(b->arena, test, args, count, result, b->err);
    if (test->op == PQ_OP_NULL_SAFE_EQ) return pq_built(b, pq_expr_boolean(false), result);
    return test->op == PQ_OP_IN ? pq_built(b, pq_build_unless_null(b, operand, false), result)
                                : PQ_OK;
}

static bool is_lossless_cast(const pq_expr *expr)
{
    if (expr->op != PQ_OP_CAST || pq_type_is_nested(expr->type)) return false;
    const pq_type *from = expr->args[0]->type;
    return pq_type_is_orderable(from) && pq_cast_is_lossless(from, expr->type) &&
           pq_cast_exists(expr->type, from);
}

static pq_status unwrap(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                        pq_error *err)
{
    (void)self;
    if (expr->op < PQ_OP_EQ || expr->op > PQ_OP_IN || !pq_expr_tests_literals(expr)) return PQ_OK;
    if (is_lossless_cast(expr->args[0]))
        PQ_TRY(unwrap_lossless_cast(&(pq_builder){arena, err}, expr, result));
    const pq_expr *source = *result == expr ? pq_monotone_source(expr->args[0]) : NULL;
    if (!source || (expr->can_fail && !pq_type_is_calendar(source->type))) return PQ_OK;
    pq_inverse inverse;
    PQ_TRY(pq_expr_invert(arena, expr, &inverse, err));
    if (inverse.source) *result = inverse.test;
    return PQ_OK;
}

const pq_rule pq_rule_unwrap_functions = {.name = "UnwrapCastInBinaryComparison", .expr = unwrap};
