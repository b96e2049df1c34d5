#include "dataset/logged_table.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

#include "base/memory.h"

#define PYTHON_TOOLS "`python -m pqfmt query|inspect|optimize`"

static const struct {
    const char *log, *table, *tools;
    const char *sign; /* If the log's name is a common one: part of the name of a file in it. */
} kinds[] = {
    {"_delta_log", "a Delta", PYTHON_TOOLS, NULL},
    {"metadata", "an Iceberg", PYTHON_TOOLS, ".metadata.json"},
    {".hoodie", "a Hudi", "Spark", NULL},
};

static bool is_log(const char *path, const char *sign)
{
    GDir *directory = g_dir_open(path, 0, NULL);
    if (!directory) return false;
    bool found = !sign;
    for (const char *name; !found && (name = g_dir_read_name(directory));)
        found = strstr(name, sign);
    g_dir_close(directory);
    return found;
}

pq_status pq_refuse_table_log(const char *directory, pq_error *err)
{
    const char *slash = strrchr(directory, '/');
    for (size_t i = 0; slash && i < PQ_COUNT_OF(kinds); i++)
        if (strcmp(slash + 1, kinds[i].log) == 0 && is_log(directory, kinds[i].sign))
            return PQ_FAIL(
                err, PQ_UNSUPPORTED,
                "%.*s is %s table, and only its log says which files hold its rows; use %s",
                (int)(slash - directory), directory, kinds[i].table, kinds[i].tools);
    return PQ_OK;
}

static pq_status refuse_table_root(const char *directory, pq_error *err)
{
    for (size_t i = 0; i < PQ_COUNT_OF(kinds); i++) {
        g_autofree char *log = g_build_filename(directory, kinds[i].log, NULL);
        PQ_TRY(pq_refuse_table_log(log, err));
    }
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
        status = refuse_table_root(path, err);
    }
    g_free(path);
    return status;
}
