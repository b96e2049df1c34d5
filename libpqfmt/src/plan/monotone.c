#include "plan/monotone.h"

#include <math.h>

#include "plan/evaluate.h"
#include "plan/function.h"

/* Each value of an IN list costs two searches, and becomes a range of its own. */
enum { LONGEST_INVERTED_LIST = 64 };

/* 0 for zero, NaN and the infinities. */
static int sign_of(const pq_expr *literal)
{
    if (!pq_type_is_real(literal->type))
        return (literal->value.integer > 0) - (literal->value.integer < 0);
    return isfinite(literal->value.real) ? (literal->value.real > 0) - (literal->value.real < 0)
                                         : 0;
}

/* 1 if the call rises with argument `index`, -1 if it falls, and 0 if neither is sure. */
static int slope_of(const pq_expr *call, size_t index)
{
    switch (call->op) {
    case PQ_OP_CAST:
        return call->type->id != PQ_TYPE_BOOLEAN &&
               (call->type->id != PQ_TYPE_TIME || call->args[0]->type->id == PQ_TYPE_TIME);
    case PQ_OP_NEGATE: return -1;
    case PQ_OP_ADD: return sign_of(call->args[!index]) != 0;
    case PQ_OP_SUBTRACT: return sign_of(call->args[!index]) == 0 ? 0 : index ? -1 : 1;
    case PQ_OP_MULTIPLY: return sign_of(call->args[!index]);
    case PQ_OP_DIVIDE: return index ? 0 : sign_of(call->args[1]);
    case PQ_OP_FUNCTION:
        return ((call->function->flags & PQ_FN_RISES_WITH_FIRST) && index == 0) ||
               ((call->function->flags & PQ_FN_RISES_WITH_LAST) && index + 1 == call->arg_count);
    default: return 0;
    }
}

static bool has_numeric_order(const pq_type *type)
{
    return pq_type_storage(type) < PQ_STORAGE_STRING && pq_type_is_orderable(type) &&
           type->id != PQ_TYPE_NULL;
}

static const pq_expr *follow_chain(const pq_expr *expr, int *slope)
{
    bool has_fallen = false;
    for (*slope = 1; has_numeric_order(expr->type);) {
        /* NaN stays greatest when the other numbers change places. */
        if (pq_expr_is_stored(expr)) return has_fallen && pq_type_is_real(expr->type) ? NULL : expr;
        size_t varying = 0;
        size_t index = 0;
        for (size_t i = 0; i < expr->arg_count; i++) {
            if (pq_expr_is_value(expr->args[i])) continue;
            varying++;
            index = i;
        }
        int step = varying == 1 ? slope_of(expr, index) : 0;
        if (!step) break;
        has_fallen |= step < 0;
        *slope *= step;
        expr = expr->args[index];
    }
    return NULL;
}

const pq_expr *pq_monotone_source(const pq_expr *expr)
{
    int slope;
    const pq_expr *source = follow_chain(expr, &slope);
    return source == expr ? NULL : source;
}

/* The source's values are numbered in order by keys, from `least` to `greatest`. */
typedef struct {
    pq_builder build;
    const pq_expr *source;
    const pq_type *result_type;
    int slope;
    pq_evaluator *evaluator;
    pq_int128 least, greatest;
} search;

enum { FLOAT_NAN_KEY = 0x7F800001 };

static pq_value value_of_key(const search *s, pq_int128 key)
{
    switch (pq_type_storage(s->source->type)) {
    case PQ_STORAGE_DOUBLE: return (pq_value){.real = pq_real_of_key((int64_t)key)};
    case PQ_STORAGE_FLOAT: {
        float real;
        pq_store32(&real, key < 0 ? (uint32_t)-key | 1U << 31 : (uint32_t)key);
        return (pq_value){.real = real};
    }
    default: return (pq_value){.integer = key};
    }
}

static void find_domain(search *s)
{
    if (pq_type_is_real(s->source->type)) {
        s->greatest = s->source->type->id == PQ_TYPE_DOUBLE ? pq_real_key(NAN) : FLOAT_NAN_KEY;
        s->least = 1 - s->greatest;
    } else {
        pq_type_range(s->source->type, &s->least, &s->greatest);
    }
}

static pq_status evaluate_at(const search *s, pq_int128 key, pq_value *result, bool *fails)
{
    _Alignas(16) uint8_t item[sizeof(pq_int128) + PQ_PADDING] = {0};
    pq_value value = value_of_key(s, key);
    pq_value_store(pq_type_storage(s->source->type), &value, item, 0);
    pq_vector input = {.type = s->source->type, .form = PQ_CONSTANT, .values = item};
    pq_vector output;
    pq_status status = pq_evaluate(s->evaluator, &(pq_batch){&input, 1}, &output, s->build.err);
    if (status == PQ_OK) *result = pq_vector_get(&output, 0);
    *fails = status == PQ_BAD_DATA;
    return *fails ? PQ_OK : status;
}

/* The first key whose result lies, in the direction of the slope, at or past `target` (`beyond` is
 * 0) or past it (1); or one more than the greatest. The function works at key 0, so a failure is an
 * overflow towards that key's end. With no target, all results that do not fail tie. */
static pq_status first_key(const search *s, const pq_value *target, int beyond, pq_int128 *first)
{
    pq_int128 low = s->least;
    pq_int128 high = s->greatest + 1;
    while (low < high) {
        pq_int128 middle = low + (pq_int128)(((pq_uint128)high - (pq_uint128)low) / 2);
        pq_value result;
        bool fails;
        PQ_TRY(evaluate_at(s, middle, &result, &fails));
        int order =
            fails    ? (middle > 0 ? 1 : -1)
            : target ? s->slope * pq_value_compare(pq_type_storage(s->result_type), &result, target)
                     : 0;
        if (order >= beyond)
            high = middle;
        else
            low = middle + 1;
    }
    *first = low;
    return PQ_OK;
}

