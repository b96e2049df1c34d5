/* pqinspect: shows what is in Parquet files, and checks them. */
#include <string.h>

#include "cli/sql_arguments.h"
#include "pqfmt/advise.h"

static const char SUMMARY[] =
    "Shows what is in Parquet files and datasets, and checks them. A PATH is a file, a directory,\n"
    "a glob or -.\n\n"
    "Commands:\n"
    "  (none)    A summary that fits one screen\n"
    "  meta      Files, key-value metadata, row groups and column chunks\n"
    "  schema    The tree of fields and their types\n"
    "  columns   Each column's size, compression and encodings\n"
    "  stats     Each chunk's statistics, and why any are ignored\n"
    "  pages     Each page, with its bounds\n"
    "  footer    The footer as it is stored, as JSON\n"
    "  head      The first rows\n"
    "  cat       All rows\n"
    "  bloom     Bloom filters' sizes and real false-positive rates; with VALUEs, what they say\n"
    "  verify    Checks checksums, statistics, indexes, order and filters against the data\n"
    "  why       What a scan with --where skips or reads, and the reason\n"
    "  advise    What is amiss in the layout, and the pqwrite command that mends it\n";

static const char EXAMPLES[] = "Examples:\n"
                               "  pqinspect sales.parquet\n"
                               "  pqinspect stats lake/events -c user_id --format json\n"
                               "  pqinspect head sales.parquet -n 3 -c sale_date -c amount\n"
                               "  pqinspect bloom sales.parquet -c user_id 42 1001\n"
                               "  pqinspect why sales.parquet --where 'store_id = 7'\n"
                               "  pqinspect advise lake/events --workload queries.sql\n"
                               "  pqinspect verify 'lake/events/*/*.parquet'\n";

enum { HEAD_ROWS = 10 };

/* The first ones are numbered as pq_inspect_report is. */
typedef enum { CAT = PQ_INSPECT_ROWS, HEAD, VERIFY, WHY, ADVISE } command_id;

static const char *const COMMANDS[] = {[PQ_INSPECT_SUMMARY] = "summary",
                                       [PQ_INSPECT_META] = "meta",
                                       [PQ_INSPECT_SCHEMA] = "schema",
                                       [PQ_INSPECT_COLUMNS] = "columns",
                                       [PQ_INSPECT_STATS] = "stats",
                                       [PQ_INSPECT_PAGES] = "pages",
                                       [PQ_INSPECT_FOOTER] = "footer",
                                       [PQ_INSPECT_BLOOM] = "bloom",
                                       [CAT] = "cat",
                                       [HEAD] = "head",
                                       [VERIFY] = "verify",
                                       [WHY] = "why",
                                       [ADVISE] = "advise",
                                       NULL};

#define BIT(id) (1U << (id))

typedef struct {
    cli_tool tool;
    size_t id;
    char **columns, **tables;
    char *row_group, *rows, *where, *workload, *sample_rows;
    const char *only_path[2];
    pq_inspect_options options;
} command;

static void pass_note(void *user, const char *message)
{
    (void)user;
    cli_note("%s", message);
}

/* Takes the command's name off the arguments, if they start with one. */
static pq_status choose_command(command *self, char ***arguments, pq_error *err)
{
    const char *first = **arguments;
    if (!first) return CLI_FAIL(err, PQ_USAGE, "name a file or directory; see pqinspect --help");
    if (cli_parse_choice("command", first, COMMANDS, &self->id, err) == PQ_OK) {
        if (*++*arguments) return PQ_OK;
        return CLI_FAIL(err, PQ_USAGE, "name a file or directory after '%s'", first);
    }
    self->id = PQ_INSPECT_SUMMARY;
    bool is_path = !(*arguments)[1] || strpbrk(first, "./*?[") || strcmp(first, "-") == 0 ||
                   g_file_test(first, G_FILE_TEST_EXISTS);
    return is_path ? PQ_OK : PQ_USAGE;
}

