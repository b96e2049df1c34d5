#include "exec/join/join.h"

#include "exec/hashing/key_table.h"
#include "exec/hashing/partition_walk.h"
#include "exec/join/probe.h"
#include "vector/spill.h"

/* Heuristics: a build side is swapped if it has this many rows, and that many times the other's. */
enum { SWAP_ROWS = 64 << 10, SWAP_RATIO = 8, INDEX_BYTES_PER_ROW = 48 };

enum { MIN_RESERVED_ROWS = 256 << 10, MAX_RESERVED_ROWS = 16 << 20 };

enum { TASK_BUILD_ROWS = 4 * PQ_BATCH_ROWS };

typedef enum { IDLE, LOADING, PROBING, EMITTING_BUILD_ROWS } phase;

typedef struct {
    pq_worker base;
    pq_prober prober;
    phase phase;
    size_t build_row, build_end; /* Those left to emit. */
    /* Once spilled: its partition. */
    pq_join_spec spec; /* With its own choice of build side. */
    pq_join_index index;
    pq_partition_walk walk;
    size_t build_block, probe_block;
    pq_buffer
        probe_matches; /* A batch's worth of bits for each probe block, if pieces need them. */
    pq_arena read_memory;
} join_worker;

typedef struct {
    pq_operator base; /* Its input is the probe side. */
    pq_join_spec spec;
    pq_join_index index;
    atomic_bool build_has_rows, build_has_null;
    pq_stream *swapped; /* The rows that were first collected as the build side. */
    bool passes_through;

    _Atomic uint64_t collected_rows;
    atomic_bool spilled;
    pq_partitions partitions[2];
    size_t partition_count, next_partition;

    /* Build rows come out alone after all probing, from whoever leaves this at zero. It counts the
     * probe tasks in hand, and one more until they have run out. */
    atomic_size_t unfinished;
    bool probe_exhausted;
    /* If only build rows come out, probing ends at the start, and all workers share them. */
    bool probed_first;
    size_t next_build_row;
} join;

/* The build side as pq_table_collect sees it: once memory is short, rows go to partitions. */
typedef struct {
    pq_stream stream;
    join *owner;
    pq_stream *input;
    size_t row_bytes;
} build_tap;

static pq_status claim_build_rows(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    pq_stream *input = ((build_tap *)stream)->input;
    return input->ops->claim(input, worker, found, err);
}

static pq_status next_build_rows(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    const build_tap *tap = (build_tap *)stream;
    join *self = tap->owner;
    for (;;) {
        PQ_TRY(pq_stream_next(tap->input, worker, batch, err));
        if (!batch->count) return PQ_OK;
        self->build_has_rows = true;
        if (self->spec.null_aware && pq_vector_has_null(batch->columns, batch->count))
            self->build_has_null = true;
        self->collected_rows += batch->count;
        uint64_t rows = self->collected_rows;
        if (rows > PQ_BATCH_ROWS && !pq_spill_has_room(stream->context, rows * tap->row_bytes))
            self->spilled = true;
        if (!self->spilled) return PQ_OK;
        PQ_TRY(pq_partitions_add(&self->partitions[self->spec.build_side], worker, batch, err));
    }
}

static pq_status new_partitions(join *self, pq_join_side side, pq_error *err)
{
    pq_partitions_free(&self->partitions[side]);
    PQ_TRY(pq_partitions_init(&self->partitions[side], self->base.stream.context,
                              self->spec.inputs[side]->schema, self->spec.keys.count,
                              self->partition_count, err));
    self->partitions[side].null_safe = self->spec.keys.null_safe;
    return PQ_OK;
}

/* Columns that double as they grow are copied, and touch twice the memory. */
static pq_status reserve_expected_rows(join *self, uint64_t row_limit, size_t row_bytes,
                                       pq_error *err)
{
    pq_table *table = &self->index.rows;
    uint64_t rows = (uint64_t)(1.25 * self->spec.estimates[self->spec.build_side]);
    rows = PQ_MIN(PQ_MIN(rows, row_limit), (uint64_t)MAX_RESERVED_ROWS);
    if (rows < MIN_RESERVED_ROWS || !pq_spill_has_room(table->context, 8 * rows * row_bytes))
        return PQ_OK;
    for (size_t i = 0; i < table->schema->field_count; i++)
        PQ_TRY(pq_buffer_reserve(&table->columns[i].values,
                                 rows * pq_type_width(table->columns[i].type), err));
    return PQ_OK;
}

