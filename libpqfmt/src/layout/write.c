/* pq_write: the steps that layout.h lists, in order. */
#include <glib.h>

#include "layout/arrange.h"
#include "layout/files.h"
#include "layout/target.h"

typedef struct {
    pq_stream *rows; /* NULL once a step has taken them. */
    pq_target target;
    pq_write_job job;
    pq_parts parts;
    pq_destination destination;
} writing;

static pq_status arrange(writing *self, pq_error *err)
{
    pq_stream *rows = g_steal_pointer(&self->rows);
    if (!pq_write_job_has_parts(&self->job))
        return pq_arrange_rows(&self->job, rows, &self->rows, err);
    PQ_TRY(pq_parts_split(&self->parts, &self->job, rows, err));
    return pq_arrange_parts(&self->job, &self->parts, &self->rows, err);
}

static void warn_of_parts(const writing *self)
{
    if (pq_write_job_has_parts(&self->job) && !self->parts.count)
        pq_layout_warn(self->job.layout, "there are no rows, and so no files");
    for (size_t i = 0; i < self->parts.count; i++) {
        const char *directory = self->parts.parts[i].directory;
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
    static const pq_part whole = {"", PQ_NO_BUCKET, NULL};
    pq_context *context = self->rows->context;
    pq_target *target = &self->target;
    PQ_TRY(
        pq_target_open(target, context, path, layout, pq_target_is_directory(path, layout), err));
    PQ_TRY(pq_write_job_init(&self->job, &target->layout, self->rows, err));
    PQ_TRY(pq_target_check_columns(target, &self->job.stored, err));
    self->destination.staging = target->staging;
    if (!target->staging)
        PQ_TRY(pq_output_create(context, path, target->layout.mode == PQ_WRITE_OVERWRITE,
                                &self->destination.output, err));
    PQ_TRY(arrange(self, err));
    PQ_TRY(pq_write_files(&self->job, self->rows,
                          pq_write_job_has_parts(&self->job) ? self->parts.parts : &whole,
                          &self->destination, err));
    pq_stream_close(g_steal_pointer(&self->rows));
    pq_piles_free(&self->parts.piles);
    PQ_TRY(pq_check_cancelled(context, err));
    PQ_TRY(target->staging ? pq_target_commit(target, &self->job, &self->parts, err)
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
