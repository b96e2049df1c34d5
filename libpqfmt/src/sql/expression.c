/* Expressions, but for names, calls and subqueries. */
#include <glib.h>

#include "plan/evaluate.h"
#include "plan/function.h"
#include "sql/binder.h"
#include "vector/value_text.h"

pq_status pq_bind_function(pq_block *block, const pq_ast *place, const char *name, pq_exprs args,
                           const pq_expr **result)
{
    pq_binder *binder = block->binder;
    pq_call call = {.name = name, .args = args.items, .arg_count = args.count, .now = binder->now};
    return pq_bind_at(binder, place, pq_expr_call(binder->arena, &call, result, binder->err));
}

static pq_status bind_pair(pq_block *block, const pq_ast *place, const char *name,
                           const pq_expr *left, const pq_expr *right, const pq_expr **result)
{
    return pq_bind_function(block, place, name, (pq_exprs){(const pq_expr *[]){left, right}, 2},
                            result);
}

pq_status pq_bind_exprs(pq_block *block, const pq_ast *list, pq_exprs *result)
{
    const pq_expr **items;
    size_t count = list ? list->count : 0;
    PQ_ARENA_ARRAY(items, block->binder->arena, count, block->binder->err);
    for (size_t i = 0; i < count; i++) PQ_TRY(pq_bind_expr(block, list->parts[i], &items[i]));
    *result = (pq_exprs){items, count};
    return PQ_OK;
}

static pq_bytes bytes_of(const pq_ast *string)
{
    return (pq_bytes){(const uint8_t *)string->text, string->text_size};
}

static pq_status bind_type(pq_binder *binder, const pq_ast *ast, const pq_type **type)
{
    return pq_bind_at(binder, ast, pq_type_parse(ast->text, binder->arena, type, binder->err));
}

/* An odd number of digits has a zero before it. */
static pq_status bind_binary(pq_binder *binder, const pq_ast *digits, const pq_expr **result)
{
    size_t size = (digits->text_size + 1) / 2;
    uint8_t *bytes;
    PQ_ARENA_NEW(bytes, binder->arena, size, binder->err);
    for (size_t i = 0; i < digits->text_size; i++) {
        int digit = g_ascii_xdigit_value(digits->text[i]);
        if (digit < 0)
            return PQ_BIND_FAIL(binder, digits, "a binary literal holds only hexadecimal digits");
        uint8_t *byte = &bytes[(i + digits->text_size % 2) / 2];
        *byte = (uint8_t)(*byte << 4 | digit);
    }
    return pq_expr_literal(binder->arena, pq_type_of(PQ_TYPE_BINARY),
                           &(pq_value){.bytes = {bytes, size}}, result, binder->err);
}

static pq_status bind_typed(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    if (pq_names_match(ast->text, "x")) return bind_binary(binder, ast->parts[0], result);
    const pq_type *type;
    PQ_TRY(bind_type(binder, ast, &type));
    return pq_bind_at(
        binder, ast,
        pq_expr_typed_literal(binder->arena, type, bytes_of(ast->parts[0]), result, binder->err));
}

static pq_status bind_cast(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    const pq_expr *operand;
    const pq_type *type;
    PQ_TRY(pq_bind_expr(block, ast->parts[0], &operand));
    PQ_TRY(bind_type(binder, ast, &type));
    return pq_bind_at(binder, ast,
                      (ast->option ? pq_expr_try_cast : pq_expr_cast)(binder->arena, operand, type,
                                                                      result, binder->err));
}

static pq_status bind_case(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    const pq_ast *branches = ast->parts[1];
    const pq_expr *operand = NULL;
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, binder->arena, branches->count + 1, binder->err);
    if (ast->parts[0]) PQ_TRY(pq_bind_expr(block, ast->parts[0], &operand));
    size_t count = 0;
    for (; count < branches->count; count++) {
        const pq_ast *branch = branches->parts[count];
        PQ_TRY(pq_bind_expr(block, branch, &args[count]));
        if (operand && count % 2 == 0)
            PQ_TRY(bind_pair(block, branch, "=", operand, args[count], &args[count]));
    }
    if (ast->parts[2]) PQ_TRY(pq_bind_expr(block, ast->parts[2], &args[count++]));
    return pq_bind_function(block, ast, "case", (pq_exprs){args, count}, result);
}

