#include "exec/aggregate/aggregate.h"

#include "exec/hashing/partition_walk.h"
#include "vector/spill.h"

/* Heuristics. */
enum {
    ALWAYS_LOCAL_GROUPS = 32 << 10,
    ALWAYS_LOCAL_BYTES = 256 << 10,
    MAX_LOCAL_GROUPS = 512 << 10,
    PAYING_ROWS_PER_GROUP = 3,
    SAMPLE_ROWS = 16 << 10,
    SERIAL_MERGE_GROUPS = 64 << 10,
    BYTES_PER_GROUP = 256,
    TASK_GROUPS = 8 * PQ_BATCH_ROWS
};

enum { PARTIALS, ROWS };

typedef struct {
    pq_worker base;
    pq_groups groups;
    bool has_emptied_table, bypasses_table;
    size_t rows_in_table, sampled_rows, expected_groups;
    /* Its task. */
    pq_partition_walk walk;
    bool loaded;
    size_t next_group, end_group;
} aggregate_worker;

typedef struct {
    pq_operator base;
    pq_grouping grouping;
    bool in_order; /* Several workers add rows, and the calls must see them in order. */
    size_t partition_count;
    pq_partitions partitions[2]; /* PARTIALS and ROWS. */
    const pq_groups *merged;     /* The whole result, unless it is in partitions. */
    size_t next_task;
} aggregate;

static aggregate_worker *worker_of(const aggregate *self, int worker)
{
    return pq_operator_worker(&self->base, worker);
}

static pq_status ready_groups(aggregate *self, aggregate_worker *worker, pq_error *err)
{
    if (worker->groups.grouping) return PQ_OK;
    return pq_groups_init(&worker->groups, self->base.stream.context, &self->grouping, err);
}

/* If a share h of new rows finds its key among g older groups, there are about g / h groups in all.
 */
static void estimate_groups(aggregate_worker *worker, size_t rows)
{
    pq_groups *groups = &worker->groups;
    if (groups->count <= ALWAYS_LOCAL_GROUPS) return;
    if (groups->old_count) {
        worker->sampled_rows += rows;
        if (worker->sampled_rows < SAMPLE_ROWS) return;
        worker->expected_groups = groups->old_count * worker->sampled_rows / (groups->old_hits + 1);
    }
    groups->old_count = groups->count;
    groups->old_hits = worker->sampled_rows = 0;
}

static bool has_room_for(const aggregate *self, const pq_groups *groups, size_t count)
{
    const pq_context *context = self->base.stream.context;
    size_t size = pq_groups_size(groups) / groups->count * count;
    return pq_spill_has_room(context, 3 * size * (size_t)context->threads);
}

static bool table_pays(const aggregate *self, const aggregate_worker *worker)
{
    size_t count = worker->groups.count;
    /* Even a few groups grow large if they collect values. */
    if (!self->grouping.keys.field_count ||
        (count < PQ_BATCH_ROWS && pq_groups_size(&worker->groups) < ALWAYS_LOCAL_BYTES))
        return true;
    return has_room_for(self, &worker->groups, count) &&
           (worker->has_emptied_table ? count <= ALWAYS_LOCAL_GROUPS
                                      : worker->expected_groups <= MAX_LOCAL_GROUPS);
}

/* Moves a worker's groups to the partitions, and frees their memory. */
static pq_status partition_groups(aggregate *self, int index, pq_error *err)
{
    aggregate_worker *worker = worker_of(self, index);
    for (size_t first = 0; first < worker->groups.count; first += PQ_BATCH_ROWS) {
        pq_batch batch;
        pq_arena_reset(&worker->base.scratch);
        PQ_TRY(pq_groups_get(&worker->groups, first, true, &worker->base.scratch, &batch, err));
        PQ_TRY(pq_partitions_add(&self->partitions[PARTIALS], index, &batch, err));
    }
    pq_groups_free(&worker->groups);
    return worker->bypasses_table ? pq_partitions_flush(&self->partitions[PARTIALS], index, err)
                                  : PQ_OK;
}

static pq_status empty_table(aggregate *self, const pq_task *task, pq_error *err)
{
    aggregate_worker *worker = worker_of(self, task->worker);
    worker->has_emptied_table = true;
    worker->bypasses_table =
        !self->in_order && worker->rows_in_table < PAYING_ROWS_PER_GROUP * worker->groups.count;
    worker->rows_in_table = 0;
    if (self->in_order) PQ_TRY(pq_partitions_follow(&self->partitions[PARTIALS], task, err));
    return partition_groups(self, task->worker, err);
}

