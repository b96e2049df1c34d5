/* Runs a job again and again, failing its first allocation or system call, then its second, and so
 * on. Each run must end in the right result or a clear error, and leak nothing.
 *
 * To be quick, it fails only the first call from each chain of callers. With PQFMT_EVERY_CALL=1 it
 * fails them all. */
#include <errno.h>
#include <execinfo.h>
#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <sys/uio.h>
#include <unistd.h>

#include "format/codec.h"
#include "jobs.h"
#include "pqfmt/write.h"
#include "support.h"

enum { ALLOCATE = 1, READ = 2, WRITE = 4, SYNC = 8, RENAME = 16, CALLERS = 5 };

/* Jobs run on one thread, so their calls come in a fixed order. */
static struct {
    bool is_on;
    size_t calls, call_to_fail; /* Counted from 1. With 0, calls are noted in `worth_failing`. */
    unsigned kinds_seen, kind_failed;
    GHashTable *chains;
    GArray *worth_failing;
} faults;

static bool is_from_new_callers(void)
{
    void *callers[CALLERS + 2] = {0};
    backtrace(callers, CALLERS + 2);
    return g_hash_table_add(faults.chains, g_bytes_new(callers, sizeof callers));
}

static bool must_fail(unsigned kind)
{
    if (!faults.is_on) return false;
    faults.kinds_seen |= kind;
    faults.calls++;
    if (!faults.call_to_fail && (is_from_new_callers() || g_getenv("PQFMT_EVERY_CALL")))
        g_array_append_val(faults.worth_failing, faults.calls);
    if (faults.calls != faults.call_to_fail) return false;
    faults.kind_failed = kind;
    errno = kind == WRITE ? ENOSPC : EIO;
    return true;
}

/* NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses): the linker's. */
#define WRAP(result, name, parameters, body)                                                       \
    result __real_##name parameters, __wrap_##name parameters;                                     \
    result __wrap_##name parameters                                                                \
    {                                                                                              \
        return body;                                                                               \
    }
