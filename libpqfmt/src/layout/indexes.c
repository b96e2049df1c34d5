/* pq_write_indexes: the same files under the same names, with Bloom filters added. */
#include <glib.h>
#include <limits.h>
#include <stdlib.h>

#include "dataset/listing.h"
#include "layout/target.h"
#include "write/index_only.h"

typedef struct {
    pq_context *context;
    pq_target target;
    pq_write_summary written;
    pq_arena arena;

    /* Of the file in hand. */
    pq_file *file;
    pq_write_job job;
    pq_output *output;
} indexing;

static void close_file(indexing *self)
{
    pq_output_close(g_steal_pointer(&self->output));
    pq_write_job_free(&self->job);
    self->job = (pq_write_job){0};
    pq_file_close(g_steal_pointer(&self->file));
}

/* Into the output that is open. */
static pq_status index_file(indexing *self, const char *input, pq_error *err)
{
    const pq_layout *layout = &self->target.layout;
    PQ_TRY(pq_file_open_path(self->context, input, &self->file, err));
    pq_stream columns = {.context = self->context, .schema = self->file->schema.type};
    pq_status status = pq_write_job_init(&self->job, layout, &columns, err);
    if (status != PQ_OK) pq_error_prefix(err, "%s", input);
    PQ_TRY(status);
    PQ_TRY(pq_write_index_only(self->file, &self->job.plan, self->output, err));
    PQ_TRY(pq_output_commit(self->output, err));
    if (!self->written.files++) pq_write_job_warn(&self->job);
    self->written.rows += (uint64_t)self->file->metadata.num_rows;
    self->written.row_groups += self->file->metadata.row_groups.count;
    self->written.bytes += pq_output_size(self->output);
    if (layout->progress) layout->progress(layout->progress_user, &self->written);
    close_file(self);
    return PQ_OK;
}

/* The directory that the files' names are taken from: for a glob, the last before a wildcard. */
static char *root_of(const char *input, bool is_glob)
{
    size_t length = is_glob ? strcspn(input, PQ_WILDCARDS) : strlen(input);
    while (is_glob && length && input[length - 1] != '/') length--;
    if (!length) return g_strdup(".");
    while (length && input[length - 1] == '/') length--;
    return g_strndup(input, length);
}

static pq_status refuse_own_directory(const indexing *self, const char *glob, const char *root,
                                      pq_error *err)
{
    char resolved[PATH_MAX];
    if (!realpath(*root ? root : "/", resolved)) return PQ_OK;
    const char *output = self->target.staging->live;
    if (self->target.old.count < 2 ||
        !(pq_path_is_within(resolved, output) || pq_path_is_within(output, resolved)))
        return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE,
                   "%s: overwriting it would drop the files that %s does not match; name a "
                   "directory as the input, or another output",
                   self->target.name, glob);
}

static pq_status index_several(indexing *self, const char *input, bool is_glob, pq_error *err)
{
    pq_listing listing;
    PQ_TRY(pq_list_files(&input, 1, &self->arena, &listing, err));
    if (!listing.file_count) return PQ_FAIL(err, PQ_BAD_DATA, "%s: holds no files", input);
    g_autofree char *root = root_of(input, is_glob);
    if (is_glob) PQ_TRY(refuse_own_directory(self, input, root, err));
    for (size_t i = 0; i < listing.file_count; i++) {
        const char *path = listing.files[i].path;
        PQ_TRY(pq_staging_create(self->target.staging, path + strlen(root), &self->output, err));
        PQ_TRY(index_file(self, path, err));
    }
    return pq_target_commit(&self->target, NULL, err);
}

static pq_status check_options(const pq_layout *layout, pq_error *err)
{
    size_t blooms = layout ? pq_layout_count(layout, PQ_SET_BLOOM) : 0;
    if (!blooms)
        return PQ_FAIL(err, PQ_USAGE, "--index-only adds Bloom filters; name one with --bloom");
    if (blooms * sizeof(pq_setting) == layout->settings.size && !layout->buckets &&
        !layout->file_size && !layout->row_group_rows && !layout->row_group_size &&
        !layout->page_rows && !layout->page_size && layout->mode <= PQ_WRITE_OVERWRITE)
        return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE,
                   "--index-only copies the pages as they are, so it takes no layout option "
                   "but --bloom, --overwrite and --verify");
}

static pq_status index_all(indexing *self, const char *input, const char *path,
                           const pq_layout *layout, pq_error *err)
{
    bool is_glob = strpbrk(input, PQ_WILDCARDS) && !g_file_test(input, G_FILE_TEST_EXISTS);
    bool is_directory = is_glob || g_file_test(input, G_FILE_TEST_IS_DIR);
    PQ_TRY(check_options(layout, err));
    PQ_TRY(pq_target_open(&self->target, self->context, path, layout, is_directory, err));
    if (is_directory) return index_several(self, input, is_glob, err);
    PQ_TRY(pq_output_create(self->context, path, layout->mode == PQ_WRITE_OVERWRITE, &self->output,
                            err));
    return index_file(self, input, err);
}

pq_status pq_write_indexes(pq_context *context, const char *input, const char *path,
                           const pq_layout *layout, pq_write_summary *summary, pq_error *err)
{
    indexing self = {.context = context, .arena = {.context = context}};
    pq_status status = index_all(&self, input, path, layout, err);
    close_file(&self);
    pq_target_close(&self.target);
    pq_arena_free(&self.arena);
    if (summary) *summary = self.written;
    return status;
}
