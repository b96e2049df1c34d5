/* Both directions multiply by the first 128 bits of a power of ten: Giulietti's Schubfach method
 * finds the shortest digits, and Eisel and Lemire's the nearest double. libc does the same some ten
 * times slower, so it takes only the rare numbers that 128 bits cannot decide. */
#include "vector/numeral.h"

#include <float.h>
#include <inttypes.h>
#include <math.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include "vector/value_text.h"

enum { LEAST_POWER = -342, GREATEST_POWER = 324, LAST_EXACT_POWER = 55, LIMBS = 32 };

/* Rounded down, with the top bit set. */
static pq_uint128 powers[GREATEST_POWER - LEAST_POWER + 1];
static pthread_once_t powers_made = PTHREAD_ONCE_INIT;

static pq_uint128 first_bits(const uint32_t *limbs)
{
    int top = LIMBS - 1;
    while (!limbs[top]) top--;
    pq_uint128 bits = 0;
    for (int i = 0; i < 4; i++) bits = bits << 32 | limbs[top - i];
    int gap = __builtin_clz(limbs[top]);
    return bits << gap | (uint64_t)limbs[top - 4] >> (32 - gap);
}

/* A power of ten has the bits of that power of five. */
static void make_powers(void)
{
    uint32_t rising[LIMBS] = {[4] = 1};
    for (int power = 0; power <= GREATEST_POWER; power++) {
        powers[power - LEAST_POWER] = first_bits(rising);
        uint64_t carry = 0;
        for (int i = 0; i < LIMBS; i++, carry >>= 32)
            rising[i] = (uint32_t)(carry += (uint64_t)rising[i] * 5);
    }
    uint32_t falling[LIMBS] = {[LIMBS - 1] = 1U << 31};
    for (int power = -1; power >= LEAST_POWER; power--) {
        uint64_t rest = 0;
        for (int i = LIMBS - 1; i >= 0; i--, rest %= 5)
            falling[i] = (uint32_t)((rest = rest << 32 | falling[i]) / 5);
        powers[power - LEAST_POWER] = first_bits(falling);
    }
}

static pq_uint128 power_bits(int power)
{
    pthread_once(&powers_made, make_powers);
    return powers[power - LEAST_POWER];
}

static int floor_log2_of_ten_to(int power)
{
    return (power * 1741647) >> 19;
}

/* The top 128 of the product's 192 bits. */
static pq_uint128 multiply(pq_uint128 power, uint64_t factor)
{
    return (power >> 64) * factor + ((pq_uint128)(uint64_t)power * factor >> 64);
}

/* The top 64, made odd if inexact, which keeps comparisons with even numbers true. */
static uint64_t multiply_to_odd(pq_uint128 power, uint64_t factor)
{
    pq_uint128 product = multiply(power, factor);
    return (uint64_t)(product >> 64) | ((uint64_t)product > 1);
}

static pq_scientific without_last_zeros(uint64_t digits, int exponent)
{
    for (; digits % 10000 == 0; digits /= 10000) exponent += 4;
    for (; digits % 10 == 0; digits /= 10) exponent++;
    return (pq_scientific){digits, exponent};
}

/* `bits` is an IEEE 754 magnitude. All that rounds to it lies between `low` and `high`, which are
 * scaled so that one or two multiples of 4, and at most one of 40, do too. */
