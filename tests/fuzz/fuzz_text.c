/* CSV and JSON. The format, the dialect and the types are told from the text, but for the options
 * that its size chooses. */
#include "target.h"

#include <stdlib.h>

#include "text/csv.h"
#include "text/json.h"

static const pq_input_options option_sets[] = {
    {0},
    {.rejects = "/dev/null", .replace_rejects = true, .schema = "id INT, name STRING, day DATE"},
    {.keep_empty_rows = true, .nulls = (const char *[]){"NA", NULL}, .date_format = "%d/%m/%Y"},
    {.encoding = "windows-1252", .delimiter = ";", .decimal_mark = ",", .quote = "'"},
    {.format = "jsonl",
     .schema = "id DECIMAL(9,2), tags ARRAY<BOOLEAN>, at STRUCT<x: FLOAT, t: TIMESTAMP>, "
               "m MAP<STRING, TINYINT>"},
    {.no_header = true, .has_skip_rows = true, .skip_rows = 1},
};

static pq_status print(void *user, pq_stream *rows, pq_error *err)
{
    (void)user;
    return fuzz_print(rows, err);
}

/* Only texts far longer than a fuzzer's are cut into chunks, so this is asked for directly. */
static pq_status cut(pq_bytes input, pq_arena *arena, pq_error *err)
{
    pq_csv_dialect dialect = {.delimiter = ',', .newline = '\n', .quote = '"'};
    dialect.padded = input.size % 3 == 0;
    pq_bytes text;
    PQ_TRY(pq_arena_copy(arena, input, &text, err));
    if (pq_csv_cut(&dialect, text) > text.size || pq_json_cut(text) > text.size) abort();
    return PQ_OK;
}

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    pq_source *source;
    pq_input *table;
    pq_stream *rows;
    size_t set = input.size % 2 ? input.size / 2 % PQ_COUNT_OF(option_sets) : 0;
    PQ_TRY(cut(input, arena, err));
    PQ_TRY(pq_source_open_memory(arena->context, "input", input, &source, err));
    pq_status status = pq_input_open_source(source, &option_sets[set], &table, err);
    pq_source_release(source);
    PQ_TRY(status);
    /* As pqwrite reads it, and then as pqquery does. */
    status = pq_input_consume(table, print, NULL, err);
    if (status == PQ_OK) status = pq_input_rows(table, &rows, err);
    pq_input_release(table);
    return status == PQ_OK ? fuzz_print(rows, err) : status;
}
