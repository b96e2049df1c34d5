/* Making new files like those of the dataset that they join. Unless pq_layout_appends, and there
 * are such files, nothing here has an effect. */
#ifndef PQ_LAYOUT_APPEND_H
#define PQ_LAYOUT_APPEND_H

#include "layout/target.h"

/* Gives the target's layout the dataset's partition keys and buckets, and refuses any others. */
pq_status pq_append_take_keys(pq_target *target, pq_error *err);

/* Gives it the dataset's Bloom columns and order, unless it has its own. */
pq_status pq_append_take_indexes(pq_target *target, pq_error *err);

/* Copies the stream's description, with the dataset's spelling of each name, and its type wherever
 * readers would widen the column to that. The schema is the stream's own if that changes nothing.
 */
pq_status pq_append_take_columns(pq_target *target, const pq_stream *rows, pq_stream *fitted,
                                 pq_error *err);

/* The same for the rows themselves, which the target must outlive. A failure leaves them open. */
pq_status pq_append_fit_rows(pq_target *target, pq_stream **rows, pq_error *err);

/* Refuses columns that could not be read together with the dataset's. */
pq_status pq_append_check_columns(pq_target *target, const pq_write_job *job, pq_error *err);

#endif
