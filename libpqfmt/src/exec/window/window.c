#include "exec/window/window.h"

#include "exec/hashing/key_table.h"
#include "exec/hashing/keys.h"
#include "exec/hashing/partitions.h"
#include "exec/window/functions.h"

typedef struct {
    pq_worker base;
    size_t partition;
    bool computed;
    pq_table table;
    pq_key_table keys;
    pq_column *kept; /* One for each call. */
    pq_arena memory; /* For the partition in hand. */
    /* What comes out: rows of `columns`, and the results for them in that order. */
    const pq_vector *columns, *results;
    const uint32_t *rows;
    size_t count, next_row;
} window_worker;

typedef struct {
    pq_operator base;
    pq_window_spec spec;
    pq_type key_schema;
    pq_partitions *partitions;
    pq_table whole; /* Without keys, until a worker takes it. */
    size_t next_partition;
} window;

static pq_status start(pq_stream *stream, pq_error *err)
{
    window *self = (window *)stream;
    pq_stream *input = self->base.input;
    PQ_TRY(pq_operator_start(stream, err));
    if (!self->spec.key_count) {
        stream->task_limit = 1;
        PQ_TRY(pq_table_init(&self->whole, stream->context, input->schema, err));
        PQ_TRY(pq_table_collect(&self->whole, input, UINT64_MAX, err));
        self->base.held_bytes = pq_table_size(&self->whole);
        return PQ_OK;
    }
    stream->task_limit = pq_partition_count_for(input->row_limit);
    PQ_TRY(pq_partitions_new(stream->context, input->schema, self->spec.key_count,
                             stream->task_limit, &self->partitions, err));
    PQ_TRY(pq_partitions_fill(self->partitions, input, err));
    pq_partitions_report(self->partitions, &self->base);
    return PQ_OK;
}

static pq_status claim(pq_stream *stream, int index, bool *found, pq_error *err)
{
    (void)err;
    window *self = (window *)stream;
    window_worker *worker = pq_operator_worker(&self->base, index);
    *found = self->next_partition < stream->task_limit;
    worker->partition = self->next_partition++;
    worker->computed = false;
    return PQ_OK;
}

static pq_status load(window *self, window_worker *worker, pq_error *err)
{
    pq_context *context = self->base.stream.context;
    if (!worker->kept) {
        worker->memory.context = context;
        PQ_NEW(worker->kept, context, self->spec.call_count, err);
        PQ_TRY(pq_key_table_init(&worker->keys, context, &self->key_schema, err));
    }
    if (!self->partitions) {
        worker->table = self->whole;
        self->whole = (pq_table){0};
        return PQ_OK;
    }
    if (!worker->table.columns)
        PQ_TRY(pq_table_init(&worker->table, context, self->base.input->schema, err));
    for (size_t i = 0; i < self->spec.call_count; i++) pq_column_free(&worker->kept[i]);
    pq_table_clear(&worker->table);
    pq_key_table_clear(&worker->keys);
    return pq_partitions_load(self->partitions, worker->partition, &worker->base.scratch,
                              &worker->table, err);
}

static pq_status number_groups(window_worker *worker, uint32_t *groups, pq_error *err)
{
    pq_arena *scratch = &worker->base.scratch;
    for (size_t first = 0; first < worker->table.count; first += PQ_BATCH_ROWS) {
        pq_batch batch;
        pq_arena_reset(scratch);
        PQ_TRY(pq_table_batch(&worker->table, first, scratch, &batch, err));
        PQ_TRY(pq_key_table_intern(&worker->keys, batch.columns, batch.count, scratch,
                                   groups + first, err));
    }
    return PQ_OK;
}

