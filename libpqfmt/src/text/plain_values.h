/* Numbers and dates as programs write them, read eight bytes at a time. Each function is false for
 * anything else, which spelling.h and pq_value_parse then judge. They read into a cell's padding.
 */
#ifndef PQ_TEXT_PLAIN_VALUES_H
#define PQ_TEXT_PLAIN_VALUES_H

#include "base/byte_masks.h"
#include "vector/time_text.h"

#define PQ_EACH_BYTE(byte) (UINT64_C(0x0101010101010101) * (byte))

/* Days either side of 1970 that 64 bits of nanoseconds hold, in any zone. */
enum { PQ_NANOS_DAYS = 106750 };

/* `digits` has bytes from which '0' was taken. Adds a bit to `*bad` if one is no digit. */
PQ_INLINE void pq_check_digits(uint64_t digits, uint64_t *bad)
{
    *bad |= (digits | (digits + PQ_EACH_BYTE(0x76))) & PQ_EACH_BYTE(0x80);
}

/* The number of eight such bytes. Each step joins neighbours. */
PQ_INLINE uint64_t pq_sum_digits(uint64_t digits, uint64_t *bad)
{
    pq_check_digits(digits, bad);
    uint64_t pairs = (digits * 10 + (digits >> 8)) & UINT64_C(0x00FF00FF00FF00FF);
    uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & UINT64_C(0x0000FFFF0000FFFF);
    return (fours & UINT32_MAX) * 10000 + (fours >> 32);
}

/* 1 to 8 digits. */
PQ_INLINE uint64_t pq_read_few_digits(const uint8_t *text, size_t count, uint64_t *bad)
{
    return pq_sum_digits((pq_load64(text) ^ PQ_EACH_BYTE('0')) << (64 - 8 * count), bad);
}

/* 1 to 19 digits. */
PQ_INLINE uint64_t pq_read_digits(const uint8_t *text, size_t count, uint64_t *bad)
{
    const uint64_t eight = 100000000;
    if (count <= 8) return pq_read_few_digits(text, count, bad);
    uint64_t last = pq_read_few_digits(text + count - 8, 8, bad);
    if (count <= 16) return pq_read_few_digits(text, count - 8, bad) * eight + last;
    uint64_t first = pq_read_few_digits(text, count - 16, bad);
    return (first * eight + pq_read_few_digits(text + count - 16, 8, bad)) * eight + last;
}

/* A zero in front would be lost, so 007 is not plain. */
PQ_INLINE bool pq_read_plain_integer(const uint8_t *text, size_t size, int64_t *value)
{
    bool negative = text[0] == '-';
    text += negative;
    size -= negative;
    if (size - 1 >= 19) return false;
    uint64_t bad = (text[0] == '0') & (size > 1);
    uint64_t magnitude = pq_read_digits(text, size, &bad);
    *value = (int64_t)(negative ? 0 - magnitude : magnitude);
    return !(bad | magnitude >> 63);
}

typedef struct {
    bool negative;
    uint64_t digits;
    size_t whole, scale; /* How many digits stand before and after the mark. */
} pq_plain_decimal;

/* Up to 15 digits, then perhaps a mark and more, 19 in all. */
PQ_INLINE bool pq_read_plain_decimal(const uint8_t *text, size_t size, uint8_t mark,
                                     pq_plain_decimal *number)
{
    number->negative = text[0] == '-';
    text += number->negative;
    size -= number->negative;
    if (size - 1 >= 20) return false;
    size_t whole = (size_t)__builtin_ctz(pq_match16(text, mark) | 1U << size);
    if (whole - 1 >= 15 || whole + 1 == size) return false;
    uint64_t bad = (text[0] == '0') & (whole > 1);
    number->whole = whole;
    number->scale = whole == size ? 0 : size - whole - 1;
    number->digits = pq_read_digits(text, whole, &bad);
    if (number->scale)
        number->digits = number->digits * pq_tens[number->scale] +
                         pq_read_digits(text + whole + 1, number->scale, &bad);
    return !bad;
}

/* Eight bytes such as 03:04:05, with `divider` twice. Each pair's value is in its first byte. */
PQ_INLINE uint64_t pq_read_three_pairs(uint64_t text, uint8_t divider, uint64_t *bad)
{
    const uint64_t dividers = UINT64_C(0x0000010000010000);
    uint64_t digits = text ^ PQ_EACH_BYTE('0') ^ dividers * (uint8_t)(divider ^ '0');
    pq_check_digits(digits, bad);
    *bad |= digits & dividers * 0xFF;
    return digits * 10 + (digits >> 8);
}

/* Outside leap years, from two bits for each month. */
PQ_INLINE unsigned pq_common_month_length(unsigned month)
{
    return 28 + (0x3BBEECCU >> (2 * (month & 15)) & 3);
}

/* The ten bytes of 2024-01-31. */
PQ_INLINE bool pq_read_plain_date(const uint8_t *text, int64_t *days)
{
    unsigned thousands = text[0] ^ (unsigned)'0';
    unsigned hundreds = text[1] ^ (unsigned)'0';
    uint64_t bad = (thousands > 9) | (hundreds > 9);
    uint64_t pairs = pq_read_three_pairs(pq_load64(text + 2), '-', &bad);
    pq_date date = {thousands * 1000 + hundreds * 100 + (uint8_t)pairs, (uint8_t)(pairs >> 24),
                    (uint8_t)(pairs >> 48)};
    *days = pq_days_of_date(date);
    unsigned length = pq_common_month_length((unsigned)date.month);
    bad |= (unsigned)date.month - 1 > 11;
    return !bad && ((unsigned)date.day - 1 < length || pq_date_is_valid(date));
}

/* 2024-01-31 03:04:05, or with a T, and perhaps a fraction and a zone. */
PQ_INLINE bool pq_read_plain_timestamp(const uint8_t *text, size_t size, pq_moment *moment)
{
    enum { SECONDS_END = 19 };
    *moment = (pq_moment){.has_time = true};
    if (size < SECONDS_END || !pq_read_plain_date(text, &moment->days)) return false;
    uint64_t bad = text[10] != ' ' && text[10] != 'T';
    uint64_t pairs = pq_read_three_pairs(pq_load64(text + 11), ':', &bad);
    int64_t hours = (uint8_t)pairs;
    int64_t minutes = (uint8_t)(pairs >> 24);
    int64_t seconds = (uint8_t)(pairs >> 48);
    if (bad | (hours > 23) | (minutes > 59) | (seconds > 59)) return false;
    moment->nanos = ((hours * 60 + minutes) * 60 + seconds) * PQ_NANOS_PER_SECOND;

    pq_bytes rest = {text + SECONDS_END, size - SECONDS_END};
    if (rest.size && rest.data[0] == '.') {
        unsigned others = pq_lanes_mask((pq_lanes)(pq_lanes_load(rest.data + 1) - '0' > 9));
        size_t count = PQ_MIN((size_t)__builtin_ctz(others | 1U << 16), rest.size - 1);
        if (count - 1 >= 9) return false;
        moment->nanos += (int64_t)(pq_read_digits(rest.data + 1, count, &bad) * pq_tens[9 - count]);
        pq_bytes_skip(&rest, count + 1);
    }
    return !rest.size || (pq_take_zone(&rest, moment) && !rest.size);
}

#endif