static pq_status add_rows(void *argument, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    aggregate *self = argument;
    int index = task->worker;
    aggregate_worker *worker = worker_of(self, index);
    if (worker->bypasses_table)
        return pq_partitions_add(&self->partitions[ROWS], index, batch, err);
    PQ_TRY(ready_groups(self, worker, err));
    pq_arena_reset(&worker->base.scratch);
    PQ_TRY(pq_groups_add(&worker->groups, batch, false, &worker->base.scratch, err));
    worker->rows_in_table += batch->count;
    bool had_estimate = worker->expected_groups > 0;
    estimate_groups(worker, batch->count);
    if (table_pays(self, worker)) {
        size_t roomy = worker->expected_groups + worker->expected_groups / 16;
        if (had_estimate || !roomy || !has_room_for(self, &worker->groups, roomy)) return PQ_OK;
        return pq_groups_reserve(&worker->groups, roomy, err);
    }
    return empty_table(self, task, err);
}

static pq_status end_task(void *argument, const pq_task *task, pq_error *err)
{
    aggregate *self = argument;
    bool has_rows = worker_of(self, task->worker)->rows_in_table > 0;
    return self->in_order && has_rows ? empty_table(self, task, err) : PQ_OK;
}

static pq_status flush_worker(void *argument, const pq_task *task, pq_error *err)
{
    aggregate *self = argument;
    worker_of(self, (int)task->number)->bypasses_table = true;
    PQ_TRY(partition_groups(self, (int)task->number, err));
    return pq_partitions_flush(&self->partitions[ROWS], (int)task->number, err);
}

static pq_status merge_into(aggregate *self, aggregate_worker *target, pq_error *err)
{
    pq_arena *scratch = &target->base.scratch;
    PQ_TRY(ready_groups(self, target, err));
    for (int i = 0; i < self->base.stream.context->threads; i++) {
        pq_groups *other = &worker_of(self, i)->groups;
        if (other == &target->groups) continue;
        for (size_t first = 0; first < other->count; first += PQ_BATCH_ROWS) {
            pq_batch batch;
            PQ_TRY(pq_check_cancelled(scratch->context, err));
            pq_arena_reset(scratch);
            PQ_TRY(pq_groups_get(other, first, true, scratch, &batch, err));
            PQ_TRY(pq_groups_add(&target->groups, &batch, true, scratch, err));
        }
        pq_groups_free(other);
    }
    self->merged = &target->groups;
    self->base.stream.row_limit = target->groups.count;
    self->base.stream.task_limit = (target->groups.count + TASK_GROUPS - 1) / TASK_GROUPS;
    self->base.held_bytes = pq_groups_size(&target->groups);
    self->base.method = !self->grouping.keys.field_count             ? NULL
                        : target->groups.grouper.groups_by_code.size ? "array"
                                                                     : "hash table";
    return PQ_OK;
}

/* In groups, of which one that collects values may count as many. */
static size_t merging_cost(const aggregate_worker *worker)
{
    size_t count = worker->groups.count;
    return count > 1 ? PQ_MAX(count, pq_groups_size(&worker->groups) / BYTES_PER_GROUP) : count;
}

static pq_status combine_workers(aggregate *self, pq_error *err)
{
    pq_context *context = self->base.stream.context;
    aggregate_worker *largest = worker_of(self, 0);
    size_t total = 0;
    bool partitioned = false;
    for (int i = 0; i < context->threads; i++) {
        aggregate_worker *worker = worker_of(self, i);
        if (merging_cost(worker) > merging_cost(largest)) largest = worker;
        total += merging_cost(worker);
        partitioned |= worker->has_emptied_table;
    }
    /* Partitioning costs about twice a merge for each group, but all threads share it. */
    size_t merged = total - merging_cost(largest);
    if (!partitioned &&
        (merged <= SERIAL_MERGE_GROUPS || merged * (size_t)context->threads <= 2 * total))
        return merge_into(self, largest, err);
    PQ_TRY(pq_parallel(context, (size_t)context->threads, flush_worker, self, err));
    self->base.stream.task_limit = self->partition_count;
    self->base.method = "partitioned hash tables";
    PQ_TRY(pq_partitions_finish(&self->partitions[ROWS], &self->base, err));
    return pq_partitions_finish(&self->partitions[PARTIALS], &self->base, err);
}

static pq_status start(pq_stream *stream, pq_error *err)
{
    aggregate *self = (aggregate *)stream;
    pq_stream *input = self->base.input;
    size_t key_count = self->grouping.keys.field_count;
    PQ_TRY(pq_stream_start(input, err));
    stream->row_limit = input->row_limit;
    self->partition_count =
        !key_count ? 1 : pq_partition_count_for(input->context, input->row_limit);
    PQ_TRY(pq_partitions_init(&self->partitions[ROWS], stream->context, input->schema, key_count,
                              self->partition_count, err));
    PQ_TRY(pq_partitions_init(&self->partitions[PARTIALS], stream->context,
                              self->grouping.partial_schema, key_count, self->partition_count,
                              err));
    self->in_order &= stream->context->threads > 1 && input->task_limit > 1;
    PQ_TRY(pq_stream_drain(input, &(pq_sink){add_rows, end_task}, self, err));
    pq_stream_close(input);
    return combine_workers(self, err);
}

