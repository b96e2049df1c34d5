/* One worker's share of a join that has spilled: the part in hand of a hash partition, with its
 * build side indexed. Rows that share one key cannot be split, so they are built a piece at a time,
 * and the probe side is read again for each. */
#ifndef PQ_EXEC_JOIN_PART_H
#define PQ_EXEC_JOIN_PART_H

#include "exec/hashing/partition_walk.h"
#include "exec/join/probe.h"

/* Starts as `{.spec, .memory, .probe_matches}`, of which the last two have only their context. */
typedef struct {
    pq_join_spec spec; /* With its own choice of build side. */
    pq_join_index index;
    pq_partition_walk walk;
    size_t build_block, probe_block;
    pq_buffer probe_matches; /* With pieces: a batch's worth of bits for each probe block. */
    pq_arena memory;
} pq_join_part;

void pq_join_part_free(pq_join_part *part);

/* Takes a partition of the two sides in hand, abandoning any rest of the last. */
void pq_join_part_begin(pq_join_part *part, const pq_partitions *sides, size_t number);

/* Indexes the next piece, first splitting the part if need be. */
pq_status pq_join_part_load(pq_join_part *part, int worker, pq_operator *owner, pq_error *err);

/* The next probe rows for the piece, or none. It readies the prober for them. */
pq_status pq_join_part_read(pq_join_part *part, pq_prober *prober, pq_batch *batch, pq_error *err);

/* After a piece: whether the partition has another to load. */
bool pq_join_part_advance(pq_join_part *part);

#endif
