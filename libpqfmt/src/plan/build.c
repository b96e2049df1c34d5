#include "plan/build.h"

#include "plan/function.h"

static bool all_built(const pq_expr *const *args, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!args[i]) return false;
    return true;
}

const pq_expr *pq_build_call(const pq_builder *b, const char *name, const pq_expr *const *args,
                             size_t count)
{
    const pq_expr *result;
    pq_call call = {.name = name, .args = args, .arg_count = count};
    return all_built(args, count) && !pq_expr_call(b->arena, &call, &result, b->err) ? result
                                                                                     : NULL;
}

const pq_expr *pq_build_op(const pq_builder *b, pq_op op, const pq_expr *const *args, size_t count)
{
    const pq_expr *result;
    if (!all_built(args, count)) return NULL;
    return pq_expr_operator(b->arena, op, args, count, &result, b->err) ? NULL : result;
}

const pq_expr *pq_build_literal(const pq_builder *b, const pq_type *type, pq_value value)
{
    const pq_expr *result;
    return pq_expr_literal(b->arena, type, &value, &result, b->err) ? NULL : result;
}

const pq_expr *pq_build_int(const pq_builder *b, int32_t value)
{
    return pq_build_literal(b, pq_type_of(PQ_TYPE_INT32), (pq_value){.integer = value});
}

const pq_expr *pq_build_string(const pq_builder *b, pq_bytes value)
{
    return pq_build_literal(b, pq_type_of(PQ_TYPE_STRING), (pq_value){.bytes = value});
}

const pq_expr *pq_build_null(const pq_builder *b, const pq_type *type)
{
    return pq_build_literal(b, type, (pq_value){.is_null = true});
}

const pq_expr *pq_build_cast(const pq_builder *b, const pq_expr *expr, const pq_type *type)
{
    const pq_expr *result;
    if (!expr) return NULL;
    return pq_expr_cast_as(b->arena, expr, type, PQ_IMPLICIT_CAST, &result, b->err) ? NULL : result;
}

const pq_expr *pq_build_unless_null(const pq_builder *b, const pq_expr *operand, bool value)
{
    if (operand && !operand->nullable) return pq_expr_boolean(value);
    const pq_expr *test = PQ_BUILD_OP(b, value ? PQ_OP_IS_NOT_NULL : PQ_OP_IS_NULL, operand);
    const pq_expr *null = pq_build_null(b, pq_type_of(PQ_TYPE_BOOLEAN));
    return PQ_BUILD_OP(b, value ? PQ_OP_OR : PQ_OP_AND, test, null);
}
