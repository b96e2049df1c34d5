/* Ranges of a source, fetched together before they are needed, to save round trips. Name the
 * ranges, fetch once, then serve reads until it is cleared. */
#ifndef PQ_BASE_READ_AHEAD_H
#define PQ_BASE_READ_AHEAD_H

#include "base/arena.h"
#include "base/source.h"

typedef struct {
    pq_buffer ranges; /* Of pq_read_request. */
    size_t fetched_count;
    uint64_t wanted_bytes;
    pq_arena bytes;
} pq_read_ahead;

pq_read_ahead pq_read_ahead_of(pq_context *context);
void pq_read_ahead_clear(pq_read_ahead *ahead);
void pq_read_ahead_free(pq_read_ahead *ahead);

/* The range may come straight from a file: one that lies outside the source is ignored. */
pq_status pq_read_ahead_want(pq_read_ahead *ahead, uint64_t offset, uint64_t size, pq_error *err);

/* One call to the source, with ranges that lie near each other merged. */
pq_status pq_read_ahead_fetch(pq_read_ahead *ahead, pq_source *source, pq_error *err);

/* Fills the request if all of it was fetched. */
bool pq_read_ahead_serve(const pq_read_ahead *ahead, const pq_read_request *request);

#endif
