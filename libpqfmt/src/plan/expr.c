#include "plan/expr.h"

#include "base/limits.h"
#include "plan/function.h"
#include "vector/hash.h"

static uint64_t mix(uint64_t hash, uint64_t word)
{
    return pq_hash_int64((int64_t)pq_hash_combine(hash, word));
}

static uint64_t hash_literal(const pq_expr *expr)
{
    pq_storage storage = pq_type_storage(expr->type);
    if (expr->value.is_null) return 1;
    if (pq_storage_is_real(storage)) return pq_load64(&expr->value.real);
    if (storage != PQ_STORAGE_STRING) return pq_hash_int128(expr->value.integer);
    pq_string string = pq_string_of(expr->value.bytes.data, expr->value.bytes.size);
    return pq_hash_string(&string);
}

static uint64_t hash_own_members(const pq_expr *expr)
{
    switch (expr->op) {
    case PQ_OP_COLUMN: return expr->column.id;
    case PQ_OP_LITERAL: return hash_literal(expr);
    case PQ_OP_FIELD: return expr->field;
    case PQ_OP_AGGREGATE: return expr->aggregate.id;
    default:
        return expr->function ? pq_hash_combine((uint64_t)expr->function->variant, expr->type->id)
                              : 0;
    }
}

static bool can_be_null(const pq_expr *expr)
{
    if (expr->op == PQ_OP_AGGREGATE) return !(expr->function->flags & PQ_FN_NEVER_NULL);
    if (expr->function->flags & PQ_FN_NEVER_NULL) return false;
    if (expr->function->flags & PQ_FN_GIVES_NULL) return true;
    size_t nullable = 0;
    for (size_t i = 0; i < expr->arg_count; i++) {
        bool is_condition = expr->op == PQ_OP_CASE && i % 2 == 0 && i + 1 < expr->arg_count;
        nullable += expr->args[i]->nullable && !is_condition;
    }
    return expr->op == PQ_OP_COALESCE ? nullable == expr->arg_count : nullable > 0;
}

pq_status pq_expr_make(pq_arena *arena, const pq_expr *draft, const pq_expr **result, pq_error *err)
{
    pq_expr *expr;
    PQ_ARENA_ARRAY(expr, arena, 1, err);
    *expr = *draft;
    const pq_function *function = expr->function;
    if (function) {
        expr->nullable = can_be_null(expr);
        expr->can_fail =
            (function->flags & PQ_FN_CAN_FAIL) || (function->can_fail && function->can_fail(expr));
    }
    expr->deterministic = !function || !(function->flags & PQ_FN_VOLATILE);
    expr->has_aggregate = expr->op == PQ_OP_AGGREGATE;
    expr->constant = expr->deterministic && !expr->has_aggregate && expr->op != PQ_OP_COLUMN;
    expr->depth = 1;
    expr->hash = mix(expr->op, hash_own_members(expr));
    uint64_t size = 1;
    for (size_t i = 0; i < expr->arg_count; i++) {
        const pq_expr *arg = expr->args[i];
        expr->can_fail |= arg->can_fail && expr->op != PQ_OP_TRUE_ON_ERROR;
        expr->deterministic &= arg->deterministic;
        expr->has_aggregate |= arg->has_aggregate;
        expr->constant &= arg->constant;
        expr->depth = PQ_MAX(expr->depth, arg->depth + 1);
        expr->hash = mix(expr->hash, arg->hash);
        size += arg->size;
    }
    if (expr->depth > PQ_MAX_EXPRESSION_DEPTH)
        return PQ_FAIL(err, PQ_LIMIT, "an expression is nested more than %d deep",
                       PQ_MAX_EXPRESSION_DEPTH);
    if (size > PQ_MAX_EXPRESSION_SIZE)
        return PQ_FAIL(err, PQ_LIMIT, "an expression has more than %d terms",
                       PQ_MAX_EXPRESSION_SIZE);
    expr->size = (uint32_t)size;
    *result = expr;
    return PQ_OK;
}

