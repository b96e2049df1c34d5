#include "vector/type.h"

#include <glib.h>
#include <stdio.h>

#include "base/suggest.h"

typedef struct {
    const char *name;
    pq_storage storage;
    int value_bits; /* For integer storage: the width of the type's range, where that is fixed. */
    bool is_unsigned;
    pq_type shared;
} type_facts;

#define TYPE(id_, name_, storage_, bits, is_unsigned_, ...)                                        \
    [PQ_TYPE_##id_] = {                                                                            \
        name_, PQ_STORAGE_##storage_, bits, is_unsigned_, {.id = PQ_TYPE_##id_, __VA_ARGS__}}

static const type_facts facts[] = {
    TYPE(NULL, "VOID", INT32, 32, false, ),
    TYPE(BOOLEAN, "BOOLEAN", BOOL, 1, true, ),
    TYPE(INT8, "TINYINT", INT32, 8, false, ),
    TYPE(INT16, "SMALLINT", INT32, 16, false, ),
    TYPE(INT32, "INT", INT32, 32, false, ),
    TYPE(UINT8, "UTINYINT", INT32, 8, true, ),
    TYPE(UINT16, "USMALLINT", INT32, 16, true, ),
    TYPE(INT64, "BIGINT", INT64, 64, false, ),
    TYPE(UINT32, "UINT", INT64, 32, true, ),
    TYPE(UINT64, "UBIGINT", INT128, 64, true, ),
    TYPE(FLOAT16, "FLOAT16", FLOAT, 0, false, ),
    TYPE(FLOAT, "FLOAT", FLOAT, 0, false, ),
    TYPE(DOUBLE, "DOUBLE", DOUBLE, 0, false, ),
    TYPE(DECIMAL, "DECIMAL", INT128, 0, false, .precision = 10),
    TYPE(WIDE_DECIMAL, "DECIMAL", STRING, 0, false, .precision = 76, .length = 32),
    TYPE(DATE, "DATE", INT32, 32, false, ),
    TYPE(TIME, "TIME", INT64, 0, false, .unit = PQ_MICROS, .utc = true),
    TYPE(TIMESTAMP, "TIMESTAMP", INT64, 64, false, .unit = PQ_MICROS, .utc = true),
    TYPE(TIMESTAMP96, "TIMESTAMP96", INT128, 80, false, .unit = PQ_NANOS, .utc = true),
    TYPE(STRING, "STRING", STRING, 0, false, ),
    TYPE(ENUM, "ENUM", STRING, 0, false, ),
    TYPE(JSON, "JSON", STRING, 0, false, ),
    TYPE(BSON, "BSON", STRING, 0, false, ),
    TYPE(BINARY, "BINARY", STRING, 0, false, ),
    TYPE(UUID, "UUID", STRING, 0, false, .length = 16),
    TYPE(INTERVAL, "INTERVAL", STRING, 0, false, .length = 12),
    TYPE(LIST, "ARRAY", LIST, 0, false, ),
    TYPE(MAP, "MAP", LIST, 0, false, ),
    TYPE(STRUCT, "STRUCT", STRUCT, 0, false, ),
};

const pq_type *pq_type_of(pq_type_id id)
{
    return &facts[id].shared;
}

pq_storage pq_type_storage(const pq_type *type)
{
    if (type->id == PQ_TYPE_DECIMAL && type->precision <= 18)
        return type->precision <= 9 ? PQ_STORAGE_INT32 : PQ_STORAGE_INT64;
    if (type->id == PQ_TYPE_TIME && type->unit == PQ_MILLIS) return PQ_STORAGE_INT32;
    return facts[type->id].storage;
}

bool pq_type_is_orderable(const pq_type *type)
{
    return !pq_type_is_nested(type) && !type->annotation.size && type->id != PQ_TYPE_INTERVAL;
}

bool pq_type_equal(const pq_type *a, const pq_type *b)
{
    if (a == b) return true;
    if (a->id != b->id || a->precision != b->precision || a->scale != b->scale ||
        a->length != b->length || a->unit != b->unit || a->utc != b->utc ||
        a->field_count != b->field_count || !pq_bytes_equal(a->annotation, b->annotation))
        return false;
    for (size_t i = 0; i < a->field_count; i++) {
        /* What a list calls its element is a matter of the file's layout. */
        if (a->id == PQ_TYPE_STRUCT && strcmp(a->fields[i].name, b->fields[i].name) != 0)
            return false;
        if (!pq_type_equal(a->fields[i].type, b->fields[i].type)) return false;
    }
    return true;
}

bool pq_type_identical(const pq_type *a, const pq_type *b)
{
    if (a->id != b->id || a->field_count != b->field_count) return false;
    for (size_t i = 0; i < a->field_count; i++)
        if (a->fields[i].nullable != b->fields[i].nullable ||
            strcmp(a->fields[i].name, b->fields[i].name) != 0 ||
            !pq_type_identical(a->fields[i].type, b->fields[i].type))
            return false;
    return a->field_count || pq_type_equal(a, b);
}

void pq_type_range(const pq_type *type, pq_int128 *least, pq_int128 *greatest)
{
    const type_facts *about = &facts[type->id];
    if (type->id == PQ_TYPE_DECIMAL) {
        *greatest = pq_power_of_ten(type->precision) - 1;
        *least = -*greatest;
        return;
    }
    int bits = about->value_bits ? about->value_bits : 8 * (int)pq_type_width(type);
    pq_int128 half = (pq_int128)1 << (bits - 1);
    *least = about->is_unsigned ? 0 : -half;
    *greatest = *least + 2 * half - 1;
}

const uint64_t pq_tens[20] = {1U,
                              10U,
                              100U,
                              1000U,
                              10000U,
                              100000U,
                              1000000U,
                              10000000U,
                              100000000U,
                              1000000000U,
                              10000000000U,
                              100000000000U,
                              1000000000000U,
                              10000000000000U,
                              100000000000000U,
                              1000000000000000U,
                              10000000000000000U,
                              100000000000000000U,
                              1000000000000000000U,
                              10000000000000000000U};

pq_int128 pq_power_of_ten(int exponent)
{
    return exponent <= 19 ? pq_tens[exponent] : (pq_int128)pq_tens[19] * pq_tens[exponent - 19];
}

static pq_status format_fields(const pq_type *type, pq_buffer *text, pq_error *err)
{
    const pq_type *members = type->id == PQ_TYPE_MAP ? type->fields[0].type : type;
    PQ_TRY(pq_buffer_printf(text, err, "<"));
    for (size_t i = 0; i < members->field_count; i++) {
        if (i) PQ_TRY(pq_buffer_printf(text, err, ", "));
        if (type->id == PQ_TYPE_STRUCT)
            PQ_TRY(pq_buffer_printf(text, err, "%s: ", members->fields[i].name));
        PQ_TRY(pq_type_format(members->fields[i].type, text, err));
    }
    return pq_buffer_printf(text, err, ">");
}

pq_label pq_type_label(const pq_type *type)
{
    pq_label label;
    const char *name = facts[type->id].name;
    const char *zone = type->id == PQ_TYPE_TIMESTAMP && !type->utc ? "_NTZ" : "";
    bool has_unit = type->id == PQ_TYPE_TIME || type->id == PQ_TYPE_TIMESTAMP;
    if (type->id == PQ_TYPE_DECIMAL || type->id == PQ_TYPE_WIDE_DECIMAL)
        (void)snprintf(label.text, sizeof label.text, "%s(%d,%d)", name, type->precision,
                       type->scale);
    else if (has_unit && type->unit != PQ_MICROS)
        (void)snprintf(label.text, sizeof label.text, "%s%s(%d)", name, zone,
                       3 * ((int)type->unit + 1));
    else if (type->id == PQ_TYPE_BINARY && type->length)
        (void)snprintf(label.text, sizeof label.text, "%s(%d)", name, type->length);
    else
        (void)snprintf(label.text, sizeof label.text, "%s%s", name, zone);
    return label;
}

pq_status pq_type_format(const pq_type *type, pq_buffer *text, pq_error *err)
{
    PQ_TRY(pq_buffer_printf(text, err, "%s", pq_type_label(type).text));
    return pq_type_is_nested(type) ? format_fields(type, text, err) : PQ_OK;
}

pq_status pq_type_copy(const pq_type *type, pq_arena *arena, const pq_type **copy, pq_error *err)
{
    if (type == pq_type_of(type->id)) {
        *copy = type;
        return PQ_OK;
    }
    pq_type *result;
    pq_field *fields;
    PQ_ARENA_ARRAY(result, arena, 1, err);
    PQ_ARENA_ARRAY(fields, arena, type->field_count, err);
    *result = *type;
    result->fields = fields;
    if (type->annotation.size)
        PQ_TRY(pq_arena_copy(arena, type->annotation, &result->annotation, err));
    for (size_t i = 0; i < type->field_count; i++) {
        pq_bytes name;
        fields[i] = type->fields[i];
        PQ_TRY(pq_arena_copy(arena, pq_bytes_of(fields[i].name), &name, err));
        fields[i].name = (const char *)name.data;
        PQ_TRY(pq_type_copy(fields[i].type, arena, &fields[i].type, err));
    }
    *copy = result;
    return PQ_OK;
}

bool pq_names_match(const char *a, const char *b)
{
    if (g_ascii_strcasecmp(a, b) == 0) return true;
    if (g_str_is_ascii(a) || !g_utf8_validate(a, -1, NULL) || !g_utf8_validate(b, -1, NULL))
        return false;
    for (; *a && *b; a = g_utf8_next_char(a), b = g_utf8_next_char(b))
        if (g_unichar_tolower(g_utf8_get_char(a)) != g_unichar_tolower(g_utf8_get_char(b)))
            return false;
    return *a == *b;
}

pq_status pq_type_find_field(const pq_type *type, const char *name, size_t *index, pq_error *err)
{
    size_t exact = 0;
    size_t loose = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        if (!pq_names_match(type->fields[i].name, name)) continue;
        bool is_exact = strcmp(type->fields[i].name, name) == 0;
        if (is_exact || !exact) *index = i;
        exact += is_exact;
        loose++;
    }
    if (exact == 1 || loose == 1) return PQ_OK;
    if (loose)
        return PQ_FAIL(err, PQ_USAGE, "the name '%s' is ambiguous: %zu columns match it", name,
                       exact ? exact : loose);

    pq_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < type->field_count; i++)
        pq_suggestion_offer(&suggestion, type->fields[i].name);
    pq_error_set(err, PQ_USAGE, "unknown column '%s'", name);
    pq_suggestion_append(&suggestion, err);
    return PQ_USAGE;
}
