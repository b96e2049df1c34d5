/* Watching how far a stream has been read. */
#ifndef PQFMT_PROGRESS_H
#define PQFMT_PROGRESS_H

#include "pqfmt/stream.h"

/* `row_limit` is the most rows that will come, or UINT64_MAX if that is not known. Several threads
 * call this at once, after each batch of rows. */
typedef void pq_watch_function(void *user, uint64_t rows, uint64_t row_limit);

/* Replaces `*stream` with one that has the same rows. On failure it is closed and set to NULL. */
PQ_API pq_status pq_stream_watch(pq_stream **stream, pq_watch_function *report, void *user,
                                 pq_error *err);

#endif
