/* Writing a stream to a Parquet file or dataset, laid out so that readers skip most of it.
 *
 *     pq_layout_new(context, &layout, &err);
 *     pq_layout_add_zorder_key(layout, "store_id", &err);
 *     pq_layout_add_zorder_key(layout, "product_id", &err);
 *     pq_layout_add_bloom(layout, "user_id", 0, 0, &err);
 *     pq_write(stream, "fact.parquet", layout, &summary, &err);
 *
 * Every file gets statistics, page indexes and page checksums. The same rows and layout give the
 * same bytes, whatever the thread count.
 *
 * Columns are named as in SQL: letter case is ignored unless that is ambiguous. A leaf of a nested
 * column is named by its path, such as "payload.user_id". Names are checked by pq_write.
 *
 * Threads: one thread at a time may change a layout; any number may then write with it. */
#ifndef PQFMT_WRITE_H
#define PQFMT_WRITE_H

#include <stdbool.h>

#include "pqfmt/input.h"
#include "pqfmt/stream.h"

typedef struct pq_layout pq_layout;

/* Starts with the defaults: input order, zstd, no Bloom filters. */
PQ_API pq_status pq_layout_new(pq_context *context, pq_layout **layout, pq_error *err);
/* NULL is fine. */
PQ_API void pq_layout_free(pq_layout *layout);

/* Sorts the rows by the keys in the order added, and keeps ties in input order. As in Spark, NULL
 * is the least value and NaN the greatest. */
PQ_API pq_status pq_layout_add_sort_key(pq_layout *layout, const char *column, bool descending,
                                        pq_error *err);

/* Clusters the rows along a Z-order curve over the keys' ranks, so that a filter on any of the
 * keys skips row groups and pages. At most 8 keys, and not together with sort keys. */
PQ_API pq_status pq_layout_add_zorder_key(pq_layout *layout, const char *column, pq_error *err);

/* The same along a Hilbert curve, which makes no jumps, so its row groups are a little tighter. */
PQ_API pq_status pq_layout_add_hilbert_key(pq_layout *layout, const char *column, pq_error *err);

/* Writes a directory of Hive partitions, "column=value/", nested in the order added. The column is
 * left out of the files. Any order holds within each partition. */
PQ_API pq_status pq_layout_add_partition_key(pq_layout *layout, const char *column, pq_error *err);

/* More partitions than this are PQ_LIMIT. 0 asks for 10,000. */
PQ_API void pq_layout_set_max_partitions(pq_layout *layout, uint64_t partitions);

/* Splits the output, or each partition, into `count` files by Spark's hash of the column. */
PQ_API pq_status pq_layout_set_buckets(pq_layout *layout, const char *column, uint64_t count,
                                       pq_error *err);

/* Gives each chunk of the column a Bloom filter with the false-positive rate `fpp` (0 for 0.01).
 * It is sized for the chunk's distinct values or, if `ndv` is not 0, for that many. */
PQ_API pq_status pq_layout_add_bloom(pq_layout *layout, const char *column, double fpp,
                                     uint64_t ndv, pq_error *err);

/* "zstd", "snappy", "lz4" (LZ4_RAW), "gzip", "brotli" or "none", with an optional level, as in
 * "zstd:9". A NULL `column` sets it for every column that has none of its own. */
PQ_API pq_status pq_layout_set_compression(pq_layout *layout, const char *column,
                                           const char *compression, pq_error *err);

/* Forces an encoding in place of the one picked from a sample: "plain", "dictionary", "rle",
 * "delta_binary_packed", "delta_length_byte_array", "delta_byte_array" or "byte_stream_split". */
PQ_API pq_status pq_layout_set_encoding(pq_layout *layout, const char *column, const char *encoding,
                                        pq_error *err);

/* The most rows in a row group and in a page; 0 asks for the default. Both also end early when
 * their values grow large. */
PQ_API pq_status pq_layout_set_row_group_rows(pq_layout *layout, uint64_t rows, pq_error *err);
PQ_API pq_status pq_layout_set_page_rows(pq_layout *layout, uint64_t rows, pq_error *err);

/* The most bytes of values in a page, before they are encoded; 0 asks for 1 MiB. It lifts the
 * default on a page's rows. */
PQ_API pq_status pq_layout_set_page_size(pq_layout *layout, uint64_t bytes, pq_error *err);

