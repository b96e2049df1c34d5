#include "vector/utf8.h"

#include <glib.h>

#include "base/cpu.h"
#include "base/memory.h"

enum { STRETCH = 256 };

/* Most text is ASCII, which is passed over far faster than it is validated. */
PQ_INLINE size_t ascii_stretches_body(const uint8_t *text, size_t size)
{
    size_t done = 0;
    for (; size - done >= STRETCH; done += STRETCH) {
        uint8_t bits = 0;
        for (size_t i = 0; i < STRETCH; i++) bits |= text[done + i];
        if (bits & 0x80) break;
    }
    return done;
}
PQ_KERNEL(size_t, ascii_stretches, (const uint8_t *text, size_t size), (text, size))

size_t pq_utf8_valid_size(pq_bytes text)
{
    size_t done = 0;
    while (done < text.size) {
        done += ascii_stretches(text.data + done, text.size - done);
        const char *start = (const char *)text.data + done;
        const char *end;
        g_utf8_validate_len(start, PQ_MIN(text.size - done, (size_t)STRETCH), &end);
        if (end == start && (done == text.size || *start)) break;
        done += PQ_MAX((size_t)(end - start), 1U);
    }
    return done;
}

size_t pq_utf8_peek(pq_bytes text, uint32_t *character)
{
    *character = text.data[0];
    if (*character < 0x80) return 1;
    *character = g_utf8_get_char_validated((const char *)text.data, (gssize)PQ_MIN(text.size, 4U));
    return *character > 0x10FFFF ? 0 : (size_t)g_utf8_skip[text.data[0]];
}

bool pq_is_control_character(uint32_t character)
{
    bool reorders_text = (character >= 0x2028 && character <= 0x202E) ||
                         (character >= 0x2066 && character <= 0x2069);
    return character < ' ' || (character >= 0x7F && character < 0xA0) || reorders_text;
}
