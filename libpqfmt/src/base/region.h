/* Where blocks come from. Page faults cost a short job more than its work does, and one huge page
 * replaces 512 of them. So large blocks ask for huge pages of their own, and a context's first
 * small ones are cut from a region of huge pages. The region is never reused; it is small enough to
 * lose. */
#ifndef PQ_BASE_REGION_H
#define PQ_BASE_REGION_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* NULL if memory has run out. */
void *pq_system_alloc(size_t size, size_t alignment);
void pq_system_free(void *block, size_t size);

typedef struct {
    uint8_t *start;
    size_t size;
    _Atomic size_t used;
} pq_region;

void pq_region_init(pq_region *region, uint64_t memory_limit);
void pq_region_free(pq_region *region);

/* NULL if the block should come from the system instead. Threads may call this at once. */
void *pq_region_take(pq_region *region, size_t size, size_t alignment);

static inline bool pq_region_holds(const pq_region *region, const void *block)
{
    return (uintptr_t)block - (uintptr_t)region->start < region->size;
}

#endif
