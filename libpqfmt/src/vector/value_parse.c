#include <glib.h>
#include <math.h>

#include "vector/numeral.h"
#include "vector/time_text.h"

static pq_parse_result parse_boolean(pq_bytes text, pq_int128 *value)
{
    static const char *const words[] = {"false", "true", "f", "t", "no", "yes", "n", "y", "0", "1"};
    for (size_t i = 0; i < PQ_COUNT_OF(words); i++) {
        if (!pq_bytes_is_word(text, words[i])) continue;
        *value = (int)(i % 2);
        return PQ_PARSED;
    }
    return PQ_PARSE_INVALID;
}

/* Which of a numeral's digits make up the integer that is the numeral times 10^scale. */
typedef struct {
    size_t first; /* The first that is not zero. */
    size_t end;   /* May lie past the last, where zeros follow. */
    bool rounds_up, exact;
} scaled_digits;

static scaled_digits scale_numeral(const pq_numeral *numeral, int scale)
{
    size_t length = pq_numeral_length(numeral);
    int64_t end = (int64_t)numeral->whole.size + numeral->exponent + scale;
    scaled_digits digits = {.end = (size_t)PQ_MAX(end, 0), .exact = true};
    while (digits.first < length && !pq_numeral_digit(numeral, digits.first)) digits.first++;
    for (size_t i = digits.end; i < length; i++) digits.exact &= !pq_numeral_digit(numeral, i);
    digits.rounds_up = end >= 0 && digits.end < length && pq_numeral_digit(numeral, digits.end) > 4;
    if (digits.first == length || digits.first > digits.end) digits.first = digits.end;
    return digits;
}

static unsigned digit_or_zero(const pq_numeral *numeral, size_t index)
{
    return index < pq_numeral_length(numeral) ? pq_numeral_digit(numeral, index) : 0;
}

static pq_parse_result parse_exact(const pq_type *type, pq_bytes text, pq_int128 *value)
{
    pq_numeral numeral;
    if (!pq_numeral_scan(text, '.', &numeral) ||
        (pq_type_is_integer(type) && (numeral.has_mark || numeral.has_exponent)))
        return PQ_PARSE_INVALID;
    scaled_digits digits = scale_numeral(&numeral, type->scale);
    if (digits.end - digits.first > PQ_MAX_DECIMAL_DIGITS) return PQ_PARSE_OUT_OF_RANGE;
    pq_int128 magnitude = 0;
    for (size_t i = digits.first; i < digits.end; i++)
        magnitude = magnitude * 10 + digit_or_zero(&numeral, i);
    magnitude += digits.rounds_up;
    *value = numeral.negative ? -magnitude : magnitude;

    pq_int128 least, greatest;
    pq_type_range(type, &least, &greatest);
    if (*value < least || *value > greatest) return PQ_PARSE_OUT_OF_RANGE;
    return digits.exact ? PQ_PARSED : PQ_PARSED_INEXACTLY;
}

/* number = number * factor + carry, in big-endian bytes. */
static void multiply_add(uint8_t *number, size_t size, unsigned factor, unsigned carry)
{
    for (size_t i = size; i--; carry >>= 8) number[i] = (uint8_t)(carry += number[i] * factor);
}

static pq_parse_result parse_wide_decimal(const pq_type *type, pq_bytes text, uint8_t *number)
{
    pq_numeral numeral;
    if (!pq_numeral_scan(text, '.', &numeral)) return PQ_PARSE_INVALID;
    scaled_digits digits = scale_numeral(&numeral, type->scale);
    size_t count = digits.end - digits.first;
    if (count > (size_t)type->precision) return PQ_PARSE_OUT_OF_RANGE;

    size_t size = (size_t)type->length;
    bool carries_out = digits.rounds_up && count == (size_t)type->precision;
    memset(number, 0, size);
    for (size_t i = digits.first; i < digits.end; i++) {
        multiply_add(number, size, 10, digit_or_zero(&numeral, i));
        carries_out &= digit_or_zero(&numeral, i) == 9;
    }
    multiply_add(number, size, 1, digits.rounds_up);
    for (size_t i = 0; numeral.negative && i < size; i++) number[i] = (uint8_t)~number[i];
    multiply_add(number, size, 1, numeral.negative);
    number[0] ^= PQ_WIDE_SIGN;
    if (carries_out) return PQ_PARSE_OUT_OF_RANGE;
    return digits.exact ? PQ_PARSED : PQ_PARSED_INEXACTLY;
}

