#include "format/bit_unpack.h"

#include "base/cpu.h"
#include "base/memory.h"

#if PQ_X86
#include <immintrin.h>
#endif

/* A number that starts anywhere in a byte lies within four bytes up to this width. The kernels
 * shuffle those bytes into each lane, then shift and mask. Eight numbers take a whole number of
 * bytes, so one shuffle and one set of shifts serve the whole run. */
enum { WIDEST_IN_LANE = 25 };

enum { SUMMED_AT_ONCE = 256 };

static void unpack_portable(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                            uint32_t *numbers)
{
    enum { WIDEST_FOUR_IN_A_LOAD = 14 };
    size_t done = 0;
    if (width <= WIDEST_FOUR_IN_A_LOAD) {
        uint64_t mask = ((uint64_t)1 << width) - 1;
        for (uint64_t bit = first * width; done + 4 <= count;
             done += 4, bit += (uint64_t)4 * width) {
            uint64_t low = pq_load64(packed + bit / 8) >> bit % 8, high = low >> 2 * width;
            pq_store64(numbers + done, (low & mask) | (low << (32 - width) & mask << 32));
            pq_store64(numbers + done + 2, (high & mask) | (high << (32 - width) & mask << 32));
        }
    }
#pragma GCC unroll 4
    for (; done < count; done++) numbers[done] = pq_unpack_one(packed, width, first + done);
}

#if PQ_X86
typedef struct {
    __m512i shuffle, shifts, mask;
    const uint8_t *packed;
    size_t stride;
} sixteens;

#define LANES _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)

PQ_TARGET_AVX512 PQ_INLINE sixteens sixteens_of(const uint8_t *packed, unsigned width,
                                                uint64_t first)
{
    __m512i starts = _mm512_add_epi32(_mm512_mullo_epi16(LANES, _mm512_set1_epi32((int)width)),
                                      _mm512_set1_epi32((int)(first * width % 8)));
    __m512i bytes = _mm512_mullo_epi32(_mm512_srli_epi32(starts, 3), _mm512_set1_epi32(0x01010101));
    return (sixteens){.shuffle = _mm512_add_epi32(bytes, _mm512_set1_epi32(0x03020100)),
                      .shifts = _mm512_and_si512(starts, _mm512_set1_epi32(7)),
                      .mask = _mm512_set1_epi32((1 << width) - 1),
                      .packed = packed + first * width / 8,
                      .stride = 2 * (size_t)width};
}

PQ_TARGET_AVX512 PQ_INLINE __m512i next_sixteen(sixteens *run)
{
    __m512i bytes = _mm512_permutexvar_epi8(run->shuffle, _mm512_loadu_si512(run->packed));
    run->packed += run->stride;
    return _mm512_and_si512(_mm512_srlv_epi32(bytes, run->shifts), run->mask);
}

PQ_TARGET_AVX512 static void unpack_avx512(const uint8_t *packed, unsigned width, uint64_t first,
                                           size_t count, uint32_t *numbers)
{
    sixteens run = sixteens_of(packed, width, first);
    size_t i = 0;
    for (; i + 16 <= count; i += 16) _mm512_storeu_si512(numbers + i, next_sixteen(&run));
    if (i < count)
        _mm512_mask_storeu_epi32(numbers + i, (__mmask16)((1U << (count - i)) - 1),
                                 next_sixteen(&run));
}

/* Sixteen narrow numbers add up within 32 bits, so only the steps need 64. */
PQ_TARGET_AVX512 static void sum_avx512(const uint8_t *packed, unsigned width, uint64_t first,
                                        size_t count, pq_running_sum *sum, uint8_t *sums)
{
    sixteens run = sixteens_of(packed, width, first);
    uint64_t total = sum->total, step = sum->step;
    __m512i zero = _mm512_setzero_si512();
    __m512i steps = sum->size == 4 ? _mm512_mullo_epi32(LANES, _mm512_set1_epi32((int)step))
                                   : _mm512_mullo_epi64(_mm512_setr_epi64(0, 1, 2, 3, 4, 5, 6, 7),
                                                        _mm512_set1_epi64((long long)step));
    for (size_t i = 0, size = sum->size; i < count; i += 16, sums += 16 * size) {
        __m512i part = next_sixteen(&run);
        part = _mm512_add_epi32(part, _mm512_alignr_epi32(part, zero, 15));
        part = _mm512_add_epi32(part, _mm512_alignr_epi32(part, zero, 14));
        part = _mm512_add_epi32(part, _mm512_alignr_epi32(part, zero, 12));
        part = _mm512_add_epi32(part, _mm512_alignr_epi32(part, zero, 8));
        __m256i halves[] = {_mm512_castsi512_si256(part), _mm512_extracti64x4_epi64(part, 1)};
        if (size == 4)
            _mm512_storeu_si512(sums, _mm512_add_epi32(_mm512_add_epi32(part, steps),
                                                       _mm512_set1_epi32((int)(total + step))));
        for (size_t half = 0; size == 8 && half < 2; half++) {
            uint64_t before = total + (1 + 8 * half) * step;
            __m512i start = _mm512_set1_epi64((long long)before);
            _mm512_storeu_si512(
                sums + 64 * half,
                _mm512_add_epi64(_mm512_add_epi64(_mm512_cvtepu32_epi64(halves[half]), steps),
                                 start));
        }
        total += 16 * step + (uint32_t)_mm256_extract_epi32(halves[1], 7);
    }
    sum->total = total;
}

