/* Every worker does three jobs. It reads one of the stream's tasks into parcels, encodes a column
 * of any row group that is complete, and hands the oldest finished group to the sink. Parcels are
 * cut into groups in the stream's order, so it does not matter who read them.
 *
 * A worker reads on while little is queued. Otherwise, and once no task is left, it helps with the
 * other two jobs. One lock guards the queues; none of the three jobs is done under it. */
#include "write/pipeline.h"

#include <pthread.h>

#include "base/limits.h"
#include "write/parcel.h"

/* Weights are bytes in memory. Small parcels keep copying and encoding in the cache. */
enum {
    PARCEL_ROWS = 16 << 10,
    PARCEL_WEIGHT = 2 << 20,
    QUEUED_WEIGHT_A_THREAD = 6 << 20,
    DEFAULT_GROUP_WEIGHT = 128 << 20,
    DEFAULT_COLUMN_WEIGHT = 8 << 20, /* One thread encodes a column, so few make a small group. */
    EMPTY_CHUNK_WEIGHT = 8 << 10,
    TRIAL_WEIGHT = 4 << 20,
    MEMORY_SHARES = 16 /* A group takes at most one, and so does each of the two queues. */
};

/* A task of the stream, with those of its parcels that wait for earlier tasks to end. */
typedef struct reading {
    pq_parcel *first, *last;
    bool has_ended;
    struct reading *next;
} reading;

typedef struct group_job {
    pq_buffer runs, parcels; /* A pq_row_run, and the parcel that it lies in. */
    uint64_t rows, weight;
    int64_t part;
    size_t columns_claimed, columns_encoded;
    pq_encoded_group encoded;
    struct group_job *next;
} group_job;

typedef struct {
    pq_chunk_encoder *encoder;
    reading *task; /* NULL if it only helps. */
} worker;

typedef struct {
    pq_write_plan *plan;
    pq_stream *stream;
    const pq_group_sink *sink;
    size_t column_count;
    uint64_t group_rows, parcel_weight, queue_weight;
    worker *workers;
    _Atomic(pq_parcel *) all_parcels;
    pq_arena first_row; /* For whoever is calling the sink. */

    pthread_mutex_t lock;
    pthread_cond_t changed;
    uint64_t group_weight;
    bool needs_trial; /* To learn the weight that is stored in plan->row_group_bytes. */
    reading *first_task, *last_task;
    size_t first_task_number;
    uint64_t waiting_weight; /* Of the tasks' parcels. */
    group_job *filling, *first_job, *first_open, *last_job, *spare_jobs;
    uint64_t jobs_weight;
    size_t open_jobs; /* Those with a column that nobody has claimed. */
    size_t helpers;   /* The workers that are not reading. */
    pq_parcel *spare_parcels;
    bool all_claimed, is_writing, has_failed;
} pipeline;

static size_t run_count(const group_job *job)
{
    return job->runs.size / sizeof(pq_row_run);
}

static pq_status encode_column(const worker *self, group_job *job, size_t column, pq_error *err)
{
    return pq_encode_column(self->encoder, (const pq_row_run *)job->runs.data, run_count(job),
                            column, &job->encoded, err);
}

/* Cutting parcels into row groups, under the lock. */

static void release_parcel(pipeline *line, pq_parcel *parcel)
{
    if (--parcel->users) return;
    parcel->next = line->spare_parcels;
    line->spare_parcels = parcel;
}

static pq_status begin_group(pipeline *line, pq_error *err)
{
    pq_context *context = line->plan->context;
    if (line->spare_jobs) {
        line->filling = line->spare_jobs;
        line->spare_jobs = line->filling->next;
        line->filling->next = NULL;
        return PQ_OK;
    }
    PQ_NEW(line->filling, context, 1, err);
    line->filling->runs.context = line->filling->parcels.context = context;
    return pq_encoded_group_init(&line->filling->encoded, line->plan, err);
}

static void end_group(pipeline *line)
{
    group_job *job = line->filling;
    if (!job) return;
    *(line->first_job ? &line->last_job->next : &line->first_job) = job;
    line->last_job = job;
    line->filling = NULL;
    job->weight += line->plan->schema.leaf_count * EMPTY_CHUNK_WEIGHT;
    line->jobs_weight += job->weight;
    if (!line->open_jobs++) line->first_open = job;
}

static uint64_t heaviest_group(const pq_write_plan *plan)
{
    uint64_t share = plan->context->memory_limit / MEMORY_SHARES;
    bool is_default = !plan->row_group_rows && !plan->row_group_bytes;
    uint64_t usual = PQ_MIN(PQ_MAX(plan->schema.leaf_count, 2U) * DEFAULT_COLUMN_WEIGHT,
                            (uint64_t)DEFAULT_GROUP_WEIGHT);
    return is_default ? PQ_MIN(share, usual) : share;
}

