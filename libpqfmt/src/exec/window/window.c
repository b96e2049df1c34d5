#include "exec/window/window.h"

#include "exec/hashing/key_table.h"
#include "exec/hashing/partitions.h"
#include "exec/streaming.h"
#include "exec/window/chunks.h"
#include "vector/sort.h"

typedef struct {
    pq_worker base;
    size_t task;
    bool computed;
    pq_key_table keys;
    pq_column *kept;
    pq_arena memory; /* For the task in hand. */
    /* What comes out: rows of `columns`, and the results for them in that order. */
    const pq_vector *columns, *results;
    const uint32_t *rows;
    size_t next_row, end_row;
} window_worker;

/* A task is a hash partition or, if there are chunks, a chunk. */
typedef struct {
    pq_operator base;
    pq_window_spec spec;
    pq_type key_schema;
    pq_partitions partitions;
    pq_piles sorted;
    pq_arena memory;
    const pq_window_chunk *chunks;
    size_t next_task;
} window;

/* Closes `sorted`, even on failure. */
static pq_status cut_into_chunks(window *self, pq_stream *sorted, pq_error *err)
{
    pq_status status = pq_stream_start(sorted, err);
    pq_partitions_free(&self->partitions); /* A sort has read them once it has started. */
    if (status == PQ_OK)
        status = pq_piles_collect(&self->sorted, sorted, self->base.input->schema, err);
    pq_stream_close(sorted);
    PQ_TRY(status);
    pq_piles_report(&self->sorted, &self->base);
    self->base.method = "sorted chunks";
    return pq_window_cut(&self->spec, self->sorted.piles, &self->memory, &self->chunks,
                         &self->base.stream.task_limit, err);
}

static bool needs_chunks(const window *self)
{
    const pq_piles *piles = &self->partitions.piles;
    for (size_t k = 0; k < self->spec.key_count; k++)
        if (!pq_type_is_orderable(self->key_schema.fields[k].type)) return false;
    for (const pq_pile *pile = piles->piles; pile < piles->piles + piles->count; pile++) {
        uint64_t needed = pq_window_memory(&self->spec, pile->rows, pile->bytes) *
                          (uint64_t)piles->context->threads;
        if (needed > pq_working_memory(piles->context) / 2 &&
            !pq_spill_has_room(piles->context, needed))
            return true;
    }
    return false;
}

static pq_status sort_partitions(window *self, pq_error *err)
{
    const pq_window_spec *spec = &self->spec;
    const pq_piles *piles = &self->partitions.piles;
    pq_pile *all;
    pq_sort_key *keys;
    PQ_ARENA_ARRAY(all, &self->memory, 1, err);
    PQ_ARENA_NEW(keys, &self->memory, spec->key_count + spec->order_count, err);
    *all = piles->piles[0]; /* The others' blocks follow its own. */
    for (size_t p = 1; p < piles->count; p++) {
        all->block_count += piles->piles[p].block_count;
        all->rows += piles->piles[p].rows;
    }
    for (size_t k = 0; k < spec->key_count; k++) keys[k].column = k;
    for (size_t k = 0; k < spec->order_count; k++) keys[spec->key_count + k] = spec->order[k];
    pq_operator *scan;
    pq_stream *sort;
    PQ_TRY(pq_pile_scan_new(&self->memory, all, NULL, all->schema, &scan, err));
    PQ_TRY(pq_sort_stream(&scan->stream, keys, spec->key_count + spec->order_count, UINT64_MAX,
                          &sort, err));
    return cut_into_chunks(self, sort, err);
}

static pq_status start(pq_stream *stream, pq_error *err)
{
    window *self = (window *)stream;
    pq_stream *input = self->base.input;
    PQ_TRY(pq_relay_start(stream, err));
    if (!self->spec.key_count) return cut_into_chunks(self, input, err);
    stream->task_limit = pq_partition_count_for(stream->context, input->row_limit);
    PQ_TRY(pq_partitions_init(&self->partitions, stream->context, input->schema,
                              self->spec.key_count, stream->task_limit, err));
    PQ_TRY(pq_partitions_add_stream(&self->partitions, input, err));
    pq_stream_close(input);
    PQ_TRY(pq_partitions_finish(&self->partitions, &self->base, err));
    self->base.method = "hash partitions";
    return needs_chunks(self) ? sort_partitions(self, err) : PQ_OK;
}

static pq_status claim(pq_stream *stream, int index, bool *found, pq_error *err)
{
    (void)err;
    window *self = (window *)stream;
    window_worker *worker = pq_operator_worker(&self->base, index);
    *found = self->next_task < stream->task_limit;
    worker->task = self->next_task++;
    worker->computed = false;
    return PQ_OK;
}

