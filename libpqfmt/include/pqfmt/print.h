/* Printing a stream's rows as text. Rows are formatted in parallel and come out in order, and
 * memory does not grow with their number. */
#ifndef PQFMT_PRINT_H
#define PQFMT_PRINT_H

#include <stdbool.h>

#include "pqfmt/stream.h"

typedef enum {
    PQ_PRINT_TABLE,   /* Aligned for a person, with control characters escaped. */
    PQ_PRINT_CSV,     /* RFC 4180 quoting. NULL is an empty field, and an empty string "". */
    PQ_PRINT_JSON,    /* One array of objects. */
    PQ_PRINT_JSONL,   /* An object a line. */
    PQ_PRINT_MARKDOWN /* A pipe table. */
} pq_print_format;

/* Zero in any field asks for the default. */
typedef struct {
    pq_print_format format;
    /* Table: the terminal's columns, to which long values are cut. Default: nothing is cut. */
    size_t width;
    /* With `has_limit`, no more than `limit` rows are printed, and the rest is not read. */
    bool has_limit;
    uint64_t limit;
} pq_print_options;

/* Takes all `size` bytes, or fills `err` and returns its code. One thread calls at a time. */
typedef pq_status pq_print_function(void *user, const void *text, size_t size, pq_error *err);

/* Consumes and closes the stream, even on failure. `options` may be NULL. */
PQ_API pq_status pq_print(pq_stream *stream, const pq_print_options *options,
                          pq_print_function *write, void *user, pq_error *err);

#endif
