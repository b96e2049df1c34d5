/* Computes window functions over sorted rows. A "position" is a row's place in that order. */
#ifndef PQ_EXEC_WINDOW_FUNCTIONS_H
#define PQ_EXEC_WINDOW_FUNCTIONS_H

#include "exec/window/window.h"

/* For each position, a run of positions. Both ends only ever ascend. */
typedef struct {
    uint32_t *starts, *ends;
} pq_runs;

typedef uint64_t pq_summary_state[PQ_SUMMARY_MAX_SIZE / 8];

/* Rows of a window partition that are not in memory, summed up. Zeroed, it stands for none. */
typedef struct {
    uint64_t rows;
    uint64_t peer_groups;     /* That end among these rows. */
    pq_summary_state *states; /* One for each call, of use if it is a summary; NULL for no rows. */
} pq_window_excess;

typedef struct {
    const pq_window_spec *spec;
    const pq_vector *columns; /* Flat, and not in order. */
    const uint32_t *rows;     /* The row at each position. */
    size_t count;
    size_t first_wanted, end_wanted; /* Other positions are only context, and get any result. */
    pq_window_excess before, after;  /* Of the first partition, and of the last. */
    pq_runs partitions, peers;
    pq_arena *arena;
    pq_column *kept; /* A zeroed one for each call, to be freed with the arena's contents. */
} pq_window_rows;

/* The result of one of the spec's calls, for each position. */
pq_status pq_window_compute(const pq_window_rows *rows, size_t call, pq_vector *result,
                            pq_error *err);

/* The same for a call that has a frame. */
pq_status pq_window_compute_framed(const pq_window_rows *rows, size_t index, pq_vector *result,
                                   pq_error *err);

/* The positions that a call does not pass over. */
typedef struct {
    uint32_t *positions;
    uint32_t *before; /* For each position, and for the end: how many of them come earlier. */
} pq_wanted_positions;

/* `wanted` has a bit for each position, or is NULL for all. */
pq_status pq_list_wanted(const pq_window_rows *rows, const uint64_t *wanted,
                         pq_wanted_positions *list, pq_error *err);

static inline bool pq_call_has_frame(const pq_expr *call)
{
    return call->aggregate.id < PQ_AGG_ROW_NUMBER || call->aggregate.id == PQ_AGG_NTH_VALUE;
}

/* Whether any call depends on which rows tie in the order. */
bool pq_window_needs_peers(const pq_window_spec *spec);

/* Clears same[i] unless rows a_rows[i] and b_rows[i] agree in the PARTITION BY keys or, if
 * `of_order`, in the ORDER BY keys. */
pq_status pq_window_match(const pq_window_spec *spec, bool of_order, const pq_vector *a,
                          const uint32_t *a_rows, const pq_vector *b, const uint32_t *b_rows,
                          size_t count, pq_arena *scratch, uint8_t *same, pq_error *err);

#endif
