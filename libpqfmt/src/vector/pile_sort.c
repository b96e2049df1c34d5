#include "vector/pile_sort.h"

#include "vector/merge.h"

enum {
    CACHED_ROWS = 128 << 10, /* A column of these, or their sort words, fits a core's own cache. */
    USUAL_RUNS = 256,        /* Past this many, runs grow instead, if memory allows. */
    ORDER_BYTES = 32,        /* What sorting takes for each row. */
    LEAST_BLOCK = 16 << 10,
    LEAST_BLOCK_PER_COLUMN = 512,
    GREATEST_BLOCK = 128 << 10,
    LIMIT_PER_BLOCK = 512 /* Each block's bookkeeping takes about a fifth of this. */
};

typedef struct {
    pq_piles rows, fences;
} run_set;

typedef struct {
    pq_arena arena, batch_arena;
    pq_vector *columns;
    size_t rows, rows_taken; /* Of the columns, which are in order. */
    bool loaded;
    size_t first_block, block_count; /* Of the input, while runs are made. */
    size_t stretch;
} sort_worker;

typedef struct {
    pq_stream stream;
    pq_pile_order order;
    pq_arena arena;
    pq_type run_schema, fence_schema;
    uint64_t run_bytes, block_bytes;
    double row_bytes;
    size_t fan_in;

    const pq_pile *input;
    size_t next_block, run_count;
    run_set runs, written;
    pq_merge merge;
    size_t merged_run;
    size_t stretches; /* Claimed so far, in all merges. */
    sort_worker workers[];
} pile_sort;

static void free_runs(run_set *runs)
{
    pq_piles_free(&runs->rows);
    pq_piles_free(&runs->fences);
}

static pq_status make_schemas(pile_sort *self, const pq_type *input, pq_error *err)
{
    pq_field *fields;
    size_t count = input->field_count;
    PQ_ARENA_ARRAY(fields, &self->arena, count + 1 + self->order.key_count, err);
    for (size_t i = 0; i < count; i++) fields[i] = input->fields[i];
    if (self->order.derive) fields[count++] = (pq_field){"", .type = pq_type_of(PQ_TYPE_INT64)};
    self->run_schema = (pq_type){PQ_TYPE_STRUCT, .fields = fields, .field_count = count};
    for (size_t i = 0; i < self->order.key_count; i++)
        fields[count + i] = *pq_sort_key_field(&self->order.keys[i], &self->run_schema);
    self->fence_schema =
        (pq_type){PQ_TYPE_STRUCT, .fields = fields + count, .field_count = self->order.key_count};
    for (int i = 0; i < self->stream.context->threads; i++)
        PQ_ARENA_ARRAY(self->workers[i].columns, &self->arena, count, err);
    return PQ_OK;
}

/* A worker holds a run twice, as read and as joined, and while merging a block of each run besides.
 * The sort takes under half of the working memory; the rest is for whoever reads its output. */
static void choose_sizes(pile_sort *self, const pq_pile *pile)
{
    const pq_context *context = pile->context;
    double row_bytes = pile->rows ? (double)pile->bytes / (double)pile->rows + 1 : 1;
    self->row_bytes = row_bytes + (self->order.derive ? 8 : 0);
    uint64_t unused = context->memory_limit - PQ_MIN(context->memory_used, context->memory_limit);
    double share = 0.45 * (double)PQ_MIN(pq_working_memory(context), unused) / context->threads;
    double rows = PQ_MIN(PQ_MAX((double)pile->rows / USUAL_RUNS, (double)CACHED_ROWS),
                         share / (2 * self->row_bytes + ORDER_BYTES));
    self->run_bytes = (uint64_t)(rows * row_bytes) + 1;

    uint64_t runs = pile->bytes / self->run_bytes + 1;
    uint64_t least =
        PQ_MAX((uint64_t)LEAST_BLOCK, LEAST_BLOCK_PER_COLUMN * pile->schema->field_count);
    least = PQ_MAX(least, pile->bytes / (context->memory_limit / LIMIT_PER_BLOCK + 1));
    self->block_bytes = PQ_MAX(least, PQ_MIN(self->run_bytes / runs / 2, (uint64_t)GREATEST_BLOCK));
    self->fan_in = PQ_MAX((size_t)(share / 2 / PQ_MAX((double)self->block_bytes, row_bytes)), 2U);
    self->fan_in = PQ_MIN(self->fan_in, (size_t)4 * USUAL_RUNS);
}