static pq_status check_options(const command *self, pq_error *err)
{
    const unsigned by_chunk = BIT(PQ_INSPECT_META) | BIT(PQ_INSPECT_COLUMNS) |
                              BIT(PQ_INSPECT_STATS) | BIT(PQ_INSPECT_PAGES) |
                              BIT(PQ_INSPECT_BLOOM) | BIT(VERIFY);
    const struct {
        const char *name;
        const void *given;
        unsigned commands;
    } options[] = {
        {"--column", self->columns, ~(BIT(PQ_INSPECT_FOOTER) | BIT(WHY) | BIT(ADVISE))},
        {"--row-group", self->row_group, by_chunk},
        {"--rows", self->rows, BIT(HEAD) | BIT(CAT)},
        {"--where", self->where, BIT(WHY)},
        {"--workload", self->workload, BIT(ADVISE)},
        {"--table", self->tables, BIT(ADVISE)},
        {"--sample-rows", self->sample_rows, BIT(ADVISE)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].given && !(options[i].commands & BIT(self->id)))
            return CLI_FAIL(err, PQ_USAGE, "%s does not apply to '%s'", options[i].name,
                            COMMANDS[self->id]);
    if (self->id == WHY && !self->where)
        return CLI_FAIL(err, PQ_USAGE, "why needs a condition, as in --where 'id = 42'");
    if (!self->workload && (self->tables || self->sample_rows))
        return CLI_FAIL(err, PQ_USAGE, "--table and --sample-rows go with --workload");
    return PQ_OK;
}

static pq_status parse_number(const char *option, const char *text, uint64_t *number, pq_error *err)
{
    *number = 0;
    return strcmp(text, "0") == 0 ? PQ_OK : cli_parse_count(option, text, number, err);
}

static pq_status settle_options(command *self, char **arguments, pq_error *err)
{
    pq_inspect_options *options = &self->options;
    *options = (pq_inspect_options){.paths = (const char *const *)arguments,
                                    .columns = (const char *const *)self->columns,
                                    .has_row_group = self->row_group != NULL,
                                    .print = self->tool.print,
                                    .write = cli_write,
                                    .note = pass_note};
    if (self->id == PQ_INSPECT_BLOOM && self->columns) {
        self->only_path[0] = arguments[0];
        options->paths = self->only_path;
        options->values = (const char *const *)arguments + 1;
    }
    if (self->id != HEAD && self->id != CAT && !self->tool.format_given)
        options->print.format = PQ_PRINT_TABLE;
    options->print.has_limit = self->id == HEAD || self->rows;
    options->print.limit = HEAD_ROWS;
    if (self->rows) CLI_TRY(parse_number("--rows", self->rows, &options->print.limit, err));
    if (self->row_group)
        CLI_TRY(parse_number("--row-group", self->row_group, &options->row_group, err));
    return PQ_OK;
}

static pq_status advise(command *self, pq_error *err)
{
    pq_context *context = self->tool.context;
    if (!self->workload) return pq_inspect_advise(context, &self->options, NULL, err);
    pq_workload workload = {.table_count = self->tables ? g_strv_length(self->tables) : 0};
    g_autofree pq_named_path *tables = g_new(pq_named_path, workload.table_count);
    for (size_t i = 0; i < workload.table_count; i++) {
        CLI_TRY(cli_split_table(self->tables[i], &tables[i].path, err));
        tables[i].name = self->tables[i];
    }
    if (self->sample_rows)
        CLI_TRY(cli_parse_count("--sample-rows", self->sample_rows, &workload.sample_rows, err));
    g_autofree char *sql = NULL;
    CLI_TRY(cli_read_sql(self->workload, &sql, err));
    workload.sql = sql;
    workload.tables = tables;
    return pq_inspect_advise(context, &self->options, &workload, err);
}

