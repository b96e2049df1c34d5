/* Finding bytes 16 or 64 at a time, as masks with a bit for each byte. These read past the end of
 * the text, into its padding. */
#ifndef PQ_BASE_BYTE_MASKS_H
#define PQ_BASE_BYTE_MASKS_H

#include "base/bytes.h"
#include "base/cpu.h"

#if PQ_X86
#include <emmintrin.h>
#endif

typedef uint8_t pq_lanes __attribute__((vector_size(16)));

PQ_INLINE pq_lanes pq_lanes_load(const uint8_t *from)
{
    pq_lanes lanes;
    memcpy(&lanes, from, sizeof lanes);
    return lanes;
}

/* The top bit of each lane. */
PQ_INLINE unsigned pq_lanes_mask_portable(pq_lanes lanes)
{
    unsigned mask = 0;
    for (size_t half = 0; half < 2; half++) {
        uint64_t tops =
            pq_load64((const uint8_t *)&lanes + 8 * half) & UINT64_C(0x8080808080808080);
        mask |= (unsigned)(tops * UINT64_C(0x0002040810204081) >> 56) << (8 * half);
    }
    return mask;
}

PQ_INLINE unsigned pq_lanes_mask(pq_lanes lanes)
{
#if PQ_X86
    return (unsigned)_mm_movemask_epi8((__m128i)lanes);
#else
    return pq_lanes_mask_portable(lanes);
#endif
}

PQ_INLINE unsigned pq_match16(const uint8_t *text, uint8_t byte)
{
    return pq_lanes_mask((pq_lanes)(pq_lanes_load(text) == byte));
}

PQ_INLINE uint64_t pq_match64(const uint8_t *text, uint8_t byte)
{
    return (pq_match16(text, byte) | pq_match16(text + 16, byte) << 16) |
           (uint64_t)(pq_match16(text + 32, byte) | pq_match16(text + 48, byte) << 16) << 32;
}

PQ_INLINE uint64_t pq_equal64(const uint8_t *a, const uint8_t *b)
{
    uint64_t mask = 0;
#pragma GCC unroll 4
    for (size_t at = 0; at < 64; at += sizeof(pq_lanes))
        mask |= (uint64_t)pq_lanes_mask((pq_lanes)(pq_lanes_load(a + at) == pq_lanes_load(b + at)))
                << at;
    return mask;
}

PQ_INLINE bool pq_padded_equal(const uint8_t *a, const uint8_t *b, size_t size)
{
    if (size > sizeof(pq_lanes)) return memcmp(a, b, size) == 0;
    return !(pq_lanes_mask((pq_lanes)(pq_lanes_load(a) != pq_lanes_load(b))) & ((1U << size) - 1));
}

/* The bits of the bytes that lie within the text, of which `size` are left. */
PQ_INLINE uint64_t pq_mask_within(size_t size)
{
    return size >= 64 ? UINT64_MAX : ((uint64_t)1 << size) - 1;
}

/* Sets each bit that has an odd number of bits at or below it: from each opening quote to just
 * before its closing one. */
PQ_INLINE uint64_t pq_mask_between(uint64_t quotes)
{
    for (int shift = 1; shift < 64; shift *= 2) quotes ^= quotes << shift;
    return quotes;
}

/* All ones if the last bit is set. */
PQ_INLINE uint64_t pq_mask_carry(uint64_t mask)
{
    return 0 - (mask >> 63);
}

#endif
