/* Functions of numbers. */
#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "plan/functions/kernel.h"
#include "vector/cast_plan.h"
#include "vector/hash.h"

static pq_value first_value(const pq_invocation *call, size_t row)
{
    return pq_value_load(pq_type_storage(call->args[0].type), call->args[0].values,
                         pq_arg_slot(call, 0, row));
}

static pq_status give_real(pq_invocation *call, size_t row, double real)
{
    if (call->expr->type->id == PQ_TYPE_FLOAT)
        PQ_OUT(float, call, row) = (float)real;
    else
        PQ_OUT(double, call, row) = real;
    return PQ_OK;
}

typedef struct {
    pq_int128 least, greatest;
    pq_storage storage;
} exact_range;

static pq_status prepare_range(const pq_expr *expr, pq_arena *arena, const void **prepared,
                               pq_error *err)
{
    exact_range *range;
    PQ_ARENA_NEW(range, arena, 1, err);
    range->storage = pq_type_storage(expr->type);
    if (pq_type_is_exact(expr->type)) pq_type_range(expr->type, &range->least, &range->greatest);
    *prepared = range;
    return PQ_OK;
}

/* For a function that is prepared by prepare_range. */
static pq_status give_exact(pq_invocation *call, size_t row, pq_int128 value)
{
    const exact_range *range = call->prepared;
    pq_value_store(range->storage, &(pq_value){.integer = value}, call->out, row);
    return value >= range->least && value <= range->greatest ? PQ_OK : pq_result_overflows(call);
}

static bool result_is_integer(const pq_expr *expr)
{
    return pq_type_is_integer(expr->type);
}

enum { NEGATE, ABSOLUTE };

static pq_status change_sign_row(pq_invocation *call, size_t row)
{
    pq_value value = first_value(call, row);
    bool negates = call->expr->function->variant == NEGATE;
    if (pq_type_is_real(call->expr->type))
        return give_real(call, row, negates ? -value.real : fabs(value.real));
    return give_exact(call, row,
                      negates || value.integer < 0 ? (pq_int128)(0 - (pq_uint128)value.integer)
                                                   : value.integer);
}
PQ_ROW_KERNEL(change_sign)

static pq_status resolve_negate(pq_binding *b)
{
    if (b->args[0]->type->id == PQ_TYPE_INTERVAL)
        return pq_bind_as(
            b, PQ_BUILD_OP(&b->build, PQ_OP_MULTIPLY, b->args[0], pq_build_int(&b->build, -1)));
    PQ_TRY(pq_bind_letter(b, 0, 'N'));
    b->type = b->args[0]->type;
    return PQ_OK;
}

/* Rounds the number as it prints, half away from zero, so 1.005 goes to 1.01. */
static pq_status round_real(pq_invocation *call, double real, int places, double *result)
{
    enum { EXACT_POWERS_OF_TEN = 22 };
    double factor = abs(places) <= PQ_MAX_DECIMAL_DIGITS ? (double)pq_power_of_ten(abs(places))
                                                         : pow(10, abs(places));
    double scaled = places < 0 ? real / factor : real * factor;
    *result = real;
    if (!(fabs(scaled) < 0x1p56)) return PQ_OK;
    double whole = round(scaled);
    bool near_tie = 0.5 - fabs(scaled - whole) <= fabs(scaled) * 0x1p-50;
    if (places <= 0 || places > PQ_MAX_DECIMAL_DIGITS ||
        (!near_tie && places <= EXACT_POWERS_OF_TEN)) {
        *result = whole == 0 ? 0 : places < 0 ? whole * factor : whole / factor;
        return PQ_OK;
    }
    const pq_type *binary = pq_type_of(PQ_TYPE_DOUBLE);
    const pq_type *decimal = pq_decimal_type(PQ_MAX_DECIMAL_DIGITS, places);
    pq_value value = {.real = real};
    PQ_TRY(pq_value_cast(binary, &value, decimal, PQ_CAST_STRICT, call->arena, &value, call->err));
    PQ_TRY(pq_value_cast(decimal, &value, binary, PQ_CAST_STRICT, call->arena, &value, call->err));
    *result = value.real;
    return PQ_OK;
}

