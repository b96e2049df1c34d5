/* Statistics and page indexes, beside what the values turned out to be. */
#ifndef PQ_INSPECT_CHECK_CLAIMS_H
#define PQ_INSPECT_CHECK_CLAIMS_H

#include "inspect/check.h"

/* What a run of entries holds. */
typedef struct {
    int64_t entries, nulls, nans, rows;
    pq_value min, max;
    bool has_bounds;
} pq_contents;

typedef struct {
    uint64_t offset, size; /* With its header. */
    pq_page_header header;
    bool starts_row;
    pq_contents truth;
} pq_checked_page;

/* Widens the bounds of `whole`, which then borrow from those of `part`. */
void pq_contents_add(pq_contents *whole, const pq_contents *part, pq_storage storage);

/* `pages` are all of the chunk's data pages. */
pq_status pq_check_claims(pq_checker *checker, const pq_chunk *chunk, const pq_checked_page *pages,
                          size_t count, pq_error *err);

/* A value for a message. */
pq_status pq_checker_quote(pq_checker *checker, const pq_type *type, const pq_value *value,
                           const char **text, pq_error *err);

#endif
