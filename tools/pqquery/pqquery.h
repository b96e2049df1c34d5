/* What the parts of pqquery share. */
#ifndef PQQUERY_H
#define PQQUERY_H

#include "cli/cli.h"
#include "cli/layout_options.h"
#include "pqfmt/query.h"

typedef struct {
    cli_tool tool;
    cli_layout_options layout_options;
    char **tables, **no_prune, **disabled_rules;
    char *script, *output, *profile, *filter_size;
    double filter_fpp;
    gboolean trace_rules;

    pq_session *session;
    pq_layout *layout; /* With -o. */
} pqquery;

static inline bool pqquery_is_html(const char *path)
{
    return path && (g_str_has_suffix(path, ".html") || g_str_has_suffix(path, ".htm"));
}

/* Runs each statement of `sql`, and stops at the first that fails. */
pq_status pqquery_run(pqquery *self, const char *sql, pq_error *err);

/* Prompts for statements until the end of input, and goes on after those that fail. */
pq_status pqquery_shell(pqquery *self, pq_error *err);

#endif
