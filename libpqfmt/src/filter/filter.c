/* Builds filters from predicates. */
#include <stdlib.h>

#include "filter/leaf.h"

static bool is_text(pq_filter_column column)
{
    return pq_type_storage(column.type) == PQ_STORAGE_STRING;
}

pq_status pq_filter_leaf(pq_arena *arena, pq_filter_column column, pq_key_set values,
                         pq_truth on_null, const pq_filter **filter, pq_error *err)
{
    pq_storage storage = pq_type_storage(column.type);
    pq_key_set_clip(&values, storage);
    pq_filter *leaf;
    PQ_ARENA_ARRAY(leaf, arena, 1, err);
    *leaf = (pq_filter){.column = column, .values = values, .on_null = on_null};
    *filter = leaf;
    return pq_row_test_choose(arena, values, storage, &leaf->test, err);
}

pq_status pq_filter_compare(pq_arena *arena, pq_filter_column column, pq_comparison comparison,
                            const pq_value *value, const pq_filter **filter, pq_error *err)
{
    pq_key key = pq_key_of(pq_type_storage(column.type), value);
    pq_key_set set;
    PQ_TRY(pq_key_set_of_ranges(arena, is_text(column), &key, &key, 1, &set, err));
    /* The cuts are the value and the one after it; each inequality keeps one. */
    if (comparison == PQ_LT || comparison == PQ_GE) set.count = 1;
    if (comparison == PQ_LE || comparison == PQ_GT) {
        set.cuts++;
        set.count--;
    }
    set.starts_inside = comparison == PQ_NE || comparison == PQ_LT || comparison == PQ_LE;
    return pq_filter_leaf(arena, column, set, PQ_IS_UNKNOWN, filter, err);
}

pq_status pq_filter_in(pq_arena *arena, pq_filter_column column, const pq_value *values,
                       size_t count, const pq_filter **filter, pq_error *err)
{
    pq_key *keys;
    PQ_ARENA_ARRAY(keys, arena, count, err);
    for (size_t i = 0; i < count; i++)
        keys[i] = pq_key_of(pq_type_storage(column.type), &values[i]);
    pq_key_set set;
    PQ_TRY(pq_key_set_of_points(arena, is_text(column), keys, count, &set, err));
    return pq_filter_leaf(arena, column, set, PQ_IS_UNKNOWN, filter, err);
}

pq_status pq_filter_starts_with(pq_arena *arena, pq_filter_column column, pq_bytes prefix,
                                const pq_filter **filter, pq_error *err)
{
    pq_key *cuts;
    PQ_ARENA_ARRAY(cuts, arena, 2, err);
    PQ_TRY(pq_arena_copy(arena, prefix, &prefix, err));
    cuts[0].string = pq_string_of(prefix.data, prefix.size);
    /* The range ends where the last byte that can grow does so. */
    while (prefix.size && prefix.data[prefix.size - 1] == 0xFF) prefix.size--;
    if (prefix.size) {
        uint8_t *end;
        PQ_ARENA_ARRAY(end, arena, prefix.size, err);
        memcpy(end, prefix.data, prefix.size);
        end[prefix.size - 1]++;
        cuts[1].string = pq_string_of(end, prefix.size);
    }
    pq_key_set set = {.cuts = cuts, .count = prefix.size ? 2 : 1, .is_text = true};
    return pq_filter_leaf(arena, column, set, PQ_IS_UNKNOWN, filter, err);
}

pq_status pq_filter_is_null(pq_arena *arena, pq_filter_column column, const pq_filter **filter,
                            pq_error *err)
{
    return pq_filter_leaf(arena, column, (pq_key_set){.is_text = is_text(column)}, PQ_IS_TRUE,
                          filter, err);
}

static pq_status branch(pq_arena *arena, pq_filter_kind kind, const pq_filter *const *operands,
                        size_t count, const pq_filter **filter, pq_error *err)
{
    pq_filter *node;
    PQ_ARENA_ARRAY(node, arena, 1, err);
    *node = (pq_filter){.kind = kind, .operands = operands, .operand_count = count};
    *filter = count == 1 ? operands[0] : node;
    return PQ_OK;
}

pq_status pq_filter_not(pq_arena *arena, const pq_filter *operand, const pq_filter **filter,
                        pq_error *err)
{
    if (operand->kind == PQ_FILTER_LEAF) {
        pq_filter *leaf;
        PQ_ARENA_ARRAY(leaf, arena, 1, err);
        *leaf = *operand;
        leaf->values.starts_inside ^= true;
        leaf->test.is_inverted ^= true;
        leaf->on_null = (pq_truth)(PQ_IS_TRUE - leaf->on_null);
        *filter = leaf;
        return PQ_OK;
    }
    const pq_filter **operands;
    PQ_ARENA_ARRAY(operands, arena, operand->operand_count, err);
    for (size_t i = 0; i < operand->operand_count; i++)
        PQ_TRY(pq_filter_not(arena, operand->operands[i], &operands[i], err));
    return branch(arena, operand->kind == PQ_FILTER_AND ? PQ_FILTER_OR : PQ_FILTER_AND, operands,
                  operand->operand_count, filter, err);
}

