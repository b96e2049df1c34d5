/* Expressions in Spark's words. */
#include <glib.h>

#include "plan/function.h"
#include "vector/value_text.h"

typedef struct {
    bool is_plan;
    pq_buffer *text;
    pq_error *err;
} printer;

static pq_status print(const printer *p, const pq_expr *expr);

static pq_status put(const printer *p, const char *text)
{
    return pq_buffer_append(p->text, text, strlen(text), p->err);
}

static pq_status put_name(const printer *p, const pq_function *function, bool upper)
{
    pq_bytes name = pq_function_name(function);
    PQ_TRY(pq_buffer_reserve(p->text, name.size, p->err));
    for (size_t i = 0; i < name.size; i++)
        p->text->data[p->text->size++] =
            upper ? (uint8_t)g_ascii_toupper((char)name.data[i]) : name.data[i];
    return PQ_OK;
}

static pq_status print_between(const printer *p, const char *before, const pq_expr *expr,
                               const char *after)
{
    PQ_TRY(put(p, before));
    PQ_TRY(print(p, expr));
    return put(p, after);
}

static pq_status print_list(const printer *p, const pq_expr *const *items, size_t count,
                            const char *separator)
{
    for (size_t i = 0; i < count && i < PQ_LISTED_ITEMS; i++)
        PQ_TRY(print_between(p, i ? separator : "", items[i], ""));
    if (count <= PQ_LISTED_ITEMS) return PQ_OK;
    return pq_buffer_printf(p->text, p->err, "%s... %zu more", separator, count - PQ_LISTED_ITEMS);
}

static pq_status print_literal(const printer *p, const pq_expr *expr)
{
    if (expr->value.is_null) return put(p, p->is_plan ? "null" : "NULL");
    const char *keyword = NULL;
    if (expr->type->id == PQ_TYPE_INTERVAL) keyword = "INTERVAL";
    if (!p->is_plan && pq_type_is_calendar(expr->type))
        keyword = expr->type->id == PQ_TYPE_DATE ? "DATE" : "TIMESTAMP";
    if (keyword) PQ_TRY(pq_buffer_printf(p->text, p->err, "%s '", keyword));
    PQ_TRY(pq_value_format(expr->type, &expr->value, p->text, p->err));
    return put(p, keyword ? "'" : "");
}

static pq_status print_cast(const printer *p, const pq_expr *expr)
{
    PQ_TRY(put_name(p, expr->function, !p->is_plan));
    PQ_TRY(print_between(p, "(", expr->args[0], p->is_plan ? " as " : " AS "));
    size_t start = p->text->size;
    PQ_TRY(pq_type_format(expr->type, p->text, p->err));
    for (size_t i = start; p->is_plan && i < p->text->size; i++)
        p->text->data[i] = (uint8_t)g_ascii_tolower((char)p->text->data[i]);
    return put(p, ")");
}

static pq_status print_case(const printer *p, const pq_expr *expr)
{
    PQ_TRY(put(p, "CASE"));
    for (size_t i = 0; i + 1 < expr->arg_count; i++)
        PQ_TRY(print_between(p, i % 2 ? " THEN " : " WHEN ", expr->args[i], ""));
    const pq_expr *otherwise = expr->args[expr->arg_count - 1];
    const pq_expr *written = otherwise->op == PQ_OP_CAST ? otherwise->args[0] : otherwise;
    if (!pq_expr_is_null(written)) PQ_TRY(print_between(p, " ELSE ", otherwise, ""));
    return put(p, " END");
}

static pq_status print_operator(const printer *p, const pq_expr *expr)
{
    char separator[16];
    pq_bytes name = pq_function_name(expr->function);
    (void)g_snprintf(separator, sizeof separator, " %.*s ", (int)name.size, name.data);
    PQ_TRY(put(p, "("));
    if (expr->arg_count == 1) PQ_TRY(put(p, separator + 1));
    PQ_TRY(print_list(p, expr->args, expr->arg_count, separator));
    return put(p, ")");
}

