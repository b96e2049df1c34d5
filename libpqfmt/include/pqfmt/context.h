/* A context holds the thread count and the memory budget that every other object draws on.
 *
 * Threads: any number of threads may share a context. It must outlive every object made from it. */
#ifndef PQFMT_CONTEXT_H
#define PQFMT_CONTEXT_H

#include <stddef.h>
#include <stdint.h>

#include "pqfmt/error.h"

typedef struct pq_context pq_context;

/* Zero in any field asks for the default. */
typedef struct {
    /* Default: the usable CPUs, up to one for each 48 MiB. At most 1024. Of more than 4, only one
     * is used for each 16 MiB. */
    int threads;
    uint64_t memory_limit; /* Bytes. Default: 3/4 of the memory that the process may use. */
    const char *temp_dir;  /* For rows past that limit. Copied. Default: $TMPDIR, or /var/tmp. */
    /* For a program that makes a context for each job: one that outlives them, and keeps the memory
     * of their released Arrow batches for the next. Its memory limit is then the default. */
    const pq_context *batch_keeper;
} pq_context_options;

/* The library's version, as "major.minor.patch". */
PQ_API const char *pq_version(void);

/* `options` may be NULL. */
PQ_API pq_status pq_context_new(const pq_context_options *options, pq_context **context,
                                pq_error *err);
PQ_API void pq_context_free(pq_context *context);

/* Makes running and later work on this context end with PQ_CANCELLED. Safe in a signal handler. */
PQ_API void pq_context_cancel(pq_context *context);

/* The most bytes that were allocated from this context at one time. */
PQ_API uint64_t pq_context_peak_memory(const pq_context *context);

#endif
