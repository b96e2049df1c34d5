/* Each batch is sorted by part, and each part's rows in it become a block of that part's pile.
 * With many parts those blocks would be tiny, so the whole input is first sorted by part. Either
 * way no file is open yet, and each part is later written in one go. */
#include "layout/partition.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/limits.h"
#include "layout/bucket.h"
#include "layout/hive.h"
#include "vector/hash.h"
#include "vector/pile_sort.h"

enum { PROBED_BLOCKS = 16, LEAST_BLOCK_ROWS = 128, LIMIT_PER_BLOCK = 1024 };

typedef struct {
    pq_arena arena;
    pq_buffer directory;
} split_worker;

typedef struct {
    const char *directory;
    uint64_t hash;
    size_t number;
} known_partition;

typedef struct {
    const pq_write_job *job;
    pq_parts *parts;
    size_t key_count; /* The partition keys, and the bucket as a column after the input's. */
    size_t buckets;
    pq_sort_key *keys;
    split_worker *workers;

    pthread_mutex_t lock;
    known_partition *slots; /* Open addressing, at most half full. */
    size_t slot_count, partition_count;
} splitter;

static known_partition *find_slot(known_partition *slots, size_t count, const known_partition *key)
{
    size_t i = key->hash & (count - 1);
    while (slots[i].directory &&
           (slots[i].hash != key->hash || strcmp(slots[i].directory, key->directory) != 0))
        i = (i + 1) & (count - 1);
    return &slots[i];
}

static pq_status grow_slots(splitter *self, pq_error *err)
{
    known_partition *slots;
    size_t count = PQ_MAX(2 * self->slot_count, (size_t)64);
    PQ_ARENA_NEW(slots, &self->parts->arena, count, err);
    for (size_t i = 0; i < self->slot_count; i++)
        if (self->slots[i].directory) *find_slot(slots, count, &self->slots[i]) = self->slots[i];
    self->slots = slots;
    self->slot_count = count;
    return PQ_OK;
}

static pq_status refuse_partitions(const pq_write_job *job, uint64_t most, pq_error *err)
{
    const char *last = job->partition_fields[job->partition_count - 1].name;
    return PQ_FAIL(err, PQ_LIMIT,
                   "there would be more than %" PRIu64 " partitions, and small files are slow to "
                   "read; cluster with --zorder %s or --sort %s instead, or raise --max-partitions",
                   most, last, last);
}

static pq_status number_partition(splitter *self, const pq_buffer *directory, size_t *number,
                                  pq_error *err)
{
    if (2 * self->partition_count >= self->slot_count) PQ_TRY(grow_slots(self, err));
    pq_string text = pq_string_of(directory->data, directory->size);
    known_partition key = {(const char *)directory->data, pq_hash_string(&text),
                           self->partition_count};
    known_partition *slot = find_slot(self->slots, self->slot_count, &key);
    if (!slot->directory) {
        uint64_t most = self->job->layout->max_partitions;
        if (!most) most = PQ_DEFAULT_MAX_PARTITIONS;
        if (self->partition_count == most) return refuse_partitions(self->job, most, err);
        PQ_TRY(pq_arena_printf(&self->parts->arena, &key.directory, err, "%s", key.directory));
        *slot = key;
        self->partition_count++;
    }
    *number = slot->number;
    return PQ_OK;
}

static pq_status find_pile(splitter *self, pq_buffer *directory, const pq_vector *columns,
                           size_t row, size_t *pile, pq_error *err)
{
    const pq_write_job *job = self->job;
    directory->size = 0;
    PQ_TRY(pq_buffer_printf(directory, err, "%s", ""));
    for (size_t i = 0; i < job->partition_count; i++) {
        pq_value value = pq_vector_get(&columns[job->partition_keys[i].column], row);
        PQ_TRY(pq_hive_append(&job->partition_fields[i], &value, directory, err));
    }
    size_t partition = 0;
    pthread_mutex_lock(&self->lock);
    pq_status status = number_partition(self, directory, &partition, err);
    pthread_mutex_unlock(&self->lock);
    *pile = partition * self->buckets;
    if (job->layout->buckets)
        *pile += (size_t)pq_vector_get(&columns[job->input->field_count], row).integer;
    return status;
}

