/* Numbers distinct keys from 0, as they are first seen, and keeps them in that order. */
#ifndef PQ_EXEC_HASHING_KEY_TABLE_H
#define PQ_EXEC_HASHING_KEY_TABLE_H

#include "exec/hashing/hash_map.h"
#include "vector/table.h"

typedef struct {
    /* Keys known to be new may be appended directly, and are hashed only if need be. */
    pq_table keys;
    pq_hash_map ids;
    bool exact; /* Equal hashes have meant equal keys so far. */
} pq_key_table;

/* Free the table even if this fails. A zeroed table may be freed too. `schema` is borrowed. */
pq_status pq_key_table_init(pq_key_table *table, pq_context *context, const pq_type *schema,
                            pq_error *err);
void pq_key_table_free(pq_key_table *table);

void pq_key_table_clear(pq_key_table *table);

/* Finds or adds each of up to PQ_BATCH_ROWS rows. */
pq_status pq_key_table_intern(pq_key_table *table, const pq_vector *keys, size_t count,
                              pq_arena *scratch, uint32_t *ids, pq_error *err);

#endif
