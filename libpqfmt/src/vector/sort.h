/* The one sorter, behind ORDER BY, --sort and --zorder. */
#ifndef PQ_VECTOR_SORT_H
#define PQ_VECTOR_SORT_H

#include "vector/stream.h"

typedef struct {
    size_t column;
    bool descending;
    bool nulls_first; /* In the output, whatever `descending` is. */
} pq_sort_key;

/* A stream of the first `limit` rows (UINT64_MAX for all) in SQL's order of the keys, with ties in
 * input order. It has the input's schema, and drains the input when it starts. A small limit holds
 * only about that many rows for each thread. The keys are copied; one whose type has no order is
 * PQ_USAGE. */
pq_status pq_sort_stream(pq_stream *input, const pq_sort_key *keys, size_t key_count,
                         uint64_t limit, pq_stream **output, pq_error *err);

#endif
