/* CSV, JSON and Markdown. The worker with the earliest task writes as it goes; the others keep
 * their text, up to a bound, until their turn. */
#include "base/cpu.h"
#include "text/escape.h"
#include "text/print.h"

enum { MOST_KEPT = 32 << 20, WRITTEN_AT_ONCE = 128 << 10 };

/* How a column's values are printed. The first three need no quoting or escaping. */
typedef enum { CELL_INT32, CELL_INT64, CELL_PLAIN, CELL_ANY } cell_kind;

typedef struct {
    cell_kind kind;
    pq_bytes before; /* Padded, so that it can be copied in whole words. */
} column_style;

typedef struct {
    _Alignas(64) pq_buffer text;
    pq_buffer scratch;
} line_worker;

typedef struct {
    pq_print_job *job;
    pq_arena arena;
    column_style *columns;
    pq_bytes row_start, row_end, null;
    pq_buffer head; /* Kept until there are rows, so that a query that fails prints nothing. */
    bool has_rows;
    size_t most_kept;
    line_worker *workers;
} line_printer;

static bool is_json(pq_print_format format)
{
    return format == PQ_PRINT_JSON || format == PQ_PRINT_JSONL;
}

static cell_kind kind_of(const pq_type *type, pq_print_format format)
{
    pq_storage storage = pq_type_storage(type);
    if (pq_type_is_integer(type) && storage != PQ_STORAGE_INT128)
        return storage == PQ_STORAGE_INT32 ? CELL_INT32 : CELL_INT64;
    return storage <= PQ_STORAGE_DOUBLE && !is_json(format) ? CELL_PLAIN : CELL_ANY;
}

/* One of the printer's own texts, and room for a plain value after it. */
PQ_INLINE pq_status append_padded(pq_buffer *text, pq_bytes padded, pq_error *err)
{
    PQ_TRY(pq_buffer_reserve(text, padded.size + PQ_PUT_ROOM, err));
    size_t done = 0;
    do memcpy(text->data + text->size + done, padded.data + done, 16);
    while ((done += 16) < padded.size);
    text->size += padded.size;
    return PQ_OK;
}

static pq_status format_any(pq_print_format format, const pq_vector *vector, size_t row,
                            line_worker *worker, pq_error *err)
{
    if (is_json(format)) return pq_vector_format_json(vector, row, &worker->text, err);
    pq_bytes raw;
    PQ_TRY(pq_unescaped_text(vector, row, &worker->scratch, &raw, err));
    return (format == PQ_PRINT_CSV ? pq_escape_csv : pq_escape_markdown)(raw, &worker->text, err);
}

PQ_INLINE char *put_plain(char *to, cell_kind kind, const pq_vector *vector, size_t row)
{
    size_t slot = pq_vector_slot(vector, row);
    if (kind == CELL_INT32) return pq_put_int64(to, ((const int32_t *)vector->values)[slot]);
    if (kind == CELL_INT64) return pq_put_int64(to, ((const int64_t *)vector->values)[slot]);
    pq_value value = pq_value_load(pq_type_storage(vector->type), vector->values, slot);
    return pq_put_value(to, vector->type, &value);
}

static pq_status format_row(const line_printer *self, const pq_batch *batch, size_t row,
                            line_worker *worker, pq_error *err)
{
    pq_buffer *text = &worker->text;
    size_t column_count = self->job->stream->schema->field_count;
    PQ_TRY(append_padded(text, self->row_start, err));
    for (size_t i = 0; i < column_count; i++) {
        const pq_vector *vector = &batch->columns[i];
        cell_kind kind = self->columns[i].kind;
        PQ_TRY(append_padded(text, self->columns[i].before, err));
        char *start = (char *)text->data + text->size;
        if (pq_vector_is_null(vector, row))
            PQ_TRY(append_padded(text, self->null, err));
        else if (kind == CELL_ANY)
            PQ_TRY(format_any(self->job->options.format, vector, row, worker, err));
        else
            text->size += (size_t)(put_plain(start, kind, vector, row) - start);
    }
    return append_padded(text, self->row_end, err);
}

static pq_status write_text(void *printer, uint8_t *text, size_t size, pq_error *err)
{
    line_printer *self = printer;
    /* Each row of a JSON array starts with a comma, and the first one's becomes the bracket. */
    if (!self->has_rows && self->job->options.format == PQ_PRINT_JSON) text[0] = '[';
    self->has_rows = true;
    PQ_TRY(pq_print_flush(self->job, &self->head, err));
    return self->job->write(self->job->user, text, size, err);
}

static pq_status write_rows(line_printer *self, pq_buffer *text, pq_error *err)
{
    size_t size = text->size;
    text->size = 0;
    return size ? write_text(self, text->data, size, err) : PQ_OK;
}

