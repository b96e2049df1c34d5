/* A record batch is far larger than a core's cache. Ordinary stores would first fetch each line
 * that they are about to overwrite, and evict the pages that are being decoded, so most of these go
 * straight to memory. */
#include "arrow/fill.h"

#include "base/cpu.h"

#if PQ_X86
#include <emmintrin.h>
#endif

enum { CACHE_LINE = 64, LENGTH_PREFIX = 4 };

typedef uint64_t word_pair __attribute__((vector_size(16)));

PQ_INLINE word_pair load_pair(const void *from)
{
    word_pair pair;
    memcpy(&pair, from, sizeof pair);
    return pair;
}

/* `to` is aligned to 16. */
PQ_INLINE void store_uncached(void *to, word_pair pair)
{
#if PQ_X86
    _mm_stream_si128(to, (__m128i)pair);
#else
    memcpy(to, &pair, sizeof pair);
#endif
}

void pq_fill_finish(void)
{
#if PQ_X86
    _mm_sfence();
#endif
}

static void copy_uncached(uint8_t *to, const uint8_t *from, size_t size)
{
    size_t done = PQ_MIN((0 - (uintptr_t)to) % CACHE_LINE, size);
    memcpy(to, from, done);
    for (; size - done >= CACHE_LINE; done += CACHE_LINE)
        for (size_t at = 0; at < CACHE_LINE; at += sizeof(word_pair))
            store_uncached(to + done + at, load_pair(from + done + at));
    memcpy(to + done, from + done, size - done);
}

PQ_INLINE word_pair gather_pair(size_t width, const void *entries, const uint32_t *codes)
{
    typedef uint32_t quartet __attribute__((vector_size(16)));
    const uint32_t *small = entries;
    const uint64_t *large = entries;
    if (width == 4)
        return (word_pair)(quartet){small[codes[0]], small[codes[1]], small[codes[2]],
                                    small[codes[3]]};
    if (width == 8) return (word_pair){large[codes[0]], large[codes[1]]};
    return load_pair(large + 2 * (size_t)codes[0]);
}

PQ_INLINE void gather_items(size_t width, const void *entries, const uint32_t *codes, size_t count,
                            uint8_t *to)
{
    size_t step = sizeof(word_pair) / width;
    size_t done = PQ_MIN((0 - (uintptr_t)to) % sizeof(word_pair) / width, count);
    pq_gather(width, entries, codes, done, to);
#pragma GCC unroll 4
    for (; done + step <= count; done += step)
        store_uncached(to + done * width, gather_pair(width, entries, codes + done));
    pq_gather(width, entries, codes + done, count - done, to + done * width);
}

PQ_INLINE void gather_uncached_body(size_t width, const pq_vector *vector, size_t count,
                                    uint8_t *to)
{
    switch (width) {
    case 4: gather_items(4, vector->values, vector->codes, count, to); break;
    case 8: gather_items(8, vector->values, vector->codes, count, to); break;
    default: gather_items(16, vector->values, vector->codes, count, to); break;
    }
}
PQ_VOID_KERNEL(gather_uncached, (size_t width, const pq_vector *vector, size_t count, uint8_t *to),
               (width, vector, count, to))

void pq_fill_values(const pq_vector *vector, size_t count, void *to)
{
    size_t width = pq_type_width(vector->type);
    if (vector->form == PQ_FLAT)
        copy_uncached(to, vector->values, count * width);
    else if (vector->form == PQ_DICTIONARY && width > 1)
        gather_uncached(width, vector, count, to);
    else
        pq_vector_copy_values(vector, (pq_selection){.count = count}, to);
}

void pq_fill_widened(const void *from, size_t width, size_t count, void *to)
{
    for (size_t i = 0; i < count; i++) {
        int64_t value = width == 4 ? ((const int32_t *)from)[i] : ((const int64_t *)from)[i];
        store_uncached((word_pair *)to + i, (word_pair){(uint64_t)value, (uint64_t)(value >> 63)});
    }
}

