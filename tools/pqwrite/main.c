/* pqwrite: from any input to Parquet that readers can skip most of. */
#include <string.h>
#include <unistd.h>

#include "cli/cli.h"
#include "cli/layout_options.h"

static const char SUMMARY[] =
    "Writes Parquet, CSV or JSON input as Parquet, laid out so that queries read little of it.\n"
    "An input is a file, a directory, a glob or - for standard input.";

static const char EXAMPLES[] =
    "Examples:\n"
    "  pqwrite sales.csv -o sales.parquet --bloom user_id --zorder store_id,product_id\n"
    "  pqwrite events/ -o lake/events --partition-by event_date --sort user_id\n"
    "  pqwrite today.jsonl -o lake/events --partition-by event_date --append\n"
    "  pqwrite lake/events --compact --file-size 512MB\n"
    "  pqwrite old.parquet -o new.parquet --index-only --bloom user_id:fpp=0.001\n";

typedef struct {
    cli_tool tool;
    cli_layout_options layout_options;
    char *output_option;
    gboolean compact, index_only, dry_run;

    const char *const *inputs;
    size_t input_count;
    const char *output;
    pq_layout *layout;
    pq_input *input;
    pq_write_summary summary;
} command;

static pq_status check_in_place(const command *self, const char *mode, pq_error *err)
{
    if (self->input_count > 1)
        return CLI_FAIL(err, PQ_USAGE, "%s takes one %s", mode,
                        self->compact ? "directory" : "path; put a glob in quotes");
    if (self->tool.input_options_given)
        return CLI_FAIL(err, PQ_USAGE, "%s reads Parquet, so it takes no text input options", mode);
    if (self->dry_run) return CLI_FAIL(err, PQ_USAGE, "%s does not go with --dry-run", mode);
    return PQ_OK;
}

static pq_status check_compact(command *self, pq_error *err)
{
    CLI_TRY(check_in_place(self, "--compact", err));
    if (self->index_only)
        return CLI_FAIL(err, PQ_USAGE, "give only one of --compact and --index-only");
    g_autofree char *input = g_canonicalize_filename(self->inputs[0], NULL);
    g_autofree char *output = g_canonicalize_filename(self->output ? self->output : input, NULL);
    if (strcmp(input, output) != 0)
        return CLI_FAIL(err, PQ_USAGE,
                        "--compact works in place; leave out -o, or leave out --compact to write "
                        "a compact copy");
    self->output = self->inputs[0];
    return PQ_OK;
}

static pq_status check_index_only(const command *self, pq_error *err)
{
    static const char *const allowed[] = {"bloom", "overwrite", "verify", NULL};
    CLI_TRY(check_in_place(self, "--index-only", err));
    const char *other = cli_layout_option_beyond(&self->layout_options, allowed);
    if (other)
        return CLI_FAIL(err, PQ_USAGE,
                        "--index-only copies pages as they are, so --%s cannot apply", other);
    if (self->layout_options.blooms) return PQ_OK;
    return CLI_FAIL(err, PQ_USAGE, "--index-only adds Bloom filters; name a column with --bloom");
}

static pq_status check_arguments(command *self, pq_error *err)
{
    /* In `pqwrite --compact -o DIR`, the output is the input. */
    if (self->compact && !self->input_count && self->output) {
        self->inputs = &self->output;
        self->input_count = 1;
    }
    if (!self->input_count)
        return CLI_FAIL(err, PQ_USAGE, "no input; try pqwrite INPUT -o OUTPUT, or --help");
    if (self->compact) return check_compact(self, err);
    if (self->index_only) CLI_TRY(check_index_only(self, err));
    if (!self->output && !self->dry_run)
        return CLI_FAIL(err, PQ_USAGE, "no output; name a file or directory with -o");
    if (!self->dry_run && strcmp(self->output, "-") == 0 && isatty(STDOUT_FILENO))
        return CLI_FAIL(err, PQ_USAGE, "Parquet is not for a terminal; redirect it or name a file");
    return PQ_OK;
}

/* The file of bad rows goes with the output: replaced when that is, and not written in a dry run.
 */
static pq_status settle_rejects(command *self, pq_error *err)
{
    pq_input_options *input = &self->tool.input;
    if (input->rejects && self->dry_run) input->rejects = "/dev/null";
    if (!input->rejects || self->dry_run) return PQ_OK;
    input->replace_rejects =
        self->layout_options.overwrite || self->layout_options.overwrite_partitions;
    g_autofree char *output = g_canonicalize_filename(self->output, NULL);
    g_autofree char *rejects = g_canonicalize_filename(input->rejects, NULL);
    size_t length = strlen(output);
    if (strncmp(rejects, output, length) != 0 || (rejects[length] && rejects[length] != '/'))
        return PQ_OK;
    return CLI_FAIL(err, PQ_USAGE, "--rejects %s: would spoil the output; name a file outside it",
                    input->rejects);
}

