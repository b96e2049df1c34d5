/* The low-level reader, Bloom filters and reports, through the public API. */
#include "base/buffer.h"
#include "pqfmt/pqfmt.h"
#include "support.h"

enum { ROWS = 100, PAGE_ROWS = 30, PRICE_BYTES = 9 };
enum { BIG, PRICE, REAL };

/* Row i holds 2^64 - 1 - i, i - 50 cents, and i / 2, but for a zero that is negative. */
typedef struct {
    int64_t bigs[ROWS];
    uint8_t prices[ROWS][PRICE_BYTES];
    double reals[ROWS];
    pq_buffer file;
    pq_reader *reader;
} sample;

static pq_status append(void *buffer, pq_bytes bytes, pq_error *err)
{
    return pq_buffer_append(buffer, bytes.data, bytes.size, err);
}

static void write_sample(fixture *f, sample *s)
{
    const pq_field_info fields[] = {{.name = "big", .type = "UBIGINT"},
                                    {.name = "price", .type = "DECIMAL(20,2)"},
                                    {.name = "real", .type = "DOUBLE", .nullable = true}};
    const void *columns[] = {s->bigs, s->prices, s->reals};
    pq_writer *writer;
    ASSERT_OK(f, pq_writer_new(f->context, fields, 3, &writer, &f->err));
    ASSERT_OK(f, pq_writer_open_callback(writer, "t", append, &s->file, &f->err));
    for (size_t i = 0; i < 3; i++) {
        pq_column_options options = {"snappy", "plain", .bloom_fpp = i == PRICE ? 0 : 1e-6,
                                     .page_rows = PAGE_ROWS};
        pq_column_batch batch = {ROWS, ROWS, ROWS, .values = columns[i]};
        ASSERT_OK(f, pq_writer_set_options(writer, i, &options, &f->err));
        ASSERT_OK(f, pq_writer_write(writer, i, &batch, &f->err));
    }
    ASSERT_OK(f, pq_writer_finish(writer, &f->err));
    pq_writer_free(writer);
}

static sample *open_sample(fixture *f)
{
    sample *s = fixture_alloc(f, 1, sizeof *s);
    s->file.context = f->context;
    for (int i = 0; i < ROWS; i++) {
        s->bigs[i] = -1 - i;
        memset(s->prices[i], i < 50 ? 0xFF : 0, PRICE_BYTES);
        s->prices[i][PRICE_BYTES - 1] = (uint8_t)(i - 50);
        s->reals[i] = i ? i / 2.0 : -0.0;
    }
    write_sample(f, s);
    pq_source *source;
    ASSERT_OK(f,
              pq_source_open_memory(f->context, "t", pq_buffer_bytes(&s->file), &source, &f->err));
    ASSERT_OK(f, pq_reader_open(source, &s->reader, &f->err));
    pq_source_release(source);
    return s;
}

static void close_sample(sample *s)
{
    pq_reader_close(s->reader);
    pq_buffer_free(&s->file);
}

static void values_come_as_they_are_stored(void **state)
{
    fixture *f = *state;
    sample *s = open_sample(f);
    const pq_column_info *price = &pq_reader_info(s->reader)->columns[PRICE];
    assert_string_equal(price->type, "DECIMAL(20,2)");
    assert_int_equal(price->value_size, PRICE_BYTES);

    pq_column_reader *values;
    pq_column_batch batch;
    ASSERT_OK(f, pq_column_reader_new(s->reader, &values, &f->err));
    ASSERT_OK(f, pq_column_reader_start(values, 0, PRICE, &f->err));
    pq_column_reader_skip(values, 45);
    ASSERT_OK(f, pq_column_reader_next(values, 20, &batch, &f->err));
    assert_int_equal(batch.value_count, 20);
    assert_memory_equal(batch.values, s->prices[45], 20 * sizeof s->prices[0]);
    pq_column_reader_skip(values, UINT64_MAX);
    ASSERT_OK(f, pq_column_reader_next(values, 20, &batch, &f->err));
    assert_int_equal(batch.rows, 0);
    ASSERT_OK(f, pq_column_reader_start(values, 0, BIG, &f->err));
    ASSERT_OK(f, pq_column_reader_next(values, SIZE_MAX, &batch, &f->err));
    assert_memory_equal(batch.values, s->bigs, sizeof s->bigs);
    ASSERT_FAILS(f, pq_column_reader_start(values, 1, BIG, &f->err), PQ_USAGE, "no row group 1");
    pq_column_reader_free(values);

    pq_chunk_info chunk;
    ASSERT_OK(f, pq_reader_chunk(s->reader, 0, PRICE, &chunk, &f->err));
    assert_true(pq_bytes_equal(chunk.min, (pq_bytes){s->prices[0], PRICE_BYTES}));
    assert_true(pq_bytes_equal(chunk.max, (pq_bytes){s->prices[ROWS - 1], PRICE_BYTES}));
    ASSERT_FAILS(f, pq_reader_chunk(s->reader, 0, 3, &chunk, &f->err), PQ_USAGE, "no column 3");
    close_sample(s);
}