/* Targets in bytes as stored; 0 asks for the default. A file size makes the output a directory. */
PQ_API pq_status pq_layout_set_row_group_size(pq_layout *layout, uint64_t bytes, pq_error *err);
PQ_API pq_status pq_layout_set_file_size(pq_layout *layout, uint64_t bytes, pq_error *err);

enum { PQ_KEEP_BLOOMS = 1, PQ_KEEP_ORDER = 2 };

/* Which of these a layout that has none of its own takes from files that exist; both by default.
 * A write that adds to a dataset takes the dataset's. */
PQ_API void pq_layout_set_kept(pq_layout *layout, unsigned keep);

/* For a rewrite: takes them from the Parquet file or dataset at `input`. Other inputs change
 * nothing. */
PQ_API pq_status pq_layout_inherit(pq_layout *layout, const char *input, pq_error *err);

/* What becomes of an output that exists. In every mode it may also be the input. */
typedef enum {
    PQ_WRITE_CREATE,              /* It is refused. The default. */
    PQ_WRITE_OVERWRITE,           /* It is replaced, unless it is a directory of other things. */
    PQ_WRITE_APPEND,              /* Files are added to the directory. */
    PQ_WRITE_OVERWRITE_PARTITIONS /* The partitions that get rows are replaced; the rest stay. */
} pq_write_mode;
PQ_API void pq_layout_set_mode(pq_layout *layout, pq_write_mode mode);

/* Whether each file is read back and checked before the output is published. */
PQ_API void pq_layout_set_verify(pq_layout *layout, bool verify);

/* Receives warnings, such as a Bloom filter that misses its rate, one at a time. */
typedef void pq_warning_function(void *user, const char *message);
PQ_API void pq_layout_on_warning(pq_layout *layout, pq_warning_function *warn, void *user);

typedef struct {
    uint64_t rows, row_groups, files, bytes;
} pq_write_summary;

/* Receives the totals so far, one call at a time, as row groups are written. */
typedef void pq_written_function(void *user, const pq_write_summary *written);
PQ_API void pq_layout_on_progress(pq_layout *layout, pq_written_function *progress, void *user);

/* Call this before opening the input. It refuses now an output that writing would refuse. It also
 * reserves a directory until it is written or the layout is freed: other writers are refused, and
 * files that appear in it from now on are kept, unless they are read as input. The layout then
 * serves this path alone, from one thread. */
PQ_API pq_status pq_layout_reserve_output(pq_layout *layout, const char *path, pq_error *err);

/* For text that is to be added to the dataset at `path`: its columns take the types that they have
 * there, where that loses nothing. Call it before reading rows. For other inputs and modes it does
 * nothing. */
PQ_API pq_status pq_input_fit_output(pq_input *input, const char *path, const pq_layout *layout,
                                     pq_error *err);

/* Checks the layout against the stream's columns, reading no rows, and gives `line` a description
 * of the schema and of what pq_write would make, a line at a time. */
PQ_API pq_status pq_write_describe(const pq_stream *stream, const char *path,
                                   const pq_layout *layout, pq_warning_function *line, void *user,
                                   pq_error *err);

/* Consumes and closes the stream, even on failure. The output is a directory if the layout has
 * partitions, buckets or a file size, if it appends, or if `path` is one or ends in "/". Whatever
 * happens, readers see the old output or the new one, whole and flushed to disk. `layout` and
 * `summary` may be NULL, here and below. */
PQ_API pq_status pq_write(pq_stream *stream, const char *path, const pq_layout *layout,
                          pq_write_summary *summary, pq_error *err);

/* Merges the small files in each directory of a dataset into files of the target size, in place.
 * They keep their order and Bloom columns unless the layout has its own. Files of a good size are
 * left alone, so a second call does nothing. The summary counts what was written. */
PQ_API pq_status pq_compact(pq_context *context, const char *path, const pq_layout *layout,
                            pq_write_summary *summary, pq_error *err);

/* Copies a Parquet file, or each file of a directory or glob, adding the layout's Bloom filters.
 * Pages are copied byte for byte. */
PQ_API pq_status pq_write_indexes(pq_context *context, const char *input, const char *path,
                                  const pq_layout *layout, pq_write_summary *summary,
                                  pq_error *err);

#endif
