/* Reads text files one after another, and cuts them into chunks of whole rows, which workers then
 * parse at once. Every pass over the same files gets the same chunks. */
#ifndef PQ_TEXT_CHUNKER_H
#define PQ_TEXT_CHUNKER_H

#include <glib.h>

#include "text/blocks_ahead.h"
#include "text/csv.h"
#include "text/evidence.h"
#include "text/feed.h"
#include "text/text_table.h"

/* What the start of a file says about the rest. */
typedef struct {
    const pq_text_file *file;
    const char *name;
    bool is_json, by_lines, is_array;
    pq_csv_dialect csv;
    pq_conventions conventions;
} pq_text_layout;

typedef struct {
    pq_buffer buffer;
    pq_bytes text; /* In the buffer. Zeros follow it. */
    const pq_text_layout *layout;
    uint64_t number, first_line;
    bool is_ascii;
} pq_text_chunk;

/* pq_text_pass_init sets up the members down to `ahead`. The others start zeroed. */
typedef struct {
    const pq_text_files *files;
    const pq_input_options *options;
    const pq_type *schema; /* From --schema, or NULL. */
    pq_arena arena;        /* The layouts. */
    pq_buffer rest;        /* Read, and not yet in a chunk. */
    pq_blocks_ahead ahead;

    size_t next_file;
    pq_source *source;
    pq_feed *feed; /* NULL between files. */
    pq_text_layout *layout;
    GHashTable *spellings; /* Of column names, by their folded forms. */
    uint64_t line, chunk_count, titles, bytes_read;
} pq_text_chunker;

/* Checks the options that only the chunker uses. */
pq_status pq_text_chunker_check(const pq_input_options *options, pq_error *err);

pq_status pq_text_chunker_next(pq_text_chunker *chunker, pq_text_chunk *chunk, bool *found,
                               pq_error *err);
void pq_text_chunker_free(pq_text_chunker *chunker);

/* The line ends in padded text. */
uint64_t pq_count_lines(const pq_text_layout *layout, pq_bytes text);

pq_status pq_text_check_encoding(const pq_text_layout *layout, uint64_t first_line, pq_bytes text,
                                 pq_error *err);

/* Puts the file's name and the line of `offset` before the message, and returns its code. */
pq_status pq_text_chunk_place(const pq_text_chunk *chunk, size_t offset, pq_error *err);

#endif
