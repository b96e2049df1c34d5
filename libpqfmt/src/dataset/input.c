/* Tells Parquet from text, and gives both one face. */
#include "dataset/input.h"

#include <glib.h>
#include <sys/stat.h>

#include "base/source.h"
#include "base/suggest.h"
#include "dataset/scan.h"
#include "text/text_table.h"
#include "vector/numeral.h"

/* The text formats, and Parquet. */
enum { PARQUET = PQ_TEXT_JSON + 1 };

static const struct {
    const char *name; /* Of the option, and a file's ending. */
    int format;
} formats[] = {{"parquet", PARQUET},   {"csv", PQ_TEXT_CSV},    {"tsv", PQ_TEXT_TSV},
               {"json", PQ_TEXT_JSON}, {"jsonl", PQ_TEXT_JSON}, {"ndjson", PQ_TEXT_JSON},
               {"parq", PARQUET},      {"pq", PARQUET}};

struct pq_input {
    atomic_size_t references;
    pq_arena arena;
    pq_input_options options;
    pq_dataset *dataset;

    pq_text_table *text;
    const char *location;
    pq_text_file *files;
    size_t file_count;
    uint64_t bytes;
    bool is_json;
};

static int format_named(pq_bytes name)
{
    for (size_t i = 0; i < PQ_COUNT_OF(formats); i++)
        if (pq_bytes_is_word(name, formats[i].name)) return formats[i].format;
    return PQ_TEXT_UNKNOWN;
}

static int format_of_path(const char *path)
{
    pq_bytes rest = pq_bytes_of(path);
    for (const uint8_t *dot; (dot = memrchr(rest.data, '.', rest.size));) {
        pq_bytes ending = {dot + 1, (size_t)(rest.data + rest.size - dot - 1)};
        rest.size -= ending.size + 1;
        if (pq_bytes_is_word(ending, "gz") || pq_bytes_is_word(ending, "zst") ||
            pq_bytes_is_word(ending, "zstd"))
            continue;
        return format_named(ending);
    }
    return PQ_TEXT_UNKNOWN;
}

static pq_status format_of_option(const char *option, int *format, pq_error *err)
{
    *format = option ? format_named(pq_bytes_of(option)) : PQ_TEXT_UNKNOWN;
    if (!option || *format != PQ_TEXT_UNKNOWN) return PQ_OK;
    pq_suggestion suggestion = {.unknown = option};
    for (size_t i = 0; i < PQ_COUNT_OF(formats); i++)
        pq_suggestion_offer(&suggestion, formats[i].name);
    pq_error_set(err, PQ_USAGE, "unknown input format '%s'", option);
    pq_suggestion_append(&suggestion, err);
    return PQ_USAGE;
}

static pq_status read_word(pq_source *source, uint64_t offset, uint32_t *word, pq_error *err)
{
    if (pq_source_read(source, offset, sizeof *word, word, err) == PQ_OK) return PQ_OK;
    pq_error_prefix(err, "%s", pq_source_name(source));
    return err->code;
}

/* Text may start with a magic number too, as in PARENT. But it does not end with the same, nor go
 * on with the control byte that starts a page, as a Parquet file that was cut short does. */
static pq_status starts_as_parquet(pq_source *source, bool *is_parquet, pq_error *err)
{
    uint32_t first, second, last;
    uint64_t size = pq_source_size(source);
    *is_parquet = false;
    if (size < 2 * sizeof first) return PQ_OK;
    PQ_TRY(read_word(source, 0, &first, err));
    if (first != pq_load32("PAR1") && first != pq_load32("PARE")) return PQ_OK;
    PQ_TRY(read_word(source, sizeof first, &second, err));
    PQ_TRY(read_word(source, size - sizeof last, &last, err));
    *is_parquet = last == first || (g_ascii_iscntrl(second) && !g_ascii_isspace(second));
    return PQ_OK;
}

/* By the option, else by a Parquet ending, else by the magic number, else by a text ending. */
static pq_status find_format(const pq_input *input, pq_source *source, int *format, pq_error *err)
{
    PQ_TRY(format_of_option(input->options.format, format, err));
    if (*format != PQ_TEXT_UNKNOWN) return PQ_OK;
    *format = format_of_path(pq_source_name(source));
    bool is_parquet = *format == PARQUET;
    if (!is_parquet) PQ_TRY(starts_as_parquet(source, &is_parquet, err));
    if (is_parquet) *format = PARQUET;
    return PQ_OK;
}

static pq_status open_text(pq_input *input, const pq_listing *listing, pq_error *err)
{
    pq_text_files files = {input->files, input->file_count, listing->partitions,
                           listing->partition_count};
    return pq_text_table_new(input->arena.context, &files, &input->options, &input->text, err);
}

