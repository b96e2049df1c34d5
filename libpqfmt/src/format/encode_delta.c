/* DELTA_BINARY_PACKED. Arithmetic wraps, as the specification asks. */
#include "base/cpu.h"
#include "format/bit_pack.h"
#include "format/encode.h"

enum { BLOCK = 256, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS };

PQ_INLINE uint8_t *pack_int32(const uint32_t *deltas, unsigned width, uint8_t *out)
{
    return pq_bit_pack32(deltas, MINIBLOCK, width, out);
}

PQ_INLINE uint8_t *pack_int64(const uint64_t *deltas, unsigned width, uint8_t *out)
{
    if (width > 32) return pq_bit_pack64(deltas, MINIBLOCK, width, out);
    uint32_t narrow[MINIBLOCK];
    for (size_t i = 0; i < MINIBLOCK; i++) narrow[i] = (uint32_t)deltas[i];
    return pack_int32(narrow, width, out);
}

/* Defines put_blocks_int32 and put_blocks_int64, which write the deltas of values[1] on. */
#define DEFINE_PUT_BLOCKS(bits)                                                                    \
    PQ_INLINE uint8_t *put_blocks_int##bits##_body(const uint##bits##_t *values, size_t count,     \
                                                   uint8_t *out)                                   \
    {                                                                                              \
        for (size_t first = 1; first < count; first += BLOCK) {                                    \
            size_t taken = PQ_MIN(count - first, (size_t)BLOCK);                                   \
            _Alignas(64) uint##bits##_t deltas[BLOCK];                                             \
            int##bits##_t least = INT##bits##_MAX;                                                 \
            for (size_t i = 0; i < taken; i++) {                                                   \
                deltas[i] = values[first + i] - values[first + i - 1];                             \
                least = PQ_MIN(least, (int##bits##_t)deltas[i]);                                   \
            }                                                                                      \
            for (size_t i = taken; i < BLOCK; i++) deltas[i] = (uint##bits##_t)least;              \
                                                                                                   \
            uint8_t *widths = pq_varint_put(out, pq_zigzag_encode(least));                         \
            out = widths + MINIBLOCKS;                                                             \
            for (size_t m = 0; m < MINIBLOCKS; m++) {                                              \
                uint##bits##_t *miniblock = deltas + m * MINIBLOCK, used = 0;                      \
                for (size_t i = 0; i < MINIBLOCK; i++)                                             \
                    used |= miniblock[i] -= (uint##bits##_t)least;                                 \
                widths[m] = (uint8_t)pq_bit_width(used);                                           \
                out = pack_int##bits(miniblock, widths[m], out);                                   \
            }                                                                                      \
        }                                                                                          \
        return out;                                                                                \
    }                                                                                              \
    PQ_KERNEL(uint8_t *, put_blocks_int##bits,                                                     \
              (const uint##bits##_t *values, size_t count, uint8_t *out), (values, count, out))

DEFINE_PUT_BLOCKS(32)
DEFINE_PUT_BLOCKS(64)

pq_status pq_encode_delta(const void *values, size_t width, size_t count, pq_buffer *out,
                          pq_error *err)
{
    enum { VARINT = 10 };
    size_t block_room = VARINT + MINIBLOCKS + BLOCK * width;
    PQ_TRY(pq_buffer_reserve(out, 4 * (size_t)VARINT + (count / BLOCK + 1) * block_room, err));

    int64_t first = 0;
    if (count) first = width == 4 ? *(const int32_t *)values : *(const int64_t *)values;
    uint8_t *to = pq_varint_put(out->data + out->size, BLOCK);
    to = pq_varint_put(to, MINIBLOCKS);
    to = pq_varint_put(to, count);
    to = pq_varint_put(to, pq_zigzag_encode(first));
    to = width == 4 ? put_blocks_int32(values, count, to) : put_blocks_int64(values, count, to);
    out->size = (size_t)(to - out->data);
    return PQ_OK;
}
