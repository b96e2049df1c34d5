#include "base/source.h"

#include <inttypes.h>
#include <stdatomic.h>

struct pq_source {
    pq_context *context;
    atomic_size_t references;
    uint64_t size;
    _Atomic uint64_t bytes_read;
    pq_source_callbacks callbacks;
    void *user;
    char name[];
};

pq_status pq_source_open_callbacks(pq_context *context, const char *name, uint64_t size,
                                   const pq_source_callbacks *callbacks, void *user,
                                   pq_source **source, pq_error *err)
{
    size_t name_size = strlen(name) + 1;
    *source = pq_alloc(context, 1, sizeof **source + name_size, err);
    if (!*source) return PQ_NO_MEMORY;
    **source = (pq_source){
        .context = context, .references = 1, .size = size, .callbacks = *callbacks, .user = user};
    memcpy((*source)->name, name, name_size);
    return PQ_OK;
}

pq_source *pq_source_retain(pq_source *source)
{
    source->references++;
    return source;
}

void pq_source_release(pq_source *source)
{
    if (!source || --source->references) return;
    if (source->callbacks.close) source->callbacks.close(source->user);
    pq_free(source);
}

pq_context *pq_source_context(const pq_source *source)
{
    return source->context;
}

bool pq_source_is_remote(const pq_source *source)
{
    return source->callbacks.is_remote;
}

const char *pq_source_name(const pq_source *source)
{
    return source->name;
}

uint64_t pq_source_size(const pq_source *source)
{
    return source->size;
}

uint64_t pq_source_bytes_read(const pq_source *source)
{
    return source->bytes_read;
}

pq_status pq_source_check_range(const pq_source *source, uint64_t offset, uint64_t size,
                                pq_error *err)
{
    if (offset <= source->size && size <= source->size - offset) return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA,
                   "%" PRId64 " bytes at offset %" PRId64
                   " lie outside the file, which has %" PRIu64 " bytes",
                   (int64_t)size, (int64_t)offset, source->size);
}

pq_status pq_source_read_ranges(pq_source *source, const pq_read_request *requests, size_t count,
                                pq_error *err)
{
    uint64_t total = 0;
    for (size_t i = 0; i < count; i++) {
        PQ_TRY(pq_source_check_range(source, requests[i].offset, requests[i].size, err));
        total += requests[i].size;
    }
    if (!total) return PQ_OK;
    source->bytes_read += total;

    /* A caller's callback may fail without a word. */
    err->message[0] = 0;
    pq_status status = source->callbacks.read(source->user, requests, count, err);
    if (status == PQ_OK) return PQ_OK;
    return PQ_FAIL(err, status, "%s", err->message[0] ? err->message : "the read callback failed");
}

pq_status pq_source_read(pq_source *source, uint64_t offset, size_t size, void *into, pq_error *err)
{
    return pq_source_read_ranges(source, &(pq_read_request){offset, size, into}, 1, err);
}

pq_status pq_source_read_buffer(pq_source *source, uint64_t offset, uint64_t size, pq_buffer *into,
                                pq_error *err)
{
    PQ_TRY(pq_source_check_range(source, offset, size, err));
    PQ_TRY(pq_buffer_renew(into, size, err));
    return pq_source_read(source, offset, size, into->data, err);
}
