/* CAST, TRY_CAST and the implicit casts. They are built by pq_expr_cast_as; only the functions
 * that are named after a type are found by name. */
#include "plan/blend.h"
#include "plan/functions/kernel.h"

static pq_status cast(pq_invocation *call)
{
    pq_vector input = call->args[0];
    const pq_type *type = call->expr->type;
    if (input.form == PQ_FLAT && pq_bits_count(call->live, 0, call->count) < call->count)
        PQ_TRY(pq_vector_restrict(&input, call->live, call->count, call->arena, call->err));
    return pq_vector_cast(&input, call->count, type, (pq_cast_mode)call->expr->function->variant,
                          call->arena, &call->result, call->err);
}

static bool cast_can_fail(const pq_expr *expr)
{
    const pq_expr *input = expr->args[0];
    /* A number or date has no bytes to allocate, so the cast of a literal can simply be tried. */
    if (input->op == PQ_OP_LITERAL && pq_type_storage(expr->type) < PQ_STORAGE_STRING &&
        input->type->id != PQ_TYPE_WIDE_DECIMAL) {
        pq_value value;
        pq_error ignored;
        return pq_value_cast(input->type, &input->value, expr->type,
                             (pq_cast_mode)expr->function->variant, &(pq_arena){0}, &value,
                             &ignored) != PQ_OK;
    }
    bool clamps = expr->function->variant == PQ_CAST_CLAMP &&
                  pq_storage_is_integer(pq_type_storage(input->type));
    return !clamps && pq_cast_can_fail(input->type, expr->type);
}

static const pq_function casts[] = {
    [PQ_EXPLICIT_CAST] =
        PQ_FUNCTION("cast", "X", cast, .op = PQ_OP_CAST, .can_fail = cast_can_fail),
    [PQ_EXPLICIT_TRY_CAST] = PQ_FUNCTION("try_cast", "X", cast, .op = PQ_OP_TRY_CAST,
                                         .flags = PQ_FN_GIVES_NULL, .variant = PQ_CAST_TRY),
    [PQ_IMPLICIT_CAST] = PQ_FUNCTION("cast", "X", cast, .op = PQ_OP_CAST, .flags = PQ_FN_IMPLICIT,
                                     .can_fail = cast_can_fail),
    [PQ_COMPARISON_CAST] = PQ_FUNCTION("cast", "X", cast, .op = PQ_OP_CAST, .flags = PQ_FN_IMPLICIT,
                                       .variant = PQ_CAST_CLAMP, .can_fail = cast_can_fail),
};

pq_status pq_expr_cast_as(pq_arena *arena, const pq_expr *expr, const pq_type *type,
                          pq_cast_kind kind, const pq_expr **result, pq_error *err)
{
    if (pq_type_equal(expr->type, type)) {
        *result = expr;
        return PQ_OK;
    }
    if (!pq_cast_exists(expr->type, type))
        return PQ_FAIL(err, PQ_USAGE, "%s cannot be cast to %s", pq_type_label(expr->type).text,
                       pq_type_label(type).text);
    /* Only a cast that may overflow needs clamping; the others equal their explicit forms. */
    if (kind == PQ_COMPARISON_CAST &&
        (pq_type_storage(expr->type) > PQ_STORAGE_INT128 || !pq_cast_can_fail(expr->type, type)))
        kind = PQ_IMPLICIT_CAST;
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, arena, 1, err);
    args[0] = expr;
    pq_expr draft = {
        .op = casts[kind].op, .type = type, .function = &casts[kind], .args = args, .arg_count = 1};
    return pq_expr_make(arena, &draft, result, err);
}

pq_status pq_expr_cast(pq_arena *arena, const pq_expr *expr, const pq_type *type,
                       const pq_expr **result, pq_error *err)
{
    return pq_expr_cast_as(arena, expr, type, PQ_EXPLICIT_CAST, result, err);
}

pq_status pq_expr_try_cast(pq_arena *arena, const pq_expr *expr, const pq_type *type,
                           const pq_expr **result, pq_error *err)
{
    return pq_expr_cast_as(arena, expr, type, PQ_EXPLICIT_TRY_CAST, result, err);
}

static pq_status resolve_as_cast(pq_binding *b)
{
    return pq_expr_cast(b->build.arena, b->args[0], b->type, &b->result, b->build.err);
}

#define CAST_TO(names, signature) PQ_FUNCTION(names, signature, NULL, .resolve = resolve_as_cast)

const pq_function pq_cast_functions[] = {
    CAST_TO("boolean", "X>B"),
    CAST_TO("int", "X>I"),
    CAST_TO("bigint", "X>L"),
    CAST_TO("double", "X>D"),
    CAST_TO("string", "X>S"),
    CAST_TO("date", "X>A"),
    CAST_TO("timestamp", "X>T"),
    CAST_TO("timestamp_seconds", "N>T"),
    {0},
};