/* `path` is NULL if the source has none. */
static pq_status open_source(pq_input *input, const char *path, pq_source *source, pq_error *err)
{
    int format;
    PQ_TRY(find_format(input, source, &format, err));
    if (format == PARQUET) return pq_dataset_open(source, &input->dataset, err);
    PQ_ARENA_NEW(input->files, &input->arena, 1, err);
    input->files[input->file_count++] = (pq_text_file){
        .path = path, .source = pq_source_retain(source), .format = (pq_text_format)format};
    input->location = pq_source_name(source);
    input->bytes = pq_source_size(source);
    return open_text(input, &(pq_listing){0}, err);
}

/* A pipe can be read only once, so it is opened now and kept. */
static pq_status add_text_file(pq_input *input, const pq_listed_file *listed, int format,
                               pq_error *err)
{
    pq_text_file *file = &input->files[input->file_count++];
    *file = (pq_text_file){listed->path, NULL, (pq_text_format)format, listed->partition_values};
    struct stat about;
    if (strcmp(file->path, "-") != 0 && stat(file->path, &about) == 0 && S_ISREG(about.st_mode)) {
        input->bytes += (uint64_t)about.st_size;
        return PQ_OK;
    }
    PQ_TRY(pq_source_open_path(input->arena.context, file->path, &file->source, err));
    input->bytes += pq_source_size(file->source);
    return PQ_OK;
}

/* A stray README among tables would be read as one, so endings must be all known or all unknown. */
static pq_status open_text_files(pq_input *input, const pq_listing *listing, int given,
                                 pq_error *err)
{
    const char *first = listing->files[0].path;
    PQ_ARENA_NEW(input->files, &input->arena, listing->file_count, err);
    for (size_t i = 0; i < listing->file_count; i++) {
        const char *path = listing->files[i].path;
        int format = given ? given : format_of_path(path);
        bool alike =
            given || !format == !format_of_path(first) || !strcmp(path, "-") || !strcmp(first, "-");
        if (!alike)
            return PQ_FAIL(
                err, PQ_USAGE,
                "%s and %s do not seem to have one format; choose files with a glob such "
                "as '*.csv', or give --input-format",
                first, path);
        PQ_TRY(add_text_file(input, &listing->files[i], format, err));
    }
    return open_text(input, listing, err);
}

static pq_status lists_parquet(pq_context *context, const pq_listing *listing, bool *is_parquet,
                               pq_error *err)
{
    *is_parquet = !listing->file_count;
    for (size_t i = 0; i < listing->file_count && !*is_parquet; i++)
        *is_parquet = format_of_path(listing->files[i].path) == PARQUET;
    struct stat about;
    if (*is_parquet || stat(listing->files[0].path, &about) != 0 || !S_ISREG(about.st_mode))
        return PQ_OK;
    pq_source *source;
    PQ_TRY(pq_source_open_path(context, listing->files[0].path, &source, err));
    pq_status status = starts_as_parquet(source, is_parquet, err);
    pq_source_release(source);
    return status;
}

static pq_status open_paths(pq_input *input, const char *const *paths, size_t path_count,
                            pq_error *err)
{
    pq_context *context = input->arena.context;
    int given;
    pq_listing listing;
    if (!path_count) return PQ_FAIL(err, PQ_USAGE, "no input was named");
    PQ_TRY(format_of_option(input->options.format, &given, err));
    PQ_TRY(pq_list_files(paths, path_count, &input->arena, &listing, err));
    if (listing.file_count == 1 && strcmp(listing.files[0].path, paths[0]) == 0) {
        pq_source *source;
        PQ_TRY(pq_source_open_path(context, paths[0], &source, err));
        pq_status status = open_source(input, listing.files[0].path, source, err);
        pq_source_release(source);
        return status;
    }
    bool is_parquet = given == PARQUET || !listing.file_count;
    if (!given) PQ_TRY(lists_parquet(context, &listing, &is_parquet, err));
    if (is_parquet)
        return pq_dataset_open_listing(paths[0], &listing, &input->arena, &input->dataset, err);
    PQ_TRY(pq_arena_printf(&input->arena, &input->location, err, "%s", paths[0]));
    return open_text_files(input, &listing, given, err);
}

static pq_status new_input(pq_context *context, const pq_input_options *options, pq_input **input,
                           pq_error *err)
{
    PQ_NEW(*input, context, 1, err);
    (*input)->references = 1;
    (*input)->arena.context = context;
    if (options) (*input)->options = *options;
    return PQ_OK;
}

static pq_status keep_if_open(pq_status status, pq_input **input)
{
    if (status != PQ_OK) pq_input_release(g_steal_pointer(input));
    return status;
}

pq_status pq_input_open(pq_context *context, const char *const *paths, size_t path_count,
                        const pq_input_options *options, pq_input **input, pq_error *err)
{
    PQ_TRY(new_input(context, options, input, err));
    return keep_if_open(open_paths(*input, paths, path_count, err), input);
}

pq_status pq_input_open_source(pq_source *source, const pq_input_options *options, pq_input **input,
                               pq_error *err)
{
    PQ_TRY(new_input(pq_source_context(source), options, input, err));
    return keep_if_open(open_source(*input, NULL, source, err), input);
}

