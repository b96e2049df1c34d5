/* Sorting a pile of any size. Workers sort pieces that fit their caches into runs, which are then
 * merged as they are streamed. Nothing here depends on whether blocks are in memory or on disk. */
#ifndef PQ_VECTOR_PILE_SORT_H
#define PQ_VECTOR_PILE_SORT_H

#include "vector/order.h"
#include "vector/pile.h"

typedef struct {
    const pq_sort_key *keys; /* Of orderable types. They must outlive the stream. */
    size_t key_count;
    uint64_t limit; /* UINT64_MAX for all rows. */
    /* If set, it computes an INT64 for each row, which keys name as the column after the last. It
     * is not streamed. Workers call it at once, with flat vectors, until pq_pile_sort returns. */
    void (*derive)(const void *self, const pq_batch *rows, int64_t *derived);
    const void *self;
} pq_pile_order;

/* Releases the pile's blocks, and needs only its schema afterwards. Ties keep the pile's order.
 * Adds the bytes that it wrote to temporary files to `*spilled`, unless that is NULL. */
pq_status pq_pile_sort(const pq_pile *pile, const pq_pile_order *order, pq_stream **sorted,
                       uint64_t *spilled, pq_error *err);

#endif
