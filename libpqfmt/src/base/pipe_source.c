/* A pipe can be read only once and in order, so it is copied: whole extents go to the temporary
 * file, and the rest stays in memory. */
#include <errno.h>
#include <unistd.h>

#include "base/context.h"
#include "base/source.h"

enum { READ_SIZE = 64 << 10 };

typedef struct {
    pq_buffer extents; /* Their offsets in the temporary file. */
    pq_buffer tail;
} copy;

static size_t extent_count(const copy *self)
{
    return self->extents.size / sizeof(uint64_t);
}

static uint64_t extent_offset(const copy *self, size_t index)
{
    return pq_load64(self->extents.data + index * sizeof(uint64_t));
}

static pq_status read_copy(void *user, const pq_read_request *requests, size_t count, pq_error *err)
{
    const copy *self = user;
    for (const pq_read_request *request = requests; request < requests + count; request++) {
        for (size_t done = 0, size; done < request->size; done += size) {
            size_t extent = (request->offset + done) / PQ_EXTENT;
            size_t start = (request->offset + done) % PQ_EXTENT;
            uint8_t *into = (uint8_t *)request->into + done;
            size = PQ_MIN(request->size - done, PQ_EXTENT - start);
            if (extent == extent_count(self))
                memcpy(into, self->tail.data + start, size);
            else
                PQ_TRY(pq_temp_read(self->tail.context, extent_offset(self, extent) + start, size,
                                    into, err));
        }
    }
    return PQ_OK;
}

static void free_copy(void *user)
{
    copy *self = user;
    for (size_t i = 0; i < extent_count(self); i++)
        pq_temp_give_back(self->tail.context, PQ_EXTENT, extent_offset(self, i));
    pq_buffer_free(&self->extents);
    pq_buffer_free(&self->tail);
    pq_free(self);
}

static pq_status store_tail(copy *self, pq_error *err)
{
    uint64_t offset;
    PQ_TRY(pq_buffer_reserve(&self->extents, sizeof offset, err));
    PQ_TRY(pq_temp_take(self->tail.context, PQ_EXTENT, &offset, err));
    PQ_TRY(pq_buffer_append(&self->extents, &offset, sizeof offset, err));
    self->tail.size = 0;
    return pq_temp_write(self->tail.context, offset, (pq_bytes){self->tail.data, PQ_EXTENT}, err);
}

static pq_status read_to_end(const char *name, int descriptor, copy *self, pq_error *err)
{
    pq_buffer *tail = &self->tail;
    for (;;) {
        if (tail->size == PQ_EXTENT) PQ_TRY(store_tail(self, err));
        size_t wanted = PQ_MIN((size_t)READ_SIZE, PQ_EXTENT - tail->size);
        PQ_TRY(pq_check_cancelled(tail->context, err));
        PQ_TRY(pq_buffer_reserve(tail, wanted, err));
        ssize_t got = read(descriptor, tail->data + tail->size, wanted);
        if (got == 0) return PQ_OK;
        if (got < 0 && errno != EINTR) return PQ_FAIL_ERRNO(err, "%s: cannot read", name);
        if (got > 0) tail->size += (size_t)got;
    }
}

pq_status pq_source_open_pipe(pq_context *context, const char *name, int descriptor,
                              pq_source **source, pq_error *err)
{
    static const pq_source_callbacks callbacks = {.read = read_copy, .close = free_copy};
    copy *self;
    PQ_NEW(self, context, 1, err);
    self->extents.context = self->tail.context = context;
    pq_status status = read_to_end(name, descriptor, self, err);
    if (status == PQ_OK)
        status = pq_source_open_callbacks(
            context, name, (uint64_t)extent_count(self) * PQ_EXTENT + self->tail.size, &callbacks,
            self, source, err);
    if (status != PQ_OK) free_copy(self);
    return status;
}