static pq_status collect_build_side(join *self, pq_error *err)
{
    static const pq_stream_ops ops = {.claim = claim_build_rows, .next = next_build_rows};
    pq_stream *input = self->spec.inputs[self->spec.build_side];
    PQ_TRY(pq_stream_start(input, err));
    self->collected_rows = 0;
    self->partition_count = pq_walked_partition_count(input->context, input->row_limit);
    PQ_TRY(new_partitions(self, self->spec.build_side, err));
    PQ_TRY(pq_join_index_init(&self->index, input->context, input->schema, self->spec.keys, err));
    /* Room must be left for the index, and for the columns to double as they grow. */
    build_tap tap = {*input, self, input, INDEX_BYTES_PER_ROW};
    tap.stream.ops = &ops;
    for (size_t i = 0; i < input->schema->field_count; i++)
        tap.row_bytes += 2 * pq_type_width(input->schema->fields[i].type);
    PQ_TRY(reserve_expected_rows(self, input->row_limit, tap.row_bytes, err));
    return pq_table_collect(&self->index.rows, &tap.stream, UINT64_MAX, err);
}

static bool should_swap(const join *self)
{
    size_t rows = self->index.rows.count;
    return !self->spilled && pq_join_can_build_left(&self->spec) && rows >= SWAP_ROWS &&
           (double)rows > SWAP_RATIO * self->spec.estimates[pq_other_side(self->spec.build_side)];
}

static pq_status swap_sides(join *self, pq_error *err)
{
    pq_join_spec *spec = &self->spec;
    PQ_TRY(pq_table_into_stream(&self->index.rows, &self->swapped, err));
    pq_join_index_free(&self->index);
    spec->inputs[spec->build_side] = self->base.input = self->swapped;
    spec->build_side = pq_other_side(spec->build_side);
    spec->observe = NULL;
    return collect_build_side(self, err);
}

static pq_status start_spilled(join *self, pq_error *err)
{
    pq_join_side probe_side = pq_other_side(self->spec.build_side);
    pq_partitions *build = &self->partitions[self->spec.build_side];
    pq_stream *collected;
    PQ_TRY(pq_table_into_stream(&self->index.rows, &collected, err));
    pq_status status = pq_partitions_add_stream(build, collected, err);
    pq_stream_close(collected);
    PQ_TRY(status);
    PQ_TRY(pq_partitions_finish(build, &self->base, err));
    PQ_TRY(new_partitions(self, probe_side, err));
    PQ_TRY(pq_partitions_add_stream(&self->partitions[probe_side], self->base.input, err));
    PQ_TRY(pq_partitions_finish(&self->partitions[probe_side], &self->base, err));
    self->base.method = "partitioned hash tables";
    self->base.stream.task_limit = self->partition_count;
    return PQ_OK;
}

static bool keeps_build_rows(const pq_join_spec *spec)
{
    return pq_join_keeps(spec->kind, spec->build_side) != PQ_KEEP_NONE;
}

/* Whether all that the join does is to drop the probe rows whose key it lacks. */
static bool only_filters(const join *self)
{
    const pq_join_spec *spec = &self->spec;
    for (size_t i = 0; i < spec->outputs.count; i++)
        if (spec->outputs.items[i].side == spec->build_side) return false;
    bool once = spec->kind == PQ_JOIN_INNER
                    ? !self->index.next
                    : spec->kind == PQ_JOIN_SEMI && !keeps_build_rows(&self->spec);
    return once && spec->keys.count == 1 && !spec->residual;
}

static pq_status build_index(const pq_join_spec *spec, pq_join_index *index, bool shared,
                             pq_error *err)
{
    bool keeps = keeps_build_rows(spec);
    pq_index_use use = {.shared = shared,
                        .notes_matches = keeps,
                        .wants_one_match =
                            !pq_join_emits_right(spec->kind) && !spec->residual && !keeps,
                        .inequalities = spec->inequalities[spec->build_side]};
    return pq_join_index_build(index, use, err);
}

static pq_status mark_build_rows(void *self, const pq_task *task, const pq_batch *batch,
                                 pq_error *err)
{
    join_worker *worker = pq_operator_worker(self, task->worker);
    pq_batch none;
    PQ_TRY(pq_prober_feed(&worker->prober, batch, err));
    return pq_prober_next(&worker->prober, &worker->base.scratch, &none, err);
}

static pq_status probe_first(join *self, pq_error *err)
{
    size_t rows = self->index.rows.count;
    self->probed_first = true;
    self->base.stream.row_limit = rows;
    self->base.stream.task_limit = (rows + TASK_BUILD_ROWS - 1) / TASK_BUILD_ROWS;
    return pq_stream_drain(self->base.input, &(pq_sink){.consume = mark_build_rows}, self, err);
}

