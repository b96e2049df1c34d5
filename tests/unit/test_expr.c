/* Casts and the evaluator, where a vector's form or a fast loop could change an answer. What each
 * function means is tested through SQL, in tests/cli/test_functions.py. */
#include "plan/build.h"
#include "plan/evaluate.h"
#include "support.h"
#include "vector/cast.h"

enum { ROWS = 333 };

#define TYPE(id) pq_type_of(PQ_TYPE_##id)
#define CALL(...) PQ_BUILD_CALL(builder(f), __VA_ARGS__)

static const pq_builder *builder(fixture *f)
{
    pq_builder *b = fixture_alloc(f, 1, sizeof *b);
    *b = (pq_builder){&f->arena, &f->err};
    return b;
}

static const pq_expr *column(fixture *f, pq_column_id id, const pq_type *type)
{
    const pq_expr *expr;
    ASSERT_OK(f, pq_expr_column(&f->arena, id, "c", type, true, &expr, &f->err));
    return expr;
}

static const pq_expr *number(fixture *f, int32_t value)
{
    return pq_build_int(builder(f), value);
}

static const pq_expr *text(fixture *f, const char *value)
{
    return pq_build_string(builder(f), pq_bytes_of(value));
}

static pq_vector vector_of(fixture *f, const pq_type *type, const pq_value *values, size_t count)
{
    void *items = fixture_alloc(f, count, pq_type_width(type));
    uint64_t *validity = fixture_alloc(f, pq_bit_words(count), sizeof *validity);
    for (size_t i = 0; i < count; i++) {
        pq_value_store(pq_type_storage(type), &values[i], items, i);
        if (!values[i].is_null) pq_bit_set(validity, i);
    }
    return (pq_vector){.type = type, .values = items, .validity = validity};
}

/* Its columns have the ids 0 and 1. */
static pq_evaluator *evaluator_of(fixture *f, const pq_expr *expr)
{
    const pq_program *program;
    pq_evaluator *evaluator;
    REQUIRE(expr, "%s", f->err.message);
    ASSERT_OK(
        f, pq_program_compile(&f->arena, &expr, 1, (pq_column_id[]){0, 1}, 2, &program, &f->err));
    ASSERT_OK(f, pq_evaluator_new(f->context, program, &evaluator, &f->err));
    return evaluator;
}

static bool same_value(const pq_type *type, pq_value a, pq_value b)
{
    if (a.is_null || b.is_null) return a.is_null == b.is_null;
    return pq_value_compare(pq_type_storage(type), &a, &b) == 0;
}

/* Within the type's range and `bits` bits, and often at an end of either. */
static pq_value random_number(fixture *f, const pq_type *type, unsigned bits)
{
    pq_int128 limit = (pq_int128)1 << bits;
    pq_int128 value =
        (pq_int128)(((pq_uint128)random_bits(f) << 64 | random_bits(f)) % (pq_uint128)limit);
    if (!random_below(f, 4)) value = limit - (pq_int128)random_below(f, 2);
    if (random_below(f, 2)) value = -value;
    if (pq_type_is_real(type)) return (pq_value){.real = (float)value / 8};
    pq_int128 least;
    pq_int128 greatest;
    pq_type_range(type, &least, &greatest);
    return (pq_value){.integer = PQ_MAX(PQ_MIN(value, greatest), least)};
}

static void check_cast(fixture *f, const pq_type *from, const pq_type *to, unsigned bits)
{
    enum { COUNT = 40 };
    pq_value values[COUNT];
    for (size_t i = 0; i < COUNT; i++)
        values[i] = i == 7 ? (pq_value){.is_null = true} : random_number(f, from, bits);
    pq_vector input = vector_of(f, from, values, COUNT);
    pq_vector output;
    ASSERT_OK(f, pq_vector_cast(&input, COUNT, to, PQ_CAST_TRY, &f->arena, &output, &f->err));
    bool some_fail = false;
    for (size_t i = 0; i < COUNT; i++) {
        pq_value expected;
        ASSERT_OK(f,
                  pq_value_cast(from, &values[i], to, PQ_CAST_TRY, &f->arena, &expected, &f->err));
        REQUIRE(same_value(to, pq_vector_get(&output, i), expected), "%s to %s",
                pq_type_label(from).text, pq_type_label(to).text);
        some_fail |= expected.is_null && !values[i].is_null;
        if (!pq_cast_is_lossless(from, to) || !pq_cast_exists(to, from)) continue;
        ASSERT_OK(
            f, pq_value_cast(to, &expected, from, PQ_CAST_STRICT, &f->arena, &expected, &f->err));
        REQUIRE(same_value(from, expected, values[i]), "%s through %s", pq_type_label(from).text,
                pq_type_label(to).text);
    }
    assert_int_equal(pq_vector_cast(&input, COUNT, to, PQ_CAST_STRICT, &f->arena, &output, &f->err),
                     some_fail ? PQ_BAD_DATA : PQ_OK);
    assert_true(!some_fail || pq_cast_can_fail(from, to));
}

