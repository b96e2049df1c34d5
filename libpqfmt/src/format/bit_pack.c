#include "format/bit_pack.h"

#include "base/cpu.h"

#if PQ_X86
#include <immintrin.h>
#endif

PQ_INLINE uint8_t *pack_portable(const void *values, size_t value_size, size_t count,
                                 unsigned width, uint8_t *out)
{
    uint64_t word = 0;
    unsigned used = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t value =
            value_size == 4 ? ((const uint32_t *)values)[i] : ((const uint64_t *)values)[i];
        word |= value << used;
        if (used + width >= 64) {
            pq_store64(out, word);
            out += 8;
            word = value >> 1 >> (63 - used);
        }
        used = (used + width) % 64;
    }
    pq_store64(out, word);
    return out + used / 8;
}

#if PQ_X86
/* Joins neighbours into pairs, then pairs into fours, one in each half of the register. At an odd
 * width the second four starts in the middle of the byte where the first one ends. */
PQ_TARGET_AVX2 static uint8_t *pack_avx2(const uint32_t *values, size_t count, unsigned width,
                                         uint8_t *out)
{
    const long long pair = 2LL * width, nibble = 4LL * (width % 2), gone = 64;
    const __m256i low_words = _mm256_set1_epi64x(UINT32_MAX), bits = _mm256_set1_epi64x(width);
    const __m256i left = _mm256_setr_epi64x(pair, gone, pair, gone);
    const __m256i right = _mm256_setr_epi64x(gone, 64 - pair, gone, 64 - pair);
    const __m128i up = _mm_set1_epi64x(nibble), carry = _mm_set1_epi64x(64 - nibble);
    const __m128i shared_byte =
        _mm_insert_epi8(_mm_set1_epi8(-1), width % 2 ? (int)width / 2 : -1, 0);

    for (size_t i = 0; i < count; i += 8, out += width) {
        __m256i eight = _mm256_loadu_si256((const __m256i *)(values + i));
        __m256i pairs = _mm256_or_si256(_mm256_and_si256(eight, low_words),
                                        _mm256_sllv_epi64(_mm256_srli_epi64(eight, 32), bits));
        __m256i second = _mm256_unpackhi_epi64(pairs, pairs);
        __m256i fours = _mm256_or_si256(
            _mm256_unpacklo_epi64(pairs, _mm256_setzero_si256()),
            _mm256_or_si256(_mm256_sllv_epi64(second, left), _mm256_srlv_epi64(second, right)));
        __m128i low = _mm256_castsi256_si128(fours), high = _mm256_extracti128_si256(fours, 1);
        high =
            _mm_or_si128(_mm_sllv_epi64(high, up), _mm_srlv_epi64(_mm_slli_si128(high, 8), carry));
        _mm_storeu_si128((__m128i *)out, low);
        _mm_storeu_si128((__m128i *)(out + width / 2),
                         _mm_or_si128(high, _mm_shuffle_epi8(low, shared_byte)));
    }
    return out;
}
#endif

uint8_t *pq_bit_pack32(const uint32_t *values, size_t count, unsigned width, uint8_t *out)
{
    if (!width) return out;
#if PQ_X86
    if (pq_cpu_level() >= PQ_CPU_AVX2) return pack_avx2(values, count, width, out);
#endif
    return pack_portable(values, sizeof *values, count, width, out);
}

uint8_t *pq_bit_pack64(const uint64_t *values, size_t count, unsigned width, uint8_t *out)
{
    return pack_portable(values, sizeof *values, count, width, out);
}
