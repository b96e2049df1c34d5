/* The hybrid of run lengths and bit packing. */
#include "base/cpu.h"
#include "format/bit_pack.h"
#include "format/encode.h"

static uint8_t *put_run(uint32_t value, size_t count, unsigned width, uint8_t *out)
{
    out = pq_varint_put(out, (uint64_t)count << 1);
    pq_store32(out, value);
    return out + (width + 7) / 8;
}

/* Only the last stretch of a page may have a count that is not a multiple of 8. */
static uint8_t *put_packed(const uint32_t *values, size_t count, unsigned width, uint8_t *out)
{
    if (!count) return out;
    size_t whole = count / 8 * 8;
    out = pq_varint_put(out, (uint64_t)(count + 7) / 8 << 1 | 1);
    out = pq_bit_pack32(values, whole, width, out);
    if (whole == count) return out;
    uint32_t last[8] = {0};
    memcpy(last, values + whole, (count - whole) * sizeof *last);
    return pq_bit_pack32(last, 8, width, out);
}

PQ_INLINE bool all_equal(const uint32_t *values, size_t count, uint32_t value)
{
    uint32_t difference = 0;
#pragma GCC unroll 1 /* Unrolled first, it would not be vectorised. */
    for (size_t i = 0; i < count; i++) difference |= values[i] ^ value;
    return !difference;
}

/* A run starts where a whole window is one value. */
PQ_INLINE uint8_t *put_by_windows(const uint32_t *values, size_t count, size_t window,
                                  unsigned width, uint8_t *out)
{
    size_t done = 0;
    for (size_t at = 0; at + window <= count;) {
        uint32_t value = values[at];
        if (!all_equal(values + at, window, value)) {
            at += window;
            continue;
        }
        size_t end = at + window;
        while (end + window <= count && all_equal(values + end, window, value)) end += window;
        while (end < count && values[end] == value) end++;
        out = put_packed(values + done, at - done, width, out);
        out = put_run(value, end - at, width, out);
        done = at = end;
    }
    return put_packed(values + done, count - done, width, out);
}

/* Narrow values need a longer run to pay for the two headers that it costs. */
PQ_INLINE uint8_t *put_hybrid_body(const uint32_t *values, size_t count, unsigned width,
                                   uint8_t *out)
{
    return width < 5 ? put_by_windows(values, count, 32, width, out)
                     : put_by_windows(values, count, 8, width, out);
}
PQ_KERNEL(uint8_t *, put_hybrid,
          (const uint32_t *values, size_t count, unsigned width, uint8_t *out),
          (values, count, width, out))

/* No run, with the header of the stretch after it, takes a byte more than its values packed. */
static size_t hybrid_room(size_t count, unsigned width)
{
    return (count / 8 + 1) * (width + 1) + 32;
}

PQ_INLINE uint32_t or_all_body(const uint32_t *values, size_t count)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < count; i++) bits |= values[i];
    return bits;
}
PQ_KERNEL(uint32_t, or_all, (const uint32_t *values, size_t count), (values, count))

pq_status pq_encode_codes(const uint32_t *codes, size_t count, pq_buffer *out, pq_error *err)
{
    unsigned width = pq_bit_width(or_all(codes, count) | 1);
    PQ_TRY(pq_buffer_reserve(out, 1 + hybrid_room(count, width), err));
    out->data[out->size++] = (uint8_t)width;
    out->size = (size_t)(put_hybrid(codes, count, width, out->data + out->size) - out->data);
    return PQ_OK;
}

PQ_INLINE void widen_body(const uint8_t *restrict from, size_t count, uint32_t *restrict to)
{
    for (size_t i = 0; i < count; i++) to[i] = from[i];
}
PQ_VOID_KERNEL(widen, (const uint8_t *from, size_t count, uint32_t *to), (from, count, to))

pq_status pq_encode_levels(const uint8_t *levels, size_t count, int max_level, pq_arena *scratch,
                           pq_buffer *out, pq_error *err)
{
    unsigned width = pq_bit_width((uint64_t)max_level);
    PQ_TRY(pq_buffer_reserve(out, 4 + hybrid_room(count, width), err));
    uint8_t *start = out->data + out->size + 4, *end;
    if (levels) {
        pq_arena_mark mark = pq_arena_save(scratch);
        uint32_t *wide;
        PQ_ARENA_ARRAY(wide, scratch, count, err);
        widen(levels, count, wide);
        end = put_hybrid(wide, count, width, start);
        pq_arena_restore(scratch, mark);
    } else {
        end = put_run((uint32_t)max_level, count, width, start);
    }
    pq_store32(start - 4, (uint32_t)(end - start));
    out->size = (size_t)(end - out->data);
    return PQ_OK;
}
