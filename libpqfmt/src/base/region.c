#include "base/region.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/memory.h"

enum {
    HUGE_PAGE = 2 << 20,
    UNIT = 256,
    UNITS_A_PAGE = HUGE_PAGE / UNIT,
    MOST_PAGES = 64,
    LARGEST_BLOCK = 4 << 20
};

/* A job that keeps freeing small blocks is better served by malloc, whose threads share no lock. */
enum { SMALL_BLOCK = 32 << 10, MOST_SMALL_BLOCKS_FREED = 8192 };

/* A region holds a huge page for as long as its context lives. A process may keep thousands of
 * contexts, as Python does one for each open reader, so only the first few have one. */
enum { MOST_REGIONS = 8 };
static atomic_int region_count;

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

static size_t units_for(size_t size)
{
    return (size + UNIT - 1) / UNIT;
}

/* The memory limit does not count the gaps between blocks, so the region is a small part of it. */
void pq_region_init(pq_region *region, uint64_t memory_limit, int threads)
{
    *region = (pq_region){.lock = PTHREAD_MUTEX_INITIALIZER, .most_idle_pages = threads};
    size_t pages = MAPS_PAGES * PQ_MIN(memory_limit / 32 / HUGE_PAGE, MOST_PAGES);
    if (region_count++ < MOST_REGIONS && pages) region->taken = map_aligned(pages * HUGE_PAGE);
    if (!region->taken) {
        region_count--;
        return;
    }
    region->unit_count = pages * UNITS_A_PAGE;
    region->lowest_free = units_for(region->unit_count / 8);
    pq_bits_fill(region->taken, 0, region->lowest_free, true);
}

void pq_region_close(pq_region *region)
{
    if (!region->taken) return;
    (void)munmap(region->taken, region->unit_count * UNIT);
    region_count--;
}

/* The first unit from `first` up to `end` that is taken, or else free; `end` if there is none. */
static size_t find_unit(const pq_region *region, size_t first, size_t end, bool is_taken)
{
    for (; first < end; first = first / 64 * 64 + 64) {
        uint64_t word = region->taken[first / 64], found = (is_taken ? word : ~word) >> first % 64;
        if (found) return PQ_MIN(first + (size_t)__builtin_ctzll(found), end);
    }
    return end;
}

static void *take_units(pq_region *region, size_t count)
{
    size_t total = region->unit_count;
    size_t first = region->lowest_free = find_unit(region, region->lowest_free, total, false);
    while (first + count <= total) {
        size_t end = find_unit(region, first, first + count, true);
        if (end < first + count) {
            first = find_unit(region, end, total, false);
            continue;
        }
        pq_bits_fill(region->taken, first, count, true);
        for (size_t page = first / UNITS_A_PAGE; page * UNITS_A_PAGE < end; page++)
            pq_bit_clear(&region->idle_pages, page);
        return (uint8_t *)region->taken + first * UNIT;
    }
    return NULL;
}

void *pq_region_take(pq_region *region, size_t size)
{
    if (!region->taken || size > LARGEST_BLOCK ||
        (size < SMALL_BLOCK && region->small_blocks_freed >= MOST_SMALL_BLOCKS_FREED))
        return NULL;
    /* Many threads would queue here, so one that finds the region busy goes to the system. */
    if (pthread_mutex_trylock(&region->lock) != 0) return NULL;
    void *block = take_units(region, units_for(size));
    pthread_mutex_unlock(&region->lock);
    return block;
}

/* Each thread may be about to need a page again. More than that go back, the highest first. */
static void retire_if_empty(pq_region *region, size_t page)
{
    size_t end = (page + 1) * UNITS_A_PAGE;
    if (find_unit(region, end - UNITS_A_PAGE, end, true) < end) return;
    pq_bit_set(&region->idle_pages, page);
    if (__builtin_popcountll(region->idle_pages) <= region->most_idle_pages) return;
    size_t highest = pq_bit_width(region->idle_pages) - 1;
    pq_bit_clear(&region->idle_pages, highest);
    (void)madvise((uint8_t *)region->taken + highest * HUGE_PAGE, HUGE_PAGE, MADV_DONTNEED);
}

void pq_region_give_back(pq_region *region, void *block, size_t size)
{
    size_t first = (size_t)((uint8_t *)block - (uint8_t *)region->taken) / UNIT;
    size_t count = units_for(size);
    pthread_mutex_lock(&region->lock);
    region->small_blocks_freed += size < SMALL_BLOCK;
    region->lowest_free = PQ_MIN(region->lowest_free, first);
    pq_bits_fill(region->taken, first, count, false);
    for (size_t page = first / UNITS_A_PAGE; page * UNITS_A_PAGE < first + count; page++)
        retire_if_empty(region, page);
    pthread_mutex_unlock(&region->lock);
}
