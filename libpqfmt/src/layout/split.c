#include "layout/split.h"

#include "layout/bucket.h"
#include "layout/hive.h"
#include "vector/pile_sort.h"

enum {
    MOST_PARTS_IN_A_BATCH = 64,
    /* Parts are looked up in this many batches even if those are held back, so that a key with far
     * too many values is refused at once. */
    COUNTED_BATCHES = 16,
    LIMIT_PER_BLOCK = 1024 /* Of memory, for each block that waits. Its entry takes a tenth. */
};

typedef struct {
    pq_part *part; /* NULL if its rows are of many. */
    pq_spill_block block;
} placed_block;

/* One of the input's tasks. Its blocks join their parts once those of all earlier tasks have. */
typedef struct reading {
    pq_buffer placed;
    bool has_ended;
    struct reading *next;
} reading;

typedef struct {
    pq_arena arena;
    pq_buffer directory;
    reading *task; /* NULL if it has a chunk to give instead. */
    pq_buffer chunk;
    size_t next_block, first_row;
    uint64_t rows_left;
    pq_labeller labeller;
} split_worker;

typedef struct {
    pq_stream stream;
    const pq_write_job *job;
    pq_parts *parts;
    pq_stream *input;
    bool is_sorted; /* The input is the held rows, in the columns of job->split. */
    bool input_ended, is_flushing;
    size_t next_part; /* To flush. */
    uint64_t chunk_rows;
    pq_sort_key *keys; /* The partition keys, and the bucket as a column after them. */
    size_t key_count;
    _Atomic size_t waiting_blocks, batches_seen;
    atomic_bool is_holding_back;
    pq_arena arena;

    pthread_mutex_t lock; /* For these, and for the parts' waiting rows. */
    reading *first_task, *last_task;
    pq_part *ready; /* Those with a whole chunk. */
    pq_buffer held_back;
    split_worker workers[];
} splitter;

/* Splitting a batch. */

static void find_buckets(const void *user, const pq_batch *rows, int64_t *buckets)
{
    const pq_write_job *job = user;
    pq_buckets_of(pq_sort_key_vector(&job->bucket_key, rows->columns), rows->count,
                  (uint32_t)job->layout->buckets, buckets);
}

/* Sets the column after the batch's last to its buckets, and orders its rows by part. */
static pq_status group_rows(const splitter *self, pq_vector *columns, size_t count, pq_arena *arena,
                            pq_selection *rows, pq_error *err)
{
    int64_t *buckets;
    uint32_t *order;
    PQ_ARENA_ARRAY(buckets, arena, count, err);
    PQ_ARENA_ARRAY(order, arena, count, err);
    columns[self->job->split.field_count] =
        (pq_vector){pq_type_of(PQ_TYPE_INT64), .values = buckets};
    if (self->job->layout->buckets) find_buckets(self->job, &(pq_batch){columns, count}, buckets);
    *rows = (pq_selection){order, count};
    return pq_order_rows(self->keys, self->key_count, columns, count, arena, order, err);
}

static bool has_few_parts(const splitter *self, const pq_vector *columns, pq_selection rows)
{
    size_t first = 0;
    for (size_t i = 0; i < MOST_PARTS_IN_A_BATCH && first < rows.count; i++)
        first = pq_order_tie_end(self->keys, self->key_count, columns, rows, first);
    return first == rows.count;
}

static pq_status find_part(const splitter *self, pq_buffer *directory, const pq_vector *columns,
                           size_t row, pq_part **part, pq_error *err)
{
    const pq_write_job *job = self->job;
    const pq_vector *keys = columns + job->stored.field_count;
    directory->size = 0;
    for (size_t i = 0; i < job->partition_count; i++) {
        pq_value value = pq_vector_get(&keys[i], row);
        PQ_TRY(pq_hive_append(&job->partition_fields[i], &value, directory, err));
    }
    int bucket = job->layout->buckets ? (int)pq_vector_get(&keys[job->partition_count], row).integer
                                      : PQ_NO_BUCKET;
    return pq_parts_find(self->parts, directory->size ? (const char *)directory->data : "", bucket,
                         part, err);
}