static pq_status start_in_memory(join *self, pq_error *err)
{
    const pq_join_spec *spec = &self->spec;
    pq_stream *stream = &self->base.stream, *probe = self->base.input;
    pq_join_keep keep = pq_join_keeps(spec->kind, pq_other_side(spec->build_side));
    if (!self->index.rows.count && (keep == PQ_KEEP_NONE || keep == PQ_KEEP_MATCHED)) {
        self->base.method = "ended by an empty side";
        self->probe_exhausted = true;
        stream->row_limit = stream->task_limit = 0;
        return PQ_OK;
    }
    PQ_TRY(build_index(spec, &self->index, true, err));
    if (spec->observe)
        PQ_TRY(spec->observe(spec->observer, &self->index, only_filters(self),
                             &self->passes_through, err));
    self->base.held_bytes = pq_join_index_size(&self->index);
    self->base.method = self->passes_through     ? "replaced by its runtime filter"
                        : self->index.array      ? "array"
                        : spec->keys.count       ? "hash table"
                        : self->index.band.order ? "sorted bands"
                                                 : NULL;
    if (keeps_build_rows(spec) && !pq_join_emits_right(spec->kind)) return probe_first(self, err);
    PQ_TRY(pq_stream_start(probe, err));
    self->unfinished = 1;
    stream->task_limit = probe->task_limit;
    if (keeps_build_rows(&self->spec) && stream->task_limit < SIZE_MAX) stream->task_limit++;
    if (!keeps_build_rows(&self->spec) && (!self->index.next || !pq_join_emits_right(spec->kind)))
        stream->row_limit = probe->row_limit;
    return PQ_OK;
}

static pq_status start(pq_stream *stream, pq_error *err)
{
    join *self = (join *)stream;
    PQ_TRY(collect_build_side(self, err));
    if (should_swap(self)) PQ_TRY(swap_sides(self, err));
    for (int i = 0; i < stream->context->threads; i++) {
        join_worker *worker = pq_operator_worker(&self->base, i);
        worker->read_memory.context = worker->probe_matches.context = stream->context;
        worker->spec = self->spec;
        worker->prober = (pq_prober){.spec = &worker->spec,
                                     .index = self->spilled ? &worker->index : &self->index,
                                     .build_has_rows = self->build_has_rows,
                                     .build_has_null = self->build_has_null,
                                     .memory = {.context = stream->context}};
    }
    return self->spilled ? start_spilled(self, err) : start_in_memory(self, err);
}

static pq_status claim(pq_stream *stream, int index, bool *found, pq_error *err)
{
    join *self = (join *)stream;
    join_worker *worker = pq_operator_worker(&self->base, index);
    worker->build_row = worker->prober.walking_count = worker->prober.batch.count = 0;
    worker->build_end = self->index.rows.count;
    if (self->probed_first) {
        worker->build_row = self->next_build_row;
        worker->build_end = self->next_build_row =
            PQ_MIN(worker->build_row + TASK_BUILD_ROWS, worker->build_end);
        worker->phase = EMITTING_BUILD_ROWS;
        *found = worker->build_row < worker->build_end;
        return PQ_OK;
    }
    if (self->spilled) {
        worker->build_block = 0;
        *found = self->next_partition < self->partition_count;
        if (*found) pq_walk_begin(&worker->walk, self->partitions, self->next_partition++);
        worker->phase = LOADING;
        return PQ_OK;
    }
    *found = false;
    if (self->probe_exhausted) return PQ_OK;
    PQ_TRY(pq_operator_claim(stream, index, found, err));
    worker->phase = *found ? PROBING : EMITTING_BUILD_ROWS;
    if (*found) {
        self->unfinished++;
    } else {
        self->probe_exhausted = true;
        *found = --self->unfinished == 0 && keeps_build_rows(&self->spec);
    }
    return PQ_OK;
}

/* Whichever is smaller in the part in hand, so that a hot key's rows are streamed. */
static pq_join_side side_to_build(const join *self, const pq_partition_walk *walk)
{
    bool left_is_smaller = walk->piles[PQ_LEFT]->bytes < walk->piles[PQ_RIGHT]->bytes;
    return left_is_smaller && pq_join_can_build_left(&self->spec) ? PQ_LEFT : PQ_RIGHT;
}

static uint64_t memory_for(uint64_t bytes, uint64_t rows)
{
    return 2 * bytes + INDEX_BYTES_PER_ROW * rows;
}

static uint64_t memory_to_build(const join *self, const pq_partition_walk *walk)
{
    const pq_pile *pile = walk->piles[side_to_build(self, walk)];
    return memory_for(pile->bytes, pile->rows);
}

