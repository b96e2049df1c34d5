/* Where rows start: ranges, kept rows and streams that are opened late. */
#include "exec/streaming.h"

enum { RANGE_TASK_ROWS = 16 * PQ_BATCH_ROWS };

typedef struct {
    pq_worker base;
    uint64_t next_row, end_row;
    pq_vector column;
} range_worker;

typedef struct {
    pq_operator base;
    uint64_t first, step, next_row, task_rows;
    const pq_table *table; /* Set if the range is of its row numbers. */
} range;

static pq_status claim_range(pq_stream *stream, int index, bool *found, pq_error *err)
{
    (void)err;
    range *self = (range *)stream;
    range_worker *worker = pq_operator_worker(&self->base, index);
    worker->next_row = self->next_row;
    self->next_row += PQ_MIN(stream->row_limit - self->next_row, self->task_rows);
    worker->end_row = self->next_row;
    *found = worker->next_row < worker->end_row;
    return PQ_OK;
}

static pq_status next_of_range(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    const range *self = (range *)stream;
    range_worker *worker = pq_operator_worker(&self->base, index);
    size_t count = PQ_MIN(worker->end_row - worker->next_row, (uint64_t)PQ_BATCH_ROWS);
    uint64_t *values, step = self->step, value = self->first + worker->next_row * step;
    pq_arena_reset(&worker->base.scratch);
    worker->next_row += count;
    if (self->table)
        return pq_table_slice(self->table, value, count, &worker->base.scratch, batch, err);
    PQ_ARENA_ARRAY(values, &worker->base.scratch, count, err);
    for (size_t i = 0; i < count; i++, value += step) values[i] = value;
    worker->column = (pq_vector){.type = pq_type_of(PQ_TYPE_INT64), .values = values};
    *batch = (pq_batch){&worker->column, count};
    return PQ_OK;
}

static void cut_range(range *self, uint64_t task_rows)
{
    pq_stream *stream = &self->base.stream;
    self->task_rows = task_rows;
    stream->task_limit = stream->row_limit / task_rows + (stream->row_limit % task_rows != 0);
}

pq_status pq_range_new(pq_arena *arena, int64_t first, int64_t step, uint64_t count,
                       const pq_type *schema, pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {NULL, claim_range, next_of_range, pq_operator_close}, sizeof(range), sizeof(range_worker)};
    range *self = pq_operator_new(arena, &class, NULL, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->first = (uint64_t)first;
    self->step = (uint64_t)step;
    self->base.stream.row_limit = count;
    cut_range(self, RANGE_TASK_ROWS);
    *result = &self->base;
    return PQ_OK;
}

pq_status pq_table_scan_new(pq_arena *arena, const pq_table *table, size_t task_rows,
                            pq_operator **result, pq_error *err)
{
    PQ_TRY(pq_range_new(arena, 0, 1, table->count, table->schema, result, err));
    ((range *)*result)->table = table;
    cut_range((range *)*result, task_rows);
    return PQ_OK;
}

enum { TASK_BLOCKS = 8 };

typedef struct {
    pq_worker base;
    size_t next_block, end_block;
} pile_worker;

typedef struct {
    pq_operator base;
    const pq_pile *pile;
    const size_t *columns;
    size_t next_block;
} pile_scan;

static pq_status claim_blocks(pq_stream *stream, int index, bool *found, pq_error *err)
{
    (void)err;
    pile_scan *self = (pile_scan *)stream;
    pile_worker *worker = pq_operator_worker(&self->base, index);
    worker->next_block = self->next_block;
    worker->end_block = self->next_block =
        PQ_MIN(self->next_block + TASK_BLOCKS, self->pile->block_count);
    *found = worker->next_block < worker->end_block;
    return PQ_OK;
}

static pq_status next_of_pile(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    const pile_scan *self = (pile_scan *)stream;
    pile_worker *worker = pq_operator_worker(&self->base, index);
    pq_arena *scratch = &worker->base.scratch;
    if (worker->next_block == worker->end_block) return PQ_OK;
    pq_arena_reset(scratch);
    PQ_TRY(pq_spill_read(self->pile->spill, &self->pile->blocks[worker->next_block++], scratch,
                         batch, err));
    if (!self->columns) return PQ_OK;
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, scratch, stream->schema->field_count, err);
    for (size_t i = 0; i < stream->schema->field_count; i++)
        columns[i] = batch->columns[self->columns[i]];
    batch->columns = columns;
    return PQ_OK;
}

pq_status pq_pile_scan_new(pq_arena *arena, const pq_pile *pile, const size_t *columns,
                           const pq_type *schema, pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {{NULL, claim_blocks, next_of_pile, pq_operator_close},
                                            sizeof(pile_scan),
                                            sizeof(pile_worker)};
    pile_scan *self = pq_operator_new(arena, &class, NULL, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->pile = pile;
    self->columns = columns;
    self->base.stream.row_limit = pile->rows;
    self->base.stream.task_limit = (pile->block_count + TASK_BLOCKS - 1) / TASK_BLOCKS;
    *result = &self->base;
    return PQ_OK;
}

typedef struct {
    pq_operator base;
    pq_open_function *open;
    void *opener;
} deferred;

static pq_status start_deferred(pq_stream *stream, pq_error *err)
{
    deferred *self = (deferred *)stream;
    PQ_TRY(self->open(self->opener, &self->base.input, err));
    return pq_relay_start(stream, err);
}

static pq_status next_deferred(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    return pq_stream_next(((pq_operator *)stream)->input, index, batch, err);
}

static void close_deferred(pq_stream *stream)
{
    pq_stream_close(((pq_operator *)stream)->input);
    pq_operator_close(stream);
}

pq_status pq_deferred_new(pq_arena *arena, pq_open_function *open, void *opener,
                          const pq_type *schema, pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {start_deferred, pq_relay_claim, next_deferred, close_deferred},
        sizeof(deferred),
        sizeof(pq_worker)};
    deferred *self = pq_operator_new(arena, &class, NULL, schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->open = open;
    self->opener = opener;
    *result = &self->base;
    return PQ_OK;
}