/* Whole columns are gathered one at a time, so that each is in the cache while it is read at
 * random. A column's old array takes the next column of its width. */
static pq_status permute(const pq_type *parent, pq_vector *vectors, pq_selection order,
                         void **spare, pq_arena *arena, pq_error *err)
{
    for (pq_vector *vector = vectors; vector < vectors + parent->field_count; vector++) {
        size_t width = pq_type_width(vector->type);
        if (vector->validity) {
            uint64_t *validity;
            PQ_ARENA_NEW(validity, arena, pq_bit_words(order.count), err);
            pq_gather_bits(vector->validity, order.rows, order.count, validity, 0);
            vector->validity = validity;
        }
        if (!width) {
            PQ_TRY(permute(vector->type, (pq_vector *)vector->children, order, spare, arena, err));
            continue;
        }
        void *values = spare[width] ? spare[width] : pq_arena_alloc(arena, order.count, width, err);
        if (!values) return PQ_NO_MEMORY;
        pq_gather(width, vector->values, order.rows, order.count, values);
        spare[width] = (void *)vector->values;
        vector->values = values;
    }
    return PQ_OK;
}

/* Sorts the worker's columns, and keeps the first `wanted` of their `count` rows. */
static pq_status sort_loaded(const pile_sort *self, sort_worker *worker, const pq_type *kept,
                             size_t count, size_t wanted, pq_error *err)
{
    void *spare[sizeof(pq_string) + 1] = {0};
    uint32_t *order;
    worker->rows = wanted;
    worker->rows_taken = 0;
    if (!wanted) return PQ_OK;
    PQ_ARENA_ARRAY(order, &worker->arena, count, err);
    PQ_TRY(pq_order_rows(self->order.keys, self->order.key_count, worker->columns, count,
                         &worker->arena, order, err));
    return permute(kept, worker->columns, (pq_selection){order, wanted}, spare, &worker->arena,
                   err);
}

/* Views the next rows of the worker's columns, up to `most`. */
static pq_status take_rows(sort_worker *worker, const pq_type *schema, size_t most, pq_batch *batch,
                           pq_error *err)
{
    batch->count = PQ_MIN(worker->rows - worker->rows_taken, most);
    if (!batch->count) return PQ_OK;
    pq_vector *columns;
    pq_arena_reset(&worker->batch_arena);
    PQ_ARENA_ARRAY(columns, &worker->batch_arena, schema->field_count, err);
    for (size_t i = 0; i < schema->field_count; i++)
        PQ_TRY(pq_vector_slice(&worker->columns[i], worker->rows_taken, batch->count,
                               &worker->batch_arena, &columns[i], err));
    batch->columns = columns;
    worker->rows_taken += batch->count;
    return PQ_OK;
}

/* Adds the worker's rows to the end of a run. */
static pq_status write_rows(pile_sort *self, size_t run, const pq_task *task, pq_error *err)
{
    sort_worker *worker = &self->workers[task->worker];
    if (!worker->rows) return PQ_OK;
    size_t block_rows = (size_t)((double)self->block_bytes / self->row_bytes) + 1;
    uint32_t *fence_rows;
    pq_vector *fence_columns;
    PQ_ARENA_ARRAY(fence_rows, &worker->arena, worker->rows / block_rows + 2, err);
    PQ_ARENA_ARRAY(fence_columns, &worker->arena, self->order.key_count, err);

    /* Runs of like rows would have like fences, and so stretches of very unequal size. First blocks
     * of differing sizes spread them out. */
    size_t fence_count = 0;
    for (size_t most = block_rows - (block_rows * (run * 40503 % 65536) >> 16);
         worker->rows_taken < worker->rows; most = block_rows) {
        pq_batch block;
        fence_rows[fence_count++] = (uint32_t)worker->rows_taken;
        PQ_TRY(take_rows(worker, &self->run_schema, most, &block, err));
        PQ_TRY(pq_piles_add(&self->written.rows, run, task, block.columns,
                            (pq_selection){.count = block.count}, err));
    }
    for (size_t i = 0; i < self->order.key_count; i++)
        fence_columns[i] = *pq_sort_key_vector(&self->order.keys[i], worker->columns);
    return pq_piles_add(&self->written.fences, run, task, fence_columns,
                        (pq_selection){fence_rows, fence_count}, err);
}