/* The end of as many blocks from `first` as there is room for, and at least one. */
static size_t end_of_piece(const pq_partition_walk *walk, const pq_pile *pile, size_t first)
{
    size_t end = first;
    for (uint64_t size = 0; end < pile->block_count; end++) {
        size += memory_for(pile->blocks[end].size, pile->blocks[end].rows);
        if (end > first && !pq_walk_has_room(walk, size)) break;
    }
    return end;
}

/* With `seen`, which has the pile's schema, rows that repeat are loaded once. */
static pq_status load_rows(join_worker *worker, const pq_pile *pile, pq_key_table *seen,
                           pq_error *err)
{
    pq_arena *memory = &worker->read_memory;
    size_t end = seen ? pile->block_count : end_of_piece(&worker->walk, pile, worker->build_block);
    while (worker->build_block < end) {
        pq_batch batch;
        PQ_TRY(pq_pile_next(pile, &worker->build_block, memory, &batch, err));
        if (seen) {
            size_t known = seen->keys.count;
            uint32_t *ids;
            PQ_ARENA_ARRAY(ids, memory, batch.count, err);
            PQ_TRY(pq_key_table_intern(seen, batch.columns, batch.count, memory, ids, err));
            if (seen->keys.count == known) continue;
            PQ_TRY(
                pq_table_slice(&seen->keys, known, seen->keys.count - known, memory, &batch, err));
        }
        PQ_TRY(pq_table_append(&worker->index.rows, batch.columns,
                               (pq_selection){.count = batch.count}, err));
    }
    return PQ_OK;
}

/* Splits the part in hand as far as that helps, and chooses its build side. */
static pq_status plan_part(join *self, int index, bool *wants_distinct, pq_error *err)
{
    join_worker *worker = pq_operator_worker(&self->base, index);
    pq_partition_walk *walk = &worker->walk;
    while (pq_walk_should_split(walk, memory_to_build(self, walk)))
        PQ_TRY(pq_walk_split(walk, index, &self->base, err));
    /* A key may be hot on both sides. Where only existence counts, one of its rows will do. */
    *wants_distinct = !pq_join_emits_right(self->spec.kind) && !self->spec.residual &&
                      !pq_walk_has_room(walk, memory_to_build(self, walk));
    worker->spec.build_side = *wants_distinct ? PQ_RIGHT : side_to_build(self, walk);
    worker->probe_matches.size = 0;
    return PQ_OK;
}

static pq_status load_piece(join *self, int index, pq_error *err)
{
    join_worker *worker = pq_operator_worker(&self->base, index);
    pq_context *context = self->base.stream.context;
    bool wants_distinct = false;
    pq_join_index_free(&worker->index);
    if (!worker->build_block) PQ_TRY(plan_part(self, index, &wants_distinct, err));
    const pq_pile *pile = worker->walk.piles[worker->spec.build_side];
    PQ_TRY(pq_join_index_init(&worker->index, context, pile->schema, self->spec.keys, err));
    pq_key_table seen = {0};
    pq_status status =
        wants_distinct ? pq_key_table_init(&seen, context, pile->schema, err) : PQ_OK;
    if (status == PQ_OK) status = load_rows(worker, pile, wants_distinct ? &seen : NULL, err);
    pq_key_table_free(&seen);
    PQ_TRY(status);
    worker->prober.pieces_follow = worker->build_block < pile->block_count;
    worker->build_row = worker->probe_block = 0;
    worker->build_end = worker->index.rows.count;
    worker->phase = PROBING;
    return build_index(&worker->spec, &worker->index, false, err);
}

static pq_status read_probe_block(join_worker *worker, pq_batch *batch, pq_error *err)
{
    enum { BLOCK_BYTES = PQ_BATCH_ROWS / 8 };
    pq_join_side side = pq_other_side(worker->spec.build_side);
    const pq_pile *pile = worker->walk.piles[side];
    pq_buffer *bits = &worker->probe_matches;
    if (worker->prober.pieces_follow && !bits->size &&
        pq_join_keeps(worker->spec.kind, side) != PQ_KEEP_NONE) {
        PQ_TRY(pq_buffer_renew(bits, pile->block_count * BLOCK_BYTES, err));
        memset(bits->data, 0, bits->size);
    }
    worker->prober.earlier_matches =
        bits->size ? (uint64_t *)(bits->data + worker->probe_block * BLOCK_BYTES) : NULL;
    return pq_pile_next(pile, &worker->probe_block, &worker->read_memory, batch, err);
}

