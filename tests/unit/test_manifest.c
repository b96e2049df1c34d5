/* Tables from a manifest: which files are opened, how columns are found, and the round trips that a
 * remote file costs. */
#include "support.h"

#include <glib.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

#include "pqfmt/pqfmt.h"
#include "vector/table.h"

typedef struct {
    fixture *f;
    pq_session *session;
    pq_bytes file; /* Every path holds this. */
    atomic_size_t opened, trips, fetched, closed;
} store;

static pq_status read_remotely(void *user, const pq_read_request *requests, size_t count,
                               pq_error *err)
{
    (void)err;
    store *self = user;
    self->trips++;
    for (size_t i = 0; i < count; i++) {
        memcpy(requests[i].into, self->file.data + requests[i].offset, requests[i].size);
        self->fetched += requests[i].size;
    }
    return PQ_OK;
}

static pq_status open_remotely(void *user, const char *path, uint64_t size, pq_source **source,
                               pq_error *err)
{
    store *self = user;
    self->opened++;
    return pq_source_open_callbacks(
        self->f->context, path, size,
        &(pq_source_callbacks){.read = read_remotely, .is_remote = true}, self, source, err);
}

static void count_close(void *user)
{
    ((store *)user)->closed++;
}

static pq_stream *rows_of(store *self, const char *sql)
{
    fixture *f = self->f;
    pq_query *query;
    pq_stream *rows;
    ASSERT_OK(f, pq_query_prepare(self->session, sql, NULL, &query, &f->err));
    ASSERT_OK(f, pq_query_rows(query, &rows, &f->err));
    pq_query_free(query);
    return rows;
}

static int64_t answer(store *self, const char *sql)
{
    fixture *f = self->f;
    pq_stream *rows = rows_of(self, sql);
    pq_table table;
    ASSERT_OK(f, pq_table_init(&table, f->context, rows->schema, &f->err));
    ASSERT_OK(f, pq_table_collect(&table, rows, UINT64_MAX, &f->err));
    assert_int_equal(table.count, 1);
    pq_vector column = pq_column_view(&table.columns[0]);
    int64_t value = (int64_t)pq_vector_get(&column, 0).integer;
    pq_table_free(&table);
    pq_stream_close(rows);
    return value;
}

/* Gives the two columns field ids. */
static pq_stream *with_ids(store *self, pq_stream *rows, const int32_t ids[2])
{
    const pq_type *schema;
    ASSERT_OK(self->f, pq_type_copy(rows->schema, &self->f->arena, &schema, &self->f->err));
    for (size_t i = 0; i < 2; i++) {
        ((pq_field *)schema->fields)[i].has_id = true;
        ((pq_field *)schema->fields)[i].id = ids[i];
    }
    rows->schema = schema;
    return rows;
}

/* 400,000 rows in 40 row groups: `id` ascends, and `scattered` has a Bloom filter. */
static void open_store(fixture *f, store *self)
{
    *self = (store){.f = f};
    f->context->threads = 1; /* So that round trips follow one another. */
    ASSERT_OK(f, pq_session_new(f->context, NULL, &self->session, &f->err));
    pq_layout *layout;
    char *path, *bytes;
    size_t size;
    close(g_file_open_tmp(NULL, &path, NULL));
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    ASSERT_OK(f, pq_layout_set_row_group_rows(layout, 10000, &f->err));
    ASSERT_OK(f, pq_layout_set_page_rows(layout, 1000, &f->err));
    ASSERT_OK(f, pq_layout_set_encoding(layout, "id", "plain", &f->err));
    ASSERT_OK(f, pq_layout_set_compression(layout, NULL, "none", &f->err));
    ASSERT_OK(f, pq_layout_add_bloom(layout, "scattered", 0, 0, &f->err));
    pq_stream *rows =
        rows_of(self, "SELECT id, id * 7919 % 400009 AS scattered FROM range(400000)");
    ASSERT_OK(f, pq_write(with_ids(self, rows, (int32_t[]){1, 2}), path, layout, NULL, &f->err));
    assert_true(g_file_get_contents(path, &bytes, &size, NULL));
    ASSERT_OK(f,
              pq_arena_copy(&f->arena, (pq_bytes){(uint8_t *)bytes, size}, &self->file, &f->err));
    assert_int_equal(remove(path), 0);
    pq_layout_free(layout);
    g_free(bytes);
    g_free(path);
}

