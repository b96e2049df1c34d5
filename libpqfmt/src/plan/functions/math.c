/* Functions of numbers. */
#include <glib.h>
#include <math.h>
#include <stdlib.h>

#include "plan/functions/kernel.h"
#include "vector/hash.h"
#include "vector/integers.h"

/* What a call on numbers of any storage needs at every row. */
typedef struct {
    pq_storage argument, result;
    pq_int128 least, greatest; /* Of an exact result. */
    int places;                /* The second argument of round. */
    double power;              /* 10 to the size of `places`. */
    pq_int128 unit;            /* What an exact argument is divided by; 0 if past any value. */
} number_plan;

static int places_of(const pq_expr *const *args, size_t count)
{
    enum { BEYOND_ANY_DOUBLE = 400 };
    if (count < 2 || !pq_expr_is_value(args[1])) return 0;
    return (int)PQ_MAX(PQ_MIN(args[1]->value.integer, BEYOND_ANY_DOUBLE), -BEYOND_ANY_DOUBLE);
}

static pq_status prepare_numbers(const pq_expr *expr, pq_arena *arena, const void **prepared,
                                 pq_error *err)
{
    number_plan *plan;
    PQ_ARENA_NEW(plan, arena, 1, err);
    plan->argument = pq_type_storage(expr->args[0]->type);
    plan->result = pq_type_storage(expr->type);
    if (pq_type_is_exact(expr->type)) pq_type_range(expr->type, &plan->least, &plan->greatest);
    plan->places = places_of(expr->args, expr->arg_count);
    int size = abs(plan->places);
    plan->power = size <= PQ_MAX_DECIMAL_DIGITS ? (double)pq_power_of_ten(size) : pow(10, size);
    int dropped = PQ_MAX(expr->args[0]->type->scale - plan->places, 0);
    if (dropped <= PQ_MAX_DECIMAL_DIGITS) plan->unit = pq_power_of_ten(dropped);
    *prepared = plan;
    return PQ_OK;
}

/* These five serve the functions that prepare_numbers prepares. */

PQ_INLINE const number_plan *plan_of(const pq_invocation *call)
{
    return call->prepared;
}

PQ_INLINE pq_int128 exact_argument(const pq_invocation *call, size_t row)
{
    return pq_integer_load(plan_of(call)->argument, call->args[0].values,
                           pq_arg_slot(call, 0, row));
}

PQ_INLINE double real_argument(const pq_invocation *call, size_t row)
{
    return plan_of(call)->argument == PQ_STORAGE_FLOAT ? PQ_ARG(float, call, 0, row)
                                                       : PQ_ARG(double, call, 0, row);
}

PQ_INLINE pq_status give_exact(pq_invocation *call, size_t row, pq_int128 value)
{
    const number_plan *plan = plan_of(call);
    pq_integer_store(plan->result, value, call->out, row);
    return value >= plan->least && value <= plan->greatest ? PQ_OK : pq_result_overflows(call);
}

PQ_INLINE pq_status give_real(pq_invocation *call, size_t row, double real)
{
    if (plan_of(call)->result == PQ_STORAGE_FLOAT)
        PQ_OUT(float, call, row) = (float)real;
    else
        PQ_OUT(double, call, row) = real;
    return PQ_OK;
}

static bool result_is_integer(const pq_expr *expr)
{
    return pq_type_is_integer(expr->type);
}

enum { NEGATE, ABSOLUTE };

#define SIGN_LOOPS(bits)                                                                           \
    PQ_BINARY_LOOP(negate_##bits, uint##bits##_t, uint##bits##_t, uint##bits##_t,                  \
                   (out[i] = 0 - a, awkward |= (b & (0 - a)) >> ((bits)-1)))                       \
    PQ_BINARY_LOOP(absolute_##bits, uint##bits##_t, uint##bits##_t, uint##bits##_t,                \
                   (out[i] = a >> ((bits)-1) ? 0 - a : a, awkward |= (b & (0 - a)) >> ((bits)-1)))

