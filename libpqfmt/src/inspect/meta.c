/* `meta` and `stats`: what the footers say of files, row groups and chunks. */
#include "inspect/inspection.h"
#include "inspect/wording.h"

static pq_status report_file(pq_inspection *inspection, void *self, const pq_file *file,
                             pq_error *err)
{
    (void)self;
    const pq_file_metadata *metadata = &file->metadata;
    const pq_cell cells[] = {cell_text("file", file->name),
                             cell_size("size", pq_source_size(file->source)),
                             cell_size("footer_size", file->footer.size),
                             cell_count("rows", metadata->num_rows),
                             cell_count("row_groups", metadata->row_groups.count),
                             cell_count("columns", file->schema.leaf_count),
                             cell_number("version", metadata->version),
                             cell_bytes("created_by", metadata->created_by)};
    pq_report *report = &inspection->report;
    if (inspection->listing.file_count == 1 && pq_report_is_for_people(report))
        return pq_report_facts(report, cells, PQ_COUNT_OF(cells), err);
    return pq_report_row(report, cells, PQ_COUNT_OF(cells), err);
}

static pq_status report_properties(pq_inspection *inspection, void *self, const pq_file *file,
                                   pq_error *err)
{
    (void)self;
    for (size_t i = 0; i < file->metadata.key_value_metadata.count; i++) {
        const pq_key_value *pair = &file->metadata.key_value_metadata.items[i];
        pq_cell value = cell_bytes("value", pair->value);
        value.is_brief = true;
        PQ_TRY(pq_report_row(
            &inspection->report,
            PQ_CELLS(cell_file(inspection, file->name), cell_bytes("key", pair->key), value), err));
    }
    return PQ_OK;
}

static pq_status report_row_group(pq_inspection *inspection, const pq_file *file, size_t index,
                                  pq_error *err)
{
    pq_int128 stored = 0;
    pq_int128 uncompressed = 0;
    bool is_whole = true;
    for (size_t leaf = 0; leaf < file->schema.leaf_count && is_whole; leaf++) {
        pq_chunk chunk;
        pq_status status = pq_file_chunk(file, index, leaf, &inspection->scratch, &chunk, err);
        if (status == PQ_NO_MEMORY) return status;
        is_whole = status == PQ_OK; /* The table of chunks tells what is wrong. */
        stored += is_whole ? chunk.column.meta_data.total_compressed_size : 0;
        uncompressed += is_whole ? chunk.column.meta_data.total_uncompressed_size : 0;
    }
    const char *sorting;
    PQ_TRY(pq_describe_sorting(file, index, &inspection->scratch, &sorting, err));
    return pq_report_row(
        &inspection->report,
        PQ_CELLS(cell_file(inspection, file->name), cell_number("row_group", index),
                 cell_count("rows", file->metadata.row_groups.items[index].num_rows),
                 cell_if(is_whole, cell_size("size", stored)),
                 cell_if(is_whole, cell_size("uncompressed", uncompressed)),
                 cell_text("sorted_by", sorting)),
        err);
}

static pq_status report_row_groups(pq_inspection *inspection, void *self, const pq_file *file,
                                   pq_error *err)
{
    (void)self;
    pq_arena_mark mark = pq_arena_save(&inspection->scratch);
    for (size_t i = 0; i < file->metadata.row_groups.count; i++) {
        if (pq_row_group_is_wanted(inspection, i))
            PQ_TRY(report_row_group(inspection, file, i, err));
        pq_arena_restore(&inspection->scratch, mark);
    }
    return PQ_OK;
}

static pq_status report_chunk(pq_inspection *inspection, void *self, const pq_chunk *chunk,
                              pq_error *err)
{
    (void)self;
    const pq_column_metadata *meta = &chunk->column.meta_data;
    const char *encodings;
    PQ_TRY(pq_join_names(pq_chunk_encodings(chunk), pq_encoding_name, &inspection->scratch,
                         &encodings, err));
    bool has_bloom = meta->has_bloom_filter_offset;
    bool has_bounds = chunk->column.has_column_index_offset;
    bool has_offsets = chunk->column.has_offset_index_offset;
    return pq_report_row(
        &inspection->report,
        PQ_CELLS(CELLS_OF_CHUNK(inspection, chunk), cell_number("offset", chunk->offset),
                 cell_size("size", meta->total_compressed_size),
                 cell_size("uncompressed", meta->total_uncompressed_size),
                 cell_count("values", meta->num_values),
                 cell_text("compression", pq_codec_name(meta->codec)),
                 cell_shown_if(has_bloom, cell_flag("bloom", has_bloom)),
                 cell_shown_if(has_bounds, cell_flag("column_index", has_bounds)),
                 cell_shown_if(has_offsets, cell_flag("offset_index", has_offsets)),
                 cell_text("encodings", encodings)),
        err);
}

pq_status pq_report_meta(pq_inspection *inspection, void *self, pq_error *err)
{
    static const struct {
        const char *name;
        pq_visitor visitor;
    } tables[] = {{"files", {.file = report_file}},
                  {"metadata", {.file = report_properties}},
                  {"row_groups", {.file = report_row_groups}},
                  {"chunks", {.chunk = report_chunk}}};
    /* The last pass meets all the damage that the others do. */
    for (size_t i = 0; i < PQ_COUNT_OF(tables); i++) {
        bool is_last = i + 1 == PQ_COUNT_OF(tables);
        inspection->ignores_damage = !is_last;
        PQ_TRY(pq_report_table(&inspection->report, tables[i].name, is_last, err));
        PQ_TRY(pq_inspection_visit(inspection, &tables[i].visitor, self, err));
    }
    pq_report_header(&inspection->report, "file,row_group,column,offset,size,uncompressed,values,"
                                          "compression,bloom,column_index,offset_index,encodings");
    return PQ_OK;
}

static pq_status report_statistics(pq_inspection *inspection, void *self, const pq_chunk *chunk,
                                   pq_error *err)
{
    (void)self;
    const pq_statistics *stats = &chunk->column.meta_data.statistics;
    pq_stored_range range = pq_statistics_range(chunk->leaf, stats);
    uint8_t rooms[2][PQ_PLAIN_ROOM];
    return pq_report_row(
        &inspection->report,
        PQ_CELLS(CELLS_OF_CHUNK(inspection, chunk),
                 cell_count("values", chunk->column.meta_data.num_values),
                 cell_if(stats->has_null_count, cell_count("nulls", stats->null_count)),
                 cell_if(stats->has_nan_count, cell_count("nans", stats->nan_count)),
                 cell_if(stats->has_distinct_count, cell_count("distinct", stats->distinct_count)),
                 pq_plain_cell("min", chunk->leaf, range.min, rooms[0]),
                 pq_plain_cell("max", chunk->leaf, range.max, rooms[1]),
                 cell_shown_if(false, cell_flag("min_is_exact", range.min_is_exact)),
                 cell_shown_if(false, cell_flag("max_is_exact", range.max_is_exact)),
                 cell_text("ignored_because", pq_chunk_bounds(chunk).doubt)),
        err);
}

pq_status pq_report_stats(pq_inspection *inspection, void *self, pq_error *err)
{
    static const pq_visitor visitor = {.chunk = report_statistics};
    PQ_TRY(pq_report_table(&inspection->report, NULL, true, err));
    pq_report_header(&inspection->report,
                     "file,row_group,column,values,nulls,nans,distinct,min,max,"
                     "min_is_exact,max_is_exact,ignored_because");
    return pq_inspection_visit(inspection, &visitor, self, err);
}
