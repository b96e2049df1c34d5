/* Finds the files that paths stand for. */
#include <errno.h>
#include <fnmatch.h>
#include <fts.h>
#include <glib.h>
#include <sys/stat.h>

#include "base/context.h"
#include "dataset/hive.h"
#include "dataset/logged_table.h"

typedef struct {
    pq_arena *arena;
    pq_buffer files; /* Of pq_hive_path. */
    /* A shell turns a glob into several paths, which must then be read as the glob would be. */
    bool has_several_paths;
    size_t shared_length; /* Of the directory that all paths start with. */
    char *cleared;        /* The last directory that was found to lie in no logged table. */
} file_list;

bool pq_name_is_hidden(const char *name)
{
    return name[0] == '.' || (name[0] == '_' && !strchr(name, '='));
}

static pq_status add_file(file_list *list, const char *path, size_t root_length, off_t size,
                          pq_error *err)
{
    pq_bytes copy;
    PQ_TRY(pq_arena_copy(list->arena, pq_bytes_of(path), &copy, err));
    pq_hive_path file = {(const char *)copy.data, PQ_MIN(root_length, list->shared_length),
                         (uint64_t)size};
    return pq_buffer_append(&list->files, &file, sizeof file, err);
}

typedef enum { NO_MATCH, MATCH_BELOW, MATCH } glob_match;

/* Matches a path's names against a pattern's, where ** stands for any number of them. What lies in
 * a matching directory matches too. */
static glob_match match_names(char *const *pattern, char *const *names)
{
    while (pattern[0] && !pattern[0][0]) pattern++;
    if (!pattern[0]) return MATCH;
    if (!names[0]) return MATCH_BELOW;
    if (strcmp(pattern[0], "**") != 0)
        return fnmatch(pattern[0], names[0], 0) == 0 ? match_names(pattern + 1, names + 1)
                                                     : NO_MATCH;
    for (; names[0]; names++)
        if (match_names(pattern + 1, names) == MATCH) return MATCH;
    return MATCH_BELOW;
}

static glob_match match_path(char *const *pattern, const char *path)
{
    char **names = g_strsplit(path + (path[0] == '/'), "/", 0);
    glob_match match = match_names(pattern, names);
    g_strfreev(names);
    return match;
}

static pq_status visit(file_list *list, FTS *tree, FTSENT *entry, size_t root_length,
                       char *const *pattern, pq_error *err)
{
    if (entry->fts_level > FTS_ROOTLEVEL) {
        if (entry->fts_info == FTS_D) PQ_TRY(pq_refuse_table_log(entry->fts_path, err));
        glob_match match = match_path(pattern, entry->fts_path + root_length);
        bool is_directory = entry->fts_info != FTS_F && entry->fts_info != FTS_SLNONE;
        if (pq_name_is_hidden(entry->fts_name) || match < (is_directory ? MATCH_BELOW : MATCH)) {
            fts_set(tree, entry, FTS_SKIP);
            return PQ_OK;
        }
    }
    switch (entry->fts_info) {
    case FTS_F: return add_file(list, entry->fts_path, root_length, entry->fts_statp->st_size, err);
    case FTS_DC:
        return PQ_FAIL(err, PQ_IO, "%s: a link leads back to a directory above it",
                       entry->fts_path);
    case FTS_SLNONE: return PQ_FAIL(err, PQ_IO, "%s: the link leads nowhere", entry->fts_path);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        errno = entry->fts_errno;
        return PQ_FAIL_ERRNO(err, "%s: cannot list", entry->fts_path);
    default: return PQ_OK;
    }
}

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

static pq_status walk(file_list *list, FTS *tree, const char *root, char *const *pattern,
                      pq_error *err)
{
    for (;;) {
        PQ_TRY(pq_check_cancelled(list->arena->context, err));
        errno = 0;
        FTSENT *entry = fts_read(tree);
        if (!entry) return errno ? PQ_FAIL_ERRNO(err, "%s: cannot list", root) : PQ_OK;
        PQ_TRY(visit(list, tree, entry, strlen(root), pattern, err));
    }
}

