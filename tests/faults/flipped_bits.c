/* Flips each bit of each page that we wrote. A query must fail, or answer as it did before. */
#include <glib.h>
#include <stdio.h>

#include "format/file.h"
#include "jobs.h"
#include "pqfmt/write.h"
#include "support.h"

typedef struct {
    const char *value; /* Of column v, from the numbers id. */
    const char *encoding, *compression;
    const char *where;
} column;

static const column columns[] = {
    {"id * 1000003", "plain", "none", "v = 13000039"},
    {"nullif(id % 9, 4) * 1.5e0", "byte_stream_split", "snappy", "v = 12"},
    {"id * id", "delta_binary_packed", "none", "v = 169"},
    {"nullif(id % 7, 2) * 2", "dictionary", "zstd", "v = 12"},
    {"concat('s', id * 5 % 7)", "dictionary", "none", "v = 's2'"},
    {"concat('s', id)", "delta_length_byte_array", "none", "v = 's13'"},
    {"concat('s', id)", "delta_byte_array", "lz4", "v = 's13'"},
    {"id % 3 = 0", "rle", "none", "v"},
    {"CASE id % 5 WHEN 1 THEN NULL WHEN 2 THEN array(id) ELSE array(id, NULL, 1) END", NULL, "none",
     "id = 12"},
};

/* The last two stop before the end of the chunk, where a wrong count would come to light. They
 * run without the offset index too. */
enum { QUERIES = 4 };
static const char *const queries[QUERIES] = {"SELECT v FROM t", "SELECT id, v FROM t WHERE %s",
                                             "SELECT id, v FROM t LIMIT 15",
                                             "SELECT v FROM t WHERE id IN (0, 10, 14, 21)"};

static void write_file(fixture *f, const column *v, uint64_t page_rows)
{
    pq_layout *layout;
    pq_stream *rows;
    g_autofree char *sql = g_strdup_printf("SELECT %s AS v, id FROM range(25)", v->value);
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    ASSERT_OK(f, pq_layout_set_page_rows(layout, page_rows, &f->err));
    ASSERT_OK(f, pq_layout_set_compression(layout, NULL, v->compression, &f->err));
    if (v->encoding) ASSERT_OK(f, pq_layout_set_encoding(layout, "v", v->encoding, &f->err));
    ASSERT_OK(f, open_rows(f->context, &(question){.sql = sql}, &rows, &f->err));
    ASSERT_OK(f, pq_write(rows, "t.parquet", layout, NULL, &f->err));
    pq_layout_free(layout);
}

static pq_status ask(fixture *f, pq_bytes file, question asked, uint32_t *digest)
{
    ASSERT_OK(f, pq_source_open_memory(f->context, "t.parquet", file, &asked.table, &f->err));
    pq_status status = digest_rows(f->context, &asked, digest, &f->err);
    pq_source_release(asked.table);
    return status;
}

static size_t count_wrong_answers(fixture *f, question asked)
{
    const char *sql = asked.sql;
    g_autofree char *bytes = NULL;
    size_t size, wrong = 0;
    pq_file *opened;
    pq_chunk chunk;
    uint32_t right, digest;
    REQUIRE(g_file_get_contents("t.parquet", &bytes, &size, NULL), "no file");
    uint8_t *data = (uint8_t *)bytes;
    ASSERT_OK(f, pq_file_open_path(f->context, "t.parquet", &opened, &f->err));
    ASSERT_OK(f, pq_file_chunk(opened, 0, 0, &f->arena, &chunk, &f->err));
    pq_file_close(opened);
    ASSERT_OK(f, ask(f, (pq_bytes){data, size}, asked, &right));
    REQUIRE(right && chunk.size, "%s finds nothing", sql);

    for (size_t bit = 8 * chunk.offset; bit < 8 * (chunk.offset + chunk.size); bit++) {
        data[bit / 8] ^= 1U << bit % 8;
        pq_status status = ask(f, (pq_bytes){data, size}, asked, &digest);
        data[bit / 8] ^= 1U << bit % 8;
        REQUIRE(status == PQ_OK || status == PQ_BAD_DATA || status == PQ_UNSUPPORTED,
                "%s: bit %zu: %s", sql, bit, f->err.message);
        if (status != PQ_OK || digest == right) continue;
        print_error("%s: wrong with bit %zu of byte %zu flipped\n", sql, bit % 8, bit / 8);
        wrong++;
    }
    return wrong;
}

static void no_flipped_bit_changes_an_answer(void **state)
{
    fixture *f = *state;
    size_t wrong = 0;
    f->context->threads = 1;
    for (const column *v = columns; v < columns + PQ_COUNT_OF(columns); v++) {
        for (uint64_t page_rows = 11; page_rows <= 25; page_rows += 14) {
            write_file(f, v, page_rows);
            for (size_t i = 0; i < (page_rows == 25 ? 2 : QUERIES); i++) {
                g_autofree char *sql = g_strdup_printf(queries[i], v->where);
                size_t found = count_wrong_answers(f, (question){.sql = sql});
                if (i >= 2)
                    found += count_wrong_answers(f, (question){sql, .options.no_prune = "page"});
                if (found) print_error("where v is %s, in pages of %d\n", v->value, (int)page_rows);
                wrong += found;
            }
        }
    }
    assert_int_equal(wrong, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(no_flipped_bit_changes_an_answer)};
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
