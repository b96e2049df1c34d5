/* Strings as characters. A character is a byte and the UTF-8 continuation bytes after it, so text
 * that is not valid UTF-8 is still cut safely. */
#ifndef PQ_PLAN_FUNCTIONS_CHARACTERS_H
#define PQ_PLAN_FUNCTIONS_CHARACTERS_H

#include "base/bytes.h"

static inline bool pq_continues_character(uint8_t byte)
{
    return (byte & 0xC0) == 0x80;
}

static inline pq_bytes pq_bytes_part(pq_bytes text, size_t first, size_t end)
{
    return (pq_bytes){text.data + first, end - first};
}

static inline bool pq_is_ascii(pq_bytes text)
{
    uint64_t seen = 0;
    if (text.size < 8) {
        for (size_t i = 0; i < text.size; i++) seen |= text.data[i];
    } else {
        for (size_t i = 0; i + 8 < text.size; i += 8) seen |= pq_load64(text.data + i);
        seen |= pq_load64(text.data + text.size - 8);
    }
    return !(seen & UINT64_C(0x8080808080808080));
}

static inline size_t pq_count_characters(pq_bytes text)
{
    if (pq_is_ascii(text)) return text.size;
    size_t count = 1;
    for (size_t i = 1; i < text.size; i++) count += !pq_continues_character(text.data[i]);
    return count;
}

/* The offset `count` characters after `at`, or the end. */
static inline size_t pq_skip_characters(pq_bytes text, size_t at, uint64_t count)
{
    if (count >= text.size - at) return text.size;
    if (pq_is_ascii(pq_bytes_part(text, at, at + count + 1))) return at + count;
    for (; count && at < text.size; count--)
        for (at++; at < text.size && pq_continues_character(text.data[at]);) at++;
    return at;
}

/* The offset of `part` at or after `at`, or SIZE_MAX. */
size_t pq_find_bytes(pq_bytes text, size_t at, pq_bytes part);

static inline bool pq_has_prefix(pq_bytes text, pq_bytes prefix)
{
    return text.size >= prefix.size && pq_bytes_equal(pq_bytes_part(text, 0, prefix.size), prefix);
}

static inline bool pq_has_suffix(pq_bytes text, pq_bytes suffix)
{
    return text.size >= suffix.size &&
           pq_bytes_equal(pq_bytes_part(text, text.size - suffix.size, text.size), suffix);
}

#endif
