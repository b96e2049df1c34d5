/* Typed expression trees. They are immutable, live in the arena they were built in, and may share
 * subtrees. Calls are built by plan/functions.h, which also inserts the implicit casts. */
#ifndef PQ_PLAN_EXPR_H
#define PQ_PLAN_EXPR_H

#include "vector/value.h"

/* Names a column throughout a query, wherever rewrites move it. */
typedef uint32_t pq_column_id;

/* What a node is. Calls that nothing needs to recognise are PQ_OP_FUNCTION. */
typedef enum {
    PQ_OP_FUNCTION,
    PQ_OP_COLUMN,
    PQ_OP_LITERAL,
    PQ_OP_AGGREGATE, /* An aggregate or window function, which only its plan node can evaluate. */
    PQ_OP_AND,       /* Two or more arguments, as has OR. */
    PQ_OP_OR,
    PQ_OP_NOT,
    PQ_OP_EQ, /* Both sides of a comparison have one type. These six are in pq_comparison's order.
               */
    PQ_OP_NE,
    PQ_OP_LT,
    PQ_OP_LE,
    PQ_OP_GT,
    PQ_OP_GE,
    PQ_OP_NULL_SAFE_EQ,
    PQ_OP_IN, /* The value, then the list. */
    PQ_OP_IS_NULL,
    PQ_OP_IS_NOT_NULL,
    PQ_OP_CASE, /* WHEN, THEN, WHEN, THEN, ..., ELSE. */
    PQ_OP_COALESCE,
    PQ_OP_LIKE, /* The value, the pattern and perhaps the escape character. */
    PQ_OP_STARTS_WITH,
    PQ_OP_ADD,
    PQ_OP_SUBTRACT,
    PQ_OP_MULTIPLY,
    PQ_OP_DIVIDE,
    PQ_OP_NEGATE,
    PQ_OP_CAST,
    PQ_OP_TRY_CAST,
    PQ_OP_FIELD,   /* Of a struct. */
    PQ_OP_ELEMENT, /* Of a list or map. */
    PQ_OP_TRUE_ON_ERROR

} pq_op;

typedef enum {
    PQ_AGG_COUNT, /* No argument for count(*). */
    PQ_AGG_SUM,   /* Of integers BIGINT, of reals DOUBLE, of DECIMAL(p,s) DECIMAL(p+10,s). */
    PQ_AGG_AVG,   /* Of DECIMAL(p,s) DECIMAL(p+4,s+4), rounded half up; else DOUBLE. */
    PQ_AGG_MIN,
    PQ_AGG_MAX,
    PQ_AGG_FIRST, /* With a second argument, the literal TRUE, these two ignore NULLs. */
    PQ_AGG_LAST,
    PQ_AGG_MIN_BY,
    PQ_AGG_MAX_BY,
    PQ_AGG_VAR_SAMP, /* From here to PERCENTILE, arguments and results are DOUBLE. */
    PQ_AGG_VAR_POP,
    PQ_AGG_STDDEV_SAMP,
    PQ_AGG_STDDEV_POP,
    PQ_AGG_COVAR_SAMP,
    PQ_AGG_COVAR_POP,
    PQ_AGG_CORR,
    PQ_AGG_PERCENTILE,          /* Exact and interpolated. The fraction is a literal. */
    PQ_AGG_DISCRETE_PERCENTILE, /* The same, but one of the values. */
    PQ_AGG_COLLECT_LIST,
    PQ_AGG_STRING_AGG, /* The separator is a literal. */
    PQ_AGG_ROW_NUMBER, /* From here on, only over a window. Ranks are INT. */
    PQ_AGG_RANK,
    PQ_AGG_DENSE_RANK,
    PQ_AGG_PERCENT_RANK,
    PQ_AGG_CUME_DIST,
    PQ_AGG_NTILE, /* A positive BIGINT literal. */
    PQ_AGG_LAG,   /* The value, a BIGINT literal and the default. From here on, a last TRUE means
                     IGNORE NULLS. */
    PQ_AGG_LEAD,
    PQ_AGG_NTH_VALUE /* The value and a positive BIGINT literal. */
} pq_aggregate_id;

typedef struct pq_function pq_function;
typedef struct pq_expr pq_expr;

struct pq_expr {
    pq_op op;
    const pq_type *type;
    const pq_expr *const *args;
    size_t arg_count;
    const pq_function *function; /* NULL for columns and literals. */
    union {
        pq_value value; /* Of a literal. Only a NULL can have a nested type. */
        struct {
            pq_column_id id;
            const char *name;
        } column;
        size_t field; /* Its position in the argument's type. */
        struct {
            pq_aggregate_id id;
            bool distinct;
            bool has_filter; /* The last argument is FILTER's predicate. */
        } aggregate;
    };
    uint32_t line; /* In its statement, for messages only; 0 if unknown. */
    /* The rest describe the whole subtree. */
    bool nullable;
    bool can_fail; /* Some row could make it raise an error, so it must stay behind its guards. */
    bool deterministic;
    bool constant; /* Deterministic, and free of columns and aggregates. */
    bool has_aggregate;
    uint32_t depth; /* At most PQ_MAX_EXPRESSION_DEPTH, so recursion is safe. */
    uint32_t size;  /* Nodes, counting shared ones each time; at most PQ_MAX_EXPRESSION_SIZE. */
    uint64_t hash;
};

