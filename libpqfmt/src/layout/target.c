#include "layout/target.h"

#include <fnmatch.h>
#include <glib.h>
#include <limits.h>
#include <stdlib.h>

#include "layout/append.h"
#include "layout/existing.h"
#include "layout/hive.h"
#include "vector/value_text.h"

bool pq_target_is_directory(const char *path, const pq_layout *layout)
{
    if (g_str_has_suffix(path, "/")) return true;
    if (!layout) return false;
    return layout->buckets || layout->file_size || pq_layout_appends(layout) ||
           pq_layout_count(layout, PQ_SET_PARTITION_KEY) ||
           (layout->mode == PQ_WRITE_OVERWRITE && g_file_test(path, G_FILE_TEST_IS_DIR));
}

bool pq_entry_is_summary(const pq_entry *entry)
{
    return strcmp(entry->path, "/_metadata") == 0 || strcmp(entry->path, "/._metadata.crc") == 0;
}

/* Other directories are refused even if they hold only Parquet: they may be tables of their own. */
static bool belongs_to_dataset(const char *root, const pq_entry *entry)
{
    static const char *const markers[] = {"_SUCCESS",   "_metadata",    "_common_metadata",
                                          ".*.crc",     "_committed_*", "_started_*",
                                          "[._]pqfmt*", ".DS_Store"};
    const char *name = pq_entry_name(entry);
    if (!*entry->path) return S_ISDIR(entry->mode) || S_ISREG(entry->mode);
    if (S_ISDIR(entry->mode)) return strchr(name, '=');
    for (size_t i = 0; i < PQ_COUNT_OF(markers); i++)
        if (fnmatch(markers[i], name, 0) == 0) return true;
    return pq_entry_is_data(root, entry);
}

static pq_status refuse_stranger(const char *path, const pq_entry *entry, pq_error *err)
{
    return PQ_FAIL(err, PQ_USAGE,
                   "%s: will not be overwritten, because %s%s is not part of a Parquet dataset; "
                   "move that away, or name another output",
                   path, path, entry->path);
}

static pq_status check_directory(pq_target *target, const char *name, const pq_tree *old,
                                 pq_error *err)
{
    pq_write_mode mode = target->layout.mode;
    target->old = *old;
    PQ_TRY(pq_refuse_logs_within(name, old, err));
    bool is_file = old->count && !S_ISDIR(old->entries->mode);
    if (mode == PQ_WRITE_CREATE && (is_file || old->count > 1))
        return PQ_FAIL(err, PQ_USAGE, "%s: already exists; add %s", name,
                       is_file ? "--overwrite to replace it"
                               : "--overwrite, --append or --overwrite-partitions");
    for (size_t i = 0; mode == PQ_WRITE_OVERWRITE && i < old->count; i++)
        if (!belongs_to_dataset(name, &old->entries[i]))
            return refuse_stranger(name, &old->entries[i], err);
    if (mode == PQ_WRITE_OVERWRITE)
        return pq_refuse_several_tables(target->layout.arena.context, name, old, err);
    if (mode == PQ_WRITE_CREATE) return PQ_OK;
    if (is_file)
        return PQ_FAIL(err, PQ_USAGE,
                       "%s: is a file, and rows can be added only to a directory; "
                       "name it as an input too, and use --overwrite",
                       name);
    PQ_TRY(pq_append_take_keys(target, err));
    if (mode == PQ_WRITE_APPEND || pq_layout_count(&target->layout, PQ_SET_PARTITION_KEY))
        return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE,
                   "%s: --overwrite-partitions needs partitions; add --partition-by, "
                   "or use --overwrite",
                   name);
}

static pq_status check_path(pq_target *target, pq_context *context, const char *path,
                            const pq_layout *layout, bool is_directory, pq_error *err)
{
    *target = (pq_target){0};
    PQ_TRY(pq_layout_copy(layout, context, &target->layout, err));
    PQ_TRY(pq_arena_printf(&target->layout.arena, &target->name, err, "%s", path));
    if (!*path) return PQ_FAIL(err, PQ_USAGE, "the output's path is empty");
    /* A URL may hold credentials, so the message leaves it out. */
    if (g_uri_peek_scheme(path) && strstr(path, "://"))
        return PQ_FAIL(err, PQ_UNSUPPORTED,
                       "a URL is written by the Python package: use `python -m pqfmt query` with "
                       "-o URL");
    if (strcmp(path, "-") == 0)
        return is_directory
                   ? PQ_FAIL(err, PQ_USAGE,
                             "this layout makes a directory, which cannot go to standard output")
                   : PQ_OK;
    if (is_directory) return PQ_OK;
    if (g_file_test(path, G_FILE_TEST_IS_DIR))
        return PQ_FAIL(err, PQ_USAGE,
                       "%s: is a directory; name a file in it, or add --overwrite or --append",
                       path);
    g_autofree char *directory = g_path_get_dirname(path);
    PQ_TRY(pq_refuse_logged_table(directory, err));
    return pq_output_check(path, target->layout.mode == PQ_WRITE_OVERWRITE, err);
}

