#include "base/buffer.h"

#include <stdarg.h>
#include <stdio.h>

enum { MOST_SLACK = 64 << 10 };

/* Contents that must be copied get as much room again. A buffer that is refilled with about the
 * same amount each time needs only some slack. */
static size_t next_capacity(const pq_buffer *buffer, size_t extra)
{
    size_t needed;
    if (__builtin_add_overflow(buffer->size, extra, &needed)) needed = SIZE_MAX;
    size_t capacity = PQ_MAX(2 * buffer->size, buffer->capacity + buffer->capacity / 4);
    return PQ_MAX(PQ_MAX(capacity, needed), needed + PQ_MIN(needed / 32, MOST_SLACK) + 64);
}

static pq_status set_capacity(pq_buffer *buffer, size_t capacity, pq_error *err)
{
    uint8_t *data = pq_alloc(buffer->context, capacity, 1, err);
    if (!data) return PQ_NO_MEMORY;
    if (buffer->data) memcpy(data, buffer->data, buffer->size);
    pq_free(buffer->data);
    buffer->data = data;
    buffer->capacity = capacity;
    return PQ_OK;
}

pq_status pq_buffer_grow(pq_buffer *buffer, size_t extra, pq_error *err)
{
    return set_capacity(buffer, next_capacity(buffer, extra), err);
}

pq_status pq_buffer_renew(pq_buffer *buffer, size_t size, pq_error *err)
{
    buffer->size = 0;
    if (!buffer->data || size > buffer->capacity) {
        size_t capacity = next_capacity(buffer, size);
        pq_buffer_free(buffer); /* First, so that the new block may take its place. */
        PQ_TRY(set_capacity(buffer, capacity, err));
    }
    buffer->size = size;
    return PQ_OK;
}

pq_status pq_buffer_printf(pq_buffer *buffer, pq_error *err, const char *format, ...)
{
    for (size_t needed = 1;;) {
        PQ_TRY(pq_buffer_reserve(buffer, needed, err));
        size_t room = buffer->capacity - buffer->size;
        va_list arguments;
        va_start(arguments, format);
        int length = vsnprintf((char *)buffer->data + buffer->size, room, format, arguments);
        va_end(arguments);
        if (length < 0) return PQ_FAIL(err, PQ_LIMIT, "text is longer than 2 GB");
        needed = (size_t)length + 1;
        if (needed <= room) {
            buffer->size += (size_t)length;
            return PQ_OK;
        }
    }
}

void pq_buffer_free(pq_buffer *buffer)
{
    pq_free(buffer->data);
    *buffer = (pq_buffer){.context = buffer->context};
}
