#include "base/output.h"

#include <errno.h>
#include <fcntl.h>
#include <glib.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/uio.h>
#include <unistd.h>

/* The disk is set to work this often, so that the final flush has little left to wait for. */
enum { WRITEBACK_BYTES = 4 << 20, PARTS_AT_ONCE = 256 };

struct pq_output {
    char *name;
    uint64_t size, written_back;
    int fd; /* -1 for a callback, and for a staged file between calls. */
    pq_output_function *write;
    void *user;
    char *draft;  /* A file of ours, to be removed unless it is committed. */
    char *target; /* What the draft is renamed to; NULL for a staged file. */
    bool overwrite;
};

static bool is_standard_output(const char *path)
{
    return strcmp(path, "-") == 0;
}

static pq_status refuse_existing(const char *path, pq_error *err)
{
    return PQ_FAIL(err, PQ_USAGE, "%s: already exists; add --overwrite to replace it", path);
}

pq_status pq_output_check(const char *path, bool overwrite, pq_error *err)
{
    struct stat info;
    if (!*path) return PQ_FAIL(err, PQ_USAGE, "the output's path is empty");
    if (is_standard_output(path) || stat(path, &info) != 0) return PQ_OK;
    if (S_ISDIR(info.st_mode))
        return PQ_FAIL(err, PQ_USAGE, "%s: is a directory; name a file to write", path);
    return S_ISREG(info.st_mode) && !overwrite ? refuse_existing(path, err) : PQ_OK;
}

static pq_status new_output(pq_context *context, const char *name, pq_output **output,
                            pq_error *err)
{
    PQ_NEW(*output, context, 1, err);
    **output = (pq_output){.name = g_strdup(name), .fd = -1};
    return PQ_OK;
}

static pq_status keep_if_opened(pq_status status, pq_output **output)
{
    if (status == PQ_OK) return PQ_OK;
    pq_output_close(*output);
    *output = NULL;
    return status;
}

/* Always the same for one target, so the next run finds it; and short, whatever the target's. */
static char *draft_path(const char *target)
{
    g_autofree char *directory = g_path_get_dirname(target);
    g_autofree char *base = g_path_get_basename(target);
    g_autofree char *digest = g_compute_checksum_for_string(G_CHECKSUM_SHA256, base, -1);
    return g_strdup_printf("%s/.pqfmt-%.16s.tmp", directory, digest);
}

