#include "base/bytes.h"

#include "base/cpu.h"
#include "base/memory.h"

/* The part of a run of bits that lies in its first word. */
typedef struct {
    size_t count;
    uint64_t mask;
} word_part;

static inline word_part first_part(size_t first, size_t count)
{
    size_t taken = PQ_MIN(count, 64 - first % 64);
    return (word_part){taken, UINT64_MAX >> (64 - taken) << (first % 64)};
}

PQ_INLINE size_t count_bits_body(const uint64_t *bits, size_t first, size_t count)
{
    size_t total = 0;
    if (first % 64 == 0)
        for (; count >= 64; first += 64, count -= 64)
            total += (size_t)__builtin_popcountll(bits[first / 64]);
    while (count) {
        word_part part = first_part(first, count);
        total += (size_t)__builtin_popcountll(bits[first / 64] & part.mask);
        first += part.count;
        count -= part.count;
    }
    return total;
}
PQ_KERNEL(size_t, count_bits, (const uint64_t *bits, size_t first, size_t count),
          (bits, first, count))

size_t pq_bits_count(const uint64_t *bits, size_t first, size_t count)
{
    return count_bits(bits, first, count);
}

void pq_bits_fill(uint64_t *bits, size_t first, size_t count, bool value)
{
    while (count) {
        word_part part = first_part(first, count);
        bits[first / 64] = value ? bits[first / 64] | part.mask : bits[first / 64] & ~part.mask;
        first += part.count;
        count -= part.count;
    }
}

/* Up to 64 bits, touching no byte that holds none of them: `from` may be another library's. */
static inline uint64_t load_bits(const uint8_t *from, size_t first, size_t count)
{
    from += first / 8;
    unsigned shift = first % 8;
    size_t size = (shift + count + 7) / 8;
    uint64_t word = 0;
    if (size >= 8)
        word = pq_load64(from);
    else
        for (size_t i = 0; i < size; i++) word |= (uint64_t)from[i] << (8 * i);
    return size > 8 ? word >> shift | (uint64_t)from[8] << 1 << (63 - shift) : word >> shift;
}

void pq_bits_copy(uint64_t *to, size_t to_first, const void *from, size_t from_first, size_t count)
{
    if (count >= 64 && to_first % 8 == 0 && from_first % 8 == 0) {
        size_t whole = count / 8 * 8;
        memmove((uint8_t *)to + to_first / 8, (const uint8_t *)from + from_first / 8, whole / 8);
        to_first += whole;
        from_first += whole;
        count -= whole;
    }
    while (count) {
        word_part part = first_part(to_first, count);
        uint64_t bits = load_bits(from, from_first, part.count) << (to_first % 64);
        to[to_first / 64] = (to[to_first / 64] & ~part.mask) | (bits & part.mask);
        to_first += part.count;
        from_first += part.count;
        count -= part.count;
    }
}
