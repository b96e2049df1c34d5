/* Spark SQL's queries, and the few statements beside them.
 *
 * Few words are reserved. The grammar treats the other keywords as if they were, and the driver at
 * the end of this file turns one into a name wherever the grammar has no use for it. */
%require "3.7"
%expect 0
%locations
%define api.prefix {pq_grammar_}
%define api.pure full
%define api.push-pull push
%define api.token.raw
%define api.token.prefix {PQ_TOKEN_}
%define api.location.type {pq_sql_span}
%define parse.error custom
%define parse.lac full
%parse-param {pq_parser *parser}

%code requires {
#include "sql/parser.h"
}

%code {
#include "base/limits.h"
#include "sql/sql.h"

#define YYMAXDEPTH (8 * PQ_MAX_SQL_DEPTH)
#define YYLLOC_DEFAULT(span, parts, count)                                                         \
    ((span) = (pq_sql_span){(count) ? YYRHSLOC(parts, 1).start : YYRHSLOC(parts, 0).end,           \
                            YYRHSLOC(parts, count).end})

#define PARTS(...) (pq_ast *[]){__VA_ARGS__}, PQ_COUNT_OF(((pq_ast *[]){__VA_ARGS__}))
#define LEAF(kind, span, text) pq_ast_new(parser, PQ_AST_##kind, span, text, NULL, 0)
#define NODE(kind, span, text, ...) pq_ast_new(parser, PQ_AST_##kind, span, text, PARTS(__VA_ARGS__))
#define OPERATOR(span, name, ...) NODE(OPERATOR, span, name, __VA_ARGS__)
#define LIST(span, ...) NODE(LIST, span, NULL, __VA_ARGS__)
#define APPEND(list, part) pq_ast_append(parser, list, part)
#define EXTEND(span, list, part) recast(APPEND(list, part), PQ_AST_LIST, span, NULL)
#define CHAIN(kind, text, option, a, b) pq_ast_chain(parser, PQ_AST_##kind, text, option, a, b)

static pq_ast *with_option(pq_ast *node, int option)
{
    node->option = option;
    return node;
}

static pq_ast *recast(pq_ast *node, pq_ast_kind kind, pq_sql_span span, const char *text)
{
    node->kind = kind;
    node->span = span;
    node->text = text;
    return node;
}

static pq_ast *negated_if(pq_parser *parser, int negated, pq_ast *node)
{
    return negated ? OPERATOR(node->span, "not", node) : node;
}

static pq_ast *prefixed(pq_parser *parser, pq_ast *node, pq_ast *list)
{
    for (size_t i = 0; i < list->count; i++) node = APPEND(node, list->parts[i]);
    return node;
}

static pq_ast *aliased(pq_parser *parser, pq_ast *table, pq_ast *alias)
{
    return alias ? NODE(ALIAS, alias->span, alias->text, table, alias->parts[0]) : table;
}

static pq_ast *as_string(pq_ast *name)
{
    return recast(name, PQ_AST_STRING, name->span, name->text);
}

/* x < ALL (query) is NOT x >= ANY (query). */
static pq_ast *quantified(pq_parser *parser, pq_sql_span span, pq_ast *value, const char *comparison,
                          int is_all, pq_ast *query)
{
    static const char *const opposites[] = {"=", "<>", "<", ">=", ">", "<="};
    size_t at = 0;
    while (strcmp(opposites[at], comparison) != 0) at++;
    return negated_if(parser, is_all, NODE(IN_QUERY, span, opposites[at ^ is_all], query, value));
}

/* x LIKE ANY (a, b) is x LIKE a OR x LIKE b. */
static pq_ast *like_each(pq_parser *parser, pq_sql_span span, pq_ast *value, int negated,
                         const char *like, int is_all, pq_ast *patterns)
{
    pq_ast *all = LEAF(OPERATOR, span, is_all ? "and" : "or");
    for (size_t i = 0; i < patterns->count; i++)
        all = APPEND(all, negated_if(parser, negated, OPERATOR(span, like, value, patterns->parts[i])));
    return all;
}

static pq_ast *select_all(pq_parser *parser, pq_ast *table)
{
    pq_sql_span span = table->span;
    return NODE(SELECT, span, NULL, LIST(span, NODE(STAR, span, NULL, NULL, NULL)), LIST(span, table),
                NULL, NULL, NULL, NULL, NULL);
}

/* percentile_cont(f) WITHIN GROUP (ORDER BY x) is percentile(x, f). */
static pq_ast *ordered_call(pq_parser *parser, pq_ast *call)
{
    if (parser->status != PQ_OK || !pq_names_match(call->text, "percentile_cont")) return call;
    pq_ast *args = call->parts[0], *order = call->parts[3];
    if (args->count != 1 || order->count != 1 || !order->parts[0]->parts[0]) {
        pq_parser_fail(parser, call->span, PQ_USAGE, "percentile_cont takes a fraction and one key");
        return call;
    }
    pq_ast *fraction = args->parts[0];
    if (order->parts[0]->option & PQ_AST_DESCENDING) {
        pq_ast *one = LEAF(NUMBER, fraction->span, "1");
        one->text_size = 1;
        fraction = OPERATOR(fraction->span, "-", one, fraction);
    }
    args = LIST(args->span, order->parts[0]->parts[0], fraction);
    return with_option(
        NODE(CALL, call->span, "percentile", args, call->parts[1], call->parts[2], NULL), call->option);
}

/* Syntax errors go to yyreport_syntax_error, so this one is a full stack. */
static void yyerror(const pq_sql_span *span, pq_parser *parser, const char *message)
{
    (void)message;
    pq_parser_fail(parser, *span, PQ_LIMIT, "the SQL nests more than %d deep", PQ_MAX_SQL_DEPTH);
}
}

