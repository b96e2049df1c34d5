/* Finding a function in the table, and typing a call of it. */
#include "plan/functions.h"

#include <glib.h>

#include "base/suggest.h"
#include "plan/function.h"

static const pq_function *const families[] = {
    pq_comparison_functions, pq_logic_functions,  pq_arithmetic_functions,
    pq_aggregate_functions,  pq_like_functions,   pq_date_functions,
    pq_interval_functions,   pq_string_functions, pq_math_functions,
    pq_date_text_functions,  pq_regex_functions,  pq_nested_functions,
    pq_encoding_functions,   pq_cast_functions,   pq_array_functions,
    pq_json_functions,       pq_zone_functions,   pq_shorthand_functions};

/* Visits each row of the table. */
#define EACH_FUNCTION(function)                                                                    \
    for (size_t family_ = 0; family_ < PQ_COUNT_OF(families); family_++)                           \
        for (const pq_function *(function) = families[family_]; (function)->names; (function)++)

/* Takes the first of some names, and leaves the rest. */
static pq_bytes take_name(const char **names)
{
    pq_bytes name = {(const uint8_t *)*names, 0};
    while (name.data[name.size] > ' ') name.size++;
    *names += name.size + (name.data[name.size] == ' ');
    return name;
}

bool pq_names_include(const char *names, pq_bytes wanted)
{
    while (*names) {
        pq_bytes name = take_name(&names);
        if (name.size == wanted.size &&
            g_ascii_strncasecmp((const char *)name.data, (const char *)wanted.data, name.size) == 0)
            return true;
    }
    return false;
}

static const pq_function *find_function(const char *name)
{
    pq_bytes wanted = pq_bytes_of(name);
    EACH_FUNCTION(function) {
        if (pq_names_include(function->names, wanted)) return function;
    }
    return NULL;
}

static pq_status unknown_function(pq_arena *arena, const char *unknown, pq_error *err)
{
    pq_suggestion suggestion = {.unknown = unknown};
    EACH_FUNCTION(function) {
        for (const char *names = function->names; g_ascii_isalpha(*names);) {
            pq_bytes name;
            PQ_TRY(pq_arena_copy(arena, take_name(&names), &name, err));
            pq_suggestion_offer(&suggestion, (const char *)name.data);
        }
    }
    pq_error_set(err, PQ_USAGE, "unknown function '%s'", unknown);
    if (3 * suggestion.distance <= strlen(unknown) + 1)
        pq_suggestion_append(&suggestion, err);
    else
        pq_error_append(err, "; it is not supported, and functions.md lists those that are");
    return PQ_USAGE;
}

const pq_function *pq_function_of(pq_op op)
{
    EACH_FUNCTION(function) {
        if (function->op == op) return function;
    }
    return NULL;
}

pq_function_kind pq_function_kind_of(const char *name)
{
    const pq_function *function = find_function(name);
    if (!function) return PQ_FUNCTION_UNKNOWN;
    if (function->op != PQ_OP_AGGREGATE) return PQ_FUNCTION_SCALAR;
    return function->flags & PQ_FN_WINDOW ? PQ_FUNCTION_WINDOW : PQ_FUNCTION_AGGREGATE;
}

static pq_status check_arity(const pq_binding *b, size_t letters, bool repeats)
{
    size_t least = 0;
    while (least < letters && g_ascii_isupper(b->function->signature[least])) least++;
    if (b->count >= least && (repeats || b->count <= letters)) return PQ_OK;
    pq_error *err = b->build.err;
    pq_error_set(err, PQ_USAGE, "%s takes %s%zu", b->call->name, repeats ? "at least " : "", least);
    if (!repeats && letters > least) pq_error_append(err, " to %zu", letters);
    pq_error_append(err, " argument%s, not %zu", (repeats ? least : letters) == 1 ? "" : "s",
                    b->count);
    return PQ_USAGE;
}

static const pq_type *type_of_letter(char letter)
{
    switch (letter) {
    case 'S': return pq_type_of(PQ_TYPE_STRING);
    case 'L': return pq_type_of(PQ_TYPE_INT64);
    case 'I': return pq_type_of(PQ_TYPE_INT32);
    case 'B': return pq_type_of(PQ_TYPE_BOOLEAN);
    case 'A': return pq_type_of(PQ_TYPE_DATE);
    case 'T': return pq_type_of(PQ_TYPE_TIMESTAMP);
    case 'P': return pq_type_of(PQ_TYPE_INTERVAL);
    default: return pq_type_of(PQ_TYPE_DOUBLE);
    }
}

static bool letter_takes(char letter, const pq_type *type)
{
    if (letter == 'V') return type->id == PQ_TYPE_LIST;
    if (type->id == PQ_TYPE_NULL || pq_type_is_text(type)) return true;
    switch (letter) {
    case 'S': return !pq_type_is_nested(type);
    case 'A':
    case 'T': return pq_type_is_calendar(type);
    case 'B':
    case 'P': return type->id == type_of_letter(letter)->id;
    default: return pq_type_is_numeric(type) || type->id == PQ_TYPE_WIDE_DECIMAL;
    }
}

