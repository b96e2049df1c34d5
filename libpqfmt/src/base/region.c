#include "base/region.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/memory.h"

enum {
    HUGE_PAGE = 2 << 20,
    ALIGNMENT = 64,
    LARGEST_CUT = HUGE_PAGE - ALIGNMENT,
    LARGEST_REGION = 128 << 20,
    MOST_FREED = 6 << 20
};

/* The address sanitizer sees only the bounds of blocks that come from malloc. */
#ifdef PQ_SANITIZED
enum { MAPS_PAGES = 0 };
#else
enum { MAPS_PAGES = 1 };
#endif

/* Large blocks are mapped one by one. In malloc's heap their alignment leaves gaps that are never
 * given back, and its trimming breaks huge pages up. */
static bool is_mapped(size_t size)
{
    return size >= HUGE_PAGE && MAPS_PAGES;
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

/* Lies at the start of the page. */
typedef struct pq_huge_page {
    atomic_size_t holders; /* Its blocks, and the region while it is being cut. */
} pq_huge_page;

static void let_go(pq_huge_page *page)
{
    if (page && --page->holders == 0) pq_system_free(page, HUGE_PAGE);
}

void pq_region_init(pq_region *region, uint64_t memory_limit)
{
    *region = (pq_region){.lock = PTHREAD_MUTEX_INITIALIZER,
                          .used = HUGE_PAGE,
                          .pages_left =
                              MAPS_PAGES * PQ_MIN(memory_limit / 32, LARGEST_REGION) / HUGE_PAGE};
}

void pq_region_close(pq_region *region)
{
    let_go(region->page);
}

static void *cut(pq_region *region, size_t size)
{
    if (size > HUGE_PAGE - region->used) {
        pq_huge_page *page = region->pages_left ? map_aligned(HUGE_PAGE) : NULL;
        if (!page) {
            region->freed = MOST_FREED;
            return NULL;
        }
        let_go(region->page);
        page->holders = 1;
        region->page = page;
        region->used = ALIGNMENT;
        region->pages_left--;
    }
    region->page->holders++;
    region->used += size;
    return (uint8_t *)region->page + region->used - size;
}

void *pq_region_take(pq_region *region, size_t size)
{
    if (size > LARGEST_CUT || region->freed >= MOST_FREED) return NULL;
    pthread_mutex_lock(&region->lock);
    void *block = cut(region, (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT);
    pthread_mutex_unlock(&region->lock);
    return block;
}

void pq_region_give_back(pq_region *region, void *block, size_t size)
{
    region->freed += size;
    let_go((pq_huge_page *)((uint8_t *)block - (uintptr_t)block % HUGE_PAGE));
}
