/* Functions that are short for an expression of others. */
#include "plan/functions/kernel.h"

static pq_status resolve_zero_or_null(pq_binding *b)
{
    const char *name = b->function->variant ? "nullif" : "coalesce";
    const pq_expr *zero = pq_build_cast(&b->build, pq_build_int(&b->build, 0), b->args[0]->type);
    return pq_bind_as(b, PQ_BUILD_CALL(&b->build, name, b->args[0], zero));
}

static pq_status resolve_space(pq_binding *b)
{
    const pq_expr *space = pq_build_string(&b->build, pq_bytes_of(" "));
    return pq_bind_as(b, PQ_BUILD_CALL(&b->build, "repeat", space, b->args[0]));
}

static pq_status resolve_regexp_substr(pq_binding *b)
{
    const pq_builder *with = &b->build;
    const pq_expr *match =
        PQ_BUILD_CALL(with, "regexp_extract", b->args[0], b->args[1], pq_build_int(with, 0));
    return pq_bind_as(b,
                      PQ_BUILD_CALL(with, "nullif", match, pq_build_string(with, pq_bytes_of(""))));
}

static pq_status resolve_to_char(pq_binding *b)
{
    if (!pq_type_is_calendar(b->args[0]->type)) return pq_bind_mismatch(b);
    return pq_bind_as(b, pq_build_call(&b->build, "date_format", b->args, 2));
}

static pq_status resolve_next_day(pq_binding *b)
{
    static const char *const days[] = {"mo mon monday",   "tu tue tuesday", "we wed wednesday",
                                       "th thu thursday", "fr fri friday",  "sa sat saturday",
                                       "su sun sunday"};
    const pq_builder *with = &b->build;
    PQ_TRY(pq_bind_literal(b, 1));
    int32_t day = 0;
    while (day < 7 && !pq_names_include(days[day], b->args[1]->value.bytes)) day++;
    if (day == 7) return PQ_FAIL(with->err, PQ_USAGE, "next_day takes a weekday, such as 'Mon'");
    const pq_expr *since = PQ_BUILD_CALL(with, "weekday", b->args[0]);
    since = PQ_BUILD_OP(with, PQ_OP_SUBTRACT, since, pq_build_int(with, day));
    since = PQ_BUILD_CALL(with, "pmod", since, pq_build_int(with, 7));
    return pq_bind_as(
        b, PQ_BUILD_CALL(with, "date_add", b->args[0],
                         PQ_BUILD_OP(with, PQ_OP_SUBTRACT, pq_build_int(with, 7), since)));
}

/* The variant is true for the greatest. Both orders put NULLs last. */
static pq_status resolve_array_extreme(pq_binding *b)
{
    const pq_builder *with = &b->build;
    const pq_expr *sorted =
        b->function->variant ? PQ_BUILD_CALL(with, "sort_array", b->args[0], pq_expr_boolean(false))
                             : PQ_BUILD_CALL(with, "array_sort", b->args[0]);
    return pq_bind_as(b, PQ_BUILD_CALL(with, "get", sorted, pq_build_int(with, 0)));
}

static pq_status resolve_map_contains_key(pq_binding *b)
{
    const pq_expr *keys = PQ_BUILD_CALL(&b->build, "map_keys", b->args[0]);
    return pq_bind_as(b, PQ_BUILD_CALL(&b->build, "array_contains", keys, b->args[1]));
}

const pq_function pq_shorthand_functions[] = {
    PQ_FUNCTION("nullifzero", "N", NULL, .variant = true, .resolve = resolve_zero_or_null),
    PQ_FUNCTION("zeroifnull", "N", NULL, .variant = false, .resolve = resolve_zero_or_null),
    PQ_FUNCTION("space", "I", NULL, .resolve = resolve_space),
    PQ_FUNCTION("regexp_substr", "SS", NULL, .resolve = resolve_regexp_substr),
    PQ_FUNCTION("to_char", "XS", NULL, .resolve = resolve_to_char),
    PQ_FUNCTION("next_day", "AS", NULL, .resolve = resolve_next_day),
    PQ_FUNCTION("array_min", "V", NULL, .variant = false, .resolve = resolve_array_extreme),
    PQ_FUNCTION("array_max", "V", NULL, .variant = true, .resolve = resolve_array_extreme),
    PQ_FUNCTION("map_contains_key", "XX", NULL, .resolve = resolve_map_contains_key),
    {0},
};
