/* parquet.thrift as tables of fields. */
#include "format/metadata.h"

#include "base/memory.h"
#include "format/thrift_fields.h"

#define NAME_FUNCTION(function, ...)                                                               \
    const char *function(int32_t value)                                                            \
    {                                                                                              \
        static const char *const names[] = {__VA_ARGS__};                                          \
        return (uint32_t)value < PQ_COUNT_OF(names) && names[value] ? names[value] : "unknown";    \
    }

NAME_FUNCTION(pq_physical_name, "BOOLEAN", "INT32", "INT64", "INT96", "FLOAT", "DOUBLE",
              "BYTE_ARRAY", "FIXED_LEN_BYTE_ARRAY")
NAME_FUNCTION(pq_encoding_name, "PLAIN", NULL, "PLAIN_DICTIONARY", "RLE", "BIT_PACKED",
              "DELTA_BINARY_PACKED", "DELTA_LENGTH_BYTE_ARRAY", "DELTA_BYTE_ARRAY",
              "RLE_DICTIONARY", "BYTE_STREAM_SPLIT", "ALP")
NAME_FUNCTION(pq_codec_name, "UNCOMPRESSED", "SNAPPY", "GZIP", "LZO", "BROTLI", "LZ4", "ZSTD",
              "LZ4_RAW")
NAME_FUNCTION(pq_page_type_name, "DATA_PAGE", "INDEX_PAGE", "DICTIONARY_PAGE", "DATA_PAGE_V2")
NAME_FUNCTION(pq_repetition_name, "REQUIRED", "OPTIONAL", "REPEATED")
NAME_FUNCTION(pq_converted_name, "UTF8", "MAP", "MAP_KEY_VALUE", "LIST", "ENUM", "DECIMAL", "DATE",
              "TIME_MILLIS", "TIME_MICROS", "TIMESTAMP_MILLIS", "TIMESTAMP_MICROS", "UINT_8",
              "UINT_16", "UINT_32", "UINT_64", "INT_8", "INT_16", "INT_32", "INT_64", "JSON",
              "BSON", "INTERVAL")

/* Each table is of the struct that OWNER names. */
#define FIELD(member, kind_, presence_, ...)                                                       \
    {                                                                                              \
        .name = #member, .kind = PQ_THRIFT_##kind_, .presence = PQ_THRIFT_##presence_,             \
        .offset = offsetof(OWNER, member), __VA_ARGS__                                             \
    }
