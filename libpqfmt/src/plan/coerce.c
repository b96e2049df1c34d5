/* Implicit casts: the types in which arguments meet. */
#include "plan/evaluate.h"
#include "plan/function.h"

const pq_type *pq_signed_type(const pq_type *type)
{
    switch (type->id) {
    case PQ_TYPE_UINT8: return pq_type_of(PQ_TYPE_INT16);
    case PQ_TYPE_UINT16: return pq_type_of(PQ_TYPE_INT32);
    case PQ_TYPE_UINT32: return pq_type_of(PQ_TYPE_INT64);
    case PQ_TYPE_UINT64: return pq_decimal_type(pq_whole_digits(type), 0);
    case PQ_TYPE_FLOAT16: return pq_type_of(PQ_TYPE_FLOAT);
    default: return type;
    }
}

static bool is_number(const pq_type *type)
{
    return pq_type_is_numeric(type) || type->id == PQ_TYPE_WIDE_DECIMAL;
}

/* What a string is read as, beside a value of another type. */
static const pq_type *beside_string(const pq_type *type)
{
    if (pq_type_is_nested(type)) return NULL;
    if (type->id == PQ_TYPE_UINT64) return type;
    if (pq_type_is_integer(type)) return pq_type_of(PQ_TYPE_INT64);
    if (is_number(type)) return pq_type_of(PQ_TYPE_DOUBLE);
    return type->id == PQ_TYPE_BINARY ? pq_type_of(PQ_TYPE_BINARY) : type;
}

static const pq_type *meet_to_combine(const pq_type *a, const pq_type *b)
{
    if (is_number(a) && is_number(b) && pq_type_is_real(a) != pq_type_is_real(b))
        return pq_type_of(PQ_TYPE_DOUBLE);
    const pq_type *common = pq_type_widen_flat(a, b);
    if (common) return common;
    if (pq_type_is_text(a) || pq_type_is_text(b)) return beside_string(pq_type_is_text(a) ? b : a);
    if (!pq_type_is_exact(a) || !pq_type_is_exact(b)) return NULL;
    /* Too many digits: as in Spark, those after the point give way. */
    int whole = PQ_MAX(pq_whole_digits(a), pq_whole_digits(b));
    return pq_decimal_type(PQ_MAX_DECIMAL_DIGITS, PQ_MAX_DECIMAL_DIGITS - whole);
}

static bool has_few_years(const pq_type *type)
{
    return type->id == PQ_TYPE_TIMESTAMP && type->unit == PQ_NANOS;
}

/* Here no digit may be lost. A value too large for the common type is clamped instead. */
static const pq_type *meet_to_compare(const pq_type *a, const pq_type *b)
{
    if (pq_type_is_calendar(a) && pq_type_is_calendar(b) && has_few_years(a) != has_few_years(b))
        return pq_type_of(PQ_TYPE_TIMESTAMP96);
    if (pq_type_is_exact(a) && pq_type_is_exact(b) && !pq_type_widen_flat(a, b))
        return pq_decimal_type(PQ_MAX_DECIMAL_DIGITS, PQ_MAX(a->scale, b->scale));
    return meet_to_combine(a, b);
}

pq_status pq_type_coerce(pq_arena *arena, const pq_type *a, const pq_type *b,
                         const pq_type **common, pq_error *err)
{
    const pq_type *merged;
    PQ_TRY(pq_type_merge(a, b, meet_to_combine, arena, &merged, err));
    if (!merged)
        return PQ_FAIL(err, PQ_USAGE, "%s and %s have no common type; cast one of them",
                       pq_type_label(a).text, pq_type_label(b).text);
    *common = merged;
    return PQ_OK;
}

pq_status pq_bind_mismatch(const pq_binding *b)
{
    enum { SHOWN = 8 };
    pq_error *err = b->build.err;
    pq_error_set(err, PQ_USAGE, "'%.*s' cannot take (", (int)strcspn(b->call->name, " "),
                 b->call->name);
    for (size_t i = 0; i < b->call->arg_count && i < SHOWN; i++)
        pq_error_append(err, "%s%s", i ? ", " : "", pq_type_label(b->call->args[i]->type).text);
    pq_error_append(err, "%s)", b->call->arg_count > SHOWN ? ", ..." : "");
    return PQ_USAGE;
}

pq_status pq_bind_cast(pq_binding *b, size_t index, const pq_type *type)
{
    return pq_built(&b->build, pq_build_cast(&b->build, b->args[index], type), &b->args[index]);
}

pq_status pq_bind_common(pq_binding *b, bool (*takes_part)(size_t index, size_t count))
{
    b->type = pq_type_of(PQ_TYPE_NULL);
    for (size_t i = 0; i < b->count; i++)
        if (!takes_part || takes_part(i, b->count))
            PQ_TRY(
                pq_type_coerce(b->build.arena, b->type, b->args[i]->type, &b->type, b->build.err));
    for (size_t i = 0; i < b->count; i++)
        if (!takes_part || takes_part(i, b->count)) PQ_TRY(pq_bind_cast(b, i, b->type));
    return PQ_OK;
}

/* A string literal beside a decimal is read as the number that it spells, unrounded, and one beside
 * a timestamp keeps its microseconds. */
static pq_status read_string_literal(pq_binding *b, size_t index, const pq_type *beside)
{
    const pq_expr *literal = b->args[index];
    if (!pq_expr_is_value(literal) || !pq_type_is_text(literal->type)) return PQ_OK;
    if (pq_type_is_exact(beside)) {
        pq_status status =
            pq_expr_number(b->build.arena, literal->value.bytes, &b->args[index], b->build.err);
        return status == PQ_USAGE ? PQ_OK : status;
    }
    if (beside->id == PQ_TYPE_FLOAT) return pq_bind_cast(b, index, beside);
    if (has_few_years(beside)) return pq_bind_cast(b, index, pq_type_of(PQ_TYPE_TIMESTAMP96));
    if (beside->id == PQ_TYPE_TIMESTAMP)
        return pq_bind_cast(b, index, pq_timestamp_type(PQ_MICROS, beside->utc));
    return PQ_OK;
}

pq_status pq_bind_comparable(pq_binding *b)
{
    for (size_t i = 0; i < b->count; i++)
        PQ_TRY(read_string_literal(b, i, b->args[i ? 0 : b->count - 1]->type));
    const pq_type *common = b->args[0]->type;
    for (size_t i = 1; i < b->count && common; i++)
        PQ_TRY(pq_type_merge(common, b->args[i]->type, meet_to_compare, b->build.arena, &common,
                             b->build.err));
    if (!common) return pq_bind_mismatch(b);
    for (size_t i = 0; i < b->count; i++)
        PQ_TRY(pq_expr_cast_as(b->build.arena, b->args[i], common, PQ_COMPARISON_CAST, &b->args[i],
                               b->build.err));
    return PQ_OK;
}

pq_status pq_bind_literal(pq_binding *b, size_t index)
{
    if (b->args[index]->constant)
        PQ_TRY(pq_expr_fold(b->build.arena, b->args[index], &b->args[index], b->build.err));
    if (pq_expr_is_value(b->args[index])) return PQ_OK;
    return PQ_FAIL(b->build.err, PQ_USAGE, "argument %zu of %s must be a constant other than NULL",
                   index + 1, b->call->name);
}
