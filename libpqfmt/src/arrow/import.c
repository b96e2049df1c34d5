/* An ArrowArrayStream as a stream. A large record batch is cut into tasks, so that workers share
 * it. */
#include <errno.h>

#include "arrow/import_array.h"

enum { TASK_ROWS = 16 * PQ_BATCH_ROWS };

/* Only claiming and closing touch the count, and they do not overlap. */
typedef struct {
    struct ArrowArray array;
    size_t references;
} shared_record;

typedef struct {
    _Alignas(64) pq_array_importer importer;
    shared_record *record;
    size_t next_row, end_row;
} import_worker;

typedef struct {
    pq_stream stream;
    struct ArrowArrayStream arrow;
    pq_arena arena;
    pq_arrow_layout layout;
    shared_record *record; /* The one being cut. */
    size_t next_row;
    bool ended;
    import_worker workers[];
} imported_stream;

static void release_record(shared_record *record)
{
    if (!record || --record->references) return;
    if (record->array.release) record->array.release(&record->array);
    pq_free(record);
}

static pq_status arrow_failure(struct ArrowArrayStream *arrow, int code, pq_error *err)
{
    const char *message = arrow->get_last_error(arrow);
    pq_status status = code == ENOMEM ? PQ_NO_MEMORY : code == EINVAL ? PQ_BAD_DATA : PQ_IO;
    return PQ_FAIL(err, status, "the Arrow stream failed: %s", message ? message : strerror(code));
}

static pq_status fetch_record(imported_stream *self, pq_error *err)
{
    release_record(self->record);
    self->next_row = 0;
    PQ_NEW(self->record, self->stream.context, 1, err);
    self->record->references = 1;
    struct ArrowArray array = {0};
    int code = self->arrow.get_next(&self->arrow, &array);
    if (code) return arrow_failure(&self->arrow, code, err);
    self->ended = !array.release;
    if (array.release) self->record->array = array;
    return PQ_OK;
}

static pq_status claim_rows(pq_stream *stream, int number, bool *found, pq_error *err)
{
    imported_stream *self = (imported_stream *)stream;
    while (!self->ended &&
           (!self->record || (int64_t)self->next_row >= self->record->array.length)) {
        PQ_TRY(pq_check_cancelled(stream->context, err));
        PQ_TRY(fetch_record(self, err));
    }
    *found = !self->ended;
    if (!*found) return PQ_OK;
    import_worker *worker = &self->workers[number];
    if (worker->record != self->record) {
        pq_array_importer_forget(&worker->importer);
        release_record(worker->record);
        worker->record = self->record;
        worker->record->references++;
    }
    worker->next_row = self->next_row;
    worker->end_row = self->next_row =
        PQ_MIN(self->next_row + TASK_ROWS, (size_t)self->record->array.length);
    return PQ_OK;
}

static pq_status next_rows(pq_stream *stream, int number, pq_batch *batch, pq_error *err)
{
    imported_stream *self = (imported_stream *)stream;
    import_worker *worker = &self->workers[number];
    *batch = (pq_batch){.count = PQ_MIN(worker->end_row - worker->next_row, (size_t)PQ_BATCH_ROWS)};
    if (!batch->count) return PQ_OK;
    pq_vector rows;
    pq_arena_reset(&worker->importer.scratch);
    PQ_TRY(pq_array_import(&worker->importer, &self->layout, &worker->record->array,
                           worker->next_row, batch->count, &rows, err));
    worker->next_row += batch->count;
    batch->columns = rows.children;
    return PQ_OK;
}

static void close_imported(pq_stream *stream)
{
    imported_stream *self = (imported_stream *)stream;
    for (int i = 0; i < stream->context->threads; i++) {
        release_record(self->workers[i].record);
        pq_arena_free(&self->workers[i].importer.scratch);
        pq_arena_free(&self->workers[i].importer.dictionary_memory);
    }
    release_record(self->record);
    self->arrow.release(&self->arrow);
    pq_arena_free(&self->arena);
    pq_free(self);
}

static pq_status read_schema(imported_stream *self, pq_error *err)
{
    struct ArrowSchema schema;
    int code = self->arrow.get_schema(&self->arrow, &schema);
    if (code) return arrow_failure(&self->arrow, code, err);
    pq_status status =
        pq_arrow_import_schema(&schema, &self->arena, &self->stream, &self->layout, err);
    schema.release(&schema);
    return status;
}

pq_status pq_stream_from_arrow(pq_context *context, struct ArrowArrayStream *arrow,
                               pq_stream **stream, pq_error *err)
{
    static const pq_stream_ops ops = {
        .claim = claim_rows, .next = next_rows, .close = close_imported};
    *stream = NULL;
    if (!arrow->release) return PQ_FAIL(err, PQ_USAGE, "the Arrow stream was already released");
    imported_stream *self = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(import_worker), err);
    if (!self) {
        arrow->release(arrow);
        return PQ_NO_MEMORY;
    }
    self->stream = (pq_stream){
        .ops = &ops, .context = context, .task_limit = SIZE_MAX, .row_limit = UINT64_MAX};
    self->arrow = *arrow;
    arrow->release = NULL;
    self->arena.context = context;
    for (int i = 0; i < context->threads; i++)
        self->workers[i].importer.scratch.context =
            self->workers[i].importer.dictionary_memory.context = context;

    pq_status status = read_schema(self, err);
    if (status == PQ_OK)
        *stream = &self->stream;
    else
        close_imported(&self->stream);
    return status;
}
