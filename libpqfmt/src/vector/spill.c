#include "vector/spill.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "vector/block.h"

/* The largest slab, with the allocator's own bytes, just fills two huge pages. */
enum { LARGEST_SLAB = (4 << 20) - 512, THREAD_WORKING_MEMORY = 64 << 20 };

/* Holds blocks, and is freed with the last of them. */
typedef struct pq_slab {
    struct pq_slab *next, **link;
    _Atomic size_t holders; /* Its blocks, and the worker that is filling it. */
    size_t used, capacity;
    _Alignas(64) uint8_t data[];
} slab;

typedef struct {
    _Alignas(64) slab *filling;
    size_t bytes_held;
    pq_arena scratch;
} spill_writer;

struct pq_spill {
    pq_context *context;
    const pq_type *schema;
    pq_spill_policy policy;
    pthread_mutex_t lock; /* For the list of slabs, and for making the file. */
    slab *slabs;
    atomic_int file;
    _Atomic uint64_t file_size;
    spill_writer writers[];
};

uint64_t pq_working_memory(const pq_context *context)
{
    uint64_t quarter = context->memory_limit / 4;
    uint64_t wanted = (uint64_t)context->threads * THREAD_WORKING_MEMORY;
    return PQ_MAX(quarter, PQ_MIN(wanted, 3 * quarter));
}

bool pq_spill_has_room(const pq_context *context, size_t size)
{
    return context->memory_used + size <= context->memory_limit - pq_working_memory(context);
}

pq_status pq_spill_new(pq_context *context, const pq_type *schema, pq_spill_policy policy,
                       pq_spill **spill, pq_error *err)
{
    pq_spill *self = *spill = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(spill_writer), err);
    if (!self) return PQ_NO_MEMORY;
    *self = (pq_spill){.context = context,
                       .schema = schema,
                       .policy = policy,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .file = -1};
    for (int i = 0; i < context->threads; i++) self->writers[i].scratch.context = context;
    return PQ_OK;
}

void pq_spill_free(pq_spill *spill)
{
    if (!spill) return;
    while (spill->slabs) {
        slab *next = spill->slabs->next;
        pq_free(spill->slabs);
        spill->slabs = next;
    }
    for (int i = 0; i < spill->context->threads; i++) pq_arena_free(&spill->writers[i].scratch);
    if (spill->file >= 0) close(spill->file);
    pq_free(spill);
}

static void let_go(pq_spill *spill, slab *held)
{
    if (!held || atomic_fetch_sub(&held->holders, 1) > 1) return;
    pthread_mutex_lock(&spill->lock);
    *held->link = held->next;
    if (held->next) held->next->link = held->link;
    pthread_mutex_unlock(&spill->lock);
    pq_free(held);
}

void pq_spill_release(pq_spill *spill, const pq_spill_block *block)
{
    let_go(spill, block->slab);
}

/* Leaves the writer a slab with room for `size`, or none if the block must go to the file. */
static pq_status find_slab(pq_spill *spill, spill_writer *writer, size_t size, pq_error *err)
{
    if (writer->filling && size <= writer->filling->capacity - writer->filling->used) return PQ_OK;
    let_go(spill, writer->filling);
    writer->filling = NULL;
    size_t capacity = size > LARGEST_SLAB / 4
                          ? size
                          : PQ_MIN(4 * PQ_MAX(size, writer->bytes_held), (size_t)LARGEST_SLAB);
    if (spill->policy == PQ_SPILL_ALWAYS || !pq_spill_has_room(spill->context, capacity))
        return PQ_OK;
    slab *added = writer->filling = pq_alloc(spill->context, 1, sizeof *added + capacity, err);
    if (!added) return PQ_NO_MEMORY;
    writer->bytes_held += capacity;
    pthread_mutex_lock(&spill->lock);
    *added =
        (slab){.next = spill->slabs, .link = &spill->slabs, .holders = 1, .capacity = capacity};
    if (added->next) added->next->link = &added->next;
    spill->slabs = added;
    pthread_mutex_unlock(&spill->lock);
    return PQ_OK;
}

static pq_status file_failed(const pq_spill *spill, const char *action, pq_error *err)
{
    pq_error_set_errno(err, "%s: cannot %s a temporary file", spill->context->temp_dir, action);
    pq_error_append(err, "; name another --temp-dir, or raise --memory-limit");
    return PQ_IO;
}

static pq_status make_file(pq_spill *spill, pq_error *err)
{
    if (spill->file >= 0) return PQ_OK;
    char path[PATH_MAX];
    (void)snprintf(path, sizeof path, "%s/.pqfmt-XXXXXX", spill->context->temp_dir);
    pthread_mutex_lock(&spill->lock);
    if (spill->file < 0 && (spill->file = mkostemp(path, O_CLOEXEC)) >= 0) (void)unlink(path);
    pq_status status = spill->file >= 0 ? PQ_OK : file_failed(spill, "make", err);
    pthread_mutex_unlock(&spill->lock);
    return status;
}

static pq_status transfer(const pq_spill *spill, const pq_spill_block *block, bool writing,
                          uint8_t *bytes, pq_error *err)
{
    for (size_t done = 0; done < block->size;) {
        off_t offset = (off_t)(block->offset + done);
        ssize_t moved = writing ? pwrite(spill->file, bytes + done, block->size - done, offset)
                                : pread(spill->file, bytes + done, block->size - done, offset);
        if (moved < 0 && errno == EINTR) continue;
        if (moved == 0) errno = EIO;
        if (moved <= 0) return file_failed(spill, writing ? "write" : "read", err);
        done += (size_t)moved;
    }
    return PQ_OK;
}

pq_status pq_spill_write(pq_spill *spill, int worker, const pq_vector *columns, pq_selection rows,
                         pq_spill_block *block, pq_error *err)
{
    spill_writer *writer = &spill->writers[worker];
    pq_arena *scratch = &writer->scratch;
    *block = (pq_spill_block){.rows = rows.count};
    pq_arena_reset(scratch);
    PQ_TRY(pq_block_measure(spill->schema, columns, rows, scratch, &block->size, err));
    pq_arena_reset(scratch);
    PQ_TRY(find_slab(spill, writer, block->size, err));
    if (writer->filling) {
        block->slab = writer->filling;
        block->offset = block->slab->used;
        block->slab->used += block->size;
        block->slab->holders++;
        return pq_block_pack(spill->schema, columns, rows, scratch,
                             block->slab->data + block->offset, err);
    }
    uint8_t *bytes;
    PQ_ARENA_ARRAY(bytes, scratch, block->size, err);
    PQ_TRY(pq_block_pack(spill->schema, columns, rows, scratch, bytes, err));
    PQ_TRY(make_file(spill, err));
    block->offset = atomic_fetch_add(&spill->file_size, block->size);
    return transfer(spill, block, true, bytes, err);
}

pq_status pq_spill_read(const pq_spill *spill, const pq_spill_block *block, pq_arena *arena,
                        pq_batch *batch, pq_error *err)
{
    uint8_t *bytes;
    if (block->slab) {
        bytes = block->slab->data + block->offset;
    } else {
        PQ_ARENA_ARRAY(bytes, arena, block->size, err);
        PQ_TRY(transfer(spill, block, false, bytes, err));
        pq_block_relocate(spill->schema, block->rows, bytes);
    }
    *batch = (pq_batch){pq_block_columns(bytes), block->rows};
    return PQ_OK;
}

uint64_t pq_spill_file_size(const pq_spill *spill)
{
    return spill->file_size;
}
