/* CSV and its relatives. A quote opens a field only at the field's start; elsewhere, as in 5" nail,
 * it is text. */
#ifndef PQ_TEXT_CSV_H
#define PQ_TEXT_CSV_H

#include "pqfmt/input.h"
#include "text/cells.h"

/* A byte that UTF-8 never has. */
enum { PQ_NO_QUOTE = 0xFF };

typedef struct {
    uint8_t delimiter, newline;
    uint8_t quote;   /* PQ_NO_QUOTE if there is none. */
    bool padded;     /* Spaces beside the delimiters are not part of the fields. */
    bool quotes_all; /* Even numbers, so "" is how it spells NULL. */
    const char **names;
    size_t field_count;
    pq_bytes header; /* Its line, to know it if it comes again. */
} pq_csv_dialect;

/* The size of the whole rows at the start of `text`. */
size_t pq_csv_cut(const pq_csv_dialect *dialect, pq_bytes text);

/* Makes the next batch, of up to `most` lines, whatever their fields are. */
pq_status pq_csv_split_lines(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t most,
                             pq_error *err);

/* The same, less the lines that are no rows, and with faults marked. It may come out empty. */
pq_status pq_csv_split(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t most,
                       pq_error *err);

/* A field of any row, without its quotes. It is NULL if the row is too short. */
pq_status pq_csv_cell(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t row,
                      size_t field, pq_cell *cell, pq_error *err);

/* The same for all rows of the batch. `nulls` is pq_input_options' list. */
pq_status pq_csv_column(const pq_csv_dialect *dialect, pq_splitter *splitter, size_t field,
                        const char *const *nulls, pq_cell *cells, pq_error *err);

/* How many fields a row has up to its last that is not blank. */
size_t pq_csv_filled(const pq_csv_dialect *dialect, const pq_splitter *splitter,
                     const pq_text_row *row);

/* Finds the rest of a dialect, of which `newline` and `quote` are set and `delimiter` may be, from
 * the start of a file. `*rows_start` is the offset after any titles and the header. Fields get the
 * names of `schema`, unless that is NULL. A file of only blank lines has no fields. */
pq_status pq_csv_sniff(pq_bytes text, const pq_input_options *options, const pq_type *schema,
                       pq_arena *arena, pq_csv_dialect *dialect, size_t *rows_start,
                       uint64_t *titles, pq_error *err);

#endif
