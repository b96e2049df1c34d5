#include "layout/existing.h"

#include <glib.h>

#include "vector/cast.h"

bool pq_entry_is_data(const char *root, const pq_entry *entry)
{
    if (S_ISDIR(entry->mode) || pq_entry_is_hidden(entry)) return false;
    g_autofree char *path = g_strconcat(root, entry->path, NULL);
    bool is_data = g_str_has_suffix(entry->path, ".parquet");
    pq_error ignored; /* What cannot be read counts as a stranger, which is never replaced. */
    if (!is_data) (void)pq_probe_parquet_file(path, &is_data, &ignored);
    return is_data;
}

pq_status pq_entry_locate(const char *root, const pq_entry *entry, pq_arena *arena,
                          pq_hive_path *located, pq_error *err)
{
    *located = (pq_hive_path){.root_length = strlen(root), .size = entry->version.size};
    return pq_arena_printf(arena, &located->path, err, "%s%s", root, entry->path);
}

pq_status pq_refuse_logs_within(const char *root, const pq_tree *tree, pq_error *err)
{
    for (const pq_entry *entry = tree->entries; entry < tree->entries + tree->count; entry++) {
        if (S_ISREG(entry->mode)) continue;
        g_autofree char *path = g_strconcat(root, entry->path, NULL);
        PQ_TRY(pq_refuse_table_log(path, err));
        /* This log only ever gains files, so the directory can still be read without it. */
        if (strcmp(pq_entry_name(entry), "_spark_metadata") == 0)
            return PQ_FAIL(err, PQ_UNSUPPORTED,
                           "%s: lists the files of a Spark stream, and Spark would read no others; "
                           "write to another directory",
                           path);
    }
    return PQ_OK;
}

/* A table's columns change a few at a time, so its files share at least half of them. */
static pq_status compare_columns(const pq_file *first, const pq_file *other, pq_error *err)
{
    const pq_type *ours = first->schema.type, *theirs = other->schema.type;
    pq_arena arena = {.context = first->context};
    size_t *partners, shared = 0;
    pq_status status = pq_type_pair_fields(ours, theirs, &arena, &partners, err);
    for (size_t i = 0; status == PQ_OK && i < theirs->field_count; i++)
        shared += partners[i] != SIZE_MAX;
    pq_arena_free(&arena);
    if (status != PQ_OK || 2 * shared >= PQ_MIN(ours->field_count, theirs->field_count))
        return status;
    return PQ_FAIL(err, PQ_USAGE,
                   "%s and %s have few columns in common, so they are two tables and not one "
                   "dataset; name a file, or give each table a directory",
                   first->name, other->name);
}

/* A file in a partition, or one that a dataset's writer named, is plainly part of a table. */
static bool may_be_table(const char *root, const pq_entry *entry)
{
    return !strchr(entry->path, '=') && !g_str_has_prefix(pq_entry_name(entry), "part-") &&
           pq_entry_is_data(root, entry);
}

/* Compares the file with the first of its directory, or makes it that. */
static pq_status judge_file(pq_context *context, const char *path, GHashTable *firsts,
                            pq_error *err)
{
    pq_file *file;
    pq_status status = pq_file_peek_path(context, path, &file, err);
    /* A damaged file may be replaced. */
    if (status != PQ_OK) return status == PQ_NO_MEMORY || status == PQ_IO ? status : PQ_OK;
    g_autofree char *directory = g_path_get_dirname(path);
    const char *first_path = g_hash_table_lookup(firsts, directory);
    pq_file *first = NULL;
    if (first_path)
        status = pq_file_peek_path(context, first_path, &first, err);
    else
        g_hash_table_insert(firsts, g_steal_pointer(&directory), g_strdup(path));
    if (first_path && status == PQ_OK) {
        status = compare_columns(first, file, err);
        pq_file_close(first);
    }
    pq_file_close(file);
    return status;
}

pq_status pq_refuse_several_tables(pq_context *context, const char *root, const pq_tree *tree,
                                   pq_error *err)
{
    g_autoptr(GHashTable) firsts = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
    for (size_t i = 1; i < tree->count; i++) {
        if (!may_be_table(root, &tree->entries[i])) continue;
        g_autofree char *path = g_strconcat(root, tree->entries[i].path, NULL);
        PQ_TRY(judge_file(context, path, firsts, err));
    }
    return PQ_OK;
}

pq_status pq_open_existing(const char *root, const pq_tree *tree, pq_arena *arena,
                           pq_dataset **dataset, pq_error *err)
{
    pq_hive_path *paths;
    size_t count = 0;
    *dataset = NULL;
    PQ_ARENA_ARRAY(paths, arena, tree->count, err);
    for (const pq_entry *entry = tree->entries; entry < tree->entries + tree->count; entry++)
        if (pq_entry_is_data(root, entry))
            PQ_TRY(pq_entry_locate(root, entry, arena, &paths[count++], err));
    if (!count) return PQ_OK;
    pq_status status = pq_dataset_open_stored(arena->context, paths, count, dataset, err);
    if (status != PQ_OK) *dataset = NULL;
    return status == PQ_BAD_DATA ? PQ_OK : status;
}
