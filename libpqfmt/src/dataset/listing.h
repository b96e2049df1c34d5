/* Which files a path stands for, and the Hive partition of each. */
#ifndef PQ_DATASET_LISTING_H
#define PQ_DATASET_LISTING_H

#include "dataset/logged_table.h"
#include "vector/value.h"

#define PQ_WILDCARDS "*?["

/* The directory value that stands for NULL. */
#define PQ_HIVE_NULL "__HIVE_DEFAULT_PARTITION__"

/* A file may say how its directories are to be read: this key followed by a partition column's
 * name holds the SQL spelling of its type. Without it, the text "7" would come back as a number. */
#define PQ_PARTITION_TYPE_KEY "pqfmt.partition_type."

typedef struct {
    const char *path;
    uint64_t size; /* 0 for a pipe. */
    /* For each partition column: its directory's text, decoded, and the value that it stands for.
     * The text's data is NULL for NULL, and where the file has no such directory. */
    const pq_bytes *partition_texts;
    pq_value *partition_values;
} pq_listed_file;

typedef struct {
    pq_listed_file *files; /* The paths in the order given; within each, by name. */
    size_t file_count;     /* 0 only for directories without files. */
    /* A column is INT or BIGINT if all its values are integers as a program prints them, DATE if
     * all are dates, and otherwise STRING. */
    pq_field *partitions;
    size_t partition_count;
} pq_listing;

/* Each path is a file, "-", a directory or a glob (*, ?, [...], **). Directories are searched to
 * any depth, and names in them that pq_name_is_hidden are passed over. Partitions are the key=value
 * directories below a named directory, from a glob's first wildcard on, or below the directory that
 * several paths share. Anything but one file in a Delta, Iceberg or Hudi table is PQ_UNSUPPORTED,
 * as is a URL. Everything comes from `arena`. */
pq_status pq_list_files(const char *const *paths, size_t path_count, pq_arena *arena,
                        pq_listing *listing, pq_error *err);

/* Gives a partition column this type, if every file's text is a value of it. */
pq_status pq_listing_retype(pq_listing *listing, size_t partition, const pq_type *type,
                            pq_arena *arena, pq_error *err);

/* Whether a name starts with "." or "_". As in Spark, `_key=value` is a partition all the same. */
bool pq_name_is_hidden(const char *name);

#endif
