/* The first bytes of a block of cells are copied into arrays of words. The loops over those have no
 * branches and no lookups, so the compiler vectorises them. */
#include "text/plain_lanes.h"

#include "text/plain_values.h"

enum { BLOCK = 128, MOST_WORDS = 3 };

typedef struct {
    uint64_t words[MOST_WORDS][BLOCK];
    uint64_t sizes[BLOCK]; /* 0 for a cell of the wrong kind. */
    uint64_t bad[BLOCK];
} block;

/* Returns the longest size. */
PQ_INLINE uint64_t load_sizes(const pq_cell *cells, size_t count, pq_cell_kind last_kind,
                              block *restrict to)
{
    uint64_t longest = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t word = cells[i].word;
        uint64_t size = word & UINT32_MAX & (0 - (uint64_t)((word >> 48) - 1 < last_kind));
        to->sizes[i] = size;
        longest = PQ_MAX(longest, size);
    }
    return longest;
}

PQ_INLINE void load_words(const pq_cell *cells, size_t count, size_t words, size_t step,
                          block *restrict to)
{
    for (size_t i = 0; i < count; i++) {
        const uint8_t *text = cells[i].data;
        /* Keeps the compiler from making gathers of these loads, which are slower. */
        __asm__("" : "+r"(text));
        for (size_t word = 0; word < words; word++)
            to->words[word][i] = pq_load64(text + step * word);
    }
}

/* A number's bytes less '0', moved to the end of its words, with a zero for a minus sign. */
typedef struct {
    uint64_t first, middle, last, negative, bad;
} aligned_digits;

PQ_INLINE aligned_digits align_digits(const block *from, size_t i, size_t words)
{
    uint64_t size = from->sizes[i];
    uint64_t a = from->words[0][i] ^ PQ_EACH_BYTE('0');
    uint64_t b = words > 1 ? from->words[1][i] ^ PQ_EACH_BYTE('0') : 0;
    uint64_t c = words > 2 ? from->words[2][i] ^ PQ_EACH_BYTE('0') : 0;
    aligned_digits digits = {.negative = (a & 0xFF) == ('-' ^ '0')};
    uint64_t start = digits.negative ? a >> 8 : a;
    uint64_t count = size - digits.negative;
    digits.bad = (uint64_t)(count - 1 >= 19) | (size > 8 * words) |
                 (((start & 0xFF) == 0) & ((start >> 8 & 0xFF) < 10) & (count > 1));
    a = digits.negative ? a & ~UINT64_C(0xFF) : a;

    uint64_t shift = (0 - size) % 8 * 8;
    c = c << shift | b >> 1 >> (63 - shift);
    b = b << shift | a >> 1 >> (63 - shift);
    a <<= shift;
    bool has_two = words > 1 && size > 8;
    bool has_three = words > 2 && size > 16;
    digits.last = has_three ? c : has_two ? b : a;
    digits.middle = has_three ? b : has_two ? a : 0;
    digits.first = has_three ? a : 0;
    return digits;
}

PQ_INLINE uint64_t sum_words(aligned_digits *digits, size_t words)
{
    const uint64_t eight = 100000000;
    uint64_t high = words > 2 ? pq_sum_digits(digits->first, &digits->bad) * eight : 0;
    if (words > 1) high = (high + pq_sum_digits(digits->middle, &digits->bad)) * eight;
    return high + pq_sum_digits(digits->last, &digits->bad);
}

PQ_INLINE void read_integers(block *restrict from, size_t count, size_t words,
                             uint64_t *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        aligned_digits digits = align_digits(from, i, words);
        uint64_t magnitude = sum_words(&digits, words);
        from->bad[i] = digits.bad | magnitude >> 63;
        values[i] = from->bad[i] ? 0 : digits.negative ? 0 - magnitude : magnitude;
    }
}

/* The lowest bit of the first byte that is `byte`, or 0. */
PQ_INLINE uint64_t find_byte(uint64_t word, uint8_t byte)
{
    word ^= PQ_EACH_BYTE(byte);
    uint64_t found = (word - PQ_EACH_BYTE(1)) & ~word & PQ_EACH_BYTE(0x80);
    return (found & (0 - found)) >> 7;
}

/* For a number below 2^52, in a way that AVX2 has. */
PQ_INLINE double to_double(uint64_t number)
{
    union {
        uint64_t bits;
        double real;
    } sum = {number | UINT64_C(0x4330000000000000)};
    return sum.real - 0x1p52;
}

/* The digits before the mark move up over it. A 1 in the mark's place, read as a number, is the
 * power of ten to divide by. */
