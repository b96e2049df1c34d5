#include "vector/time_text.h"

#include <stdlib.h>

#include "vector/numeral.h"

#define NANOS_PER_HOUR (3600 * PQ_NANOS_PER_SECOND)

bool pq_take_iso_date(pq_bytes *text, pq_moment *moment)
{
    bool negative = pq_bytes_take(text, '-');
    if (!negative) pq_bytes_take(text, '+');
    int64_t year, month, day;
    if (pq_bytes_take_number(text, 9, &year) < 4 || !pq_bytes_take(text, '-') ||
        !pq_bytes_take_number(text, 2, &month) || !pq_bytes_take(text, '-') ||
        !pq_bytes_take_number(text, 2, &day))
        return false;
    pq_date date = {negative ? -year : year, (int)month, (int)day};
    if (!pq_date_is_valid(date)) return false;
    moment->days = pq_days_of_date(date);
    return true;
}

bool pq_take_fraction(pq_bytes *text, pq_moment *moment)
{
    if (!pq_bytes_take(text, '.') && !pq_bytes_take(text, ',')) return true;
    int64_t fraction;
    size_t digits = pq_bytes_take_number(text, 9, &fraction);
    moment->nanos += fraction * (int64_t)pq_power_of_ten(9 - (int)digits);
    while (pq_bytes_take_number(text, 18, &fraction)) moment->past_nanos |= fraction != 0;
    return digits;
}

/* A time whose hours, of up to `hour_digits` digits, are not checked. */
static bool take_clock(pq_bytes *text, size_t hour_digits, pq_moment *moment)
{
    int64_t hours, minutes;
    int64_t seconds = 0;
    moment->nanos = 0;
    if (!pq_bytes_take_number(text, hour_digits, &hours) || !pq_bytes_take(text, ':') ||
        !pq_bytes_take_number(text, 2, &minutes) || minutes > 59)
        return false;
    if (pq_bytes_take(text, ':')) {
        if (!pq_bytes_take_number(text, 2, &seconds) || seconds > 59) return false;
        if (!pq_take_fraction(text, moment)) return false;
    }
    moment->has_time = true;
    moment->nanos += ((hours * 60 + minutes) * 60 + seconds) * PQ_NANOS_PER_SECOND;
    return true;
}

bool pq_take_time(pq_bytes *text, pq_moment *moment)
{
    if (!take_clock(text, 2, moment)) return false;
    pq_bytes rest = *text;
    /* Newer locale data puts a narrow no-break space before AM and PM. */
    if (!pq_bytes_take(&rest, ' ')) pq_bytes_take_word(&rest, "\u202F");
    bool afternoon = pq_bytes_take_word(&rest, "pm");
    if (!afternoon && !pq_bytes_take_word(&rest, "am")) return moment->nanos < 24 * NANOS_PER_HOUR;
    if (moment->nanos >= 13 * NANOS_PER_HOUR) return false;
    moment->nanos = moment->nanos % (12 * NANOS_PER_HOUR) + (afternoon ? 12 * NANOS_PER_HOUR : 0);
    *text = rest;
    return true;
}

bool pq_take_zone(pq_bytes *text, pq_moment *moment)
{
    pq_bytes_take(text, ' ');
    moment->has_zone = true;
    if (pq_bytes_take_word(text, "z")) return true;
    bool named = pq_bytes_take_word(text, "utc") || pq_bytes_take_word(text, "gmt");
    bool west = pq_bytes_take(text, '-');
    if (!west && !pq_bytes_take(text, '+')) return named;
    int64_t hours, minutes;
    if (!pq_bytes_take_number(text, 2, &hours)) return false;
    bool has_colon = pq_bytes_take(text, ':');
    size_t digits = pq_bytes_take_number(text, 2, &minutes);
    moment->offset = (int32_t)((hours * 60 + minutes) * (west ? -60 : 60));
    return hours <= 18 && minutes <= 59 && (digits == 2 || (!digits && !has_colon));
}

