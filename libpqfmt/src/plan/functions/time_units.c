#include "plan/functions/time_units.h"

#include "vector/value_text.h"

const pq_calendar_unit *pq_find_calendar_unit(pq_bytes name)
{
    static const pq_calendar_unit units[] = {
        {"year years yyyy yy y yr yrs", 12, 0},
        {"quarter quarters qtr", 3, 0},
        {"month months mm mon mons", 1, 0},
        {"week weeks w", 0, 7 * PQ_MICROS_PER_DAY},
        {"day days dd d", 0, PQ_MICROS_PER_DAY},
        {"hour hours h hr hrs", 0, 3600 * PQ_MICROS_PER_SECOND},
        {"minute minutes m min mins", 0, 60 * PQ_MICROS_PER_SECOND},
        {"second seconds s sec secs", 0, PQ_MICROS_PER_SECOND},
        {"millisecond milliseconds", 0, 1000},
        {"microsecond microseconds", 0, 1}};
    for (size_t i = 0; i < PQ_COUNT_OF(units); i++)
        if (pq_names_include(units[i].names, name)) return &units[i];
    return NULL;
}

pq_status pq_bind_calendar_unit(pq_binding *b, size_t index, const pq_calendar_unit **unit)
{
    PQ_TRY(pq_bind_letter(b, index, 'S'));
    PQ_TRY(pq_bind_literal(b, index));
    pq_bytes name = b->args[index]->value.bytes;
    *unit = pq_find_calendar_unit(name);
    if (*unit) return PQ_OK;
    return PQ_FAIL(b->build.err, PQ_USAGE,
                   "'%s' is not a unit of time; use year, quarter, month, week, day, hour, minute, "
                   "second, millisecond or microsecond",
                   pq_excerpt_of(name).text);
}

pq_status pq_prepare_calendar_unit(const pq_expr *expr, pq_arena *arena, const void **prepared,
                                   pq_error *err)
{
    (void)arena, (void)err;
    *prepared = pq_find_calendar_unit(expr->args[expr->function->variant]->value.bytes);
    return PQ_OK;
}
