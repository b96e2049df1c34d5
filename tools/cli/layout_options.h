/* The options that say how a Parquet output is laid out, shared by pqwrite and pqquery -o. */
#ifndef CLI_LAYOUT_OPTIONS_H
#define CLI_LAYOUT_OPTIONS_H

#include <glib.h>

#include "pqfmt/write.h"

/* As typed. Starts zeroed. */
typedef struct {
    char **blooms, **sort, **zorder, **hilbert, **partition_by, **compressions, **encodings;
    char *bucket_by, *max_partitions, *row_group_rows, *row_group_size, *page_rows;
    char *page_size, *file_size;
    gboolean overwrite, append, overwrite_partitions, verify;
} cli_layout_options;

/* A group, for g_option_context_add_group, that fills `options`. It does not include -o. */
GOptionGroup *cli_layout_option_group(cli_layout_options *options);
void cli_layout_options_clear(cli_layout_options *options);

/* Whether any was given, for a tool that must refuse them when it writes no file. */
bool cli_layout_options_given(const cli_layout_options *options);

/* The long name of the first that was given and is not among `allowed`, which ends with NULL; or
 * NULL if there is none. */
const char *cli_layout_option_beyond(const cli_layout_options *options, const char *const *allowed);

/* Checks the options and makes their layout, whose warnings go to standard error unless `quiet`.
 * Free `*layout` even if this fails. */
pq_status cli_layout_new(const cli_layout_options *options, pq_context *context, bool quiet,
                         pq_layout **layout, pq_error *err);

/* The closing line on standard error. `started` is from g_get_monotonic_time. */
void cli_report_written(const char *path, const pq_write_summary *summary, gint64 started);

#endif
