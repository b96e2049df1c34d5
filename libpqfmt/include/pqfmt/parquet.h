/* Parquet's own terms, which the low-level reader and writer share. The enums have the
 * specification's numbers; a file may hold others. */
#ifndef PQFMT_PARQUET_H
#define PQFMT_PARQUET_H

#include "pqfmt/source.h"

typedef enum {
    PQ_PHYSICAL_BOOLEAN,
    PQ_PHYSICAL_INT32,
    PQ_PHYSICAL_INT64,
    PQ_PHYSICAL_INT96,
    PQ_PHYSICAL_FLOAT,
    PQ_PHYSICAL_DOUBLE,
    PQ_PHYSICAL_BYTE_ARRAY,
    PQ_PHYSICAL_FIXED /* FIXED_LEN_BYTE_ARRAY */
} pq_physical;

typedef enum {
    PQ_ENCODING_PLAIN = 0,
    PQ_ENCODING_PLAIN_DICTIONARY = 2,
    PQ_ENCODING_RLE,
    PQ_ENCODING_BIT_PACKED,
    PQ_ENCODING_DELTA_BINARY_PACKED,
    PQ_ENCODING_DELTA_LENGTH_BYTE_ARRAY,
    PQ_ENCODING_DELTA_BYTE_ARRAY,
    PQ_ENCODING_RLE_DICTIONARY,
    PQ_ENCODING_BYTE_STREAM_SPLIT,
    PQ_ENCODING_ALP
} pq_encoding;

typedef enum {
    PQ_CODEC_NONE,
    PQ_CODEC_SNAPPY,
    PQ_CODEC_GZIP,
    PQ_CODEC_LZO,
    PQ_CODEC_BROTLI,
    PQ_CODEC_LZ4, /* Deprecated, and only read. */
    PQ_CODEC_ZSTD,
    PQ_CODEC_LZ4_RAW
} pq_codec;

typedef enum { PQ_PAGE_DATA, PQ_PAGE_INDEX, PQ_PAGE_DICTIONARY, PQ_PAGE_DATA_V2 } pq_page_type;

/* The specification's names, or "unknown". */
PQ_API const char *pq_physical_name(int32_t value);
PQ_API const char *pq_encoding_name(int32_t value);
PQ_API const char *pq_codec_name(int32_t value);
PQ_API const char *pq_page_type_name(int32_t value);

/* A column as it is stored: one leaf of the schema. */
typedef struct {
    const char *name; /* Its path, joined by dots. */
    const char *type; /* Its logical type as SQL spells it, such as "DECIMAL(18,2)". */
    pq_physical physical;
    size_t value_size; /* Of each item in a batch's `values`. */
    int max_definition, max_repetition;
} pq_column_info;

/* Whole rows of one column. Each entry has two levels, and those at the column's max_definition
 * have a value. An entry whose repetition level is 0 starts a row.
 *
 *     BOOLEAN                         uint8_t, 0 or 1
 *     INT32, INT64, FLOAT, DOUBLE     int32_t, int64_t, float, double
 *     INT96, FIXED_LEN_BYTE_ARRAY     `value_size` bytes each, end to end
 *     BYTE_ARRAY                      pq_bytes */
typedef struct {
    size_t rows, entries, value_count;
    const uint8_t *definition_levels, *repetition_levels; /* One for each entry. */
    const void *values;
} pq_column_batch;

#endif
