/* A whole file: the footer, page headers, nested assembly, indexes and Bloom filters. Its size and
 * its first byte, which no reader needs, choose one of the ways to read it. */
#include "target.h"

#include <string.h>

#include "pqfmt/arrow.h"
#include "pqfmt/bloom.h"
#include "pqfmt/inspect.h"
#include "pqfmt/query.h"
#include "read/pages.h"

/* A few bytes of run lengths can hold billions of values, which no fuzzer has time for. */
enum { MOST_ENTRIES = 100000 };

/* Checksums would stop nearly every change to a page, though whoever made the file could have made
 * them right. The linker sends these calls through here, where they are not checked. */
/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses): the linker's. */
#define WITHOUT_CHECKSUM(name, parameters, arguments)                                              \
    pq_status __real_##name parameters, __wrap_##name parameters;                                  \
    pq_status __wrap_##name parameters                                                             \
    {                                                                                              \
        bool has_crc = pages->header.has_crc;                                                      \
        pages->header.has_crc = false;                                                             \
        pq_status status = __real_##name arguments;                                                \
        pages->header.has_crc = has_crc;                                                           \
        return status;                                                                             \
    }
WITHOUT_CHECKSUM(pq_page_fetch, (pq_page_reader * pages, pq_bytes *body, pq_error *err),
                 (pages, body, err))
WITHOUT_CHECKSUM(pq_page_load,
                 (pq_page_reader * pages, pq_buffer *into, pq_bytes *body, pq_error *err),
                 (pages, into, body, err))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */

typedef struct {
    pq_source *source;
    pq_input *input;
    pq_reader *reader;
    pq_arena *arena;
    size_t choice; /* Among a job's variants. */
} subject;

static bool is_small(const pq_reader *reader)
{
    const pq_file_info *file = pq_reader_info(reader);
    uint64_t entries = PQ_MIN(file->rows, (uint64_t)MOST_ENTRIES);
    pq_error err;
    for (size_t group = 0; group < file->row_group_count; group++) {
        pq_row_group_info rows;
        if (pq_reader_row_group(reader, group, &rows, &err) == PQ_OK)
            entries += PQ_MIN(rows.rows, (uint64_t)MOST_ENTRIES);
        for (size_t column = 0; column < file->column_count; column++) {
            pq_chunk_info chunk;
            if (pq_reader_chunk(reader, group, column, &chunk, &err) == PQ_OK)
                entries += PQ_MIN(chunk.entries, (uint64_t)MOST_ENTRIES);
        }
    }
    return entries < MOST_ENTRIES;
}

static pq_status print_rows(const subject *file, pq_error *err)
{
    pq_stream *rows;
    PQ_TRY(pq_input_rows(file->input, &rows, err));
    return fuzz_print(rows, err);
}

static pq_status export_rows(const subject *file, pq_error *err)
{
    pq_stream *rows;
    struct ArrowArrayStream stream;
    struct ArrowArray batch;
    if (!is_small(file->reader)) return PQ_OK;
    PQ_TRY(pq_input_rows(file->input, &rows, err));
    PQ_TRY(pq_stream_to_arrow(rows, &(pq_arrow_options){.string_views = file->choice % 2}, &stream,
                              err));
    while (stream.get_next(&stream, &batch) == 0 && batch.release) batch.release(&batch);
    stream.release(&stream);
    return PQ_OK;
}

static pq_status run_sql(pq_session *session, const char *sql, pq_error *err)
{
    pq_query *query;
    pq_stream *rows;
    PQ_TRY(pq_query_prepare(session, sql, NULL, &query, err));
    pq_status status = pq_query_rows(query, &rows, err);
    pq_query_free(query);
    return status == PQ_OK ? fuzz_print(rows, err) : status;
}

