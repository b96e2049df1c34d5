/* The proleptic Gregorian calendar, with a year 0. Days count from 1970-01-01. */
#ifndef PQ_VECTOR_CALENDAR_H
#define PQ_VECTOR_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>

enum { PQ_SECONDS_PER_DAY = 86400 };

typedef struct {
    int64_t year;
    int month, day; /* From 1. */
} pq_date;

/* Both round towards minus infinity. `divisor` is positive. */
static inline int64_t pq_floor_div(int64_t value, int64_t divisor)
{
    return value / divisor - (value % divisor < 0);
}

static inline int64_t pq_floor_mod(int64_t value, int64_t divisor)
{
    int64_t rest = value % divisor;
    return rest < 0 ? rest + divisor : rest;
}

static inline int pq_days_in_month(int64_t year, int month)
{
    if (month != 2) return 30 + ((month + (month >> 3)) & 1);
    return 28 + (year % 4 == 0 && (year % 100 != 0 || year % 400 == 0));
}

static inline bool pq_date_is_valid(pq_date date)
{
    return date.month >= 1 && date.month <= 12 && date.day >= 1 &&
           (date.day <= 28 || date.day <= pq_days_in_month(date.year, date.month));
}

/* The conversions count from a 1 March so long ago that nothing is negative, which puts the leap
 * day last in its year. They hold for a billion years either way. */
#define PQ_CALENDAR_YEARS_BACK INT64_C(1000000000)
#define PQ_CALENDAR_DAYS_BACK (PQ_CALENDAR_YEARS_BACK / 400 * 146097 + 719468)

static inline int64_t pq_days_of_date(pq_date date)
{
    bool early = date.month <= 2;
    uint64_t year = (uint64_t)(date.year + PQ_CALENDAR_YEARS_BACK - early);
    unsigned month = (unsigned)(date.month + (early ? 9 : -3));
    uint64_t days = year * 365 + year / 4 - year / 100 + year / 400 + (153 * month + 2) / 5;
    return (int64_t)days + date.day - 1 - PQ_CALENDAR_DAYS_BACK;
}

static inline pq_date pq_date_of_days(int64_t days)
{
    uint64_t quarters = 4 * (uint64_t)(days + PQ_CALENDAR_DAYS_BACK) + 3;
    uint32_t in_century = (uint32_t)(quarters % 146097) | 3;
    uint32_t in_year = in_century % 1461 / 4;
    uint32_t month = (5 * in_year + 2) / 153;
    bool early = month >= 10;
    int64_t year = (int64_t)(quarters / 146097 * 100 + in_century / 1461) + early;
    return (pq_date){year - PQ_CALENDAR_YEARS_BACK, (int)month + (early ? -9 : 3),
                     (int)(in_year - (153 * month + 2) / 5) + 1};
}

/* Monday is 0. */
static inline int pq_weekday(int64_t days)
{
    return (int)pq_floor_mod(days + 3, 7);
}

#endif
