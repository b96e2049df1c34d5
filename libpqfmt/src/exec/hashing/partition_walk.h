/* One worker's way through a partition that may not fit in memory. It is split by further bits of
 * the keys' hash, and its parts again, until each fits or holds a single key.
 *
 * A partition here is a pair of piles with the same keys: a join's two sides, or an aggregate's
 * partials and rows. */
#ifndef PQ_EXEC_HASHING_PARTITION_WALK_H
#define PQ_EXEC_HASHING_PARTITION_WALK_H

#include "exec/hashing/partitions.h"

/* Starts as `{0}`. */
typedef struct {
    const pq_pile *piles[2]; /* The part in hand. */
    const pq_partitions *whole;
    struct pq_split *split; /* The innermost. */
} pq_partition_walk;

/* Takes partition `number` of the two at `pair` in hand, abandoning any rest of the last. */
void pq_walk_begin(pq_partition_walk *walk, const pq_partitions *pair, size_t number);
void pq_walk_free(pq_partition_walk *walk);

/* Whether there is memory for each worker to hold `size` bytes. */
bool pq_walk_has_room(const pq_partition_walk *walk, uint64_t size);

/* Whether the part in hand would take too much memory at `size` bytes, and splitting may help. */
bool pq_walk_should_split(const pq_partition_walk *walk, uint64_t size);

/* Splits the part in hand, and takes the first piece. Rows keep their order. */
pq_status pq_walk_split(pq_partition_walk *walk, int worker, pq_operator *owner, pq_error *err);

/* Takes the next part, if the partition has one. */
bool pq_walk_advance(pq_partition_walk *walk);

#endif
