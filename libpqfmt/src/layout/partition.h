/* Splitting rows into parts: one for each partition and bucket that has any. */
#ifndef PQ_LAYOUT_PARTITION_H
#define PQ_LAYOUT_PARTITION_H

#include "layout/job.h"
#include "vector/pile.h"

enum { PQ_NO_BUCKET = -1 };

typedef struct {
    const char *directory; /* Below the output: "", or such as "/year=2024/month=1". */
    int bucket;
    const pq_pile *pile; /* The stored columns, in input order. */
} pq_part;

typedef struct {
    pq_part *parts; /* By directory, as strcmp orders them, and then by bucket. */
    size_t count;
    pq_piles piles;
    pq_arena arena;
} pq_parts;

/* Drains and closes the stream. Free the parts even if this fails. Zeroed ones may be freed too. */
pq_status pq_parts_split(pq_parts *parts, const pq_write_job *job, pq_stream *rows, pq_error *err);
void pq_parts_free(pq_parts *parts);

#endif