/* Feeds the prober, or else moves on to the next phase. */
static pq_status feed(join *self, int index, pq_error *err)
{
    join_worker *worker = pq_operator_worker(&self->base, index);
    pq_batch batch;
    PQ_TRY(self->spilled ? read_probe_block(worker, &batch, err)
                         : pq_stream_next(self->base.input, index, &batch, err));
    if (batch.count) return pq_prober_feed(&worker->prober, &batch, err);
    bool is_last = self->spilled || --self->unfinished == 0;
    worker->phase = is_last && keeps_build_rows(&worker->spec) ? EMITTING_BUILD_ROWS : IDLE;
    return PQ_OK;
}

static pq_status pass_through(const join *self, int index, pq_batch *batch, pq_error *err)
{
    pq_worker *worker = pq_operator_worker(&self->base, index);
    pq_vector *columns;
    pq_arena_reset(&worker->scratch);
    PQ_ARENA_ARRAY(columns, &worker->scratch, self->spec.outputs.count, err);
    PQ_TRY(pq_stream_next(self->base.input, index, batch, err));
    for (size_t i = 0; batch->count && i < self->spec.outputs.count; i++)
        columns[i] = batch->columns[self->spec.outputs.items[i].column];
    batch->columns = columns;
    return PQ_OK;
}

static pq_status next_joined(join *self, int index, pq_batch *batch, pq_error *err)
{
    join_worker *worker = pq_operator_worker(&self->base, index);
    if (worker->phase == LOADING) PQ_TRY(load_piece(self, index, err));
    while (worker->phase == PROBING) {
        PQ_TRY(pq_prober_next(&worker->prober, &worker->base.scratch, batch, err));
        if (batch->count) return PQ_OK;
        PQ_TRY(feed(self, index, err));
    }
    *batch = (pq_batch){0};
    if (worker->phase == IDLE) return PQ_OK;
    return pq_prober_next_build_rows(&worker->prober, &worker->build_row, worker->build_end,
                                     &worker->base.scratch, batch, err);
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    join *self = (join *)stream;
    join_worker *worker = pq_operator_worker(&self->base, index);
    if (self->passes_through) return pass_through(self, index, batch, err);
    for (;; worker->phase = LOADING) {
        PQ_TRY(next_joined(self, index, batch, err));
        if (batch->count) return PQ_OK;
        if (worker->prober.pieces_follow) continue;
        worker->build_block = 0;
        if (!pq_walk_advance(&worker->walk)) return PQ_OK;
    }
}

static void close_join(pq_stream *stream)
{
    join *self = (join *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        join_worker *worker = pq_operator_worker(&self->base, i);
        pq_prober_free(&worker->prober);
        pq_join_index_free(&worker->index);
        pq_walk_free(&worker->walk);
        pq_arena_free(&worker->read_memory);
        pq_buffer_free(&worker->probe_matches);
    }
    pq_join_index_free(&self->index);
    pq_partitions_free(&self->partitions[PQ_LEFT]);
    pq_partitions_free(&self->partitions[PQ_RIGHT]);
    pq_stream_close(self->swapped);
    pq_operator_close(stream);
}

pq_status pq_join_new(pq_arena *arena, const pq_join_spec *spec, const pq_type *schema,
                      pq_operator **result, pq_error *err)
{
    static const pq_operator_class class = {
        {start, claim, next, close_join}, sizeof(join), sizeof(join_worker)};
    join *self =
        pq_operator_new(arena, &class, spec->inputs[pq_other_side(spec->build_side)], schema, err);
    if (!self) return PQ_NO_MEMORY;
    self->spec = *spec;
    *result = &self->base;
    return PQ_OK;
}

pq_join_side pq_join_built_side(const pq_operator *op)
{
    return ((const join *)op)->spec.build_side;
}

bool pq_join_can_move(const pq_operator *op)
{
    const join *self = (const join *)op;
    const pq_join_spec *spec = &self->spec;
    return (spec->kind == PQ_JOIN_INNER || spec->kind == PQ_JOIN_SEMI) && spec->keys.count &&
           !spec->residual && !keeps_build_rows(spec) && !self->spilled && !self->swapped &&
           !self->probe_exhausted;
}

void pq_join_move(pq_operator *op, pq_stream *probe, pq_join_columns outputs, const pq_type *schema)
{
    pq_join_spec *spec = &((join *)op)->spec;
    op->input = spec->inputs[pq_other_side(spec->build_side)] = probe;
    op->stream.schema = schema;
    spec->outputs = outputs;
    for (int i = 0; i < op->stream.context->threads; i++)
        ((join_worker *)pq_operator_worker(op, i))->spec = *spec;
}
