/* Dates and timestamps to and from text, by Spark's patterns such as yyyy-MM-dd HH:mm:ss. */
#include <glib.h>
#include <stdlib.h>

#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"
#include "plan/functions/time_units.h"
#include "vector/numeral.h"
#include "vector/value_text.h"

static const char *const month_names[] = {"January",  "February", "March",  "April",     "May",
                                          "June",     "July",     "August", "September", "October",
                                          "November", "December", NULL};
static const char *const day_names[] = {"Monday", "Tuesday",  "Wednesday", "Thursday",
                                        "Friday", "Saturday", "Sunday",    NULL};
static const char *const half_day_names[] = {"AM", "PM", NULL};

/* A run of one pattern letter, or else a byte of plain text. */
typedef struct {
    char letter;
    size_t width;
    pq_bytes text;
} field;

typedef struct {
    field *fields;
    size_t count;
} pattern;

static pq_status parse_pattern(pq_bytes text, pq_arena *arena, pattern *result, pq_error *err)
{
    enum { WIDEST = 9 };
    PQ_ARENA_NEW(result->fields, arena, text.size, err);
    result->count = 0;
    bool quoted = false;
    for (size_t at = 0; at < text.size;) {
        char c = (char)text.data[at];
        size_t run = 1;
        while (at + run < text.size && text.data[at + run] == text.data[at]) run++;
        if (c == '\'' && run == 1) {
            quoted = !quoted;
            at++;
        } else if (quoted || !g_ascii_isalpha(c)) {
            result->fields[result->count++].text = pq_bytes_part(text, at, at + 1);
            at += c == '\'' ? 2 : 1;
        } else if (strchr("yMLdDQEaHhmsSXZ", c) && run <= WIDEST) {
            result->fields[result->count++] = (field){.letter = c == 'L' ? 'M' : c, .width = run};
            at += run;
        } else {
            return PQ_FAIL(err, PQ_USAGE,
                           "'%.*s' is not supported in the date pattern '%s'; use y M d D Q E a H "
                           "h m s S X Z, and quote other letters",
                           (int)PQ_MIN(run, (size_t)WIDEST + 1), text.data + at,
                           pq_excerpt_of(text).text);
        }
    }
    return PQ_OK;
}

static pq_status prepare_pattern(const pq_expr *expr, pq_arena *arena, const void **prepared,
                                 pq_error *err)
{
    pattern *parsed;
    PQ_ARENA_ARRAY(parsed, arena, 1, err);
    *prepared = parsed;
    return parse_pattern(expr->args[1]->value.bytes, arena, parsed, err);
}

static pq_status resolve_pattern(pq_binding *b)
{
    pattern checked;
    PQ_TRY(pq_bind_literal(b, 1));
    return parse_pattern(b->args[1]->value.bytes, b->build.arena, &checked, b->build.err);
}

/* NULL if the field is a number. */
static const char *const *names_of(const field *f)
{
    if (f->letter == 'M') return f->width >= 3 ? month_names : NULL;
    return f->letter == 'E' ? day_names : f->letter == 'a' ? half_day_names : NULL;
}

static pq_bytes spelling(const field *f, const char *name)
{
    pq_bytes whole = pq_bytes_of(name);
    return pq_bytes_part(whole, 0, f->width < 4 ? PQ_MIN(whole.size, (size_t)3) : whole.size);
}

/* For a field of names, the place among them from 1. */
static int64_t value_of(const field *f, int64_t days, pq_date date, int64_t micros)
{
    int64_t seconds = micros / PQ_MICROS_PER_SECOND;
    switch (f->letter) {
    case 'y': return f->width == 2 ? pq_floor_mod(date.year, 100) : date.year;
    case 'M': return date.month;
    case 'd': return date.day;
    case 'D': return days - pq_days_of_date((pq_date){date.year, 1, 1}) + 1;
    case 'Q': return (date.month + 2) / 3;
    case 'E': return pq_weekday(days) + 1;
    case 'a': return seconds / 3600 / 12 + 1;
    case 'H': return seconds / 3600;
    case 'h': return (seconds / 3600 + 11) % 12 + 1;
    case 'm': return seconds / 60 % 60;
    case 's': return seconds % 60;
    default:
        return micros % PQ_MICROS_PER_SECOND * 1000 / (int64_t)pq_power_of_ten(9 - (int)f->width);
    }
}