pq_status pq_bind_letter(pq_binding *b, size_t index, char letter)
{
    const pq_type *type = b->args[index]->type;
    if (letter == 'X') return PQ_OK;
    if (!letter_takes(letter, type)) return pq_bind_mismatch(b);
    if (letter == 'V') return PQ_OK;
    if (letter == 'N' && pq_type_is_numeric(type))
        return pq_bind_cast(b, index, pq_signed_type(type));
    if (letter == 'T' && type->id == PQ_TYPE_TIMESTAMP)
        return pq_bind_cast(b, index, pq_timestamp_type(PQ_MICROS, type->utc));
    return pq_bind_cast(b, index, type_of_letter(letter));
}

static pq_status apply_signature(pq_binding *b)
{
    const char *signature = b->function->signature;
    size_t letters = strcspn(signature, "*>");
    PQ_TRY(check_arity(b, letters, signature[letters] == '*'));
    for (size_t i = 0; i < b->count; i++)
        PQ_TRY(pq_bind_letter(b, i, g_ascii_toupper(signature[PQ_MIN(i, letters - 1)])));
    const char *result = strchr(signature, '>');
    if (result) b->type = result[1] == '=' ? b->args[0]->type : type_of_letter(result[1]);
    return PQ_OK;
}

static pq_status bind(pq_arena *arena, const pq_function *function, const pq_call *call,
                      const pq_expr **result, pq_error *err)
{
    pq_binding b = {
        .build = {arena, err}, .call = call, .function = function, .count = call->arg_count};
    PQ_ARENA_ARRAY(b.args, arena, b.count + 3, err); /* One of the spares is for FILTER. */
    for (size_t i = 0; i < b.count; i++) b.args[i] = call->args[i];
    PQ_TRY(apply_signature(&b));
    if (function->resolve) PQ_TRY(function->resolve(&b));
    if (b.result) {
        *result = b.result;
        return PQ_OK;
    }
    pq_expr draft = {.op = b.function->op, .type = b.type, .function = b.function, .args = b.args};
    if (draft.op == PQ_OP_AGGREGATE) {
        draft.aggregate.id = (pq_aggregate_id)b.function->variant;
        draft.aggregate.distinct = b.call->distinct;
        draft.aggregate.has_filter = b.call->filter != NULL;
        if (b.call->ignore_nulls && draft.aggregate.id >= PQ_AGG_LAG)
            b.args[b.count++] = pq_expr_boolean(true);
        if (b.call->filter)
            PQ_TRY(pq_expr_predicate(arena, b.call->filter, &b.args[b.count++], err));
    }
    draft.arg_count = b.count;
    return pq_expr_make(arena, &draft, result, err);
}

pq_status pq_expr_call(pq_arena *arena, const pq_call *call, const pq_expr **result, pq_error *err)
{
    const pq_function *function = find_function(call->name);
    if (!function) return unknown_function(arena, call->name, err);
    bool aggregates = function->op == PQ_OP_AGGREGATE && !(function->flags & PQ_FN_WINDOW);
    if (!aggregates && (call->distinct || call->filter))
        return PQ_FAIL(err, PQ_USAGE, "%s is not an aggregate function, so it takes no %s",
                       call->name, call->distinct ? "DISTINCT" : "FILTER");
    bool picks_row = function->op == PQ_OP_AGGREGATE &&
                     (function->variant == PQ_AGG_FIRST || function->variant == PQ_AGG_LAST ||
                      function->variant >= PQ_AGG_LAG);
    if (call->ignore_nulls && !picks_row)
        return PQ_FAIL(err, PQ_USAGE, "IGNORE NULLS is not supported for %s", call->name);
    return bind(arena, function, call, result, err);
}

pq_status pq_expr_operator(pq_arena *arena, pq_op op, const pq_expr *const *args, size_t count,
                           const pq_expr **result, pq_error *err)
{
    const pq_function *function = pq_function_of(op);
    pq_call call = {.name = function->names, .args = args, .arg_count = count};
    return bind(arena, function, &call, result, err);
}

pq_status pq_expr_unary(pq_arena *arena, pq_op op, const pq_expr *arg, const pq_expr **result,
                        pq_error *err)
{
    return pq_expr_operator(arena, op, &arg, 1, result, err);
}

pq_status pq_expr_binary(pq_arena *arena, pq_op op, const pq_expr *left, const pq_expr *right,
                         const pq_expr **result, pq_error *err)
{
    return pq_expr_operator(arena, op, (const pq_expr *const[]){left, right}, 2, result, err);
}

pq_status pq_expr_predicate(pq_arena *arena, const pq_expr *expr, const pq_expr **result,
                            pq_error *err)
{
    if (expr->type->id != PQ_TYPE_BOOLEAN && expr->type->id != PQ_TYPE_NULL)
        return PQ_FAIL(err, PQ_USAGE, "a condition must be BOOLEAN, not %s",
                       pq_type_label(expr->type).text);
    return pq_expr_cast_as(arena, expr, pq_type_of(PQ_TYPE_BOOLEAN), PQ_IMPLICIT_CAST, result, err);
}
