/* One column's values in a few rows, gathered from many reads of one chunk.
 *
 * Strings from the chunk's dictionary stay codes. They are then not copied, however long they are,
 * and what follows the scan still works on each entry once. All else is copied. */
#ifndef PQ_DATASET_STASH_H
#define PQ_DATASET_STASH_H

#include "vector/column.h"

typedef struct {
    pq_column values, codes; /* At most one has rows. */
    pq_vector dictionary;    /* The reader's, while there are codes. */
} pq_stash;

/* Free the stash even if this fails. A zeroed one may be freed too. */
pq_status pq_stash_init(pq_stash *stash, pq_context *context, const pq_type *type, pq_error *err);
void pq_stash_free(pq_stash *stash);
void pq_stash_clear(pq_stash *stash);

pq_status pq_stash_append(pq_stash *stash, const pq_vector *vector, size_t count, pq_error *err);

/* Copies what the codes stand for, so that the stash may outlive the reader. */
pq_status pq_stash_detach(pq_stash *stash, pq_error *err);

/* Valid until the stash changes. */
pq_vector pq_stash_view(const pq_stash *stash);

#endif