typedef struct {
    splitter *self;
    reading *task;
    pq_part *part;
} placement;

static pq_status note_block(void *user, const pq_spill_block *block, pq_error *err)
{
    const placement *to = user;
    to->self->waiting_blocks++;
    return pq_buffer_append(&to->task->placed, &(placed_block){to->part, *block},
                            sizeof(placed_block), err);
}

static pq_status place(splitter *self, int worker, pq_part *part, const pq_vector *columns,
                       pq_selection rows, pq_error *err)
{
    return pq_spill_write_bounded(self->parts->spill, worker, columns, rows, note_block,
                                  &(placement){self, self->workers[worker].task, part}, err);
}

static pq_status split_batch(splitter *self, int number, const pq_batch *batch, pq_error *err)
{
    const pq_write_job *job = self->job;
    split_worker *worker = &self->workers[number];
    pq_selection all = {.count = batch->count};
    pq_vector *columns;
    pq_arena_reset(&worker->arena);
    PQ_ARENA_ARRAY(columns, &worker->arena, job->split.field_count + 1, err);
    for (size_t i = 0; i < job->split.field_count; i++)
        columns[i] = batch->columns[self->is_sorted ? i : job->input_columns[i]];
    bool must_count = self->batches_seen++ < COUNTED_BATCHES;
    bool holds_back =
        !self->is_sorted && (self->is_holding_back ||
                             self->waiting_blocks > job->context->memory_limit / LIMIT_PER_BLOCK);
    pq_selection rows = {0};
    if (!holds_back || must_count)
        PQ_TRY(group_rows(self, columns, batch->count, &worker->arena, &rows, err));
    if (!self->is_sorted && !has_few_parts(self, columns, rows)) holds_back = true;
    for (size_t first = 0, end; first < rows.count && (!holds_back || must_count); first = end) {
        end = pq_order_tie_end(self->keys, self->key_count, columns, rows, first);
        pq_part *part;
        PQ_TRY(find_part(self, &worker->directory, columns, rows.rows[first], &part, err));
        pq_selection some = {rows.rows + first, end - first};
        if (!holds_back)
            PQ_TRY(place(self, number, part, columns, some.count == all.count ? all : some, err));
    }
    return holds_back ? place(self, number, NULL, columns, all, err) : PQ_OK;
}

/* The parts' waiting rows, under the lock. */

static void note_if_ready(splitter *self, pq_part *part)
{
    if (part->is_ready || part->rows < self->chunk_rows || self->is_sorted) return;
    part->is_ready = true;
    part->next_ready = self->ready;
    self->ready = part;
}

/* After one block is held back, so are all later ones, which keeps each part in input order. */
static pq_status deliver(splitter *self, const placed_block *placed, pq_error *err)
{
    pq_part *part = placed->part;
    if (!part) self->is_holding_back = true;
    if (!part || self->is_holding_back)
        return pq_buffer_append(&self->held_back, &placed->block, sizeof placed->block, err);
    PQ_TRY(pq_buffer_append(&part->blocks, &placed->block, sizeof placed->block, err));
    part->rows += placed->block.rows;
    note_if_ready(self, part);
    return PQ_OK;
}

static void drop_first_task(splitter *self)
{
    reading *task = self->first_task;
    self->first_task = task->next;
    pq_buffer_free(&task->placed);
    pq_free(task);
}

static pq_status deliver_ended_tasks(splitter *self, pq_error *err)
{
    for (reading *task; (task = self->first_task) && task->has_ended; drop_first_task(self)) {
        task->has_ended = false; /* If this fails, nothing more is delivered. */
        for (size_t at = 0; at < task->placed.size; at += sizeof(placed_block))
            PQ_TRY(deliver(self, (const placed_block *)(task->placed.data + at), err));
    }
    return PQ_OK;
}