%union {
    pq_ast *node;
    int option;
    const char *text;
}

%token YYEOF 0 "the end"
%token START_STATEMENT START_EXPR STRAY UNCLOSED SEMICOLON NOT_INFIX "NOT " EVERY "ALL "
%token <node> NAME "a name" NUMBER "a number" STRING "a string"
%token COMMA "," DOT "." COLON ":" COLONS "::" OPEN "(" CLOSE ")" OPEN_BRACKET "[" CLOSE_BRACKET "]"
       EQ "=" NE "<>" LT "<" LE "<=" GT ">" GE ">=" NULL_SAFE_EQ "<=>" PLUS "+" MINUS "-" STAR "*"
       SLASH "/" PERCENT "%" BARS "||" BAR "|" AMPERSAND "&" CARET "^" TILDE "~" SHIFT_LEFT "<<"
       SHIFT_RIGHT ">>"
/* The driver relies on the order of the keywords. These are reserved, */
%token SELECT FROM WHERE GROUP HAVING ORDER BY AS ON USING JOIN INNER CROSS UNION INTERSECT EXCEPT
       AND OR NOT IN IS BETWEEN LIKE CASE WHEN THEN ELSE NULL TRUE FALSE DISTINCT WITH
/* these are keywords only before a parenthesis, */
%token CAST TRY_CAST EXTRACT POSITION SUBSTRING TRIM FILTER
/* and these wherever they fit. */
%token ALL ANALYZE ANTI ANY ASC BOTH COLUMNS COMPUTE CREATE CUBE CURRENT DESC DESCRIBE DIV DROP END
       ESCAPE EXISTS EXPLAIN EXTENDED FIRST FOLLOWING FOR FORMATTED FULL GROUPING IF IGNORE ILIKE
       INTERVAL LAST LATERAL LEADING LEFT LIMIT NATURAL NULLS OFFSET OUTER OVER PARTITION PRECEDING QUALIFY
       QUERY RANGE REPLACE RESPECT RIGHT RLIKE ROLLUP ROW ROWS SEMI SETS SHOW STATISTICS TABLE TABLES
       TEMPORARY TRAILING UNBOUNDED UNKNOWN VALUES VIEW WINDOW WITHIN SUBTRACT "MINUS"
%token <node> UNIT "a unit of time"

%type <node> statement described analyzed_columns query bare_query paren_query ordered_query body
             simple_query named_queries named_query select items item star from where group having
             windows named_windows named_window qualify grouping_elements grouping_element
             order orderings ordering limit values tables table join table_primary plain_table
             alias column_names names join_condition expr value primary call arguments exprs
             filter over window partition frame bound operand whens else interval amount
             lateral_views lateral_view view_columns argument argument_list path
%type <option> explain_mode or_replace if_not_exists if_exists quantifier join_kind direction
               nulls not infix_not null_treatment frame_unit cast every outer
%type <text> like truth trim_side comparison

%precedence LOWEST
%precedence ","
%left UNION EXCEPT SUBTRACT
%left INTERSECT
%left OR
%left AND
%precedence NOT
%precedence IS
%left "=" "<>" "<" "<=" ">" ">=" "<=>"
%left "|"
%left "^"
%left "&"
%left "<<" ">>"
%left "+" "-" "||"
%left "*" "/" "%" DIV
%precedence UNARY
%precedence ")" IGNORE RESPECT

%%

input: START_STATEMENT statement { parser->tree = $2; }
     | START_STATEMENT
     | START_EXPR expr { parser->tree = $2; };

