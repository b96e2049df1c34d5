/* A stream as an ArrowArrayStream. A thread of its own drains the stream; workers build record
 * batches, and in their turn move them to a queue, from which the caller takes them. */
#include <errno.h>
#include <pthread.h>

#include "arrow/builder.h"

enum { RECORD_ROWS = 128 << 10, RECORD_BYTES = 8 << 20, MOST_HELD = 64 << 20 };

typedef struct finished_record {
    struct finished_record *next;
    struct ArrowArray array;
    size_t bytes;
} finished_record;

typedef struct {
    finished_record *first, *last;
    size_t bytes;
} record_list;

typedef struct {
    _Alignas(64) pq_record_builder builder;
    record_list held;
    /* What earlier work tells of the size of the next record batch. */
    size_t task_rows, last_task_rows, row_bytes;
} export_worker;

typedef struct {
    pq_stream *stream;
    bool string_views;
    export_worker *workers;
    size_t most_held; /* By each worker, and by the queue. */
    pthread_t producer;
    bool started, has_producer;

    pthread_mutex_t lock;
    pthread_cond_t changed;
    record_list queue;
    bool ended;
    atomic_bool abandoned;
    pq_status status;
    pq_error failure;  /* The producer's. */
    pq_error reported; /* For get_last_error. */
} exporter;

static void move_records(record_list *to, record_list *from)
{
    if (!from->first) return;
    *(to->first ? &to->last->next : &to->first) = from->first;
    to->last = from->last;
    to->bytes += from->bytes;
    *from = (record_list){0};
}

static void free_records(record_list *list)
{
    for (finished_record *item; (item = list->first); pq_free(item)) {
        list->first = item->next;
        item->array.release(&item->array);
    }
}

static pq_status hold_record(exporter *self, export_worker *worker, pq_error *err)
{
    pq_record_builder *builder = &worker->builder;
    if (!builder->rows) return PQ_OK;
    finished_record *item;
    PQ_NEW(item, self->stream->context, 1, err);
    item->bytes = builder->bytes;
    worker->row_bytes = builder->bytes / builder->planned_rows;
    pq_status status = pq_record_builder_finish(builder, &item->array, err);
    if (status == PQ_OK)
        move_records(&worker->held, &(record_list){item, item, item->bytes});
    else
        pq_free(item);
    return status;
}

static void hand_over(exporter *self, export_worker *worker, const pq_task *task)
{
    if (!worker->held.first || !pq_task_await_turn(task)) return;
    pthread_mutex_lock(&self->lock);
    while (self->queue.bytes > self->most_held && !self->abandoned)
        pthread_cond_wait(&self->changed, &self->lock);
    move_records(&self->queue, &worker->held);
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
}

/* Tasks tend to be alike, so the last one tells how many rows to make room for. Past what it had,
 * record batches grow eightfold. */
static size_t plan_rows(const export_worker *worker, size_t batch_rows)
{
    size_t expected = worker->last_task_rows > worker->task_rows
                          ? worker->last_task_rows - worker->task_rows
                          : 7 * worker->task_rows;
    size_t most = PQ_MIN(RECORD_BYTES / (worker->row_bytes + 1), (size_t)RECORD_ROWS);
    return PQ_MAX(PQ_MIN(expected, most / PQ_BATCH_ROWS * PQ_BATCH_ROWS), batch_rows);
}

static pq_status add_batch(void *job, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    exporter *self = job;
    export_worker *worker = &self->workers[task->worker];
    pq_record_builder *builder = &worker->builder;
    if (self->abandoned) return PQ_FAIL(err, PQ_CANCELLED, "the stream was released");
    if (builder->rows + batch->count > builder->planned_rows ||
        builder->bytes > 2 * (size_t)RECORD_BYTES) {
        PQ_TRY(hold_record(self, worker, err));
        if (pq_task_has_turn(task) || worker->held.bytes > self->most_held)
            hand_over(self, worker, task);
    }
    if (!builder->rows) builder->planned_rows = plan_rows(worker, batch->count);
    worker->task_rows += batch->count;
    return pq_record_builder_add(builder, batch, err);
}

static pq_status finish_task(void *job, const pq_task *task, pq_error *err)
{
    exporter *self = job;
    export_worker *worker = &self->workers[task->worker];
    if (self->abandoned) return PQ_FAIL(err, PQ_CANCELLED, "the stream was released");
    PQ_TRY(hold_record(self, worker, err));
    if (worker->task_rows) worker->last_task_rows = worker->task_rows;
    worker->task_rows = 0;
    hand_over(self, worker, task);
    return PQ_OK;
}

