#include "text/spelling.h"

#include <glib.h>
#include <time.h>

#include "vector/numeral.h"

/* Takes what stands between groups of thousands, and returns its first byte or 0. */
static uint8_t take_separator(pq_bytes *text, uint8_t mark)
{
    const char *const separators[] = {
        mark == '.' ? "," : ".", "'", " ", "\u00A0", "\u202F", "\u2019"};
    uint8_t first = text->size ? text->data[0] : 0;
    for (size_t i = 0; i < PQ_COUNT_OF(separators); i++)
        if (pq_bytes_take_word(text, separators[i])) return first;
    return 0;
}

static size_t move_digits(pq_bytes *text, uint8_t **to)
{
    size_t count = 0;
    for (; count < text->size && pq_is_digit(text->data[count]); count++)
        *(*to)++ = text->data[count];
    pq_bytes_skip(text, count);
    return count;
}

/* (7.25) and 7.25- are negative in accounts. Without decimals they may be anything. */
static bool take_ledger_minus(pq_bytes *text, uint8_t mark)
{
    if (text->size < 4 || !memchr(text->data, mark, text->size)) return false;
    uint8_t last = text->data[text->size - 1];
    bool found = last == '-' || (last == ')' && pq_bytes_take(text, '('));
    text->size -= found;
    return found;
}

bool pq_respell_number(pq_bytes text, uint8_t mark, pq_number_room *room, pq_bytes *plain)
{
    pq_numeral numeral;
    *plain = text = pq_bytes_trim(text);
    if (pq_numeral_scan(text, mark, &numeral) && (mark == '.' || !numeral.has_mark)) return true;
    if (text.size > sizeof room->text) return false;

    uint8_t *to = room->text;
    if (take_ledger_minus(&text, mark) || pq_bytes_take(&text, '-') ||
        pq_bytes_take_word(&text, "\u2212"))
        *to++ = '-';
    else if (pq_bytes_take(&text, '+'))
        *to++ = '+';
    bool starts_with_zero = text.size && text.data[0] == '0';
    size_t leading = move_digits(&text, &to);
    size_t groups = 0;
    uint8_t separator = 0;
    for (uint8_t found; (found = take_separator(&text, mark)); groups++) {
        if (move_digits(&text, &to) != 3 || (groups && found != separator)) return false;
        separator = found;
    }
    if (groups && (!leading || leading > 3 || starts_with_zero)) return false;
    if (pq_bytes_take(&text, mark)) *to++ = '.';
    /* Without a fraction, 555 123 456 and 192.168.100.200 are likelier to be names than amounts. */
    else if (separator == ' ' || (separator == '.' && groups == 3))
        return false;
    if (text.size && memchr(text.data, '.', text.size)) return false;
    if (text.size) to = mempcpy(to, text.data, text.size);
    *plain = (pq_bytes){room->text, (size_t)(to - room->text)};
    return pq_numeral_scan(*plain, '.', &numeral);
}

/* Takes a name, or its first three or more letters, and returns its place from 1; else 0. */
static int take_name(pq_bytes *text, const char *const *names, int count)
{
    size_t size = 0;
    while (size < text->size && g_ascii_isalpha(text->data[size])) size++;
    for (int i = 0; size >= 3 && i < count; i++) {
        if (g_ascii_strncasecmp(names[i], (const char *)text->data, size) != 0) continue;
        pq_bytes_skip(text, size);
        pq_bytes_take(text, '.');
        return i + 1;
    }
    return 0;
}

typedef struct {
    int64_t value;
    size_t digits; /* 0 for a month's name. */
} date_part;

static bool take_part(pq_bytes *text, date_part *part)
{
    static const char *const months[] = {"january",   "february", "march",    "april",
                                         "may",       "june",     "july",     "august",
                                         "september", "october",  "november", "december"};
    part->digits = pq_bytes_take_number(text, 4, &part->value);
    if (!part->digits) return (part->value = take_name(text, months, 12)) != 0;
    if (!text->size || !g_ascii_isalpha(text->data[0])) return part->digits != 3;
    static const char *const endings[] = {"st", "nd", "rd", "th"};
    for (size_t i = 0; i < PQ_COUNT_OF(endings) && !pq_bytes_take_word(text, endings[i]);) i++;
    return part->digits != 3;
}

/* Returns the space or the one of ,-./ that stands between two parts, or 0. A comma or a dot may
 * have a space after. */
static uint8_t take_divider(pq_bytes *text)
{
    uint8_t divider = text->size ? text->data[0] : 0;
    if (divider != ' ' && (divider < ',' || divider > '/')) return 0;
    pq_bytes_skip(text, 1);
    if (divider == ',' || divider == '.') pq_bytes_take(text, ' ');
    return divider;
}

