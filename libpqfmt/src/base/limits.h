/* The limits of size and nesting, past which input is refused. docs/limits.md lists them. */
#ifndef PQ_BASE_LIMITS_H
#define PQ_BASE_LIMITS_H

/* Text input, and Arrow streams. */
#define PQ_MAX_TEXT_DEPTH 64
#define PQ_MAX_TEXT_COLUMNS 100000
#define PQ_MAX_TEXT_ROW_BYTES (256 << 20)

/* Writing: values and NULLs of one leaf in one row group. */
#define PQ_MAX_WRITTEN_CHUNK_ENTRIES (1 << 30)
/* A page holds whole rows, and must fit 31 bits even if its codec makes it grow. */
#define PQ_MAX_WRITTEN_PAGE_BYTES (1536 << 20)

/* Datasets. */
#define PQ_MAX_PARTITION_COLUMNS 64

/* Parquet files. */
#define PQ_MAX_FOOTER_BYTES (1 << 30)
/* The most elements on the way from the root to a leaf, so levels fit a byte. A list takes two. */
#define PQ_MAX_SCHEMA_DEPTH 200
#define PQ_MAX_WIDE_DECIMAL_DIGITS 1000

/* Layouts. */
#define PQ_MAX_CURVE_KEYS 8
#define PQ_MAX_BUCKETS 100000
#define PQ_DEFAULT_MAX_PARTITIONS 10000

/* Expressions. */
#define PQ_MAX_EXPRESSION_DEPTH 1000
#define PQ_MAX_EXPRESSION_SIZE 4000000
#define PQ_MAX_COMPUTED_STRING (1 << 30)

/* SQL and its plans. */
#define PQ_MAX_SQL_DEPTH 1000
#define PQ_MAX_PLAN_DEPTH 1000
#define PQ_MAX_PLAN_NODES 50000
#define PQ_MAX_GROUPING_SETS 4096
#define PQ_MAX_GROUPING_SET_KEYS 63

#endif
