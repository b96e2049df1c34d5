#include "base/region.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/memory.h"

enum { HUGE_PAGE = 2 << 20 };

/* The address sanitizer sees only the bounds of blocks that come from the system. */
#ifdef PQ_SANITIZED
enum { LARGEST_REGION = 0 };
#else
enum { LARGEST_REGION = 12 << 20 };
#endif

void *pq_system_alloc(size_t size, size_t alignment)
{
    bool huge = size >= HUGE_PAGE;
    void *block;
    if (posix_memalign(&block, huge ? HUGE_PAGE : alignment, size) != 0) return NULL;
    if (huge) (void)madvise(block, size, MADV_HUGEPAGE);
    return block;
}

void pq_region_init(pq_region *region, uint64_t memory_limit)
{
    uint64_t largest = LARGEST_REGION;
    size_t size = PQ_MIN(memory_limit / 32, largest) / HUGE_PAGE * HUGE_PAGE;
    region->start = size ? pq_system_alloc(size, HUGE_PAGE) : NULL;
    region->size = region->start ? size : 0;
}

void pq_region_free(pq_region *region)
{
    free(region->start);
}

void *pq_region_take(pq_region *region, size_t size, size_t alignment)
{
    if (size >= HUGE_PAGE || region->used >= region->size) return NULL;
    size = (size + alignment - 1) / alignment * alignment;
    size_t offset = atomic_fetch_add(&region->used, size);
    return offset + size <= region->size ? region->start + offset : NULL;
}
