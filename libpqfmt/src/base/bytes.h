/* Borrowed bytes, unaligned words, varints and bit arrays. Hosts are little-endian. */
#ifndef PQ_BASE_BYTES_H
#define PQ_BASE_BYTES_H

#include <stdbool.h>
#include <string.h>

#include "pqfmt/source.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "pages are read in place");

__extension__ typedef __int128 pq_int128;
__extension__ typedef unsigned __int128 pq_uint128;
#define PQ_INT128_MAX ((pq_int128)(~(pq_uint128)0 >> 1))
#define PQ_INT128_MIN (-PQ_INT128_MAX - 1)

static inline pq_bytes pq_bytes_of(const char *text)
{
    return (pq_bytes){(const uint8_t *)text, strlen(text)};
}

/* Unsigned and bytewise, as SQL and Parquet order strings. */
static inline int pq_bytes_compare(pq_bytes a, pq_bytes b)
{
    size_t shared = a.size < b.size ? a.size : b.size;
    int order = shared ? memcmp(a.data, b.data, shared) : 0;
    return order ? order : (a.size > b.size) - (a.size < b.size);
}

static inline bool pq_bytes_equal(pq_bytes a, pq_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.data, b.data, a.size) == 0);
}

/* `count` must be at most `bytes->size`. */
static inline void pq_bytes_skip(pq_bytes *bytes, size_t count)
{
    bytes->data += count;
    bytes->size -= count;
}

static inline uint32_t pq_load32(const void *from)
{
    uint32_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline uint64_t pq_load64(const void *from)
{
    uint64_t word;
    memcpy(&word, from, sizeof word);
    return word;
}

static inline void pq_store32(void *to, uint32_t word)
{
    memcpy(to, &word, sizeof word);
}

static inline void pq_store64(void *to, uint64_t word)
{
    memcpy(to, &word, sizeof word);
}

/* Takes a ULEB128 number off the front. False if it is cut short or too long. */
static inline bool pq_varint_take(pq_bytes *bytes, uint64_t *value)
{
    uint64_t result = 0;
    for (size_t i = 0; i < bytes->size && i < 10; i++) {
        result |= (uint64_t)(bytes->data[i] & 0x7F) << (7 * i);
        if (bytes->data[i] < 0x80) {
            pq_bytes_skip(bytes, i + 1);
            *value = result;
            return true;
        }
    }
    return false;
}

/* Writes up to ten bytes and returns their end. */
static inline uint8_t *pq_varint_put(uint8_t *to, uint64_t value)
{
    for (; value >= 0x80; value >>= 7) *to++ = (uint8_t)(value | 0x80);
    *to++ = (uint8_t)value;
    return to;
}

static inline int64_t pq_zigzag_decode(uint64_t value)
{
    return (int64_t)((value >> 1) ^ (0 - (value & 1)));
}

static inline uint64_t pq_zigzag_encode(int64_t value)
{
    return ((uint64_t)value << 1) ^ (uint64_t)(value >> 63);
}

/* The bits needed to hold `value`; 0 for 0. */
static inline unsigned pq_bit_width(uint64_t value)
{
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}

static inline size_t pq_bit_words(size_t bits)
{
    return (bits + 63) / 64;
}

static inline bool pq_bit_get(const uint64_t *bits, size_t index)
{
    return (bits[index / 64] >> (index % 64)) & 1;
}

static inline void pq_bit_set(uint64_t *bits, size_t index)
{
    bits[index / 64] |= (uint64_t)1 << (index % 64);
}

static inline void pq_bit_clear(uint64_t *bits, size_t index)
{
    bits[index / 64] &= ~((uint64_t)1 << (index % 64));
}

/* Runs of `count` bits, from any bit position. Bits outside the run are left alone. */
size_t pq_bits_count(const uint64_t *bits, size_t first, size_t count);
void pq_bits_fill(uint64_t *bits, size_t first, size_t count, bool value);
void pq_bits_copy(uint64_t *to, size_t to_first, const void *from, size_t from_first, size_t count);

#endif
