#include "layout/parts.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/limits.h"
#include "vector/hash.h"

static pq_part **listed(const pq_parts *parts)
{
    return (pq_part **)parts->list.data;
}

size_t pq_parts_count(const pq_parts *parts)
{
    return parts->list.size / sizeof(pq_part *);
}

pq_status pq_parts_init(pq_parts *parts, const pq_write_job *job, pq_error *err)
{
    *parts = (pq_parts){.job = job,
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .list = {.context = job->context},
                        .arena = {.context = job->context}};
    pq_spill_policy policy =
        job->ordering == PQ_UNORDERED ? PQ_SPILL_IN_PASSING : PQ_SPILL_WHEN_FULL;
    return pq_spill_new(job->context, &job->split, policy, &parts->spill, err);
}

void pq_parts_free(pq_parts *parts)
{
    for (size_t i = 0; i < pq_parts_count(parts); i++) {
        pq_part *part = listed(parts)[i];
        pq_buffer_free(&part->blocks);
        pq_file_writer_free(part->file.writer);
        pq_output_close(part->file.output);
    }
    pq_spill_free(parts->spill);
    pq_buffer_free(&parts->list);
    pq_arena_free(&parts->arena);
}

int pq_part_compare(const pq_part *a, const pq_part *b)
{
    int order = strcmp(a->directory, b->directory);
    return order ? order : a->bucket - b->bucket;
}

static pq_part **find_slot(const pq_parts *parts, const pq_part *key)
{
    pq_string text = pq_string_of((const uint8_t *)key->directory, strlen(key->directory));
    size_t i = pq_hash_string(&text) + pq_hash_int64(key->bucket);
    for (;; i++) {
        pq_part **slot = &parts->slots[i & (parts->slot_count - 1)];
        if (!*slot || pq_part_compare(*slot, key) == 0) return slot;
    }
}

static pq_status grow_slots(pq_parts *parts, pq_error *err)
{
    pq_part **old = parts->slots;
    size_t old_count = parts->slot_count;
    size_t count = PQ_MAX(2 * old_count, (size_t)64);
    PQ_ARENA_NEW(parts->slots, &parts->arena, count, err);
    parts->slot_count = count;
    for (size_t i = 0; i < old_count; i++)
        if (old[i]) *find_slot(parts, old[i]) = old[i];
    return PQ_OK;
}

static pq_status count_partition(pq_parts *parts, pq_error *err)
{
    const pq_write_job *job = parts->job;
    uint64_t most =
        job->layout->max_partitions ? job->layout->max_partitions : PQ_DEFAULT_MAX_PARTITIONS;
    if (++parts->partition_count <= most) return PQ_OK;
    const char *last = job->partition_fields[job->partition_count - 1].name;
    return PQ_FAIL(err, PQ_LIMIT,
                   "there would be more than %" PRIu64 " partitions, and small files are slow to "
                   "read; cluster with --zorder %s or --sort %s instead, or raise --max-partitions",
                   most, last, last);
}

/* A partition with buckets also has an entry without one, which is not listed. */
static pq_status find_or_add(pq_parts *parts, const char *directory, int bucket, pq_part **part,
                             pq_error *err)
{
    pq_part key = {directory, bucket, .blocks = {.context = parts->job->context}};
    *part = parts->slot_count ? *find_slot(parts, &key) : NULL;
    if (*part) return PQ_OK;
    if (bucket == PQ_NO_BUCKET) {
        PQ_TRY(count_partition(parts, err));
        PQ_TRY(pq_arena_printf(&parts->arena, &key.directory, err, "%s", directory));
    } else {
        PQ_TRY(find_or_add(parts, directory, PQ_NO_BUCKET, part, err));
        key.directory = (*part)->directory;
    }
    if (2 * parts->slots_used >= parts->slot_count) PQ_TRY(grow_slots(parts, err));
    PQ_ARENA_ARRAY(*part, &parts->arena, 1, err);
    key.number = pq_parts_count(parts);
    **part = key;
    if (bucket != PQ_NO_BUCKET || !parts->job->layout->buckets)
        PQ_TRY(pq_buffer_append(&parts->list, part, sizeof(pq_part *), err));
    *find_slot(parts, &key) = *part;
    parts->slots_used++;
    return PQ_OK;
}

pq_status pq_parts_find(pq_parts *parts, const char *directory, int bucket, pq_part **part,
                        pq_error *err)
{
    pthread_mutex_lock(&parts->lock);
    pq_status status = find_or_add(parts, directory, bucket, part, err);
    pthread_mutex_unlock(&parts->lock);
    return status;
}

pq_part *pq_parts_at(pq_parts *parts, size_t number)
{
    pthread_mutex_lock(&parts->lock);
    pq_part *part = listed(parts)[number];
    pthread_mutex_unlock(&parts->lock);
    return part;
}

bool pq_parts_have_directory(const pq_parts *parts, const char *directory)
{
    return parts->slot_count && *find_slot(parts, &(pq_part){directory, .bucket = PQ_NO_BUCKET});
}

static int compare_listed(const void *a, const void *b)
{
    return pq_part_compare(*(pq_part *const *)a, *(pq_part *const *)b);
}

void pq_parts_sort(pq_parts *parts)
{
    size_t count = pq_parts_count(parts);
    if (count) qsort(listed(parts), count, sizeof(pq_part *), compare_listed);
    for (size_t i = 0; i < count; i++) listed(parts)[i]->number = i;
}

pq_pile pq_parts_pile(const pq_parts *parts, const pq_buffer *blocks, const pq_type *schema)
{
    pq_pile pile = {parts->job->context, schema, parts->spill, (const pq_spill_block *)blocks->data,
                    .block_count = blocks->size / sizeof(pq_spill_block)};
    for (size_t i = 0; i < pile.block_count; i++) {
        pile.rows += pile.blocks[i].rows;
        pile.bytes += pile.blocks[i].size;
    }
    return pile;
}

pq_status pq_labeller_init(pq_labeller *labeller, const pq_write_job *job, pq_arena *arena,
                           pq_error *err)
{
    size_t count = job->stored.field_count;
    PQ_ARENA_ARRAY(labeller->columns, arena, count + 1, err);
    labeller->columns[count] =
        (pq_vector){job->labelled.fields[count].type, PQ_CONSTANT, .values = &labeller->label};
    return PQ_OK;
}

void pq_labeller_apply(const pq_labeller *labeller, const pq_write_job *job, pq_batch *batch)
{
    if (!batch->count) return;
    memcpy(labeller->columns, batch->columns, job->stored.field_count * sizeof(pq_vector));
    batch->columns = labeller->columns;
}
