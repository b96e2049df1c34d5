/* The low-level reader's schema and metadata. */
#include "read/reader.h"

#include "format/statistics.h"

pq_status pq_column_info_of(const pq_leaf *leaf, pq_arena *arena, pq_column_info *info,
                            pq_error *err)
{
    *info = (pq_column_info){.name = leaf->name,
                             .physical = leaf->physical,
                             .value_size = leaf->physical == PQ_PHYSICAL_BYTE_ARRAY
                                               ? sizeof(pq_bytes)
                                               : PQ_MAX(leaf->width, sizeof(uint8_t)),
                             .max_definition = leaf->max_definition,
                             .max_repetition = leaf->max_repetition};
    return pq_arena_printf(arena, &info->type, err, "%s", pq_type_label(leaf->type).text);
}

static void describe_node(const pq_node *node, const pq_column_info *columns, pq_field_info *info)
{
    const pq_type *type = node->field->type;
    *info = (pq_field_info){.name = node->field->name,
                            .type = type->id == PQ_TYPE_STRUCT ? "STRUCT"
                                    : type->id == PQ_TYPE_LIST ? "ARRAY"
                                    : type->id == PQ_TYPE_MAP  ? "MAP"
                                                               : columns[node->first_leaf].type,
                            .nullable = node->field->nullable,
                            .has_id = node->field->has_id,
                            .id = node->field->id,
                            .child_count = type->field_count,
                            .first_column = node->first_leaf,
                            .column_count = node->leaf_count};
}

static pq_status describe_tree(pq_reader *reader, const pq_node *node, pq_field_info *info,
                               pq_error *err)
{
    describe_node(node, reader->info.columns, info);
    if (info->child_count == 0) return PQ_OK;
    pq_field_info *children;
    PQ_ARENA_ARRAY(children, &reader->arena, info->child_count, err);
    info->children = children;
    for (size_t i = 0; i < info->child_count; i++)
        PQ_TRY(describe_tree(reader, &node->children[i], &children[i], err));
    return PQ_OK;
}

static pq_status strip_leaf(pq_leaf *leaf, pq_arena *arena, pq_error *err)
{
    static const pq_type_id ids[] = {PQ_TYPE_BOOLEAN, PQ_TYPE_INT32, PQ_TYPE_INT64,
                                     PQ_TYPE_BINARY,  PQ_TYPE_FLOAT, PQ_TYPE_DOUBLE,
                                     PQ_TYPE_BINARY,  PQ_TYPE_BINARY};
    pq_type *type;
    PQ_ARENA_NEW(type, arena, 1, err);
    type->id = ids[leaf->physical];
    if (type->id == PQ_TYPE_BINARY) type->length = (int32_t)leaf->width;
    leaf->type = type;
    return PQ_OK;
}

static pq_status describe_columns(pq_reader *reader, pq_error *err)
{
    const pq_schema *schema = &reader->file->schema;
    pq_column_info *columns;
    reader->bare = *reader->file;
    PQ_ARENA_ARRAY(columns, &reader->arena, schema->leaf_count, err);
    PQ_ARENA_ARRAY(reader->bare.schema.leaves, &reader->arena, schema->leaf_count, err);
    for (size_t i = 0; i < schema->leaf_count; i++) {
        PQ_TRY(pq_column_info_of(&schema->leaves[i], &reader->arena, &columns[i], err));
        reader->bare.schema.leaves[i] = schema->leaves[i];
        PQ_TRY(strip_leaf(&reader->bare.schema.leaves[i], &reader->arena, err));
    }
    reader->info.columns = columns;
    reader->info.column_count = schema->leaf_count;
    return describe_tree(reader, &schema->root, &reader->info.schema, err);
}

static pq_status describe_row_group(pq_reader *reader, const pq_row_group *group,
                                    pq_row_group_info *info, pq_error *err)
{
    pq_sort_column *keys;
    PQ_ARENA_ARRAY(keys, &reader->arena, group->sorting_columns.count, err);
    *info = (pq_row_group_info){.rows = (uint64_t)group->num_rows, .sorted_by = keys};
    for (size_t i = 0; i < group->sorting_columns.count; i++) {
        pq_sorting_column key = group->sorting_columns.items[i];
        if ((uint32_t)key.column_idx >= reader->info.column_count) break;
        keys[info->sorted_by_count++] =
            (pq_sort_column){(size_t)key.column_idx, key.descending, key.nulls_first};
    }
    return PQ_OK;
}

