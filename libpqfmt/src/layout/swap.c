#include "layout/swap.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define JOURNAL_NAME "/journal"

typedef struct {
    uint64_t new_inode; /* The swap took place if the live directory has it. */
    char live[PATH_MAX];
    pq_file_version known[];
} journal;

pq_status pq_flush_path(const char *path, pq_error *err)
{
    int file = open(path, O_RDONLY | O_CLOEXEC);
    bool flushed = file >= 0 && (fsync(file) == 0 || errno == EINVAL);
    pq_status status = flushed ? PQ_OK : PQ_FAIL_ERRNO(err, "%s: cannot flush", path);
    if (file >= 0) close(file);
    return status;
}

static pq_status write_journal(const char *work, const journal *head, pq_bytes known, pq_error *err)
{
    g_autofree char *path = g_strconcat(work, JOURNAL_NAME, NULL);
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(head, sizeof *head, 1, file) == 1 &&
                   (!known.size || fwrite(known.data, known.size, 1, file) == 1);
    if (!file || fclose(file) != 0 || !written) return PQ_FAIL_ERRNO(err, "%s: cannot write", path);
    PQ_TRY(pq_flush_path(path, err));
    return pq_flush_path(work, err);
}

static char *beside(const char *work, const char *live)
{
    g_autofree char *parent = g_path_get_dirname(work);
    return g_build_filename(parent, live, NULL);
}

pq_status pq_swap(const char *work, const char *live, pq_bytes known, pq_error *err)
{
    g_autofree char *from = g_strconcat(work, PQ_SWAP_NAME, NULL);
    g_autofree char *to = beside(work, live);
    struct stat about;
    if (lstat(from, &about) != 0) return PQ_FAIL_ERRNO(err, "%s: cannot open", from);
    journal head = {.new_inode = about.st_ino};
    g_strlcpy(head.live, live, sizeof head.live);
    PQ_TRY(write_journal(work, &head, known, err));
    if (renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_EXCHANGE) == 0) return PQ_OK;
    if (errno != EINVAL) return PQ_FAIL_ERRNO(err, "%s: cannot move the new files into place", to);
    return PQ_FAIL(err, PQ_IO,
                   "%s: this file system cannot replace a directory in one step, so it was left as "
                   "it is; write to a new directory",
                   to);
}

typedef struct {
    journal *head; /* NULL without a whole one. */
    size_t count;
} known_files;

static pq_status read_journal(const char *path, pq_arena *arena, known_files *known, pq_error *err)
{
    *known = (known_files){0};
    struct stat about;
    if (lstat(path, &about) != 0)
        return errno == ENOENT ? PQ_OK : PQ_FAIL_ERRNO(err, "%s: cannot read", path);
    size_t size = (size_t)about.st_size;
    if (size < sizeof(journal)) return PQ_OK;
    journal *head = pq_arena_alloc(arena, 1, size, err);
    if (!head) return PQ_NO_MEMORY;
    FILE *file = fopen(path, "re");
    pq_status status = file && fread(head, size, 1, file) == 1
                           ? PQ_OK
                           : PQ_FAIL_ERRNO(err, "%s: cannot read", path);
    if (file) (void)fclose(file);
    PQ_TRY(status);
    head->live[sizeof head->live - 1] = 0;
    *known = (known_files){head, (size - sizeof *head) / sizeof *head->known};
    qsort(head->known, known->count, sizeof *head->known, pq_file_version_compare);
    return PQ_OK;
}

static bool is_known(const known_files *known, pq_file_version version)
{
    return bsearch(&version, known->head->known, known->count, sizeof version,
                   pq_file_version_compare);
}

/* It takes the place of a link that we made to an older file of its name, but of nothing else. */
static pq_status move_across(const known_files *known, const char *from, const char *to,
                             pq_error *err)
{
    struct stat taken;
    if (lstat(to, &taken) == 0 && !is_known(known, pq_file_version_of(&taken))) return PQ_OK;
    PQ_TRY(pq_make_parents(to, err));
    if (rename(from, to) == 0 || errno == ENOENT) return PQ_OK;
    return PQ_FAIL_ERRNO(err, "%s: cannot move it to %s", from, to);
}

static pq_status move_strays(const char *work, const known_files *known, pq_arena *arena,
                             pq_error *err)
{
    g_autofree char *old = g_strconcat(work, PQ_SWAP_NAME, NULL);
    g_autofree char *live = beside(work, known->head->live);
    struct stat about;
    if (lstat(live, &about) != 0)
        return errno == ENOENT ? PQ_OK : PQ_FAIL_ERRNO(err, "%s: cannot open", live);
    if (about.st_ino != known->head->new_inode) return PQ_OK;
    pq_tree tree;
    PQ_TRY(pq_tree_scan(old, arena, &tree, err));
    for (const pq_entry *entry = tree.entries; entry < tree.entries + tree.count; entry++) {
        if (S_ISDIR(entry->mode) || is_known(known, entry->version)) continue;
        g_autofree char *from = g_strconcat(old, entry->path, NULL);
        g_autofree char *to = g_strconcat(live, entry->path, NULL);
        PQ_TRY(move_across(known, from, to, err));
    }
    return PQ_OK;
}

pq_status pq_swap_settle(const char *work, pq_arena *arena, pq_error *err)
{
    g_autofree char *path = g_strconcat(work, JOURNAL_NAME, NULL);
    known_files known;
    PQ_TRY(read_journal(path, arena, &known, err));
    if (known.head) PQ_TRY(move_strays(work, &known, arena, err));
    return unlink(path) == 0 || errno == ENOENT ? PQ_OK
                                                : PQ_FAIL_ERRNO(err, "%s: cannot remove", path);
}
