/* Integers of any storage, for loops that are not worth a copy for each. */
#ifndef PQ_VECTOR_INTEGERS_H
#define PQ_VECTOR_INTEGERS_H

#include "vector/type.h"

static inline pq_int128 pq_integer_load(pq_storage storage, const void *values, size_t index)
{
    if (storage == PQ_STORAGE_INT64) return ((const int64_t *)values)[index];
    if (storage == PQ_STORAGE_INT32) return ((const int32_t *)values)[index];
    return storage == PQ_STORAGE_INT128 ? ((const pq_int128 *)values)[index]
                                        : ((const uint8_t *)values)[index];
}

/* Not for BOOL. */
static inline void pq_integer_store(pq_storage storage, pq_int128 value, void *values, size_t index)
{
    if (storage == PQ_STORAGE_INT64)
        ((int64_t *)values)[index] = (int64_t)value;
    else if (storage == PQ_STORAGE_INT32)
        ((int32_t *)values)[index] = (int32_t)value;
    else
        ((pq_int128 *)values)[index] = value;
}

typedef enum { PQ_ROUND_HALF_UP, PQ_ROUND_TO_ZERO, PQ_ROUND_DOWN, PQ_ROUND_UP } pq_rounding;

/* The quotient, rounded. The divisor is positive. */
static inline pq_int128 pq_divide_rounding(pq_int128 value, pq_int128 divisor, pq_rounding rounding)
{
    bool is_narrow = value == (int64_t)value && divisor <= INT64_MAX;
    pq_int128 quotient = is_narrow ? (int64_t)value / (int64_t)divisor : value / divisor;
    pq_int128 rest = is_narrow ? (int64_t)value % (int64_t)divisor : value - quotient * divisor;
    switch (rounding) {
    case PQ_ROUND_HALF_UP: return quotient + (rest >= divisor - rest) - (-rest >= divisor + rest);
    case PQ_ROUND_DOWN: return quotient - (rest < 0);
    case PQ_ROUND_UP: return quotient + (rest > 0);
    default: return quotient;
    }
}

#endif
