#include "cli/cli.h"

#include <stdlib.h>
#include <unistd.h>

#include "cli/terminal.h"
#include "pqfmt/suggest.h"

typedef struct {
    char *format, *schema, *delimiter, *quote, *decimal_mark, *skip_rows, *date_format, *encoding,
        *rejects;
    char **types, **nulls;
    gboolean header, no_header, keep_empty_rows;
} typed_input;

struct cli_typed {
    char *format, *threads, *memory_limit, *temp_dir;
    gboolean help, version;
    typed_input input;
};

#define TEXT(name, target, value, help)                                                            \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME, target, help, value                                     \
    }
#define TEXTS(name, target, value, help)                                                           \
    {                                                                                              \
        name, 0, 0, G_OPTION_ARG_FILENAME_ARRAY, target, help, value                               \
    }
#define FLAG(name, letter, target, help)                                                           \
    {                                                                                              \
        name, letter, 0, G_OPTION_ARG_NONE, target, help, NULL                                     \
    }

static void add_group(GOptionContext *parser, const char *name, const char *title,
                      const GOptionEntry *entries)
{
    GOptionGroup *group = g_option_group_new(name, title, title, NULL, NULL);
    g_option_group_add_entries(group, entries);
    g_option_context_add_group(parser, group);
}

static void add_input_options(GOptionContext *parser, typed_input *typed)
{
    const GOptionEntry entries[] = {
        TEXT("input-format", &typed->format, "NAME", "parquet, csv, tsv, json or jsonl"),
        TEXT("schema", &typed->schema, "COLUMNS", "All columns, as 'id INT, day DATE'"),
        TEXTS("type", &typed->types, "COL=TYPE", "One column's type; repeatable"),
        TEXT("delimiter", &typed->delimiter, "CHAR", "Between fields, such as ';' or tab"),
        TEXT("quote", &typed->quote, "CHAR", "Around fields: \" (the default), ' or none"),
        TEXT("decimal-mark", &typed->decimal_mark, "CHAR", "In numbers: '.' or ','"),
        FLAG("header", 0, &typed->header, "The first row has the names, whatever it looks like"),
        FLAG("no-header", 0, &typed->no_header, "The first row is data"),
        TEXT("skip-rows", &typed->skip_rows, "N", "Lines before the header"),
        FLAG("keep-empty-rows", 0, &typed->keep_empty_rows, "Read empty rows as NULLs"),
        TEXTS("null", &typed->nulls, "TEXT", "A field that stands for NULL; repeatable"),
        TEXT("date-format", &typed->date_format, "FORMAT", "Such as %d/%m/%Y"),
        TEXT("encoding", &typed->encoding, "NAME", "If not UTF-8, such as windows-1252"),
        TEXT("rejects", &typed->rejects, "FILE", "Put bad rows in this file and go on"),
        G_OPTION_ENTRY_NULL};
    add_group(parser, "input", "Text input (each is told from the file unless given):", entries);
}

static GOptionContext *new_parser(cli_tool *tool)
{
    struct cli_typed *typed = tool->typed;
    GOptionContext *parser = g_option_context_new(NULL);
    g_option_context_set_help_enabled(parser, FALSE);
    GOptionGroup *own = g_option_group_new("main", "Options:", "", NULL, NULL);
    g_option_context_set_main_group(parser, own);
    if (tool->options) g_option_group_add_entries(own, tool->options);
    const GOptionEntry entries[] = {
        TEXT("format", &typed->format, "NAME", "table, csv, json, jsonl or markdown"),
        TEXT("threads", &typed->threads, "N", "Default: one for each CPU"),
        TEXT("memory-limit", &typed->memory_limit, "SIZE", "Such as 512MB"),
        TEXT("temp-dir", &typed->temp_dir, "DIR", "For data past the memory limit"),
        FLAG("quiet", 'q', &tool->quiet, "Print no progress or notes"),
        FLAG("help", 'h', &typed->help, "Show this help"),
        FLAG("version", 0, &typed->version, "Show the version"),
        G_OPTION_ENTRY_NULL};
    g_option_group_add_entries(own, entries);
    if (tool->group) g_option_context_add_group(parser, g_steal_pointer(&tool->group));
    if (tool->reads_text) add_input_options(parser, &typed->input);
    return parser;
}

