/* Steps run over whole batches, under a mask of the rows that matter. Cheap kernels compute every
 * row, costly ones only the masked rows, and neither may fail on a row outside the mask. That is
 * all it takes to make CASE, COALESCE, AND and OR lazy: they narrow the mask, and move no data. */
#include "plan/evaluate.h"

#include "base/context.h"
#include "plan/blend.h"
#include "plan/function.h"
#include "plan/program.h"
#include "vector/column.h"
#include "vector/hash.h"

/* A dictionary is computed whole once the rows seen with it number this share of its entries. Until
 * then, as after a selective filter, computing the rows is cheaper. A heuristic. */
enum { ENTRIES_PER_ROW_SEEN = 8 };

/* A step's results for each entry of its source's dictionary, and last for NULL. */
typedef struct {
    uint64_t dictionary_id;
    size_t rows_seen;
    enum { MEMO_WAITING, MEMO_READY, MEMO_FAILED } status;
    bool keeps_nulls; /* The result is NULL exactly where the source is. */
    pq_column results;
} entry_memo;

typedef struct {
    uint64_t frame; /* The one that `result` belongs to. */
    const uint64_t *mask;
    pq_vector result;
    entry_memo *memo;
    void *kernel_state;
    void (*free_kernel_state)(void *state);
} step_state;

struct pq_evaluator {
    const pq_program *program;
    pq_arena arena;
    pq_buffer scratch;
    uint64_t frames;
    step_state steps[];
};

/* The rows being worked on: a batch, or a run of a dictionary's entries. */
typedef struct {
    pq_evaluator *evaluator;
    uint64_t number;
    const pq_vector *columns;
    size_t count;
    const uint64_t *all;
    pq_arena *arena;
    pq_error *err;
} frame;

pq_status pq_evaluator_new(pq_context *context, const pq_program *program, pq_evaluator **evaluator,
                           pq_error *err)
{
    size_t size = sizeof(pq_evaluator) + program->step_count * sizeof(step_state);
    *evaluator = pq_alloc_zeroed(context, 1, size, err);
    if (!*evaluator) return PQ_NO_MEMORY;
    (*evaluator)->program = program;
    (*evaluator)->arena.context = (*evaluator)->scratch.context = context;
    return PQ_OK;
}

void pq_evaluator_free(pq_evaluator *evaluator)
{
    if (!evaluator) return;
    for (size_t i = 0; i < evaluator->program->step_count; i++) {
        step_state *state = &evaluator->steps[i];
        if (state->kernel_state) state->free_kernel_state(state->kernel_state);
        if (state->memo) pq_column_free(&state->memo->results);
        pq_free(state->memo);
    }
    pq_arena_free(&evaluator->arena);
    pq_buffer_free(&evaluator->scratch);
    pq_free(evaluator);
}

static pq_status open_frame(pq_evaluator *evaluator, const pq_batch *batch, frame *f, pq_error *err)
{
    *f = (frame){
        evaluator, ++evaluator->frames, batch->columns, batch->count, NULL, &evaluator->arena, err};
    return pq_rows_full(f->count, f->arena, &f->all, err);
}

static pq_status run(const frame *f, const pq_step *step, const uint64_t *mask, pq_vector *result);

static pq_status all_null(const frame *f, const pq_step *step, pq_vector *result)
{
    return pq_vector_constant(step->expr->type, &(pq_value){.is_null = true}, f->count, f->arena,
                              result, f->err);
}

/* The rows of `mask` for which a predicate has the given value. */
static pq_status rows_where(const frame *f, const pq_step *step, const uint64_t *mask, bool value,
                            pq_vector *vector, const uint64_t **rows)
{
    PQ_TRY(run(f, step, mask, vector));
    return pq_rows_where(mask, vector, value, f->count, f->arena, rows, f->err);
}

/* FALSE decides an AND, and TRUE an OR. A row that nothing decides is NULL if any operand was. */
static pq_status run_junction(const frame *f, const pq_step *step, const uint64_t *mask,
                              pq_vector *result)
{
    bool decisive = step->expr->op == PQ_OP_OR;
    const uint64_t *open = mask;
    const uint64_t *never_null = mask;
    for (size_t i = 0; i < step->arg_count && !pq_rows_is_empty(open, f->count); i++) {
        pq_vector operand;
        const uint64_t *decided;
        PQ_TRY(rows_where(f, step->args[i], open, decisive, &operand, &decided));
        PQ_TRY(pq_rows_minus(open, decided, f->count, f->arena, &open, f->err));
        PQ_TRY(pq_rows_valid(never_null, &operand, f->count, f->arena, &never_null, f->err));
    }
    PQ_TRY(pq_rows_to_vector(open, !decisive, f->count, f->arena, result, f->err));
    if (never_null == mask) return PQ_OK;
    const uint64_t *unknown;
    PQ_TRY(pq_rows_minus(open, never_null, f->count, f->arena, &unknown, f->err));
    return pq_rows_minus(mask, unknown, f->count, f->arena, &result->validity, f->err);
}

