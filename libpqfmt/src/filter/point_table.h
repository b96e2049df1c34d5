/* A small hash set of keys, whose capacity is known beforehand. */
#ifndef PQ_FILTER_POINT_TABLE_H
#define PQ_FILTER_POINT_TABLE_H

#include "filter/key_set.h"

typedef struct {
    pq_key *keys; /* In the order added. Strings are borrowed. */
    size_t count;
    uint32_t *slots; /* A key's index plus one, or 0. */
    size_t slot_mask;
    bool is_text;
} pq_point_table;

static inline pq_status pq_point_table_init(pq_point_table *table, pq_arena *arena, bool is_text,
                                            size_t capacity, pq_error *err)
{
    size_t slot_count = (size_t)2 << pq_bit_width(capacity);
    *table = (pq_point_table){.slot_mask = slot_count - 1, .is_text = is_text};
    PQ_ARENA_ARRAY(table->keys, arena, capacity, err);
    PQ_ARENA_NEW(table->slots, arena, slot_count, err);
    return PQ_OK;
}

/* The key's slot, or the empty one where it belongs. `hash` is from vector/hash.h. */
static inline uint32_t *pq_point_table_find(const pq_point_table *table, const pq_key *key,
                                            uint64_t hash)
{
    for (;; hash++) {
        uint32_t *slot = &table->slots[hash & table->slot_mask];
        if (!*slot) return slot;
        const pq_key *known = &table->keys[*slot - 1];
        if (table->is_text ? pq_string_equal(&known->string, &key->string)
                           : known->integer == key->integer)
            return slot;
    }
}

static inline void pq_point_table_add(pq_point_table *table, const pq_key *key, uint64_t hash)
{
    uint32_t *slot = pq_point_table_find(table, key, hash);
    if (*slot) return;
    table->keys[table->count] = *key;
    *slot = (uint32_t)++table->count;
}

#endif
