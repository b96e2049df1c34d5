/* What a directory holds before it is changed. `root` is its path, and `tree` its entries. */
#ifndef PQ_LAYOUT_EXISTING_H
#define PQ_LAYOUT_EXISTING_H

#include "dataset/dataset.h"
#include "layout/tree.h"

/* Whether readers would take it for one of the dataset's files. */
bool pq_entry_is_data(const char *root, const pq_entry *entry);

pq_status pq_entry_locate(const char *root, const pq_entry *entry, pq_arena *arena,
                          pq_hive_path *located, pq_error *err);

/* PQ_UNSUPPORTED if a log, at any depth, lists some of the files, since a change would make it
 * false. */
pq_status pq_refuse_logs_within(const char *root, const pq_tree *tree, pq_error *err);

/* PQ_USAGE if it is a folder of tables, such as sales.parquet beside stores.parquet, which must not
 * be merged or replaced as one. */
pq_status pq_refuse_several_tables(pq_context *context, const char *root, const pq_tree *tree,
                                   pq_error *err);

/* Opens these entries alone, since a file that came later would count as input once it was read.
 * `*dataset` is NULL if there are no data files, or if they cannot be read together as it is. */
pq_status pq_open_existing(const char *root, const pq_tree *tree, pq_arena *arena,
                           pq_dataset **dataset, pq_error *err);

#endif
