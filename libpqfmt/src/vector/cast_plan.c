#include "vector/cast_plan.h"

#include "vector/calendar.h"

static bool is_timestamp(const pq_type *type)
{
    return type->id == PQ_TYPE_TIMESTAMP || type->id == PQ_TYPE_TIMESTAMP96;
}

int pq_cast_places(const pq_type *type)
{
    return is_timestamp(type) || type->id == PQ_TYPE_TIME ? 3 * ((int)type->unit + 1) : type->scale;
}

/* Whether the type is a count that a cast may read as a number. */
static bool is_count(const pq_type *type)
{
    return pq_type_is_exact(type) || type->id == PQ_TYPE_BOOLEAN || is_timestamp(type);
}

static pq_cast_route byte_route(const pq_type *from, const pq_type *to)
{
    bool raw_uuid = (from->id == PQ_TYPE_UUID && to->id == PQ_TYPE_BINARY) ||
                    (from->id == PQ_TYPE_BINARY && to->id == PQ_TYPE_UUID);
    if (raw_uuid || (pq_type_is_bytes(from) && pq_type_is_bytes(to)))
        return !to->length || to->length == from->length ? PQ_ROUTE_SAME : PQ_ROUTE_FIXED_BYTES;
    if (pq_type_is_text(to)) return PQ_ROUTE_FORMAT;
    if (pq_type_is_text(from)) return pq_type_is_nested(to) ? PQ_ROUTE_NONE : PQ_ROUTE_PARSE;
    return pq_type_is_any_number(from) && pq_type_is_any_number(to) ? PQ_ROUTE_REPARSE
                                                                    : PQ_ROUTE_NONE;
}

static pq_cast_route route_of(const pq_type *from, const pq_type *to)
{
    if (pq_type_equal(from, to)) return PQ_ROUTE_SAME;
    if (from->id == PQ_TYPE_NULL) return PQ_ROUTE_NULL;
    if (pq_type_is_nested(from) && from->id == to->id) return PQ_ROUTE_NESTED;
    if (pq_type_storage(from) >= PQ_STORAGE_STRING || pq_type_storage(to) >= PQ_STORAGE_STRING)
        return byte_route(from, to);
    if (to->id == PQ_TYPE_BOOLEAN)
        return pq_type_is_numeric(from) ? PQ_ROUTE_TO_BOOLEAN : PQ_ROUTE_NONE;
    if (pq_type_is_real(to) && to->id != PQ_TYPE_FLOAT16)
        return is_count(from) || pq_type_is_real(from) ? PQ_ROUTE_TO_REAL : PQ_ROUTE_NONE;
    if (pq_type_is_real(from)) return is_count(to) ? PQ_ROUTE_FROM_REAL : PQ_ROUTE_NONE;
    if (to->id == PQ_TYPE_TIME && is_timestamp(from)) return PQ_ROUTE_TIME_OF_DAY;
    bool alike = (is_count(from) && is_count(to)) || from->id == to->id ||
                 (pq_type_is_calendar(from) && pq_type_is_calendar(to));
    return alike ? PQ_ROUTE_SCALE : PQ_ROUTE_NONE;
}

static void plan_scaling(pq_cast_plan *plan)
{
    const pq_type *from = plan->from;
    const pq_type *to = plan->to;
    int shift = pq_cast_places(to) - pq_cast_places(from);
    plan->multiplier = pq_power_of_ten(PQ_MAX(shift, 0));
    plan->divisor = pq_power_of_ten(PQ_MAX(-shift, 0));
    if (from->id == PQ_TYPE_DATE && to->id != PQ_TYPE_DATE) plan->multiplier *= PQ_SECONDS_PER_DAY;
    if (to->id == PQ_TYPE_DATE && from->id != PQ_TYPE_DATE) plan->divisor *= PQ_SECONDS_PER_DAY;
    plan->rounding = to->id == PQ_TYPE_DECIMAL     ? PQ_ROUND_HALF_UP
                     : from->id == PQ_TYPE_DECIMAL ? PQ_ROUND_TO_ZERO
                                                   : PQ_ROUND_DOWN;
}

bool pq_cast_scale(const pq_cast_plan *plan, pq_int128 value, pq_int128 *result)
{
    if (plan->divisor > 1)
        *result = pq_divide_rounding(value, plan->divisor, plan->rounding);
    else if (__builtin_mul_overflow(value, plan->multiplier, result))
        return false;
    return *result >= plan->least && *result <= plan->greatest;
}

static bool scaling_can_fail(const pq_cast_plan *plan)
{
    pq_int128 least;
    pq_int128 greatest;
    pq_type_range(plan->from, &least, &greatest);
    return !pq_cast_scale(plan, least, &least) || !pq_cast_scale(plan, greatest, &greatest);
}

