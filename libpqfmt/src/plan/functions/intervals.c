/* Intervals, and the operators on dates, timestamps and intervals. An interval is Parquet's months,
 * days and milliseconds. The first two are signed, so less an hour is -1 day and 23 hours. */
#include <glib.h>

#include "plan/evaluate.h"
#include "plan/functions/characters.h"
#include "plan/functions/kernel.h"
#include "plan/functions/time_units.h"
#include "vector/value_text.h"

/* Wide enough to be multiplied by a BIGINT unchecked. */
typedef struct {
    pq_int128 months, micros;
} interval;

static interval interval_of(pq_bytes bytes)
{
    return (interval){(int32_t)pq_load32(bytes.data),
                      (pq_int128)(int32_t)pq_load32(bytes.data + 4) * PQ_MICROS_PER_DAY +
                          (int64_t)pq_load32(bytes.data + 8) * 1000};
}

static pq_status give_interval(pq_invocation *call, size_t row, interval value)
{
    if (value.micros % 1000)
        return PQ_FAIL(call->err, PQ_BAD_DATA,
                       "an INTERVAL holds whole milliseconds; for finer spans use timestampadd and "
                       "timestampdiff");
    pq_int128 days = value.micros / PQ_MICROS_PER_DAY - (value.micros % PQ_MICROS_PER_DAY < 0);
    if (value.months != (int32_t)value.months || days != (int32_t)days)
        return pq_result_overflows(call);
    uint32_t words[] = {(uint32_t)value.months, (uint32_t)days,
                        (uint32_t)((value.micros - days * PQ_MICROS_PER_DAY) / 1000)};
    return pq_give_view(call, row, (pq_bytes){(const uint8_t *)words, sizeof words});
}

static interval arg_interval(const pq_invocation *call, size_t index, size_t row)
{
    return interval_of(pq_arg_bytes(call, index, row));
}

static pq_status count_units_row(pq_invocation *call, size_t row)
{
    const pq_calendar_unit *unit = call->prepared;
    pq_int128 count = PQ_ARG(int64_t, call, 0, row);
    return give_interval(call, row, (interval){count * unit->months, count * unit->micros});
}
PQ_ROW_KERNEL(count_units)

static pq_bytes take_while(pq_bytes *text, const char *set, bool inside)
{
    size_t size = 0;
    while (size < text->size && (text->data[size] && strchr(set, text->data[size])) == inside)
        size++;
    pq_bytes taken = pq_bytes_part(*text, 0, size);
    pq_bytes_skip(text, size);
    return taken;
}

/* Only seconds and longer fixed units may have a fraction. */
static bool add_quantity(interval *sum, pq_bytes number, const pq_calendar_unit *unit)
{
    enum { PLACES = 6, ONE = 1000000 };
    pq_value value;
    if (!unit || pq_value_parse(pq_decimal_type(24, PLACES), number, NULL, &value) != PQ_PARSED)
        return false;
    if (value.integer * (unit->months ? 1 : unit->micros) % ONE) return false;
    sum->months += value.integer * unit->months / ONE;
    sum->micros += value.integer * unit->micros / ONE;
    return true;
}

/* Such as "1 day 2.5 hours". */
static pq_status parse_units_row(pq_invocation *call, size_t row)
{
    pq_bytes text = pq_arg_bytes(call, 0, row);
    pq_bytes rest = text;
    interval sum = {0};
    (void)take_while(&rest, " ", true);
    do {
        pq_bytes number = take_while(&rest, "+-.0123456789 ", true);
        if (!add_quantity(&sum, number, pq_find_calendar_unit(take_while(&rest, " ", false))))
            return pq_parse_failure(PQ_PARSE_INVALID, call->expr->type, text, call->err);
        (void)take_while(&rest, " ", true);
    } while (rest.size);
    return give_interval(call, row, sum);
}
PQ_ROW_KERNEL(parse_units)

/* The variant of these two is 1 to add and -1 to subtract. */
static pq_status shift_row(pq_invocation *call, size_t row)
{
    const pq_type *type = call->expr->type;
    interval by = arg_interval(call, 1, row);
    int sign = call->expr->function->variant;
    int64_t months = (int64_t)by.months * sign;
    if (type->id == PQ_TYPE_DATE)
        return pq_give_int(call, row,
                           pq_add_months(PQ_ARG(int32_t, call, 0, row), months) +
                               (int64_t)(by.micros / PQ_MICROS_PER_DAY) * sign);
    int64_t per_milli = type->unit == PQ_MICROS ? 1000 : 1000000;
    int64_t per_day = per_milli * 1000 * PQ_SECONDS_PER_DAY;
    pq_int128 ticks = PQ_ARG(int64_t, call, 0, row);
    if (months) {
        int64_t days = pq_floor_div((int64_t)ticks, per_day);
        ticks += (pq_int128)(pq_add_months(days, months) - days) * per_day;
    }
    return pq_give_long(call, row, ticks + by.micros * (per_milli / 1000 * sign));
}
PQ_ROW_KERNEL(shift)

