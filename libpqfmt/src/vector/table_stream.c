/* A table in memory, as a stream. */
#include "vector/table.h"

enum { TASK_ROWS = 8 * PQ_BATCH_ROWS };

typedef struct {
    size_t next_row, end_row;
    pq_arena views;
} table_reader;

typedef struct {
    pq_stream stream;
    pq_table table;
    pq_arena schema_memory;
    size_t next_row;
    table_reader readers[];
} table_stream;

static pq_status claim_rows(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    (void)err;
    table_stream *self = (table_stream *)stream;
    table_reader *reader = &self->readers[worker];
    reader->next_row = self->next_row;
    reader->end_row = self->next_row = PQ_MIN(self->next_row + TASK_ROWS, self->table.count);
    *found = reader->next_row < reader->end_row;
    return PQ_OK;
}

static pq_status next_rows(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    table_stream *self = (table_stream *)stream;
    table_reader *reader = &self->readers[worker];
    size_t first = reader->next_row;
    reader->next_row = PQ_MIN(first + PQ_BATCH_ROWS, reader->end_row);
    pq_arena_reset(&reader->views);
    return pq_table_slice(&self->table, first, reader->next_row - first, &reader->views, batch,
                          err);
}

static void close_table(pq_stream *stream)
{
    table_stream *self = (table_stream *)stream;
    for (int i = 0; i < stream->context->threads; i++) pq_arena_free(&self->readers[i].views);
    pq_table_free(&self->table);
    pq_arena_free(&self->schema_memory);
    pq_free(self);
}

static void adopt_type(pq_column *column, const pq_type *type)
{
    column->type = type;
    for (size_t i = 0; column->children && i < type->field_count; i++) {
        adopt_type(&column->children[i], type->fields[i].type);
        column->child_views[i].type = type->fields[i].type;
    }
}

pq_status pq_table_into_stream(pq_table *table, pq_stream **stream, pq_error *err)
{
    static const pq_stream_ops ops = {.claim = claim_rows, .next = next_rows, .close = close_table};
    pq_context *context = table->context;
    *stream = NULL;
    table_stream *self = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(table_reader), err);
    if (!self) {
        pq_table_free(table);
        return PQ_NO_MEMORY;
    }
    self->stream = (pq_stream){.ops = &ops,
                               .context = context,
                               .task_limit = (table->count + TASK_ROWS - 1) / TASK_ROWS,
                               .row_limit = table->count};
    self->table = *table;
    *table = (pq_table){0};
    self->schema_memory.context = context;
    for (int i = 0; i < context->threads; i++) self->readers[i].views.context = context;

    if (pq_type_copy(self->table.schema, &self->schema_memory, &self->stream.schema, err)) {
        close_table(&self->stream);
        return PQ_NO_MEMORY;
    }
    const pq_type *schema = self->table.schema = self->stream.schema;
    for (size_t i = 0; i < schema->field_count; i++)
        adopt_type(&self->table.columns[i], schema->fields[i].type);
    *stream = &self->stream;
    return PQ_OK;
}
