/* SQL's tokens. It only finds them: sql/ast.c takes quotes and escapes off. */
#include "sql/grammar.h"

#define TOKEN(kind) return span->end = (const char *)cursor, PQ_TOKEN_##kind

/* Comments nest. NULL if this one never ends. */
static const uint8_t *skip_comment(const uint8_t *cursor)
{
    for (size_t depth = 1; depth;) {
        bool opens = cursor[0] == '/' && cursor[1] == '*';
        bool closes = cursor[0] == '*' && cursor[1] == '/';
        if (!cursor[0]) return NULL;
        depth = depth + opens - closes;
        cursor += opens || closes ? 2 : 1;
    }
    return cursor;
}

int pq_sql_lex(const char *from, pq_sql_span *span)
{
    const uint8_t *cursor = (const uint8_t *)from;
    for (;;) {
        const uint8_t *marker;
        span->start = (const char *)cursor;
        /*!re2c
        re2c:define:YYCTYPE = uint8_t;
        re2c:define:YYCURSOR = cursor;
        re2c:define:YYMARKER = marker;
        re2c:yyfill:enable = 0;

        // Pasted text brings no-break spaces, and editors a byte order mark.
        space = [ \t\r\n\f\v] | "\xC2\xA0" | "\xEF\xBB\xBF";
        letter = [a-zA-Z_\x80-\x9F\xA0-\xC1\xC3-\xEE\xF0-\xFF] | "\xC2" [^\x00\xA0]
               | "\xEF" [^\x00\xBB] | "\xEF\xBB" [^\x00\xBF];
        digit = [0-9];
        number = (digit+ ("." digit*)? | "." digit+) ('e' [+-]? digit+)? ([ylsfdYLSFD] | 'bd')?;

        "\x00" { cursor--; TOKEN(YYEOF); }
        space+ | "--" [^\n\x00]* { continue; }
        "/*" {
            const uint8_t *after = skip_comment(cursor);
            if (!after) TOKEN(UNCLOSED);
            cursor = after;
            continue;
        }

        'all' { TOKEN(ALL); }
        'analyze' { TOKEN(ANALYZE); }
        'and' { TOKEN(AND); }
        'anti' { TOKEN(ANTI); }
        'any' | 'some' { TOKEN(ANY); }
        'as' { TOKEN(AS); }
        'asc' { TOKEN(ASC); }
        'between' { TOKEN(BETWEEN); }
        'both' { TOKEN(BOTH); }
        'by' { TOKEN(BY); }
        'case' { TOKEN(CASE); }
        'cast' { TOKEN(CAST); }
        'columns' { TOKEN(COLUMNS); }
        'compute' { TOKEN(COMPUTE); }
        'create' { TOKEN(CREATE); }
        'cross' { TOKEN(CROSS); }
        'cube' { TOKEN(CUBE); }
        'current' { TOKEN(CURRENT); }
        'desc' { TOKEN(DESC); }
        'describe' { TOKEN(DESCRIBE); }
        'distinct' { TOKEN(DISTINCT); }
        'div' { TOKEN(DIV); }
        'drop' { TOKEN(DROP); }
        'else' { TOKEN(ELSE); }
        'end' { TOKEN(END); }
        'escape' { TOKEN(ESCAPE); }
        'except' { TOKEN(EXCEPT); }
        'exists' { TOKEN(EXISTS); }
        'explain' { TOKEN(EXPLAIN); }
        'extended' { TOKEN(EXTENDED); }
        'extract' { TOKEN(EXTRACT); }
        'false' { TOKEN(FALSE); }
        'filter' { TOKEN(FILTER); }
        'first' { TOKEN(FIRST); }
        'following' { TOKEN(FOLLOWING); }
        'for' { TOKEN(FOR); }
        'formatted' { TOKEN(FORMATTED); }
        'from' { TOKEN(FROM); }
        'full' { TOKEN(FULL); }
        'group' { TOKEN(GROUP); }
        'grouping' { TOKEN(GROUPING); }
        'having' { TOKEN(HAVING); }
        'if' { TOKEN(IF); }
        'ignore' { TOKEN(IGNORE); }
        'ilike' { TOKEN(ILIKE); }
        'in' { TOKEN(IN); }
        'inner' { TOKEN(INNER); }
        'intersect' { TOKEN(INTERSECT); }
        'interval' { TOKEN(INTERVAL); }
        'is' { TOKEN(IS); }
        'join' { TOKEN(JOIN); }
        'last' { TOKEN(LAST); }
        'lateral' { TOKEN(LATERAL); }
        'leading' { TOKEN(LEADING); }
        'left' { TOKEN(LEFT); }
        'like' { TOKEN(LIKE); }
        'limit' { TOKEN(LIMIT); }
        'minus' { TOKEN(SUBTRACT); }
        'natural' { TOKEN(NATURAL); }
        'not' { TOKEN(NOT); }
        'null' { TOKEN(NULL); }
        'nulls' { TOKEN(NULLS); }
        'offset' { TOKEN(OFFSET); }
        'on' { TOKEN(ON); }
        'or' { TOKEN(OR); }
        'order' { TOKEN(ORDER); }
        'outer' { TOKEN(OUTER); }
        'over' { TOKEN(OVER); }
        'partition' { TOKEN(PARTITION); }
        'position' { TOKEN(POSITION); }
        'preceding' { TOKEN(PRECEDING); }
        'qualify' { TOKEN(QUALIFY); }
        'query' { TOKEN(QUERY); }
        'range' { TOKEN(RANGE); }
        'replace' { TOKEN(REPLACE); }
        'respect' { TOKEN(RESPECT); }
        'right' { TOKEN(RIGHT); }
        'rlike' | 'regexp' { TOKEN(RLIKE); }
        'rollup' { TOKEN(ROLLUP); }
        'row' { TOKEN(ROW); }
        'rows' { TOKEN(ROWS); }
        'select' { TOKEN(SELECT); }
        'semi' { TOKEN(SEMI); }
        'sets' { TOKEN(SETS); }
        'show' { TOKEN(SHOW); }
        'statistics' { TOKEN(STATISTICS); }
        'substring' | 'substr' { TOKEN(SUBSTRING); }
        'table' { TOKEN(TABLE); }
        'tables' { TOKEN(TABLES); }
        'temporary' | 'temp' { TOKEN(TEMPORARY); }
        'then' { TOKEN(THEN); }
        'trailing' { TOKEN(TRAILING); }
        'trim' { TOKEN(TRIM); }
        'true' { TOKEN(TRUE); }
        'try_cast' { TOKEN(TRY_CAST); }
        'unbounded' { TOKEN(UNBOUNDED); }
        'union' { TOKEN(UNION); }
        'unknown' { TOKEN(UNKNOWN); }
        'using' { TOKEN(USING); }
        'values' { TOKEN(VALUES); }
        'view' { TOKEN(VIEW); }
        'when' { TOKEN(WHEN); }
        'where' { TOKEN(WHERE); }
        'window' { TOKEN(WINDOW); }
        'within' { TOKEN(WITHIN); }
        'with' { TOKEN(WITH); }
        ('year' | 'quarter' | 'month' | 'week' | 'day' | 'hour' | 'minute' | 'second'
         | 'millisecond' | 'microsecond') 's'? { TOKEN(UNIT); }

        number { TOKEN(NUMBER); }
        digit* letter (letter | digit)* { TOKEN(NAME); }
        ["] ([^"\x00] | ["]["])* ["] | "`" ([^`\x00] | "``")* "`" { TOKEN(NAME); }
        "'" ([^'\\\x00] | "\\" [^\x00] | "''")* "'" | 'r' "'" [^'\x00]* "'" { TOKEN(STRING); }
        ['"`] { TOKEN(UNCLOSED); }

        ";" { TOKEN(SEMICOLON); }
        "," { TOKEN(COMMA); }
        "." { TOKEN(DOT); }
        ":" { TOKEN(COLON); }
        "::" { TOKEN(COLONS); }
        "(" { TOKEN(OPEN); }
        ")" { TOKEN(CLOSE); }
        "[" { TOKEN(OPEN_BRACKET); }
        "]" { TOKEN(CLOSE_BRACKET); }
        "=" | "==" { TOKEN(EQ); }
        "<>" | "!=" { TOKEN(NE); }
        "<" { TOKEN(LT); }
        "<=" { TOKEN(LE); }
        ">" { TOKEN(GT); }
        ">=" { TOKEN(GE); }
        "<=>" { TOKEN(NULL_SAFE_EQ); }
        "+" { TOKEN(PLUS); }
        "-" { TOKEN(MINUS); }
        "*" { TOKEN(STAR); }
        "/" { TOKEN(SLASH); }
        "%" { TOKEN(PERCENT); }
        "||" { TOKEN(BARS); }
        "|" { TOKEN(BAR); }
        "&" { TOKEN(AMPERSAND); }
        "^" { TOKEN(CARET); }
        "~" { TOKEN(TILDE); }
        "<<" { TOKEN(SHIFT_LEFT); }
        ">>" { TOKEN(SHIFT_RIGHT); }
        "!" { TOKEN(NOT); }
        "->" { TOKEN(STRAY); }
        * { TOKEN(STRAY); }
        */
    }
}
