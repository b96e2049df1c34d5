/* Gives each row the number of its group: a key table, behind an array that spares most rows the
 * hashing when keys are few.
 *
 * Each key is turned into a small code: an integer by its distance from the least, and a dictionary
 * entry by a lookup made once for each dictionary. The codes, side by side, index the array.
 * While every key is an integer in range, the array knows all groups, and nothing is hashed. */
#ifndef PQ_EXEC_HASHING_GROUPER_H
#define PQ_EXEC_HASHING_GROUPER_H

#include "exec/hashing/key_table.h"

typedef struct {
    pq_key_table table;
    struct pq_key_coder *coders; /* NULL once the codes have outgrown the array. */
    pq_buffer groups_by_code;
    unsigned most_bits; /* Of the codes together. */
} pq_grouper;

/* Free the grouper even if this fails. A zeroed one may be freed too. `schema` is borrowed. */
pq_status pq_grouper_init(pq_grouper *grouper, pq_context *context, const pq_type *schema,
                          pq_error *err);
void pq_grouper_free(pq_grouper *grouper);
void pq_grouper_clear(pq_grouper *grouper);

/* For up to PQ_BATCH_ROWS rows. */
pq_status pq_grouper_assign(pq_grouper *grouper, const pq_vector *keys, size_t count,
                            pq_arena *scratch, uint32_t *groups, pq_error *err);

#endif
