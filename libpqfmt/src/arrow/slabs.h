/* Memory for record batches, which belong to the caller and so come from outside any budget.
 *
 * Buffers are cut from large slabs, which huge pages make cheap to touch. A slab whose batches have
 * all been released goes back to its pool, so a reader that keeps nothing allocates nothing. */
#ifndef PQ_ARROW_SLABS_H
#define PQ_ARROW_SLABS_H

#include "base/memory.h"

typedef struct pq_slab pq_slab;
typedef struct pq_slab_pool pq_slab_pool;
typedef struct pq_slab_lease pq_slab_lease;

pq_status pq_slab_pool_new(size_t most_kept, pq_slab_pool **pool, pq_error *err);
/* Slabs that are in use live on. NULL is fine. */
void pq_slab_pool_close(pq_slab_pool *pool);

/* One thread's place in its slab. Starts as `{.pool = pool}`. */
typedef struct {
    pq_slab_pool *pool;
    pq_slab *slab;
    size_t used;
} pq_slab_cutter;

/* Aligned to 64, with PQ_PADDING writable bytes after it. The memory lasts until `*leases`, a list
 * that starts as NULL and lies in that same memory, is ended. */
void *pq_slab_cut(pq_slab_cutter *cutter, size_t size, pq_slab_lease **leases, pq_error *err);
void pq_slab_cutter_free(pq_slab_cutter *cutter);

/* From any thread. */
void pq_slab_leases_end(pq_slab_lease *leases);

#endif
