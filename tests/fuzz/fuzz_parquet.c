/* A whole file: the footer, page headers, nested assembly, indexes and Bloom filters. */
#include "target.h"

#include <string.h>

#include "dataset/scan.h"
#include "pqfmt/query.h"

/* A few bytes of run lengths can hold billions of rows, which no fuzzer has time for. */
enum { MOST_ROWS_TO_FILTER = 100000 };

static pq_status run(pq_session *session, const char *sql, pq_error *err)
{
    pq_query *query;
    pq_stream *rows;
    PQ_TRY(pq_query_prepare(session, sql, NULL, &query, err));
    pq_status status = pq_query_rows(query, &rows, err);
    pq_query_free(query);
    return status == PQ_OK ? fuzz_print(rows, err) : status;
}

/* The join hands the scan some of the column's own values, whatever its type. */
static pq_status look_up(pq_session *session, const char *column, pq_arena *arena, pq_error *err)
{
    const char *sql;
    if (strchr(column, '"')) return PQ_OK;
    PQ_TRY(pq_arena_printf(
        arena, &sql, err, "SELECT * FROM t WHERE \"%s\" IN (SELECT \"%s\" FROM t LIMIT 2 OFFSET 3)",
        column, column));
    return run(session, sql, err);
}

static pq_status filter(pq_source *source, const char *column, pq_arena *arena, pq_error *err)
{
    pq_session *session;
    PQ_TRY(pq_session_new(arena->context, NULL, &session, err));
    pq_status status = pq_session_add_source(session, "t", source, err);
    if (status == PQ_OK) status = look_up(session, column, arena, err);
    pq_session_free(session);
    return status;
}

static pq_status read_dataset(pq_dataset *dataset, pq_source *source, pq_arena *arena,
                              pq_error *err)
{
    pq_stream *rows;
    if (pq_scan_open(dataset, NULL, &rows, err) == PQ_OK) (void)fuzz_print(rows, err);
    const pq_type *schema = pq_dataset_schema(dataset);
    if (!schema->field_count || pq_dataset_row_estimate(dataset) > MOST_ROWS_TO_FILTER)
        return PQ_OK;
    size_t column = pq_source_size(source) % schema->field_count;
    return filter(source, schema->fields[column].name, arena, err);
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    pq_source *source;
    pq_dataset *dataset = NULL;
    PQ_TRY(pq_source_open_memory(arena->context, "input.parquet", input, &source, err));
    pq_status status = pq_dataset_open(source, &dataset, err);
    if (status == PQ_OK) {
        status = read_dataset(dataset, source, arena, err);
        pq_dataset_release(dataset);
    }
    pq_source_release(source);
    return status;
}