statement:
    query
  | EXPLAIN explain_mode query { $$ = with_option(NODE(EXPLAIN, @$, NULL, $3), $2); }
  | describe described { $$ = NODE(DESCRIBE, @$, NULL, $2); }
  | SHOW TABLES { $$ = LEAF(SHOW_TABLES, @$, NULL); }
  | CREATE or_replace temporary VIEW if_not_exists NAME column_names AS query
      { $9->span = @9; $$ = with_option(NODE(CREATE_VIEW, @6, $6->text, $9, $7), $2 | $5); }
  | CREATE or_replace temporary VIEW if_not_exists NAME column_names USING NAME NAME "(" NAME path ")"
      {
          if (!pq_names_match($10->text, "options") || !pq_names_match($12->text, "path"))
              pq_parser_fail(parser, @10, PQ_USAGE, "expected OPTIONS (path '...')");
          $$ = with_option(NODE(CREATE_VIEW, @6, $6->text, $13, $7), $2 | $5);
      }
  | SHOW COLUMNS from_or_in plain_table { $$ = NODE(DESCRIBE, @$, NULL, $4); }
  | DROP VIEW if_exists NAME { $$ = with_option(LEAF(DROP_VIEW, @4, $4->text), $3); }
  | ANALYZE TABLE plain_table COMPUTE STATISTICS analyzed_columns
      { $$ = NODE(ANALYZE, @$, NULL, $3, $6); };

explain_mode: %empty { $$ = PQ_EXPLAIN_SIMPLE; }
            | EXTENDED { $$ = PQ_EXPLAIN_EXTENDED; }
            | FORMATTED { $$ = PQ_EXPLAIN_FORMATTED; }
            | ANALYZE { $$ = PQ_EXPLAIN_ANALYZE; };
describe: DESCRIBE | DESC;
described: plain_table
         | EXTENDED plain_table { $$ = $2; }
         | query
         | QUERY query { $$ = $2; };
from_or_in: FROM | IN;
path: STRING { $$ = recast($1, PQ_AST_PATH, @$, $1->text); }
    | NAME { $$ = recast($1, PQ_AST_PATH, @$, $1->text); }
    | "=" path { $$ = $2; };
or_replace: %empty { $$ = 0; } | OR REPLACE { $$ = PQ_AST_OR_REPLACE; };
temporary: %empty | TEMPORARY;
if_not_exists: %empty { $$ = 0; } | IF NOT EXISTS { $$ = PQ_AST_CONDITIONAL; };
if_exists: %empty { $$ = 0; } | IF EXISTS { $$ = PQ_AST_CONDITIONAL; };
analyzed_columns: %empty { $$ = NULL; }
                | FOR ALL COLUMNS { $$ = NULL; }
                | FOR COLUMNS names { $$ = $3; };

/* Queries. Parentheses around one belong to it, and not to an expression or a join around it. */

query: bare_query | paren_query;
paren_query: "(" bare_query ")" { $$ = $2; } | "(" paren_query ")" { $$ = $2; };
bare_query: simple_query
          | ordered_query
          | WITH named_queries body { $$ = NODE(WITH, @$, NULL, $2, $3); }
          | WITH named_queries ordered_query { $$ = NODE(WITH, @$, NULL, $2, $3); };
ordered_query:
    body ORDER BY orderings { $$ = NODE(QUERY, @$, NULL, $1, $4, NULL, NULL); }
  | body order LIMIT limit { $$ = NODE(QUERY, @$, NULL, $1, $2, $4, NULL); }
  | body order OFFSET value { $$ = NODE(QUERY, @$, NULL, $1, $2, NULL, $4); }
  | body order LIMIT limit OFFSET value { $$ = NODE(QUERY, @$, NULL, $1, $2, $4, $6); }
  | body order OFFSET value LIMIT limit { $$ = NODE(QUERY, @$, NULL, $1, $2, $6, $4); };
limit: value | ALL { $$ = NULL; };
body: simple_query | paren_query;
simple_query:
    select
  | values
  | TABLE plain_table { $$ = select_all(parser, $2); }
  | body UNION quantifier body { $$ = CHAIN(UNION, NULL, $3 & PQ_AST_ALL, $1, $4); }
  | body INTERSECT quantifier body { $$ = CHAIN(INTERSECT, NULL, $3 & PQ_AST_ALL, $1, $4); }
  | body EXCEPT quantifier body { $$ = CHAIN(EXCEPT, NULL, $3 & PQ_AST_ALL, $1, $4); }
  | body SUBTRACT quantifier body { $$ = CHAIN(EXCEPT, NULL, $3 & PQ_AST_ALL, $1, $4); };
quantifier: %empty { $$ = 0; } | ALL { $$ = PQ_AST_ALL; } | DISTINCT { $$ = PQ_AST_DISTINCT; };

named_queries: named_query { $$ = LIST(@$, $1); }
             | named_queries "," named_query { $$ = EXTEND(@$, $1, $3); };
named_query: NAME column_names AS paren_query { $$ = NODE(ALIAS, @1, $1->text, $4, $2); };

