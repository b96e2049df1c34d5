/* Z-order and Hilbert curves through the ranks of several keys. */
#ifndef PQ_LAYOUT_CURVE_H
#define PQ_LAYOUT_CURVE_H

#include "layout/job.h"
#include "vector/pile.h"

/* pq_pile_sort along the job's curve, with ranks taken from this pile alone. */
pq_status pq_curve_sort(const pq_write_job *job, const pq_pile *pile, pq_stream **sorted,
                        pq_error *err);

#endif
