/* Whole jobs through the public API, which return any failure rather than assert. */
#ifndef PQ_TESTS_JOBS_H
#define PQ_TESTS_JOBS_H

#include "pqfmt/query.h"

typedef struct {
    const char *sql;
    pq_source *table; /* Named t. May be NULL. */
    pq_session_options options;
} question;

pq_status open_rows(pq_context *context, const question *asked, pq_stream **rows, pq_error *err);

/* A checksum of the query's rows, in order. */
pq_status digest_rows(pq_context *context, const question *asked, uint32_t *digest, pq_error *err);

/* Makes an empty directory the current one, in memory if possible, and removes it again. */
int enter_scratch_directory(void **state);
int leave_scratch_directory(void **state);

void remove_tree(const char *path);

#endif
