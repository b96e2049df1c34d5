/* The low-level writer of pqfmt/writer.h. */
#include "pqfmt/writer.h"

#include <glib.h>

#include "format/physical.h"
#include "read/reader.h"
#include "vector/value_text.h"
#include "write/chunk.h"
#include "write/file.h"
#include "write/pending.h"

struct pq_writer {
    pq_write_plan plan;
    pq_column_info *columns;
    pq_pending_leaf *pending;
    pq_buffer metadata; /* Of pq_key_value. */
    pq_arena scratch;
    pq_chunk_encoder **encoders; /* One a worker, made on first use. */
    pq_encoded_group group;
    pq_output *output;
    pq_file_writer *file;
    bool is_over; /* Finished, or failed. */
};

static pq_status read_fields(const pq_field_info *infos, size_t count, int depth, pq_arena *arena,
                             pq_type *parent, pq_error *err);

static pq_status read_type(const pq_field_info *info, int depth, pq_arena *arena,
                           const pq_type **type, pq_error *err)
{
    if (!info->child_count) return pq_type_parse(info->type, arena, type, err);
    pq_type *nested;
    PQ_ARENA_NEW(nested, arena, 1, err);
    PQ_TRY(read_fields(info->children, info->child_count, depth + 1, arena, nested, err));
    *type = nested;
    if (g_ascii_strcasecmp(info->type, "STRUCT") == 0) return PQ_OK;

    const pq_type *child = nested->fields[0].type;
    bool is_entry = child->id == PQ_TYPE_STRUCT && child->field_count <= 2;
    if (info->child_count == 1 && g_ascii_strcasecmp(info->type, "ARRAY") == 0)
        nested->id = PQ_TYPE_LIST;
    else if (info->child_count == 1 && is_entry && g_ascii_strcasecmp(info->type, "MAP") == 0)
        nested->id = PQ_TYPE_MAP;
    else
        return PQ_FAIL(err, PQ_USAGE,
                       "a field with children is a STRUCT, an ARRAY of one, or a MAP of one STRUCT "
                       "of the key and the value");
    return PQ_OK;
}

static pq_status read_fields(const pq_field_info *infos, size_t count, int depth, pq_arena *arena,
                             pq_type *parent, pq_error *err)
{
    if (depth > PQ_MAX_SCHEMA_DEPTH)
        return PQ_FAIL(err, PQ_LIMIT, "fields nest over %d deep", PQ_MAX_SCHEMA_DEPTH);
    pq_field *fields;
    PQ_ARENA_NEW(fields, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        const pq_field_info *info = &infos[i];
        if (!info->name || !info->type)
            return PQ_FAIL(err, PQ_USAGE, "field %zu lacks a name or a type", i);
        fields[i] = (pq_field){info->name, NULL, info->nullable, info->has_id, .id = info->id};
        pq_status status = read_type(info, depth, arena, &fields[i].type, err);
        if (status == PQ_USAGE) pq_error_prefix(err, "field '%s'", info->name);
        PQ_TRY(status);
    }
    *parent = (pq_type){PQ_TYPE_STRUCT, .fields = fields, .field_count = count};
    return PQ_OK;
}

/* The rest of a writer that has its plan. */
static pq_status prepare(pq_writer *writer, pq_error *err)
{
    /* Decimals in byte arrays are written as the bytes that they come as, without bounds. */
    static const pq_type uninterpreted = {PQ_TYPE_BINARY, .annotation = {(const uint8_t *)"", 1}};
    pq_write_plan *plan = &writer->plan;
    const pq_schema *schema = &plan->schema;
    PQ_ARENA_NEW(writer->columns, &plan->arena, schema->leaf_count, err);
    PQ_ARENA_NEW(writer->pending, &plan->arena, schema->leaf_count, err);
    PQ_ARENA_NEW(writer->encoders, &plan->arena, (size_t)plan->context->threads, err);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        PQ_TRY(pq_column_info_of(&schema->leaves[i], &plan->arena, &writer->columns[i], err));
        if (pq_physical_strings_need_converting(&schema->leaves[i]))
            schema->leaves[i].type = &uninterpreted;
        PQ_TRY(pq_pending_init(&writer->pending[i], plan->context, schema, i, err));
    }
    return pq_encoded_group_init(&writer->group, plan, err);
}