pq_status pq_output_lock(int fd, const char *path, const char *name, bool *held, pq_error *err)
{
    *held = false;
    if (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
        return PQ_FAIL(err, PQ_USAGE, "%s: another process is writing it", name);
    struct stat opened, named;
    *held = fstat(fd, &opened) == 0 && lstat(path, &named) == 0 && opened.st_dev == named.st_dev &&
            opened.st_ino == named.st_ino;
    return PQ_OK;
}

/* A draft is only ever removed or renamed by the holder of its lock. */
static pq_status lock_new_draft(pq_output *output, const char *draft, mode_t mode, pq_error *err)
{
    for (;;) {
        int fd = open(draft, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
        bool is_new = fd >= 0;
        if (!is_new && errno == EEXIST) {
            fd = open(draft, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
            if (fd < 0 && errno == ENOENT) continue;
        }
        if (fd < 0) return PQ_FAIL_ERRNO(err, "%s: cannot create", output->name);

        bool held;
        pq_status status = pq_output_lock(fd, draft, output->name, &held, err);
        if (held) {
            if (is_new) {
                output->fd = fd;
                output->draft = g_strdup(draft);
                return PQ_OK;
            }
            if (unlink(draft) != 0) status = PQ_FAIL_ERRNO(err, "%s: cannot remove", draft);
        }
        close(fd);
        PQ_TRY(status);
    }
}

static pq_status open_output(pq_output *output, const char *path, pq_error *err)
{
    struct stat old;
    bool exists = stat(path, &old) == 0;
    if (is_standard_output(path) || (exists && !S_ISREG(old.st_mode))) {
        output->fd = is_standard_output(path) ? fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0)
                                              : open(path, O_WRONLY | O_CLOEXEC);
        return output->fd < 0 ? PQ_FAIL_ERRNO(err, "%s: cannot open", path) : PQ_OK;
    }

    /* A link stays a link, and a private file stays private. */
    char resolved[PATH_MAX];
    output->target = g_strdup(exists && realpath(path, resolved) ? resolved : path);
    g_autofree char *draft = draft_path(output->target);
    PQ_TRY(lock_new_draft(output, draft, exists ? 0600 : 0666, err));
    if (exists) {
        bool same_group = fchown(output->fd, old.st_uid, old.st_gid) == 0 ||
                          fchown(output->fd, (uid_t)-1, old.st_gid) == 0;
        (void)fchmod(output->fd, old.st_mode & (same_group ? 0777 : 0707));
    }
    return PQ_OK;
}

pq_status pq_output_create(pq_context *context, const char *path, bool overwrite,
                           pq_output **output, pq_error *err)
{
    *output = NULL;
    PQ_TRY(pq_output_check(path, overwrite, err));
    PQ_TRY(new_output(context, path, output, err));
    (*output)->overwrite = overwrite;
    return keep_if_opened(open_output(*output, path, err), output);
}

pq_status pq_output_create_staged(pq_context *context, const char *path, pq_output **output,
                                  pq_error *err)
{
    PQ_TRY(new_output(context, path, output, err));
    int fd = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd < 0) return keep_if_opened(PQ_FAIL_ERRNO(err, "%s: cannot create", path), output);
    close(fd);
    (*output)->draft = g_strdup(path);
    return PQ_OK;
}

pq_status pq_output_create_callback(pq_context *context, const char *name,
                                    pq_output_function *write, void *user, pq_output **output,
                                    pq_error *err)
{
    PQ_TRY(new_output(context, name, output, err));
    (*output)->write = write;
    (*output)->user = user;
    return PQ_OK;
}

static pq_status write_parts(pq_output *output, int fd, const pq_bytes *parts, size_t count,
                             pq_error *err)
{
    size_t done = 0; /* Of the first part. */
    while (count) {
        struct iovec vectors[PARTS_AT_ONCE];
        size_t taken = PQ_MIN(count, (size_t)PARTS_AT_ONCE);
        for (size_t i = 0; i < taken; i++)
            vectors[i] = (struct iovec){(void *)parts[i].data, parts[i].size};
        if (done) vectors[0] = (struct iovec){(void *)(parts->data + done), parts->size - done};

        ssize_t written = writev(fd, vectors, (int)taken);
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return PQ_FAIL_ERRNO(err, "%s: cannot write", output->name);
        output->size += (uint64_t)written;
        for (done += (size_t)written; count && done >= parts->size; parts++, count--)
            done -= parts->size;
    }
    uint64_t dirty = output->size - output->written_back;
    if (output->draft && dirty >= WRITEBACK_BYTES) {
        (void)sync_file_range(fd, (off_t)output->written_back, (off_t)dirty, SYNC_FILE_RANGE_WRITE);
        output->written_back = output->size;
    }
    return PQ_OK;
}

pq_status pq_output_write(pq_output *output, const pq_bytes *parts, size_t count, pq_error *err)
{
    if (output->write) {
        for (size_t i = 0; i < count; i++) {
            if (parts[i].size) PQ_TRY(output->write(output->user, parts[i], err));
            output->size += parts[i].size;
        }
        return PQ_OK;
    }
    if (output->fd >= 0) return write_parts(output, output->fd, parts, count, err);

    int fd = open(output->name, O_WRONLY | O_APPEND | O_CLOEXEC);
    if (fd < 0) return PQ_FAIL_ERRNO(err, "%s: cannot open", output->name);
    pq_status status = write_parts(output, fd, parts, count, err);
    if (close(fd) != 0 && status == PQ_OK)
        return PQ_FAIL_ERRNO(err, "%s: cannot write", output->name);
    return status;
}

uint64_t pq_output_size(const pq_output *output)
{
    return output->size;
}

const char *pq_output_name(const pq_output *output)
{
    return output->name;
}

const char *pq_output_draft(const pq_output *output)
{
    return output->draft;
}

static pq_status rename_draft(const pq_output *output, pq_error *err)
{
    if (!output->overwrite) {
        if (renameat2(AT_FDCWD, output->draft, AT_FDCWD, output->target, RENAME_NOREPLACE) == 0)
            return PQ_OK;
        /* Network file systems lack the flag, so there the check and the rename are two steps. */
        struct stat info;
        if (lstat(output->target, &info) == 0) return refuse_existing(output->name, err);
    }
    if (rename(output->draft, output->target) == 0) return PQ_OK;
    return PQ_FAIL_ERRNO(err, "%s: cannot move the new file into place", output->name);
}

/* Makes the rename last. A directory may be writable yet not readable, or not take a flush. */
static pq_status flush_directory(const pq_output *output, pq_error *err)
{
    g_autofree char *directory = g_path_get_dirname(output->target);
    int fd = open(directory, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (fd < 0) return PQ_OK;
    pq_status status = PQ_OK;
    if (fsync(fd) != 0 && errno != EINVAL)
        status =
            PQ_FAIL_ERRNO(err, "%s: written, but its directory cannot be flushed", output->name);
    close(fd);
    return status;
}

pq_status pq_output_commit(pq_output *output, pq_error *err)
{
    if (output->target) {
        if (fsync(output->fd) != 0) return PQ_FAIL_ERRNO(err, "%s: cannot flush", output->name);
        PQ_TRY(rename_draft(output, err));
    }
    g_free(output->draft);
    output->draft = NULL;
    return output->target ? flush_directory(output, err) : PQ_OK;
}

void pq_output_close(pq_output *output)
{
    if (!output) return;
    if (output->draft) (void)unlink(output->draft);
    if (output->fd >= 0) close(output->fd);
    g_free(output->name);
    g_free(output->draft);
    g_free(output->target);
    pq_free(output);
}
