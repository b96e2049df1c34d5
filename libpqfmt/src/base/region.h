/* Where blocks come from. Page faults cost a short job more than its work does, and one huge page
 * replaces 512 of them. So large blocks get huge pages of their own, and the others share those of
 * the context's region. There a block takes the lowest place that is free, so few pages are touched
 * and a buffer that replaces another is still in the cache. */
#ifndef PQ_BASE_REGION_H
#define PQ_BASE_REGION_H

#include <pthread.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

/* NULL if memory has run out. */
void *pq_system_alloc(size_t size, size_t alignment);
void pq_system_free(void *block, size_t size);

typedef struct {
    pthread_mutex_t lock;
    uint64_t *taken; /* The region's start, where it keeps a bit for each of its units. */
    size_t unit_count, lowest_free;
    uint64_t idle_pages; /* Those that hold no block, but have not gone back to the kernel. */
    int most_idle_pages;
    _Atomic size_t small_blocks_freed;
} pq_region;

void pq_region_init(pq_region *region, uint64_t memory_limit, int threads);
void pq_region_close(pq_region *region);

/* Aligned to 64, or NULL if the block should come from the system. Threads may call these at once.
 */
void *pq_region_take(pq_region *region, size_t size);
void pq_region_give_back(pq_region *region, void *block, size_t size);

#endif
