/* The work directory: making it, locking it and clearing it away. commit.c does the rest. */
#include "layout/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <fts.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/context.h"
#include "dataset/listing.h"
#include "layout/swap.h"

#define LOCK_NAME "/lock"

/* It takes no memory from the context, so it works when that has run out. */
static pq_status remove_tree(const char *root, pq_error *err)
{
    FTS *walk =
        fts_open((char *[]){(char *)root, NULL}, FTS_PHYSICAL | FTS_NOCHDIR | FTS_NOSTAT, NULL);
    if (!walk) return PQ_FAIL_ERRNO(err, "%s: cannot remove", root);
    pq_status status = PQ_OK;
    for (const FTSENT *found; status == PQ_OK && (found = fts_read(walk));) {
        if (found->fts_info == FTS_D)
            (void)chmod(found->fts_path, 0700); /* An old directory may be read-only. */
        else if (remove(found->fts_path) != 0 && errno != ENOENT)
            status = PQ_FAIL_ERRNO(err, "%s: cannot remove", found->fts_path);
    }
    (void)fts_close(walk);
    return status;
}

pq_status pq_staging_reset(pq_staging *staging, pq_error *err)
{
    g_autofree char *swapped = g_strconcat(staging->work, PQ_SWAP_NAME, NULL);
    pq_arena arena = {.context = staging->context};
    pq_status status = pq_swap_settle(staging->work, &arena, err);
    pq_arena_free(&arena);
    PQ_TRY(status);
    PQ_TRY(remove_tree(swapped, err));
    PQ_TRY(remove_tree(staging->staged, err));
    g_autofree char *pieces = g_strconcat(staging->work, PQ_PIECES_NAME, NULL);
    return remove_tree(pieces, err);
}

void pq_staging_unlock(pq_staging *staging)
{
    if (staging->lock < 0) return;
    pq_error ignored; /* The next run tries again. */
    (void)pq_staging_reset(staging, &ignored);
    g_autofree char *lock = g_strconcat(staging->work, LOCK_NAME, NULL);
    (void)unlink(lock);
    (void)rmdir(staging->work);
    close(staging->lock);
    staging->lock = -1;
}

void pq_staging_close(pq_staging *staging)
{
    if (!staging) return;
    pq_staging_unlock(staging);
    pq_read_log_unwatch(&staging->context->read_log);
    g_free(staging->name);
    g_free(staging->live);
    g_free(staging->work);
    g_free(staging->staged);
    pq_arena_free(&staging->arena);
    pq_free(staging);
}

/* The work directory lies beside the whole dataset, even when the output is one of its partitions,
 * so that readers never meet it and all the dataset's writers share its lock. */
static pq_status find_paths(pq_staging *self, pq_error *err)
{
    char resolved[PATH_MAX];
    if (realpath(self->name, resolved)) {
        self->live = g_strdup(resolved);
    } else {
        g_autofree char *base = g_path_get_basename(self->name);
        g_autofree char *trimmed =
            g_strndup(self->name, (size_t)(g_strrstr(self->name, base) - self->name));
        g_autofree char *parent = g_strconcat(trimmed, ".", NULL);
        if (g_mkdir_with_parents(parent, 0777) != 0 || !realpath(parent, resolved))
            return PQ_FAIL_ERRNO(err, "%s: cannot create", self->name);
        self->live = g_build_filename(resolved, base, NULL);
    }
    g_autofree char *dataset = g_strdup(self->live);
    char *slash = strrchr(dataset, '/');
    for (; slash > dataset && strchr(slash, '='); slash = strrchr(dataset, '/')) *slash = 0;
    *slash = 0;
    self->work = g_strdup_printf("%s/.%.200s.pqfmt", dataset, slash + 1);
    self->staged = g_strconcat(self->work, "/new", NULL);
    return PQ_OK;
}

static pq_status refuse_place(const pq_staging *self, pq_error *err)
{
    pq_error_set_errno(err, "%s: cannot prepare the new files beside it, in %s", self->name,
                       self->work);
    pq_error_append(err, "; name a directory inside one that can be written to");
    return PQ_IO;
}

/* The holder removes the lock and its directory as it ends, so each step may find them gone. */
static pq_status take_lock(pq_staging *self, pq_error *err)
{
    g_autofree char *lock = g_strconcat(self->work, LOCK_NAME, NULL);
    for (bool held = false; !held;) {
        if (mkdir(self->work, 0700) != 0 && errno != EEXIST) return refuse_place(self, err);
        if (g_file_test(self->work, G_FILE_TEST_IS_SYMLINK)) {
            errno = ELOOP;
            return refuse_place(self, err);
        }
        int file = open(lock, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);
        if (file < 0 && errno == ENOENT) continue;
        if (file < 0) return refuse_place(self, err);
        pq_status status = pq_output_lock(file, lock, self->name, &held, err);
        if (held)
            self->lock = file;
        else
            close(file);
        PQ_TRY(status);
    }
    return PQ_OK;
}

static pq_status set_up(pq_staging *self, pq_error *err)
{
    PQ_TRY(pq_refuse_logged_table(self->name, err));
    PQ_TRY(find_paths(self, err));
    PQ_TRY(take_lock(self, err));
    self->opened_at = g_get_real_time();
    PQ_TRY(pq_staging_reset(self, err));
    PQ_TRY(pq_tree_scan(self->live, &self->arena, &self->old, err));
    struct stat about;
    if (!self->old.count || !S_ISDIR(self->old.entries->mode) || stat(self->work, &about) != 0 ||
        about.st_dev == self->old.entries->version.device)
        return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE,
                   "%s: is a mount point, which cannot be changed in one step; name a directory "
                   "inside it",
                   self->name);
}

pq_status pq_staging_open(pq_context *context, const char *path, pq_staging **staging,
                          pq_error *err)
{
    PQ_NEW(*staging, context, 1, err);
    **staging = (pq_staging){context, g_strdup(path), .lock = -1, .arena = {.context = context}};
    pq_read_log_watch(&context->read_log);
    pq_status status = set_up(*staging, err);
    if (status == PQ_OK) return PQ_OK;
    pq_staging_close(*staging);
    *staging = NULL;
    return status;
}

pq_status pq_staging_create(pq_staging *staging, const char *path, pq_output **output,
                            pq_error *err)
{
    g_autofree char *staged = g_strconcat(staging->staged, path, NULL);
    *output = NULL;
    PQ_TRY(pq_make_parents(staged, err));
    return pq_output_create_staged(staging->context, staged, output, err);
}
