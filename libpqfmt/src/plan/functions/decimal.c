#include "plan/functions/decimal.h"

#include "base/memory.h"
#include "vector/type.h"

typedef struct {
    pq_uint128 high, low;
} wide;

static pq_uint128 magnitude(pq_int128 value)
{
    return value < 0 ? 0 - (pq_uint128)value : (pq_uint128)value;
}

static wide product(pq_uint128 a, pq_uint128 b)
{
    pq_uint128 low = (pq_uint128)(uint64_t)a * (uint64_t)b;
    pq_uint128 cross = (a >> 64) * (uint64_t)b + (low >> 64);
    pq_uint128 middle = (b >> 64) * (uint64_t)a + (uint64_t)cross;
    return (wide){(a >> 64) * (b >> 64) + (cross >> 64) + (middle >> 64),
                  middle << 64 | (uint64_t)low};
}

/* False on overflow. */
static bool scale_up(wide *value, int places)
{
    for (; places > 0; places -= PQ_MAX_DECIMAL_DIGITS) {
        pq_uint128 factor = (pq_uint128)pq_power_of_ten(PQ_MIN(places, PQ_MAX_DECIMAL_DIGITS));
        pq_uint128 high;
        if (__builtin_mul_overflow(value->high, factor, &high)) return false;
        *value = product(value->low, factor);
        if (__builtin_add_overflow(value->high, high, &value->high)) return false;
    }
    return true;
}

/* Leaves the quotient, and returns the remainder. The divisor is at most 2^127. */
static pq_uint128 divide(wide *value, pq_uint128 divisor)
{
    pq_uint128 low = value->low;
    if (!value->high) {
        value->low = (low | divisor) >> 64 ? low / divisor : (uint64_t)low / (uint64_t)divisor;
        return low - value->low * divisor;
    }
    pq_uint128 rest = value->high % divisor;
    value->high /= divisor;
    for (int bit = 127; bit >= 0; bit--) {
        rest = rest << 1 | (low >> bit & 1);
        value->low = value->low << 1 | (rest >= divisor);
        if (rest >= divisor) rest -= divisor;
    }
    return rest;
}

static bool round_quotient(wide value, pq_uint128 divisor, bool negative, pq_decimal *result)
{
    pq_uint128 rest = divisor == 1 ? 0 : divide(&value, divisor);
    if (value.high || value.low >= (pq_uint128)PQ_INT128_MAX) return false;
    pq_int128 digits = (pq_int128)value.low + (rest >= divisor - rest);
    result->digits = negative ? -digits : digits;
    return true;
}

static bool round_to_scale(wide value, int scale, bool negative, pq_decimal *result)
{
    int places = scale - result->scale;
    /* Only the first digit dropped decides the rounding, so later ones can simply be cut. */
    if (places > PQ_MAX_DECIMAL_DIGITS) {
        (void)divide(&value, (pq_uint128)pq_power_of_ten(places - PQ_MAX_DECIMAL_DIGITS));
        places = PQ_MAX_DECIMAL_DIGITS;
    }
    return round_quotient(value, (pq_uint128)pq_power_of_ten(places), negative, result);
}

bool pq_decimal_add(pq_decimal a, pq_decimal b, bool subtract, pq_decimal *result)
{
    int scale = PQ_MAX(a.scale, b.scale);
    wide x = product(magnitude(a.digits), (pq_uint128)pq_power_of_ten(scale - a.scale));
    wide y = product(magnitude(b.digits), (pq_uint128)pq_power_of_ten(scale - b.scale));
    bool x_negative = a.digits < 0;
    bool y_negative = (b.digits < 0) != subtract;
    if (x_negative == y_negative) {
        wide sum = {x.high + y.high + (x.low + y.low < x.low), x.low + y.low};
        return round_to_scale(sum, scale, x_negative, result);
    }
    bool x_larger = x.high != y.high ? x.high > y.high : x.low > y.low;
    wide large = x_larger ? x : y;
    wide small = x_larger ? y : x;
    wide difference = {large.high - small.high - (large.low < small.low), large.low - small.low};
    return round_to_scale(difference, scale, x_larger ? x_negative : y_negative, result);
}

bool pq_decimal_multiply(pq_decimal a, pq_decimal b, pq_decimal *result)
{
    return round_to_scale(product(magnitude(a.digits), magnitude(b.digits)), a.scale + b.scale,
                          (a.digits < 0) != (b.digits < 0), result);
}

bool pq_decimal_divide(pq_decimal a, pq_decimal b, pq_decimal *result)
{
    wide dividend = {0, magnitude(a.digits)};
    return scale_up(&dividend, result->scale - a.scale + b.scale) &&
           round_quotient(dividend, magnitude(b.digits), (a.digits < 0) != (b.digits < 0), result);
}