static pq_status print_call(const printer *p, const pq_expr *expr)
{
    bool is_aggregate = expr->op == PQ_OP_AGGREGATE;
    bool has_filter = is_aggregate && expr->aggregate.has_filter;
    size_t count = expr->arg_count - has_filter;
    PQ_TRY(put_name(p, expr->function, false));
    PQ_TRY(put(p, "("));
    if (is_aggregate && expr->aggregate.distinct)
        PQ_TRY(put(p, p->is_plan ? "distinct " : "DISTINCT "));
    if (is_aggregate && expr->aggregate.id == PQ_AGG_COUNT && !count) PQ_TRY(put(p, "1"));
    PQ_TRY(print_list(p, expr->args, count, ", "));
    PQ_TRY(put(p, ")"));
    return has_filter ? print_between(p, " FILTER (WHERE ", expr->args[count], ")") : PQ_OK;
}

static pq_status print_field(const printer *p, const pq_expr *expr)
{
    const pq_type *owner = expr->args[0]->type;
    if (owner->id == PQ_TYPE_LIST) owner = owner->fields[0].type;
    PQ_TRY(print_between(p, "", expr->args[0], "."));
    return put(p, owner->fields[expr->field].name);
}

static pq_status print(const printer *p, const pq_expr *expr)
{
    const pq_expr *const *args = expr->args;
    if (expr->op == PQ_OP_LITERAL) return print_literal(p, expr);
    if (expr->op == PQ_OP_COLUMN) {
        PQ_TRY(put(p, expr->column.name));
        return p->is_plan ? pq_buffer_printf(p->text, p->err, "#%u", expr->column.id) : PQ_OK;
    }
    if (!p->is_plan && (expr->function->flags & PQ_FN_IMPLICIT)) return print(p, args[0]);
    switch (expr->op) {
    case PQ_OP_CAST:
    case PQ_OP_TRY_CAST: return print_cast(p, expr);
    case PQ_OP_CASE: return print_case(p, expr);
    case PQ_OP_FIELD: return print_field(p, expr);
    case PQ_OP_ELEMENT:
        if (expr->function->names[0] != '[') return print_call(p, expr);
        PQ_TRY(print(p, args[0]));
        return print_between(p, "[", args[1], "]");
    case PQ_OP_NOT:
        return print_between(p, p->is_plan ? "NOT " : "(NOT ", args[0], p->is_plan ? "" : ")");
    case PQ_OP_NE:
        PQ_TRY(print_between(p, p->is_plan ? "NOT (" : "(NOT (", args[0], " = "));
        return print_between(p, "", args[1], p->is_plan ? ")" : "))");
    case PQ_OP_IN:
        PQ_TRY(print_between(p, p->is_plan ? "" : "(", args[0], " IN ("));
        PQ_TRY(print_list(p, args + 1, expr->arg_count - 1, p->is_plan ? "," : ", "));
        return put(p, p->is_plan ? ")" : "))");
    case PQ_OP_LIKE:
        PQ_TRY(print_between(p, "", args[0], " LIKE "));
        return print_list(p, args + 1, expr->arg_count - 1, " ESCAPE ");
    case PQ_OP_IS_NULL:
    case PQ_OP_IS_NOT_NULL:
        if (p->is_plan) return print_call(p, expr);
        return print_between(p, "(", args[0],
                             expr->op == PQ_OP_IS_NULL ? " IS NULL)" : " IS NOT NULL)");
    default:
        return expr->function->flags & PQ_FN_INFIX ? print_operator(p, expr) : print_call(p, expr);
    }
}

pq_status pq_expr_format(const pq_expr *expr, pq_expr_style style, pq_buffer *text, pq_error *err)
{
    PQ_TRY(print(&(printer){style == PQ_EXPR_PLAN, text, err}, expr));
    return pq_buffer_printf(text, err, "%s", "");
}
