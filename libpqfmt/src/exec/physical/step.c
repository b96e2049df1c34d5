/* Nodes as streams: each passes its operator's rows on, and meters them. */
#include "exec/physical/build.h"

/* Both are a cache line, so that workers do not share one. */
typedef struct pq_meter {
    uint64_t rows, nanoseconds, padding[6];
} meter;

typedef struct pq_clock {
    pq_step *running;
    uint64_t since, padding[6];
} worker_clock;

/* Charges the time so far to the node that the worker was in. */
static void switch_to(const pq_physical_plan *physical, int worker, pq_step *node)
{
    worker_clock *clock = &physical->clocks[worker];
    uint64_t now = pq_nanoseconds();
    if (clock->running) clock->running->meters[worker].nanoseconds += now - clock->since;
    clock->running = node;
    clock->since = now;
}

/* Closes the operators below and at a node, but for those that other readers may yet need. */
static void retire(pq_step *node, bool spare_shared)
{
    if (node->is_retired || (spare_shared && node->kind == PQ_STEP_SHARED)) return;
    node->is_retired = true;
    if (node->kind == PQ_STEP_SCAN && node->op && node->plan->scan.table->dataset &&
        node->op->input)
        node->scan.last_profile = pq_scan_get_profile(node->op->input);
    if (node->op) pq_stream_close(&node->op->stream);
    for (size_t i = 0; i < node->input_count; i++) retire(node->inputs[i], spare_shared);
}

/* The input that a join or a sort has read by the time it starts gives its memory back. */
static void retire_drained_input(pq_step *node)
{
    if (node->kind == PQ_STEP_JOIN)
        retire(node->inputs[pq_join_built_side(node->op)], true);
    else if (node->kind == PQ_STEP_SORT)
        retire(node->inputs[0], true);
}

static pq_status start(pq_stream *stream, pq_error *err)
{
    pq_step *node = (pq_step *)stream;
    switch_to(node->physical, 0, node);
    pq_status status = pq_stream_start(&node->op->stream, err);
    if (status == PQ_OK) retire_drained_input(node);
    stream->task_limit = node->op->stream.task_limit;
    stream->row_limit = node->op->stream.row_limit;
    if (status == PQ_OK && node->kind == PQ_STEP_JOIN) status = pq_reorder_probes(node, err);
    switch_to(node->physical, 0, node->parent);
    return status;
}

static pq_status claim(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    pq_step *node = (pq_step *)stream;
    /* Other workers' threads have been idle, or did not exist, since their last task. */
    if (worker) node->physical->clocks[worker].running = NULL;
    return node->op->stream.ops->claim(&node->op->stream, worker, found, err);
}

static pq_status next(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    pq_step *node = (pq_step *)stream;
    switch_to(node->physical, worker, node);
    pq_status status = pq_stream_next(&node->op->stream, worker, batch, err);
    switch_to(node->physical, worker, node->parent);
    if (status == PQ_OK) node->meters[worker].rows += batch->count;
    return status;
}

static void close_early(pq_stream *stream)
{
    retire((pq_step *)stream, true);
}

pq_status pq_step_new(pq_physical_plan *physical, pq_step_kind kind, const pq_plan *plan,
                      pq_step *const *inputs, size_t input_count, pq_exprs columns, pq_step **node,
                      pq_error *err)
{
    static const pq_stream_ops ops = {start, claim, next, close_early};
    pq_arena *arena = physical->planner->arena;
    size_t workers = (size_t)arena->context->threads;
    pq_step *made;
    if (!physical->clocks) PQ_ARENA_NEW(physical->clocks, arena, workers, err);
    PQ_ARENA_NEW(made, arena, 1, err);
    PQ_ARENA_NEW(made->meters, arena, workers, err);
    PQ_ARENA_ARRAY(made->inputs, arena, input_count, err);
    for (size_t i = 0; i < input_count; i++) {
        made->inputs[i] = inputs[i];
        inputs[i]->parent = made;
    }
    made->stream.ops = &ops;
    made->stream.context = arena->context;
    made->kind = kind;
    made->physical = physical;
    made->plan = plan;
    made->input_count = input_count;
    made->made_before = physical->last_made;
    *node = physical->last_made = made;
    return pq_step_set_columns(made, columns, err);
}

pq_status pq_step_set_columns(pq_step *node, pq_exprs columns, pq_error *err)
{
    pq_field *fields;
    PQ_TRY(pq_schema_new(pq_step_arena(node), columns.count, &node->stream.schema, &fields, err));
    for (size_t i = 0; i < columns.count; i++) {
        fields[i] = pq_unnamed_field(columns.items[i]->type);
        fields[i].name = columns.items[i]->column.name;
    }
    node->columns = columns;
    return PQ_OK;
}

pq_status pq_step_push(pq_step **node, pq_step_kind kind, const pq_plan *plan, pq_exprs columns,
                       pq_error *err)
{
    return pq_step_new((*node)->physical, kind, plan, node, 1, columns, node, err);
}

void pq_physical_free(pq_physical_plan *physical)
{
    for (pq_step *node = physical->last_made; node; node = node->made_before) {
        retire(node, false);
        if (node->kind == PQ_STEP_SCAN) pq_buffer_free(&node->scan.fates);
        if (node->kind == PQ_STEP_SHARED) pq_piles_free(&node->shared.rows);
    }
    pq_arena_free(&physical->memory);
    physical->root = physical->last_made = NULL;
}

uint64_t pq_step_rows(const pq_step *node)
{
    uint64_t rows = 0;
    for (int i = 0; i < node->stream.context->threads; i++) rows += node->meters[i].rows;
    return rows;
}

uint64_t pq_step_nanoseconds(const pq_step *node)
{
    uint64_t time = 0;
    for (int i = 0; i < node->stream.context->threads; i++) time += node->meters[i].nanoseconds;
    return time;
}
