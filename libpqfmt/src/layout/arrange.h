/* Putting rows in the order that they are written in. */
#ifndef PQ_LAYOUT_ARRANGE_H
#define PQ_LAYOUT_ARRANGE_H

#include "layout/parts.h"

/* A job without parts: its rows in order. Takes the input, which may itself be the result. */
pq_status pq_arrange_rows(const pq_write_job *job, pq_stream *rows, pq_stream **arranged,
                          pq_error *err);

/* For a job with an order: one part after another, each in order and labelled. A part is sorted
 * only when its turn comes. The parts must outlive the stream. */
pq_status pq_arrange_parts(pq_parts *parts, pq_stream **arranged, pq_error *err);

#endif
