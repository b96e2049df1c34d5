/* A table whose Parquet files the caller lists: a Delta or Iceberg snapshot, or a prefix in an
 * object store. A file that its listed partition or bounds rule out, for a WHERE clause or for a
 * join's keys, is never opened. */
#ifndef PQFMT_MANIFEST_H
#define PQFMT_MANIFEST_H

#include "pqfmt/input.h"

typedef struct {
    /* Stands for the table in plans and messages. */
    const char *name;

    /* A row for each file, with these columns. All but the first two may be absent or NULL.
     *
     *     path        STRING
     *     size        BIGINT   In bytes.
     *     rows        BIGINT   For estimates, and to tell a column of only NULLs.
     *     shares      BIGINT   For workers that read one file: its row groups are dealt into this
     *     share       BIGINT   many runs of about equal rows, and only this one, from 0, is read.
     *     partition   STRUCT   Columns that have this value in every row, whatever the file holds.
     *     min, max    STRUCT   Columns' bounds, NaN aside. They need not be values that occur.
     *     null_count  STRUCT   Columns' NULLs, as BIGINT.
     *     buckets     STRUCT   Columns that Iceberg's bucket transform divides into this many, and
     *     bucket      STRUCT   the one that holds all the file's values. Both are BIGINT.
     *
     * The structs' fields are named for the table's columns, and are cast to their types. */
    pq_stream *files;

    /* Gives the table's schema; its rows are not read. A file's columns are cast to these types,
     * those that it lacks are NULL, and others are ignored.
     *
     * If this is NULL, the table is read as a directory would be: the files' schemas are merged,
     * the key=value directories after `name` in their paths are partitions, and only `path` and
     * `size` are used. */
    pq_stream *columns;

    /* Whether `columns`, if they have ids, are matched by those rather than by name. A file
     * without ids is then refused, unless there are `stored_names`. */
    bool match_field_ids;

    /* For files without ids: a schema whose fields each say "this name has this id". A field that
     * it does not name matches nothing. Structs stand for all nesting: that of a list has its
     * element, and that of a map its key and value, in order. May be NULL. */
    pq_stream *stored_names;
    /* Whether `stored_names` also overrides the ids that files have. */
    bool names_decide;

    /* Opens a file, perhaps more than once. Several threads call this at once. If it is NULL, the
     * paths are local. */
    pq_status (*open)(void *user, const char *path, uint64_t size, pq_source **source,
                      pq_error *err);
    /* Called once, when the table is no longer used or could not be opened. May be NULL. */
    void (*close)(void *user);
    void *user;
} pq_manifest;

/* Closes the streams, even on failure. */
PQ_API pq_status pq_input_open_manifest(pq_context *context, const pq_manifest *manifest,
                                        pq_input **input, pq_error *err);

/* `keys` and `values` are a file's Hive partition columns and their texts, which may be NULL. */
typedef pq_status pq_listed_function(void *user, const char *path, uint64_t size,
                                     const char *const *keys, const char *const *values,
                                     size_t count, pq_error *err);

/* Calls `listed` for each file of a Parquet input, so that manifests can be made of some. */
PQ_API pq_status pq_input_list_files(const pq_input *input, pq_listed_function *listed, void *user,
                                     pq_error *err);

#endif
