/* One pass over a text table's files: chunks are claimed in order, and split and converted by
 * workers at once. */
#ifndef PQ_TEXT_PASS_H
#define PQ_TEXT_PASS_H

#include "text/chunker.h"
#include "text/convert.h"

struct pq_text_table {
    pq_context *context;
    pq_text_files files;
    pq_input_options options;
    pq_arena arena;
    const pq_type *schema; /* From --schema, or NULL. */
    pq_field *typed;       /* From --type. */
    size_t typed_count;
    const pq_type *preferred; /* Or NULL. */

    pq_text_plan *sample, *final;
    bool vetted;
    pq_buffer rejected; /* Ascending pq_row_key values. */
    atomic_bool reported;
    _Atomic uint64_t bytes_read;
};

static inline uint64_t pq_row_key(const pq_text_chunk *chunk, const pq_text_row *row)
{
    return chunk->number << 32 | row->offset;
}

void pq_text_note(const pq_text_table *table, const char *format, ...) PQ_PRINTF(2);

typedef struct {
    _Alignas(64) pq_text_chunk chunk;
    pq_splitter splitter;
    pq_converter converter;
    bool checked;                 /* The chunk's encoding. */
    const pq_text_layout *mapped; /* The CSV file that `fields` is for. */
    size_t *fields;               /* For each column in the files: its field, or SIZE_MAX. */
    uint64_t rows;
    bool finished;
} pq_text_worker;

typedef struct {
    pq_text_table *table;
    pq_text_chunker chunker;
    pq_text_worker *workers;
    bool exhausted;
} pq_text_pass;

/* Free the pass even if this fails. */
pq_status pq_text_pass_init(pq_text_pass *pass, pq_text_table *table, pq_error *err);
void pq_text_pass_free(pq_text_pass *pass);

pq_status pq_text_pass_claim(pq_text_pass *pass, int worker, bool *found, pq_error *err);

/* Fills the worker's splitter with the chunk's next rows, less those that were rejected. `width`
 * is about the number of cells in a row. There are none at the chunk's end. */
pq_status pq_text_pass_split(pq_text_pass *pass, pq_text_worker *worker, size_t width,
                             pq_error *err);

/* Converts those of the root's members whose `vectors` are not NULL. */
pq_status pq_text_pass_convert(pq_text_pass *pass, pq_text_worker *worker, const pq_text_plan *plan,
                               pq_vector *const *vectors, pq_error *err);

/* PQ_BAD_DATA for the first of the batch's rows that has a fault. */
pq_status pq_text_worker_check(const pq_text_worker *worker, pq_error *err);

/* If the pass has read everything and is the first to, notes the lines that were skipped. */
void pq_text_pass_report(pq_text_pass *pass);

/* Surveys the first `chunk_limit` chunks into `root`. Bad rows are passed over unless the limit is
 * SIZE_MAX. `plan` gets the count of rows and the format. */
pq_status pq_text_survey(pq_text_table *table, size_t chunk_limit, pq_shape *root,
                         pq_text_plan *plan, bool *read_all, pq_error *err);

/* Writes the bad rows to the file of rejects, and lists them in the table. */
pq_status pq_text_vet(pq_text_table *table, const pq_text_plan *plan, pq_error *err);

#endif
