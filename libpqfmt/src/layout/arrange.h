/* Putting rows in the order that they are written in. */
#ifndef PQ_LAYOUT_ARRANGE_H
#define PQ_LAYOUT_ARRANGE_H

#include "layout/partition.h"

/* A job without parts: its rows in order. Takes the input, which may itself be the result. */
pq_status pq_arrange_rows(const pq_write_job *job, pq_stream *rows, pq_stream **arranged,
                          pq_error *err);

/* One part after another, each in order, with the part's index as a last INT64 column. A part is
 * sorted only when its turn comes. The parts must outlive the stream. */
pq_status pq_arrange_parts(const pq_write_job *job, const pq_parts *parts, pq_stream **arranged,
                           pq_error *err);

#endif
