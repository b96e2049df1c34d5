/* Rows split into piles by the hash of their keys, so that each pile can be worked on alone: by one
 * thread, in its cache, and within the memory limit, since piles spill. */
#ifndef PQ_EXEC_HASHING_PARTITIONS_H
#define PQ_EXEC_HASHING_PARTITIONS_H

#include "exec/operator.h"
#include "vector/pile.h"

typedef struct {
    pq_piles piles; /* Once finished. No block is larger than a batch. */
    size_t key_count, count;
    unsigned used_bits; /* Of the hash, from the top, by the partitions that these divide. */
    /* May be set for a join, for each key. Rows that a NULL keeps from matching go anywhere. */
    const bool *null_safe;
    struct pq_partitioner *workers;
} pq_partitions;

/* How many partitions suit at most `rows` rows: a power of two. Each block costs memory even once
 * it is in the file, so little memory means fewer of them. */
size_t pq_partition_count_for(const pq_context *context, uint64_t rows);

static inline unsigned pq_partition_bits(const pq_partitions *partitions)
{
    return (unsigned)pq_bit_width(partitions->count - 1);
}

/* The keys are the first `key_count` columns of `schema`, which is borrowed. Free the partitions
 * even if this fails. Zeroed ones may be freed too. */
pq_status pq_partitions_init(pq_partitions *partitions, pq_context *context, const pq_type *schema,
                             size_t key_count, size_t count, pq_error *err);
void pq_partitions_free(pq_partitions *partitions);

/* Workers may add at once. Each one's rows keep their order within a partition. */
pq_status pq_partitions_add(pq_partitions *partitions, int worker, const pq_batch *batch,
                            pq_error *err);
pq_status pq_partitions_add_stream(pq_partitions *partitions, pq_stream *stream, pq_error *err);

/* Called before each add, it makes the piles follow the order of the tasks instead. */
pq_status pq_partitions_follow(pq_partitions *partitions, const pq_task *task, pq_error *err);

/* Gives back a worker's buffers, ahead of finishing. */
pq_status pq_partitions_flush(pq_partitions *partitions, int worker, pq_error *err);

/* After the last add. The bytes held and spilled are added to any `owner`'s. */
pq_status pq_partitions_finish(pq_partitions *partitions, pq_operator *owner, pq_error *err);

/* Adds the bytes that finished piles hold and have spilled to the operator's. */
void pq_piles_report(const pq_piles *piles, pq_operator *owner);

/* Reads block `*next` of a pile and moves on, or gives no rows at the end. It resets `arena`,
 * and fails once the work is cancelled. */
pq_status pq_pile_next(const pq_pile *pile, size_t *next, pq_arena *arena, pq_batch *batch,
                       pq_error *err);

#endif
