/* Messages that show the place in the SQL, and what is wrong with its syntax. */
#include <glib.h>

#include "base/suggest.h"
#include "sql/grammar.h"
#include "vector/value_text.h"

enum {
    SHOWN_BYTES = 60, /* Of the line, on each side of the place. */
    LISTED_TOKENS = 4,
    TYPO_EDITS = 2
};

static bool continues_character(char byte)
{
    return ((uint8_t)byte & 0xC0) == 0x80;
}

static size_t characters_between(const char *start, const char *end)
{
    size_t count = 0;
    for (; start < end; start++) count += !continues_character(*start);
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
    while (first < span.start && continues_character(*first)) first++;
    while (end > span.start && continues_character(*end)) end--;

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

/* SQL that other engines take, by the word that begins it. */
static const char *unsupported_feature(pq_sql_span span)
{
    static const char *const features[] = {
        "-> (a lambda or JSON path)",
        "? (a parameter)",
        "ALTER",
        "ANY (use IN or EXISTS)",
        "ASOF JOIN",
        "CACHE",
        "CLUSTER BY",
        "COLLATE",
        "COPY (use -o)",
        "DELETE",
        "DISTRIBUTE BY",
        "FETCH FIRST (use LIMIT)",
        "GROUPS in a window frame",
        "EXCLUDE",
        "INSERT",
        "LATERAL",
        "MERGE",
        "MINUS (use EXCEPT)",
        "PIVOT",
        "RECURSIVE",
        "SET",
        "SIMILAR TO",
        "SOME (use IN or EXISTS)",
        "SORT BY",
        "TABLESAMPLE",
        "TOP (use LIMIT)",
        "TRUNCATE",
        "UNNEST",
        "UNPIVOT",
        "UPDATE",
        "USE",
        "WITHIN GROUP",
    };
    size_t size = (size_t)(span.end - span.start);
    for (size_t i = 0; size && i < PQ_COUNT_OF(features); i++)
        if (strcspn(features[i], " ") == size &&
            g_ascii_strncasecmp(features[i], span.start, size) == 0)
            return features[i];
    return NULL;
}

/* Such a word may have passed for an alias or a function, so the tokens before count too. */
static bool reject_unsupported(pq_parser *parser, pq_sql_span span)
{
    const pq_sql_span *previous = parser->previous;
    const pq_sql_span suspects[] = {span, previous[0], previous[1], previous[2]};
    const char *feature = NULL;
    int before = token_at(previous[0]);
    if (token_at(span) == PQ_TOKEN_TABLE &&
        (before == PQ_TOKEN_CREATE || before == PQ_TOKEN_DROP || before == PQ_TOKEN_REPLACE))
        feature = "creating or dropping a table (use a view, or -o)";
    if (token_at(span) == PQ_TOKEN_SELECT && token_at(previous[1]) == PQ_TOKEN_ALL)
        feature = "ALL before a subquery (use NOT EXISTS)";
    for (size_t i = 0; !feature && i < PQ_COUNT_OF(suspects); i++) {
        span = suspects[i];
        feature = unsupported_feature(span);
    }
    if (feature) pq_parser_fail(parser, span, PQ_USAGE, "%s is not supported", feature);
    return feature != NULL;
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
