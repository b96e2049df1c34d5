/* A predicate is translated into the rows for which it is TRUE, or under NOT those for which it is
 * FALSE, so NULL is never on the wrong side. A part that cannot be translated may be left out of an
 * intersection, which makes the filter inexact, but not out of a union. */
#include "plan/pushdown.h"

#include "plan/function.h"
#include "plan/functions/like.h"
#include "plan/monotone.h"
#include "vector/value_text.h"

typedef struct {
    pq_builder build;
    const pq_scan_columns *columns;
    pq_buffer text;
    const char *reason; /* Why the first part that was left out, or loosened, had to be. */
} translator;

/* Leaves `*filter` NULL, and the text as it was, if there is no translation. */
static pq_status translate(translator *t, const pq_expr *predicate, bool wanted,
                           const pq_filter **filter);

static pq_status give_reason(translator *t, const char *reason)
{
    if (!t->reason) t->reason = reason;
    return PQ_OK;
}

static pq_status put(translator *t, const char *text)
{
    return pq_buffer_printf(&t->text, t->build.err, "%s", text);
}

/* The expression's struct types may have lost fields, so the path is found by name. */
pq_status pq_filter_column_of(pq_arena *arena, const pq_expr *stored, const pq_type *schema,
                              size_t index, pq_filter_column *column, pq_error *err)
{
    *column = (pq_filter_column){.index = index, .type = schema->fields[index].type};
    if (stored->op == PQ_OP_COLUMN) return PQ_OK;
    PQ_TRY(pq_filter_column_of(arena, stored->args[0], schema, index, column, err));
    size_t *path;
    PQ_ARENA_ARRAY(path, arena, column->depth + 1, err);
    for (size_t i = 0; i < column->depth; i++) path[i] = column->path[i];
    const char *name = stored->args[0]->type->fields[stored->field].name;
    PQ_TRY(pq_type_find_field(column->type, name, &path[column->depth], err));
    column->type = column->type->fields[path[column->depth++]].type;
    column->path = path;
    return PQ_OK;
}

/* Leaves `column->type` NULL if the column is not the table's. */
static pq_status locate(translator *t, const pq_expr *stored, pq_filter_column *column)
{
    const pq_scan_columns *table = t->columns;
    pq_column_id id = pq_expr_stored_column(stored)->column.id;
    *column = (pq_filter_column){0};
    for (size_t i = 0; i < table->count; i++)
        if (table->ids[i] == id)
            return pq_filter_column_of(t->build.arena, stored, table->schema,
                                       table->indexes ? table->indexes[i] : i, column,
                                       t->build.err);
    return PQ_OK;
}

/* Such as Not(EqualTo(city,Moscow)). */
static pq_status describe(translator *t, const char *name, const pq_expr *stored,
                          const pq_value *values, size_t count, bool wanted)
{
    bool is_list = strcmp(name, "In") == 0;
    PQ_TRY(pq_buffer_printf(&t->text, t->build.err, "%s%s(", wanted ? "" : "Not(", name));
    PQ_TRY(pq_expr_format(stored, PQ_EXPR_NAME, &t->text, t->build.err));
    for (size_t i = 0; i < count && i < PQ_LISTED_ITEMS; i++) {
        PQ_TRY(put(t, is_list && i == 0 ? ", [" : ","));
        PQ_TRY(pq_value_format(stored->type, &values[i], &t->text, t->build.err));
    }
    if (count > PQ_LISTED_ITEMS)
        PQ_TRY(pq_buffer_printf(&t->text, t->build.err, ",... %zu more", count - PQ_LISTED_ITEMS));
    return pq_buffer_printf(&t->text, t->build.err, "%s)%s", is_list && count ? "]" : "",
                            wanted ? "" : ")");
}

static pq_status negate_unless(translator *t, bool wanted, const pq_filter **filter)
{
    return wanted ? PQ_OK : pq_filter_not(t->build.arena, *filter, filter, t->build.err);
}

static pq_status translate_comparison(translator *t, const pq_expr *stored, pq_filter_column column,
                                      pq_op op, const pq_value *value, const pq_filter **filter)
{
    static const char *const names[] = {"EqualTo",         "EqualTo",     "LessThan",
                                        "LessThanOrEqual", "GreaterThan", "GreaterThanOrEqual"};
    PQ_TRY(describe(t, names[op - PQ_OP_EQ], stored, value, 1, op != PQ_OP_NE));
    return pq_filter_compare(t->build.arena, column, (pq_comparison)(op - PQ_OP_EQ), value, filter,
                             t->build.err);
}

