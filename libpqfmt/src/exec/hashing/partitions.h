/* Rows split by the hash of their keys, so that each part can be worked on alone: by one thread, in
 * its cache, and within the memory limit, since parts that do not fit wait in a temporary file. */
#ifndef PQ_EXEC_HASHING_PARTITIONS_H
#define PQ_EXEC_HASHING_PARTITIONS_H

#include "exec/operator.h"
#include "vector/table.h"

typedef struct pq_partitions pq_partitions;

/* How many partitions suit at most `rows` rows: a power of two. */
size_t pq_partition_count_for(uint64_t rows);

/* The keys are the first `key_count` columns of `schema`, which is borrowed. Free `*partitions`
 * even if this fails. */
pq_status pq_partitions_new(pq_context *context, const pq_type *schema, size_t key_count,
                            size_t count, pq_partitions **partitions, pq_error *err);
void pq_partitions_free(pq_partitions *partitions); /* NULL is fine. */

/* Workers may add at once. Each one's rows keep their order within a partition. */
pq_status pq_partitions_add(pq_partitions *partitions, int worker, const pq_batch *batch,
                            pq_error *err);
pq_status pq_partitions_add_table(pq_partitions *partitions, int worker, const pq_table *table,
                                  pq_error *err);

/* For each worker that added rows, before the first read. */
pq_status pq_partitions_finish(pq_partitions *partitions, int worker, pq_error *err);

/* Adds all of a stream's rows, and finishes. */
pq_status pq_partitions_fill(pq_partitions *partitions, pq_stream *stream, pq_error *err);

uint64_t pq_partition_rows(const pq_partitions *partitions, size_t partition);

/* Adds the bytes held and spilled to an operator's. */
void pq_partitions_report(const pq_partitions *partitions, pq_operator *op);

/* Starts as `{.partition = number}`. */
typedef struct {
    size_t partition;
    int worker;
    size_t block;
} pq_partition_reader;

/* The next rows, or none at the end. Those from the file are read into `arena`. */
pq_status pq_partitions_read(const pq_partitions *partitions, pq_partition_reader *reader,
                             pq_arena *arena, pq_batch *batch, pq_error *err);

/* Appends a whole partition. It resets `arena`. */
pq_status pq_partitions_load(const pq_partitions *partitions, size_t partition, pq_arena *arena,
                             pq_table *table, pq_error *err);

#endif
