#include "vector/pile.h"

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

typedef struct {
    pq_piles *piles;
    size_t pile;
    const pq_task *task;
} addition;

static pq_status note_block(void *user, const pq_spill_block *block, pq_error *err)
{
    const addition *to = user;
    added_block added = {*block, to->pile, to->task->number};
    return pq_buffer_append(&to->piles->added[to->task->worker], &added, sizeof added, err);
}

pq_status pq_piles_add(pq_piles *piles, size_t pile, const pq_task *task, const pq_vector *columns,
                       pq_selection rows, pq_error *err)
{
    pq_spill_block block;
    PQ_TRY(pq_spill_write(piles->spill, task->worker, columns, rows, &block, err));
    return note_block(&(addition){piles, pile, task}, &block, err);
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
    pq_piles *piles = self;
    return pq_spill_write_bounded(piles->spill, task->worker, batch->columns,
                                  (pq_selection){.count = batch->count}, note_block,
                                  &(addition){piles, 0, task}, err);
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
        PQ_TRY(pq_spill_fetch(pile->spill, &pile->blocks[first + i], arena, &slices[i], err));
        *rows += slices[i].count;
    }
    return pq_block_join(pile->schema, slices, count, arena, columns, err);
}

void pq_pile_release(const pq_pile *pile, size_t first, size_t count)
{
    for (size_t i = first; i < first + count; i++) pq_spill_release(pile->spill, &pile->blocks[i]);
}
