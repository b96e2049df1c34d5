/* From a stream to encoded row groups, with reading, encoding and output overlapped. */
#ifndef PQ_WRITE_PIPELINE_H
#define PQ_WRITE_PIPELINE_H

#include "write/row_group.h"

typedef struct {
    /* Gets each row group in the stream's order, one call at a time, from any thread. `first_row`
     * is the batch of just its first row, with all of the stream's columns. */
    pq_status (*take)(void *self, const pq_encoded_group *group, const pq_batch *first_row,
                      pq_error *err);
    void *self;
    /* If set, the stream's last column is an INT64 without NULLs, and a row group ends wherever its
     * value changes. It keeps the partitions of a sorted stream apart. */
    bool has_parts;
} pq_group_sink;

/* Drains the stream, and leaves it open. Its first columns are the plan's; the others are not
 * written. A stream without rows gives no row group. */
pq_status pq_encode_stream(pq_write_plan *plan, pq_stream *stream, const pq_group_sink *sink,
                           pq_error *err);

#endif
