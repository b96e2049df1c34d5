#include "base/context.h"

#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/machine.h"

enum { MAX_THREADS = 1024, MEMORY_PER_THREAD = 48 << 20 };

/* Threads that were asked for get less, and a few are always granted. */
enum { LEAST_MEMORY_PER_THREAD = 16 << 20, ALWAYS_GRANTED_THREADS = 4 };

const char *pq_version(void)
{
    return PQ_VERSION;
}

/* Each thread holds about a row group, so a low memory limit allows only so many. */
static int default_threads(uint64_t memory_limit)
{
    cpu_set_t cpus;
    int usable = sched_getaffinity(0, sizeof cpus, &cpus) == 0 ? CPU_COUNT(&cpus) : 1;
    return (int)PQ_MIN((uint64_t)usable, PQ_MAX(memory_limit / MEMORY_PER_THREAD, 1U));
}

static int granted_threads(int wanted, uint64_t memory_limit)
{
    if (!wanted) return default_threads(memory_limit);
    uint64_t most =
        PQ_MAX(memory_limit / LEAST_MEMORY_PER_THREAD, (uint64_t)ALWAYS_GRANTED_THREADS);
    return (int)PQ_MIN((uint64_t)wanted, most);
}

/* Not /tmp, which is often held in memory. */
static const char *default_temp_dir(void)
{
    const char *directory = secure_getenv("TMPDIR");
    return directory && *directory ? directory : "/var/tmp";
}

pq_status pq_context_new(const pq_context_options *options, pq_context **context, pq_error *err)
{
    pq_context_options given = options ? *options : (pq_context_options){0};
    *context = NULL;
    if (given.threads < 0 || given.threads > MAX_THREADS)
        return PQ_FAIL(err, PQ_USAGE, "the thread count must be 1 to %d, not %d", MAX_THREADS,
                       given.threads);
    *context = calloc(1, sizeof **context);
    if (*context)
        (*context)->temp_dir = strdup(given.temp_dir ? given.temp_dir : default_temp_dir());
    if (!*context || !(*context)->temp_dir) {
        free(*context);
        *context = NULL;
        return PQ_FAIL(err, PQ_NO_MEMORY, "out of memory");
    }
    (*context)->read_log =
        (pq_read_log){.lock = PTHREAD_MUTEX_INITIALIZER, .versions = {.context = *context}};
    (*context)->temp_file =
        (pq_temp_file){.lock = PTHREAD_MUTEX_INITIALIZER, .unused = {.context = *context}};
    /* Reading the cgroup's files takes as long as a small job does. */
    if (!given.memory_limit && given.batch_keeper)
        given.memory_limit = given.batch_keeper->memory_limit;
    /* The rest is for code, stacks, the codecs and the kernel's buffers. */
    (*context)->memory_limit =
        given.memory_limit ? given.memory_limit : pq_machine_memory("") / 4 * 3;
    (*context)->threads = granted_threads(given.threads, (*context)->memory_limit);
    pq_region_init(&(*context)->region, (*context)->memory_limit, (*context)->threads);
    (*context)->borrows_slabs = given.batch_keeper;
    (*context)->slabs = given.batch_keeper ? given.batch_keeper->slabs
                                           : pq_slab_pool_new((*context)->memory_limit / 8);
    if ((*context)->slabs) return PQ_OK;
    pq_context_free(*context);
    *context = NULL;
    return PQ_FAIL(err, PQ_NO_MEMORY, "out of memory");
}

void pq_context_free(pq_context *context)
{
    if (!context) return;
    pq_region_close(&context->region);
    if (!context->borrows_slabs) pq_slab_pool_close(context->slabs);
    free(context->temp_dir);
    free(context);
}

void pq_context_cancel(pq_context *context)
{
    atomic_store(&context->cancelled, true);
}

uint64_t pq_context_peak_memory(const pq_context *context)
{
    return atomic_load(&context->memory_peak);
}

uint64_t pq_nanoseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000U + (uint64_t)now.tv_nsec;
}
