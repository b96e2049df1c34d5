#include "vector/merge.h"

#include "vector/block.h"

#define NO_RUN SIZE_MAX

typedef struct pq_stretch {
    size_t first_run, end_run; /* Of the fences at its ends; the last stretch ends at NO_RUN. */
    uint64_t settled_rows;
} stretch;

typedef struct {
    size_t run;
    const pq_vector *columns; /* Row 0 of these. */
} fence;

static pq_status order_fences(pq_merge *merge, const pq_pile *fences, pq_arena *arena,
                              pq_error *err)
{
    /* The piles of one spill lie end to end. */
    const pq_pile *last = &fences[merge->run_count - 1];
    size_t blocks = (size_t)(last->blocks - fences->blocks) + last->block_count;
    pq_vector *columns;
    pq_sort_key *keys;
    PQ_ARENA_ARRAY(columns, arena, merge->key_count, err);
    PQ_ARENA_ARRAY(keys, arena, merge->key_count, err);
    for (size_t i = 0; i < merge->key_count; i++)
        keys[i] = (pq_sort_key){.column = i,
                                .descending = merge->keys[i].descending,
                                .nulls_first = merge->keys[i].nulls_first};
    PQ_TRY(pq_pile_load(fences, 0, blocks, arena, columns, &merge->fence_count, err));
    PQ_NEW(merge->fence_runs, fences->context, merge->fence_count, err);
    PQ_TRY(pq_order_rows(keys, merge->key_count, columns, merge->fence_count, arena,
                         merge->fence_runs, err));

    uint32_t *run_of;
    PQ_ARENA_ARRAY(run_of, arena, merge->fence_count, err);
    for (size_t run = 0, i = 0; run < merge->run_count; run++)
        for (size_t block = 0; block < merge->runs[run].block_count; block++)
            run_of[i++] = (uint32_t)run;
    for (size_t i = 0; i < merge->fence_count; i++)
        merge->fence_runs[i] = run_of[merge->fence_runs[i]];
    return PQ_OK;
}

pq_status pq_merge_begin(pq_merge *merge, const pq_pile *fences, pq_error *err)
{
    if (!merge->run_count) return PQ_OK;
    pq_context *context = fences->context;
    PQ_NEW(merge->passed, context, merge->run_count, err);
    PQ_NEW(merge->stretches, context, 2 * merge->run_count * (size_t)context->threads, err);
    PQ_NEW(merge->claimed, context, (size_t)context->threads, err);
    pq_arena arena = {.context = context};
    pq_status status = order_fences(merge, fences, &arena, err);
    pq_arena_free(&arena);
    return status;
}

void pq_merge_end(pq_merge *merge)
{
    pq_free(merge->fence_runs);
    pq_free(merge->passed);
    pq_free(merge->stretches);
    pq_free(merge->claimed);
    *merge = (pq_merge){0};
}

static size_t *ends_of(const pq_merge *merge, int worker)
{
    return merge->stretches + 2 * merge->run_count * (size_t)worker;
}

bool pq_merge_claim(pq_merge *merge, int worker)
{
    if (merge->next_fence == merge->fence_count || merge->settled_rows >= merge->limit)
        return false;
    stretch *claimed = &merge->claimed[worker];
    size_t *ends = ends_of(merge, worker);
    *claimed = (stretch){merge->fence_runs[merge->next_fence], NO_RUN, merge->settled_rows};
    memcpy(ends, merge->passed, merge->run_count * sizeof *ends);
    for (uint64_t bytes = 0; merge->next_fence < merge->fence_count; merge->next_fence++) {
        size_t run = merge->fence_runs[merge->next_fence];
        if (bytes && bytes >= merge->stretch_bytes) {
            claimed->end_run = run;
            break;
        }
        const pq_spill_block *block = &merge->runs[run].blocks[merge->passed[run]];
        if (merge->passed[run]++) merge->settled_rows += block[-1].rows;
        bytes += block->size;
    }
    memcpy(ends + merge->run_count, merge->passed, merge->run_count * sizeof *ends);
    return true;
}

static pq_status read_block(const pq_merge *merge, size_t run, size_t block, pq_arena *arena,
                            pq_batch *batch, pq_error *err)
{
    return pq_spill_read(merge->runs[run].spill, &merge->runs[run].blocks[block], arena, batch,
                         err);
}

static pq_status read_fence(const pq_merge *merge, size_t run, const size_t *passed,
                            pq_arena *arena, fence *found, pq_error *err)
{
    pq_batch batch = {0};
    if (run != NO_RUN) PQ_TRY(read_block(merge, run, passed[run], arena, &batch, err));
    *found = (fence){run, batch.columns};
    return PQ_OK;
}

/* How many rows come before a fence, in the last block of a run that starts before it. */
static size_t rows_before(const pq_merge *merge, const fence *bound, size_t run,
                          const pq_batch *block)
{
    if (bound->run == run || bound->run == NO_RUN) return block->count;
    size_t low = 1;
    size_t high = block->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = pq_order_compare(merge->keys, merge->key_count, block->columns, middle,
                                     bound->columns, 0);
        if (order < 0 || (order == 0 && run < bound->run))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

typedef struct {
    pq_block_slice *slices;
    size_t count;
    size_t rows;
    uint64_t rows_before; /* In the merge as a whole. */
} contents;

static pq_status slice_stretch(const pq_merge *merge, int worker, pq_arena *arena, contents *found,
                               pq_error *err)
{
    const stretch *claimed = &merge->claimed[worker];
    const size_t *from = ends_of(merge, worker);
    const size_t *to = from + merge->run_count;
    fence start;
    fence end;
    PQ_TRY(read_fence(merge, claimed->first_run, from, arena, &start, err));
    PQ_TRY(read_fence(merge, claimed->end_run, to, arena, &end, err));
    size_t most = merge->run_count;
    for (size_t run = 0; run < merge->run_count; run++) most += to[run] - from[run];
    *found = (contents){.rows_before = claimed->settled_rows};
    PQ_ARENA_ARRAY(found->slices, arena, most, err);

    for (size_t run = 0; run < merge->run_count; run++) {
        for (size_t i = from[run] ? from[run] - 1 : 0; i < to[run]; i++) {
            pq_batch block;
            PQ_TRY(read_block(merge, run, i, arena, &block, err));
            size_t first = i < from[run] ? rows_before(merge, &start, run, &block) : 0;
            size_t last = i + 1 == to[run] ? rows_before(merge, &end, run, &block) : block.count;
            found->rows_before += first;
            found->rows += last - first;
            if (first < last)
                found->slices[found->count++] =
                    (pq_block_slice){block.columns, first, last - first};
        }
    }
    return PQ_OK;
}

pq_status pq_merge_load(const pq_merge *merge, int worker, pq_arena *arena, pq_vector *columns,
                        pq_selection *rows, pq_error *err)
{
    contents found;
    *rows = (pq_selection){0};
    PQ_TRY(slice_stretch(merge, worker, arena, &found, err));
    if (found.rows_before >= merge->limit) return PQ_OK;
    uint32_t *order;
    PQ_TRY(pq_block_join(merge->runs->schema, found.slices, found.count, arena, columns, err));
    PQ_ARENA_ARRAY(order, arena, found.rows, err);
    PQ_TRY(pq_order_rows(merge->keys, merge->key_count, columns, found.rows, arena, order, err));
    *rows = (pq_selection){order, PQ_MIN(found.rows, merge->limit - found.rows_before)};
    return PQ_OK;
}
