/* Low-level reading of one Parquet file: its schema, metadata, pages, and values with their levels.
 * For rows of a table, with filters and many files, see pqfmt/input.h and pqfmt/query.h.
 *
 *     pq_reader_open_path(context, "sales.parquet", &reader, &err);
 *     pq_reader_find_column(reader, "amount", &column, &err);
 *     pq_column_reader_new(reader, &values, &err);
 *     for (size_t group = 0; group < pq_reader_info(reader)->row_group_count; group++) {
 *         pq_column_reader_start(values, group, column, &err);
 *         while (pq_column_reader_next(values, 4096, &batch, &err) == PQ_OK && batch.rows) ...
 *     }
 *
 * A row group or column that does not exist is PQ_USAGE. Whatever a reader hands out lasts until it
 * is closed, and it must outlive the objects made from it.
 *
 * Threads: any number of threads may share a reader. One at a time may use a column reader or a
 * page cursor. */
#ifndef PQFMT_READER_H
#define PQFMT_READER_H

#include <stdbool.h>

#include "pqfmt/parquet.h"

typedef struct pq_reader pq_reader;

/* These read only the footer. An encrypted file is PQ_UNSUPPORTED. */
PQ_API pq_status pq_reader_open(pq_source *source, pq_reader **reader, pq_error *err);
PQ_API pq_status pq_reader_open_path(pq_context *context, const char *path, pq_reader **reader,
                                     pq_error *err);
/* NULL is fine. */
PQ_API void pq_reader_close(pq_reader *reader);

/* Schema and metadata */

/* A field of the schema's tree. Older layouts of lists and maps are shown as the standard ones. */
typedef struct pq_field_info {
    const char *name;
    /* "STRUCT"; "ARRAY", whose child is the element; "MAP", whose child is a struct of the key and
     * the value; or a column's type. */
    const char *type;
    bool nullable, has_id;
    int32_t id;
    const struct pq_field_info *children;
    size_t child_count;
    size_t first_column, column_count; /* The columns that hold its values. */
} pq_field_info;

typedef struct {
    pq_bytes key;
    pq_bytes value; /* NULL data if the key has no value. */
} pq_metadata_entry;

typedef struct {
    uint64_t rows;
    size_t row_group_count;
    pq_field_info schema; /* A STRUCT of the top-level fields. */
    const pq_column_info *columns;
    size_t column_count;
    const pq_metadata_entry *metadata;
    size_t metadata_count;
    pq_bytes created_by;
} pq_file_info;

PQ_API const pq_file_info *pq_reader_info(const pq_reader *reader);

/* By its name, which may leave out a list's or map's inner levels, as in "points.x". Letter case is
 * ignored unless that is ambiguous. */
PQ_API pq_status pq_reader_find_column(const pq_reader *reader, const char *name, size_t *column,
                                       pq_error *err);

typedef struct {
    size_t column;
    bool descending, nulls_first;
} pq_sort_column;

typedef struct {
    uint64_t rows;
    const pq_sort_column *sorted_by; /* As the writer claims. */
    size_t sorted_by_count;
} pq_row_group_info;

PQ_API pq_status pq_reader_row_group(const pq_reader *reader, size_t row_group,
                                     pq_row_group_info *info, pq_error *err);

/* One column in one row group. */
typedef struct {
    uint64_t entries; /* Values, NULLs and empty lists. */
    uint64_t offset, stored_bytes, uncompressed_bytes;
    pq_codec codec;
    uint32_t encodings; /* 1 << pq_encoding for each that is used. */
    bool has_bloom_filter, has_offset_index, has_column_index;

    /* Only statistics that can be trusted are given. The bounds hold for all values but NaN. Each
     * is one value's bytes, as in a batch, or has NULL data; an exact one occurs in the chunk. */
    pq_bytes min, max;
    bool min_is_exact, max_is_exact, may_have_nan, has_null_count;
    uint64_t null_count;
} pq_chunk_info;

PQ_API pq_status pq_reader_chunk(const pq_reader *reader, size_t row_group, size_t column,
                                 pq_chunk_info *info, pq_error *err);

/* Values. A column reader keeps its buffers from chunk to chunk. */

typedef struct pq_column_reader pq_column_reader;

PQ_API pq_status pq_column_reader_new(const pq_reader *reader, pq_column_reader **values,
                                      pq_error *err);
/* NULL is fine. */
PQ_API void pq_column_reader_free(pq_column_reader *values);

/* Moves to the first row of a chunk. After any failure, the only way on is to start again. */
PQ_API pq_status pq_column_reader_start(pq_column_reader *values, size_t row_group, size_t column,
                                        pq_error *err);

/* The next rows: at most `max_rows`, and none only at the chunk's end. They are valid until the
 * next call. Page checksums are verified. */
PQ_API pq_status pq_column_reader_next(pq_column_reader *values, size_t max_rows,
                                       pq_column_batch *batch, pq_error *err);

/* Passes over rows, up to the chunk's end. Pages that hold no other rows are not decompressed,
 * where the file says which rows they hold. */
PQ_API void pq_column_reader_skip(pq_column_reader *values, uint64_t rows);

/* Pages */

typedef struct pq_page_cursor pq_page_cursor;

typedef struct {
    pq_page_type type;
    pq_encoding encoding; /* Of its values. */
    size_t entries;
    uint64_t offset; /* Of its header. */
    size_t header_bytes, stored_bytes, uncompressed_bytes;
    bool has_checksum;
    size_t repetition_bytes, definition_bytes; /* In a V2 page: the levels before its values. */
} pq_page_info;

PQ_API pq_status pq_page_cursor_open(const pq_reader *reader, size_t row_group, size_t column,
                                     pq_page_cursor **pages, pq_error *err);
/* NULL is fine. */
PQ_API void pq_page_cursor_close(pq_page_cursor *pages);

/* Reads the next page's header, or clears `found`. */
PQ_API pq_status pq_page_cursor_next(pq_page_cursor *pages, pq_page_info *page, bool *found,
                                     pq_error *err);

/* That page's body, verified and decompressed but still encoded. Valid until the next call. */
PQ_API pq_status pq_page_cursor_read(pq_page_cursor *pages, pq_bytes *body, pq_error *err);

#endif