select: SELECT quantifier items from where group having windows qualify
      { $$ = with_option(NODE(SELECT, @$, NULL, $3, $4, $5, $6, $7, $8, $9), $2); };
items: item { $$ = LIST(@$, $1); } | items "," item { $$ = EXTEND(@$, $1, $3); };
item: expr
    | expr NAME { $$ = NODE(ALIAS, @2, $2->text, $1, NULL); }
    | expr AS NAME { $$ = NODE(ALIAS, @3, $3->text, $1, NULL); }
    | star %prec LOWEST { $$ = NODE(STAR, @$, NULL, $1, NULL); }
    | star EXCEPT "(" names ")" { $$ = NODE(STAR, @$, NULL, $1, $4); };
star: "*" { $$ = NULL; } | primary "." "*";
from: %empty { $$ = NULL; } | FROM lateral_views { $$ = $2; };
where: %empty { $$ = NULL; } | WHERE expr { $$ = $2; };
having: %empty { $$ = NULL; } | HAVING expr { $$ = $2; };
qualify: %empty { $$ = NULL; } | QUALIFY expr { $$ = $2; };

group: %empty { $$ = NULL; }
     | GROUP BY ALL { $$ = LEAF(LIST, @$, NULL); }
     | GROUP BY grouping_elements { $$ = $3; }
     | GROUP BY grouping_elements GROUPING SETS "(" grouping_elements ")"
         { $$ = with_option(EXTEND(@$, $3, recast($7, PQ_AST_GROUPING_SETS, @7, NULL)), true); }
     | GROUP BY grouping_elements WITH ROLLUP { $$ = LIST(@3, recast($3, PQ_AST_ROLLUP, @3, NULL)); }
     | GROUP BY grouping_elements WITH CUBE { $$ = LIST(@3, recast($3, PQ_AST_CUBE, @3, NULL)); };
grouping_elements: grouping_element { $$ = LIST(@$, $1); }
                 | grouping_elements "," grouping_element { $$ = EXTEND(@$, $1, $3); };
grouping_element:
    expr
  | "(" ")" { $$ = LEAF(ROW, @$, NULL); }
  | ROLLUP "(" exprs ")" { $$ = recast($3, PQ_AST_ROLLUP, @$, NULL); }
  | CUBE "(" exprs ")" { $$ = recast($3, PQ_AST_CUBE, @$, NULL); }
  | GROUPING SETS "(" grouping_elements ")" { $$ = recast($4, PQ_AST_GROUPING_SETS, @$, NULL); };

order: %empty { $$ = NULL; } | ORDER BY orderings { $$ = $3; };
orderings: ordering { $$ = LIST(@$, $1); } | orderings "," ordering { $$ = EXTEND(@$, $1, $3); };
ordering: expr direction nulls { $$ = with_option(NODE(ORDERING, @1, NULL, $1), $2 | $3); }
        | ALL direction nulls { $$ = with_option(NODE(ORDERING, @1, NULL, NULL), $2 | $3); };
direction: %empty { $$ = 0; } | ASC { $$ = 0; } | DESC { $$ = PQ_AST_DESCENDING; };
nulls: %empty { $$ = 0; }
     | NULLS FIRST { $$ = PQ_AST_NULLS_FIRST; }
     | NULLS LAST { $$ = PQ_AST_NULLS_LAST; };

/* Tables. */

values: VALUES exprs alias { $$ = aliased(parser, recast($2, PQ_AST_VALUES, @2, NULL), $3); };
tables: table { $$ = LIST(@$, $1); } | tables "," table { $$ = EXTEND(@$, $1, $3); };
lateral_views: tables | lateral_views lateral_view { $$ = EXTEND(@$, $1, $2); };
lateral_view:
    LATERAL VIEW outer plain_table view_columns
      { $$ = with_option(NODE(LATERAL_VIEW, @$, NULL, $4, $5), $3); }
  | LATERAL VIEW outer plain_table NAME view_columns
      { $$ = with_option(NODE(LATERAL_VIEW, @$, $5->text, $4, $6), $3); }
  | LATERAL VIEW outer plain_table NAME names
      { $$ = with_option(NODE(LATERAL_VIEW, @$, $5->text, $4, $6), $3); };
view_columns: %empty { $$ = NULL; } | AS names { $$ = $2; };
table: table_primary | join;
join: table join_kind JOIN table_primary join_condition
      {
          bool is_using = $5 && $5->kind == PQ_AST_LIST;
          $$ = NODE(JOIN, @3, NULL, $1, $4, is_using ? NULL : $5, is_using ? $5 : NULL);
          $$->option = $2;
      }
    | table NATURAL join_kind JOIN table_primary
      { $$ = with_option(NODE(JOIN, @4, NULL, $1, $5, NULL, LEAF(LIST, @2, NULL)), $3); };
