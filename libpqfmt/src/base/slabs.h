/* Memory for Arrow record batches, which belong to the caller, may outlive the context, and so come
 * from outside its budget.
 *
 * Buffers are cut from large slabs. Fresh pages cost as much as decoding into them, so a slab whose
 * batches have all been released goes back to the context's pool. The kernel may take its pages. */
#ifndef PQ_BASE_SLABS_H
#define PQ_BASE_SLABS_H

#include "base/memory.h"

typedef struct pq_slab pq_slab;
typedef struct pq_slab_pool pq_slab_pool;
typedef struct pq_slab_lease pq_slab_lease;

/* NULL if memory has run out. */
pq_slab_pool *pq_slab_pool_new(uint64_t kept_bytes);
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
