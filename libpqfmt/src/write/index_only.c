/* Row groups get their filters in parallel, and are copied in order. The footer keeps the name of
 * the first writer, because readers judge the pages and statistics by it. */
#include "write/index_only.h"

#include "format/page_index.h"
#include "format/physical.h"
#include "format/zones.h"
#include "write/bloom_builder.h"
#include "write/footer.h"
#include "write/read_back.h"
#include "write/verify.h"

enum { COPY_BYTES = 1 << 20 };

typedef struct {
    pq_chunk_reader reader;
    pq_bloom_builder builder;
    pq_thrift_encoder *thrift;
    pq_buffer blooms, copied;
    /* For each leaf: where its new filters end in `blooms`, and the Bloom filter's own length. */
    size_t *bloom_ends, *bloom_lengths;
    pq_arena arena;
} copier;

typedef struct {
    const pq_file *file;
    pq_write_plan *plan;
    pq_output *output;
    pq_footer footer;
    copier *copiers; /* One a worker. */
} copying;

static pq_status hash_values(void *self, const pq_leaf_data *data, pq_error *err)
{
    copier *own = self;
    return pq_bloom_builder_add(&own->builder, data->values, data->value_count, data->rows,
                                &own->arena, err);
}

static pq_status build_bloom(const copying *job, copier *own, size_t row_group, size_t leaf,
                             pq_error *err)
{
    _Static_assert(PQ_DEFAULT_PAGE_ROWS % PQ_BATCH_ROWS == 0, "a batch must lie in one zone");
    pq_chunk chunk;
    PQ_TRY(pq_file_chunk(job->file, row_group, leaf, &own->arena, &chunk, err));
    bool can_skip_pages = pq_chunk_page_count(&chunk) > 1 && !pq_chunk_is_all_dictionary(&chunk);
    own->builder.leaf = chunk.leaf;
    own->builder.zone_rows = can_skip_pages ? PQ_DEFAULT_PAGE_ROWS : 0;
    PQ_TRY(pq_read_back(&own->reader, job->file, row_group, leaf, hash_values, own, err));
    return pq_bloom_builder_finish(&own->builder, &job->plan->leaves[leaf], &chunk.column.meta_data,
                                   own->thrift, &own->arena, &own->blooms,
                                   &own->bloom_lengths[leaf], err);
}

static pq_status build_blooms(const copying *job, copier *own, size_t row_group, pq_error *err)
{
    const pq_schema *schema = &job->file->schema;
    own->blooms.size = 0;
    PQ_ARENA_ARRAY(own->bloom_ends, &own->arena, schema->leaf_count, err);
    PQ_ARENA_NEW(own->bloom_lengths, &own->arena, schema->leaf_count, err);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        if (job->plan->leaves[i].bloom_fpp > 0) PQ_TRY(build_bloom(job, own, row_group, i, err));
        own->bloom_ends[i] = own->blooms.size;
    }
    return PQ_OK;
}

static pq_status copy_bytes(const copying *job, copier *own, const pq_chunk *chunk, uint64_t offset,
                            uint64_t size, pq_error *err)
{
    for (uint64_t done = 0; done < size; done += COPY_BYTES) {
        PQ_TRY(pq_check_cancelled(job->file->context, err));
        pq_status status = pq_source_read_buffer(
            job->file->source, offset + done, PQ_MIN(size - done, COPY_BYTES), &own->copied, err);
        PQ_TRY(pq_chunk_blame(chunk, status, err));
        pq_bytes bytes = pq_buffer_bytes(&own->copied);
        PQ_TRY(pq_output_write(job->output, &bytes, 1, err));
    }
    return PQ_OK;
}

/* An index that is damaged is left out. */
static pq_status move_indexes(copying *job, copier *own, const pq_chunk *chunk, int64_t shift,
                              pq_column_chunk *column, pq_error *err)
{
    pq_page_index index;
    PQ_TRY(pq_page_index_read_offsets(chunk, &own->arena, &index, err));
    for (size_t i = 0; i < index.offsets.page_locations.count; i++)
        index.offsets.page_locations.items[i].offset += shift;

    own->copied.size = 0;
    uint64_t offset = (uint64_t)column->column_index_offset;
    uint64_t size = (uint64_t)column->column_index_length;
    if (column->has_column_index_offset && column->has_column_index_length &&
        pq_source_check_range(job->file->source, offset, size, err) == PQ_OK)
        PQ_TRY(pq_chunk_blame(
            chunk, pq_source_read_buffer(job->file->source, offset, size, &own->copied, err), err));
    return pq_footer_add_indexes(&job->footer, own->thrift, pq_buffer_bytes(&own->copied),
                                 &index.offsets, column, err);
}

static bool lies_in(const pq_chunk *chunk, int64_t offset)
{
    return (uint64_t)offset - chunk->offset < chunk->size;
}

static pq_status copy_pages(copying *job, copier *own, const pq_chunk *chunk,
                            pq_column_chunk *column, pq_error *err)
{
    int64_t start = (int64_t)pq_output_size(job->output), shift = start - (int64_t)chunk->offset;
    *column = chunk->column;
    column->file_offset = 0;
    pq_column_metadata *metadata = &column->meta_data;
    metadata->has_dictionary_page_offset &= lies_in(chunk, metadata->dictionary_page_offset);
    if (metadata->has_dictionary_page_offset) metadata->dictionary_page_offset += shift;
    metadata->data_page_offset =
        lies_in(chunk, metadata->data_page_offset) ? metadata->data_page_offset + shift : start;
    PQ_TRY(copy_bytes(job, own, chunk, chunk->offset, chunk->size, err));
    return move_indexes(job, own, chunk, shift, column, err);
}

