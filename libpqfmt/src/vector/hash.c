#include "vector/hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cpu.h"

enum { BLOCK_ROWS = 256 };
#define NULL_HASH UINT64_C(0xC2B2AE3D27D4EB4F)

static inline uint64_t hash_string(const pq_string *string)
{
    if (string->size > PQ_STRING_INLINE) return XXH3_64bits(string->data, string->size);
    return pq_hash_int64((int64_t)(pq_hash_int64((int64_t)string->words[0]) + string->words[1]));
}

uint64_t pq_hash_string(const pq_string *string)
{
    return hash_string(string);
}

PQ_INLINE void hash_values_body(pq_storage storage, const void *restrict values, size_t count,
                                uint64_t *restrict hashes)
{
#define HASH_EACH(item_type, hash)                                                                 \
    for (size_t i = 0; i < count; i++) hashes[i] = hash(((const item_type *)values)[i]);           \
    break
#define HASH_REAL(real) pq_hash_int64(pq_real_key(real))
#define HASH_STRING(string) hash_string(&(string))
    switch (storage) {
    case PQ_STORAGE_BOOL: HASH_EACH(uint8_t, pq_hash_int64);
    case PQ_STORAGE_INT32: HASH_EACH(int32_t, pq_hash_int64);
    case PQ_STORAGE_INT64: HASH_EACH(int64_t, pq_hash_int64);
    case PQ_STORAGE_INT128: HASH_EACH(pq_int128, pq_hash_int128);
    case PQ_STORAGE_FLOAT: HASH_EACH(float, HASH_REAL);
    case PQ_STORAGE_DOUBLE: HASH_EACH(double, HASH_REAL);
    default: HASH_EACH(pq_string, HASH_STRING);
    }
}
PQ_VOID_KERNEL(hash_values,
               (pq_storage storage, const void *values, size_t count, uint64_t *hashes),
               (storage, values, count, hashes))

void pq_hash_values(pq_storage storage, const void *values, size_t count, uint64_t *hashes)
{
    hash_values(storage, values, count, hashes);
}

/* `first` is a multiple of 64, and `count` at most BLOCK_ROWS. */
static void hash_block(const pq_vector *vector, size_t first, size_t count, uint64_t *hashes)
{
    pq_storage storage = pq_type_storage(vector->type);
    size_t width = pq_storage_width(storage);
    if (vector->form == PQ_CONSTANT) {
        uint64_t hash = NULL_HASH;
        if (!pq_vector_is_null(vector, 0)) hash_values(storage, vector->values, 1, &hash);
        pq_repeat(sizeof hash, &hash, count, hashes);
        return;
    }
    if (vector->form == PQ_DICTIONARY) {
        pq_int128 entries[BLOCK_ROWS];
        pq_gather(width, vector->values, vector->codes + first, count, entries);
        hash_values(storage, entries, count, hashes);
    } else {
        hash_values(storage, (const uint8_t *)vector->values + first * width, count, hashes);
    }
    if (vector->validity)
        for (size_t i = 0; i < count; i++)
            hashes[i] = pq_bit_get(vector->validity, first + i) ? hashes[i] : NULL_HASH;
}

void pq_hash_vector(const pq_vector *vector, size_t count, bool combine, uint64_t *hashes)
{
    uint64_t block[BLOCK_ROWS];
    for (size_t first = 0; first < count; first += BLOCK_ROWS) {
        size_t taken = PQ_MIN(count - first, (size_t)BLOCK_ROWS);
        hash_block(vector, first, taken, combine ? block : hashes + first);
        if (!combine) continue;
        for (size_t i = 0; i < taken; i++)
            hashes[first + i] = pq_hash_combine(hashes[first + i], block[i]);
    }
}