/* GLib's list of the options, less its usage line, and with the tool's own first. */
static char *list_options(GOptionContext *parser)
{
    g_autofree char *help = g_option_context_get_help(parser, FALSE, NULL);
    char *groups = strstr(help, "\n\n") + 2;
    char *own = strstr(groups, "Application Options:");
    if (!own) return g_strdup(groups);
    *own = 0;
    return g_strconcat(strchr(own + 1, ' ') + 1, groups, NULL);
}

static pq_status show_help(const cli_tool *tool, GOptionContext *parser, pq_error *err)
{
    g_autofree char *options = list_options(parser);
    g_autofree char *summary = g_strchomp(g_strdup(tool->summary ? tool->summary : ""));
    g_autofree char *examples = g_strchomp(g_strdup(tool->examples ? tool->examples : ""));
    g_autofree char *help =
        g_strdup_printf("Usage: %s [OPTIONS] %s\n\n%s\n\n%s%s\n", tool->name,
                        tool->arguments ? tool->arguments : "", summary, options, examples);
    return cli_write_text(help, err);
}

/* GLib does not list a parser's options but in its help, so the names are taken from there. */
static pq_status refuse_option(const cli_tool *tool, GOptionContext *parser, const GError *error,
                               pq_error *err)
{
    const char *given = strstr(error->message, " -");
    if (error->code != G_OPTION_ERROR_UNKNOWN_OPTION || !given)
        return CLI_FAIL(err, PQ_USAGE, "%s; see %s --help", error->message, tool->name);
    g_autofree char *unknown = g_strndup(given + 1, strcspn(given + 1, "="));
    g_autofree char *options = list_options(parser);
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    for (const char *at = options; (at = strstr(at, " --")); at++)
        g_ptr_array_add(names, g_strndup(at + 1, strspn(at + 1, "-" G_CSET_a_2_z)));
    g_ptr_array_add(names, NULL);
    return CLI_FAIL(err, PQ_USAGE, "unknown option '%s'; did you mean '%s'? See %s --help", unknown,
                    pq_nearest_name(unknown, (const char *const *)names->pdata), tool->name);
}

static void pass_note(void *user, const char *message)
{
    (void)user;
    cli_note("%s", message);
}

static pq_status settle_input(cli_tool *tool, pq_error *err)
{
    const typed_input *typed = &tool->typed->input;
    tool->input_options_given = typed->format || typed->schema || typed->types ||
                                typed->delimiter || typed->quote || typed->decimal_mark ||
                                typed->header || typed->no_header || typed->skip_rows ||
                                typed->keep_empty_rows || typed->nulls || typed->date_format ||
                                typed->encoding || typed->rejects;
    tool->input = (pq_input_options){.format = typed->format,
                                     .schema = typed->schema,
                                     .types = (const char *const *)typed->types,
                                     .delimiter = typed->delimiter,
                                     .quote = typed->quote,
                                     .decimal_mark = typed->decimal_mark,
                                     .header = typed->header,
                                     .no_header = typed->no_header,
                                     .has_skip_rows = typed->skip_rows != NULL,
                                     .keep_empty_rows = typed->keep_empty_rows,
                                     .nulls = (const char *const *)typed->nulls,
                                     .date_format = typed->date_format,
                                     .encoding = typed->encoding,
                                     .rejects = typed->rejects,
                                     .note = tool->quiet ? NULL : pass_note};
    if (!typed->skip_rows || strcmp(typed->skip_rows, "0") == 0) return PQ_OK;
    return cli_parse_count("--skip-rows", typed->skip_rows, &tool->input.skip_rows, err);
}

