/* The sorter against qsort, on keys that tie often and differ late, at every size of memory. */
#include <math.h>
#include <stdio.h>

#include "support.h"
#include "vector/sort.h"
#include "vector/table.h"

enum { ID, FLAG, SMALL, WIDE, HUGE_INTEGER, REAL, TEXT, KEY_COLUMNS, LIST = KEY_COLUMNS, COLUMNS };

typedef struct {
    pq_field element, fields[COLUMNS];
    pq_type list, schema;
    pq_value (*rows)[KEY_COLUMNS];
    size_t count;
    pq_sort_key keys[3];
    size_t key_count;
} sample;

static pq_value random_value(fixture *f, int column)
{
    static const double reals[] = {NAN, -NAN, 0.0, -0.0, INFINITY, -INFINITY, 1e-310, -1.5};
    if (random_below(f, 10) == 0) return (pq_value){.is_null = true};
    int64_t any = (int64_t)random_bits(f) >> random_below(f, 64);
    switch (column) {
    case FLAG: return (pq_value){.integer = any & 1};
    case SMALL: return (pq_value){.integer = any % 50 * 1024};
    case WIDE: return (pq_value){.integer = any % 7 ? any : any % 2 ? INT64_MIN : INT64_MAX};
    case HUGE_INTEGER: return (pq_value){.integer = (pq_int128)any * (1LL << random_below(f, 50))};
    case REAL: return (pq_value){.real = any % 2 ? reals[random_below(f, 8)] : (double)any / 3};
    default: break;
    }
    size_t size = random_below(f, 30);
    uint8_t *text = fixture_alloc(f, size, 1);
    memset(text, any & 1 ? 0 : 'a', size);
    if (size) text[random_below(f, size)] = (uint8_t)(random_below(f, 3) * 127);
    return (pq_value){.bytes = {text, size}};
}

static sample *make_sample(fixture *f, size_t count)
{
    static const pq_type decimal = {PQ_TYPE_DECIMAL, .precision = 38};
    const pq_type *types[KEY_COLUMNS] = {pq_type_of(PQ_TYPE_INT32),
                                         pq_type_of(PQ_TYPE_BOOLEAN),
                                         pq_type_of(PQ_TYPE_INT32),
                                         pq_type_of(PQ_TYPE_INT64),
                                         &decimal,
                                         pq_type_of(PQ_TYPE_DOUBLE),
                                         pq_type_of(PQ_TYPE_BINARY)};
    sample *s = fixture_alloc(f, 1, sizeof *s);
    s->element = (pq_field){"element", .type = types[TEXT], .nullable = true};
    s->list = (pq_type){PQ_TYPE_LIST, .fields = &s->element, .field_count = 1};
    for (int i = 0; i < COLUMNS; i++)
        s->fields[i] = (pq_field){"c", .type = i == LIST ? &s->list : types[i], .nullable = true};
    s->schema = (pq_type){PQ_TYPE_STRUCT, .fields = s->fields, .field_count = COLUMNS};
    s->rows = fixture_alloc(f, count, sizeof *s->rows);
    s->count = count;
    for (size_t row = 0; row < count; row++)
        for (int i = 0; i < KEY_COLUMNS; i++)
            s->rows[row][i] = i == ID ? (pq_value){.integer = row} : random_value(f, i);
    return s;
}

/* A row's list holds the texts of the rows from it on, up to three. */
static size_t list_length(const sample *s, size_t id)
{
    return PQ_MIN(id % 4, s->count - id);
}

static pq_stream *open_sample(fixture *f, const sample *s, pq_context *context)
{
    pq_table table;
    ASSERT_OK(f, pq_table_init(&table, f->context, &s->schema, &f->err));
    pq_span *spans = fixture_alloc(f, s->count, sizeof *spans);
    for (size_t row = 0; row < s->count; row++) {
        spans[row] = (pq_span){(uint32_t)row, (uint32_t)list_length(s, row)};
        for (int i = 0; i < KEY_COLUMNS; i++)
            ASSERT_OK(f, pq_column_append_value(&table.columns[i], &s->rows[row][i], &f->err));
    }
    pq_vector texts = pq_column_view(&table.columns[TEXT]);
    pq_vector lists = {.type = &s->list, .values = spans, .children = &texts};
    ASSERT_OK(f, pq_column_append(&table.columns[LIST], &lists, (pq_selection){.count = s->count},
                                  &f->err));
    table.count = s->count;
    table.context = context; /* The rows themselves stay outside its limit. */
    pq_stream *stream;
    ASSERT_OK(f, pq_table_into_stream(&table, &stream, &f->err));
    return stream;
}