static pq_scientific shortest(uint64_t bits, int fraction_bits, int bias)
{
    if (!bits) return (pq_scientific){0};
    int field = (int)(bits >> fraction_bits);
    uint64_t fraction = bits & (((uint64_t)1 << fraction_bits) - 1);
    uint64_t significand = fraction | (uint64_t)(field != 0) << fraction_bits;
    int binary = PQ_MAX(field, 1) - bias - fraction_bits;
    bool lopsided = !fraction && field > 1;

    int decimal = (binary * 1262611 - (lopsided ? 524031 : 0)) >> 22;
    int shift = binary + floor_log2_of_ten_to(-decimal) + 1;
    pq_uint128 power = power_bits(-decimal) + (decimal > 0 || -decimal > LAST_EXACT_POWER);
    uint64_t odd = significand & 1;
    uint64_t low = multiply_to_odd(power, (4 * significand - 2 + lopsided) << shift) + odd;
    uint64_t high = multiply_to_odd(power, (4 * significand + 2) << shift) - odd;
    uint64_t value = multiply_to_odd(power, 4 * significand << shift);

    uint64_t tens = value / 40;
    bool below = low <= 40 * tens;
    bool above = 40 * tens + 40 <= high;
    if (tens && below != above) return without_last_zeros(tens + above, decimal + 1);
    uint64_t ones = value / 4;
    below = low <= 4 * ones;
    above = 4 * ones + 4 <= high;
    if (below == above) above = value + (ones & 1) > 4 * ones + 2;
    return without_last_zeros(ones + above, decimal);
}

pq_scientific pq_shortest_double(double value)
{
    return shortest(pq_load64(&value) & INT64_MAX, DBL_MANT_DIG - 1, DBL_MAX_EXP - 1);
}

pq_scientific pq_shortest_float(float value)
{
    return shortest(pq_load32(&value) & INT32_MAX, FLT_MANT_DIG - 1, FLT_MAX_EXP - 1);
}

static bool is_shortest(pq_scientific number, double value)
{
    if (!isfinite(value)) return false;
    pq_scientific given = without_last_zeros(number.digits, number.exponent);
    pq_scientific least = pq_shortest_double(value);
    return given.digits == least.digits && given.exponent == least.exponent;
}

/* False for a number too near the middle of two doubles, or outside the normal ones. */
static bool round_product(pq_scientific number, double *value, bool *faithful)
{
    if (number.exponent < LEAST_POWER || number.exponent > GREATEST_POWER) return false;
    int gap = __builtin_clzll(number.digits);
    pq_uint128 power = power_bits(number.exponent);
    pq_uint128 product = multiply(power, number.digits << gap);
    int top = (int)(product >> 127);
    pq_uint128 half = (pq_uint128)1 << (126 - DBL_MANT_DIG + top);
    pq_uint128 rest = product & (2 * half - 1);
    int field = floor_log2_of_ten_to(number.exponent) + 63 - gap + top + DBL_MAX_EXP - 1;
    if (half - rest <= 2 || field < 1 || field > 2 * DBL_MAX_EXP - 3) return false;

    uint64_t significand = (uint64_t)(product >> (127 - DBL_MANT_DIG + top)) + (rest > half);
    pq_store64(value, ((uint64_t)(field - 1) << (DBL_MANT_DIG - 1)) + significand);
    pq_uint128 half_a_digit = power >> (65 - gap);
    *faithful = PQ_MIN(rest, 2 * half - rest) <= half_a_digit + 2;
    return true;
}

