#include "plan/row_set.h"

#include "vector/mask.h"

bool pq_rows_is_empty(const uint64_t *mask, size_t count)
{
    for (size_t i = 0; i < pq_bit_words(count); i++)
        if (mask[i]) return false;
    return true;
}

bool pq_rows_is_subset(const uint64_t *part, const uint64_t *whole, size_t count)
{
    for (size_t i = 0; part != whole && i < pq_bit_words(count); i++)
        if (part[i] & ~whole[i]) return false;
    return true;
}

pq_status pq_rows_full(size_t count, pq_arena *arena, const uint64_t **mask, pq_error *err)
{
    uint64_t *bits;
    PQ_ARENA_NEW(bits, arena, pq_bit_words(count), err);
    pq_bits_fill(bits, 0, count, true);
    *mask = bits;
    return PQ_OK;
}

pq_status pq_rows_copy(const uint64_t *mask, size_t count, pq_arena *arena, uint64_t **copy,
                       pq_error *err)
{
    PQ_ARENA_ARRAY(*copy, arena, pq_bit_words(count), err);
    memcpy(*copy, mask, pq_bit_words(count) * sizeof *mask);
    return PQ_OK;
}

pq_status pq_rows_minus(const uint64_t *mask, const uint64_t *removed, size_t count,
                        pq_arena *arena, const uint64_t **rest, pq_error *err)
{
    uint64_t *bits;
    PQ_ARENA_ARRAY(bits, arena, pq_bit_words(count), err);
    for (size_t i = 0; i < pq_bit_words(count); i++) bits[i] = mask[i] & ~removed[i];
    *rest = bits;
    return PQ_OK;
}

pq_status pq_rows_valid(const uint64_t *mask, const pq_vector *vector, size_t count,
                        pq_arena *arena, const uint64_t **valid, pq_error *err)
{
    bool is_constant = vector->form == PQ_CONSTANT;
    *valid = mask;
    if (!vector->validity || (is_constant && !pq_vector_is_null(vector, 0))) return PQ_OK;
    uint64_t *bits;
    PQ_ARENA_ARRAY(bits, arena, pq_bit_words(count), err);
    for (size_t i = 0; i < pq_bit_words(count); i++)
        bits[i] = is_constant ? 0 : mask[i] & vector->validity[i];
    *valid = bits;
    return PQ_OK;
}

pq_status pq_rows_where(const uint64_t *mask, const pq_vector *vector, bool value, size_t count,
                        pq_arena *arena, const uint64_t **matching, pq_error *err)
{
    pq_vector flat;
    uint64_t *bits;
    PQ_TRY(pq_rows_valid(mask, vector, count, arena, &mask, err));
    PQ_TRY(pq_vector_flatten(vector, count, arena, &flat, err));
    PQ_ARENA_ARRAY(bits, arena, pq_bit_words(count), err);
    pq_mask_to_bits(flat.values, count, bits);
    for (size_t i = 0; i < pq_bit_words(count); i++)
        bits[i] = mask[i] & (value ? bits[i] : ~bits[i]);
    *matching = bits;
    return PQ_OK;
}

pq_status pq_rows_to_vector(const uint64_t *mask, bool value, size_t count, pq_arena *arena,
                            pq_vector *vector, pq_error *err)
{
    uint8_t *bytes;
    PQ_ARENA_ARRAY(bytes, arena, count, err);
    pq_mask_from_bits(mask, count, bytes);
    for (size_t i = 0; !value && i < count; i++) bytes[i] ^= 1;
    *vector = (pq_vector){.type = pq_type_of(PQ_TYPE_BOOLEAN), .values = bytes};
    return PQ_OK;
}

pq_status pq_rows_to_selection(const uint64_t *mask, size_t count, pq_arena *arena,
                               pq_selection *selection, pq_error *err)
{
    *selection = (pq_selection){.count = pq_bits_count(mask, 0, count)};
    if (selection->count == count) return PQ_OK;
    uint32_t *rows;
    PQ_ARENA_ARRAY(rows, arena, selection->count, err);
    selection->rows = rows;
    PQ_EACH_ROW(row, mask, count) *rows++ = (uint32_t)row;
    return PQ_OK;
}