static double round_to_half(double value)
{
    enum { FRACTION_BITS = 10, LEAST_EXPONENT = -14, GREATEST = 65504 };
    if (value == 0 || !isfinite(value)) return value;
    int step = PQ_MAX(ilogb(value), LEAST_EXPONENT) - FRACTION_BITS;
    double rounded = ldexp(nearbyint(ldexp(value, -step)), step);
    return fabs(rounded) > GREATEST ? INFINITY : rounded;
}

static pq_parse_result parse_real(const pq_type *type, pq_bytes text, double *value)
{
    pq_numeral numeral;
    if (pq_numeral_scan(text, '.', &numeral)) {
        bool faithful;
        *value = type->id == PQ_TYPE_FLOAT ? pq_numeral_to_float(&numeral)
                                           : pq_numeral_to_double(&numeral, &faithful);
        if (type->id == PQ_TYPE_FLOAT16) *value = round_to_half(*value);
        return isfinite(*value) ? PQ_PARSED : PQ_PARSE_OUT_OF_RANGE;
    }
    bool negative = pq_bytes_take(&text, '-');
    if (!negative) pq_bytes_take(&text, '+');
    if (pq_bytes_is_word(text, "nan"))
        *value = NAN;
    else if (pq_bytes_is_word(text, "inf") || pq_bytes_is_word(text, "infinity"))
        *value = negative ? -INFINITY : INFINITY;
    else
        return PQ_PARSE_INVALID;
    return PQ_PARSED;
}

static pq_parse_result parse_uuid(pq_bytes text, uint8_t *uuid)
{
    for (size_t i = 0; i < 16; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0) pq_bytes_take(&text, '-');
        if (text.size < 2 || !g_ascii_isxdigit(text.data[0]) || !g_ascii_isxdigit(text.data[1]))
            return PQ_PARSE_INVALID;
        uuid[i] = (uint8_t)(g_ascii_xdigit_value((char)text.data[0]) << 4 |
                            g_ascii_xdigit_value((char)text.data[1]));
        pq_bytes_skip(&text, 2);
    }
    return text.size ? PQ_PARSE_INVALID : PQ_PARSED;
}

pq_parse_result pq_value_parse(const pq_type *type, pq_bytes text, uint8_t *room, pq_value *value)
{
    *value = (pq_value){0};
    if (pq_type_is_bytes(type)) {
        value->bytes = text;
        return !type->length || text.size == (size_t)type->length ? PQ_PARSED : PQ_PARSE_INVALID;
    }
    text = pq_bytes_trim(text);
    if (!text.size || type->id == PQ_TYPE_NULL || pq_type_is_nested(type)) return PQ_PARSE_INVALID;
    if (pq_type_storage(type) == PQ_STORAGE_STRING)
        value->bytes = (pq_bytes){room, (size_t)type->length};

    switch (type->id) {
    case PQ_TYPE_BOOLEAN: return parse_boolean(text, &value->integer);
    case PQ_TYPE_FLOAT16:
    case PQ_TYPE_FLOAT:
    case PQ_TYPE_DOUBLE: return parse_real(type, text, &value->real);
    case PQ_TYPE_DATE:
    case PQ_TYPE_TIME:
    case PQ_TYPE_TIMESTAMP:
    case PQ_TYPE_TIMESTAMP96: return pq_parse_temporal(type, text, &value->integer);
    case PQ_TYPE_WIDE_DECIMAL: return parse_wide_decimal(type, text, room);
    case PQ_TYPE_UUID: return parse_uuid(text, room);
    case PQ_TYPE_INTERVAL: return pq_parse_interval(text, room);
    default: return parse_exact(type, text, &value->integer);
    }
}

pq_status pq_parse_failure(pq_parse_result result, const pq_type *type, pq_bytes text,
                           pq_error *err)
{
    const char *problem = result == PQ_PARSE_INVALID        ? "is not a valid"
                          : result == PQ_PARSE_OUT_OF_RANGE ? "is out of range for"
                                                            : "would lose digits as";
    return PQ_FAIL(err, PQ_BAD_DATA, "'%s' %s %s", pq_excerpt_of(text).text, problem,
                   pq_type_label(type).text);
}