/* Rows are structs, in which NULL equals NULL. So (a, b) IN ((1, 2), (3, 4)) is
 * (a <=> 1 AND b <=> 2) OR (a <=> 3 AND b <=> 4); and so for = and <=>. */
static pq_status bind_row_equality(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    pq_exprs left;
    pq_expr_list matches = {0};
    PQ_TRY(pq_bind_exprs(block, ast->parts[0], &left));
    for (size_t row = 1; row < ast->count; row++) {
        const pq_ast *right = ast->parts[row];
        if (right->kind != PQ_AST_ROW || right->count != left.count)
            return PQ_BIND_FAIL(binder, right, "expected a row of %zu values", left.count);
        const pq_expr **equalities;
        PQ_ARENA_ARRAY(equalities, binder->arena, left.count, binder->err);
        for (size_t i = 0; i < left.count; i++) {
            PQ_TRY(pq_bind_expr(block, right->parts[i], &equalities[i]));
            PQ_TRY(bind_pair(block, right->parts[i], "<=>", left.items[i], equalities[i],
                             &equalities[i]));
        }
        PQ_TRY(pq_bind_function(block, right, "and", (pq_exprs){equalities, left.count}, result));
        PQ_TRY(pq_expr_list_add(binder->arena, &matches, *result, binder->err));
    }
    PQ_TRY(pq_expr_operator(binder->arena, PQ_OP_OR, matches.all.items, matches.all.count, result,
                            binder->err));
    if (strcmp(ast->text, "<>") != 0) return PQ_OK;
    return pq_expr_unary(binder->arena, PQ_OP_NOT, *result, result, binder->err);
}

/* Text that is compared with a date or a number, but spells none, fails here where its place is
 * known. */
static pq_status check_literals(pq_binder *binder, const pq_ast *place, pq_exprs tests)
{
    for (size_t i = 0; i < tests.count; i++) {
        const pq_expr *test = tests.items[i];
        for (size_t j = 0; test->op >= PQ_OP_EQ && test->op <= PQ_OP_IN && j < test->arg_count;
             j++) {
            const pq_expr *side = test->args[j];
            if (side->op == PQ_OP_CAST && (side->function->flags & PQ_FN_IMPLICIT) &&
                side->args[0]->op == PQ_OP_LITERAL && pq_type_is_text(side->args[0]->type))
                PQ_TRY(pq_bind_at(binder, place,
                                  pq_expr_fold(binder->arena, side, &side, binder->err)));
        }
    }
    return PQ_OK;
}

static pq_status bind_operator(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    static const char *const equalities[] = {"=", "<>", "<=>", "in"};
    for (size_t i = 0; ast->parts[0]->kind == PQ_AST_ROW && i < PQ_COUNT_OF(equalities); i++)
        if (strcmp(ast->text, equalities[i]) == 0) return bind_row_equality(block, ast, result);
    pq_exprs args;
    PQ_TRY(pq_bind_exprs(block, ast, &args));
    PQ_TRY(pq_bind_function(block, ast, ast->text, args, result));
    bool is_between = strcmp(ast->text, "between") == 0;
    return check_literals(block->binder, ast,
                          is_between ? pq_args_of(*result) : (pq_exprs){result, 1});
}

