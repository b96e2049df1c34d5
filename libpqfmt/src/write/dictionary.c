#include "write/dictionary.h"

#include "base/cpu.h"
#include "vector/hash.h"

/* What find_or_add gives when the dictionary is full, and an origin before it is first seen. */
#define NO_CODE UINT32_MAX

/* An open-addressed table that is at most half full, and never grows. */
typedef struct {
    uint32_t *slots; /* A code plus one, or 0. */
    size_t mask;
    unsigned shift;
    uint8_t *entries;
    size_t count, most_entries, bytes_left;
} builder;

/* Below, a `width` of 0 stands for strings. */

PQ_INLINE uint64_t hash_item(size_t width, const void *item)
{
    if (width == 0) return pq_hash_string(item);
    uint64_t word = width == 4 ? pq_load32(item) : pq_load64(item);
    if (width == 16) word += pq_hash_int64((int64_t)pq_load64((const uint8_t *)item + 8));
    /* One multiplication spreads a range of integers more evenly than a random hash would. */
    return (word ^ word >> 32) * UINT64_C(0x9E3779B97F4A7C15);
}

PQ_INLINE uint32_t find_or_add(builder *table, size_t width, const void *item)
{
    size_t size = width ? width : sizeof(pq_string);
    size_t slot = hash_item(width, item) >> table->shift;
    for (; table->slots[slot]; slot = (slot + 1) & table->mask) {
        uint32_t code = table->slots[slot] - 1;
        const void *entry = table->entries + code * size;
        if (width ? memcmp(entry, item, width) == 0 : pq_string_equal(entry, item)) return code;
    }
    size_t bytes = width ? 0 : 4 + (size_t)((const pq_string *)item)->size;
    if (table->count == table->most_entries || bytes > table->bytes_left) return NO_CODE;
    table->bytes_left -= bytes;
    memcpy(table->entries + table->count * size, item, size);
    table->slots[slot] = (uint32_t)++table->count;
    return (uint32_t)(table->count - 1);
}

/* These two return the number of entries, or SIZE_MAX. A copy of the table stays in registers. */
PQ_INLINE size_t code_values(builder table, size_t width, const pq_leaf_data *data, uint32_t *codes)
{
    const uint8_t *item = data->values;
    for (size_t i = 0, count = data->value_count; i < count; i++) {
        codes[i] = find_or_add(&table, width, item + i * (width ? width : sizeof(pq_string)));
        if (codes[i] == NO_CODE) return SIZE_MAX;
    }
    return table.count;
}

static size_t code_origins(builder table, const pq_leaf_data *data, uint32_t *known,
                           uint32_t *codes)
{
    const pq_string *strings = data->values;
    memset(known, 0xFF, data->origin_count * sizeof *known);
    for (size_t i = 0; i < data->value_count; i++) {
        uint32_t *code = &known[data->origins[i]];
        if (*code == NO_CODE) {
            *code = find_or_add(&table, 0, &strings[i]);
            if (*code == NO_CODE) return SIZE_MAX;
        }
        codes[i] = *code;
    }
    return table.count;
}

static size_t code_by_storage(builder table, const pq_leaf_data *data, uint32_t *codes)
{
    pq_storage storage = pq_type_storage(data->leaf->type);
    if (storage == PQ_STORAGE_STRING) return code_values(table, 0, data, codes);
    switch (pq_storage_width(storage)) {
    case 4: return code_values(table, 4, data, codes);
    case 8: return code_values(table, 8, data, codes);
    default: return code_values(table, 16, data, codes);
    }
}

pq_status pq_dictionary_build(const pq_leaf_data *data, size_t most_entries, size_t most_bytes,
                              pq_arena *arena, pq_dictionary *dictionary, pq_error *err)
{
    *dictionary = (pq_dictionary){0};
    most_entries = PQ_MIN(most_entries, data->value_count);
    unsigned bits = pq_bit_width(most_entries) + 1;
    builder table = {.mask = ((size_t)1 << bits) - 1,
                     .shift = 64 - bits,
                     .most_entries = most_entries,
                     .bytes_left = most_bytes};
    uint32_t *codes;
    PQ_ARENA_ARRAY(codes, arena, data->value_count, err);
    PQ_ARENA_ARRAY(table.entries, arena, most_entries * pq_type_width(data->leaf->type), err);

    pq_arena_mark mark = pq_arena_save(arena);
    PQ_ARENA_NEW(table.slots, arena, table.mask + 1, err);
    size_t count;
    if (data->origins) {
        uint32_t *known;
        PQ_ARENA_ARRAY(known, arena, data->origin_count, err);
        count = code_origins(table, data, known, codes);
    } else {
        count = code_by_storage(table, data, codes);
    }
    pq_arena_restore(arena, mark);
    if (count != SIZE_MAX) *dictionary = (pq_dictionary){table.entries, codes, count};
    return PQ_OK;
}
