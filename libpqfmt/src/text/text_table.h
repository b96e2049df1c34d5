/* A table in CSV or JSON files. Columns are matched by name, and their types hold for all files.
 *
 * The files are read in passes: a sample of their start; with --rejects, one that finds the bad
 * rows; a survey of everything, unless the schema is given; and then each scan. */
#ifndef PQ_TEXT_TEXT_TABLE_H
#define PQ_TEXT_TEXT_TABLE_H

#include "pqfmt/input.h"
#include "vector/stream.h"

typedef struct pq_text_table pq_text_table;

typedef enum { PQ_TEXT_UNKNOWN, PQ_TEXT_CSV, PQ_TEXT_TSV, PQ_TEXT_JSON } pq_text_format;

typedef struct {
    const char *path;
    pq_source *source; /* If NULL, each pass opens the path. */
    pq_text_format format;
    const pq_value *constants;
} pq_text_file;

static inline const char *pq_text_file_name(const pq_text_file *file)
{
    return file->source ? pq_source_name(file->source) : file->path;
}

typedef struct {
    const pq_text_file *items;
    size_t count;
    /* Columns with one value for each file. They come last, unless the files have them too. */
    const pq_field *constants;
    size_t constant_count;
} pq_text_files;

/* Reads nothing yet. What `files` and `options` point to is borrowed. */
pq_status pq_text_table_new(pq_context *context, const pq_text_files *files,
                            const pq_input_options *options, pq_text_table **table, pq_error *err);
/* NULL is fine. */
void pq_text_table_free(pq_text_table *table);

/* Before any plan: has inference lean to these columns' types, as pq_shape_prefer does. */
pq_status pq_text_table_prefer(pq_text_table *table, const pq_type *columns, pq_error *err);

/* Columns and how each is read. It lives as long as its table. */
typedef struct {
    const pq_type *schema;
    const struct pq_shape *root; /* Has the columns that are in the files. */
    const size_t *constants;     /* For each column after those, which constant it is. */
    size_t node_count;
    bool is_json;
    bool is_guess;        /* From the sample. A scan fails if the rest would have changed it. */
    uint64_t rows, bytes; /* Of what was surveyed. */
} pq_text_plan;

typedef enum {
    PQ_TEXT_FOR_ROWS,
    PQ_TEXT_FOR_RETRY, /* Spares the survey where the sample leaves no doubt. */
    PQ_TEXT_FOR_QUERY  /* Its tables share their options, so --type may name another's column. */
} pq_text_purpose;

pq_status pq_text_table_plan(pq_text_table *table, pq_text_purpose purpose,
                             const pq_text_plan **plan, pq_error *err);

/* NULL `columns` means all. `release(owner)` is called when the stream closes, or this fails. */
pq_status pq_text_table_scan(pq_text_table *table, const pq_text_plan *plan, const size_t *columns,
                             size_t column_count, void (*release)(void *owner), void *owner,
                             pq_stream **stream, pq_error *err);

uint64_t pq_text_table_bytes_read(const pq_text_table *table);

#endif
