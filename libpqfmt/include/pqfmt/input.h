/* An input is a table in any format that pqfmt reads: Parquet, CSV, TSV, JSON Lines or a JSON
 * array. Text may be compressed with gzip or zstd. See docs/text-input.md.
 *
 *     pq_input_open(context, (const char *[]){"sales.csv"}, 1, NULL, &input, &err);
 *     pq_input_rows(input, &rows, &err);
 *     pq_input_release(input);
 *
 * Threads: one thread at a time may use an input. Its streams may be consumed at once. */
#ifndef PQFMT_INPUT_H
#define PQFMT_INPUT_H

#include <stdbool.h>

#include "pqfmt/source.h"
#include "pqfmt/stream.h"

typedef struct pq_input pq_input;

/* Zero in any field asks for the default, which is to tell from the input. Parquet ignores all but
 * `format`. Lists end with NULL. The strings and lists must outlive the input. */
typedef struct {
    const char *format; /* "parquet", "csv", "tsv", "json" or "jsonl". */
    const char *schema; /* "id INT, price DECIMAL(9,2)": all columns, in place of inference. */
    const char *const *types; /* "COLUMN=TYPE": some columns. */
    const char *delimiter;    /* One character, or "tab". */
    const char *quote;        /* A double quote, which is the default, a single one, or "none". */
    const char *decimal_mark; /* "." or ",". */
    bool header;              /* The first row has the names, even if it looks like data. */
    bool no_header;           /* The first row is data. Columns are named column1, column2, ... */
    bool has_skip_rows;       /* Exactly `skip_rows` lines come before the header. */
    uint64_t skip_rows;
    bool keep_empty_rows;     /* Blank rows, and rows of only delimiters, become rows of NULLs. */
    const char *const *nulls; /* Unquoted fields that stand for NULL, beside the empty one. */
    const char *date_format;  /* Such as "%d/%m/%Y". */
    const char *encoding;     /* An iconv name, such as "windows-1252". */
    const char *rejects;      /* A new file that takes bad rows, which are otherwise PQ_BAD_DATA. */
    bool replace_rejects;     /* That file may exist. An empty one always may. */
    /* Hears what a person should know, such as that lines were skipped. One call at a time. */
    void (*note)(void *user, const char *message);
    void *user;
} pq_input_options;

/* Each path is a file, a directory, a glob or "-". Columns of several files are matched by name and
 * widened without loss. `options` may be NULL. */
PQ_API pq_status pq_input_open(pq_context *context, const char *const *paths, size_t path_count,
                               const pq_input_options *options, pq_input **input, pq_error *err);
PQ_API pq_status pq_input_open_source(pq_source *source, const pq_input_options *options,
                                      pq_input **input, pq_error *err);

/* Streams keep their input alive. NULL is fine. */
PQ_API void pq_input_release(pq_input *input);

PQ_API bool pq_input_is_parquet(const pq_input *input);

/* All rows and columns; any number of times. The first call reads text through, to find types that
 * hold for all of it. */
PQ_API pq_status pq_input_rows(pq_input *input, pq_stream **rows, pq_error *err);

/* The same rows, for a consumer that can start over, such as pq_write. Text is then usually read
 * only once: `consume` gets the types of its first part and, only if the rest needs others, fails
 * and is called again. It must close the stream, and leave nothing behind when it fails. */
typedef pq_status pq_consume_function(void *user, pq_stream *rows, pq_error *err);
PQ_API pq_status pq_input_consume(pq_input *input, pq_consume_function *consume, void *user,
                                  pq_error *err);

#endif
