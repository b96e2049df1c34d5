/* What all the files of one write share: their schema, and how each leaf is to be stored.
 *
 * The way out, from the top:
 *
 *     write/pipeline.h    a stream, cut into row groups and encoded in parallel
 *     write/row_group.h   rows in memory to an encoded row group, which belongs to no file yet
 *     write/file.h        encoded row groups to a file
 *
 * The bytes depend on the rows and the plan alone: not on threads, batches or vector forms. */
#ifndef PQ_WRITE_PLAN_H
#define PQ_WRITE_PLAN_H

#include "format/schema.h"
#include "vector/stream.h"

/* A lookup reads one page a column and that chunk's dictionary, so both stay small. */
enum { PQ_DEFAULT_ROW_GROUP_ROWS = 128 << 10, PQ_DEFAULT_PAGE_ROWS = 8 << 10 };

#define PQ_DEFAULT_CODEC PQ_CODEC_ZSTD
#define PQ_DEFAULT_BLOOM_FPP 0.01

typedef struct {
    pq_codec codec;
    int level; /* 0 for the usual one. */
} pq_compression;

/* "zstd", "zstd:9", "snappy", "lz4", "gzip", "brotli" or "none". Otherwise PQ_USAGE. */
pq_status pq_compression_parse(const char *text, pq_compression *compression, pq_error *err);

/* The names that pq_layout_set_encoding lists. Otherwise PQ_USAGE. */
pq_status pq_encoding_parse(const char *text, pq_encoding *encoding, pq_error *err);

typedef struct {
    pq_compression compression;
    bool has_encoding; /* Otherwise each chunk's is picked from a sample. */
    pq_encoding encoding;
    double bloom_fpp;   /* 0 for no filter. */
    uint64_t bloom_ndv; /* 0 to size each filter for its chunk's distinct values. */
    uint64_t page_rows; /* 0 for the plan's. */
    /* What the chunks written so far showed, for pq_write_plan_warn. */
    _Atomic uint64_t most_distinct;
    atomic_bool missed_fpp, repeats_values;
} pq_leaf_plan;

/* Set it up from one thread. Any number may then write with it. */
typedef struct {
    pq_context *context;
    pq_schema_element_list elements;
    pq_schema schema;
    pq_key_value_list properties;

    /* The caller may set these. 0 asks for the default. */
    pq_leaf_plan *leaves;     /* One for each of schema.leaves; zstd at first. */
    uint64_t row_group_rows;  /* Without a default if row_group_bytes is set. */
    uint64_t row_group_bytes; /* About this many as stored, judged by the first rows. */
    uint64_t page_rows;       /* Without a default if page_bytes is set. */
    uint64_t page_bytes;      /* Of values, before they are encoded. */
    /* Only for a true lexical sort. `column_idx` counts leaves. Borrowed. */
    const pq_sorting_column *sorting;
    size_t sorting_count;
    bool verify; /* pq_file_writer_finish reads the file back and compares every value. */

    pq_arena arena;
} pq_write_plan;

/* `columns` is a STRUCT, and is copied. Free the plan even if this fails. */
pq_status pq_write_plan_init(pq_write_plan *plan, pq_context *context, const pq_type *columns,
                             pq_error *err);
/* The same for a schema that is already laid out. */
pq_status pq_write_plan_init_elements(pq_write_plan *plan, pq_context *context,
                                      pq_schema_element_list elements, pq_error *err);
void pq_write_plan_free(pq_write_plan *plan);

/* Copies key-value metadata into the plan, but for what a rewrite makes false. That includes other
 * systems' copies of the schema, unless the files will have the `same_columns` as the source. */
pq_status pq_write_plan_keep_properties(pq_write_plan *plan, const pq_property *properties,
                                        size_t count, bool same_columns, pq_error *err);

/* These two are PQ_USAGE for what the leaf cannot take. An `fpp` of 0 is the default. */
pq_status pq_write_plan_set_encoding(pq_write_plan *plan, size_t leaf, pq_encoding encoding,
                                     pq_error *err);
pq_status pq_write_plan_set_bloom(pq_write_plan *plan, size_t leaf, double fpp, uint64_t ndv,
                                  pq_error *err);

/* After the last file: reports Bloom filters that cannot help, or that missed their rate. */
void pq_write_plan_warn(const pq_write_plan *plan, void (*warn)(void *user, const char *message),
                        void *user);

#endif