/* Runs branch `index` of a CASE or COALESCE, and says which of the open rows it takes. */
static pq_status run_branch(const frame *f, const pq_step *step, size_t index, const uint64_t *open,
                            pq_vector_part *part)
{
    part->mask = open;
    if (index + 1 == step->arg_count) return run(f, step->args[index], open, &part->vector);
    if (step->expr->op == PQ_OP_COALESCE) {
        PQ_TRY(run(f, step->args[index], open, &part->vector));
        return pq_rows_valid(open, &part->vector, f->count, f->arena, &part->mask, f->err);
    }
    PQ_TRY(rows_where(f, step->args[index], open, true, &part->vector, &part->mask));
    if (pq_rows_is_empty(part->mask, f->count)) return PQ_OK;
    return run(f, step->args[index + 1], part->mask, &part->vector);
}

static pq_status run_choice(const frame *f, const pq_step *step, const uint64_t *open,
                            pq_vector *result)
{
    size_t stride = step->expr->op == PQ_OP_CASE ? 2 : 1;
    pq_vector_part *parts;
    size_t part_count = 0;
    PQ_ARENA_ARRAY(parts, f->arena, step->arg_count, f->err);
    for (size_t i = 0; i < step->arg_count && !pq_rows_is_empty(open, f->count); i += stride) {
        pq_vector_part *part = &parts[part_count];
        PQ_TRY(run_branch(f, step, i, open, part));
        part_count += !pq_rows_is_empty(part->mask, f->count);
        PQ_TRY(pq_rows_minus(open, part->mask, f->count, f->arena, &open, f->err));
    }
    if (part_count != 1)
        return pq_vector_blend(step->expr->type, parts, part_count, f->count, f->arena, result,
                               f->err);
    *result = parts[0].vector;
    return PQ_OK;
}

/* Sets up the arguments, and the rows that are live. */
static pq_status run_arguments(const frame *f, const pq_step *step, pq_invocation *call,
                               bool *all_constant)
{
    const uint64_t *mask = call->live;
    pq_vector *args;
    PQ_ARENA_ARRAY(args, f->arena, step->arg_count, f->err);
    call->args = args;
    for (size_t i = 0; i < step->arg_count; i++) {
        PQ_TRY(run(f, step->args[i], mask, &args[i]));
        if (args[i].form == PQ_DICTIONARY)
            PQ_TRY(pq_vector_flatten(&args[i], f->count, f->arena, &args[i], f->err));
        *all_constant &= args[i].form == PQ_CONSTANT;
        if (!(step->expr->function->flags & PQ_FN_TAKES_NULL))
            PQ_TRY(pq_rows_valid(call->live, &args[i], f->count, f->arena, &call->live, f->err));
    }
    return PQ_OK;
}

/* Says in which expression a row failed. */
static pq_status name_failure(const frame *f, const pq_expr *expr, pq_status status)
{
    enum { LONGEST_NAME = 120 };
    if (status == PQ_NO_MEMORY || status == PQ_CANCELLED || expr->constant) return status;
    pq_buffer text = {.context = f->arena->context};
    pq_error ignored;
    if (pq_expr_format(expr, PQ_EXPR_NAME, &text, &ignored) == PQ_OK && text.size <= LONGEST_NAME)
        pq_error_prefix(f->err, "in %s", (const char *)text.data);
    pq_buffer_free(&text);
    if (expr->line) pq_error_prefix(f->err, "line %u", (unsigned)expr->line);
    return status;
}

static pq_status run_kernel(const frame *f, const pq_step *step, const uint64_t *mask,
                            pq_vector *result)
{
    static const uint64_t one_row[1 + PQ_PADDING / 8] = {1};
    const pq_function *function = step->expr->function;
    const pq_type *type = step->expr->type;
    step_state *state = &f->evaluator->steps[step->number];
    state->free_kernel_state = function->free_state;
    pq_invocation call = {.expr = step->expr,
                          .count = f->count,
                          .live = mask,
                          .result = {.type = type},
                          .arena = f->arena,
                          .scratch = &f->evaluator->scratch,
                          .prepared = step->prepared,
                          .state = &state->kernel_state,
                          .err = f->err};
    bool is_constant = !pq_type_is_nested(type) && !(function->flags & PQ_FN_VOLATILE);
    PQ_TRY(run_arguments(f, step, &call, &is_constant));
    if (pq_rows_is_empty(call.live, f->count)) return all_null(f, step, result);
    if (is_constant) {
        call.count = 1;
        call.live = one_row;
    } else if (call.live != mask) {
        call.result.validity = call.live;
    }
    if (function->flags & PQ_FN_GIVES_NULL) {
        PQ_TRY(pq_rows_copy(call.live, call.count, f->arena, &call.validity, f->err));
        call.result.validity = call.validity;
    }
    call.result.values = call.out =
        pq_arena_alloc(f->arena, call.count, pq_type_width(type), f->err);
    if (!call.out) return PQ_NO_MEMORY;
    pq_status status = function->kernel(&call);
    if (status != PQ_OK) return name_failure(f, step->expr, status);
    PQ_TRY(pq_check_cancelled(f->arena->context, f->err)); /* The kernel may have given up. */
    *result = call.result;
    if (is_constant) result->form = PQ_CONSTANT;
    return PQ_OK;
}

