#include "plan/functions/characters.h"

#include "base/cpu.h"

#if PQ_X86
#include <emmintrin.h>
#endif

/* Up to here a search that may be quadratic beats memmem, which prepares tables at every call. */
enum { SHORT_PART = 32 };

static inline bool is_at(pq_bytes text, size_t at, pq_bytes part)
{
    size_t same = 0;
    while (same < part.size && text.data[at + same] == part.data[same]) same++;
    return same == part.size;
}

size_t pq_find_bytes(pq_bytes text, size_t at, pq_bytes part)
{
    if (part.size > text.size - at) return SIZE_MAX;
    if (!part.size) return at;
    if (part.size == 1 || part.size > SHORT_PART) {
        const uint8_t *found = part.size == 1
                                   ? memchr(text.data + at, part.data[0], text.size - at)
                                   : memmem(text.data + at, text.size - at, part.data, part.size);
        return found ? (size_t)(found - text.data) : SIZE_MAX;
    }
    size_t starts = text.size - part.size + 1;
#if PQ_X86
    /* Sixteen places at once, by their first and last bytes. The final group overlaps. */
    if (starts - at >= 16) {
        const __m128i first = _mm_set1_epi8((char)part.data[0]);
        const __m128i last = _mm_set1_epi8((char)part.data[part.size - 1]);
        for (; at < starts; at += 16) {
            if (at > starts - 16) at = starts - 16;
            __m128i firsts = _mm_loadu_si128((const __m128i *)(text.data + at));
            __m128i lasts = _mm_loadu_si128((const __m128i *)(text.data + at + part.size - 1));
            unsigned hits = (unsigned)_mm_movemask_epi8(
                _mm_and_si128(_mm_cmpeq_epi8(firsts, first), _mm_cmpeq_epi8(lasts, last)));
            for (; hits; hits &= hits - 1)
                if (is_at(text, at + (size_t)__builtin_ctz(hits), part))
                    return at + (size_t)__builtin_ctz(hits);
        }
    }
#endif
    for (; at < starts; at++)
        if (text.data[at] == part.data[0] && is_at(text, at, part)) return at;
    return SIZE_MAX;
}
