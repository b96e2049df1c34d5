/* pq_write: the steps that layout.h lists, in order. */
#include <glib.h>

#include "layout/append.h"
#include "layout/arrange.h"
#include "layout/files.h"
#include "layout/split.h"

typedef struct {
    pq_stream *rows; /* NULL once a step has taken them. */
    pq_target target;
    pq_write_job job;
    pq_parts parts;
    pq_destination destination;
} writing;

static pq_status write_whole(writing *self, pq_error *err)
{
    PQ_TRY(pq_arrange_rows(&self->job, g_steal_pointer(&self->rows), &self->rows, err));
    return pq_write_part(&self->job, self->rows, "", PQ_NO_BUCKET, &self->destination, err);
}

static pq_status write_in_parts(writing *self, pq_error *err)
{
    pq_parts *parts = &self->parts;
    PQ_TRY(pq_parts_init(parts, &self->job, err));
    PQ_TRY(pq_split_open(parts, g_steal_pointer(&self->rows), &self->rows, err));
    PQ_TRY(pq_write_parts(&self->job, self->rows, parts, false, &self->destination, err));
    PQ_TRY(pq_split_finish(self->rows, err));
    if (self->job.ordering != PQ_UNORDERED) {
        pq_stream_close(self->rows);
        PQ_TRY(pq_arrange_parts(parts, &self->rows, err));
    }
    PQ_TRY(pq_write_parts(&self->job, self->rows, parts, true, &self->destination, err));
    pq_stream_close(g_steal_pointer(&self->rows));
    /* The commit may flush the whole file system, which should not take in the temporary file. */
    pq_spill_free(g_steal_pointer(&parts->spill));
    return PQ_OK;
}

static void warn_of_parts(writing *self)
{
    if (pq_write_job_has_parts(&self->job) && !pq_parts_count(&self->parts))
        pq_layout_warn(self->job.layout, "there are no rows, and so no files");
    for (size_t i = 0; i < pq_parts_count(&self->parts); i++) {
        const char *directory = pq_parts_at(&self->parts, i)->directory;
        if (!g_str_has_suffix(directory, "=") && !strstr(directory, "=/")) continue;
        pq_layout_warn(self->job.layout,
                       "the partition %s holds the empty string, for which Spark has no name; to "
                       "read this dataset in Spark, make that value NULL or some other text",
                       directory + 1);
        return;
    }
}

static pq_status write_stream(writing *self, const char *path, const pq_layout *layout,
                              pq_error *err)
{
    pq_context *context = self->rows->context;
    pq_target *target = &self->target;
    PQ_TRY(
        pq_target_open(target, context, path, layout, pq_target_is_directory(path, layout), err));
    PQ_TRY(pq_append_take_indexes(target, err));
    PQ_TRY(pq_append_fit_rows(target, &self->rows, err));
    PQ_TRY(pq_write_job_init(&self->job, &target->layout, self->rows, err));
    PQ_TRY(pq_append_check_columns(target, &self->job, err));
    self->destination.staging = target->staging;
    if (!target->staging)
        PQ_TRY(pq_output_create(context, path, target->layout.mode == PQ_WRITE_OVERWRITE,
                                &self->destination.output, err));
    PQ_TRY(pq_write_job_has_parts(&self->job) ? write_in_parts(self, err) : write_whole(self, err));
    pq_stream_close(g_steal_pointer(&self->rows));
    PQ_TRY(pq_check_cancelled(context, err));
    PQ_TRY(target->staging ? pq_target_commit(target, &self->parts, err)
                           : pq_output_commit(self->destination.output, err));
    warn_of_parts(self);
    pq_write_job_warn(&self->job);
    return PQ_OK;
}

pq_status pq_write(pq_stream *stream, const char *path, const pq_layout *layout,
                   pq_write_summary *summary, pq_error *err)
{
    pq_write_summary written = {0};
    writing self = {.rows = stream, .destination = {.summary = &written}};
    pq_status status = write_stream(&self, path, layout, err);
    pq_stream_close(self.rows);
    pq_output_close(self.destination.output);
    pq_parts_free(&self.parts);
    pq_write_job_free(&self.job);
    pq_target_close(&self.target);
    if (summary) *summary = written;
    return status;
}
