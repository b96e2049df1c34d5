/* Splitting rows among their parts.
 *
 * Each batch is sorted by part, and each part's rows in it become a block of that part. Where parts
 * are so many that blocks would be tiny, the rest of the input is held back, sorted by part as a
 * whole, and split then.
 *
 * Rows that need no order do not wait for the end: whenever a part has a row group's worth, that
 * chunk is streamed out. So a few partitions take little memory, whatever the input's size. */
#ifndef PQ_LAYOUT_SPLIT_H
#define PQ_LAYOUT_SPLIT_H

#include "layout/parts.h"

/* A stream of labelled chunks, which reads and splits the input as it is drained. It has no rows if
 * the job has an order. It takes the input; the parts must outlive it. */
pq_status pq_split_open(pq_parts *parts, pq_stream *input, pq_stream **chunks, pq_error *err);

/* Once that stream is drained, splits what was held back and sorts the list of parts. If the job
 * has no order, the stream is then drained again, for the rest of each part in turn. */
pq_status pq_split_finish(pq_stream *chunks, pq_error *err);

#endif