PQ_TARGET_AVX2 static void unpack_avx2(const uint8_t *packed, unsigned width, uint64_t first,
                                       size_t count, uint32_t *numbers)
{
    /* Bytes cannot cross a register's halves, so each half is loaded from its own place. */
    int low_bit = (int)(first * width % 8), high_bit = low_bit + 4 * (int)width;
    __m256i starts =
        _mm256_add_epi32(_mm256_mullo_epi16(_mm256_setr_epi32(0, 1, 2, 3, 0, 1, 2, 3),
                                            _mm256_set1_epi32((int)width)),
                         _mm256_setr_m128i(_mm_set1_epi32(low_bit), _mm_set1_epi32(high_bit % 8)));
    __m256i shuffle = _mm256_add_epi32(
        _mm256_mullo_epi32(_mm256_srli_epi32(starts, 3), _mm256_set1_epi32(0x01010101)),
        _mm256_set1_epi32(0x03020100));
    __m256i shifts = _mm256_and_si256(starts, _mm256_set1_epi32(7));
    __m256i mask = _mm256_set1_epi32((1 << width) - 1);
    const uint8_t *from = packed + first * width / 8;
    size_t i = 0;
    for (; i + 8 <= count; i += 8, from += width) {
        __m256i bytes = _mm256_shuffle_epi8(
            _mm256_loadu2_m128i((const __m128i *)(from + high_bit / 8), (const __m128i *)from),
            shuffle);
        _mm256_storeu_si256((__m256i *)(numbers + i),
                            _mm256_and_si256(_mm256_srlv_epi32(bytes, shifts), mask));
    }
    unpack_portable(packed, width, first + i, count - i, numbers + i);
}
#endif

void pq_unpack32(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                 uint32_t *numbers)
{
#if PQ_X86
    pq_cpu level = width <= WIDEST_IN_LANE ? pq_cpu_level() : PQ_CPU_PORTABLE;
    if (level != PQ_CPU_PORTABLE) {
        (level == PQ_CPU_AVX512 ? unpack_avx512 : unpack_avx2)(packed, width, first, count,
                                                               numbers);
        return;
    }
#endif
    unpack_portable(packed, width, first, count, numbers);
}

PQ_INLINE void unpack_wide_body(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                                uint64_t *numbers)
{
    uint64_t mask = UINT64_MAX >> (64 - width), bit = first * width;
    if (width <= 57) {
        for (size_t i = 0; i < count; i++, bit += width)
            numbers[i] = (pq_load64(packed + bit / 8) >> (bit % 8)) & mask;
        return;
    }
    for (size_t i = 0; i < count; i++, bit += width) {
        const uint8_t *from = packed + bit / 8;
        numbers[i] =
            (pq_load64(from) >> (bit % 8) | (uint64_t)from[8] << 1 << (63 - bit % 8)) & mask;
    }
}
PQ_VOID_KERNEL(unpack_wide,
               (const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                uint64_t *numbers),
               (packed, width, first, count, numbers))

void pq_unpack64(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                 uint64_t *numbers)
{
    unpack_wide(packed, width, first, count, numbers);
}

static inline void sum_block(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                             pq_running_sum *sum, size_t size, uint8_t *sums)
{
    uint64_t total = sum->total, step = sum->step;
#define ADD_UP(number_type, unpack)                                                                \
    number_type numbers[SUMMED_AT_ONCE];                                                           \
    unpack(packed, width, first, count, numbers);                                                  \
    _Pragma("GCC unroll 8") for (size_t i = 0; i < count; i++)                                     \
    {                                                                                              \
        total += numbers[i] + step;                                                                \
        memcpy(sums + i * size, &total, size);                                                     \
    }
    if (width <= 32) {
        ADD_UP(uint32_t, pq_unpack32)
    } else {
        ADD_UP(uint64_t, pq_unpack64)
    }
    sum->total = total;
}

void pq_unpack_sums(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                    pq_running_sum *sum, void *sums)
{
    size_t done = 0;
#if PQ_X86
    if (width <= WIDEST_IN_LANE && pq_cpu_level() == PQ_CPU_AVX512)
        sum_avx512(packed, width, first, done = count / 16 * 16, sum, sums);
#endif
    for (; done < count; done += SUMMED_AT_ONCE) {
        size_t taken = PQ_MIN(count - done, (size_t)SUMMED_AT_ONCE);
        if (sum->size == 4)
            sum_block(packed, width, first + done, taken, sum, 4, (uint8_t *)sums + 4 * done);
        else
            sum_block(packed, width, first + done, taken, sum, 8, (uint8_t *)sums + 8 * done);
    }
}
