#include "base/slabs.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "base/region.h"

enum { ALIGNMENT = 64, FIRST_SLAB = 64 << 10, FULL_SLAB = 16 << 20 };

struct pq_slab {
    atomic_size_t references;
    pq_slab_pool *pool;
    pq_slab *next_kept;
    size_t size; /* With this header. */
};

struct pq_slab_pool {
    pthread_mutex_t lock;
    size_t references; /* The owner's, and one for each slab in use. */
    size_t room;       /* How many more may be kept. */
    pq_slab *kept;
};

struct pq_slab_lease {
    pq_slab *slab;
    pq_slab_lease *next;
};

pq_slab_pool *pq_slab_pool_new(uint64_t kept_bytes)
{
    pq_slab_pool *pool = malloc(sizeof *pool);
    if (pool) *pool = (pq_slab_pool){PTHREAD_MUTEX_INITIALIZER, 1, kept_bytes / FULL_SLAB, NULL};
    return pool;
}

static void unlock_and_release(pq_slab_pool *pool)
{
    bool last = !--pool->references;
    pthread_mutex_unlock(&pool->lock);
    if (last) free(pool);
}

void pq_slab_pool_close(pq_slab_pool *pool)
{
    if (!pool) return;
    pthread_mutex_lock(&pool->lock);
    for (pq_slab *slab; (slab = pool->kept); pq_system_free(slab, slab->size))
        pool->kept = slab->next_kept;
    pool->room = 0;
    unlock_and_release(pool);
}

static void release_slab(pq_slab *slab)
{
    if (!slab || --slab->references) return;
    pq_slab_pool *pool = slab->pool;
    bool is_full = slab->size == FULL_SLAB;
    if (is_full) (void)madvise(slab, FULL_SLAB, MADV_FREE);
    pthread_mutex_lock(&pool->lock);
    bool keep = pool->room && is_full;
    if (keep) {
        slab->next_kept = pool->kept; /* A write, so the kernel leaves this page. */
        pool->kept = slab;
        pool->room--;
    }
    unlock_and_release(pool);
    if (!keep) pq_system_free(slab, slab->size);
}

static pq_slab *take_slab(pq_slab_pool *pool, size_t size)
{
    pthread_mutex_lock(&pool->lock);
    void *slab = size == FULL_SLAB ? pool->kept : NULL;
    if (slab) {
        pool->kept = pool->kept->next_kept;
        pool->room++;
    }
    pool->references++;
    pthread_mutex_unlock(&pool->lock);

    if (!slab && !(slab = pq_system_alloc(size, ALIGNMENT))) {
        pthread_mutex_lock(&pool->lock);
        unlock_and_release(pool);
        return NULL;
    }
    *(pq_slab *)slab = (pq_slab){.references = 1, .pool = pool, .size = size};
    return slab;
}

void *pq_slab_cut(pq_slab_cutter *cutter, size_t size, pq_slab_lease **leases, pq_error *err)
{
    /* The padding is shared with nothing, and a lease may need a line of its own. */
    size = (size + PQ_PADDING + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    if (!cutter->slab || cutter->used + size + ALIGNMENT > cutter->slab->size) {
        /* A small result takes one small slab. */
        size_t usual = cutter->slab ? FULL_SLAB : FIRST_SLAB;
        pq_slab *slab = take_slab(cutter->pool, PQ_MAX(usual, size + 2 * (size_t)ALIGNMENT));
        if (!slab) {
            pq_error_set(err, PQ_NO_MEMORY, "out of memory (%zu more bytes were needed)", size);
            return NULL;
        }
        release_slab(cutter->slab);
        cutter->slab = slab;
        cutter->used = ALIGNMENT;
    }
    uint8_t *start = (uint8_t *)cutter->slab;
    if (!*leases || (*leases)->slab != cutter->slab) {
        pq_slab_lease *lease = (pq_slab_lease *)(start + cutter->used);
        *lease = (pq_slab_lease){cutter->slab, *leases};
        *leases = lease;
        cutter->slab->references++;
        cutter->used += ALIGNMENT;
    }
    cutter->used += size;
    return start + cutter->used - size;
}

void pq_slab_cutter_free(pq_slab_cutter *cutter)
{
    release_slab(cutter->slab);
    cutter->slab = NULL;
}

void pq_slab_leases_end(pq_slab_lease *leases)
{
    while (leases) {
        pq_slab_lease lease = *leases;
        release_slab(lease.slab);
        leases = lease.next;
    }
}
