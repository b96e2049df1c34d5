#include "text/blocks_ahead.h"

#include "base/context.h"

typedef struct pq_block_ahead {
    pq_buffer buffer;
    uint64_t offset, course; /* It is of use only if read since the last restart. */
    bool is_being_read;
    pq_block_rows_guess rows;
} block;

enum { NO_COURSE = 0 };

pq_status pq_blocks_ahead_init(pq_blocks_ahead *ahead, pq_context *context, pq_error *err)
{
    *ahead = (pq_blocks_ahead){.context = context,
                               .lock = PTHREAD_MUTEX_INITIALIZER,
                               .block_read = PTHREAD_COND_INITIALIZER,
                               .course = NO_COURSE + 1};
    PQ_NEW(ahead->blocks, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++) ahead->blocks[i].buffer.context = context;
    return PQ_OK;
}

void pq_blocks_ahead_free(pq_blocks_ahead *ahead)
{
    for (int i = 0; ahead->blocks && i < ahead->context->threads; i++)
        pq_buffer_free(&ahead->blocks[i].buffer);
    pq_free(ahead->blocks);
    pq_source_release(ahead->plan.source);
}

void pq_blocks_ahead_restart(pq_blocks_ahead *ahead, pq_block_plan plan)
{
    pthread_mutex_lock(&ahead->lock);
    pq_source_release(ahead->plan.source);
    if (plan.source) pq_source_retain(plan.source);
    ahead->plan = plan;
    ahead->course++;
    pthread_mutex_unlock(&ahead->lock);
}

static block *find_unused(const pq_blocks_ahead *ahead)
{
    for (block *each = ahead->blocks; each < ahead->blocks + ahead->context->threads; each++)
        if (each->course != ahead->course && !each->is_being_read) return each;
    return NULL;
}

static pq_status fill_block(const pq_block_plan *plan, block *next, pq_error *err)
{
    /* The chunker keeps a byte for a last line end. */
    PQ_TRY(pq_buffer_renew(&next->buffer, PQ_BLOCK_HEADROOM + plan->block_size + 1, err));
    next->buffer.size--;
    uint8_t *text = next->buffer.data + PQ_BLOCK_HEADROOM;
    PQ_TRY(pq_source_read(plan->source, plan->offset, plan->block_size, text, err));
    memset(text + plan->block_size, 0, PQ_PADDING);
    next->rows = plan->guess(plan->user, (pq_bytes){text, plan->block_size});
    return PQ_OK;
}

/* Under the lock, which it lets go of meanwhile. */
static void read_block(pq_blocks_ahead *ahead, block *next)
{
    pq_block_plan plan = ahead->plan;
    pq_source_retain(plan.source);
    *next = (block){next->buffer, plan.offset, ahead->course, .is_being_read = true};
    ahead->plan.offset += plan.block_size;
    pthread_mutex_unlock(&ahead->lock);

    pq_error ignored;
    bool is_read = fill_block(&plan, next, &ignored) == PQ_OK;
    pq_source_release(plan.source);

    pthread_mutex_lock(&ahead->lock);
    next->is_being_read = false;
    if (!is_read) next->course = NO_COURSE;
    pthread_cond_signal(&ahead->block_read);
}

void pq_blocks_ahead_read(pq_blocks_ahead *ahead)
{
    pthread_mutex_lock(&ahead->lock);
    block *next = find_unused(ahead);
    const pq_block_plan *plan = &ahead->plan;
    if (next && plan->source && plan->offset + plan->block_size <= pq_source_size(plan->source))
        read_block(ahead, next);
    pthread_mutex_unlock(&ahead->lock);
}

static block *find_block(const pq_blocks_ahead *ahead, uint64_t offset)
{
    for (block *each = ahead->blocks; each < ahead->blocks + ahead->context->threads; each++)
        if (each->course == ahead->course && each->offset == offset) return each;
    return NULL;
}

bool pq_blocks_ahead_take(pq_blocks_ahead *ahead, uint64_t offset, pq_buffer *buffer,
                          pq_block_rows_guess *rows)
{
    pthread_mutex_lock(&ahead->lock);
    block *found;
    while ((found = find_block(ahead, offset)) && found->is_being_read)
        pthread_cond_wait(&ahead->block_read, &ahead->lock);
    if (found) {
        *rows = found->rows;
        pq_buffer taken = found->buffer;
        *found = (block){*buffer, .course = NO_COURSE};
        *buffer = taken;
    }
    pthread_mutex_unlock(&ahead->lock);
    return found;
}
