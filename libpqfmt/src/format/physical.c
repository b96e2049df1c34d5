#include "format/physical.h"

#include <math.h>

#include "base/cpu.h"

/* Half precision */

float pq_half_to_float(uint16_t half)
{
    uint32_t bits = (uint32_t)(half & 0x7FFF) << 13;
    float real;
    if ((half & 0x7C00) == 0x7C00) bits |= 0x7F800000;
    pq_store32(&real, bits);
    /* Scaling mends the exponent's bias, for subnormal numbers too. */
    if ((half & 0x7C00) != 0x7C00) real *= 0x1p112F;
    return half & 0x8000 ? -real : real;
}

uint16_t pq_half_from_float(float real)
{
    uint32_t bits = pq_load32(&real);
    uint32_t sign = bits >> 16 & 0x8000;
    bits &= 0x7FFFFFFF;
    if (isnan(real))
        return (uint16_t)(sign | 0x7C00 | (bits & 0x7FE000 ? bits >> 13 & 0x3FF : 0x200));
    if (fabsf(real) >= 65520.0F) return (uint16_t)(sign | 0x7C00);
    if (fabsf(real) < 0x1p-14F) return (uint16_t)(sign | (uint32_t)lrintf(fabsf(real) * 0x1p24F));
    bits += 0xFFF + (bits >> 13 & 1);
    return (uint16_t)(sign | (bits - (112U << 23)) >> 13);
}

/* INT96: nanoseconds of the day, then the Julian day.
 *
 * Spark counts Julian microseconds in 64 bits, which wrap for the last 6,700 years of its range,
 * and wrap back when it reads them. We do the same in both directions. */

#define NANOS_PER_DAY INT64_C(86400000000000)
#define JULIAN_EPOCH_NANOS ((pq_int128)2440588 * NANOS_PER_DAY)
#define HALF_SPARK_RANGE (((pq_int128)1 << 63) * 1000)

static pq_int128 load_int96(const uint8_t *plain)
{
    pq_int128 julian =
        (pq_int128)(int32_t)pq_load32(plain + 8) * NANOS_PER_DAY + (int64_t)pq_load64(plain);
    pq_int128 nanos = julian - JULIAN_EPOCH_NANOS;
    bool wrapped = nanos < -HALF_SPARK_RANGE && julian >= -HALF_SPARK_RANGE;
    return wrapped ? nanos + 2 * HALF_SPARK_RANGE : nanos;
}

static void store_int96(pq_int128 nanos, uint8_t *plain)
{
    pq_int128 julian = nanos + JULIAN_EPOCH_NANOS;
    if (julian >= HALF_SPARK_RANGE && nanos < HALF_SPARK_RANGE) julian -= 2 * HALF_SPARK_RANGE;
    pq_int128 days = julian / NANOS_PER_DAY;
    pq_store64(plain, (uint64_t)(julian - days * NANOS_PER_DAY));
    pq_store32(plain + 8, (uint32_t)days);
}

/* Decimals in big-endian bytes */

/* `size` is 1 to 16, and 16 bytes are readable. */
static inline pq_int128 load_big_endian_padded(const uint8_t *bytes, size_t size)
{
    pq_uint128 high = __builtin_bswap64(pq_load64(bytes));
    return (pq_int128)(high << 64 | __builtin_bswap64(pq_load64(bytes + 8))) >> (128 - 8 * size);
}

/* Drops leading bytes that only repeat the sign, until `size` are left. */
static bool shorten_big_endian(pq_bytes *bytes, size_t size)
{
    for (; bytes->size > size; pq_bytes_skip(bytes, 1))
        if (bytes->data[0] != (bytes->data[1] & 0x80 ? 0xFF : 0)) return false;
    return true;
}

static bool resize_big_endian(pq_bytes bytes, size_t size, uint8_t *to)
{
    if (!shorten_big_endian(&bytes, size)) return false;
    memset(to, bytes.size && bytes.data[0] & 0x80 ? 0xFF : 0, size - bytes.size);
    if (bytes.size) memcpy(to + size - bytes.size, bytes.data, bytes.size);
    return true;
}

static bool load_big_endian(pq_bytes bytes, pq_int128 *value)
{
    uint8_t whole[16];
    if (!resize_big_endian(bytes, sizeof whole, whole)) return false;
    *value = load_big_endian_padded(whole, sizeof whole);
    return true;
}

static inline void store_big_endian(pq_int128 value, size_t size, uint8_t *to)
{
    uint8_t whole[16];
    pq_store64(whole, __builtin_bswap64((uint64_t)(value >> 64)));
    pq_store64(whole + 8, __builtin_bswap64((uint64_t)value));
    size_t kept = PQ_MIN(size, sizeof whole);
    if (size > kept) memset(to, value < 0 ? 0xFF : 0, size - kept);
    memcpy(to + size - kept, whole + sizeof whole - kept, kept);
}

