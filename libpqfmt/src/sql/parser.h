/* What the grammar, the lexer and the driver between them share. */
#ifndef PQ_SQL_PARSER_H
#define PQ_SQL_PARSER_H

#include "sql/ast.h"

typedef struct {
    pq_arena *arena;
    const char *sql;
    pq_sql_span previous[3]; /* The tokens before the current one, the nearer first. */
    pq_ast *tree;
    /* After a failure the builders below return `spare`, so that the grammar's actions need no
     * checks, and the driver stops before the next token. */
    pq_status status;
    pq_error *err;
    pq_ast spare;
} pq_parser;

/* Finds the token at or after `from`, and returns its kind from grammar.h. */
int pq_sql_lex(const char *from, pq_sql_span *span);

/* Feeds the grammar `start`, then the tokens up to a semicolon or the end, which `*last` is. */
pq_status pq_parser_run(pq_parser *parser, int start, pq_sql_span *last);

/* Keeps the first failure, and points at the span. */
void pq_parser_fail(pq_parser *parser, pq_sql_span span, pq_status status, const char *format, ...)
    PQ_PRINTF(4);

/* `expected` names the tokens that could have stood there. */
void pq_parser_reject(pq_parser *parser, pq_sql_span span, const char *const *expected,
                      size_t count);

pq_ast *pq_ast_new(pq_parser *parser, pq_ast_kind kind, pq_sql_span span, const char *text,
                   pq_ast *const *parts, size_t count);
pq_ast *pq_ast_append(pq_parser *parser, pq_ast *node, pq_ast *part);

/* The node for a name, number or string token, without its quotes and escapes. */
pq_ast *pq_ast_token(pq_parser *parser, pq_ast_kind kind, pq_sql_span span);

/* A node of two operands, or `left` with one more if it is the same already, so that a long chain
 * of ORs or UNIONs is no deeper than a short one. */
pq_ast *pq_ast_chain(pq_parser *parser, pq_ast_kind kind, const char *text, int option,
                     pq_ast *left, pq_ast *right);

/* A copy of the SQL in the span. */
const char *pq_parser_text(pq_parser *parser, pq_sql_span span);

#endif