pq_status pq_expr_column(pq_arena *arena, pq_column_id id, const char *name, const pq_type *type,
                         bool nullable, const pq_expr **result, pq_error *err)
{
    pq_expr draft = {.op = PQ_OP_COLUMN, .type = type, .column = {id, name}, .nullable = nullable};
    return pq_expr_make(arena, &draft, result, err);
}

#define BOOLEAN_LITERAL(truth)                                                                     \
    {                                                                                              \
        .op = PQ_OP_LITERAL, .type = &type, .value = {.integer = (truth)}, .deterministic = true,  \
        .constant = true, .depth = 1, .size = 1, .hash = (truth)                                   \
    }

const pq_expr *pq_expr_boolean(bool value)
{
    static const pq_type type = {.id = PQ_TYPE_BOOLEAN};
    static const pq_expr literals[] = {BOOLEAN_LITERAL(0), BOOLEAN_LITERAL(1)};
    return &literals[value];
}

pq_status pq_expr_literal(pq_arena *arena, const pq_type *type, const pq_value *value,
                          const pq_expr **result, pq_error *err)
{
    if (type->id == PQ_TYPE_BOOLEAN && !value->is_null) {
        *result = pq_expr_boolean(value->integer != 0);
        return PQ_OK;
    }
    pq_expr draft = {
        .op = PQ_OP_LITERAL, .type = type, .value = *value, .nullable = value->is_null};
    if (!value->is_null && pq_type_storage(type) == PQ_STORAGE_STRING)
        PQ_TRY(pq_arena_copy(arena, value->bytes, &draft.value.bytes, err));
    return pq_expr_make(arena, &draft, result, err);
}

pq_status pq_expr_null(pq_arena *arena, const pq_type *type, const pq_expr **result, pq_error *err)
{
    return pq_expr_literal(arena, type, &(pq_value){.is_null = true}, result, err);
}

pq_op pq_op_mirror(pq_op comparison)
{
    static const pq_op mirrors[] = {PQ_OP_EQ, PQ_OP_NE, PQ_OP_GT,          PQ_OP_GE,
                                    PQ_OP_LT, PQ_OP_LE, PQ_OP_NULL_SAFE_EQ};
    return mirrors[comparison - PQ_OP_EQ];
}

pq_op pq_op_negate(pq_op comparison)
{
    static const pq_op opposites[] = {PQ_OP_NE, PQ_OP_EQ, PQ_OP_GE, PQ_OP_GT, PQ_OP_LE, PQ_OP_LT};
    return opposites[comparison - PQ_OP_EQ];
}

static bool same_literal(const pq_expr *a, const pq_expr *b)
{
    if (a->value.is_null || b->value.is_null) return a->value.is_null == b->value.is_null;
    pq_storage storage = pq_type_storage(a->type);
    /* 0.0 and -0.0 are equal values, but they print differently. */
    if (pq_storage_is_real(storage)) return pq_load64(&a->value.real) == pq_load64(&b->value.real);
    return pq_value_compare(storage, &a->value, &b->value) == 0;
}

static bool same_node(const pq_expr *a, const pq_expr *b)
{
    switch (a->op) {
    case PQ_OP_COLUMN: return a->column.id == b->column.id;
    case PQ_OP_LITERAL: return pq_type_equal(a->type, b->type) && same_literal(a, b);
    case PQ_OP_FIELD: return a->field == b->field;
    case PQ_OP_AGGREGATE:
        return a->aggregate.id == b->aggregate.id &&
               a->aggregate.distinct == b->aggregate.distinct &&
               a->aggregate.has_filter == b->aggregate.has_filter;
    default:
        return a->function->kernel == b->function->kernel &&
               a->function->variant == b->function->variant &&
               !(a->function->flags & PQ_FN_VOLATILE) && pq_type_equal(a->type, b->type);
    }
}

bool pq_expr_equal(const pq_expr *a, const pq_expr *b)
{
    if (a == b) return true;
    if (a->hash != b->hash || a->op != b->op || a->arg_count != b->arg_count || !same_node(a, b))
        return false;
    for (size_t i = 0; i < a->arg_count; i++)
        if (!pq_expr_equal(a->args[i], b->args[i])) return false;
    return true;
}

