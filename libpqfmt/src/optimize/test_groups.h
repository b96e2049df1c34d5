/* The operands of an AND or OR, grouped by what they test, for rules that merge such tests. */
#ifndef PQ_OPTIMIZE_TEST_GROUPS_H
#define PQ_OPTIMIZE_TEST_GROUPS_H

#include "plan/build.h"
#include "plan/expr_list.h"

typedef struct {
    /* What an operand of the junction tests, or NULL if it joins no group. */
    const pq_expr *(*subject_of)(const pq_expr *test, pq_op junction);
    /* Given two or more tests, in order. Leaves `*merged` NULL to keep them. */
    pq_status (*merge)(const pq_builder *b, pq_op junction, const pq_expr *subject, pq_exprs tests,
                       const pq_expr **merged);
} pq_test_merger;

/* A merged group takes the place of its first test. Anything but AND and OR is left alone. */
pq_status pq_merge_test_groups(const pq_builder *b, const pq_expr *junction,
                               const pq_test_merger *merger, const pq_expr **result);

#endif
