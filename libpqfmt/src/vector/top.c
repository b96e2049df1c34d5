#include "vector/top.h"

#include <pthread.h>

#include "base/cpu.h"
#include "vector/table.h"

/* A worker's candidates. Tied rows are in input order. */
typedef struct {
    pq_table kept, spare; /* The input's columns, then the number of each row's task. */
    bool is_full;         /* Row limit - 1 of `kept` then bounds what else may come. */
    pq_arena scratch;
} contender;

typedef struct {
    const pq_top_order *order;
    const pq_type *input_schema;
    pq_type schema;
    pq_sort_key *keys; /* The order's, then the task. */
    contender *workers;
    pthread_mutex_t lock;
    pq_column bound; /* The tightest first key yet reported. */
    pq_arena arena;
} top_job;

static pq_status view_all(const pq_table *table, pq_arena *arena, pq_batch *rows, pq_error *err)
{
    return pq_table_slice(table, 0, table->count, arena, rows, err);
}

/* Appends the table's best rows, in order, to `best`. */
static pq_status copy_best(const top_job *job, const pq_table *table, pq_arena *scratch,
                           pq_table *best, pq_error *err)
{
    pq_batch rows;
    uint32_t *order;
    PQ_TRY(view_all(table, scratch, &rows, err));
    PQ_ARENA_ARRAY(order, scratch, rows.count, err);
    PQ_TRY(pq_order_rows(job->keys, job->order->key_count + 1, rows.columns, rows.count, scratch,
                         order, err));
    pq_selection first = {order, PQ_MIN(rows.count, job->order->limit)};
    return pq_table_append(best, rows.columns, first, err);
}

static pq_status report_bound(top_job *job, const pq_vector *vector, pq_error *err)
{
    pq_sort_key key = {.descending = job->keys->descending, .nulls_first = job->keys->nulls_first};
    pq_vector reported = pq_column_view(&job->bound);
    size_t row = job->order->limit - 1;
    if (job->bound.count && pq_order_compare(&key, 1, vector, row, &reported, 0) >= 0) return PQ_OK;
    pq_value value = pq_vector_get(vector, row);
    pq_column_clear(&job->bound);
    PQ_TRY(pq_column_append_value(&job->bound, &value, err));
    return job->order->tighten(job->order->self, &value, err);
}

static pq_status trim(top_job *job, contender *worker, pq_error *err)
{
    PQ_TRY(copy_best(job, &worker->kept, &worker->scratch, &worker->spare, err));
    pq_table beaten = worker->kept;
    worker->kept = worker->spare;
    worker->spare = beaten;
    pq_table_clear(&worker->spare);
    worker->is_full = true;
    if (!job->order->tighten) return PQ_OK;
    pq_batch kept;
    PQ_TRY(view_all(&worker->kept, &worker->scratch, &kept, err));
    pthread_mutex_lock(&job->lock);
    pq_status status = report_bound(job, pq_sort_key_vector(job->keys, kept.columns), err);
    pthread_mutex_unlock(&job->lock);
    return status;
}

void pq_top_words(const pq_sort_key *key, const pq_vector *columns, pq_selection rows,
                  uint64_t *words)
{
    const pq_vector *vector = pq_sort_key_vector(key, columns);
    pq_order_ranks(vector, rows, words);
    for (size_t i = 0; key->descending && i < rows.count; i++) words[i] = ~words[i];
    uint64_t null_word = key->nulls_first ? 0 : UINT64_MAX;
    for (size_t i = 0; vector->validity && i < rows.count; i++)
        words[i] = pq_vector_is_null(vector, pq_selection_row(rows, i)) ? null_word : words[i];
}

PQ_INLINE size_t count_within_body(const uint64_t *words, size_t count, uint64_t bound)
{
    size_t within = 0;
    for (size_t i = 0; i < count; i++) within += words[i] <= bound;
    return within;
}
PQ_KERNEL(size_t, count_within, (const uint64_t *words, size_t count, uint64_t bound),
          (words, count, bound))

/* A word that at least `limit` rows are within: the worst of the best of that many columns. Where
 * rows keep getting better, as for the latest few of a log, it spares copying and sorting each. */
static uint64_t bound_within(const uint64_t *words, size_t count, size_t limit)
{
    uint64_t bound = 0;
    for (size_t column = 0; column < limit; column++) {
        uint64_t best = UINT64_MAX;
        for (size_t i = column; i < count; i += limit) best = PQ_MIN(best, words[i]);
        bound = PQ_MAX(bound, best);
    }
    return bound;
}