PQ_INLINE size_t sum_sizes_body(const pq_string *strings, size_t count, uint32_t above)
{
    size_t sum = 0;
    for (size_t i = 0; i < count; i++) {
        uint64_t size = (uint32_t)strings[i].words[0];
        sum += size > above ? size : 0;
    }
    return sum;
}
PQ_KERNEL(size_t, sum_sizes, (const pq_string *strings, size_t count, uint32_t above),
          (strings, count, above))

/* Only their lengths may lie between them, so no row that was filtered out is copied along. */
PQ_INLINE bool is_one_run_body(const pq_string *strings, size_t count)
{
    if (strings->size <= PQ_STRING_INLINE) return false;
    uint64_t gap = strings[1].words[1] - strings->words[1] - strings->size;
    uint64_t breaks = (gap && gap != LENGTH_PREFIX) | (strings[count - 1].size <= PQ_STRING_INLINE);
    for (size_t i = 0; i + 1 < count; i++) {
        uint64_t size = (uint32_t)strings[i].words[0];
        breaks |= (uint64_t)(size <= PQ_STRING_INLINE) |
                  (strings[i + 1].words[1] - strings[i].words[1] - size - gap);
    }
    return !breaks && (!gap || pq_load32(strings[1].data - gap) == strings[1].size);
}
PQ_KERNEL(bool, is_one_run, (const pq_string *strings, size_t count), (strings, count))

pq_string_extent pq_measure_strings(const pq_string *strings, size_t count, bool as_views)
{
    enum { GLANCE = 8 };
    if (!as_views || count < GLANCE || !is_one_run(strings, GLANCE) || !is_one_run(strings, count))
        return (pq_string_extent){sum_sizes(strings, count, as_views ? PQ_STRING_INLINE : 0),
                                  false};
    const pq_string *last = &strings[count - 1];
    return (pq_string_extent){(size_t)(last->data + last->size - strings->data), true};
}

PQ_INLINE void put_views_body(const pq_string *strings, size_t count, uint8_t *bytes, size_t offset,
                              pq_string *views)
{
    for (size_t i = 0; i < count; i++) {
        word_pair view = load_pair(&strings[i]);
        if (strings[i].size > PQ_STRING_INLINE) {
            pq_copy_long_string(bytes + offset, strings[i].data, strings[i].size);
            view[1] = (uint64_t)offset << 32;
            offset += strings[i].size;
        }
        store_uncached(&views[i], view);
    }
}
PQ_VOID_KERNEL(put_views,
               (const pq_string *strings, size_t count, uint8_t *bytes, size_t offset,
                pq_string *views),
               (strings, count, bytes, offset, views))

void pq_fill_views(const pq_string *strings, size_t count, pq_string_extent extent, uint8_t *bytes,
                   size_t offset, pq_string *views)
{
    if (extent.is_one_run) {
        copy_uncached(bytes + offset, strings->data, extent.size);
        uint64_t shift = offset - strings->words[1];
#pragma GCC unroll 4
        for (size_t i = 0; i < count; i++)
            store_uncached(&views[i],
                           (word_pair){strings[i].words[0], (strings[i].words[1] + shift) << 32});
    } else if (extent.size) {
        put_views(strings, count, bytes, offset, views);
    } else {
        copy_uncached((uint8_t *)views, (const uint8_t *)strings, count * sizeof *strings);
    }
}

PQ_INLINE void put_offsets_body(const pq_string *strings, size_t count, uint8_t *bytes,
                                size_t offset, int32_t *ends)
{
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size <= PQ_STRING_INLINE)
            memcpy(bytes + offset, strings[i].raw + 4, PQ_STRING_INLINE);
        else
            pq_copy_long_string(bytes + offset, strings[i].data, strings[i].size);
        ends[i] = (int32_t)(offset += strings[i].size);
    }
}
PQ_VOID_KERNEL(put_offsets,
               (const pq_string *strings, size_t count, uint8_t *bytes, size_t offset,
                int32_t *ends),
               (strings, count, bytes, offset, ends))

void pq_fill_offsets(const pq_string *strings, size_t count, uint8_t *bytes, size_t offset,
                     int32_t *ends)
{
    put_offsets(strings, count, bytes, offset, ends);
}
