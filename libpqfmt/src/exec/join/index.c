/* An index is built in parts, each a stretch of the array or a hash map, so that threads share no
 * slot. A first pass over the rows notes the part of each; then each part picks out its own. */
#include "exec/join/index.h"

#include <pthread.h>

#include "base/cpu.h"
#include "exec/hashing/dense_keys.h"
#include "exec/hashing/keys.h"
#include "exec/operator.h"
#include "vector/mask.h"
#include "vector/sketch.h"

/* Heuristics. */
enum {
    ARRAY_SLOTS_PER_ROW = 16,
    FREE_ARRAY_SLOTS = 32 << 10,
    ROWS_PER_PART = 32 << 10,
    ROWS_PER_TASK = 32 * PQ_BATCH_ROWS,
    MAX_DICTIONARY_ROWS = 128 << 10
};

enum { MAX_PARTS = 128, NO_PART = 255 };

pq_status pq_join_index_init(pq_join_index *index, pq_context *context, const pq_type *schema,
                             pq_join_keys keys, pq_error *err)
{
    *index = (pq_join_index){.keys = keys, .memory = {.context = context}};
    return pq_table_init(&index->rows, context, schema, err);
}

void pq_join_index_free(pq_join_index *index)
{
    for (size_t i = 0; i < index->map_count; i++) pq_buffer_free(&index->maps[i].buckets);
    pq_table_free(&index->rows);
    pq_arena_free(&index->memory);
    *index = (pq_join_index){0};
}

size_t pq_join_index_size(const pq_join_index *index)
{
    size_t size = pq_table_size(&index->rows) + pq_arena_size(&index->memory);
    for (size_t i = 0; i < index->map_count; i++) size += index->maps[i].buckets.size;
    return size;
}

/* Sets to PQ_NO_ROW the entry of each row that a NULL key keeps from matching. */
static void strike_nulls(pq_join_keys keys, const pq_vector *columns, size_t count,
                         uint32_t *entries)
{
    for (size_t k = 0; k < keys.count; k++)
        for (size_t i = 0; columns[k].validity && !keys.null_safe[k] && i < count; i++)
            entries[i] |= -(uint32_t)pq_vector_is_null(&columns[k], i);
}

PQ_INLINE void add_dimension_body(uint32_t *restrict slots, uint32_t size, const uint32_t *offsets,
                                  uint32_t limit, size_t count)
{
    for (size_t i = 0; i < count; i++)
        slots[i] = ((slots[i] == size) | (offsets[i] == limit)) ? size * limit
                                                                : slots[i] * limit + offsets[i];
}
PQ_VOID_KERNEL(add_dimension,
               (uint32_t * slots, uint32_t size, const uint32_t *offsets, uint32_t limit,
                size_t count),
               (slots, size, offsets, limit, count))

/* The array has a dimension for each key. */
static pq_status find_slots(const pq_join_index *index, const pq_vector *keys, size_t count,
                            pq_arena *scratch, uint32_t **slots, pq_error *err)
{
    for (uint32_t k = 0, size = 1; k < index->keys.count; size *= index->ranges[k++].count) {
        pq_vector flat;
        uint32_t *offsets;
        PQ_TRY(pq_vector_flatten(&keys[k], count, scratch, &flat, err));
        PQ_ARENA_ARRAY(offsets, scratch, count, err);
        pq_integer_offsets(&flat, count, index->ranges[k].least, index->ranges[k].count, offsets);
        if (k)
            add_dimension(*slots, size, offsets, index->ranges[k].count, count);
        else
            *slots = offsets;
    }
    return PQ_OK;
}

typedef struct builder builder;

/* Works on some rows' keys, from row `first`. */
typedef pq_status keys_function(builder *self, const pq_vector *keys, size_t first, size_t count,
                                pq_arena *scratch, pq_error *err);

struct builder {
    pq_join_index *index;
    pq_index_use use;
    keys_function *visit;
    pthread_mutex_t lock;
    int64_t *least, *greatest; /* Of each key. */
    size_t part_count;
    unsigned part_shift; /* From a slot of the array to its part. */
    uint8_t *parts;      /* Of each row. */
    pq_sketch *sketch;   /* NULL if the rows are too few to be worth counting keys. */
    size_t keys_per_part;
};

static pq_status run_tasks(builder *self, size_t count, pq_task_function *run, pq_error *err)
{
    if (self->use.shared) return pq_parallel(self->index->rows.context, count, run, self, err);
    for (size_t i = 0; i < count; i++) PQ_TRY(run(self, &(pq_task){.number = i}, err));
    return PQ_OK;
}

