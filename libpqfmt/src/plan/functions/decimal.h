/* Exact arithmetic on unscaled decimals of any scales. Each operation is carried out in full, in up
 * to 256 bits, and rounded once, half away from zero. */
#ifndef PQ_PLAN_FUNCTIONS_DECIMAL_H
#define PQ_PLAN_FUNCTIONS_DECIMAL_H

#include "base/bytes.h"

typedef struct {
    pq_int128 digits;
    int scale;
} pq_decimal;

/* The caller sets `result->scale`, to no more than the exact result's for the first two. They are
 * false if the digits overflow 127 bits. The divisor is not zero. */
bool pq_decimal_add(pq_decimal a, pq_decimal b, bool subtract, pq_decimal *result);
bool pq_decimal_multiply(pq_decimal a, pq_decimal b, pq_decimal *result);
bool pq_decimal_divide(pq_decimal a, pq_decimal b, pq_decimal *result);

#endif
