/* Literals from their text in SQL. */
#include <glib.h>

#include "plan/function.h"
#include "vector/numeral.h"
#include "vector/value_text.h"

pq_status pq_expr_typed_literal(pq_arena *arena, const pq_type *type, pq_bytes text,
                                const pq_expr **result, pq_error *err)
{
    pq_value value = {.bytes = text};
    pq_status status =
        pq_value_cast(pq_type_of(PQ_TYPE_STRING), &value, type, PQ_CAST_STRICT, arena, &value, err);
    /* The fault is in the query, not in the data. */
    if (status == PQ_BAD_DATA) return err->code = PQ_USAGE;
    PQ_TRY(status);
    return pq_expr_literal(arena, type, &value, result, err);
}

static bool take_suffix(pq_bytes *text, const char *suffix)
{
    size_t size = strlen(suffix);
    bool found =
        text->size > size &&
        g_ascii_strncasecmp((const char *)text->data + text->size - size, suffix, size) == 0;
    if (found) text->size -= size;
    return found;
}

/* NULL if the text is not plain digits with perhaps a sign and a point, or has too many. */
static const pq_type *decimal_type_of(pq_bytes text, bool *has_point)
{
    pq_numeral numeral;
    if (!pq_numeral_scan(text, '.', &numeral) || numeral.has_exponent) return NULL;
    while (pq_bytes_take(&numeral.whole, '0')) continue;
    *has_point |= numeral.has_mark;
    size_t digits = PQ_MAX(pq_numeral_length(&numeral), (size_t)1);
    return digits > PQ_MAX_DECIMAL_DIGITS
               ? NULL
               : pq_decimal_type((int)digits, (int)numeral.fraction.size);
}

static const pq_type *number_type(pq_bytes *text)
{
    static const struct {
        const char *suffix;
        pq_type_id id;
    } suffixes[] = {{"Y", PQ_TYPE_INT8},
                    {"S", PQ_TYPE_INT16},
                    {"L", PQ_TYPE_INT64},
                    {"F", PQ_TYPE_FLOAT},
                    {"D", PQ_TYPE_DOUBLE}};
    bool is_decimal = take_suffix(text, "BD");
    for (size_t i = 0; i < PQ_COUNT_OF(suffixes) && !is_decimal; i++)
        if (take_suffix(text, suffixes[i].suffix)) return pq_type_of(suffixes[i].id);
    const pq_type *decimal = decimal_type_of(*text, &is_decimal);
    if (!decimal) return pq_type_of(PQ_TYPE_DOUBLE);
    if (is_decimal) return decimal;
    pq_value value;
    if (pq_value_parse(pq_type_of(PQ_TYPE_INT64), *text, NULL, &value) != PQ_PARSED) return decimal;
    return pq_type_of(value.integer == (int32_t)value.integer ? PQ_TYPE_INT32 : PQ_TYPE_INT64);
}

pq_status pq_expr_number(pq_arena *arena, pq_bytes text, const pq_expr **result, pq_error *err)
{
    const pq_type *type = number_type(&text);
    return pq_expr_typed_literal(arena, type, text, result, err);
}
