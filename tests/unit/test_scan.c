/* Random filters over random layouts must keep the rows that a row-by-row evaluation keeps. */
#include "support.h"

#include <glib.h>
#include <math.h>
#include <stdio.h>
#include <unistd.h>

#include "dataset/scan.h"
#include "pqfmt/write.h"
#include "vector/table.h"

enum { ROWS = 12000, COLUMNS = 8, MOST_VALUES = 40 };
enum { IS_FALSE, IS_UNKNOWN, IS_TRUE };

static const pq_type_id types[COLUMNS] = {PQ_TYPE_INT64,  PQ_TYPE_INT32,  PQ_TYPE_INT64,
                                          PQ_TYPE_UINT64, PQ_TYPE_FLOAT,  PQ_TYPE_DOUBLE,
                                          PQ_TYPE_STRING, PQ_TYPE_BOOLEAN};
static const char *const names[COLUMNS] = {"row", "a", "b", "c", "d", "e", "f", "g"};

typedef struct {
    fixture *f;
    pq_field fields[COLUMNS];
    pq_type schema;
    pq_value *values[COLUMNS];
    pq_dataset *dataset;
} table;

/* A filter, and its truth on each row. */
typedef struct {
    const pq_filter *filter;
    uint8_t *truths;
} predicate;

static pq_storage storage_of(size_t column)
{
    return pq_type_storage(pq_type_of(types[column]));
}

/* Numbers that are near each other give values that are. */
static pq_value make_value(fixture *f, size_t column, int64_t number)
{
    static const double special[] = {NAN, -0.0, 0.0, INFINITY, -INFINITY};
    const char *text;
    switch (types[column]) {
    case PQ_TYPE_INT32: return (pq_value){.integer = number % 997 ? number - 50 : INT32_MAX};
    case PQ_TYPE_INT64: return (pq_value){.integer = (pq_int128)(number - 50) * 1000000007};
    case PQ_TYPE_UINT64: return (pq_value){.integer = UINT64_MAX - (uint64_t)number * 3};
    case PQ_TYPE_BOOLEAN: return (pq_value){.integer = number / 30 % 2};
    case PQ_TYPE_STRING:
        ASSERT_OK(f, pq_arena_printf(&f->arena, &text, &f->err, "%.*s%ld", (int)(number % 7) * 3,
                                     "a long shared prefix", (long)number));
        return (pq_value){.bytes = pq_bytes_of(number % 101 ? text : "")};
    default: return (pq_value){.real = number % 61 < 5 ? special[number % 61] : (double)number / 4};
    }
}

static void fill_column(table *t, size_t column, pq_column *into)
{
    fixture *f = t->f;
    uint64_t spread = 1 + random_below(f, random_below(f, 2) ? 20 : 100000);
    uint64_t run = 1 + random_below(f, 200), null_share = random_below(f, 3) * 3;
    t->values[column] = fixture_alloc(f, ROWS, sizeof(pq_value));
    for (size_t row = 0; row < ROWS; row++) {
        pq_value *value = &t->values[column][row];
        *value = make_value(f, column, (int64_t)(row / run + random_below(f, spread)));
        value->is_null = random_below(f, 10) < null_share || (null_share && row / 700 % 5 == 1);
        if (!column) *value = (pq_value){.integer = row};
        ASSERT_OK(f, pq_column_append_value(into, value, &f->err));
    }
}

static pq_layout *random_layout(fixture *f)
{
    static const char *const encodings[] = {"plain", "dictionary", "delta_binary_packed",
                                            "byte_stream_split"};
    pq_layout *layout;
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    ASSERT_OK(f, pq_layout_set_row_group_rows(layout, 500 + random_below(f, ROWS), &f->err));
    ASSERT_OK(f, pq_layout_set_page_rows(layout, 1 + random_below(f, 600) * 9, &f->err));
    ASSERT_OK(f, pq_layout_set_compression(layout, NULL, random_below(f, 2) ? "none" : "snappy",
                                           &f->err));
    for (size_t column = 0; column < COLUMNS - 1; column++) {
        const char *encoding = encodings[random_below(f, column < 4 ? 4 : 2)];
        ASSERT_OK(f, pq_layout_set_encoding(layout, names[column], encoding, &f->err));
        if (random_below(f, 2))
            ASSERT_OK(f, pq_layout_add_bloom(layout, names[column], 0, 0, &f->err));
    }
    return layout;
}