/* The joins hand the scan some of the column's own values, whatever its type. */
static pq_status query_rows(const subject *file, pq_error *err)
{
    static const char *const queries[] = {
        "SELECT * FROM t WHERE `%1$s` IN (SELECT `%1$s` FROM t LIMIT 2 OFFSET 3)",
        "SELECT * FROM t WHERE `%1$s` IN (SELECT `%1$s` FROM t LIMIT 1 OFFSET 30)",
        "SELECT * FROM t WHERE `%1$s` IN ('2', '17', '36')",
        "SELECT * FROM t WHERE `%1$s` IS NULL",
        "SELECT * FROM t ORDER BY `%1$s` DESC LIMIT 2",
        "SELECT min(`%1$s`), max(`%1$s`), count(`%1$s`) FROM t"};
    const pq_field_info *schema = &pq_reader_info(file->reader)->schema;
    if (!schema->child_count || !is_small(file->reader)) return PQ_OK;
    const char *sql, *column = schema->children[file->choice % schema->child_count].name;
    if (strchr(column, '`')) return PQ_OK;
    pq_session *session;
    pq_session_options options = {.no_prune = file->choice % 7 ? NULL : "page"};
    PQ_TRY(pq_session_new(file->arena->context, &options, &session, err));
    pq_status status = pq_session_add_source(session, "t", file->source, err);
    for (size_t i = 0; i < PQ_COUNT_OF(queries) && status == PQ_OK; i++) {
        status = pq_arena_printf(file->arena, &sql, err, queries[i], column);
        if (status == PQ_OK) (void)run_sql(session, sql, err);
    }
    pq_session_free(session);
    return status;
}

static pq_inspect_options options_for(const subject *file)
{
    static const char *const names[] = {"input.parquet", NULL};
    return (pq_inspect_options){.paths = names,
                                .input = file->input,
                                .print.format = file->choice % 2 ? PQ_PRINT_JSON : PQ_PRINT_TABLE,
                                .write = fuzz_discard};
}

static pq_status report(const subject *file, pq_error *err)
{
    pq_inspect_options options = options_for(file);
    pq_inspect_report kind = file->choice / 2 % PQ_INSPECT_ROWS;
    (void)pq_inspect(file->arena->context, kind, &options, err);
    options.columns = (const char *[]){"v", NULL};
    options.values = (const char *[]){"17", NULL};
    return pq_inspect(file->arena->context, PQ_INSPECT_BLOOM, &options, err);
}

static pq_status verify(const subject *file, pq_error *err)
{
    pq_inspect_options options = options_for(file);
    uint64_t faults;
    if (!is_small(file->reader)) return PQ_OK;
    return pq_inspect_verify(file->arena->context, &options, &faults, err);
}

static pq_status read_chunk(const subject *file, size_t group, size_t column,
                            pq_column_reader *values, pq_error *err)
{
    pq_bloom_filter *bloom;
    if (pq_reader_bloom_filter(file->reader, group, column, &bloom, err) == PQ_OK)
        pq_bloom_filter_free(bloom);
    bool maybe;
    (void)pq_reader_probe(file->reader, group, column, &(int64_t){17}, 8, &maybe, err);
    pq_column_batch batch;
    PQ_TRY(pq_column_reader_start(values, group, column, err));
    do {
        PQ_TRY(pq_column_reader_next(values, 50, &batch, err));
        pq_column_reader_skip(values, file->choice % 32);
    } while (batch.rows);
    return PQ_OK;
}

static pq_status read_chunks(const subject *file, pq_error *err)
{
    const pq_file_info *info = pq_reader_info(file->reader);
    pq_column_reader *values;
    if (!is_small(file->reader)) return PQ_OK;
    PQ_TRY(pq_column_reader_new(file->reader, &values, err));
    for (size_t group = 0; group < info->row_group_count; group++)
        for (size_t column = 0; column < info->column_count; column++)
            (void)read_chunk(file, group, column, values, err);
    pq_column_reader_free(values);
    return PQ_OK;
}

static pq_status fetch(void *user, const pq_read_request *requests, size_t count, pq_error *err)
{
    const pq_bytes *bytes = user;
    (void)err;
    for (const pq_read_request *it = requests; it < requests + count; it++)
        if (it->size) memcpy(it->into, bytes->data + it->offset, it->size);
    return PQ_OK;
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    static pq_status (*const jobs[])(const subject *, pq_error *) = {
        print_rows, export_rows, query_rows, report, verify, read_chunks};
    size_t choice = input.size + (input.size ? input.data[0] : 0);
    subject file = {.arena = arena, .choice = choice / PQ_COUNT_OF(jobs)};
    pq_source_callbacks callbacks = {.read = fetch, .is_remote = file.choice % 5 == 0};
    PQ_TRY(pq_source_open_callbacks(arena->context, "input.parquet", input.size, &callbacks, &input,
                                    &file.source, err));
    pq_status status = pq_reader_open(file.source, &file.reader, err);
    if (status == PQ_OK)
        status = pq_input_open_source(file.source, &(pq_input_options){.format = "parquet"},
                                      &file.input, err);
    if (status == PQ_OK) status = jobs[choice % PQ_COUNT_OF(jobs)](&file, err);
    pq_input_release(file.input);
    pq_reader_close(file.reader);
    pq_source_release(file.source);
    return status;
}
