#include "cli/layout_options.h"

#include <inttypes.h>
#include <string.h>

#include "cli/cli.h"

typedef struct {
    const char *name;
    GOptionArg kind;
    size_t offset; /* In cli_layout_options. */
    const char *help, *value;
} option;

#define LIST(member) G_OPTION_ARG_FILENAME_ARRAY, offsetof(cli_layout_options, member)
#define TEXT(member) G_OPTION_ARG_FILENAME, offsetof(cli_layout_options, member)
#define FLAG(member) G_OPTION_ARG_NONE, offsetof(cli_layout_options, member)

static const option OPTIONS[] = {
    {"bloom", LIST(blooms), "Add Bloom filters, for lookups by equality", "COL[:fpp=P,ndv=N]"},
    {"sort", LIST(sort), "Sort the rows", "COL[:desc],..."},
    {"zorder", LIST(zorder), "Cluster the rows, for filters on any of the columns", "COLS"},
    {"hilbert", LIST(hilbert), "The same along a Hilbert curve", "COLS"},
    {"partition-by", LIST(partition_by), "Write a directory of Hive partitions", "COLS"},
    {"bucket-by", TEXT(bucket_by), "Split into N files by the column's hash", "COL:N"},
    {"max-partitions", TEXT(max_partitions), "Refuse more partitions than this (10000)", "N"},
    {"row-group-rows", TEXT(row_group_rows), "Rows in a row group (131072)", "N"},
    {"row-group-size", TEXT(row_group_size), "Stored size of a row group, such as 128MB", "SIZE"},
    {"page-rows", TEXT(page_rows), "Rows in a page (8192)", "N"},
    {"page-size", TEXT(page_size), "Values in a page, before encoding (1MB)", "SIZE"},
    {"file-size", TEXT(file_size), "Write a directory of files of about this size", "SIZE"},
    {"compression", LIST(compressions), "zstd (the default), snappy, lz4, gzip, brotli or none",
     "[COL=]CODEC[:LEVEL]"},
    {"column-encoding", LIST(encodings), "Force an encoding, such as plain or dictionary",
     "COL=ENCODING"},
    {"overwrite", FLAG(overwrite), "Replace an output that exists", NULL},
    {"append", FLAG(append), "Add files to a directory", NULL},
    {"overwrite-partitions", FLAG(overwrite_partitions), "Replace the partitions that get rows",
     NULL},
    {"verify", FLAG(verify), "Read the output back before publishing it", NULL},
};
enum { OPTION_COUNT = G_N_ELEMENTS(OPTIONS) };

GOptionGroup *cli_layout_option_group(cli_layout_options *options)
{
    GOptionEntry entries[OPTION_COUNT + 1] = {0};
    for (size_t i = 0; i < OPTION_COUNT; i++)
        entries[i] = (GOptionEntry){.long_name = OPTIONS[i].name,
                                    .arg = OPTIONS[i].kind,
                                    .arg_data = (char *)options + OPTIONS[i].offset,
                                    .description = OPTIONS[i].help,
                                    .arg_description = OPTIONS[i].value};
    GOptionGroup *group =
        g_option_group_new("layout", "Layout options:", "Show the layout options", NULL, NULL);
    g_option_group_add_entries(group, entries);
    return group;
}

void cli_layout_options_clear(cli_layout_options *options)
{
    for (const option *each = OPTIONS; each < OPTIONS + OPTION_COUNT; each++) {
        void *member = (char *)options + each->offset;
        if (each->kind == G_OPTION_ARG_FILENAME_ARRAY) g_strfreev(*(char ***)member);
        if (each->kind == G_OPTION_ARG_FILENAME) g_free(*(char **)member);
    }
    *options = (cli_layout_options){0};
}

static bool is_given(const cli_layout_options *options, const option *which)
{
    const void *member = (const char *)options + which->offset;
    if (which->kind == G_OPTION_ARG_NONE) return *(const gboolean *)member;
    if (which->kind == G_OPTION_ARG_FILENAME) return *(char *const *)member;
    return *(char **const *)member;
}

const char *cli_layout_option_beyond(const cli_layout_options *options, const char *const *allowed)
{
    for (const option *each = OPTIONS; each < OPTIONS + OPTION_COUNT; each++)
        if (is_given(options, each) && !g_strv_contains(allowed, each->name)) return each->name;
    return NULL;
}

bool cli_layout_options_given(const cli_layout_options *options)
{
    return cli_layout_option_beyond(options, (const char *const[]){NULL});
}

static bool is_none(char *const *list)
{
    return list && list[0] && !list[1] && strcmp(list[0], "none") == 0;
}

/* Takes a column's name off the front of `*text`: up to one of `stops`, without spaces around it.
 * A name in double quotes or backticks may hold anything, its quote doubled. */
