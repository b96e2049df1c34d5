/* The one place that decides which statistics to trust, and what they prove. */
#ifndef PQ_FORMAT_STATISTICS_H
#define PQ_FORMAT_STATISTICS_H

#include "format/file.h"
#include "vector/value.h"

/* What is proven of a chunk's or a page's entries. Whatever is unknown may be there. */
typedef struct {
    /* In the leaf type's storage and in SQL's order, where the two zeros are equal. They bound
     * every value but NaN, and are never NaN. Bytes point into the metadata they came from. */
    pq_value min, max;
    bool has_min, has_max;
    bool min_is_exact, max_is_exact; /* Some row holds the bound. */
    bool may_have_null;              /* An entry below the leaf's max_definition. */
    bool may_have_value;             /* Any other entry, NaN included. */
    bool may_have_nan;
    bool has_null_count;
    uint64_t null_count;
    const char *doubt; /* Why bounds that the file gives were set aside, or NULL. */
} pq_bounds;

/* Bounds that prove only what the schema does. */
pq_bounds pq_bounds_unknown(const pq_leaf *leaf);

pq_bounds pq_chunk_bounds(const pq_chunk *chunk);

/* Why the leaf's column order gives min_value, max_value and page bounds no meaning, or NULL. */
const char *pq_leaf_order_doubt(const pq_leaf *leaf);

/* Bounds as a chunk, a page header or a column index gives them, right or wrong. */
typedef struct {
    pq_bytes min, max; /* Plain values, or NULL data. */
    bool min_is_exact, max_is_exact;
    const char *doubt; /* Why they claim nothing about the leaf's order, or NULL. */
} pq_stored_range;

/* The current fields, or else the deprecated ones. */
pq_stored_range pq_statistics_range(const pq_leaf *leaf, const pq_statistics *statistics);

/* Bounds for each page of a column index, whose lists have the lengths that `offsets` implies.
 * Returns NULL, or why the index is not to be trusted at all. */
const char *pq_page_bounds(const pq_chunk *chunk, const pq_column_index *index,
                           const pq_offset_index *offsets, pq_bounds *bounds);

#endif