static uint8_t *put_number(uint8_t *to, int64_t value, size_t width)
{
    if (value < 0) *to++ = '-';
    size_t digits = 1;
    for (int64_t rest = value / 10; rest; rest /= 10) digits++;
    uint8_t *end = to + PQ_MAX(digits, width);
    for (uint8_t *at = end; at > to; value /= 10) *--at = (uint8_t)('0' + llabs(value % 10));
    return end;
}

static pq_status format_row(pq_invocation *call, size_t row)
{
    enum { LONGEST_FIELD = 10 };
    const pattern *p = call->prepared;
    int64_t days = pq_floor_div(PQ_ARG(int64_t, call, 0, row), PQ_MICROS_PER_DAY);
    int64_t micros = pq_floor_mod(PQ_ARG(int64_t, call, 0, row), PQ_MICROS_PER_DAY);
    pq_date date = pq_date_of_days(days);
    PQ_TRY(pq_buffer_reserve(call->scratch, LONGEST_FIELD * p->count, call->err));
    uint8_t *to = call->scratch->data;
    for (const field *f = p->fields; f < p->fields + p->count; f++) {
        if (!f->letter) {
            *to++ = f->text.data[0];
        } else if (f->letter == 'X' || f->letter == 'Z') {
            to = (uint8_t *)stpcpy((char *)to, f->letter == 'X' ? "Z" : "+0000");
        } else if (names_of(f)) {
            pq_bytes name = spelling(f, names_of(f)[value_of(f, days, date, micros) - 1]);
            to = mempcpy(to, name.data, name.size);
        } else {
            to = put_number(to, value_of(f, days, date, micros), f->width);
        }
    }
    call->scratch->size = (size_t)(to - call->scratch->data);
    return pq_give_scratch(call, row);
}
PQ_ROW_KERNEL(format)

static bool take_text(pq_bytes *text, pq_bytes wanted)
{
    if (text->size < wanted.size ||
        g_ascii_strncasecmp((const char *)text->data, (const char *)wanted.data, wanted.size) != 0)
        return false;
    pq_bytes_skip(text, wanted.size);
    return true;
}

/* Z, +01, +0100 or +01:00, as minutes. */
static bool take_zone(pq_bytes *text, int64_t *minutes)
{
    int64_t hours = 0;
    *minutes = 0;
    if (pq_bytes_take(text, 'Z')) return true;
    bool west = pq_bytes_take(text, '-');
    if ((!west && !pq_bytes_take(text, '+')) || pq_bytes_take_number(text, 2, &hours) != 2)
        return false;
    bool has_colon = pq_bytes_take(text, ':');
    size_t digits = pq_bytes_take_number(text, 2, minutes);
    bool valid = (digits == 2 || (!digits && !has_colon)) && hours <= 18 && *minutes < 60;
    *minutes = (60 * hours + *minutes) * (west ? -1 : 1);
    return valid;
}

static bool take_field(pq_bytes *text, const field *f, int64_t *value)
{
    const char *const *names = names_of(f);
    if (f->letter == 'X' || f->letter == 'Z') return take_zone(text, value);
    for (*value = 1; names && names[*value - 1]; ++*value)
        if (take_text(text, spelling(f, names[*value - 1]))) return true;
    size_t usual = f->letter == 'y' ? 4 : f->letter == 'D' ? 3 : 2;
    bool is_fraction = f->letter == 'S';
    size_t count =
        names ? 0
              : pq_bytes_take_number(text, f->width > 1 || is_fraction ? f->width : usual, value);
    if (count < (is_fraction ? 1 : f->width)) return false;
    if (is_fraction) *value = *value * (int64_t)pq_power_of_ten(9 - (int)count) / 1000;
    if (f->letter == 'y' && f->width == 2) *value += 2000;
    return true;
}

static bool parse_timestamp(const pattern *p, pq_bytes text, pq_int128 *micros)
{
    int64_t values[128] = {['y'] = 1970, ['M'] = 1, ['d'] = 1, ['D'] = 1, ['a'] = 1, ['h'] = 12};
    for (const field *f = p->fields; f < p->fields + p->count; f++)
        if (!(f->letter ? take_field(&text, f, &values[(int)f->letter])
                        : take_text(&text, f->text)))
            return false;
    pq_date date = {values['y'], (int)values['M'], (int)values['d']};
    if (text.size || !pq_date_is_valid(date) || values['H'] > 23 || values['h'] < 1 ||
        values['h'] > 12 || values['m'] > 59 || values['s'] > 59)
        return false;
    int64_t days = pq_days_of_date(date) + values['D'] - 1;
    int64_t hour = values['H'] ? values['H'] : values['h'] % 12 + 12 * (values['a'] - 1);
    int64_t seconds = (hour * 60 + values['m'] - values['X'] - values['Z']) * 60 + values['s'];
    *micros = (pq_int128)days * PQ_MICROS_PER_DAY + (pq_int128)seconds * PQ_MICROS_PER_SECOND +
              values['S'];
    return values['D'] == 1 || (values['D'] < 367 && pq_date_of_days(days).year == date.year);
}

