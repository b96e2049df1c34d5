/* Functions of dates and timestamps. The time zone is UTC. */
#include <math.h>
#include <stdlib.h>

#include "plan/functions/kernel.h"
#include "plan/functions/time_units.h"
#include "vector/value_text.h"

static int64_t start_of_year(int64_t year)
{
    return pq_days_of_date((pq_date){year, 1, 1});
}

/* An ISO week belongs to the year of its Thursday. */
static int64_t thursday_of(int64_t days)
{
    return days - pq_weekday(days) + 3;
}

static int64_t day_of_year(int64_t days)
{
    return days - start_of_year(pq_date_of_days(days).year) + 1;
}

static int64_t last_of_month(int64_t days)
{
    pq_date date = pq_date_of_days(days);
    return days - date.day + pq_days_in_month(date.year, date.month);
}

/* Defines a kernel from a formula in `x`, which is safe for any row. */
/* NOLINTBEGIN(bugprone-macro-parentheses): one argument is a type. */
#define PART_KERNEL(name, In, formula)                                                             \
    static pq_status name(pq_invocation *call)                                                     \
    {                                                                                              \
        const In *restrict in = call->args[0].values;                                              \
        int32_t *restrict out = call->out;                                                         \
        for (size_t i = 0, count = call->count; i < count; i++) {                                  \
            int64_t x = in[i];                                                                     \
            out[i] = (int32_t)(formula);                                                           \
        }                                                                                          \
        return PQ_OK;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

/* A batch's dates mostly lie close together, and it is then cheaper to compute each day once. */
static pq_status compute_by_day(pq_invocation *call, pq_kernel *kernel)
{
    const int32_t *days = call->args[0].values;
    int32_t least = INT32_MAX, greatest = INT32_MIN, *distinct, *parts, *out = call->out;
    size_t count = call->count;
    for (size_t i = 0; i < count; i++) {
        least = PQ_MIN(least, days[i]);
        greatest = PQ_MAX(greatest, days[i]);
    }
    size_t span = (size_t)((int64_t)greatest - least) + 1;
    if (span > count / 2) return kernel(call);
    PQ_ARENA_ARRAY(distinct, call->arena, span, call->err);
    PQ_ARENA_ARRAY(parts, call->arena, span, call->err);
    for (size_t i = 0; i < span; i++) distinct[i] = least + (int32_t)i;
    PQ_TRY(kernel(
        &(pq_invocation){.args = &(pq_vector){.values = distinct}, .count = span, .out = parts}));
    for (size_t i = 0; i < count; i++) out[i] = parts[days[i] - least];
    return PQ_OK;
}

/* For the parts that need the calendar. */
#define CALENDAR_KERNEL(name, formula)                                                             \
    PART_KERNEL(name##_of_each, int32_t, formula)                                                  \
    static pq_status name(pq_invocation *call)                                                     \
    {                                                                                              \
        return compute_by_day(call, name##_of_each);                                               \
    }

CALENDAR_KERNEL(year, pq_date_of_days(x).year)
CALENDAR_KERNEL(quarter, (pq_date_of_days(x).month + 2) / 3)
CALENDAR_KERNEL(month, pq_date_of_days(x).month)
CALENDAR_KERNEL(day, pq_date_of_days(x).day)
PART_KERNEL(from_sunday, int32_t, pq_weekday(x + 1) + 1)
PART_KERNEL(from_monday, int32_t, pq_weekday(x) + call->expr->function->variant)
CALENDAR_KERNEL(ordinal_day, day_of_year(x))
CALENDAR_KERNEL(iso_week, (day_of_year(thursday_of(x)) + 6) / 7)
CALENDAR_KERNEL(iso_year, pq_date_of_days(thursday_of(x)).year)
PART_KERNEL(day_number, int32_t, x)
PART_KERNEL(hour, int64_t, pq_floor_mod(x, PQ_MICROS_PER_DAY) / (3600 * PQ_MICROS_PER_SECOND))
PART_KERNEL(minute, int64_t,
            pq_floor_mod(x, 3600 * PQ_MICROS_PER_SECOND) / (60 * PQ_MICROS_PER_SECOND))
PART_KERNEL(second, int64_t, pq_floor_mod(x, 60 * PQ_MICROS_PER_SECOND) / PQ_MICROS_PER_SECOND)
PART_KERNEL(exact_second, int64_t, pq_floor_mod(x, 60 * PQ_MICROS_PER_SECOND))

static pq_status resolve_exact_second(pq_binding *b)
{
    b->type = pq_decimal_type(8, 6);
    return PQ_OK;
}

static pq_status resolve_extract(pq_binding *b)
{
    static const struct {
        const char *names, *function;
    } parts[] = {{"year years y yr yrs", "year"},
                 {"yearofweek isoyear", "yearofweek"},
                 {"quarter qtr", "quarter"},
                 {"month months mon mons", "month"},
                 {"week weeks w", "weekofyear"},
                 {"day days d", "day"},
                 {"dayofweek dow", "dayofweek"},
                 {"dayofweek_iso dow_iso isodow", "dayofweek_iso"},
                 {"doy dayofyear", "dayofyear"},
                 {"hour hours h hr hrs", "hour"},
                 {"minute minutes m min mins", "minute"},
                 {"second seconds s sec secs", "second_with_fraction"},
                 {"epoch", "unix_seconds"}};
    PQ_TRY(pq_bind_literal(b, 0));
    for (size_t i = 0; i < PQ_COUNT_OF(parts); i++)
        if (pq_names_include(parts[i].names, b->args[0]->value.bytes))
            return pq_bind_as(b, PQ_BUILD_CALL(&b->build, parts[i].function, b->args[1]));
    return PQ_FAIL(b->build.err, PQ_USAGE,
                   "'%s' is not a part of a date; use year, quarter, month, week, day, dow, doy, "
                   "hour, minute, second or epoch",
                   pq_excerpt_of(b->args[0]->value.bytes).text);
}

/* The variant is 1 to add and -1 to subtract. */
static pq_status date_add_row(pq_invocation *call, size_t row)
{
    return pq_give_int(call, row,
                       PQ_ARG(int32_t, call, 0, row) +
                           (int64_t)call->expr->function->variant * PQ_ARG(int32_t, call, 1, row));
}
PQ_ROW_KERNEL(date_add)

static pq_status datediff_row(pq_invocation *call, size_t row)
{
    return pq_give_int(call, row,
                       (int64_t)PQ_ARG(int32_t, call, 0, row) - PQ_ARG(int32_t, call, 1, row));
}
PQ_ROW_KERNEL(datediff)

/* With a unit first, date_add and datediff are other names for timestampadd and timestampdiff. */
static pq_status resolve_days_or_units(pq_binding *b)
{
    bool adds = b->function->kernel == date_add;
    if (b->count == 3)
        return pq_bind_as(
            b, pq_build_call(&b->build, adds ? "timestampadd" : "timestampdiff", b->args, 3));
    if (adds && b->args[1]->type->id == PQ_TYPE_INTERVAL)
        return pq_bind_as(b, pq_build_op(&b->build, PQ_OP_ADD, b->args, 2));
    PQ_TRY(pq_bind_letter(b, 0, 'A'));
    return pq_bind_letter(b, 1, adds ? 'I' : 'A');
}

static pq_status add_months_row(pq_invocation *call, size_t row)
{
    return pq_give_int(call, row,
                       pq_add_months(PQ_ARG(int32_t, call, 0, row), PQ_ARG(int32_t, call, 1, row)));
}
PQ_ROW_KERNEL(add_months)

static pq_status last_day_row(pq_invocation *call, size_t row)
{
    return pq_give_int(call, row, last_of_month(PQ_ARG(int32_t, call, 0, row)));
}
PQ_ROW_KERNEL(last_day)

static pq_status make_date_row(pq_invocation *call, size_t row)
{
    pq_date date = {PQ_ARG(int32_t, call, 0, row), PQ_ARG(int32_t, call, 1, row),
                    PQ_ARG(int32_t, call, 2, row)};
    if (!pq_date_is_valid(date) || llabs(date.year) >= PQ_CALENDAR_YEARS_BACK)
        return PQ_FAIL(call->err, PQ_BAD_DATA, "%lld-%02d-%02d is not a date", (long long)date.year,
                       date.month, date.day);
    return pq_give_int(call, row, pq_days_of_date(date));
}
PQ_ROW_KERNEL(make_date)

/* A timestamp as its month since year 0, and the microseconds into that month. */
typedef struct {
    int64_t month, micros;
    bool on_last_day;
} month_place;

static month_place place_in_month(int64_t micros)
{
    int64_t days = pq_floor_div(micros, PQ_MICROS_PER_DAY);
    pq_date date = pq_date_of_days(days);
    return (month_place){date.year * 12 + date.month,
                         (date.day - 1) * PQ_MICROS_PER_DAY +
                             pq_floor_mod(micros, PQ_MICROS_PER_DAY),
                         days == last_of_month(days)};
}

static pq_status months_between_row(pq_invocation *call, size_t row)
{
    month_place a = place_in_month(PQ_ARG(int64_t, call, 0, row));
    month_place b = place_in_month(PQ_ARG(int64_t, call, 1, row));
    double months = (double)(a.month - b.month);
    bool same_day = a.micros / PQ_MICROS_PER_DAY == b.micros / PQ_MICROS_PER_DAY ||
                    (a.on_last_day && b.on_last_day);
    int64_t seconds = a.micros / PQ_MICROS_PER_SECOND - b.micros / PQ_MICROS_PER_SECOND;
    if (!same_day)
        months = floor((months + (double)seconds / (31.0 * PQ_SECONDS_PER_DAY)) * 1e8 + 0.5) / 1e8;
    PQ_OUT(double, call, row) = months;
    return PQ_OK;
}
PQ_ROW_KERNEL(months_between)

/* For a unit of a day or more. */
static inline int64_t first_day_of(const pq_calendar_unit *unit, int64_t days)
{
    if (!unit->months) return unit->micros > PQ_MICROS_PER_DAY ? days - pq_weekday(days) : days;
    pq_date date = pq_date_of_days(days);
    if (unit->months == 1) return days - date.day + 1;
    return pq_days_of_date(
        (pq_date){date.year, unit->months == 3 ? (date.month - 1) / 3 * 3 + 1 : 1, 1});
}

static pq_status trunc_date_row(pq_invocation *call, size_t row)
{
    return pq_give_int(call, row, first_day_of(call->prepared, PQ_ARG(int32_t, call, 0, row)));
}
PQ_ROW_KERNEL(trunc_date)

static pq_status trunc_timestamp_row(pq_invocation *call, size_t row)
{
    const pq_calendar_unit *unit = call->prepared;
    int64_t micros = PQ_ARG(int64_t, call, 1, row);
    if (!unit->months && unit->micros < PQ_MICROS_PER_DAY)
        return pq_give_long(call, row, (pq_int128)micros - pq_floor_mod(micros, unit->micros));
    return pq_give_long(call, row,
                        (pq_int128)first_day_of(unit, pq_floor_div(micros, PQ_MICROS_PER_DAY)) *
                            PQ_MICROS_PER_DAY);
}
PQ_ROW_KERNEL(trunc_timestamp)

/* For a function whose variant is the index of its unit. A timestamp keeps its kind. */
static pq_status resolve_unit(pq_binding *b)
{
    const pq_calendar_unit *unit;
    if (!b->type) b->type = b->args[b->count - 1]->type;
    return pq_bind_calendar_unit(b, (size_t)b->function->variant, &unit);
}

static pq_int128 plus_months(int64_t micros, int64_t months)
{
    int64_t days = pq_floor_div(micros, PQ_MICROS_PER_DAY);
    return micros + (pq_int128)(pq_add_months(days, months) - days) * PQ_MICROS_PER_DAY;
}

static pq_status timestampadd_row(pq_invocation *call, size_t row)
{
    const pq_calendar_unit *unit = call->prepared;
    pq_int128 count = PQ_ARG(int64_t, call, 1, row);
    pq_int128 months = count * unit->months;
    if (months != (int32_t)months) return pq_result_overflows(call);
    return pq_give_long(call, row,
                        plus_months(PQ_ARG(int64_t, call, 2, row), (int64_t)months) +
                            count * unit->micros);
}
PQ_ROW_KERNEL(timestampadd)

/* Whole units that have passed. */
static pq_status timestampdiff_row(pq_invocation *call, size_t row)
{
    const pq_calendar_unit *unit = call->prepared;
    int64_t start = PQ_ARG(int64_t, call, 1, row);
    int64_t end = PQ_ARG(int64_t, call, 2, row);
    if (!unit->months) return pq_give_long(call, row, ((pq_int128)end - start) / unit->micros);
    month_place from = place_in_month(start);
    month_place to = place_in_month(end);
    int64_t months = to.month - from.month;
    months += (months < 0 && to.micros > from.micros) - (months > 0 && to.micros < from.micros);
    return pq_give_long(call, row, months / unit->months);
}
PQ_ROW_KERNEL(timestampdiff)

/* The variant of these two is the unit, in microseconds. */
static pq_status to_epoch_row(pq_invocation *call, size_t row)
{
    return pq_give_long(call, row,
                        pq_floor_div(PQ_ARG(int64_t, call, 0, row), call->expr->function->variant));
}
PQ_ROW_KERNEL(to_epoch)

static pq_status from_epoch_row(pq_invocation *call, size_t row)
{
    return pq_give_long(call, row,
                        (pq_int128)PQ_ARG(int64_t, call, 0, row) * call->expr->function->variant);
}
PQ_ROW_KERNEL(from_epoch)

static pq_status resolve_now(pq_binding *b)
{
    pq_value now = {.integer = b->type->id == PQ_TYPE_DATE
                                   ? pq_floor_div(b->call->now, PQ_MICROS_PER_DAY)
                                   : b->call->now};
    return pq_bind_as(b, pq_build_literal(&b->build, b->type, now));
}

#define FALLIBLE_RISING (PQ_FN_CAN_FAIL | PQ_FN_RISES_WITH_FIRST)
#define WITH_UNIT(names, signature, kernel, index, flags_)                                         \
    PQ_FUNCTION(names, signature, kernel, .variant = (index), .flags = (flags_),                   \
                .resolve = resolve_unit, .prepare = pq_prepare_calendar_unit)
#define TO_EPOCH(names, micros)                                                                    \
    PQ_FUNCTION(names, "T>L", to_epoch, .variant = (micros), .flags = PQ_FN_RISES_WITH_FIRST)

const pq_function pq_date_functions[] = {
    PQ_FUNCTION("year", "A>I", year, .flags = PQ_FN_RISES_WITH_FIRST),
    PQ_FUNCTION("quarter", "A>I", quarter),
    PQ_FUNCTION("month", "A>I", month),
    PQ_FUNCTION("day dayofmonth", "A>I", day),
    PQ_FUNCTION("dayofweek", "A>I", from_sunday),
    PQ_FUNCTION("weekday", "A>I", from_monday, .variant = 0),
    PQ_FUNCTION("dayofweek_iso", "A>I", from_monday, .variant = 1),
    PQ_FUNCTION("dayofyear", "A>I", ordinal_day),
    PQ_FUNCTION("weekofyear", "A>I", iso_week),
    PQ_FUNCTION("yearofweek", "A>I", iso_year, .flags = PQ_FN_RISES_WITH_FIRST),
    PQ_FUNCTION("hour", "T>I", hour),
    PQ_FUNCTION("minute", "T>I", minute),
    PQ_FUNCTION("second", "T>I", second),
    PQ_FUNCTION("second_with_fraction", "T", exact_second, .resolve = resolve_exact_second),
    PQ_FUNCTION("extract date_part datepart", "SX", NULL, .resolve = resolve_extract),
    PQ_FUNCTION("date_add dateadd", "XXx>A", date_add, .variant = 1, .flags = FALLIBLE_RISING,
                .resolve = resolve_days_or_units),
    PQ_FUNCTION("date_sub", "AI>A", date_add, .variant = -1, .flags = FALLIBLE_RISING),
    PQ_FUNCTION("datediff date_diff", "XXx>I", datediff, .flags = FALLIBLE_RISING,
                .resolve = resolve_days_or_units),
    PQ_FUNCTION("add_months", "AI>A", add_months, .flags = FALLIBLE_RISING),
    PQ_FUNCTION("last_day", "A>A", last_day, .flags = FALLIBLE_RISING),
    PQ_FUNCTION("make_date", "III>A", make_date, .flags = PQ_FN_CAN_FAIL),
    PQ_FUNCTION("months_between", "TT>D", months_between),
    WITH_UNIT("trunc", "AS>A", trunc_date, 1, FALLIBLE_RISING),
    WITH_UNIT("date_trunc", "ST", trunc_timestamp, 0, PQ_FN_CAN_FAIL | PQ_FN_RISES_WITH_LAST),
    WITH_UNIT("timestampadd", "SLT", timestampadd, 0, PQ_FN_CAN_FAIL),
    WITH_UNIT("timestampdiff", "STT>L", timestampdiff, 0, PQ_FN_CAN_FAIL),
    TO_EPOCH("unix_seconds", PQ_MICROS_PER_SECOND),
    TO_EPOCH("unix_millis", 1000),
    TO_EPOCH("unix_micros", 1),
    PQ_FUNCTION("unix_date", "A>I", day_number, .flags = PQ_FN_RISES_WITH_FIRST),
    PQ_FUNCTION("date_from_unix_date", "I>A", day_number, .flags = PQ_FN_RISES_WITH_FIRST),

    PQ_FUNCTION("timestamp_millis", "L>T", from_epoch, .variant = 1000, .flags = FALLIBLE_RISING),
    PQ_FUNCTION("timestamp_micros", "L>T", from_epoch, .variant = 1,
                .flags = PQ_FN_RISES_WITH_FIRST),

    PQ_FUNCTION("current_date curdate today", ">A", NULL, .resolve = resolve_now),
    PQ_FUNCTION("current_timestamp now localtimestamp", ">T", NULL, .resolve = resolve_now),
    {0},
};
