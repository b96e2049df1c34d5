/* Running statements, and sending what they give to its place. */
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "pqquery/pqquery.h"

static pq_status write_profile(const char *path, pq_query *query, pq_error *err)
{
    const char *text;
    CLI_TRY((pqquery_is_html(path) ? pq_query_profile_html : pq_query_profile)(query, &text, err));
    if (strcmp(path, "-") == 0) return cli_write_text(text, err);
    /* Written in place, since the path may be a pipe or /dev/stderr. */
    FILE *file = fopen(path, "we");
    bool written = file && fputs(text, file) >= 0;
    if (file && fclose(file) != 0) written = false;
    return written ? PQ_OK : CLI_FAIL(err, PQ_IO, "%s: %s", path, g_strerror(errno));
}

static pq_status write_rows(pqquery *self, pq_stream *rows, pq_error *err)
{
    gint64 started = g_get_monotonic_time();
    pq_write_summary summary;
    CLI_TRY(cli_show_progress(&self->tool, &rows, err));
    CLI_TRY(pq_write(rows, self->output, self->layout, &summary, err));
    if (!self->tool.quiet) cli_report_written(self->output, &summary, started);
    return PQ_OK;
}

static pq_status deliver(pqquery *self, pq_query *query, bool is_last, pq_error *err)
{
    if (!pq_query_has_rows(query)) return PQ_OK;
    const char *explanation = pq_query_explanation(query), *trace = pq_query_trace(query);
    if (trace) (void)fputs(trace, stderr);
    pq_print_format format = self->tool.print.format;
    if (explanation && format != PQ_PRINT_JSON && format != PQ_PRINT_JSONL) {
        CLI_TRY(cli_write_text(explanation, err));
    } else {
        pq_stream *rows;
        CLI_TRY(pq_query_rows(query, &rows, err));
        CLI_TRY(self->output && is_last && !explanation ? write_rows(self, rows, err)
                                                        : cli_print(&self->tool, rows, err));
    }
    return self->profile ? write_profile(self->profile, query, err) : PQ_OK;
}

/* A message counts lines from the start of the text, so a mistake in a later statement is met again
 * with the earlier ones blanked out. */
static void place_in_script(pqquery *self, const char *script, const char *statement, pq_error *err)
{
    g_autofree char *blanked = g_strdup(script);
    for (size_t i = 0; script + i < statement; i++)
        if (blanked[i] != '\n') blanked[i] = ' ';
    const char *rest;
    pq_query *query;
    if (pq_query_prepare(self->session, blanked, &rest, &query, err) == PQ_OK) pq_query_free(query);
}

/* A bad value is met only by running its statement, so the line in that message is moved instead.
 */
static void move_line(const char *script, const char *statement, pq_error *err)
{
    pq_error first = *err;
    if (!g_str_has_prefix(first.message, "line ")) return;
    char *cause;
    unsigned long line = strtoul(first.message + strlen("line "), &cause, 10);
    for (const char *at = script; at < statement; at++) line += *at == '\n';
    cli_error_set(err, first.code, "line %lu%s", line, cause);
}

pq_status pqquery_run(pqquery *self, const char *sql, pq_error *err)
{
    for (const char *statement = sql, *rest; statement; statement = rest) {
        pq_query *query;
        pq_status status = pq_query_prepare(self->session, statement, &rest, &query, err);
        if (status == PQ_USAGE && statement != sql) place_in_script(self, sql, statement, err);
        if (status == PQ_OK) {
            status = self->output && !rest && !pq_query_has_rows(query)
                         ? CLI_FAIL(err, PQ_USAGE,
                                    "-o writes the rows of the last statement, which has none")
                         : deliver(self, query, !rest, err);
            pq_query_free(query);
        }
        if (status == PQ_BAD_DATA) move_line(sql, statement, err);
        CLI_TRY(status);
    }
    return PQ_OK;
}
