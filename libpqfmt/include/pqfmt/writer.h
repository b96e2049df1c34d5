/* Low-level writing of one Parquet file, from values with their levels, a row group at a time. For
 * rows of a table, with sorting and partitions, see pqfmt/write.h.
 *
 *     pq_field_info fields[] = {{.name = "id", .type = "BIGINT"},
 *                               {.name = "tags", .type = "ARRAY<STRING>", .nullable = true}};
 *     pq_writer_new(context, fields, 2, &writer, &err);
 *     pq_writer_set_options(writer, 0, &(pq_column_options){.bloom_fpp = 0.01}, &err);
 *     pq_writer_open_path(writer, "t.parquet", false, &err);
 *     pq_writer_write(writer, 0, &ids, &err);
 *     pq_writer_write(writer, 1, &tags, &err);
 *     pq_writer_finish(writer, &err);
 *
 * Files get statistics, page indexes and page checksums. Memory holds one row group.
 *
 * A call that is PQ_USAGE changes nothing. After any other failure, only free the writer.
 *
 * Threads: one thread at a time may use a writer. It encodes on the context's threads. */
#ifndef PQFMT_WRITER_H
#define PQFMT_WRITER_H

#include "pqfmt/reader.h"

typedef struct pq_writer pq_writer;

/* A field's `type` is spelled as in SQL. A nested one may be spelled whole, or be "STRUCT", "ARRAY"
 * or "MAP" with children, which can then have ids. Column numbers in `fields` are ignored. Decimals
 * are stored as INT32, INT64 or the fewest fixed bytes, by their precision. */
PQ_API pq_status pq_writer_new(pq_context *context, const pq_field_info *fields, size_t field_count,
                               pq_writer **writer, pq_error *err);

/* With exactly the reader's schema, so that its batches can be written as they come. Decimals that
 * are stored as BYTE_ARRAY get no bounds. The reader may be closed afterwards. */
PQ_API pq_status pq_writer_new_like(const pq_reader *reader, pq_writer **writer, pq_error *err);

/* A file that was not finished is removed. NULL is fine. */
PQ_API void pq_writer_free(pq_writer *writer);

/* The schema's leaves, which last as long as the writer. */
PQ_API const pq_column_info *pq_writer_columns(const pq_writer *writer, size_t *count);

/* Zero in any field asks for the default. */
typedef struct {
    const char *compression; /* As for pq_layout_set_compression. Default: zstd. */
    const char *encoding;    /* As for pq_layout_set_encoding. Default: picked from a sample. */
    double bloom_fpp;        /* Default: no Bloom filter. */
    uint64_t bloom_ndv;      /* Default: each chunk's distinct values. */
    uint64_t page_rows;      /* The most rows in a page. */
} pq_column_options;

/* Replaces the column's options, for the row groups that have not yet ended. NULL is the defaults.
 */
PQ_API pq_status pq_writer_set_options(pq_writer *writer, size_t column,
                                       const pq_column_options *options, pq_error *err);

/* Adds key-value metadata, at any time before the end. */
PQ_API pq_status pq_writer_add_metadata(pq_writer *writer, pq_metadata_entry entry, pq_error *err);

/* Call one of these two before the first row group ends. */

/* The file appears at `path` when it is finished, whole and flushed to disk. */
PQ_API pq_status pq_writer_open_path(pq_writer *writer, const char *path, bool overwrite,
                                     pq_error *err);

/* Gets the file's bytes in order, on the thread that called the writer. To fail, it fills `err` and
 * returns its code. `name` stands for the file in messages. */
typedef pq_status pq_write_function(void *user, pq_bytes bytes, pq_error *err);
PQ_API pq_status pq_writer_open_callback(pq_writer *writer, const char *name,
                                         pq_write_function *write, void *user, pq_error *err);

/* Copies whole rows into a column of the current row group. Columns may take turns in any order.
 * Definition levels may be NULL if every entry is a value, and repetition levels if each is a row.
 * The counts, the levels and the range of integers are checked; that two columns of one nested
 * field agree is not. */
PQ_API pq_status pq_writer_write(pq_writer *writer, size_t column, const pq_column_batch *batch,
                                 pq_error *err);

/* Encodes and writes the rows so far, if any. Every column must have as many. */
PQ_API pq_status pq_writer_end_row_group(pq_writer *writer, pq_error *err);

/* Ends the last row group, writes the footer and publishes the file. */
PQ_API pq_status pq_writer_finish(pq_writer *writer, pq_error *err);

#endif