static const pq_expr *compare_with_key(const search *s, pq_op op, pq_int128 key)
{
    if ((op == PQ_OP_GE || op == PQ_OP_LT) && (key <= s->least || key > s->greatest))
        return pq_build_unless_null(&s->build, s->source, (key <= s->least) == (op == PQ_OP_GE));
    return PQ_BUILD_OP(&s->build, op, s->source,
                       pq_build_literal(&s->build, s->source->type, value_of_key(s, key)));
}

/* Whether the source is within `first` up to `end`, or else outside it. */
static const pq_expr *test_keys(const search *s, pq_int128 first, pq_int128 end, bool inside)
{
    if (first == end) return pq_build_unless_null(&s->build, s->source, !inside);
    if (first + 1 == end) return compare_with_key(s, inside ? PQ_OP_EQ : PQ_OP_NE, first);
    const pq_expr *lower = compare_with_key(s, inside ? PQ_OP_GE : PQ_OP_LT, first);
    const pq_expr *upper = compare_with_key(s, inside ? PQ_OP_LT : PQ_OP_GE, end);
    if (first == s->least || end > s->greatest) return first == s->least ? upper : lower;
    return PQ_BUILD_OP(&s->build, inside ? PQ_OP_AND : PQ_OP_OR, lower, upper);
}

static pq_status invert_comparison(const search *s, pq_op op, const pq_expr *literal,
                                   const pq_expr **test)
{
    if (literal->value.is_null)
        return pq_expr_null(s->build.arena, pq_type_of(PQ_TYPE_BOOLEAN), test, s->build.err);
    if (s->slope < 0) op = pq_op_mirror(op);
    pq_int128 first;
    PQ_TRY(first_key(s, &literal->value, op == PQ_OP_GT || op == PQ_OP_LE, &first));
    if (op != PQ_OP_EQ && op != PQ_OP_NE)
        return pq_built(
            &s->build,
            compare_with_key(s, op == PQ_OP_GT || op == PQ_OP_GE ? PQ_OP_GE : PQ_OP_LT, first),
            test);
    pq_int128 end;
    PQ_TRY(first_key(s, &literal->value, 1, &end));
    return pq_built(&s->build, test_keys(s, first, end, op == PQ_OP_EQ), test);
}

static pq_status find_failures(const search *s, const pq_expr **failures)
{
    pq_value result;
    bool low_fails;
    bool high_fails;
    pq_int128 first = s->least;
    pq_int128 end = s->greatest + 1;
    PQ_TRY(evaluate_at(s, s->least, &result, &low_fails));
    PQ_TRY(evaluate_at(s, s->greatest, &result, &high_fails));
    if (low_fails) PQ_TRY(first_key(s, NULL, 0, &first));
    if (high_fails) PQ_TRY(first_key(s, NULL, 1, &end));
    return low_fails || high_fails ? pq_built(&s->build, test_keys(s, first, end, false), failures)
                                   : PQ_OK;
}

static pq_status invert(const search *s, const pq_expr *predicate, pq_inverse *inverse)
{
    pq_value result;
    bool fails;
    PQ_TRY(evaluate_at(s, 0, &result, &fails));
    if (fails) return PQ_OK;
    size_t count = predicate->arg_count - 1;
    const pq_expr **tests;
    PQ_ARENA_ARRAY(tests, s->build.arena, count, s->build.err);
    for (size_t i = 0; i < count; i++)
        PQ_TRY(invert_comparison(s, predicate->op == PQ_OP_IN ? PQ_OP_EQ : predicate->op,
                                 predicate->args[i + 1], &tests[i]));
    PQ_TRY(pq_built(&s->build, pq_build_op(&s->build, PQ_OP_OR, tests, count), &inverse->test));
    inverse->source = s->source;
    /* A date overflows only far outside the calendar, where the test's answer is still right. */
    if (!predicate->can_fail || pq_type_is_calendar(s->source->type)) return PQ_OK;
    return find_failures(s, &inverse->failures);
}

static pq_status stand_in_for_source(void *column, pq_arena *arena, const pq_expr *expr,
                                     const pq_expr **result, pq_error *err)
{
    (void)arena, (void)err;
    if (pq_expr_is_stored(expr)) *result = column;
    return PQ_OK;
}

pq_status pq_expr_invert(pq_arena *arena, const pq_expr *predicate, pq_inverse *inverse,
                         pq_error *err)
{
    *inverse = (pq_inverse){0};
    if (!pq_op_is_comparison(predicate->op) && predicate->op != PQ_OP_IN) return PQ_OK;
    if (predicate->arg_count > 1 + LONGEST_INVERTED_LIST || !pq_expr_tests_literals(predicate))
        return PQ_OK;
    const pq_expr *function = predicate->args[0];
    search s = {.build = {arena, err}, .result_type = function->type};
    s.source = follow_chain(function, &s.slope);
    if (!s.source || s.source == function) return PQ_OK;
    find_domain(&s);

    const pq_expr *column;
    const pq_program *program;
    PQ_TRY(pq_expr_column(arena, 0, "", s.source->type, true, &column, err));
    PQ_TRY(
        pq_expr_rewrite_down(arena, function, stand_in_for_source, (void *)column, &function, err));
    PQ_TRY(pq_program_compile(arena, &function, 1, &column->column.id, 1, &program, err));
    PQ_TRY(pq_evaluator_new(arena->context, program, &s.evaluator, err));
    pq_status status = invert(&s, predicate, inverse);
    pq_evaluator_free(s.evaluator);
    return status;
}
