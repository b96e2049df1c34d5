#include "base/memory.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "base/context.h"

enum { ALIGNMENT = 64 };

/* Lies in the ALIGNMENT bytes before each block. */
typedef struct {
    pq_context *context;
    size_t charged;
    bool is_from_region;
} header;

static bool charge(pq_context *context, size_t size)
{
    uint64_t used = atomic_fetch_add(&context->memory_used, size) + size;
    if (used > context->memory_limit) {
        atomic_fetch_sub(&context->memory_used, size);
        return false;
    }
    uint64_t peak = atomic_load(&context->memory_peak);
    while (used > peak && !atomic_compare_exchange_weak(&context->memory_peak, &peak, used)) {
    }
    return true;
}

void *pq_alloc(pq_context *context, size_t count, size_t size, pq_error *err)
{
    size_t total;
    if (__builtin_mul_overflow(count, size, &total) || total > SIZE_MAX / 4 ||
        !charge(context, total += ALIGNMENT + PQ_PADDING)) {
        pq_error_set(err, PQ_NO_MEMORY,
                     "the memory limit of %" PRIu64 " bytes is used up (%.0f more were needed); "
                     "raise --memory-limit or lower --threads",
                     context->memory_limit, (double)count * (double)size);
        return NULL;
    }
    void *start = pq_region_take(&context->region, total);
    bool is_from_region = start;
    if (!start) start = pq_system_alloc(total, ALIGNMENT);
    if (!start) {
        atomic_fetch_sub(&context->memory_used, total);
        pq_error_set(err, PQ_NO_MEMORY, "out of memory (%zu more bytes were needed)", total);
        return NULL;
    }
    *(header *)start = (header){context, total, is_from_region};
    return (uint8_t *)start + ALIGNMENT;
}

void *pq_alloc_zeroed(pq_context *context, size_t count, size_t size, pq_error *err)
{
    void *block = pq_alloc(context, count, size, err);
    return block ? memset(block, 0, count * size) : NULL;
}

void pq_free(void *block)
{
    if (!block) return;
    header *start = (header *)((uint8_t *)block - ALIGNMENT);
    atomic_fetch_sub(&start->context->memory_used, start->charged);
    if (start->is_from_region)
        pq_region_give_back(&start->context->region, start, start->charged);
    else
        pq_system_free(start, start->charged);
}
