#include "exec/hashing/partitions.h"

#include "exec/hashing/keys.h"
#include "vector/spill.h"

/* Heuristics. Rows gather in a table that fits the cache, and leave it partition by partition. */
enum {
    MAX_PARTITIONS = 256,
    PARTITION_ROWS = 8192,
    STAGED_ROWS = 65536,
    STAGED_SHARE_OF_LIMIT = 32,
    HASH_SHIFT = 56 /* Tables use the low bits. */
};

typedef struct {
    _Alignas(64) pq_table staged;
    pq_buffer targets; /* The partition of each staged row, as a byte. */
    pq_buffer *blocks; /* For each partition, its pq_spill_blocks. */
    pq_arena scratch;
} partitioner;

struct pq_partitions {
    pq_context *context;
    const pq_type *schema;
    size_t key_count, count;
    pq_spill *spill;
    partitioner *workers;
    _Atomic uint64_t size;
};

size_t pq_partition_count_for(uint64_t rows)
{
    return (size_t)1 << pq_bit_width(PQ_MIN(rows / PARTITION_ROWS, (uint64_t)MAX_PARTITIONS - 1));
}

pq_status pq_partitions_new(pq_context *context, const pq_type *schema, size_t key_count,
                            size_t count, pq_partitions **partitions, pq_error *err)
{
    PQ_NEW(*partitions, context, 1, err);
    pq_partitions *self = *partitions;
    *self = (pq_partitions){
        .context = context, .schema = schema, .key_count = key_count, .count = count};
    PQ_NEW(self->workers, context, (size_t)context->threads, err);
    return pq_spill_new(context, schema, PQ_SPILL_WHEN_FULL, &self->spill, err);
}

static void free_staging(partitioner *worker)
{
    pq_table_free(&worker->staged);
    pq_buffer_free(&worker->targets);
    pq_arena_free(&worker->scratch);
}

void pq_partitions_free(pq_partitions *partitions)
{
    if (!partitions) return;
    for (int i = 0; partitions->workers && i < partitions->context->threads; i++) {
        partitioner *worker = &partitions->workers[i];
        free_staging(worker);
        for (size_t p = 0; worker->blocks && p < partitions->count; p++)
            pq_buffer_free(&worker->blocks[p]);
        pq_free(worker->blocks);
    }
    pq_free(partitions->workers);
    pq_spill_free(partitions->spill);
    pq_free(partitions);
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

static pq_status flush(pq_partitions *self, int index, pq_error *err)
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
    uint64_t size = 0;
    for (size_t p = 0, first = 0; p < self->count; p++) {
        while (first < ends[p]) {
            pq_selection some = {rows + first, PQ_MIN(ends[p] - first, (size_t)PQ_BATCH_ROWS)};
            pq_spill_block block;
            PQ_TRY(pq_spill_write(self->spill, index, staged.columns, some, &block, err));
            PQ_TRY(pq_buffer_append(&worker->blocks[p], &block, sizeof block, err));
            first += some.count;
            size += block.size;
        }
    }
    self->size += size;
    pq_table_clear(&worker->staged);
    worker->targets.size = 0;
    return PQ_OK;
}

static pq_status start_worker(const pq_partitions *self, partitioner *worker, pq_error *err)
{
    worker->targets.context = worker->scratch.context = self->context;
    if (!worker->blocks) PQ_NEW(worker->blocks, self->context, self->count, err);
    for (size_t p = 0; p < self->count; p++) worker->blocks[p].context = self->context;
    return pq_table_init(&worker->staged, self->context, self->schema, err);
}