#define NEEDED(member, kind, ...) FIELD(member, kind, NEEDED, __VA_ARGS__)
#define EXPECTED(member, kind, ...) FIELD(member, kind, EXPECTED, __VA_ARGS__)
#define IMPLIED(member, kind, ...) FIELD(member, kind, IMPLIED, __VA_ARGS__)
#define FLAGGED(member, kind, ...)                                                                 \
    FIELD(member, kind, FLAGGED, .flag_offset = offsetof(OWNER, has_##member), __VA_ARGS__)
#define NAMED(member)                                                                              \
    {                                                                                              \
        .name = #member                                                                            \
    }
/* NOLINTBEGIN(bugprone-macro-parentheses): these are designators. */
#define LIST .is_list = true
#define OF(table) .type = &(table)
#define ENUM(function) .enum_name = (function)
/* NOLINTEND(bugprone-macro-parentheses) */

#define TABLE(linkage, table, name, is_union, ...)                                                 \
    static const pq_thrift_field table##_fields[] = {__VA_ARGS__};                                 \
    linkage const pq_thrift_struct table = {name, table##_fields, PQ_COUNT_OF(table##_fields),     \
                                            sizeof(OWNER), is_union}
#define STRUCT(linkage, table, name, ...) TABLE(linkage, table, name, false, __VA_ARGS__)
#define UNION(linkage, table, name, ...) TABLE(linkage, table, name, true, __VA_ARGS__)

/* clang-format off */
#define OWNER int32_t
UNION(static, time_unit, "TimeUnit", [1] = NAMED(MILLIS), NAMED(MICROS), NAMED(NANOS));
UNION(static, column_order, "ColumnOrder",
      [1] = NAMED(TYPE_ORDER), NAMED(IEEE_754_TOTAL_ORDER), NAMED(INT96_TIMESTAMP_ORDER));
UNION(static, bloom_algorithm, "BloomFilterAlgorithm", [1] = NAMED(BLOCK));
UNION(static, bloom_hash, "BloomFilterHash", [1] = NAMED(XXHASH));
UNION(static, bloom_compression, "BloomFilterCompression", [1] = NAMED(UNCOMPRESSED));
UNION(static, column_crypto, "ColumnCryptoMetaData",
      [1] = NAMED(ENCRYPTION_WITH_FOOTER_KEY), NAMED(ENCRYPTION_WITH_COLUMN_KEY));
UNION(static, encryption, "EncryptionAlgorithm", [1] = NAMED(AES_GCM_V1), NAMED(AES_GCM_CTR_V1));
#undef OWNER

#define OWNER pq_key_value
STRUCT(static, key_value, "KeyValue",
       [1] = NEEDED(key, BINARY, ),
       [2] = IMPLIED(value, BINARY, ));
#undef OWNER

#define OWNER pq_statistics
STRUCT(static, statistics, "Statistics",
       [1] = IMPLIED(max, BINARY, ),
       [2] = IMPLIED(min, BINARY, ),
       [3] = FLAGGED(null_count, I64, ),
       [4] = FLAGGED(distinct_count, I64, ),
       [5] = IMPLIED(max_value, BINARY, ),
       [6] = IMPLIED(min_value, BINARY, ),
       [7] = FLAGGED(is_max_value_exact, BOOL, ),
       [8] = FLAGGED(is_min_value_exact, BOOL, ),
       [9] = FLAGGED(nan_count, I64, ));
#undef OWNER

#define OWNER pq_size_statistics
STRUCT(static, size_statistics, "SizeStatistics",
       [1] = FLAGGED(unencoded_byte_array_data_bytes, I64, ),
       [2] = IMPLIED(repetition_level_histogram, I64, LIST),
       [3] = IMPLIED(definition_level_histogram, I64, LIST));
#undef OWNER

#define OWNER pq_decimal_digits
STRUCT(static, decimal_type, "DecimalType",
       [1] = NEEDED(scale, I32, ),
       [2] = NEEDED(precision, I32, ));
#undef OWNER

#define OWNER pq_time_type
STRUCT(static, time_type, "TimeType",
       [1] = NEEDED(isAdjustedToUTC, BOOL, ),
       [2] = NEEDED(unit, STRUCT, OF(time_unit)));
#undef OWNER

#define OWNER pq_int_type
STRUCT(static, int_type, "IntType",
       [1] = NEEDED(bitWidth, I8, ),
       [2] = NEEDED(isSigned, BOOL, ));
#undef OWNER

#define OWNER pq_logical_type
UNION(, pq_thrift_logical_type, "LogicalType",
      [1] = NAMED(STRING), NAMED(MAP), NAMED(LIST), NAMED(ENUM),
      [5] = IMPLIED(DECIMAL, STRUCT, OF(decimal_type)),
      [6] = NAMED(DATE),
      [7] = IMPLIED(TIME, STRUCT, OF(time_type)),
      [8] = IMPLIED(TIMESTAMP, STRUCT, OF(time_type)),
      [10] = IMPLIED(INTEGER, STRUCT, OF(int_type)),
      [11] = NAMED(UNKNOWN), NAMED(JSON), NAMED(BSON), NAMED(UUID), NAMED(FLOAT16),
      [16] = NAMED(VARIANT), NAMED(GEOMETRY), NAMED(GEOGRAPHY), NAMED(FILE));
#undef OWNER

#define OWNER pq_schema_element
STRUCT(static, schema_element, "SchemaElement",
       [1] = FLAGGED(type, I32, ENUM(pq_physical_name)),
       [2] = FLAGGED(type_length, I32, ),
       [3] = FLAGGED(repetition_type, I32, ENUM(pq_repetition_name)),
       [4] = NEEDED(name, BINARY, ),
       [5] = FLAGGED(num_children, I32, ),
       [6] = FLAGGED(converted_type, I32, ENUM(pq_converted_name)),
       [7] = FLAGGED(scale, I32, ),
       [8] = FLAGGED(precision, I32, ),
       [9] = FLAGGED(field_id, I32, ),
       [10] = IMPLIED(logicalType, ENCODED, OF(pq_thrift_logical_type)));
#undef OWNER

#define OWNER pq_data_page_header
STRUCT(static, data_page_header, "DataPageHeader",
       [1] = NEEDED(num_values, I32, ),
       [2] = NEEDED(encoding, I32, ENUM(pq_encoding_name)),
       [3] = NEEDED(definition_level_encoding, I32, ENUM(pq_encoding_name)),
       [4] = NEEDED(repetition_level_encoding, I32, ENUM(pq_encoding_name)),
       [5] = FLAGGED(statistics, STRUCT, OF(statistics)));
#undef OWNER

#define OWNER pq_dictionary_page_header
STRUCT(static, dictionary_page_header, "DictionaryPageHeader",
       [1] = NEEDED(num_values, I32, ),
       [2] = NEEDED(encoding, I32, ENUM(pq_encoding_name)),
       [3] = FLAGGED(is_sorted, BOOL, ));
#undef OWNER

#define OWNER pq_data_page_header_v2
STRUCT(static, data_page_header_v2, "DataPageHeaderV2",
       [1] = NEEDED(num_values, I32, ),
       [2] = NEEDED(num_nulls, I32, ),
       [3] = NEEDED(num_rows, I32, ),
       [4] = NEEDED(encoding, I32, ENUM(pq_encoding_name)),
       [5] = NEEDED(definition_levels_byte_length, I32, ),
       [6] = NEEDED(repetition_levels_byte_length, I32, ),
       [7] = FLAGGED(is_compressed, BOOL, ),
       [8] = FLAGGED(statistics, STRUCT, OF(statistics)));
#undef OWNER

#define OWNER pq_page_header
STRUCT(, pq_thrift_page_header, "PageHeader",
       [1] = NEEDED(type, I32, ENUM(pq_page_type_name)),
       [2] = NEEDED(uncompressed_page_size, I32, ),
       [3] = NEEDED(compressed_page_size, I32, ),
       [4] = FLAGGED(crc, I32, ),
       [5] = FLAGGED(data_page_header, STRUCT, OF(data_page_header)),
       [6] = NAMED(index_page_header),
       [7] = FLAGGED(dictionary_page_header, STRUCT, OF(dictionary_page_header)),
       [8] = FLAGGED(data_page_header_v2, STRUCT, OF(data_page_header_v2)));
#undef OWNER

#define OWNER pq_bloom_header
STRUCT(, pq_thrift_bloom_header, "BloomFilterHeader",
       [1] = NEEDED(numBytes, I32, ),
       [2] = NEEDED(algorithm, STRUCT, OF(bloom_algorithm)),
       [3] = NEEDED(hash, STRUCT, OF(bloom_hash)),
       [4] = NEEDED(compression, STRUCT, OF(bloom_compression)));
#undef OWNER

#define OWNER pq_sorting_column
STRUCT(static, sorting_column, "SortingColumn",
       [1] = NEEDED(column_idx, I32, ),
       [2] = NEEDED(descending, BOOL, ),
       [3] = NEEDED(nulls_first, BOOL, ));
#undef OWNER

#define OWNER pq_page_encoding_stats
STRUCT(static, page_encoding_stats, "PageEncodingStats",
       [1] = NEEDED(page_type, I32, ENUM(pq_page_type_name)),
       [2] = NEEDED(encoding, I32, ENUM(pq_encoding_name)),
       [3] = NEEDED(count, I32, ));
#undef OWNER

#define OWNER pq_column_metadata
STRUCT(static, column_metadata, "ColumnMetaData",
       [1] = NEEDED(type, I32, ENUM(pq_physical_name)),
       [2] = EXPECTED(encodings, I32, LIST, ENUM(pq_encoding_name)),
       [3] = EXPECTED(path_in_schema, BINARY, LIST),
       [4] = NEEDED(codec, I32, ENUM(pq_codec_name)),
       [5] = NEEDED(num_values, I64, ),
       [6] = NEEDED(total_uncompressed_size, I64, ),
       [7] = NEEDED(total_compressed_size, I64, ),
       [8] = IMPLIED(key_value_metadata, STRUCT, LIST, OF(key_value)),
       [9] = NEEDED(data_page_offset, I64, ),
       [10] = NAMED(index_page_offset),
       [11] = FLAGGED(dictionary_page_offset, I64, ),
       [12] = FLAGGED(statistics, STRUCT, OF(statistics)),
       [13] = IMPLIED(encoding_stats, STRUCT, LIST, OF(page_encoding_stats)),
       [14] = FLAGGED(bloom_filter_offset, I64, ),
       [15] = FLAGGED(bloom_filter_length, I32, ),
       [16] = FLAGGED(size_statistics, STRUCT, OF(size_statistics)),
       [17] = NAMED(geospatial_statistics));
#undef OWNER

#define OWNER pq_column_chunk
STRUCT(, pq_thrift_column_chunk, "ColumnChunk",
       [1] = IMPLIED(file_path, BINARY, ),
       [2] = EXPECTED(file_offset, I64, ),
       [3] = FLAGGED(meta_data, STRUCT, OF(column_metadata)),
       [4] = FLAGGED(offset_index_offset, I64, ),
       [5] = FLAGGED(offset_index_length, I32, ),
       [6] = FLAGGED(column_index_offset, I64, ),
       [7] = FLAGGED(column_index_length, I32, ),
       [8] = IMPLIED(crypto_metadata, STRUCT, OF(column_crypto)),
       [9] = NAMED(encrypted_column_metadata));
#undef OWNER

#define OWNER pq_row_group
STRUCT(static, row_group, "RowGroup",
       [1] = NEEDED(columns, DEFERRED, LIST, OF(pq_thrift_column_chunk)),
       [2] = EXPECTED(total_byte_size, I64, ),
       [3] = NEEDED(num_rows, I64, ),
       [4] = IMPLIED(sorting_columns, STRUCT, LIST, OF(sorting_column)),
       [5] = FLAGGED(file_offset, I64, ),
       [6] = FLAGGED(total_compressed_size, I64, ),
       [7] = FLAGGED(ordinal, I16, ));
#undef OWNER

#define OWNER pq_page_location
STRUCT(static, page_location, "PageLocation",
       [1] = NEEDED(offset, I64, ),
       [2] = NEEDED(compressed_page_size, I32, ),
       [3] = NEEDED(first_row_index, I64, ));
#undef OWNER

#define OWNER pq_offset_index
STRUCT(, pq_thrift_offset_index, "OffsetIndex",
       [1] = NEEDED(page_locations, STRUCT, LIST, OF(page_location)),
       [2] = IMPLIED(unencoded_byte_array_data_bytes, I64, LIST));
#undef OWNER

#define OWNER pq_column_index
STRUCT(, pq_thrift_column_index, "ColumnIndex",
       [1] = NEEDED(null_pages, BOOL, LIST),
       [2] = NEEDED(min_values, BINARY, LIST),
       [3] = NEEDED(max_values, BINARY, LIST),
       [4] = NEEDED(boundary_order, I32, ),
       [5] = IMPLIED(null_counts, I64, LIST),
       [6] = IMPLIED(repetition_level_histograms, I64, LIST),
       [7] = IMPLIED(definition_level_histograms, I64, LIST),
       [8] = IMPLIED(nan_counts, I64, LIST));
#undef OWNER

#define OWNER pq_file_metadata
STRUCT(, pq_thrift_file_metadata, "FileMetaData",
       [1] = NEEDED(version, I32, ),
       [2] = NEEDED(schema, STRUCT, LIST, OF(schema_element)),
       [3] = NEEDED(num_rows, I64, ),
       [4] = NEEDED(row_groups, STRUCT, LIST, OF(row_group)),
       [5] = IMPLIED(key_value_metadata, STRUCT, LIST, OF(key_value)),
       [6] = IMPLIED(created_by, BINARY, ),
       [7] = IMPLIED(column_orders, STRUCT, LIST, OF(column_order)),
       [8] = IMPLIED(encryption_algorithm, STRUCT, OF(encryption)),
       [9] = NAMED(footer_signing_key_metadata));
#undef OWNER
/* clang-format on */