/* Encodes the rows gathered so far, only to see how well they shrink. */
static pq_status run_trial(pipeline *line, const worker *self, pq_error *err)
{
    group_job *job = line->filling;
    for (size_t i = 0; i < line->column_count; i++) PQ_TRY(encode_column(self, job, i, err));
    double weight = (double)line->plan->row_group_bytes * (double)job->weight /
                    (double)pq_encoded_group_size(&job->encoded);
    line->group_weight = (uint64_t)PQ_MIN(weight, (double)heaviest_group(line->plan));
    line->needs_trial = false;
    return PQ_OK;
}

/* Shortens the run to what fits the group, and returns its weight. An empty group takes any row. */
static uint64_t fit_run(const pipeline *line, const pq_parcel *parcel, pq_row_run *run)
{
    const group_job *job = line->filling;
    uint64_t room = line->group_weight - PQ_MIN(job->weight, line->group_weight), weight = 0;
    if (run->count == parcel->count && parcel->weight <= room) return parcel->weight;

    size_t end = run->first + run->count;
    pq_row_run next = *run;
    for (size_t step = 1024; step && next.first < end;) {
        next.count = PQ_MIN(step, end - next.first);
        uint64_t added = pq_row_run_weight(line->plan->schema.type, &next);
        if (weight + added > room && (job->rows || weight || next.count > 1)) {
            step = next.count / 2;
            continue;
        }
        weight += added;
        next.first += next.count;
    }
    run->count = next.first - run->first;
    return weight;
}

/* Shortens the run to the rows of the group's part. */
static void keep_to_part(const pipeline *line, pq_row_run *run)
{
    const int64_t *parts = run->columns[line->stream->schema->field_count - 1].values;
    group_job *job = line->filling;
    if (!job->rows) job->part = parts[run->first];
    size_t count = 0;
    while (count < run->count && parts[run->first + count] == job->part) count++;
    run->count = count;
}

static bool is_backed_up(const pipeline *line)
{
    return line->jobs_weight > line->queue_weight && line->first_job != line->last_job;
}

static pq_status cut_parcel(pipeline *line, const worker *self, pq_parcel *parcel, pq_error *err)
{
    for (size_t done = parcel->rows_cut; done < parcel->count; parcel->rows_cut = done) {
        if (is_backed_up(line)) return PQ_OK;
        if (!line->filling) PQ_TRY(begin_group(line, err));
        group_job *job = line->filling;
        pq_row_run run = {.columns = parcel->views,
                          .first = done,
                          .count = PQ_MIN(parcel->count - done, line->group_rows - job->rows)};
        if (line->sink->has_parts) keep_to_part(line, &run);
        size_t offered = run.count;
        job->weight += fit_run(line, parcel, &run);
        if (run.count) {
            PQ_TRY(pq_buffer_append(&job->runs, &run, sizeof run, err));
            PQ_TRY(pq_buffer_append(&job->parcels, &parcel, sizeof(pq_parcel *), err));
            parcel->users++;
        }
        job->rows += run.count;
        done += run.count;

        bool is_full = job->rows == line->group_rows;
        if (line->needs_trial && (is_full || run.count < offered))
            PQ_TRY(run_trial(line, self, err));
        else if (is_full || done < parcel->count)
            end_group(line);
    }
    return PQ_OK;
}

/* Cuts the parcels that no earlier row is missing for, while the queue has room. */
static pq_status advance(pipeline *line, const worker *self, pq_error *err)
{
    pthread_cond_broadcast(&line->changed);
    for (reading *task; (task = line->first_task);) {
        for (pq_parcel *parcel; (parcel = task->first);) {
            PQ_TRY(cut_parcel(line, self, parcel, err));
            if (parcel->rows_cut < parcel->count) return PQ_OK;
            task->first = parcel->next;
            line->waiting_weight -= parcel->weight;
            release_parcel(line, parcel);
        }
        if (!task->has_ended) return PQ_OK;
        line->first_task = task->next;
        line->first_task_number++;
        pq_free(task);
    }
    if (line->all_claimed) end_group(line);
    return PQ_OK;
}

/* Helping. These are called under the lock, and let go of it while they work. */

static pq_status give_to_sink(pipeline *line, const group_job *job, pq_error *err)
{
    const pq_row_run *run = (const pq_row_run *)job->runs.data;
    size_t count = line->stream->schema->field_count;
    pq_vector *columns;
    pq_arena_reset(&line->first_row);
    PQ_ARENA_ARRAY(columns, &line->first_row, count, err);
    for (size_t i = 0; i < count; i++)
        PQ_TRY(
            pq_vector_slice(&run->columns[i], run->first, 1, &line->first_row, &columns[i], err));
    return line->sink->take(line->sink->self, &job->encoded, &(pq_batch){columns, 1}, err);
}

