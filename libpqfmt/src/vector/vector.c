#include "vector/vector.h"

#include "base/cpu.h"

pq_value pq_vector_get(const pq_vector *vector, size_t row)
{
    if (pq_vector_is_null(vector, row)) return (pq_value){.is_null = true};
    return pq_value_load(pq_type_storage(vector->type), vector->values,
                         pq_vector_slot(vector, row));
}

PQ_INLINE void gather_items(size_t width, const uint8_t *restrict from, const uint32_t *rows,
                            size_t count, uint8_t *restrict to)
{
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) memcpy(to + i * width, from + rows[i] * width, width);
}

void pq_gather(size_t width, const void *from, const uint32_t *rows, size_t count, void *to)
{
    switch (width) {
    case 1: gather_items(1, from, rows, count, to); break;
    case 4: gather_items(4, from, rows, count, to); break;
    case 8: gather_items(8, from, rows, count, to); break;
    case 16: gather_items(16, from, rows, count, to); break;
    default: break;
    }
}

void pq_repeat(size_t width, const void *item, size_t count, void *to)
{
    size_t size = width * count;
    if (!size) return;
    memcpy(to, item, width);
    for (size_t done = width; done < size; done *= 2)
        memcpy((uint8_t *)to + done, to, PQ_MIN(done, size - done));
}

void pq_vector_copy_values(const pq_vector *vector, pq_selection rows, void *to)
{
    enum { ROWS_AT_ONCE = 512 };
    size_t width = pq_type_width(vector->type);
    if (vector->form == PQ_CONSTANT) {
        pq_repeat(width, vector->values, rows.count, to);
    } else if (vector->form == PQ_FLAT) {
        if (rows.rows)
            pq_gather(width, vector->values, rows.rows, rows.count, to);
        else
            memcpy(to, vector->values, rows.count * width);
    } else if (!rows.rows) {
        pq_gather(width, vector->values, vector->codes, rows.count, to);
    } else {
        uint32_t codes[ROWS_AT_ONCE];
        for (size_t done = 0; done < rows.count; done += ROWS_AT_ONCE) {
            size_t count = PQ_MIN(rows.count - done, (size_t)ROWS_AT_ONCE);
            pq_gather(sizeof *codes, vector->codes, rows.rows + done, count, codes);
            pq_gather(width, vector->values, codes, count, (uint8_t *)to + done * width);
        }
    }
}

void pq_gather_bits(const uint64_t *from, const uint32_t *rows, size_t count, uint64_t *to,
                    size_t to_first)
{
    for (size_t done = 0; done < count; done += 64) {
        size_t taken = PQ_MIN(count - done, (size_t)64);
        uint64_t word = 0;
        for (size_t i = 0; i < taken; i++) word |= (uint64_t)pq_bit_get(from, rows[done + i]) << i;
        pq_bits_copy(to, to_first + done, &word, 0, taken);
    }
}

static pq_status nested_nulls(const pq_type *type, size_t count, pq_arena *arena, pq_vector *result,
                              pq_error *err)
{
    uint8_t *zeros;
    pq_vector *children;
    PQ_ARENA_NEW(zeros, arena, PQ_MAX(count * pq_type_width(type), 8 * pq_bit_words(count)), err);
    PQ_ARENA_ARRAY(children, arena, type->field_count, err);
    for (size_t i = 0; i < type->field_count; i++)
        PQ_TRY(nested_nulls(type->fields[i].type, type->id == PQ_TYPE_STRUCT ? count : 0, arena,
                            &children[i], err));
    *result = (pq_vector){
        .type = type, .values = zeros, .validity = (const uint64_t *)zeros, .children = children};
    return PQ_OK;
}

pq_status pq_vector_constant(const pq_type *type, const pq_value *value, size_t count,
                             pq_arena *arena, pq_vector *result, pq_error *err)
{
    static const uint64_t null_bit[1 + PQ_PADDING / 8];
    if (pq_type_is_nested(type)) return nested_nulls(type, count, arena, result, err);
    pq_string *item;
    PQ_ARENA_ARRAY(item, arena, 1, err);
    pq_value_store(pq_type_storage(type), value, item, 0);
    *result = (pq_vector){.type = type,
                          .form = PQ_CONSTANT,
                          .values = item,
                          .validity = value->is_null ? null_bit : NULL};
    return PQ_OK;
}