static pq_status visit_stretch(builder *self, size_t first, pq_arena *scratch, pq_error *err)
{
    const pq_join_index *index = self->index;
    size_t end = PQ_MIN(first + ROWS_PER_TASK, index->rows.count);
    for (; first < end; first += PQ_BATCH_ROWS) {
        pq_batch batch;
        pq_arena_reset(scratch);
        PQ_TRY(pq_table_batch(&index->rows, first, scratch, &batch, err));
        PQ_TRY(self->visit(self, batch.columns, first, batch.count, scratch, err));
    }
    return PQ_OK;
}

static pq_status visit_task(void *argument, const pq_task *task, pq_error *err)
{
    builder *self = argument;
    pq_arena scratch = {.context = self->index->rows.context};
    pq_status status = visit_stretch(self, task->number * ROWS_PER_TASK, &scratch, err);
    pq_arena_free(&scratch);
    return status;
}

static pq_status visit_keys(builder *self, keys_function *visit, pq_error *err)
{
    self->visit = visit;
    return run_tasks(self, (self->index->rows.count + ROWS_PER_TASK - 1) / ROWS_PER_TASK,
                     visit_task, err);
}

static pq_status widen_bounds(builder *self, const pq_vector *keys, size_t first, size_t count,
                              pq_arena *scratch, pq_error *err)
{
    (void)first, (void)scratch, (void)err;
    for (size_t k = 0; k < self->index->keys.count; k++) {
        int64_t least, greatest;
        pq_integer_bounds(&keys[k], count, &least, &greatest);
        pthread_mutex_lock(&self->lock);
        self->least[k] = PQ_MIN(self->least[k], least);
        self->greatest[k] = PQ_MAX(self->greatest[k], greatest);
        pthread_mutex_unlock(&self->lock);
    }
    return PQ_OK;
}

/* Makes the array, as yet unfilled, if the keys suit one. */
static pq_status try_array(builder *self, pq_arena *scratch, pq_error *err)
{
    pq_join_index *index = self->index;
    size_t key_count = index->keys.count;
    PQ_ARENA_ARRAY(self->least, scratch, key_count, err);
    PQ_ARENA_ARRAY(self->greatest, scratch, key_count, err);
    for (size_t k = 0; k < key_count; k++) {
        if (index->keys.null_safe[k] || !pq_type_is_small_integer(index->columns[k].type))
            return PQ_OK;
        self->least[k] = INT64_MAX;
        self->greatest[k] = INT64_MIN;
    }
    PQ_TRY(visit_keys(self, widen_bounds, err));
    pq_key_range *ranges;
    PQ_ARENA_ARRAY(ranges, &index->memory, key_count, err);
    uint64_t size = 1, most = PQ_MIN(ARRAY_SLOTS_PER_ROW * index->rows.count + FREE_ARRAY_SLOTS,
                                     (size_t)INT32_MAX);
    for (size_t k = 0; k < key_count; size *= ranges[k++].count) {
        int64_t least = self->least[k], greatest = PQ_MAX(self->greatest[k], least);
        uint64_t span = (uint64_t)greatest - (uint64_t)least;
        if (span >= most / size) return PQ_OK;
        ranges[k] = (pq_key_range){least, (uint32_t)span + 1};
    }
    PQ_ARENA_ARRAY(index->array, &index->memory, size + 1, err);
    index->array[size] = PQ_NO_ROW;
    index->array_size = (uint32_t)size;
    index->ranges = ranges;
    index->exact = true;
    self->part_shift = pq_bit_width((size - 1) / self->part_count);
    return PQ_OK;
}

static pq_status make_maps(builder *self, pq_arena *scratch, pq_error *err)
{
    pq_join_index *index = self->index;
    PQ_ARENA_NEW(index->maps, &index->memory, self->part_count, err);
    for (; index->map_count < self->part_count; index->map_count++)
        index->maps[index->map_count].buckets.context = scratch->context;
    index->exact = pq_keys_hash_is_exact(index->rows.schema, index->keys.count) &&
                   !(index->keys.count && index->keys.null_safe[0]);
    if (index->rows.count > ROWS_PER_PART) PQ_ARENA_NEW(self->sketch, scratch, 1, err);
    return PQ_OK;
}

