#include "layout/arrange.h"

#include "layout/curve.h"
#include "vector/pile_sort.h"

/* A part up to this size is one task, so that small parts are sorted side by side. A larger one is
 * sorted and read by all workers. */
enum { SMALL_PART_ROWS = 64 << 10, SMALL_PART_BYTES = 4 << 20 };

static pq_status open_in_order(const pq_write_job *job, const pq_pile *pile, pq_stream **rows,
                               pq_error *err)
{
    if (job->ordering != PQ_SORTED) return pq_curve_sort(job, pile, rows, err);
    pq_pile_order order = {job->order_keys, job->order_count, .limit = UINT64_MAX};
    return pq_pile_sort(pile, &order, rows, NULL, err);
}

pq_status pq_arrange_rows(const pq_write_job *job, pq_stream *rows, pq_stream **arranged,
                          pq_error *err)
{
    *arranged = job->ordering == PQ_UNORDERED ? rows : NULL;
    if (*arranged) return PQ_OK;
    pq_piles held;
    pq_status status = pq_piles_collect(&held, rows, &job->stored, err);
    pq_stream_close(rows);
    if (status == PQ_OK) status = open_in_order(job, held.piles, arranged, err);
    pq_piles_free(&held);
    return status;
}

typedef struct {
    pq_pile pile;
    pq_stream *rows;
    size_t users; /* Changes only in a claim. */
} open_part;

typedef struct {
    open_part *part;
    bool is_alone;
    pq_labeller labeller;
} part_reader;

typedef struct {
    pq_stream stream;
    const pq_write_job *job;
    pq_parts *parts;
    pq_arena arena;
    open_part *opened; /* One for each part. */
    open_part *shared; /* The large part that may have tasks left. */
    size_t next_part;
    part_reader readers[];
} parts_stream;

static void leave(open_part **part)
{
    if (*part && --(*part)->users == 0) pq_stream_close((*part)->rows);
    *part = NULL;
}

static void join(open_part **user, open_part *part)
{
    *user = part;
    part->users++;
}

static pq_status claim_part(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    parts_stream *self = (parts_stream *)stream;
    part_reader *reader = &self->readers[worker];
    leave(&reader->part);
    for (reader->is_alone = false; !reader->is_alone; self->next_part++) {
        if (self->shared) {
            PQ_TRY(self->shared->rows->ops->claim(self->shared->rows, worker, found, err));
            if (*found) break;
            leave(&self->shared);
        }
        *found = self->next_part < pq_parts_count(self->parts);
        if (!*found) return PQ_OK;
        const pq_pile *pile = &self->opened[self->next_part].pile;
        reader->is_alone = pile->rows <= SMALL_PART_ROWS && pile->bytes <= SMALL_PART_BYTES;
        if (reader->is_alone) continue;
        join(&self->shared, &self->opened[self->next_part]);
        PQ_TRY(open_in_order(self->job, pile, &self->shared->rows, err));
    }
    reader->labeller.label = pq_part_label(pq_parts_at(self->parts, self->next_part - 1));
    join(&reader->part, &self->opened[self->next_part - 1]);
    return PQ_OK;
}

/* Reads all tasks of a small part, one after another. */
static pq_status next_alone(parts_stream *self, int worker, pq_batch *batch, pq_error *err)
{
    const part_reader *reader = &self->readers[worker];
    open_part *part = reader->part;
    pq_stream *rows = part->rows;
    bool has_task = rows;
    if (!rows) PQ_TRY(open_in_order(self->job, &part->pile, &rows, err));
    part->rows = rows;
    batch->count = 0;
    do {
        if (has_task) PQ_TRY(rows->ops->next(rows, worker, batch, err));
        if (!batch->count) PQ_TRY(rows->ops->claim(rows, worker, &has_task, err));
    } while (has_task && !batch->count);
    return PQ_OK;
}

static pq_status next_of_part(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    parts_stream *self = (parts_stream *)stream;
    const part_reader *reader = &self->readers[worker];
    pq_stream *rows = reader->part->rows;
    PQ_TRY(reader->is_alone ? next_alone(self, worker, batch, err)
                            : rows->ops->next(rows, worker, batch, err));
    pq_labeller_apply(&reader->labeller, self->job, batch);
    return PQ_OK;
}

static void close_parts(pq_stream *stream)
{
    parts_stream *self = (parts_stream *)stream;
    for (int i = 0; i < stream->context->threads; i++) leave(&self->readers[i].part);
    leave(&self->shared);
    pq_arena_free(&self->arena);
    pq_free(self);
}

static pq_status set_up(parts_stream *self, pq_error *err)
{
    PQ_ARENA_NEW(self->opened, &self->arena, pq_parts_count(self->parts), err);
    for (size_t i = 0; i < pq_parts_count(self->parts); i++) {
        const pq_part *part = pq_parts_at(self->parts, i);
        self->opened[i].pile = pq_parts_pile(self->parts, &part->blocks, &self->job->stored);
        self->stream.row_limit += part->rows;
    }
    for (int i = 0; i < self->stream.context->threads; i++)
        PQ_TRY(pq_labeller_init(&self->readers[i].labeller, self->job, &self->arena, err));
    return PQ_OK;
}

pq_status pq_arrange_parts(pq_parts *parts, pq_stream **arranged, pq_error *err)
{
    static const pq_stream_ops ops = {
        .claim = claim_part, .next = next_of_part, .close = close_parts};
    const pq_write_job *job = parts->job;
    pq_context *context = job->context;
    *arranged = NULL;
    parts_stream *self = pq_alloc_zeroed(
        context, 1, sizeof *self + (size_t)context->threads * sizeof(part_reader), err);
    if (!self) return PQ_NO_MEMORY;
    self->stream = (pq_stream){
        .ops = &ops, .context = context, .schema = &job->labelled, .task_limit = SIZE_MAX};
    self->job = job;
    self->parts = parts;
    self->arena.context = context;
    pq_status status = set_up(self, err);
    if (status == PQ_OK)
        *arranged = &self->stream;
    else
        close_parts(&self->stream);
    return status;
}
