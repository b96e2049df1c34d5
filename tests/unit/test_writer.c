/* The low-level writer, through the public API alone. */

#include "base/buffer.h"
#include "pqfmt/writer.h"
#include "support.h"

static const pq_field_info FIELDS[] = {{.name = "id", .type = "BIGINT", .has_id = true, .id = 7},
                                       {.name = "tags", .type = "ARRAY<STRING>", .nullable = true}};

/* The lists ["a", NULL], NULL, [] and ["a long enough string"]. */
static const uint8_t DEFINITIONS[] = {3, 2, 0, 1, 3}, REPETITIONS[] = {0, 1, 0, 0, 0};
static const pq_bytes WORDS[] = {{(const uint8_t *)"a", 1},
                                 {(const uint8_t *)"a long enough string", 20}};
static const int64_t NUMBERS[] = {5, INT64_MIN, INT64_MAX, -1};
static const pq_column_batch IDS = {4, 4, 4, .values = NUMBERS};
static const pq_column_batch TAGS = {4, 5, 2, DEFINITIONS, REPETITIONS, WORDS};

static pq_status append(void *buffer, pq_bytes bytes, pq_error *err)
{
    return pq_buffer_append(buffer, bytes.data, bytes.size, err);
}

static pq_reader *read_from(fixture *f, const pq_buffer *file)
{
    pq_source *source;
    pq_reader *reader;
    ASSERT_OK(f, pq_source_open_memory(f->context, "t", pq_buffer_bytes(file), &source, &f->err));
    ASSERT_OK(f, pq_reader_open(source, &reader, &f->err));
    pq_source_release(source);
    return reader;
}

static void assert_holds_the_sample(fixture *f, const pq_reader *reader, size_t row_group)
{
    pq_column_reader *values;
    pq_column_batch batch;
    ASSERT_OK(f, pq_column_reader_new(reader, &values, &f->err));
    ASSERT_OK(f, pq_column_reader_start(values, row_group, 0, &f->err));
    ASSERT_OK(f, pq_column_reader_next(values, 4, &batch, &f->err));
    assert_memory_equal(batch.values, NUMBERS, sizeof NUMBERS);
    ASSERT_OK(f, pq_column_reader_start(values, row_group, 1, &f->err));
    ASSERT_OK(f, pq_column_reader_next(values, 4, &batch, &f->err));
    assert_int_equal(batch.entries, 5);
    assert_memory_equal(batch.definition_levels, DEFINITIONS, 5);
    assert_memory_equal(batch.repetition_levels, REPETITIONS, 5);
    assert_true(pq_bytes_equal(((const pq_bytes *)batch.values)[1], WORDS[1]));
    pq_column_reader_free(values);
}

static void test_values_options_and_metadata_come_back(void **state)
{
    fixture *f = *state;
    pq_buffer file = {.context = f->context};
    pq_writer *writer;
    pq_column_options options = {"gzip:9", "dictionary", .bloom_fpp = 0.01, .page_rows = 1};
    ASSERT_OK(f, pq_writer_new(f->context, FIELDS, 2, &writer, &f->err));
    ASSERT_OK(f, pq_writer_set_options(writer, 1, &options, &f->err));
    ASSERT_OK(f, pq_writer_open_callback(writer, "t", append, &file, &f->err));
    for (int i = 0; i < 3; i++) {
        ASSERT_OK(f, pq_writer_write(writer, 1, &TAGS, &f->err));
        ASSERT_OK(f, pq_writer_write(writer, 0, &IDS, &f->err));
        if (i == 1) ASSERT_OK(f, pq_writer_end_row_group(writer, &f->err));
    }
    ASSERT_OK(f, pq_writer_add_metadata(writer, (pq_metadata_entry){WORDS[0], WORDS[1]}, &f->err));
    ASSERT_OK(f, pq_writer_finish(writer, &f->err));
    ASSERT_FAILS(f, pq_writer_write(writer, 0, &IDS, &f->err), PQ_USAGE, "finished");
    pq_writer_free(writer);

    pq_reader *reader = read_from(f, &file);
    const pq_file_info *info = pq_reader_info(reader);
    assert_int_equal(info->rows, 12);
    assert_int_equal(info->row_group_count, 2);
    assert_int_equal(info->schema.children[0].id, 7);
    assert_true(pq_bytes_equal(info->metadata[0].value, WORDS[1]));
    for (size_t column = 0; column < 2; column++) {
        pq_chunk_info chunk;
        ASSERT_OK(f, pq_reader_chunk(reader, 0, column, &chunk, &f->err));
        assert_int_equal(chunk.codec, column ? PQ_CODEC_GZIP : PQ_CODEC_ZSTD);
        assert_int_equal(chunk.has_bloom_filter, column);
        assert_int_equal(chunk.entries, column ? 10 : 8);
        assert_holds_the_sample(f, reader, column);
    }
    pq_reader_close(reader);
    pq_buffer_free(&file);
}