static int compare_plainly(int column, const pq_value *a, const pq_value *b)
{
    if (column == TEXT) return pq_bytes_compare(a->bytes, b->bytes);
    if (column != REAL) return (a->integer > b->integer) - (a->integer < b->integer);
    if (isnan(a->real) || isnan(b->real)) return !!isnan(a->real) - !!isnan(b->real);
    return (a->real > b->real) - (a->real < b->real);
}

static int compare_ids(const void *first, const void *second, void *user)
{
    const sample *s = user;
    size_t x = *(const size_t *)first;
    size_t y = *(const size_t *)second;
    for (const pq_sort_key *key = s->keys; key < s->keys + s->key_count; key++) {
        const pq_value *a = &s->rows[x][key->column];
        const pq_value *b = &s->rows[y][key->column];
        if (a->is_null && b->is_null) continue;
        if (a->is_null) return key->nulls_first ? -1 : 1;
        if (b->is_null) return key->nulls_first ? 1 : -1;
        int order = compare_plainly((int)key->column, a, b);
        if (order) return key->descending ? -order : order;
    }
    return x < y ? -1 : 1;
}

static void expect_same(int column, const pq_vector *vector, size_t row, const pq_value *wanted)
{
    pq_value found = pq_vector_get(vector, row);
    REQUIRE(found.is_null == wanted->is_null &&
                (found.is_null || !compare_plainly(column, &found, wanted)),
            "row %zu of column %d differs", row, column);
}

static void expect_sorted(fixture *f, sample *s, const pq_table *sorted)
{
    size_t *ids = fixture_alloc(f, s->count, sizeof *ids);
    for (size_t i = 0; i < s->count; i++) ids[i] = i;
    qsort_r(ids, s->count, sizeof *ids, compare_ids, s);
    for (int i = 0; i < KEY_COLUMNS; i++) {
        pq_vector vector = pq_column_view(&sorted->columns[i]);
        for (size_t row = 0; row < sorted->count; row++)
            expect_same(i, &vector, row, &s->rows[ids[row]][i]);
    }
    pq_vector lists = pq_column_view(&sorted->columns[LIST]);
    for (size_t row = 0; row < sorted->count; row++) {
        pq_span span = ((const pq_span *)lists.values)[row];
        assert_int_equal(span.length, list_length(s, ids[row]));
        for (size_t i = 0; i < span.length; i++)
            expect_same(TEXT, lists.children, span.offset + i, &s->rows[ids[row] + i][TEXT]);
    }
}

static void pick_keys(fixture *f, sample *s, size_t first)
{
    s->key_count = 1 + random_below(f, 3);
    for (size_t i = 0; i < s->key_count; i++)
        s->keys[i] = (pq_sort_key){.column = i ? random_below(f, KEY_COLUMNS) : first,
                                   .descending = random_below(f, 2),
                                   .nulls_first = random_below(f, 2)};
}

/* The bytes that were spilled. */
static uint64_t check_sort(fixture *f, sample *s, pq_context *context, uint64_t limit)
{
    pq_stream *stream;
    pq_table sorted;
    ASSERT_OK(f, pq_sort_stream(open_sample(f, s, context), s->keys, s->key_count, limit, &stream,
                                &f->err));
    ASSERT_OK(f, pq_table_init(&sorted, f->context, &s->schema, &f->err));
    ASSERT_OK(f, pq_table_collect(&sorted, stream, UINT64_MAX, &f->err));
    uint64_t spilled = pq_sort_spilled_bytes(stream);
    pq_stream_close(stream);
    assert_int_equal(sorted.count, PQ_MIN(limit, s->count));
    expect_sorted(f, s, &sorted);
    pq_table_free(&sorted);
    return spilled;
}

static void sorts_any_keys_at_any_limit(void **state)
{
    fixture *f = *state;
    static const size_t sizes[] = {0, 1, 2, 39, 700, 9000};
    static const uint64_t limits[] = {UINT64_MAX, 0, 1, 100};
    for (size_t i = 0; i < PQ_COUNT_OF(sizes); i++) {
        sample *s = make_sample(f, sizes[i]);
        for (size_t first = 0; first < KEY_COLUMNS; first++) {
            pick_keys(f, s, first);
            for (size_t j = 0; j < PQ_COUNT_OF(limits); j++)
                assert_int_equal(check_sort(f, s, f->context, limits[j]), 0);
        }
    }
}

