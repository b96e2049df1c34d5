/* Compiling expressions into steps, and folding constants by running them. */
#include "plan/program.h"

#include "plan/function.h"

typedef struct {
    pq_builder build;
    pq_program *program;
    bool folds;
    pq_step **steps; /* A hash table, by expression. */
    size_t capacity;
    const pq_column_id *columns;
    size_t column_count, last_position;
} compiler;

static pq_step **slot_of(const compiler *c, const pq_expr *expr)
{
    size_t at = expr->hash & (c->capacity - 1);
    while (c->steps[at] && !pq_expr_equal(c->steps[at]->expr, expr))
        at = (at + 1) & (c->capacity - 1);
    return &c->steps[at];
}

static pq_status make_room(compiler *c)
{
    if (2 * c->program->step_count < c->capacity) return PQ_OK;
    pq_step **old = c->steps;
    size_t old_capacity = c->capacity;
    c->capacity = PQ_MAX(2 * old_capacity, (size_t)16);
    PQ_ARENA_NEW(c->steps, c->build.arena, c->capacity, c->build.err);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i]) *slot_of(c, old[i]->expr) = old[i];
    return PQ_OK;
}

/* Columns are mostly used in order, so the search starts where the last one ended. */
static pq_status find_column(compiler *c, pq_step *step)
{
    for (size_t i = 0; i < c->column_count; i++) {
        step->position = (c->last_position + i) % c->column_count;
        if (c->columns[step->position] != step->expr->column.id) continue;
        c->last_position = step->position;
        step->source = step;
        return PQ_OK;
    }
    return PQ_FAIL(c->build.err, PQ_USAGE, "the column %s#%u is not among an operator's inputs",
                   step->expr->column.name, step->expr->column.id);
}

/* Called for each step whose user does not depend on the same source alone. */
static void mark_by_entry(pq_step *step)
{
    pq_op op = step->expr->op;
    bool reads_only_validity =
        (op == PQ_OP_IS_NULL || op == PQ_OP_IS_NOT_NULL) && step->args[0] == step->source;
    step->by_entry = step->source && step->source != step && !reads_only_validity &&
                     !pq_type_is_nested(step->expr->type);
}

static void find_source(pq_step *step)
{
    bool single = step->expr->deterministic;
    for (size_t i = 0; i < step->arg_count; i++) {
        const pq_step *arg = step->args[i];
        if (arg->expr->constant) continue;
        single &= arg->source && (!step->source || step->source == arg->source);
        step->source = arg->source;
    }
    if (single && step->expr->op == PQ_OP_FIELD && step->source == step->args[0])
        step->source = step;
    if (single) return;
    step->source = NULL;
    for (size_t i = 0; i < step->arg_count; i++) mark_by_entry(step->args[i]);
}

static pq_status in_as_or(const pq_builder *b, const pq_expr *in, const pq_expr **result)
{
    const pq_expr **tests;
    PQ_ARENA_ARRAY(tests, b->arena, in->arg_count - 1, b->err);
    for (size_t i = 1; i < in->arg_count; i++)
        tests[i - 1] = PQ_BUILD_OP(b, PQ_OP_EQ, in->args[0], in->args[i]);
    return pq_built(b, pq_build_op(b, PQ_OP_OR, tests, in->arg_count - 1), result);
}

static pq_status compile_step(compiler *c, const pq_expr *expr, pq_step **result);

static pq_status compile_call(compiler *c, pq_step *step)
{
    const pq_expr *expr = step->expr;
    if (expr->op == PQ_OP_AGGREGATE)
        return PQ_FAIL(c->build.err, PQ_USAGE,
                       "an aggregate or window function is not allowed here");
    step->arg_count = expr->op == PQ_OP_IN ? 1 : expr->arg_count;
    PQ_ARENA_ARRAY(step->args, c->build.arena, step->arg_count, c->build.err);
    for (size_t i = 0; i < step->arg_count; i++)
        PQ_TRY(compile_step(c, expr->args[i], &step->args[i]));
    find_source(step);
    if (!expr->function->prepare) return PQ_OK;
    return expr->function->prepare(expr, c->build.arena, &step->prepared, c->build.err);
}

