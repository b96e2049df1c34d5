/* Some writers put a mark in a file's name that only files with the same schema share. So one
 * footer can speak for them all, and a query opens no file of a partition that it rules out. */
#ifndef PQ_DATASET_FILE_NAME_H
#define PQ_DATASET_FILE_NAME_H

#include "format/metadata.h"
#include "vector/type.h"

/* Ours is a hash of the schema and of the partition columns' types, as this and 16 hex digits. */
#define PQ_SCHEMA_MARK "-s"
uint64_t pq_schema_mark_of(const pq_type *schema, pq_key_value_list properties);

/* The mark in a path's last name; empty if it has none. */
pq_bytes pq_schema_mark_in(const char *path);

#endif
