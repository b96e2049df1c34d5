#include <math.h>

#include "base/cpu.h"
#include "vector/numeral.h"
#include "vector/utf8.h"
#include "vector/value_text.h"

#define EIGHT_DIGITS UINT64_C(100000000)
#define ZERO_CHARACTERS UINT64_C(0x3030303030303030)

static const char hex_lower[] = "0123456789abcdef";

/* The eight digits of `value` as bytes from 0 to 9, the first lowest. Each step halves the lanes.
 */
static inline uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = value / 10000 | (value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & UINT64_C(0x0000007F0000007F);
    uint64_t twos = hundreds | (fours - 100 * hundreds) << 16;
    uint64_t tens = (twos * 103 >> 10) & UINT64_C(0x000F000F000F000F);
    return tens | (twos - 10 * tens) << 8;
}

/* Exactly `count` digits, 1 to 8. */
static inline char *put_few(char *to, uint64_t value, int count)
{
    pq_store64(to, (spread_digits(value) | ZERO_CHARACTERS) >> (64 - 8 * count));
    return to + count;
}

static inline char *put_leading(char *to, uint64_t value)
{
    uint64_t digits = spread_digits(value);
    int zeros = __builtin_ctzll(digits | (uint64_t)1 << 56) / 8;
    pq_store64(to, (digits | ZERO_CHARACTERS) >> (8 * zeros));
    return to + 8 - zeros;
}

static inline char *put_unsigned(char *to, uint64_t value)
{
    if (value < EIGHT_DIGITS) return put_leading(to, value);
    uint64_t high = value / EIGHT_DIGITS;
    if (high < EIGHT_DIGITS)
        to = put_leading(to, high);
    else
        to = put_few(put_leading(to, high / EIGHT_DIGITS), high % EIGHT_DIGITS, 8);
    return put_few(to, value % EIGHT_DIGITS, 8);
}

/* Exactly `count` digits. */
static char *put_padded(char *to, pq_uint128 value, int count)
{
    if (count <= 8) return put_few(to, (uint64_t)value, count);
    pq_uint128 high = value >> 64 ? value / EIGHT_DIGITS : (uint64_t)value / EIGHT_DIGITS;
    return put_few(put_padded(to, high, count - 8), (uint64_t)(value - high * EIGHT_DIGITS), 8);
}

static char *put_wide(char *to, pq_uint128 value)
{
    if (!(value >> 64)) return put_unsigned(to, (uint64_t)value);
    uint64_t unit = (uint64_t)pq_power_of_ten(19);
    return put_padded(put_unsigned(to, (uint64_t)(value / unit)), value % unit, 19);
}

