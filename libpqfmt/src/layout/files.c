#include "layout/files.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#include "write/file.h"
#include "write/pipeline.h"

#define NAME_START "part-"

enum { BUCKET_DIGITS = 5, FOOTER_BYTES_PER_CHUNK = 256 };

typedef struct {
    pq_write_job *job;
    const pq_part *parts, *part;
    const pq_destination *destination;
    char stamp[24];
    size_t file_number, groups_in_file;
    uint64_t counted; /* The open file's bytes that are in the summary. */
    pq_output *output;
    pq_file_writer *writer;
} dealer;

/* Spark finds a bucket's files by the same digits. */
int pq_bucket_of_name(const char *name)
{
    const char *digits = strrchr(name, '_');
    if (!g_str_has_prefix(name, NAME_START) || !digits++) return PQ_NO_BUCKET;
    bool found = strspn(digits, "0123456789") == BUCKET_DIGITS && digits[BUCKET_DIGITS] == '.';
    return found ? (int)strtol(digits, NULL, 10) : PQ_NO_BUCKET;
}

static pq_status begin_file(dealer *self, const pq_part *part, pq_error *err)
{
    self->file_number = part == self->part ? self->file_number + 1 : 0;
    self->part = part;
    self->groups_in_file = self->counted = 0;
    self->output = self->destination->output;
    if (!self->output) {
        char bucket[16] = "";
        if (part->bucket != PQ_NO_BUCKET)
            g_snprintf(bucket, sizeof bucket, "_%0*d", BUCKET_DIGITS, part->bucket);
        g_autofree char *path =
            g_strdup_printf("%s/" NAME_START "%s%05zu%s.parquet", part->directory, self->stamp,
                            self->file_number, bucket);
        PQ_TRY(pq_staging_create(self->destination->staging, path, &self->output, err));
    }
    self->destination->summary->files++;
    return pq_file_writer_new(&self->job->plan, self->output, &self->writer, err);
}

static void count_bytes(dealer *self)
{
    self->destination->summary->bytes += pq_output_size(self->output) - self->counted;
    self->counted = pq_output_size(self->output);
}

static void close_file(dealer *self)
{
    pq_file_writer_free(self->writer);
    if (self->destination->staging) pq_output_close(self->output);
    self->writer = NULL;
    self->output = NULL;
}

static pq_status end_file(dealer *self, pq_error *err)
{
    if (!self->writer) return PQ_OK;
    PQ_TRY(pq_file_writer_finish(self->writer, err));
    count_bytes(self);
    if (self->destination->staging) PQ_TRY(pq_output_commit(self->output, err));
    close_file(self);
    return PQ_OK;
}

/* No file but a part's last is under half the target, so compaction finds nothing to do. */
static bool is_full(const dealer *self, const pq_encoded_group *group)
{
    uint64_t target = pq_layout_file_size(self->job->layout);
    uint64_t footer =
        (self->groups_in_file + 1) * self->job->plan.schema.leaf_count * FOOTER_BYTES_PER_CHUNK;
    return self->destination->staging && 2 * self->counted >= target &&
           self->counted + pq_encoded_group_size(group) + footer > target;
}

static pq_status deal_group(void *user, const pq_encoded_group *group, const pq_batch *first_row,
                            pq_error *err)
{
    dealer *self = user;
    const pq_write_job *job = self->job;
    const pq_part *part = self->parts;
    if (pq_write_job_has_parts(job))
        part += (size_t)pq_vector_get(&first_row->columns[job->stored.field_count], 0).integer;
    if (part != self->part || is_full(self, group)) {
        PQ_TRY(end_file(self, err));
        PQ_TRY(begin_file(self, part, err));
    }
    PQ_TRY(pq_file_writer_add(self->writer, group, err));
    count_bytes(self);
    self->groups_in_file++;
    pq_write_summary *summary = self->destination->summary;
    summary->rows += pq_encoded_group_rows(group);
    summary->row_groups++;
    if (job->layout->progress) job->layout->progress(job->layout->progress_user, summary);
    return PQ_OK;
}

static pq_status deal_all(dealer *self, pq_stream *rows, pq_error *err)
{
    pq_group_sink sink = {
        .take = deal_group, .self = self, .has_parts = pq_write_job_has_parts(self->job)};
    PQ_TRY(pq_encode_stream(&self->job->plan, rows, &sink, err));
    if (!self->part && !sink.has_parts) PQ_TRY(begin_file(self, self->parts, err));
    return end_file(self, err);
}

pq_status pq_write_files(pq_write_job *job, pq_stream *rows, const pq_part *parts,
                         const pq_destination *destination, pq_error *err)
{
    dealer self = {.job = job, .parts = parts, .destination = destination};
    /* Names are never used twice, so a reader with an old listing fails rather than mixes old rows
     * and new. They ascend, so later rows are read later. */
    if (destination->staging && destination->staging->old.count > 1)
        g_snprintf(self.stamp, sizeof self.stamp, "%" PRId64 "-", (int64_t)g_get_real_time());
    pq_status status = deal_all(&self, rows, err);
    close_file(&self);
    return status;
}
