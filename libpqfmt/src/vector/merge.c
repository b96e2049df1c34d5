#include "vector/merge.h"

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

static pq_status fetch_block(const pq_merge *merge, size_t run, size_t block, pq_arena *arena,
                             pq_block_slice *rows, pq_error *err)
{
    return pq_spill_fetch(merge->runs[run].spill, &merge->runs[run].blocks[block], arena, rows,
                          err);
}

/* A vector for each column, of which only those with keys are set. */
static pq_status view_keys(const pq_merge *merge, pq_block_slice block, pq_arena *arena,
                           const pq_vector **viewed, pq_error *err)
{
    const pq_type *schema = merge->runs->schema;
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, arena, schema->field_count, err);
    for (const pq_sort_key *key = merge->keys; key < merge->keys + merge->key_count; key++)
        PQ_TRY(pq_block_view(schema, block, key->column, arena, &columns[key->column], err));
    *viewed = columns;
    return PQ_OK;
}

static pq_status read_fence(const pq_merge *merge, size_t run, const size_t *passed,
                            pq_arena *arena, fence *found, pq_error *err)
{
    *found = (fence){.run = run};
    if (run == NO_RUN) return PQ_OK;
    pq_block_slice block;
    PQ_TRY(fetch_block(merge, run, passed[run], arena, &block, err));
    return view_keys(merge, block, arena, &found->columns, err);
}

/* How many rows come before a fence, in the last block of a run that starts before it. */
static pq_status count_before(const pq_merge *merge, const fence *bound, size_t run,
                              pq_block_slice block, pq_arena *arena, size_t *count, pq_error *err)
{
    *count = block.count;
    if (bound->run == run || bound->run == NO_RUN) return PQ_OK;
    pq_arena_mark mark = pq_arena_save(arena);
    const pq_vector *columns;
    PQ_TRY(view_keys(merge, block, arena, &columns, err));
    for (size_t low = 1; low < *count;) {
        size_t middle = (low + *count) / 2;
        int order =
            pq_order_compare(merge->keys, merge->key_count, columns, middle, bound->columns, 0);
        if (order < 0 || (order == 0 && run < bound->run))
            low = middle + 1;
        else
            *count = middle;
    }
    pq_arena_restore(arena, mark);
    return PQ_OK;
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
            pq_block_slice block;
            PQ_TRY(fetch_block(merge, run, i, arena, &block, err));
            size_t first = 0;
            size_t last = block.count;
            if (i < from[run]) PQ_TRY(count_before(merge, &start, run, block, arena, &first, err));
            if (i + 1 == to[run]) PQ_TRY(count_before(merge, &end, run, block, arena, &last, err));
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
                        size_t *rows, size_t *wanted, pq_error *err)
{
    contents found;
    *rows = *wanted = 0;
    PQ_TRY(slice_stretch(merge, worker, arena, &found, err));
    if (found.rows_before >= merge->limit) return PQ_OK;
    *rows = found.rows;
    *wanted = PQ_MIN(found.rows, merge->limit - found.rows_before);
    return pq_block_join(merge->runs->schema, found.slices, found.count, arena, columns, err);
}