enum { STRICTLY, OR_NULL };

static pq_status parse_row(pq_invocation *call, size_t row)
{
    pq_int128 micros;
    pq_bytes text = pq_arg_bytes(call, 0, row);
    if (parse_timestamp(call->prepared, text, &micros) && micros == (int64_t)micros)
        return pq_give_long(call, row, micros);
    if (call->expr->function->variant == OR_NULL) return pq_give_null(call, row);
    return PQ_FAIL(
        call->err, PQ_BAD_DATA,
        "'%s' is not a date in the pattern '%s'; use try_to_timestamp to get NULL instead",
        pq_excerpt_of(text).text, pq_excerpt_of(pq_arg_bytes(call, 1, row)).text);
}
PQ_ROW_KERNEL(parse)

static pq_status resolve_to_timestamp(pq_binding *b)
{
    if (b->count == 2 && !pq_type_is_calendar(b->args[0]->type)) {
        PQ_TRY(pq_bind_letter(b, 0, 'S'));
        return resolve_pattern(b);
    }
    return (b->function->variant == OR_NULL ? pq_expr_try_cast : pq_expr_cast)(
        b->build.arena, b->args[0], b->type, &b->result, b->build.err);
}

static pq_status resolve_to_date(pq_binding *b)
{
    bool or_null = b->function->variant == OR_NULL;
    if (b->count == 2)
        PQ_TRY(pq_built(
            &b->build,
            pq_build_call(&b->build, or_null ? "try_to_timestamp" : "to_timestamp", b->args, 2),
            &b->args[0]));
    return (or_null ? pq_expr_try_cast : pq_expr_cast)(b->build.arena, b->args[0], b->type,
                                                       &b->result, b->build.err);
}

static pq_status resolve_unix_timestamp(pq_binding *b)
{
    const pq_expr *time = b->count ? pq_build_call(&b->build, "to_timestamp", b->args, b->count)
                                   : pq_build_literal(&b->build, pq_type_of(PQ_TYPE_TIMESTAMP),
                                                      (pq_value){.integer = b->call->now});
    return pq_bind_as(b, PQ_BUILD_CALL(&b->build, "unix_seconds", time));
}

/* The variant picks the pattern, where none is given. */
static pq_status resolve_named_format(pq_binding *b)
{
    static const char *const patterns[] = {"yyyy-MM-dd HH:mm:ss", "EEE", "MMM"};
    const pq_expr *time = pq_build_cast(&b->build, b->args[0], pq_type_of(PQ_TYPE_TIMESTAMP));
    const pq_expr *text =
        b->count > 1 ? b->args[1]
                     : pq_build_string(&b->build, pq_bytes_of(patterns[b->function->variant]));
    return pq_bind_as(b, PQ_BUILD_CALL(&b->build, "date_format", time, text));
}

#define PARSER(names, how, flags_)                                                                 \
    PQ_FUNCTION(names, "Xs>T", parse, .variant = (how), .flags = (flags_),                         \
                .resolve = resolve_to_timestamp, .prepare = prepare_pattern)

const pq_function pq_date_text_functions[] = {
    PQ_FUNCTION("date_format", "TS>S", format, .resolve = resolve_pattern,
                .prepare = prepare_pattern),
    PQ_FUNCTION("from_unixtime", "Ls", NULL, .variant = 0, .resolve = resolve_named_format),
    PQ_FUNCTION("dayname", "A", NULL, .variant = 1, .resolve = resolve_named_format),
    PQ_FUNCTION("monthname", "A", NULL, .variant = 2, .resolve = resolve_named_format),
    PARSER("to_timestamp", STRICTLY, PQ_FN_CAN_FAIL),
    PARSER("try_to_timestamp", OR_NULL, PQ_FN_GIVES_NULL),
    PQ_FUNCTION("to_date", "Xs>A", NULL, .variant = STRICTLY, .resolve = resolve_to_date),
    PQ_FUNCTION("try_to_date", "Xs>A", NULL, .variant = OR_NULL, .resolve = resolve_to_date),
    PQ_FUNCTION("unix_timestamp to_unix_timestamp", "xs", NULL, .resolve = resolve_unix_timestamp),
    {0},
};
