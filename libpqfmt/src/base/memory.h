/* Memory drawn from a context's budget. Anything sized by data comes from here. */
#ifndef PQ_BASE_MEMORY_H
#define PQ_BASE_MEMORY_H

#include "base/error.h"
#include "pqfmt/context.h"

/* Every block, buffer and arena allocation is followed by this many readable bytes, so that
 * kernels may load whole words past the end. Only a block's or a buffer's may also be written. */
enum { PQ_PADDING = 64 };

#define PQ_MIN(a, b) ((a) < (b) ? (a) : (b))
#define PQ_MAX(a, b) ((a) > (b) ? (a) : (b))
#define PQ_COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* `count` items of `size` bytes, aligned to 64. On failure, NULL with PQ_NO_MEMORY in `err`. */
void *pq_alloc(pq_context *context, size_t count, size_t size, pq_error *err);
void *pq_alloc_zeroed(pq_context *context, size_t count, size_t size, pq_error *err);
void pq_free(void *block);

/* Points `target` at `count` zeroed items, or returns from the calling function. */
#define PQ_NEW(target, context, count, err)                                                        \
    do {                                                                                           \
        (target) = pq_alloc_zeroed((context), (count), sizeof(__typeof__(*(target))), (err));      \
        if (!(target)) return PQ_NO_MEMORY;                                                        \
    } while (0)

#endif
