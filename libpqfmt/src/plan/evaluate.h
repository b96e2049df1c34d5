/* Evaluating expressions: compile once, then give each worker an evaluator.
 *
 * CASE, COALESCE, AND and OR raise no error from a row that an earlier operand has decided. Work
 * on one dictionary column is done once for each dictionary_id, and raises no error from an entry
 * that no row uses. */
#ifndef PQ_PLAN_EVALUATE_H
#define PQ_PLAN_EVALUATE_H

#include "plan/expr.h"
#include "vector/vector.h"

typedef struct pq_program pq_program;
typedef struct pq_evaluator pq_evaluator;

/* `columns` names the columns of the batches to come, in order. Common subexpressions are computed
 * once. The program lives in `arena`, borrows the expressions, and may be shared among threads. */
pq_status pq_program_compile(pq_arena *arena, const pq_expr *const *exprs, size_t expr_count,
                             const pq_column_id *columns, size_t column_count,
                             const pq_program **program, pq_error *err);

/* An evaluator serves one thread at a time, and batches of one stream. NULL may be freed. */
pq_status pq_evaluator_new(pq_context *context, const pq_program *program, pq_evaluator **evaluator,
                           pq_error *err);
void pq_evaluator_free(pq_evaluator *evaluator);

/* Fills `results` with a vector, of any form, for each expression. They borrow from the batch, and
 * are valid until the evaluator's next call. Only the columns that the expressions use are read. */
pq_status pq_evaluate(pq_evaluator *evaluator, const pq_batch *batch, pq_vector *results,
                      pq_error *err);

/* For a program of one predicate: the rows for which it is TRUE, valid as long. If that is all of
 * them, `rows` may be NULL. */
pq_status pq_evaluate_predicate(pq_evaluator *evaluator, const pq_batch *batch,
                                pq_selection *selection, pq_error *err);

/* The literal that a `constant` expression comes to. If its value is nested and not NULL, there is
 * no such literal, and the result is the expression. */
pq_status pq_expr_fold(pq_arena *arena, const pq_expr *expr, const pq_expr **result, pq_error *err);

/* The same as a rewriter, for any expression. A constant that raises an error stays as it is, since
 * no row may ever reach it. */
pq_expr_rewriter pq_expr_fold_if_able;

#endif
