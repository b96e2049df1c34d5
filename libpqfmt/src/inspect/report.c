#include "inspect/report.h"

#include <glib.h>

#include "text/escape.h"
#include "vector/table.h"
#include "vector/utf8.h"

enum { FLUSH_BYTES = 64 << 10, BRIEF_BYTES = 32 };

/* Where a cell's text is. */
typedef struct {
    size_t start, size;
    bool is_null;
} stored_cell;

void pq_report_init(pq_report *report, pq_context *context, const pq_inspect_options *options,
                    pq_error *err)
{
    pq_buffer empty = {.context = context};
    *report = (pq_report){.options = options, .out = empty, .texts = empty, .cells = empty};
    report->json = (pq_json_writer){
        .text = &report->out, .err = err, .compact = options->print.format == PQ_PRINT_JSONL};
}

void pq_report_free(pq_report *report)
{
    pq_buffer_free(&report->out);
    pq_buffer_free(&report->texts);
    pq_buffer_free(&report->cells);
}

static bool has_format(const pq_report *report, pq_print_format format)
{
    return report->options->print.format == format;
}

bool pq_report_is_for_people(const pq_report *report)
{
    return has_format(report, PQ_PRINT_TABLE) || has_format(report, PQ_PRINT_MARKDOWN);
}

pq_status pq_report_flush(pq_report *report, pq_error *err)
{
    PQ_TRY(report->json.status);
    size_t size = report->out.size;
    report->out.size = 0;
    return size ? report->options->write(report->options->user, report->out.data, size, err)
                : PQ_OK;
}

/* Cells as text */

pq_label pq_size_label(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    double size = (double)bytes;
    size_t unit = 0;
    for (; size >= 1000; unit++) size /= 1024;
    char digits[G_ASCII_DTOSTR_BUF_SIZE];
    pq_label label;
    g_snprintf(label.text, sizeof label.text, "%s %s",
               g_ascii_formatd(digits, sizeof digits, unit ? "%.1f" : "%.0f", size), units[unit]);
    return label;
}

pq_label pq_count_label(pq_int128 count)
{
    char digits[PQ_PUT_ROOM];
    const char *end = pq_put_decimal(digits, count, 0);
    pq_label label = {0};
    char *to = label.text;
    for (const char *at = digits; at < end; at++) {
        *to++ = *at;
        if (*at != '-' && at + 1 < end && (end - at) % 3 == 1) *to++ = ',';
    }
    return label;
}

pq_label pq_share_label(double share)
{
    pq_label label = {"<0.0001%"};
    if (share > 0 && share < 1e-6) return label;
    const char *format = share == 1 ? "%.0f" : share >= 0.01 ? "%.1f" : "%.2g";
    g_ascii_formatd(label.text, sizeof label.text - 1, format, 100 * share);
    g_strlcat(label.text, "%", sizeof label.text);
    return label;
}

static pq_label ratio_label(double ratio)
{
    pq_label label;
    g_ascii_formatd(label.text, sizeof label.text, "%.1f", ratio);
    return label;
}

static pq_status append(pq_buffer *text, const char *words, pq_error *err)
{
    return pq_buffer_append(text, words, strlen(words), err);
}

static pq_status format_for_people(const pq_cell *cell, pq_buffer *text, pq_error *err)
{
    const pq_value *value = &cell->value;
    switch (cell->kind) {
    case PQ_CELL_COUNT: return append(text, pq_count_label(value->integer).text, err);
    case PQ_CELL_SIZE: return append(text, pq_size_label((uint64_t)value->integer).text, err);
    case PQ_CELL_SHARE: return append(text, pq_share_label(value->real).text, err);
    case PQ_CELL_RATIO: return append(text, ratio_label(value->real).text, err);
    default: break;
    }
    size_t end = text->size + BRIEF_BYTES;
    PQ_TRY(pq_value_format(cell->type, value, text, err));
    if (!cell->is_brief || text->size <= end) return PQ_OK;
    pq_bytes kept = {text->data + end - BRIEF_BYTES, BRIEF_BYTES};
    text->size = end - BRIEF_BYTES + pq_utf8_valid_size(kept);
    return append(text, "…", err);
}

static pq_status append_escaped(pq_report *report, pq_bytes raw, pq_error *err)
{
    if (has_format(report, PQ_PRINT_MARKDOWN)) return pq_escape_markdown(raw, &report->out, err);
    return pq_escape_terminal(raw, &report->out, err);
}

static pq_status start_part(pq_report *report, pq_error *err)
{
    bool follows = report->has_parts;
    report->has_parts = true;
    return follows ? append(&report->out, "\n", err) : PQ_OK;
}

