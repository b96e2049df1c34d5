#include "exec/join/join.h"

#include <time.h>

#include "exec/join/part.h"
#include "exec/streaming.h"
#include "vector/spill.h"

/* Heuristics: a build side is swapped if it has this many rows, and that many times the other's. */
enum { SWAP_ROWS = 64 << 10, SWAP_RATIO = 8 };

enum { MIN_RESERVED_ROWS = 256 << 10, MAX_RESERVED_ROWS = 16 << 20 };

enum { TASK_BUILD_ROWS = 4 * PQ_BATCH_ROWS, MIN_SHARED_BUILD_ROWS = 4 * TASK_BUILD_ROWS };

/* For a join without keys. */
enum {
    TASK_PAIRS = 8 << 20,
    FEWEST_TASK_ROWS = 256,
    MAX_RECUT_ROWS = 1 << 20,
    RECUT_CELL_BYTES = 256
};

typedef enum { IDLE, LOADING, PROBING, WAITING, EMITTING_BUILD_ROWS } phase;

typedef struct {
    pq_worker base;
    pq_prober prober;
    phase phase;
    size_t build_row, build_end; /* Those left to emit. */
    pq_join_part part;           /* Only its spec is of use unless the join has spilled. */
} join_worker;

typedef struct {
    pq_operator base; /* Its input is the probe side. */
    pq_join_spec spec;
    pq_join_index index;
    atomic_bool build_has_rows, build_has_null;
    pq_stream *swapped; /* The rows that were first collected as the build side. */
    bool passes_through;
    pq_table probe_rows; /* If they were cut into other tasks, which `recut` gives. */
    pq_operator *recut;

    _Atomic uint64_t collected_rows;
    atomic_bool spilled;
    pq_partitions partitions[2];
    size_t partition_count, next_partition;

    /* The probe tasks in hand, and one more until they have run out. */
    atomic_size_t unfinished;
    bool probe_exhausted;
    /* Build rows come out alone once nothing is unfinished: in tasks of their own, or else from the
     * worker that finished last. */
    bool shares_build_rows;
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
    self->partition_count = pq_partition_count_for(input->context, input->row_limit);
    PQ_TRY(new_partitions(self, self->spec.build_side, err));
    PQ_TRY(pq_join_index_init(&self->index, input->context, input->schema, self->spec.keys, err));
    /* Room must be left for the index, and for the columns to double as they grow. */
    build_tap tap = {*input, self, input, PQ_INDEX_BYTES_PER_ROW};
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

static pq_status mark_build_rows(void *self, const pq_task *task, const pq_batch *batch,
                                 pq_error *err)
{
    join_worker *worker = pq_operator_worker(self, task->worker);
    pq_batch none;
    PQ_TRY(pq_prober_feed(&worker->prober, batch, err));
    return pq_prober_next(&worker->prober, &worker->base.scratch, &none, err);
}

/* If only build rows come out, all probing is done at the start. */
static pq_status probe_first(join *self, pq_error *err)
{
    size_t rows = self->index.rows.count;
    self->probe_exhausted = self->shares_build_rows = true;
    self->base.stream.row_limit = rows;
    self->base.stream.task_limit = (rows + TASK_BUILD_ROWS - 1) / TASK_BUILD_ROWS;
    return pq_stream_drain(self->base.input, &(pq_sink){.consume = mark_build_rows}, self, err);
}

/* Testing every pair makes much work of a few rows, so one row group must not be one task. */
static pq_status recut_probe_side(join *self, pq_error *err)
{
    pq_stream *probe = self->base.input;
    size_t task_rows = PQ_MAX(TASK_PAIRS / (self->index.rows.count + 1), (size_t)FEWEST_TASK_ROWS);
    if (self->spec.keys.count || !self->spec.residual || probe->row_limit > MAX_RECUT_ROWS ||
        probe->row_limit / task_rows / 2 <= probe->task_limit ||
        !pq_spill_has_room(probe->context,
                           probe->row_limit * probe->schema->field_count * RECUT_CELL_BYTES))
        return PQ_OK;
    PQ_TRY(pq_table_init(&self->probe_rows, probe->context, probe->schema, err));
    PQ_TRY(pq_table_collect(&self->probe_rows, probe, UINT64_MAX, err));
    PQ_TRY(pq_table_scan_new(&self->index.memory, &self->probe_rows, task_rows, &self->recut, err));
    self->base.input = &self->recut->stream;
    return pq_stream_start(self->base.input, err);
}

static pq_status start_in_memory(join *self, pq_error *err)
{
    const pq_join_spec *spec = &self->spec;
    pq_stream *stream = &self->base.stream;
    pq_join_keep keep = pq_join_keeps(spec->kind, pq_other_side(spec->build_side));
    if (!self->index.rows.count && (keep == PQ_KEEP_NONE || keep == PQ_KEEP_MATCHED)) {
        self->base.method = "ended by an empty side";
        self->probe_exhausted = true;
        stream->row_limit = stream->task_limit = 0;
        return PQ_OK;
    }
    PQ_TRY(pq_join_build_index(spec, &self->index, true, err));
    if (spec->observe)
        PQ_TRY(spec->observe(spec->observer, &self->index, only_filters(self),
                             &self->passes_through, err));
    self->base.held_bytes = pq_join_index_size(&self->index);
    self->base.method = self->passes_through     ? "replaced by its runtime filter"
                        : self->index.array      ? "array"
                        : spec->keys.count       ? "hash table"
                        : self->index.band.order ? "sorted bands"
                                                 : NULL;
    PQ_TRY(pq_stream_start(self->base.input, err));
    PQ_TRY(recut_probe_side(self, err));
    if (keeps_build_rows(spec) && !pq_join_emits_right(spec->kind)) return probe_first(self, err);
    const pq_stream *probe = self->base.input;
    self->unfinished = 1;
    stream->task_limit = probe->task_limit;
    if (keeps_build_rows(spec)) {
        self->shares_build_rows = self->index.rows.count >= MIN_SHARED_BUILD_ROWS;
        bool is_unknown = self->shares_build_rows || probe->task_limit == SIZE_MAX;
        stream->task_limit = is_unknown ? SIZE_MAX : probe->task_limit + 1;
    } else if (!self->index.next || !pq_join_emits_right(spec->kind)) {
        stream->row_limit = probe->row_limit;
    }
    return PQ_OK;
}

static pq_status start(pq_stream *stream, pq_error *err)
{
    join *self = (join *)stream;
    PQ_TRY(collect_build_side(self, err));
    if (should_swap(self)) PQ_TRY(swap_sides(self, err));
    for (int i = 0; i < stream->context->threads; i++) {
        join_worker *worker = pq_operator_worker(&self->base, i);
        worker->part = (pq_join_part){.spec = self->spec,
                                      .memory = {.context = stream->context},
                                      .probe_matches = {.context = stream->context}};
        worker->prober = (pq_prober){.spec = &worker->part.spec,
                                     .index = self->spilled ? &worker->part.index : &self->index,
                                     .build_has_rows = self->build_has_rows,
                                     .build_has_null = self->build_has_null,
                                     .memory = {.context = stream->context}};
    }
    return self->spilled ? start_spilled(self, err) : start_in_memory(self, err);
}

/* Finding no task would end the work for all, so until probing is over a worker gets empty ones. */
static bool claim_share_of_build_rows(join *self, join_worker *worker)
{
    if (self->unfinished) {
        worker->phase = WAITING;
        return true;
    }
    worker->phase = EMITTING_BUILD_ROWS;
    worker->build_row = self->next_build_row;
    worker->build_end = self->next_build_row =
        PQ_MIN(worker->build_row + TASK_BUILD_ROWS, self->index.rows.count);
    return worker->build_row < worker->build_end;
}

static pq_status claim(pq_stream *stream, int index, bool *found, pq_error *err)
{
    join *self = (join *)stream;
    join_worker *worker = pq_operator_worker(&self->base, index);
    worker->build_row = worker->prober.walking_count = worker->prober.batch.count = 0;
    worker->build_end = self->index.rows.count;
    if (self->spilled) {
        *found = self->next_partition < self->partition_count;
        if (*found) pq_join_part_begin(&worker->part, self->partitions, self->next_partition++);
        worker->phase = LOADING;
        return PQ_OK;
    }
    *found = false;
    if (!self->probe_exhausted) {
        PQ_TRY(pq_relay_claim(stream, index, found, err));
        worker->phase = *found ? PROBING : EMITTING_BUILD_ROWS;
        if (*found) {
            self->unfinished++;
            return PQ_OK;
        }
        self->probe_exhausted = true;
        *found = --self->unfinished == 0 && keeps_build_rows(&self->spec);
    }
    if (self->shares_build_rows) *found = claim_share_of_build_rows(self, worker);
    return PQ_OK;
}

/* Not for long: a probe task that fails or is dropped never finishes, and only a claim shows that.
 */
static void await_probing(const join *self)
{
    enum { NAP_NANOSECONDS = 50000, MOST_NAPS = 100 };
    for (int i = 0; i < MOST_NAPS && self->unfinished; i++)
        (void)nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
}

/* Feeds the prober, or else moves on to the next phase. */
static pq_status feed(join *self, int index, pq_error *err)
{
    join_worker *worker = pq_operator_worker(&self->base, index);
    pq_batch batch;
    PQ_TRY(self->spilled ? pq_join_part_read(&worker->part, &worker->prober, &batch, err)
                         : pq_stream_next(self->base.input, index, &batch, err));
    if (batch.count) return pq_prober_feed(&worker->prober, &batch, err);
    bool is_its_turn = self->spilled || (--self->unfinished == 0 && !self->shares_build_rows);
    worker->phase =
        is_its_turn && keeps_build_rows(&worker->part.spec) ? EMITTING_BUILD_ROWS : IDLE;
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
    if (worker->phase == LOADING) {
        PQ_TRY(pq_join_part_load(&worker->part, index, &self->base, err));
        worker->build_row = 0;
        worker->build_end = worker->part.index.rows.count;
        worker->phase = PROBING;
    }
    while (worker->phase == PROBING) {
        PQ_TRY(pq_prober_next(&worker->prober, &worker->base.scratch, batch, err));
        if (batch->count) return PQ_OK;
        PQ_TRY(feed(self, index, err));
    }
    *batch = (pq_batch){0};
    if (worker->phase == WAITING) await_probing(self);
    if (worker->phase != EMITTING_BUILD_ROWS) return PQ_OK;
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
        if (batch->count || !self->spilled || !pq_join_part_advance(&worker->part)) return PQ_OK;
    }
}

static void close_join(pq_stream *stream)
{
    join *self = (join *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        join_worker *worker = pq_operator_worker(&self->base, i);
        pq_prober_free(&worker->prober);
        pq_join_part_free(&worker->part);
    }
    if (self->recut) pq_stream_close(&self->recut->stream);
    pq_table_free(&self->probe_rows);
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
        ((join_worker *)pq_operator_worker(op, i))->part.spec = *spec;
}
