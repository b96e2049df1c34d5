/* Keys of any types, nested ones too, as joins, groups and windows use them: NULL equals NULL.
 *
 * Tables find rows by their 64-bit hash alone, then confirm a batch of finds column by column. */
#ifndef PQ_EXEC_HASHING_KEYS_H
#define PQ_EXEC_HASHING_KEYS_H

#include "vector/vector.h"

/* With no keys, every row hashes alike. */
void pq_keys_hash(const pq_vector *keys, size_t key_count, size_t count, uint64_t *hashes);

/* Whether no two values of these keys, NULL aside, share a hash, so that nothing needs confirming.
 * The hash of one number of up to 64 bits is a bijection. */
bool pq_keys_hash_is_exact(const pq_type *schema, size_t key_count);

/* same[i] = whether row a_rows[i] of `a` equals row b_rows[i] of `b`. Returns how many do not. */
size_t pq_keys_match(const pq_vector *a, const uint32_t *a_rows, const pq_vector *b,
                     const uint32_t *b_rows, size_t key_count, size_t count, uint8_t *same);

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
