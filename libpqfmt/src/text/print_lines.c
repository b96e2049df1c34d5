/* CSV, JSON and Markdown. The worker with the earliest task writes as it goes; the others keep
 * their text, up to a bound, until their turn. */
#include <math.h>

#include "base/cpu.h"
#include "text/escape.h"
#include "text/print.h"
#include "text/print_cells.h"

enum { MOST_KEPT = 32 << 20, WRITTEN_AT_ONCE = 128 << 10, LONGEST_USUAL_STRING = 256 };

/* How a column's values are printed. */
typedef enum {
    CELL_INT32,
    CELL_INT64,
    CELL_DECIMAL32,
    CELL_DECIMAL64,
    CELL_DOUBLE,
    CELL_DATE,
    CELL_TIMESTAMP,
    CELL_STRING,
    CELL_ANY
} cell_kind;

typedef struct {
    cell_kind kind;
    pq_bytes before; /* Padded, so that it can be copied in whole words. */
} column_style;

typedef struct {
    _Alignas(64) pq_buffer text;
    pq_buffer scratch;
    pq_date_memo *dates;
} line_worker;

typedef struct {
    pq_print_job *job;
    pq_arena arena;
    column_style *columns;
    pq_bytes row_start, row_end, null;
    size_t row_room; /* For a row of usual values. */
    pq_buffer head;  /* Kept until there are rows, so that a query that fails prints nothing. */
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
    switch (type->id) {
    case PQ_TYPE_DECIMAL:
        return storage == PQ_STORAGE_INT32   ? CELL_DECIMAL32
               : storage == PQ_STORAGE_INT64 ? CELL_DECIMAL64
                                             : CELL_ANY;
    case PQ_TYPE_DOUBLE: return CELL_DOUBLE;
    case PQ_TYPE_DATE: return CELL_DATE;
    case PQ_TYPE_TIMESTAMP: return CELL_TIMESTAMP;
    case PQ_TYPE_STRING: return format == PQ_PRINT_MARKDOWN ? CELL_ANY : CELL_STRING;
    default: return CELL_ANY;
    }
}

/* One of the printer's own texts. */
PQ_INLINE char *put_padded(char *to, pq_bytes padded)
{
    size_t done = 0;
    do memcpy(to + done, padded.data + done, 16);
    while ((done += 16) < padded.size);
    return to + padded.size;
}

static pq_status format_any(pq_print_format format, const pq_vector *vector, size_t row,
                            line_worker *worker, pq_error *err)
{
    if (is_json(format)) return pq_vector_format_json(vector, row, &worker->text, err);
    pq_storage storage = pq_type_storage(vector->type);
    if (storage <= PQ_STORAGE_DOUBLE) return pq_vector_format(vector, row, &worker->text, err);
    pq_bytes raw;
    PQ_TRY(pq_unescaped_text(vector, row, &worker->scratch, &raw, err));
    return (format == PQ_PRINT_CSV ? pq_escape_csv : pq_escape_markdown)(raw, &worker->text, err);
}

/* NULL if the value is one for format_any. */
PQ_INLINE char *put_usual(char *to, cell_kind kind, const pq_vector *vector, size_t row, bool json,
                          pq_date_memo *dates)
{
    size_t slot = pq_vector_slot(vector, row);
    const int32_t *small = vector->values;
    const int64_t *large = vector->values;
    const double *reals = vector->values;
    const pq_string *strings = vector->values;
    *to = '"';
    switch (kind) {
    case CELL_INT32: return pq_put_int64(to, small[slot]);
    case CELL_INT64: return pq_put_int64(to, large[slot]);
    case CELL_DECIMAL32: return pq_put_decimal(to, small[slot], vector->type->scale);
    case CELL_DECIMAL64: return pq_put_decimal(to, large[slot], vector->type->scale);
    case CELL_DOUBLE: return isfinite(reals[slot]) ? pq_put_double(to, reals[slot]) : NULL;
    case CELL_DATE: to = pq_put_known_date(to + json, small[slot], dates); break;
    case CELL_TIMESTAMP:
        to = pq_put_known_timestamp(to + json, large[slot], vector->type->unit, dates);
        break;
    case CELL_STRING:
        if (strings[slot].size > LONGEST_USUAL_STRING ||
            !(to = pq_put_harmless_string(to + json, &strings[slot], json)))
            return NULL;
        break;
    default: return NULL;
    }
    *to = '"';
    return to + json;
}

/* The end of the text is kept out of the buffer, since a store of a character could change that. */
PQ_INLINE pq_status format_row_as(const line_printer *self, const pq_batch *batch, size_t row,
                                  bool json, line_worker *worker, pq_error *err)
{
    pq_buffer *text = &worker->text;
    const pq_vector *vector = batch->columns,
                    *end = vector + self->job->stream->schema->field_count;
    PQ_TRY(pq_buffer_reserve(text, self->row_room, err));
    char *to = put_padded((char *)text->data + text->size, self->row_start);
    for (const column_style *style = self->columns; vector < end; vector++, style++) {
        char *start = put_padded(to, style->before);
        to = pq_vector_is_null(vector, row)
                 ? put_padded(start, self->null)
                 : put_usual(start, style->kind, vector, row, json, worker->dates);
        if (to) continue;
        text->size = (size_t)((uint8_t *)start - text->data);
        PQ_TRY(format_any(self->job->options.format, vector, row, worker, err));
        PQ_TRY(pq_buffer_reserve(text, self->row_room, err));
        to = (char *)text->data + text->size;
    }
    text->size = (size_t)((uint8_t *)put_padded(to, self->row_end) - text->data);
    return PQ_OK;
}

static pq_status format_row(const line_printer *self, const pq_batch *batch, size_t row,
                            line_worker *worker, pq_error *err)
{
    return is_json(self->job->options.format) ? format_row_as(self, batch, row, true, worker, err)
                                              : format_row_as(self, batch, row, false, worker, err);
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
    if (!worker->dates) PQ_NEW(worker->dates, worker->text.context, 1, err);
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
    cell_kind kind = self->columns[index].kind = kind_of(field->type, format);
    self->row_room += before->size + PQ_PUT_ROOM + (kind == CELL_STRING ? LONGEST_USUAL_STRING : 0);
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
    if (!is_json(format))
        PQ_TRY(pq_buffer_append(&self->head, self->row_start.data, self->row_start.size, err));
    for (size_t i = 0; i < schema->field_count; i++) PQ_TRY(style_column(self, i, err));
    if (!is_json(format))
        PQ_TRY(pq_buffer_append(&self->head, self->row_end.data, self->row_end.size, err));
    if (format != PQ_PRINT_MARKDOWN) return PQ_OK;
    for (size_t i = 0; i < schema->field_count; i++)
        PQ_TRY(pq_buffer_printf(&self->head, err, "| ---%s ",
                                pq_type_is_any_number(schema->fields[i].type) ? ":" : ""));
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
                         .row_room = PQ_PUT_ROOM,
                         .head = {.context = context},
                         .most_kept = PQ_MIN(context->memory_limit / 32 / threads, MOST_KEPT)};
    PQ_NEW(self.workers, context, threads, err);
    for (size_t i = 0; i < threads; i++)
        self.workers[i].text.context = self.workers[i].scratch.context = context;

    pq_status status = print_all(&self, err);
    for (size_t i = 0; i < threads; i++) {
        pq_buffer_free(&self.workers[i].text);
        pq_buffer_free(&self.workers[i].scratch);
        pq_free(self.workers[i].dates);
    }
    pq_free(self.workers);
    pq_buffer_free(&self.head);
    pq_arena_free(&self.arena);
    return status;
}
