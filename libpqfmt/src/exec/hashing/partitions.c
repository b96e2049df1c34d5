#include "exec/hashing/partitions.h"

#include "exec/hashing/keys.h"
#include "vector/hash.h"

/* Heuristics. Rows gather in a table that fits the cache, and leave it partition by partition. */
enum {
    MAX_PARTITIONS = 256,
    PARTITION_ROWS = 8192,
    STAGED_ROWS = 65536,
    STAGED_SHARE_OF_LIMIT = 32,
    MIN_PARTITIONS = 8,
    MIN_BLOCK_BYTES = 16 << 10
};

typedef struct pq_partitioner {
    _Alignas(64) pq_table staged;
    pq_buffer targets; /* The partition of each staged row, as a byte. */
    pq_arena scratch;
    int64_t scattered_rows;
    size_t order; /* Of the staged rows in the piles: the worker's number, or else their task's. */
} partitioner;

static uint64_t staging_bytes(const pq_context *context)
{
    return context->memory_limit / STAGED_SHARE_OF_LIMIT / (uint64_t)context->threads;
}

size_t pq_partition_count_for(const pq_context *context, uint64_t rows)
{
    size_t count =
        (size_t)1 << pq_bit_width(PQ_MIN(rows / PARTITION_ROWS, (uint64_t)MAX_PARTITIONS - 1));
    while (count > MIN_PARTITIONS && staging_bytes(context) / count < MIN_BLOCK_BYTES) count /= 2;
    return count;
}

pq_status pq_partitions_init(pq_partitions *partitions, pq_context *context, const pq_type *schema,
                             size_t key_count, size_t count, pq_error *err)
{
    *partitions = (pq_partitions){.key_count = key_count, .count = count};
    PQ_TRY(pq_piles_init(&partitions->piles, context, schema, err));
    PQ_NEW(partitions->workers, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++)
        partitions->workers[i] = (partitioner){
            .targets = {.context = context}, .scratch = {.context = context}, .order = (size_t)i};
    return PQ_OK;
}

static void free_staging(partitioner *worker)
{
    pq_table_free(&worker->staged);
    pq_buffer_free(&worker->targets);
    pq_arena_free(&worker->scratch);
}

void pq_partitions_free(pq_partitions *partitions)
{
    for (int i = 0; partitions->workers && i < partitions->piles.context->threads; i++)
        free_staging(&partitions->workers[i]);
    pq_free(partitions->workers);
    partitions->workers = NULL;
    pq_piles_free(&partitions->piles);
}

/* A counting sort. Afterwards ends[p] is where the rows of partition p end. */
static void order_by_partition(const uint8_t *targets, size_t count, uint32_t *ends, uint32_t *rows)
{
    for (size_t i = 0; i < count; i++) ends[targets[i]]++;
    for (uint32_t p = 0, start = 0; p < MAX_PARTITIONS; p++) {
        uint32_t size = ends[p];
        ends[p] = start;
        start += size;
    }
    for (uint32_t i = 0; i < count; i++) rows[ends[targets[i]]++] = i;
}

static pq_status write_staged(pq_partitions *self, int index, pq_error *err)
{
    partitioner *worker = &self->workers[index];
    if (!worker->staged.count) return PQ_OK;
    pq_batch staged;
    uint32_t *rows, ends[MAX_PARTITIONS] = {0};
    pq_arena_reset(&worker->scratch);
    PQ_TRY(
        pq_table_slice(&worker->staged, 0, worker->staged.count, &worker->scratch, &staged, err));
    PQ_ARENA_ARRAY(rows, &worker->scratch, staged.count, err);
    order_by_partition(worker->targets.data, staged.count, ends, rows);
    const pq_task order = {.number = worker->order, .worker = index};
    for (size_t p = 0, first = 0; p < self->count; p++) {
        while (first < ends[p]) {
            pq_selection some = {rows + first, PQ_MIN(ends[p] - first, (size_t)PQ_BATCH_ROWS)};
            PQ_TRY(pq_piles_add(&self->piles, p, &order, staged.columns, some, err));
            first += some.count;
        }
    }
    pq_table_clear(&worker->staged);
    worker->targets.size = 0;
    return PQ_OK;
}