/* `name` and `type` are borrowed. */
pq_status pq_expr_column(pq_arena *arena, pq_column_id id, const char *name, const pq_type *type,
                         bool nullable, const pq_expr **result, pq_error *err);

/* Bytes are copied. */
pq_status pq_expr_literal(pq_arena *arena, const pq_type *type, const pq_value *value,
                          const pq_expr **result, pq_error *err);
pq_status pq_expr_null(pq_arena *arena, const pq_type *type, const pq_expr **result, pq_error *err);
const pq_expr *pq_expr_boolean(bool value);

static inline bool pq_expr_is_null(const pq_expr *expr)
{
    return expr->op == PQ_OP_LITERAL && expr->value.is_null;
}

/* Whether it is a literal other than NULL. */
static inline bool pq_expr_is_value(const pq_expr *expr)
{
    return expr->op == PQ_OP_LITERAL && !expr->value.is_null;
}

static inline bool pq_expr_is_boolean(const pq_expr *expr, bool value)
{
    return pq_expr_is_value(expr) && expr->type->id == PQ_TYPE_BOOLEAN &&
           expr->value.integer == value;
}

/* Whether every argument after the first is a literal, as in `x > 1` and `x IN (1, NULL)`. */
static inline bool pq_expr_tests_literals(const pq_expr *expr)
{
    for (size_t i = 1; i < expr->arg_count; i++)
        if (expr->args[i]->op != PQ_OP_LITERAL) return false;
    return true;
}

/* The column that it is, or is a field of through structs alone; else NULL. */
static inline const pq_expr *pq_expr_stored_column(const pq_expr *expr)
{
    while (expr->op == PQ_OP_FIELD && expr->args[0]->type->id == PQ_TYPE_STRUCT)
        expr = expr->args[0];
    return expr->op == PQ_OP_COLUMN ? expr : NULL;
}

static inline bool pq_expr_is_stored(const pq_expr *expr)
{
    return pq_expr_stored_column(expr) != NULL;
}

static inline bool pq_op_is_comparison(pq_op op)
{
    return op >= PQ_OP_EQ && op <= PQ_OP_GE;
}

/* The comparison that holds with the sides swapped; and NOT of a comparison. */
pq_op pq_op_mirror(pq_op comparison);
pq_op pq_op_negate(pq_op comparison);

/* The same structure. Columns compare by id alone. Equal expressions have equal `hash`. */
bool pq_expr_equal(const pq_expr *a, const pq_expr *b);

/* The same node over other arguments, of the same types but that structs may have lost fields. The
 * array is copied. `count` may differ for AND, OR, IN, CASE and COALESCE. */
pq_status pq_expr_with_args(pq_arena *arena, const pq_expr *expr, const pq_expr *const *args,
                            size_t count, const pq_expr **result, pq_error *err);

/* Gives the line to the calls in a new expression that can fail and have none yet. */
void pq_expr_set_line(const pq_expr *expr, uint32_t line);

/* Whether `test` holds for any node, parents first. It stops at the first. */
typedef bool pq_expr_test(void *self, const pq_expr *expr);
bool pq_expr_any(const pq_expr *expr, pq_expr_test *test, void *self);

/* `*result` starts as `expr`; a rewriter changes it or leaves it. */
typedef pq_status pq_expr_rewriter(void *self, pq_arena *arena, const pq_expr *expr,
                                   const pq_expr **result, pq_error *err);

/* Both return the very same pointer if nothing changed. `up` rewrites arguments, then their parent.
 * `down` offers the parent first, and does not enter a replacement. */
pq_status pq_expr_rewrite_up(pq_arena *arena, const pq_expr *expr, pq_expr_rewriter *rewriter,
                             void *self, const pq_expr **result, pq_error *err);
pq_status pq_expr_rewrite_down(pq_arena *arena, const pq_expr *expr, pq_expr_rewriter *rewriter,
                               void *self, const pq_expr **result, pq_error *err);

/* The operands of an AND, or else the one predicate, which is why it is passed by address. */
static inline const pq_expr *const *pq_expr_conjuncts(const pq_expr *const *predicate,
                                                      size_t *count)
{
    bool is_and = (*predicate)->op == PQ_OP_AND;
    *count = is_and ? (*predicate)->arg_count : 1;
    return is_and ? (*predicate)->args : predicate;
}

/* Whether the predicate is proven not to be TRUE in rows where every column that `is_null` accepts
 * is NULL. */
bool pq_expr_rejects_null(const pq_expr *predicate, pq_expr_test *is_null, void *self);

/* PLAN is Spark's plan text, `(isnotnull(age#3) AND (age#3 > 18))`. NAME is what Spark calls a
 * result column that has no alias, `(price * 2)`, without ids or implicit casts. */
typedef enum { PQ_EXPR_PLAN, PQ_EXPR_NAME } pq_expr_style;

/* Printed lists stop after this many items, as Spark's do. */
enum { PQ_LISTED_ITEMS = 25 };

/* Appends the text, and leaves a NUL after it. Long lists are cut short. */
pq_status pq_expr_format(const pq_expr *expr, pq_expr_style style, pq_buffer *text, pq_error *err);

/* Whether an aggregate's result depends on the order of the rows. */
static inline bool pq_call_needs_order(const pq_expr *call)
{
    pq_aggregate_id id = call->aggregate.id;
    return id == PQ_AGG_FIRST || id == PQ_AGG_LAST || id == PQ_AGG_COLLECT_LIST ||
           id == PQ_AGG_STRING_AGG;
}

#endif
