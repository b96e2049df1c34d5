/* Building calls. Each function is declared once, in the table under plan/functions/, which checks
 * its arguments, inserts implicit casts and gives the result's type. A call that does not fit is
 * PQ_USAGE, and the caller adds where it stands in the SQL. Argument arrays are copied. */
#ifndef PQ_PLAN_FUNCTIONS_H
#define PQ_PLAN_FUNCTIONS_H

#include "plan/expr.h"

/* Operators go by these names:
 *
 *     + - * / % div || & | ^ << >>      `-` and `+` also take one argument; ~ takes one
 *     = <> < <= > >= <=> not and or     `and` and `or` take any number
 *     in(x, items...)   between(x, low, high)   like, ilike(x, pattern[, escape])   rlike
 *     isnull isnotnull istrue isfalse   IS NOT TRUE is not(istrue(x)), and so on
 *     case(when, then, ...[, else])     for CASE x WHEN y, pass x = y
 *     [](x, i)                          a list's element from 0, a map's value or a struct's field
 *     extract('year', x)   position(part, x)   btrim, ltrim, rtrim(x[, characters])
 *     interval(n, 'days')               n is any integer or a string; interval('1 day 2 hours')
 *     timestampadd, timestampdiff('hour', a, b)
 */
typedef struct {
    const char *name; /* In any letter case. If unknown, the error suggests the nearest. */
    const pq_expr *const *args;
    size_t arg_count;
    int64_t now;   /* Microseconds since 1970 at the query's start, for current_date. */
    bool distinct; /* This and the rest are for aggregate and window functions. */
    bool ignore_nulls;
    const pq_expr *filter; /* May be NULL. */
} pq_call;

/* The result of an aggregate or window function is always a PQ_OP_AGGREGATE node. */
pq_status pq_expr_call(pq_arena *arena, const pq_call *call, const pq_expr **result, pq_error *err);

typedef enum {
    PQ_FUNCTION_UNKNOWN,
    PQ_FUNCTION_SCALAR,
    PQ_FUNCTION_AGGREGATE, /* Also allowed over a window. */
    PQ_FUNCTION_WINDOW
} pq_function_kind;

pq_function_kind pq_function_kind_of(const char *name);

/* The same for an operator from PQ_OP_AND to PQ_OP_NEGATE. AND and OR absorb operands of their own
 * kind; of one operand they are that operand, and of none TRUE and FALSE. */
pq_status pq_expr_operator(pq_arena *arena, pq_op op, const pq_expr *const *args, size_t count,
                           const pq_expr **result, pq_error *err);
pq_status pq_expr_unary(pq_arena *arena, pq_op op, const pq_expr *arg, const pq_expr **result,
                        pq_error *err);
pq_status pq_expr_binary(pq_arena *arena, pq_op op, const pq_expr *left, const pq_expr *right,
                         const pq_expr **result, pq_error *err);

/* CAST and TRY_CAST. An expression of that type already is returned as it is. */
pq_status pq_expr_cast(pq_arena *arena, const pq_expr *expr, const pq_type *type,
                       const pq_expr **result, pq_error *err);
pq_status pq_expr_try_cast(pq_arena *arena, const pq_expr *expr, const pq_type *type,
                           const pq_expr **result, pq_error *err);

/* A struct's field; of a list of structs, the list of that field. */
pq_status pq_expr_field(pq_arena *arena, const pq_expr *expr, const char *name,
                        const pq_expr **result, pq_error *err);

/* For WHERE, ON and HAVING: a BOOLEAN as it is, NULL as a BOOLEAN, and anything else an error. */
pq_status pq_expr_predicate(pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                            pq_error *err);

/* A predicate that never fails: TRUE wherever `predicate` is, and also for any rows of a batch in
 * which that raises an error. It may run ahead of the guards of `predicate`, which must still
 * follow. */
pq_status pq_expr_or_true_on_error(pq_arena *arena, const pq_expr *predicate,
                                   const pq_expr **result, pq_error *err);

/* A number as SQL writes it: 1 is INT, or BIGINT or DECIMAL if it must be; 1.5 is DECIMAL(2,1); 1e3
 * is DOUBLE. It may have a minus sign, and one of Spark's suffixes Y, S, L, F, D and BD. */
pq_status pq_expr_number(pq_arena *arena, pq_bytes text, const pq_expr **result, pq_error *err);

/* A string, or DATE '...' and the like: the literal of `type` that the text spells. */
pq_status pq_expr_typed_literal(pq_arena *arena, const pq_type *type, pq_bytes text,
                                const pq_expr **result, pq_error *err);

/* The type in which SQL lets two meet, as in UNION, VALUES and CASE. */
pq_status pq_type_coerce(pq_arena *arena, const pq_type *a, const pq_type *b,
                         const pq_type **common, pq_error *err);

#endif