pq_status pq_vector_flatten(const pq_vector *vector, size_t count, pq_arena *arena,
                            pq_vector *result, pq_error *err)
{
    if (vector->form == PQ_FLAT) {
        *result = *vector;
        return PQ_OK;
    }
    size_t width = pq_type_width(vector->type);
    pq_vector flat = {.type = vector->type};
    uint8_t *values;
    PQ_ARENA_ARRAY(values, arena, count * width, err);
    flat.values = values;
    if (vector->form == PQ_DICTIONARY) {
        pq_gather(width, vector->values, vector->codes, count, values);
        flat.validity = vector->validity;
    } else {
        pq_repeat(width, vector->values, count, values);
        if (pq_vector_is_null(vector, 0))
            PQ_ARENA_NEW(flat.validity, arena, pq_bit_words(count), err);
    }
    *result = flat;
    return PQ_OK;
}

pq_status pq_vector_take(const pq_vector *vector, const uint32_t *rows, size_t count,
                         pq_arena *arena, pq_vector *result, pq_error *err)
{
    pq_vector taken = *vector;
    if (vector->form == PQ_DICTIONARY) {
        uint32_t *codes;
        PQ_ARENA_ARRAY(codes, arena, count, err);
        pq_gather(sizeof *codes, vector->codes, rows, count, codes);
        taken.codes = codes;
    } else if (vector->type->id == PQ_TYPE_STRUCT) {
        pq_vector *children;
        PQ_ARENA_ARRAY(children, arena, vector->type->field_count, err);
        for (size_t i = 0; i < vector->type->field_count; i++)
            PQ_TRY(pq_vector_take(&vector->children[i], rows, count, arena, &children[i], err));
        taken.children = children;
    } else if (vector->form == PQ_FLAT) {
        size_t width = pq_type_width(vector->type);
        uint8_t *values;
        PQ_ARENA_ARRAY(values, arena, count * width, err);
        pq_gather(width, vector->values, rows, count, values);
        taken.values = values;
    }
    if (vector->validity && vector->form != PQ_CONSTANT) {
        uint64_t *validity;
        PQ_ARENA_NEW(validity, arena, pq_bit_words(count), err);
        pq_gather_bits(vector->validity, rows, count, validity, 0);
        taken.validity = validity;
    }
    *result = taken;
    return PQ_OK;
}

pq_status pq_vector_slice(const pq_vector *vector, size_t first, size_t count, pq_arena *arena,
                          pq_vector *result, pq_error *err)
{
    pq_vector slice = *vector;
    if (vector->form == PQ_CONSTANT || first == 0) {
        *result = slice;
        return PQ_OK;
    }
    if (vector->form == PQ_DICTIONARY) {
        slice.codes += first;
    } else if (vector->type->id == PQ_TYPE_STRUCT) {
        pq_vector *children;
        PQ_ARENA_ARRAY(children, arena, vector->type->field_count, err);
        for (size_t i = 0; i < vector->type->field_count; i++)
            PQ_TRY(pq_vector_slice(&vector->children[i], first, count, arena, &children[i], err));
        slice.children = children;
    } else {
        slice.values = (const uint8_t *)vector->values + first * pq_type_width(vector->type);
    }
    if (vector->validity && first % 64 == 0) {
        slice.validity += first / 64;
    } else if (vector->validity) {
        uint64_t *validity;
        PQ_ARENA_NEW(validity, arena, pq_bit_words(count), err);
        pq_bits_copy(validity, 0, vector->validity, first, count);
        slice.validity = validity;
    }
    *result = slice;
    return PQ_OK;
}

uint64_t pq_dictionary_id_new(void)
{
    static _Atomic uint64_t last;
    return ++last;
}