/* Makes this the date in each of `orders`, if it is one. */
static void offer(pq_spelled_date *date, unsigned orders, date_part year, date_part month,
                  date_part day)
{
    if (year.digits < 2 || month.digits > 2 || !day.digits || day.digits > 2) return;
    /* As strptime reads them: 1969 to 2068. */
    if (year.digits == 2) year.value += year.value < 69 ? 2000 : 1900;
    pq_date civil = {year.value, (int)month.value, (int)day.value};
    if (!pq_date_is_valid(civil)) return;
    date->short_year = year.digits == 2;
    date->orders |= orders;
    for (int order = 0; order < PQ_DATE_ORDERS; order++)
        if (orders >> order & 1) date->days[order] = pq_days_of_date(civil);
}

static bool take_common_date(pq_bytes *text, pq_spelled_date *date)
{
    static const char *const weekdays[] = {"monday", "tuesday",  "wednesday", "thursday",
                                           "friday", "saturday", "sunday"};
    if (take_name(text, weekdays, 7)) take_divider(text);
    date_part a, b, c;
    if (!take_part(text, &a)) return false;
    uint8_t divider = take_divider(text);
    if (!take_part(text, &b)) return false;
    uint8_t second = take_divider(text);
    if (!take_part(text, &c)) return false;
    bool named = !a.digits || !b.digits;
    if (!named && (divider != second || divider < '-')) return false;

    bool all_pairs = a.digits == 2 && b.digits == 2;
    if (a.digits == 4) {
        offer(date, PQ_ANY_DATE_ORDER, a, b, c);
    } else if (!a.digits) {
        offer(date, PQ_ANY_DATE_ORDER, c, a, b);
    } else if (named || divider == '.') {
        /* 1.2.24 is likelier a version. */
        if (named || all_pairs || c.digits == 4) offer(date, PQ_ANY_DATE_ORDER, c, b, a);
    } else if (c.digits == 4 || divider == '/' || all_pairs) {
        offer(date, 1 << PQ_DAY_FIRST, c, b, a);
        offer(date, 1 << PQ_MONTH_FIRST, c, a, b);
        if (divider == '-' && c.digits == 2) offer(date, 1 << PQ_YEAR_FIRST, a, b, c);
    }
    pq_bytes_take(text, ',');
    return date->orders;
}

static void set_certain(pq_spelled_date *date, int64_t days)
{
    date->orders = PQ_ANY_DATE_ORDER;
    for (int order = 0; order < PQ_DATE_ORDERS; order++) date->days[order] = days;
}

/* strptime knows no fraction of a second, so the format may end before one. */
static bool read_by_format(pq_bytes text, const char *format, pq_spelled_date *date)
{
    char copy[96] = {0};
    if (text.size >= sizeof copy) return false;
    memcpy(copy, text.data, text.size);
    struct tm parts = {.tm_mday = 1, .tm_hour = -1, .tm_gmtoff = LONG_MIN};
    const char *end = strptime(copy, format, &parts);
    pq_date civil = {parts.tm_year + 1900, parts.tm_mon + 1, parts.tm_mday};
    if (!end || !pq_date_is_valid(civil) || civil.year < 1000 || parts.tm_sec > 59) return false;
    /* It takes 2024011 for %Y%m%d, where an integer is the better guess. */
    if (strspn(copy, G_CSET_DIGITS) == text.size && text.size % 2) return false;
    set_certain(date, pq_days_of_date(civil));
    pq_bytes_skip(&text, (size_t)(end - copy));

    pq_moment *moment = &date->moment;
    if (parts.tm_hour < 0) return pq_parse_after_date(text, moment);
    moment->has_time = true;
    moment->nanos = ((parts.tm_hour * 60 + parts.tm_min) * 60 + parts.tm_sec) * PQ_NANOS_PER_SECOND;
    moment->has_zone = parts.tm_gmtoff != LONG_MIN;
    moment->offset = moment->has_zone ? (int32_t)parts.tm_gmtoff : 0;
    return pq_take_fraction(&text, moment) && (!text.size || pq_take_zone(&text, moment)) &&
           !text.size;
}

bool pq_read_spelled_date(pq_bytes text, const char *format, pq_spelled_date *date)
{
    *date = (pq_spelled_date){.fits_format = true};
    text = pq_bytes_trim(text);
    if (format && read_by_format(text, format, date)) return true;
    *date = (pq_spelled_date){0};
    if (!format) return take_common_date(&text, date) && pq_parse_after_date(text, &date->moment);
    if (text.size < 10 || text.data[4] != '-' || text.data[7] != '-' ||
        !pq_take_iso_date(&text, &date->moment))
        return false;
    set_certain(date, date->moment.days);
    return pq_parse_after_date(text, &date->moment);
}

bool pq_spelled_date_settle(pq_spelled_date *date, unsigned orders)
{
    orders &= date->orders;
    if (!orders) return false;
    date->moment.days = date->days[__builtin_ctz(orders)];
    for (int order = 0; order < PQ_DATE_ORDERS; order++)
        if ((orders >> order & 1) && date->days[order] != date->moment.days) return false;
    return true;
}

bool pq_spells_number_or_date(pq_bytes text)
{
    pq_number_room room;
    pq_bytes plain;
    pq_spelled_date date;
    return pq_respell_number(text, '.', &room, &plain) ||
           pq_respell_number(text, ',', &room, &plain) || pq_read_spelled_date(text, NULL, &date);
}
