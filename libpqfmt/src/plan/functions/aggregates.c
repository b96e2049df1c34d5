/* The types of aggregate and window functions. Their kernels are under exec/. */
#include "plan/evaluate.h"
#include "plan/functions/kernel.h"

static pq_status resolve_count(pq_binding *b)
{
    if (b->count == 1 && pq_expr_is_value(b->args[0]) && !b->call->distinct) b->count = 0;
    return PQ_OK;
}

static const pq_type *wider_decimal(const pq_type *type, int more_digits, int more_places)
{
    return pq_decimal_type(PQ_MIN(type->precision + more_digits, PQ_MAX_DECIMAL_DIGITS),
                           PQ_MIN(type->scale + more_places, PQ_MAX_DECIMAL_DIGITS));
}

static pq_status resolve_sum(pq_binding *b)
{
    const pq_type *type = b->args[0]->type;
    if (pq_type_is_integer(type)) b->type = pq_type_of(PQ_TYPE_INT64);
    if (type->id == PQ_TYPE_DECIMAL) b->type = wider_decimal(type, 10, 0);
    return PQ_OK;
}

static pq_status resolve_avg(pq_binding *b)
{
    if (b->args[0]->type->id == PQ_TYPE_DECIMAL) b->type = wider_decimal(b->args[0]->type, 4, 4);
    return PQ_OK;
}

static pq_status resolve_ordered(pq_binding *b)
{
    return pq_type_is_orderable(b->args[b->count - 1]->type) ? PQ_OK : pq_bind_mismatch(b);
}

static pq_status resolve_first(pq_binding *b)
{
    if (b->count > 1) PQ_TRY(pq_bind_literal(b, 1));
    bool ignores_nulls = b->call->ignore_nulls || (b->count > 1 && b->args[1]->value.integer);
    b->args[1] = pq_expr_boolean(true);
    b->count = 1 + ignores_nulls;
    return PQ_OK;
}

static pq_status resolve_percentile(pq_binding *b)
{
    if (b->count == 1) b->args[1] = pq_build_literal(&b->build, b->type, (pq_value){.real = 0.5});
    PQ_TRY(pq_built(&b->build, b->args[1], &b->args[1]));
    b->count = 2;
    PQ_TRY(pq_bind_literal(b, 1));
    if (b->args[1]->value.real >= 0 && b->args[1]->value.real <= 1) return PQ_OK;
    return PQ_FAIL(b->build.err, PQ_USAGE, "the fraction of %s must be from 0 to 1", b->call->name);
}

static pq_status resolve_collect(pq_binding *b)
{
    return pq_list_type(&b->build, b->args[0]->type, &b->type);
}

static pq_status resolve_string_agg(pq_binding *b)
{
    if (b->count == 2) return pq_bind_literal(b, 1);
    return pq_built(&b->build, pq_build_string(&b->build, pq_bytes_of("")), &b->args[b->count++]);
}

/* Stands for the call, as another aggregate function over the same or no arguments. */
static pq_status bind_instead(pq_binding *b, pq_call call)
{
    call.args = b->args;
    return pq_expr_call(b->build.arena, &call, &b->result, b->build.err);
}

static pq_status resolve_distinct(pq_binding *b)
{
    const char *name = b->function->variant == PQ_AGG_COUNT ? "count" : "collect_list";
    return bind_instead(
        b, (pq_call){.name = name, .arg_count = 1, .distinct = true, .filter = b->call->filter});
}

static pq_status resolve_count_if(pq_binding *b)
{
    pq_call call = {.name = "count", .filter = b->args[0]};
    if (b->call->distinct) return PQ_FAIL(b->build.err, PQ_USAGE, "count_if takes no DISTINCT");
    if (b->call->filter)
        PQ_TRY(pq_built(&b->build, PQ_BUILD_OP(&b->build, PQ_OP_AND, b->call->filter, call.filter),
                        &call.filter));
    return bind_instead(b, call);
}

static pq_status resolve_positive(pq_binding *b)
{
    PQ_TRY(pq_bind_literal(b, b->count - 1));
    if (b->args[b->count - 1]->value.integer > 0) return PQ_OK;
    return PQ_FAIL(b->build.err, PQ_USAGE, "argument %zu of %s must be positive", b->count,
                   b->call->name);
}

static bool is_not_offset(size_t index, size_t count)
{
    (void)count;
    return index != 1;
}