static pq_status format_batch(void *printer, const pq_task *task, const pq_batch *batch,
                              pq_error *err)
{
    line_printer *self = printer;
    line_worker *worker = &self->workers[task->worker];
    bool limited = self->job->options.has_limit;
    size_t count = limited ? pq_print_admit(self->job, task, batch) : batch->count;
    bool has_turn = pq_task_has_turn(task);
    for (size_t row = 0; row < count; row++) {
        PQ_TRY(format_row(self, batch, row, worker, err));
        if (worker->text.size < WRITTEN_AT_ONCE ||
            (!has_turn && worker->text.size < self->most_kept))
            continue;
        if (!(has_turn = pq_task_await_turn(task))) return PQ_OK;
        PQ_TRY(write_rows(self, &worker->text, err));
    }
    if (limited && count) PQ_TRY(write_rows(self, &worker->text, err));
    pq_print_stop_at_limit(self->job, task);
    return PQ_OK;
}

static pq_status finish_task(void *printer, const pq_task *task, pq_error *err)
{
    line_printer *self = printer;
    pq_buffer *text = &self->workers[task->worker].text;
    size_t size = text->size;
    text->size = 0;
    return pq_task_hand_in(task, text->data, size, write_text, self, err);
}

static pq_status style_column(line_printer *self, size_t index, pq_error *err)
{
    pq_print_format format = self->job->options.format;
    const pq_field *field = &self->job->stream->schema->fields[index];
    pq_bytes name = pq_bytes_of(field->name);
    pq_buffer *before = &self->workers[0].scratch;
    before->size = 0;
    if (index) PQ_TRY(pq_buffer_printf(before, err, format == PQ_PRINT_MARKDOWN ? " | " : ","));
    if (is_json(format)) {
        PQ_TRY(pq_json_quote(name, before, err));
        PQ_TRY(pq_buffer_printf(before, err, ":"));
    } else {
        PQ_TRY(pq_buffer_append(&self->head, before->data, before->size, err));
        PQ_TRY(
            (format == PQ_PRINT_CSV ? pq_escape_csv : pq_escape_markdown)(name, &self->head, err));
    }
    self->columns[index].kind = kind_of(field->type, format);
    return pq_arena_copy(&self->arena, pq_buffer_bytes(before), &self->columns[index].before, err);
}

static pq_status style_rows(line_printer *self, pq_error *err)
{
    static const struct {
        char start[16], end[16], null[16];
    } styles[] = {[PQ_PRINT_CSV] = {"", "\n", ""},
                  [PQ_PRINT_JSON] = {",\n{", "}", "null"},
                  [PQ_PRINT_JSONL] = {"{", "}\n", "null"},
                  [PQ_PRINT_MARKDOWN] = {"| ", " |\n", "NULL"}};
    pq_print_format format = self->job->options.format;
    const pq_type *schema = self->job->stream->schema;
    self->row_start = pq_bytes_of(styles[format].start);
    self->row_end = pq_bytes_of(styles[format].end);
    self->null = pq_bytes_of(styles[format].null);

    PQ_ARENA_NEW(self->columns, &self->arena, schema->field_count, err);
    if (!is_json(format)) PQ_TRY(append_padded(&self->head, self->row_start, err));
    for (size_t i = 0; i < schema->field_count; i++) PQ_TRY(style_column(self, i, err));
    if (!is_json(format)) PQ_TRY(append_padded(&self->head, self->row_end, err));
    if (format != PQ_PRINT_MARKDOWN) return PQ_OK;
    for (size_t i = 0; i < schema->field_count; i++)
        PQ_TRY(pq_buffer_printf(&self->head, err, "| ---%s ",
                                pq_aligns_right(schema->fields[i].type) ? ":" : ""));
    return pq_buffer_printf(&self->head, err, "|\n");
}

static pq_status print_all(line_printer *self, pq_error *err)
{
    static const pq_sink sink = {format_batch, finish_task};
    PQ_TRY(style_rows(self, err));
    PQ_TRY(pq_stream_drain(self->job->stream, &sink, self, err));
    if (self->job->options.format == PQ_PRINT_JSON)
        PQ_TRY(pq_buffer_printf(&self->head, err, self->has_rows ? "\n]\n" : "[]\n"));
    return pq_print_flush(self->job, &self->head, err);
}

pq_status pq_print_lines(pq_print_job *job, pq_error *err)
{
    pq_context *context = job->stream->context;
    size_t threads = (size_t)context->threads;
    line_printer self = {.job = job,
                         .arena = {.context = context},
                         .head = {.context = context},
                         .most_kept = PQ_MIN(context->memory_limit / 32 / threads, MOST_KEPT)};
    PQ_NEW(self.workers, context, threads, err);
    for (size_t i = 0; i < threads; i++)
        self.workers[i].text.context = self.workers[i].scratch.context = context;

    pq_status status = print_all(&self, err);
    for (size_t i = 0; i < threads; i++) {
        pq_buffer_free(&self.workers[i].text);
        pq_buffer_free(&self.workers[i].scratch);
    }
    pq_free(self.workers);
    pq_buffer_free(&self.head);
    pq_arena_free(&self.arena);
    return status;
}