double pq_scientific_to_double(pq_scientific number, bool *faithful)
{
    static const double exact[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                   1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15,
                                   1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    *faithful = true;
    if (!number.digits) return 0;
    if (number.digits < UINT64_C(1000000000000000) && number.exponent >= -22 &&
        number.exponent <= 22)
        return number.exponent < 0 ? (double)number.digits / exact[-number.exponent]
                                   : (double)number.digits * exact[number.exponent];
    double value;
    if (!round_product(number, &value, faithful)) {
        char text[48];
        (void)snprintf(text, sizeof text, "%" PRIu64 "e%d", number.digits, number.exponent);
        value = strtod(text, NULL);
        *faithful = false;
    }
    if (!*faithful) *faithful = is_shortest(number, value);
    return value;
}

double pq_double_of_decimal(uint64_t digits, int exponent)
{
    bool faithful;
    return pq_scientific_to_double((pq_scientific){digits, exponent}, &faithful);
}

static pq_bytes take_digits(pq_bytes *text)
{
    pq_bytes digits = {text->data, 0};
    while (digits.size < text->size && pq_is_digit(text->data[digits.size])) digits.size++;
    pq_bytes_skip(text, digits.size);
    return digits;
}

bool pq_numeral_scan(pq_bytes text, uint8_t mark, pq_numeral *numeral)
{
    *numeral = (pq_numeral){0};
    if (!text.size) return false;
    numeral->negative = pq_bytes_take(&text, '-');
    numeral->has_plus = !numeral->negative && pq_bytes_take(&text, '+');
    numeral->whole = take_digits(&text);
    numeral->has_mark = pq_bytes_take(&text, mark);
    numeral->fraction = take_digits(&text);
    if (!pq_numeral_length(numeral)) return false;
    numeral->has_exponent = pq_bytes_take(&text, 'e') || pq_bytes_take(&text, 'E');
    if (!numeral->has_exponent) return !text.size;

    bool negative = pq_bytes_take(&text, '-');
    if (!negative) pq_bytes_take(&text, '+');
    pq_bytes digits = take_digits(&text);
    for (size_t i = 0; i < digits.size && numeral->exponent < (int64_t)1 << 40; i++)
        numeral->exponent = numeral->exponent * 10 + (digits.data[i] - '0');
    if (negative) numeral->exponent = -numeral->exponent;
    return digits.size && !text.size;
}

/* The digits from the first to the last that is not zero, and the power of ten of the last. */
typedef struct {
    size_t first, end;
    int exponent;
} significant_digits;

static significant_digits find_significant(const pq_numeral *numeral, size_t most)
{
    size_t first = 0;
    size_t end = pq_numeral_length(numeral);
    while (first < end && !pq_numeral_digit(numeral, first)) first++;
    while (end > first && !pq_numeral_digit(numeral, end - 1)) end--;
    end = PQ_MIN(end, first + most);
    int64_t exponent = numeral->exponent + (int64_t)numeral->whole.size - (int64_t)end;
    return (significant_digits){first, end, (int)PQ_MAX(PQ_MIN(exponent, 9999), -9999)};
}

/* The middle of two doubles has at most 767 digits, so later ones only matter for being there. */
enum { DECIDING_DIGITS = 780, SPELLING_ROOM = DECIDING_DIGITS + 16 };

/* The magnitude without a decimal point, which is all that libc would take from the locale. */
static const char *spell(const pq_numeral *numeral, char *text)
{
    significant_digits span = find_significant(numeral, DECIDING_DIGITS);
    char *to = text;
    *to++ = '0';
    for (size_t i = span.first; i < span.end; i++)
        *to++ = (char)('0' + pq_numeral_digit(numeral, i));
    if (span.end - span.first == DECIDING_DIGITS) to[-1] = '1';
    (void)snprintf(to, 8, "e%d", span.exponent);
    return text;
}

double pq_numeral_to_double(const pq_numeral *numeral, bool *faithful)
{
    significant_digits span = find_significant(numeral, DECIDING_DIGITS);
    double value;
    if (span.end - span.first <= 19) {
        pq_scientific number = {.exponent = span.exponent};
        for (size_t i = span.first; i < span.end; i++)
            number.digits = number.digits * 10 + pq_numeral_digit(numeral, i);
        value = pq_scientific_to_double(number, faithful);
    } else {
        char text[SPELLING_ROOM];
        value = strtod(spell(numeral, text), NULL);
        *faithful = false;
    }
    return numeral->negative ? -value : value;
}

float pq_numeral_to_float(const pq_numeral *numeral)
{
    /* Rounding twice errs only from the middle of two floats. */
    bool faithful;
    double value = pq_numeral_to_double(numeral, &faithful);
    uint64_t middle = (uint64_t)1 << (DBL_MANT_DIG - FLT_MANT_DIG - 1);
    if (fabs(value) >= FLT_MIN && (pq_load64(&value) & (2 * middle - 1)) != middle)
        return (float)value;
    char text[SPELLING_ROOM];
    return copysignf(strtof(spell(numeral, text), NULL), numeral->negative ? -1 : 1);
}
