/* The pass that finds bad rows, so that every later pass leaves out the same ones. */
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/output.h"
#include "text/pass.h"

typedef struct {
    pq_buffer text, keys;
    pq_vector **vectors;
} worker_rejects;

typedef struct {
    pq_text_pass pass;
    pq_text_plan plan;
    pq_shape root;
    pq_output *output;
    pq_arena arena;
    worker_rejects *workers;
} vetting;

static pq_status claim_chunk(void *job, const pq_task *task, bool *found, pq_error *err)
{
    return pq_text_pass_claim(&((vetting *)job)->pass, task->worker, found, err);
}

/* `*counted` is an offset in the chunk, whose line is `*line`. */
static pq_status keep_reject(const pq_text_chunk *chunk, const pq_text_row *row, size_t *counted,
                             uint64_t *line, worker_rejects *kept, pq_error *err)
{
    *line += pq_count_lines(chunk->layout,
                            (pq_bytes){chunk->text.data + *counted, row->offset - *counted});
    *counted = row->offset;
    uint64_t key = pq_row_key(chunk, row);
    PQ_TRY(pq_buffer_append(&kept->keys, &key, sizeof key, err));
    PQ_TRY(pq_buffer_printf(&kept->text, err, "%s: line %" PRIu64 ": %s\t", chunk->layout->name,
                            *line, row->fault));
    PQ_TRY(pq_buffer_append(&kept->text, chunk->text.data + row->offset, row->size, err));
    return pq_buffer_append(&kept->text, "\n", 1, err);
}

static pq_status vet_chunk(void *job, const pq_task *task, pq_error *err)
{
    vetting *self = job;
    pq_text_worker *worker = &self->pass.workers[task->worker];
    worker_rejects *kept = &self->workers[task->worker];
    const pq_text_chunk *chunk = &worker->chunk;
    const pq_splitter *splitter = &worker->splitter;
    size_t counted = 0;
    uint64_t line = chunk->first_line;
    kept->text.size = kept->keys.size = 0;
    for (;;) {
        PQ_TRY(pq_text_pass_split(&self->pass, worker, self->plan.node_count, err));
        if (!splitter->count) break;
        /* Past broken JSON, only a line end tells where the next row is. */
        if (chunk->layout->is_json && !chunk->layout->by_lines)
            PQ_TRY(pq_text_worker_check(worker, err));
        PQ_TRY(pq_text_pass_convert(&self->pass, worker, &self->plan, kept->vectors, err));
        for (const pq_text_row *row = splitter->rows; row < splitter->rows + splitter->count; row++)
            if (row->fault) PQ_TRY(keep_reject(chunk, row, &counted, &line, kept, err));
    }
    if (!kept->keys.size || !pq_task_await_turn(task)) return PQ_OK;
    pq_bytes text = pq_buffer_bytes(&kept->text);
    PQ_TRY(pq_output_write(self->output, &text, 1, err));
    return pq_buffer_append(&self->pass.table->rejected, kept->keys.data, kept->keys.size, err);
}

/* Only a declared type can refuse a value, so only those columns are converted. */
static pq_status prepare_workers(vetting *self, pq_context *context, pq_error *err)
{
    PQ_ARENA_NEW(self->workers, &self->arena, (size_t)context->threads, err);
    for (worker_rejects *kept = self->workers; kept < self->workers + context->threads; kept++) {
        kept->text.context = kept->keys.context = context;
        PQ_ARENA_NEW(kept->vectors, &self->arena, self->root.member_count, err);
        for (size_t i = 0; i < self->root.member_count; i++)
            if (self->root.members[i]->declared)
                PQ_ARENA_NEW(kept->vectors[i], &self->arena, 1, err);
    }
    return PQ_OK;
}

static pq_status check_rejects(const pq_text_table *table, pq_error *err)
{
    const char *path = table->options.rejects;
    struct stat old, input;
    if (stat(path, &old) != 0 || !S_ISREG(old.st_mode)) return PQ_OK;
    for (size_t i = 0; i < table->files.count; i++) {
        const pq_text_file *file = &table->files.items[i];
        bool found = file->path && (strcmp(file->path, "-") == 0 ? fstat(STDIN_FILENO, &input)
                                                                 : stat(file->path, &input)) == 0;
        if (found && input.st_dev == old.st_dev && input.st_ino == old.st_ino)
            return PQ_FAIL(err, PQ_USAGE, "--rejects %s: that is an input; name another file",
                           path);
    }
    if (table->options.replace_rejects || !old.st_size) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "--rejects %s: already exists; remove it, or name another file",
                   path);
}

static pq_status run_vetting(vetting *self, pq_text_table *table, pq_error *err)
{
    const char *path = table->options.rejects;
    PQ_TRY(pq_text_pass_init(&self->pass, table, err));
    PQ_TRY(check_rejects(table, err));
    PQ_TRY(pq_output_create(table->context, path, true, &self->output, err));
    PQ_TRY(prepare_workers(self, table->context, err));
    table->rejected.size = 0;
    PQ_TRY(pq_parallel_claiming(table->context, SIZE_MAX, claim_chunk, vet_chunk, self, err));
    PQ_TRY(pq_output_commit(self->output, err));
    table->vetted = true;
    size_t count = table->rejected.size / sizeof(uint64_t);
    if (count)
        pq_text_note(table, "rejected %zu row%s; see %s", count, count == 1 ? "" : "s", path);
    return PQ_OK;
}

pq_status pq_text_vet(pq_text_table *table, const pq_text_plan *plan, pq_error *err)
{
    vetting self = {.plan = *plan, .root = *plan->root, .arena = {.context = table->context}};
    self.root.declared = true; /* So that columns which the sample lacks are passed over. */
    self.plan.root = &self.root;
    pq_status status = run_vetting(&self, table, err);
    for (int i = 0; self.workers && i < table->context->threads; i++) {
        pq_buffer_free(&self.workers[i].text);
        pq_buffer_free(&self.workers[i].keys);
    }
    pq_arena_free(&self.arena);
    pq_output_close(self.output);
    pq_text_pass_free(&self.pass);
    return status;
}