static pq_status bind_expr(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    switch (ast->kind) {
    case PQ_AST_NAME:
    case PQ_AST_DOT: return pq_bind_name(block, ast, result);
    case PQ_AST_NUMBER:
        return pq_bind_at(binder, ast,
                          pq_expr_number(binder->arena, bytes_of(ast), result, binder->err));
    case PQ_AST_STRING:
        return pq_bind_at(binder, ast,
                          pq_expr_typed_literal(binder->arena, pq_type_of(PQ_TYPE_STRING),
                                                bytes_of(ast), result, binder->err));
    case PQ_AST_TYPED: return bind_typed(block, ast, result);
    case PQ_AST_NULL:
        return pq_expr_null(binder->arena, pq_type_of(PQ_TYPE_NULL), result, binder->err);
    case PQ_AST_BOOLEAN: *result = pq_expr_boolean(ast->option); return PQ_OK;
    case PQ_AST_OPERATOR: return bind_operator(block, ast, result);
    case PQ_AST_CALL: return pq_bind_call(block, ast, result);
    case PQ_AST_CAST: return bind_cast(block, ast, result);
    case PQ_AST_CASE: return bind_case(block, ast, result);
    case PQ_AST_SUBQUERY:
    case PQ_AST_EXISTS:
    case PQ_AST_IN_QUERY: return pq_bind_subquery(block, ast, result);
    case PQ_AST_ALIAS:
        return PQ_BIND_FAIL(binder, ast, "of all functions, only struct names its arguments");
    case PQ_AST_STAR:
        return PQ_BIND_FAIL(binder, ast, "a star is allowed only in a select list or count(*)");
    default:
        return PQ_BIND_FAIL(binder, ast,
                            "a row of values is not supported here, only with =, <> and IN");
    }
}

/* Counts on from the last place asked about, which is usually near. */
static uint32_t line_of(pq_binder *binder, const char *place)
{
    const char *at = binder->counted.at;
    for (; at < place; at++) binder->counted.line += *at == '\n';
    for (; at > place; at--) binder->counted.line -= at[-1] == '\n';
    binder->counted.at = at;
    return binder->counted.line;
}

pq_status pq_bind_expr(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    PQ_TRY(pq_bind_descend(block->binder));
    PQ_TRY(bind_expr(block, ast, result));
    if ((*result)->can_fail && ast->span.start && block->binder->counted.at)
        pq_expr_set_line(*result, line_of(block->binder, ast->span.start));
    block->binder->depth--;
    return PQ_OK;
}

pq_status pq_bind_conditions(pq_block *block, const pq_ast *ast, pq_exprs *conjuncts)
{
    pq_binder *binder = block->binder;
    const pq_expr *predicate;
    pq_expr_list list = {0};
    PQ_TRY(pq_bind_expr(block, ast, &predicate));
    PQ_TRY(pq_bind_at(binder, ast,
                      pq_expr_predicate(binder->arena, predicate, &predicate, binder->err)));
    PQ_TRY(pq_expr_list_add_conjuncts(binder->arena, &list, predicate, binder->err));
    *conjuncts = list.all;
    return PQ_OK;
}

pq_status pq_bind_constant(pq_binder *binder, const pq_ast *ast, const char *what,
                           const pq_expr **result)
{
    pq_block block = {.binder = binder, .clause.name = what};
    PQ_TRY(pq_bind_expr(&block, ast, result));
    if (!block.subqueries) return PQ_OK;
    return PQ_BIND_FAIL(binder, block.subqueries->ast, "a subquery in %s is not supported", what);
}

pq_status pq_bind_integer(pq_binder *binder, const pq_ast *ast, const char *what, int64_t least,
                          int64_t *result)
{
    const pq_expr *value;
    PQ_TRY(pq_bind_constant(binder, ast, what, &value));
    if (value->constant)
        PQ_TRY(pq_bind_at(binder, ast, pq_expr_fold(binder->arena, value, &value, binder->err)));
    if (!pq_expr_is_value(value) || !pq_type_is_integer(value->type) ||
        value->value.integer < least || value->value.integer > INT64_MAX)
        return PQ_BIND_FAIL(binder, ast, "%s takes a constant whole number%s", what,
                            least == 0 ? ", 0 or more" : "");
    *result = (int64_t)value->value.integer;
    return PQ_OK;
}