/* A block that the chunk ends in is shared with the next chunk. */
static pq_status take_chunk(splitter *self, pq_part *part, split_worker *worker, pq_error *err)
{
    pq_spill_block *blocks = (pq_spill_block *)part->blocks.data;
    worker->labeller.label = pq_part_label(part);
    worker->chunk.size = worker->next_block = 0;
    worker->first_row = part->first_row;
    worker->rows_left = PQ_MIN(part->rows, self->chunk_rows);
    part->rows -= worker->rows_left;
    part->chunks_taken++;
    for (uint64_t wanted = worker->rows_left; wanted;) {
        const pq_spill_block *block = &blocks[part->first_block];
        PQ_TRY(pq_buffer_append(&worker->chunk, block, sizeof *block, err));
        size_t taken = PQ_MIN(wanted, block->rows - part->first_row);
        wanted -= taken;
        part->first_row = (part->first_row + taken) % block->rows;
        if (part->first_row) {
            pq_spill_retain(block);
        } else {
            part->first_block++;
            self->waiting_blocks--;
        }
    }
    size_t gone = part->first_block * sizeof *blocks;
    if (2 * gone >= part->blocks.size) {
        memmove(blocks, blocks + part->first_block, part->blocks.size -= gone);
        part->first_block = 0;
    }
    return PQ_OK;
}

static pq_status claim_chunk(splitter *self, split_worker *worker, bool *found, pq_error *err)
{
    for (; self->is_flushing && self->next_part < pq_parts_count(self->parts); self->next_part++) {
        pq_part *part = pq_parts_at(self->parts, self->next_part);
        if ((*found = part->rows)) return take_chunk(self, part, worker, err);
    }
    pq_part *part = self->ready;
    if (!(*found = part)) return PQ_OK;
    self->ready = part->next_ready;
    part->is_ready = false;
    PQ_TRY(take_chunk(self, part, worker, err));
    note_if_ready(self, part);
    return PQ_OK;
}

/* The stream. A task either gives a chunk, or splits one of the input's tasks and gives nothing. */

static pq_status start_split(pq_stream *stream, pq_error *err)
{
    return pq_stream_start(((splitter *)stream)->input, err);
}

static pq_status claim_split(pq_stream *stream, int number, bool *found, pq_error *err)
{
    splitter *self = (splitter *)stream;
    split_worker *worker = &self->workers[number];
    worker->task = NULL;
    pthread_mutex_lock(&self->lock);
    pq_status status = claim_chunk(self, worker, found, err);
    pthread_mutex_unlock(&self->lock);
    if (status != PQ_OK || *found || self->input_ended) return status;

    PQ_TRY(self->input->ops->claim(self->input, number, found, err));
    self->input_ended = !*found;
    if (!*found) return PQ_OK;
    PQ_NEW(worker->task, stream->context, 1, err);
    worker->task->placed.context = stream->context;
    pthread_mutex_lock(&self->lock);
    *(self->first_task ? &self->last_task->next : &self->first_task) = worker->task;
    self->last_task = worker->task;
    pthread_mutex_unlock(&self->lock);
    return PQ_OK;
}