static void vector_casts_agree_with_value_casts(void **state)
{
    fixture *f = *state;
    const pq_type *types[] = {TYPE(BOOLEAN),
                              TYPE(INT8),
                              TYPE(UINT16),
                              TYPE(INT32),
                              TYPE(UINT32),
                              TYPE(INT64),
                              TYPE(UINT64),
                              TYPE(FLOAT),
                              TYPE(DOUBLE),
                              TYPE(DATE),
                              TYPE(TIME),
                              TYPE(TIMESTAMP),
                              TYPE(TIMESTAMP96),
                              pq_timestamp_type(PQ_MILLIS, true),
                              pq_timestamp_type(PQ_NANOS, false),
                              pq_decimal_type(9, 2),
                              pq_decimal_type(6, 1),
                              pq_decimal_type(18, 0),
                              pq_decimal_type(18, 5),
                              pq_decimal_type(38, 5),
                              pq_decimal_type(38, 30)};
    static const unsigned widths[] = {3, 7, 16, 31, 50, 53, 54, 63, 126};
    for (size_t from = 0; from < PQ_COUNT_OF(types); from++)
        for (size_t to = 0; to < PQ_COUNT_OF(types); to++)
            for (size_t i = 0; i < PQ_COUNT_OF(widths) && pq_cast_exists(types[from], types[to]);
                 i++)
                check_cast(f, types[from], types[to], widths[i]);
}

static void types_widen_only_without_loss(void **state)
{
    fixture *f = *state;
    const pq_type *cases[][3] = {
        {TYPE(INT32), TYPE(INT64), TYPE(INT64)},
        {TYPE(INT32), TYPE(UINT32), TYPE(INT64)},
        {TYPE(INT64), TYPE(UINT64), pq_decimal_type(20, 0)},
        {TYPE(INT32), TYPE(FLOAT), TYPE(DOUBLE)},
        {TYPE(INT64), TYPE(DOUBLE), NULL},
        {pq_decimal_type(9, 3), pq_decimal_type(9, 1), pq_decimal_type(11, 3)},
        {pq_decimal_type(38, 0), pq_decimal_type(2, 1), NULL},
        {pq_decimal_type(9, 2), TYPE(DOUBLE), NULL},
        {pq_timestamp_type(PQ_MILLIS, true), TYPE(TIMESTAMP), TYPE(TIMESTAMP)},
        {TYPE(NULL), TYPE(DATE), TYPE(DATE)},
        {TYPE(STRING), TYPE(BINARY), TYPE(BINARY)},
        {TYPE(STRING), TYPE(INT32), NULL},
    };
    for (size_t i = 0; i < 2 * PQ_COUNT_OF(cases); i++) {
        const pq_type *const *types = cases[i / 2];
        const pq_type *common;
        ASSERT_OK(f, pq_type_widen(types[i % 2], types[!(i % 2)], &f->arena, &common, &f->err));
        REQUIRE(common && types[2] ? pq_type_equal(common, types[2]) : common == types[2],
                "case %zu", i / 2);
    }
}

static void structs_widen_and_cast_by_name(void **state)
{
    fixture *f = *state;
    const pq_field old_fields[] = {{.name = "a", .type = TYPE(INT32)}};
    const pq_field new_fields[] = {{.name = "b", .type = TYPE(STRING)},
                                   {.name = "A", .type = TYPE(INT64)}};
    const pq_type old = {.id = PQ_TYPE_STRUCT, .fields = old_fields, .field_count = 1};
    const pq_type new = {.id = PQ_TYPE_STRUCT, .fields = new_fields, .field_count = 2};
    const pq_type *common;
    ASSERT_OK(f, pq_type_widen(&new, &old, &f->arena, &common, &f->err));
    assert_true(pq_type_equal(common, &new) && common->fields[0].nullable);
    pq_vector field = vector_of(f, TYPE(INT32), &(pq_value){.integer = -5}, 1);
    pq_vector row = {.type = &old, .children = &field};
    ASSERT_OK(f, pq_vector_cast(&row, 1, common, PQ_CAST_STRICT, &f->arena, &row, &f->err));
    assert_true(pq_vector_is_null(&row.children[0], 0));
    assert_int_equal(((const int64_t *)row.children[1].values)[0], -5);
}