/* Takes the rows and the layout. */
static pq_dataset *write_and_open(fixture *f, pq_table *rows, pq_layout *layout)
{
    char *path;
    pq_stream *stream;
    pq_dataset *dataset;
    close(g_file_open_tmp(NULL, &path, NULL));
    ASSERT_OK(f, pq_table_into_stream(rows, &stream, &f->err));
    ASSERT_OK(f, pq_write(stream, path, layout, NULL, &f->err));
    ASSERT_OK(f, pq_dataset_open_paths(f->context, (const char *[]){path}, 1, &dataset, &f->err));
    pq_layout_free(layout);
    assert_int_equal(remove(path), 0);
    g_free(path);
    return dataset;
}

static void make_table(fixture *f, table *t)
{
    *t = (table){.f = f, .schema = {PQ_TYPE_STRUCT, .fields = t->fields, .field_count = COLUMNS}};
    for (size_t i = 0; i < COLUMNS; i++)
        t->fields[i] = (pq_field){names[i], pq_type_of(types[i]), .nullable = i != 0};
    pq_table rows;
    ASSERT_OK(f, pq_table_init(&rows, f->context, &t->schema, &f->err));
    for (size_t i = 0; i < COLUMNS; i++) fill_column(t, i, &rows.columns[i]);
    rows.count = ROWS;
    t->dataset = write_and_open(f, &rows, random_layout(f));
}

/* Usually one that the column holds. */
static pq_value random_value(const table *t, size_t column)
{
    fixture *f = t->f;
    pq_value value = t->values[column][random_below(f, ROWS)];
    if (value.is_null || !random_below(f, 4))
        value = make_value(f, column, (int64_t)random_below(f, 3000));
    if (types[column] == PQ_TYPE_INT32 && !random_below(f, 20)) value.integer *= INT64_C(1) << 32;
    return value;
}

static bool compares(pq_comparison comparison, int order)
{
    const bool outcomes[] = {order == 0, order != 0, order<0, order <= 0, order> 0, order >= 0};
    return outcomes[comparison];
}

static predicate random_leaf(const table *t)
{
    fixture *f = t->f;
    size_t index = random_below(f, COLUMNS), kind = random_below(f, 9);
    pq_filter_column column = {.index = index, .type = t->fields[index].type};
    pq_storage storage = storage_of(index);
    pq_value values[MOST_VALUES];
    size_t count = kind == 6 ? 1 + random_below(f, MOST_VALUES) : 1;
    for (size_t i = 0; i < count; i++) values[i] = random_value(t, index);
    bool is_prefix = kind == 7 && storage == PQ_STORAGE_STRING, is_null_test = kind == 8;
    pq_comparison comparison = kind < 6 ? (pq_comparison)kind : PQ_EQ;
    pq_bytes prefix = {values[0].bytes.data,
                       is_prefix ? random_below(f, values[0].bytes.size + 1) : 0};

    predicate p = {.truths = fixture_alloc(f, ROWS, 1)};
    ASSERT_OK(f, is_null_test ? pq_filter_is_null(&f->arena, column, &p.filter, &f->err)
                 : is_prefix  ? pq_filter_starts_with(&f->arena, column, prefix, &p.filter, &f->err)
                 : kind == 6  ? pq_filter_in(&f->arena, column, values, count, &p.filter, &f->err)
                              : pq_filter_compare(&f->arena, column, comparison, values, &p.filter,
                                                  &f->err));
    for (size_t row = 0; row < ROWS; row++) {
        const pq_value *value = &t->values[index][row];
        bool passes = false;
        for (size_t i = 0; i < count; i++)
            passes |= compares(comparison, pq_value_compare(storage, value, &values[i]));
        if (is_prefix)
            passes = value->bytes.size >= prefix.size &&
                     memcmp(value->bytes.data, prefix.data, prefix.size) == 0;
        if (is_null_test) passes = value->is_null;
        p.truths[row] = value->is_null && !is_null_test ? IS_UNKNOWN : passes ? IS_TRUE : IS_FALSE;
    }
    return p;
}

