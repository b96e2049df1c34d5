/* The pass that infers types. Each worker grows a tree of its own, and they are merged at the end.
 */
#include "text/pass.h"

typedef struct {
    _Alignas(64) pq_shape root;
    pq_arena arena;
    pq_surveyor surveyor;
} worker_tree;

typedef struct {
    pq_text_pass pass;
    worker_tree *trees;
    bool is_sample;
    atomic_bool met_faults;
} survey;

static pq_status survey_csv(const pq_text_table *table, pq_text_worker *worker, worker_tree *tree,
                            pq_error *err)
{
    const pq_csv_dialect *dialect = &worker->chunk.layout->csv;
    pq_splitter *splitter = &worker->splitter;
    pq_cell *cells;
    PQ_ARENA_ARRAY(cells, &splitter->scratch, splitter->count, err);
    for (size_t field = 0; field < dialect->field_count; field++) {
        pq_shape *column;
        pq_bytes name = pq_bytes_of(dialect->names[field]);
        PQ_TRY(pq_shape_column(&tree->root, name, SIZE_MAX, &tree->surveyor, &column, err));
        if (pq_evidence_is_final(&column->evidence)) continue;
        PQ_TRY(pq_csv_column(dialect, splitter, field, table->options.nulls, cells, err));
        pq_evidence_observe(&column->evidence, tree->surveyor.conventions, cells, splitter->count);
    }
    return PQ_OK;
}

static pq_status survey_json(const pq_splitter *splitter, worker_tree *tree, pq_error *err)
{
    const pq_json_member *members = (const pq_json_member *)splitter->parts.data;
    for (const pq_text_row *row = splitter->rows; row < splitter->rows + splitter->count; row++) {
        for (size_t i = 0; i < row->count; i++) {
            const pq_json_member *member = &members[row->first + i];
            pq_shape *column;
            PQ_TRY(pq_shape_column(&tree->root, pq_cell_bytes(&member->key), i, &tree->surveyor,
                                   &column, err));
            PQ_TRY(pq_shape_observe(column, member->value, &tree->surveyor, err));
        }
    }
    return PQ_OK;
}

static void empty_bad_rows(survey *self, pq_splitter *splitter)
{
    for (size_t i = 0; i < splitter->count; i++) {
        if (!splitter->rows[i].fault) continue;
        splitter->rows[i].count = 0;
        self->met_faults = true;
    }
}

static pq_status claim_chunk(void *job, const pq_task *task, bool *found, pq_error *err)
{
    return pq_text_pass_claim(&((survey *)job)->pass, task->worker, found, err);
}

static pq_status survey_chunk(void *job, const pq_task *task, pq_error *err)
{
    survey *self = job;
    pq_text_worker *worker = &self->pass.workers[task->worker];
    worker_tree *tree = &self->trees[task->worker];
    const pq_text_layout *layout = worker->chunk.layout;
    tree->surveyor.conventions = &layout->conventions;
    tree->surveyor.clock = worker->chunk.number << 32;
    do {
        PQ_TRY(pq_text_pass_split(&self->pass, worker, layout->csv.field_count, err));
        if (self->is_sample)
            empty_bad_rows(self, &worker->splitter);
        else
            PQ_TRY(pq_text_worker_check(worker, err));
        /* Also without rows, for a header's sake. */
        if (layout->is_json ? survey_json(&worker->splitter, tree, err)
                            : survey_csv(self->pass.table, worker, tree, err)) {
            pq_error_prefix(err, "%s", layout->name);
            return err->code;
        }
    } while (worker->splitter.position < worker->splitter.text.size);
    worker->finished = true;
    if (!self->is_sample) pq_blocks_ahead_read(&self->pass.chunker.ahead);
    return PQ_OK;
}

static pq_status run_survey(survey *self, size_t chunk_limit, pq_shape *root, pq_text_plan *plan,
                            pq_error *err)
{
    pq_text_table *table = self->pass.table;
    pq_context *context = table->context;
    PQ_NEW(self->trees, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++) {
        self->trees[i].arena.context = context;
        self->trees[i].surveyor = (pq_surveyor){.arena = &self->trees[i].arena,
                                                .scratch = &self->pass.workers[i].splitter.scratch,
                                                .members = {.context = context}};
    }
    PQ_TRY(pq_parallel_claiming(context, chunk_limit, claim_chunk, survey_chunk, self, err));
    for (int i = 0; i < context->threads; i++) {
        PQ_TRY(pq_shape_merge(root, &self->trees[i].root, &table->arena, err));
        plan->rows += self->pass.workers[i].rows;
    }
    plan->is_json = self->pass.chunker.layout->is_json;
    if (!self->met_faults) pq_text_pass_report(&self->pass);
    return PQ_OK;
}

pq_status pq_text_survey(pq_text_table *table, size_t chunk_limit, pq_shape *root,
                         pq_text_plan *plan, bool *read_all, pq_error *err)
{
    survey self = {.is_sample = chunk_limit != SIZE_MAX};
    pq_status status = pq_text_pass_init(&self.pass, table, err);
    if (status == PQ_OK) status = run_survey(&self, chunk_limit, root, plan, err);
    *read_all = self.pass.exhausted && !self.met_faults;
    for (int i = 0; self.trees && i < table->context->threads; i++) {
        pq_arena_free(&self.trees[i].arena);
        pq_buffer_free(&self.trees[i].surveyor.members);
    }
    pq_free(self.trees);
    pq_text_pass_free(&self.pass);
    plan->bytes = self.pass.chunker.bytes_read;
    return status;
}
