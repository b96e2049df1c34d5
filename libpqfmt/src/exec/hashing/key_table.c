#include "exec/hashing/key_table.h"

#include "exec/hashing/keys.h"
#include "exec/operator.h"
#include "vector/hash.h"

pq_status pq_key_table_init(pq_key_table *table, pq_context *context, const pq_type *schema,
                            pq_error *err)
{
    *table = (pq_key_table){.ids = {.buckets = {.context = context}},
                            .exact = pq_keys_hash_is_exact(schema, schema->field_count)};
    return pq_table_init(&table->keys, context, schema, err);
}

void pq_key_table_free(pq_key_table *table)
{
    pq_table_free(&table->keys);
    pq_buffer_free(&table->ids.buckets);
}

void pq_key_table_clear(pq_key_table *table)
{
    pq_hash_map_clear(&table->ids);
    pq_table_clear(&table->keys);
}

/* The rows of a batch that have no id yet, and their hashes. */
typedef struct {
    uint32_t *rows, *ids, *fresh;
    uint64_t *hashes;
    size_t count;
} pending_rows;

static pq_status place(pq_key_table *table, const pq_vector *keys, const pending_rows *pending,
                       pq_error *err)
{
    PQ_TRY(pq_hash_map_number(&table->ids, pending->hashes, pending->count, pending->ids,
                              pending->fresh, err));
    size_t added = table->ids.count - table->keys.count;
    for (size_t i = 0; pending->rows && i < added; i++)
        pending->fresh[i] = pending->rows[pending->fresh[i]];
    return pq_table_append(&table->keys, keys, (pq_selection){pending->fresh, added}, err);
}

/* Two keys that share all 64 bits are rare. One of them tries again under this hash. */
static uint64_t next_hash(uint64_t hash)
{
    return pq_hash_int64((int64_t)(hash + 1));
}

static pq_status place_and_confirm(pq_key_table *table, const pq_vector *keys, pending_rows pending,
                                   pq_arena *scratch, uint32_t *ids, pq_error *err)
{
    size_t key_count = table->keys.schema->field_count;
    pq_vector *kept;
    uint8_t *same;
    PQ_ARENA_ARRAY(kept, scratch, key_count, err);
    PQ_ARENA_ARRAY(same, scratch, pending.count, err);
    PQ_ARENA_ARRAY(pending.rows, scratch, pending.count, err);
    PQ_ARENA_ARRAY(pending.ids, scratch, pending.count, err);
    for (uint32_t i = 0; i < pending.count; i++) pending.rows[i] = i;
    while (pending.count) {
        PQ_TRY(place(table, keys, &pending, err));
        for (size_t i = 0; i < pending.count; i++) ids[pending.rows[i]] = pending.ids[i];
        for (size_t k = 0; k < key_count; k++) kept[k] = pq_column_view(&table->keys.columns[k]);
        if (!pq_keys_match(keys, pending.rows, kept, pending.ids, key_count, pending.count, same))
            break;
        size_t left = 0;
        for (size_t i = 0; i < pending.count; i++) {
            if (same[i]) continue;
            pending.hashes[left] = next_hash(pending.hashes[i]);
            pending.rows[left++] = pending.rows[i];
        }
        pending.count = left;
    }
    return PQ_OK;
}

/* Enters a batch of the keys that were appended directly. */
static pq_status catch_up(pq_key_table *table, pq_arena *scratch, pq_error *err)
{
    pq_batch keys;
    uint64_t *hashes;
    uint32_t *ids, *displaced;
    PQ_TRY(pq_table_batch(&table->keys, table->ids.count, scratch, &keys, err));
    PQ_ARENA_ARRAY(hashes, scratch, keys.count, err);
    PQ_ARENA_ARRAY(ids, scratch, keys.count, err);
    PQ_ARENA_ARRAY(displaced, scratch, keys.count, err);
    pq_keys_hash(keys.columns, table->keys.schema->field_count, keys.count, hashes);
    if (keys.columns[0].validity) table->exact = false;
    for (size_t i = 0; i < keys.count; i++) ids[i] = (uint32_t)(table->ids.count + i);
    for (size_t count = keys.count, left = 0; count; count = left, left = 0) {
        PQ_TRY(pq_hash_map_exchange(&table->ids, hashes, ids, count, displaced, err));
        for (size_t i = 0; i < count; i++) {
            if (displaced[i] == PQ_NO_ROW) continue;
            hashes[left] = next_hash(hashes[i]);
            ids[left++] = displaced[i];
        }
    }
    return PQ_OK;
}

pq_status pq_key_table_intern(pq_key_table *table, const pq_vector *keys, size_t count,
                              pq_arena *scratch, uint32_t *ids, pq_error *err)
{
    size_t key_count = table->keys.schema->field_count;
    pq_arena_mark mark = pq_arena_save(scratch);
    for (; table->ids.count < table->keys.count; pq_arena_restore(scratch, mark))
        PQ_TRY(catch_up(table, scratch, err));
    pending_rows pending = {.ids = ids, .count = count};
    PQ_ARENA_ARRAY(pending.hashes, scratch, count, err);
    PQ_ARENA_ARRAY(pending.fresh, scratch, count + 1, err);
    pq_keys_hash(keys, key_count, count, pending.hashes);
    /* NULL shares its hash with one number. */
    if (key_count && keys[0].validity) table->exact = false;
    PQ_TRY(table->exact ? place(table, keys, &pending, err)
                        : place_and_confirm(table, keys, pending, scratch, ids, err));
    pq_arena_restore(scratch, mark);
    return PQ_OK;
}
