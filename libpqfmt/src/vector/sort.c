#include "vector/sort.h"

#include "vector/pile_sort.h"
#include "vector/top.h"

/* Top N holds about four times its limit for each thread, and cannot spill. So it takes a limit of
 * one row for this much of a thread's working memory, which allows for wide rows. */
enum { MEMORY_PER_TOP_ROW = 4 << 10, MAX_TOP_ROWS = 128 << 10 };

typedef struct {
    pq_stream stream;
    pq_stream *input, *sorted;
    uint64_t limit, spilled;
    pq_sort_bound_function *tighten;
    void *tighten_self;
    size_t key_count;
    pq_sort_key keys[];
} sort_stream;

pq_status pq_sort_check_key(const pq_sort_key *key, const pq_type *schema, pq_error *err)
{
    const pq_field *field = pq_sort_key_field(key, schema);
    if (pq_type_is_orderable(field->type)) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "cannot order rows by '%s': the type %s has no order",
                   field->name, pq_type_label(field->type).text);
}

static pq_status sort_all(sort_stream *self, pq_error *err)
{
    pq_pile_order order = {.keys = self->keys, .key_count = self->key_count, .limit = self->limit};
    pq_piles held;
    pq_status status = pq_piles_collect(&held, self->input, self->stream.schema, err);
    if (status == PQ_OK) {
        self->spilled = pq_spill_file_size(held.spill);
        status = pq_pile_sort(held.piles, &order, &self->sorted, &self->spilled, err);
    }
    pq_piles_free(&held);
    return status;
}

static pq_status start_sort(pq_stream *stream, pq_error *err)
{
    sort_stream *self = (sort_stream *)stream;
    if (!self->limit) return PQ_OK;
    uint64_t share = pq_working_memory(stream->context) / (uint64_t)stream->context->threads;
    if (self->key_count &&
        self->limit <= PQ_MIN(share / MEMORY_PER_TOP_ROW, (uint64_t)MAX_TOP_ROWS)) {
        pq_top_order order = {self->keys, self->key_count, self->limit, self->tighten,
                              self->tighten_self};
        PQ_TRY(pq_top_rows(self->input, &order, &self->sorted, err));
    } else {
        PQ_TRY(sort_all(self, err));
    }
    stream->task_limit = self->sorted->task_limit;
    stream->row_limit = self->sorted->row_limit;
    return PQ_OK;
}

static pq_status claim_sorted(pq_stream *stream, int worker, bool *found, pq_error *err)
{
    pq_stream *sorted = ((sort_stream *)stream)->sorted;
    *found = false;
    return sorted ? sorted->ops->claim(sorted, worker, found, err) : PQ_OK;
}

static pq_status next_sorted(pq_stream *stream, int worker, pq_batch *batch, pq_error *err)
{
    pq_stream *sorted = ((sort_stream *)stream)->sorted;
    return sorted->ops->next(sorted, worker, batch, err);
}

static void close_sort(pq_stream *stream)
{
    sort_stream *self = (sort_stream *)stream;
    pq_stream_close(self->sorted);
    pq_stream_close(self->input);
    pq_free(self);
}

pq_status pq_sort_stream(pq_stream *input, const pq_sort_key *keys, size_t key_count,
                         uint64_t limit, pq_stream **output, pq_error *err)
{
    static const pq_stream_ops ops = {start_sort, claim_sorted, next_sorted, close_sort};
    *output = NULL;
    pq_status status = PQ_OK;
    for (size_t i = 0; i < key_count && status == PQ_OK; i++)
        status = pq_sort_check_key(&keys[i], input->schema, err);
    sort_stream *self = NULL;
    if (status == PQ_OK)
        self = pq_alloc_zeroed(input->context, 1, sizeof *self + key_count * sizeof *keys, err);
    if (!self) {
        pq_stream_close(input);
        return err->code;
    }
    self->stream = (pq_stream){.ops = &ops, .context = input->context, .schema = input->schema};
    self->input = input;
    self->limit = limit;
    self->key_count = key_count;
    for (size_t i = 0; i < key_count; i++) self->keys[i] = keys[i];
    *output = &self->stream;
    return PQ_OK;
}

void pq_sort_on_bound(pq_stream *sort, pq_sort_bound_function *tighten, void *self)
{
    ((sort_stream *)sort)->tighten = tighten;
    ((sort_stream *)sort)->tighten_self = self;
}

uint64_t pq_sort_spilled_bytes(const pq_stream *sort)
{
    return ((const sort_stream *)sort)->spilled;
}