pq_status pq_partitions_add(pq_partitions *partitions, int worker, const pq_batch *batch,
                            pq_error *err)
{
    partitioner *own = &partitions->workers[worker];
    if (!own->staged.columns) PQ_TRY(start_worker(partitions, own, err));
    uint64_t *hashes;
    pq_arena_reset(&own->scratch);
    PQ_ARENA_ARRAY(hashes, &own->scratch, batch->count, err);
    pq_keys_hash(batch->columns, partitions->key_count, batch->count, hashes);
    PQ_TRY(pq_buffer_reserve(&own->targets, batch->count, err));
    uint8_t *restrict targets = own->targets.data + own->targets.size;
    size_t count = batch->count, mask = partitions->count - 1;
    for (size_t i = 0; i < count; i++) targets[i] = (uint8_t)(hashes[i] >> HASH_SHIFT & mask);
    own->targets.size += count;
    PQ_TRY(pq_table_append(&own->staged, batch->columns, (pq_selection){.count = count}, err));

    const pq_context *context = partitions->context;
    uint64_t share = context->memory_limit / STAGED_SHARE_OF_LIMIT / (uint64_t)context->threads;
    if (own->staged.count < STAGED_ROWS && pq_table_size(&own->staged) < share) return PQ_OK;
    return flush(partitions, worker, err);
}

static pq_status add_slices(pq_partitions *self, int worker, const pq_table *table, pq_arena *views,
                            pq_error *err)
{
    for (size_t first = 0; first < table->count; first += PQ_BATCH_ROWS) {
        pq_batch batch;
        pq_arena_reset(views);
        PQ_TRY(pq_table_batch(table, first, views, &batch, err));
        PQ_TRY(pq_partitions_add(self, worker, &batch, err));
    }
    return PQ_OK;
}

pq_status pq_partitions_add_table(pq_partitions *partitions, int worker, const pq_table *table,
                                  pq_error *err)
{
    pq_arena views = {.context = partitions->context};
    pq_status status = add_slices(partitions, worker, table, &views, err);
    pq_arena_free(&views);
    return status;
}

pq_status pq_partitions_finish(pq_partitions *partitions, int worker, pq_error *err)
{
    PQ_TRY(flush(partitions, worker, err));
    free_staging(&partitions->workers[worker]);
    return PQ_OK;
}

static pq_status add_batch(void *self, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    return pq_partitions_add(self, task->worker, batch, err);
}

pq_status pq_partitions_fill(pq_partitions *partitions, pq_stream *stream, pq_error *err)
{
    PQ_TRY(pq_stream_drain(stream, &(pq_sink){.consume = add_batch}, partitions, err));
    for (int i = 0; i < partitions->context->threads; i++)
        PQ_TRY(pq_partitions_finish(partitions, i, err));
    return PQ_OK;
}

static const pq_spill_block *next_block(const pq_partitions *self, pq_partition_reader *reader)
{
    for (; reader->worker < self->context->threads; reader->worker++, reader->block = 0) {
        const pq_buffer *blocks = self->workers[reader->worker].blocks;
        if (blocks && reader->block < blocks[reader->partition].size / sizeof(pq_spill_block))
            return (const pq_spill_block *)blocks[reader->partition].data + reader->block++;
    }
    return NULL;
}

uint64_t pq_partition_rows(const pq_partitions *partitions, size_t partition)
{
    pq_partition_reader reader = {.partition = partition};
    uint64_t rows = 0;
    for (const pq_spill_block *block; (block = next_block(partitions, &reader));)
        rows += block->rows;
    return rows;
}

void pq_partitions_report(const pq_partitions *partitions, pq_operator *op)
{
    uint64_t spilled = pq_spill_file_size(partitions->spill);
    op->spilled_bytes += spilled;
    op->held_bytes += partitions->size - PQ_MIN(spilled, (uint64_t)partitions->size);
}

pq_status pq_partitions_read(const pq_partitions *partitions, pq_partition_reader *reader,
                             pq_arena *arena, pq_batch *batch, pq_error *err)
{
    const pq_spill_block *block = next_block(partitions, reader);
    *batch = (pq_batch){0};
    return block ? pq_spill_read(partitions->spill, block, arena, batch, err) : PQ_OK;
}

pq_status pq_partitions_load(const pq_partitions *partitions, size_t partition, pq_arena *arena,
                             pq_table *table, pq_error *err)
{
    for (pq_partition_reader reader = {.partition = partition};;) {
        pq_batch batch;
        pq_arena_reset(arena);
        PQ_TRY(pq_partitions_read(partitions, &reader, arena, &batch, err));
        if (!batch.count) return PQ_OK;
        PQ_TRY(pq_table_append(table, batch.columns, (pq_selection){.count = batch.count}, err));
    }
}
