/* A test that a date's text names some year, month or day becomes a range of the date, which
 * statistics can judge:
 *
 *     date_format(ts, 'yyyy-MM') = '2024-02'    ts >= 2024-02-01 AND ts < 2024-03-01
 *     cast(d AS STRING) = '2024-02-29'          d LIKE '2024-02%'
 *
 * Text does not sort as years before 0 and past 9999 do, so < and > stay as they are. */
#include "optimize/expr_rules.h"
#include "plan/evaluate.h"
#include "plan/function.h"

enum { LONGEST_LIST = 64 };

typedef struct {
    const char *pattern, *unit;
    bool starts_text; /* A date's own text starts so, and that of no other period's dates does. */
} period;

static const period periods[] = {
    {"yyyy-MM-dd", "day", true},  {"yyyy-MM-", "month", true}, {"yyyy-MM", "month", true},
    {"yyyy-", "year", true},      {"yyyyMMdd", "day", false},  {"yyyyMM", "month", false},
    {"yyyy/MM/dd", "day", false}, {"yyyy/MM", "month", false}, {"yyyy", "year", false}};

/* NULL unless the test's operand is the text of a period that its first argument lies in. */
static const period *period_tested(const pq_expr *test)
{
    const pq_expr *text = test->args[0];
    bool is_formatted = pq_expr_calls(text, "date_format");
    if (!is_formatted && text->op != PQ_OP_CAST) return NULL;
    const pq_type *type = text->args[0]->type;
    if (test->op != PQ_OP_STARTS_WITH && !is_formatted)
        return type->id == PQ_TYPE_DATE ? periods : NULL;
    if (type->id != PQ_TYPE_DATE && (type->id != PQ_TYPE_TIMESTAMP || type->unit != PQ_MICROS))
        return NULL;
    for (const period *p = periods; p < periods + PQ_COUNT_OF(periods); p++) {
        pq_bytes pattern = pq_bytes_of(p->pattern);
        if (is_formatted ? test->op != PQ_OP_STARTS_WITH &&
                               pq_bytes_equal(pattern, text->args[1]->value.bytes)
                         : p->starts_text && pattern.size == test->args[1]->value.bytes.size)
            return p;
    }
    return NULL;
}

static pq_status fold(const pq_builder *b, const pq_expr *built, const pq_expr **result)
{
    PQ_TRY(pq_built(b, built, result));
    return pq_expr_fold_if_able(NULL, b->arena, built, result, b->err);
}

/* Leaves `*range` NULL unless `name` is just how some period is written. */
static pq_status range_of(const pq_builder *b, const pq_expr *date, const period *p,
                          const pq_expr *name, const pq_expr **range)
{
    const pq_expr *pattern = pq_build_string(b, pq_bytes_of(p->pattern));
    const pq_expr *start, *again;
    *range = NULL;
    PQ_TRY(fold(b, PQ_BUILD_CALL(b, "try_to_timestamp", name, pattern), &start));
    PQ_TRY(fold(b, PQ_BUILD_CALL(b, "date_format", start, pattern), &again));
    if (!pq_expr_equal(again, name)) return PQ_OK;
    const pq_expr *end = PQ_BUILD_CALL(b, "timestampadd", pq_build_string(b, pq_bytes_of(p->unit)),
                                       pq_build_int(b, 1), start);
    return pq_built(b,
                    PQ_BUILD_OP(b, PQ_OP_AND,
                                PQ_BUILD_OP(b, PQ_OP_GE, date, pq_build_cast(b, start, date->type)),
                                PQ_BUILD_OP(b, PQ_OP_LT, date, pq_build_cast(b, end, date->type))),
                    range);
}

static pq_status unwrap(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                        pq_error *err)
{
    (void)self;
    pq_op op = expr->op;
    if ((op != PQ_OP_EQ && op != PQ_OP_NE && op != PQ_OP_IN && op != PQ_OP_STARTS_WITH) ||
        expr->args[0]->type->id != PQ_TYPE_STRING || expr->arg_count > LONGEST_LIST ||
        !expr->deterministic)
        return PQ_OK;
    for (size_t i = 1; i < expr->arg_count; i++)
        if (!pq_expr_is_value(expr->args[i])) return PQ_OK;
    const period *p = period_tested(expr);
    if (!p) return PQ_OK;
    const pq_builder b = {arena, err};
    const pq_expr *ranges[LONGEST_LIST];
    for (size_t i = 1; i < expr->arg_count; i++) {
        PQ_TRY(range_of(&b, expr->args[0]->args[0], p, expr->args[i], &ranges[i - 1]));
        if (!ranges[i - 1]) return PQ_OK;
    }
    const pq_expr *any = pq_build_op(&b, PQ_OP_OR, ranges, expr->arg_count - 1);
    return pq_built(&b, op == PQ_OP_NE ? PQ_BUILD_OP(&b, PQ_OP_NOT, any) : any, result);
}

const pq_rule pq_rule_unwrap_date_text = {.name = "UnwrapDateText", .expr = unwrap};
