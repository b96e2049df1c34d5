/* A source is where a file's bytes come from: a path, memory or the caller's own I/O.
 *
 * Threads: any number of threads may read one source. */
#ifndef PQFMT_SOURCE_H
#define PQFMT_SOURCE_H

#include <stdbool.h>

#include "pqfmt/context.h"

typedef struct pq_source pq_source;

/* Borrowed bytes. */
typedef struct {
    const uint8_t *data;
    size_t size;
} pq_bytes;

typedef struct {
    uint64_t offset;
    size_t size;
    void *into;
} pq_read_request;

typedef struct {
    /* Fills every request whole, in any order, or fills `err` and returns its code. Requests lie
     * within the source's size. Several threads call this at once. */
    pq_status (*read)(void *user, const pq_read_request *requests, size_t count, pq_error *err);
    /* Called once, when the last user of the source lets go. May be NULL. */
    void (*close)(void *user);
    /* Whether a call costs a round trip, however many requests it has. Scans then look ahead, merge
     * nearby ranges and ask for many at once: a lookup calls once for the footer, once for indexes
     * and once for pages. */
    bool is_remote;
} pq_source_callbacks;

/* "-" is standard input. It and other pipes are first read to their end, through a temporary file
 * if they are long. */
PQ_API pq_status pq_source_open_path(pq_context *context, const char *path, pq_source **source,
                                     pq_error *err);

/* `bytes` must outlive the source. `name` stands for the file in messages. */
PQ_API pq_status pq_source_open_memory(pq_context *context, const char *name, pq_bytes bytes,
                                       pq_source **source, pq_error *err);

/* If this fails, `callbacks->close` is not called. */
PQ_API pq_status pq_source_open_callbacks(pq_context *context, const char *name, uint64_t size,
                                          const pq_source_callbacks *callbacks, void *user,
                                          pq_source **source, pq_error *err);

/* Objects opened on a source keep it alive, so the caller may release it at once. NULL is fine. */
PQ_API void pq_source_release(pq_source *source);

PQ_API const char *pq_source_name(const pq_source *source);
PQ_API uint64_t pq_source_size(const pq_source *source);

/* All bytes fetched so far, counting twice those fetched twice. */
PQ_API uint64_t pq_source_bytes_read(const pq_source *source);

#endif
