/* Writing a stream to a Parquet file, in a layout that lets readers skip most of it.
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

/* Whether an existing output is replaced rather than refused. It may be the input. */
PQ_API void pq_layout_set_overwrite(pq_layout *layout, bool overwrite);

/* Receives warnings, such as a Bloom filter that misses its rate, one at a time. */
typedef void pq_warning_function(void *user, const char *message);
PQ_API void pq_layout_on_warning(pq_layout *layout, pq_warning_function *warn, void *user);

typedef struct {
    uint64_t rows, row_groups, files, bytes;
} pq_write_summary;

/* Refuses now, with PQ_USAGE, an output that pq_write would refuse because it exists. For use
 * before opening an input that is costly to open. */
PQ_API pq_status pq_write_check_output(const char *path, const pq_layout *layout, pq_error *err);

/* Consumes and closes the stream, even on failure. The file appears at `path` whole and flushed to
 * disk, or not at all. `layout` and `summary` may be NULL. */
PQ_API pq_status pq_write(pq_stream *stream, const char *path, const pq_layout *layout,
                          pq_write_summary *summary, pq_error *err);

#endif
