#include "exec/hashing/hash_map.h"

#include "base/cpu.h"
#include "exec/operator.h"

#if PQ_X86
#include <immintrin.h>
#endif

/* Slots come in buckets of one cache line, so that a probe seldom has a branch to mispredict. A
 * bucket fills from the front, and a full one passes hashes on to the next. */
enum { SLOTS = 5, PREFETCH_AHEAD = 24, CACHED_BYTES = 8 << 20 };

typedef struct {
    uint64_t hashes[SLOTS];
    uint32_t numbers[SLOTS];
    uint32_t used;
} bucket;

_Static_assert(sizeof(bucket) == 64, "a bucket is one cache line");

/* Heuristics, in hashes for each 8 buckets: a new map's load, and that at which it doubles. Probes
 * of fuller buckets mispredict more, so a map that stays in cache gets more room. */
enum { SMALL_LOAD = 12, LOAD = 22, MAX_LOAD = 27, SMALL_COUNT = 16 << 10 };

static size_t size_for(size_t count)
{
    size_t roomy = 8 * PQ_MIN(count, (size_t)SMALL_COUNT) / SMALL_LOAD;
    return sizeof(bucket) * (PQ_MAX(roomy, 8 * count / LOAD) + 1);
}

/* The low half of the hash, scaled to the number of buckets. */
PQ_INLINE bucket *home_of(const pq_hash_map *map, uint64_t hash)
{
    uint64_t at = (uint32_t)hash * (map->buckets.size / sizeof(bucket)) >> 32;
    return (bucket *)map->buckets.data + at;
}

PQ_INLINE bucket *after(const pq_hash_map *map, bucket *full)
{
    bool is_last = (uint8_t *)(full + 1) == map->buckets.data + map->buckets.size;
    return is_last ? (bucket *)map->buckets.data : full + 1;
}

void pq_hash_map_clear(pq_hash_map *map)
{
    map->buckets.size = PQ_MIN(map->buckets.size, size_for(map->count + PQ_BATCH_ROWS));
    if (map->buckets.size) memset(map->buckets.data, 0, map->buckets.size);
    map->count = 0;
}

pq_status pq_hash_map_reserve(pq_hash_map *map, size_t count, pq_error *err)
{
    size_t old_count = map->buckets.size / sizeof(bucket);
    if (8 * count < MAX_LOAD * old_count) return PQ_OK;
    if (count >= PQ_NO_ROW) return PQ_FAIL(err, PQ_LIMIT, "a hash table has over 2^32 keys");
    pq_hash_map grown = {{.context = map->buckets.context}, map->count};
    PQ_TRY(pq_buffer_renew(&grown.buckets, PQ_MAX(size_for(count), 2 * map->buckets.size), err));
    memset(grown.buckets.data, 0, grown.buckets.size);
    const bucket *old = (const bucket *)map->buckets.data;
    for (size_t i = 0; i < old_count; i++) {
        for (size_t slot = 0; slot < old[i].used; slot++) {
            bucket *to = home_of(&grown, old[i].hashes[slot]);
            while (to->used == SLOTS) to = after(&grown, to);
            to->hashes[to->used] = old[i].hashes[slot];
            to->numbers[to->used++] = old[i].numbers[slot];
        }
    }
    pq_buffer_free(&map->buckets);
    *map = grown;
    return PQ_OK;
}

/* A bit for each slot, used or not, that holds `hash`. */
typedef unsigned search_function(const bucket *in, uint64_t hash);

PQ_INLINE unsigned search_portable(const bucket *in, uint64_t hash)
{
    unsigned bits = 0;
    for (unsigned i = 0; i < SLOTS; i++) bits |= (unsigned)(in->hashes[i] == hash) << i;
    return bits;
}

/* The slot that holds the hash or else the first free one, so both cases take one path. */
PQ_INLINE bucket *locate(const pq_hash_map *map, uint64_t hash, search_function *search,
                         unsigned *slot)
{
    for (bucket *in = home_of(map, hash);; in = after(map, in)) {
        *slot = (unsigned)__builtin_ctz(search(in, hash) | 1U << in->used);
        if (__builtin_expect(*slot < SLOTS, 1)) return in;
    }
}

typedef struct {
    enum { NUMBER, EXCHANGE, FIND } action;
    const pq_hash_map *maps;
    size_t map_count;
    const uint64_t *hashes;
    size_t count;
    const uint32_t *given;
    uint32_t *numbers, *fresh;
} request;

PQ_INLINE const bucket *home_ahead(const request *job, const pq_hash_map *maps, size_t map_count,
                                   size_t index)
{
    uint64_t hash = job->hashes[PQ_MIN(index, job->count - 1)];
    return home_of(&maps[pq_hash_map_of(hash, map_count)], hash);
}