#define WRAP_SYSTEM(kind, result, name, parameters, arguments)                                     \
    WRAP(result, name, parameters, must_fail(kind) ? -1 : __real_##name arguments)
/* An allocation fails as any other does: its context has no budget left. */
#define WRAP_ALLOCATION(name, owner)                                                               \
    WRAP(pointer, name, (owner * from, size_t count, size_t size, pq_error * err),                 \
         must_fail(ALLOCATE) ? __real_pq_alloc(&spent, count, size, err)                           \
                             : __real_##name(from, count, size, err))

typedef void *pointer;
static pq_context spent;
WRAP_ALLOCATION(pq_alloc, pq_context)
WRAP_ALLOCATION(pq_alloc_zeroed, pq_context)
WRAP_ALLOCATION(pq_arena_alloc, pq_arena)
WRAP_ALLOCATION(pq_arena_alloc_zeroed, pq_arena)
WRAP_SYSTEM(READ, ssize_t, pread, (int fd, void *to, size_t size, off_t at), (fd, to, size, at))
WRAP_SYSTEM(WRITE, ssize_t, pwrite, (int fd, const void *from, size_t size, off_t at),
            (fd, from, size, at))
WRAP_SYSTEM(WRITE, ssize_t, writev, (int fd, const struct iovec *parts, int n), (fd, parts, n))
WRAP_SYSTEM(SYNC, int, fsync, (int fd), (fd))
WRAP_SYSTEM(SYNC, int, syncfs, (int fd), (fd))
WRAP_SYSTEM(RENAME, int, rename, (const char *from, const char *to), (from, to))
WRAP_SYSTEM(RENAME, int, link, (const char *from, const char *to), (from, to))
WRAP_SYSTEM(RENAME, int, renameat2, (int a, const char *from, int b, const char *to, unsigned how),
            (a, from, b, to, how))
/* NOLINTEND(bugprone-reserved-identifier,cert-dcl*,bugprone-macro-parentheses) */

typedef struct job job;
struct job {
    /* Changes the directory "lake", or gives an answer. */
    pq_status (*run)(const job *self, pq_context *context, uint32_t *answer, pq_error *err);
    const char *sql;
    uint64_t memory_limit;
    unsigned kinds; /* Of the calls that it must make. */
};

static uint32_t lake_digest;

/* Of a file's directory and bytes. Not of its name, which holds a time. */
static int add_file(const char *path, const struct stat *about, int kind, struct FTW *place)
{
    g_autofree char *bytes = NULL;
    if (kind == FTW_F && !g_file_get_contents(path, &bytes, NULL, NULL)) return -1;
    lake_digest += pq_crc32(pq_crc32(0, (pq_bytes){(const uint8_t *)path, (size_t)place->base}),
                            (pq_bytes){(const uint8_t *)bytes, bytes ? (size_t)about->st_size : 0});
    return 0;
}

static uint32_t digest_tree(const char *path)
{
    lake_digest = 0;
    assert_int_equal(nftw(path, add_file, 8, FTW_PHYS), 0);
    return lake_digest;
}

static uint32_t digest_outputs(void)
{
    return digest_tree("lake/t") + digest_tree("lake/one.parquet");
}

static pq_status write_query(pq_context *context, const char *sql, const char *path,
                             pq_write_mode mode, bool partitions, pq_error *err)
{
    pq_layout *layout;
    pq_stream *rows;
    PQ_TRY(pq_layout_new(context, &layout, err));
    pq_layout_set_mode(layout, mode);
    pq_layout_set_verify(layout, mode == PQ_WRITE_OVERWRITE);
    pq_status status = pq_layout_add_bloom(layout, "s", 0, 0, err);
    if (status == PQ_OK) status = pq_layout_set_page_rows(layout, 16, err);
    if (status == PQ_OK) status = pq_layout_add_zorder_key(layout, "id", err);
    if (status == PQ_OK) status = pq_layout_add_zorder_key(layout, "s", err);
    if (status == PQ_OK && partitions) status = pq_layout_add_partition_key(layout, "k", err);
    if (status == PQ_OK) status = open_rows(context, &(question){.sql = sql}, &rows, err);
    if (status == PQ_OK) status = pq_write(rows, path, layout, NULL, err);
    pq_layout_free(layout);
    return status;
}

static void make_lake(fixture *f)
{
    const char *sql = "SELECT id, id % 2 AS k, concat('a value past twelve bytes ', id % 9) AS s, "
                      "array(named_struct('x', id), NULL) AS l FROM range(40)";
    remove_tree("lake");
    for (int i = 0; i < 2; i++)
        ASSERT_OK(f, write_query(f->context, sql, "lake/t", PQ_WRITE_APPEND, true, &f->err));
    ASSERT_OK(f, write_query(f->context, sql, "lake/one.parquet", PQ_WRITE_CREATE, false, &f->err));
}

static size_t count_descriptors(void)
{
    g_autoptr(GDir) open = g_dir_open("/proc/self/fd", 0, NULL);
    size_t count = 0;
    while (g_dir_read_name(open)) count++;
    return count;
}

static pq_status run_failing(fixture *f, const job *work, size_t call, uint32_t *answer)
{
    pq_context *context;
    pq_context_options options = {
        .threads = 1, .memory_limit = work->memory_limit, .temp_dir = "."};
    size_t descriptors = count_descriptors();
    ASSERT_OK(f, pq_context_new(&options, &context, &f->err));
    f->err = (pq_error){0};
    *answer = 0;
    faults.calls = faults.kinds_seen = faults.kind_failed = 0;
    faults.call_to_fail = call;
    faults.is_on = true;
    pq_status status = work->run(work, context, answer, &f->err);
    faults.is_on = false;
    REQUIRE(!context->memory_used, "call %zu leaks memory: %s", call, f->err.message);
    REQUIRE(count_descriptors() == descriptors, "call %zu leaks a file: %s", call, f->err.message);
    pq_context_free(context);
    return status;
}

static void check_error(const fixture *f, pq_status status, size_t call)
{
    bool is_memory = faults.kind_failed == ALLOCATE;
    const char *cause = is_memory ? "memory" : strerror(faults.kind_failed == WRITE ? ENOSPC : EIO);
    REQUIRE(status == (is_memory ? PQ_NO_MEMORY : PQ_IO) && status == f->err.code &&
                strstr(f->err.message, cause),
            "call %zu gives status %d, without '%s': %s", call, status, cause, f->err.message);
}

static void fail_each_call(fixture *f, job work)
{
    g_autoptr(GArray) calls = faults.worth_failing = g_array_new(false, false, sizeof(size_t));
    faults.chains =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    uint32_t right, answer;
    f->context->threads = 1;
    make_lake(f);
    uint32_t old = digest_outputs(), untouched = digest_tree("lake");
    ASSERT_OK(f, run_failing(f, &work, 0, &right));
    g_hash_table_unref(faults.chains);
    uint32_t new = digest_outputs();
    assert_int_equal(faults.kinds_seen, work.kinds);
    REQUIRE(right || new != old, "the job does nothing");
    print_message("failing %u of %zu calls\n", calls->len, faults.calls);

    make_lake(f);
    for (size_t i = 0; i < calls->len; i++) {
        size_t call = g_array_index(calls, size_t, i);
        pq_status status = run_failing(f, &work, call, &answer);
        if (status != PQ_OK) check_error(f, status, call);
        REQUIRE(status != PQ_OK || answer == right, "call %zu changes the answer", call);
        bool is_written = status == PQ_OK || strstr(f->err.message, "written, but");
        REQUIRE(digest_outputs() == (is_written ? new : old), "call %zu spoils the output: %s",
                call, f->err.message);
        if (is_written && new != old) make_lake(f);
        REQUIRE(digest_tree("lake") == untouched, "call %zu leaves files: %s", call,
                f->err.message);
    }
}

enum { EVERY_KIND = ALLOCATE | READ | WRITE | SYNC | RENAME };

static pq_status replace_file(const job *self, pq_context *context, uint32_t *answer, pq_error *err)
{
    *answer = 0;
    return write_query(context, self->sql, "lake/one.parquet", PQ_WRITE_OVERWRITE, false, err);
}

static void writing_text_to_a_file(void **state)
{
    assert_true(g_file_set_contents("a.csv", "id,day\n1,2024-01-31\n2,\n", -1, NULL));
    assert_true(g_file_set_contents(
        "b.jsonl", "{\"id\": 1, \"s\": \"x\", \"l\": [{\"x\": 1.5}]}\n{\"id\": 2}\n", -1, NULL));
    fail_each_call(*state, (job){replace_file, "SELECT * FROM 'a.csv' JOIN 'b.jsonl' USING (id)",
                                 .kinds = EVERY_KIND});
}

static pq_status replace_partitions(const job *self, pq_context *context, uint32_t *answer,
                                    pq_error *err)
{
    *answer = 0;
    return write_query(context, self->sql, "lake/t", PQ_WRITE_OVERWRITE_PARTITIONS, true, err);
}

static void writing_partitions(void **state)
{
    fail_each_call(*state,
                   (job){replace_partitions,
                         "SELECT CAST(id AS INT) AS id, k + 1 AS k, s, l FROM 'lake/one.parquet' "
                         "WHERE id > 20 AND s = 'a value past twelve bytes 3'",
                         .kinds = EVERY_KIND});
}

static pq_status compact(const job *self, pq_context *context, uint32_t *answer, pq_error *err)
{
    (void)self;
    *answer = 0;
    return pq_compact(context, "lake/t", NULL, NULL, err);
}

static void compacting(void **state)
{
    fail_each_call(*state, (job){compact, .kinds = EVERY_KIND});
}

static pq_status query(const job *self, pq_context *context, uint32_t *answer, pq_error *err)
{
    return digest_rows(context, &(question){.sql = self->sql}, answer, err);
}

/* In each of these only the temporary file is read or written. */
static void spill(void **state, const char *sql)
{
    fail_each_call(*state, (job){query, sql, 3 << 20, ALLOCATE | READ | WRITE});
}

static void spilling_a_sort(void **state)
{
    spill(state, "SELECT sum(n * id) FROM (SELECT id, row_number() OVER (ORDER BY id * 7919 % "
                 "100003) AS n FROM range(90000))");
}

static void spilling_groups(void **state)
{
    spill(state, "SELECT sum(n * k) FROM (SELECT id * 7919 AS k, count(*) AS n FROM range(70000) "
                 "GROUP BY 1)");
}

static void spilling_a_join(void **state)
{
    spill(state, "SELECT sum(a.id + b.id) FROM range(90000) a JOIN range(90000) b "
                 "ON a.id * 300 = b.id * 200");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(writing_text_to_a_file),
        FIXTURE_TEST(writing_partitions),
        FIXTURE_TEST(compacting),
        FIXTURE_TEST(spilling_a_sort),
        FIXTURE_TEST(spilling_groups),
        FIXTURE_TEST(spilling_a_join),
    };
    return cmocka_run_group_tests(tests, enter_scratch_directory, leave_scratch_directory);
}
