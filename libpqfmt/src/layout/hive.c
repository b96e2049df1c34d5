#include "layout/hive.h"

#include <glib.h>
#include <limits.h>

#include "dataset/listing.h"
#include "vector/value_text.h"

/* DuckDB does not decode keys, so they keep all the punctuation that Spark's keep. */
#define PLAIN_IN_VALUES "-_.~"
#define PLAIN_IN_KEYS PLAIN_IN_VALUES " !$&()+,;<>@`|}"

/* Text past ASCII stays as it is, because Spark decodes each escape as a character of its own. */
static pq_status append_escaped(pq_bytes text, const char *plain, bool escape_first,
                                pq_buffer *path, pq_error *err)
{
    static const char digits[] = "0123456789ABCDEF";
    bool is_utf8 = g_utf8_validate_len((const char *)text.data, text.size, NULL);
    PQ_TRY(pq_buffer_reserve(path, 3 * text.size + 1, err));
    uint8_t *to = path->data + path->size;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        bool is_plain =
            byte >= 0x80 ? is_utf8 : g_ascii_isalnum(byte) || (byte && strchr(plain, byte));
        if (is_plain && !(i == 0 && escape_first)) {
            *to++ = byte;
            continue;
        }
        *to++ = '%';
        *to++ = (uint8_t)digits[byte >> 4];
        *to++ = (uint8_t)digits[byte & 15];
    }
    *to = 0;
    path->size = (size_t)(to - path->data);
    return PQ_OK;
}

/* DuckDB takes NULL, in any case, for a null too. */
static bool looks_null(pq_bytes text)
{
    return pq_bytes_equal(text, pq_bytes_of(PQ_HIVE_NULL)) ||
           (text.size == 4 && g_ascii_strncasecmp((const char *)text.data, "null", 4) == 0);
}

static pq_status append_value(const pq_type *type, pq_value value, pq_buffer *path, pq_error *err)
{
    pq_storage storage = pq_type_storage(type);
    if (value.is_null) return pq_buffer_printf(path, err, PQ_HIVE_NULL);
    if (type->id == PQ_TYPE_UUID) return pq_value_format(type, &value, path, err);
    if (storage == PQ_STORAGE_STRING)
        return append_escaped(value.bytes, PLAIN_IN_VALUES, looks_null(value.bytes), path, err);
    if (pq_storage_is_real(storage)) value.real += 0.0; /* The zeros are equal, so share a name. */
    char text[PQ_PUT_ROOM];
    size_t size = (size_t)(pq_put_value(text, type, &value) - text);
    return append_escaped((pq_bytes){(const uint8_t *)text, size}, PLAIN_IN_VALUES, false, path,
                          err);
}

pq_status pq_hive_append(const pq_field *field, const pq_value *value, pq_buffer *path,
                         pq_error *err)
{
    PQ_TRY(pq_buffer_append(path, "/", 1, err));
    size_t start = path->size;
    PQ_TRY(append_escaped(pq_bytes_of(field->name), PLAIN_IN_KEYS, pq_name_is_hidden(field->name),
                          path, err));
    PQ_TRY(pq_buffer_append(path, "=", 1, err));
    PQ_TRY(append_value(field->type, *value, path, err));
    if (path->size - start <= NAME_MAX) return PQ_OK;
    return PQ_FAIL(err, PQ_LIMIT,
                   "the partition %s needs a directory name of %zu bytes, and %d is the most; use "
                   "--sort or --bucket-by for '%s' instead",
                   pq_excerpt_of((pq_bytes){path->data + start, path->size - start}).text,
                   path->size - start, NAME_MAX, field->name);
}
