/* Everything in a directory, to any depth, hidden or not. */
#ifndef PQ_LAYOUT_TREE_H
#define PQ_LAYOUT_TREE_H

#include "base/arena.h"
#include "base/read_log.h"
#include "format/file.h"

typedef struct {
    const char *path; /* To be put after the root's: "" for the root itself, or "/a/b". */
    pq_file_version version;
    mode_t mode;
    uid_t owner;
    gid_t group;
} pq_entry;

/* In the order of strcmp, so a directory comes before what it holds. */
typedef struct {
    pq_entry *entries;
    size_t count;
} pq_tree;

/* Links are not followed. The root may be a file, or be missing, which gives no entries. */
pq_status pq_tree_scan(const char *root, pq_arena *arena, pq_tree *tree, pq_error *err);

/* NULL if there is none. */
const pq_entry *pq_tree_find(const pq_tree *tree, const char *path);

/* The last part of the path. */
const char *pq_entry_name(const pq_entry *entry);

/* Whether readers pass over it, or over a directory that it is in. */
bool pq_entry_is_hidden(const pq_entry *entry);

/* Whether `path` is `directory` or lies in it. */
bool pq_path_is_within(const char *path, const char *directory);

/* Makes the directories that `path` lies in. */
pq_status pq_make_parents(const char *path, pq_error *err);

/* Whether it is a regular file that ends as a whole Parquet file does. */
pq_status pq_probe_parquet_file(const char *path, bool *is_parquet, pq_error *err);

#endif
