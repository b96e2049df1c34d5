/* Turns tests of part of a string into plain ones, which are faster and which statistics can judge:
 *
 *     s LIKE 'ab'     s = 'ab'               s LIKE 'ab%'               StartsWith(s, ab)
 *     s LIKE '%ab'    EndsWith(s, ab)        s LIKE '%ab%'              Contains(s, ab)
 *                                            substr(s, 1, 2) = 'ab'     StartsWith(s, ab) */
#include "optimize/expr_rules.h"
#include "plan/function.h"
#include "plan/functions/characters.h"
#include "plan/functions/like.h"

static pq_status simplify_pattern(const pq_builder *b, const pq_expr *like, const pq_expr **result)
{
    pq_like_pattern pattern;
    PQ_TRY(pq_like_pattern_of(like, b->arena, &pattern, b->err));
    const pq_like_piece *pieces = pattern.pieces;
    for (size_t i = 0; i < pattern.count; i++)
        if (pieces[i].skipped) return PQ_OK;
    bool is_open = !pieces[0].text.size;
    const char *name = pattern.count == 1                                      ? "="
                       : pq_like_is_prefix(&pattern)                           ? "startswith"
                       : is_open && pattern.count == 2                         ? "endswith"
                       : is_open && pattern.count == 3 && !pieces[2].text.size ? "contains"
                                                                               : NULL;
    if (!name) return PQ_OK;
    pq_bytes text = pieces[is_open && pattern.count > 1].text;
    return pq_built(b, PQ_BUILD_CALL(b, name, like->args[0], pq_build_string(b, text)), result);
}

/* Whether it takes just the first `count` characters of a string. */
static bool takes_first(const pq_expr *call, size_t count)
{
    if (call->arg_count < 2 || !pq_expr_tests_literals(call)) return false;
    const pq_expr *last = call->args[call->arg_count - 1];
    bool starts_at_one = pq_expr_calls(call, "substring") && call->arg_count == 3 &&
                         pq_expr_is_value(call->args[1]) && call->args[1]->value.integer == 1;
    return (starts_at_one || pq_expr_calls(call, "left")) && pq_expr_is_value(last) &&
           last->value.integer == (pq_int128)count;
}

static pq_status simplify(void *self, pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                          pq_error *err)
{
    (void)self;
    const pq_builder b = {arena, err};
    if ((expr->op != PQ_OP_LIKE && expr->op != PQ_OP_EQ) || !pq_expr_is_value(expr->args[1]))
        return PQ_OK;
    if (expr->op == PQ_OP_LIKE) return simplify_pattern(&b, expr, result);
    const pq_expr *part = expr->args[0];
    if (part->type->id != PQ_TYPE_STRING ||
        !takes_first(part, pq_count_characters(expr->args[1]->value.bytes)))
        return PQ_OK;
    return pq_expr_binary(arena, PQ_OP_STARTS_WITH, part->args[0], expr->args[1], result, err);
}

const pq_rule pq_rule_simplify_like = {.name = "LikeSimplification", .expr = simplify};
