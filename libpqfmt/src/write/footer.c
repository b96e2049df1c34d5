#include "write/footer.h"

pq_footer pq_footer_new(pq_context *context)
{
    pq_buffer empty = {.context = context};
    return (pq_footer){empty, empty, empty, {.context = context}};
}

void pq_footer_free(pq_footer *footer)
{
    pq_buffer_free(&footer->row_groups);
    pq_buffer_free(&footer->column_indexes);
    pq_buffer_free(&footer->offset_indexes);
    pq_arena_free(&footer->arena);
}

/* Until the file ends, an index's offset counts from the first of its kind. */
pq_status pq_footer_add_indexes(pq_footer *footer, pq_thrift_encoder *thrift, pq_bytes column_index,
                                const pq_offset_index *offsets, pq_column_chunk *column,
                                pq_error *err)
{
    bool has_offsets = offsets->page_locations.count > 0;
    column->has_offset_index_offset = column->has_offset_index_length = has_offsets;
    column->has_column_index_offset = column->has_column_index_length =
        has_offsets && column_index.size;
    if (!has_offsets) return PQ_OK;

    column->column_index_offset = (int64_t)footer->column_indexes.size;
    column->column_index_length = (int32_t)column_index.size;
    PQ_TRY(pq_buffer_append(&footer->column_indexes, column_index.data, column_index.size, err));
    size_t start = footer->offset_indexes.size;
    PQ_TRY(
        pq_thrift_encode(thrift, &pq_thrift_offset_index, offsets, &footer->offset_indexes, err));
    column->offset_index_offset = (int64_t)start;
    column->offset_index_length = (int32_t)(footer->offset_indexes.size - start);
    return PQ_OK;
}

pq_status pq_footer_add_group(pq_footer *footer, pq_row_group group, pq_error *err)
{
    group.total_byte_size = group.total_compressed_size = 0;
    group.has_total_compressed_size = true;
    for (size_t i = 0; i < group.columns.count; i++) {
        const pq_column_metadata *chunk = &group.columns.items[i].meta_data;
        group.total_byte_size += chunk->total_uncompressed_size;
        group.total_compressed_size += chunk->total_compressed_size;
    }
    const pq_column_metadata *first = &group.columns.items[0].meta_data;
    group.file_offset =
        first->has_dictionary_page_offset ? first->dictionary_page_offset : first->data_page_offset;
    group.has_file_offset = true;
    return pq_buffer_append(&footer->row_groups, &group, sizeof group, err);
}

static pq_status write_tail(const pq_footer *footer, pq_bytes metadata, pq_output *output,
                            pq_error *err)
{
    if (metadata.size > INT32_MAX)
        return PQ_FAIL(err, PQ_LIMIT, "%s: the footer would take over 2 GB; raise --row-group-rows",
                       pq_output_name(output));
    uint8_t length[4];
    pq_store32(length, (uint32_t)metadata.size);
    pq_bytes parts[] = {pq_buffer_bytes(&footer->column_indexes),
                        pq_buffer_bytes(&footer->offset_indexes),
                        metadata,
                        {length, sizeof length},
                        pq_bytes_of(PQ_MAGIC)};
    return pq_output_write(output, parts, PQ_COUNT_OF(parts), err);
}

pq_status pq_footer_write(pq_footer *footer, pq_thrift_encoder *thrift, pq_file_metadata metadata,
                          pq_output *output, pq_error *err)
{
    int64_t column_indexes = (int64_t)pq_output_size(output);
    int64_t offset_indexes = column_indexes + (int64_t)footer->column_indexes.size;
    metadata.row_groups.items = (pq_row_group *)footer->row_groups.data;
    metadata.row_groups.count = footer->row_groups.size / sizeof(pq_row_group);
    metadata.num_rows = 0;
    for (size_t i = 0; i < metadata.row_groups.count; i++) {
        const pq_row_group *group = &metadata.row_groups.items[i];
        metadata.num_rows += group->num_rows;
        for (size_t leaf = 0; leaf < group->columns.count; leaf++) {
            pq_column_chunk *column = &group->columns.items[leaf];
            if (column->has_column_index_offset) column->column_index_offset += column_indexes;
            if (column->has_offset_index_offset) column->offset_index_offset += offset_indexes;
        }
    }
    pq_buffer encoded = {.context = footer->arena.context};
    pq_status status = pq_thrift_encode(thrift, &pq_thrift_file_metadata, &metadata, &encoded, err);
    if (status == PQ_OK) status = write_tail(footer, pq_buffer_bytes(&encoded), output, err);
    pq_buffer_free(&encoded);
    return status;
}