static pq_status write_first_job(pipeline *line, const worker *self, pq_error *err)
{
    group_job *job = line->first_job;
    line->is_writing = true;
    pthread_mutex_unlock(&line->lock);
    pq_status status = give_to_sink(line, job, err);
    pthread_mutex_lock(&line->lock);
    line->is_writing = false;

    for (size_t i = 0; i < run_count(job); i++)
        release_parcel(line, ((pq_parcel **)job->parcels.data)[i]);
    line->first_job = job->next;
    line->jobs_weight -= job->weight;
    job->runs.size = job->parcels.size = job->columns_claimed = job->columns_encoded = 0;
    job->rows = job->weight = 0;
    job->next = line->spare_jobs;
    line->spare_jobs = job;
    return status == PQ_OK ? advance(line, self, err) : status;
}

static pq_status encode_next_column(pipeline *line, const worker *self, pq_error *err)
{
    group_job *job = line->first_open;
    size_t column = job->columns_claimed++;
    if (job->columns_claimed == line->column_count) {
        line->open_jobs--;
        line->first_open = job->next;
    }
    pthread_mutex_unlock(&line->lock);
    pq_status status = encode_column(self, job, column, err);
    pthread_mutex_lock(&line->lock);
    job->columns_encoded++;
    return status;
}

static bool is_finished(const pipeline *line)
{
    return line->has_failed ||
           (line->all_claimed && !line->first_task && !line->filling && !line->first_job);
}

/* An open job is left to any other helper, who would otherwise idle while the only task is read. */
static bool may_read_on(const pipeline *line, size_t task_number)
{
    if (line->open_jobs >= PQ_MIN(line->helpers, (size_t)2)) return false;
    if (is_backed_up(line)) return false;
    return task_number <= line->first_task_number || line->waiting_weight <= line->queue_weight;
}

static pq_status help(pipeline *line, const pq_task *task, pq_error *err)
{
    const worker *self = &line->workers[task->worker];
    PQ_TRY(advance(line, self, err));
    while (!is_finished(line)) {
        group_job *first = line->first_job;
        if (first && first->columns_encoded == line->column_count && !line->is_writing)
            PQ_TRY(write_first_job(line, self, err));
        else if (self->task && may_read_on(line, task->number))
            break;
        else if (line->first_open)
            PQ_TRY(encode_next_column(line, self, err));
        else
            pthread_cond_wait(&line->changed, &line->lock);
    }
    return PQ_OK;
}

/* Reading. These are called without the lock. */

static void note_failure(pipeline *line)
{
    line->has_failed = true;
    pthread_cond_broadcast(&line->changed);
}

/* Queues the parcel, if there is one, then helps for as long as the worker should. */
static pq_status hand_in(pipeline *line, const pq_task *task, pq_parcel *parcel, bool is_last,
                         pq_error *err)
{
    reading *own = line->workers[task->worker].task;
    pthread_mutex_lock(&line->lock);
    if (parcel && line->has_failed) {
        release_parcel(line, parcel);
    } else if (parcel) {
        *(own->first ? &own->last->next : &own->first) = parcel;
        own->last = parcel;
        line->waiting_weight += parcel->weight;
    }
    if (own) own->has_ended = is_last;
    line->helpers++;
    pq_status status = line->has_failed ? PQ_OK : help(line, task, err);
    line->helpers--;
    if (status != PQ_OK) note_failure(line);
    pthread_mutex_unlock(&line->lock);
    return status;
}

static pq_status take_parcel(pipeline *line, pq_parcel **parcel, pq_error *err)
{
    pthread_mutex_lock(&line->lock);
    *parcel = line->spare_parcels;
    if (*parcel) line->spare_parcels = (*parcel)->next;
    pthread_mutex_unlock(&line->lock);
    if (!*parcel) {
        PQ_TRY(pq_parcel_new(line->plan->context, line->stream->schema, parcel, err));
        (*parcel)->next_made = atomic_exchange(&line->all_parcels, *parcel);
    }
    pq_parcel_clear(*parcel);
    (*parcel)->users = 1;
    (*parcel)->rows_cut = 0;
    (*parcel)->next = NULL;
    return PQ_OK;
}