static pq_status take_name(const char *option_name, const char **text, const char *stops,
                           char **name, pq_error *err)
{
    const char *at = *text + strspn(*text, " ");
    char quote = *at;
    if (quote != '"' && quote != '`') {
        *text = at + strcspn(at, stops);
        *name = g_strchomp(g_strndup(at, (size_t)(*text - at)));
        return **name ? PQ_OK : CLI_FAIL(err, PQ_USAGE, "%s lacks a column name", option_name);
    }
    char *to = *name = g_strdup(at);
    for (at++; *at != quote || *++at == quote; at++) {
        if (!*at) return CLI_FAIL(err, PQ_USAGE, "%s: a quote is not closed", option_name);
        *to++ = *at;
    }
    *to = '\0';
    *text = at + strspn(at, " ");
    if (!**text || strchr(stops, **text)) return PQ_OK;
    return CLI_FAIL(err, PQ_USAGE, "%s: unexpected '%s' after a quoted name", option_name, *text);
}

/* Takes the character off the front, if it is there. */
static bool take(const char **text, char character)
{
    if (**text != character) return false;
    ++*text;
    return true;
}

/* Takes what comes before the next comma. */
static char *take_word(const char **text)
{
    size_t length = strcspn(*text, ",");
    *text += length;
    return g_strstrip(g_strndup(*text - length, length));
}

typedef pq_status add_function(pq_layout *layout, const char *column, pq_error *err);

static pq_status add_columns(pq_layout *layout, const char *option_name, char *const *lists,
                             add_function *add, pq_error *err)
{
    for (; lists && *lists; lists++) {
        const char *text = *lists;
        do {
            g_autofree char *column = NULL;
            CLI_TRY(take_name(option_name, &text, ",", &column, err));
            CLI_TRY(add(layout, column, err));
        } while (take(&text, ','));
    }
    return PQ_OK;
}

static pq_status add_sort_keys(pq_layout *layout, const char *text, pq_error *err)
{
    static const char *const directions[] = {"asc", "desc", NULL};
    do {
        g_autofree char *column = NULL;
        size_t direction = 0;
        CLI_TRY(take_name("--sort", &text, ",:", &column, err));
        if (take(&text, ':')) {
            g_autofree char *word = take_word(&text);
            g_autofree char *lower = g_ascii_strdown(word, -1);
            CLI_TRY(cli_parse_choice("--sort direction", lower, directions, &direction, err));
        }
        CLI_TRY(pq_layout_add_sort_key(layout, column, direction == 1, err));
    } while (take(&text, ','));
    return PQ_OK;
}

static pq_status parse_bloom_setting(const char *setting, double *fpp, uint64_t *ndv, pq_error *err)
{
    if (g_str_has_prefix(setting, "ndv="))
        return cli_parse_count("--bloom's ndv", setting + 4, ndv, err);
    if (!g_str_has_prefix(setting, "fpp="))
        return CLI_FAIL(err, PQ_USAGE, "--bloom takes fpp=P and ndv=N after the column, not '%s'",
                        setting);
    char *end;
    *fpp = g_ascii_strtod(setting + 4, &end);
    if (!*end && *fpp > 0 && *fpp < 1) return PQ_OK;
    return CLI_FAIL(err, PQ_USAGE, "--bloom's fpp must be a number between 0 and 1, not '%s'",
                    setting + 4);
}

static bool starts_with_setting(const char *text)
{
    return text[strcspn(text, ",:=")] == '=';
}

/* "a:fpp=0.1,ndv=5,b" names two columns. */
static pq_status add_blooms(pq_layout *layout, const char *text, pq_error *err)
{
    do {
        g_autofree char *column = NULL;
        double fpp = 0;
        uint64_t ndv = 0;
        CLI_TRY(take_name("--bloom", &text, ",:", &column, err));
        for (bool more = take(&text, ':'); more;) {
            g_autofree char *setting = take_word(&text);
            CLI_TRY(parse_bloom_setting(setting, &fpp, &ndv, err));
            more = *text && starts_with_setting(text + 1) && take(&text, ',');
        }
        CLI_TRY(pq_layout_add_bloom(layout, column, fpp, ndv, err));
    } while (take(&text, ','));
    return PQ_OK;
}

static pq_status set_buckets(pq_layout *layout, const char *text, pq_error *err)
{
    g_autofree char *column = NULL;
    uint64_t count;
    CLI_TRY(take_name("--bucket-by", &text, ":", &column, err));
    if (!take(&text, ':'))
        return CLI_FAIL(err, PQ_USAGE, "--bucket-by needs a number of buckets, as in %s:16",
                        column);
    CLI_TRY(cli_parse_count("--bucket-by", text, &count, err));
    return pq_layout_set_buckets(layout, column, count, err);
}

static pq_status set_compression(pq_layout *layout, const char *text, pq_error *err)
{
    g_autofree char *column = NULL;
    if (strchr(text, '=')) {
        CLI_TRY(take_name("--compression", &text, "=", &column, err));
        take(&text, '=');
    }
    return pq_layout_set_compression(layout, column, text, err);
}

