/* CSV and JSON, with the format, the dialect and the types all told from the text. */
#include "target.h"

#include "pqfmt/input.h"

pq_status fuzz_one(pq_bytes input, pq_arena *arena, pq_error *err)
{
    pq_source *source;
    pq_input *table;
    pq_stream *rows;
    PQ_TRY(pq_source_open_memory(arena->context, "input", input, &source, err));
    pq_status status = pq_input_open_source(source, NULL, &table, err);
    pq_source_release(source);
    PQ_TRY(status);
    status = pq_input_rows(table, &rows, err);
    pq_input_release(table);
    return status == PQ_OK ? fuzz_print(rows, err) : status;
}