static pq_status translate_null_safe(translator *t, const pq_expr *test, pq_filter_column column,
                                     bool wanted, const pq_filter **filter)
{
    const pq_value *value = &test->args[1]->value;
    PQ_TRY(describe(t, "EqualNullSafe", test->args[0], value, 1, wanted));
    PQ_TRY(pq_filter_compare(t->build.arena, column, wanted ? PQ_EQ : PQ_NE, value, filter,
                             t->build.err));
    if (wanted) return PQ_OK;
    const pq_filter *either[] = {*filter, NULL};
    PQ_TRY(pq_filter_is_null(t->build.arena, column, &either[1], t->build.err));
    return pq_filter_or(t->build.arena, either, 2, filter, t->build.err);
}

static pq_status translate_in(translator *t, const pq_expr *test, pq_filter_column column,
                              bool wanted, const pq_filter **filter)
{
    pq_value *values;
    size_t count = 0;
    PQ_ARENA_ARRAY(values, t->build.arena, test->arg_count, t->build.err);
    for (size_t i = 1; i < test->arg_count; i++)
        if (!test->args[i]->value.is_null) values[count++] = test->args[i]->value;
    if (!wanted && count < test->arg_count - 1) {
        /* Beside a NULL, IN is never FALSE. */
        count = 0;
        wanted = true;
    }
    PQ_TRY(describe(t, "In", test->args[0], values, count, wanted));
    PQ_TRY(pq_filter_in(t->build.arena, column, values, count, filter, t->build.err));
    return negate_unless(t, wanted, filter);
}

static pq_status translate_prefix(translator *t, const pq_expr *stored, pq_filter_column column,
                                  pq_bytes prefix, bool wanted, const pq_filter **filter)
{
    PQ_TRY(describe(t, "StringStartsWith", stored, &(pq_value){.bytes = prefix}, 1, wanted));
    PQ_TRY(pq_filter_starts_with(t->build.arena, column, prefix, filter, t->build.err));
    return negate_unless(t, wanted, filter);
}

static pq_status translate_like(translator *t, const pq_expr *test, pq_filter_column column,
                                bool wanted, const pq_filter **filter)
{
    pq_like_pattern pattern;
    PQ_TRY(pq_like_pattern_of(test, t->build.arena, &pattern, t->build.err));
    pq_bytes prefix = pattern.pieces[0].text;
    if (!pq_like_is_prefix(&pattern)) {
        if (!prefix.size) return give_reason(t, "the pattern starts with a wildcard");
        PQ_TRY(give_reason(t, "only the prefix of a pattern can be tested against statistics"));
        if (!wanted) return PQ_OK;
    }
    return translate_prefix(t, test->args[0], column, prefix, wanted, filter);
}

static pq_status explain_call(translator *t, const char *format, const pq_expr *call)
{
    pq_bytes name = pq_function_name(call->function);
    return t->reason ? PQ_OK
                     : pq_arena_printf(t->build.arena, &t->reason, t->build.err, format,
                                       (int)name.size, name.data);
}

/* Rows that would overflow pass too, so that skipping never hides their error. */
static pq_status translate_through_function(translator *t, const pq_expr *test, bool wanted,
                                            const pq_filter **filter)
{
    pq_inverse inverse;
    PQ_TRY(pq_expr_invert(t->build.arena, test, &inverse, t->build.err));
    if (!inverse.source)
        return explain_call(t, "it tests the result of '%.*s', not a stored value", test->args[0]);
    if (!inverse.failures) return translate(t, inverse.test, wanted, filter);
    PQ_TRY(explain_call(t, "'%.*s' may overflow, so the rows that pass are tested again",
                        test->args[0]));
    const pq_expr *side = wanted ? inverse.test : PQ_BUILD_OP(&t->build, PQ_OP_NOT, inverse.test);
    PQ_TRY(pq_built(&t->build, PQ_BUILD_OP(&t->build, PQ_OP_OR, side, inverse.failures), &side));
    return translate(t, side, true, filter);
}

static pq_status translate_test(translator *t, const pq_expr *test, bool wanted,
                                const pq_filter **filter)
{
    const pq_expr *operand = pq_expr_is_stored(test) ? test : test->args[0];
    if (operand != test && !pq_expr_tests_literals(test))
        return give_reason(t, "it does not compare a column with constants");
    if (operand->constant || (operand != test && test->op != PQ_OP_IN && test->arg_count > 1 &&
                              test->args[1]->value.is_null))
        return give_reason(t, "it has a constant that was not simplified");
    if (!pq_expr_is_stored(operand)) return translate_through_function(t, test, wanted, filter);
    pq_filter_column column;
    PQ_TRY(locate(t, operand, &column));
    if (!column.type) return give_reason(t, "it uses a column of another table");
    if (test->op == PQ_OP_IS_NULL || test->op == PQ_OP_IS_NOT_NULL) {
        bool wants_null = wanted == (test->op == PQ_OP_IS_NULL);
        PQ_TRY(describe(t, wants_null ? "IsNull" : "IsNotNull", operand, NULL, 0, true));
        PQ_TRY(pq_filter_is_null(t->build.arena, column, filter, t->build.err));
        return negate_unless(t, wants_null, filter);
    }
    if (!pq_type_is_orderable(column.type))
        return give_reason(t, "the column's type has no statistics");
    if (operand == test)
        return translate_comparison(t, operand, column, PQ_OP_EQ, &(pq_value){.integer = wanted},
                                    filter);
    switch (test->op) {
    case PQ_OP_NULL_SAFE_EQ: return translate_null_safe(t, test, column, wanted, filter);
    case PQ_OP_IN: return translate_in(t, test, column, wanted, filter);
    case PQ_OP_LIKE: return translate_like(t, test, column, wanted, filter);
    case PQ_OP_STARTS_WITH:
        return translate_prefix(t, operand, column, test->args[1]->value.bytes, wanted, filter);
    default:
        return translate_comparison(t, operand, column, wanted ? test->op : pq_op_negate(test->op),
                                    &test->args[1]->value, filter);
    }
}

