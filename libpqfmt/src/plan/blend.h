/* Making a vector from chosen rows of others. */
#ifndef PQ_PLAN_BLEND_H
#define PQ_PLAN_BLEND_H

#include "plan/row_set.h"

/* Makes every row outside `valid` NULL, in a struct's fields too. */
pq_status pq_vector_restrict(pq_vector *vector, const uint64_t *valid, size_t count,
                             pq_arena *arena, pq_error *err);

/* A flat vector whose row r is row r of the part whose mask holds r, or NULL if none does. No two
 * masks share a row. */
typedef struct {
    pq_vector vector;
    const uint64_t *mask;
} pq_vector_part;

pq_status pq_vector_blend(const pq_type *type, const pq_vector_part *parts, size_t part_count,
                          size_t count, pq_arena *arena, pq_vector *result, pq_error *err);

#endif
