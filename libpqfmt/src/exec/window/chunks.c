#include "exec/window/chunks.h"

#include "exec/hashing/partitions.h"

/* Heuristics: a chunk stays near the cache, and within a share of the working memory. */
enum {
    CHUNK_BYTES = 8 << 20,
    SHARE_OF_WORKING_MEMORY = 8,
    BYTES_PER_ROW = 48,
    BYTES_PER_CALL = 80,
    SURVEY_TASK_BLOCKS = 32
};

typedef struct {
    /* A run is a partition, or a group of peers. */
    struct {
        bool continued; /* The block's first row is in the run of the row before it. */
        bool alone;     /* The block has rows of just one run. */
    } partition, peers;
    pq_window_excess head; /* Its rows of its first partition; then those and all after them. */
    pq_window_excess tail; /* Its rows of its last partition; then those and all before them. */
    uint64_t first_row;
} block_facts;

typedef struct {
    const pq_window_spec *spec;
    const pq_pile *pile;
    block_facts *blocks; /* One more than there are. */
    enum { ANYWHERE, BETWEEN_PEERS, BETWEEN_PARTITIONS } context_ends;
    uint64_t reach; /* The greatest offset in rows. */
} cutter;

uint64_t pq_window_memory(const pq_window_spec *spec, uint64_t rows, uint64_t bytes)
{
    return 2 * bytes + rows * (BYTES_PER_ROW + BYTES_PER_CALL * spec->call_count);
}

static void widen_reach(cutter *self, pq_int128 offset)
{
    self->reach = PQ_MAX(self->reach, (uint64_t)(offset < 0 ? -offset : offset));
}

static void find_needs(cutter *self)
{
    self->context_ends = pq_window_needs_peers(self->spec) ? BETWEEN_PEERS : ANYWHERE;
    for (size_t i = 0; i < self->spec->call_count; i++) {
        const pq_window_call *call = &self->spec->calls[i];
        pq_aggregate_id id = call->call->aggregate.id;
        if (id == PQ_AGG_LAG || id == PQ_AGG_LEAD) {
            widen_reach(self, call->call->args[1]->value.integer);
            if (pq_call_skips_null(call->call, 0)) self->context_ends = BETWEEN_PARTITIONS;
        }
        const pq_frame_bound bounds[] = {call->frame.start, call->frame.end};
        for (size_t end = 0; pq_call_has_frame(call->call) && end < 2; end++) {
            pq_bound_kind kind = bounds[end].kind;
            if (kind == PQ_BOUND_OFFSET && !call->frame.is_range)
                widen_reach(self, bounds[end].rows);
            else if (kind == PQ_BOUND_OFFSET ||
                     (kind == PQ_BOUND_UNBOUNDED && !pq_summary_of(call->call)))
                self->context_ends = BETWEEN_PARTITIONS;
        }
    }
}

/* Sums up `count` rows from `first`. */
static pq_status sum_up(const cutter *self, const pq_batch *block, size_t first, size_t count,
                        pq_arena *scratch, pq_window_excess *sums, pq_error *err)
{
    const pq_window_spec *spec = self->spec;
    pq_vector *columns;
    sums->rows = count;
    PQ_ARENA_ARRAY(columns, scratch, self->pile->schema->field_count, err);
    for (size_t i = 0; i < self->pile->schema->field_count; i++)
        PQ_TRY(pq_vector_slice(&block->columns[i], first, count, scratch, &columns[i], err));
    for (size_t i = 0; i < spec->call_count; i++) {
        const pq_window_call *call = &spec->calls[i];
        const pq_summary *summary = pq_summary_of(call->call);
        pq_group_rows rows = {.count = count};
        if (!summary) continue;
        PQ_TRY(pq_call_prepare_rows(call->call, columns, &call->columns, scratch, &rows, err));
        summary->update(sums->states[i], &rows);
    }
    return PQ_OK;
}

/* Sets same[i] to whether row i is in the run of the row before it, given the bits of wider runs.
 */
