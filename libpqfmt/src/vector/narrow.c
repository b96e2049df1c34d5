#include "vector/narrow.h"

#include "base/cpu.h"

/* add_each is inlined for each pair of widths, so that its loop is vectorised. */
PQ_INLINE uint64_t load(const void *from, size_t width, size_t index)
{
    switch (width) {
    case 0: return 0;
    case 1: return ((const uint8_t *)from)[index];
    case 2: return ((const uint16_t *)from)[index];
    case 4: return ((const uint32_t *)from)[index];
    default: return ((const uint64_t *)from)[index];
    }
}

PQ_INLINE void add_each(const void *restrict from, size_t from_width, uint64_t addend, size_t count,
                        void *restrict to, size_t to_width)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t sum = load(from, from_width, i) + addend;
        switch (to_width) {
        case 1: ((uint8_t *)to)[i] = (uint8_t)sum; break;
        case 2: ((uint16_t *)to)[i] = (uint16_t)sum; break;
        case 4: ((uint32_t *)to)[i] = (uint32_t)sum; break;
        default: ((uint64_t *)to)[i] = sum; break;
        }
    }
}

/* Between a full width and a narrow one, in either direction. */
PQ_INLINE void convert_body(const void *from, size_t from_width, uint64_t addend, size_t count,
                            void *to, size_t to_width)
{
    switch (from_width << 4 | to_width) {
    case 0x41: add_each(from, 4, addend, count, to, 1); break;
    case 0x42: add_each(from, 4, addend, count, to, 2); break;
    case 0x81: add_each(from, 8, addend, count, to, 1); break;
    case 0x82: add_each(from, 8, addend, count, to, 2); break;
    case 0x84: add_each(from, 8, addend, count, to, 4); break;
    case 0x04: add_each(from, 0, addend, count, to, 4); break;
    case 0x14: add_each(from, 1, addend, count, to, 4); break;
    case 0x24: add_each(from, 2, addend, count, to, 4); break;
    case 0x08: add_each(from, 0, addend, count, to, 8); break;
    case 0x18: add_each(from, 1, addend, count, to, 8); break;
    case 0x28: add_each(from, 2, addend, count, to, 8); break;
    case 0x48: add_each(from, 4, addend, count, to, 8); break;
    default: break; /* To no bytes. */
    }
}
PQ_VOID_KERNEL(convert,
               (const void *from, size_t from_width, uint64_t addend, size_t count, void *to,
                size_t to_width),
               (from, from_width, addend, count, to, to_width))

PQ_INLINE pq_narrowing fit(const void *values, size_t width, size_t count)
{
    int64_t least = INT64_MAX;
    int64_t greatest = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        int64_t value = width == 4 ? ((const int32_t *)values)[i] : ((const int64_t *)values)[i];
        least = PQ_MIN(least, value);
        greatest = PQ_MAX(greatest, value);
    }
    size_t bytes = (pq_bit_width((uint64_t)greatest - (uint64_t)least) + 7) / 8;
    return (pq_narrowing){least, bytes <= 2 ? bytes : bytes <= 4 ? 4 : 8};
}

PQ_INLINE pq_narrowing fit_either_body(const void *values, size_t width, size_t count)
{
    return width == 4 ? fit(values, 4, count) : fit(values, 8, count);
}
PQ_KERNEL(pq_narrowing, fit_either, (const void *values, size_t width, size_t count),
          (values, width, count))

pq_narrowing pq_narrow(pq_storage storage, const void *values, size_t count, void *to)
{
    size_t width = pq_storage_width(storage);
    pq_narrowing narrowing = {.width = width};
    if (storage == PQ_STORAGE_INT32 || storage == PQ_STORAGE_INT64)
        narrowing = fit_either(values, width, count);
    if (narrowing.width == width)
        memcpy(to, values, count * width);
    else
        convert(values, width, 0 - (uint64_t)narrowing.base, count, to, narrowing.width);
    return narrowing;
}

void pq_widen(pq_storage storage, pq_narrowing narrowing, const void *narrowed, size_t first,
              size_t count, void *to)
{
    size_t width = pq_storage_width(storage);
    const uint8_t *from = (const uint8_t *)narrowed + first * narrowing.width;
    if (narrowing.width == width)
        memcpy(to, from, count * width);
    else
        convert(from, narrowing.width, (uint64_t)narrowing.base, count, to, width);
}
