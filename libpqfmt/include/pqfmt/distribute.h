/* One write, shared among the workers of an engine such as Spark, which moves the rows.
 *
 *     coordinator    pq_assembly_open; takes a sample of the key columns, for the workers
 *     each sender    pq_ranges_new, pq_ranges_find; sends each row to its range's writer
 *     each writer    pq_write, to a new directory inside pq_assembly_directory: its piece
 *     coordinator    pq_assembly_commit, with one piece for each range
 *
 * A worker may be run again or twice at once, since only the pieces that are named are published.
 *
 * Threads: one thread at a time may use an assembly; any number may use ranges. */
#ifndef PQFMT_DISTRIBUTE_H
#define PQFMT_DISTRIBUTE_H

#include "pqfmt/write.h"

typedef struct pq_assembly pq_assembly;

/* Refuses what pq_write would refuse of these columns, and reserves the directory `path`. Closes
 * `columns`, even on failure, and reads no rows. The layout must outlive the assembly. */
PQ_API pq_status pq_assembly_open(pq_stream *columns, const char *path, const pq_layout *layout,
                                  pq_assembly **assembly, pq_error *err);
/* Removes every piece that was not published. NULL is fine. */
PQ_API void pq_assembly_close(pq_assembly *assembly);

/* An absolute path, beside the output, that only this user may enter. */
PQ_API const char *pq_assembly_directory(const pq_assembly *assembly);

/* The partition keys that pieces must have, which an append takes from the dataset; NULL past the
 * last. */
PQ_API const char *pq_assembly_partition_key(const pq_assembly *assembly, size_t index);

/* Whether a column has a say in a row's range. If none has, no rows need to move. */
PQ_API bool pq_assembly_is_key(const pq_assembly *assembly, size_t column);

/* Publishes the pieces' files in one step, as the layout's mode asks, named so that they sort in
 * the order given. `pieces` are names in the assembly's directory. Call it once. */
PQ_API pq_status pq_assembly_commit(pq_assembly *assembly, const char *const *pieces, size_t count,
                                    pq_error *err);

typedef struct pq_ranges pq_ranges;

/* Cuts a layout's order into `count` ranges with about as many rows each: by partition, then
 * bucket, then sort keys or place on the curve. A bucket is never cut, nor a partition of less than
 * half a range. The same sample gives the same ranges, in any process.
 *
 * `sample` has the columns that the layout names, and then one that breaks ties, such as the
 * sender's number, so that a frequent key can be cut too. It is closed, even on failure. */
PQ_API pq_status pq_ranges_new(pq_stream *sample, const pq_layout *layout, uint32_t count,
                               pq_ranges **ranges, pq_error *err);
/* NULL is fine. */
PQ_API void pq_ranges_free(pq_ranges *ranges);

/* Sets each row's range, from 0. `rows` has the sample's columns and exactly `row_count` rows. It
 * is closed, even on failure. */
PQ_API pq_status pq_ranges_find(const pq_ranges *ranges, pq_stream *rows, uint32_t *found,
                                size_t row_count, pq_error *err);

#endif