static char *put_text(char *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

char *pq_put_int64(char *to, int64_t value)
{
    *to = '-';
    return put_unsigned(to + (value < 0), value < 0 ? 0 - (uint64_t)value : (uint64_t)value);
}

/* Of up to eight digits, one of them before the point. */
static char *put_small_decimal(char *to, uint64_t unscaled, int scale)
{
    uint64_t digits = spread_digits(unscaled);
    int zeros = __builtin_ctzll(digits | (uint64_t)1 << (56 - 8 * scale)) / 8;
    pq_store64(to, (digits | ZERO_CHARACTERS) >> (8 * zeros));
    to += 8 - zeros - scale;
    *to = '.';
    pq_store64(to + 1, (digits | ZERO_CHARACTERS) >> (64 - 8 * scale));
    return to + 1 + scale;
}

char *pq_put_decimal(char *to, pq_int128 unscaled, int scale)
{
    *to = '-';
    to += unscaled < 0;
    pq_uint128 magnitude = unscaled < 0 ? 0 - (pq_uint128)unscaled : (pq_uint128)unscaled;
    if (scale <= 0) return put_wide(to, magnitude);
    if (magnitude < EIGHT_DIGITS && scale < 8)
        return put_small_decimal(to, (uint64_t)magnitude, scale);
    pq_uint128 unit = (pq_uint128)pq_power_of_ten(scale);
    pq_uint128 whole =
        (magnitude | unit) >> 64 ? magnitude / unit : (uint64_t)magnitude / (uint64_t)unit;
    to = put_wide(to, whole);
    *to++ = '.';
    return put_padded(to, magnitude - whole * unit, scale);
}

/* Plain from 0.0001 up to 1e16. Copies have a fixed size, which is faster than an exact one. */
static char *put_scientific(char *to, bool negative, pq_scientific number)
{
    enum { MOST = 24 };
    char digits[2 * MOST] = {0};
    int count = (int)(put_unsigned(digits, number.digits) - digits);
    int whole = count + number.exponent;
    *to = '-';
    to += negative;
    if (whole > 0 && whole <= 16) {
        memset(digits + count, '0', MOST);
        memcpy(to, digits, MOST);
        to[whole] = '.';
        memcpy(to + whole + 1, digits + whole, MOST);
        return to + PQ_MAX(count, whole + 1) + 1;
    }
    if (whole <= 0 && whole > -4) {
        put_text(to, "0.000");
        memcpy(to + 2 - whole, digits, MOST);
        return to + 2 - whole + count;
    }
    to[0] = digits[0];
    to[1] = '.';
    memcpy(to + 2, digits + 1, MOST);
    to = put_text(to + count + (count > 1), whole > 0 ? "e+" : "e-");
    uint64_t exponent = (uint64_t)(whole > 0 ? whole - 1 : 1 - whole);
    return put_few(to, exponent, exponent < 100 ? 2 : 3);
}

static char *put_unbounded(char *to, double value)
{
    return put_text(to, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
}

char *pq_put_double(char *to, double value)
{
    if (!isfinite(value)) return put_unbounded(to, value);
    return put_scientific(to, signbit(value), pq_shortest_double(value));
}

char *pq_put_float(char *to, float value)
{
    if (!isfinite(value)) return put_unbounded(to, value);
    return put_scientific(to, signbit(value), pq_shortest_float(value));
}

static inline char *put_pair(char *to, char before, unsigned value)
{
    to[0] = before;
    to[1] = (char)('0' + value / 10);
    to[2] = (char)('0' + value % 10);
    return to + 3;
}

char *pq_put_date(char *to, int64_t days)
{
    pq_date date = pq_date_of_days(days);
    uint64_t year = (uint64_t)(date.year < 0 ? -date.year : date.year);
    if (date.year < 0 || year > 9999) *to++ = date.year < 0 ? '-' : '+';
    to = year > 9999 ? put_unsigned(to, year) : put_few(to, year, 4);
    return put_pair(put_pair(to, '-', (unsigned)date.month), '-', (unsigned)date.day);
}

/* A damaged file's time may be negative or past a day, and is shown as it is. */
char *pq_put_time(char *to, int64_t units, pq_time_unit unit)
{
    if (units < 0) *to++ = '-';
    uint64_t magnitude = units < 0 ? 0 - (uint64_t)units : (uint64_t)units;
    uint64_t per_second = (uint64_t)pq_units_per_second(unit);
    uint64_t seconds = magnitude / per_second;
    uint64_t hours = seconds / 3600;
    to = hours < 100 ? put_few(to, hours, 2) : put_unsigned(to, hours);
    to = put_pair(put_pair(to, ':', (unsigned)(seconds / 60 % 60)), ':', (unsigned)(seconds % 60));
    uint64_t fraction = magnitude - seconds * per_second;
    if (!fraction) return to;
    *to++ = '.';
    to = put_padded(to, fraction, 3 * ((int)unit + 1));
    while (to[-1] == '0') to--;
    return to;
}

static char *put_timestamp(char *to, pq_int128 units, pq_time_unit unit)
{
    int64_t per_day = PQ_SECONDS_PER_DAY * pq_units_per_second(unit);
    int64_t days = units == (int64_t)units ? (int64_t)units / per_day : (int64_t)(units / per_day);
    int64_t rest = (int64_t)(units - (pq_int128)days * per_day);
    to = pq_put_date(to, days - (rest < 0));
    *to++ = ' ';
    return pq_put_time(to, rest < 0 ? rest + per_day : rest, unit);
}

char *pq_put_value(char *to, const pq_type *type, const pq_value *value)
{
    switch (type->id) {
    case PQ_TYPE_BOOLEAN: return put_text(to, value->integer ? "true" : "false");
    case PQ_TYPE_FLOAT16:
    case PQ_TYPE_FLOAT: return pq_put_float(to, (float)value->real);
    case PQ_TYPE_DOUBLE: return pq_put_double(to, value->real);
    case PQ_TYPE_UINT64:
    case PQ_TYPE_DECIMAL: return pq_put_decimal(to, value->integer, type->scale);
    case PQ_TYPE_DATE: return pq_put_date(to, (int64_t)value->integer);
    case PQ_TYPE_TIME: return pq_put_time(to, (int64_t)value->integer, type->unit);
    case PQ_TYPE_TIMESTAMP:
    case PQ_TYPE_TIMESTAMP96: return put_timestamp(to, value->integer, type->unit);
    default: return pq_put_int64(to, (int64_t)value->integer);
    }
}

static char *put_uuid(char *to, pq_bytes uuid)
{
    for (size_t i = 0; i < uuid.size; i++) {
        if (i >= 4 && i <= 10 && i % 2 == 0) *to++ = '-';
        *to++ = hex_lower[uuid.data[i] >> 4];
        *to++ = hex_lower[uuid.data[i] & 15];
    }
    return to;
}

static char *put_interval(char *to, const uint8_t *interval)
{
    const char *start = to;
    for (size_t i = 0; i < 2; i++) {
        int32_t count = (int32_t)pq_load32(interval + 4 * i);
        if (!count) continue;
        to = put_text(pq_put_int64(to, count), i ? " day" : " month");
        to = put_text(to, count == 1 ? " " : "s ");
    }
    uint32_t millis = pq_load32(interval + 8);
    return millis || to == start ? pq_put_time(to, millis, PQ_MILLIS) : to - 1;
}

static char *put_escaped_byte(char *to, uint8_t byte)
{
    to = put_text(to, "\\x");
    *to++ = "0123456789ABCDEF"[byte >> 4];
    *to++ = "0123456789ABCDEF"[byte & 15];
    return to;
}

static char *put_binary(char *to, pq_bytes bytes, bool json)
{
    for (size_t i = 0; i < bytes.size; i++) {
        uint8_t byte = bytes.data[i];
        if (byte >= ' ' && byte < 0x7F && byte != '\\' && byte != '"') {
            *to++ = (char)byte;
            continue;
        }
        if (json) *to++ = '\\';
        to = put_escaped_byte(to, byte);
    }
    return to;
}

/* Works on decimal digits in place, the least first, taking in one byte at a time. */
static char *put_wide_decimal(char *to, pq_bytes number, size_t scale)
{
    bool negative = number.size && !(number.data[0] & PQ_WIDE_SIGN);
    if (negative) *to++ = '-';
    size_t count = 0;
    for (size_t i = 0; i < number.size; i++) {
        unsigned byte = number.data[i] ^ (i ? 0 : PQ_WIDE_SIGN);
        unsigned carry = negative ? 255U - byte + (i + 1 == number.size) : byte;
        for (size_t j = 0; j < count || carry; j++, carry /= 10) {
            if (j == count) to[count++] = 0;
            to[j] = (char)((carry += 256U * (unsigned)to[j]) % 10);
        }
    }
    while (count <= scale) to[count++] = 0;
    for (size_t low = 0; low < (count + 1) / 2; low++) {
        char digit = to[low];
        to[low] = (char)('0' + to[count - 1 - low]);
        to[count - 1 - low] = (char)('0' + digit);
    }
    if (!scale) return to + count;
    memmove(to + count - scale + 1, to + count - scale, scale);
    to[count - scale] = '.';
    return to + count + 1;
}

static char *put_json_escape(char *to, uint8_t byte)
{
    static const char letters[] = {['\b'] = 'b', ['\t'] = 't', ['\n'] = 'n', ['\f'] = 'f',
                                   ['\r'] = 'r', ['"'] = '"',  ['\\'] = '\\'};
    *to++ = '\\';
    if (letters[byte]) {
        *to++ = letters[byte];
        return to;
    }
    to = put_text(to, "u00");
    *to++ = hex_lower[byte >> 4];
    *to++ = hex_lower[byte & 15];
    return to;
}

/* Whether all eight bytes are ASCII that JSON takes as it is. */
static inline bool is_plain_word(uint64_t word)
{
    const uint64_t ones = UINT64_C(0x0101010101010101);
    uint64_t borrows =
        (word - ' ' * ones) | ((word ^ '"' * ones) - ones) | ((word ^ '\\' * ones) - ones);
    return !((borrows | word) & 0x80 * ones);
}

static char *put_json_string(char *to, pq_bytes text)
{
    while (text.size) {
        for (; text.size >= 8 && is_plain_word(pq_load64(text.data)); pq_bytes_skip(&text, 8))
            to = mempcpy(to, text.data, 8);
        for (size_t tried = 0; text.size && tried < 8; tried++) {
            uint32_t character = text.data[0];
            size_t size = character < 0x80 ? 1 : pq_utf8_peek(text, &character);
            if (!size)
                to = put_text(to, "\uFFFD");
            else if (character < ' ' || character == '"' || character == '\\')
                to = put_json_escape(to, (uint8_t)character);
            else
                for (size_t i = 0; i < size; i++) *to++ = (char)text.data[i];
            pq_bytes_skip(&text, PQ_MAX(size, 1U));
        }
    }
    return to;
}

static char *put_bytes_value(char *to, const pq_type *type, pq_bytes bytes, bool json)
{
    if (pq_type_is_text(type)) {
        if (json) return put_json_string(to, bytes);
        return bytes.size ? mempcpy(to, bytes.data, bytes.size) : to;
    }
    if (type->id == PQ_TYPE_WIDE_DECIMAL) return put_wide_decimal(to, bytes, (size_t)type->scale);
    if (type->id == PQ_TYPE_UUID && bytes.size == 16) return put_uuid(to, bytes);
    if (type->id == PQ_TYPE_INTERVAL && bytes.size == 12) return put_interval(to, bytes.data);
    return put_binary(to, bytes, json);
}

static bool is_json_string(const pq_type *type, const pq_value *value)
{
    if (type->id >= PQ_TYPE_FLOAT16 && type->id <= PQ_TYPE_DOUBLE) return !isfinite(value->real);
    return type->id >= PQ_TYPE_DATE;
}

static pq_status append_text(pq_buffer *text, const char *piece, pq_error *err)
{
    PQ_TRY(pq_buffer_append(text, piece, strlen(piece) + 1, err));
    text->size--;
    return PQ_OK;
}

PQ_INLINE pq_status format_value(const pq_type *type, const pq_value *value, bool json,
                                 pq_buffer *text, pq_error *err)
{
    if (value->is_null) return append_text(text, json ? "null" : "NULL", err);
    bool has_bytes = type->id >= PQ_TYPE_STRING || type->id == PQ_TYPE_WIDE_DECIMAL;
    size_t growth = !json && pq_type_is_text(type) ? 1 : 6;
    size_t room = has_bytes ? growth * value->bytes.size + (size_t)type->scale : 0;
    PQ_TRY(pq_buffer_reserve(text, room + PQ_PUT_ROOM + 3, err));

    char *to = (char *)text->data + text->size;
    bool quoted = json && is_json_string(type, value);
    if (quoted) *to++ = '"';
    to = has_bytes ? put_bytes_value(to, type, value->bytes, json) : pq_put_value(to, type, value);
    if (quoted) *to++ = '"';
    *to = 0;
    text->size = (size_t)((uint8_t *)to - text->data);
    return PQ_OK;
}

pq_status pq_value_format(const pq_type *type, const pq_value *value, pq_buffer *text,
                          pq_error *err)
{
    return format_value(type, value, false, text, err);
}

pq_status pq_value_format_json(const pq_type *type, const pq_value *value, pq_buffer *text,
                               pq_error *err)
{
    return format_value(type, value, true, text, err);
}

pq_status pq_json_quote(pq_bytes string, pq_buffer *text, pq_error *err)
{
    static const pq_type type = {.id = PQ_TYPE_STRING};
    return format_value(&type, &(pq_value){.bytes = string}, true, text, err);
}

/* JSON's keys are strings, so any other key becomes the string of its JSON. */
static pq_status format_key(const pq_vector *keys, size_t row, pq_buffer *text, pq_error *err)
{
    size_t start = text->size;
    PQ_TRY(pq_vector_format_json(keys, row, text, err));
    if (text->data[start] == '"') return PQ_OK;
    pq_buffer quoted = {.context = text->context};
    pq_status status =
        pq_json_quote((pq_bytes){text->data + start, text->size - start}, &quoted, err);
    text->size = start;
    if (status == PQ_OK) status = pq_buffer_append(text, quoted.data, quoted.size, err);
    pq_buffer_free(&quoted);
    return status;
}

static pq_status format_entry(const pq_vector *entries, size_t row, pq_buffer *text, pq_error *err)
{
    PQ_TRY(format_key(&entries->children[0], row, text, err));
    PQ_TRY(append_text(text, ":", err));
    if (entries->type->field_count < 2) return append_text(text, "null", err);
    return pq_vector_format_json(&entries->children[1], row, text, err);
}

static pq_status format_list(const pq_vector *vector, size_t row, pq_buffer *text, pq_error *err)
{
    bool is_map = vector->type->id == PQ_TYPE_MAP;
    pq_span span = ((const pq_span *)vector->values)[row];
    PQ_TRY(append_text(text, is_map ? "{" : "[", err));
    for (size_t i = 0; i < span.length; i++) {
        if (i) PQ_TRY(append_text(text, ",", err));
        PQ_TRY(is_map ? format_entry(vector->children, span.offset + i, text, err)
                      : pq_vector_format_json(vector->children, span.offset + i, text, err));
    }
    return append_text(text, is_map ? "}" : "]", err);
}

static pq_status format_struct(const pq_vector *vector, size_t row, pq_buffer *text, pq_error *err)
{
    PQ_TRY(append_text(text, "{", err));
    for (size_t i = 0; i < vector->type->field_count; i++) {
        if (i) PQ_TRY(append_text(text, ",", err));
        PQ_TRY(pq_json_quote(pq_bytes_of(vector->type->fields[i].name), text, err));
        PQ_TRY(append_text(text, ":", err));
        PQ_TRY(pq_vector_format_json(&vector->children[i], row, text, err));
    }
    return append_text(text, "}", err);
}

pq_status pq_vector_format_json(const pq_vector *vector, size_t row, pq_buffer *text, pq_error *err)
{
    if (pq_vector_is_null(vector, row)) return append_text(text, "null", err);
    if (vector->type->id == PQ_TYPE_STRUCT) return format_struct(vector, row, text, err);
    if (pq_type_is_nested(vector->type)) return format_list(vector, row, text, err);
    pq_value value = pq_vector_get(vector, row);
    return pq_value_format_json(vector->type, &value, text, err);
}

pq_status pq_vector_format(const pq_vector *vector, size_t row, pq_buffer *text, pq_error *err)
{
    if (pq_vector_is_null(vector, row)) return append_text(text, "NULL", err);
    if (pq_type_is_nested(vector->type)) return pq_vector_format_json(vector, row, text, err);
    pq_value value = pq_vector_get(vector, row);
    return pq_value_format(vector->type, &value, text, err);
}

pq_excerpt pq_excerpt_of(pq_bytes bytes)
{
    pq_excerpt excerpt = {0};
    char *to = excerpt.text;
    while (bytes.size && to < excerpt.text + sizeof excerpt.text - 8) {
        uint32_t character;
        size_t size = pq_utf8_peek(bytes, &character);
        bool shown = size && !pq_is_control_character(character);
        to = shown ? mempcpy(to, bytes.data, size) : put_escaped_byte(to, bytes.data[0]);
        pq_bytes_skip(&bytes, shown ? size : 1);
    }
    if (bytes.size) put_text(to, "...");
    return excerpt;
}
