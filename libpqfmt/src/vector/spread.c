/* Puts NULLs among values. */
#include "base/cpu.h"
#include "vector/vector.h"

#if PQ_X86
#include <immintrin.h>
#endif

/* A NULL row gets a copy of the next value, or zeros: both are safe to follow. */
PQ_INLINE void spread_items(size_t width, const uint8_t *restrict from, const uint64_t *validity,
                            size_t count, uint8_t *restrict to)
{
    size_t end = count;
    while (end && !pq_bit_get(validity, end - 1)) end--;
    for (size_t first = 0, next = 0; first < end; first += 64) {
        uint64_t word = validity[first / 64];
        size_t last = PQ_MIN(first + 64, end);
#pragma GCC unroll 4
        for (size_t row = first; row < last; row++, word >>= 1) {
            memcpy(to + row * width, from + next * width, width);
            next += word & 1;
        }
    }
    memset(to + end * width, 0, (count - end) * width);
}

#if PQ_X86
/* For items of 4 or 8 bytes; a NULL row gets zeros. Returns the rows done, a multiple of 64. */
PQ_TARGET_AVX512 static size_t expand_items(size_t width, const uint8_t **from,
                                            const uint64_t *validity, size_t count, uint8_t *to)
{
    const uint8_t *next = *from, *bytes = (const uint8_t *)validity;
    size_t rows = count / 64 * 64;
    for (size_t row = 0; width == 4 && row < rows; row += 16) {
        __mmask16 present = (__mmask16)(bytes[row / 8] | bytes[row / 8 + 1] << 8);
        _mm512_storeu_si512(to + 4 * row,
                            _mm512_maskz_expand_epi32(present, _mm512_loadu_si512(next)));
        next += 4 * (size_t)__builtin_popcount(present);
    }
    for (size_t row = 0; width == 8 && row < rows; row += 8) {
        __mmask8 present = bytes[row / 8];
        _mm512_storeu_si512(to + 8 * row,
                            _mm512_maskz_expand_epi64(present, _mm512_loadu_si512(next)));
        next += 8 * (size_t)__builtin_popcount(present);
    }
    *from = next;
    return rows;
}
#endif

static void spread(size_t width, const uint8_t *from, const uint64_t *validity, size_t count,
                   uint8_t *to)
{
#if PQ_X86
    if ((width == 4 || width == 8) && pq_cpu_level() == PQ_CPU_AVX512) {
        size_t done = expand_items(width, &from, validity, count, to);
        validity += done / 64;
        count -= done;
        to += done * width;
    }
#endif
    switch (width) {
    case 1: spread_items(1, from, validity, count, to); break;
    case 4: spread_items(4, from, validity, count, to); break;
    case 8: spread_items(8, from, validity, count, to); break;
    default: spread_items(16, from, validity, count, to); break;
    }
}

pq_status pq_vector_spread(const pq_vector *vector, size_t value_count, const uint64_t *validity,
                           size_t count, pq_arena *arena, pq_vector *result, pq_error *err)
{
    if (value_count == count) {
        *result = *vector;
        return PQ_OK;
    }
    bool is_coded = vector->form == PQ_DICTIONARY && value_count;
    size_t width = is_coded ? sizeof *vector->codes : pq_type_width(vector->type);
    const void *from = is_coded ? vector->codes : vector->values;
    void *to = pq_arena_alloc(arena, count, width, err);
    if (!to) return PQ_NO_MEMORY;
    spread(width, from, validity, count, to);
    *result = is_coded ? *vector : (pq_vector){.type = vector->type, .values = to};
    if (is_coded) result->codes = to;
    result->validity = validity;
    return PQ_OK;
}

pq_status pq_vector_add_nulls(pq_vector *vector, const uint64_t *present, size_t count,
                              pq_arena *arena, pq_error *err)
{
    uint64_t *validity;
    PQ_ARENA_ARRAY(validity, arena, pq_bit_words(count), err);
    for (size_t i = 0; i < pq_bit_words(count); i++)
        validity[i] = present[i] & (vector->validity ? vector->validity[i] : UINT64_MAX);
    vector->validity = validity;
    if (vector->type->id != PQ_TYPE_STRUCT) return PQ_OK;
    pq_vector *children;
    PQ_ARENA_ARRAY(children, arena, vector->type->field_count, err);
    for (size_t i = 0; i < vector->type->field_count; i++) {
        PQ_TRY(pq_vector_flatten(&vector->children[i], count, arena, &children[i], err));
        PQ_TRY(pq_vector_add_nulls(&children[i], present, count, arena, err));
    }
    vector->children = children;
    return PQ_OK;
}
