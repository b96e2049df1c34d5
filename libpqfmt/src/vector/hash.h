/* Hashes for tables and filters in memory. They are never stored, so they may change. Values that
 * SQL calls equal hash alike, as do equal integers of different storages. */
#ifndef PQ_VECTOR_HASH_H
#define PQ_VECTOR_HASH_H

#include "vector/vector.h"

static inline uint64_t pq_hash_int64(int64_t value)
{
    uint64_t hash = (uint64_t)value;
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    hash = (hash ^ hash >> 32) * UINT64_C(0x9E3779B97F4A7C15);
    return hash ^ hash >> 32;
}

static inline uint64_t pq_hash_combine(uint64_t first, uint64_t second)
{
    return (first << 23 | first >> 41) * 5 + second;
}

static inline uint64_t pq_hash_int128(pq_int128 value)
{
    int64_t low = (int64_t)value;
    uint64_t excess = (uint64_t)(value >> 64) ^ (uint64_t)(low >> 63);
    return pq_hash_int64((int64_t)((uint64_t)low + pq_hash_int64((int64_t)excess)));
}

uint64_t pq_hash_string(const pq_string *string);

/* Hashes `count` items of an array in a flat storage. */
void pq_hash_values(pq_storage storage, const void *values, size_t count, uint64_t *hashes);

/* Hashes each row of a vector that is not nested, NULLs alike. With `combine`, mixes the result
 * into what `hashes` holds, for keys of several columns. */
void pq_hash_vector(const pq_vector *vector, size_t count, bool combine, uint64_t *hashes);

#endif
