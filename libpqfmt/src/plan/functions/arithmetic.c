/* The arithmetic operators. Overflow and division by zero are errors; decimals are typed as in
 * Spark. A vectorised loop is tried first, and a batch with an awkward value is done again row by
 * row. */
#include <math.h>

#include "plan/functions/decimal.h"
#include "plan/functions/kernel.h"
#include "vector/integers.h"
#include "vector/value_text.h"

typedef enum { ADD, SUBTRACT, MULTIPLY, DIVIDE, QUOTIENT, REMAINDER, POSITIVE_REMAINDER } operation;

/* A sum has overflowed if its sign differs from both operands'. */
#define SUM_LOOPS(bits, Unsigned)                                                                  \
    PQ_BINARY_LOOP(add_##bits, Unsigned, Unsigned, Unsigned,                                       \
                   (out[i] = a + b, awkward |= ((a ^ (a + b)) & (b ^ (a + b))) >> ((bits)-1)))     \
    PQ_BINARY_LOOP(subtract_##bits, Unsigned, Unsigned, Unsigned,                                  \
                   (out[i] = a - b, awkward |= ((a ^ b) & (a ^ (a - b))) >> ((bits)-1)))
#define REAL_LOOPS(Real)                                                                           \
    PQ_BINARY_LOOP(add_##Real, Real, Real, bool, out[i] = a + b)                                   \
    PQ_BINARY_LOOP(subtract_##Real, Real, Real, bool, out[i] = a - b)                              \
    PQ_BINARY_LOOP(multiply_##Real, Real, Real, bool, out[i] = a * b)
/* Not zero unless the value fits 32 signed bits, or 126, which 38 digits hold. */
#define EXCESS_32(value) (((uint64_t)(value) + ((uint64_t)1 << 31)) >> 32)
#define EXCESS_126(value) (((uint64_t)((value) >> 64) + ((uint64_t)1 << 61)) >> 62)

SUM_LOOPS(32, uint32_t)
SUM_LOOPS(64, uint64_t)
REAL_LOOPS(float)
REAL_LOOPS(double)
PQ_BINARY_LOOP(add_128, pq_uint128, pq_uint128, uint64_t,
               (out[i] = a + b, awkward |= EXCESS_126(a) | EXCESS_126(b)))
PQ_BINARY_LOOP(subtract_128, pq_uint128, pq_uint128, uint64_t,
               (out[i] = a - b, awkward |= EXCESS_126(a) | EXCESS_126(b)))
PQ_BINARY_LOOP(multiply_32, int32_t, uint32_t, uint64_t,
               (out[i] = (uint32_t)((int64_t)a * b), awkward |= EXCESS_32((int64_t)a * b)))
PQ_BINARY_LOOP(multiply_small_64, int64_t, int64_t, uint64_t,
               (out[i] = (int64_t)(int32_t)a * (int32_t)b, awkward |= EXCESS_32(a) | EXCESS_32(b)))
PQ_BINARY_LOOP(multiply_64, int64_t, int64_t, unsigned,
               awkward |= __builtin_mul_overflow(a, b, &out[i]))
PQ_BINARY_LOOP(add_64_to_128, int64_t, pq_int128, bool, out[i] = (pq_int128)a + b)
PQ_BINARY_LOOP(subtract_64_to_128, int64_t, pq_int128, bool, out[i] = (pq_int128)a - b)
PQ_BINARY_LOOP(multiply_64_to_128, int64_t, pq_int128, bool, out[i] = (pq_int128)a * b)
PQ_BINARY_LOOP(multiply_128, pq_int128, pq_int128, unsigned,
               (out[i] = (pq_int128)(int64_t)a * (int64_t)b,
                awkward |= (a != (int64_t)a) | (b != (int64_t)b)))
PQ_BINARY_LOOP(divide_double, double, double, uint64_t,
               (out[i] = a / b, awkward |= b == 0 ? UINT64_MAX : 0))
/* A double holds these quotients closely enough to truncate them rightly, and it divides in SIMD.
 */
PQ_BINARY_LOOP(remainder_32, int32_t, int32_t, unsigned, {
    unsigned unsafe = (unsigned)b + 1 <= 1;
    int32_t divisor = unsafe ? 1 : b;
    out[i] = a - (int32_t)((double)a / divisor) * divisor;
    awkward |= unsafe;
})
PQ_BINARY_LOOP(quotient_64, int64_t, int64_t, unsigned,
               (out[i] = a / (b > 0 ? b : 1), awkward |= b <= 0))
PQ_BINARY_LOOP(remainder_64, int64_t, int64_t, unsigned,
               (out[i] = a % (b > 0 ? b : 1), awkward |= b <= 0))

static operation operation_of(const pq_function *function)
{
    return (operation)function->variant;
}

static pq_status division_by_zero(const pq_invocation *call)
{
    return PQ_FAIL(call->err, PQ_BAD_DATA,
                   "division by zero; use try_divide or nullif(divisor, 0) to get NULL instead");
}

static pq_status overflow(const pq_invocation *call, const pq_value *a, const pq_value *b)
{
    char left[PQ_PUT_ROOM + 1];
    char right[PQ_PUT_ROOM + 1];
    *pq_put_value(left, call->args[0].type, a) = 0;
    *pq_put_value(right, call->args[1].type, b) = 0;
    pq_bytes name = pq_function_name(call->expr->function);
    return PQ_FAIL(call->err, PQ_BAD_DATA,
                   "%s %.*s %s overflows %s; cast an operand to a wider type", left, (int)name.size,
                   name.data, right, pq_type_label(call->expr->type).text);
}

/* For the last three operations both operands have one scale, and the divisor is not zero. */
static bool compute_exactly(operation op, pq_decimal a, pq_decimal b, pq_decimal *result)
{
    if (op <= SUBTRACT) return pq_decimal_add(a, b, op == SUBTRACT, result);
    if (op == MULTIPLY) return pq_decimal_multiply(a, b, result);
    if (op == DIVIDE) return pq_decimal_divide(a, b, result);
    if (a.digits == PQ_INT128_MIN) return false;
    result->digits = op == QUOTIENT ? a.digits / b.digits : a.digits % b.digits;
    if (op == POSITIVE_REMAINDER && result->digits < 0 && b.digits > 0) result->digits += b.digits;
    return true;
}

static pq_status exact_rows(pq_invocation *call)
{
    const pq_type *type = call->expr->type;
    const pq_vector *args = call->args;
    operation op = operation_of(call->expr->function);
    pq_storage storages[] = {pq_type_storage(args[0].type), pq_type_storage(args[1].type),
                             pq_type_storage(type)};
    pq_int128 least;
    pq_int128 greatest;
    pq_type_range(type, &least, &greatest);
    pq_clear_dead_rows(call);
    PQ_EACH_ROW(row, call->live, call->count) {
        pq_value a = pq_value_load(storages[0], args[0].values, pq_arg_slot(call, 0, row));
        pq_value b = pq_value_load(storages[1], args[1].values, pq_arg_slot(call, 1, row));
        if (op >= DIVIDE && !b.integer) return division_by_zero(call);
        pq_decimal result = {.scale = type->scale};
        bool fits = compute_exactly(op, (pq_decimal){a.integer, args[0].type->scale},
                                    (pq_decimal){b.integer, args[1].type->scale}, &result);
        if (!fits || result.digits < least || result.digits > greatest)
            return overflow(call, &a, &b);
        pq_value_store(storages[2], &(pq_value){.integer = result.digits}, call->out, row);
    }
    return PQ_OK;
}

/* Only the divisions come here. */
static pq_status real_rows(pq_invocation *call)
{
    operation op = operation_of(call->expr->function);
    pq_storage storage = pq_type_storage(call->expr->type);
    pq_clear_dead_rows(call);
    PQ_EACH_ROW(row, call->live, call->count) {
        double a = pq_value_load(storage, call->args[0].values, pq_arg_slot(call, 0, row)).real;
        double b = pq_value_load(storage, call->args[1].values, pq_arg_slot(call, 1, row)).real;
        if (b == 0) return division_by_zero(call);
        double result = op == DIVIDE ? a / b : fmod(a, b);
        if (op == POSITIVE_REMAINDER && result < 0) result = fmod(result + b, b);
        pq_value_store(storage, &(pq_value){.real = result}, call->out, row);
    }
    return PQ_OK;
}

static bool run_loop(const pq_invocation *call, const pq_vector *a, const pq_vector *b)
{
    static pq_binary_loop *const loops[PQ_STORAGE_STRING][POSITIVE_REMAINDER + 1] = {
        [PQ_STORAGE_INT32] = {add_32, subtract_32, multiply_32, NULL, NULL, remainder_32},
        [PQ_STORAGE_INT64] = {add_64, subtract_64, multiply_64, NULL, quotient_64, remainder_64},
        [PQ_STORAGE_INT128] = {add_128, subtract_128, multiply_128},
        [PQ_STORAGE_FLOAT] = {add_float, subtract_float, multiply_float},
        [PQ_STORAGE_DOUBLE] = {add_double, subtract_double, multiply_double, divide_double}};
    static pq_binary_loop *const widening_loops[] = {add_64_to_128, subtract_64_to_128,
                                                     multiply_64_to_128};
    const pq_type *type = call->expr->type;
    operation op = operation_of(call->expr->function);
    pq_binary_loop *loop = loops[pq_type_storage(a->type)][op];
    size_t width = pq_type_width(type);
    if (pq_type_width(a->type) != width) loop = op <= MULTIPLY ? widening_loops[op] : NULL;
    if (loop == multiply_64 && pq_run_binary_loop(call, multiply_small_64, a, b, width))
        return true;
    bool loop_sees_overflow = type->id != PQ_TYPE_INT8 && type->id != PQ_TYPE_INT16;
    return loop && loop_sees_overflow && pq_run_binary_loop(call, loop, a, b, width);
}

/* The type that operand `index` must have for a loop, which neither rescales nor rounds; or NULL.
 */
static const pq_type *aligned_type(const pq_invocation *call, size_t index)
{
    const pq_type *type = call->expr->type;
    const pq_type *left = call->args[0].type;
    const pq_type *right = call->args[1].type;
    bool multiplies = operation_of(call->expr->function) == MULTIPLY;
    if (type->scale !=
        (multiplies ? left->scale + right->scale : PQ_MAX(left->scale, right->scale)))
        return NULL;
    int widest = multiplies ? PQ_MAX(left->precision, right->precision) : type->precision - 1;
    int precision = widest > 18 ? PQ_MAX_DECIMAL_DIGITS : PQ_MIN(type->precision, 18);
    return pq_decimal_type(precision, multiplies ? call->args[index].type->scale : type->scale);
}

/* True if every dividend, once scaled, still fits the result, and so every quotient does. */
static bool divide_decimals(const pq_invocation *call)
{
    const pq_vector a = call->args[0];
    const pq_vector b = call->args[1];
    int places = call->expr->type->scale - a.type->scale + b.type->scale;
    if (places > PQ_MAX_DECIMAL_DIGITS) return false;
    const pq_storage storages[] = {pq_type_storage(a.type), pq_type_storage(b.type),
                                   pq_type_storage(call->expr->type)};
    const pq_int128 factor = pq_power_of_ten(places);
    const pq_int128 largest = (pq_power_of_ten(call->expr->type->precision) - 1) / factor;
    void *out = call->out;
    PQ_EACH_ROW(row, call->live, call->count) {
        pq_int128 dividend = pq_integer_load(storages[0], a.values, pq_vector_slot(&a, row));
        pq_int128 divisor = pq_integer_load(storages[1], b.values, pq_vector_slot(&b, row));
        if (dividend > largest || dividend < -largest || !divisor || divisor == PQ_INT128_MIN)
            return false;
        dividend *= divisor < 0 ? -factor : factor;
        pq_integer_store(
            storages[2],
            pq_divide_rounding(dividend, divisor < 0 ? -divisor : divisor, PQ_ROUND_HALF_UP), out,
            row);
    }
    return true;
}

static pq_status decimal_loop(pq_invocation *call, bool *done)
{
    pq_vector aligned[2];
    for (size_t i = 0; i < 2; i++) {
        const pq_type *type = aligned_type(call, i);
        if (!type) return PQ_OK;
        /* A clamped operand makes the loop give up. */
        PQ_TRY(pq_vector_cast(&call->args[i], call->count, type, PQ_CAST_CLAMP, call->arena,
                              &aligned[i], call->err));
    }
    *done = run_loop(call, &aligned[0], &aligned[1]);
    return PQ_OK;
}

static pq_status arithmetic(pq_invocation *call)
{
    bool done = false;
    operation op = operation_of(call->expr->function);
    bool is_decimal = call->args[0].type->id == PQ_TYPE_DECIMAL;
    if (is_decimal && op == DIVIDE) {
        pq_clear_dead_rows(call);
        done = divide_decimals(call);
    } else if (is_decimal && op < DIVIDE) {
        PQ_TRY(decimal_loop(call, &done));
    } else {
        done = run_loop(call, &call->args[0], &call->args[1]);
    }
    if (done) return PQ_OK;
    return pq_type_is_real(call->expr->type) ? real_rows(call) : exact_rows(call);
}

static bool arithmetic_can_fail(const pq_expr *expr)
{
    operation op = operation_of(expr->function);
    if (op >= DIVIDE) {
        const pq_expr *divisor = expr->args[1];
        if (divisor->op == PQ_OP_CAST && pq_type_is_numeric(divisor->args[0]->type) &&
            (divisor->function->flags & PQ_FN_IMPLICIT))
            divisor = divisor->args[0];
        if (!pq_expr_is_value(divisor)) return true;
        if (pq_type_is_real(divisor->type) ? divisor->value.real == 0 : divisor->value.integer <= 0)
            return true;
        if (op != DIVIDE) return op == QUOTIENT && expr->args[0]->type->id == PQ_TYPE_DECIMAL;
    }
    return pq_type_is_integer(expr->type) || expr->type->precision == PQ_MAX_DECIMAL_DIGITS;
}

static const pq_type *decimal_result(operation op, const pq_type *a, const pq_type *b)
{
    enum { FEWEST_PLACES = 6 };
    int whole = PQ_MAX(pq_whole_digits(a), pq_whole_digits(b)) + (op <= SUBTRACT);
    int scale = PQ_MAX(a->scale, b->scale);
    if (op == MULTIPLY) {
        whole = pq_whole_digits(a) + pq_whole_digits(b) + 1;
        scale = a->scale + b->scale;
    } else if (op == DIVIDE) {
        whole = pq_whole_digits(a) + b->scale;
        scale = PQ_MAX(FEWEST_PLACES, a->scale + b->precision + 1);
    }
    if (whole + scale > PQ_MAX_DECIMAL_DIGITS && op <= DIVIDE)
        scale = PQ_MAX(PQ_MAX_DECIMAL_DIGITS - whole, PQ_MIN(scale, FEWEST_PLACES));
    return pq_decimal_type(PQ_MIN(whole + scale, PQ_MAX_DECIMAL_DIGITS), scale);
}

/* Beside a decimal, an integer literal has just its own digits, and BIGINT has 20. */
static const pq_type *as_decimal(const pq_expr *expr)
{
    if (expr->type->id == PQ_TYPE_DECIMAL) return expr->type;
    if (!pq_expr_is_value(expr))
        return pq_decimal_type(pq_whole_digits(expr->type) + (expr->type->id == PQ_TYPE_INT64), 0);
    int digits = 1;
    for (pq_int128 rest = expr->value.integer / 10; rest; rest /= 10) digits++;
    return pq_decimal_type(digits, 0);
}

static pq_status resolve_decimal(pq_binding *b, operation op)
{
    for (size_t i = 0; i < 2; i++) PQ_TRY(pq_bind_cast(b, i, as_decimal(b->args[i])));
    int fewer_digits = PQ_MIN(pq_whole_digits(b->args[0]->type), pq_whole_digits(b->args[1]->type));
    b->type = decimal_result(op, b->args[0]->type, b->args[1]->type);
    for (size_t i = 0; i < 2 && op > DIVIDE; i++) PQ_TRY(pq_bind_cast(b, i, b->type));
    if (op == QUOTIENT) b->type = pq_type_of(PQ_TYPE_INT64);
    if (op == REMAINDER) b->type = pq_decimal_type(fewer_digits + b->type->scale, b->type->scale);
    return PQ_OK;
}

static pq_status resolve_numbers(pq_binding *b)
{
    operation op = operation_of(b->function);
    for (size_t i = 0; i < 2; i++) {
        const pq_type *type = b->args[i]->type;
        const pq_type *other = b->args[!i]->type;
        if (type->id == PQ_TYPE_NULL && pq_type_is_numeric(other))
            PQ_TRY(pq_bind_cast(b, i, other));
        if (pq_type_is_text(type) && pq_type_is_integer(other) && op != DIVIDE)
            PQ_TRY(pq_bind_letter(b, i, 'L'));
        PQ_TRY(pq_bind_letter(b, i, 'N'));
    }
    const pq_type *left = b->args[0]->type;
    const pq_type *right = b->args[1]->type;
    bool has_real = pq_type_is_real(left) || pq_type_is_real(right);
    if (!has_real && (left->id == PQ_TYPE_DECIMAL || right->id == PQ_TYPE_DECIMAL))
        return resolve_decimal(b, op);
    if (has_real && op == QUOTIENT) return pq_bind_mismatch(b);
    for (size_t i = 0; i < 2 && (op == DIVIDE || op == QUOTIENT); i++)
        PQ_TRY(pq_bind_letter(b, i, op == DIVIDE ? 'D' : 'L'));
    return pq_bind_common(b, NULL);
}

static bool is_temporal(const pq_expr *expr)
{
    return pq_type_is_calendar(expr->type) || expr->type->id == PQ_TYPE_INTERVAL;
}

static pq_status resolve_arithmetic(pq_binding *b)
{
    if (b->count == 1 && operation_of(b->function) == SUBTRACT)
        return pq_bind_as(b, PQ_BUILD_OP(&b->build, PQ_OP_NEGATE, b->args[0]));
    if (b->count == 1) {
        if (b->args[0]->type->id != PQ_TYPE_INTERVAL) PQ_TRY(pq_bind_letter(b, 0, 'N'));
        return pq_bind_as(b, b->args[0]);
    }
    return is_temporal(b->args[0]) || is_temporal(b->args[1]) ? pq_resolve_time_arithmetic(b)
                                                              : resolve_numbers(b);
}

static pq_status resolve_try_divide(pq_binding *b)
{
    const pq_expr *divisor =
        PQ_BUILD_CALL(&b->build, "nullif", b->args[1], pq_build_int(&b->build, 0));
    if (pq_expr_is_value(b->args[1]) && b->args[1]->value.integer &&
        pq_type_is_exact(b->args[1]->type))
        divisor = b->args[1]; /* A literal keeps its own digits. */
    return pq_bind_as(b, PQ_BUILD_OP(&b->build, PQ_OP_DIVIDE, b->args[0], divisor));
}

#define OPERATOR(names, signature, operation_, ...)                                                \
    PQ_FUNCTION(names, signature, arithmetic, .variant = (operation_),                             \
                .resolve = resolve_arithmetic, .can_fail = arithmetic_can_fail, __VA_ARGS__)

const pq_function pq_arithmetic_functions[] = {
    OPERATOR("+", "Xx", ADD, .flags = PQ_FN_INFIX, .op = PQ_OP_ADD),
    OPERATOR("-", "Xx", SUBTRACT, .flags = PQ_FN_INFIX, .op = PQ_OP_SUBTRACT),
    OPERATOR("*", "XX", MULTIPLY, .flags = PQ_FN_INFIX, .op = PQ_OP_MULTIPLY),
    OPERATOR("/", "XX", DIVIDE, .flags = PQ_FN_INFIX, .op = PQ_OP_DIVIDE),
    OPERATOR("div", "XX", QUOTIENT, .flags = PQ_FN_INFIX),
    OPERATOR("%", "XX", REMAINDER, .flags = PQ_FN_INFIX),
    OPERATOR("mod", "XX", REMAINDER, .flags = 0),
    OPERATOR("pmod", "XX", POSITIVE_REMAINDER, .flags = 0),
    PQ_FUNCTION("try_divide", "XX", NULL, .resolve = resolve_try_divide),
    {0},
};
