/* Messages that show the place in the SQL, and what is wrong with its syntax. */
#include <glib.h>

#include "base/suggest.h"
#include "plan/functions/characters.h"
#include "sql/grammar.h"
#include "vector/value_text.h"

enum {
    SHOWN_BYTES = 60, /* Of the line, on each side of the place. */
    LISTED_TOKENS = 4,
    TYPO_EDITS = 2
};

static size_t characters_between(const char *start, const char *end)
{
    size_t count = 0;
    for (; start < end; start++) count += !pq_continues_character((uint8_t)*start);
    return count;
}

void pq_sql_point_at(const char *sql, pq_sql_span span, pq_error *err)
{
    size_t line = 1;
    const char *line_start = sql;
    for (const char *at = sql; at < span.start; at++) {
        if (*at != '\n') continue;
        line++;
        line_start = at + 1;
    }
    const char *line_end = span.start + strcspn(span.start, "\r\n");
    const char *first = span.start - PQ_MIN(span.start - line_start, SHOWN_BYTES);
    const char *end = span.start + PQ_MIN(line_end - span.start, SHOWN_BYTES);
    while (first < span.start && pq_continues_character((uint8_t)*first)) first++;
    while (end > span.start && pq_continues_character((uint8_t)*end)) end--;

    char shown[2 * SHOWN_BYTES + 1] = {0};
    char marks[SHOWN_BYTES + 1] = {0};
    for (const char *at = first; at < end; at++)
        shown[at - first] = g_ascii_iscntrl(*at) ? ' ' : *at;
    memset(marks, '^', PQ_MAX(characters_between(span.start, PQ_MIN(span.end, end)), (size_t)1));
    const char *cut = first > line_start ? "..." : "";
    pq_error_prefix(err, "line %zu, column %zu", line,
                    characters_between(line_start, span.start) + 1);
    pq_error_append(err, "\n  %s%s%s\n  %*s%s", cut, shown, end < line_end ? "..." : "",
                    (int)(strlen(cut) + characters_between(first, span.start)), "", marks);
}

static pq_excerpt excerpt_of(pq_sql_span span)
{
    return pq_excerpt_of((pq_bytes){(const uint8_t *)span.start, (size_t)(span.end - span.start)});
}

static int token_at(pq_sql_span span)
{
    return span.start == span.end ? PQ_TOKEN_YYEOF : pq_sql_lex(span.start, &span);
}

/* SQL that other engines take, by its first tokens. An underscore is any token. */
static const struct {
    const char *tokens, *name;
} unsupported[] = {
    {"->", "a lambda or JSON path"},
    {"?", "a parameter"},
    {"CREATE TABLE", "CREATE TABLE (use a view, or -o)"},
    {"REPLACE TABLE", "CREATE TABLE (use a view, or -o)"},
    {"COPY", "COPY (use -o)"},
    {"FETCH", "FETCH FIRST (use LIMIT)"},
    {"SELECT TOP _", "TOP (use LIMIT)"},
    {"YEAR TO", "an interval with TO (write INTERVAL '1 year 2 months')"},
    {"DAY TO", "an interval with TO (write INTERVAL '1 day 2 hours')"},
    {"HOUR TO", "an interval with TO (write INTERVAL '1 hour 2 minutes')"},
    {"MINUTE TO", "an interval with TO (write INTERVAL '1 minute 2 seconds')"},
    {"LATERAL (", "a LATERAL subquery"},
    {"LATERAL _ (", "LATERAL without VIEW"},
    {"EXPLAIN COST", NULL},
    {"EXPLAIN CODEGEN", NULL},
    {"SHOW FUNCTIONS", NULL},
    {"FROM _ /", "a path without single quotes"},
    {"FROM /", "a path without single quotes"},
    {"GROUPS", "a GROUPS frame"},
    {"AT TIME", "AT TIME ZONE"},
    {"ALTER", NULL},
    {"ASOF", NULL},
    {"CACHE", NULL},
    {"CLUSTER BY", NULL},
    {"COLLATE", NULL},
    {"DELETE", NULL},
    {"DISTINCT ON", NULL},
    {"DISTRIBUTE BY", NULL},
    {"DROP TABLE", NULL},
    {"EXCLUDE", NULL},
    {"INSERT", NULL},
    {"MERGE", NULL},
    {"PIVOT", NULL},
    {"RECURSIVE", NULL},
    {"SET", NULL},
    {"SIMILAR", NULL},
    {"SORT BY", NULL},
    {"TABLESAMPLE", NULL},
    {"TRUNCATE", NULL},
    {"UNPIVOT", NULL},
    {"UPDATE", NULL},
    {"USE", NULL},
};