/* Both operands are the one argument. Only the least value is still negative when negated. */
SIGN_LOOPS(32)
SIGN_LOOPS(64)

PQ_INLINE pq_status change_each_sign_row(pq_invocation *call, size_t row)
{
    bool negates = call->expr->function->variant == NEGATE;
    if (pq_storage_is_real(plan_of(call)->argument))
        return give_real(call, row,
                         negates ? -real_argument(call, row) : fabs(real_argument(call, row)));
    pq_int128 value = exact_argument(call, row);
    pq_uint128 flip = (pq_uint128)((value >> 127) | -(pq_int128)negates);
    return give_exact(call, row, (pq_int128)(((pq_uint128)value ^ flip) - flip));
}
PQ_ROW_KERNEL(change_each_sign)

static pq_status change_sign(pq_invocation *call)
{
    static pq_binary_loop *const loops[PQ_STORAGE_STRING][2] = {
        [PQ_STORAGE_INT32] = {negate_32, absolute_32},
        [PQ_STORAGE_INT64] = {negate_64, absolute_64}};
    pq_type_id id = call->expr->type->id;
    pq_binary_loop *loop = loops[plan_of(call)->result][call->expr->function->variant];
    const void *values = call->args[0].values;
    bool done = loop && id != PQ_TYPE_INT8 && id != PQ_TYPE_INT16 &&
                loop(values, values, call->out, call->count);
    return done ? PQ_OK : change_each_sign(call);
}

static pq_status resolve_negate(pq_binding *b)
{
    if (b->args[0]->type->id == PQ_TYPE_INTERVAL)
        return pq_bind_as(
            b, PQ_BUILD_OP(&b->build, PQ_OP_MULTIPLY, b->args[0], pq_build_int(&b->build, -1)));
    PQ_TRY(pq_bind_letter(b, 0, 'N'));
    b->type = b->args[0]->type;
    return PQ_OK;
}

static pq_status round_through_decimal(pq_invocation *call, size_t row, double real, int places)
{
    const pq_type *binary = pq_type_of(PQ_TYPE_DOUBLE);
    const pq_type *decimal = pq_decimal_type(PQ_MAX_DECIMAL_DIGITS, places);
    pq_value value = {.real = real};
    PQ_TRY(pq_value_cast(binary, &value, decimal, PQ_CAST_STRICT, call->arena, &value, call->err));
    PQ_TRY(pq_value_cast(decimal, &value, binary, PQ_CAST_STRICT, call->arena, &value, call->err));
    return give_real(call, row, value.real);
}

/* Rounds the number as it prints, half away from zero, so 1.005 goes to 1.01. */
PQ_INLINE pq_status round_real(pq_invocation *call, size_t row)
{
    enum { EXACT_POWERS_OF_TEN = 22 };
    int places = plan_of(call)->places;
    double power = plan_of(call)->power;
    double real = real_argument(call, row);
    double scaled = places < 0 ? real / power : real * power;
    if (!(fabs(scaled) < 0x1p56)) return give_real(call, row, real);
    int64_t cut = (int64_t)scaled;
    double rest = scaled - (double)cut;
    bool near_tie = fabs(fabs(rest) - 0.5) <= fabs(scaled) * 0x1p-50;
    if (places > 0 && places <= PQ_MAX_DECIMAL_DIGITS && (near_tie || places > EXACT_POWERS_OF_TEN))
        return round_through_decimal(call, row, real, places);
    double whole = (double)(cut + (rest >= 0.5) - (rest <= -0.5));
    return give_real(call, row, whole == 0 ? 0 : places < 0 ? whole * power : whole / power);
}