static pq_status load(const window *self, window_worker *worker, pq_window_rows *rows,
                      pq_error *err)
{
    pq_context *context = self->base.stream.context;
    if (!worker->kept) {
        worker->memory.context = context;
        PQ_NEW(worker->kept, context, self->spec.call_count, err);
        PQ_TRY(pq_key_table_init(&worker->keys, context, &self->key_schema, err));
    }
    for (size_t i = 0; i < self->spec.call_count; i++) pq_column_free(&worker->kept[i]);
    pq_arena_reset(&worker->memory);
    const pq_pile *pile =
        self->chunks ? self->sorted.piles : &self->partitions.piles.piles[worker->task];
    pq_window_chunk chunk = {.end_block = pile->block_count, .end_wanted = pile->rows};
    if (self->chunks) chunk = self->chunks[worker->task];
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, &worker->memory, pile->schema->field_count, err);
    *rows = (pq_window_rows){.spec = &self->spec,
                             .columns = columns,
                             .first_wanted = chunk.first_wanted,
                             .end_wanted = chunk.end_wanted,
                             .before = chunk.before,
                             .after = chunk.after,
                             .arena = &worker->memory,
                             .kept = worker->kept};
    if (!chunk.end_wanted) return PQ_OK;
    PQ_TRY(pq_pile_load(pile, chunk.first_block, chunk.end_block - chunk.first_block,
                        &worker->memory, columns, &rows->count, err));
    if (rows->count <= INT32_MAX) return PQ_OK;
    return PQ_FAIL(err, PQ_LIMIT, "a window needs over 2^31 rows in memory");
}

static pq_status number_groups(window_worker *worker, const pq_window_rows *rows, uint32_t *groups,
                               pq_error *err)
{
    pq_arena *scratch = &worker->base.scratch;
    pq_key_table_clear(&worker->keys);
    for (size_t first = 0; first < rows->count; first += PQ_BATCH_ROWS) {
        size_t count = PQ_MIN(rows->count - first, (size_t)PQ_BATCH_ROWS);
        pq_vector *keys;
        PQ_TRY(pq_check_cancelled(scratch->context, err));
        pq_arena_reset(scratch);
        PQ_ARENA_ARRAY(keys, scratch, rows->spec->key_count, err);
        for (size_t k = 0; k < rows->spec->key_count; k++)
            PQ_TRY(pq_vector_slice(&rows->columns[k], first, count, scratch, &keys[k], err));
        PQ_TRY(pq_key_table_intern(&worker->keys, keys, count, scratch, groups + first, err));
    }
    return PQ_OK;
}

/* Orders the rows by group number, which is cheaper than by the keys, and marks where each ends. */
static pq_status sort_rows(window_worker *worker, const pq_window_rows *rows, uint32_t *order,
                           uint8_t *continues, pq_error *err)
{
    const pq_window_spec *spec = rows->spec;
    size_t count = rows->count;
    pq_arena_mark mark = pq_arena_save(&worker->memory);
    uint32_t *groups;
    pq_vector *columns;
    pq_sort_key *keys;
    PQ_ARENA_ARRAY(groups, &worker->memory, count, err);
    PQ_ARENA_ARRAY(columns, &worker->memory, spec->order_count + 1, err);
    PQ_ARENA_NEW(keys, &worker->memory, spec->order_count + 1, err);
    PQ_TRY(number_groups(worker, rows, groups, err));
    columns[0] = (pq_vector){.type = pq_type_of(PQ_TYPE_INT32), .values = groups};
    for (size_t i = 0; i < spec->order_count; i++) {
        columns[i + 1] = rows->columns[spec->order[i].column];
        keys[i + 1] = spec->order[i];
        keys[i + 1].column = i + 1;
    }
    PQ_TRY(pq_order_rows(keys, spec->order_count + 1, columns, count, &worker->memory, order, err));
    for (size_t i = 1; i < count; i++) continues[i] = groups[order[i]] == groups[order[i - 1]];
    pq_arena_restore(&worker->memory, mark);
    return PQ_OK;
}

/* `continues` says of each position but the first whether it is in the run of the one before. */
static pq_status find_runs(const uint8_t *continues, size_t count, pq_arena *arena, pq_runs *runs,
                           pq_error *err)
{
    uint32_t *starts, *ends;
    PQ_TRY(pq_check_cancelled(arena->context, err));
    PQ_ARENA_ARRAY(starts, arena, count, err);
    PQ_ARENA_ARRAY(ends, arena, count, err);
    for (uint32_t i = 0, start = 0; i < count; i++) {
        start = PQ_MAX(start, i & ((uint32_t)continues[i] - 1));
        starts[i] = start;
    }
    for (uint32_t i = (uint32_t)count, end = i; i--;) {
        ends[i] = end;
        end = PQ_MIN(end, i | -(uint32_t)continues[i]);
    }
    *runs = (pq_runs){starts, ends};
    return PQ_OK;
}