static pq_status combine_row(pq_invocation *call, size_t row)
{
    interval a = arg_interval(call, 0, row);
    interval b = arg_interval(call, 1, row);
    int sign = call->expr->function->variant;
    return give_interval(call, row,
                         (interval){a.months + sign * b.months, a.micros + sign * b.micros});
}
PQ_ROW_KERNEL(combine)

static pq_status scale_row(pq_invocation *call, size_t row)
{
    interval value = arg_interval(call, 0, row);
    int64_t factor = PQ_ARG(int64_t, call, 1, row);
    if (__builtin_mul_overflow(value.micros, factor, &value.micros))
        return pq_result_overflows(call);
    value.months *= factor;
    return give_interval(call, row, value);
}
PQ_ROW_KERNEL(scale)

static pq_status elapsed_row(pq_invocation *call, size_t row)
{
    return give_interval(
        call, row,
        (interval){0, (pq_int128)PQ_ARG(int64_t, call, 0, row) - PQ_ARG(int64_t, call, 1, row)});
}
PQ_ROW_KERNEL(elapsed)

/* What intervals are compared by. A month counts as 30 days. */
static pq_status interval_micros_row(pq_invocation *call, size_t row)
{
    interval value = arg_interval(call, 0, row);
    return pq_give_long(call, row, value.months * 30 * PQ_MICROS_PER_DAY + value.micros);
}
PQ_ROW_KERNEL(interval_micros)

static pq_status resolve_interval_micros(pq_binding *b)
{
    const pq_expr *span = b->args[0];
    if (!span->function || span->function->kernel != elapsed) return PQ_OK;
    /* Going round the interval keeps the microseconds. */
    const pq_expr *unit = pq_build_string(&b->build, pq_bytes_of("microsecond"));
    return pq_bind_as(
        b, PQ_BUILD_CALL(&b->build, "timestampdiff", unit, span->args[1], span->args[0]));
}

#define OPERATOR(names, kernel, sign, flags_)                                                      \
    PQ_FUNCTION(names, "XX", kernel, .variant = (sign),                                            \
                .flags = PQ_FN_INFIX | PQ_FN_CAN_FAIL | (flags_))

/* These are reached through the arithmetic operators. Each pair adds, then subtracts. */
static const pq_function shifts[] = {OPERATOR("+", shift, 1, 0), OPERATOR("-", shift, -1, 0)};
static const pq_function rising_shifts[] = {OPERATOR("+", shift, 1, PQ_FN_RISES_WITH_FIRST),
                                            OPERATOR("-", shift, -1, PQ_FN_RISES_WITH_FIRST)};
static const pq_function combinations[] = {OPERATOR("+", combine, 1, 0),
                                           OPERATOR("-", combine, -1, 0)};
static const pq_function scaling = OPERATOR("*", scale, 0, 0);
static const pq_function difference = OPERATOR("-", elapsed, 0, 0);
static const pq_function parsing =
    PQ_FUNCTION("interval", "S", parse_units, .flags = PQ_FN_CAN_FAIL);

static bool is_whole_days(const pq_expr *span)
{
    if (span->type->id != PQ_TYPE_INTERVAL || pq_expr_is_null(span)) return true;
    if (span->op == PQ_OP_LITERAL)
        return interval_of(span->value.bytes).micros % PQ_MICROS_PER_DAY == 0;
    pq_kernel *kernel = span->function ? span->function->kernel : NULL;
    if (kernel == count_units)
        return pq_find_calendar_unit(span->args[1]->value.bytes)->micros % PQ_MICROS_PER_DAY == 0;
    return (kernel == scale || kernel == combine) && is_whole_days(span->args[0]) &&
           is_whole_days(span->args[1]);
}

