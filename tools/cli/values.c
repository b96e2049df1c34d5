/* The values of options. */
#include <stdio.h>

#include "cli/cli.h"
#include "pqfmt/suggest.h"

void cli_error_set(pq_error *err, pq_status status, const char *format, ...)
{
    /* Built aside, since an argument may be the message itself. */
    pq_error raised = {.code = status};
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(raised.message, sizeof raised.message, format, arguments);
    va_end(arguments);
    *err = raised;
}

/* A number, times `base` for each place that the letter after it has in `letters`. `*rest` is what
 * follows. Negative if there is no such number. */
static double take_scaled(const char *text, const char *letters, double base, const char **rest)
{
    char *end;
    double number = g_ascii_strtod(text, &end);
    bool plain = end > text && strspn(text, "0123456789.eE") >= (size_t)(end - text);
    end += *end == ' ';
    const char *letter = *end ? strchr(letters, g_ascii_tolower(*end)) : NULL;
    for (const char *step = letters; letter && step <= letter; step++) number *= base;
    *rest = end + (letter != NULL);
    return plain && number < 0x1p63 ? number : -1;
}

pq_status cli_parse_size(const char *option, const char *text, uint64_t *bytes, pq_error *err)
{
    const char *unit;
    double size = take_scaled(text, "kmgt", 1024, &unit);
    if (size < 1 || (*unit && g_ascii_strcasecmp(unit, "b") && g_ascii_strcasecmp(unit, "ib")))
        return CLI_FAIL(err, PQ_USAGE, "%s needs a size such as 512MB, not '%s'", option, text);
    *bytes = (uint64_t)size;
    return PQ_OK;
}

pq_status cli_parse_count(const char *option, const char *text, uint64_t *count, pq_error *err)
{
    const char *rest;
    double number = take_scaled(text, "kmb", 1000, &rest);
    *count = number < 1 ? 0 : (uint64_t)(number + 0.5);
    if (!*count || *rest || ABS((double)*count - number) > 1e-3)
        return CLI_FAIL(err, PQ_USAGE, "%s needs a whole number above 0, not '%s'", option, text);
    return PQ_OK;
}

pq_status cli_parse_choice(const char *what, const char *text, const char *const *names,
                           size_t *index, pq_error *err)
{
    for (*index = 0; names[*index]; ++*index)
        if (g_ascii_strcasecmp(text, names[*index]) == 0) return PQ_OK;
    g_autofree char *all = g_strjoinv(", ", (char **)names);
    return CLI_FAIL(err, PQ_USAGE, "unknown %s '%s'; did you mean '%s'? The choices are %s", what,
                    text, pq_nearest_name(text, names), all);
}
