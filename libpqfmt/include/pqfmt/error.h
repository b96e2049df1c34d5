/* Statuses and errors.
 *
 * A function that can fail returns a pq_status and takes a pq_error last, which it fills on
 * failure and which must not be NULL. The library never exits, aborts or prints. */
#ifndef PQFMT_ERROR_H
#define PQFMT_ERROR_H

/* Marks what the shared library exports, with C linkage. */
#ifdef __cplusplus
#define PQ_API extern "C" __attribute__((visibility("default")))
#else
#define PQ_API __attribute__((visibility("default")))
#endif

typedef enum {
    PQ_OK = 0,
    PQ_USAGE,       /* A wrong argument, name or query, or an output that already exists. */
    PQ_BAD_DATA,    /* Damaged input, a failed cast or an overflow. */
    PQ_IO,          /* The operating system or a callback failed. */
    PQ_NO_MEMORY,   /* Memory, or the context's memory limit, ran out. */
    PQ_LIMIT,       /* Input is past a stated limit of size or nesting. */
    PQ_UNSUPPORTED, /* Valid input uses a feature that the message names. */
    PQ_CANCELLED    /* pq_context_cancel was called. */
} pq_status;

typedef struct {
    pq_status code;
    char message[1024]; /* The place, the cause and, where there is one, the way out. */
} pq_error;

#endif