/* Tables for the printer */

static pq_status store_row(pq_report *report, const pq_cell *cells, size_t count, pq_error *err)
{
    bool for_people = pq_report_is_for_people(report);
    report->column_count = count;
    for (size_t i = 0; i < count; i++) {
        const pq_cell *cell = &cells[i];
        stored_cell stored = {.start = report->texts.size,
                              .is_null = cell->value.is_null || (for_people && cell->is_hidden)};
        if (!stored.is_null)
            PQ_TRY(for_people ? format_for_people(cell, &report->texts, err)
                              : pq_value_format(cell->type, &cell->value, &report->texts, err));
        stored.size = report->texts.size - stored.start;
        PQ_TRY(pq_buffer_append(&report->cells, &stored, sizeof stored, err));

        pq_report_column *column = &report->columns[i];
        column->name = cell->name;
        column->aligns_right = cell->kind != PQ_CELL_VALUE && has_format(report, PQ_PRINT_TABLE);
        column->is_used |= !stored.is_null || !for_people;
        column->width = PQ_MAX(PQ_MAX(column->width, stored.size), strlen(cell->name));
    }
    return PQ_OK;
}

/* The printer aligns text to the left, so numbers with units are padded here. */
static pq_status align(const pq_report_column *column, pq_arena *arena, pq_bytes *text,
                       pq_error *err)
{
    if (!column->aligns_right) return PQ_OK;
    const char *padded;
    PQ_TRY(pq_arena_printf(arena, &padded, err, "%*.*s", (int)column->width, (int)text->size,
                           text->data));
    *text = pq_bytes_of(padded);
    return PQ_OK;
}

static pq_status describe_columns(const pq_report *report, pq_arena *arena, pq_type *schema,
                                  pq_error *err)
{
    pq_field *fields;
    PQ_ARENA_ARRAY(fields, arena, report->column_count, err);
    *schema = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields};
    for (size_t i = 0; i < report->column_count; i++) {
        if (!report->columns[i].is_used) continue;
        pq_bytes name = pq_bytes_of(report->columns[i].name);
        PQ_TRY(align(&report->columns[i], arena, &name, err));
        fields[schema->field_count++] = (pq_field){
            .name = (const char *)name.data, .type = pq_type_of(PQ_TYPE_STRING), .nullable = true};
    }
    return PQ_OK;
}

static pq_status fill_table(const pq_report *report, pq_arena *arena, pq_table *table,
                            pq_error *err)
{
    const stored_cell *cell = (const stored_cell *)report->cells.data;
    pq_arena_mark mark = pq_arena_save(arena);
    for (size_t row = 0; row < report->rows; row++) {
        pq_value values[PQ_REPORT_MAX_CELLS];
        pq_value *value = values;
        for (size_t i = 0; i < report->column_count; i++, cell++) {
            if (!report->columns[i].is_used) continue;
            *value = (pq_value){.bytes = {report->texts.data + cell->start, cell->size},
                                .is_null = cell->is_null && !pq_report_is_for_people(report)};
            PQ_TRY(align(&report->columns[i], arena, &value++->bytes, err));
        }
        PQ_TRY(pq_table_append_row(table, values, err));
        pq_arena_restore(arena, mark);
    }
    return PQ_OK;
}

static pq_status print_stored(const pq_report *report, pq_arena *arena, pq_type *schema,
                              pq_table *table, pq_error *err)
{
    const pq_inspect_options *options = report->options;
    pq_stream *rows;
    PQ_TRY(describe_columns(report, arena, schema, err));
    PQ_TRY(pq_table_init(table, arena->context, schema, err));
    PQ_TRY(fill_table(report, arena, table, err));
    PQ_TRY(pq_table_into_stream(table, &rows, err));
    pq_print_options print = {.format = options->print.format, .width = options->print.width};
    return pq_print(rows, &print, options->write, options->user, err);
}

static pq_status print_table(pq_report *report, pq_error *err)
{
    if (pq_report_is_for_people(report)) PQ_TRY(start_part(report, err));
    PQ_TRY(pq_report_flush(report, err));
    PQ_TRY(pq_buffer_reserve(&report->texts, 0, err));
    pq_arena arena = {.context = report->out.context};
    pq_type schema;
    pq_table table = {0};
    pq_status status = print_stored(report, &arena, &schema, &table, err);
    pq_table_free(&table);
    pq_arena_free(&arena);
    return status;
}

