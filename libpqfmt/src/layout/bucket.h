/* Buckets, by the hash that Spark uses for its own: pmod(hash(key), count). */
#ifndef PQ_LAYOUT_BUCKET_H
#define PQ_LAYOUT_BUCKET_H

#include "vector/vector.h"

void pq_buckets_of(const pq_vector *keys, size_t count, uint32_t bucket_count, int64_t *buckets);

#endif
