#include "vector/pile.h"

#include "vector/block.h"

enum { TASK_ROWS = 8 * PQ_BATCH_ROWS };

typedef struct {
    pq_spill_block block;
    size_t pile, task;
} added_block;

pq_status pq_piles_init(pq_piles *piles, pq_context *context, const pq_type *schema, pq_error *err)
{
    *piles = (pq_piles){.context = context, .schema = schema};
    PQ_NEW(piles->added, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++) piles->added[i].context = context;
    return pq_spill_new(context, schema, PQ_SPILL_WHEN_FULL, &piles->spill, err);
}

static void free_added(pq_piles *piles)
{
    for (int i = 0; piles->added && i < piles->context->threads; i++)
        pq_buffer_free(&piles->added[i]);
    pq_free(piles->added);
    piles->added = NULL;
}

void pq_piles_free(pq_piles *piles)
{
    free_added(piles);
    pq_spill_free(piles->spill);
    pq_free(piles->blocks);
    pq_free(piles->piles);
    *piles = (pq_piles){0};
}

pq_status pq_piles_add(pq_piles *piles, size_t pile, const pq_task *task, const pq_vector *columns,
                       pq_selection rows, pq_error *err)
{
    added_block added = {.pile = pile, .task = task->number};
    PQ_TRY(pq_spill_write(piles->spill, task->worker, columns, rows, &added.block, err));
    return pq_buffer_append(&piles->added[task->worker], &added, sizeof added, err);
}

static const added_block *last_added(const pq_buffer *added)
{
    return added->size ? (const added_block *)(added->data + added->size) - 1 : NULL;
}

/* Each worker's blocks are in task order, so taking the latest each time fills the piles, which
 * point at their ends, from back to front. */
static void place_blocks(pq_piles *piles)
{
    for (;;) {
        pq_buffer *latest = NULL;
        size_t task = 0;
        for (int i = 0; i < piles->context->threads; i++) {
            const added_block *last = last_added(&piles->added[i]);
            if (!last || last->task < task) continue;
            latest = &piles->added[i];
            task = last->task;
        }
        if (!latest) return;
        for (const added_block *last; (last = last_added(latest)) && last->task == task;
             latest->size -= sizeof *last)
            piles->blocks[--piles->piles[last->pile].blocks - piles->blocks] = last->block;
    }
}

pq_status pq_piles_finish(pq_piles *piles, size_t count, pq_error *err)
{
    PQ_NEW(piles->piles, piles->context, count, err);
    piles->count = count;
    size_t total = 0;
    for (int i = 0; i < piles->context->threads; i++) {
        const added_block *added = (const added_block *)piles->added[i].data;
        for (size_t j = 0; j < piles->added[i].size / sizeof *added; j++, total++) {
            pq_pile *pile = &piles->piles[added[j].pile];
            pile->block_count++;
            pile->rows += added[j].block.rows;
            pile->bytes += added[j].block.size;
        }
    }
    PQ_NEW(piles->blocks, piles->context, total, err);
    const pq_spill_block *end = piles->blocks;
    for (pq_pile *pile = piles->piles; pile < piles->piles + count; pile++) {
        pile->context = piles->context;
        pile->schema = piles->schema;
        pile->spill = piles->spill;
        pile->blocks = end += pile->block_count;
    }
    place_blocks(piles);
    free_added(piles);
    return PQ_OK;
}

static pq_status add_batch(void *self, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    return pq_piles_add(self, 0, task, batch->columns, (pq_selection){.count = batch->count}, err);
}

pq_status pq_piles_collect(pq_piles *piles, pq_stream *stream, const pq_type *schema, pq_error *err)
{
    PQ_TRY(pq_piles_init(piles, stream->context, schema, err));
    PQ_TRY(pq_stream_drain(stream, &(pq_sink){.consume = add_batch}, piles, err));
    return pq_piles_finish(piles, 1, err);
}

pq_status pq_pile_load(const pq_pile *pile, size_t first, size_t count, pq_arena *arena,
                       pq_vector *columns, size_t *rows, pq_error *err)
{
    pq_block_slice *slices;
    PQ_ARENA_ARRAY(slices, arena, count, err);
    *rows = 0;
    for (size_t i = 0; i < count; i++) {
        pq_batch batch;
        PQ_TRY(pq_spill_read(pile->spill, &pile->blocks[first + i], arena, &batch, err));
        slices[i] = (pq_block_slice){batch.columns, 0, batch.count};
        *rows += batch.count;
    }
    return pq_block_join(pile->schema, slices, count, arena, columns, err);
}

void pq_pile_release(const pq_pile *pile, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) pq_spill_release(pile->spill, &pile->blocks[i]);
}

typedef struct {
    size_t next_block, end_block;
    const pq_spill_block *lent;
    pq_arena arena;
} pile_reader;

typedef struct {
    pq_stream stream;
    pq_pile pile;
    size_t next_block;
    pile_reader readers[];
} pile_stream;

static pq_status claim_blocks(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    (void)err;
    pile_stream *self = (pile_stream *)stream;
    pile_reader *reader = &self->readers[worker];
    reader->next_block = self->next_block;
    for (size_t rows = 0; rows < TASK_ROWS && self->next_block < self->pile.block_count;)
        rows += self->pile.blocks[self->next_block++].rows;
    reader->end_block = self->next_block;
    *found = reader->next_block < reader->end_block;
    return PQ_OK;
}

static pq_status next_block(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    pile_stream *self = (pile_stream *)stream;
    pile_reader *reader = &self->readers[worker];
    if (reader->lent) pq_spill_release(self->pile.spill, reader->lent);
    reader->lent = NULL;
    batch->count = 0;
    if (reader->next_block == reader->end_block) return PQ_OK;
    reader->lent = &self->pile.blocks[reader->next_block++];
    pq_arena_reset(&reader->arena);
    return pq_spill_read(self->pile.spill, reader->lent, &reader->arena, batch, err);
}

static void close_pile(pq_stream *stream)
{
    pile_stream *self = (pile_stream *)stream;
    for (int i = 0; i < stream->context->threads; i++) pq_arena_free(&self->readers[i].arena);
    pq_free(self);
}

pq_status pq_pile_stream(const pq_pile *pile, pq_stream **stream, pq_error *err)
{
    static const pq_stream_ops ops = {
        .claim = claim_blocks, .next = next_block, .close = close_pile};
    pq_context *context = pile->context;
    pile_stream *self = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(pile_reader), err);
    *stream = (pq_stream *)self;
    if (!self) return PQ_NO_MEMORY;
    self->stream = (pq_stream){.ops = &ops,
                               .context = context,
                               .schema = pile->schema,
                               .task_limit = (pile->rows + TASK_ROWS - 1) / TASK_ROWS,
                               .row_limit = pile->rows};
    self->pile = *pile;
    for (int i = 0; i < context->threads; i++) self->readers[i].arena.context = context;
    return PQ_OK;
}
