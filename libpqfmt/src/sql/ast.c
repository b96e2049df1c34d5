/* Building syntax trees. */
#include <glib.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/limits.h"
#include "sql/grammar.h"
#include "sql/sql.h"

void pq_parser_fail(pq_parser *parser, pq_sql_span span, pq_status status, const char *format, ...)
{
    if (parser->status != PQ_OK) return;
    va_list arguments;
    va_start(arguments, format);
    (void)vsnprintf(parser->err->message, sizeof parser->err->message, format, arguments);
    va_end(arguments);
    parser->status = parser->err->code = status;
    pq_sql_point_at(parser->sql, span, parser->err);
}

/* NULL once anything has failed. */
static void *allocate(pq_parser *parser, size_t count, size_t size)
{
    if (parser->status != PQ_OK) return NULL;
    void *items = pq_arena_alloc(parser->arena, count, size, parser->err);
    if (!items) parser->status = PQ_NO_MEMORY;
    return items;
}

static pq_ast *spare(pq_parser *parser)
{
    static pq_ast *no_parts[1];
    parser->spare = (pq_ast){.text = "", .parts = no_parts};
    return &parser->spare;
}

static bool reserve(pq_parser *parser, pq_ast *node, size_t capacity)
{
    pq_ast **parts = allocate(parser, capacity, sizeof *parts);
    if (!parts) return false;
    for (size_t i = 0; i < node->count; i++) parts[i] = node->parts[i];
    node->parts = parts;
    node->capacity = capacity;
    return true;
}

pq_ast *pq_ast_append(pq_parser *parser, pq_ast *node, pq_ast *part)
{
    if (node->count == node->capacity && !reserve(parser, node, 2 * node->count + 1))
        return spare(parser);
    node->parts[node->count++] = part;
    if (!part) return node;
    node->depth = PQ_MAX(node->depth, part->depth + 1);
    if (node->depth > PQ_MAX_SQL_DEPTH)
        pq_parser_fail(parser, part->span, PQ_LIMIT, "the SQL nests more than %d deep",
                       PQ_MAX_SQL_DEPTH);
    return node;
}

pq_ast *pq_ast_new(pq_parser *parser, pq_ast_kind kind, pq_sql_span span, const char *text,
                   pq_ast *const *parts, size_t count)
{
    pq_ast *node = allocate(parser, 1, sizeof *node);
    if (!node) return spare(parser);
    *node = (pq_ast){.kind = kind, .span = span, .text = text};
    if (count && !reserve(parser, node, count)) return spare(parser);
    for (size_t i = 0; i < count; i++) pq_ast_append(parser, node, parts[i]);
    return node;
}

pq_ast *pq_ast_chain(pq_parser *parser, pq_ast_kind kind, const char *text, int option,
                     pq_ast *left, pq_ast *right)
{
    pq_sql_span span = {left->span.start, right->span.end};
    if (left->kind != kind || left->option != option || (text && strcmp(left->text, text) != 0))
        left = pq_ast_new(parser, kind, span, text, &left, 1);
    left->option = option;
    left->span = span;
    return pq_ast_append(parser, left, right);
}

const char *pq_parser_text(pq_parser *parser, pq_sql_span span)
{
    return pq_ast_token(parser, PQ_AST_NUMBER, span)->text;
}

/* The number that exactly `count` digits spell, or -1. */
static int64_t digits_at(const char *from, int count, int base)
{
    int64_t value = 0;
    for (int i = 0; i < count; i++) {
        int digit = g_ascii_xdigit_value(from[i]);
        if (digit < 0 || digit >= base) return -1;
        value = value * base + digit;
    }
    return value;
}