/* Selects the rows that may be among the best. One word of the first key rules out most. */
static pq_status select_better(const top_job *job, contender *worker, const pq_batch *batch,
                               pq_selection *better, pq_error *err)
{
    pq_batch kept;
    uint64_t *words;
    uint32_t *rows;
    PQ_TRY(view_all(&worker->kept, &worker->scratch, &kept, err));
    PQ_ARENA_ARRAY(words, &worker->scratch, batch->count, err);
    PQ_ARENA_ARRAY(rows, &worker->scratch, batch->count, err);
    size_t limit = job->order->limit;
    uint32_t last = (uint32_t)limit - 1;
    uint64_t last_word = UINT64_MAX;
    if (worker->is_full)
        pq_top_words(job->keys, kept.columns, (pq_selection){&last, 1}, &last_word);
    pq_top_words(job->keys, batch->columns, (pq_selection){.count = batch->count}, words);
    size_t within = count_within(words, batch->count, last_word);
    uint64_t own_bound = within > 4 * limit ? bound_within(words, batch->count, limit) : last_word;
    uint64_t bound = PQ_MIN(last_word, own_bound);

    *better = (pq_selection){rows, 0};
    for (size_t i = 0; within && i < batch->count; i++) {
        if (words[i] > bound) continue;
        if (words[i] < last_word || !worker->is_full ||
            pq_order_compare(job->keys, job->order->key_count, batch->columns, i, kept.columns,
                             last) < 0)
            rows[better->count++] = (uint32_t)i;
    }
    return PQ_OK;
}

static pq_status consider(void *self, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    top_job *job = self;
    contender *worker = &job->workers[task->worker];
    pq_arena_reset(&worker->scratch);
    pq_selection rows;
    PQ_TRY(select_better(job, worker, batch, &rows, err));
    if (!rows.count) return PQ_OK;

    size_t count = job->input_schema->field_count;
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, &worker->scratch, count + 1, err);
    memcpy(columns, batch->columns, count * sizeof *columns);
    PQ_TRY(pq_vector_constant(pq_type_of(PQ_TYPE_INT64), &(pq_value){.integer = task->number},
                              batch->count, &worker->scratch, &columns[count], err));
    PQ_TRY(pq_table_append(&worker->kept, columns, rows, err));
    return worker->kept.count >= (worker->is_full ? 2 : 1) * job->order->limit
               ? trim(job, worker, err)
               : PQ_OK;
}

static pq_status set_up(top_job *job, pq_context *context, pq_error *err)
{
    size_t count = job->input_schema->field_count;
    size_t key_count = job->order->key_count;
    pq_field *fields;
    PQ_ARENA_ARRAY(fields, &job->arena, count + 1, err);
    memcpy(fields, job->input_schema->fields, count * sizeof *fields);
    fields[count] = (pq_field){"", .type = pq_type_of(PQ_TYPE_INT64)};
    job->schema = (pq_type){PQ_TYPE_STRUCT, .fields = fields, .field_count = count + 1};
    PQ_ARENA_ARRAY(job->keys, &job->arena, key_count + 1, err);
    memcpy(job->keys, job->order->keys, key_count * sizeof *job->keys);
    job->keys[key_count] = (pq_sort_key){.column = count};
    PQ_ARENA_NEW(job->workers, &job->arena, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++) {
        job->workers[i].scratch.context = context;
        PQ_TRY(pq_table_init(&job->workers[i].kept, context, &job->schema, err));
        PQ_TRY(pq_table_init(&job->workers[i].spare, context, &job->schema, err));
    }
    return pq_column_init(&job->bound, context, pq_sort_key_field(job->keys, &job->schema)->type,
                          err);
}

static pq_status find_top(top_job *job, pq_stream *input, pq_table *best, pq_error *err)
{
    PQ_TRY(set_up(job, input->context, err));
    PQ_TRY(pq_stream_drain(input, &(pq_sink){.consume = consider}, job, err));
    contender *first = job->workers;
    for (int i = 1; i < input->context->threads; i++)
        PQ_TRY(pq_table_append_table(&first->kept, &job->workers[i].kept, err));
    PQ_TRY(pq_table_init(best, input->context, input->schema, err));
    return copy_best(job, &first->kept, &first->scratch, best, err);
}

pq_status pq_top_rows(pq_stream *input, const pq_top_order *order, pq_stream **top, pq_error *err)
{
    top_job job = {.order = order,
                   .input_schema = input->schema,
                   .lock = PTHREAD_MUTEX_INITIALIZER,
                   .arena = {.context = input->context}};
    pq_table best = {0};
    pq_status status = find_top(&job, input, &best, err);
    if (status == PQ_OK) status = pq_table_into_stream(&best, top, err);
    pq_table_free(&best);
    for (int i = 0; job.workers && i < input->context->threads; i++) {
        pq_table_free(&job.workers[i].kept);
        pq_table_free(&job.workers[i].spare);
        pq_arena_free(&job.workers[i].scratch);
    }
    pq_column_free(&job.bound);
    pq_arena_free(&job.arena);
    return status;
}
