#include "exec/join/index.h"

#include "exec/hashing/keys.h"
#include "exec/operator.h"

/* Heuristics. */
enum {
    ARRAY_SLOTS_PER_ROW = 16,
    FREE_ARRAY_SLOTS = 32 << 10,
    ROWS_PER_MAP = 32 << 10,
    MAX_MAPS = 16,
    MAX_DICTIONARY_ROWS = 128 << 10,
    BLOCK_ROWS = 1024
};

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
    size_t size =
        pq_table_size(&index->rows) + (index->rows.count + index->array_size) * sizeof(uint32_t);
    for (size_t i = 0; i < index->map_count; i++) size += index->maps[i].buckets.size;
    return size;
}

static bool suits_array(pq_join_index *index)
{
    if (index->keys.count != 1 || index->keys.null_safe[0] ||
        !pq_type_is_small_integer(index->columns[0].type))
        return false;
    int64_t least, greatest;
    pq_integer_bounds(&index->columns[0], index->rows.count, &least, &greatest);
    uint64_t span = least > greatest ? 0 : (uint64_t)greatest - (uint64_t)least;
    if (span >
        PQ_MIN(ARRAY_SLOTS_PER_ROW * index->rows.count + FREE_ARRAY_SLOTS, (size_t)INT32_MAX))
        return false;
    index->array_base = least;
    index->array_size = (uint32_t)span + 1;
    return true;
}

/* Rows are linked from the last to the first, here and below, so that chains ascend. The array's
 * last slot is for NULL and for keys out of range. */
static pq_status fill_array(pq_join_index *index, pq_error *err)
{
    uint32_t size = index->array_size, *next = index->next, *array;
    PQ_ARENA_ARRAY(array, &index->memory, size + 1, err);
    memset(array, 0xFF, (size + 1) * sizeof *array);
    pq_integer_offsets(&index->columns[0], index->rows.count, index->array_base, size, next);
    uint32_t all_ends = PQ_NO_ROW;
    for (uint32_t row = (uint32_t)index->rows.count; row--;) {
        uint32_t slot = next[row];
        next[row] = slot == size ? PQ_NO_ROW : array[slot];
        all_ends &= next[row];
        array[slot] = row;
    }
    array[size] = PQ_NO_ROW;
    index->array = array;
    index->unique = all_ends == PQ_NO_ROW;
    index->exact = true;
    return PQ_OK;
}

/* Sets to PQ_NO_ROW the entry of each row that a NULL key keeps from matching. */
static void strike_nulls(pq_join_keys keys, const pq_vector *columns, size_t count,
                         uint32_t *entries)
{
    for (size_t k = 0; k < keys.count; k++)
        for (size_t i = 0; columns[k].validity && !keys.null_safe[k] && i < count; i++)
            entries[i] |= -(uint32_t)pq_vector_is_null(&columns[k], i);
}

typedef struct {
    pq_join_index *index;
    const uint64_t *hashes;
    const uint32_t *struck; /* PQ_NO_ROW for each row that cannot match; NULL if all can. */
    atomic_bool repeats;
} map_job;

static pq_status fill_map(map_job *job, size_t number, pq_error *err)
{
    pq_join_index *index = job->index;
    pq_hash_map *map = &index->maps[number];
    uint64_t hashes[BLOCK_ROWS];
    uint32_t rows[BLOCK_ROWS] = {0}, displaced[BLOCK_ROWS];
    size_t added = 0;
    PQ_TRY(pq_hash_map_reserve(map, 0, err));
    for (size_t left = index->rows.count; left;) {
        size_t count = 0;
        while (left && count < BLOCK_ROWS) {
            hashes[count] = job->hashes[--left];
            rows[count] = (uint32_t)left;
            count += (pq_hash_map_of(hashes[count], index->map_count) == number) &
                     !(job->struck && job->struck[left] == PQ_NO_ROW);
        }
        PQ_TRY(pq_check_cancelled(index->memory.context, err));
        PQ_TRY(pq_hash_map_exchange(map, hashes, rows, count, displaced, err));
        /* Keys that start out distinct usually stay so: skip the rounds of doubling. */
        if (added < ROWS_PER_MAP && added + count >= ROWS_PER_MAP && map->count == added + count)
            PQ_TRY(pq_hash_map_reserve(map, index->rows.count / index->map_count, err));
        added += count;
        for (size_t i = 0; map->count < added && i < count; i++)
            index->next[rows[i]] = displaced[i];
    }
    if (map->count < added) job->repeats = true;
    return PQ_OK;
}

