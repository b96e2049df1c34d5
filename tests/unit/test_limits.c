/* The limits that only a caller of the library reaches cheaply: it may hand over gigabytes that
 * were never touched, and so take no memory. */
#include <sys/mman.h>

#include "pqfmt/arrow.h"
#include "pqfmt/writer.h"
#include "support.h"

enum { MEMORY_LIMIT = 16 << 20, MOST_ENTRIES = 1 << 30, MOST_VALUE_BYTES = 1536 << 20 };

/* The batch's values are `size` zero bytes, or one string of them. */
static void assert_refused(fixture *f, const char *type, size_t count, size_t size,
                           const char *words)
{
    pq_writer *writer;
    pq_bytes zeros = {mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), size};
    REQUIRE(zeros.data != MAP_FAILED, "cannot map %zu bytes", size);
    pq_column_batch batch = {count, count, count, .values = zeros.data};
    if (count == 1) batch.values = &zeros;
    f->context->memory_limit = MEMORY_LIMIT;
    ASSERT_OK(f,
              pq_writer_new(f->context, &(pq_field_info){"v", .type = type}, 1, &writer, &f->err));
    ASSERT_FAILS(f, pq_writer_write(writer, 0, &batch, &f->err), PQ_LIMIT, words);
    pq_writer_free(writer);
    munmap((void *)zeros.data, size);
}

static void too_many_values_for_a_row_group(void **state)
{
    assert_refused(*state, "BOOLEAN", MOST_ENTRIES + 1U, MOST_ENTRIES + 1U, "1073741824 values");
}

static void a_value_too_long_for_a_page(void **state)
{
    assert_refused(*state, "BINARY", 1, MOST_VALUE_BYTES + 1U, "1610612736 bytes");
}

static void release_schema(struct ArrowSchema *schema)
{
    schema->release = NULL;
}

static void release_stream(struct ArrowArrayStream *stream)
{
    stream->release = NULL;
}

/* A struct whose one field is that struct again, without end. */
static int get_endless_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    stream->private_data = schema;
    *schema = (struct ArrowSchema){.format = "+s",
                                   .name = "v",
                                   .n_children = 1,
                                   .children = (struct ArrowSchema **)&stream->private_data,
                                   .release = release_schema};
    return 0;
}

static void an_arrow_schema_nested_too_deep(void **state)
{
    fixture *f = *state;
    struct ArrowArrayStream arrow = {.get_schema = get_endless_schema, .release = release_stream};
    pq_stream *rows;
    ASSERT_FAILS(f, pq_stream_from_arrow(f->context, &arrow, &rows, &f->err), PQ_LIMIT, "64 deep");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(too_many_values_for_a_row_group),
        FIXTURE_TEST(a_value_too_long_for_a_page),
        FIXTURE_TEST(an_arrow_schema_nested_too_deep),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
