/* pq_write_describe. */
#include <inttypes.h>

#include "layout/append.h"

typedef struct {
    pq_target target;
    pq_write_job job;
    pq_buffer text;
} description;

static pq_status describe_columns(const pq_write_job *job, pq_buffer *text, pq_error *err)
{
    PQ_TRY(pq_buffer_printf(text, err, "Columns:\n"));
    for (size_t i = 0; i < job->input->field_count; i++) {
        const pq_field *field = &job->input->fields[i];
        PQ_TRY(pq_buffer_printf(text, err, "  %s ", field->name));
        PQ_TRY(pq_type_format(field->type, text, err));
        PQ_TRY(pq_buffer_printf(text, err, "%s\n", field->nullable ? "" : " NOT NULL"));
    }
    return PQ_OK;
}

static pq_status describe_keys(const pq_write_job *job, pq_buffer *text, pq_error *err)
{
    static const char *const orderings[] = {"", "Sorted by", "Z-ordered by", "Hilbert-ordered by"};
    const pq_layout *layout = job->layout;
    for (size_t i = 0; i < job->partition_count; i++)
        PQ_TRY(pq_buffer_printf(text, err, "%s %s%s",
                                i ? "," : "Partitioned by:", job->partition_fields[i].name,
                                i + 1 == job->partition_count ? "\n" : ""));
    if (layout->buckets)
        PQ_TRY(pq_buffer_printf(text, err, "Buckets: %" PRIu64 ", by %s\n", layout->buckets,
                                layout->bucket_column));
    for (size_t i = 0; i < job->order_count; i++) {
        const pq_sort_key *key = &job->order_keys[i];
        PQ_TRY(pq_buffer_printf(text, err, "%s%s %s%s%s", i ? "," : orderings[layout->ordering],
                                i ? "" : ":", pq_sort_key_field(key, &job->stored)->name,
                                key->descending ? " descending" : "",
                                i + 1 == job->order_count ? "\n" : ""));
    }
    return PQ_OK;
}

static pq_status describe_storage(const pq_write_plan *plan, pq_buffer *text, pq_error *err)
{
    for (size_t i = 0; i < plan->schema.leaf_count; i++) {
        const pq_leaf_plan *leaf = &plan->leaves[i];
        const char *name = plan->schema.leaves[i].name;
        const char *codec = pq_codec_name(leaf->compression.codec);
        if (i == 0) PQ_TRY(pq_buffer_printf(text, err, "Compression: %s\n", codec));
        if (leaf->compression.codec != plan->leaves->compression.codec)
            PQ_TRY(pq_buffer_printf(text, err, "Compression of %s: %s\n", name, codec));
        if (leaf->has_encoding)
            PQ_TRY(pq_buffer_printf(text, err, "Encoding of %s: %s\n", name,
                                    pq_encoding_name(leaf->encoding)));
        if (leaf->bloom_fpp > 0)
            PQ_TRY(
                pq_buffer_printf(text, err, "Bloom filter on %s: fpp %g\n", name, leaf->bloom_fpp));
    }
    if (plan->row_group_bytes)
        PQ_TRY(pq_buffer_printf(text, err, "Row group size: about %" PRIu64 " bytes\n",
                                plan->row_group_bytes));
    if (plan->row_group_bytes && !plan->row_group_rows) return PQ_OK;
    return pq_buffer_printf(text, err, "Row group rows: at most %" PRIu64 "\n",
                            plan->row_group_rows ? plan->row_group_rows
                                                 : PQ_DEFAULT_ROW_GROUP_ROWS);
}

static pq_status describe(description *self, const pq_stream *stream, const char *path,
                          const pq_layout *given, pq_error *err)
{
    static const char *const modes[] = {"new", "replacing what is there", "appended to",
                                        "replacing the partitions that get rows"};
    const pq_layout *layout = &self->target.layout;
    pq_buffer *text = &self->text;
    PQ_TRY(pq_target_look(&self->target, stream->context, path, given, err));
    PQ_TRY(pq_append_take_indexes(&self->target, err));
    pq_stream fitted;
    PQ_TRY(pq_append_take_columns(&self->target, stream, &fitted, err));
    PQ_TRY(pq_write_job_init(&self->job, layout, &fitted, err));
    PQ_TRY(pq_append_check_columns(&self->target, &self->job, err));
    bool is_directory = pq_target_is_directory(path, layout);
    PQ_TRY(describe_columns(&self->job, text, err));
    PQ_TRY(pq_buffer_printf(text, err, "Output: %s (a %s, %s)\n", path,
                            is_directory ? "directory" : "file", modes[layout->mode]));
    if (is_directory)
        PQ_TRY(pq_buffer_printf(text, err, "File size: about %" PRIu64 " bytes\n",
                                pq_layout_file_size(layout)));
    PQ_TRY(describe_keys(&self->job, text, err));
    return describe_storage(&self->job.plan, text, err);
}

pq_status pq_write_describe(const pq_stream *stream, const char *path, const pq_layout *layout,
                            pq_warning_function *line, void *user, pq_error *err)
{
    description self = {.text = {.context = stream->context}};
    pq_status status = describe(&self, stream, path, layout, err);
    char *rest = status == PQ_OK ? (char *)self.text.data : NULL;
    while (rest && *rest) line(user, strsep(&rest, "\n"));
    pq_buffer_free(&self.text);
    pq_write_job_free(&self.job);
    pq_target_close(&self.target);
    return status;
}