/* Integers between widths */

/* False if the value does not fit. */
PQ_INLINE bool store_integer(size_t width, pq_int128 value, void *values, size_t index)
{
    if (width == 4) return (((int32_t *)values)[index] = (int32_t)value) == value;
    if (width == 8) return (((int64_t *)values)[index] = (int64_t)value) == value;
    ((pq_int128 *)values)[index] = value;
    return true;
}

static bool is_unsigned(const pq_leaf *leaf)
{
    return leaf->type->id == PQ_TYPE_UINT32 || leaf->type->id == PQ_TYPE_UINT64;
}

/* How a leaf's integers are laid out in PLAIN. */
typedef enum { SIGNED32, SIGNED64, UNSIGNED32, UNSIGNED64, INT96, BIG8, BIG16, BIG } integer_form;

static integer_form integer_form_of(const pq_leaf *leaf)
{
    switch (leaf->physical) {
    case PQ_PHYSICAL_INT32: return is_unsigned(leaf) ? UNSIGNED32 : SIGNED32;
    case PQ_PHYSICAL_INT64: return is_unsigned(leaf) ? UNSIGNED64 : SIGNED64;
    case PQ_PHYSICAL_INT96: return INT96;
    default: return leaf->width == 0 || leaf->width > 16 ? BIG : leaf->width > 8 ? BIG16 : BIG8;
    }
}

/* BIG8 and BIG16 read past the value. */
PQ_INLINE bool load_integer(integer_form form, pq_bytes plain, pq_int128 *value)
{
    switch (form) {
    case SIGNED32: *value = (int32_t)pq_load32(plain.data); break;
    case SIGNED64: *value = (int64_t)pq_load64(plain.data); break;
    case UNSIGNED32: *value = pq_load32(plain.data); break;
    case UNSIGNED64: *value = pq_load64(plain.data); break;
    case INT96: *value = load_int96(plain.data); break;
    case BIG8:
        *value = (int64_t)__builtin_bswap64(pq_load64(plain.data)) >> (64 - 8 * plain.size);
        break;
    case BIG16: *value = load_big_endian_padded(plain.data, plain.size); break;
    case BIG: return load_big_endian(plain, value);
    }
    return true;
}

PQ_INLINE bool convert_integers(integer_form form, size_t from_width, size_t to_width,
                                const uint8_t *plain, size_t count, void *values)
{
    bool fit = true;
    for (size_t i = 0; i < count; i++) {
        pq_int128 value = 0;
        fit &= load_integer(form, (pq_bytes){plain + i * from_width, from_width}, &value);
        fit &= store_integer(to_width, value, values, i);
    }
    return fit;
}

PQ_INLINE bool convert_to_any_width(integer_form form, size_t from_width, size_t to_width,
                                    const uint8_t *plain, size_t count, void *values)
{
    if (to_width == 4) return convert_integers(form, from_width, 4, plain, count, values);
    if (to_width == 8) return convert_integers(form, from_width, 8, plain, count, values);
    return convert_integers(form, from_width, 16, plain, count, values);
}

static bool integers_to_storage(const pq_leaf *leaf, const uint8_t *plain, size_t count,
                                void *values)
{
    size_t width = pq_type_width(leaf->type);
    switch (integer_form_of(leaf)) {
    case SIGNED32: return convert_to_any_width(SIGNED32, 4, width, plain, count, values);
    case SIGNED64: return convert_to_any_width(SIGNED64, 8, width, plain, count, values);
    case UNSIGNED32: return convert_integers(UNSIGNED32, 4, 8, plain, count, values);
    case UNSIGNED64: return convert_integers(UNSIGNED64, 8, 16, plain, count, values);
    case INT96: return convert_integers(INT96, 12, 16, plain, count, values);
    case BIG8: return convert_to_any_width(BIG8, leaf->width, width, plain, count, values);
    case BIG16: return convert_to_any_width(BIG16, leaf->width, width, plain, count, values);
    default: return convert_integers(BIG, leaf->width, width, plain, count, values);
    }
}

static inline void store_plain_integer(const pq_leaf *leaf, pq_int128 value, uint8_t *plain)
{
    switch (leaf->physical) {
    case PQ_PHYSICAL_BOOLEAN: *plain = (uint8_t)value; break;
    case PQ_PHYSICAL_INT32: pq_store32(plain, (uint32_t)value); break;
    case PQ_PHYSICAL_INT64: pq_store64(plain, (uint64_t)value); break;
    case PQ_PHYSICAL_INT96: store_int96(value, plain); break;
    default: store_big_endian(value, leaf->width, plain);
    }
}

/* Arrays */

static pq_status fail_too_large(const pq_leaf *leaf, pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "a value is too large for %s", pq_type_label(leaf->type).text);
}