static pq_status run_null_test(const frame *f, const pq_step *step, const uint64_t *mask,
                               pq_vector *result)
{
    pq_vector operand;
    PQ_TRY(run(f, step->args[0], mask, &operand));
    PQ_TRY(pq_rows_valid(mask, &operand, f->count, f->arena, &mask, f->err));
    return pq_rows_to_vector(mask, step->expr->op == PQ_OP_IS_NOT_NULL, f->count, f->arena, result,
                             f->err);
}

static pq_status run_or_true(const frame *f, const pq_step *step, const uint64_t *mask,
                             pq_vector *result)
{
    pq_status status = run(f, step->args[0], mask, result);
    if (status == PQ_OK || status == PQ_NO_MEMORY) return status;
    return pq_rows_to_vector(mask, true, f->count, f->arena, result, f->err);
}

static pq_status run_rows(const frame *f, const pq_step *step, const uint64_t *mask,
                          pq_vector *result)
{
    switch (step->expr->op) {
    case PQ_OP_COLUMN: *result = f->columns[step->position]; return PQ_OK;
    case PQ_OP_LITERAL:
        *result = step->literal;
        return pq_type_is_nested(result->type) ? all_null(f, step, result) : PQ_OK;
    case PQ_OP_AND:
    case PQ_OP_OR: return run_junction(f, step, mask, result);
    case PQ_OP_CASE:
    case PQ_OP_COALESCE: return run_choice(f, step, mask, result);
    case PQ_OP_IS_NULL:
    case PQ_OP_IS_NOT_NULL: return run_null_test(f, step, mask, result);
    case PQ_OP_TRUE_ON_ERROR: return run_or_true(f, step, mask, result);
    default: return run_kernel(f, step, mask, result);
    }
}

/* Runs a step as if its source held `entries`, and keeps the results. */
static pq_status memoize_run(const frame *outer, const pq_step *step, const pq_vector *entries,
                             size_t count, entry_memo *memo)
{
    frame f;
    pq_vector result;
    PQ_TRY(open_frame(outer->evaluator, &(pq_batch){.count = count}, &f, outer->err));
    step_state *source = &f.evaluator->steps[step->source->number];
    source->frame = f.number;
    source->mask = f.all;
    source->result = *entries;
    PQ_TRY(run_rows(&f, step, f.all, &result));
    return pq_column_append(&memo->results, &result, (pq_selection){.count = count}, f.err);
}

static pq_status memoize(const frame *f, const pq_step *step, const pq_vector *source,
                         entry_memo *memo)
{
    pq_vector entries = {.type = source->type};
    pq_arena_mark mark = pq_arena_save(f->arena);
    pq_column_clear(&memo->results);
    for (size_t first = 0; first < source->entry_count; first += PQ_BATCH_ROWS) {
        entries.values = (const uint8_t *)source->values + first * pq_type_width(source->type);
        size_t count = PQ_MIN(source->entry_count - first, (size_t)PQ_BATCH_ROWS);
        PQ_TRY(memoize_run(f, step, &entries, count, memo));
        pq_arena_restore(f->arena, mark);
    }
    PQ_TRY(all_null(f, step->source, &entries));
    PQ_TRY(memoize_run(f, step, &entries, 1, memo));
    pq_vector results = pq_column_view(&memo->results);
    memo->keeps_nulls =
        pq_vector_is_null(&results, source->entry_count) &&
        pq_bits_count(results.validity, 0, source->entry_count) == source->entry_count;
    return PQ_OK;
}