static pq_status keep_top_ranks(const pq_window_spec *spec, window_worker *worker, uint32_t *order,
                                pq_error *err)
{
    const int32_t *ranks = worker->results[spec->limited_call].values;
    uint32_t *positions;
    size_t kept = 0;
    PQ_ARENA_ARRAY(positions, &worker->memory, worker->end_row, err);
    for (uint32_t i = (uint32_t)worker->next_row; i < worker->end_row; i++) {
        positions[kept] = i;
        order[kept] = order[i];
        kept += (uint64_t)ranks[i] <= spec->rank_limit;
    }
    worker->next_row = 0;
    worker->end_row = kept;
    return pq_vectors_take(worker->results, spec->call_count, (pq_selection){positions, kept},
                           &worker->memory, &worker->results, err);
}

static pq_status find_structure(const window *self, window_worker *worker, pq_window_rows *rows,
                                uint32_t *order, pq_error *err)
{
    size_t count = rows->count;
    uint8_t *continues;
    PQ_ARENA_ARRAY(continues, rows->arena, count, err);
    memset(continues, 1, count);
    rows->rows = order;
    if (self->chunks) {
        for (uint32_t i = 0; i < count; i++) order[i] = i;
        PQ_TRY(pq_window_match(rows->spec, false, rows->columns, order, rows->columns, order + 1,
                               count - 1, rows->arena, continues + 1, err));
    } else {
        PQ_TRY(sort_rows(worker, rows, order, continues, err));
    }
    PQ_TRY(find_runs(continues, count, rows->arena, &rows->partitions, err));
    if (!pq_window_needs_peers(rows->spec)) return PQ_OK;
    PQ_TRY(pq_window_match(rows->spec, true, rows->columns, order, rows->columns, order + 1,
                           count - 1, rows->arena, continues + 1, err));
    return find_runs(continues, count, rows->arena, &rows->peers, err);
}

static pq_status compute(const window *self, window_worker *worker, pq_error *err)
{
    const pq_window_spec *spec = &self->spec;
    pq_window_rows rows;
    PQ_TRY(load(self, worker, &rows, err));
    worker->next_row = rows.first_wanted;
    worker->end_row = rows.end_wanted;
    if (!rows.count) return PQ_OK;
    uint32_t *order;
    pq_vector *results;
    PQ_ARENA_ARRAY(order, rows.arena, rows.count, err);
    PQ_ARENA_ARRAY(results, rows.arena, spec->call_count, err);
    PQ_TRY(find_structure(self, worker, &rows, order, err));
    for (size_t i = 0; i < spec->call_count; i++)
        PQ_TRY(pq_window_compute(&rows, i, &results[i], err));
    worker->columns = rows.columns;
    worker->results = results;
    worker->rows = order;
    return spec->rank_limit ? keep_top_ranks(spec, worker, order, err) : PQ_OK;
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    window *self = (window *)stream;
    const pq_window_spec *spec = &self->spec;
    window_worker *worker = pq_operator_worker(&self->base, index);
    if (!worker->computed) {
        PQ_TRY(compute(self, worker, err));
        worker->computed = true;
    }
    pq_arena *scratch = &worker->base.scratch;
    size_t first = worker->next_row, count = PQ_MIN(worker->end_row - first, (size_t)PQ_BATCH_ROWS);
    pq_vector *columns;
    pq_arena_reset(scratch);
    PQ_ARENA_ARRAY(columns, scratch, stream->schema->field_count, err);
    *batch = (pq_batch){columns, count};
    if (!count) return PQ_OK;
    for (size_t i = 0; i < spec->passed_count; i++)
        PQ_TRY(pq_vector_take(&worker->columns[spec->passed[i]], worker->rows + first, count,
                              scratch, &columns[i], err));
    for (size_t i = 0; i < spec->call_count; i++)
        PQ_TRY(pq_vector_slice(&worker->results[i], first, count, scratch,
                               &columns[spec->passed_count + i], err));
    worker->next_row += count;
    return PQ_OK;
}

static void close_window(pq_stream *stream)
{
    window *self = (window *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        window_worker *worker = pq_operator_worker(&self->base, i);
        for (size_t j = 0; worker->kept && j < self->spec.call_count; j++)
            pq_column_free(&worker->kept[j]);
        pq_free(worker->kept);
        pq_key_table_free(&worker->keys);
        pq_arena_free(&worker->memory);
    }
    pq_partitions_free(&self->partitions);
    pq_piles_free(&self->sorted);
    pq_arena_free(&self->memory);
    pq_operator_close(stream);
}

pq_status pq_window_new(pq_arena *arena, pq_stream *input, const pq_window_spec *spec,
                        const pq_type *schema, pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {start, claim, next, close_window}, sizeof(window), sizeof(window_worker)};
    window *self = pq_operator_new(arena, &class, input, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->spec = *spec;
    self->memory.context = arena->context;
    self->key_schema = pq_schema_prefix(input->schema, spec->key_count);
    *result = &self->base;
    return PQ_OK;
}
