/* The structs of parquet.thrift, under the names that the specification gives their fields.
 * format/thrift.h decodes and encodes them.
 *
 * An optional number or struct has a `has_` flag. Optional bytes are absent if `data` is NULL, and
 * an optional list if it is empty. A union of empty structs is the id of its member, or 0. Enums
 * are held as int32_t, because files may hold values that are not listed here. */
#ifndef PQ_FORMAT_METADATA_H
#define PQ_FORMAT_METADATA_H

#include "base/bytes.h"
#include "pqfmt/parquet.h"

typedef enum { PQ_REQUIRED, PQ_OPTIONAL, PQ_REPEATED } pq_repetition;
typedef enum { PQ_BOUNDARY_UNORDERED, PQ_BOUNDARY_ASCENDING, PQ_BOUNDARY_DESCENDING } pq_boundary;
typedef enum { PQ_ORDER_NONE, PQ_ORDER_TYPE, PQ_ORDER_IEEE_754, PQ_ORDER_INT96 } pq_column_order;

/* The specification's names, or "unknown". */
const char *pq_repetition_name(int32_t value);
const char *pq_converted_name(int32_t value);

static inline bool pq_encoding_is_dictionary(int32_t encoding)
{
    return encoding == PQ_ENCODING_RLE_DICTIONARY || encoding == PQ_ENCODING_PLAIN_DICTIONARY;
}

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define PQ_LIST_OF(item)                                                                           \
    struct {                                                                                       \
        item *items;                                                                               \
        size_t count;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

typedef PQ_LIST_OF(bool) pq_bool_list;
typedef PQ_LIST_OF(int32_t) pq_int32_list;
typedef PQ_LIST_OF(int64_t) pq_int64_list;
typedef PQ_LIST_OF(pq_bytes) pq_bytes_list;

typedef struct {
    pq_bytes key, value;
} pq_key_value;
typedef PQ_LIST_OF(pq_key_value) pq_key_value_list;

typedef struct {
    pq_bytes max, min; /* Deprecated. */
    pq_bytes max_value, min_value;
    int64_t null_count, distinct_count, nan_count;
    bool is_max_value_exact, is_min_value_exact;
    bool has_null_count, has_distinct_count, has_nan_count;
    bool has_is_max_value_exact, has_is_min_value_exact;
} pq_statistics;

typedef struct {
    int64_t unencoded_byte_array_data_bytes;
    pq_int64_list repetition_level_histogram, definition_level_histogram;
    bool has_unencoded_byte_array_data_bytes;
} pq_size_statistics;

typedef struct {
    int32_t scale, precision;
} pq_decimal_digits;

typedef struct {
    bool isAdjustedToUTC;
    int32_t unit; /* 1 for milliseconds, 2 for microseconds, 3 for nanoseconds. */
} pq_time_type;

typedef struct {
    int32_t bitWidth;
    bool isSigned;
} pq_int_type;

typedef struct {
    int32_t member; /* The union's field id. */
    pq_decimal_digits DECIMAL;
    pq_time_type TIME, TIMESTAMP;
    pq_int_type INTEGER;
} pq_logical_type;

typedef struct {
    pq_bytes name;
    pq_bytes logicalType; /* A pq_logical_type left encoded, so that unknown ones survive. */
    int32_t type, type_length, repetition_type, num_children, converted_type, scale, precision;
    int32_t field_id;
    bool has_type, has_type_length, has_repetition_type, has_num_children, has_converted_type;
    bool has_scale, has_precision, has_field_id;
} pq_schema_element;
typedef PQ_LIST_OF(pq_schema_element) pq_schema_element_list;

typedef struct {
    int32_t num_values, encoding, definition_level_encoding, repetition_level_encoding;
    bool has_statistics;
    pq_statistics statistics;
} pq_data_page_header;

typedef struct {
    int32_t num_values, encoding;
    bool is_sorted, has_is_sorted;
} pq_dictionary_page_header;

typedef struct {
    int32_t num_values, num_nulls, num_rows, encoding;
    int32_t definition_levels_byte_length, repetition_levels_byte_length;
    bool is_compressed, has_is_compressed; /* Absent means compressed. */
    bool has_statistics;
    pq_statistics statistics;
} pq_data_page_header_v2;

typedef struct {
    int32_t type, uncompressed_page_size, compressed_page_size, crc;
    bool has_crc, has_data_page_header, has_dictionary_page_header, has_data_page_header_v2;
    pq_dictionary_page_header dictionary_page_header;
    pq_data_page_header data_page_header;
    pq_data_page_header_v2 data_page_header_v2;
} pq_page_header;

/* A data page's statistics, which are all absent if it has none. */
static inline const pq_statistics *pq_page_statistics(const pq_page_header *header)
{
    return header->type == PQ_PAGE_DATA_V2 ? &header->data_page_header_v2.statistics
                                           : &header->data_page_header.statistics;
}

typedef struct {
    int32_t numBytes;
    int32_t algorithm, hash, compression; /* 1 each: split-block, XXH64, uncompressed. */
} pq_bloom_header;

typedef struct {
    int32_t column_idx;
    bool descending, nulls_first;
} pq_sorting_column;

typedef struct {
    int32_t page_type, encoding, count;
} pq_page_encoding_stats;

typedef struct {
    int32_t type, codec;
    pq_int32_list encodings;
    pq_bytes_list path_in_schema;
    int64_t num_values, total_uncompressed_size, total_compressed_size;
    pq_key_value_list key_value_metadata;
    int64_t data_page_offset, dictionary_page_offset, bloom_filter_offset;
    pq_statistics statistics;
    PQ_LIST_OF(pq_page_encoding_stats) encoding_stats;
    pq_size_statistics size_statistics;
    int32_t bloom_filter_length;
    bool has_dictionary_page_offset, has_statistics, has_size_statistics;
    bool has_bloom_filter_offset, has_bloom_filter_length;
} pq_column_metadata;

typedef struct {
    pq_bytes file_path;
    int64_t file_offset;
    pq_column_metadata meta_data;
    int64_t offset_index_offset, column_index_offset;
    int32_t offset_index_length, column_index_length;
    int32_t crypto_metadata;
    bool has_meta_data, has_offset_index_offset, has_offset_index_length;
    bool has_column_index_offset, has_column_index_length;
} pq_column_chunk;

/* Column chunks are most of a footer, and a query wants few of them. The encoder takes `items`;
 * the decoder leaves that NULL and notes where each chunk's bytes start, and where the last end. */
typedef struct {
    pq_column_chunk *items;
    size_t count;
    const uint8_t **starts;
} pq_column_chunk_list;

typedef struct {
    pq_column_chunk_list columns;
    int64_t total_byte_size, num_rows, file_offset, total_compressed_size;
    PQ_LIST_OF(pq_sorting_column) sorting_columns;
    int32_t ordinal; /* 16 bits in the file. */
    bool has_file_offset, has_total_compressed_size, has_ordinal;
} pq_row_group;

typedef struct {
    int64_t offset;
    int32_t compressed_page_size; /* With the page's header. */
    int64_t first_row_index;
} pq_page_location;

typedef struct {
    PQ_LIST_OF(pq_page_location) page_locations;
    pq_int64_list unencoded_byte_array_data_bytes;
} pq_offset_index;

typedef struct {
    pq_bool_list null_pages;
    pq_bytes_list min_values, max_values;
    int32_t boundary_order;
    pq_int64_list null_counts, repetition_level_histograms, definition_level_histograms, nan_counts;
} pq_column_index;

typedef struct {
    int32_t version;
    pq_schema_element_list schema;
    int64_t num_rows;
    PQ_LIST_OF(pq_row_group) row_groups;
    pq_key_value_list key_value_metadata;
    pq_bytes created_by;
    pq_int32_list column_orders; /* A pq_column_order for each leaf. */
    int32_t encryption_algorithm;
} pq_file_metadata;

/* Each struct's table of fields, for the calls in format/thrift.h. */
typedef struct pq_thrift_struct pq_thrift_struct;
extern const pq_thrift_struct pq_thrift_file_metadata, pq_thrift_column_chunk,
    pq_thrift_page_header, pq_thrift_offset_index, pq_thrift_column_index, pq_thrift_bloom_header,
    pq_thrift_logical_type;

#endif
