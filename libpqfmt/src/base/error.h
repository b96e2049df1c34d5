/* Raising and propagating errors. */
#ifndef PQ_BASE_ERROR_H
#define PQ_BASE_ERROR_H

#include <stdbool.h>
#include <stddef.h>

#include "pqfmt/error.h"

#define PQ_PRINTF(format_index) __attribute__((format(printf, (format_index), (format_index) + 1)))

#define PQ_TRY(call)                                                                               \
    do {                                                                                           \
        pq_status try_status_ = (call);                                                            \
        if (try_status_ != PQ_OK) return try_status_;                                              \
    } while (0)

/* Fills `err` and yields `status`. A macro, so that analysers see the result is a failure. */
#define PQ_FAIL(err, status, ...) (pq_error_set((err), (status), __VA_ARGS__), (status))

/* The same for a failed system call: appends ": " and the text of errno. */
#define PQ_FAIL_ERRNO(err, ...) (pq_error_set_errno((err), __VA_ARGS__), PQ_IO)

__attribute__((cold)) void pq_error_set(pq_error *err, pq_status code, const char *format, ...)
    PQ_PRINTF(3);
__attribute__((cold)) void pq_error_set_errno(pq_error *err, const char *format, ...) PQ_PRINTF(2);

/* Puts "place: " before the message. Inner code gives the cause; each caller adds where it was. */
__attribute__((cold)) void pq_error_prefix(pq_error *err, const char *format, ...) PQ_PRINTF(2);

__attribute__((cold)) void pq_error_append(pq_error *err, const char *format, ...) PQ_PRINTF(2);

#endif
