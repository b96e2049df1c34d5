/* The type in which two types meet without loss. */
#include "vector/cast.h"

#define DECIMAL(p, s)                                                                              \
    {                                                                                              \
        .id = PQ_TYPE_DECIMAL, .precision = (p), .scale = (s)                                      \
    }
#define SCALES_3(p, s) DECIMAL(p, s), DECIMAL(p, (s) + 1), DECIMAL(p, (s) + 2)
#define SCALES_12(p, s)                                                                            \
    SCALES_3(p, s), SCALES_3(p, (s) + 3), SCALES_3(p, (s) + 6), SCALES_3(p, (s) + 9)
#define SCALES(p)                                                                                  \
    {                                                                                              \
        SCALES_12(p, 0), SCALES_12(p, 12), SCALES_12(p, 24), SCALES_3(p, 36)                       \
    }
#define PRECISIONS_3(p) SCALES(p), SCALES((p) + 1), SCALES((p) + 2)
#define PRECISIONS_12(p)                                                                           \
    PRECISIONS_3(p), PRECISIONS_3((p) + 3), PRECISIONS_3((p) + 6), PRECISIONS_3((p) + 9)

const pq_type *pq_decimal_type(int precision, int scale)
{
    static const pq_type types[PQ_MAX_DECIMAL_DIGITS + 1][PQ_MAX_DECIMAL_DIGITS + 1] = {
        PRECISIONS_12(0), PRECISIONS_12(12), PRECISIONS_12(24), PRECISIONS_3(36)};
    return &types[precision][scale];
}

#define TIMESTAMPS(unit_)                                                                          \
    {                                                                                              \
        {.id = PQ_TYPE_TIMESTAMP, .unit = (unit_)},                                                \
        {                                                                                          \
            .id = PQ_TYPE_TIMESTAMP, .unit = (unit_), .utc = true                                  \
        }                                                                                          \
    }

const pq_type *pq_timestamp_type(pq_time_unit unit, bool utc)
{
    static const pq_type types[][2] = {TIMESTAMPS(PQ_MILLIS), TIMESTAMPS(PQ_MICROS),
                                       TIMESTAMPS(PQ_NANOS)};
    return &types[unit][utc];
}

int pq_whole_digits(const pq_type *type)
{
    switch (type->id) {
    case PQ_TYPE_INT8:
    case PQ_TYPE_UINT8: return 3;
    case PQ_TYPE_INT16:
    case PQ_TYPE_UINT16: return 5;
    case PQ_TYPE_INT32:
    case PQ_TYPE_UINT32: return 10;
    case PQ_TYPE_INT64: return 19;
    case PQ_TYPE_UINT64: return 20;
    default: return type->precision - type->scale;
    }
}

static const pq_type *widen_numbers(const pq_type *a, const pq_type *b)
{
    static const pq_type_id wider[] = {PQ_TYPE_INT16, PQ_TYPE_INT32, PQ_TYPE_INT64, PQ_TYPE_DOUBLE};
    bool has_decimal = a->id == PQ_TYPE_DECIMAL || b->id == PQ_TYPE_DECIMAL;
    if (pq_cast_is_lossless(b, a)) return a;
    if (pq_cast_is_lossless(a, b)) return b;
    for (size_t i = 0; i < PQ_COUNT_OF(wider) && !has_decimal; i++) {
        const pq_type *type = pq_type_of(wider[i]);
        if (pq_cast_is_lossless(a, type) && pq_cast_is_lossless(b, type)) return type;
    }
    if (pq_type_is_real(a) || pq_type_is_real(b)) return NULL;
    int scale = PQ_MAX(a->scale, b->scale);
    int precision = PQ_MAX(pq_whole_digits(a), pq_whole_digits(b)) + scale;
    return precision <= PQ_MAX_DECIMAL_DIGITS ? pq_decimal_type(precision, scale) : NULL;
}

/* The time zone is UTC, so an instant and a wall-clock reading are the same number. */
static const pq_type *widen_calendar(const pq_type *a, const pq_type *b)
{
    if (a->id == PQ_TYPE_DATE || b->id == PQ_TYPE_TIMESTAMP96) return b;
    if (b->id == PQ_TYPE_DATE || a->id == PQ_TYPE_TIMESTAMP96) return a;
    return pq_timestamp_type(PQ_MAX(a->unit, b->unit), a->utc || b->utc);
}

static bool holds_decimal(const pq_type *wide, const pq_type *other)
{
    return wide->id == PQ_TYPE_WIDE_DECIMAL &&
           (pq_type_is_exact(other) || other->id == PQ_TYPE_WIDE_DECIMAL) &&
           wide->scale >= other->scale && pq_whole_digits(wide) >= pq_whole_digits(other);
}