join_kind: %empty { $$ = PQ_JOIN_INNER; }
         | INNER { $$ = PQ_JOIN_INNER; }
         | CROSS { $$ = PQ_JOIN_INNER; }
         | LEFT outer { $$ = PQ_JOIN_LEFT; }
         | RIGHT outer { $$ = PQ_JOIN_RIGHT; }
         | FULL outer { $$ = PQ_JOIN_FULL; }
         | left SEMI { $$ = PQ_JOIN_SEMI; }
         | left ANTI { $$ = PQ_JOIN_ANTI; };
outer: %empty { $$ = false; } | OUTER { $$ = true; };
left: %empty | LEFT;
join_condition: %empty { $$ = NULL; } | ON expr { $$ = $2; } | USING "(" names ")" { $$ = $3; };
table_primary: plain_table alias { $$ = aliased(parser, $1, $2); }
             | paren_query alias { $$ = aliased(parser, $1, $2); }
             | "(" join ")" alias { $$ = aliased(parser, $2, $4); }
             | values;
plain_table: NAME { $$ = recast($1, PQ_AST_TABLE, @$, $1->text); }
           | STRING { $$ = recast($1, PQ_AST_PATH, @$, $1->text); }
           | NAME "." NAME { $$ = NODE(TABLE_CALL, @$, $1->text, as_string($3)); }
           | NAME "(" exprs ")" { $$ = recast($3, PQ_AST_TABLE_CALL, @$, $1->text); };
alias: %empty %prec LOWEST { $$ = NULL; }
     | NAME column_names { $$ = APPEND($1, $2); }
     | AS NAME column_names { $$ = APPEND($2, $3); };
column_names: %empty { $$ = NULL; } | "(" names ")" { $$ = $2; $$->span = @2; };
names: NAME { $$ = LIST(@$, $1); } | names "," NAME { $$ = EXTEND(@$, $1, $3); };

/* Expressions: logic over predicates over values. */

exprs: expr { $$ = LIST(@$, $1); } | exprs "," expr { $$ = EXTEND(@$, $1, $3); };
expr:
    value
  | expr OR expr { $$ = CHAIN(OPERATOR, "or", 0, $1, $3); }
  | expr AND expr { $$ = CHAIN(OPERATOR, "and", 0, $1, $3); }
  | NOT expr { $$ = OPERATOR(@$, "not", $2); }
  | expr IS not truth { $$ = negated_if(parser, $3, OPERATOR(@$, $4, $1)); }
  | expr IS not NULL { $$ = OPERATOR(@$, $3 ? "isnotnull" : "isnull", $1); }
  | expr IS not DISTINCT FROM value { $$ = negated_if(parser, !$3, OPERATOR(@$, "<=>", $1, $6)); }
  | value infix_not BETWEEN value AND value
      { $$ = negated_if(parser, $2, OPERATOR(@$, "between", $1, $4, $6)); }
  | value infix_not IN "(" exprs ")"
      { $$ = negated_if(parser, $2, prefixed(parser, OPERATOR(@$, "in", $1), $5)); }
  | value infix_not IN paren_query { $$ = negated_if(parser, $2, NODE(IN_QUERY, @$, "=", $4, $1)); }
  | value comparison every paren_query { $$ = quantified(parser, @$, $1, $2, $3, $4); }
  | value infix_not like every "(" exprs ")" { $$ = like_each(parser, @$, $1, $2, $3, $4, $6); }
  | value infix_not like value { $$ = negated_if(parser, $2, OPERATOR(@$, $3, $1, $4)); }
  | value infix_not like value ESCAPE STRING
      { $$ = negated_if(parser, $2, OPERATOR(@$, $3, $1, $4, $6)); };
every: ANY { $$ = false; } | EVERY { $$ = true; };
comparison: "=" { $$ = "="; } | "<>" { $$ = "<>"; } | "<" { $$ = "<"; } | "<=" { $$ = "<="; }
          | ">" { $$ = ">"; } | ">=" { $$ = ">="; };
infix_not: %empty { $$ = 0; } | NOT_INFIX { $$ = 1; };
not: %empty { $$ = 0; } | NOT { $$ = 1; };
truth: TRUE { $$ = "istrue"; } | FALSE { $$ = "isfalse"; } | UNKNOWN { $$ = "isnull"; };
like: LIKE { $$ = "like"; } | ILIKE { $$ = "ilike"; } | RLIKE { $$ = "rlike"; };