static bool begins_with(const char *sql, const char *tokens)
{
    pq_sql_span found = {sql, sql};
    pq_sql_span wanted = {tokens, tokens};
    while (pq_sql_lex(wanted.end, &wanted) != PQ_TOKEN_YYEOF) {
        size_t size = (size_t)(wanted.end - wanted.start);
        pq_sql_lex(found.end, &found);
        if (*wanted.start != '_' && (found.end != found.start + size ||
                                     g_ascii_strncasecmp(found.start, wanted.start, size) != 0))
            return false;
    }
    return true;
}

/* A first word may have passed for an alias or a function, so the tokens before count too. */
static bool reject_unsupported(pq_parser *parser, pq_sql_span span)
{
    for (size_t back = 0; back <= PQ_COUNT_OF(parser->previous); back++) {
        pq_sql_span first = back ? parser->previous[back - 1] : span;
        for (size_t i = 0; first.start != first.end && i < PQ_COUNT_OF(unsupported); i++) {
            if (!begins_with(first.start, unsupported[i].tokens)) continue;
            pq_parser_fail(parser, first, PQ_USAGE, "%s is not supported",
                           unsupported[i].name ? unsupported[i].name : unsupported[i].tokens);
            return true;
        }
    }
    return false;
}

/* A misspelt keyword is rejected itself, or passes for an alias and the next token is. */
static const char *keyword_meant(pq_sql_span span, const char *const *expected, size_t count)
{
    pq_excerpt word = excerpt_of(span);
    pq_suggestion suggestion = {.unknown = word.text};
    for (size_t i = 0; i < count; i++)
        if (g_ascii_isupper(*expected[i])) pq_suggestion_offer(&suggestion, expected[i]);
    bool is_near = suggestion.distance && suggestion.distance <= TYPO_EDITS &&
                   2 * suggestion.distance < strlen(word.text);
    return is_near ? suggestion.nearest : NULL;
}

void pq_parser_reject(pq_parser *parser, pq_sql_span span, const char *const *expected,
                      size_t count)
{
    int token = token_at(span);
    if (token == PQ_TOKEN_UNCLOSED) {
        pq_parser_fail(parser, span, PQ_USAGE, "this %s is never closed",
                       *span.start == '/' ? "comment" : "quote");
        return;
    }
    if (reject_unsupported(parser, span)) return;

    pq_error note = {0};
    const char *meant = token == PQ_TOKEN_NAME ? keyword_meant(span, expected, count) : NULL;
    if (!meant && token_at(parser->previous[0]) == PQ_TOKEN_NAME &&
        (meant = keyword_meant(parser->previous[0], expected, count)))
        span = parser->previous[0];
    if (meant) {
        pq_error_append(&note, "; did you mean %s?", meant);
    } else if (count <= LISTED_TOKENS) {
        for (size_t i = 0; i < count; i++)
            pq_error_append(&note, "%s%s", i ? " or " : "; expected ", expected[i]);
    }
    if (span.start == span.end)
        pq_parser_fail(parser, (pq_sql_span){parser->previous[0].end, parser->previous[0].end},
                       PQ_USAGE, "syntax error: the statement ends too soon%s", note.message);
    else
        pq_parser_fail(parser, span, PQ_USAGE, "syntax error at '%s'%s", excerpt_of(span).text,
                       note.message);
}
