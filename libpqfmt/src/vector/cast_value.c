/* Casts of single values: the definition that the vector loops in cast.c must agree with. */
#include <math.h>

#include "vector/cast_plan.h"
#include "vector/value_text.h"

static pq_status out_of_range(const pq_cast_plan *plan, const pq_value *value, pq_error *err)
{
    char text[PQ_PUT_ROOM + 1];
    *pq_put_value(text, plan->from, value) = 0;
    return PQ_FAIL(err, PQ_BAD_DATA, "the %s value %s overflows %s", pq_type_label(plan->from).text,
                   text, pq_type_label(plan->to).text);
}

static pq_int128 clamp(const pq_type *type, bool negative)
{
    int spare_bits = 128 - 8 * (int)pq_type_width(type);
    return (negative ? PQ_INT128_MIN : PQ_INT128_MAX) >> spare_bits;
}

/* Rounds once, to the type's own precision. */
static double to_real(const pq_cast_plan *plan, const pq_value *value)
{
    bool single = plan->to->id == PQ_TYPE_FLOAT;
    if (pq_type_is_real(plan->from)) return single ? (float)value->real : value->real;
    int places = pq_cast_places(plan->from);
    if (!places) return single ? (float)value->integer : (double)value->integer;
    if (!single && value->integer >= -INT64_MAX && value->integer <= INT64_MAX) {
        int64_t small = (int64_t)value->integer;
        return copysign(pq_double_of_decimal((uint64_t)(small < 0 ? -small : small), -places),
                        (double)small);
    }
    char text[PQ_PUT_ROOM];
    size_t size = (size_t)(pq_put_decimal(text, value->integer, places) - text);
    pq_value parsed;
    (void)pq_value_parse(plan->to, (pq_bytes){(const uint8_t *)text, size}, NULL, &parsed);
    return parsed.real;
}

static bool from_real(const pq_cast_plan *plan, double real, pq_value *result)
{
    if (!isfinite(real)) return false;
    if (plan->to->id == PQ_TYPE_DECIMAL) {
        /* What is rounded is the number as it prints, so 1.005 becomes 1.01. */
        char text[PQ_PUT_ROOM];
        pq_bytes digits = {(const uint8_t *)text, (size_t)(pq_put_double(text, real) - text)};
        return pq_value_parse(plan->to, digits, NULL, result) <= PQ_PARSED_INEXACTLY;
    }
    real *= (double)pq_power_of_ten(pq_cast_places(plan->to));
    if (fabs(real) >= 0x1p126) return false;
    result->integer = fabs(real) < 0x1p62 ? (int64_t)real : (pq_int128)real;
    return result->integer >= plan->least && result->integer <= plan->greatest;
}

static pq_status parse(const pq_type *to, pq_bytes text, pq_cast_mode mode, pq_arena *arena,
                       pq_value *result, pq_error *err)
{
    uint8_t *room = NULL;
    if (to->length) PQ_ARENA_ARRAY(room, arena, (size_t)to->length, err);
    pq_parse_result outcome = pq_value_parse(to, text, room, result);
    /* As in Spark, 2024 and 2024-05 stand for their first days. */
    if (outcome == PQ_PARSE_INVALID && pq_type_is_calendar(to) &&
        (text.size == 4 || text.size == 7)) {
        uint8_t day[] = "yyyy-01-01";
        outcome = pq_value_parse(to, (pq_bytes){memcpy(day, text.data, text.size), sizeof day - 1},
                                 room, result);
    }
    result->is_null = outcome > PQ_PARSED_INEXACTLY;
    if (!result->is_null || mode == PQ_CAST_TRY) return PQ_OK;
    return pq_parse_failure(outcome, to, text, err);
}

pq_status pq_cast_apply(const pq_cast_plan *plan, const pq_value *value, pq_cast_mode mode,
                        pq_buffer *scratch, pq_arena *arena, pq_value *result, pq_error *err)
{
    const pq_value in = *value;
    *result = in;
    if (in.is_null) return PQ_OK;
    bool fits = true;
    switch (plan->route) {
    case PQ_ROUTE_SAME: break;
    case PQ_ROUTE_NULL: result->is_null = true; break;
    case PQ_ROUTE_SCALE:
        fits = pq_cast_scale(plan, in.integer, &result->integer);
        if (fits || mode != PQ_CAST_CLAMP) break;
        result->integer = clamp(plan->to, in.integer < 0);
        return PQ_OK;
    case PQ_ROUTE_TIME_OF_DAY: {
        int64_t day = pq_units_per_second(plan->from->unit) * PQ_SECONDS_PER_DAY;
        fits =
            pq_cast_scale(plan, pq_floor_mod((int64_t)(in.integer % day), day), &result->integer);
        break;
    }
    case PQ_ROUTE_TO_BOOLEAN:
        result->integer = pq_type_is_real(plan->from) ? in.real != 0 : in.integer != 0;
        break;
    case PQ_ROUTE_TO_REAL: result->real = to_real(plan, &in); break;
    case PQ_ROUTE_FROM_REAL: fits = from_real(plan, in.real, result); break;
    case PQ_ROUTE_FIXED_BYTES:
        result->is_null = in.bytes.size != (size_t)plan->to->length;
        if (!result->is_null || mode == PQ_CAST_TRY) break;
        return pq_parse_failure(PQ_PARSE_INVALID, plan->to, in.bytes, err);
    case PQ_ROUTE_PARSE: return parse(plan->to, in.bytes, mode, arena, result, err);
    case PQ_ROUTE_FORMAT:
    case PQ_ROUTE_REPARSE:
        scratch->size = 0;
        PQ_TRY(pq_value_format(plan->from, &in, scratch, err));
        if (plan->route == PQ_ROUTE_FORMAT)
            return pq_arena_copy(arena, pq_buffer_bytes(scratch), &result->bytes, err);
        return parse(plan->to, pq_buffer_bytes(scratch), mode, arena, result, err);
    default:
        return PQ_FAIL(err, PQ_USAGE, "%s cannot be cast to %s", pq_type_label(plan->from).text,
                       pq_type_label(plan->to).text);
    }
    result->is_null |= !fits;
    return fits || mode == PQ_CAST_TRY ? PQ_OK : out_of_range(plan, &in, err);
}

pq_status pq_value_cast(const pq_type *from, const pq_value *value, const pq_type *to,
                        pq_cast_mode mode, pq_arena *arena, pq_value *result, pq_error *err)
{
    pq_cast_plan plan = pq_cast_plan_of(from, to);
    pq_buffer scratch = {.context = arena->context};
    pq_status status = pq_cast_apply(&plan, value, mode, &scratch, arena, result, err);
    pq_buffer_free(&scratch);
    return status;
}