value:
    primary
  | value "=" value { $$ = OPERATOR(@$, "=", $1, $3); }
  | value "<>" value { $$ = OPERATOR(@$, "<>", $1, $3); }
  | value "<" value { $$ = OPERATOR(@$, "<", $1, $3); }
  | value "<=" value { $$ = OPERATOR(@$, "<=", $1, $3); }
  | value ">" value { $$ = OPERATOR(@$, ">", $1, $3); }
  | value ">=" value { $$ = OPERATOR(@$, ">=", $1, $3); }
  | value "<=>" value { $$ = OPERATOR(@$, "<=>", $1, $3); }
  | value "|" value { $$ = OPERATOR(@$, "|", $1, $3); }
  | value "^" value { $$ = OPERATOR(@$, "^", $1, $3); }
  | value "&" value { $$ = OPERATOR(@$, "&", $1, $3); }
  | value "<<" value { $$ = OPERATOR(@$, "<<", $1, $3); }
  | value ">>" value { $$ = OPERATOR(@$, ">>", $1, $3); }
  | value "+" value { $$ = OPERATOR(@$, "+", $1, $3); }
  | value "-" value { $$ = OPERATOR(@$, "-", $1, $3); }
  | value "||" value { $$ = OPERATOR(@$, "||", $1, $3); }
  | value "*" value { $$ = OPERATOR(@$, "*", $1, $3); }
  | value "/" value { $$ = OPERATOR(@$, "/", $1, $3); }
  | value "%" value { $$ = OPERATOR(@$, "%", $1, $3); }
  | value DIV value { $$ = OPERATOR(@$, "div", $1, $3); }
  | "-" value %prec UNARY
      {
          /* The least integer has no positive twin. */
          bool is_number = $2->kind == PQ_AST_NUMBER && $2->span.start == @1.end && *@1.end != '(';
          $$ = is_number ? pq_ast_token(parser, PQ_AST_NUMBER, @$) : OPERATOR(@$, "-", $2);
      }
  | "+" value %prec UNARY { $$ = OPERATOR(@$, "+", $2); }
  | "~" value %prec UNARY { $$ = OPERATOR(@$, "~", $2); };

primary:
    NAME
  | NUMBER
  | STRING
  | NAME STRING { $$ = NODE(TYPED, @$, $1->text, $2); }
  | NULL { $$ = LEAF(NULL, @$, NULL); }
  | TRUE { $$ = with_option(LEAF(BOOLEAN, @$, NULL), true); }
  | FALSE { $$ = with_option(LEAF(BOOLEAN, @$, NULL), false); }
  | interval
  | INTERVAL STRING { $$ = OPERATOR(@$, "interval", $2); }
  | call
  | primary "." NAME { $$ = NODE(DOT, @$, $3->text, $1); }
  | primary "[" expr "]" { $$ = OPERATOR(@$, "[]", $1, $3); }
  | primary "::" short_type { $$ = NODE(CAST, @$, pq_parser_text(parser, @3), $1); }
  | "(" expr ")" { $$ = $2; $$->span = @$; }
  | "(" expr "," exprs ")" { $$ = prefixed(parser, NODE(ROW, @$, NULL, $2), $4); }
  | paren_query %prec UNARY { $$ = NODE(SUBQUERY, @$, NULL, $1); }
  | EXISTS paren_query { $$ = NODE(EXISTS, @$, NULL, $2); }
  | CASE operand whens else END { $$ = NODE(CASE, @$, NULL, $2, $3, $4); }
  | cast "(" expr AS type ")"
      { $$ = with_option(NODE(CAST, @$, pq_parser_text(parser, @5), $3), $1); }
  | EXTRACT "(" NAME FROM value ")"
      { $$ = OPERATOR(@$, "extract", as_string($3), $5); }
  | POSITION "(" value IN value ")" { $$ = OPERATOR(@$, "position", $3, $5); }
  | POSITION "(" value "," exprs ")" { $$ = prefixed(parser, OPERATOR(@$, "position", $3), $5); }
  | SUBSTRING "(" exprs ")" { $$ = recast($3, PQ_AST_OPERATOR, @$, "substring"); }
  | SUBSTRING "(" value FROM value ")" { $$ = OPERATOR(@$, "substring", $3, $5); }
  | SUBSTRING "(" value FROM value FOR value ")" { $$ = OPERATOR(@$, "substring", $3, $5, $7); }
  | TRIM "(" exprs ")" { $$ = recast($3, PQ_AST_OPERATOR, @$, "trim"); }
  | TRIM "(" value FROM value ")" { $$ = OPERATOR(@$, "btrim", $5, $3); }
  | TRIM "(" trim_side FROM value ")" { $$ = OPERATOR(@$, $3, $5); }
  | TRIM "(" trim_side value FROM value ")" { $$ = OPERATOR(@$, $3, $6, $4); };
cast: CAST { $$ = false; } | TRY_CAST { $$ = true; };
trim_side: BOTH { $$ = "btrim"; } | LEADING { $$ = "ltrim"; } | TRAILING { $$ = "rtrim"; };
operand: %empty { $$ = NULL; } | expr;
whens: WHEN expr THEN expr { $$ = LIST(@$, $2, $4); }
     | whens WHEN expr THEN expr { $$ = APPEND(APPEND($1, $3), $5); };
