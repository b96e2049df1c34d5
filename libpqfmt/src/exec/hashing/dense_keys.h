/* Integer keys that lie close together index an array, and need no hashing. */
#ifndef PQ_EXEC_HASHING_DENSE_KEYS_H
#define PQ_EXEC_HASHING_DENSE_KEYS_H

#include "vector/vector.h"

/* The least and greatest value, NULL aside, of a flat INT32, INT64 or BOOL vector. With no values,
 * `*least` is above `*greatest`. */
void pq_integer_bounds(const pq_vector *vector, size_t count, int64_t *least, int64_t *greatest);

/* For a vector that pq_integer_bounds takes: each value less `base`, or `limit` if that is not
 * below `limit` or the row is NULL. */
void pq_integer_offsets(const pq_vector *vector, size_t count, int64_t base, uint32_t limit,
                        uint32_t *to);

static inline bool pq_type_is_small_integer(const pq_type *type)
{
    return pq_type_storage(type) <= PQ_STORAGE_INT64;
}

#endif