/* Between a wide decimal's PLAIN form and its storage, either way. */
static void flip_wide_signs(const pq_leaf *leaf, uint8_t *bytes, size_t count)
{
    for (size_t i = 0; leaf->type->id == PQ_TYPE_WIDE_DECIMAL && i < count; i++)
        bytes[i * (size_t)leaf->type->length] ^= PQ_WIDE_SIGN;
}

bool pq_physical_is_storage(const pq_leaf *leaf)
{
    return leaf->physical != PQ_PHYSICAL_FIXED && leaf->width == pq_type_width(leaf->type);
}

static float load_half(const uint8_t *plain)
{
    return pq_half_to_float((uint16_t)(plain[0] | plain[1] << 8));
}

static void store_half(float real, uint8_t *plain)
{
    uint16_t half = pq_half_from_float(real);
    memcpy(plain, &half, sizeof half);
}

pq_status pq_physical_to_storage(const pq_leaf *leaf, uint8_t *plain, size_t count, void *values,
                                 pq_error *err)
{
    size_t width = leaf->width;
    if (pq_physical_is_storage(leaf)) {
        if (count) memcpy(values, plain, count * width);
    } else if (pq_type_storage(leaf->type) == PQ_STORAGE_STRING) {
        flip_wide_signs(leaf, plain, count);
        for (size_t i = 0; i < count; i++)
            ((pq_string *)values)[i] = pq_string_of_padded(plain + i * width, (uint32_t)width);
    } else if (leaf->type->id == PQ_TYPE_FLOAT16) {
        for (size_t i = 0; i < count; i++) ((float *)values)[i] = load_half(plain + 2 * i);
    } else if (!integers_to_storage(leaf, plain, count, values)) {
        return fail_too_large(leaf, err);
    }
    return PQ_OK;
}

static void strings_from_storage(const pq_string *strings, size_t count, size_t width,
                                 uint8_t *plain)
{
    for (size_t i = 0; i < count; i++, plain += width) {
        if (strings[i].size == width)
            memcpy(plain, pq_string_bytes(&strings[i]).data, width);
        else
            memset(plain, 0, width);
    }
}

/* Stores 16 bytes for each, which the next overwrites in part, so the last is left. Returns how
 * many were done. */
static size_t store_wide_integers(const pq_leaf *leaf, const pq_int128 *values, size_t count,
                                  uint8_t *plain)
{
    size_t width = leaf->width;
    if (leaf->physical != PQ_PHYSICAL_FIXED || width <= 8 || width > 16 || !count) return 0;
    for (size_t i = 0; i + 1 < count; i++, plain += width) {
        pq_uint128 first_at_top = (pq_uint128)values[i] << (8 * (16 - width) & 63);
        pq_store64(plain, __builtin_bswap64((uint64_t)(first_at_top >> 64)));
        pq_store64(plain + 8, __builtin_bswap64((uint64_t)first_at_top));
    }
    return count - 1;
}

void pq_physical_from_storage(const pq_leaf *leaf, const void *values, size_t count, uint8_t *plain)
{
    pq_storage storage = pq_type_storage(leaf->type);
    const pq_leaf own = *leaf; /* A copy that the stores below cannot alias. */
    if (pq_physical_is_storage(leaf)) {
        if (count) memcpy(plain, values, count * own.width);
    } else if (storage == PQ_STORAGE_STRING) {
        strings_from_storage(values, count, own.width, plain);
        flip_wide_signs(leaf, plain, count);
    } else if (storage == PQ_STORAGE_FLOAT) {
        for (size_t i = 0; i < count; i++) store_half(((const float *)values)[i], plain + 2 * i);
    } else {
        size_t done =
            storage == PQ_STORAGE_INT128 ? store_wide_integers(&own, values, count, plain) : 0;
        for (size_t i = done; i < count; i++) {
            pq_int128 value = storage == PQ_STORAGE_INT128  ? ((const pq_int128 *)values)[i]
                              : storage == PQ_STORAGE_INT64 ? ((const int64_t *)values)[i]
                                                            : ((const int32_t *)values)[i];
            store_plain_integer(&own, value, plain + i * own.width);
        }
    }
}

bool pq_physical_strings_need_converting(const pq_leaf *leaf)
{
    return leaf->physical == PQ_PHYSICAL_BYTE_ARRAY &&
           (leaf->type->id == PQ_TYPE_DECIMAL || leaf->type->id == PQ_TYPE_WIDE_DECIMAL);
}