/* Spark's escapes. `*from` is just past the backslash. None is shorter than what it stands for. */
static char *unescape(const char **from, char *to)
{
    static const char letters[] = "0btnrZ";
    static const char meanings[] = "\0\b\t\n\r\x1A";
    char letter = **from;
    int digit_count = letter == 'u' ? 4 : letter == 'U' ? 8 : 3;
    const char *digits = *from + (digit_count > 3);
    int64_t code = digits_at(digits, digit_count, digit_count > 3 ? 16 : 8);
    const char *end = digits + digit_count;
    if (code >= 0xD800 && code < 0xDC00 && end[0] == '\\' && end[1] == 'u') {
        int64_t low = digits_at(end + 2, 4, 16) - 0xDC00;
        if (low >= 0 && low < 0x400) code = 0x10000 + ((code - 0xD800) << 10) + low;
        end += 6;
    }
    if (code >= 0 && g_unichar_validate((gunichar)code) && (digit_count > 3 || code < 0x80)) {
        *from = end;
        return to + g_unichar_to_utf8((gunichar)code, to);
    }
    (*from)++;
    const char *known = strchr(letters, letter);
    /* These two keep their backslash, for LIKE. */
    if (letter == '%' || letter == '_') *to++ = '\\';
    *to++ = known ? meanings[known - letters] : letter;
    return to;
}

pq_ast *pq_ast_token(pq_parser *parser, pq_ast_kind kind, pq_sql_span span)
{
    char *text = allocate(parser, (size_t)(span.end - span.start) + 1, 1);
    if (!text) return spare(parser);
    bool is_raw = kind == PQ_AST_STRING && *span.start != '\'';
    const char *from = span.start + is_raw;
    char quote = *from == '\'' || *from == '"' || *from == '`' ? *from++ : '\0';
    char *to = text;
    while (from < span.end - (quote != '\0')) {
        char next = *from++;
        if (next == '\\' && quote == '\'' && !is_raw) {
            to = unescape(&from, to);
        } else {
            *to++ = next;
            from += next == quote;
        }
    }
    *to = '\0';
    pq_ast *node = pq_ast_new(parser, kind, span, text, NULL, 0);
    node->text_size = (size_t)(to - text);
    return node;
}

pq_status pq_sql_parse(pq_arena *arena, const char *sql, const char **end, pq_ast **tree,
                       pq_error *err)
{
    pq_parser parser = {.arena = arena, .sql = sql, .err = err};
    pq_sql_span last;
    PQ_TRY(pq_parser_run(&parser, PQ_TOKEN_START_STATEMENT, &last));
    *end = last.end;
    *tree = parser.tree;
    return PQ_OK;
}

pq_status pq_sql_parse_expr(pq_arena *arena, const char *sql, pq_ast **tree, pq_error *err)
{
    pq_parser parser = {.arena = arena, .sql = sql, .err = err};
    pq_sql_span last;
    PQ_TRY(pq_parser_run(&parser, PQ_TOKEN_START_EXPR, &last));
    if (pq_sql_next_statement(last.end))
        pq_parser_fail(&parser, last, PQ_USAGE, "expected one condition, with nothing after it");
    *tree = parser.tree;
    return parser.status;
}

pq_status pq_ast_source(pq_arena *arena, const pq_ast *ast, const char **text, pq_error *err)
{
    pq_bytes source = {(const uint8_t *)ast->span.start, (size_t)(ast->span.end - ast->span.start)};
    PQ_TRY(pq_arena_copy(arena, source, &source, err));
    *text = (const char *)source.data;
    return PQ_OK;
}

const char *pq_sql_next_statement(const char *sql)
{
    pq_sql_span span;
    int token;
    while ((token = pq_sql_lex(sql, &span)) == PQ_TOKEN_SEMICOLON) sql = span.end;
    return token == PQ_TOKEN_YYEOF ? NULL : sql;
}

bool pq_sql_is_complete(const char *sql)
{
    pq_sql_span span = {sql, sql};
    bool is_complete = false;
    for (;;) {
        int token = pq_sql_lex(span.end, &span);
        if (token == PQ_TOKEN_YYEOF) return is_complete;
        if (token == PQ_TOKEN_UNCLOSED) return false;
        is_complete = token == PQ_TOKEN_SEMICOLON;
    }
}
