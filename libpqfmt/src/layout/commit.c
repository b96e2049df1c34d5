/* Publishing what is staged; see staging.h. */
#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/context.h"
#include "layout/staging.h"
#include "layout/swap.h"

/* Past this many, one flush of the whole file system is quicker than one for each. */
enum { SEPARATE_FLUSHES = 64 };

typedef struct {
    pq_staging *staging;
    pq_tree staged, live;
    bool *doomed;    /* For each live entry. */
    char *point;     /* The smallest part that takes in every change. NULL if there is none. */
    pq_buffer known; /* For the journal. */
    pq_arena arena;
} commit;

static bool is_accounted_for(const pq_staging *staging, const pq_entry *entry)
{
    const pq_entry *old = pq_tree_find(&staging->old, entry->path);
    if (S_ISDIR(entry->mode)) return old;
    return (old && !pq_file_version_compare(&old->version, &entry->version)) ||
           pq_read_log_has(&staging->context->read_log, &entry->version);
}

static void take_in(commit *self, const char *path)
{
    if (!self->point) self->point = g_strdup(path);
    while (!pq_path_is_within(path, self->point)) *strrchr(self->point, '/') = 0;
}

static void take_in_parent(commit *self, const char *path)
{
    g_autofree char *parent = g_strndup(path, *path ? (size_t)(strrchr(path, '/') - path) : 0);
    take_in(self, parent);
}

static pq_status find_changes(commit *self, const pq_removal *removal, pq_error *err)
{
    PQ_TRY(pq_tree_scan(self->staging->live, &self->arena, &self->live, err));
    PQ_ARENA_NEW(self->doomed, &self->arena, self->live.count, err);
    for (size_t i = 0; removal->removes && i < self->live.count; i++) {
        const pq_entry *entry = &self->live.entries[i];
        self->doomed[i] =
            is_accounted_for(self->staging, entry) && removal->removes(removal->self, entry);
        if (self->doomed[i] && !S_ISDIR(entry->mode)) take_in_parent(self, entry->path);
    }
    for (size_t i = 0; i < self->staged.count; i++)
        if (!S_ISDIR(self->staged.entries[i].mode)) take_in(self, self->staged.entries[i].path);
    if (!self->live.count) take_in(self, "");
    return removal->confirm ? removal->confirm(removal->self, err) : PQ_OK;
}

/* Widens the point to the first directory on the way to it that does not exist yet. */
static pq_status find_missing(commit *self, bool *is_new, pq_error *err)
{
    for (char *end = self->point;; end = strchrnul(end + 1, '/')) {
        g_autofree char *path = g_strndup(self->point, (size_t)(end - self->point));
        const pq_entry *entry = pq_tree_find(&self->live, path);
        *is_new = !entry;
        if (*is_new) *end = 0;
        if (entry && !S_ISDIR(entry->mode) && !self->doomed[entry - self->live.entries])
            return PQ_FAIL(err, PQ_IO, "%s%s: is in the way of the new files", self->staging->name,
                           path);
        if (!*end) return PQ_OK;
    }
}

static pq_status flush_tree(const commit *self, const char *root, const pq_tree *tree, bool files,
                            pq_error *err)
{
    if (tree->count > SEPARATE_FLUSHES)
        return syncfs(self->staging->lock) == 0 ? PQ_OK
                                                : PQ_FAIL_ERRNO(err, "%s: cannot flush", root);
    for (const pq_entry *entry = tree->entries; entry < tree->entries + tree->count; entry++) {
        g_autofree char *path = g_strconcat(root, entry->path, NULL);
        if (files || S_ISDIR(entry->mode)) PQ_TRY(pq_flush_path(path, err));
    }
    return PQ_OK;
}

static pq_status keep_entry(const pq_entry *entry, const char *from, const char *to, pq_error *err)
{
    PQ_TRY(pq_make_parents(to, err));
    bool kept = S_ISDIR(entry->mode) ? mkdir(to, 0777) == 0 || errno == EEXIST
                                     : link(from, to) == 0 || errno == ENOENT;
    return kept ? PQ_OK : PQ_FAIL_ERRNO(err, "%s: cannot link it among the new files", from);
}

/* The entry's place in the directory that is to replace the point. NULL if it lies elsewhere. */
static char *swap_path(const commit *self, const pq_entry *entry)
{
    if (!pq_path_is_within(entry->path, self->point)) return NULL;
    return g_strconcat(self->staging->work, PQ_SWAP_NAME, entry->path + strlen(self->point), NULL);
}

