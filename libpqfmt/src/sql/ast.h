/* The syntax tree. Each kind's comment gives its `text` and its `parts`; a part that the SQL leaves
 * out is NULL. Trees are at most PQ_MAX_SQL_DEPTH deep, so recursion is safe. */
#ifndef PQ_SQL_AST_H
#define PQ_SQL_AST_H

#include "base/arena.h"
#include "base/buffer.h"

typedef struct {
    const char *start, *end;
} pq_sql_span;

typedef enum {
    PQ_AST_LIST,

    PQ_AST_NAME,   /* The name. */
    PQ_AST_DOT,    /* What follows the dot; what precedes it. */
    PQ_AST_STAR,   /* The qualifier, the names after EXCEPT. */
    PQ_AST_NUMBER, /* The digits. */
    PQ_AST_STRING, /* The bytes. */
    PQ_AST_TYPED,  /* The type, as in DATE '...'; the string. */
    PQ_AST_NULL,
    PQ_AST_BOOLEAN,  /* `option` is the value. */
    PQ_AST_OPERATOR, /* Its name in the function table; the operands. */
    PQ_AST_CALL,     /* The name; the arguments, FILTER's condition, the window, the order. */
    PQ_AST_CAST,     /* The type; the operand. `option` is set for TRY_CAST. */
    PQ_AST_CASE,     /* The operand, the WHENs and THENs in turn, the ELSE. */
    PQ_AST_ROW,      /* The values between parentheses. */
    PQ_AST_SUBQUERY, /* The query. */
    PQ_AST_EXISTS,   /* The query. */
    PQ_AST_IN_QUERY, /* The comparison that must hold for any row; the query, the value. */
    PQ_AST_ALIAS,    /* The name; what it names, the names of a table's columns. */
    PQ_AST_ORDERING, /* The expression, or NULL for ALL. */
    PQ_AST_WINDOW,   /* The window it builds on; the partition, the order, the frame. */
    PQ_AST_FRAME,    /* The start, the end. `option` is set for RANGE. */
    PQ_AST_BOUND,    /* The offset, or NULL if unbounded. `option` is -1, 0 or 1 from the row. */
    PQ_AST_ROLLUP,   /* The elements, as has CUBE and as have GROUPING SETS. */
    PQ_AST_CUBE,
    PQ_AST_GROUPING_SETS,

    PQ_AST_WITH,   /* The aliased queries, the query. */
    PQ_AST_QUERY,  /* The body, the order, the limit, the offset. */
    PQ_AST_SELECT, /* As the PQ_SELECT constants say. */
    PQ_AST_UNION,  /* The operands, as have INTERSECT and EXCEPT. */
    PQ_AST_INTERSECT,
    PQ_AST_EXCEPT,
    PQ_AST_VALUES,     /* The rows. */
    PQ_AST_TABLE,      /* The name. */
    PQ_AST_PATH,       /* The path. */
    PQ_AST_TABLE_CALL, /* The name; the arguments. */
    PQ_AST_JOIN, /* Left, right, ON, USING, which is empty if NATURAL. `option` is the kind. */

    PQ_AST_LATERAL_VIEW, /* The alias; a TABLE_CALL, the columns' names. `option` is OUTER. */
    PQ_AST_EXPLAIN,      /* The query. `option` is the mode. */
    PQ_AST_DESCRIBE,     /* The table or query. */
    PQ_AST_SHOW_TABLES,
    PQ_AST_CREATE_VIEW, /* The name; the query, the names of its columns. */
    PQ_AST_DROP_VIEW,   /* The name. */
    PQ_AST_ANALYZE      /* The table, the columns. */
} pq_ast_kind;

enum {
    PQ_SELECT_ITEMS,
    PQ_SELECT_FROM,
    PQ_SELECT_WHERE,
    PQ_SELECT_GROUP, /* Empty for GROUP BY ALL. `option` is set if it lists keys, then their sets.
                      */
    PQ_SELECT_HAVING,
    PQ_SELECT_WINDOWS,
    PQ_SELECT_QUALIFY
};

/* Bits of `option`, for the kinds that have such words. */
enum {
    PQ_AST_DISTINCT = 1,
    PQ_AST_ALL = 2,
    PQ_AST_IGNORE_NULLS = 4,
    PQ_AST_DESCENDING = 8,
    PQ_AST_NULLS_FIRST = 16,
    PQ_AST_NULLS_LAST = 32,
    PQ_AST_OR_REPLACE = 64,
    PQ_AST_CONDITIONAL = 128
};

typedef struct pq_ast {
    pq_ast_kind kind;
    int option;
    pq_sql_span span;
    const char *text;
    size_t text_size; /* Of a string, which may hold NULs. */
    struct pq_ast **parts;
    size_t count, capacity;
    unsigned depth;
} pq_ast;

/* Parses the statement at the start of `sql`, and points `*end` past its semicolon. `*tree` is NULL
 * if there is nothing but space and comments. The tree's spans point into `sql`. */
pq_status pq_sql_parse(pq_arena *arena, const char *sql, const char **end, pq_ast **tree,
                       pq_error *err);
/* Parses all of `sql` as one expression. */
pq_status pq_sql_parse_expr(pq_arena *arena, const char *sql, pq_ast **tree, pq_error *err);

/* A copy of the SQL that a node was parsed from. */
pq_status pq_ast_source(pq_arena *arena, const pq_ast *ast, const char **text, pq_error *err);

/* Where the next statement starts, or NULL if only space, comments and semicolons remain. */
const char *pq_sql_next_statement(const char *sql);

/* Adds to the message the span's line and column, and the line itself with the span marked. */
void pq_sql_point_at(const char *sql, pq_sql_span span, pq_error *err);

/* Appends a query as Spark's parsed plan, in which nothing is resolved. */
pq_status pq_ast_format(const pq_ast *query, pq_buffer *text, pq_error *err);

#endif
