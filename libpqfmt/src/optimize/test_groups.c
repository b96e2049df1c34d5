#include "optimize/test_groups.h"

#include <stdlib.h>

typedef struct {
    const pq_expr *subject;
    size_t position;
} member;

static int compare_members(const void *left, const void *right)
{
    const member *a = left;
    const member *b = right;
    if (a->subject->hash != b->subject->hash) return a->subject->hash < b->subject->hash ? -1 : 1;
    return a->position < b->position ? -1 : 1;
}

/* Puts the merged test in the first member's place among `operands`, and NULL in the others'. */
static pq_status merge_group(const pq_builder *b, pq_op junction, const pq_test_merger *merger,
                             const member *members, size_t count, const pq_expr **operands)
{
    const pq_expr **tests;
    const pq_expr *merged = NULL;
    PQ_ARENA_ARRAY(tests, b->arena, count, b->err);
    for (size_t i = 0; i < count; i++) tests[i] = operands[members[i].position];
    PQ_TRY(merger->merge(b, junction, members[0].subject, (pq_exprs){tests, count}, &merged));
    for (size_t i = 0; merged && i < count; i++) operands[members[i].position] = i ? NULL : merged;
    return PQ_OK;
}

pq_status pq_merge_test_groups(const pq_builder *b, const pq_expr *junction,
                               const pq_test_merger *merger, const pq_expr **result)
{
    if (junction->op != PQ_OP_AND && junction->op != PQ_OP_OR) return PQ_OK;
    member *members;
    const pq_expr **operands;
    size_t count = 0;
    PQ_ARENA_ARRAY(members, b->arena, junction->arg_count, b->err);
    PQ_ARENA_ARRAY(operands, b->arena, junction->arg_count, b->err);
    for (size_t i = 0; i < junction->arg_count; i++) {
        operands[i] = junction->args[i];
        members[count] = (member){merger->subject_of(operands[i], junction->op), i};
        count += members[count].subject && members[count].subject->deterministic;
    }
    qsort(members, count, sizeof *members, compare_members);
    for (size_t first = 0, end; first < count; first = end) {
        for (end = first + 1;
             end < count && pq_expr_equal(members[end].subject, members[first].subject);)
            end++;
        if (end - first > 1)
            PQ_TRY(merge_group(b, junction->op, merger, members + first, end - first, operands));
    }
    size_t kept = 0;
    for (size_t i = 0; i < junction->arg_count; i++)
        if (operands[i]) operands[kept++] = operands[i];
    return kept == junction->arg_count
               ? PQ_OK
               : pq_expr_operator(b->arena, junction->op, operands, kept, result, b->err);
}