static pq_status add_directory(file_list *list, const char *root, char *const *pattern,
                               pq_error *err)
{
    PQ_TRY(pq_refuse_logged_table(root, err));
    FTS *tree = fts_open((char *[]){(char *)root, NULL}, FTS_LOGICAL | FTS_NOCHDIR, compare_names);
    if (!tree) return PQ_FAIL_ERRNO(err, "%s: cannot list", root);
    pq_status status = walk(list, tree, root, pattern, err);
    fts_close(tree);
    return status;
}

static pq_status add_glob(file_list *list, const char *pattern, pq_error *err)
{
    /* The walk starts at the last directory before a wildcard. */
    size_t root_length = strcspn(pattern, PQ_WILDCARDS), before = list->files.size;
    while (root_length && pattern[root_length - 1] != '/') root_length--;
    const char *root;
    PQ_TRY(pq_arena_printf(list->arena, &root, err, "%.*s", (int)root_length, pattern));
    if (!root_length) root = "./";
    if (g_file_test(root, G_FILE_TEST_IS_DIR)) {
        char **parts = g_strsplit(pattern + root_length, "/", 0);
        pq_status status = add_directory(list, root, parts, err);
        g_strfreev(parts);
        PQ_TRY(status);
    }
    if (list->files.size > before) return PQ_OK;
    return PQ_FAIL(err, PQ_IO, "%s: no file matches this pattern", pattern);
}

static pq_status add_named_file(file_list *list, const char *path, const struct stat *about,
                                pq_error *err)
{
    g_autofree char *directory = g_path_get_dirname(path);
    if (list->has_several_paths && g_strcmp0(directory, list->cleared) != 0) {
        PQ_TRY(pq_refuse_logged_table(directory, err));
        g_free(list->cleared);
        list->cleared = g_steal_pointer(&directory);
    }
    return add_file(list, path, strlen(path), about->st_size, err);
}

static pq_status add_path(file_list *list, const char *path, pq_error *err)
{
    struct stat about;
    if (strcmp(path, "-") == 0) return add_file(list, path, strlen(path), 0, err);
    if (stat(path, &about) != 0) {
        if (strstr(path, "://"))
            return PQ_FAIL(err, PQ_UNSUPPORTED,
                           "a URL is read by the Python package: use `python -m pqfmt "
                           "query|inspect`, and name the table with -t NAME=URL");
        if (strpbrk(path, PQ_WILDCARDS)) return add_glob(list, path, err);
        return PQ_FAIL_ERRNO(err, "%s: cannot open", path);
    }
    if (!S_ISDIR(about.st_mode)) return add_named_file(list, path, &about, err);
    return add_directory(list, path, (char *[]){NULL}, err);
}

static size_t shared_directory_length(const char *const *paths, size_t count)
{
    size_t length = 0;
    for (size_t at = 0; paths[0][at]; at++) {
        for (size_t i = 1; i < count; i++)
            if (paths[i][at] != paths[0][at]) return length;
        if (paths[0][at] == '/') length = at + 1;
    }
    return length;
}

pq_status pq_list_files(const char *const *paths, size_t path_count, pq_arena *arena,
                        pq_listing *listing, pq_error *err)
{
    file_list list = {arena, {.context = arena->context}, .has_several_paths = path_count > 1};
    list.shared_length = path_count > 1 ? shared_directory_length(paths, path_count) : SIZE_MAX;
    pq_status status = PQ_OK;
    for (size_t i = 0; i < path_count && status == PQ_OK; i++)
        status = add_path(&list, paths[i], err);
    if (status == PQ_OK)
        status = pq_hive_parse((const pq_hive_path *)list.files.data,
                               list.files.size / sizeof(pq_hive_path), arena, listing, err);
    pq_buffer_free(&list.files);
    g_free(list.cleared);
    return status;
}
