#include "vector/mask.h"

#include "base/cpu.h"
#include "base/memory.h"

#if PQ_X86
#include <immintrin.h>
#endif

#define EACH_BYTE UINT64_C(0x0101010101010101)

/* The product gathers the low bit of each of eight bytes in its top byte. */
static inline uint8_t pack_eight(const uint8_t *mask)
{
    return (uint8_t)((pq_load64(mask) * UINT64_C(0x0102040810204080)) >> 56);
}

static inline uint64_t unpack_eight(uint8_t bits)
{
    uint64_t own_bit = (bits * EACH_BYTE) & UINT64_C(0x8040201008040201);
    return ((own_bit + 0x7F * EACH_BYTE) >> 7) & EACH_BYTE;
}

/* Up to 64 rows. */
static inline uint64_t pack_word(const uint8_t *mask, size_t count)
{
    uint64_t word = 0;
    size_t i = 0;
#if PQ_X86
    for (; i + 16 <= count; i += 16) {
        __m128i signs = _mm_slli_epi16(_mm_loadu_si128((const __m128i *)(mask + i)), 7);
        word |= (uint64_t)_mm_movemask_epi8(signs) << i;
    }
#endif
    for (; i + 8 <= count; i += 8) word |= (uint64_t)pack_eight(mask + i) << i;
    for (; i < count; i++) word |= (uint64_t)mask[i] << i;
    return word;
}

#if PQ_X86
/* These two return the words done. */
PQ_TARGET_AVX512 static size_t pack_words(const uint8_t *mask, size_t words, uint64_t *bits)
{
    for (size_t i = 0; i < words; i++)
        bits[i] = _mm512_test_epi8_mask(_mm512_loadu_si512(mask + 64 * i), _mm512_set1_epi8(1));
    return words;
}

PQ_TARGET_AVX512 static size_t unpack_words(const uint64_t *bits, size_t words, uint8_t *mask)
{
    for (size_t i = 0; i < words; i++)
        _mm512_storeu_si512(mask + 64 * i, _mm512_maskz_set1_epi8(bits[i], 1));
    return words;
}
#endif

void pq_mask_to_bits(const uint8_t *mask, size_t count, uint64_t *bits)
{
    size_t done = 0;
#if PQ_X86
    if (pq_cpu_level() == PQ_CPU_AVX512) done = pack_words(mask, count / 64, bits);
#endif
    for (size_t i = done; i < count / 64; i++) bits[i] = pack_word(mask + 64 * i, 64);
    if (count % 64) bits[count / 64] = pack_word(mask + count / 64 * 64, count % 64);
}

void pq_mask_from_bits(const uint64_t *bits, size_t count, uint8_t *mask)
{
    const uint8_t *bytes = (const uint8_t *)bits;
    size_t done = 0;
#if PQ_X86
    if (pq_cpu_level() == PQ_CPU_AVX512) done = unpack_words(bits, count / 64, mask);
#endif
    for (size_t i = 8 * done; i < count / 8; i++) pq_store64(mask + 8 * i, unpack_eight(bytes[i]));
    for (size_t i = count / 8 * 8; i < count; i++) mask[i] = pq_bit_get(bits, i);
}

void pq_mask_set_nulls(const uint64_t *validity, size_t count, bool value, uint8_t *mask)
{
    const uint8_t *bytes = (const uint8_t *)validity;
    uint64_t fill = value ? EACH_BYTE : 0;
    for (size_t i = 0; i < count / 8; i++) {
        uint64_t valid = unpack_eight(bytes[i]);
        pq_store64(mask + 8 * i, (pq_load64(mask + 8 * i) & valid) | (fill & ~valid));
    }
    for (size_t i = count / 8 * 8; i < count; i++)
        if (!pq_bit_get(validity, i)) mask[i] = value;
}

/* Goes on from row `first`, with `found` rows written. */
PQ_INLINE size_t list_rows_body(const uint8_t *mask, size_t first, size_t count, uint32_t *rows,
                                size_t found)
{
    for (; first < count; first += 64) {
        uint64_t word = count - first >= 64 ? pack_word(mask + first, 64)
                                            : pack_word(mask + first, count - first);
        for (; word; word &= word - 1) rows[found++] = (uint32_t)first + __builtin_ctzll(word);
    }
    return found;
}
PQ_KERNEL(size_t, list_rows,
          (const uint8_t *mask, size_t first, size_t count, uint32_t *rows, size_t found),
          (mask, first, count, rows, found))

#if PQ_X86
PQ_TARGET_AVX512 static size_t compress_rows(const uint8_t *mask, size_t count, uint32_t *rows)
{
    __m512i lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15);
    size_t found = 0, first = 0;
    for (; first + 64 <= count; first += 64) {
        __m512i bytes = _mm512_loadu_si512(mask + first);
        uint64_t word = _mm512_test_epi8_mask(bytes, bytes);
        /* Whole registers are stored, but never past the rows that have been looked at. */
        for (size_t part = 0; part < 64; part += 16) {
            __mmask16 chosen = (__mmask16)(word >> part);
            __m512i numbers = _mm512_add_epi32(lanes, _mm512_set1_epi32((int)(first + part)));
            _mm512_storeu_si512(rows + found, _mm512_maskz_compress_epi32(chosen, numbers));
            found += (size_t)__builtin_popcount(chosen);
        }
    }
    return list_rows_body(mask, first, count, rows, found);
}
#endif

size_t pq_mask_to_rows(const uint8_t *mask, size_t count, uint32_t *rows)
{
#if PQ_X86
    if (pq_cpu_level() == PQ_CPU_AVX512) return compress_rows(mask, count, rows);
#endif
    return list_rows(mask, 0, count, rows, 0);
}
