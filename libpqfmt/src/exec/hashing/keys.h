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

#endif
