/* Publishing the files that many workers wrote, as one write. */
#include <glib.h>
#include <inttypes.h>
#include <stdio.h>

#include "layout/append.h"
#include "layout/files.h"
#include "pqfmt/distribute.h"

struct pq_assembly {
    pq_target target;
    pq_write_job job;
    pq_parts parts; /* The directories that the pieces have files in. */
    char *directory;
};

static pq_status set_up(pq_assembly *self, const pq_stream *columns, const char *path,
                        const pq_layout *layout, pq_error *err)
{
    PQ_TRY(pq_target_open(&self->target, columns->context, path, layout, true, err));
    const pq_layout *taken = &self->target.layout;
    /* The workers have only the caller's layout. */
    if (taken->buckets && !layout->buckets)
        return PQ_FAIL(err, PQ_USAGE, "%s: is bucketed by %s:%" PRIu64 "; give the same buckets",
                       path, taken->bucket_column, taken->buckets);
    PQ_TRY(pq_write_job_init(&self->job, taken, columns, err));
    PQ_TRY(pq_append_check_columns(&self->target, &self->job, err));
    PQ_TRY(pq_parts_init(&self->parts, &self->job, err));
    self->directory = g_strconcat(self->target.staging->work, PQ_PIECES_NAME, NULL);
    if (mkdir(self->directory, 0777) == 0) return PQ_OK;
    return PQ_FAIL_ERRNO(err, "%s: cannot create", self->directory);
}

pq_status pq_assembly_open(pq_stream *columns, const char *path, const pq_layout *layout,
                           pq_assembly **assembly, pq_error *err)
{
    pq_assembly *self = pq_alloc_zeroed(columns->context, 1, sizeof *self, err);
    pq_status status = self ? set_up(self, columns, path, layout, err) : PQ_NO_MEMORY;
    pq_stream_close(columns);
    if (status != PQ_OK) pq_assembly_close(self);
    *assembly = status == PQ_OK ? self : NULL;
    return status;
}

void pq_assembly_close(pq_assembly *assembly)
{
    if (!assembly) return;
    pq_parts_free(&assembly->parts);
    pq_write_job_free(&assembly->job);
    pq_target_close(&assembly->target);
    g_free(assembly->directory);
    pq_free(assembly);
}

const char *pq_assembly_directory(const pq_assembly *assembly)
{
    return assembly->directory;
}

const char *pq_assembly_partition_key(const pq_assembly *assembly, size_t index)
{
    const pq_write_job *job = &assembly->job;
    return index < job->partition_count ? job->partition_fields[index].name : NULL;
}

bool pq_assembly_is_key(const pq_assembly *assembly, size_t column)
{
    const pq_write_job *job = &assembly->job;
    const size_t *inputs = job->input_columns;
    bool is_key = job->layout->buckets && inputs[job->bucket_key.column] == column;
    for (size_t i = 0; i < job->partition_count; i++)
        is_key |= inputs[job->stored.field_count + i] == column;
    for (size_t i = 0; i < job->order_count; i++)
        is_key |= inputs[job->order_keys[i].column] == column;
    return is_key;
}

static pq_status stage_file(pq_assembly *self, const char *root, const pq_entry *entry,
                            size_t piece, pq_error *err)
{
    const pq_staging *staging = self->target.staging;
    const char *name = pq_entry_name(entry);
    g_autofree char *directory = g_strndup(entry->path, (size_t)(name - 1 - entry->path));
    pq_part *part;
    PQ_TRY(pq_parts_find(&self->parts, directory, PQ_NO_BUCKET, &part, err));
    g_autofree char *renamed = pq_name_of_piece_file(staging, piece, name);
    g_autofree char *from = g_strconcat(root, entry->path, NULL);
    g_autofree char *to = g_strconcat(staging->staged, directory, "/", renamed, NULL);
    PQ_TRY(pq_make_parents(to, err));
    return rename(from, to) == 0 ? PQ_OK : PQ_FAIL_ERRNO(err, "%s: cannot move", from);
}

static pq_status stage_piece(pq_assembly *self, const char *name, size_t piece, pq_arena *arena,
                             pq_error *err)
{
    g_autofree char *root = g_strconcat(self->directory, "/", name, NULL);
    if (!*name || *name == '.' || strchr(name, '/'))
        return PQ_FAIL(err, PQ_USAGE, "'%s' is not the name of a piece", name);
    pq_tree tree;
    PQ_TRY(pq_tree_scan(root, arena, &tree, err));
    size_t files = 0;
    for (size_t i = 1; i < tree.count; i++) {
        if (S_ISDIR(tree.entries[i].mode)) continue;
        PQ_TRY(stage_file(self, root, &tree.entries[i], piece, err));
        files++;
    }
    if (files) return PQ_OK;
    return PQ_FAIL(err, PQ_IO,
                   "%s: a worker's files are not here; the output must be on storage that all "
                   "machines share",
                   root);
}

pq_status pq_assembly_commit(pq_assembly *assembly, const char *const *pieces, size_t count,
                             pq_error *err)
{
    if (assembly->target.staging->lock < 0)
        return PQ_FAIL(err, PQ_USAGE, "an assembly is committed only once");
    pq_arena arena = {.context = assembly->job.context};
    pq_status status = PQ_OK;
    for (size_t i = 0; status == PQ_OK && i < count; i++) {
        status = stage_piece(assembly, pieces[i], i, &arena, err);
        pq_arena_reset(&arena);
    }
    pq_arena_free(&arena);
    if (status == PQ_OK) return pq_target_commit(&assembly->target, &assembly->parts, err);
    pq_staging_unlock(assembly->target.staging);
    return status;
}