/* Fetches a later probe's bucket and, for one that has arrived and is full, its neighbour. */
PQ_INLINE void prefetch(const request *job, const pq_hash_map *maps, size_t map_count, size_t index)
{
    __builtin_prefetch(home_ahead(job, maps, map_count, index + 2 * PREFETCH_AHEAD));
    if (maps->buckets.size * map_count < CACHED_BYTES) return;
    const bucket *nearer = home_ahead(job, maps, map_count, index + PREFETCH_AHEAD);
    __builtin_prefetch(nearer + (nearer->used == SLOTS));
}

PQ_INLINE size_t number_all(request job, search_function *search)
{
    const pq_hash_map map = *job.maps;
    bucket unused;
    size_t added = 0;
    for (size_t i = 0; i < job.count; i++) {
        prefetch(&job, &map, 1, i);
        unsigned slot;
        bucket *in = locate(&map, job.hashes[i], search, &slot);
        uint32_t is_new = slot == in->used, found = in->numbers[slot];
        /* Writing to the bucket on a find would stall the next probe of a hot key. */
        bucket *const targets[] = {&unused, in};
        bucket *to = targets[is_new];
        to->hashes[slot] = job.hashes[i];
        to->numbers[slot] = job.numbers[i] =
            found ^ ((found ^ (uint32_t)(map.count + added)) & -is_new);
        to->used = slot + 1;
        job.fresh[added] = (uint32_t)i;
        added += is_new;
    }
    return added;
}

PQ_INLINE size_t exchange_all(request job, search_function *search)
{
    const pq_hash_map map = *job.maps;
    size_t added = 0;
    for (size_t i = 0; i < job.count; i++) {
        prefetch(&job, &map, 1, i);
        unsigned slot;
        bucket *in = locate(&map, job.hashes[i], search, &slot);
        uint32_t is_new = slot == in->used;
        job.numbers[i] = in->numbers[slot] | -is_new;
        in->hashes[slot] = job.hashes[i];
        in->numbers[slot] = job.given[i];
        in->used += is_new;
        added += is_new;
    }
    return added;
}

PQ_INLINE size_t find_all(request job, search_function *search)
{
    for (size_t i = 0; i < job.count; i++) {
        uint64_t hash = job.hashes[i];
        prefetch(&job, job.maps, job.map_count, i);
        unsigned slot;
        const bucket *in =
            locate(&job.maps[pq_hash_map_of(hash, job.map_count)], hash, search, &slot);
        job.numbers[i] = in->numbers[slot] | -(uint32_t)(slot == in->used);
    }
    return 0;
}

PQ_INLINE size_t serve_with(request job, search_function *search)
{
    if (job.action == FIND) return find_all(job, search);
    return job.action == NUMBER ? number_all(job, search) : exchange_all(job, search);
}

#if PQ_X86
PQ_TARGET_AVX2 PQ_INLINE unsigned search_avx2(const bucket *in, uint64_t hash)
{
    __m256i same = _mm256_cmpeq_epi64(_mm256_load_si256((const __m256i *)in->hashes),
                                      _mm256_set1_epi64x((long long)hash));
    return (unsigned)_mm256_movemask_pd(_mm256_castsi256_pd(same)) |
           (unsigned)(in->hashes[4] == hash) << 4;
}

PQ_TARGET_AVX2 static size_t serve_avx2(request job)
{
    return serve_with(job, search_avx2);
}
#endif

/* Returns how many hashes were added. */
static size_t serve(request job)
{
#if PQ_X86
    if (pq_cpu_level() >= PQ_CPU_AVX2) return serve_avx2(job);
#endif
    return serve_with(job, search_portable);
}

pq_status pq_hash_map_number(pq_hash_map *map, const uint64_t *hashes, size_t count,
                             uint32_t *numbers, uint32_t *fresh, pq_error *err)
{
    PQ_TRY(pq_hash_map_reserve(map, map->count + count, err));
    map->count += serve((request){NUMBER, map, 1, hashes, count, NULL, numbers, fresh});
    return PQ_OK;
}

pq_status pq_hash_map_exchange(pq_hash_map *map, const uint64_t *hashes, const uint32_t *numbers,
                               size_t count, uint32_t *displaced, pq_error *err)
{
    PQ_TRY(pq_hash_map_reserve(map, map->count + count, err));
    map->count += serve((request){EXCHANGE, map, 1, hashes, count, numbers, displaced, NULL});
    return PQ_OK;
}

void pq_hash_map_find(const pq_hash_map *maps, size_t map_count, const uint64_t *hashes,
                      size_t count, uint32_t *numbers)
{
    serve((request){FIND, maps, map_count, hashes, count, NULL, numbers, NULL});
}
