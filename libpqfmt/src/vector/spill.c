#include "vector/spill.h"

/* The largest slab, with the allocator's own bytes, just fills two huge pages. */
enum {
    LARGEST_SLAB = (4 << 20) - 512,
    THREAD_WORKING_MEMORY = 64 << 20,
    BLOCKS_IN_WORKING_MEMORY = 32 /* At least, for each thread. */
};

/* Holds blocks, in memory or in the file, and is freed with the last of them. */
typedef struct pq_slab {
    struct pq_slab *next, **link;
    _Atomic size_t holders; /* Its blocks, and the worker that is filling it. */
    size_t used, capacity;
    bool in_file;
    uint64_t file_offset;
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
    pthread_mutex_t lock; /* For the list of slabs. */
    slab *slabs, *spares;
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
    *self = (pq_spill){
        .context = context, .schema = schema, .policy = policy, .lock = PTHREAD_MUTEX_INITIALIZER};
    for (int i = 0; i < context->threads; i++) self->writers[i].scratch.context = context;
    return PQ_OK;
}

static void free_slab(const pq_spill *spill, slab *unused)
{
    if (unused->in_file) pq_temp_give_back(spill->context, unused->capacity, unused->file_offset);
    pq_free(unused);
}

static void free_slabs(const pq_spill *spill, slab *list)
{
    for (slab *next; list; list = next) {
        next = list->next;
        free_slab(spill, list);
    }
}

void pq_spill_free(pq_spill *spill)
{
    if (!spill) return;
    free_slabs(spill, spill->slabs);
    free_slabs(spill, spill->spares);
    for (int i = 0; i < spill->context->threads; i++) pq_arena_free(&spill->writers[i].scratch);
    pq_free(spill);
}

static void let_go(pq_spill *spill, slab *held)
{
    if (!held || atomic_fetch_sub(&held->holders, 1) > 1) return;
    pthread_mutex_lock(&spill->lock);
    *held->link = held->next;
    if (held->next) held->next->link = held->link;
    bool is_kept = spill->policy == PQ_SPILL_IN_PASSING && !held->in_file &&
                   held->capacity == LARGEST_SLAB &&
                   pq_spill_has_room(spill->context, pq_working_memory(spill->context) / 2);
    if (is_kept) {
        held->next = spill->spares;
        spill->spares = held;
    }
    pthread_mutex_unlock(&spill->lock);
    if (!is_kept) free_slab(spill, held);
}

void pq_spill_retain(const pq_spill_block *block)
{
    block->slab->holders++;
}

void pq_spill_release(pq_spill *spill, const pq_spill_block *block)
{
    let_go(spill, block->slab);
}

static slab *take_spare(pq_spill *spill)
{
    pthread_mutex_lock(&spill->lock);
    slab *spare = spill->spares;
    if (spare) spill->spares = spare->next;
    pthread_mutex_unlock(&spill->lock);
    return spare;
}

static pq_status new_slab(pq_spill *spill, spill_writer *writer, size_t size, pq_error *err)
{
    size_t capacity = size > LARGEST_SLAB / 4
                          ? size
                          : PQ_MIN(4 * PQ_MAX(size, writer->bytes_held), (size_t)LARGEST_SLAB);
    slab *added = capacity == LARGEST_SLAB ? take_spare(spill) : NULL;
    bool in_file = !added && (spill->policy == PQ_SPILL_ALWAYS ||
                              !pq_spill_has_room(spill->context, capacity));
    if (!added) added = pq_alloc(spill->context, 1, sizeof *added + (in_file ? 0 : capacity), err);
    if (!added) return PQ_NO_MEMORY;
    *added = (slab){.link = &spill->slabs, .holders = 1, .in_file = in_file};
    added->capacity = in_file ? PQ_MAX(size, (size_t)PQ_EXTENT) : capacity;
    if (in_file && pq_temp_take(spill->context, added->capacity, &added->file_offset, err)) {
        pq_free(added);
        return err->code;
    }
    writer->filling = added;
    writer->bytes_held += capacity;
    pthread_mutex_lock(&spill->lock);
    added->next = spill->slabs;
    if (added->next) added->next->link = &added->next;
    spill->slabs = added;
    pthread_mutex_unlock(&spill->lock);
    return PQ_OK;
}

static pq_status measure(pq_spill *spill, int worker, const pq_vector *columns, pq_selection rows,
                         pq_spill_block *block, pq_error *err)
{
    pq_arena *scratch = &spill->writers[worker].scratch;
    *block = (pq_spill_block){.rows = (uint32_t)rows.count};
    pq_arena_reset(scratch);
    return pq_block_measure(spill->schema, columns, rows, scratch, &block->size, err);
}