static pq_status settle_printing(cli_tool *tool, pq_error *err)
{
    static const char *const formats[] = {
        [PQ_PRINT_TABLE] = "table", [PQ_PRINT_CSV] = "csv",           [PQ_PRINT_JSON] = "json",
        [PQ_PRINT_JSONL] = "jsonl", [PQ_PRINT_MARKDOWN] = "markdown", NULL};
    tool->print.width = cli_terminal_width(STDOUT_FILENO);
    tool->format_given = tool->typed->format != NULL;
    size_t format = tool->print.width ? PQ_PRINT_TABLE : PQ_PRINT_CSV;
    if (tool->format_given)
        CLI_TRY(cli_parse_choice("format", tool->typed->format, formats, &format, err));
    tool->print.format = (pq_print_format)format;
    return PQ_OK;
}

static pq_status make_context(cli_tool *tool, pq_error *err)
{
    const struct cli_typed *typed = tool->typed;
    pq_context_options options = {.temp_dir = typed->temp_dir};
    uint64_t threads = 0;
    if (typed->threads) CLI_TRY(cli_parse_count("--threads", typed->threads, &threads, err));
    options.threads = (int)MIN(threads, G_MAXINT);
    if (typed->memory_limit)
        CLI_TRY(cli_parse_size("--memory-limit", typed->memory_limit, &options.memory_limit, err));
    CLI_TRY(pq_context_new(&options, &tool->context, err));
    cli_watch_signals(tool->context);
    return PQ_OK;
}

static pq_status show_version(const cli_tool *tool, pq_error *err)
{
    g_autofree char *line = g_strdup_printf("%s %s\n", tool->name, pq_version());
    return cli_write_text(line, err);
}

/* GLib leaves the "--" that ends the options if an argument after it starts with a dash. */
static void remove_separator(int *argc, char **argv)
{
    for (int i = 1; i < *argc; i++) {
        if (strcmp(argv[i], "--") != 0) continue;
        memmove(argv + i, argv + i + 1, (size_t)(*argc - i) * sizeof *argv);
        --*argc;
        return;
    }
}

pq_status cli_start(cli_tool *tool, int *argc, char ***argv, pq_error *err)
{
    g_set_prgname(tool->name);
    tool->typed = g_new0(struct cli_typed, 1);
    g_autoptr(GOptionContext) parser = new_parser(tool);
    g_autoptr(GError) error = NULL;
    if (!g_option_context_parse(parser, argc, argv, &error))
        return refuse_option(tool, parser, error, err);
    remove_separator(argc, *argv);
    if (tool->typed->help || tool->typed->version) {
        pq_status status =
            tool->typed->help ? show_help(tool, parser, err) : show_version(tool, err);
        exit(cli_finish(tool, status, err));
    }
    CLI_TRY(settle_input(tool, err));
    CLI_TRY(settle_printing(tool, err));
    return make_context(tool, err);
}

int cli_report(pq_status status, const pq_error *err)
{
    static const int exit_codes[] = {
        [PQ_USAGE] = 2, [PQ_BAD_DATA] = 3,    [PQ_IO] = 4,         [PQ_NO_MEMORY] = 4,
        [PQ_LIMIT] = 4, [PQ_UNSUPPORTED] = 5, [PQ_CANCELLED] = 130};
    if (status == PQ_OK || cli_output_was_closed()) return 0;
    cli_note("%s", err->message);
    return exit_codes[status];
}

static void free_typed(struct cli_typed *typed)
{
    const typed_input *input = &typed->input;
    char *texts[] = {typed->format,       typed->threads,   typed->memory_limit, typed->temp_dir,
                     input->format,       input->schema,    input->delimiter,    input->quote,
                     input->decimal_mark, input->skip_rows, input->date_format,  input->encoding,
                     input->rejects};
    for (size_t i = 0; i < G_N_ELEMENTS(texts); i++) g_free(texts[i]);
    g_strfreev(input->types);
    g_strfreev(input->nulls);
    g_free(typed);
}

int cli_finish(cli_tool *tool, pq_status status, const pq_error *err)
{
    cli_clear_progress();
    int code = cli_report(status, err);
    cli_watch_signals(NULL);
    pq_context_free(g_steal_pointer(&tool->context));
    free_typed(g_steal_pointer(&tool->typed));
    /* Work that ended well, before the signal could stop it, keeps its exit code. */
    if (status != PQ_OK) cli_obey_signal();
    return code ? code : tool->found_fault;
}