static pq_status new_writer(pq_context *context, pq_schema_element_list elements,
                            pq_writer **writer, pq_error *err)
{
    pq_writer *made;
    PQ_NEW(made, context, 1, err);
    made->metadata.context = made->scratch.context = context;
    pq_status status = pq_write_plan_init_elements(&made->plan, context, elements, err);
    if (status == PQ_OK) status = prepare(made, err);
    if (status == PQ_OK)
        *writer = made;
    else
        pq_writer_free(made);
    return status;
}

pq_status pq_writer_new(pq_context *context, const pq_field_info *fields, size_t field_count,
                        pq_writer **writer, pq_error *err)
{
    *writer = NULL;
    pq_arena arena = {.context = context};
    pq_type columns;
    pq_schema_element_list elements;
    pq_status status = read_fields(fields, field_count, 0, &arena, &columns, err);
    if (status == PQ_OK) status = pq_schema_to_elements(&columns, &arena, &elements, err);
    if (status == PQ_OK) status = new_writer(context, elements, writer, err);
    pq_arena_free(&arena);
    return status;
}

pq_status pq_writer_new_like(const pq_reader *reader, pq_writer **writer, pq_error *err)
{
    *writer = NULL;
    return new_writer(reader->file->context, reader->file->metadata.schema, writer, err);
}

void pq_writer_free(pq_writer *writer)
{
    if (!writer) return;
    pq_file_writer_free(writer->file);
    pq_output_close(writer->output);
    pq_encoded_group_free(&writer->group);
    for (int i = 0; writer->encoders && i < writer->plan.context->threads; i++)
        pq_chunk_encoder_free(writer->encoders[i]);
    for (size_t i = 0; writer->pending && i < writer->plan.schema.leaf_count; i++)
        pq_pending_free(&writer->pending[i]);
    pq_buffer_free(&writer->metadata);
    pq_arena_free(&writer->scratch);
    pq_write_plan_free(&writer->plan);
    pq_free(writer);
}

const pq_column_info *pq_writer_columns(const pq_writer *writer, size_t *count)
{
    *count = writer->plan.schema.leaf_count;
    return writer->columns;
}

static pq_status check_usable(const pq_writer *writer, pq_error *err)
{
    return writer->is_over ? PQ_FAIL(err, PQ_USAGE, "the writer has finished or failed") : PQ_OK;
}

static pq_status check_column(const pq_writer *writer, size_t column, pq_error *err)
{
    PQ_TRY(check_usable(writer, err));
    if (column < writer->plan.schema.leaf_count) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "there is no column %zu; the schema has %zu", column,
                   writer->plan.schema.leaf_count);
}

static pq_status apply_options(pq_write_plan *plan, size_t leaf, const pq_column_options *options,
                               pq_error *err)
{
    plan->leaves[leaf] =
        (pq_leaf_plan){.compression.codec = PQ_DEFAULT_CODEC, .page_rows = options->page_rows};
    if (options->compression)
        PQ_TRY(pq_compression_parse(options->compression, &plan->leaves[leaf].compression, err));
    if (options->encoding) {
        pq_encoding encoding;
        PQ_TRY(pq_encoding_parse(options->encoding, &encoding, err));
        PQ_TRY(pq_write_plan_set_encoding(plan, leaf, encoding, err));
    }
    if (options->bloom_fpp == 0 && !options->bloom_ndv) return PQ_OK;
    return pq_write_plan_set_bloom(plan, leaf, options->bloom_fpp, options->bloom_ndv, err);
}

pq_status pq_writer_set_options(pq_writer *writer, size_t column, const pq_column_options *options,
                                pq_error *err)
{
    static const pq_column_options defaults = {0};
    if (!options) options = &defaults;
    PQ_TRY(check_column(writer, column, err));
    pq_leaf_plan old = writer->plan.leaves[column];
    pq_status status = apply_options(&writer->plan, column, options, err);
    if (status != PQ_OK) writer->plan.leaves[column] = old;
    return status;
}