pq_status pq_target_open(pq_target *target, pq_context *context, const char *path,
                         const pq_layout *layout, bool is_directory, pq_error *err)
{
    PQ_TRY(check_path(target, context, path, layout, is_directory, err));
    if (!is_directory) return PQ_OK;
    pq_staging *reserved = target->layout.reserved;
    if (reserved && reserved->lock >= 0 && strcmp(reserved->name, path) == 0)
        target->staging = reserved;
    else
        PQ_TRY(pq_staging_open(context, path, &target->staging, err));
    return check_directory(target, path, &target->staging->old, err);
}

pq_status pq_target_look(pq_target *target, pq_context *context, const char *path,
                         const pq_layout *layout, pq_error *err)
{
    bool is_directory = pq_target_is_directory(path, layout);
    PQ_TRY(check_path(target, context, path, layout, is_directory, err));
    if (!is_directory) return PQ_OK;
    PQ_TRY(pq_refuse_logged_table(path, err));
    char resolved[PATH_MAX];
    pq_tree old = {0};
    if (realpath(path, resolved)) PQ_TRY(pq_tree_scan(resolved, &target->layout.arena, &old, err));
    return check_directory(target, path, &old, err);
}

void pq_target_close(pq_target *target)
{
    pq_error ignored; /* Closing the reservation tries again. */
    if (!target->staging || target->staging != target->layout.reserved)
        pq_staging_close(target->staging);
    else if (target->staging->lock >= 0 && pq_staging_reset(target->staging, &ignored) != PQ_OK)
        pq_staging_unlock(target->staging);
    pq_dataset_release(target->existing);
    pq_layout_clear(&target->layout);
}

pq_status pq_layout_reserve_output(pq_layout *layout, const char *path, pq_error *err)
{
    pq_staging_close(layout->reserved);
    layout->reserved = NULL;
    pq_target target;
    pq_status status = pq_target_open(&target, layout->arena.context, path, layout,
                                      pq_target_is_directory(path, layout), err);
    if (status == PQ_OK) {
        layout->reserved = target.staging;
        target.staging = NULL;
    }
    pq_target_close(&target);
    return status;
}

typedef struct {
    pq_target *target;
    const pq_parts *parts;
    pq_buffer directory;
    pq_error failure;
} replacement;

/* Other writers escape and spell values otherwise, as in "month=01", so each is read and named
 * afresh. A value that is not of the key's type is no partition of ours. */
static pq_status is_in_written_part(replacement *self, const char *path, bool *found, pq_error *err)
{
    const pq_write_job *job = self->parts->job;
    *found = false;
    self->directory.size = 0;
    for (size_t i = 0; i < job->partition_count; i++) {
        if (!*path) return PQ_OK;
        const char *end = strchrnul(path + 1, '/');
        const char *equals = memchr(path, '=', (size_t)(end - path));
        if (!equals) return PQ_OK;
        const pq_field *field = &job->partition_fields[i];
        pq_bytes text = {(const uint8_t *)equals + 1, (size_t)(end - equals - 1)};
        g_autoptr(GBytes) decoded = g_uri_unescape_bytes(equals + 1, (gssize)text.size, NULL, NULL);
        pq_value value = {.is_null = pq_bytes_equal(text, pq_bytes_of(PQ_HIVE_NULL))};
        uint8_t room[16];
        if (decoded && text.size) text.data = g_bytes_get_data(decoded, &text.size);
        if (!value.is_null && pq_value_parse(field->type, text, room, &value) != PQ_PARSED)
            return PQ_OK;
        PQ_TRY(pq_hive_append(field, &value, &self->directory, err));
        path = end;
    }
    *found = pq_parts_have_directory(self->parts, (const char *)self->directory.data);
    return PQ_OK;
}

static bool is_replaced(void *user, const pq_entry *entry)
{
    replacement *self = user;
    const pq_staging *staging = self->target->staging;
    pq_write_mode mode = self->target->layout.mode;
    if (mode == PQ_WRITE_OVERWRITE) return belongs_to_dataset(staging->live, entry);
    if (pq_entry_is_summary(entry)) return true;
    bool found = false;
    if (mode == PQ_WRITE_OVERWRITE_PARTITIONS && self->failure.code == PQ_OK)
        (void)is_in_written_part(self, entry->path, &found, &self->failure);
    return found && belongs_to_dataset(staging->live, entry);
}

static pq_status report_failure(void *user, pq_error *err)
{
    const replacement *self = user;
    if (self->failure.code != PQ_OK) *err = self->failure;
    return self->failure.code;
}

pq_status pq_target_commit(pq_target *target, const pq_parts *parts, pq_error *err)
{
    replacement self = {target, parts, .directory = {.context = target->staging->context}};
    pq_status status =
        pq_staging_commit(target->staging, &(pq_removal){is_replaced, report_failure, &self}, err);
    pq_buffer_free(&self.directory);
    return status;
}
