/* The units of time that SQL names, shared by the date and interval functions. */
#ifndef PQ_PLAN_FUNCTIONS_TIME_UNITS_H
#define PQ_PLAN_FUNCTIONS_TIME_UNITS_H

#include "plan/function.h"
#include "vector/calendar.h"

#define PQ_MICROS_PER_SECOND INT64_C(1000000)
#define PQ_MICROS_PER_DAY (PQ_MICROS_PER_SECOND * PQ_SECONDS_PER_DAY)

/* A unit is so many months, or else so many microseconds. */
typedef struct {
    const char *names; /* Between spaces. */
    int months;
    int64_t micros;
} pq_calendar_unit;

/* In any letter case. NULL if there is none. */
const pq_calendar_unit *pq_find_calendar_unit(pq_bytes name);

/* Makes an argument a string literal, and finds the unit that it names. */
pq_status pq_bind_calendar_unit(pq_binding *b, size_t index, const pq_calendar_unit **unit);

/* Prepares a function whose variant is the index of its unit argument. */
pq_status pq_prepare_calendar_unit(const pq_expr *expr, pq_arena *arena, const void **prepared,
                                   pq_error *err);

/* The same day of the month, or else the month's last. `months` is within an int32_t. */
static inline int64_t pq_add_months(int64_t days, int64_t months)
{
    if (!months) return days;
    pq_date date = pq_date_of_days(days);
    int64_t month = date.year * 12 + date.month - 1 + months;
    date.year = pq_floor_div(month, 12);
    date.month = (int)pq_floor_mod(month, 12) + 1;
    date.day = PQ_MIN(date.day, pq_days_in_month(date.year, date.month));
    return pq_days_of_date(date);
}

#endif
