/* `bloom`: each filter's size and load, or what the filters say of some values. */
#include <math.h>

#include "format/zones.h"
#include "inspect/inspection.h"
#include "vector/value_text.h"

static pq_status report_filter(pq_inspection *inspection, void *self, const pq_chunk *chunk,
                               pq_error *err)
{
    (void)self;
    if (!chunk->column.meta_data.has_bloom_filter_offset) return PQ_OK;
    pq_bloom_location location;
    pq_bloom bloom;
    PQ_TRY(pq_bloom_locate(chunk, &location, err));
    if (location.block_count == 0) {
        pq_error_set(err, PQ_BAD_DATA, "its Bloom filter is damaged or of an unknown kind");
        return pq_chunk_blame(chunk, PQ_BAD_DATA, err);
    }
    PQ_TRY(pq_bloom_read(chunk, location, &inspection->scratch, &bloom, err));
    pq_zones_location zones;
    PQ_TRY(pq_zones_locate(chunk, location, &zones, err));
    pq_bloom_load load = pq_bloom_measure(&bloom);
    uint64_t bytes = location.block_count * PQ_BLOOM_BLOCK_BYTES;
    double distinct = round(fmin(load.distinct, (double)chunk->column.meta_data.num_values));
    return pq_report_row(
        &inspection->report,
        PQ_CELLS(CELLS_OF_CHUNK(inspection, chunk),
                 cell_shown_if(false, cell_number("offset", location.offset)),
                 cell_size("size", bytes), cell_count("distinct", (pq_int128)distinct),
                 cell_ratio("bits_per_value", 8 * bytes, distinct), cell_share("fpp", load.fpp, 1),
                 cell_count("zones", zones.zone_count),
                 cell_size("zones_size", zones.blocks.block_count * PQ_BLOOM_BLOCK_BYTES)),
        err);
}

static pq_status probe(const pq_chunk *chunk, const char *text, pq_arena *scratch,
                       const char **verdict, pq_error *err)
{
    const pq_type *type = chunk->leaf->type;
    uint8_t *room;
    pq_value value;
    PQ_ARENA_ARRAY(room, scratch, (size_t)type->length, err);
    pq_parse_result parsed = pq_value_parse(type, pq_bytes_of(text), room, &value);
    if (parsed == PQ_PARSE_INVALID) {
        pq_parse_failure(parsed, type, pq_bytes_of(text), err);
        pq_error_prefix(err, "column '%s'", chunk->leaf->name);
        return err->code = PQ_USAGE;
    }
    pq_bloom_location location = {0};
    if (pq_bloom_is_usable(chunk)) PQ_TRY(pq_bloom_locate(chunk, &location, err));
    /* A value that the column's type cannot hold is in no row. */
    bool maybe = false;
    if (location.block_count && parsed == PQ_PARSED)
        PQ_TRY(pq_bloom_probe(chunk, &value, 1, scratch, &maybe, err));
    *verdict = !location.block_count ? "no-filter" : maybe ? "maybe" : "absent";
    return PQ_OK;
}

static pq_status report_verdicts(pq_inspection *inspection, void *self, const pq_chunk *chunk,
                                 pq_error *err)
{
    (void)self;
    for (const char *const *text = inspection->options->values; *text; text++) {
        const char *verdict;
        PQ_TRY(probe(chunk, *text, &inspection->scratch, &verdict, err));
        PQ_TRY(pq_report_row(&inspection->report,
                             PQ_CELLS(CELLS_OF_CHUNK(inspection, chunk), cell_text("value", *text),
                                      cell_text("result", verdict)),
                             err));
    }
    return PQ_OK;
}

pq_status pq_report_bloom(pq_inspection *inspection, void *self, pq_error *err)
{
    const pq_inspect_options *options = inspection->options;
    bool probes = options->values && options->values[0];
    if (probes && (!options->columns || !options->columns[0] || options->columns[1]))
        return PQ_FAIL(err, PQ_USAGE, "name exactly one column to look for the values in");
    pq_visitor visitor = {.chunk = probes ? report_verdicts : report_filter};
    PQ_TRY(pq_report_table(&inspection->report, NULL, true, err));
    pq_report_header(&inspection->report, probes ? "file,row_group,column,value,result"
                                                 : "file,row_group,column,offset,size,distinct,"
                                                   "bits_per_value,fpp,zones,zones_size");
    PQ_TRY(pq_inspection_visit(inspection, &visitor, self, err));
    if (inspection->report.has_rows) return PQ_OK;
    return pq_report_remark(&inspection->report,
                            "No Bloom filters. `pqwrite --index-only --bloom COLUMN` adds them.",
                            err);
}