/* Puts And( or Or( before the text from `start`, and ) after it. */
static pq_status enclose(translator *t, size_t start, const char *opening)
{
    size_t added = strlen(opening);
    size_t size = t->text.size - start;
    PQ_TRY(put(t, opening));
    memmove(t->text.data + start + added, t->text.data + start, size);
    memcpy(t->text.data + start, pq_bytes_of(opening).data, added);
    return put(t, ")");
}

static pq_status translate_junction(translator *t, const pq_expr *junction, bool wanted,
                                    const pq_filter **filter)
{
    bool intersects = wanted == (junction->op == PQ_OP_AND);
    size_t start = t->text.size;
    size_t count = 0;
    const pq_filter **parts;
    PQ_ARENA_NEW(parts, t->build.arena, junction->arg_count, t->build.err);
    for (size_t i = 0; i < junction->arg_count; i++) {
        const pq_expr *operand = junction->args[i];
        if (!intersects && pq_expr_is_null(operand)) continue;
        size_t before = t->text.size;
        if (count) PQ_TRY(put(t, ","));
        PQ_TRY(translate(t, operand, wanted, &parts[count]));
        if (!parts[count] && !intersects) {
            t->text.size = start;
            return PQ_OK;
        }
        if (!parts[count] || count >= PQ_LISTED_ITEMS) t->text.size = before;
        if (parts[count] && ++count > 1 && count <= PQ_LISTED_ITEMS)
            PQ_TRY(enclose(t, start, intersects ? "And(" : "Or("));
    }
    if (!count) return give_reason(t, "it has a constant that was not simplified");
    if (count > PQ_LISTED_ITEMS)
        PQ_TRY(pq_buffer_printf(&t->text, t->build.err, "... %zu more", count - PQ_LISTED_ITEMS));
    return (intersects ? pq_filter_and : pq_filter_or)(t->build.arena, parts, count, filter,
                                                       t->build.err);
}

static pq_status translate(translator *t, const pq_expr *predicate, bool wanted,
                           const pq_filter **filter)
{
    pq_op op = predicate->op;
    *filter = NULL;
    if (op == PQ_OP_TRUE_ON_ERROR && wanted) return translate(t, predicate->args[0], true, filter);
    if (op == PQ_OP_NOT) return translate(t, predicate->args[0], !wanted, filter);
    if (op == PQ_OP_AND || op == PQ_OP_OR) return translate_junction(t, predicate, wanted, filter);
    if (predicate->constant) return give_reason(t, "it has a constant that was not simplified");
    if (op >= PQ_OP_EQ && op <= PQ_OP_NULL_SAFE_EQ && predicate->args[0]->op == PQ_OP_LITERAL)
        PQ_TRY(pq_expr_binary(t->build.arena, pq_op_mirror(op), predicate->args[1],
                              predicate->args[0], &predicate, t->build.err));
    if (pq_expr_is_stored(predicate) || (op >= PQ_OP_EQ && op <= PQ_OP_IS_NOT_NULL) ||
        op == PQ_OP_LIKE || op == PQ_OP_STARTS_WITH)
        return translate_test(t, predicate, wanted, filter);
    return explain_call(t, "statistics say nothing about '%.*s'", predicate);
}

static pq_status push_down(translator *t, const pq_expr *predicate, pq_pushdown *result)
{
    pq_bytes text;
    PQ_TRY(translate(t, predicate, true, &result->filter));
    PQ_TRY(pq_arena_copy(t->build.arena, pq_buffer_bytes(&t->text), &text, t->build.err));
    result->text = (const char *)text.data;
    result->reason = t->reason;
    result->exact = !t->reason;
    return PQ_OK;
}

pq_status pq_expr_push_down(pq_arena *arena, const pq_expr *predicate,
                            const pq_scan_columns *columns, pq_pushdown *result, pq_error *err)
{
    translator t = {.build = {arena, err}, .columns = columns, .text = {.context = arena->context}};
    pq_status status = push_down(&t, predicate, result);
    pq_buffer_free(&t.text);
    return status;
}