static predicate random_predicate(const table *t, int depth)
{
    fixture *f = t->f;
    size_t kind = depth ? random_below(f, 5) : 0;
    if (kind == 0) return random_leaf(t);
    predicate p = random_predicate(t, depth - 1);
    if (kind == 1) {
        ASSERT_OK(f, pq_filter_not(&f->arena, p.filter, &p.filter, &f->err));
        for (size_t row = 0; row < ROWS; row++) p.truths[row] = IS_TRUE - p.truths[row];
        return p;
    }
    predicate q = random_predicate(t, depth - 1);
    const pq_filter *both[] = {p.filter, q.filter};
    ASSERT_OK(f,
              (kind == 2 ? pq_filter_or : pq_filter_and)(&f->arena, both, 2, &p.filter, &f->err));
    for (size_t row = 0; row < ROWS; row++)
        p.truths[row] =
            kind == 2 ? PQ_MAX(p.truths[row], q.truths[row]) : PQ_MIN(p.truths[row], q.truths[row]);
    return p;
}

/* Checks each row's values, and that every row that should pass did. Returns how many others did.
 */
static size_t check_scan(const table *t, predicate p, unsigned disabled, pq_scan_profile *profile)
{
    fixture *f = t->f;
    size_t columns[] = {0, 1 + random_below(f, COLUMNS - 1), 1 + random_below(f, COLUMNS - 1)};
    pq_scan_options options = {columns, 3, .disabled_skips = disabled};
    pq_stream *scan;
    pq_table rows;
    ASSERT_OK(f, pq_scan_open(t->dataset, &options, &scan, &f->err));
    ASSERT_OK(f, pq_scan_add_filter(scan, p.filter, &f->err));
    ASSERT_OK(f, pq_table_init(&rows, f->context, scan->schema, &f->err));
    ASSERT_OK(f, pq_table_collect(&rows, scan, UINT64_MAX, &f->err));
    pq_vector found[3];
    for (size_t i = 0; i < 3; i++) found[i] = pq_column_view(&rows.columns[i]);
    size_t next = 0, extra = 0;
    for (size_t row = 0; row < ROWS; row++) {
        bool is_kept = next < rows.count && pq_vector_get(&found[0], next).integer == row;
        REQUIRE(is_kept || p.truths[row] != IS_TRUE, "row %zu was lost", row);
        for (size_t i = 1; is_kept && i < 3; i++) {
            pq_value value = pq_vector_get(&found[i], next), *stored = &t->values[columns[i]][row];
            assert_int_equal(value.is_null, stored->is_null);
            assert_true(value.is_null || !pq_value_compare(storage_of(columns[i]), &value, stored));
        }
        extra += is_kept && p.truths[row] != IS_TRUE;
        next += is_kept;
    }
    assert_int_equal(next, rows.count);
    *profile = pq_scan_get_profile(scan);
    pq_table_free(&rows);
    pq_stream_close(scan);
    return extra;
}

static void predicates_keep_the_same_rows_however_they_skip(void **state)
{
    fixture *f = *state;
    uint64_t skipped[PQ_SKIP_COUNT] = {0};
    for (int round = 0; round < 8; round++) {
        table t;
        make_table(f, &t);
        for (int i = 0; i < 60; i++) {
            unsigned disabled = i % 2 ? (unsigned)random_below(f, 1 << PQ_SKIP_COUNT) : 0;
            pq_scan_profile profile;
            assert_int_equal(check_scan(&t, random_predicate(&t, i % 4), disabled, &profile), 0);
            uint64_t accounted = profile.rows.read;
            for (size_t skip = 0; skip < PQ_SKIP_COUNT; skip++) {
                assert_false(disabled >> skip & 1 && profile.rows_skipped[skip]);
                skipped[skip] += profile.rows_skipped[skip];
                accounted += profile.rows_skipped[skip];
            }
            assert_int_equal(accounted, ROWS);
        }
        pq_dataset_release(t.dataset);
        pq_arena_reset(&f->arena);
    }
    for (size_t skip = PQ_SKIP_STATS; skip < PQ_SKIP_COUNT; skip++) assert_true(skipped[skip]);
}

static int compare_values(const void *a, const void *b, void *storage)
{
    return pq_value_compare(*(const pq_storage *)storage, a, b);
}