pq_status pq_writer_add_metadata(pq_writer *writer, pq_metadata_entry entry, pq_error *err)
{
    PQ_TRY(check_usable(writer, err));
    pq_key_value copy = {0};
    PQ_TRY(pq_arena_copy(&writer->plan.arena, entry.key, &copy.key, err));
    if (entry.value.data) PQ_TRY(pq_arena_copy(&writer->plan.arena, entry.value, &copy.value, err));
    return pq_buffer_append(&writer->metadata, &copy, sizeof copy, err);
}

static pq_status check_unopened(const pq_writer *writer, pq_error *err)
{
    return writer->output ? PQ_FAIL(err, PQ_USAGE, "the writer already has an output") : PQ_OK;
}

pq_status pq_writer_open_path(pq_writer *writer, const char *path, bool overwrite, pq_error *err)
{
    PQ_TRY(check_unopened(writer, err));
    PQ_TRY(pq_output_create(writer->plan.context, path, overwrite, &writer->output, err));
    return pq_file_writer_new(&writer->plan, writer->output, &writer->file, err);
}

pq_status pq_writer_open_callback(pq_writer *writer, const char *name, pq_write_function *write,
                                  void *user, pq_error *err)
{
    PQ_TRY(check_unopened(writer, err));
    PQ_TRY(
        pq_output_create_callback(writer->plan.context, name, write, user, &writer->output, err));
    return pq_file_writer_new(&writer->plan, writer->output, &writer->file, err);
}

pq_status pq_writer_write(pq_writer *writer, size_t column, const pq_column_batch *batch,
                          pq_error *err)
{
    PQ_TRY(check_column(writer, column, err));
    pq_status status = pq_pending_add(&writer->pending[column], batch, &writer->scratch, err);
    if (status != PQ_OK) pq_error_prefix(err, "column '%s'", writer->columns[column].name);
    writer->is_over = status != PQ_OK && status != PQ_USAGE;
    return status;
}

static pq_status encode_leaf(void *self, const pq_task *task, pq_error *err)
{
    pq_writer *writer = self;
    pq_chunk_encoder **encoder = &writer->encoders[task->worker];
    if (!*encoder) PQ_TRY(pq_chunk_encoder_new(writer->plan.context, encoder, err));
    pq_pending_leaf *pending = &writer->pending[task->number];
    pq_leaf_data data = pq_pending_data(pending);
    pq_status status = pq_encode_chunk(*encoder, &data, task->number, &writer->group, err);
    if (status != PQ_OK) pq_error_prefix(err, "column '%s'", data.leaf->name);
    pq_pending_clear(pending);
    return status;
}

pq_status pq_writer_end_row_group(pq_writer *writer, pq_error *err)
{
    PQ_TRY(check_usable(writer, err));
    if (!writer->file) return PQ_FAIL(err, PQ_USAGE, "the writer has no output; open one first");
    size_t rows = writer->pending[0].rows, leaves = writer->plan.schema.leaf_count;
    for (size_t i = 1; i < leaves; i++)
        if (writer->pending[i].rows != rows)
            return PQ_FAIL(err, PQ_USAGE, "column '%s' has %zu rows, but '%s' has %zu",
                           writer->columns[i].name, writer->pending[i].rows,
                           writer->columns[0].name, rows);
    if (!rows) return PQ_OK;
    writer->is_over = true;
    PQ_TRY(pq_parallel(writer->plan.context, leaves, encode_leaf, writer, err));
    PQ_TRY(pq_file_writer_add(writer->file, &writer->group, err));
    writer->is_over = false;
    return PQ_OK;
}

pq_status pq_writer_finish(pq_writer *writer, pq_error *err)
{
    PQ_TRY(pq_writer_end_row_group(writer, err));
    writer->is_over = true;
    writer->plan.properties = (pq_key_value_list){(pq_key_value *)writer->metadata.data,
                                                  writer->metadata.size / sizeof(pq_key_value)};
    PQ_TRY(pq_file_writer_finish(writer->file, err));
    return pq_output_commit(writer->output, err);
}
