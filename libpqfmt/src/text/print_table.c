/* The aligned table. Rows are printed a block at a time, so a column may widen between blocks. */
#include <glib.h>

#include "text/escape.h"
#include "text/print.h"
#include "vector/utf8.h"

enum {
    BLOCK_ROWS = 10000,
    BLOCK_BYTES = 4 << 20,
    GAP = 2,
    NARROWEST = 12,    /* A column is cut no further; those that then do not fit are left out. */
    MOST_PADDED = 1000 /* One huge value does not make every row as long. */
};

typedef struct {
    size_t end, width;
} cell;

typedef struct {
    size_t natural, width;
    bool right;
} table_column;

typedef struct {
    pq_print_job *job;
    size_t column_count, shown;
    table_column *columns;
    pq_buffer texts, cells; /* The block's, row by row. The first block starts with the names. */
    size_t rows;
    bool started;
    pq_buffer scratch, out;
} table_printer;

/* Takes as much off the front as fits in `*width` terminal columns, and sets that to its width. */
static pq_bytes take_width(pq_bytes text, size_t *width)
{
    size_t used = 0;
    pq_bytes rest = text;
    while (rest.size) {
        uint32_t character;
        size_t size = pq_utf8_peek(rest, &character);
        size_t columns = size == 1                          ? 1
                         : g_unichar_iszerowidth(character) ? 0
                                                            : 1U + !!g_unichar_iswide(character);
        if (used + columns > *width) break;
        used += columns;
        pq_bytes_skip(&rest, size);
    }
    *width = used;
    return (pq_bytes){text.data, text.size - rest.size};
}

static pq_status add_cell(table_printer *self, size_t column, pq_bytes raw, pq_error *err)
{
    size_t start = self->texts.size;
    PQ_TRY(pq_buffer_reserve(&self->texts, raw.size, err));
    PQ_TRY(pq_escape_terminal(raw, &self->texts, err));
    cell added = {self->texts.size, SIZE_MAX};
    take_width((pq_bytes){self->texts.data + start, added.end - start}, &added.width);
    size_t *natural = &self->columns[column].natural;
    *natural = PQ_MAX(*natural, PQ_MIN(added.width, (size_t)MOST_PADDED));
    return pq_buffer_append(&self->cells, &added, sizeof added, err);
}

/* Cuts text columns to `cap`, and returns how many columns then fit. Numbers are never cut. */
static size_t apply_cap(table_printer *self, size_t cap)
{
    size_t limit = self->job->options.width ? self->job->options.width : SIZE_MAX;
    size_t used = 0;
    size_t fitting = 0;
    for (size_t i = 0; i < self->column_count; i++) {
        table_column *column = &self->columns[i];
        column->width = column->right ? column->natural : PQ_MIN(column->natural, cap);
        used += column->width + (i ? GAP : 0);
        fitting += used <= limit;
    }
    return fitting;
}

/* The first block decides which columns are shown. */
static void fit_columns(table_printer *self)
{
    if (!self->started) {
        size_t fitting = apply_cap(self, NARROWEST);
        self->shown = PQ_MIN(PQ_MAX(fitting, 1U), self->column_count);
    }
    size_t cap = MOST_PADDED;
    while (apply_cap(self, cap) < self->shown && cap > NARROWEST) cap--;
}

static pq_status repeat(pq_buffer *out, const char *text, size_t count, pq_error *err)
{
    for (size_t i = 0; i < count; i++) PQ_TRY(pq_buffer_append(out, text, strlen(text), err));
    return PQ_OK;
}

