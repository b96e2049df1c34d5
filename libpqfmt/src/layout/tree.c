#include "layout/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glib.h>
#include <stdlib.h>
#include <unistd.h>

#include "dataset/listing.h"

static pq_status read_entries(FTS *walk, size_t root_length, pq_arena *arena, pq_buffer *entries,
                              pq_error *err)
{
    for (const FTSENT *found; (errno = 0, found = fts_read(walk));) {
        bool failed =
            found->fts_info == FTS_NS || found->fts_info == FTS_DNR || found->fts_info == FTS_ERR;
        if (found->fts_info == FTS_DP || (failed && found->fts_errno == ENOENT)) continue;
        errno = found->fts_errno;
        if (failed) return PQ_FAIL_ERRNO(err, "%s: cannot list", found->fts_path);
        const struct stat *about = found->fts_statp;
        pq_entry entry = {NULL, pq_file_version_of(about), about->st_mode, about->st_uid,
                          about->st_gid};
        PQ_TRY(pq_arena_printf(arena, &entry.path, err, "%s", found->fts_path + root_length));
        PQ_TRY(pq_buffer_append(entries, &entry, sizeof entry, err));
    }
    return errno ? PQ_FAIL_ERRNO(err, "cannot list a directory") : PQ_OK;
}

static int compare_entries(const void *a, const void *b)
{
    return strcmp(((const pq_entry *)a)->path, ((const pq_entry *)b)->path);
}

pq_status pq_tree_scan(const char *root, pq_arena *arena, pq_tree *tree, pq_error *err)
{
    *tree = (pq_tree){0};
    FTS *walk = fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR, NULL);
    if (!walk) return PQ_FAIL_ERRNO(err, "%s: cannot list", root);
    pq_buffer entries = {.context = arena->context};
    pq_bytes copy;
    pq_status status = read_entries(walk, strlen(root), arena, &entries, err);
    (void)fts_close(walk);
    if (status == PQ_OK) status = pq_arena_copy(arena, pq_buffer_bytes(&entries), &copy, err);
    pq_buffer_free(&entries);
    PQ_TRY(status);
    *tree = (pq_tree){(pq_entry *)copy.data, copy.size / sizeof(pq_entry)};
    qsort(tree->entries, tree->count, sizeof(pq_entry), compare_entries);
    return PQ_OK;
}

const pq_entry *pq_tree_find(const pq_tree *tree, const char *path)
{
    return bsearch(&(pq_entry){.path = path}, tree->entries, tree->count, sizeof(pq_entry),
                   compare_entries);
}

const char *pq_entry_name(const pq_entry *entry)
{
    return *entry->path ? strrchr(entry->path, '/') + 1 : "";
}

bool pq_entry_is_hidden(const pq_entry *entry)
{
    for (const char *slash = entry->path; *slash; slash = strchrnul(slash + 1, '/')) {
        g_autofree char *name = g_strndup(slash + 1, strcspn(slash + 1, "/"));
        if (pq_name_is_hidden(name)) return true;
    }
    return false;
}

bool pq_path_is_within(const char *path, const char *directory)
{
    size_t length = strlen(directory);
    return strncmp(path, directory, length) == 0 && (!path[length] || path[length] == '/');
}

pq_status pq_make_parents(const char *path, pq_error *err)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0777) == 0) return PQ_OK;
    return PQ_FAIL_ERRNO(err, "%s: cannot make the directory", directory);
}

pq_status pq_probe_parquet_file(const char *path, bool *is_parquet, pq_error *err)
{
    *is_parquet = false;
    /* Opening a pipe, even briefly, would disturb whoever writes to it. */
    struct stat about;
    if (stat(path, &about) != 0 || !S_ISREG(about.st_mode) || about.st_size <= 8) return PQ_OK;
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0 && (errno == EACCES || errno == ENOENT)) return PQ_OK;
    if (file < 0) return PQ_FAIL_ERRNO(err, "%s: cannot open", path);
    char end[4] = {0};
    pq_status status = PQ_OK;
    if (pread(file, end, 4, about.st_size - 4) < 0)
        status = PQ_FAIL_ERRNO(err, "%s: cannot read", path);
    close(file);
    *is_parquet = memcmp(end, "PAR1", 4) == 0;
    return status;
}
