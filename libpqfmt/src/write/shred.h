/* Shredding: from vectors of any nesting to one leaf's levels and values. */
#ifndef PQ_WRITE_SHRED_H
#define PQ_WRITE_SHRED_H

#include "write/row_group.h"

/* One leaf's entries in one row group. Strings are borrowed. */
typedef struct {
    const pq_leaf *leaf;
    size_t rows, entries, value_count;
    const void *values;         /* Those that are not NULL, in the type's storage. */
    const uint8_t *definitions; /* NULL if every entry is a value. */
    const uint8_t *repetitions; /* NULL if the leaf is not repeated. */
    /* For strings that all came in dictionary vectors, else NULL: a number below `origin_count` for
     * each value. Equal numbers mean equal values, so each is hashed only once. */
    const uint32_t *origins;
    size_t origin_count;
} pq_leaf_data;

/* Memory that is kept from one leaf to the next. */
typedef struct {
    pq_buffer values, definitions, repetitions, origins;
    pq_arena scratch;
} pq_shredder;

pq_shredder pq_shredder_new(pq_context *context);
void pq_shredder_free(pq_shredder *shredder);

/* `data` is valid until the shredder's next use. A NULL in a required field is PQ_BAD_DATA. */
pq_status pq_shred(pq_shredder *shredder, const pq_schema *schema, size_t leaf,
                   const pq_row_run *runs, size_t run_count, pq_leaf_data *data, pq_error *err);

#endif
