#include "read/assembly.h"

#include "base/cpu.h"
#include "vector/mask.h"

static inline bool starts_slot(int level, int repetition, const pq_entries *entries, size_t index)
{
    return (entries->definition[index] >= level) & (entries->repetition[index] <= repetition);
}

/* Marks the entries that start one of the node's slots, and counts them. */
PQ_INLINE size_t mark_slots_body(const pq_node *node, pq_entries entries, uint8_t *restrict mask)
{
    uint8_t level = (uint8_t)node->slot_level, repetition = (uint8_t)node->slot_repetition;
    uint32_t count = 0;
    for (size_t i = 0; i < entries.count; i++)
        count += mask[i] = starts_slot(level, repetition, &entries, i);
    return count;
}
PQ_KERNEL(size_t, mark_slots, (const pq_node *node, pq_entries entries, uint8_t *mask),
          (node, entries, mask))

/* `starts` lists each slot's first entry, or is NULL if every entry is a slot. */
static pq_status find_validity(const pq_node *node, const pq_entries *entries,
                               const uint32_t *starts, size_t count, uint8_t *mask, pq_arena *arena,
                               const uint64_t **validity, pq_error *err)
{
    const uint8_t *levels = entries->definition;
    if (starts) {
        pq_gather(1, levels, starts, count, mask);
        levels = mask;
    }
    uint8_t defined = (uint8_t)node->defined_level;
    for (size_t i = 0; i < count; i++) mask[i] = levels[i] >= defined;
    if (!memchr(mask, 0, count)) return PQ_OK;
    uint64_t *bits;
    PQ_ARENA_ARRAY(bits, arena, pq_bit_words(count), err);
    pq_mask_to_bits(mask, count, bits);
    *validity = bits;
    return PQ_OK;
}

static pq_status find_spans(const pq_node *node, const pq_entries *entries, const uint32_t *starts,
                            size_t count, uint8_t *mask, pq_arena *arena, pq_vector *vector,
                            pq_error *err)
{
    pq_span *spans;
    uint32_t *before; /* The elements before each entry. */
    PQ_ARENA_ARRAY(spans, arena, count, err);
    pq_arena_mark mark = pq_arena_save(arena);
    PQ_ARENA_ARRAY(before, arena, entries->count, err);
    uint32_t end = (uint32_t)mark_slots(&node->children[0], *entries, mask);
    vector->values = spans;
    vector->entry_count = end;
    for (uint32_t i = 0, sum = 0; i < entries->count; sum += mask[i++]) before[i] = sum;
    for (size_t slot = count; slot--;) {
        uint32_t offset = before[starts ? starts[slot] : slot];
        spans[slot] = (pq_span){offset, end - offset};
        end = offset;
    }
    pq_arena_restore(arena, mark);
    return PQ_OK;
}

pq_status pq_assemble_shape(const pq_node *node, const pq_entries *entries, size_t count,
                            pq_arena *arena, pq_vector *vector, pq_error *err)
{
    uint8_t *mask;
    PQ_ARENA_ARRAY(mask, arena, entries->count, err);
    size_t slots = mark_slots(node, *entries, mask);
    if (slots != count)
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "its levels give %zu values of '%s', but another column's give %zu", slots,
                       node->field->name, count);
    uint32_t *starts = NULL;
    if (count < entries->count) {
        PQ_ARENA_ARRAY(starts, arena, entries->count, err);
        pq_mask_to_rows(mask, entries->count, starts);
    }
    if (node->defined_level > node->slot_level)
        PQ_TRY(find_validity(node, entries, starts, count, mask, arena, &vector->validity, err));
    if (pq_type_storage(node->field->type) != PQ_STORAGE_LIST) return PQ_OK;
    return find_spans(node, entries, starts, count, mask, arena, vector, err);
}