static pq_status claim(pq_stream *stream, int index, bool *found, pq_error *err)
{
    (void)err;
    aggregate *self = (aggregate *)stream;
    aggregate_worker *worker = worker_of(self, index);
    *found = self->next_task < stream->task_limit;
    if (!*found) return PQ_OK;
    size_t task = self->next_task++;
    worker->loaded = self->merged != NULL;
    if (self->merged) {
        worker->next_group = task * TASK_GROUPS;
        worker->end_group = PQ_MIN(worker->next_group + TASK_GROUPS, self->merged->count);
    } else {
        pq_walk_begin(&worker->walk, self->partitions, task);
    }
    return PQ_OK;
}

/* Aggregates the part in hand, unless its groups turn out to need too much memory. */
static pq_status try_part(aggregate *self, aggregate_worker *worker, pq_error *err)
{
    pq_groups *groups = &worker->groups;
    PQ_TRY(ready_groups(self, worker, err));
    if (self->grouping.keys.field_count) pq_groups_clear(groups);
    for (size_t kind = PARTIALS; kind <= ROWS; kind++) {
        const pq_pile *pile = worker->walk.piles[kind];
        for (size_t block = 0; block < pile->block_count;) {
            if (groups->count > 1 &&
                pq_walk_should_split(&worker->walk, 3 * pq_groups_size(groups)))
                return PQ_OK;
            pq_batch batch;
            PQ_TRY(pq_pile_next(pile, &block, &worker->base.scratch, &batch, err));
            PQ_TRY(pq_groups_add(groups, &batch, kind == PARTIALS, &worker->base.scratch, err));
        }
    }
    worker->loaded = true;
    worker->next_group = 0;
    worker->end_group = groups->count;
    return PQ_OK;
}

static pq_status load_part(aggregate *self, int index, pq_error *err)
{
    aggregate_worker *worker = worker_of(self, index);
    for (;;) {
        PQ_TRY(try_part(self, worker, err));
        if (worker->loaded) return PQ_OK;
        pq_groups_free(&worker->groups);
        PQ_TRY(pq_walk_split(&worker->walk, index, &self->base, err));
    }
}

static pq_status next(pq_stream *stream, int index, pq_batch *batch, pq_error *err)
{
    aggregate *self = (aggregate *)stream;
    aggregate_worker *worker = worker_of(self, index);
    *batch = (pq_batch){0};
    for (;; worker->loaded = false) {
        if (!worker->loaded) PQ_TRY(load_part(self, index, err));
        if (worker->next_group < worker->end_group) break;
        if (!pq_walk_advance(&worker->walk)) return PQ_OK;
    }
    pq_arena_reset(&worker->base.scratch);
    PQ_TRY(pq_groups_get(self->merged ? self->merged : &worker->groups, worker->next_group, false,
                         &worker->base.scratch, batch, err));
    worker->next_group += batch->count;
    return PQ_OK;
}

static void close_aggregate(pq_stream *stream)
{
    aggregate *self = (aggregate *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        pq_groups_free(&worker_of(self, i)->groups);
        pq_walk_free(&worker_of(self, i)->walk);
    }
    pq_partitions_free(&self->partitions[ROWS]);
    pq_partitions_free(&self->partitions[PARTIALS]);
    pq_operator_close(stream);
}

pq_status pq_aggregate_new(pq_arena *arena, pq_stream *input, size_t key_count,
                           const pq_aggregate_call *calls, size_t call_count, pq_operator **result,
                           pq_error *err)
{
    static const pq_operator_class class = {
        {start, claim, next, close_aggregate}, sizeof(aggregate), sizeof(aggregate_worker)};
    const pq_type *schema, *partial_schema;
    pq_field *fields, *partial_fields;
    PQ_TRY(pq_schema_new(arena, key_count + call_count, &schema, &fields, err));
    PQ_TRY(pq_schema_new(arena, key_count + call_count, &partial_schema, &partial_fields, err));
    aggregate *self = pq_operator_new(arena, &class, input, schema, err);
    if (!self) return PQ_NO_MEMORY;
    for (size_t k = 0; k < key_count; k++) fields[k] = partial_fields[k] = input->schema->fields[k];
    for (size_t i = 0; i < call_count; i++) {
        const pq_type *partial;
        PQ_TRY(pq_call_partial_type(calls[i].call, arena, &partial, err));
        partial_fields[key_count + i] = pq_unnamed_field(partial);
        fields[key_count + i] =
            pq_unnamed_field(calls[i].gives_partial ? partial : calls[i].call->type);
        self->in_order |= pq_call_needs_order(calls[i].call);
    }
    self->grouping =
        (pq_grouping){pq_schema_prefix(schema, key_count), calls, call_count, partial_schema};
    *result = &self->base;
    return PQ_OK;
}