static pq_status claim_input(void *user, const pq_task *task, bool *found, pq_error *err)
{
    (void)err;
    pile_sort *self = user;
    sort_worker *worker = &self->workers[task->worker];
    worker->first_block = self->next_block;
    for (uint64_t bytes = 0;
         bytes < self->run_bytes && self->next_block < self->input->block_count;)
        bytes += self->input->blocks[self->next_block++].size;
    worker->block_count = self->next_block - worker->first_block;
    *found = worker->block_count > 0;
    self->run_count += *found;
    return PQ_OK;
}

static pq_status make_run(void *user, const pq_task *task, pq_error *err)
{
    pile_sort *self = user;
    const pq_pile_order *order = &self->order;
    const pq_pile *input = self->input;
    sort_worker *worker = &self->workers[task->worker];
    pq_arena *arena = &worker->arena;
    pq_batch loaded = {.columns = worker->columns};
    pq_arena_reset(arena);
    PQ_TRY(pq_pile_load(input, worker->first_block, worker->block_count, arena, worker->columns,
                        &loaded.count, err));
    if (order->derive) {
        int64_t *derived;
        PQ_ARENA_ARRAY(derived, arena, loaded.count, err);
        order->derive(order->self, &loaded, derived);
        worker->columns[input->schema->field_count] =
            (pq_vector){.type = pq_type_of(PQ_TYPE_INT64), .values = derived};
    }
    PQ_TRY(sort_loaded(self, worker, &self->run_schema, loaded.count,
                       PQ_MIN(loaded.count, order->limit), err));
    PQ_TRY(write_rows(self, task->number, task, err));
    pq_pile_release(input, worker->first_block, worker->block_count);
    return PQ_OK;
}

static pq_status begin_pass(pile_sort *self, pq_error *err)
{
    PQ_TRY(pq_piles_init(&self->written.rows, self->stream.context, &self->run_schema, err));
    return pq_piles_init(&self->written.fences, self->stream.context, &self->fence_schema, err);
}

static pq_status end_pass(pile_sort *self, uint64_t *spilled, pq_error *err)
{
    free_runs(&self->runs);
    self->runs = self->written;
    self->written = (run_set){0};
    if (spilled) *spilled += pq_spill_file_size(self->runs.rows.spill);
    /* Under a tight limit, this makes room for the lists of blocks and for sorting the fences. */
    for (int i = 0;
         !pq_spill_has_room(self->stream.context, 0) && i < self->stream.context->threads; i++)
        pq_arena_free(&self->workers[i].arena);
    PQ_TRY(pq_piles_finish(&self->runs.rows, self->run_count, err));
    return pq_piles_finish(&self->runs.fences, self->run_count, err);
}

static pq_status begin_merge(pile_sort *self, size_t first_run, size_t count, pq_error *err)
{
    pq_merge_end(&self->merge);
    self->merge = (pq_merge){.keys = self->order.keys,
                             .key_count = self->order.key_count,
                             .runs = self->runs.rows.piles + first_run,
                             .run_count = count,
                             .stretch_bytes = self->run_bytes,
                             .limit = self->order.limit};
    return pq_merge_begin(&self->merge, self->runs.fences.piles + first_run, err);
}

static pq_status load_stretch(pile_sort *self, int number, const pq_type *kept, pq_error *err)
{
    sort_worker *worker = &self->workers[number];
    size_t count;
    size_t wanted;
    pq_arena_reset(&worker->arena);
    worker->loaded = true;
    PQ_TRY(
        pq_merge_load(&self->merge, number, &worker->arena, worker->columns, &count, &wanted, err));
    return sort_loaded(self, worker, kept, count, wanted, err);
}

static pq_status claim_stretch(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    (void)err;
    pile_sort *self = (pile_sort *)stream;
    self->workers[worker].loaded = false;
    *found = pq_merge_claim(&self->merge, worker);
    if (!*found) pq_arena_free(&self->workers[worker].arena);
    return PQ_OK;
}