pq_status pq_partitions_follow(pq_partitions *partitions, const pq_task *task, pq_error *err)
{
    partitioner *own = &partitions->workers[task->worker];
    if (own->order != task->number) PQ_TRY(write_staged(partitions, task->worker, err));
    own->order = task->number;
    return PQ_OK;
}

static void scatter_nulls(const pq_partitions *self, partitioner *worker, const pq_batch *batch,
                          uint64_t *hashes)
{
    for (size_t k = 0; k < self->key_count; k++) {
        if (self->null_safe[k] || !pq_vector_has_null(&batch->columns[k], batch->count)) continue;
        for (size_t row = 0; row < batch->count; row++)
            if (pq_vector_is_null(&batch->columns[k], row))
                hashes[row] = pq_hash_int64(worker->scattered_rows++);
    }
}

pq_status pq_partitions_add(pq_partitions *partitions, int worker, const pq_batch *batch,
                            pq_error *err)
{
    pq_context *context = partitions->piles.context;
    PQ_TRY(pq_check_cancelled(context, err));
    partitioner *own = &partitions->workers[worker];
    if (!own->staged.columns)
        PQ_TRY(pq_table_init(&own->staged, context, partitions->piles.schema, err));
    uint64_t *hashes;
    pq_arena_reset(&own->scratch);
    PQ_ARENA_ARRAY(hashes, &own->scratch, batch->count, err);
    pq_keys_hash(batch->columns, partitions->key_count, batch->count, hashes);
    if (partitions->null_safe) scatter_nulls(partitions, own, batch, hashes);
    PQ_TRY(pq_buffer_reserve(&own->targets, batch->count, err));
    uint8_t *restrict targets = own->targets.data + own->targets.size;
    size_t count = batch->count, mask = partitions->count - 1;
    /* Tables use the low bits. */
    unsigned shift = PQ_MIN(64 - partitions->used_bits - pq_partition_bits(partitions), 63U);
    for (size_t i = 0; i < count; i++) targets[i] = (uint8_t)(hashes[i] >> shift & mask);
    own->targets.size += count;
    PQ_TRY(pq_table_append(&own->staged, batch->columns, (pq_selection){.count = count}, err));

    if (own->staged.count < STAGED_ROWS && pq_table_size(&own->staged) < staging_bytes(context))
        return PQ_OK;
    return write_staged(partitions, worker, err);
}

static pq_status add_batch(void *self, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    return pq_partitions_add(self, task->worker, batch, err);
}

pq_status pq_partitions_add_stream(pq_partitions *partitions, pq_stream *stream, pq_error *err)
{
    return pq_stream_drain(stream, &(pq_sink){.consume = add_batch}, partitions, err);
}

pq_status pq_partitions_flush(pq_partitions *partitions, int worker, pq_error *err)
{
    PQ_TRY(write_staged(partitions, worker, err));
    free_staging(&partitions->workers[worker]);
    return PQ_OK;
}

pq_status pq_partitions_finish(pq_partitions *partitions, pq_operator *owner, pq_error *err)
{
    for (int i = 0; i < partitions->piles.context->threads; i++)
        PQ_TRY(pq_partitions_flush(partitions, i, err));
    PQ_TRY(pq_piles_finish(&partitions->piles, partitions->count, err));
    if (owner) pq_piles_report(&partitions->piles, owner);
    return PQ_OK;
}

void pq_piles_report(const pq_piles *piles, pq_operator *owner)
{
    uint64_t stored = 0, spilled = pq_spill_file_size(piles->spill);
    for (size_t p = 0; p < piles->count; p++)
        for (size_t i = 0; i < piles->piles[p].block_count; i++)
            stored += piles->piles[p].blocks[i].stored;
    owner->spilled_bytes += spilled;
    owner->held_bytes += stored - PQ_MIN(spilled, stored);
}

pq_status pq_pile_next(const pq_pile *pile, size_t *next, pq_arena *arena, pq_batch *batch,
                       pq_error *err)
{
    *batch = (pq_batch){0};
    pq_arena_reset(arena);
    PQ_TRY(pq_check_cancelled(arena->context, err));
    if (*next == pile->block_count) return PQ_OK;
    return pq_spill_read(pile->spill, &pile->blocks[(*next)++], arena, batch, err);
}
