#include "base/temp_file.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/context.h"

static pq_status fail(const pq_context *context, const char *action, pq_error *err)
{
    pq_error_set_errno(err, "%s: cannot %s a temporary file", context->temp_dir, action);
    pq_error_append(err, "; name another --temp-dir, or raise --memory-limit");
    return PQ_IO;
}

static pq_status open_file(pq_context *context, pq_error *err)
{
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/.pqfmt-XXXXXX", context->temp_dir);
    context->temp_file.descriptor = mkostemp(path, O_CLOEXEC);
    if (context->temp_file.descriptor < 0) return fail(context, "make", err);
    (void)unlink(path);
    return PQ_OK;
}

static size_t extents_for(size_t size)
{
    return (size + PQ_EXTENT - 1) / PQ_EXTENT;
}

static pq_status take_extents(pq_context *context, size_t count, uint64_t *offset, pq_error *err)
{
    pq_temp_file *file = &context->temp_file;
    if (count == 1 && file->unused.size) {
        file->unused.size -= sizeof *offset;
        *offset = pq_load64(file->unused.data + file->unused.size);
    } else {
        /* Asks for room in steps that double, and so does not copy the list for each extent. */
        size_t room = sizeof *offset << pq_bit_width(file->extents + count);
        PQ_TRY(pq_buffer_reserve(&file->unused, room - file->unused.size, err));
        if (!file->lent) PQ_TRY(open_file(context, err));
        *offset = file->extents * PQ_EXTENT;
        file->extents += count;
    }
    file->lent += count;
    return PQ_OK;
}

pq_status pq_temp_take(pq_context *context, size_t size, uint64_t *offset, pq_error *err)
{
    pq_temp_file *file = &context->temp_file;
    pthread_mutex_lock(&file->lock);
    pq_status status = take_extents(context, extents_for(size), offset, err);
    if (!file->lent) pq_buffer_free(&file->unused);
    pthread_mutex_unlock(&file->lock);
    return status;
}

void pq_temp_give_back(pq_context *context, size_t size, uint64_t offset)
{
    pq_temp_file *file = &context->temp_file;
    pthread_mutex_lock(&file->lock);
    for (size_t i = 0; i < extents_for(size); i++, file->lent--) {
        pq_store64(file->unused.data + file->unused.size, offset + i * PQ_EXTENT);
        file->unused.size += sizeof offset;
    }
    if (!file->lent) {
        close(file->descriptor);
        pq_buffer_free(&file->unused);
        file->extents = 0;
    }
    pthread_mutex_unlock(&file->lock);
}

static pq_status transfer(const pq_context *context, bool writing, uint64_t offset, size_t size,
                          uint8_t *bytes, pq_error *err)
{
    int file = context->temp_file.descriptor;
    for (size_t done = 0; done < size;) {
        ssize_t moved = writing ? pwrite(file, bytes + done, size - done, (off_t)(offset + done))
                                : pread(file, bytes + done, size - done, (off_t)(offset + done));
        if (moved < 0 && errno == EINTR) continue;
        if (moved == 0) errno = EIO;
        if (moved <= 0) return fail(context, writing ? "write" : "read", err);
        done += (size_t)moved;
    }
    return PQ_OK;
}

pq_status pq_temp_write(const pq_context *context, uint64_t offset, pq_bytes bytes, pq_error *err)
{
    return transfer(context, true, offset, bytes.size, (uint8_t *)bytes.data, err);
}

pq_status pq_temp_read(const pq_context *context, uint64_t offset, size_t size, void *into,
                       pq_error *err)
{
    return transfer(context, false, offset, size, into, err);
}
