/* What is recorded about pages' values: a chunk's statistics and its column index. */
#ifndef PQ_WRITE_SUMMARY_H
#define PQ_WRITE_SUMMARY_H

#include "write/dictionary.h"

typedef struct {
    pq_value min, max; /* Without NaN. Bytes point into the values. */
    bool has_bounds;   /* Not if the type has no order, or no value is a number. */
    size_t values, nulls, nans;
} pq_page_summary;

/* Of `count` values from `first`, beside which the page has `nulls` other entries. */
pq_status pq_summarize_page(const pq_leaf_data *data, const pq_dictionary *dictionary, size_t first,
                            size_t count, size_t nulls, pq_arena *scratch, pq_page_summary *summary,
                            pq_error *err);

pq_status pq_chunk_statistics(const pq_leaf *leaf, const pq_page_summary *pages, size_t count,
                              pq_arena *arena, pq_statistics *statistics, pq_error *err);

/* Leaves the index without pages if some page has values but no bounds. */
pq_status pq_chunk_column_index(const pq_leaf *leaf, const pq_page_summary *pages, size_t count,
                                pq_arena *arena, pq_column_index *index, pq_error *err);

#endif