pq_cast_plan pq_cast_plan_of(const pq_type *from, const pq_type *to)
{
    pq_cast_plan plan = {.from = from, .to = to, .route = route_of(from, to)};
    if (pq_storage_is_integer(pq_type_storage(to))) pq_type_range(to, &plan.least, &plan.greatest);
    if (plan.route == PQ_ROUTE_SCALE || plan.route == PQ_ROUTE_TIME_OF_DAY) plan_scaling(&plan);
    bool keeps_values = plan.route == PQ_ROUTE_SCALE
                            ? plan.multiplier == plan.divisor && !scaling_can_fail(&plan)
                            : plan.route == PQ_ROUTE_TO_REAL;
    if (keeps_values && pq_type_storage(from) == pq_type_storage(to)) plan.route = PQ_ROUTE_SAME;
    return plan;
}

static size_t field_named(const pq_type *type, const char *name, size_t likely)
{
    if (likely < type->field_count && strcmp(type->fields[likely].name, name) == 0) return likely;
    size_t found = SIZE_MAX;
    for (size_t i = 0; i < type->field_count; i++) {
        if (strcmp(type->fields[i].name, name) == 0) return i;
        if (found == SIZE_MAX && pq_names_match(type->fields[i].name, name)) found = i;
    }
    return found;
}

static bool has_field_spelled(const pq_type *type, const char *name)
{
    size_t found = field_named(type, name, SIZE_MAX);
    return found != SIZE_MAX && strcmp(type->fields[found].name, name) == 0;
}

size_t pq_cast_source_field(const pq_type *from, const pq_type *to, size_t index)
{
    if (from->id != PQ_TYPE_STRUCT) return 0;
    const char *name = to->fields[index].name;
    size_t found = field_named(from, name, index);
    if (found != SIZE_MAX) {
        /* Of fields that differ only in case, each feeds its own spelling alone. */
        const char *source = from->fields[found].name;
        return strcmp(source, name) == 0 || !has_field_spelled(to, source) ? found : SIZE_MAX;
    }
    if (from->field_count != to->field_count) return SIZE_MAX;
    for (size_t i = 0; i < to->field_count; i++)
        if (field_named(from, to->fields[i].name, i) != SIZE_MAX) return SIZE_MAX;
    return index;
}

/* Whether `test` gives `wanted` for the cast of any field. */
static bool any_field(const pq_type *from, const pq_type *to,
                      bool (*test)(const pq_type *, const pq_type *), bool wanted)
{
    for (size_t i = 0; i < to->field_count; i++) {
        size_t source = pq_cast_source_field(from, to, i);
        if (source != SIZE_MAX && test(from->fields[source].type, to->fields[i].type) == wanted)
            return true;
    }
    return false;
}

bool pq_cast_exists(const pq_type *from, const pq_type *to)
{
    pq_cast_route route = route_of(from, to);
    if (route == PQ_ROUTE_NESTED) return !any_field(from, to, pq_cast_exists, false);
    return route != PQ_ROUTE_NONE;
}

bool pq_cast_can_fail(const pq_type *from, const pq_type *to)
{
    pq_cast_plan plan = pq_cast_plan_of(from, to);
    switch (plan.route) {
    case PQ_ROUTE_SCALE: return scaling_can_fail(&plan);
    case PQ_ROUTE_NESTED: return any_field(from, to, pq_cast_can_fail, true);
    case PQ_ROUTE_NONE:
    case PQ_ROUTE_FROM_REAL:
    case PQ_ROUTE_FIXED_BYTES:
    case PQ_ROUTE_PARSE:
    case PQ_ROUTE_REPARSE: return true;
    default: return false;
    }
}

static bool fits_real(const pq_type *from, const pq_type *to)
{
    if (pq_type_is_real(from)) return from->id <= to->id;
    if (!pq_type_is_exact(from) || from->scale) return false;
    pq_int128 least;
    pq_int128 greatest;
    pq_type_range(from, &least, &greatest);
    return greatest <= (pq_int128)1 << (to->id == PQ_TYPE_FLOAT ? 24 : 53);
}

bool pq_cast_is_lossless(const pq_type *from, const pq_type *to)
{
    pq_cast_plan plan = pq_cast_plan_of(from, to);
    switch (plan.route) {
    case PQ_ROUTE_SAME:
    case PQ_ROUTE_NULL: return true;
    case PQ_ROUTE_SCALE: return plan.divisor == 1 && !scaling_can_fail(&plan);
    case PQ_ROUTE_TO_REAL: return fits_real(from, to);
    case PQ_ROUTE_NESTED:
        return from->field_count <= to->field_count &&
               !any_field(from, to, pq_cast_is_lossless, false);
    default: return false;
    }
}