static pq_status part_by_slot(builder *self, const pq_vector *keys, size_t first, size_t count,
                              pq_arena *scratch, pq_error *err)
{
    uint32_t *slots = NULL, size = self->index->array_size, shift = self->part_shift;
    uint8_t *restrict parts = self->parts + first;
    PQ_TRY(find_slots(self->index, keys, count, scratch, &slots, err));
    for (size_t i = 0; i < count; i++)
        parts[i] = slots[i] == size ? NO_PART : (uint8_t)(slots[i] >> shift);
    return PQ_OK;
}

static pq_status part_by_hash(builder *self, const pq_vector *keys, size_t first, size_t count,
                              pq_arena *scratch, pq_error *err)
{
    pq_sketch *sketch = self->sketch;
    uint64_t *hashes;
    uint32_t *parts;
    PQ_ARENA_ARRAY(hashes, scratch, count, err);
    PQ_ARENA_NEW(parts, scratch, count, err);
    if (sketch) pq_keys_hash(keys, self->index->keys.count, count, hashes);
    for (size_t i = 0; sketch && i < count; i++) {
        parts[i] = (uint32_t)pq_hash_map_of(hashes[i], self->part_count);
        pq_sketch_add(sketch, hashes[i]);
    }
    strike_nulls(self->index->keys, keys, count, parts);
    uint8_t *restrict to = self->parts + first;
    for (size_t i = 0; i < count; i++) to[i] = (uint8_t)parts[i];
    return PQ_OK;
}

/* Chains take memory only once some key repeats. */
static pq_status link_rows(builder *self, const uint32_t *rows, const uint32_t *following,
                           size_t count, pq_error *err)
{
    pq_join_index *index = self->index;
    uint32_t all_ends = PQ_NO_ROW;
    for (size_t i = 0; i < count; i++) all_ends &= following[i];
    if (all_ends == PQ_NO_ROW || (self->use.wants_one_match && index->exact)) return PQ_OK;
    pthread_mutex_lock(&self->lock);
    if (!index->next) {
        index->next = pq_arena_alloc(&index->memory, index->rows.count, sizeof *index->next, err);
        if (index->next) memset(index->next, 0xFF, index->rows.count * sizeof *index->next);
    }
    uint32_t *next = index->next;
    pthread_mutex_unlock(&self->lock);
    if (!next) return PQ_NO_MEMORY;
    for (size_t i = 0; i < count; i++) next[rows[i]] = following[i];
    return PQ_OK;
}

/* Makes each row in turn the head of its key's chain. */
static pq_status insert_rows(builder *self, size_t part, const uint32_t *rows, size_t count,
                             pq_arena *scratch, pq_error *err)
{
    pq_join_index *index = self->index;
    const pq_vector *keys;
    uint32_t *displaced = NULL;
    PQ_TRY(pq_vectors_take(index->columns, index->keys.count, (pq_selection){rows, count}, scratch,
                           &keys, err));
    if (index->array) {
        PQ_TRY(find_slots(index, keys, count, scratch, &displaced, err));
        for (size_t i = 0; i < count; i++) {
            uint32_t *head = &index->array[displaced[i]];
            displaced[i] = *head;
            *head = rows[i];
        }
    } else {
        uint64_t *hashes;
        PQ_ARENA_ARRAY(hashes, scratch, count, err);
        PQ_ARENA_ARRAY(displaced, scratch, count, err);
        pq_keys_hash(keys, index->keys.count, count, hashes);
        PQ_TRY(pq_hash_map_exchange(&index->maps[part], hashes, rows, count, displaced, err));
    }
    return link_rows(self, rows, displaced, count, err);
}

/* Rows go in from the last to the first, so that chains ascend. */
static pq_status fill_part(builder *self, size_t part, pq_arena *scratch, pq_error *err)
{
    uint8_t mask[PQ_BATCH_ROWS];
    uint32_t found[PQ_BATCH_ROWS], rows[PQ_BATCH_ROWS];
    for (size_t end = self->index->rows.count; end;) {
        size_t count = PQ_MIN(end, (size_t)PQ_BATCH_ROWS);
        end -= count;
        for (size_t i = 0; i < count; i++) mask[i] = self->parts[end + i] == (uint8_t)part;
        count = pq_mask_to_rows(mask, count, found);
        for (size_t i = 0; i < count; i++) rows[i] = (uint32_t)end + found[count - 1 - i];
        pq_arena_reset(scratch);
        PQ_TRY(pq_check_cancelled(scratch->context, err));
        if (count) PQ_TRY(insert_rows(self, part, rows, count, scratch, err));
    }
    return PQ_OK;
}