static pq_status link_kept(commit *self, pq_error *err)
{
    for (size_t i = 0; i < self->live.count; i++) {
        const pq_entry *entry = &self->live.entries[i];
        g_autofree char *from = g_strconcat(self->staging->live, entry->path, NULL);
        g_autofree char *to = swap_path(self, entry);
        if (!to) continue;
        if (!self->doomed[i]) PQ_TRY(keep_entry(entry, from, to, err));
        if (!S_ISDIR(entry->mode))
            PQ_TRY(pq_buffer_append(&self->known, &entry->version, sizeof entry->version, err));
    }
    /* A private directory stays private. */
    for (size_t i = 0; i < self->live.count; i++) {
        const pq_entry *entry = &self->live.entries[i];
        g_autofree char *to = S_ISDIR(entry->mode) ? swap_path(self, entry) : NULL;
        if (!to) continue;
        bool same_group =
            chown(to, entry->owner, entry->group) == 0 || chown(to, (uid_t)-1, entry->group) == 0;
        (void)chmod(to, entry->mode & (same_group ? 07777 : 07707));
    }
    return PQ_OK;
}

/* A file that another program removed or renamed after we linked it must not come back. */
static void unlink_departed(const commit *self)
{
    for (size_t i = 0; i < self->live.count; i++) {
        const pq_entry *entry = &self->live.entries[i];
        g_autofree char *old =
            self->doomed[i] || S_ISDIR(entry->mode) ? NULL : swap_path(self, entry);
        struct stat about;
        if (!old || lstat(old, &about) == 0 || errno != ENOENT) continue;
        g_autofree char *ours = g_strconcat(self->staging->live, entry->path, NULL);
        if (lstat(ours, &about) == 0 && about.st_ino == entry->version.inode) (void)unlink(ours);
    }
}

static pq_status exchange(commit *self, const char *staged, const char *live, pq_error *err)
{
    const char *work = self->staging->work;
    g_autofree char *swap = g_strconcat(work, PQ_SWAP_NAME, NULL);
    if (g_mkdir_with_parents(staged, 0777) != 0 || rename(staged, swap) != 0)
        return PQ_FAIL_ERRNO(err, "%s: cannot create", swap);
    PQ_TRY(link_kept(self, err));
    pq_tree linked;
    PQ_TRY(pq_tree_scan(swap, &self->arena, &linked, err));
    PQ_TRY(flush_tree(self, swap, &linked, false, err));
    PQ_TRY(pq_check_cancelled(self->staging->context, err));
    PQ_TRY(pq_swap(work, live + (strrchr(work, '/') - work), pq_buffer_bytes(&self->known), err));
    unlink_departed(self);
    return PQ_OK;
}

static pq_status publish(commit *self, const pq_removal *removal, pq_error *err)
{
    pq_staging *staging = self->staging;
    if (mkdir(staging->staged, 0777) != 0 && errno != EEXIST)
        return PQ_FAIL_ERRNO(err, "%s: cannot create", staging->staged);
    PQ_TRY(pq_tree_scan(staging->staged, &self->arena, &self->staged, err));
    PQ_TRY(flush_tree(self, staging->staged, &self->staged, true, err));
    PQ_TRY(pq_check_cancelled(staging->context, err));
    PQ_TRY(find_changes(self, removal, err));
    if (!self->point) return PQ_OK;

    bool is_new;
    PQ_TRY(find_missing(self, &is_new, err));
    g_autofree char *staged = g_strconcat(staging->staged, self->point, NULL);
    g_autofree char *live = g_strconcat(staging->live, self->point, NULL);
    if (!is_new)
        PQ_TRY(exchange(self, staged, live, err));
    else if (rename(staged, live) != 0)
        return PQ_FAIL_ERRNO(err, "%s: cannot move the new files into place", staging->name);

    /* Until the change is on disk, the old files are all that a power cut would leave. */
    g_autofree char *parent = g_path_get_dirname(live);
    pq_status status = pq_flush_path(parent, err);
    if (status == PQ_OK) status = pq_swap_settle(staging->work, &self->arena, err);
    if (status != PQ_OK) pq_error_prefix(err, "%s was written, but", staging->name);
    return status;
}

pq_status pq_staging_commit(pq_staging *staging, const pq_removal *removal, pq_error *err)
{
    commit self = {staging, .known = {.context = staging->context},
                   .arena = {.context = staging->context}};
    pq_status status = publish(&self, removal, err);
    g_free(self.point);
    pq_buffer_free(&self.known);
    pq_arena_free(&self.arena);
    pq_staging_unlock(staging);
    return status;
}