pq_status pq_physical_strings_to_storage(const pq_leaf *leaf, const pq_string *strings,
                                         size_t count, pq_arena *arena, void *values, pq_error *err)
{
    bool fit = true;
    if (leaf->type->id == PQ_TYPE_WIDE_DECIMAL) {
        size_t length = (size_t)leaf->type->length;
        uint8_t *widened = pq_arena_alloc_zeroed(arena, count, length, err);
        if (!widened) return PQ_NO_MEMORY;
        for (size_t i = 0; i < count; i++, widened += length) {
            fit &= resize_big_endian(pq_string_bytes(&strings[i]), length, widened);
            flip_wide_signs(leaf, widened, 1);
            ((pq_string *)values)[i] = pq_string_of(widened, length);
        }
    } else {
        size_t width = pq_type_width(leaf->type);
        for (size_t i = 0; i < count; i++) {
            pq_int128 value = 0;
            fit &= load_big_endian(pq_string_bytes(&strings[i]), &value);
            fit &= store_integer(width, value, values, i);
        }
    }
    return fit ? PQ_OK : fail_too_large(leaf, err);
}

/* Single values */

static double load_real(pq_bytes plain)
{
    if (plain.size == 2) return load_half(plain.data);
    float single;
    double real;
    memcpy(plain.size == sizeof single ? (void *)&single : &real, plain.data, plain.size);
    return plain.size == sizeof single ? single : real;
}

static bool fits_bits(pq_int128 value, size_t bits)
{
    return bits >= 128 || value >> (bits - 1) == 0 || value >> (bits - 1) == -1;
}

bool pq_plain_to_value(const pq_leaf *leaf, pq_bytes plain, uint8_t *room, pq_value *value)
{
    *value = (pq_value){0};
    pq_storage storage = pq_type_storage(leaf->type);
    if (storage == PQ_STORAGE_BOOL) {
        if (plain.size != 1 || plain.data[0] > 1) return false;
        value->integer = plain.data[0];
        return true;
    }
    if (leaf->width && plain.size != leaf->width) return false;
    if (leaf->type->id == PQ_TYPE_WIDE_DECIMAL) {
        value->bytes = (pq_bytes){room, (size_t)leaf->type->length};
        bool fits = room && plain.size && value->bytes.size <= PQ_PLAIN_ROOM &&
                    resize_big_endian(plain, value->bytes.size, room);
        flip_wide_signs(leaf, room, fits);
        return fits;
    }
    if (storage == PQ_STORAGE_STRING) {
        value->bytes = plain;
        return !leaf->type->length || plain.size == (size_t)leaf->type->length;
    }
    if (pq_storage_is_real(storage)) {
        value->real = load_real(plain);
        return true;
    }
    integer_form form = integer_form_of(leaf);
    return plain.size && load_integer(form > INT96 ? BIG : form, plain, &value->integer) &&
           fits_bits(value->integer, 8 * pq_storage_width(storage));
}

static pq_plain_result plain_from_real(double real, uint8_t *room, pq_bytes plain)
{
    if (isnan(real)) return PQ_PLAIN_AMBIGUOUS;
    float single = (float)real;
    if (plain.size == 2)
        store_half(single, room);
    else
        memcpy(room, plain.size == sizeof single ? (void *)&single : &real, plain.size);
    return load_real(plain) == real ? PQ_PLAIN_MADE : PQ_PLAIN_IMPOSSIBLE;
}

pq_plain_result pq_plain_from_value(const pq_leaf *leaf, const pq_value *value,
                                    uint8_t room[PQ_PLAIN_ROOM], pq_bytes *plain)
{
    pq_storage storage = pq_type_storage(leaf->type);
    if (pq_physical_strings_need_converting(leaf)) return PQ_PLAIN_AMBIGUOUS;
    if (leaf->type->id == PQ_TYPE_WIDE_DECIMAL) {
        if (value->bytes.size != leaf->width || leaf->width > PQ_PLAIN_ROOM)
            return PQ_PLAIN_AMBIGUOUS;
        *plain = (pq_bytes){memcpy(room, value->bytes.data, leaf->width), leaf->width};
        flip_wide_signs(leaf, room, 1);
        return PQ_PLAIN_MADE;
    }
    if (storage == PQ_STORAGE_STRING) {
        *plain = value->bytes;
        return !leaf->width || plain->size == leaf->width ? PQ_PLAIN_MADE : PQ_PLAIN_IMPOSSIBLE;
    }
    /* An INT96's nanoseconds may run past its day, in either direction. */
    if (leaf->width > PQ_PLAIN_ROOM || leaf->physical == PQ_PHYSICAL_INT96)
        return PQ_PLAIN_AMBIGUOUS;
    *plain = (pq_bytes){room, PQ_MAX(leaf->width, (size_t)1)};
    if (pq_storage_is_real(storage)) return plain_from_real(value->real, room, *plain);

    pq_value stored;
    store_plain_integer(leaf, value->integer, room);
    bool survives =
        pq_plain_to_value(leaf, *plain, NULL, &stored) && stored.integer == value->integer;
    return survives ? PQ_PLAIN_MADE : PQ_PLAIN_IMPOSSIBLE;
}
