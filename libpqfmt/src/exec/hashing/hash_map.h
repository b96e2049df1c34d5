/* A map from 64-bit hashes to 32-bit numbers, probed a batch at a time with prefetching. */
#ifndef PQ_EXEC_HASHING_HASH_MAP_H
#define PQ_EXEC_HASHING_HASH_MAP_H

#include "base/buffer.h"

/* Starts as `{.buckets = {.context = context}}`. */
typedef struct {
    pq_buffer buckets;
    size_t count;
} pq_hash_map;

/* Empties the map, which stays the size that its last contents needed. */
void pq_hash_map_clear(pq_hash_map *map);

/* Makes room for `count` hashes in all. */
pq_status pq_hash_map_reserve(pq_hash_map *map, size_t count, pq_error *err);

/* Gives each hash's number. A new one gets the map's count, and its place is noted in `fresh`,
 * which has room for `count` + 1. */
pq_status pq_hash_map_number(pq_hash_map *map, const uint64_t *hashes, size_t count,
                             uint32_t *numbers, uint32_t *fresh, pq_error *err);

/* Stores each number under its hash, in turn, and gives what it displaced, or else PQ_NO_ROW. */
pq_status pq_hash_map_exchange(pq_hash_map *map, const uint64_t *hashes, const uint32_t *numbers,
                               size_t count, uint32_t *displaced, pq_error *err);

/* Which of `map_count` maps, a power of two up to 256, holds a hash. */
static inline size_t pq_hash_map_of(uint64_t hash, size_t map_count)
{
    return (hash >> 48) & (map_count - 1);
}

/* Each hash's number, or else PQ_NO_ROW. Every map must have been given room. */
void pq_hash_map_find(const pq_hash_map *maps, size_t map_count, const uint64_t *hashes,
                      size_t count, uint32_t *numbers);

#endif