static pq_status describe_file(pq_reader *reader, pq_error *err)
{
    const pq_file_metadata *metadata = &reader->file->metadata;
    const pq_key_value_list pairs = metadata->key_value_metadata;
    pq_metadata_entry *entries;
    PQ_ARENA_ARRAY(entries, &reader->arena, pairs.count, err);
    for (size_t i = 0; i < pairs.count; i++)
        entries[i] = (pq_metadata_entry){pairs.items[i].key, pairs.items[i].value};
    reader->info = (pq_file_info){.rows = (uint64_t)metadata->num_rows,
                                  .row_group_count = metadata->row_groups.count,
                                  .metadata = entries,
                                  .metadata_count = pairs.count,
                                  .created_by = metadata->created_by};
    PQ_TRY(describe_columns(reader, err));
    PQ_ARENA_ARRAY(reader->row_groups, &reader->arena, metadata->row_groups.count, err);
    for (size_t i = 0; i < metadata->row_groups.count; i++)
        PQ_TRY(describe_row_group(reader, &metadata->row_groups.items[i], &reader->row_groups[i],
                                  err));
    return PQ_OK;
}

pq_status pq_reader_open(pq_source *source, pq_reader **reader, pq_error *err)
{
    *reader = NULL;
    pq_reader *opened;
    PQ_NEW(opened, pq_source_context(source), 1, err);
    opened->arena.context = pq_source_context(source);
    pq_status status = pq_file_open(source, &opened->file, err);
    if (status == PQ_OK) status = describe_file(opened, err);
    if (status == PQ_OK)
        *reader = opened;
    else
        pq_reader_close(opened);
    return status;
}

pq_status pq_reader_open_path(pq_context *context, const char *path, pq_reader **reader,
                              pq_error *err)
{
    *reader = NULL;
    pq_source *source;
    PQ_TRY(pq_source_open_path(context, path, &source, err));
    pq_status status = pq_reader_open(source, reader, err);
    pq_source_release(source);
    return status;
}

void pq_reader_close(pq_reader *reader)
{
    if (!reader) return;
    pq_file_close(reader->file);
    pq_arena_free(&reader->arena);
    pq_free(reader);
}

const pq_file_info *pq_reader_info(const pq_reader *reader)
{
    return &reader->info;
}

pq_status pq_reader_find_column(const pq_reader *reader, const char *name, size_t *column,
                                pq_error *err)
{
    pq_status status = pq_schema_find_leaf(&reader->file->schema, name, column, err);
    if (status != PQ_OK) pq_error_prefix(err, "%s", reader->file->name);
    return status;
}

static pq_status check_index(const pq_reader *reader, const char *what, size_t index, size_t count,
                             pq_error *err)
{
    if (index < count) return PQ_OK;
    return PQ_FAIL(err, PQ_USAGE, "%s: there is no %s %zu; the file has %zu, counted from 0",
                   reader->file->name, what, index, count);
}

pq_status pq_reader_row_group(const pq_reader *reader, size_t row_group, pq_row_group_info *info,
                              pq_error *err)
{
    PQ_TRY(check_index(reader, "row group", row_group, reader->info.row_group_count, err));
    *info = reader->row_groups[row_group];
    return PQ_OK;
}

pq_status pq_reader_check_chunk(const pq_reader *reader, size_t row_group, size_t column,
                                pq_error *err)
{
    PQ_TRY(check_index(reader, "row group", row_group, reader->info.row_group_count, err));
    return check_index(reader, "column", column, reader->info.column_count, err);
}

pq_status pq_reader_find_chunk(const pq_reader *reader, size_t row_group, size_t column,
                               pq_arena *arena, pq_chunk *chunk, pq_error *err)
{
    PQ_TRY(pq_reader_check_chunk(reader, row_group, column, err));
    return pq_file_chunk(reader->file, row_group, column, arena, chunk, err);
}

static pq_chunk_info describe_chunk(const pq_chunk *chunk)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    pq_bounds bounds = pq_chunk_bounds(chunk);
    pq_stored_range range = pq_statistics_range(chunk->leaf, &meta->statistics);
    return (pq_chunk_info){.entries = (uint64_t)meta->num_values,
                           .offset = chunk->offset,
                           .stored_bytes = (uint64_t)meta->total_compressed_size,
                           .uncompressed_bytes = (uint64_t)meta->total_uncompressed_size,
                           .codec = (pq_codec)meta->codec,
                           .encodings = pq_chunk_encodings(chunk),
                           .has_bloom_filter = meta->has_bloom_filter_offset,
                           .has_offset_index = chunk->column.has_offset_index_offset,
                           .has_column_index = chunk->column.has_column_index_offset,
                           .min = bounds.has_min ? range.min : (pq_bytes){0},
                           .max = bounds.has_max ? range.max : (pq_bytes){0},
                           .min_is_exact = bounds.min_is_exact,
                           .max_is_exact = bounds.max_is_exact,
                           .may_have_nan = bounds.may_have_nan,
                           .has_null_count = bounds.has_null_count,
                           .null_count = bounds.null_count};
}

pq_status pq_reader_chunk(const pq_reader *reader, size_t row_group, size_t column,
                          pq_chunk_info *info, pq_error *err)
{
    pq_arena arena = {.context = reader->file->context};
    pq_chunk chunk;
    pq_status status = pq_reader_find_chunk(reader, row_group, column, &arena, &chunk, err);
    if (status == PQ_OK) *info = describe_chunk(&chunk);
    pq_arena_free(&arena);
    return status;
}