static void find_buckets(const void *user, const pq_batch *rows, int64_t *buckets)
{
    const splitter *self = user;
    pq_buckets_of(pq_sort_key_vector(&self->job->bucket_key, rows->columns), rows->count,
                  (uint32_t)self->buckets, buckets);
}

/* The batch's columns, with its buckets after them, and its rows in the order of their parts. */
static pq_status group_rows(const splitter *self, const pq_batch *batch, pq_arena *arena,
                            const pq_vector **columns, pq_selection *rows, pq_error *err)
{
    size_t count = self->job->input->field_count;
    pq_vector *extended;
    int64_t *buckets;
    uint32_t *order;
    PQ_ARENA_ARRAY(extended, arena, count + 1, err);
    PQ_ARENA_ARRAY(buckets, arena, batch->count, err);
    PQ_ARENA_ARRAY(order, arena, batch->count, err);
    memcpy(extended, batch->columns, count * sizeof *extended);
    extended[count] = (pq_vector){.type = pq_type_of(PQ_TYPE_INT64), .values = buckets};
    if (self->job->layout->buckets) find_buckets(self, batch, buckets);
    *columns = extended;
    *rows = (pq_selection){order, batch->count};
    return pq_order_rows(self->keys, self->key_count, extended, batch->count, arena, order, err);
}

static pq_status split_batch(void *user, const pq_task *task, const pq_batch *batch, pq_error *err)
{
    splitter *self = user;
    const pq_write_job *job = self->job;
    split_worker *worker = &self->workers[task->worker];
    const pq_vector *columns;
    pq_vector *stored;
    pq_selection rows;
    pq_arena_reset(&worker->arena);
    PQ_TRY(group_rows(self, batch, &worker->arena, &columns, &rows, err));
    PQ_ARENA_ARRAY(stored, &worker->arena, job->stored.field_count, err);
    for (size_t i = 0; i < job->stored.field_count; i++)
        stored[i] = columns[job->stored_columns[i]];
    for (size_t first = 0, end; first < rows.count; first = end) {
        end = pq_order_tie_end(self->keys, self->key_count, columns, rows, first);
        size_t pile;
        PQ_TRY(find_pile(self, &worker->directory, columns, rows.rows[first], &pile, err));
        pq_selection part = {end - first == rows.count ? NULL : rows.rows + first, end - first};
        PQ_TRY(pq_piles_add(&self->parts->piles, pile, task, stored, part, err));
    }
    return PQ_OK;
}

/* Estimates, from a few of the pile's blocks, how many it would be split into as it stands. */
static pq_status estimate_blocks(splitter *self, const pq_pile *pile, uint64_t *blocks,
                                 pq_error *err)
{
    pq_arena *arena = &self->workers->arena;
    size_t probes = PQ_MIN(pile->block_count, (size_t)PROBED_BLOCKS);
    *blocks = 0;
    for (size_t i = 0; i < probes; i++) {
        pq_batch batch;
        const pq_vector *columns;
        pq_selection rows;
        pq_arena_reset(arena);
        PQ_TRY(pq_spill_read(pile->spill, &pile->blocks[i * pile->block_count / probes], arena,
                             &batch, err));
        PQ_TRY(group_rows(self, &batch, arena, &columns, &rows, err));
        for (size_t first = 0; first < rows.count; *blocks += pile->block_count / probes)
            first = pq_order_tie_end(self->keys, self->key_count, columns, rows, first);
    }
    return PQ_OK;
}

