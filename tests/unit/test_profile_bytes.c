/* A profile's bytes are those that the source was asked for, as the source itself counts them. */
#include "support.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>

#include "pqfmt/pqfmt.h"

typedef struct {
    char *bytes;
    size_t size;
    atomic_size_t fetched;
} counted_file;

static pq_status read_and_count(void *user, const pq_read_request *requests, size_t count,
                                pq_error *err)
{
    (void)err;
    counted_file *file = user;
    for (size_t i = 0; i < count; i++) {
        memcpy(requests[i].into, file->bytes + requests[i].offset, requests[i].size);
        file->fetched += requests[i].size;
    }
    return PQ_OK;
}

static pq_query *prepare(fixture *f, pq_session *session, const char *sql, pq_stream **rows)
{
    pq_query *query;
    ASSERT_OK(f, pq_query_prepare(session, sql, NULL, &query, &f->err));
    ASSERT_OK(f, pq_query_rows(query, rows, &f->err));
    return query;
}

/* Writes a sorted table with Bloom filters, in many row groups and pages, and loads its bytes. */
static void make_file(fixture *f, const char *path, counted_file *file)
{
    pq_session *session;
    pq_layout *layout;
    pq_stream *rows;
    ASSERT_OK(f, pq_session_new(f->context, NULL, &session, &f->err));
    pq_query *query =
        prepare(f, session,
                "SELECT id, id * 2654435761 % 1000003 AS scattered, id % 7 * 2 AS few "
                "FROM range(200000)",
                &rows);
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    ASSERT_OK(f, pq_layout_set_row_group_rows(layout, 20000, &f->err));
    ASSERT_OK(f, pq_layout_set_page_rows(layout, 1000, &f->err));
    ASSERT_OK(f, pq_layout_add_bloom(layout, "scattered", 0, 0, &f->err));
    ASSERT_OK(f, pq_write(rows, path, layout, NULL, &f->err));
    pq_layout_free(layout);
    pq_query_free(query);
    pq_session_free(session);
    assert_true(g_file_get_contents(path, &file->bytes, &file->size, NULL));
    assert_int_equal(remove(path), 0);
}

/* The sum of "bytes": {... "read": N} over the scans. */
static uint64_t reported_bytes(const char *profile)
{
    GRegex *pattern = g_regex_new("\"bytes\":\\s*\\{[^}]*?\"read\":\\s*(\\d+)", 0, 0, NULL);
    char **parts = g_regex_split(pattern, profile, 0);
    uint64_t sum = 0;
    for (size_t i = 1; i < g_strv_length(parts); i += 2) sum += strtoull(parts[i], NULL, 10);
    g_strfreev(parts);
    g_regex_unref(pattern);
    return sum;
}

static void check_query(fixture *f, counted_file *file, const char *sql, const char *output)
{
    pq_session *session;
    pq_source *source;
    pq_stream *rows;
    const char *profile;
    file->fetched = 0;
    pq_source_callbacks callbacks = {.read = read_and_count};
    ASSERT_OK(f, pq_source_open_callbacks(f->context, "t.parquet", file->size, &callbacks, file,
                                          &source, &f->err));
    ASSERT_OK(f, pq_session_new(f->context, NULL, &session, &f->err));
    ASSERT_OK(f, pq_session_add_source(session, "t", source, &f->err));
    pq_query *query = prepare(f, session, sql, &rows);
    ASSERT_OK(f, pq_write(rows, output, NULL, NULL, &f->err));
    assert_int_equal(remove(output), 0);
    ASSERT_OK(f, pq_query_profile(query, &profile, &f->err));
    REQUIRE(file->fetched > 0 && reported_bytes(profile) == file->fetched,
            "%s fetched %zu bytes, but its profile is %s", sql, (size_t)file->fetched, profile);
    pq_query_free(query);
    pq_session_free(session);
    pq_source_release(source);
}

static void profiles_count_every_byte_once(void **state)
{
    static const char *const queries[] = {
        "SELECT * FROM t",
        "SELECT count(*) FROM t",
        "SELECT * FROM t LIMIT 3",
        "SELECT scattered FROM t WHERE id BETWEEN 30500 AND 31500",
        "SELECT id FROM t WHERE scattered = 12345",
        "SELECT id FROM t WHERE few = 3",
        "SELECT id FROM t WHERE id > 5 AND id < 3",
        "SELECT scattered FROM t ORDER BY id DESC LIMIT 5",
        "SELECT t.scattered FROM t JOIN range(10) r ON t.id = r.id * 9000",
        "SELECT id FROM t WHERE scattered IN (SELECT id * 1000 FROM range(5))",
    };
    fixture *f = *state;
    char *directory = g_dir_make_tmp("pqfmt-XXXXXX", NULL);
    char *path = g_build_filename(directory, "t.parquet", NULL);
    counted_file file = {0};
    make_file(f, path, &file);
    for (size_t i = 0; i < G_N_ELEMENTS(queries); i++) check_query(f, &file, queries[i], path);
    assert_int_equal(remove(directory), 0);
    g_free(file.bytes);
    g_free(path);
    g_free(directory);
}

int main(void)
{
    const struct CMUnitTest tests[] = {FIXTURE_TEST(profiles_count_every_byte_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
