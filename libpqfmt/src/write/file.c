/* Each row group's Bloom filters follow its pages, so none waits in memory for the footer. */
#include "write/file.h"

#include "write/chunk.h"
#include "write/footer.h"
#include "write/verify.h"

struct pq_file_writer {
    const pq_write_plan *plan;
    pq_output *output;
    pq_footer footer;
    pq_buffer digests; /* One for each chunk, if the plan verifies. */
};

/* What one call needs, and a writer that merely stays open should not hold. */
typedef struct {
    pq_thrift_encoder *thrift;
    pq_arena arena;
} scratch;

pq_status pq_file_writer_new(const pq_write_plan *plan, pq_output *output, pq_file_writer **writer,
                             pq_error *err)
{
    if (plan->verify) PQ_TRY(pq_verify_is_possible(output, err));
    PQ_NEW(*writer, plan->context, 1, err);
    **writer = (pq_file_writer){.plan = plan,
                                .output = output,
                                .footer = pq_footer_new(plan->context),
                                .digests = {.context = plan->context}};
    return PQ_OK;
}

void pq_file_writer_free(pq_file_writer *writer)
{
    if (!writer) return;
    pq_footer_free(&writer->footer);
    pq_buffer_free(&writer->digests);
    pq_free(writer);
}

/* The magic number, if the file still lacks it. */
static pq_bytes opening(const pq_file_writer *writer)
{
    return pq_bytes_of(pq_output_size(writer->output) ? "" : PQ_MAGIC);
}

/* Points the metadata at the arena's copies of its lists and bounds. */
static pq_status keep_metadata(pq_column_metadata *metadata, pq_arena *arena, pq_error *err)
{
    pq_column_metadata old = *metadata;
    PQ_ARENA_ARRAY(metadata->encodings.items, arena, old.encodings.count, err);
    memcpy(metadata->encodings.items, old.encodings.items, old.encodings.count * sizeof(int32_t));
    PQ_ARENA_ARRAY(metadata->encoding_stats.items, arena, old.encoding_stats.count, err);
    memcpy(metadata->encoding_stats.items, old.encoding_stats.items,
           old.encoding_stats.count * sizeof(pq_page_encoding_stats));
    if (!old.statistics.min_value.data) return PQ_OK;
    PQ_TRY(pq_arena_copy(arena, old.statistics.min_value, &metadata->statistics.min_value, err));
    return pq_arena_copy(arena, old.statistics.max_value, &metadata->statistics.max_value, err);
}

static pq_status place_chunk(pq_file_writer *writer, scratch *work, const pq_encoded_chunk *chunk,
                             int64_t offset, pq_column_chunk *column, pq_error *err)
{
    *column = (pq_column_chunk){.meta_data = chunk->metadata, .has_meta_data = true};
    PQ_TRY(keep_metadata(&column->meta_data, &writer->footer.arena, err));
    column->meta_data.dictionary_page_offset += offset;
    column->meta_data.data_page_offset += offset;

    size_t count = chunk->locations.size / sizeof(pq_page_location);
    pq_offset_index index = {.page_locations.count = count};
    PQ_ARENA_ARRAY(index.page_locations.items, &work->arena, count, err);
    memcpy(index.page_locations.items, chunk->locations.data, chunk->locations.size);
    for (size_t i = 0; i < count; i++) index.page_locations.items[i].offset += offset;
    return pq_footer_add_indexes(&writer->footer, work->thrift,
                                 pq_buffer_bytes(&chunk->column_index), &index, column, err);
}

static pq_status add_group(pq_file_writer *writer, scratch *work, const pq_encoded_group *encoded,
                           pq_error *err)
{
    const pq_write_plan *plan = writer->plan;
    size_t leaves = plan->schema.leaf_count, part_count = 0;
    pq_row_group group = {
        .columns.count = leaves,
        .num_rows = (int64_t)pq_encoded_group_rows(encoded),
        .sorting_columns = {(pq_sorting_column *)plan->sorting, plan->sorting_count}};
    pq_bytes *parts;
    PQ_ARENA_ARRAY(group.columns.items, &writer->footer.arena, leaves, err);
    PQ_ARENA_ARRAY(parts, &work->arena, 1 + 2 * leaves, err);
    parts[part_count++] = opening(writer);
    int64_t offset = (int64_t)(pq_output_size(writer->output) + parts[0].size);

    for (size_t i = 0; i < leaves; i++) {
        const pq_encoded_chunk *chunk = &encoded->chunks[i];
        PQ_TRY(place_chunk(writer, work, chunk, offset, &group.columns.items[i], err));
        if (plan->verify)
            PQ_TRY(pq_buffer_append(&writer->digests, &chunk->digest, sizeof chunk->digest, err));
        parts[part_count++] = pq_buffer_bytes(&chunk->pages);
        offset += (int64_t)chunk->pages.size;
    }
    for (size_t i = 0; i < leaves; i++) {
        pq_bytes bloom = pq_buffer_bytes(&encoded->chunks[i].bloom);
        if (!bloom.size) continue;
        pq_point_at_bloom(&group.columns.items[i].meta_data, (uint64_t)offset,
                          encoded->chunks[i].bloom_length);
        parts[part_count++] = bloom;
        offset += (int64_t)bloom.size;
    }
    PQ_TRY(pq_footer_add_group(&writer->footer, group, err));
    return pq_output_write(writer->output, parts, part_count, err);
}

static pq_status add_footer(pq_file_writer *writer, scratch *work, pq_error *err)
{
    const pq_write_plan *plan = writer->plan;
    pq_file_metadata metadata = {.version = 1,
                                 .schema = plan->elements,
                                 .key_value_metadata = plan->properties,
                                 .created_by = pq_bytes_of("pqfmt version " PQ_VERSION),
                                 .column_orders.count = plan->schema.leaf_count};
    PQ_ARENA_ARRAY(metadata.column_orders.items, &work->arena, plan->schema.leaf_count, err);
    for (size_t i = 0; i < plan->schema.leaf_count; i++)
        metadata.column_orders.items[i] = PQ_ORDER_TYPE;
    pq_bytes magic = opening(writer);
    PQ_TRY(pq_output_write(writer->output, &magic, 1, err));
    return pq_footer_write(&writer->footer, work->thrift, metadata, writer->output, err);
}

/* Adds a row group or, without one, the footer. */
static pq_status add(pq_file_writer *writer, const pq_encoded_group *group, pq_error *err)
{
    scratch work = {.arena = {.context = writer->plan->context}};
    PQ_TRY(pq_thrift_encoder_new(writer->plan->context, &work.thrift, err));
    pq_status status =
        group ? add_group(writer, &work, group, err) : add_footer(writer, &work, err);
    pq_thrift_encoder_free(work.thrift);
    pq_arena_free(&work.arena);
    return status;
}

pq_status pq_file_writer_add(pq_file_writer *writer, const pq_encoded_group *group, pq_error *err)
{
    return add(writer, group, err);
}

pq_status pq_file_writer_finish(pq_file_writer *writer, pq_error *err)
{
    PQ_TRY(add(writer, NULL, err));
    if (!writer->plan->verify) return PQ_OK;
    return pq_verify_output(writer->output, &writer->digests, err);
}
