#ifndef PQ_BASE_CONTEXT_H
#define PQ_BASE_CONTEXT_H

#include <stdatomic.h>

#include "base/error.h"
#include "base/read_log.h"
#include "base/region.h"
#include "base/slabs.h"
#include "base/temp_file.h"
#include "pqfmt/context.h"

struct pq_context {
    int threads; /* Workers are numbered from 0 up to this. */
    uint64_t memory_limit;
    _Atomic uint64_t memory_used, memory_peak;
    /* What each worker must hold at once for the scans under way, where that is much. Fewer workers
     * are started if the limit would not cover them all. */
    _Atomic uint64_t bytes_per_worker;
    atomic_bool cancelled;
    pq_region region;
    pq_slab_pool *slabs;
    bool borrows_slabs;
    char *temp_dir;
    pq_temp_file temp_file;
    pq_read_log read_log;
};

/* Long loops call this now and then. Tasks and streams do so already. */
static inline pq_status pq_check_cancelled(pq_context *context, pq_error *err)
{
    if (!atomic_load_explicit(&context->cancelled, memory_order_relaxed)) return PQ_OK;
    return PQ_FAIL(err, PQ_CANCELLED, "interrupted");
}

/* A monotonic clock, for profiles. */
uint64_t pq_nanoseconds(void);

#endif