static pq_status fill_task(void *argument, const pq_task *task, pq_error *err)
{
    builder *self = argument;
    pq_join_index *index = self->index;
    if (index->array) {
        size_t first = PQ_MIN(task->number << self->part_shift, (size_t)index->array_size);
        size_t count = PQ_MIN((size_t)1 << self->part_shift, index->array_size - first);
        memset(index->array + first, 0xFF, count * sizeof *index->array);
    } else {
        PQ_TRY(pq_hash_map_reserve(&index->maps[task->number], self->keys_per_part, err));
    }
    pq_arena scratch = {.context = index->rows.context};
    pq_status status = fill_part(self, task->number, &scratch, err);
    pq_arena_free(&scratch);
    return status;
}

static pq_status fill(builder *self, pq_arena *scratch, pq_error *err)
{
    pq_join_index *index = self->index;
    size_t count = index->rows.count;
    size_t most_parts = PQ_MIN((size_t)scratch->context->threads, (size_t)MAX_PARTS);
    while (self->use.shared && self->part_count < most_parts &&
           count >= 2 * self->part_count * ROWS_PER_PART)
        self->part_count *= 2;
    if (index->keys.count) PQ_TRY(try_array(self, scratch, err));
    if (!index->array) PQ_TRY(make_maps(self, scratch, err));
    PQ_ARENA_ARRAY(self->parts, scratch, count, err);
    PQ_TRY(visit_keys(self, index->array ? part_by_slot : part_by_hash, err));
    size_t distinct = self->sketch ? (size_t)pq_sketch_count(self->sketch) : count;
    self->keys_per_part = PQ_MIN(distinct, count) / self->part_count;
    return run_tasks(self, self->part_count, fill_task, err);
}

static pq_status name_dictionaries(pq_join_index *index, pq_error *err)
{
    uint64_t *ids;
    PQ_ARENA_ARRAY(ids, &index->memory, index->rows.schema->field_count, err);
    for (size_t i = 0; i < index->rows.schema->field_count; i++) ids[i] = pq_dictionary_id_new();
    index->dictionary_ids = ids;
    return PQ_OK;
}

static pq_status note_null_keys(pq_join_index *index, pq_error *err)
{
    bool *null_safe;
    PQ_ARENA_ARRAY(null_safe, &index->memory, index->keys.count, err);
    for (size_t k = 0; k < index->keys.count; k++)
        null_safe[k] =
            index->keys.null_safe[k] && pq_vector_has_null(&index->columns[k], index->rows.count);
    index->keys.null_safe = null_safe;
    return PQ_OK;
}

pq_status pq_join_index_build(pq_join_index *index, pq_index_use use, pq_error *err)
{
    size_t count = index->rows.count;
    if (count >= PQ_NO_ROW) return PQ_FAIL(err, PQ_LIMIT, "a join holds over 2^32 rows in memory");
    pq_batch all;
    PQ_TRY(pq_table_slice(&index->rows, 0, count, &index->memory, &all, err));
    index->columns = all.columns;
    if (use.shared && count <= MAX_DICTIONARY_ROWS) PQ_TRY(name_dictionaries(index, err));
    if (use.notes_matches) PQ_ARENA_NEW(index->matched, &index->memory, count, err);
    PQ_TRY(note_null_keys(index, err));
    PQ_TRY(pq_band_build(&index->band, &index->rows, use.inequalities, &index->memory, &index->next,
                         err));
    index->exact = index->band.order != NULL;
    if (index->band.order) return PQ_OK;
    builder self = {.index = index, .use = use, .lock = PTHREAD_MUTEX_INITIALIZER, .part_count = 1};
    pq_arena scratch = {.context = index->memory.context};
    pq_status status = fill(&self, &scratch, err);
    pq_arena_free(&scratch);
    return status;
}

pq_status pq_join_index_find(const pq_join_index *index, const pq_vector *keys, size_t count,
                             pq_arena *scratch, uint32_t *heads, pq_error *err)
{
    if (index->array) {
        uint32_t *slots = NULL;
        PQ_TRY(find_slots(index, keys, count, scratch, &slots, err));
        pq_gather(sizeof *heads, index->array, slots, count, heads);
        return PQ_OK;
    }
    uint64_t *hashes;
    PQ_ARENA_ARRAY(hashes, scratch, count, err);
    pq_keys_hash(keys, index->keys.count, count, hashes);
    pq_hash_map_find(index->maps, index->map_count, hashes, count, heads);
    strike_nulls(index->keys, keys, count, heads);
    return PQ_OK;
}