const pq_type *pq_type_widen_flat(const pq_type *a, const pq_type *b)
{
    if (b->id == PQ_TYPE_NULL || pq_type_equal(a, b)) return a;
    if (a->id == PQ_TYPE_NULL) return b;
    if (a->annotation.size || b->annotation.size) return NULL;
    if (pq_type_is_numeric(a) && pq_type_is_numeric(b)) return widen_numbers(a, b);
    if (pq_type_is_calendar(a) && pq_type_is_calendar(b)) return widen_calendar(a, b);
    if (a->id == PQ_TYPE_TIME && b->id == PQ_TYPE_TIME) return a->unit >= b->unit ? a : b;
    if (pq_type_is_text(a) && pq_type_is_text(b)) return pq_type_of(PQ_TYPE_STRING);
    if (holds_decimal(a, b)) return a;
    if (holds_decimal(b, a)) return b;
    const pq_type *binary = pq_type_of(PQ_TYPE_BINARY);
    bool has_binary = a->id == PQ_TYPE_BINARY || b->id == PQ_TYPE_BINARY;
    if (has_binary && pq_cast_is_lossless(a, binary) && pq_cast_is_lossless(b, binary))
        return binary;
    return NULL;
}

static bool fields_match(const pq_field *a, const pq_field *b, bool loose)
{
    if (b->is_found_by_id && a->has_id) return a->id == b->id;
    return loose ? pq_names_match(a->name, b->name) : strcmp(a->name, b->name) == 0;
}

/* Fields mostly come in the same order, so the search starts where the last one ended. */
static void pair_fields(const pq_type *a, const pq_type *b, size_t *partners, bool *taken)
{
    for (size_t i = 0; i < b->field_count; i++) partners[i] = SIZE_MAX;
    for (int loose = 0; loose < 2; loose++) {
        size_t at = 0;
        for (size_t i = 0; i < b->field_count; i++) {
            for (size_t tried = 0; partners[i] == SIZE_MAX && tried < a->field_count; tried++) {
                if (!taken[at] && (a->id != PQ_TYPE_STRUCT ||
                                   fields_match(&a->fields[at], &b->fields[i], loose))) {
                    partners[i] = at;
                    taken[at] = true;
                }
                at = (at + 1) % a->field_count;
            }
        }
    }
}

pq_status pq_type_pair_fields(const pq_type *a, const pq_type *b, pq_arena *arena,
                              size_t **partners, pq_error *err)
{
    bool *taken;
    PQ_ARENA_ARRAY(*partners, arena, b->field_count, err);
    PQ_ARENA_NEW(taken, arena, a->field_count, err);
    pair_fields(a, b, *partners, taken);
    return PQ_OK;
}

pq_status pq_type_merge(const pq_type *a, const pq_type *b, pq_type_meeting *meet, pq_arena *arena,
                        const pq_type **common, pq_error *err)
{
    if (!pq_type_is_nested(a) || a->id != b->id) {
        *common = meet(a, b);
        return PQ_OK;
    }
    pq_type *merged;
    pq_field *fields;
    size_t *partners;
    bool *taken;
    PQ_ARENA_ARRAY(merged, arena, 1, err);
    PQ_ARENA_ARRAY(fields, arena, a->field_count + b->field_count, err);
    PQ_ARENA_ARRAY(partners, arena, b->field_count, err);
    PQ_ARENA_NEW(taken, arena, a->field_count, err);
    pair_fields(a, b, partners, taken);
    *merged = *a;
    merged->fields = fields;
    for (size_t i = 0; i < a->field_count; i++) {
        fields[i] = a->fields[i];
        fields[i].nullable |= !taken[i];
    }
    for (size_t i = 0; i < b->field_count; i++) {
        if (partners[i] == SIZE_MAX) {
            fields[merged->field_count] = b->fields[i];
            fields[merged->field_count++].nullable = true;
            continue;
        }
        pq_field *field = &fields[partners[i]];
        field->nullable |= b->fields[i].nullable;
        PQ_TRY(pq_type_merge(field->type, b->fields[i].type, meet, arena, &field->type, err));
        if (!field->type) {
            *common = NULL;
            return PQ_OK;
        }
    }
    *common = merged;
    return PQ_OK;
}

pq_status pq_type_widen(const pq_type *a, const pq_type *b, pq_arena *arena, const pq_type **common,
                        pq_error *err)
{
    return pq_type_merge(a, b, pq_type_widen_flat, arena, common, err);
}
