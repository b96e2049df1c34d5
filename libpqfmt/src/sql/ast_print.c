/* The parsed plan: a query's shape before any name is resolved. As in Spark, a leading apostrophe
 * marks what is unresolved. Expressions are shown as they were written. */
#include <glib.h>

#include "plan/print.h"
#include "sql/grammar.h"

enum { SHOWN_BYTES = 400 };

typedef struct {
    pq_buffer *text;
    pq_error *err;
} printer;

static pq_status put_query(const printer *p, const pq_ast *ast, const pq_tree_place *place);

static pq_status put(const printer *p, const char *words)
{
    return pq_buffer_printf(p->text, p->err, "%s", words);
}

/* The span's tokens on one line, without comments. */
static pq_status put_source(const printer *p, pq_sql_span span)
{
    size_t start = p->text->size;
    pq_sql_span token = {span.start, span.start};
    while (token.end < span.end) {
        const char *last_end = token.end;
        if (pq_sql_lex(last_end, &token) == PQ_TOKEN_YYEOF) break;
        if (p->text->size - start > SHOWN_BYTES) return put(p, " ...");
        PQ_TRY(pq_buffer_printf(p->text, p->err, "%s%.*s", token.start > last_end ? " " : "",
                                (int)(token.end - token.start), token.start));
    }
    for (size_t i = start; i < p->text->size; i++)
        if (g_ascii_iscntrl(p->text->data[i])) p->text->data[i] = ' ';
    return PQ_OK;
}

/* A node's line. `source` may be NULL, and is bracketed if it is a list. */
static pq_status put_line(const printer *p, const pq_tree_place *place, const char *name,
                          const char *detail, const pq_ast *source)
{
    PQ_TRY(pq_tree_indent(place, p->text, p->err));
    PQ_TRY(pq_buffer_printf(p->text, p->err, "'%s%s%s", name, detail ? " " : "",
                            detail ? detail : ""));
    if (!source) return put(p, "\n");
    bool is_list = source->kind == PQ_AST_LIST || source->kind >= PQ_AST_VALUES;
    PQ_TRY(put(p, is_list ? " [" : " "));
    PQ_TRY(put_source(p, source->span));
    return put(p, is_list ? "]\n" : "\n");
}

static pq_status put_all(const printer *p, pq_ast *const *queries, size_t count, bool ends,
                         const pq_tree_place *place)
{
    for (size_t i = 0; i < count; i++)
        PQ_TRY(put_query(p, queries[i], &(pq_tree_place){place, ends && i + 1 == count}));
    return PQ_OK;
}

typedef struct {
    const char *name;
    const pq_ast *source;
    bool is_present;
} step;

/* A chain of nodes, each over the next, and then the tables in `from`. */
static pq_status put_steps(const printer *p, const step *steps, size_t count, const pq_ast *from,
                           const pq_tree_place *place)
{
    while (count && !steps->is_present) steps++, count--;
    if (count) {
        PQ_TRY(put_line(p, place, steps->name, NULL, steps->source));
        return put_steps(p, steps + 1, count - 1, from, &(pq_tree_place){place, true});
    }
    if (!from) return put_line(p, place, "OneRowRelation", NULL, NULL);
    if (from->kind != PQ_AST_LIST) return put_query(p, from, place);
    if (from->count == 1) return put_query(p, from->parts[0], place);
    PQ_TRY(put_line(p, place, "Join", "Inner", NULL));
    return put_all(p, from->parts, from->count, true, place);
}

static step step_for(const char *name, const pq_ast *source)
{
    return (step){name, source, source != NULL};
}

static pq_status put_select(const printer *p, const pq_ast *ast, const pq_tree_place *place)
{
    pq_ast *const *parts = ast->parts;
    const step steps[] = {{"Distinct", NULL, ast->option == PQ_AST_DISTINCT},
                          step_for("Project", parts[PQ_SELECT_ITEMS]),
                          step_for("UnresolvedQualify", parts[PQ_SELECT_QUALIFY]),
                          step_for("UnresolvedHaving", parts[PQ_SELECT_HAVING]),
                          step_for("Aggregate", parts[PQ_SELECT_GROUP]),
                          step_for("Filter", parts[PQ_SELECT_WHERE])};
    return put_steps(p, steps, PQ_COUNT_OF(steps), parts[PQ_SELECT_FROM], place);
}

static pq_status put_query(const printer *p, const pq_ast *ast, const pq_tree_place *place)
{
    static const char *const set_operations[] = {"Union", "Intersect", "Except"};
    pq_ast *const *parts = ast->parts;
    switch (ast->kind) {
    case PQ_AST_SELECT: return put_select(p, ast, place);
    case PQ_AST_QUERY: {
        const step steps[] = {step_for("Limit", parts[2]), step_for("Offset", parts[3]),
                              step_for("Sort", parts[1])};
        return put_steps(p, steps, PQ_COUNT_OF(steps), parts[0], place);
    }
    case PQ_AST_WITH:
        PQ_TRY(put_line(p, place, "CTE", NULL, NULL));
        PQ_TRY(put_all(p, parts[0]->parts, parts[0]->count, false, place));
        return put_all(p, &parts[1], 1, true, place);
    case PQ_AST_ALIAS:
        PQ_TRY(put_line(p, place, "SubqueryAlias", ast->text, NULL));
        return put_all(p, parts, 1, true, place);
    case PQ_AST_JOIN:
        PQ_TRY(put_line(p, place, parts[3] ? "UsingJoin" : "Join",
                        pq_join_kind_name((pq_join_kind)ast->option),
                        parts[2] ? parts[2] : parts[3]));
        return put_all(p, parts, 2, true, place);
    case PQ_AST_LATERAL_VIEW: return put_line(p, place, "Generate", NULL, parts[0]);
    case PQ_AST_VALUES: return put_line(p, place, "UnresolvedInlineTable", NULL, ast);
    case PQ_AST_TABLE_CALL: return put_line(p, place, "UnresolvedTableValuedFunction", NULL, ast);
    case PQ_AST_TABLE:
    case PQ_AST_PATH: return put_line(p, place, "UnresolvedRelation", NULL, ast);
    default:
        PQ_TRY(put_line(p, place, set_operations[ast->kind - PQ_AST_UNION],
                        ast->option ? "All" : "Distinct", NULL));
        return put_all(p, parts, ast->count, true, place);
    }
}

pq_status pq_ast_format(const pq_ast *query, pq_buffer *text, pq_error *err)
{
    return put_query(&(printer){text, err}, query, NULL);
}
