/* The commonest of the plain values, read side by side in SIMD lanes. */
#ifndef PQ_TEXT_PLAIN_LANES_H
#define PQ_TEXT_PLAIN_LANES_H

#include "text/cells.h"

typedef enum {
    PQ_LANES_INT64,  /* As pq_read_plain_integer. */
    PQ_LANES_DOUBLE, /* Up to 15 digits, with `mark` as the decimal point. */
    PQ_LANES_DATE    /* As pq_read_plain_date, but for leap days. */
} pq_lane_kind;

/* Sets `read` to 1 for each cell that it has read, and to 0, with a value of 0, for the others. */
void pq_read_lanes(pq_lane_kind kind, uint8_t mark, const pq_cell *cells, size_t count,
                   void *values, uint8_t *read);

#endif