static pq_status compare_neighbours(const cutter *self, bool of_order, const pq_batch *previous,
                                    const pq_batch *block, pq_arena *scratch, uint8_t *same,
                                    pq_error *err)
{
    uint32_t *rows, last = (uint32_t)previous->count - 1;
    PQ_ARENA_ARRAY(rows, scratch, block->count, err);
    for (uint32_t i = 0; i < block->count; i++) rows[i] = i;
    if (previous->count)
        PQ_TRY(pq_window_match(self->spec, of_order, previous->columns, &last, block->columns, rows,
                               1, scratch, same, err));
    return pq_window_match(self->spec, of_order, block->columns, rows, block->columns, rows + 1,
                           block->count - 1, scratch, same + 1, err);
}

static pq_status survey_block(const cutter *self, const pq_batch *previous, const pq_batch *block,
                              pq_arena *scratch, block_facts *facts, pq_error *err)
{
    size_t count = block->count, head_end = 1, tail_start = count - 1;
    uint8_t *same;
    PQ_ARENA_ARRAY(same, scratch, count, err);
    memset(same, 1, count);
    same[0] = previous->count > 0;
    PQ_TRY(compare_neighbours(self, false, previous, block, scratch, same, err));
    while (head_end < count && same[head_end]) head_end++;
    while (tail_start && same[tail_start]) tail_start--;
    facts->partition.continued = same[0];
    facts->partition.alone = head_end == count;
    PQ_TRY(sum_up(self, block, 0, head_end, scratch, &facts->head, err));
    PQ_TRY(sum_up(self, block, tail_start, count - tail_start, scratch, &facts->tail, err));
    if (self->context_ends != BETWEEN_PEERS) return PQ_OK;
    PQ_TRY(compare_neighbours(self, true, previous, block, scratch, same, err));
    facts->peers.continued = same[0];
    facts->peers.alone = !memchr(same + 1, 0, count - 1);
    for (size_t i = tail_start + 1; i < count; i++) facts->tail.peer_groups += !same[i];
    return PQ_OK;
}

static pq_status survey_blocks(const cutter *self, size_t first, pq_arena arenas[2], pq_error *err)
{
    size_t end = PQ_MIN(first + SURVEY_TASK_BLOCKS, self->pile->block_count);
    pq_batch previous = {0}, block;
    for (size_t next = first - (first > 0), i = next; i < end; i++, previous = block) {
        PQ_TRY(pq_pile_next(self->pile, &next, &arenas[i % 2], &block, err));
        if (i >= first)
            PQ_TRY(survey_block(self, &previous, &block, &arenas[i % 2], &self->blocks[i], err));
    }
    return PQ_OK;
}

static pq_status survey_task(void *self, const pq_task *task, pq_error *err)
{
    pq_context *context = ((cutter *)self)->pile->context;
    pq_arena arenas[2] = {{.context = context}, {.context = context}};
    pq_status status = survey_blocks(self, task->number * SURVEY_TASK_BLOCKS, arenas, err);
    pq_arena_free(&arenas[0]);
    pq_arena_free(&arenas[1]);
    return status;
}

static pq_status survey(cutter *self, pq_arena *arena, pq_error *err)
{
    size_t count = self->pile->block_count;
    PQ_ARENA_NEW(self->blocks, arena, count + 1, err);
    block_facts *blocks = self->blocks;
    for (size_t i = 0; i < count; i++) {
        PQ_ARENA_NEW(blocks[i].head.states, arena, self->spec->call_count, err);
        PQ_ARENA_NEW(blocks[i].tail.states, arena, self->spec->call_count, err);
        blocks[i + 1].first_row = blocks[i].first_row + self->pile->blocks[i].rows;
    }
    PQ_TRY(pq_parallel(arena->context, (count + SURVEY_TASK_BLOCKS - 1) / SURVEY_TASK_BLOCKS,
                       survey_task, self, err));
    for (size_t i = 1; self->context_ends == BETWEEN_PEERS && i < count; i++)
        blocks[i - 1].tail.peer_groups += !blocks[i].peers.continued;
    return PQ_OK;
}