static pq_status write_measured(pq_spill *spill, int worker, const pq_vector *columns,
                                pq_selection rows, pq_spill_block *block, pq_error *err)
{
    spill_writer *writer = &spill->writers[worker];
    pq_arena *scratch = &writer->scratch;
    pq_arena_reset(scratch);
    if (!writer->filling || block->size > writer->filling->capacity - writer->filling->used) {
        let_go(spill, writer->filling);
        writer->filling = NULL;
        PQ_TRY(new_slab(spill, writer, block->size, err));
    }
    slab *home = writer->filling;
    void *bytes =
        home->in_file ? pq_arena_alloc(scratch, block->size, 1, err) : home->data + home->used;
    if (!bytes) return PQ_NO_MEMORY;
    PQ_TRY(pq_block_pack(spill->schema, columns, rows, scratch, bytes, &block->stored, err));
    if (home->in_file) {
        PQ_TRY(pq_temp_write(spill->context, home->file_offset + home->used,
                             (pq_bytes){bytes, block->stored}, err));
        spill->file_size += block->stored;
    }
    block->slab = home;
    block->offset = (uint32_t)home->used;
    home->used += block->stored;
    home->holders++;
    /* A slab that was made for one huge block takes no more, so offsets stay small. */
    if (home->used > PQ_EXTENT) home->used = home->capacity;
    return PQ_OK;
}

pq_status pq_spill_write(pq_spill *spill, int worker, const pq_vector *columns, pq_selection rows,
                         pq_spill_block *block, pq_error *err)
{
    PQ_TRY(measure(spill, worker, columns, rows, block, err));
    return write_measured(spill, worker, columns, rows, block, err);
}

pq_status pq_spill_write_bounded(pq_spill *spill, int worker, const pq_vector *columns,
                                 pq_selection rows, pq_block_function *keep, void *self,
                                 pq_error *err)
{
    const pq_context *context = spill->context;
    uint64_t most =
        pq_working_memory(context) / (uint64_t)context->threads / BLOCKS_IN_WORKING_MEMORY;
    pq_spill_block block;
    PQ_TRY(measure(spill, worker, columns, rows, &block, err));
    if (block.size <= most || rows.count == 1) {
        PQ_TRY(write_measured(spill, worker, columns, rows, &block, err));
        return keep(self, &block, err);
    }
    uint32_t *numbers = pq_alloc(spill->context, rows.count, sizeof *numbers, err);
    if (!numbers) return PQ_NO_MEMORY;
    for (size_t i = 0; i < rows.count; i++) numbers[i] = (uint32_t)pq_selection_row(rows, i);
    size_t half = rows.count / 2;
    pq_status status = pq_spill_write_bounded(spill, worker, columns, (pq_selection){numbers, half},
                                              keep, self, err);
    if (status == PQ_OK)
        status = pq_spill_write_bounded(spill, worker, columns,
                                        (pq_selection){numbers + half, rows.count - half}, keep,
                                        self, err);
    pq_free(numbers);
    return status;
}

pq_status pq_spill_fetch(const pq_spill *spill, const pq_spill_block *block, pq_arena *arena,
                         pq_block_slice *rows, pq_error *err)
{
    slab *home = block->slab;
    void *bytes =
        home->in_file ? pq_arena_alloc(arena, block->stored, 1, err) : home->data + block->offset;
    if (!bytes) return PQ_NO_MEMORY;
    if (home->in_file) {
        PQ_TRY(pq_temp_read(spill->context, home->file_offset + block->offset, block->stored, bytes,
                            err));
        pq_block_relocate(spill->schema, block->rows, bytes);
    }
    *rows = pq_block_rows(bytes, 0, block->rows);
    return PQ_OK;
}

pq_status pq_spill_read(const pq_spill *spill, const pq_spill_block *block, pq_arena *arena,
                        pq_batch *batch, pq_error *err)
{
    pq_block_slice rows;
    pq_vector *columns;
    PQ_TRY(pq_spill_fetch(spill, block, arena, &rows, err));
    PQ_ARENA_ARRAY(columns, arena, spill->schema->field_count, err);
    for (size_t i = 0; i < spill->schema->field_count; i++)
        PQ_TRY(pq_block_view(spill->schema, rows, i, arena, &columns[i], err));
    *batch = (pq_batch){columns, rows.count};
    return PQ_OK;
}

uint64_t pq_spill_file_size(const pq_spill *spill)
{
    return spill->file_size;
}
