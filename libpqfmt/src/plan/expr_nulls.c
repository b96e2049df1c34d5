/* What an expression can come to when some of its columns are known to be NULL. */
#include "plan/function.h"

/* A set of outcomes. Any value of a type other than BOOLEAN counts as both TRUE and FALSE. */
enum { MAY_BE_TRUE = 1, MAY_BE_FALSE = 2, MAY_BE_VALUE = 3, MAY_BE_NULL = 4, MAY_BE_ANYTHING = 7 };

typedef struct {
    pq_expr_test *is_null;
    void *self;
} premise;

static unsigned outcomes(const pq_expr *expr, const premise *given);

static unsigned negated(unsigned set)
{
    return (set & MAY_BE_NULL) | (set & MAY_BE_TRUE ? MAY_BE_FALSE : 0) |
           (set & MAY_BE_FALSE ? MAY_BE_TRUE : 0);
}

/* An OR is the negation of the AND of its operands' negations. */
static unsigned junction_outcomes(const pq_expr *expr, const premise *given)
{
    bool is_or = expr->op == PQ_OP_OR;
    unsigned in_all = MAY_BE_ANYTHING;
    unsigned in_any = 0;
    bool one_is_false = false;
    for (size_t i = 0; i < expr->arg_count; i++) {
        unsigned set = outcomes(expr->args[i], given);
        set = is_or ? negated(set) : set;
        in_all &= set;
        in_any |= set;
        one_is_false |= set == MAY_BE_FALSE;
    }
    unsigned set = one_is_false ? MAY_BE_FALSE : (in_all & MAY_BE_TRUE) | (in_any & ~MAY_BE_TRUE);
    return is_or ? negated(set) : set;
}

static unsigned case_outcomes(const pq_expr *expr, const premise *given)
{
    unsigned set = 0;
    for (size_t i = 0; i + 1 < expr->arg_count; i += 2) {
        unsigned condition = outcomes(expr->args[i], given);
        if (condition & MAY_BE_TRUE) set |= outcomes(expr->args[i + 1], given);
        if (condition == MAY_BE_TRUE) return set;
    }
    return set | outcomes(expr->args[expr->arg_count - 1], given);
}

static unsigned coalesce_outcomes(const pq_expr *expr, const premise *given)
{
    unsigned set = MAY_BE_NULL;
    for (size_t i = 0; i < expr->arg_count && (set & MAY_BE_NULL); i++)
        set = (set & MAY_BE_VALUE) | outcomes(expr->args[i], given);
    return set;
}

static unsigned null_safe_outcomes(const pq_expr *expr, const premise *given)
{
    unsigned left = outcomes(expr->args[0], given);
    unsigned right = outcomes(expr->args[1], given);
    if (left == MAY_BE_NULL && right == MAY_BE_NULL) return MAY_BE_TRUE;
    return left & right ? MAY_BE_VALUE : MAY_BE_FALSE;
}

static unsigned outcomes(const pq_expr *expr, const premise *given)
{
    switch (expr->op) {
    case PQ_OP_COLUMN: return given->is_null(given->self, expr) ? MAY_BE_NULL : MAY_BE_ANYTHING;
    case PQ_OP_LITERAL:
        if (expr->value.is_null) return MAY_BE_NULL;
        if (expr->type->id != PQ_TYPE_BOOLEAN) return MAY_BE_VALUE;
        return expr->value.integer ? MAY_BE_TRUE : MAY_BE_FALSE;
    case PQ_OP_AGGREGATE: return MAY_BE_ANYTHING;
    case PQ_OP_AND:
    case PQ_OP_OR: return junction_outcomes(expr, given);
    case PQ_OP_NOT: return negated(outcomes(expr->args[0], given));
    case PQ_OP_IS_NULL:
    case PQ_OP_IS_NOT_NULL: {
        unsigned of = outcomes(expr->args[0], given);
        unsigned set =
            (of & MAY_BE_NULL ? MAY_BE_TRUE : 0) | (of & MAY_BE_VALUE ? MAY_BE_FALSE : 0);
        return expr->op == PQ_OP_IS_NULL ? set : negated(set);
    }
    case PQ_OP_NULL_SAFE_EQ: return null_safe_outcomes(expr, given);
    case PQ_OP_CASE: return case_outcomes(expr, given);
    case PQ_OP_COALESCE: return coalesce_outcomes(expr, given);
    case PQ_OP_IN:
        return outcomes(expr->args[0], given) == MAY_BE_NULL ? MAY_BE_NULL : MAY_BE_ANYTHING;
    default:
        for (size_t i = 0; i < expr->arg_count && !(expr->function->flags & PQ_FN_TAKES_NULL); i++)
            if (outcomes(expr->args[i], given) == MAY_BE_NULL) return MAY_BE_NULL;
        return MAY_BE_ANYTHING;
    }
}

bool pq_expr_rejects_null(const pq_expr *predicate, pq_expr_test *is_null, void *self)
{
    return !(outcomes(predicate, &(premise){is_null, self}) & MAY_BE_TRUE);
}