static void test_wrong_calls_change_nothing(void **state)
{
    static const struct {
        uint8_t definitions[2], repetitions[2];
        const char *words;
    } wrong[] = {{{3, 4}, {0, 0}, "above"},       {{3, 3}, {0, 2}, "above"},
                 {{3, 3}, {1, 0}, "no elements"}, {{1, 3}, {0, 1}, "no elements"},
                 {{3, 0}, {0, 1}, "no elements"}, {{3, 2}, {0, 0}, "2 rows and 1 values"}};
    fixture *f = *state;
    pq_buffer file = {.context = f->context};
    pq_writer *writer;
    ASSERT_FAILS(
        f, pq_writer_new(f->context, &(pq_field_info){"x", .type = "BIGNIT"}, 1, &writer, &f->err),
        PQ_USAGE, "field 'x'");
    ASSERT_OK(f, pq_writer_new(f->context, FIELDS, 2, &writer, &f->err));
    for (size_t i = 0; i < PQ_COUNT_OF(wrong); i++) {
        pq_column_batch batch = {2, 2, 2, wrong[i].definitions, wrong[i].repetitions, WORDS};
        ASSERT_FAILS(f, pq_writer_write(writer, 1, &batch, &f->err), PQ_USAGE, wrong[i].words);
    }
    ASSERT_FAILS(f, pq_writer_write(writer, 2, &IDS, &f->err), PQ_USAGE, "no column 2");
    ASSERT_FAILS(f, pq_writer_finish(writer, &f->err), PQ_USAGE, "no output");
    ASSERT_OK(f, pq_writer_open_callback(writer, "t", append, &file, &f->err));
    ASSERT_OK(f, pq_writer_write(writer, 0, &IDS, &f->err));
    ASSERT_FAILS(f, pq_writer_finish(writer, &f->err), PQ_USAGE, "has 0 rows, but 'id' has 4");
    ASSERT_OK(f, pq_writer_write(writer, 1, &TAGS, &f->err));
    ASSERT_OK(f, pq_writer_finish(writer, &f->err));
    pq_writer_free(writer);

    pq_reader *reader = read_from(f, &file);
    assert_holds_the_sample(f, reader, 0);
    pq_reader_close(reader);
    pq_buffer_free(&file);
}

static void pass_chunk(fixture *f, pq_column_reader *from, size_t column, pq_writer *writer)
{
    for (pq_column_batch batch;;) {
        ASSERT_OK(f, pq_column_reader_next(from, 100, &batch, &f->err));
        if (!batch.rows) return;
        ASSERT_OK(f, pq_writer_write(writer, column, &batch, &f->err));
    }
}

static void assert_same_chunk(fixture *f, const pq_column_info *column, pq_column_reader *a,
                              pq_column_reader *b)
{
    for (pq_column_batch x = {.rows = 1}, y; x.rows;) {
        ASSERT_OK(f, pq_column_reader_next(a, 77, &x, &f->err));
        ASSERT_OK(f, pq_column_reader_next(b, 77, &y, &f->err));
        assert_true(x.entries == y.entries && x.value_count == y.value_count);
        assert_memory_equal(x.definition_levels, y.definition_levels, x.entries);
        assert_memory_equal(x.repetition_levels, y.repetition_levels, x.entries);
        if (column->physical != PQ_PHYSICAL_BYTE_ARRAY)
            assert_memory_equal(x.values, y.values, x.value_count * column->value_size);
        for (size_t i = 0; column->physical == PQ_PHYSICAL_BYTE_ARRAY && i < x.value_count; i++)
            assert_true(
                pq_bytes_equal(((const pq_bytes *)x.values)[i], ((const pq_bytes *)y.values)[i]));
    }
}

static void copy_first_row_group(fixture *f, const char *path)
{
    pq_buffer file = {.context = f->context};
    pq_reader *original;
    pq_column_reader *a, *b;
    pq_writer *writer;
    ASSERT_OK(f, pq_reader_open_path(f->context, path, &original, &f->err));
    ASSERT_OK(f, pq_column_reader_new(original, &a, &f->err));
    ASSERT_OK(f, pq_writer_new_like(original, &writer, &f->err));
    ASSERT_OK(f, pq_writer_open_callback(writer, "t", append, &file, &f->err));
    size_t count;
    const pq_column_info *columns = pq_writer_columns(writer, &count);
    for (size_t i = 0; i < count; i++) {
        ASSERT_OK(f, pq_column_reader_start(a, 0, i, &f->err));
        pass_chunk(f, a, i, writer);
    }
    ASSERT_OK(f, pq_writer_finish(writer, &f->err));

    pq_reader *copy = read_from(f, &file);
    ASSERT_OK(f, pq_column_reader_new(copy, &b, &f->err));
    for (size_t i = 0; i < count; i++) {
        ASSERT_OK(f, pq_column_reader_start(a, 0, i, &f->err));
        ASSERT_OK(f, pq_column_reader_start(b, 0, i, &f->err));
        assert_same_chunk(f, &columns[i], a, b);
    }
    pq_column_reader_free(a);
    pq_column_reader_free(b);
    pq_writer_free(writer);
    pq_reader_close(copy);
    pq_reader_close(original);
    pq_buffer_free(&file);
}

static void test_other_writers_batches_are_written_as_they_come(void **state)
{
#define CASE(name) TESTDATA "/cases/data/" name ".parquet"
    static const char *const paths[] = {CASE("dec_pa"),  CASE("nest_pa"), CASE("time_int96"),
                                        CASE("uint_dk"), CASE("nan_pa"),  CASE("str_pa")};
    for (size_t i = 0; i < PQ_COUNT_OF(paths); i++) copy_first_row_group(*state, paths[i]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_values_options_and_metadata_come_back),
        FIXTURE_TEST(test_wrong_calls_change_nothing),
        FIXTURE_TEST(test_other_writers_batches_are_written_as_they_come)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