static pq_status split_task(splitter *self, int number, pq_error *err)
{
    for (;;) {
        pq_batch batch = {0};
        PQ_TRY(pq_check_cancelled(self->stream.context, err));
        PQ_TRY(self->input->ops->next(self->input, number, &batch, err));
        if (!batch.count) break;
        PQ_TRY(split_batch(self, number, &batch, err));
    }
    pthread_mutex_lock(&self->lock);
    self->workers[number].task->has_ended = true;
    pq_status status = deliver_ended_tasks(self, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

static pq_status next_split(pq_stream *stream, int number, pq_batch *batch, pq_error *err)
{
    splitter *self = (splitter *)stream;
    split_worker *worker = &self->workers[number];
    batch->count = 0;
    if (worker->task) return split_task(self, number, err);

    const pq_spill_block *block = (const pq_spill_block *)worker->chunk.data + worker->next_block;
    if (worker->next_block) pq_spill_release(self->parts->spill, block - 1);
    if (!worker->rows_left) return PQ_OK;
    pq_arena_reset(&worker->arena);
    PQ_TRY(pq_spill_read(self->parts->spill, block, &worker->arena, batch, err));
    batch->count = PQ_MIN(batch->count - worker->first_row, worker->rows_left);
    pq_labeller_apply(&worker->labeller, self->job, batch);
    pq_vector *columns = worker->labeller.columns;
    for (size_t i = 0; worker->first_row && i < self->job->stored.field_count; i++)
        PQ_TRY(pq_vector_slice(&columns[i], worker->first_row, batch->count, &worker->arena,
                               &columns[i], err));
    worker->rows_left -= batch->count;
    worker->first_row = 0;
    worker->next_block++;
    return PQ_OK;
}

static void close_split(pq_stream *stream)
{
    splitter *self = (splitter *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        pq_arena_free(&self->workers[i].arena);
        pq_buffer_free(&self->workers[i].directory);
        pq_buffer_free(&self->workers[i].chunk);
    }
    while (self->first_task) drop_first_task(self);
    pq_stream_close(self->input);
    pq_buffer_free(&self->held_back);
    pq_arena_free(&self->arena);
    pq_free(self);
}

static pq_status set_up(splitter *self, pq_error *err)
{
    const pq_write_job *job = self->job;
    const pq_write_plan *plan = &job->plan;
    self->chunk_rows = job->ordering != PQ_UNORDERED || plan->row_group_bytes ? UINT64_MAX
                       : plan->row_group_rows                                 ? plan->row_group_rows
                                              : PQ_DEFAULT_ROW_GROUP_ROWS;
    self->arena.context = self->held_back.context = job->context;
    for (split_worker *worker = self->workers; worker < self->workers + job->context->threads;
         worker++) {
        worker->arena.context = worker->directory.context = worker->chunk.context = job->context;
        PQ_TRY(pq_labeller_init(&worker->labeller, job, &self->arena, err));
    }
    self->key_count = job->partition_count + (job->layout->buckets > 0);
    PQ_ARENA_NEW(self->keys, &self->arena, self->key_count, err);
    for (size_t i = 0; i < self->key_count; i++) self->keys[i].column = job->stored.field_count + i;
    return PQ_OK;
}

pq_status pq_split_open(pq_parts *parts, pq_stream *input, pq_stream **chunks, pq_error *err)
{
    static const pq_stream_ops ops = {start_split, claim_split, next_split, close_split};
    const pq_write_job *job = parts->job;
    *chunks = NULL;
    splitter *self = pq_alloc_zeroed(
        job->context, 1, sizeof *self + (size_t)job->context->threads * sizeof(split_worker), err);
    if (!self) {
        pq_stream_close(input);
        return PQ_NO_MEMORY;
    }
    *self = (splitter){.stream = {&ops, job->context, &job->labelled, .task_limit = SIZE_MAX,
                                  .row_limit = UINT64_MAX},
                       .job = job,
                       .parts = parts,
                       .input = input,
                       .lock = PTHREAD_MUTEX_INITIALIZER};
    pq_status status = set_up(self, err);
    if (status == PQ_OK)
        *chunks = &self->stream;
    else
        close_split(&self->stream);
    return status;
}

pq_status pq_split_finish(pq_stream *chunks, pq_error *err)
{
    splitter *self = (splitter *)chunks;
    const pq_write_job *job = self->job;
    pq_stream_close(self->input);
    self->input = NULL;
    self->ready = NULL;
    if (self->is_holding_back) {
        pq_pile held = pq_parts_pile(self->parts, &self->held_back, &job->split);
        pq_pile_order order = {self->keys, self->key_count, UINT64_MAX,
                               job->layout->buckets ? find_buckets : NULL, job};
        PQ_TRY(pq_pile_sort(&held, &order, &self->input, NULL, err));
        pq_buffer_free(&self->held_back);
        self->is_sorted = true;
        self->is_holding_back = self->input_ended = false;
        PQ_TRY(pq_stream_drain(chunks, &(pq_sink){0}, NULL, err));
        pq_stream_close(self->input);
        self->input = NULL;
    }
    pq_parts_sort(self->parts);
    self->is_flushing = true;
    return PQ_OK;
}
