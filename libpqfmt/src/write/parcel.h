/* Batches copied out of a stream, to wait until their row group is complete. */
#ifndef PQ_WRITE_PARCEL_H
#define PQ_WRITE_PARCEL_H

#include "vector/column.h"

/* Strings that arrive as a small dictionary stay one: `values` has its entries, `codes` the rows.
 */
typedef struct {
    pq_column values, codes;
    bool is_coded;
    uint64_t dictionary_id; /* Whose entries are the last in `values`, from `first_code`; or 0. */
    uint32_t first_code;
} pq_parcel_column;

typedef struct pq_parcel {
    const pq_type *schema;
    pq_parcel_column *columns;
    pq_vector *views; /* Of all rows, valid until the parcel changes. */
    size_t count;
    /* For the owner. */
    uint64_t weight;
    size_t users, rows_cut;
    struct pq_parcel *next, *next_made;
} pq_parcel;

pq_status pq_parcel_new(pq_context *context, const pq_type *schema, pq_parcel **parcel,
                        pq_error *err);
void pq_parcel_free(pq_parcel *parcel);

/* Keeps the memory. */
void pq_parcel_clear(pq_parcel *parcel);
pq_status pq_parcel_add(pq_parcel *parcel, const pq_batch *batch, pq_error *err);

#endif