static void check_arithmetic(fixture *f, const pq_type *type, const char *op, unsigned bits)
{
    const pq_expr *expr = CALL(op, column(f, 0, type), column(f, 1, type));
    pq_evaluator *evaluator = evaluator_of(f, expr);
    pq_int128 least;
    pq_int128 greatest;
    pq_type_range(expr->type, &least, &greatest);
    pq_value operands[2][ROWS];
    pq_value expected[ROWS];
    for (size_t row = 0; row < ROWS; row++) {
        pq_int128 a = (operands[0][row] = random_number(f, type, bits)).integer;
        pq_int128 b = (operands[1][row] = random_number(f, type, bits)).integer;
        pq_int128 *result = &expected[row].integer;
        bool fails = *op == '+'   ? __builtin_add_overflow(a, b, result)
                     : *op == '-' ? __builtin_sub_overflow(a, b, result)
                     : *op == '*' ? __builtin_mul_overflow(a, b, result)
                                  : (*result = b ? a % b : 0, !b);
        expected[row].is_null = fails || *result < least || *result > greatest;
    }
    /* Rows that fail are first hidden by NULLs, which keep their values, then shown one by one. */
    pq_vector columns[] = {vector_of(f, type, operands[0], ROWS),
                           vector_of(f, type, operands[1], ROWS)};
    uint64_t *validity = (uint64_t *)vector_of(f, expr->type, expected, ROWS).validity;
    columns[0].validity = validity;
    pq_vector result;
    ASSERT_OK(f, pq_evaluate(evaluator, &(pq_batch){columns, ROWS}, &result, &f->err));
    for (size_t row = 0; row < ROWS; row++)
        REQUIRE(same_value(expr->type, pq_vector_get(&result, row), expected[row]), "%s of %s", op,
                pq_type_label(type).text);
    for (size_t row = 0; row < 20; row++) {
        pq_vector one[] = {vector_of(f, type, &operands[0][row], 1),
                           vector_of(f, type, &operands[1][row], 1)};
        assert_int_equal(pq_evaluate(evaluator, &(pq_batch){one, 1}, &result, &f->err),
                         expected[row].is_null ? PQ_BAD_DATA : PQ_OK);
    }
    pq_evaluator_free(evaluator);
}

static void arithmetic_is_exact_or_fails(void **state)
{
    fixture *f = *state;
    const pq_type *types[] = {TYPE(INT8),
                              TYPE(INT32),
                              TYPE(INT64),
                              pq_decimal_type(4, 1),
                              pq_decimal_type(9, 2),
                              pq_decimal_type(18, 2),
                              pq_decimal_type(38, 2)};
    static const unsigned widths[] = {3, 7, 16, 31, 32, 63, 64, 125, 126};
    static const char *const operators[] = {"+", "-", "*", "%"};
    for (size_t type = 0; type < PQ_COUNT_OF(types); type++)
        for (size_t op = 0; op < PQ_COUNT_OF(operators); op++)
            for (size_t i = 0; i < PQ_COUNT_OF(widths); i++)
                check_arithmetic(f, types[type], operators[op], widths[i]);
}

static pq_vector dictionary_of(fixture *f, const char *const *entries, size_t entry_count,
                               size_t used)
{
    pq_value *values = fixture_alloc(f, entry_count, sizeof *values);
    for (size_t i = 0; i < entry_count; i++) values[i].bytes = pq_bytes_of(entries[i]);
    pq_vector vector = vector_of(f, TYPE(STRING), values, entry_count);
    uint32_t *codes = fixture_alloc(f, ROWS, sizeof *codes);
    uint64_t *validity = fixture_alloc(f, pq_bit_words(ROWS), sizeof *validity);
    for (size_t row = 0; row < ROWS; row++) {
        bool is_null = !random_below(f, 5);
        codes[row] = (uint32_t)random_below(f, is_null ? entry_count : used);
        if (!is_null) pq_bit_set(validity, row);
    }
    return (pq_vector){.type = vector.type,
                       .form = PQ_DICTIONARY,
                       .values = vector.values,
                       .validity = validity,
                       .codes = codes,
                       .entry_count = (uint32_t)entry_count,
                       .dictionary_id = pq_dictionary_id_new()};
}