static pq_status fill_map_task(void *job, const pq_task *task, pq_error *err)
{
    return fill_map(job, task->number, err);
}

static pq_status fill_maps(pq_join_index *index, bool shared, pq_arena *scratch, pq_error *err)
{
    pq_context *context = index->memory.context;
    size_t count = index->rows.count, map_count = 1;
    while (shared && map_count < PQ_MIN((size_t)context->threads, (size_t)MAX_MAPS) &&
           count >= 2 * map_count * ROWS_PER_MAP)
        map_count *= 2;
    PQ_ARENA_NEW(index->maps, &index->memory, map_count, err);
    for (; index->map_count < map_count; index->map_count++)
        index->maps[index->map_count].buckets.context = context;

    uint64_t *hashes;
    uint32_t *struck = NULL;
    PQ_ARENA_ARRAY(hashes, scratch, count, err);
    pq_keys_hash(index->columns, index->keys.count, count, hashes);
    index->exact = pq_keys_hash_is_exact(index->rows.schema, index->keys.count);
    for (size_t k = 0; k < index->keys.count; k++) {
        if (index->keys.null_safe[k]) index->exact = false;
        if (index->columns[k].validity && !struck) PQ_ARENA_NEW(struck, scratch, count, err);
    }
    if (struck) strike_nulls(index->keys, index->columns, count, struck);
    memset(index->next, 0xFF, count * sizeof *index->next);
    map_job job = {index, hashes, struck, false};
    PQ_TRY(shared ? pq_parallel(context, map_count, fill_map_task, &job, err)
                  : fill_map(&job, 0, err));
    index->unique = !job.repeats;
    return PQ_OK;
}

static pq_status name_dictionaries(pq_join_index *index, pq_error *err)
{
    uint64_t *ids;
    PQ_ARENA_ARRAY(ids, &index->memory, index->rows.schema->field_count, err);
    for (size_t i = 0; i < index->rows.schema->field_count; i++) ids[i] = pq_dictionary_id_new();
    index->dictionary_ids = ids;
    return PQ_OK;
}

pq_status pq_join_index_build(pq_join_index *index, bool shared, bool notes_matches, pq_error *err)
{
    size_t count = index->rows.count;
    if (count >= PQ_NO_ROW) return PQ_FAIL(err, PQ_LIMIT, "a join holds over 2^32 rows in memory");
    pq_batch all;
    PQ_TRY(pq_table_slice(&index->rows, 0, count, &index->memory, &all, err));
    index->columns = all.columns;
    if (shared && count <= MAX_DICTIONARY_ROWS) PQ_TRY(name_dictionaries(index, err));
    if (notes_matches) PQ_ARENA_NEW(index->matched, &index->memory, count, err);
    PQ_ARENA_ARRAY(index->next, &index->memory, count, err);
    if (suits_array(index)) return fill_array(index, err);
    pq_arena scratch = {.context = index->memory.context};
    pq_status status = fill_maps(index, shared, &scratch, err);
    pq_arena_free(&scratch);
    return status;
}

pq_status pq_join_index_find(const pq_join_index *index, const pq_vector *keys, size_t count,
                             pq_arena *scratch, uint32_t *heads, pq_error *err)
{
    if (index->array) {
        pq_vector flat;
        uint32_t *slots;
        PQ_TRY(pq_vector_flatten(keys, count, scratch, &flat, err));
        PQ_ARENA_ARRAY(slots, scratch, count, err);
        pq_integer_offsets(&flat, count, index->array_base, index->array_size, slots);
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