static predicate random_keys(const table *t, size_t index, size_t count)
{
    fixture *f = t->f;
    pq_storage storage = storage_of(index);
    pq_value *values = fixture_alloc(f, count, sizeof *values);
    pq_vector keys = {t->fields[index].type, .values = fixture_alloc(f, count, 16)};
    for (size_t i = 0; i < count; i++) {
        values[i] = make_value(f, index, (int64_t)random_below(f, 5 * count));
        pq_value_store(storage, &values[i], (void *)keys.values, i);
    }
    predicate p = {.truths = fixture_alloc(f, ROWS, 1)};
    ASSERT_OK(f,
              pq_filter_from_keys(&f->arena, (pq_filter_column){.index = index, .type = keys.type},
                                  &keys, count, (pq_key_filter_limits){0}, &p.filter, &f->err));
    qsort_r(values, count, sizeof *values, compare_values, &storage);
    for (size_t row = 0; row < ROWS; row++) {
        const pq_value *value = &t->values[index][row];
        size_t low = 0;
        for (size_t high = count; low < high;) {
            size_t middle = (low + high) / 2;
            if (pq_value_compare(storage, &values[middle], value) < 0)
                low = middle + 1;
            else
                high = middle;
        }
        if (!value->is_null && low < count && !pq_value_compare(storage, &values[low], value))
            p.truths[row] = IS_TRUE;
    }
    return p;
}

static void join_keys_lose_no_row(void **state)
{
    fixture *f = *state;
    static const size_t counts[] = {0, 1, 30, 900, 20000};
    GString *kinds = g_string_new("");
    table t;
    make_table(f, &t);
    for (size_t column = 1; column < COLUMNS; column++) {
        for (size_t i = 0; i < PQ_COUNT_OF(counts); i++) {
            predicate p = random_keys(&t, column, counts[i]);
            pq_scan_profile profile;
            size_t extra = check_scan(&t, p, 0, &profile);
            assert_in_range(extra, 0, pq_filter_is_exact(p.filter) ? 0 : ROWS * 0.045);
            g_string_append(kinds, pq_filter_kind_name(p.filter));
        }
    }
    pq_dataset_release(t.dataset);
    for (const char *const *kind =
             (const char *[]){"empty", "range", "bitmap", "set", "bloom", NULL};
         *kind; kind++)
        REQUIRE(strstr(kinds->str, *kind), "no filter was a %s", *kind);
    g_string_free(kinds, true);
}

enum { LONG_ROWS = 1000, LONG_ROW_BYTES = 16 << 10 };

static pq_dataset *write_long_rows(fixture *f, uint64_t group_rows)
{
    static const uint8_t text[LONG_ROW_BYTES];
    pq_field fields[] = {{"id", .type = pq_type_of(PQ_TYPE_INT64)},
                         {"text", .type = pq_type_of(PQ_TYPE_BINARY)}};
    pq_type schema = {PQ_TYPE_STRUCT, .fields = fields, .field_count = 2};
    pq_table rows;
    ASSERT_OK(f, pq_table_init(&rows, f->context, &schema, &f->err));
    for (; rows.count < LONG_ROWS; rows.count++) {
        pq_value values[] = {{.integer = rows.count}, {.bytes = {text, sizeof text}}};
        for (size_t i = 0; i < 2; i++)
            ASSERT_OK(f, pq_column_append_value(&rows.columns[i], &values[i], &f->err));
    }
    pq_layout *layout;
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    ASSERT_OK(f, pq_layout_set_row_group_rows(layout, group_rows, &f->err));
    ASSERT_OK(f, pq_layout_set_compression(layout, NULL, "none", &f->err));
    ASSERT_OK(f, pq_layout_set_encoding(layout, "text", "plain", &f->err));
    return write_and_open(f, &rows, layout);
}

static void long_rows_are_shared_among_threads(void **state)
{
    fixture *f = *state;
    f->context->threads = 4;
    for (uint64_t group_rows = 10; group_rows <= LONG_ROWS; group_rows *= 100) {
        pq_dataset *dataset = write_long_rows(f, group_rows);
        pq_stream *scan;
        pq_table rows;
        ASSERT_OK(f, pq_scan_open(dataset, NULL, &scan, &f->err));
        ASSERT_OK(f, pq_table_init(&rows, f->context, scan->schema, &f->err));
        ASSERT_OK(f, pq_table_collect(&rows, scan, UINT64_MAX, &f->err));
        assert_in_range(scan->task_limit, 3, 8);
        assert_int_equal(rows.count, LONG_ROWS);
        pq_vector ids = pq_column_view(&rows.columns[0]);
        for (size_t i = 0; i < LONG_ROWS; i++) assert_int_equal(pq_vector_get(&ids, i).integer, i);
        pq_table_free(&rows);
        pq_stream_close(scan);
        pq_dataset_release(dataset);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(predicates_keep_the_same_rows_however_they_skip),
        FIXTURE_TEST(join_keys_lose_no_row),
        FIXTURE_TEST(long_rows_are_shared_among_threads),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