pq_status pq_input_open_manifest(pq_context *context, const pq_manifest *manifest, pq_input **input,
                                 pq_error *err)
{
    pq_dataset *dataset;
    *input = NULL;
    PQ_TRY(pq_dataset_open_manifest(context, manifest, &dataset, err));
    pq_status status = new_input(context, NULL, input, err);
    if (status == PQ_OK)
        (*input)->dataset = dataset;
    else
        pq_dataset_release(dataset);
    return status;
}

pq_input *pq_input_retain(pq_input *input)
{
    input->references++;
    return input;
}

void pq_input_release(pq_input *input)
{
    if (!input || --input->references) return;
    pq_dataset_release(input->dataset);
    pq_text_table_free(input->text);
    for (size_t i = 0; i < input->file_count; i++) pq_source_release(input->files[i].source);
    pq_arena_free(&input->arena);
    pq_free(input);
}

bool pq_input_is_parquet(const pq_input *input)
{
    return input->dataset;
}

pq_dataset *pq_input_dataset(const pq_input *input)
{
    return input->dataset;
}

const char *pq_input_location(const pq_input *input)
{
    return input->dataset ? pq_dataset_location(input->dataset) : input->location;
}

const char *pq_input_format(const pq_input *input)
{
    return input->dataset ? "parquet" : input->is_json ? "json" : "csv";
}

uint64_t pq_input_text_bytes_read(const pq_input *input)
{
    return input->text ? pq_text_table_bytes_read(input->text) : 0;
}

pq_status pq_input_prefer_types(pq_input *input, const pq_type *columns, pq_error *err)
{
    return pq_text_table_prefer(input->text, columns, err);
}

pq_status pq_input_describe(pq_input *input, pq_input_facts *facts, pq_error *err)
{
    const pq_dataset *dataset = input->dataset;
    if (dataset) {
        *facts = (pq_input_facts){pq_dataset_schema(dataset), pq_dataset_row_estimate(dataset),
                                  pq_dataset_listing(dataset)->file_count,
                                  pq_dataset_byte_count(dataset)};
        return PQ_OK;
    }
    const pq_text_plan *plan;
    PQ_TRY(pq_text_table_plan(input->text, PQ_TEXT_FOR_QUERY, &plan, err));
    input->is_json = plan->is_json;
    double share_seen = (double)plan->bytes / (double)PQ_MAX(input->bytes, 1U);
    uint64_t rows = share_seen > 0 ? (uint64_t)((double)plan->rows / share_seen) : plan->rows;
    *facts = (pq_input_facts){plan->schema, rows, input->file_count, input->bytes};
    return PQ_OK;
}

static void release_input(void *input)
{
    pq_input_release(input);
}

static pq_status scan_text(pq_input *input, const pq_text_plan *plan, const size_t *columns,
                           size_t column_count, pq_stream **rows, pq_error *err)
{
    return pq_text_table_scan(input->text, plan, columns, column_count, release_input,
                              pq_input_retain(input), rows, err);
}

pq_status pq_input_scan(pq_input *input, const size_t *columns, size_t column_count,
                        pq_stream **rows, pq_error *err)
{
    *rows = NULL;
    if (input->dataset)
        return pq_scan_open(input->dataset,
                            &(pq_scan_options){.columns = columns, .column_count = column_count},
                            rows, err);
    const pq_text_plan *plan;
    PQ_TRY(pq_text_table_plan(input->text, PQ_TEXT_FOR_QUERY, &plan, err));
    return scan_text(input, plan, columns, column_count, rows, err);
}

static pq_status scan_all(pq_input *input, pq_text_purpose purpose, bool *guessing,
                          pq_stream **rows, pq_error *err)
{
    *guessing = false;
    *rows = NULL;
    if (input->dataset) return pq_scan_open(input->dataset, NULL, rows, err);
    const pq_text_plan *plan;
    PQ_TRY(pq_text_table_plan(input->text, purpose, &plan, err));
    *guessing = plan->is_guess;
    return scan_text(input, plan, NULL, plan->schema->field_count, rows, err);
}

pq_status pq_input_rows(pq_input *input, pq_stream **rows, pq_error *err)
{
    bool guessing;
    return scan_all(input, PQ_TEXT_FOR_ROWS, &guessing, rows, err);
}

pq_status pq_input_consume(pq_input *input, pq_consume_function *consume, void *user, pq_error *err)
{
    bool guessing;
    pq_stream *rows;
    PQ_TRY(scan_all(input, PQ_TEXT_FOR_RETRY, &guessing, &rows, err));
    pq_status status = consume(user, rows, err);
    /* The consumer itself may refuse a guess, as when it wants a column that comes late. */
    if (!guessing || (status != PQ_BAD_DATA && status != PQ_USAGE)) return status;
    PQ_TRY(pq_input_rows(input, &rows, err));
    return consume(user, rows, err);
}
