/* A report is written once, as facts and tables of named cells, and comes out in any format.
 *
 * People get sizes with units, and no column that is empty throughout. JSON has every cell, typed:
 * an array of rows if the report is one table, or else an object. CSV and JSON Lines have the rows
 * of the main table. */
#ifndef PQ_INSPECT_REPORT_H
#define PQ_INSPECT_REPORT_H

#include "pqfmt/inspect.h"
#include "text/json_writer.h"

typedef enum {
    PQ_CELL_VALUE,
    PQ_CELL_COUNT,  /* The kinds from here on align to the right. */
    PQ_CELL_NUMBER, /* An offset or a position, which takes no separators. */
    PQ_CELL_SIZE,
    PQ_CELL_SHARE, /* From 0 to 1, which people see as a percentage. */
    PQ_CELL_RATIO
} pq_cell_kind;

typedef struct {
    pq_value value;
    const char *name;
    const pq_type *type;
    pq_cell_kind kind;
    bool is_hidden; /* From people. */
    bool is_brief;  /* People see only the start of a long value. */
} pq_cell;

static inline pq_cell cell_value(const char *name, const pq_type *type, pq_value value)
{
    return (pq_cell){.name = name, .type = type, .value = value};
}

/* NULL data is no value. */
static inline pq_cell cell_bytes(const char *name, pq_bytes text)
{
    return cell_value(name, pq_type_of(PQ_TYPE_STRING),
                      (pq_value){.bytes = text, .is_null = !text.data});
}

static inline pq_cell cell_text(const char *name, const char *text)
{
    return cell_bytes(name, text ? pq_bytes_of(text) : (pq_bytes){0});
}

static inline pq_cell cell_flag(const char *name, bool flag)
{
    return cell_value(name, pq_type_of(PQ_TYPE_BOOLEAN), (pq_value){.integer = flag});
}

static inline pq_cell cell_integer(const char *name, pq_cell_kind kind, pq_int128 integer)
{
    return (pq_cell){
        .value.integer = integer, .name = name, .type = pq_type_of(PQ_TYPE_UINT64), .kind = kind};
}

#define cell_count(name, count) cell_integer(name, PQ_CELL_COUNT, count)
#define cell_number(name, number) cell_integer(name, PQ_CELL_NUMBER, number)
#define cell_size(name, bytes) cell_integer(name, PQ_CELL_SIZE, bytes)

/* No value if `whole` is 0. */
static inline pq_cell cell_quotient(const char *name, pq_cell_kind kind, double part, double whole)
{
    pq_value value = {.real = whole == 0 ? 0 : part / whole, .is_null = whole == 0};
    return (pq_cell){
        .value = value, .name = name, .type = pq_type_of(PQ_TYPE_DOUBLE), .kind = kind};
}

#define cell_share(name, part, whole)                                                              \
    cell_quotient(name, PQ_CELL_SHARE, (double)(part), (double)(whole))
#define cell_ratio(name, part, whole)                                                              \
    cell_quotient(name, PQ_CELL_RATIO, (double)(part), (double)(whole))

static inline pq_cell cell_if(bool is_known, pq_cell cell)
{
    cell.value.is_null |= !is_known;
    return cell;
}

static inline pq_cell cell_shown_if(bool is_shown, pq_cell cell)
{
    cell.is_hidden |= !is_shown;
    return cell;
}

enum { PQ_REPORT_MAX_CELLS = 24 };

typedef struct {
    const char *name;
    bool aligns_right, is_used;
    size_t width;
} pq_report_column;

typedef struct {
    const pq_inspect_options *options;
    pq_buffer out;
    pq_json_writer json;
    bool is_open;   /* The JSON object that holds facts and named tables. */
    bool has_parts; /* People have been shown something. */
    bool has_rows;  /* In any table so far. */

    /* The current table. */
    bool in_table, is_main;
    const char *header;
    pq_report_column columns[PQ_REPORT_MAX_CELLS];
    size_t column_count, rows;
    pq_buffer texts, cells;
} pq_report;

/* A report must not move, and every later call must be given this same `err`. */
void pq_report_init(pq_report *report, pq_context *context, const pq_inspect_options *options,
                    pq_error *err);
void pq_report_free(pq_report *report);

bool pq_report_is_for_people(const pq_report *report);

/* Each of these ends any table before it. */

pq_status pq_report_facts(pq_report *report, const pq_cell *cells, size_t count, pq_error *err);

/* `name` is NULL if the table is the whole report. Otherwise one table is the main one. */
pq_status pq_report_table(pq_report *report, const char *name, bool is_main, pq_error *err);

/* The names of the current table's cells, between commas, for CSV to show if it gets no row. */
void pq_report_header(pq_report *report, const char *names);

/* A paragraph that only people see. */
pq_status pq_report_remark(pq_report *report, const char *text, pq_error *err);

/* A line for people to copy, or the fact "command". It may be NULL. */
pq_status pq_report_command(pq_report *report, const char *command, pq_error *err);

pq_status pq_report_finish(pq_report *report, pq_error *err);

/* Writes out what has been put in `out` or `json`. */
pq_status pq_report_flush(pq_report *report, pq_error *err);

/* A table's rows all have the same names and kinds. */
pq_status pq_report_row(pq_report *report, const pq_cell *cells, size_t count, pq_error *err);

#define PQ_CELLS(...)                                                                              \
    (const pq_cell[]){__VA_ARGS__}, sizeof((const pq_cell[]){__VA_ARGS__}) / sizeof(pq_cell)

/* For sentences, `pq_size_label(bytes).text`: "12.3 MiB", "1,234,567" and "0.25%". */
pq_label pq_size_label(uint64_t bytes);
pq_label pq_count_label(pq_int128 count);
pq_label pq_share_label(double share);

#endif
