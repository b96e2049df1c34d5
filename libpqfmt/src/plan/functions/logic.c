/* Logic and conditionals. Those without a kernel are lazy, and are run by plan/evaluate.c. */
#include "plan/functions/kernel.h"

static pq_status resolve_junction(pq_binding *b)
{
    pq_op op = b->function->op;
    size_t count = 0;
    for (size_t i = 0; i < b->count; i++) {
        PQ_TRY(pq_expr_predicate(b->build.arena, b->args[i], &b->args[i], b->build.err));
        count += b->args[i]->op == op ? b->args[i]->arg_count : 1;
    }
    if (b->count <= 1)
        return pq_bind_as(b, b->count ? b->args[0] : pq_expr_boolean(op == PQ_OP_AND));
    if (count == b->count) return PQ_OK;
    const pq_expr **operands;
    PQ_ARENA_ARRAY(operands, b->build.arena, count, b->build.err);
    count = 0;
    for (size_t i = 0; i < b->count; i++) {
        const pq_expr *arg = b->args[i];
        if (arg->op != op) operands[count++] = arg;
        for (size_t j = 0; arg->op == op && j < arg->arg_count; j++)
            operands[count++] = arg->args[j];
    }
    b->args = operands;
    b->count = count;
    return PQ_OK;
}

static pq_status invert(pq_invocation *call)
{
    const uint8_t *restrict in = call->args[0].values;
    uint8_t *restrict out = call->out;
    for (size_t i = 0, count = call->count; i < count; i++) out[i] = ~in[i] & 1;
    return PQ_OK;
}

static bool is_case_result(size_t index, size_t count)
{
    return index % 2 || index + 1 == count;
}

static pq_status resolve_case(pq_binding *b)
{
    if (b->count % 2 == 0)
        PQ_TRY(pq_expr_null(b->build.arena, pq_type_of(PQ_TYPE_NULL), &b->args[b->count++],
                            b->build.err));
    for (size_t i = 0; i + 1 < b->count; i += 2)
        PQ_TRY(pq_expr_predicate(b->build.arena, b->args[i], &b->args[i], b->build.err));
    return pq_bind_common(b, is_case_result);
}

static pq_status resolve_coalesce(pq_binding *b)
{
    return pq_bind_common(b, NULL);
}

static pq_status resolve_nvl2(pq_binding *b)
{
    const pq_expr *test = PQ_BUILD_OP(&b->build, PQ_OP_IS_NOT_NULL, b->args[0]);
    return pq_bind_as(b, PQ_BUILD_OP(&b->build, PQ_OP_CASE, test, b->args[1], b->args[2]));
}

static pq_status resolve_truth_test(pq_binding *b)
{
    const pq_expr *truth = pq_expr_boolean(b->function->variant);
    return pq_bind_as(b, PQ_BUILD_OP(&b->build, PQ_OP_NULL_SAFE_EQ, b->args[0], truth));
}

static pq_status resolve_typeof(pq_binding *b)
{
    pq_buffer text = {.context = b->build.arena->context};
    pq_status status = pq_type_format(b->args[0]->type, &text, b->build.err);
    if (status == PQ_OK) status = pq_bind_as(b, pq_build_string(&b->build, pq_buffer_bytes(&text)));
    pq_buffer_free(&text);
    return status;
}

pq_status pq_expr_or_true_on_error(pq_arena *arena, const pq_expr *predicate,
                                   const pq_expr **result, pq_error *err)
{
    static const pq_function function = PQ_FUNCTION(
        "true_on_error", "B>B", NULL, .op = PQ_OP_TRUE_ON_ERROR, .flags = PQ_FN_TAKES_NULL);
    const pq_expr draft = {.op = function.op, .type = predicate->type, .function = &function};
    return pq_expr_with_args(arena, &draft, &predicate, 1, result, err);
}

const pq_function pq_logic_functions[] = {
    PQ_FUNCTION("AND", "x*>B", NULL, .op = PQ_OP_AND, .flags = PQ_FN_INFIX,
                .resolve = resolve_junction),
    PQ_FUNCTION("OR", "x*>B", NULL, .op = PQ_OP_OR, .flags = PQ_FN_INFIX,
                .resolve = resolve_junction),
    PQ_FUNCTION("not", "B>B", invert, .op = PQ_OP_NOT),
    PQ_FUNCTION("isnull", "X>B", NULL, .op = PQ_OP_IS_NULL, .flags = PQ_FN_NEVER_NULL),
    PQ_FUNCTION("isnotnull", "X>B", NULL, .op = PQ_OP_IS_NOT_NULL, .flags = PQ_FN_NEVER_NULL),
    PQ_FUNCTION("istrue", "B", NULL, .variant = true, .resolve = resolve_truth_test),
    PQ_FUNCTION("isfalse", "B", NULL, .variant = false, .resolve = resolve_truth_test),
    PQ_FUNCTION("case", "XX*", NULL, .op = PQ_OP_CASE, .resolve = resolve_case),
    PQ_FUNCTION("if iff", "XXX", NULL, .op = PQ_OP_CASE, .resolve = resolve_case),
    PQ_FUNCTION("coalesce", "X*", NULL, .op = PQ_OP_COALESCE, .resolve = resolve_coalesce),
    PQ_FUNCTION("nvl ifnull", "XX", NULL, .op = PQ_OP_COALESCE, .resolve = resolve_coalesce),

    PQ_FUNCTION("nvl2", "XXX", NULL, .resolve = resolve_nvl2),
    PQ_FUNCTION("typeof", "X", NULL, .resolve = resolve_typeof),
    {0},
};