static void absorb(const pq_window_spec *spec, pq_window_excess *sums,
                   const pq_window_excess *other)
{
    sums->rows += other->rows;
    sums->peer_groups += other->peer_groups;
    for (size_t i = 0; i < spec->call_count; i++) {
        const pq_summary *summary = pq_summary_of(spec->calls[i].call);
        if (summary) summary->merge(sums->states[i], other->states[i]);
    }
}

static void accumulate(const cutter *self)
{
    block_facts *blocks = self->blocks;
    for (size_t i = 1; i < self->pile->block_count; i++)
        if (blocks[i].partition.continued && blocks[i].partition.alone)
            absorb(self->spec, &blocks[i].tail, &blocks[i - 1].tail);
    for (size_t i = self->pile->block_count; i-- > 1;)
        if (blocks[i].partition.continued && blocks[i - 1].partition.alone)
            absorb(self->spec, &blocks[i - 1].head, &blocks[i].head);
}

/* Moves a boundary between blocks outwards, past all that the rows inside it need. */
static size_t add_context(const cutter *self, size_t boundary, bool forward)
{
    const block_facts *blocks = self->blocks;
    uint64_t edge = blocks[boundary].first_row;
    for (bool in_run = self->context_ends != ANYWHERE; blocks[boundary].partition.continued;) {
        bool of_peers = self->context_ends == BETWEEN_PEERS;
        uint64_t at = blocks[boundary].first_row;
        in_run &= !of_peers || blocks[boundary].peers.continued;
        if (!in_run && (forward ? at - edge : edge - at) >= self->reach) break;
        const block_facts *crossed = &blocks[forward ? boundary++ : --boundary];
        in_run &= of_peers ? crossed->peers.alone : crossed->partition.alone;
        if (!crossed->partition.alone) break;
    }
    return boundary;
}

static pq_window_chunk cut_chunk(const cutter *self, size_t first, size_t *end)
{
    const block_facts *blocks = self->blocks;
    const pq_context *context = self->pile->context;
    uint64_t share =
        pq_working_memory(context) / SHARE_OF_WORKING_MEMORY / (uint64_t)context->threads;
    uint64_t bytes = 0, rows = 0;
    *end = first;
    do {
        bytes += self->pile->blocks[*end].size;
        rows += self->pile->blocks[(*end)++].rows;
    } while (*end < self->pile->block_count &&
             pq_window_memory(self->spec, rows, bytes) < PQ_MIN(share, (uint64_t)CHUNK_BYTES));
    /* A long context joins the chunk, so that no block is loaded more than a few times. */
    *end = PQ_MAX(*end, add_context(self, *end, true) - 1);
    size_t low = add_context(self, first, false), high = add_context(self, *end, true);
    pq_window_chunk chunk = {.first_block = low,
                             .end_block = high,
                             .first_wanted = blocks[first].first_row - blocks[low].first_row,
                             .end_wanted = blocks[*end].first_row - blocks[low].first_row};
    if (blocks[low].partition.continued) chunk.before = blocks[low - 1].tail;
    if (blocks[high].partition.continued) chunk.after = blocks[high].head;
    return chunk;
}

pq_status pq_window_cut(const pq_window_spec *spec, const pq_pile *sorted, pq_arena *arena,
                        const pq_window_chunk **chunks, size_t *count, pq_error *err)
{
    cutter self = {.spec = spec, .pile = sorted};
    pq_window_chunk *cut;
    PQ_ARENA_ARRAY(cut, arena, sorted->block_count, err);
    find_needs(&self);
    PQ_TRY(survey(&self, arena, err));
    accumulate(&self);
    *chunks = cut;
    *count = 0;
    for (size_t first = 0; first < sorted->block_count;)
        cut[(*count)++] = cut_chunk(&self, first, &first);
    return PQ_OK;
}
