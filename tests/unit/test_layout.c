/* What the tools cannot show of layouts: exact moments, failed allocations and cgroups. */
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#include "base/machine.h"
#include "dataset/scan.h"
#include "layout/tree.h"
#include "pqfmt/write.h"
#include "support.h"
#include "vector/table.h"

enum { ROWS = 100 };

static char *make_directory(void)
{
    char *directory = g_dir_make_tmp(NULL, NULL);
    REQUIRE(directory, "no temporary directory");
    return directory;
}

static void remove_directory(fixture *f, const char *root)
{
    pq_tree tree;
    ASSERT_OK(f, pq_tree_scan(root, &f->arena, &tree, &f->err));
    while (tree.count--) {
        g_autofree char *path = g_strconcat(root, tree.entries[tree.count].path, NULL);
        assert_int_equal(remove(path), 0);
    }
}

static void write_rows(fixture *f, const char *directory, const char *name)
{
    pq_field fields[] = {{"a", .type = pq_type_of(PQ_TYPE_INT32)},
                         {"b", .type = pq_type_of(PQ_TYPE_INT64)}};
    pq_type schema = {PQ_TYPE_STRUCT, .fields = fields, .field_count = 2};
    pq_table table;
    pq_stream *rows;
    ASSERT_OK(f, pq_table_init(&table, f->context, &schema, &f->err));
    for (int i = 0; i < ROWS; i++)
        ASSERT_OK(f, pq_table_append_row(&table, (pq_value[]){{.integer = i % 3}, {.integer = i}},
                                         &f->err));
    ASSERT_OK(f, pq_table_into_stream(&table, &rows, &f->err));
    g_autofree char *path = g_build_filename(directory, name, NULL);
    ASSERT_OK(f, pq_write(rows, path, NULL, NULL, &f->err));
}

static pq_status scan(fixture *f, const char *path, pq_stream **rows)
{
    pq_dataset *dataset;
    PQ_TRY(pq_dataset_open_paths(f->context, &path, 1, &dataset, &f->err));
    pq_status status = pq_scan_open(dataset, NULL, rows, &f->err);
    pq_dataset_release(dataset);
    return status;
}

static uint64_t count_rows(fixture *f, const char *path)
{
    pq_dataset *dataset;
    ASSERT_OK(f, pq_dataset_open_paths(f->context, &path, 1, &dataset, &f->err));
    uint64_t rows;
    ASSERT_OK(f, pq_dataset_count_rows(dataset, &rows, &f->err));
    pq_dataset_release(dataset);
    return rows;
}

static void a_late_file_is_neither_lost_nor_doubled(void **state)
{
    fixture *f = *state;
    g_autofree char *directory = make_directory();
    pq_layout *layout;
    pq_stream *rows;
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    write_rows(f, directory, "old.parquet");
    ASSERT_OK(f, pq_layout_reserve_output(layout, directory, &f->err));
    write_rows(f, directory, "late_but_read.parquet");
    ASSERT_OK(f, scan(f, directory, &rows));
    write_rows(f, directory, "too_late.parquet");
    ASSERT_OK(f, pq_write(rows, directory, layout, NULL, &f->err));
    pq_layout_free(layout);
    assert_int_equal(count_rows(f, directory), 3 * ROWS);
    remove_directory(f, directory);
}

static void remove_a_file(void *path, const pq_write_summary *written)
{
    (void)written;
    (void)unlink(path);
}

static void compaction_does_not_bring_back_a_deleted_file(void **state)
{
    fixture *f = *state;
    g_autofree char *directory = make_directory();
    g_autofree char *deleted = g_build_filename(directory, "1.parquet", NULL);
    pq_layout *layout;
    write_rows(f, directory, "1.parquet");
    write_rows(f, directory, "2.parquet");
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    pq_layout_on_progress(layout, remove_a_file, deleted);
    ASSERT_FAILS(f, pq_compact(f->context, directory, layout, NULL, &f->err), PQ_IO,
                 "another program");
    pq_layout_free(layout);
    assert_int_equal(count_rows(f, directory), ROWS);
    remove_directory(f, directory);
}

static void running_out_of_memory_changes_nothing(void **state)
{
    fixture *f = *state;
    g_autofree char *directory = make_directory();
    pq_layout *layout;
    write_rows(f, directory, "old.parquet");
    ASSERT_OK(f, pq_layout_new(f->context, &layout, &f->err));
    ASSERT_OK(f, pq_layout_add_partition_key(layout, "a", &f->err));
    ASSERT_OK(f, pq_layout_add_hilbert_key(layout, "b", &f->err));
    ASSERT_OK(f, pq_layout_add_hilbert_key(layout, "b", &f->err));
    pq_layout_set_mode(layout, PQ_WRITE_OVERWRITE);
    uint64_t used = f->context->memory_used;
    uint64_t limit = f->context->memory_limit;
    pq_status status = PQ_NO_MEMORY;
    for (uint64_t room = 1000; status == PQ_NO_MEMORY; room += room / 16) {
        pq_stream *rows;
        f->context->memory_limit = used + room;
        status = scan(f, directory, &rows);
        if (status == PQ_OK) status = pq_write(rows, directory, layout, NULL, &f->err);
        f->context->memory_limit = limit;
        assert_int_equal(f->context->memory_used, used);
        assert_int_equal(count_rows(f, directory), ROWS);
    }
    ASSERT_OK(f, status);
    pq_layout_free(layout);
    remove_directory(f, directory);
}

static void put_file(fixture *f, const char *root, const char *name, const char *text)
{
    g_autofree char *path = g_build_filename(root, name, NULL);
    ASSERT_OK(f, pq_make_parents(path, &f->err));
    assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0666, NULL));
}

static void memory_is_the_lowest_limit_of_any_enclosing_cgroup(void **state)
{
    fixture *f = *state;
    g_autofree char *root = make_directory();
    put_file(f, root, "proc/self/cgroup", "4:memory:/docker/x\n0::/a/b/c\n");
    put_file(f, root, "sys/fs/cgroup/a/b/c/memory.max", "max\n");
    assert_int_equal(pq_machine_memory(root), sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
    put_file(f, root, "sys/fs/cgroup/a/b/memory.max", "9000\n");
    put_file(f, root, "sys/fs/cgroup/a/memory.max", "8000\n");
    assert_int_equal(pq_machine_memory(root), 8000);
    put_file(f, root, "sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
    assert_int_equal(pq_machine_memory(root), 7000);
    remove_directory(f, root);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        FIXTURE_TEST(a_late_file_is_neither_lost_nor_doubled),
        FIXTURE_TEST(compaction_does_not_bring_back_a_deleted_file),
        FIXTURE_TEST(running_out_of_memory_changes_nothing),
        FIXTURE_TEST(memory_is_the_lowest_limit_of_any_enclosing_cgroup),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