/* Takes `args`, which has room for `count`. */
static pq_status rebuild(pq_arena *arena, const pq_expr *expr, const pq_expr **args, size_t count,
                         const pq_expr **result, pq_error *err)
{
    if (expr->op == PQ_OP_FIELD) {
        const pq_type *owner = expr->args[0]->type;
        if (owner->id == PQ_TYPE_LIST) owner = owner->fields[0].type;
        return pq_expr_field(arena, args[0], owner->fields[expr->field].name, result, err);
    }
    if (expr->op == PQ_OP_AND || expr->op == PQ_OP_OR)
        return pq_expr_operator(arena, expr->op, args, count, result, err);
    pq_expr draft = *expr;
    if (expr->op == PQ_OP_ELEMENT && args[0]->type->id == PQ_TYPE_LIST)
        draft.type = args[0]->type->fields[0].type;
    if (expr->op == PQ_OP_ELEMENT && args[0]->type->id == PQ_TYPE_MAP)
        draft.type = args[0]->type->fields[0].type->fields[1].type;
    draft.args = args;
    draft.arg_count = count;
    return pq_expr_make(arena, &draft, result, err);
}

pq_status pq_expr_with_args(pq_arena *arena, const pq_expr *expr, const pq_expr *const *args,
                            size_t count, const pq_expr **result, pq_error *err)
{
    const pq_expr **copy;
    PQ_ARENA_ARRAY(copy, arena, count, err);
    for (size_t i = 0; i < count; i++) copy[i] = args[i];
    return rebuild(arena, expr, copy, count, result, err);
}

void pq_expr_set_line(const pq_expr *expr, uint32_t line)
{
    if (!expr->can_fail || expr->line) return;
    ((pq_expr *)expr)->line = line; /* Nothing that is computed or compared depends on it. */
    for (size_t i = 0; i < expr->arg_count; i++) pq_expr_set_line(expr->args[i], line);
}

bool pq_expr_any(const pq_expr *expr, pq_expr_test *test, void *self)
{
    if (test(self, expr)) return true;
    for (size_t i = 0; i < expr->arg_count; i++)
        if (pq_expr_any(expr->args[i], test, self)) return true;
    return false;
}

typedef pq_status traversal(pq_arena *arena, const pq_expr *expr, pq_expr_rewriter *rewriter,
                            void *self, const pq_expr **result, pq_error *err);

static pq_status rewrite_args(pq_arena *arena, const pq_expr *expr, traversal *traverse,
                              pq_expr_rewriter *rewriter, void *self, const pq_expr **result,
                              pq_error *err)
{
    const pq_expr **args = NULL;
    for (size_t i = 0; i < expr->arg_count; i++) {
        const pq_expr *arg;
        PQ_TRY(traverse(arena, expr->args[i], rewriter, self, &arg, err));
        if (arg != expr->args[i] && !args) {
            PQ_ARENA_ARRAY(args, arena, expr->arg_count, err);
            for (size_t j = 0; j < i; j++) args[j] = expr->args[j];
        }
        if (args) args[i] = arg;
    }
    *result = expr;
    return args ? rebuild(arena, expr, args, expr->arg_count, result, err) : PQ_OK;
}

pq_status pq_expr_rewrite_up(pq_arena *arena, const pq_expr *expr, pq_expr_rewriter *rewriter,
                             void *self, const pq_expr **result, pq_error *err)
{
    PQ_TRY(rewrite_args(arena, expr, pq_expr_rewrite_up, rewriter, self, result, err));
    return rewriter(self, arena, *result, result, err);
}

pq_status pq_expr_rewrite_down(pq_arena *arena, const pq_expr *expr, pq_expr_rewriter *rewriter,
                               void *self, const pq_expr **result, pq_error *err)
{
    *result = expr;
    PQ_TRY(rewriter(self, arena, expr, result, err));
    if (*result != expr) return PQ_OK;
    return rewrite_args(arena, expr, pq_expr_rewrite_down, rewriter, self, result, err);
}
