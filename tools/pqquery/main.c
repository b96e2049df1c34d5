/* pqquery: SQL over Parquet, CSV and JSON. */
#include <string.h>
#include <unistd.h>

#include "cli/sql_arguments.h"
#include "pqquery/pqquery.h"

static const char SUMMARY[] =
    "Runs SQL over Parquet, CSV and JSON, reading only what the answer needs.\n"
    "Name a table with -t, or quote its path in FROM. Without SQL, statements are read from\n"
    "standard input.";

static const char EXAMPLES[] =
    "Examples:\n"
    "  pqquery \"SELECT count(*) FROM 'lake/events' WHERE user_id = 42\"\n"
    "  pqquery -t sales=sales.parquet -t stores=stores.csv \\\n"
    "      \"SELECT region, sum(amount) FROM sales JOIN stores ON store_id = id GROUP BY 1\"\n"
    "  pqquery -t t=sales.parquet \"EXPLAIN ANALYZE SELECT * FROM t WHERE amount > 900\"\n"
    "  pqquery -f report.sql -o out.parquet --zorder a,b --profile run.html\n";

static pq_status add_table(pqquery *self, char *option, pq_error *err)
{
    const char *path;
    CLI_TRY(cli_split_table(option, &path, err));
    return pq_session_add_path(self->session, option, path, err);
}

static pq_status open_session(pqquery *self, pq_error *err)
{
    g_autofree char *no_prune = self->no_prune ? g_strjoinv(",", self->no_prune) : NULL;
    g_autofree char *rules = self->disabled_rules ? g_strjoinv(",", self->disabled_rules) : NULL;
    pq_session_options options = {.no_prune = no_prune,
                                  .disabled_rules = rules,
                                  .trace_rules = self->trace_rules,
                                  .map_row_groups = pqquery_is_html(self->profile),
                                  .runtime_filter_fpp = self->filter_fpp,
                                  .input = self->tool.input};
    if (self->filter_size)
        CLI_TRY(cli_parse_size("--runtime-filter-size", self->filter_size,
                               &options.runtime_filter_bytes, err));
    CLI_TRY(pq_session_new(self->tool.context, &options, &self->session, err));
    for (char **table = self->tables; table && *table; table++)
        CLI_TRY(add_table(self, *table, err));
    return PQ_OK;
}

static pq_status prepare_output(pqquery *self, pq_error *err)
{
    if (!self->output) {
        if (!cli_layout_options_given(&self->layout_options)) return PQ_OK;
        return CLI_FAIL(err, PQ_USAGE,
                        "layout options apply to a Parquet output; name one with -o");
    }
    if (self->tool.format_given ||
        g_regex_match_simple("\\.(csv|tsv|json|jsonl|md|txt)$", self->output,
                             G_REGEX_CASELESS | G_REGEX_RAW, 0))
        return CLI_FAIL(err, PQ_USAGE,
                        "-o writes Parquet; for text, use --format and redirect the output");
    if (strcmp(self->output, "-") == 0 && isatty(STDOUT_FILENO))
        return CLI_FAIL(err, PQ_USAGE, "Parquet is not for a terminal; redirect it or name a file");
    CLI_TRY(cli_layout_new(&self->layout_options, self->tool.context, self->tool.quiet,
                           &self->layout, err));
    return pq_layout_reserve_output(self->layout, self->output, err);
}

static pq_status run_script(pqquery *self, const char *path, pq_error *err)
{
    g_autofree char *sql = NULL;
    CLI_TRY(cli_read_sql(path, &sql, err));
    return pqquery_run(self, sql, err);
}

static pq_status run(pqquery *self, int argc, char **argv, pq_error *err)
{
    /* GLib leaves the -- that lets SQL start with a comment. */
    if (argc > 1 && strcmp(argv[1], "--") == 0) argc--, argv++;
    if (argc > 2) return CLI_FAIL(err, PQ_USAGE, "give the SQL as one argument, in quotes");
    if (argc == 2 && self->script) return CLI_FAIL(err, PQ_USAGE, "give SQL or -f, but not both");
    bool prompts = argc < 2 && !self->script && isatty(STDIN_FILENO);
    if (prompts && self->output) return CLI_FAIL(err, PQ_USAGE, "-o needs a query, or -f");
    CLI_TRY(open_session(self, err));
    CLI_TRY(prepare_output(self, err));
    if (prompts) return pqquery_shell(self, err);
    if (argc == 2) return pqquery_run(self, argv[1], err);
    return run_script(self, self->script ? self->script : "-", err);
}

int main(int argc, char **argv)
{
    pqquery self = {0};
    const GOptionEntry options[] = {
        {"table", 't', 0, G_OPTION_ARG_FILENAME_ARRAY, &self.tables,
         "Name a file, directory or glob, or - for standard input", "NAME=PATH"},
        {"file", 'f', 0, G_OPTION_ARG_FILENAME, &self.script, "Run the statements in a file",
         "FILE"},
        {"output", 'o', 0, G_OPTION_ARG_FILENAME, &self.output,
         "Write the last statement's rows as Parquet", "PATH"},
        {"profile", 0, 0, G_OPTION_ARG_FILENAME, &self.profile,
         "Write what the last query did, as JSON or HTML", "FILE.json|FILE.html"},
        {"trace-rules", 0, 0, G_OPTION_ARG_NONE, &self.trace_rules,
         "Show each optimizer rule that fired, and the plan after it", NULL},
        {"disable-rule", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self.disabled_rules,
         "Switch optimizer rules off", "NAME,...|all"},
        {"no-prune", 0, 0, G_OPTION_ARG_FILENAME_ARRAY, &self.no_prune,
         "Switch skipping off: partition, stats, bloom, dictionary, page, runtime", "KIND,...|all"},
        {"runtime-filter-fpp", 0, 0, G_OPTION_ARG_DOUBLE, &self.filter_fpp,
         "False-positive rate of a join's Bloom filter (0.03)", "P"},
        {"runtime-filter-size", 0, 0, G_OPTION_ARG_FILENAME, &self.filter_size,
         "Greatest size of a join's filter (8MB, or 4 bytes a key)", "SIZE"},
        {0}};
    self.tool = (cli_tool){.name = "pqquery",
                           .arguments = "[SQL]",
                           .summary = SUMMARY,
                           .examples = EXAMPLES,
                           .options = options,
                           .group = cli_layout_option_group(&self.layout_options),
                           .reads_text = true};
    pq_error err;
    pq_status status = cli_start(&self.tool, &argc, &argv, &err);
    if (status == PQ_OK) status = run(&self, argc, argv, &err);
    pq_layout_free(self.layout);
    pq_session_free(self.session);
    cli_layout_options_clear(&self.layout_options);
    g_strfreev(self.tables);
    g_strfreev(self.no_prune);
    g_strfreev(self.disabled_rules);
    g_free(self.script);
    g_free(self.output);
    g_free(self.profile);
    g_free(self.filter_size);
    return cli_finish(&self.tool, status, &err);
}