static pq_status open_input(command *self, pq_error *err)
{
    CLI_TRY(pq_input_open(self->tool.context, self->inputs, self->input_count, &self->tool.input,
                          &self->input, err));
    if (!pq_input_is_parquet(self->input))
        return self->output ? pq_input_fit_output(self->input, self->output, self->layout, err)
                            : PQ_OK;
    for (size_t i = 0; i < self->input_count; i++)
        CLI_TRY(pq_layout_inherit(self->layout, self->inputs[i], err));
    return PQ_OK;
}

static void add_line(void *text, const char *line)
{
    g_string_append_printf(text, "%s\n", line);
}

static pq_status describe(command *self, pq_error *err)
{
    pq_stream *rows;
    CLI_TRY(open_input(self, err));
    CLI_TRY(pq_input_rows(self->input, &rows, err));
    g_autoptr(GString) text = g_string_new(NULL);
    pq_status status = pq_write_describe(rows, self->output ? self->output : "OUTPUT", self->layout,
                                         add_line, text, err);
    pq_stream_close(rows);
    return status == PQ_OK ? cli_write_text(text->str, err) : status;
}

static pq_status write_rows(void *user, pq_stream *rows, pq_error *err)
{
    command *self = user;
    CLI_TRY(cli_show_progress(&self->tool, &rows, err));
    return pq_write(rows, self->output, self->layout, &self->summary, err);
}

static pq_status write_output(command *self, pq_error *err)
{
    pq_context *context = self->tool.context;
    if (self->compact) return pq_compact(context, self->output, self->layout, &self->summary, err);
    CLI_TRY(pq_layout_reserve_output(self->layout, self->output, err));
    if (self->index_only)
        return pq_write_indexes(context, self->inputs[0], self->output, self->layout,
                                &self->summary, err);
    CLI_TRY(open_input(self, err));
    /* What has gone down a pipe cannot be taken back, so there the types must be final. */
    if (strcmp(self->output, "-") != 0 &&
        (!g_file_test(self->output, G_FILE_TEST_EXISTS) ||
         g_file_test(self->output, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR)))
        return pq_input_consume(self->input, write_rows, self, err);
    pq_stream *rows;
    CLI_TRY(pq_input_rows(self->input, &rows, err));
    return write_rows(self, rows, err);
}

static pq_status run(command *self, pq_error *err)
{
    gint64 started = g_get_monotonic_time();
    CLI_TRY(check_arguments(self, err));
    CLI_TRY(cli_layout_new(&self->layout_options, self->tool.context, self->tool.quiet,
                           &self->layout, err));
    CLI_TRY(settle_rejects(self, err));
    if (self->dry_run) return describe(self, err);
    CLI_TRY(write_output(self, err));
    if (self->tool.quiet) return PQ_OK;
    if (self->compact && !self->summary.files)
        cli_note("%s has nothing to compact", self->output);
    else
        cli_report_written(self->output, &self->summary, started);
    return PQ_OK;
}

int main(int argc, char **argv)
{
    command self = {0};
    const GOptionEntry options[] = {{"output", 'o', 0, G_OPTION_ARG_FILENAME, &self.output_option,
                                     "The file or directory to write, or - for standard output",
                                     "PATH"},
                                    {"compact", 0, 0, G_OPTION_ARG_NONE, &self.compact,
                                     "Merge a dataset's small files, in place", NULL},
                                    {"index-only", 0, 0, G_OPTION_ARG_NONE, &self.index_only,
                                     "Add Bloom filters, and copy the pages byte for byte", NULL},
                                    {"dry-run", 0, 0, G_OPTION_ARG_NONE, &self.dry_run,
                                     "Show the schema and the layout, and write nothing", NULL},
                                    {0}};
    self.tool = (cli_tool){.name = "pqwrite",
                           .arguments = "INPUT... -o OUTPUT",
                           .summary = SUMMARY,
                           .examples = EXAMPLES,
                           .options = options,
                           .group = cli_layout_option_group(&self.layout_options),
                           .reads_text = true};
    pq_error err;
    pq_status status = cli_start(&self.tool, &argc, &argv, &err);
    if (status == PQ_OK) {
        self.inputs = (const char *const *)argv + 1;
        self.input_count = (size_t)argc - 1;
        self.output = self.output_option;
        status = run(&self, &err);
    }
    pq_input_release(self.input);
    pq_layout_free(self.layout);
    cli_layout_options_clear(&self.layout_options);
    g_free(self.output_option);
    return cli_finish(&self.tool, status, &err);
}
