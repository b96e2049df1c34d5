/* Merging sorted runs in parallel, without a heap.
 *
 * The first row of each block is a fence. Sorting the fences lays all blocks out along the keys, so
 * the rows between two fences, a stretch, are in the blocks fenced between them and at most one
 * more block of each run. A worker reads those, trims them by binary search, and sorts what is left
 * in its cache. Ties go by run, then by place in the run. */
#ifndef PQ_VECTOR_MERGE_H
#define PQ_VECTOR_MERGE_H

#include "vector/order.h"
#include "vector/pile.h"

typedef struct {
    /* Set by the caller, and borrowed. No run is empty. */
    const pq_sort_key *keys;
    size_t key_count;
    const pq_pile *runs;
    size_t run_count;
    uint64_t stretch_bytes; /* About this much at a time. */
    uint64_t limit;         /* Only this many rows are wanted. */

    uint32_t *fence_runs; /* The run of each fence, in the fences' order. */
    size_t fence_count, next_fence;
    size_t *passed;        /* For each run, its fences before the next. */
    uint64_t settled_rows; /* Of the blocks passed, but for each run's last. */
    size_t *stretches;     /* For each worker, `passed` at both ends of its stretch. */
    struct pq_stretch *claimed;
} pq_merge;

/* `fences` has a pile for each run, with a column for each key. End the merge even if this fails.
 * A zeroed merge may be ended too. */
pq_status pq_merge_begin(pq_merge *merge, const pq_pile *fences, pq_error *err);
void pq_merge_end(pq_merge *merge);

/* Gives the worker the next stretch, if any. One worker calls at a time. */
bool pq_merge_claim(pq_merge *merge, int worker);

/* Joins the worker's stretch into a flat vector for each column. Once its `rows` are stably sorted,
 * the first `wanted` of them come next in the merge. There may be none. */
pq_status pq_merge_load(const pq_merge *merge, int worker, pq_arena *arena, pq_vector *columns,
                        size_t *rows, size_t *wanted, pq_error *err);

#endif
