/* pqinspect: shows what is in Parquet files, and checks them. */
#include <string.h>

#include "cli/cli.h"
#include "pqfmt/inspect.h"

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
    "  verify    Checks checksums, statistics, indexes, order and filters against the data\n";

static const char EXAMPLES[] = "Examples:\n"
                               "  pqinspect sales.parquet\n"
                               "  pqinspect stats lake/events -c user_id --format json\n"
                               "  pqinspect head sales.parquet -n 3 -c sale_date -c amount\n"
                               "  pqinspect bloom sales.parquet -c user_id 42 1001\n"
                               "  pqinspect verify 'lake/events/*/*.parquet'\n";

enum { HEAD_ROWS = 10 };

/* The first ones are numbered as pq_inspect_report is. */
typedef enum { CAT = PQ_INSPECT_ROWS, HEAD, VERIFY } command_id;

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
                                       NULL};

#define BIT(id) (1U << (id))

typedef struct {
    cli_tool tool;
    size_t id;
    char **columns;
    char *row_group, *rows;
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
        {"--column", self->columns, ~BIT(PQ_INSPECT_FOOTER)},
        {"--row-group", self->row_group, by_chunk},
        {"--rows", self->rows, BIT(HEAD) | BIT(CAT)},
    };
    for (size_t i = 0; i < G_N_ELEMENTS(options); i++)
        if (options[i].given && !(options[i].commands & BIT(self->id)))
            return CLI_FAIL(err, PQ_USAGE, "%s does not apply to '%s'", options[i].name,
                            COMMANDS[self->id]);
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

static pq_status run(command *self, char **arguments, pq_error *err)
{
    CLI_TRY(choose_command(self, &arguments, err));
    CLI_TRY(check_options(self, err));
    CLI_TRY(settle_options(self, arguments, err));
    pq_context *context = self->tool.context;
    uint64_t faults = 0;
    switch (self->id) {
    case HEAD: return pq_inspect(context, PQ_INSPECT_ROWS, &self->options, err);
    case VERIFY:
        CLI_TRY(pq_inspect_verify(context, &self->options, &faults, err));
        self->tool.found_fault = faults > 0;
        return PQ_OK;
    default: return pq_inspect(context, (pq_inspect_report)self->id, &self->options, err);
    }
}

/* GLib would take a negative number to probe for as an option, so its sign is hidden meanwhile. */
static void swap_signs(char **arguments, char from, char to)
{
    for (const char *before = ""; *arguments; before = *arguments++)
        if ((*arguments)[0] == from && g_ascii_isdigit((*arguments)[1]) &&
            (to == '-' || before[0] != '-' || !before[1]))
            (*arguments)[0] = to;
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
        G_OPTION_ENTRY_NULL};
    self.tool = (cli_tool){.name = "pqinspect",
                           .arguments = "[COMMAND] PATH...",
                           .summary = SUMMARY,
                           .examples = EXAMPLES,
                           .options = options};
    pq_error err;
    const char hidden_sign = '\1';
    swap_signs(argv + 1, '-', hidden_sign);
    pq_status status = cli_start(&self.tool, &argc, &argv, &err);
    if (status == PQ_OK) {
        swap_signs(argv + 1, hidden_sign, '-');
        status = run(&self, argv + 1, &err);
    }
    g_strfreev(self.columns);
    g_free(self.row_group);
    g_free(self.rows);
    return cli_finish(&self.tool, status, &err);
}
