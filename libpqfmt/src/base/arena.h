/* Memory that is freed together. One thread at a time may use an arena. */
#ifndef PQ_BASE_ARENA_H
#define PQ_BASE_ARENA_H

#include "base/memory.h"
#include "pqfmt/source.h"

typedef struct pq_arena_block pq_arena_block;

/* Starts as `{.context = context}`. */
typedef struct {
    pq_context *context;
    pq_arena_block *first, *current;
    size_t used; /* Of `current`. */
} pq_arena;

typedef struct {
    pq_arena_block *block;
    size_t used;
} pq_arena_mark;

/* `count` items of `size` bytes, aligned to 16. On failure, NULL with PQ_NO_MEMORY in `err`. */
void *pq_arena_alloc(pq_arena *arena, size_t count, size_t size, pq_error *err);
void *pq_arena_alloc_zeroed(pq_arena *arena, size_t count, size_t size, pq_error *err);

/* Both point `target` at `count` items, or return from the calling function. NEW zeroes them. */
#define PQ_ARENA_NEW(target, arena, count, err)                                                    \
    PQ_ARENA_TAKE_(pq_arena_alloc_zeroed, target, arena, count, err)
#define PQ_ARENA_ARRAY(target, arena, count, err)                                                  \
    PQ_ARENA_TAKE_(pq_arena_alloc, target, arena, count, err)
#define PQ_ARENA_TAKE_(allocate, target, arena, count, err)                                        \
    do {                                                                                           \
        (target) = allocate((arena), (count), sizeof(__typeof__(*(target))), (err));               \
        if (!(target)) return PQ_NO_MEMORY;                                                        \
    } while (0)

/* A copy with a NUL after it, so that it also serves as a C string. */
pq_status pq_arena_copy(pq_arena *arena, pq_bytes bytes, pq_bytes *copy, pq_error *err);
pq_status pq_arena_printf(pq_arena *arena, const char **text, pq_error *err, const char *format,
                          ...) PQ_PRINTF(4);

/* Restoring and resetting keep the blocks for reuse, so a loop that resets stops allocating. */
pq_arena_mark pq_arena_save(const pq_arena *arena);
void pq_arena_restore(pq_arena *arena, pq_arena_mark mark);
void pq_arena_reset(pq_arena *arena);

/* The bytes in use, with the unused ends of full blocks. */
size_t pq_arena_size(const pq_arena *arena);

/* Leaves the arena empty and usable. */
void pq_arena_free(pq_arena *arena);

#endif