static pq_status compile_step(compiler *c, const pq_expr *expr, pq_step **result)
{
    if (expr->op == PQ_OP_IN &&
        (pq_type_is_nested(expr->args[0]->type) || !pq_expr_tests_literals(expr)))
        PQ_TRY(in_as_or(&c->build, expr, &expr));
    *result = *slot_of(c, expr);
    if (*result) return PQ_OK;

    pq_step *step;
    PQ_ARENA_NEW(step, c->build.arena, 1, c->build.err);
    step->expr = expr;
    if (expr->op == PQ_OP_COLUMN)
        PQ_TRY(find_column(c, step));
    else if (expr->op == PQ_OP_LITERAL)
        PQ_TRY(pq_vector_constant(expr->type, &expr->value, 0, c->build.arena, &step->literal,
                                  c->build.err));
    else
        PQ_TRY(compile_call(c, step));
    step->number = c->program->step_count++;
    *result = *slot_of(c, expr) = step;
    return make_room(c);
}

pq_status pq_expr_fold_if_able(void *self, pq_arena *arena, const pq_expr *expr,
                               const pq_expr **result, pq_error *err)
{
    (void)self;
    if (!expr->constant || expr->op == PQ_OP_LITERAL) return PQ_OK;
    pq_status status = pq_expr_fold(arena, expr, result, err);
    if (status == PQ_OK || status == PQ_NO_MEMORY) return status;
    *result = expr;
    return PQ_OK;
}

static pq_status compile(compiler *c, const pq_expr *const *exprs, size_t count)
{
    pq_arena *arena = c->build.arena;
    PQ_ARENA_NEW(c->program, arena, 1, c->build.err);
    PQ_ARENA_ARRAY(c->program->results, arena, count, c->build.err);
    c->program->result_count = count;
    PQ_TRY(make_room(c));
    for (size_t i = 0; i < count; i++) {
        const pq_expr *expr = exprs[i];
        if (c->folds)
            PQ_TRY(
                pq_expr_rewrite_up(arena, expr, pq_expr_fold_if_able, NULL, &expr, c->build.err));
        PQ_TRY(compile_step(c, expr, &c->program->results[i]));
        mark_by_entry(c->program->results[i]);
    }
    return PQ_OK;
}

pq_status pq_program_compile(pq_arena *arena, const pq_expr *const *exprs, size_t expr_count,
                             const pq_column_id *columns, size_t column_count,
                             const pq_program **program, pq_error *err)
{
    compiler c = {
        .build = {arena, err}, .folds = true, .columns = columns, .column_count = column_count};
    PQ_TRY(compile(&c, exprs, expr_count));
    *program = c.program;
    return PQ_OK;
}

static pq_status run_once(pq_evaluator *evaluator, pq_arena *arena, const pq_expr *expr,
                          const pq_expr **result, pq_error *err)
{
    pq_vector vector;
    PQ_TRY(pq_evaluate(evaluator, &(pq_batch){.count = 1}, &vector, err));
    *result = expr;
    if (pq_type_is_nested(expr->type) && !pq_vector_is_null(&vector, 0)) return PQ_OK;
    pq_value value = pq_vector_get(&vector, 0);
    return pq_expr_literal(arena, expr->type, &value, result, err);
}

pq_status pq_expr_fold(pq_arena *arena, const pq_expr *expr, const pq_expr **result, pq_error *err)
{
    if (expr->op == PQ_OP_LITERAL) {
        *result = expr;
        return PQ_OK;
    }
    /* A long IN list is mostly these, so they skip the evaluator. */
    if (expr->op == PQ_OP_CAST && expr->args[0]->op == PQ_OP_LITERAL) {
        pq_value value;
        PQ_TRY(pq_value_cast(expr->args[0]->type, &expr->args[0]->value, expr->type,
                             (pq_cast_mode)expr->function->variant, arena, &value, err));
        return pq_expr_literal(arena, expr->type, &value, result, err);
    }
    compiler c = {.build = {arena, err}};
    pq_evaluator *evaluator;
    PQ_TRY(compile(&c, &expr, 1));
    PQ_TRY(pq_evaluator_new(arena->context, c.program, &evaluator, err));
    pq_status status = run_once(evaluator, arena, expr, result, err);
    pq_evaluator_free(evaluator);
    return status;
}