static pq_status set_encoding(pq_layout *layout, const char *text, pq_error *err)
{
    g_autofree char *column = NULL;
    CLI_TRY(take_name("--column-encoding", &text, "=", &column, err));
    if (!take(&text, '='))
        return CLI_FAIL(err, PQ_USAGE, "--column-encoding takes COLUMN=ENCODING, as in id=plain");
    return pq_layout_set_encoding(layout, column, text, err);
}

/* Here `apply` gets each use of an option whole. */
static pq_status apply_each(pq_layout *layout, char *const *texts, add_function *apply,
                            pq_error *err)
{
    for (; texts && *texts; texts++) CLI_TRY(apply(layout, *texts, err));
    return PQ_OK;
}

static pq_status set_sizes(const cli_layout_options *options, pq_layout *layout, pq_error *err)
{
    const struct {
        const char *name, *text;
        pq_status (*parse)(const char *option, const char *text, uint64_t *number, pq_error *err);
        pq_status (*set)(pq_layout *layout, uint64_t number, pq_error *err);
    } sizes[] = {
        {"--row-group-rows", options->row_group_rows, cli_parse_count,
         pq_layout_set_row_group_rows},
        {"--row-group-size", options->row_group_size, cli_parse_size, pq_layout_set_row_group_size},
        {"--page-rows", options->page_rows, cli_parse_count, pq_layout_set_page_rows},
        {"--page-size", options->page_size, cli_parse_size, pq_layout_set_page_size},
        {"--file-size", options->file_size, cli_parse_size, pq_layout_set_file_size}};
    uint64_t number;
    for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++) {
        if (!sizes[i].text) continue;
        CLI_TRY(sizes[i].parse(sizes[i].name, sizes[i].text, &number, err));
        CLI_TRY(sizes[i].set(layout, number, err));
    }
    if (!options->max_partitions) return PQ_OK;
    CLI_TRY(cli_parse_count("--max-partitions", options->max_partitions, &number, err));
    pq_layout_set_max_partitions(layout, number);
    return PQ_OK;
}

static pq_status set_mode(const cli_layout_options *options, pq_layout *layout, pq_error *err)
{
    if (options->overwrite + options->append + options->overwrite_partitions > 1)
        return CLI_FAIL(err, PQ_USAGE,
                        "give only one of --overwrite, --append and --overwrite-partitions");
    if (options->overwrite) pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    if (options->append) pq_layout_set_mode(layout, PQ_WRITE_APPEND);
    if (options->overwrite_partitions) pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE_PARTITIONS);
    return PQ_OK;
}

static void warn(void *user, const char *message)
{
    (void)user;
    cli_note("%s", message);
}

pq_status cli_layout_new(const cli_layout_options *options, pq_context *context, bool quiet,
                         pq_layout **layout, pq_error *err)
{
    *layout = NULL;
    CLI_TRY(pq_layout_new(context, layout, err));
    pq_layout *made = *layout;
    if (!quiet) pq_layout_on_warning(made, warn, NULL);
    pq_layout_set_verify(made, options->verify);
    pq_layout_set_kept(made, (is_none(options->blooms) ? 0 : PQ_KEEP_BLOOMS) |
                                 (is_none(options->sort) ? 0 : PQ_KEEP_ORDER));
    if (!is_none(options->blooms)) CLI_TRY(apply_each(made, options->blooms, add_blooms, err));
    if (!is_none(options->sort)) CLI_TRY(apply_each(made, options->sort, add_sort_keys, err));
    CLI_TRY(add_columns(made, "--zorder", options->zorder, pq_layout_add_zorder_key, err));
    CLI_TRY(add_columns(made, "--hilbert", options->hilbert, pq_layout_add_hilbert_key, err));
    CLI_TRY(add_columns(made, "--partition-by", options->partition_by, pq_layout_add_partition_key,
                        err));
    if (options->bucket_by) CLI_TRY(set_buckets(made, options->bucket_by, err));
    CLI_TRY(apply_each(made, options->compressions, set_compression, err));
    CLI_TRY(apply_each(made, options->encodings, set_encoding, err));
    CLI_TRY(set_sizes(options, made, err));
    return set_mode(options, made, err);
}

static const char *plural(uint64_t count)
{
    return count == 1 ? "" : "s";
}

void cli_report_written(const char *path, const pq_write_summary *summary, gint64 started)
{
    g_autofree char *size = g_format_size_full(summary->bytes, G_FORMAT_SIZE_IEC_UNITS);
    cli_note("wrote %" PRIu64 " row%s to %s: %" PRIu64 " file%s, %s, %.2f s", summary->rows,
             plural(summary->rows), path, summary->files, plural(summary->files), size,
             (double)(g_get_monotonic_time() - started) / G_USEC_PER_SEC);
}
