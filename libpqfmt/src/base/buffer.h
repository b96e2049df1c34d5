/* Growable bytes, which also serve as growable arrays and text. Reserve once, then write freely. */
#ifndef PQ_BASE_BUFFER_H
#define PQ_BASE_BUFFER_H

#include "base/bytes.h"
#include "base/memory.h"

/* Starts as `{.context = context}`. */
typedef struct {
    pq_context *context;
    uint8_t *data;
    size_t size, capacity;
} pq_buffer;

pq_status pq_buffer_grow(pq_buffer *buffer, size_t extra, pq_error *err);

/* Makes room for `extra` bytes after `size`. `data` may move, and is not NULL afterwards. Failure
 * leaves the room that there was. */
static inline pq_status pq_buffer_reserve(pq_buffer *buffer, size_t extra, pq_error *err)
{
    if (buffer->data && extra <= buffer->capacity - buffer->size) return PQ_OK;
    return pq_buffer_grow(buffer, extra, err);
}

static inline pq_status pq_buffer_append(pq_buffer *buffer, const void *data, size_t size,
                                         pq_error *err)
{
    PQ_TRY(pq_buffer_reserve(buffer, size, err));
    if (size) memcpy(buffer->data + buffer->size, data, size);
    buffer->size += size;
    return PQ_OK;
}

/* Drops the contents and sets the size, for a buffer that is about to be overwritten. */
pq_status pq_buffer_renew(pq_buffer *buffer, size_t size, pq_error *err);

/* Appends text, and leaves a NUL after `size`. */
pq_status pq_buffer_printf(pq_buffer *buffer, pq_error *err, const char *format, ...) PQ_PRINTF(3);

static inline pq_bytes pq_buffer_bytes(const pq_buffer *buffer)
{
    return (pq_bytes){buffer->data, buffer->size};
}

/* Leaves the buffer empty and usable. */
void pq_buffer_free(pq_buffer *buffer);

#endif
