/* Text through the library, and Arrow after it: splitting against a naive reference, damaged text,
 * and memory that runs out at every point. */
#include "pqfmt/arrow.h"
#include "pqfmt/print.h"
#include "support.h"
#include "text/csv.h"

static pq_bytes random_text(fixture *f, const char *const *pieces, size_t piece_count,
                            size_t length)
{
    enum { LONGEST_PIECE = 32 };
    char *start = fixture_alloc(f, length * LONGEST_PIECE + PQ_PADDING, 1);
    char *end = start;
    while (length--) end = stpcpy(end, pieces[random_below(f, piece_count)]);
    return (pq_bytes){(const uint8_t *)start, (size_t)(end - start)};
}

static void test_fields_end_where_a_state_machine_says(void **state)
{
    fixture *f = *state;
    static const char *const pieces[] = {",",  ",", "\"", "\"\"",
                                         "\n", " ", "a",  "abcdefghijklmnopq"};
    const pq_csv_dialect dialect = {.delimiter = ',', .newline = '\n', .quote = '"'};
    pq_splitter splitter = {.parts = {.context = f->context}, .scratch = {.context = f->context}};
    for (int trial = 0; trial < 3000; trial++) {
        pq_bytes text = random_text(f, pieces, PQ_COUNT_OF(pieces), random_below(f, 200));
        splitter.text = text;
        splitter.position = 0;
        ASSERT_OK(f, pq_csv_split_lines(&dialect, &splitter, 256, &f->err));
        const uint32_t *end = (const uint32_t *)splitter.parts.data + 1;

        enum { START, PLAIN, QUOTED, CLOSED } place = START;
        size_t cut = 0;
        for (size_t i = 0; i < text.size; i++) {
            uint8_t byte = text.data[i];
            if (place == QUOTED) {
                place = byte == '"' ? CLOSED : QUOTED;
            } else if (byte == ',' || byte == '\n') {
                assert_int_equal(*end++, i);
                cut = byte == '\n' ? i + 1 : cut;
                place = START;
            } else if (byte == '"' && place != PLAIN) {
                place = QUOTED;
            } else if (byte != ' ' || place != START) {
                place = PLAIN;
            }
        }
        assert_ptr_equal(end, splitter.parts.data + splitter.parts.size);
        assert_int_equal(pq_csv_cut(&dialect, text), cut);
    }
    pq_buffer_free(&splitter.parts);
    pq_arena_free(&splitter.scratch);
}

static pq_status keep_text(void *buffer, const void *text, size_t size, pq_error *err)
{
    return pq_buffer_append(buffer, text, size, err);
}

/* Reads the text, sends its rows to Arrow and back, and prints them. */
static pq_status reprint(pq_context *context, pq_bytes text, pq_print_format format,
                         pq_buffer *printed, pq_error *err)
{
    pq_source *source;
    pq_input *input;
    pq_stream *rows;
    struct ArrowArrayStream arrow;
    printed->size = 0;
    PQ_TRY(pq_source_open_memory(context, "t", text, &source, err));
    pq_status status = pq_input_open_source(source, NULL, &input, err);
    pq_source_release(source);
    if (status == PQ_OK) status = pq_input_rows(input, &rows, err);
    pq_input_release(input);
    PQ_TRY(status);
    PQ_TRY(
        pq_stream_to_arrow(rows, &(pq_arrow_options){.string_views = text.size % 2}, &arrow, err));
    PQ_TRY(pq_stream_from_arrow(context, &arrow, &rows, err));
    return pq_print(rows, &(pq_print_options){.format = format}, keep_text, printed, err);
}

/* Each prints as it is written. */
static const struct {
    const char *text;
    pq_print_format format;
} samples[] = {
    {"n,x,s,d,t,b\n-12,0.5,\"a,\"\"é\"\" and so on\",2024-01-31,2024-01-31 01:02:03.25,true\n"
     "12345678901234567890123,1e+100,\"\",,,false\n",
     PQ_PRINT_CSV},
    {"{\"a\":[{\"x\":1.5,\"y\":[[true],null]}],\"s\":\"\\n\\u0001 and a good deal more\"}\n"
     "{\"a\":[],\"s\":null}\n",
     PQ_PRINT_JSONL},
    {"[\n{\"a\":{\"d\":\"2024-01-31\"}},\n{\"a\":null}\n]\n", PQ_PRINT_JSON},
};

static void test_damaged_text_is_read_or_refused(void **state)
{
    fixture *f = *state;
    static const char marks[] = "\"\\,;:\n\r {}[]-./0e\xFF\xC3";
    pq_buffer printed = {.context = f->context};
    size_t read = 0;
    for (size_t trial = 0; trial < 900; trial++) {
        pq_bytes text;
        ASSERT_OK(f,
                  pq_arena_copy(&f->arena, pq_bytes_of(samples[trial % PQ_COUNT_OF(samples)].text),
                                &text, &f->err));
        for (uint64_t changes = 1 + random_below(f, 3); changes--;)
            ((uint8_t *)text.data)[random_below(f, text.size)] =
                (uint8_t)marks[random_below(f, sizeof marks)];
        if (!random_below(f, 4)) text.size -= random_below(f, 30);
        pq_print_format format = (pq_print_format)random_below(f, PQ_PRINT_MARKDOWN + 1);
        pq_status status = reprint(f->context, text, format, &printed, &f->err);
        REQUIRE(status == PQ_OK ||
                    (status == PQ_BAD_DATA && strncmp(f->err.message, "t: ", 3) == 0),
                "%s", f->err.message);
        read += status == PQ_OK;
    }
    assert_in_range(read, 100, 800);
    pq_buffer_free(&printed);
}

static void test_memory_may_run_out_anywhere(void **state)
{
    fixture *f = *state;
    pq_buffer printed = {.context = f->context};
    for (size_t i = 0; i < PQ_COUNT_OF(samples); i++) {
        pq_bytes text = pq_bytes_of(samples[i].text);
        pq_status status = PQ_NO_MEMORY;
        for (uint64_t limit = 100; status == PQ_NO_MEMORY; limit += PQ_MIN(limit / 8, 4000U)) {
            pq_context *context;
            pq_context_options options = {.threads = 1, .memory_limit = limit};
            ASSERT_OK(f, pq_context_new(&options, &context, &f->err));
            status = reprint(context, text, samples[i].format, &printed, &f->err);
            assert_int_equal(context->memory_used, 0);
            pq_context_free(context);
        }
        ASSERT_OK(f, status);
        REQUIRE(pq_bytes_equal(pq_buffer_bytes(&printed), text), "%.*s", (int)printed.size,
                printed.data);
    }
    pq_buffer_free(&printed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(test_fields_end_where_a_state_machine_says),
        FIXTURE_TEST(test_damaged_text_is_read_or_refused),
        FIXTURE_TEST(test_memory_may_run_out_anywhere),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
