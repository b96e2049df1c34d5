#include "dataset/logged_table.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

static bool has_directory(const char *parent, const char *name)
{
    char *path = g_build_filename(parent, name, NULL);
    bool found = g_file_test(path, G_FILE_TEST_IS_DIR);
    g_free(path);
    return found;
}

static bool has_iceberg_metadata(const char *parent)
{
    char *path = g_build_filename(parent, "metadata", NULL);
    GDir *directory = g_dir_open(path, 0, NULL);
    g_free(path);
    if (!directory) return false;
    const char *name;
    while ((name = g_dir_read_name(directory)) && !strstr(name, ".metadata.json")) {
    }
    g_dir_close(directory);
    return name != NULL;
}

static pq_status refuse(const char *directory, const char *table, const char *tools, pq_error *err)
{
    return PQ_FAIL(err, PQ_UNSUPPORTED,
                   "%s is %s table, and only its log says which files hold its rows; use %s",
                   directory, table, tools);
}

pq_status pq_refuse_table_root(const char *directory, pq_error *err)
{
    if (has_directory(directory, "_delta_log"))
        return refuse(directory, "a Delta", "the deltalake package or Spark", err);
    if (has_iceberg_metadata(directory))
        return refuse(directory, "an Iceberg", "the pyiceberg package or Spark", err);
    if (has_directory(directory, ".hoodie")) return refuse(directory, "a Hudi", "Spark", err);
    return PQ_OK;
}

pq_status pq_refuse_logged_table(const char *directory, pq_error *err)
{
    char *real = realpath(directory, NULL);
    char *path = g_canonicalize_filename(real ? real : directory, NULL);
    free(real);
    pq_status status = PQ_OK;
    for (char *end = path + strlen(path); status == PQ_OK && end > path; end = strrchr(path, '/')) {
        *end = 0;
        status = pq_refuse_table_root(path, err);
    }
    g_free(path);
    return status;
}
