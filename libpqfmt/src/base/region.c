#include "base/region.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

enum { HUGE_PAGE = 2 << 20 };

/* The address sanitizer sees only the bounds of blocks that come from the system. */
#ifdef PQ_SANITIZED
enum { LARGEST_REGION = 0 };
#else
enum { LARGEST_REGION = 12 << 20 };
#endif

/* Large blocks are mapped one by one. In malloc's heap their alignment leaves gaps that are never
 * given back, and its trimming breaks huge pages up. */
static bool is_mapped(size_t size)
{
    return size >= HUGE_PAGE && LARGEST_REGION > 0;
}

static void *map_aligned(size_t size)
{
    size_t page = (size_t)getpagesize();
    size = (size + page - 1) / page * page;
    uint8_t *start =
        mmap(NULL, size + HUGE_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (start == MAP_FAILED) return NULL;
    size_t before = (0 - (uintptr_t)start) % HUGE_PAGE;
    if (before) (void)munmap(start, before);
    (void)munmap(start + before + size, HUGE_PAGE - before);
    (void)madvise(start + before, size, MADV_HUGEPAGE);
    return start + before;
}

void *pq_system_alloc(size_t size, size_t alignment)
{
    if (is_mapped(size)) return map_aligned(size);
    void *block;
    return posix_memalign(&block, alignment, size) == 0 ? block : NULL;
}

void pq_system_free(void *block, size_t size)
{
    if (is_mapped(size))
        (void)munmap(block, size);
    else
        free(block);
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
    pq_system_free(region->start, region->size);
}

void *pq_region_take(pq_region *region, size_t size, size_t alignment)
{
    if (size >= HUGE_PAGE || region->used >= region->size) return NULL;
    size = (size + alignment - 1) / alignment * alignment;
    size_t offset = atomic_fetch_add(&region->used, size);
    return offset + size <= region->size ? region->start + offset : NULL;
}
