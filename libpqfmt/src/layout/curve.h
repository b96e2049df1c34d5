/* Z-order and Hilbert curves through the ranks of several keys. */
#ifndef PQ_LAYOUT_CURVE_H
#define PQ_LAYOUT_CURVE_H

#include "layout/job.h"
#include "vector/pile.h"

typedef struct pq_curve pq_curve;

/* The job's curve through ranks taken from a pile. Free it even if this fails. */
pq_status pq_curve_fit(const pq_write_job *job, const pq_pile *pile, pq_curve **curve,
                       pq_error *err);
void pq_curve_free(pq_curve *curve); /* NULL is fine. */

/* Where rows of flat vectors lie on a pq_curve whose pile had rows. */
void pq_curve_places(const void *curve, const pq_batch *rows, int64_t *places);

/* pq_pile_sort along the job's curve, with ranks taken from this pile alone. */
pq_status pq_curve_sort(const pq_write_job *job, const pq_pile *pile, pq_stream **sorted,
                        pq_error *err);

#endif