/* After a later task has failed this one still reads to its end, so the first fault is reported. */
static pq_status work(pipeline *line, const pq_task *task, pq_error *err)
{
    worker *self = &line->workers[task->worker];
    if (!self->encoder) PQ_TRY(pq_chunk_encoder_new(line->plan->context, &self->encoder, err));
    pq_parcel *parcel = NULL;
    while (self->task) {
        if (!pq_task_is_wanted(task)) return PQ_OK;
        pq_batch batch = {0};
        PQ_TRY(pq_check_cancelled(line->plan->context, err));
        PQ_TRY(line->stream->ops->next(line->stream, task->worker, &batch, err));
        if (!batch.count) break;

        if (!parcel) PQ_TRY(take_parcel(line, &parcel, err));
        PQ_TRY(pq_parcel_add(parcel, &batch, err));
        pq_row_run rows = {.columns = batch.columns, .count = batch.count};
        parcel->weight += pq_row_run_weight(line->plan->schema.type, &rows);
        if (parcel->count < PARCEL_ROWS && parcel->weight < line->parcel_weight) continue;
        PQ_TRY(hand_in(line, task, parcel, false, err));
        parcel = NULL;
    }
    return hand_in(line, task, parcel, true, err);
}

static pq_status run_task(void *self, const pq_task *task, pq_error *err)
{
    pipeline *line = self;
    pq_status status = work(line, task, err);
    if (status == PQ_OK && pq_task_is_wanted(task)) return PQ_OK;
    pthread_mutex_lock(&line->lock);
    note_failure(line);
    pthread_mutex_unlock(&line->lock);
    return status;
}

static pq_status claim_task(void *self, const pq_task *task, bool *found, pq_error *err)
{
    pipeline *line = self;
    pq_stream *stream = line->stream;
    reading *claimed = NULL;
    bool has_task = !line->all_claimed && task->number < stream->task_limit;
    if (has_task) PQ_TRY(stream->ops->claim(stream, task->worker, &has_task, err));
    if (has_task) PQ_NEW(claimed, line->plan->context, 1, err);
    line->workers[task->worker].task = claimed;

    pthread_mutex_lock(&line->lock);
    if (claimed) {
        *(line->first_task ? &line->last_task->next : &line->first_task) = claimed;
        line->last_task = claimed;
    } else {
        line->all_claimed = true;
    }
    *found = !is_finished(line);
    pthread_mutex_unlock(&line->lock);
    return PQ_OK;
}

static void free_jobs(group_job *job)
{
    for (group_job *next; job; job = next) {
        next = job->next;
        pq_buffer_free(&job->runs);
        pq_buffer_free(&job->parcels);
        pq_encoded_group_free(&job->encoded);
        pq_free(job);
    }
}

static void free_pipeline(pipeline *line)
{
    free_jobs(line->filling);
    free_jobs(line->first_job);
    free_jobs(line->spare_jobs);
    for (reading *task; (task = line->first_task); pq_free(task)) line->first_task = task->next;
    for (pq_parcel *parcel; (parcel = line->all_parcels); pq_parcel_free(parcel))
        line->all_parcels = parcel->next_made;
    for (int i = 0; i < line->plan->context->threads; i++)
        pq_chunk_encoder_free(line->workers[i].encoder);
    pq_free(line->workers);
    pq_arena_free(&line->first_row);
}

pq_status pq_encode_stream(pq_write_plan *plan, pq_stream *stream, const pq_group_sink *sink,
                           pq_error *err)
{
    pq_context *context = plan->context;
    PQ_TRY(pq_stream_start(stream, err));
    uint64_t share = context->memory_limit / MEMORY_SHARES, threads = (uint64_t)context->threads;
    uint64_t usual_rows = plan->row_group_bytes ? UINT64_MAX : PQ_DEFAULT_ROW_GROUP_ROWS;
    uint64_t rows = plan->row_group_rows ? plan->row_group_rows : usual_rows;
    pipeline line = {.plan = plan,
                     .stream = stream,
                     .sink = sink,
                     .column_count = plan->schema.type->field_count,
                     .group_rows = PQ_MIN(rows, (uint64_t)PQ_MAX_WRITTEN_CHUNK_ENTRIES),
                     .parcel_weight = PQ_MIN(share / threads, (uint64_t)PARCEL_WEIGHT),
                     .queue_weight = PQ_MIN(share, threads * QUEUED_WEIGHT_A_THREAD),
                     .first_row = {.context = context},
                     .lock = PTHREAD_MUTEX_INITIALIZER,
                     .changed = PTHREAD_COND_INITIALIZER,
                     .group_weight = heaviest_group(plan),
                     .needs_trial = plan->row_group_bytes > 0};
    if (line.needs_trial)
        line.group_weight =
            PQ_MIN(line.group_weight, PQ_MIN(plan->row_group_bytes, (uint64_t)TRIAL_WEIGHT));
    PQ_NEW(line.workers, context, threads, err);
    pq_status status = pq_parallel_claiming(context, SIZE_MAX, claim_task, run_task, &line, err);
    free_pipeline(&line);
    return status;
}
