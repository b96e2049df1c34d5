/* Spark's hash is 32-bit MurmurHash3 with the seed 42, except that the last bytes of a string are
 * each mixed in as a signed word, so no library's MurmurHash3 gives it. */
#include "layout/bucket.h"

#include <math.h>

#include "base/murmur.h"

enum { SEED = 42 };

static inline uint32_t hash_bytes(const void *data, size_t size)
{
    const int8_t *bytes = data;
    uint32_t hash = SEED;
    size_t done = 0;
    for (; done + 4 <= size; done += 4) hash = pq_murmur_mix(hash, pq_load32(bytes + done));
    for (; done < size; done++) hash = pq_murmur_mix(hash, (uint32_t)(int32_t)bytes[done]);
    return pq_murmur_finish(hash, size);
}

static uint32_t hash_big_integer(pq_int128 value)
{
    uint8_t room[sizeof value];
    pq_bytes bytes = pq_murmur_big_integer(value, room);
    return hash_bytes(bytes.data, bytes.size);
}

static int64_t microseconds(const pq_type *type, pq_int128 value)
{
    if (type->unit == PQ_NANOS) return (int64_t)(value / 1000 - (value % 1000 < 0));
    return (int64_t)(type->unit == PQ_MILLIS ? value * 1000 : value);
}

static uint32_t hash_value(const pq_type *type, pq_storage storage, const pq_value *value)
{
    if (value->is_null) return SEED;
    if (storage == PQ_STORAGE_STRING) return hash_bytes(value->bytes.data, value->bytes.size);
    if (pq_storage_is_real(storage)) {
        double real = isnan(value->real) ? NAN : value->real + 0.0; /* One NaN, and one zero. */
        float narrow = (float)real;
        return storage == PQ_STORAGE_FLOAT ? hash_bytes(&narrow, 4) : hash_bytes(&real, 8);
    }
    bool is_instant = type->id == PQ_TYPE_TIMESTAMP || type->id == PQ_TYPE_TIMESTAMP96;
    if (storage == PQ_STORAGE_INT128 && !is_instant) return hash_big_integer(value->integer);
    int64_t integer = is_instant ? microseconds(type, value->integer) : (int64_t)value->integer;
    bool is_long = storage > PQ_STORAGE_INT32 || type->id == PQ_TYPE_DECIMAL;
    return is_long ? hash_bytes(&integer, 8) : hash_bytes(&integer, 4);
}

void pq_buckets_of(const pq_vector *keys, size_t count, uint32_t bucket_count, int64_t *buckets)
{
    pq_storage storage = pq_type_storage(keys->type);
    for (size_t i = 0; i < count; i++) {
        pq_value value = pq_vector_get(keys, i);
        int32_t rest = (int32_t)hash_value(keys->type, storage, &value) % (int32_t)bucket_count;
        buckets[i] = rest < 0 ? rest + (int32_t)bucket_count : rest;
    }
}
