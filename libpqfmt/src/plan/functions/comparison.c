/* Comparisons, IN, NULLIF, GREATEST and LEAST. NaN equals NaN and is above every other number. */
#include "filter/leaf.h"
#include "plan/blend.h"
#include "plan/functions/kernel.h"

#define COMPARISON_LOOPS(name, Type, equal, less)                                                  \
    PQ_BINARY_LOOP(equal_##name, Type, uint8_t, bool, out[i] = (equal))                            \
    PQ_BINARY_LOOP(less_##name, Type, uint8_t, bool, out[i] = (less))
#define INTEGER_LOOPS(name, Type) COMPARISON_LOOPS(name, Type, a == b, a < b)
#define REAL_LOOPS(name, Type)                                                                     \
    COMPARISON_LOOPS(name, Type, (a == b) | ((a != a) & (b != b)), (a == a) & !(a >= b))

INTEGER_LOOPS(8, uint8_t)
INTEGER_LOOPS(32, int32_t)
INTEGER_LOOPS(64, int64_t)
INTEGER_LOOPS(128, pq_int128)
REAL_LOOPS(float, float)
REAL_LOOPS(double, double)
/* Views that differ only in where they point may still be equal. */
PQ_BINARY_LOOP(equal_views, pq_string, uint8_t, uint64_t, {
    bool same_start = a.words[0] == b.words[0];
    bool same_rest = a.words[1] == b.words[1];
    out[i] = same_start & same_rest;
    awkward |= same_start & !same_rest & ((uint32_t)a.words[0] > PQ_STRING_INLINE);
})

static int compare_rows(const pq_vector *a, size_t a_row, const pq_vector *b, size_t b_row);

static int compare_lists(const pq_vector *a, pq_span a_span, const pq_vector *b, pq_span b_span)
{
    for (uint32_t i = 0; i < PQ_MIN(a_span.length, b_span.length); i++) {
        int order = compare_rows(a->children, a_span.offset + i, b->children, b_span.offset + i);
        if (order) return order;
    }
    return (a_span.length > b_span.length) - (a_span.length < b_span.length);
}

/* Of any type. Within a list or struct, NULL equals NULL and comes first. */
static int compare_rows(const pq_vector *a, size_t a_row, const pq_vector *b, size_t b_row)
{
    bool a_null = pq_vector_is_null(a, a_row);
    bool b_null = pq_vector_is_null(b, b_row);
    if (a_null || b_null) return b_null - a_null;
    pq_storage storage = pq_type_storage(a->type);
    if (storage == PQ_STORAGE_LIST)
        return compare_lists(a, ((const pq_span *)a->values)[a_row], b,
                             ((const pq_span *)b->values)[b_row]);
    if (storage != PQ_STORAGE_STRUCT) {
        pq_value left = pq_vector_get(a, a_row);
        pq_value right = pq_vector_get(b, b_row);
        return pq_value_compare(storage, &left, &right);
    }
    int order = 0;
    for (size_t i = 0; i < a->type->field_count && !order; i++)
        order = compare_rows(&a->children[i], a_row, &b->children[i], b_row);
    return order;
}

static void compare_strings(const pq_invocation *call, const pq_vector *a, const pq_vector *b,
                            bool less)
{
    if (!less && pq_run_binary_loop(call, equal_views, a, b, 1)) return;
    const pq_string *lefts = a->values;
    const pq_string *rights = b->values;
    size_t left_step = a->form == PQ_FLAT;
    size_t right_step = b->form == PQ_FLAT;
    uint8_t *out = call->out;
    memset(out, 0, call->count);
    PQ_EACH_ROW(row, call->live, call->count) {
        const pq_string *left = &lefts[row * left_step];
        const pq_string *right = &rights[row * right_step];
        out[row] = less ? pq_string_compare(left, right) < 0 : pq_string_equal(left, right);
    }
}

/* Sets each row's result to a < b, or to a = b. */
static void test_order(const pq_invocation *call, const pq_vector *a, const pq_vector *b, bool less)
{
    static pq_binary_loop *const loops[][2] = {
        {equal_8, less_8},     {equal_32, less_32},       {equal_64, less_64},
        {equal_128, less_128}, {equal_float, less_float}, {equal_double, less_double}};
    pq_storage storage = pq_type_storage(a->type);
    if (storage < PQ_STORAGE_STRING) {
        (void)pq_run_binary_loop(call, loops[storage][less], a, b, 1);
    } else if (storage == PQ_STORAGE_STRING) {
        compare_strings(call, a, b, less);
    } else {
        for (size_t row = 0; row < call->count; row++) {
            int order = compare_rows(a, row, b, row);
            PQ_OUT(uint8_t, call, row) = less ? order < 0 : order == 0;
        }
    }
}

static pq_status compare(pq_invocation *call)
{
    pq_op op = call->expr->op;
    bool swapped = op == PQ_OP_GT || op == PQ_OP_LE;
    test_order(call, &call->args[swapped], &call->args[!swapped], op != PQ_OP_EQ && op != PQ_OP_NE);
    if (op == PQ_OP_NE || op == PQ_OP_LE || op == PQ_OP_GE) {
        uint8_t *restrict out = call->out;
        for (size_t i = 0, count = call->count; i < count; i++) out[i] ^= 1;
    }
    return PQ_OK;
}

static pq_status null_safe_equal(pq_invocation *call)
{
    const pq_vector *args = call->args;
    const uint64_t *left;
    const uint64_t *right;
    uint64_t *either_null;
    test_order(call, &args[0], &args[1], false);
    PQ_TRY(pq_rows_valid(call->live, &args[0], call->count, call->arena, &left, call->err));
    PQ_TRY(pq_rows_valid(call->live, &args[1], call->count, call->arena, &right, call->err));
    PQ_TRY(pq_rows_copy(call->live, call->count, call->arena, &either_null, call->err));
    for (size_t i = 0; i < pq_bit_words(call->count); i++) either_null[i] &= ~(left[i] & right[i]);
    PQ_EACH_ROW(row, either_null, call->count)
        PQ_OUT(uint8_t, call, row) = pq_bit_get(left, row) == pq_bit_get(right, row);
    return PQ_OK;
}

/* Whether comparing stored values is right: for order, or at least for equality. */
static bool can_compare(const pq_type *type, bool for_order)
{
    if (type->id == PQ_TYPE_MAP) return false;
    for (size_t i = 0; i < type->field_count; i++)
        if (!can_compare(type->fields[i].type, for_order)) return false;
    return !for_order || pq_type_is_nested(type) || pq_type_is_orderable(type);
}

static pq_status resolve_comparison(pq_binding *b)
{
    PQ_TRY(pq_bind_comparable(b));
    pq_op op = b->function->op;
    for (size_t i = 0; i < b->count && b->args[i]->type->id == PQ_TYPE_INTERVAL; i++)
        PQ_TRY(pq_built(&b->build, PQ_BUILD_CALL(&b->build, "interval_micros", b->args[i]),
                        &b->args[i]));
    return can_compare(b->args[0]->type, op >= PQ_OP_LT && op <= PQ_OP_GE) ? PQ_OK
                                                                           : pq_bind_mismatch(b);
}

static pq_status resolve_between(pq_binding *b)
{
    const pq_builder *build = &b->build;
    return pq_bind_as(b, PQ_BUILD_OP(build, PQ_OP_AND,
                                     PQ_BUILD_OP(build, PQ_OP_GE, b->args[0], b->args[1]),
                                     PQ_BUILD_OP(build, PQ_OP_LE, b->args[0], b->args[2])));
}

static bool is_clamped(const pq_expr *expr)
{
    return expr->op == PQ_OP_CAST && expr->function->variant == PQ_CAST_CLAMP;
}

static pq_status resolve_in(pq_binding *b)
{
    PQ_TRY(resolve_comparison(b));
    bool item_is_clamped = false;
    for (size_t i = 1; i < b->count; i++) item_is_clamped |= is_clamped(b->args[i]);
    if (!item_is_clamped || !is_clamped(b->args[0]) || b->args[0]->type->id != PQ_TYPE_DECIMAL)
        return PQ_OK;
    /* Two clamped values would seem equal, so each pair gets a type of its own. */
    for (size_t i = 1; i < b->count; i++)
        b->args[i] = PQ_BUILD_OP(&b->build, PQ_OP_EQ, b->call->args[0], b->call->args[i]);
    return pq_bind_as(b, pq_build_op(&b->build, PQ_OP_OR, b->args + 1, b->count - 1));
}

typedef struct {
    const pq_filter *filter;
    bool has_null;
} item_set;

/* A list of literals is tested as a scan would test it. */
static pq_status prepare_in(const pq_expr *expr, pq_arena *arena, const void **prepared,
                            pq_error *err)
{
    pq_value *values;
    size_t count = 0;
    PQ_ARENA_ARRAY(values, arena, expr->arg_count, err);
    for (size_t i = 1; i < expr->arg_count; i++)
        if (!expr->args[i]->value.is_null) values[count++] = expr->args[i]->value;
    item_set *set;
    PQ_ARENA_ARRAY(set, arena, 1, err);
    set->has_null = count < expr->arg_count - 1;
    *prepared = set;
    return pq_filter_in(arena, (pq_filter_column){.type = expr->args[0]->type}, values, count,
                        &set->filter, err);
}

static pq_status in_list(pq_invocation *call)
{
    const item_set *set = call->prepared;
    pq_row_test_run(&set->filter->test, pq_type_storage(call->args[0].type), call->args[0].values,
                    call->count, call->out);
    if (!set->has_null) return PQ_OK;
    return pq_rows_where(call->live, &call->result, true, call->count, call->arena,
                         &call->result.validity, call->err);
}

/* The first argument keeps its type, and is cast to the second's only to be compared. */
static pq_status null_if(pq_invocation *call)
{
    const pq_vector *other = &call->args[1];
    size_t count = call->count;
    pq_vector value = call->args[0];
    pq_invocation test = *call;
    const uint64_t *rows;
    PQ_TRY(pq_rows_valid(call->live, other, count, call->arena, &rows, call->err));
    PQ_TRY(pq_vector_restrict(&value, rows, count, call->arena, call->err));
    PQ_TRY(
        pq_vector_cast(&value, count, other->type, PQ_CAST_CLAMP, call->arena, &value, call->err));
    PQ_TRY(pq_rows_valid(rows, &value, count, call->arena, &test.live, call->err));
    test.out = pq_arena_alloc(call->arena, count, sizeof(uint8_t), call->err);
    if (!test.out) return PQ_NO_MEMORY;
    test_order(&test, &value, other, false);
    pq_vector equal = {.type = pq_type_of(PQ_TYPE_BOOLEAN), .values = test.out};
    PQ_TRY(pq_rows_where(test.live, &equal, true, count, call->arena, &rows, call->err));
    PQ_TRY(pq_rows_minus(call->live, rows, count, call->arena, &rows, call->err));
    call->result = call->args[0];
    return pq_vector_restrict(&call->result, rows, count, call->arena, call->err);
}

static bool null_if_can_fail(const pq_expr *expr)
{
    const pq_type *type = expr->type;
    return pq_type_storage(type) >= PQ_STORAGE_STRING &&
           pq_cast_can_fail(type, expr->args[1]->type);
}

static pq_status resolve_null_if(pq_binding *b)
{
    PQ_TRY(pq_bind_comparable(b));
    b->args[0] = b->call->args[0];
    return can_compare(b->type, false) ? PQ_OK : pq_bind_mismatch(b);
}

/* The variant is true for the greatest. NULLs are skipped. */
static pq_status extreme(pq_invocation *call)
{
    bool greatest = call->expr->function->variant;
    size_t count = call->count;
    pq_arena *arena = call->arena;
    pq_vector beats = {.type = pq_type_of(PQ_TYPE_BOOLEAN), .values = call->out};
    pq_vector best;
    PQ_TRY(pq_vector_flatten(&call->args[0], count, arena, &best, call->err));
    for (size_t i = 1; i < call->expr->arg_count; i++) {
        pq_vector_part parts[] = {{best, NULL}, {call->args[i], NULL}};
        const uint64_t *beaten;
        test_order(call, &parts[!greatest].vector, &parts[greatest].vector, true);
        PQ_TRY(pq_rows_where(call->live, &beats, true, count, arena, &beaten, call->err));
        PQ_TRY(pq_rows_valid(beaten, &call->args[i], count, arena, &beaten, call->err));
        PQ_TRY(pq_rows_valid(call->live, &best, count, arena, &parts[0].mask, call->err));
        PQ_TRY(pq_rows_minus(parts[0].mask, beaten, count, arena, &parts[0].mask, call->err));
        PQ_TRY(pq_rows_minus(call->live, parts[0].mask, count, arena, &parts[1].mask, call->err));
        PQ_TRY(pq_vector_blend(best.type, parts, 2, count, arena, &best, call->err));
    }
    call->result = best;
    return PQ_OK;
}

static pq_status resolve_extreme(pq_binding *b)
{
    PQ_TRY(pq_bind_common(b, NULL));
    return pq_type_is_orderable(b->type) ? PQ_OK : pq_bind_mismatch(b);
}

#define COMPARISON(names, op_)                                                                     \
    PQ_FUNCTION(names, "XX>B", compare, .op = (op_), .flags = PQ_FN_INFIX,                         \
                .resolve = resolve_comparison)
#define EXTREME(names, greatest)                                                                   \
    PQ_FUNCTION(names, "XX*", extreme, .flags = PQ_FN_TAKES_NULL, .variant = (greatest),           \
                .resolve = resolve_extreme)

const pq_function pq_comparison_functions[] = {
    COMPARISON("= ==", PQ_OP_EQ),
    COMPARISON("<> !=", PQ_OP_NE),
    COMPARISON("<", PQ_OP_LT),
    COMPARISON("<=", PQ_OP_LE),
    COMPARISON(">", PQ_OP_GT),
    COMPARISON(">=", PQ_OP_GE),
    PQ_FUNCTION("<=> equal_null", "XX>B", null_safe_equal, .op = PQ_OP_NULL_SAFE_EQ,
                .flags = PQ_FN_INFIX | PQ_FN_TAKES_NULL | PQ_FN_NEVER_NULL,
                .resolve = resolve_comparison),
    PQ_FUNCTION("in", "XX*>B", in_list, .op = PQ_OP_IN, .resolve = resolve_in,
                .prepare = prepare_in),
    PQ_FUNCTION("between", "XXX", NULL, .resolve = resolve_between),
    PQ_FUNCTION("nullif", "XX>=", null_if, .flags = PQ_FN_TAKES_NULL | PQ_FN_GIVES_NULL,
                .resolve = resolve_null_if, .can_fail = null_if_can_fail),
    EXTREME("greatest", true),
    EXTREME("least", false),
    {0},
};