static pq_context *tight_context(fixture *f, const char *temp_dir)
{
    pq_context *context;
    pq_context_options options = {.threads = 2, .memory_limit = 12 << 20, .temp_dir = temp_dir};
    ASSERT_OK(f, pq_context_new(&options, &context, &f->err));
    return context;
}

static void merges_runs_from_a_file(void **state)
{
    fixture *f = *state;
    pq_context *context = tight_context(f, NULL);
    sample *s = make_sample(f, 100000);
    for (size_t first = 0; first < KEY_COLUMNS; first += 2) {
        pick_keys(f, s, first);
        assert_true(check_sort(f, s, context, first == 2 ? 54321 : UINT64_MAX) > 0);
    }
    pick_keys(f, s, FLAG);
    assert_int_equal(check_sort(f, s, context, 50), 0);
    assert_int_equal(context->memory_used, 0);
    pq_context_free(context);
}

/* A spilled row is written once unsorted, once in its run, and once more for each merge but the
 * last. One thread has the memory for a single merge; four have not. */
static void merges_in_several_passes_on_several_threads(void **state)
{
    fixture *f = *state;
    sample *s = make_sample(f, 200000);
    for (size_t first = FLAG; first < KEY_COLUMNS; first += TEXT - FLAG) {
        pick_keys(f, s, first);
        uint64_t spilled[2];
        for (size_t i = 0; i < 2; i++) {
            pq_context *context;
            pq_context_options options = {.threads = i ? 4 : 1, .memory_limit = 12 << 20};
            ASSERT_OK(f, pq_context_new(&options, &context, &f->err));
            spilled[i] = check_sort(f, s, context, UINT64_MAX);
            assert_int_equal(context->memory_used, 0);
            pq_context_free(context);
        }
        assert_true(spilled[1] > spilled[0] / 4 * 5);
    }
}

static void names_a_missing_temporary_directory(void **state)
{
    fixture *f = *state;
    pq_context *context = tight_context(f, TESTDATA "/absent");
    pq_stream *stream = open_sample(f, make_sample(f, 50000), context);
    ASSERT_OK(f, pq_sort_stream(stream, &(pq_sort_key){0}, 1, UINT64_MAX, &stream, &f->err));
    ASSERT_FAILS(f, pq_stream_start(stream, &f->err), PQ_IO, "absent: cannot make a temporary");
    pq_stream_close(stream);
    assert_int_equal(context->memory_used, 0);
    pq_context_free(context);
}

static pq_status note_bound(void *self, const pq_value *bound, pq_error *err)
{
    (void)err;
    int64_t *last = self;
    if (bound->integer > *last) *last = (int64_t)bound->integer;
    return PQ_OK;
}

static void reports_a_bound_that_excludes_no_winner(void **state)
{
    fixture *f = *state;
    pq_stream *stream = open_sample(f, make_sample(f, 20000), f->context);
    pq_sort_key key = {.column = ID, .descending = true};
    int64_t bound = -1;
    ASSERT_OK(f, pq_sort_stream(stream, &key, 1, 10, &stream, &f->err));
    pq_sort_on_bound(stream, note_bound, &bound);
    ASSERT_OK(f, pq_stream_start(stream, &f->err));
    pq_stream_close(stream);
    assert_in_range(bound, 20000 - 10 - PQ_BATCH_ROWS, 20000 - 10);
}

static void refuses_a_key_without_order(void **state)
{
    fixture *f = *state;
    pq_stream *stream = open_sample(f, make_sample(f, 1), f->context);
    ASSERT_FAILS(f, pq_sort_stream(stream, &(pq_sort_key){.column = LIST}, 1, 1, &stream, &f->err),
                 PQ_USAGE, "has no order");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(sorts_any_keys_at_any_limit),
        FIXTURE_TEST(merges_runs_from_a_file),
        FIXTURE_TEST(merges_in_several_passes_on_several_threads),
        FIXTURE_TEST(names_a_missing_temporary_directory),
        FIXTURE_TEST(reports_a_bound_that_excludes_no_winner),
        FIXTURE_TEST(refuses_a_key_without_order),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