else: %empty { $$ = NULL; } | ELSE expr { $$ = $2; };

interval:
    INTERVAL amount UNIT { $$ = OPERATOR(@$, "interval", $2, as_string($3)); }
  | interval NUMBER UNIT
      { $$ = OPERATOR(@$, "+", $1, OPERATOR(@$, "interval", $2, as_string($3))); };
amount: NUMBER
      | STRING
      | "-" NUMBER { $$ = OPERATOR(@$, "-", $2); }
      | "(" expr ")" { $$ = $2; };

/* Types go to pq_type_parse as text. */
short_type: NAME | NAME "(" type ")";
type: type_piece | type type_piece;
type_piece: NAME | NUMBER | "<" | ">" | ">>" | "," | ":" | NOT | NULL | WITH | "(" type ")";

call: NAME "(" quantifier arguments null_treatment order ")" null_treatment filter over
      { $$ = with_option(NODE(CALL, @$, $1->text, $4, $9, $10, $6), $3 | $5 | $8); }
    | NAME "(" quantifier arguments null_treatment order ")" WITHIN GROUP "(" ORDER BY orderings ")"
      filter over
      {
          if ($6) pq_parser_fail(parser, @8, PQ_USAGE, "this call has an order already");
          $$ = ordered_call(parser, with_option(NODE(CALL, @$, $1->text, $4, $15, $16, $13), $3 | $5));
      };
argument: expr | expr AS NAME { $$ = NODE(ALIAS, @3, $3->text, $1, NULL); };
argument_list: argument { $$ = LIST(@$, $1); } | argument_list "," argument { $$ = EXTEND(@$, $1, $3); };
arguments: %empty { $$ = LEAF(LIST, @$, NULL); }
         | "*" { $$ = LIST(@$, NODE(STAR, @$, NULL, NULL, NULL)); }
         | argument_list;
null_treatment: %empty %prec LOWEST { $$ = 0; }
              | IGNORE NULLS { $$ = PQ_AST_IGNORE_NULLS; }
              | RESPECT NULLS { $$ = 0; };
filter: %empty { $$ = NULL; } | FILTER "(" WHERE expr ")" { $$ = $4; };

/* Windows. */

over: %empty { $$ = NULL; } | OVER window { $$ = $2; };
windows: %empty { $$ = NULL; } | WINDOW named_windows { $$ = $2; };
named_windows: named_window { $$ = LIST(@$, $1); }
             | named_windows "," named_window { $$ = EXTEND(@$, $1, $3); };
named_window: NAME AS window { $$ = NODE(ALIAS, @1, $1->text, $3, NULL); };
window: NAME { $$ = NODE(WINDOW, @$, $1->text, NULL, NULL, NULL); }
      | "(" partition order frame ")" { $$ = NODE(WINDOW, @$, NULL, $2, $3, $4); }
      | "(" NAME partition order frame ")" { $$ = NODE(WINDOW, @$, $2->text, $3, $4, $5); };
partition: %empty { $$ = NULL; } | PARTITION BY exprs { $$ = $3; };
frame: %empty { $$ = NULL; }
     | frame_unit bound { $$ = with_option(NODE(FRAME, @$, NULL, $2, NODE(BOUND, @$, NULL, NULL)), $1); }
     | frame_unit BETWEEN bound AND bound { $$ = with_option(NODE(FRAME, @$, NULL, $3, $5), $1); };
frame_unit: ROWS { $$ = false; } | RANGE { $$ = true; };
bound: CURRENT ROW { $$ = NODE(BOUND, @$, NULL, NULL); }
     | UNBOUNDED PRECEDING { $$ = with_option(NODE(BOUND, @$, NULL, NULL), -1); }
     | UNBOUNDED FOLLOWING { $$ = with_option(NODE(BOUND, @$, NULL, NULL), 1); }
     | value PRECEDING { $$ = with_option(NODE(BOUND, @$, NULL, $1), -1); }
     | value FOLLOWING { $$ = with_option(NODE(BOUND, @$, NULL, $1), 1); };

%%

static int yyreport_syntax_error(const yypcontext_t *context, pq_parser *parser)
{
    yysymbol_kind_t tokens[YYNTOKENS];
    const char *names[YYNTOKENS];
    int count = PQ_MAX(yypcontext_expected_tokens(context, tokens, YYNTOKENS), 0);
    for (int i = 0; i < count; i++) names[i] = yysymbol_name(tokens[i]);
    pq_parser_reject(parser, *yypcontext_location(context), names, (size_t)count);
    return 0;
}