static pq_status print_row(table_printer *self, size_t row, pq_error *err)
{
    const cell *cells = (const cell *)self->cells.data + row * self->column_count;
    size_t spaces = 0; /* Owed, and never paid at the line's end. */
    for (size_t i = 0; i < self->shown; i++) {
        const table_column *column = &self->columns[i];
        size_t start = row || i ? cells[(ptrdiff_t)i - 1].end : 0;
        pq_bytes text = {self->texts.data + start, cells[i].end - start};
        size_t width = cells[i].width;
        bool cut = width > column->width && self->job->options.width;
        if (cut) {
            width = column->width - 1;
            text = take_width(text, &width);
        }
        size_t padding = column->width - PQ_MIN(width + cut, column->width);
        spaces += column->right ? padding : 0;
        if (text.size) {
            PQ_TRY(repeat(&self->out, " ", spaces, err));
            PQ_TRY(pq_buffer_append(&self->out, text.data, text.size, err));
            PQ_TRY(repeat(&self->out, "…", cut, err));
            spaces = 0;
        }
        spaces += GAP + (column->right ? 0 : padding);
    }
    return pq_buffer_append(&self->out, "\n", 1, err);
}

static pq_status print_rule(table_printer *self, pq_error *err)
{
    for (size_t i = 0; i < self->shown; i++) {
        PQ_TRY(repeat(&self->out, " ", i ? GAP : 0, err));
        PQ_TRY(repeat(&self->out, "─", self->columns[i].width, err));
    }
    return pq_buffer_append(&self->out, "\n", 1, err);
}

static pq_status print_block(table_printer *self, pq_error *err)
{
    fit_columns(self);
    for (size_t row = 0; row < self->rows; row++) {
        PQ_TRY(print_row(self, row, err));
        if (!self->started) PQ_TRY(print_rule(self, err));
        self->started = true;
        if (self->out.size > BLOCK_BYTES) PQ_TRY(pq_print_flush(self->job, &self->out, err));
    }
    self->rows = self->texts.size = self->cells.size = 0;
    return pq_print_flush(self->job, &self->out, err);
}

static pq_status add_batch(void *printer, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    table_printer *self = printer;
    size_t count = pq_print_admit(self->job, task, batch);
    for (size_t row = 0; row < count; row++) {
        for (size_t i = 0; i < self->column_count; i++) {
            pq_bytes raw;
            PQ_TRY(pq_unescaped_text(&batch->columns[i], row, &self->scratch, &raw, err));
            PQ_TRY(add_cell(self, i, raw, err));
        }
        if (++self->rows == BLOCK_ROWS || self->texts.size + self->cells.size > BLOCK_BYTES)
            PQ_TRY(print_block(self, err));
    }
    pq_print_stop_at_limit(self->job, task);
    return PQ_OK;
}

static pq_status print_all(table_printer *self, pq_error *err)
{
    static const pq_sink sink = {.consume = add_batch};
    const pq_field *fields = self->job->stream->schema->fields;
    for (size_t i = 0; i < self->column_count; i++) {
        self->columns[i].right = pq_type_is_any_number(fields[i].type);
        PQ_TRY(add_cell(self, i, pq_bytes_of(fields[i].name), err));
    }
    self->rows = self->column_count > 0;
    PQ_TRY(pq_stream_drain(self->job->stream, &sink, self, err));
    PQ_TRY(print_block(self, err));
    size_t hidden = self->column_count - self->shown;
    if (hidden)
        PQ_TRY(pq_buffer_printf(&self->out, err, "(%zu more column%s; --format csv shows all)\n",
                                hidden, hidden == 1 ? "" : "s"));
    return pq_print_flush(self->job, &self->out, err);
}

pq_status pq_print_table(pq_print_job *job, pq_error *err)
{
    pq_buffer empty = {.context = job->stream->context};
    table_printer self = {.job = job,
                          .column_count = job->stream->schema->field_count,
                          .texts = empty,
                          .cells = empty,
                          .scratch = empty,
                          .out = empty};
    PQ_NEW(self.columns, empty.context, self.column_count, err);
    pq_status status = print_all(&self, err);
    pq_free(self.columns);
    pq_buffer_free(&self.texts);
    pq_buffer_free(&self.cells);
    pq_buffer_free(&self.scratch);
    pq_buffer_free(&self.out);
    return status;
}