static int places_of(const pq_expr *const *args, size_t count)
{
    enum { BEYOND_ANY_DOUBLE = 400 };
    return count > 1
               ? (int)PQ_MAX(PQ_MIN(args[1]->value.integer, BEYOND_ANY_DOUBLE), -BEYOND_ANY_DOUBLE)
               : 0;
}

static pq_status round_half_up_row(pq_invocation *call, size_t row)
{
    pq_value value = first_value(call, row);
    int places = places_of(call->expr->args, call->expr->arg_count);
    if (pq_type_is_real(call->expr->type)) {
        PQ_TRY(round_real(call, value.real, places, &value.real));
        return give_real(call, row, value.real);
    }
    int dropped = call->args[0].type->scale - places;
    if (dropped <= 0) return give_exact(call, row, value.integer);
    if (dropped > PQ_MAX_DECIMAL_DIGITS) return give_exact(call, row, 0);
    pq_cast_plan plan = {.divisor = pq_power_of_ten(dropped), .rounding = PQ_ROUND_HALF_UP};
    (void)pq_cast_scale(&plan, value.integer, &value.integer);
    if (places < 0 &&
        __builtin_mul_overflow(value.integer, pq_power_of_ten(-places), &value.integer))
        return pq_result_overflows(call);
    return give_exact(call, row, value.integer);
}
PQ_ROW_KERNEL(round_half_up)

static bool round_can_fail(const pq_expr *expr)
{
    return pq_type_is_exact(expr->type) && places_of(expr->args, expr->arg_count) < 0;
}

static pq_status resolve_round(pq_binding *b)
{
    if (b->count > 1) PQ_TRY(pq_bind_literal(b, 1));
    if (b->type->id != PQ_TYPE_DECIMAL) return PQ_OK;
    int places = places_of(b->args, b->count);
    int scale = PQ_MAX(PQ_MIN(b->type->scale, places), 0);
    int precision = PQ_MAX(pq_whole_digits(b->type), -places) + 1 + scale;
    b->type = pq_decimal_type(PQ_MIN(precision, PQ_MAX_DECIMAL_DIGITS), scale);
    return PQ_OK;
}

enum { FLOOR, CEILING };

static pq_status to_whole_row(pq_invocation *call, size_t row)
{
    pq_value value = first_value(call, row);
    bool up = call->expr->function->variant == CEILING;
    if (pq_type_is_real(call->args[0].type)) {
        if (!(value.real >= -0x1p63 && value.real < 0x1p63)) return pq_result_overflows(call);
        int64_t whole = (int64_t)value.real;
        return pq_give_long(call, row,
                            up ? whole + ((double)whole < value.real)
                               : whole - ((double)whole > value.real));
    }
    pq_int128 unit = pq_power_of_ten(call->args[0].type->scale);
    pq_int128 rest = value.integer % unit;
    return give_exact(call, row, value.integer / unit + (up ? rest > 0 : -(rest < 0)));
}
PQ_ROW_KERNEL(to_whole)

static bool argument_is_real(const pq_expr *expr)
{
    return pq_type_is_real(expr->args[0]->type);
}

static pq_status resolve_to_whole(pq_binding *b)
{
    const pq_type *type = b->args[0]->type;
    if (type->id == PQ_TYPE_DECIMAL)
        b->type = pq_decimal_type(pq_whole_digits(type) + (type->scale > 0), 0);
    return PQ_OK;
}

/* Defines a kernel from a formula in `x`, and in `y` if there is a second argument. */
#define DOUBLE_KERNEL(name, defined, formula)                                                      \
    PQ_INLINE pq_status name##_row(pq_invocation *call, size_t row)                                \
    {                                                                                              \
        double x = PQ_ARG(double, call, 0, row);                                                   \
        double y = PQ_ARG(double, call, call->expr->arg_count - 1, row);                           \
        (void)y;                                                                                   \
        if (!(defined)) return pq_give_null(call, row);                                            \
        PQ_OUT(double, call, row) = (formula);                                                     \
        return PQ_OK;                                                                              \
    }                                                                                              \
    PQ_ROW_KERNEL(name)

