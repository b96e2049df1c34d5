/* Computes window functions over sorted rows. A "position" is a row's place in that order. */
#ifndef PQ_EXEC_WINDOW_FUNCTIONS_H
#define PQ_EXEC_WINDOW_FUNCTIONS_H

#include "exec/window/window.h"

/* For each position, a run of positions. Both ends only ever ascend. */
typedef struct {
    uint32_t *starts, *ends;
} pq_runs;

typedef struct {
    const pq_window_spec *spec;
    const pq_vector *columns; /* Flat, and not in order. */
    const uint32_t *rows;     /* The row at each position. */
    size_t count;
    pq_runs partitions, peers;
    pq_arena *arena;
    pq_column
        *kept; /* Zeroed, for the call in hand to use. It lasts as long as the arena's contents. */
} pq_window_rows;

/* The call's result for each position. */
pq_status pq_window_compute(const pq_window_rows *rows, const pq_window_call *call,
                            pq_vector *result, pq_error *err);

/* The same for a call that has a frame. */
pq_status pq_window_compute_framed(const pq_window_rows *rows, const pq_window_call *call,
                                   pq_vector *result, pq_error *err);

#endif
