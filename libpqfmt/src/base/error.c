#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static void append_formatted(pq_error *err, const char *format, va_list arguments)
{
    size_t used = strlen(err->message);
    (void)vsnprintf(err->message + used, sizeof err->message - used, format, arguments);
}

void pq_error_set(pq_error *err, pq_status code, const char *format, ...)
{
    /* Built aside, since an argument may be the message itself. */
    pq_error raised = {.code = code};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&raised, format, arguments);
    va_end(arguments);
    *err = raised;
}

void pq_error_set_errno(pq_error *err, const char *format, ...)
{
    char buffer[128];
    const char *cause = strerror_r(errno, buffer, sizeof buffer);
    *err = (pq_error){.code = PQ_IO};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(err, format, arguments);
    va_end(arguments);
    pq_error_append(err, ": %s", cause);
}

void pq_error_prefix(pq_error *err, const char *format, ...)
{
    pq_error placed = {.code = err->code};
    va_list arguments;
    va_start(arguments, format);
    append_formatted(&placed, format, arguments);
    va_end(arguments);
    pq_error_append(&placed, ": %s", err->message);
    *err = placed;
}

void pq_error_append(pq_error *err, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_formatted(err, format, arguments);
    va_end(arguments);
}
