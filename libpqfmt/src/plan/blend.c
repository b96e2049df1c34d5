#include "plan/blend.h"

#include "base/cpu.h"

pq_status pq_vector_restrict(pq_vector *vector, const uint64_t *valid, size_t count,
                             pq_arena *arena, pq_error *err)
{
    if (vector->form == PQ_CONSTANT) PQ_TRY(pq_vector_flatten(vector, count, arena, vector, err));
    PQ_TRY(pq_rows_valid(valid, vector, count, arena, &valid, err));
    vector->validity = valid;
    if (vector->type->id != PQ_TYPE_STRUCT) return PQ_OK;
    pq_vector *children;
    PQ_ARENA_ARRAY(children, arena, vector->type->field_count, err);
    for (size_t i = 0; i < vector->type->field_count; i++) {
        children[i] = vector->children[i];
        PQ_TRY(pq_vector_restrict(&children[i], valid, count, arena, err));
    }
    vector->children = children;
    return PQ_OK;
}

/* `first` is a multiple of 64. */
PQ_INLINE void copy_rows(size_t width, const pq_vector_part *part, size_t first, size_t count,
                         uint8_t *to)
{
    const pq_vector vector = part->vector;
    const uint8_t *from = vector.values;
    PQ_EACH_ROW(i, part->mask + first / 64, count - first) {
        memcpy(to + (first + i) * width, from + pq_vector_slot(&vector, first + i) * width, width);
    }
}

/* Blends whole words of rows without branches. `step` is 64 items, or 0 to repeat the first 64. */
/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a type. */
#define SELECT_LOOP(Item)                                                                          \
    PQ_INLINE void select_##Item##_body(const void *from, size_t step, const uint64_t *mask,       \
                                        size_t words, void *to)                                    \
    {                                                                                              \
        for (size_t word = 0; word < words; word++) {                                              \
            const Item *restrict in = (const Item *)from + word * step;                            \
            Item *restrict out = (Item *)to + word * 64;                                           \
            const uint64_t bits = mask[word];                                                      \
            for (uint64_t i = 0; bits && i < 64; i++)                                              \
                out[i] |= in[i] & (Item)(0 - (bits >> i & 1));                                     \
        }                                                                                          \
    }                                                                                              \
    PQ_VOID_KERNEL(select_##Item,                                                                  \
                   (const void *from, size_t step, const uint64_t *mask, size_t words, void *to),  \
                   (from, step, mask, words, to))
/* NOLINTEND(bugprone-macro-parentheses) */

SELECT_LOOP(uint32_t)
SELECT_LOOP(uint64_t)

/* The part's rows of `to` are still zero. */
static void blend_values(size_t width, const pq_vector_part *part, size_t count, uint8_t *to)
{
    enum { ROWS_PER_CHOSEN = 8 }; /* With fewer chosen, visiting just those is faster. */
    const pq_vector *vector = &part->vector;
    size_t done = 0;
    if ((width == 4 || width == 8) && vector->form != PQ_DICTIONARY &&
        ROWS_PER_CHOSEN * pq_bits_count(part->mask, 0, count) > count) {
        uint64_t copies[64];
        bool is_flat = vector->form == PQ_FLAT;
        if (!is_flat) pq_repeat(width, vector->values, 64, copies);
        done = count / 64 * 64;
        (width == 4 ? select_uint32_t : select_uint64_t)(
            is_flat ? vector->values : copies, is_flat ? 64 : 0, part->mask, done / 64, to);
    }
    switch (width) {
    case 1: copy_rows(1, part, done, count, to); break;
    case 4: copy_rows(4, part, done, count, to); break;
    case 8: copy_rows(8, part, done, count, to); break;
    case 16: copy_rows(16, part, done, count, to); break;
    default: break;
    }
}

static pq_status blend_fields(const pq_vector_part *parts, size_t part_count, size_t count,
                              pq_arena *arena, pq_vector *result, pq_error *err)
{
    const pq_type *type = result->type;
    pq_vector *children;
    pq_vector_part *fields;
    PQ_ARENA_ARRAY(children, arena, type->field_count, err);
    PQ_ARENA_ARRAY(fields, arena, part_count, err);
    for (size_t i = 0; i < type->field_count; i++) {
        for (size_t j = 0; j < part_count; j++)
            fields[j] = (pq_vector_part){parts[j].vector.children[i], parts[j].mask};
        PQ_TRY(pq_vector_blend(type->fields[i].type, fields, part_count, count, arena, &children[i],
                               err));
    }
    result->children = children;
    return PQ_OK;
}

/* Gives each row's list a new place among the elements, then blends the elements. */
static pq_status blend_elements(const pq_vector_part *parts, size_t part_count, size_t count,
                                pq_span *spans, pq_arena *arena, pq_vector *result, pq_error *err)
{
    size_t total = 0;
    for (size_t row = 0; row < count; row++) {
        if (pq_vector_is_null(result, row)) spans[row].length = 0;
        total += spans[row].length;
    }
    if (total > UINT32_MAX)
        return PQ_FAIL(err, PQ_LIMIT, "a batch of lists has over 2^32 elements");
    pq_vector_part *elements;
    pq_vector *child;
    PQ_ARENA_ARRAY(elements, arena, part_count, err);
    PQ_ARENA_ARRAY(child, arena, 1, err);
    size_t used = 0;
    uint32_t next = 0;
    for (size_t i = 0; i < part_count; i++) {
        uint32_t *sources;
        uint64_t *mask;
        uint32_t first = next;
        PQ_ARENA_NEW(sources, arena, total, err);
        PQ_ARENA_NEW(mask, arena, pq_bit_words(total), err);
        PQ_EACH_ROW(row, parts[i].mask, count) {
            for (uint32_t j = 0; j < spans[row].length; j++)
                sources[next + j] = spans[row].offset + j;
            spans[row].offset = next;
            next += spans[row].length;
        }
        if (next == first) continue;
        pq_bits_fill(mask, first, next - first, true);
        elements[used].mask = mask;
        PQ_TRY(pq_vector_take(parts[i].vector.children, sources, total, arena,
                              &elements[used++].vector, err));
    }
    result->children = child;
    result->entry_count = next;
    return pq_vector_blend(result->type->fields[0].type, elements, used, total, arena, child, err);
}

pq_status pq_vector_blend(const pq_type *type, const pq_vector_part *parts, size_t part_count,
                          size_t count, pq_arena *arena, pq_vector *result, pq_error *err)
{
    size_t width = pq_type_width(type);
    uint8_t *values;
    uint64_t *validity;
    PQ_ARENA_NEW(values, arena, count * width, err);
    PQ_ARENA_NEW(validity, arena, pq_bit_words(count), err);
    for (size_t i = 0; i < part_count; i++) {
        const uint64_t *valid;
        PQ_TRY(pq_rows_valid(parts[i].mask, &parts[i].vector, count, arena, &valid, err));
        for (size_t j = 0; j < pq_bit_words(count); j++) validity[j] |= valid[j];
        blend_values(width, &parts[i], count, values);
    }
    *result = (pq_vector){.type = type, .values = values};
    if (pq_bits_count(validity, 0, count) < count) result->validity = validity;
    if (!pq_type_is_nested(type)) return PQ_OK;
    if (type->id == PQ_TYPE_STRUCT)
        return blend_fields(parts, part_count, count, arena, result, err);
    return blend_elements(parts, part_count, count, (pq_span *)values, arena, result, err);
}
