/* Where blocks come from. Page faults cost a short job more than its work does, and one huge page
 * replaces 512 of them. So large blocks get huge pages of their own, and a context's first small
 * ones are cut from shared ones, its region. Those are not reused, so the region closes once a few
 * megabytes have been freed, and malloc takes over. */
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
    struct pq_huge_page *page; /* The one being cut. */
    size_t used, pages_left;
    _Atomic size_t freed;
} pq_region;

void pq_region_init(pq_region *region, uint64_t memory_limit);
void pq_region_close(pq_region *region);

/* Aligned to 64, or NULL if the block should come from the system. Threads may call these at once.
 */
void *pq_region_take(pq_region *region, size_t size);
void pq_region_give_back(pq_region *region, void *block, size_t size);

#endif
