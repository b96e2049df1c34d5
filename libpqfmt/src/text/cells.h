/* What splitting text gives: rows, and their values as cells, still as they were written. */
#ifndef PQ_TEXT_CELLS_H
#define PQ_TEXT_CELLS_H

#include "vector/value_text.h"

typedef enum {
    PQ_CELL_NULL,
    PQ_CELL_BARE,    /* A CSV field, or a JSON number, true or false: it may be of any type. */
    PQ_CELL_STRING,  /* Between JSON's quotes. */
    PQ_CELL_ESCAPED, /* The same, with backslashes. */
    PQ_CELL_LIST,    /* Valid JSON, with its brackets or braces. */
    PQ_CELL_OBJECT
} pq_cell_kind;

/* PQ_PADDING bytes after the text are readable, also of a NULL. */
typedef struct {
    const uint8_t *data;
    union {
        struct {
            uint32_t size;
            uint16_t row; /* In its batch, to say where a bad value is. */
            uint16_t kind;
        };
        uint64_t word; /* The three at once, for tight loops. */
    };
} pq_cell;

static inline pq_bytes pq_cell_bytes(const pq_cell *cell)
{
    return (pq_bytes){cell->data, cell->size};
}

typedef struct {
    uint32_t offset, size; /* In its chunk, without the line end. */
    uint32_t first, count; /* Among the splitter's fields or members. */
    const char *fault;     /* NULL, or why the row is bad. */
} pq_text_row;

/* Lines that are no rows, and rows that deserve a note. */
typedef struct {
    uint64_t empty, repeated_headers, short_rows, totals;
} pq_line_tally;

/* Cuts a chunk's text into batches of rows. The text ends with a whole row, and zeros follow. */
typedef struct {
    pq_bytes text;
    size_t position;
    bool keeps_empty_rows;
    pq_line_tally tally;

    /* The current batch. */
    pq_text_row *rows;
    size_t count;
    bool is_simple;  /* CSV: it has no quotes, and each row has just its columns. */
    pq_buffer parts; /* CSV: where each field ends. JSON: a pq_json_member each. */
    pq_arena scratch;
} pq_splitter;

#endif
