/* The options that say how a Parquet output is laid out, shared by pqwrite and pqquery -o. */
#ifndef CLI_LAYOUT_OPTIONS_H
#define CLI_LAYOUT_OPTIONS_H

#include <glib.h>

#include "pqfmt/write.h"

/* As typed. Starts zeroed. */
typedef struct {
    char **blooms, **encodings;
    char *sort, *zorder, *compression, *row_group_rows, *page_rows;
    gboolean overwrite;
} cli_layout_options;

/* A group, for g_option_context_add_group, that fills `options`. It does not include -o. */
GOptionGroup *cli_layout_option_group(cli_layout_options *options);
void cli_layout_options_clear(cli_layout_options *options);

/* Whether any was given, for a tool that must refuse them when it writes no file. */
bool cli_layout_options_given(const cli_layout_options *options);

/* Checks the options and makes their layout, whose warnings go to standard error unless `quiet`.
 * Free `*layout` even if this fails. */
pq_status cli_layout_new(const cli_layout_options *options, pq_context *context, bool quiet,
                         pq_layout **layout, pq_error *err);

/* The closing line on standard error. `started` is from g_get_monotonic_time. */
void cli_report_written(const char *path, const pq_write_summary *summary, gint64 started);

#endif