/* `files` selects the manifest's columns but for `size`. */
static void add_table(store *self, const char *files, pq_stream *columns)
{
    fixture *f = self->f;
    g_autofree char *sql = g_strdup_printf("SELECT %zu AS size, %s", self->file.size, files);
    pq_manifest manifest = {.name = "store/",
                            .files = rows_of(self, sql),
                            .columns = columns,
                            .match_field_ids = true,
                            .open = open_remotely,
                            .close = count_close,
                            .user = self};
    pq_input *input;
    ASSERT_OK(f, pq_input_open_manifest(f->context, &manifest, &input, &f->err));
    ASSERT_OK(f, pq_session_add_input(self->session, "t", input, &f->err));
    pq_input_release(input);
}

static void close_store(store *self)
{
    pq_session_free(self->session);
    assert_int_equal(self->closed, 1);
}

static void a_remote_lookup_takes_three_round_trips(void **state)
{
    static const char *const lookups[] = {"SELECT sum(id) FROM t WHERE scattered = 7919",
                                          "SELECT sum(id) FROM t WHERE id IN (1, 0, -5)",
                                          "SELECT count(scattered + 1) FROM t WHERE id = 123456"};
    for (size_t i = 0; i < PQ_COUNT_OF(lookups); i++) {
        store self;
        open_store(*state, &self);
        add_table(&self, "'store/a.parquet' AS path", NULL);
        assert_int_equal(answer(&self, lookups[i]), 1);
        assert_int_equal(self.trips, 3);
        assert_in_range(self.fetched, 1, self.file.size / 5);
        assert_int_equal(answer(&self, "SELECT sum(id) FROM t"), (int64_t)399999 * 200000);
        close_store(&self);
    }
}

static void listed_partitions_and_bounds_keep_files_closed(void **state)
{
    store self;
    open_store(*state, &self);
    /* The later files' bounds are false, which shows that they are not read. */
    add_table(
        &self,
        "concat('f', CAST(id AS STRING)) AS path, named_struct('day', id % 2) AS partition, "
        "named_struct('id', id * 400000) AS min, named_struct('id', id * 400000 + 399999) AS max "
        "FROM range(6)",
        rows_of(&self, "SELECT 0 AS day, CAST(0 AS BIGINT) AS id"));
    assert_int_equal(answer(&self, "SELECT count(*) FROM t WHERE day = 1 AND id < 10"), 0);
    assert_int_equal(self.opened, 0);
    assert_int_equal(answer(&self, "SELECT sum(t.id) FROM t JOIN range(5) u ON t.id = u.id"), 10);
    assert_in_range(self.opened, 1, 2); /* For its footer, then for its pages. */
    assert_int_equal(answer(&self, "SELECT count(*) FROM t WHERE day = 1"), 1200000);
    close_store(&self);
}

static void only_the_keys_bucket_is_read(void **state)
{
    store self;
    open_store(*state, &self);
    /* Each file has every id, so a count is of the files that were read. Iceberg's specification
     * hashes 34 to 2017239379. */
    add_table(&self,
              "concat('f', CAST(id AS STRING)) AS path, named_struct('file', id) AS partition, "
              "named_struct('id', id) AS bucket, named_struct('id', 10) AS buckets FROM range(10)",
              rows_of(&self, "SELECT 0 AS file, 0 AS id"));
    assert_int_equal(answer(&self, "SELECT sum(file) FROM t WHERE id = 34"), 9);
    assert_int_equal(answer(&self, "SELECT count(*) FROM t WHERE id < 1"), 10);
    close_store(&self);
}

static void columns_are_found_by_field_id(void **state)
{
    store self;
    open_store(*state, &self);
    pq_stream *columns =
        rows_of(&self, "SELECT CAST(NULL AS BIGINT) AS id, CAST(0 AS BIGINT) AS renamed");
    add_table(&self, "'f' AS path", with_ids(&self, columns, (int32_t[]){3, 1}));
    assert_int_equal(answer(&self, "SELECT count(id) FROM t"), 0);
    assert_int_equal(answer(&self, "SELECT sum(renamed) FROM t WHERE renamed < 4"), 6);
    close_store(&self);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_remote_lookup_takes_three_round_trips),
        FIXTURE_TEST(listed_partitions_and_bounds_keep_files_closed),
        FIXTURE_TEST(only_the_keys_bucket_is_read),
        FIXTURE_TEST(columns_are_found_by_field_id),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