static double sign_of(double x)
{
    return x == 0 || isnan(x) ? x : copysign(1, x);
}

/* The C library's cbrt(27) is a little over 3. */
static double cube_root(double x)
{
    double whole = round(cbrt(x));
    return whole * whole * whole == x ? whole : cbrt(x);
}

static double to_degrees(double x)
{
    return x * (180 / M_PI);
}

static double to_radians(double x)
{
    return x * (M_PI / 180);
}

/* Functions of one double; the variant is the place in this array. */
enum {
    SIGN,
    CBRT,
    EXP,
    SIN,
    COS,
    TAN,
    ASIN,
    ACOS,
    ATAN,
    SINH,
    COSH,
    TANH,
    DEGREES,
    RADIANS,
    LN,
    LOG2,
    LOG10
};
static double (*const unary_functions[])(double) = {sign_of,    cube_root,  exp,  sin,  cos,  tan,
                                                    asin,       acos,       atan, sinh, cosh, tanh,
                                                    to_degrees, to_radians, log,  log2, log10};

DOUBLE_KERNEL(unary, call->expr->function->variant < LN || !(x <= 0),
              unary_functions[call->expr->function->variant](x))
DOUBLE_KERNEL(square_root, true, sqrt(x))
DOUBLE_KERNEL(logarithm, !(x <= 0 || y <= 0), pq_has_arg(call, 1) ? log(y) / log(x) : log(x))
DOUBLE_KERNEL(power, true, pow(x, y))
DOUBLE_KERNEL(angle, true, atan2(x + 0.0, y + 0.0))

static pq_status is_nan_row(pq_invocation *call, size_t row)
{
    return pq_give_boolean(
        call, row, !pq_vector_is_null(call->args, row) && isnan(PQ_ARG(double, call, 0, row)));
}
PQ_ROW_KERNEL(is_nan)

static pq_status resolve_nanvl(pq_binding *b)
{
    const pq_expr *test = PQ_BUILD_CALL(&b->build, "isnan", b->args[0]);
    return pq_bind_as(b, PQ_BUILD_OP(&b->build, PQ_OP_CASE, test, b->args[1], b->args[0]));
}

static pq_status named_constant(pq_invocation *call)
{
    return give_real(call, 0, call->expr->function->variant ? M_PI : M_E);
}

static pq_status random_fraction(pq_invocation *call)
{
    uint64_t state = (uint64_t)g_random_int() << 32 | g_random_int();
    for (size_t row = 0; row < call->count; row++)
        PQ_OUT(double, call, row) = (double)(pq_hash_int64((int64_t)(state + row)) >> 11) * 0x1p-53;
    return PQ_OK;
}

enum { BIT_AND, BIT_OR, BIT_XOR, BIT_NOT, SHIFT_LEFT, SHIFT_RIGHT };

static pq_status bitwise_row(pq_invocation *call, size_t row)
{
    const exact_range *range = call->prepared;
    size_t last = call->expr->arg_count - 1;
    int64_t a = (int64_t)first_value(call, row).integer;
    int64_t b = (int64_t)pq_vector_get(&call->args[last], row).integer;
    int shift = (int)(b & (range->storage == PQ_STORAGE_INT32 ? 31 : 63));
    const int64_t results[] = {a & b,     a | b, a ^ b, ~a, (int64_t)((uint64_t)a << shift),
                               a >> shift};
    pq_value_store(range->storage, &(pq_value){.integer = results[call->expr->function->variant]},
                   call->out, row);
    return PQ_OK;
}
PQ_ROW_KERNEL(bitwise)

