#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "base/context.h"

enum { ALIGNMENT = 16, FIRST_BLOCK = 4 << 10, LARGEST_BLOCK = 4 << 20 };

/* A block's unused end counts against the memory limit, so under a small one blocks stay small. */
enum { BLOCKS_IN_LIMIT = 64 };

struct pq_arena_block {
    pq_arena_block *next;
    size_t capacity;
    _Alignas(64) uint8_t data[];
};

/* Moves on to a block with room for `size`. Kept blocks that are too small are freed rather than
 * passed over, so an arena that is reset and asked for ever more holds no more than it needs. */
static bool advance(pq_arena *arena, size_t size, pq_error *err)
{
    pq_arena_block **link = arena->current ? &arena->current->next : &arena->first;
    size_t last_capacity = arena->current ? arena->current->capacity : FIRST_BLOCK / 2;
    while (*link && (*link)->capacity < size) {
        pq_arena_block *small = *link;
        *link = small->next;
        last_capacity = PQ_MAX(last_capacity, small->capacity);
        pq_free(small);
    }
    if (!*link) {
        size_t largest =
            PQ_MIN(arena->context->memory_limit / BLOCKS_IN_LIMIT, (size_t)LARGEST_BLOCK);
        size_t capacity = PQ_MAX(size, PQ_MIN(2 * last_capacity, largest));
        *link = pq_alloc(arena->context, 1, sizeof(pq_arena_block) + capacity, err);
        if (!*link) return false;
        **link = (pq_arena_block){.capacity = capacity};
    }
    arena->current = *link;
    arena->used = 0;
    return true;
}

void *pq_arena_alloc(pq_arena *arena, size_t count, size_t size, pq_error *err)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4) total = SIZE_MAX / 4;
    total = (total + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if ((!arena->current || total > arena->current->capacity - arena->used) &&
        !advance(arena, total, err))
        return NULL;
    void *items = arena->current->data + arena->used;
    arena->used += total;
    return items;
}

void *pq_arena_alloc_zeroed(pq_arena *arena, size_t count, size_t size, pq_error *err)
{
    void *items = pq_arena_alloc(arena, count, size, err);
    return items ? memset(items, 0, count * size) : NULL;
}

pq_status pq_arena_copy(pq_arena *arena, pq_bytes bytes, pq_bytes *copy, pq_error *err)
{
    uint8_t *data;
    PQ_ARENA_ARRAY(data, arena, bytes.size + 1, err);
    if (bytes.size) memcpy(data, bytes.data, bytes.size);
    data[bytes.size] = 0;
    *copy = (pq_bytes){data, bytes.size};
    return PQ_OK;
}

pq_status pq_arena_printf(pq_arena *arena, const char **text, pq_error *err, const char *format,
                          ...)
{
    va_list arguments;
    va_start(arguments, format);
    int length = vsnprintf(NULL, 0, format, arguments);
    va_end(arguments);
    if (length < 0) return PQ_FAIL(err, PQ_LIMIT, "text is longer than 2 GB");

    char *written;
    PQ_ARENA_ARRAY(written, arena, (size_t)length + 1, err);
    va_start(arguments, format);
    (void)vsnprintf(written, (size_t)length + 1, format, arguments);
    va_end(arguments);
    *text = written;
    return PQ_OK;
}

pq_arena_mark pq_arena_save(const pq_arena *arena)
{
    return (pq_arena_mark){arena->current, arena->used};
}

void pq_arena_restore(pq_arena *arena, pq_arena_mark mark)
{
    arena->current = mark.block;
    arena->used = mark.used;
}

void pq_arena_reset(pq_arena *arena)
{
    pq_arena_restore(arena, (pq_arena_mark){0});
}

size_t pq_arena_size(const pq_arena *arena)
{
    size_t size = arena->used;
    for (pq_arena_block *full = arena->first; arena->current && full != arena->current;
         full = full->next)
        size += full->capacity;
    return size;
}

void pq_arena_free(pq_arena *arena)
{
    /* The arena may lie in one of its own blocks. */
    pq_arena_block *block = arena->first;
    *arena = (pq_arena){.context = arena->context};
    while (block) {
        pq_arena_block *next = block->next;
        pq_free(block);
        block = next;
    }
}