static bool is_name_here(pq_grammar_pstate *state, int keyword)
{
    yysymbol_kind_t tokens[YYNTOKENS];
    int count = yypstate_expected_tokens(state, tokens, YYNTOKENS);
    bool takes_name = false;
    for (int i = 0; i < count; i++) {
        if ((int)tokens[i] == keyword) return false;
        takes_name |= tokens[i] == YYSYMBOL_NAME;
    }
    return takes_name;
}

static bool is_amount(int token)
{
    return token == PQ_TOKEN_NUMBER || token == PQ_TOKEN_STRING || token == PQ_TOKEN_MINUS ||
           token == PQ_TOKEN_OPEN;
}

/* Whether ANY or ALL, before the token at `next`, starts a list of patterns or a subquery. */
static bool quantifies(int previous, pq_sql_span next)
{
    if (*next.start != '(') return false;
    if (previous == PQ_TOKEN_LIKE || previous == PQ_TOKEN_ILIKE || previous == PQ_TOKEN_RLIKE)
        return true;
    if (previous < PQ_TOKEN_EQ || previous > PQ_TOKEN_GE) return false;
    int first = pq_sql_lex(next.end, &next);
    return first == PQ_TOKEN_SELECT || first == PQ_TOKEN_WITH || first == PQ_TOKEN_VALUES;
}

/* What a token is to the grammar, given its neighbours. */
static int interpret(pq_grammar_pstate *state, int previous, int token, int next,
                     pq_sql_span next_span)
{
    if (token == PQ_TOKEN_SEMICOLON) return PQ_TOKEN_YYEOF;
    if (token < PQ_TOKEN_SELECT) return token;
    if (previous == PQ_TOKEN_DOT) return PQ_TOKEN_NAME;
    if (token == PQ_TOKEN_NOT && (next == PQ_TOKEN_IN || next == PQ_TOKEN_BETWEEN ||
                                  next == PQ_TOKEN_LIKE || next == PQ_TOKEN_ILIKE ||
                                  next == PQ_TOKEN_RLIKE))
        return PQ_TOKEN_NOT_INFIX;
    if ((token == PQ_TOKEN_ANY || token == PQ_TOKEN_ALL) && quantifies(previous, next_span))
        return token == PQ_TOKEN_ALL ? PQ_TOKEN_EVERY : token;
    if (token < PQ_TOKEN_CAST && previous != PQ_TOKEN_AS) return token;
    if ((token >= PQ_TOKEN_CAST && token < PQ_TOKEN_ALL && next != PQ_TOKEN_OPEN) ||
        (token == PQ_TOKEN_INTERVAL && !is_amount(next)) ||
        (token == PQ_TOKEN_GROUPING && next != PQ_TOKEN_SETS) || token == PQ_TOKEN_ANY ||
        (token == PQ_TOKEN_LATERAL && next != PQ_TOKEN_VIEW) ||
        (token == PQ_TOKEN_WITHIN && next != PQ_TOKEN_GROUP) ||
        (token == PQ_TOKEN_QUERY && next != PQ_TOKEN_SELECT && next != PQ_TOKEN_WITH))
        return PQ_TOKEN_NAME;
    return is_name_here(state, token) ? PQ_TOKEN_NAME : token;
}

static pq_ast *node_of(pq_parser *parser, int token, pq_sql_span span)
{
    switch (token) {
    case PQ_TOKEN_UNIT:
    case PQ_TOKEN_NAME: return pq_ast_token(parser, PQ_AST_NAME, span);
    case PQ_TOKEN_NUMBER: return pq_ast_token(parser, PQ_AST_NUMBER, span);
    case PQ_TOKEN_STRING: return pq_ast_token(parser, PQ_AST_STRING, span);
    default: return NULL;
    }
}

pq_status pq_parser_run(pq_parser *parser, int start, pq_sql_span *last)
{
    pq_grammar_pstate *state = pq_grammar_pstate_new();
    if (!state) return PQ_FAIL(parser->err, PQ_NO_MEMORY, "out of memory while parsing SQL");
    pq_sql_span span = {parser->sql, parser->sql};
    pq_sql_span next_span;
    int token = start;
    int next = pq_sql_lex(parser->sql, &next_span);
    for (;;) {
        YYSTYPE value = {.node = node_of(parser, token, span)};
        pq_sql_span place = span;
        if (pq_grammar_push_parse(state, token, &value, &place, parser) != YYPUSH_MORE) break;
        if (parser->status != PQ_OK) break;
        memmove(parser->previous + 1, parser->previous, sizeof parser->previous - sizeof span);
        parser->previous[0] = span;
        int previous = token;
        token = next;
        span = next_span;
        next = pq_sql_lex(span.end, &next_span);
        token = interpret(state, previous, token, next, next_span);
    }
    pq_grammar_pstate_delete(state);
    *last = span;
    return parser->status;
}