static int compare_sizes(size_t a, size_t b)
{
    return (a > b) - (a < b);
}

int pq_filter_column_compare(const pq_filter_column *a, const pq_filter_column *b)
{
    if (a->index != b->index) return compare_sizes(a->index, b->index);
    for (size_t i = 0; i < a->depth && i < b->depth; i++)
        if (a->path[i] != b->path[i]) return compare_sizes(a->path[i], b->path[i]);
    return compare_sizes(a->depth, b->depth);
}

/* Leaves by column, then the rest. */
static int compare_operands(const void *left, const void *right)
{
    const pq_filter *a = *(const pq_filter *const *)left, *b = *(const pq_filter *const *)right;
    if (a->kind != PQ_FILTER_LEAF || b->kind != PQ_FILTER_LEAF) return (int)a->kind - (int)b->kind;
    return pq_filter_column_compare(&a->column, &b->column);
}

static pq_status merge_leaves(pq_arena *arena, const pq_filter *const *leaves, size_t count,
                              bool unite, const pq_filter **merged, pq_error *err)
{
    pq_key_set *sets, set;
    PQ_ARENA_ARRAY(sets, arena, count, err);
    pq_truth on_null = leaves[0]->on_null;
    for (size_t i = 0; i < count; i++) {
        sets[i] = leaves[i]->values;
        on_null = unite ? PQ_MAX(on_null, leaves[i]->on_null) : PQ_MIN(on_null, leaves[i]->on_null);
    }
    PQ_TRY(pq_key_set_combine(arena, sets, count, unite, &set, err));
    return pq_filter_leaf(arena, leaves[0]->column, set, on_null, merged, err);
}

static pq_status combine(pq_arena *arena, pq_filter_kind kind, const pq_filter *const *operands,
                         size_t count, const pq_filter **filter, pq_error *err)
{
    size_t total = 0, kept = 0;
    for (size_t i = 0; i < count; i++)
        total += operands[i]->kind == kind ? operands[i]->operand_count : 1;
    const pq_filter **all;
    PQ_ARENA_ARRAY(all, arena, total, err);
    for (size_t i = 0, next = 0; i < count; i++) {
        if (operands[i]->kind != kind) all[next++] = operands[i];
        for (size_t j = 0; operands[i]->kind == kind && j < operands[i]->operand_count; j++)
            all[next++] = operands[i]->operands[j];
    }
    qsort(all, total, sizeof(const pq_filter *), compare_operands);
    for (size_t first = 0, end; first < total; first = end) {
        const pq_filter *operand = all[first];
        end = first + 1;
        while (operand->kind == PQ_FILTER_LEAF && end < total &&
               compare_operands(&all[first], &all[end]) == 0)
            end++;
        if (end - first > 1)
            PQ_TRY(
                merge_leaves(arena, all + first, end - first, kind == PQ_FILTER_OR, &operand, err));
        all[kept++] = operand;
    }
    return branch(arena, kind, all, kept, filter, err);
}

pq_status pq_filter_and(pq_arena *arena, const pq_filter *const *operands, size_t count,
                        const pq_filter **filter, pq_error *err)
{
    return combine(arena, PQ_FILTER_AND, operands, count, filter, err);
}

pq_status pq_filter_or(pq_arena *arena, const pq_filter *const *operands, size_t count,
                       const pq_filter **filter, pq_error *err)
{
    return combine(arena, PQ_FILTER_OR, operands, count, filter, err);
}

bool pq_filter_is_exact(const pq_filter *filter)
{
    return filter->test.kind != PQ_TEST_BLOOM;
}

const char *pq_filter_kind_name(const pq_filter *filter)
{
    if (filter->kind != PQ_FILTER_LEAF) return filter->kind == PQ_FILTER_AND ? "and" : "or";
    switch (filter->test.kind) {
    case PQ_TEST_CONSTANT:
        return filter->test.is_inverted || filter->on_null == PQ_IS_TRUE ? "range" : "empty";
    case PQ_TEST_BITMAP: return "bitmap";
    case PQ_TEST_POINTS: return "set";
    case PQ_TEST_BLOOM: return "bloom";
    default: return "range";
    }
}