static void dictionaries_give_what_flat_vectors_do(void **state)
{
    fixture *f = *state;
    static const char *const entries[][4] = {{"1", "0", "  300             ", "not a number"},
                                             {"0", "7", "-2", "5"}};
    const pq_expr *s = column(f, 0, TYPE(STRING));
    const pq_expr *n = pq_build_cast(builder(f), s, TYPE(INT32));
    const pq_expr *exprs[] = {
        CALL("concat", s, text(f, " and a long tail")),
        CALL("coalesce", s, text(f, "none")),
        CALL("nullif", s, text(f, "0")),
        CALL("if", CALL("<>", n, number(f, 0)), CALL("div", number(f, 600), n), number(f, -1)),
        CALL("or", CALL("like", s, text(f, "%0%")), CALL("<", s, column(f, 1, TYPE(STRING)))),
        CALL("in", CALL("trim", s), text(f, "300"), text(f, "7"),
             pq_build_null(builder(f), s->type)),
    };
    for (size_t i = 0; i < PQ_COUNT_OF(exprs); i++) {
        pq_evaluator *by_entry = evaluator_of(f, exprs[i]);
        pq_evaluator *by_row = evaluator_of(f, exprs[i]);
        for (size_t batch = 0; batch < 4; batch++) {
            pq_vector columns[] = {dictionary_of(f, entries[batch % 2], 4, 3),
                                   dictionary_of(f, entries[1], 4, 4)};
            pq_vector result;
            pq_vector expected;
            ASSERT_OK(f, pq_evaluate(by_entry, &(pq_batch){columns, ROWS}, &result, &f->err));
            for (size_t c = 0; c < 2; c++)
                ASSERT_OK(f, pq_vector_flatten(&columns[c], ROWS, &f->arena, &columns[c], &f->err));
            ASSERT_OK(f, pq_evaluate(by_row, &(pq_batch){columns, ROWS}, &expected, &f->err));
            for (size_t row = 0; row < ROWS; row++)
                assert_true(same_value(result.type, pq_vector_get(&result, row),
                                       pq_vector_get(&expected, row)));
            if (i == 0) assert_int_equal(result.form, PQ_DICTIONARY);
        }
        pq_evaluator_free(by_entry);
        pq_evaluator_free(by_row);
    }
    pq_evaluator *evaluator = evaluator_of(f, n);
    pq_vector uses_bad_entry = dictionary_of(f, entries[0], 4, 4);
    pq_vector result;
    ASSERT_FAILS(f, pq_evaluate(evaluator, &(pq_batch){&uses_bad_entry, ROWS}, &result, &f->err),
                 PQ_BAD_DATA, "not a number");
    pq_evaluator_free(evaluator);
}

static const char *next_character(const char *text)
{
    return text + (*text == '\xC3' ? 2 : 1);
}

static bool naive_like(const char *text, const char *pattern)
{
    if (*pattern == '%')
        return naive_like(text, pattern + 1) ||
               (*text && naive_like(next_character(text), pattern));
    if (!*pattern || !*text) return *pattern == *text;
    if (*pattern == '_') return naive_like(next_character(text), pattern + 1);
    return *pattern == *text && naive_like(text + 1, pattern + 1);
}

static pq_value random_text(fixture *f, size_t longest, size_t alphabet)
{
    static const char *const pieces[] = {"a", "a", "b", "\xC3\xA9", "%", "%", "_"};
    char *text = fixture_alloc(f, 2 * longest + 1, 1);
    char *end = text;
    for (size_t left = random_below(f, longest + 1); left; left--)
        end = stpcpy(end, pieces[random_below(f, alphabet)]);
    return (pq_value){.bytes = pq_bytes_of(text)};
}

static void like_agrees_with_backtracking(void **state)
{
    fixture *f = *state;
    enum { COUNT = PQ_BATCH_ROWS };
    pq_value *texts = fixture_alloc(f, COUNT, sizeof *texts);
    pq_value *patterns = fixture_alloc(f, COUNT, sizeof *patterns);
    pq_evaluator *evaluator =
        evaluator_of(f, CALL("like", column(f, 0, TYPE(STRING)), column(f, 1, TYPE(STRING))));
    for (size_t longest = 3; longest < 50; longest *= 2) {
        for (size_t row = 0; row < COUNT; row++) {
            texts[row] = random_text(f, longest, 4);
            patterns[row] = random_text(f, 8, 7);
        }
        pq_vector columns[] = {vector_of(f, TYPE(STRING), texts, COUNT),
                               vector_of(f, TYPE(STRING), patterns, COUNT)};
        pq_vector result;
        ASSERT_OK(f, pq_evaluate(evaluator, &(pq_batch){columns, COUNT}, &result, &f->err));
        for (size_t row = 0; row < COUNT; row++) {
            const char *subject = (const char *)texts[row].bytes.data;
            const char *pattern = (const char *)patterns[row].bytes.data;
            REQUIRE(pq_vector_get(&result, row).integer == naive_like(subject, pattern),
                    "'%s' LIKE '%s'", subject, pattern);
        }
    }
    pq_evaluator_free(evaluator);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(vector_casts_agree_with_value_casts),
        FIXTURE_TEST(types_widen_only_without_loss),
        FIXTURE_TEST(structs_widen_and_cast_by_name),
        FIXTURE_TEST(arithmetic_is_exact_or_fails),
        FIXTURE_TEST(dictionaries_give_what_flat_vectors_do),
        FIXTURE_TEST(like_agrees_with_backtracking),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