static pq_status resolve_bitwise(pq_binding *b)
{
    for (size_t i = 0; i < b->count; i++) {
        if (b->call->args[i]->type->id == PQ_TYPE_NULL) PQ_TRY(pq_bind_letter(b, i, 'I'));
        if (!pq_type_is_integer(b->args[i]->type)) return pq_bind_mismatch(b);
    }
    if (b->function->variant < SHIFT_LEFT) return pq_bind_common(b, NULL);
    PQ_TRY(pq_bind_letter(b, 0, b->args[0]->type->id == PQ_TYPE_INT64 ? 'L' : 'I'));
    b->type = b->args[0]->type;
    return PQ_OK;
}

#define UNARY(names, which)                                                                        \
    PQ_FUNCTION(names, "D>D", unary, .variant = (which),                                           \
                .flags = (which) >= LN ? PQ_FN_GIVES_NULL : 0)
#define TO_WHOLE(names, which)                                                                     \
    PQ_FUNCTION(names, "N>L", to_whole, .variant = (which), .flags = PQ_FN_RISES_WITH_FIRST,       \
                .resolve = resolve_to_whole, .can_fail = argument_is_real,                         \
                .prepare = prepare_range)
#define BITWISE(names, signature, which)                                                           \
    PQ_FUNCTION(names, signature, bitwise, .variant = (which), .flags = PQ_FN_INFIX,               \
                .resolve = resolve_bitwise, .prepare = prepare_range)

const pq_function pq_math_functions[] = {
    PQ_FUNCTION("- negative", "X", change_sign, .variant = NEGATE, .op = PQ_OP_NEGATE,
                .flags = PQ_FN_INFIX, .resolve = resolve_negate, .can_fail = result_is_integer,
                .prepare = prepare_range),
    PQ_FUNCTION("abs", "N>=", change_sign, .variant = ABSOLUTE, .can_fail = result_is_integer,
                .prepare = prepare_range),
    PQ_FUNCTION("round", "Ni>=", round_half_up, .flags = PQ_FN_RISES_WITH_FIRST,
                .resolve = resolve_round, .can_fail = round_can_fail, .prepare = prepare_range),
    TO_WHOLE("floor", FLOOR),
    TO_WHOLE("ceil ceiling", CEILING),
    UNARY("sign signum", SIGN),
    UNARY("cbrt", CBRT),
    UNARY("exp", EXP),
    UNARY("sin", SIN),
    UNARY("cos", COS),
    UNARY("tan", TAN),
    UNARY("asin", ASIN),
    UNARY("acos", ACOS),
    UNARY("atan", ATAN),
    UNARY("sinh", SINH),
    UNARY("cosh", COSH),
    UNARY("tanh", TANH),
    UNARY("degrees", DEGREES),
    UNARY("radians", RADIANS),
    UNARY("ln", LN),
    UNARY("log2", LOG2),
    UNARY("log10", LOG10),
    PQ_FUNCTION("sqrt", "D>D", square_root),
    PQ_FUNCTION("log", "Dd>D", logarithm, .flags = PQ_FN_GIVES_NULL),
    PQ_FUNCTION("pow power", "DD>D", power),
    PQ_FUNCTION("atan2", "DD>D", angle),
    PQ_FUNCTION("isnan", "D>B", is_nan, .flags = PQ_FN_TAKES_NULL | PQ_FN_NEVER_NULL),
    PQ_FUNCTION("nanvl", "DD", NULL, .resolve = resolve_nanvl),
    PQ_FUNCTION("pi", ">D", named_constant, .variant = true),
    PQ_FUNCTION("e", ">D", named_constant, .variant = false),
    PQ_FUNCTION("rand random", ">D", random_fraction, .flags = PQ_FN_VOLATILE),
    BITWISE("&", "NN", BIT_AND),
    BITWISE("|", "NN", BIT_OR),
    BITWISE("^", "NN", BIT_XOR),
    BITWISE("~", "N", BIT_NOT),
    BITWISE("<< shiftleft", "NN", SHIFT_LEFT),
    BITWISE(">> shiftright", "NN", SHIFT_RIGHT),
    {0},
};
