#include "exec/hashing/dense_keys.h"

#include "base/cpu.h"
#include "vector/integers.h"

/* Calls `kernel` with the vector's storage as a constant. */
#define FOR_STORAGE(kernel, vector, ...)                                                           \
    do {                                                                                           \
        switch (pq_type_storage((vector)->type)) {                                                 \
        case PQ_STORAGE_BOOL: kernel(PQ_STORAGE_BOOL, vector, __VA_ARGS__); break;                 \
        case PQ_STORAGE_INT32: kernel(PQ_STORAGE_INT32, vector, __VA_ARGS__); break;               \
        default: kernel(PQ_STORAGE_INT64, vector, __VA_ARGS__);                                    \
        }                                                                                          \
    } while (0)

PQ_INLINE void bounds_of(pq_storage storage, const pq_vector *vector, size_t count, int64_t *least,
                         int64_t *greatest)
{
    int64_t low = INT64_MAX, high = INT64_MIN;
    const uint64_t *validity = vector->validity;
    for (size_t i = 0; i < count; i++) {
        int64_t value = (int64_t)pq_integer_load(storage, vector->values, i);
        bool valid = !validity || pq_bit_get(validity, i);
        low = PQ_MIN(low, valid ? value : INT64_MAX);
        high = PQ_MAX(high, valid ? value : INT64_MIN);
    }
    *least = low;
    *greatest = high;
}

PQ_INLINE void bounds_body(const pq_vector *vector, size_t count, int64_t *least, int64_t *greatest)
{
    FOR_STORAGE(bounds_of, vector, count, least, greatest);
}
PQ_VOID_KERNEL(bounds, (const pq_vector *vector, size_t count, int64_t *least, int64_t *greatest),
               (vector, count, least, greatest))

void pq_integer_bounds(const pq_vector *vector, size_t count, int64_t *least, int64_t *greatest)
{
    bounds(vector, count, least, greatest);
}

PQ_INLINE void offsets_of(pq_storage storage, const pq_vector *vector, size_t count, int64_t base,
                          uint32_t limit, uint32_t *restrict to)
{
    const void *values = vector->values;
    for (size_t i = 0; i < count; i++) {
        uint64_t offset = (uint64_t)pq_integer_load(storage, values, i) - (uint64_t)base;
        to[i] = (uint32_t)PQ_MIN(offset, (uint64_t)limit);
    }
}

PQ_INLINE void offsets_body(const pq_vector *vector, size_t count, int64_t base, uint32_t limit,
                            uint32_t *to)
{
    FOR_STORAGE(offsets_of, vector, count, base, limit, to);
}
PQ_VOID_KERNEL(offsets,
               (const pq_vector *vector, size_t count, int64_t base, uint32_t limit, uint32_t *to),
               (vector, count, base, limit, to))

void pq_integer_offsets(const pq_vector *vector, size_t count, int64_t base, uint32_t limit,
                        uint32_t *to)
{
    offsets(vector, count, base, limit, to);
    for (size_t i = 0; vector->validity && i < count; i++)
        to[i] = pq_bit_get(vector->validity, i) ? to[i] : limit;
}