PQ_INLINE pq_status round_each_row(pq_invocation *call, size_t row)
{
    const number_plan *plan = plan_of(call);
    if (pq_storage_is_real(plan->argument)) return round_real(call, row);
    if (!plan->unit) return give_exact(call, row, 0);
    pq_int128 value = pq_divide_rounding(exact_argument(call, row), plan->unit, PQ_ROUND_HALF_UP);
    if (plan->places < 0 && __builtin_mul_overflow(value, pq_power_of_ten(-plan->places), &value))
        return pq_result_overflows(call);
    return give_exact(call, row, value);
}
PQ_ROW_KERNEL(round_each)

static pq_status round_half_up(pq_invocation *call)
{
    if (call->expr->type->id != PQ_TYPE_DECIMAL || plan_of(call)->places < 0)
        return round_each(call);
    /* The result has a digit to spare, so nothing is clamped. */
    return pq_vector_cast(&call->args[0], call->count, call->expr->type, PQ_CAST_CLAMP, call->arena,
                          &call->result, call->err);
}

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

/* The variant is the pq_rounding. */
PQ_INLINE pq_status to_whole_row(pq_invocation *call, size_t row)
{
    pq_rounding rounding = (pq_rounding)call->expr->function->variant;
    if (!pq_storage_is_real(plan_of(call)->argument))
        return give_exact(
            call, row,
            pq_divide_rounding(exact_argument(call, row), plan_of(call)->unit, rounding));
    double real = real_argument(call, row);
    if (!(real >= -0x1p63 && real < 0x1p63)) return pq_result_overflows(call);
    int64_t cut = (int64_t)real;
    return pq_give_long(call, row,
                        rounding == PQ_ROUND_UP ? cut + ((double)cut < real)
                                                : cut - ((double)cut > real));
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
    PQ_OUT(double, call, 0) = call->expr->function->variant ? M_PI : M_E;
    return PQ_OK;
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
    pq_storage storage = plan_of(call)->result;
    size_t last = call->expr->arg_count - 1;
    int64_t a = (int64_t)exact_argument(call, row);
    int64_t b =
        (int64_t)pq_integer_load(storage, call->args[last].values, pq_arg_slot(call, last, row));
    int shift = (int)(b & (storage == PQ_STORAGE_INT32 ? 31 : 63));
    const int64_t results[] = {a & b,     a | b, a ^ b, ~a, (int64_t)((uint64_t)a << shift),
                               a >> shift};
    pq_integer_store(storage, results[call->expr->function->variant], call->out, row);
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
    return pq_bind_cast(b, 1, b->type);
}

#define UNARY(names, which)                                                                        \
    PQ_FUNCTION(names, "D>D", unary, .variant = (which),                                           \
                .flags = (which) >= LN ? PQ_FN_GIVES_NULL : 0)
#define TO_WHOLE(names, which)                                                                     \
    PQ_FUNCTION(names, "N>L", to_whole, .variant = (which), .flags = PQ_FN_RISES_WITH_FIRST,       \
                .resolve = resolve_to_whole, .can_fail = argument_is_real,                         \
                .prepare = prepare_numbers)
#define BITWISE(names, signature, which)                                                           \
    PQ_FUNCTION(names, signature, bitwise, .variant = (which), .flags = PQ_FN_INFIX,               \
                .resolve = resolve_bitwise, .prepare = prepare_numbers)

const pq_function pq_math_functions[] = {
    PQ_FUNCTION("- negative", "X", change_sign, .variant = NEGATE, .op = PQ_OP_NEGATE,
                .flags = PQ_FN_INFIX, .resolve = resolve_negate, .can_fail = result_is_integer,
                .prepare = prepare_numbers),
    PQ_FUNCTION("abs", "N>=", change_sign, .variant = ABSOLUTE, .can_fail = result_is_integer,
                .prepare = prepare_numbers),
    PQ_FUNCTION("round", "Ni>=", round_half_up, .flags = PQ_FN_RISES_WITH_FIRST,
                .resolve = resolve_round, .can_fail = round_can_fail, .prepare = prepare_numbers),
    TO_WHOLE("floor", PQ_ROUND_DOWN),
    TO_WHOLE("ceil ceiling", PQ_ROUND_UP),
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