static void pages_come_decompressed_and_checked(void **state)
{
    fixture *f = *state;
    sample *s = open_sample(f);
    pq_page_cursor *pages;
    pq_page_info page;
    pq_bytes body;
    bool found;
    ASSERT_OK(f, pq_page_cursor_open(s->reader, 0, BIG, &pages, &f->err));
    ASSERT_FAILS(f, pq_page_cursor_read(pages, &body, &f->err), PQ_USAGE, "not on a page");
    size_t row = 0;
    for (; row + PAGE_ROWS < ROWS; row += page.entries) {
        ASSERT_OK(f, pq_page_cursor_next(pages, &page, &found, &f->err));
        ASSERT_OK(f, pq_page_cursor_read(pages, &body, &f->err));
        assert_true(found && page.has_checksum && page.encoding == PQ_ENCODING_PLAIN);
        assert_int_equal(body.size, page.entries * sizeof(int64_t));
        assert_memory_equal(body.data, &s->bigs[row], body.size);
    }
    pq_page_cursor_close(pages);

    s->file.data[page.offset + page.header_bytes + 3] ^= 1;
    ASSERT_OK(f, pq_page_cursor_open(s->reader, 0, BIG, &pages, &f->err));
    for (uint64_t damaged = page.offset, at = 0; at != damaged; at = page.offset)
        ASSERT_OK(f, pq_page_cursor_next(pages, &page, &found, &f->err));
    ASSERT_FAILS(f, pq_page_cursor_read(pages, &body, &f->err), PQ_BAD_DATA, "checksum");
    pq_page_cursor_close(pages);
    close_sample(s);
}

static bool probe(fixture *f, const sample *s, size_t column, const void *value, size_t size)
{
    bool maybe;
    ASSERT_OK(f, pq_reader_probe(s->reader, 0, column, value, size, &maybe, &f->err));
    return maybe;
}

static void filters_are_built_and_probed(void **state)
{
    fixture *f = *state;
    sample *s = open_sample(f);
    assert_true(probe(f, s, BIG, &(int64_t){-ROWS}, 8));
    assert_false(probe(f, s, BIG, &(int64_t){-ROWS - 1}, 8));
    assert_true(probe(f, s, REAL, &(double){0.0}, 8));
    assert_false(probe(f, s, REAL, &(double){0.25}, 8));
    assert_true(probe(f, s, PRICE, "no filter", PRICE_BYTES));
    bool maybe;
    ASSERT_FAILS(f, pq_reader_probe(s->reader, 0, BIG, "1234", 4, &maybe, &f->err), PQ_USAGE,
                 "INT64");

    pq_bloom_filter *stored;
    pq_bloom_filter *built;
    ASSERT_OK(f, pq_reader_bloom_filter(s->reader, 0, PRICE, &stored, &f->err));
    assert_null(stored);
    ASSERT_OK(f, pq_reader_bloom_filter(s->reader, 0, BIG, &stored, &f->err));
    size_t size = pq_bloom_filter_size_for(ROWS, 1e-6);
    ASSERT_FAILS(f, pq_bloom_filter_new(f->context, NULL, 33, &built, &f->err), PQ_USAGE, "32");
    ASSERT_OK(f, pq_bloom_filter_new(f->context, NULL, size, &built, &f->err));
    assert_false(pq_bloom_filter_may_contain(built, s->bigs, 8));
    for (size_t i = 0; i < ROWS; i++) pq_bloom_filter_insert(built, &s->bigs[i], 8);
    assert_true(pq_bloom_filter_may_contain(built, s->bigs, 8));
    assert_true(pq_bytes_equal(pq_bloom_filter_bits(built), pq_bloom_filter_bits(stored)));
    assert_true(pq_bloom_filter_fpp(built) > 0 && pq_bloom_filter_fpp(built) < 1.5e-6);
    pq_bloom_filter_free(built);
    pq_bloom_filter_free(stored);
    close_sample(s);
}

static pq_status ignore_text(void *user, const void *text, size_t size, pq_error *err)
{
    (void)user, (void)text, (void)size, (void)err;
    return PQ_OK;
}

static pq_status run_report(fixture *f, int report, const pq_inspect_options *options)
{
    uint64_t faults;
    switch (report - PQ_INSPECT_ROWS) {
    case 1: return pq_inspect_verify(f->context, options, &faults, &f->err);
    case 2: return pq_inspect_why(f->context, options, "id > 3", &f->err);
    case 3: return pq_inspect_advise(f->context, options, NULL, &f->err);
    default: return pq_inspect(f->context, (pq_inspect_report)report, options, &f->err);
    }
}

/* The fixture then checks that nothing was left allocated. */
static void reports_fail_cleanly_without_memory(void **state)
{
    fixture *f = *state;
    const char *paths[] = {TESTDATA "/cases/data/nest_pa.parquet", NULL};
    pq_inspect_options options = {.paths = paths, .write = ignore_text};
    for (int report = 0; report <= PQ_INSPECT_ROWS + 3; report++) {
        pq_status status = PQ_NO_MEMORY;
        for (uint64_t limit = 256; status == PQ_NO_MEMORY; limit += limit / 16) {
            f->context->memory_limit = limit;
            options.print.format = limit % 2 ? PQ_PRINT_TABLE : PQ_PRINT_JSON;
            status = run_report(f, report, &options);
        }
        ASSERT_OK(f, status);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(values_come_as_they_are_stored),
        FIXTURE_TEST(pages_come_decompressed_and_checked),
        FIXTURE_TEST(filters_are_built_and_probed),
        FIXTURE_TEST(reports_fail_cleanly_without_memory),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