static pq_status end_table(pq_report *report, pq_error *err)
{
    if (!report->in_table) return PQ_OK;
    report->in_table = false;
    if (has_format(report, PQ_PRINT_JSON)) pq_json_end(&report->json);
    if (report->rows) PQ_TRY(print_table(report, err));
    if (!report->rows && report->header && has_format(report, PQ_PRINT_CSV))
        PQ_TRY(pq_buffer_printf(&report->out, err, "%s\n", report->header));
    report->header = NULL;
    report->rows = report->texts.size = report->cells.size = 0;
    memset(report->columns, 0, sizeof report->columns);
    return report->json.status;
}

/* Parts */

static void write_json(pq_report *report, const pq_cell *cells, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pq_json_value(&report->json, cells[i].name, cells[i].type, &cells[i].value);
}

static void open_object(pq_report *report)
{
    if (!report->is_open) pq_json_object(&report->json, NULL);
    report->is_open = true;
}

static pq_status print_fact(pq_report *report, const pq_cell *cell, int width, pq_error *err)
{
    size_t start = report->out.size;
    if (has_format(report, PQ_PRINT_MARKDOWN))
        PQ_TRY(pq_buffer_printf(&report->out, err, "- %s: ", cell->name));
    else
        PQ_TRY(pq_buffer_printf(&report->out, err, "%-*s  ", width, cell->name));
    g_strdelimit((char *)report->out.data + start, "_", ' ');
    PQ_TRY(format_for_people(cell, &report->texts, err));
    PQ_TRY(append_escaped(report, pq_buffer_bytes(&report->texts), err));
    report->texts.size = 0;
    return append(&report->out, "\n", err);
}

pq_status pq_report_facts(pq_report *report, const pq_cell *cells, size_t count, pq_error *err)
{
    PQ_TRY(end_table(report, err));
    if (has_format(report, PQ_PRINT_JSON)) {
        open_object(report);
        write_json(report, cells, count);
    }
    if (!pq_report_is_for_people(report)) return report->json.status;
    PQ_TRY(start_part(report, err));
    size_t width = 0;
    for (size_t i = 0; i < count; i++)
        if (!cells[i].is_hidden && !cells[i].value.is_null)
            width = PQ_MAX(width, strlen(cells[i].name));
    for (size_t i = 0; i < count; i++)
        if (!cells[i].is_hidden && !cells[i].value.is_null)
            PQ_TRY(print_fact(report, &cells[i], (int)width, err));
    return PQ_OK;
}

pq_status pq_report_table(pq_report *report, const char *name, bool is_main, pq_error *err)
{
    PQ_TRY(end_table(report, err));
    report->in_table = true;
    report->is_main = is_main;
    if (!has_format(report, PQ_PRINT_JSON)) return PQ_OK;
    if (name) open_object(report);
    pq_json_array(&report->json, name);
    return report->json.status;
}

void pq_report_header(pq_report *report, const char *names)
{
    report->header = names;
}

pq_status pq_report_row(pq_report *report, const pq_cell *cells, size_t count, pq_error *err)
{
    bool is_json = has_format(report, PQ_PRINT_JSON);
    report->has_rows = true;
    if (!report->is_main && !is_json && !pq_report_is_for_people(report)) return PQ_OK;
    if (!is_json && !has_format(report, PQ_PRINT_JSONL)) {
        report->rows++;
        return store_row(report, cells, count, err);
    }
    pq_json_object(&report->json, NULL);
    write_json(report, cells, count);
    pq_json_end(&report->json);
    return report->out.size >= FLUSH_BYTES ? pq_report_flush(report, err) : report->json.status;
}

pq_status pq_report_remark(pq_report *report, const char *text, pq_error *err)
{
    PQ_TRY(end_table(report, err));
    if (!pq_report_is_for_people(report)) return PQ_OK;
    PQ_TRY(start_part(report, err));
    PQ_TRY(append_escaped(report, pq_bytes_of(text), err));
    return append(&report->out, "\n", err);
}

pq_status pq_report_command(pq_report *report, const char *command, pq_error *err)
{
    if (!pq_report_is_for_people(report))
        return pq_report_facts(report, PQ_CELLS(cell_text("command", command)), err);
    if (!command) return PQ_OK;
    PQ_TRY(end_table(report, err));
    PQ_TRY(start_part(report, err));
    PQ_TRY(append(&report->out, has_format(report, PQ_PRINT_MARKDOWN) ? "    " : "", err));
    PQ_TRY(pq_escape_terminal(pq_bytes_of(command), &report->out, err));
    return append(&report->out, "\n", err);
}

pq_status pq_report_finish(pq_report *report, pq_error *err)
{
    PQ_TRY(end_table(report, err));
    if (report->is_open) pq_json_end(&report->json);
    return pq_report_flush(report, err);
}
