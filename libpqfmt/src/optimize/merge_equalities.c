/* Makes one lookup of many equalities:
 *
 *     a = 1 OR p OR a IN (2, 3)        a IN (1, 2, 3) OR p */
#include "optimize/expr_rules.h"
#include "optimize/test_groups.h"

static const pq_expr *subject_of(const pq_expr *test, pq_op junction)
{
    bool is_lookup = (test->op == PQ_OP_EQ || test->op == PQ_OP_IN) && pq_expr_tests_literals(test);
    return junction == PQ_OP_OR && is_lookup ? test->args[0] : NULL;
}

static pq_status merge(const pq_builder *b, pq_op junction, const pq_expr *subject, pq_exprs tests,
                       const pq_expr **merged)
{
    (void)junction;
    pq_expr_list args = {0};
    PQ_TRY(pq_expr_list_add(b->arena, &args, subject, b->err));
    for (size_t i = 0; i < tests.count; i++) {
        pq_exprs test = pq_args_of(tests.items[i]);
        PQ_TRY(
            pq_expr_list_extend(b->arena, &args, pq_exprs_slice(test, 1, test.count - 1), b->err));
    }
    return pq_expr_operator(b->arena, PQ_OP_IN, args.all.items, args.all.count, merged, b->err);
}

static pq_status merge_equalities(void *self, pq_arena *arena, const pq_expr *expr,
                                  const pq_expr **result, pq_error *err)
{
    (void)self;
    return pq_merge_test_groups(&(pq_builder){arena, err}, expr,
                                &(pq_test_merger){subject_of, merge}, result);
}

const pq_rule pq_rule_merge_equalities = {.name = "OptimizeIn", .expr = merge_equalities};