/* Frees the held rows as soon as it can, since they may fill a temporary file. */
static pq_status split_held(splitter *self, pq_piles *held, pq_error *err)
{
    const pq_pile *pile = held->piles;
    uint64_t blocks;
    pq_stream *rows;
    PQ_TRY(estimate_blocks(self, pile, &blocks, err));
    if (blocks <=
        PQ_MIN(pile->rows / LEAST_BLOCK_ROWS, pile->context->memory_limit / LIMIT_PER_BLOCK)) {
        PQ_TRY(pq_pile_stream(pile, &rows, err));
    } else {
        pq_pile_order order = {self->keys, self->key_count, UINT64_MAX,
                               self->job->layout->buckets ? find_buckets : NULL, self};
        PQ_TRY(pq_pile_sort(pile, &order, &rows, NULL, err));
        pq_piles_free(held);
    }
    pq_status status = pq_stream_drain(rows, &(pq_sink){.consume = split_batch}, self, err);
    pq_stream_close(rows);
    return status;
}

static int compare_parts(const void *first, const void *second)
{
    const pq_part *a = first;
    const pq_part *b = second;
    int order = strcmp(a->directory, b->directory);
    return order ? order : a->bucket - b->bucket;
}

static pq_status list_parts(const splitter *self, pq_error *err)
{
    pq_parts *parts = self->parts;
    PQ_TRY(pq_piles_finish(&parts->piles, self->partition_count * self->buckets, err));
    PQ_ARENA_ARRAY(parts->parts, &parts->arena, parts->piles.count, err);
    for (size_t i = 0; i < self->slot_count; i++) {
        const known_partition *known = &self->slots[i];
        for (size_t bucket = 0; known->directory && bucket < self->buckets; bucket++) {
            const pq_pile *pile = &parts->piles.piles[known->number * self->buckets + bucket];
            if (!pile->rows) continue;
            parts->parts[parts->count++] = (pq_part){
                known->directory, self->job->layout->buckets ? (int)bucket : PQ_NO_BUCKET, pile};
        }
    }
    qsort(parts->parts, parts->count, sizeof *parts->parts, compare_parts);
    return PQ_OK;
}

static pq_status split(splitter *self, pq_piles *held, pq_error *err)
{
    const pq_write_job *job = self->job;
    pq_arena *arena = &self->parts->arena;
    self->key_count = job->partition_count;
    PQ_ARENA_ARRAY(self->keys, arena, self->key_count + 1, err);
    memcpy(self->keys, job->partition_keys, self->key_count * sizeof *self->keys);
    if (job->layout->buckets)
        self->keys[self->key_count++] = (pq_sort_key){.column = job->input->field_count};
    PQ_ARENA_NEW(self->workers, arena, (size_t)job->context->threads, err);
    for (int i = 0; i < job->context->threads; i++)
        self->workers[i].arena.context = self->workers[i].directory.context = job->context;
    PQ_TRY(pq_piles_init(&self->parts->piles, job->context, &job->stored, err));
    PQ_TRY(split_held(self, held, err));
    return list_parts(self, err);
}

pq_status pq_parts_split(pq_parts *parts, const pq_write_job *job, pq_stream *rows, pq_error *err)
{
    *parts = (pq_parts){.arena = {.context = job->context}};
    splitter self = {.job = job,
                     .parts = parts,
                     .buckets = PQ_MAX(job->layout->buckets, 1U),
                     .lock = PTHREAD_MUTEX_INITIALIZER};
    pq_piles held;
    pq_status status = pq_piles_collect(&held, rows, job->input, err);
    pq_stream_close(rows);
    if (status == PQ_OK) status = split(&self, &held, err);
    pq_piles_free(&held);
    for (int i = 0; self.workers && i < job->context->threads; i++) {
        pq_arena_free(&self.workers[i].arena);
        pq_buffer_free(&self.workers[i].directory);
    }
    return status;
}

void pq_parts_free(pq_parts *parts)
{
    pq_piles_free(&parts->piles);
    pq_arena_free(&parts->arena);
}