static void *produce(void *job)
{
    static const pq_sink sink = {add_batch, finish_task};
    exporter *self = job;
    pq_status status = pq_stream_drain(self->stream, &sink, self, &self->failure);
    pthread_mutex_lock(&self->lock);
    self->status = status;
    self->ended = true;
    pthread_cond_signal(&self->changed);
    pthread_mutex_unlock(&self->lock);
    return NULL;
}

/* Starting a thread would take longer than making one batch does. */
static pq_status start_producing(exporter *self, pq_error *err)
{
    pq_stream *stream = self->stream;
    self->status = pq_stream_start(stream, &self->failure);
    if (self->status != PQ_OK) {
        self->ended = true;
    } else if (stream->task_limit <= 1 && stream->row_limit <= PQ_BATCH_ROWS) {
        self->most_held = SIZE_MAX;
        produce(self);
    } else if (!(self->has_producer = pthread_create(&self->producer, NULL, produce, self) == 0)) {
        return PQ_FAIL(err, PQ_NO_MEMORY, "cannot start a thread");
    }
    self->started = true;
    return PQ_OK;
}

static int errno_of(pq_status status)
{
    static const int codes[] = {
        [PQ_USAGE] = EINVAL,       [PQ_BAD_DATA] = EINVAL, [PQ_IO] = EIO,
        [PQ_NO_MEMORY] = ENOMEM,   [PQ_LIMIT] = EOVERFLOW, [PQ_UNSUPPORTED] = ENOSYS,
        [PQ_CANCELLED] = ECANCELED};
    return codes[status];
}

static int get_schema(struct ArrowArrayStream *arrow, struct ArrowSchema *schema)
{
    exporter *self = arrow->private_data;
    return errno_of(
        pq_arrow_export_schema(self->stream, self->string_views, schema, &self->reported));
}

static int get_next(struct ArrowArrayStream *arrow, struct ArrowArray *array)
{
    exporter *self = arrow->private_data;
    *array = (struct ArrowArray){0};
    if (!self->started && start_producing(self, &self->reported) != PQ_OK)
        return errno_of(self->reported.code);

    pthread_mutex_lock(&self->lock);
    while (!self->queue.first && !self->ended) pthread_cond_wait(&self->changed, &self->lock);
    finished_record *item = self->queue.first;
    if (item) {
        self->queue.first = item->next;
        self->queue.bytes -= item->bytes;
        *array = item->array;
        pthread_cond_signal(&self->changed);
    }
    pthread_mutex_unlock(&self->lock);
    pq_free(item);
    if (array->release || self->status == PQ_OK) return 0;
    self->reported = self->failure;
    return errno_of(self->status);
}

static const char *get_last_error(struct ArrowArrayStream *arrow)
{
    const exporter *self = arrow->private_data;
    return self->reported.code == PQ_OK ? NULL : self->reported.message;
}

static void free_exporter(exporter *self)
{
    pthread_mutex_lock(&self->lock);
    self->abandoned = true;
    pthread_cond_broadcast(&self->changed);
    pthread_mutex_unlock(&self->lock);
    if (self->has_producer) pthread_join(self->producer, NULL);

    free_records(&self->queue);
    for (int i = 0; self->workers && i < self->stream->context->threads; i++) {
        free_records(&self->workers[i].held);
        pq_record_builder_free(&self->workers[i].builder);
    }
    pq_stream_close(self->stream);
    pq_free(self->workers);
    pq_free(self);
}

static void release(struct ArrowArrayStream *arrow)
{
    free_exporter(arrow->private_data);
    arrow->release = NULL;
}

static pq_status prepare_workers(exporter *self, pq_error *err)
{
    pq_context *context = self->stream->context;
    size_t threads = (size_t)context->threads;
    self->most_held = PQ_MIN(context->memory_limit / 4 / (threads + 1), MOST_HELD);
    PQ_NEW(self->workers, context, threads, err);
    for (size_t i = 0; i < threads; i++)
        PQ_TRY(pq_record_builder_init(&self->workers[i].builder, self->stream, self->string_views,
                                      err));
    return PQ_OK;
}

pq_status pq_stream_to_arrow(pq_stream *stream, const pq_arrow_options *options,
                             struct ArrowArrayStream *arrow, pq_error *err)
{
    *arrow = (struct ArrowArrayStream){0};
    exporter *self = pq_alloc(stream->context, 1, sizeof *self, err);
    if (!self) {
        pq_stream_close(stream);
        return PQ_NO_MEMORY;
    }
    *self = (exporter){.stream = stream,
                       .string_views = options && options->string_views,
                       .lock = PTHREAD_MUTEX_INITIALIZER,
                       .changed = PTHREAD_COND_INITIALIZER};
    pq_status status = prepare_workers(self, err);
    if (status == PQ_OK)
        *arrow = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    else
        free_exporter(self);
    return status;
}
