#include "layout/files.h"

#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#include "dataset/file_name.h"
#include "write/pipeline.h"

#define NAME_START "part-"

enum { BUCKET_DIGITS = 5, FOOTER_BYTES_PER_CHUNK = 256 };

typedef struct {
    pq_write_job *job;
    const pq_destination *destination;
    pq_parts *parts; /* NULL if there is only one. */
    pq_part *part;   /* The latest. */
    bool is_last;
} dealer;

/* Spark finds a bucket's files by the same digits. */
int pq_bucket_of_name(const char *name)
{
    const char *digits = strrchr(name, '_');
    if (!g_str_has_prefix(name, NAME_START) || !digits) return PQ_NO_BUCKET;
    digits++;
    bool found = strspn(digits, "0123456789") == BUCKET_DIGITS && digits[BUCKET_DIGITS] == '.';
    return found ? (int)strtol(digits, NULL, 10) : PQ_NO_BUCKET;
}

/* Where there are files already, names carry the time. They are then never used twice, so a reader
 * with an old listing fails rather than mixes old rows and new; and later rows are read later. */
static void start_name(const pq_staging *staging, size_t number, GString *name)
{
    g_string_append(name, NAME_START);
    if (staging->old.count > 1) g_string_append_printf(name, "%" PRId64 "-", staging->opened_at);
    g_string_append_printf(name, "%05zu", number);
}

char *pq_name_of_piece_file(const pq_staging *staging, size_t piece, const char *name)
{
    GString *renamed = g_string_new(NULL);
    start_name(staging, piece, renamed);
    if (g_str_has_prefix(name, NAME_START)) name += strlen(NAME_START);
    g_string_append_printf(renamed, "-%s", name);
    return g_string_free(renamed, false);
}

static char *name_file(const pq_staging *staging, const pq_part *part, const pq_write_plan *plan)
{
    GString *path = g_string_new(part->directory);
    start_name(staging, part->file.files_begun, g_string_append_c(path, '/'));
    if (strchr(part->directory, '='))
        g_string_append_printf(path, PQ_SCHEMA_MARK "%016" PRIx64,
                               pq_schema_mark_of(plan->schema.type, plan->properties));
    if (part->bucket != PQ_NO_BUCKET)
        g_string_append_printf(path, "_%0*d", BUCKET_DIGITS, part->bucket);
    return g_string_free(g_string_append(path, ".parquet"), false);
}

static pq_status begin_file(const dealer *self, pq_part *part, pq_error *err)
{
    pq_staging *staging = self->destination->staging;
    pq_part_file *file = &part->file;
    g_autofree char *path = staging ? name_file(staging, part, &self->job->plan) : NULL;
    *file = (pq_part_file){self->destination->output, .files_begun = file->files_begun + 1};
    if (staging) PQ_TRY(pq_staging_create(staging, path, &file->output, err));
    self->destination->summary->files++;
    return pq_file_writer_new(&self->job->plan, file->output, &file->writer, err);
}

static void count_bytes(const dealer *self, pq_part_file *file)
{
    self->destination->summary->bytes += pq_output_size(file->output) - file->counted;
    file->counted = pq_output_size(file->output);
}

static void close_file(const dealer *self, pq_part_file *file)
{
    pq_file_writer_free(g_steal_pointer(&file->writer));
    if (self->destination->staging) pq_output_close(g_steal_pointer(&file->output));
}

static pq_status end_file(const dealer *self, pq_part_file *file, pq_error *err)
{
    if (!file->writer) return PQ_OK;
    PQ_TRY(pq_file_writer_finish(file->writer, err));
    count_bytes(self, file);
    if (self->destination->staging) PQ_TRY(pq_output_commit(file->output, err));
    close_file(self, file);
    return PQ_OK;
}

/* No file but a part's last is under half the target, so compaction finds nothing to do. */
static bool is_full(const dealer *self, const pq_part_file *file, const pq_encoded_group *group)
{
    uint64_t target = pq_layout_file_size(self->job->layout);
    uint64_t footer =
        (file->groups + 1) * self->job->plan.schema.leaf_count * FOOTER_BYTES_PER_CHUNK;
    return self->destination->staging && 2 * file->counted >= target &&
           file->counted + pq_encoded_group_size(group) + footer > target;
}

static pq_status deal_group(void *user, const pq_encoded_group *group, const pq_batch *first_row,
                            pq_error *err)
{
    dealer *self = user;
    if (self->parts) {
        pq_value label = pq_vector_get(&first_row->columns[self->job->stored.field_count], 0);
        pq_part *part = pq_part_labelled(self->parts, (int64_t)label.integer);
        if (self->is_last && self->part && self->part != part)
            PQ_TRY(end_file(self, &self->part->file, err));
        self->part = part;
    }
    pq_part_file *file = &self->part->file;
    if (is_full(self, file, group)) PQ_TRY(end_file(self, file, err));
    if (!file->writer) PQ_TRY(begin_file(self, self->part, err));
    PQ_TRY(pq_file_writer_add(file->writer, group, err));
    count_bytes(self, file);
    file->groups++;
    pq_write_summary *summary = self->destination->summary;
    summary->rows += pq_encoded_group_rows(group);
    summary->row_groups++;
    const pq_layout *layout = self->job->layout;
    if (layout->progress) layout->progress(layout->progress_user, summary);
    return PQ_OK;
}

static pq_status deal_all(dealer *self, pq_stream *rows, pq_error *err)
{
    pq_group_sink sink = {.take = deal_group, .self = self, .has_parts = self->parts};
    return pq_encode_stream(&self->job->plan, rows, &sink, err);
}

pq_status pq_write_part(pq_write_job *job, pq_stream *rows, const char *directory, int bucket,
                        const pq_destination *destination, pq_error *err)
{
    pq_part part = {directory, .bucket = bucket};
    dealer self = {job, destination, .part = &part};
    pq_status status = deal_all(&self, rows, err);
    if (status == PQ_OK && !part.file.writer) status = begin_file(&self, &part, err);
    if (status == PQ_OK) status = end_file(&self, &part.file, err);
    close_file(&self, &part.file);
    return status;
}

pq_status pq_write_parts(pq_write_job *job, pq_stream *rows, pq_parts *parts, bool last,
                         const pq_destination *destination, pq_error *err)
{
    dealer self = {job, destination, parts, .is_last = last};
    PQ_TRY(deal_all(&self, rows, err));
    for (size_t i = 0; last && i < pq_parts_count(parts); i++)
        PQ_TRY(end_file(&self, &pq_parts_at(parts, i)->file, err));
    return PQ_OK;
}
