/* The one sorter, behind ORDER BY, windows, --sort and --zorder. */
#ifndef PQ_VECTOR_SORT_H
#define PQ_VECTOR_SORT_H

#include "vector/order.h"
#include "vector/stream.h"

/* PQ_USAGE if the key's type has no order. */
pq_status pq_sort_check_key(const pq_sort_key *key, const pq_type *schema, pq_error *err);

/* A stream of the first `limit` rows (UINT64_MAX for all) in SQL's order of the keys, with ties in
 * input order. It has the input's schema, and drains the input when it starts. Rows past the memory
 * limit go to a temporary file. A small limit holds only about that many rows for each thread. The
 * keys are copied; one whose type has no order is PQ_USAGE. The input is closed with the output. */
pq_status pq_sort_stream(pq_stream *input, const pq_sort_key *keys, size_t key_count,
                         uint64_t limit, pq_stream **output, pq_error *err);

/* Under a small limit, learns that no row whose first key comes after `bound` is wanted; rows equal
 * to it still are. Calls come from the workers, one at a time, each with a tighter bound. The bound
 * may be NULL in SQL's sense, and is borrowed for the call. */
typedef pq_status pq_sort_bound_function(void *self, const pq_value *bound, pq_error *err);

/* Before the sort starts. */
void pq_sort_on_bound(pq_stream *sort, pq_sort_bound_function *tighten, void *self);

/* The bytes written to temporary files, once the sort has started. */
uint64_t pq_sort_spilled_bytes(const pq_stream *sort);

#endif
