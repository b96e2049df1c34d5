/* `pages`: each page's header, beside what the page index says of it. */
#include "read/pages.h"
#include "format/page_index.h"
#include "inspect/inspection.h"
#include "inspect/wording.h"

enum { UNKNOWN = -1 };

/* What is known of a page's values. */
typedef struct {
    int64_t first_row, nulls;
    pq_stored_range range;
} page_contents;

static page_contents contents_of(const pq_page_reader *pages, const pq_page_index *index,
                                 size_t number)
{
    const pq_leaf *leaf = pages->chunk->leaf;
    const pq_page_header *header = &pages->header;
    page_contents contents = {UNKNOWN, UNKNOWN, {.doubt = NULL}};
    if (!leaf || !pq_page_is_data(header)) return contents;

    const pq_statistics *stats = pq_page_statistics(header);
    contents.range = pq_statistics_range(leaf, stats);
    if (stats->has_null_count) contents.nulls = stats->null_count;
    if (header->type == PQ_PAGE_DATA_V2) contents.nulls = header->data_page_header_v2.num_nulls;
    if (leaf->max_repetition == 0)
        contents.first_row = (int64_t)(pages->values_seen - pq_page_entry_count(header));
    if (number >= index->offsets.page_locations.count) return contents;

    contents.first_row = index->offsets.page_locations.items[number].first_row_index;
    const pq_column_index *stored = index->stored;
    if (stored && stored->null_counts.count) contents.nulls = stored->null_counts.items[number];
    if (stored && !stored->null_pages.items[number])
        contents.range = (pq_stored_range){.min = stored->min_values.items[number],
                                           .max = stored->max_values.items[number]};
    return contents;
}

/* The chunk has no leaf if its file has no footer. `number` counts data pages. */
static pq_status report_page(pq_inspection *inspection, const pq_page_reader *pages,
                             const pq_page_index *index, size_t number, pq_error *err)
{
    const pq_chunk *chunk = pages->chunk;
    const pq_page_header *header = &pages->header;
    page_contents contents = contents_of(pages, index, number);
    bool has_values = pq_page_is_data(header) || header->type == PQ_PAGE_DICTIONARY;
    bool is_placed = chunk->leaf != NULL;
    uint8_t rooms[2][PQ_PLAIN_ROOM];
    return pq_report_row(
        &inspection->report,
        PQ_CELLS(
            cell_file(inspection, chunk->file->name),
            cell_if(is_placed, cell_number("row_group", chunk->row_group)),
            cell_text("column", is_placed ? chunk->leaf->name : NULL),
            cell_if(is_placed && pq_page_is_data(header), cell_number("page", number)),
            cell_text("type", pq_page_type_name(header->type)),
            cell_if(has_values, cell_text("encoding", pq_encoding_name(pq_page_encoding(header)))),
            cell_number("offset", pages->offset),
            cell_shown_if(false, cell_size("header_size", pages->header_size)),
            cell_size("size", header->compressed_page_size),
            cell_size("uncompressed", header->uncompressed_page_size),
            cell_shown_if(false, cell_flag("checksum", header->has_crc)),
            cell_if(contents.first_row >= 0, cell_count("first_row", contents.first_row)),
            cell_if(has_values, cell_count("values", pq_page_entry_count(header))),
            cell_if(contents.nulls >= 0, cell_count("nulls", contents.nulls)),
            pq_plain_cell("min", chunk->leaf, contents.range.min, rooms[0]),
            pq_plain_cell("max", chunk->leaf, contents.range.max, rooms[1])),
        err);
}

static pq_status report_all(pq_inspection *inspection, const pq_chunk *chunk,
                            const pq_page_index *index, pq_read_workspace *workspace, pq_error *err)
{
    pq_page_reader pages = pq_page_reader_of(chunk, workspace);
    for (size_t number = 0;; number += pq_page_is_data(&pages.header)) {
        bool found;
        PQ_TRY(pq_page_next(&pages, &found, err));
        if (!found) return PQ_OK;
        PQ_TRY(report_page(inspection, &pages, index, number, err));
    }
}

static pq_status report_chunk(pq_inspection *inspection, void *workspace, const pq_chunk *chunk,
                              pq_error *err)
{
    pq_page_index index;
    PQ_TRY(pq_page_index_read_offsets(chunk, &inspection->scratch, &index, err));
    PQ_TRY(pq_page_index_read_bounds(chunk, &inspection->scratch, &index, err));
    pq_status status = report_all(inspection, chunk, &index, workspace, err);
    return status == PQ_BAD_DATA ? pq_chunk_blame(chunk, status, err) : status;
}

/* Without a footer, pages can still be followed from the opening magic until one makes no sense. */
static pq_status salvage(pq_inspection *inspection, void *workspace, pq_source *source,
                         pq_error *err)
{
    const uint64_t first_page = 4;
    pq_error cause = *err;
    if (pq_source_size(source) <= first_page) return cause.code;
    pq_file file = {.source = source, .name = pq_source_name(source)};
    pq_chunk whole = {.file = &file,
                      .offset = first_page,
                      .size = pq_source_size(source) - first_page,
                      .column.meta_data.num_values = INT64_MAX};
    pq_status status = report_all(inspection, &whole, &(pq_page_index){0}, workspace, err);
    if (status != PQ_OK && status != PQ_BAD_DATA) return status;
    *err = cause;
    return cause.code;
}

pq_status pq_report_pages(pq_inspection *inspection, void *self, pq_error *err)
{
    (void)self;
    static const pq_visitor visitor = {.chunk = report_chunk, .unopened = salvage};
    PQ_TRY(pq_report_table(&inspection->report, NULL, true, err));
    pq_report_header(&inspection->report,
                     "file,row_group,column,page,type,encoding,offset,header_size,size,"
                     "uncompressed,checksum,first_row,values,nulls,min,max");
    pq_read_workspace workspace = {.stored.context = inspection->context};
    pq_status status = pq_inspection_visit(inspection, &visitor, &workspace, err);
    pq_read_workspace_free(&workspace);
    return status;
}