static pq_status update_memo(const frame *f, const pq_step *step, const pq_vector *source,
                             const uint64_t *mask, step_state *state)
{
    if (!state->memo) {
        PQ_NEW(state->memo, f->arena->context, 1, f->err);
        PQ_TRY(pq_column_init(&state->memo->results, f->arena->context, step->expr->type, f->err));
    }
    entry_memo *memo = state->memo;
    if (memo->dictionary_id != source->dictionary_id || !source->dictionary_id) {
        memo->dictionary_id = source->dictionary_id;
        memo->rows_seen = 0;
        memo->status = MEMO_WAITING;
    }
    if (memo->status != MEMO_WAITING) return PQ_OK;
    memo->rows_seen += pq_bits_count(mask, 0, f->count);
    size_t worthwhile = memo->rows_seen * (source->dictionary_id ? ENTRIES_PER_ROW_SEEN : 1);
    if (source->entry_count > worthwhile) return PQ_OK;
    /* No row may use the entry that fails. If one does, computing the rows will say so. */
    memo->status = memoize(f, step, source, memo) == PQ_OK ? MEMO_READY : MEMO_FAILED;
    return PQ_OK;
}

static pq_status look_up_memo(const frame *f, const pq_step *step, const pq_vector *source,
                              const entry_memo *memo, pq_vector *result)
{
    pq_vector entries = pq_column_view(&memo->results);
    *result = *source;
    result->type = entries.type;
    result->values = entries.values;
    result->entry_count++;
    /* Made from the source's id, so that every worker gives these entries the same one. */
    if (source->dictionary_id)
        result->dictionary_id =
            pq_hash_int64(
                (int64_t)(pq_hash_int64((int64_t)source->dictionary_id) ^ (uintptr_t)step)) |
            1ULL << 63;
    if (memo->keeps_nulls) return PQ_OK;
    if (source->validity) {
        uint32_t *codes;
        PQ_ARENA_ARRAY(codes, f->arena, f->count, f->err);
        for (size_t row = 0; row < f->count; row++)
            codes[row] =
                pq_bit_get(source->validity, row) ? source->codes[row] : source->entry_count;
        result->codes = codes;
    }
    uint64_t *validity = NULL;
    if (entries.validity) {
        PQ_ARENA_NEW(validity, f->arena, pq_bit_words(f->count), f->err);
        pq_gather_bits(entries.validity, result->codes, f->count, validity, 0);
    }
    result->validity = validity;
    return PQ_OK;
}

static pq_status run_entries_or_rows(const frame *f, const pq_step *step, const uint64_t *mask,
                                     pq_vector *result)
{
    step_state *state = &f->evaluator->steps[step->number];
    pq_vector source;
    PQ_TRY(run(f, step->source, f->all, &source));
    if (source.form != PQ_DICTIONARY) return run_rows(f, step, mask, result);
    PQ_TRY(update_memo(f, step, &source, mask, state));
    if (state->memo->status != MEMO_READY) return run_rows(f, step, mask, result);
    return look_up_memo(f, step, &source, state->memo, result);
}

static pq_status run(const frame *f, const pq_step *step, const uint64_t *mask, pq_vector *result)
{
    step_state *state = &f->evaluator->steps[step->number];
    if (state->frame == f->number && pq_rows_is_subset(mask, state->mask, f->count)) {
        *result = state->result;
        return PQ_OK;
    }
    /* All rows at once, so that a second use of rand() sees the same values. */
    if (!step->arg_count) mask = f->all;
    PQ_TRY(step->by_entry ? run_entries_or_rows(f, step, mask, result)
                          : run_rows(f, step, mask, result));
    state->frame = f->number;
    state->mask = mask;
    state->result = *result;
    return PQ_OK;
}

pq_status pq_evaluate(pq_evaluator *evaluator, const pq_batch *batch, pq_vector *results,
                      pq_error *err)
{
    frame f;
    pq_arena_reset(&evaluator->arena);
    PQ_TRY(open_frame(evaluator, batch, &f, err));
    for (size_t i = 0; i < evaluator->program->result_count; i++)
        PQ_TRY(run(&f, evaluator->program->results[i], f.all, &results[i]));
    return PQ_OK;
}

pq_status pq_evaluate_predicate(pq_evaluator *evaluator, const pq_batch *batch,
                                pq_selection *selection, pq_error *err)
{
    frame f;
    pq_arena_reset(&evaluator->arena);
    PQ_TRY(open_frame(evaluator, batch, &f, err));
    /* Here NULL is as good as FALSE, so it too ends the work on a row. */
    const pq_step *root = evaluator->program->results[0];
    bool splits = root->expr->op == PQ_OP_AND && !root->by_entry;
    const uint64_t *mask = f.all;
    for (size_t i = 0; i < (splits ? root->arg_count : 1) && !pq_rows_is_empty(mask, f.count);
         i++) {
        pq_vector vector;
        PQ_TRY(rows_where(&f, splits ? root->args[i] : root, mask, true, &vector, &mask));
    }
    return pq_rows_to_selection(mask, f.count, f.arena, selection, err);
}
