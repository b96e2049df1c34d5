#include "text/escape.h"

#include <glib.h>

#include "vector/utf8.h"

static bool needs_quotes(pq_bytes raw)
{
    static const uint8_t special[256] = {['\n'] = 1, ['\r'] = 1, ['"'] = 1, [','] = 1};
    uint8_t found = !raw.size;
    for (size_t i = 0; i < raw.size; i++) found |= special[raw.data[i]];
    return found;
}

pq_status pq_escape_csv(pq_bytes raw, pq_buffer *text, pq_error *err)
{
    if (!needs_quotes(raw)) return pq_buffer_append(text, raw.data, raw.size, err);
    PQ_TRY(pq_buffer_reserve(text, 2 * raw.size + 2, err));
    uint8_t *to = text->data + text->size;
    *to++ = '"';
    for (size_t i = 0; i < raw.size; i++) {
        to[0] = raw.data[i];
        to[1] = '"';
        to += 1 + (raw.data[i] == '"');
    }
    *to++ = '"';
    text->size = (size_t)(to - text->data);
    return PQ_OK;
}

/* Takes one character, or one byte that is none, off `raw`. */
static pq_status take_visible(pq_bytes *raw, pq_buffer *text, pq_error *err)
{
    uint32_t character;
    const uint8_t *start = raw->data;
    size_t size = pq_utf8_peek(*raw, &character);
    pq_bytes_skip(raw, PQ_MAX(size, 1U));
    if (size && !pq_is_control_character(character))
        return pq_buffer_append(text, start, size, err);
    if (size > 1) return pq_buffer_printf(text, err, "\\u%04X", character);
    switch (*start) {
    case '\n': return pq_buffer_printf(text, err, "\\n");
    case '\r': return pq_buffer_printf(text, err, "\\r");
    case '\t': return pq_buffer_printf(text, err, "\\t");
    default: return pq_buffer_printf(text, err, "\\x%02X", *start);
    }
}

pq_status pq_escape_terminal(pq_bytes raw, pq_buffer *text, pq_error *err)
{
    while (raw.size) PQ_TRY(take_visible(&raw, text, err));
    return PQ_OK;
}

pq_status pq_escape_markdown(pq_bytes raw, pq_buffer *text, pq_error *err)
{
    for (const uint8_t *start = raw.data; raw.size;) {
        uint8_t byte = raw.data[0];
        bool in_word = raw.data > start && raw.size > 1 && g_ascii_isalnum(raw.data[-1]) &&
                       g_ascii_isalnum(raw.data[1]);
        if (byte == '_' ? !in_word : byte && strchr("\\|<&*`[~", byte))
            PQ_TRY(pq_buffer_append(text, "\\", 1, err));
        PQ_TRY(take_visible(&raw, text, err));
    }
    return PQ_OK;
}

pq_status pq_unescaped_text(const pq_vector *vector, size_t row, pq_buffer *scratch, pq_bytes *raw,
                            pq_error *err)
{
    if (pq_type_is_text(vector->type) && !pq_vector_is_null(vector, row)) {
        *raw = pq_string_bytes((const pq_string *)vector->values + pq_vector_slot(vector, row));
        return PQ_OK;
    }
    scratch->size = 0;
    PQ_TRY(pq_vector_format(vector, row, scratch, err));
    *raw = pq_buffer_bytes(scratch);
    return PQ_OK;
}
