/* 32-bit MurmurHash3, by which Spark and Iceberg put values in buckets. It comes in steps, because
 * Spark departs from it in the last bytes, where no library's can follow. */
#ifndef PQ_BASE_MURMUR_H
#define PQ_BASE_MURMUR_H

#include "base/bytes.h"

static inline uint32_t pq_murmur_rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static inline uint32_t pq_murmur_scramble(uint32_t word)
{
    return pq_murmur_rotate(word * 0xCC9E2D51U, 15) * 0x1B873593U;
}

static inline uint32_t pq_murmur_mix(uint32_t hash, uint32_t word)
{
    return pq_murmur_rotate(hash ^ pq_murmur_scramble(word), 13) * 5 + 0xE6546B64U;
}

static inline uint32_t pq_murmur_finish(uint32_t hash, size_t size)
{
    hash ^= (uint32_t)size;
    hash = (hash ^ hash >> 16) * 0x85EBCA6BU;
    hash = (hash ^ hash >> 13) * 0xC2B2AE35U;
    return hash ^ hash >> 16;
}

/* The fewest big-endian bytes that hold a value with its sign, as both hash a large decimal. */
static inline pq_bytes pq_murmur_big_integer(pq_int128 value, uint8_t room[sizeof value])
{
    for (size_t i = 0; i < sizeof value; i++)
        room[i] = (uint8_t)(value >> 8 * (sizeof value - 1 - i));
    size_t size = 1;
    for (pq_int128 rest = value >> 7; rest != 0 && rest != -1; rest >>= 8) size++;
    return (pq_bytes){room + sizeof value - size, size};
}

#endif