PQ_INLINE void read_doubles(block *restrict from, size_t count, size_t words, uint8_t mark,
                            uint64_t *restrict values)
{
    for (size_t i = 0; i < count; i++) {
        aligned_digits digits = align_digits(from, i, words);
        aligned_digits unit = {.last = find_byte(digits.last, mark ^ '0')};
        unit.middle = words > 1 && !unit.last ? find_byte(digits.middle, mark ^ '0') : 0;
        uint64_t has_mark = (unit.last | unit.middle) != 0;
        uint64_t last_moved = unit.last ? (unit.last << 8) - 1 : 0;
        uint64_t middle_moved = has_mark ? (unit.middle << 8) - 1 : 0;
        digits.last ^= (digits.last ^ (digits.last << 8 | digits.middle >> 56)) & last_moved;
        digits.middle ^= (digits.middle ^ digits.middle << 8) & middle_moved;
        union {
            double real;
            uint64_t bits;
        } value = {to_double(sum_words(&digits, words)) /
                   to_double(sum_words(&unit, words) + 1 - has_mark)};
        from->bad[i] = digits.bad | (from->sizes[i] - digits.negative - has_mark - 1 >= 15);
        values[i] = (value.bits | digits.negative << 63) & (0 - (uint64_t)(from->bad[i] == 0));
    }
}

/* The second word starts two bytes in, at the year's last two digits. */
PQ_INLINE void read_dates(block *restrict from, size_t count, int32_t *restrict values)
{
    enum { YEARS_BACK = 400, DAYS_BACK = 146097 + 719468 };
    for (size_t i = 0; i < count; i++) {
        uint64_t bad = from->sizes[i] ^ 10;
        uint64_t century = (from->words[0][i] ^ PQ_EACH_BYTE('0')) & 0xFFFF;
        pq_check_digits(century, &bad);
        uint64_t pairs = pq_read_three_pairs(from->words[1][i], '-', &bad);
        uint32_t month = (uint32_t)pairs >> 24;
        uint32_t day = (uint32_t)(pairs >> 48) & 0xFF;
        uint32_t year = ((uint32_t)century & 0xFF) * 1000 + ((uint32_t)century >> 8) * 100 +
                        ((uint32_t)pairs & 0xFF) + YEARS_BACK - (month <= 2);
        uint32_t from_march = month <= 2 ? month + 9 : month - 3;
        uint32_t days =
            year * 1461 / 4 - year / 100 + year / 400 + (979 * from_march + 16) / 32 + day;
        from->bad[i] = bad | ((month - 1 > 11) | (day - 1 >= pq_common_month_length(month)));
        values[i] = from->bad[i] ? 0 : (int32_t)days - 1 - DAYS_BACK;
    }
}

PQ_INLINE void read_numbers(pq_lane_kind kind, uint8_t mark, const pq_cell *cells, size_t count,
                            size_t words, block *scratch, uint64_t *values)
{
    load_words(cells, count, words, 8, scratch);
    if (kind == PQ_LANES_INT64)
        read_integers(scratch, count, words, values);
    else
        read_doubles(scratch, count, words, mark, values);
}

PQ_INLINE void read_block_body(pq_lane_kind kind, uint8_t mark, const pq_cell *cells, size_t count,
                               void *values, uint8_t *restrict read)
{
    _Alignas(64) block scratch;
    uint64_t longest =
        load_sizes(cells, count, kind == PQ_LANES_DATE ? PQ_CELL_STRING : PQ_CELL_BARE, &scratch);
    if (kind == PQ_LANES_DATE) {
        load_words(cells, count, 2, 2, &scratch);
        read_dates(&scratch, count, values);
    } else if (longest <= 8) {
        read_numbers(kind, mark, cells, count, 1, &scratch, values);
    } else if (longest <= 16 || kind == PQ_LANES_DOUBLE) {
        read_numbers(kind, mark, cells, count, 2, &scratch, values);
    } else {
        read_numbers(PQ_LANES_INT64, mark, cells, count, 3, &scratch, values);
    }
    for (size_t i = 0; i < count; i++) read[i] = !scratch.bad[i];
}
PQ_VOID_KERNEL(read_block,
               (pq_lane_kind kind, uint8_t mark, const pq_cell *cells, size_t count, void *values,
                uint8_t *read),
               (kind, mark, cells, count, values, read))

void pq_read_lanes(pq_lane_kind kind, uint8_t mark, const pq_cell *cells, size_t count,
                   void *values, uint8_t *read)
{
    size_t width = kind == PQ_LANES_DATE ? sizeof(int32_t) : sizeof(int64_t);
    for (size_t done = 0; done < count; done += BLOCK)
        read_block(kind, mark, cells + done, PQ_MIN(count - done, (size_t)BLOCK),
                   (uint8_t *)values + done * width, read + done);
}
