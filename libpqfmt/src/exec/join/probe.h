/* One worker's side of a join: turns batches of probe rows into batches of results. */
#ifndef PQ_EXEC_JOIN_PROBE_H
#define PQ_EXEC_JOIN_PROBE_H

#include "exec/join/join.h"

/* Which of a side's rows come out alone, apart from any pairs. */
typedef enum { PQ_KEEP_NONE, PQ_KEEP_MATCHED, PQ_KEEP_UNMATCHED, PQ_KEEP_ALL } pq_join_keep;

pq_join_keep pq_join_keeps(pq_join_kind kind, pq_join_side side);

static inline pq_join_side pq_other_side(pq_join_side side)
{
    return side == PQ_LEFT ? PQ_RIGHT : PQ_LEFT;
}

/* Builds an index of the spec's build side, fit for probing. */
pq_status pq_join_build_index(const pq_join_spec *spec, pq_join_index *index, bool shared,
                              pq_error *err);

typedef struct {
    const pq_join_spec *spec;
    const pq_join_index *index;
    /* For a null-aware join, of the whole build side. */
    bool build_has_rows, build_has_null;
    pq_evaluator *residual, *band_values[2];
    /* If the build side comes in pieces: a bit for each row of the batch that has matched so far.
     * Rows come out alone only after the last piece. */
    uint64_t *earlier_matches;
    bool pieces_follow;

    pq_arena memory; /* For the batch in hand. */
    pq_batch batch;
    uint8_t *matched;
    /* The probe rows whose chains are not yet walked, and how far each has got. */
    uint32_t *walking, *cursors;
    uint32_t *band_ends; /* For each probe row, the last of its chain to walk; NULL for all. */
    size_t walking_count, rounds;
} pq_prober;

void pq_prober_free(pq_prober *prober);

/* Takes the next probe rows, which must last until pq_prober_next has no more for them. */
pq_status pq_prober_feed(pq_prober *prober, const pq_batch *batch, pq_error *err);

/* The next results, or none once the batch is used up. It resets `arena`. */
pq_status pq_prober_next(pq_prober *prober, pq_arena *arena, pq_batch *result, pq_error *err);

/* After all probing: the next build rows that come out alone, from `*first` to `end`, or none. */
pq_status pq_prober_next_build_rows(const pq_prober *prober, size_t *first, size_t end,
                                    pq_arena *arena, pq_batch *result, pq_error *err);

#endif