static bool parse_time_and_zone(pq_bytes text, pq_moment *moment)
{
    return pq_take_time(&text, moment) && (!text.size || pq_take_zone(&text, moment)) && !text.size;
}

bool pq_parse_after_date(pq_bytes text, pq_moment *moment)
{
    if (!text.size) return true;
    return (pq_bytes_take_word(&text, "t") || pq_bytes_take(&text, ' ')) &&
           parse_time_and_zone(pq_bytes_trim(text), moment);
}

pq_parse_result pq_moment_to_value(const pq_moment *moment, const pq_type *type, pq_int128 *value)
{
    bool exact = !moment->past_nanos;
    if (type->id == PQ_TYPE_DATE) {
        *value = moment->days;
        exact &= !moment->nanos;
    } else {
        int64_t per_second = pq_units_per_second(type->unit);
        int64_t unit = PQ_NANOS_PER_SECOND / per_second;
        int64_t per_day = PQ_SECONDS_PER_DAY * per_second;
        int64_t units = moment->nanos / unit - moment->offset * per_second;
        *value = type->id == PQ_TYPE_TIME ? pq_floor_mod(units, per_day)
                                          : (pq_int128)moment->days * per_day + units;
        exact &= moment->nanos % unit == 0;
    }
    pq_int128 least, greatest;
    pq_type_range(type, &least, &greatest);
    if (*value < least || *value > greatest) return PQ_PARSE_OUT_OF_RANGE;
    return exact ? PQ_PARSED : PQ_PARSED_INEXACTLY;
}

pq_parse_result pq_parse_temporal(const pq_type *type, pq_bytes text, pq_int128 *value)
{
    pq_moment moment = {0};
    bool valid = type->id == PQ_TYPE_TIME
                     ? parse_time_and_zone(text, &moment)
                     : pq_take_iso_date(&text, &moment) && pq_parse_after_date(text, &moment);
    return valid ? pq_moment_to_value(&moment, type, value) : PQ_PARSE_INVALID;
}

pq_parse_result pq_parse_interval(pq_bytes text, uint8_t *interval)
{
    static const struct {
        const char *name;
        int part;
        int64_t size;
    } units[] = {{"year", 0, 12},      {"month", 0, 1},      {"week", 1, 7},     {"day", 1, 1},
                 {"hour", 2, 3600000}, {"minute", 2, 60000}, {"second", 2, 1000}};
    int64_t parts[3] = {0};
    pq_moment clock = {0};
    do {
        pq_bytes rest = text;
        if (take_clock(&rest, 4, &clock)) {
            if (rest.size) return PQ_PARSE_INVALID;
            parts[2] += clock.nanos / 1000000;
            break;
        }
        int64_t count;
        int64_t sign = pq_bytes_take(&text, '-') ? -1 : 1;
        if (!pq_bytes_take_number(&text, 10, &count)) return PQ_PARSE_INVALID;
        text = pq_bytes_trim(text);
        size_t unit = 0;
        while (!pq_bytes_take_word(&text, units[unit].name))
            if (++unit == PQ_COUNT_OF(units)) return PQ_PARSE_INVALID;
        pq_bytes_take_word(&text, "s");
        if (llabs(parts[units[unit].part] += sign * count * units[unit].size) > UINT32_MAX) break;
        text = pq_bytes_trim(text);
    } while (text.size);

    for (size_t i = 0; i < 3; i++) {
        if (parts[i] != (i < 2 ? (int64_t)(int32_t)parts[i] : (uint32_t)parts[i]))
            return PQ_PARSE_OUT_OF_RANGE;
        pq_store32(interval + 4 * i, (uint32_t)parts[i]);
    }
    return clock.nanos % 1000000 || clock.past_nanos ? PQ_PARSED_INEXACTLY : PQ_PARSED;
}
