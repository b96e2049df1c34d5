/* Top k per group. Each worker remembers the k least order words that it has seen in each group. A
 * row whose word is greater than them all has at least k rows before it, and so is dropped. */
#include "exec/hashing/grouper.h"
#include "exec/window/window.h"
#include "vector/spill.h"
#include "vector/top.h"

/* A heuristic: past this, the words leave the cache and groups are too small to gain from them. */
enum { MAX_GROUPS = 64 << 10, MAX_WORDS = 1 << 20 };

typedef struct {
    pq_worker base;
    pq_grouper grouper;
    pq_buffer least; /* k ascending words for each group. */
    bool given_up;
} rank_worker;

typedef struct {
    pq_operator base;
    pq_type key_schema;
    pq_sort_key first_key;
    size_t limit;
    bool dense; /* Ties count once. */
} rank_filter;

static void remember(const rank_filter *self, uint64_t *least, uint64_t word)
{
    size_t at = self->limit - 1;
    while (at && least[at - 1] > word) at--;
    if (self->dense && at && least[at - 1] == word) return;
    for (size_t i = self->limit - 1; i > at; i--) least[i] = least[i - 1];
    least[at] = word;
}

static pq_status select_rows(const rank_filter *self, rank_worker *worker, const pq_batch *batch,
                             pq_selection *kept, pq_error *err)
{
    pq_arena *scratch = &worker->base.scratch;
    uint32_t *groups, *rows;
    uint64_t *words;
    PQ_ARENA_ARRAY(groups, scratch, batch->count, err);
    PQ_ARENA_ARRAY(rows, scratch, batch->count, err);
    PQ_ARENA_ARRAY(words, scratch, batch->count, err);
    if (!worker->least.context) {
        worker->least.context = scratch->context;
        PQ_TRY(pq_grouper_init(&worker->grouper, scratch->context, &self->key_schema, err));
    }
    PQ_TRY(pq_grouper_assign(&worker->grouper, batch->columns, batch->count, scratch, groups, err));
    size_t group_count = worker->grouper.table.keys.count, size = group_count * self->limit * 8;
    if (group_count > MAX_GROUPS || size / 8 > MAX_WORDS ||
        !pq_spill_has_room(scratch->context, 8 * size)) {
        worker->given_up = true;
        pq_grouper_free(&worker->grouper);
        pq_buffer_free(&worker->least);
        return PQ_OK;
    }
    PQ_TRY(pq_buffer_reserve(&worker->least, size - worker->least.size, err));
    memset(worker->least.data + worker->least.size, 0xFF, size - worker->least.size);
    worker->least.size = size;

    pq_top_words(&self->first_key, batch->columns, (pq_selection){.count = batch->count}, words);
    size_t count = 0;
    for (uint32_t row = 0; row < batch->count; row++) {
        uint64_t *least = (uint64_t *)worker->least.data + groups[row] * self->limit;
        if (words[row] > least[self->limit - 1]) continue;
        remember(self, least, words[row]);
        rows[count++] = row;
    }
    *kept = (pq_selection){rows, count};
    return PQ_OK;
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    const rank_filter *self = (rank_filter *)stream;
    rank_worker *worker = pq_operator_worker(&self->base, index);
    pq_selection kept = {0};
    while (!kept.count) {
        PQ_TRY(pq_stream_next(self->base.input, index, batch, err));
        if (!batch->count || worker->given_up) return PQ_OK;
        kept = (pq_selection){.count = batch->count};
        pq_arena_reset(&worker->base.scratch);
        PQ_TRY(select_rows(self, worker, batch, &kept, err));
    }
    batch->count = kept.count;
    return pq_vectors_take(batch->columns, stream->schema->field_count, kept, &worker->base.scratch,
                           &batch->columns, err);
}

static void close_filter(pq_stream *stream)
{
    for (int i = 0; i < stream->context->threads; i++) {
        rank_worker *worker = pq_operator_worker((pq_operator *)stream, i);
        pq_grouper_free(&worker->grouper);
        pq_buffer_free(&worker->least);
    }
    pq_operator_close(stream);
}

pq_status pq_rank_filter_new(pq_arena *arena, pq_stream *input, const pq_window_spec *spec,
                             pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {{pq_relay_start, pq_relay_claim, next, close_filter},
                                            sizeof(rank_filter),
                                            sizeof(rank_worker)};
    rank_filter *self = pq_operator_new(arena, &class, input, input->schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->key_schema = pq_schema_prefix(input->schema, spec->key_count);
    self->first_key = spec->order[0];
    self->limit = spec->rank_limit;
    self->dense = spec->calls[spec->limited_call].call->aggregate.id == PQ_AGG_DENSE_RANK;
    *result = &self->base;
    return PQ_OK;
}