static pq_status resolve_offset(pq_binding *b)
{
    const pq_builder *build = &b->build;
    if (b->count < 2) PQ_TRY(pq_built(build, pq_build_int(build, 1), &b->args[1]));
    if (b->count < 3) PQ_TRY(pq_built(build, pq_build_null(build, b->args[0]->type), &b->args[2]));
    b->count = 3;
    PQ_TRY(pq_bind_letter(b, 1, 'L'));
    PQ_TRY(pq_bind_literal(b, 1));
    PQ_TRY(pq_bind_common(b, is_not_offset));
    return pq_expr_fold_if_able(NULL, build->arena, b->args[2], &b->args[2], build->err);
}

#define AGGREGATE(names, signature, id, ...)                                                       \
    PQ_FUNCTION(names, signature, NULL, .op = PQ_OP_AGGREGATE, .variant = PQ_AGG_##id, __VA_ARGS__)
#define RANKING(names, signature, id)                                                              \
    AGGREGATE(names, signature, id, .flags = PQ_FN_WINDOW | PQ_FN_NEVER_NULL)

const pq_function pq_aggregate_functions[] = {
    AGGREGATE("count", "x>L", COUNT, .flags = PQ_FN_NEVER_NULL, .resolve = resolve_count),
    AGGREGATE("sum", "N>D", SUM, .resolve = resolve_sum),
    AGGREGATE("avg mean", "N>D", AVG, .resolve = resolve_avg),
    AGGREGATE("min", "X>=", MIN, .resolve = resolve_ordered),
    AGGREGATE("max", "X>=", MAX, .resolve = resolve_ordered),
    AGGREGATE("bool_and every", "B>B", MIN, ),
    AGGREGATE("bool_or any some", "B>B", MAX, ),
    AGGREGATE("count_if", "B", COUNT, .resolve = resolve_count_if),
    AGGREGATE("approx_count_distinct", "Xd", COUNT, .resolve = resolve_distinct),
    AGGREGATE("first any_value", "Xb>=", FIRST, .resolve = resolve_first),
    AGGREGATE("first_value", "Xb>=", FIRST, .resolve = resolve_first),
    AGGREGATE("last", "Xb>=", LAST, .resolve = resolve_first),
    AGGREGATE("last_value", "Xb>=", LAST, .resolve = resolve_first),
    AGGREGATE("min_by", "XX>=", MIN_BY, .resolve = resolve_ordered),
    AGGREGATE("max_by", "XX>=", MAX_BY, .resolve = resolve_ordered),
    AGGREGATE("var_samp variance", "D>D", VAR_SAMP, ),
    AGGREGATE("var_pop", "D>D", VAR_POP, ),
    AGGREGATE("stddev stddev_samp std", "D>D", STDDEV_SAMP, ),
    AGGREGATE("stddev_pop", "D>D", STDDEV_POP, ),
    AGGREGATE("covar_samp", "DD>D", COVAR_SAMP, ),
    AGGREGATE("covar_pop", "DD>D", COVAR_POP, ),
    AGGREGATE("corr", "DD>D", CORR, ),
    AGGREGATE("percentile", "DD>D", PERCENTILE, .resolve = resolve_percentile),
    AGGREGATE("percentile_approx approx_percentile", "DDl>D", DISCRETE_PERCENTILE,
              .resolve = resolve_percentile),
    AGGREGATE("median", "D>D", PERCENTILE, .resolve = resolve_percentile),
    AGGREGATE("collect_list array_agg", "X", COLLECT_LIST, .resolve = resolve_collect),
    AGGREGATE("collect_set", "X", COLLECT_LIST, .resolve = resolve_distinct),
    AGGREGATE("string_agg listagg", "Ss>S", STRING_AGG, .resolve = resolve_string_agg),
    RANKING("row_number", ">I", ROW_NUMBER),
    RANKING("rank", ">I", RANK),
    RANKING("dense_rank", ">I", DENSE_RANK),
    RANKING("percent_rank", ">D", PERCENT_RANK),
    RANKING("cume_dist", ">D", CUME_DIST),
    AGGREGATE("ntile", "L>I", NTILE, .flags = PQ_FN_WINDOW, .resolve = resolve_positive),
    AGGREGATE("lag", "Xlx", LAG, .flags = PQ_FN_WINDOW, .resolve = resolve_offset),
    AGGREGATE("lead", "Xlx", LEAD, .flags = PQ_FN_WINDOW, .resolve = resolve_offset),
    AGGREGATE("nth_value", "XL>=", NTH_VALUE, .flags = PQ_FN_WINDOW, .resolve = resolve_positive),
    {0},
};