static pq_status copy_old_bloom(const copying *job, copier *own, const pq_chunk *chunk,
                                size_t *length, pq_error *err)
{
    pq_bloom_location old;
    pq_zones_location zones;
    PQ_TRY(pq_bloom_locate(chunk, &old, err));
    if (!old.block_count) return PQ_OK;
    uint64_t header = (uint64_t)chunk->column.meta_data.bloom_filter_offset;
    *length = pq_bloom_end(old) - header;
    PQ_TRY(pq_zones_locate(chunk, old, &zones, err));
    uint64_t end = pq_bloom_end(zones.blocks.block_count ? zones.blocks : old);
    return copy_bytes(job, own, chunk, header, end - header, err);
}

static pq_status copy_group(copying *job, copier *own, size_t row_group, pq_error *err)
{
    size_t leaves = job->file->schema.leaf_count;
    pq_row_group group = job->file->metadata.row_groups.items[row_group];
    pq_chunk *chunks;
    PQ_ARENA_ARRAY(chunks, &own->arena, leaves, err);
    PQ_ARENA_ARRAY(group.columns.items, &job->footer.arena, leaves, err);
    for (size_t i = 0; i < leaves; i++) {
        PQ_TRY(pq_file_chunk(job->file, row_group, i, &job->footer.arena, &chunks[i], err));
        PQ_TRY(copy_pages(job, own, &chunks[i], &group.columns.items[i], err));
    }
    for (size_t i = 0, done = 0; i < leaves; done = own->bloom_ends[i++]) {
        uint64_t start = pq_output_size(job->output);
        if (own->bloom_ends[i] > done) {
            pq_bytes built = {own->blooms.data + done, own->bloom_ends[i] - done};
            PQ_TRY(pq_output_write(job->output, &built, 1, err));
        } else {
            PQ_TRY(copy_old_bloom(job, own, &chunks[i], &own->bloom_lengths[i], err));
        }
        pq_point_at_bloom(&group.columns.items[i].meta_data, start, own->bloom_lengths[i]);
    }
    return pq_footer_add_group(&job->footer, group, err);
}

static pq_status index_group(void *self, const pq_task *task, pq_error *err)
{
    copying *job = self;
    copier *own = &job->copiers[task->worker];
    if (!own->thrift) PQ_TRY(pq_thrift_encoder_new(job->file->context, &own->thrift, err));
    pq_arena_reset(&own->arena);
    PQ_TRY(build_blooms(job, own, task->number, err));
    return pq_task_await_turn(task) ? copy_group(job, own, task->number, err) : PQ_OK;
}

static pq_status check_leaves(const pq_file *file, const pq_write_plan *plan, pq_error *err)
{
    for (size_t i = 0; i < file->schema.leaf_count; i++)
        if (plan->leaves[i].bloom_fpp > 0 &&
            pq_physical_strings_need_converting(&file->schema.leaves[i]))
            return PQ_FAIL(err, PQ_USAGE,
                           "%s: column '%s' holds decimals of varying length, which have no one "
                           "hash; leave out --index-only",
                           file->name, file->schema.leaves[i].name);
    return PQ_OK;
}

static pq_status copy_file(copying *job, pq_buffer *digests, pq_error *err)
{
    const pq_file *file = job->file;
    pq_bytes magic = pq_bytes_of(PQ_MAGIC);
    PQ_TRY(pq_output_write(job->output, &magic, 1, err));
    PQ_TRY(pq_thrift_encoder_new(file->context, &job->copiers[0].thrift, err));
    PQ_TRY(pq_parallel(file->context, file->metadata.row_groups.count, index_group, job, err));
    PQ_TRY(pq_footer_write(&job->footer, job->copiers[0].thrift, file->metadata, job->output, err));
    if (!job->plan->verify) return PQ_OK;
    PQ_TRY(pq_file_digests(file, digests, err));
    return pq_verify_output(job->output, digests, err);
}

pq_status pq_write_index_only(const pq_file *file, pq_write_plan *plan, pq_output *output,
                              pq_error *err)
{
    if (plan->verify) PQ_TRY(pq_verify_is_possible(output, err));
    PQ_TRY(check_leaves(file, plan, err));
    pq_context *context = file->context;
    pq_buffer empty = {.context = context}, digests = empty;
    copying job = {.file = file, .plan = plan, .output = output, .footer = pq_footer_new(context)};
    PQ_NEW(job.copiers, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++)
        job.copiers[i] = (copier){.builder = pq_bloom_builder_new(context),
                                  .blooms = empty,
                                  .copied = empty,
                                  .arena.context = context};

    pq_status status = copy_file(&job, &digests, err);
    for (copier *own = job.copiers; own < job.copiers + context->threads; own++) {
        pq_chunk_reader_free(&own->reader);
        pq_bloom_builder_free(&own->builder);
        pq_thrift_encoder_free(own->thrift);
        pq_buffer_free(&own->blooms);
        pq_buffer_free(&own->copied);
        pq_arena_free(&own->arena);
    }
    pq_free(job.copiers);
    pq_footer_free(&job.footer);
    pq_buffer_free(&digests);
    return status;
}