/* Orders the rows by group number, which is cheaper than by the keys, and marks where each ends. */
static pq_status sort_rows(const window *self, window_worker *worker, uint32_t *order,
                           uint8_t *continues, pq_error *err)
{
    const pq_window_spec *spec = &self->spec;
    size_t count = worker->table.count;
    pq_arena_mark mark = pq_arena_save(&worker->memory);
    uint32_t *groups;
    pq_vector *columns;
    pq_sort_key *keys;
    PQ_ARENA_ARRAY(groups, &worker->memory, count, err);
    PQ_ARENA_ARRAY(columns, &worker->memory, spec->order_count + 1, err);
    PQ_ARENA_NEW(keys, &worker->memory, spec->order_count + 1, err);
    PQ_TRY(number_groups(worker, groups, err));
    columns[0] = (pq_vector){.type = pq_type_of(PQ_TYPE_INT32), .values = groups};
    for (size_t i = 0; i < spec->order_count; i++) {
        columns[i + 1] = worker->columns[spec->order[i].column];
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

static bool needs_peers(const pq_window_spec *spec)
{
    for (size_t i = 0; i < spec->call_count; i++) {
        pq_aggregate_id id = spec->calls[i].call->aggregate.id;
        bool is_framed = id < PQ_AGG_ROW_NUMBER || id == PQ_AGG_NTH_VALUE;
        if (is_framed ? spec->calls[i].frame.is_range : id >= PQ_AGG_RANK && id <= PQ_AGG_CUME_DIST)
            return true;
    }
    return false;
}

static pq_status find_peers(pq_window_rows *rows, uint8_t *continues, pq_error *err)
{
    uint8_t *same;
    PQ_ARENA_ARRAY(same, rows->arena, rows->count, err);
    for (size_t k = 0; k < rows->spec->order_count; k++) {
        const pq_vector *key = &rows->columns[rows->spec->order[k].column];
        pq_keys_match(key, rows->rows, key, rows->rows + 1, 1, rows->count - 1, same);
        for (size_t i = 1; i < rows->count; i++) continues[i] &= same[i - 1];
    }
    return find_runs(continues, rows->count, rows->arena, &rows->peers, err);
}

static pq_status keep_top_ranks(const pq_window_spec *spec, window_worker *worker, uint32_t *order,
                                pq_error *err)
{
    const int32_t *ranks = worker->results[spec->limited_call].values;
    uint32_t *positions;
    size_t kept = 0;
    PQ_ARENA_ARRAY(positions, &worker->memory, worker->count, err);
    for (uint32_t i = 0; i < worker->count; i++) {
        positions[kept] = i;
        order[kept] = order[i];
        kept += (uint64_t)ranks[i] <= spec->rank_limit;
    }
    worker->count = kept;
    return pq_vectors_take(worker->results, spec->call_count, (pq_selection){positions, kept},
                           &worker->memory, &worker->results, err);
}

static pq_status compute(const window *self, window_worker *worker, pq_error *err)
{
    const pq_window_spec *spec = &self->spec;
    pq_arena *memory = &worker->memory;
    size_t count = worker->table.count;
    worker->next_row = 0;
    worker->count = count;
    if (!count) return PQ_OK;
    if (count > INT32_MAX) return PQ_FAIL(err, PQ_LIMIT, "a window partition has over 2^31 rows");
    pq_batch all;
    uint32_t *order;
    uint8_t *continues;
    pq_vector *results;
    pq_arena_reset(memory);
    PQ_TRY(pq_table_slice(&worker->table, 0, count, memory, &all, err));
    PQ_ARENA_ARRAY(order, memory, count, err);
    PQ_ARENA_ARRAY(continues, memory, count, err);
    PQ_ARENA_ARRAY(results, memory, spec->call_count, err);
    worker->columns = all.columns;
    worker->results = results;
    worker->rows = order;
    memset(continues, 1, count);
    if (spec->key_count)
        PQ_TRY(sort_rows(self, worker, order, continues, err));
    else
        for (uint32_t i = 0; i < count; i++) order[i] = i;

    pq_window_rows rows = {spec, all.columns, order, count, .arena = memory};
    PQ_TRY(find_runs(continues, count, memory, &rows.partitions, err));
    if (needs_peers(spec)) PQ_TRY(find_peers(&rows, continues, err));
    for (size_t i = 0; i < spec->call_count; i++) {
        rows.kept = &worker->kept[i];
        PQ_TRY(pq_window_compute(&rows, &spec->calls[i], &results[i], err));
    }
    return spec->rank_limit ? keep_top_ranks(spec, worker, order, err) : PQ_OK;
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    window *self = (window *)stream;
    const pq_window_spec *spec = &self->spec;
    window_worker *worker = pq_operator_worker(&self->base, index);
    if (!worker->computed) {
        PQ_TRY(load(self, worker, err));
        PQ_TRY(compute(self, worker, err));
        worker->computed = true;
    }
    pq_arena *scratch = &worker->base.scratch;
    size_t first = worker->next_row, count = PQ_MIN(worker->count - first, (size_t)PQ_BATCH_ROWS);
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
        pq_table_free(&worker->table);
        pq_key_table_free(&worker->keys);
        pq_arena_free(&worker->memory);
    }
    pq_table_free(&self->whole);
    pq_partitions_free(self->partitions);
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
    self->key_schema = pq_schema_prefix(input->schema, spec->key_count);
    *result = &self->base;
    return PQ_OK;
}