static pq_status claim_to_merge(void *user, const pq_task *task, bool *found, pq_error *err)
{
    pile_sort *self = user;
    self->workers[task->worker].stretch = self->stretches++;
    return claim_stretch(user, task->worker, found, err);
}

static pq_status merge_stretch(void *user, const pq_task *task, pq_error *err)
{
    pile_sort *self = user;
    PQ_TRY(load_stretch(self, task->worker, &self->run_schema, err));
    /* Piles order their blocks by task, and the tasks of each merge count from 0 again. */
    pq_task in_pass = *task;
    in_pass.number = self->workers[task->worker].stretch;
    return write_rows(self, self->merged_run, &in_pass, err);
}

/* Merges neighbouring runs into fewer. */
static pq_status merge_pass(pile_sort *self, pq_error *err)
{
    size_t count = self->run_count;
    self->run_count = (count + self->fan_in - 1) / self->fan_in;
    for (size_t i = 0; i < self->run_count; i++) {
        size_t first = count * i / self->run_count;
        self->merged_run = i;
        PQ_TRY(begin_merge(self, first, count * (i + 1) / self->run_count - first, err));
        PQ_TRY(pq_parallel_claiming(self->stream.context, SIZE_MAX, claim_to_merge, merge_stretch,
                                    self, err));
        for (size_t run = 0; run < self->merge.run_count; run++)
            pq_pile_release(&self->merge.runs[run], 0, self->merge.runs[run].block_count);
    }
    return PQ_OK;
}

static pq_status make_runs(pile_sort *self, uint64_t *spilled, pq_error *err)
{
    const pq_pile *pile = self->input;
    PQ_TRY(make_schemas(self, pile->schema, err));
    choose_sizes(self, pile);
    PQ_TRY(begin_pass(self, err));
    size_t most = self->order.limit ? pile->bytes / self->run_bytes + 1 : 0;
    PQ_TRY(pq_parallel_claiming(pile->context, most, claim_input, make_run, self, err));
    PQ_TRY(end_pass(self, spilled, err));
    while (self->run_count > self->fan_in) {
        PQ_TRY(begin_pass(self, err));
        PQ_TRY(merge_pass(self, err));
        PQ_TRY(end_pass(self, spilled, err));
    }
    uint64_t bytes = 0;
    for (size_t i = 0; i < self->run_count; i++) bytes += self->runs.rows.piles[i].bytes;
    self->stream.task_limit = bytes / self->run_bytes + 1;
    return begin_merge(self, 0, self->run_count, err);
}

static pq_status next_sorted(pq_stream *stream, int number, pq_batch *batch, pq_error *err)
{
    pile_sort *self = (pile_sort *)stream;
    sort_worker *worker = &self->workers[number];
    if (!worker->loaded) PQ_TRY(load_stretch(self, number, stream->schema, err));
    return take_rows(worker, stream->schema, PQ_BATCH_ROWS, batch, err);
}

static void close_sorted(pq_stream *stream)
{
    pile_sort *self = (pile_sort *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        pq_arena_free(&self->workers[i].arena);
        pq_arena_free(&self->workers[i].batch_arena);
    }
    pq_merge_end(&self->merge);
    free_runs(&self->runs);
    free_runs(&self->written);
    pq_arena_free(&self->arena);
    pq_free(self);
}

pq_status pq_pile_sort(const pq_pile *pile, const pq_pile_order *order, pq_stream **sorted,
                       uint64_t *spilled, pq_error *err)
{
    static const pq_stream_ops ops = {
        .claim = claim_stretch, .next = next_sorted, .close = close_sorted};
    pq_context *context = pile->context;
    *sorted = NULL;
    pile_sort *self = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(sort_worker), err);
    if (!self) return PQ_NO_MEMORY;
    self->stream = (pq_stream){.ops = &ops,
                               .context = context,
                               .schema = pile->schema,
                               .row_limit = PQ_MIN(pile->rows, order->limit)};
    self->order = *order;
    self->input = pile;
    self->arena.context = context;
    for (int i = 0; i < context->threads; i++)
        self->workers[i].arena.context = self->workers[i].batch_arena.context = context;
    pq_status status = make_runs(self, spilled, err);
    if (status == PQ_OK)
        *sorted = &self->stream;
    else
        close_sorted(&self->stream);
    return status;
}
