/* Integers held as their distance from the least of them, in the fewest bytes that take it. */
#ifndef PQ_VECTOR_NARROW_H
#define PQ_VECTOR_NARROW_H

#include "vector/type.h"

typedef struct {
    int64_t base;
    size_t width; /* 0, 1, 2 or 4; or the storage's own, and then the values are as they were. */
} pq_narrowing;

/* Writes `count` values, at least one, of any flat storage. Only INT32 and INT64 are narrowed. */
pq_narrowing pq_narrow(pq_storage storage, const void *values, size_t count, void *to);

/* Restores `count` values from `first` on. */
void pq_widen(pq_storage storage, pq_narrowing narrowing, const void *narrowed, size_t first,
              size_t count, void *to);

#endif
