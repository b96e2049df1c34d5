/* Finds tests of one value that nothing, or everything, passes:
 *
 *     age > 18 AND age < 10        false, or NULL if age is
 *     a <= 5 OR a > 3              true, or NULL if a is
 *
 * The tests are made into a filter, as for a scan, which merges them into one set of values. */
#include "filter/leaf.h"
#include "optimize/expr_rules.h"
#include "optimize/test_groups.h"
#include "plan/pushdown.h"

static const pq_expr *subject_of(const pq_expr *test, pq_op junction)
{
    if (test->op == PQ_OP_IS_NULL) return junction == PQ_OP_AND ? test->args[0] : NULL;
    if (test->op == PQ_OP_NOT) test = test->args[0];
    if (!pq_op_is_comparison(test->op) && test->op != PQ_OP_IN && test->op != PQ_OP_STARTS_WITH)
        return NULL;
    for (size_t i = 1; i < test->arg_count; i++)
        if (!pq_expr_is_value(test->args[i])) return NULL;
    return test->args[0];
}

static pq_status merge(const pq_builder *b, pq_op junction, const pq_expr *subject, pq_exprs tests,
                       const pq_expr **merged)
{
    size_t strict = 0;
    for (size_t i = 0; i < tests.count; i++) strict += tests.items[i]->op != PQ_OP_IS_NULL;
    if (!strict) return PQ_OK;

    /* The subject stands in as the one column of a table. */
    const pq_expr *column;
    const pq_expr *all;
    pq_expr_map as_column = {0};
    PQ_TRY(pq_expr_column(b->arena, 0, "", subject->type, true, &column, b->err));
    PQ_TRY(pq_expr_map_put(b->arena, &as_column, subject, column, b->err));
    PQ_TRY(pq_expr_operator(b->arena, junction, tests.items, tests.count, &all, b->err));
    PQ_TRY(pq_expr_substitute(b->arena, all, &as_column, &all, b->err));
    const pq_type schema = {.id = PQ_TYPE_STRUCT,
                            .fields = &(pq_field){.name = "", .type = subject->type},
                            .field_count = 1};
    pq_pushdown pushed;
    PQ_TRY(pq_expr_push_down(
        b->arena, all, &(pq_scan_columns){&schema, &column->column.id, NULL, 1}, &pushed, b->err));

    bool decisive = junction == PQ_OP_OR;
    if (!pushed.exact || pushed.filter->kind != PQ_FILTER_LEAF || pushed.filter->values.count ||
        pushed.filter->values.starts_inside != decisive)
        return PQ_OK;
    return pq_built(b, pq_build_unless_null(b, subject, decisive), merged);
}

static pq_status eliminate(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                           pq_error *err)
{
    (void)self;
    return pq_merge_test_groups(&(pq_builder){arena, err}, expr,
                                &(pq_test_merger){subject_of, merge}, result);
}

const pq_rule pq_rule_eliminate_contradictions = {.name = "EliminateContradictions",
                                                  .expr = eliminate};
