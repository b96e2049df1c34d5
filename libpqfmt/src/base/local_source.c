/* Sources over memory and files. Files are read, not mapped, so that one that shrinks is an
 * error rather than a signal. */
#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/context.h"
#include "base/source.h"

static pq_status read_memory(void *user, const pq_read_request *requests, size_t count,
                             pq_error *err)
{
    (void)err;
    for (size_t i = 0; i < count; i++)
        if (requests[i].size)
            memcpy(requests[i].into, (const uint8_t *)user + requests[i].offset, requests[i].size);
    return PQ_OK;
}

pq_status pq_source_open_memory(pq_context *context, const char *name, pq_bytes bytes,
                                pq_source **source, pq_error *err)
{
    static const pq_source_callbacks callbacks = {.read = read_memory};
    return pq_source_open_callbacks(context, name, bytes.size, &callbacks, (void *)bytes.data,
                                    source, err);
}

typedef struct {
    int descriptor;
    uint64_t start; /* Standard input may have been read from already. */
} open_file;

static pq_status read_file(void *user, const pq_read_request *requests, size_t count, pq_error *err)
{
    const open_file *file = user;
    for (const pq_read_request *request = requests; request < requests + count; request++) {
        for (size_t done = 0; done < request->size;) {
            ssize_t got =
                pread(file->descriptor, (uint8_t *)request->into + done, request->size - done,
                      (off_t)(file->start + request->offset + done));
            if (got == 0) return PQ_FAIL(err, PQ_IO, "the file shrank while it was being read");
            if (got < 0 && errno != EINTR) return PQ_FAIL_ERRNO(err, "cannot read");
            if (got > 0) done += (size_t)got;
        }
    }
    return PQ_OK;
}

static void close_file(void *user)
{
    open_file *file = user;
    close(file->descriptor);
    pq_free(file);
}

/* On success the source owns the descriptor. */
static pq_status open_regular(pq_context *context, const char *name, int descriptor, off_t size,
                              pq_source **source, pq_error *err)
{
    static const pq_source_callbacks callbacks = {.read = read_file, .close = close_file};
    off_t start = lseek(descriptor, 0, SEEK_CUR);
    if (start < 0) return PQ_FAIL_ERRNO(err, "%s: cannot read", name);
    open_file *file;
    PQ_NEW(file, context, 1, err);
    *file = (open_file){descriptor, (uint64_t)start};
    pq_status status = pq_source_open_callbacks(context, name, (uint64_t)PQ_MAX(size - start, 0),
                                                &callbacks, file, source, err);
    if (status != PQ_OK) pq_free(file);
    return status;
}

static pq_status open_path(pq_context *context, const char *path, bool is_input, pq_source **source,
                           pq_error *err)
{
    *source = NULL;
    bool standard = strcmp(path, "-") == 0;
    const char *name = standard ? "standard input" : path;
    int descriptor =
        standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0) return PQ_FAIL_ERRNO(err, "%s: cannot open", name);

    struct stat about;
    pq_status status;
    if (fstat(descriptor, &about) != 0) {
        status = PQ_FAIL_ERRNO(err, "%s: cannot open", name);
    } else if (S_ISDIR(about.st_mode)) {
        status = PQ_FAIL(err, PQ_USAGE, "%s is a directory, but one file is needed here", name);
    } else if (S_ISREG(about.st_mode)) {
        status = is_input ? pq_read_log_add(&context->read_log, &about, err) : PQ_OK;
        if (status == PQ_OK)
            status = open_regular(context, name, descriptor, about.st_size, source, err);
        if (status == PQ_OK) return PQ_OK;
    } else {
        status = pq_source_open_pipe(context, name, descriptor, source, err);
    }
    close(descriptor);
    return status;
}

pq_status pq_source_open_path(pq_context *context, const char *path, pq_source **source,
                              pq_error *err)
{
    return open_path(context, path, true, source, err);
}

pq_status pq_source_peek_path(pq_context *context, const char *path, pq_source **source,
                              pq_error *err)
{
    return open_path(context, path, false, source, err);
}