static pq_status bind_shift(pq_binding *b, bool subtracts)
{
    const pq_type *type = b->args[0]->type;
    const pq_expr *span = b->args[1];
    bool stays_date = type->id == PQ_TYPE_DATE && is_whole_days(span);
    if (!stays_date && (type->id != PQ_TYPE_TIMESTAMP || type->unit != PQ_NANOS))
        PQ_TRY(pq_bind_letter(b, 0, 'T'));
    /* A month after 30 January at noon is later than a month after 31 January at dawn. */
    bool rises = stays_date || (pq_expr_is_value(span) && !interval_of(span->value.bytes).months);
    b->function = &(rises ? rising_shifts : shifts)[subtracts];
    b->type = b->args[0]->type;
    return PQ_OK;
}

/* `date - date` is a number of days, and `date + n` a date. */
static pq_status bind_without_interval(pq_binding *b, bool subtracts)
{
    const pq_type *left = b->args[0]->type;
    const pq_type *right = b->args[1]->type;
    if (left->id == PQ_TYPE_DATE && (pq_type_is_integer(right) || right->id == PQ_TYPE_NULL))
        return pq_bind_as(
            b, pq_build_call(&b->build, subtracts ? "date_sub" : "date_add", b->args, 2));
    if (!subtracts) return pq_bind_mismatch(b);
    if ((left->id == PQ_TYPE_DATE || pq_type_is_text(left)) &&
        (right->id == PQ_TYPE_DATE || pq_type_is_text(right)))
        return pq_bind_as(b, pq_build_call(&b->build, "datediff", b->args, 2));
    b->function = &difference;
    PQ_TRY(pq_bind_letter(b, 0, 'T'));
    return pq_bind_letter(b, 1, 'T');
}

pq_status pq_resolve_time_arithmetic(pq_binding *b)
{
    pq_op op = b->function->op;
    if (op != PQ_OP_ADD && op != PQ_OP_SUBTRACT && op != PQ_OP_MULTIPLY) return pq_bind_mismatch(b);
    const pq_expr *left = b->args[0];
    const pq_expr *right = b->args[1];
    bool right_leads = pq_type_is_calendar(right->type) ||
                       (right->type->id == PQ_TYPE_INTERVAL && op == PQ_OP_MULTIPLY);
    if (right_leads && op != PQ_OP_SUBTRACT) {
        b->args[0] = right;
        b->args[1] = left;
    }
    b->type = pq_type_of(PQ_TYPE_INTERVAL);
    bool first_is_interval = b->args[0]->type->id == PQ_TYPE_INTERVAL;
    if (op == PQ_OP_MULTIPLY) {
        b->function = &scaling;
        return first_is_interval && pq_type_is_integer(b->args[1]->type) ? pq_bind_letter(b, 1, 'L')
                                                                         : pq_bind_mismatch(b);
    }
    if (first_is_interval) {
        b->function = &combinations[op == PQ_OP_SUBTRACT];
        return pq_bind_letter(b, 1, 'P');
    }
    return (b->args[1]->type->id == PQ_TYPE_INTERVAL ? bind_shift : bind_without_interval)(
        b, op == PQ_OP_SUBTRACT);
}

static pq_status resolve_interval(pq_binding *b)
{
    const pq_builder *build = &b->build;
    const pq_calendar_unit *unit;
    if (b->count == 2) PQ_TRY(pq_bind_calendar_unit(b, 1, &unit));
    bool is_counted = b->count == 2 && pq_type_is_integer(b->args[0]->type);
    if (b->count == 2 && !is_counted)
        PQ_TRY(pq_built(build,
                        PQ_BUILD_CALL(build, "concat", b->args[0],
                                      pq_build_string(build, pq_bytes_of(" ")), b->args[1]),
                        &b->args[0]));
    PQ_TRY(pq_bind_letter(b, 0, is_counted ? 'L' : 'S'));
    pq_expr draft = {.type = b->type,
                     .function = is_counted ? b->function : &parsing,
                     .args = b->args,
                     .arg_count = 1 + is_counted};
    PQ_TRY(pq_expr_make(build->arena, &draft, &b->result, build->err));
    if (!b->result->constant) return PQ_OK;
    /* It is a literal, so a fault in it is the query's. */
    pq_status status = pq_expr_fold(build->arena, b->result, &b->result, build->err);
    return status == PQ_BAD_DATA ? build->err->code = PQ_USAGE : status;
}

const pq_function pq_interval_functions[] = {
    PQ_FUNCTION("interval", "Xs>P", count_units, .variant = 1, .flags = PQ_FN_CAN_FAIL,
                .resolve = resolve_interval, .prepare = pq_prepare_calendar_unit),
    PQ_FUNCTION("interval_micros", "P>L", interval_micros, .flags = PQ_FN_CAN_FAIL,
                .resolve = resolve_interval_micros),
    {0},
};