static pq_status run(command *self, char **arguments, pq_error *err)
{
    CLI_TRY(choose_command(self, &arguments, err));
    CLI_TRY(check_options(self, err));
    CLI_TRY(settle_options(self, arguments, err));
    pq_context *context = self->tool.context;
    uint64_t faults = 0;
    switch (self->id) {
    case HEAD: return pq_inspect(context, PQ_INSPECT_ROWS, &self->options, err);
    case WHY: return pq_inspect_why(context, &self->options, self->where, err);
    case ADVISE: return advise(self, err);
    case VERIFY:
        CLI_TRY(pq_inspect_verify(context, &self->options, &faults, err));
        self->tool.found_fault = faults > 0;
        return PQ_OK;
    default: return pq_inspect(context, (pq_inspect_report)self->id, &self->options, err);
    }
}

enum { HIDDEN_SIGN = 1 };

/* GLib does not understand "-n3", and takes a negative number to probe for as an option. */
static GPtrArray *respell(char **arguments)
{
    GPtrArray *respelled = g_ptr_array_new_null_terminated(0, g_free, TRUE);
    for (const char *before = ""; *arguments; before = *arguments++) {
        const char *given = *arguments;
        bool may_be_option = before[0] != '-' || !before[1] || g_ascii_isdigit(before[1]);
        bool is_count = may_be_option && g_str_has_prefix(given, "-n") && g_ascii_isdigit(given[2]);
        char *copy = is_count ? g_strconcat("--rows=", given + 2, NULL) : g_strdup(given);
        if (may_be_option && given[0] == '-' && g_ascii_isdigit(given[1])) copy[0] = HIDDEN_SIGN;
        g_ptr_array_add(respelled, copy);
    }
    return respelled;
}

static void restore_signs(char **arguments)
{
    for (; *arguments; arguments++)
        if (**arguments == HIDDEN_SIGN) **arguments = '-';
}

int main(int argc, char **argv)
{
    command self = {0};
    const GOptionEntry options[] = {
        {"column", 'c', 0, G_OPTION_ARG_FILENAME_ARRAY, &self.columns,
         "Only this column, and those inside it; repeatable", "COL"},
        {"row-group", 'r', 0, G_OPTION_ARG_FILENAME, &self.row_group,
         "Only this row group of each file, counted from 0", "N"},
        {"rows", 'n', 0, G_OPTION_ARG_FILENAME, &self.rows, "For head: how many; default 10", "N"},
        {"where", 0, 0, G_OPTION_ARG_FILENAME, &self.where, "For why: an SQL condition", "EXPR"},
        {"workload", 0, 0, G_OPTION_ARG_FILENAME, &self.workload,
         "For advise: queries to try layouts on", "FILE.sql"},
        {"table", 't', 0, G_OPTION_ARG_FILENAME_ARRAY, &self.tables,
         "Another table that the workload uses; repeatable", "NAME=PATH"},
        {"sample-rows", 0, 0, G_OPTION_ARG_FILENAME, &self.sample_rows,
         "Rows to try layouts on; default 1M", "N"},
        G_OPTION_ENTRY_NULL};
    self.tool = (cli_tool){.name = "pqinspect",
                           .arguments = "[COMMAND] PATH...",
                           .summary = SUMMARY,
                           .examples = EXAMPLES,
                           .options = options};
    pq_error err;
    g_autoptr(GPtrArray) respelled = respell(argv);
    g_autofree char **arguments = g_memdup2(respelled->pdata, (respelled->len + 1) * sizeof *argv);
    argv = arguments;
    pq_status status = cli_start(&self.tool, &argc, &argv, &err);
    if (status == PQ_OK) {
        restore_signs(argv);
        status = run(&self, argv + 1, &err);
    }
    g_strfreev(self.columns);
    g_strfreev(self.tables);
    char *texts[] = {self.row_group, self.rows, self.where, self.workload, self.sample_rows};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) g_free(texts[i]);
    return cli_finish(&self.tool, status, &err);
}
