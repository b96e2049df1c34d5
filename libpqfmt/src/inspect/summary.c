/* The summary and `columns`: the survey, in brief and in full. */
#include "inspect/survey.h"
#include "inspect/wording.h"

enum { COLUMNS_ON_A_SCREEN = 30 };

/* "yes", or "3 of 8" row groups; NULL for none. */
static pq_status describe_coverage(uint64_t some, uint64_t all, pq_arena *arena, const char **text,
                                   pq_error *err)
{
    *text = some ? "yes" : NULL;
    if (some == 0 || some == all) return PQ_OK;
    return pq_arena_printf(arena, text, err, "%s of %s", pq_count_label(some).text,
                           pq_count_label(all).text);
}

/* People get the words, and scripts the number of chunks. */
static pq_status coverage_cell(pq_inspection *inspection, const char *name, uint64_t some,
                               uint64_t all, pq_cell *cell, pq_error *err)
{
    const char *text;
    PQ_TRY(describe_coverage(some, all, &inspection->scratch, &text, err));
    *cell = pq_report_is_for_people(&inspection->report) ? cell_text(name, text)
                                                         : cell_count(name, some);
    return PQ_OK;
}

static pq_status report_column(pq_inspection *inspection, const pq_survey *survey,
                               const pq_column_survey *column, bool in_full, pq_error *err)
{
    pq_arena *scratch = &inspection->scratch;
    const char *codecs;
    const char *encodings;
    pq_cell bloom;
    pq_cell index;
    pq_arena_reset(scratch);
    PQ_TRY(pq_join_names(column->codecs, pq_codec_name, scratch, &codecs, err));
    PQ_TRY(pq_join_names(column->encodings, pq_encoding_name, scratch, &encodings, err));
    PQ_TRY(coverage_cell(inspection, "bloom", column->bloom_chunks, column->chunks, &bloom, err));
    PQ_TRY(coverage_cell(inspection, "page_index", column->indexed_chunks, column->chunks, &index,
                         err));
    pq_label type = pq_stored_type_label(column->type);
    return pq_report_row(
        &inspection->report,
        PQ_CELLS(cell_text("column", column->name), cell_text("type", type.text),
                 cell_shown_if(false, cell_text("physical", column->physical.text)),
                 cell_shown_if(false, cell_count("chunks", column->chunks)),
                 cell_size("size", column->stored_bytes),
                 cell_shown_if(!in_full, cell_share("share", column->stored_bytes, survey->bytes)),
                 cell_shown_if(in_full, cell_size("uncompressed", column->uncompressed_bytes)),
                 cell_shown_if(in_full, cell_ratio("ratio", column->uncompressed_bytes,
                                                   column->stored_bytes)),
                 cell_shown_if(in_full, cell_count("values", column->entries)),
                 cell_if(column->has_nulls, cell_count("nulls", column->nulls)),
                 cell_shown_if(!in_full,
                               pq_brief_cell("min", column->type, column->has_bounds, column->min)),
                 cell_shown_if(!in_full,
                               pq_brief_cell("max", column->type, column->has_bounds, column->max)),
                 cell_shown_if(!in_full, cell_if(column->overlap >= 0,
                                                 cell_share("overlap", column->overlap, 1))),
                 bloom, cell_shown_if(in_full, index),
                 cell_shown_if(in_full, cell_text("compression", codecs)),
                 cell_shown_if(in_full, cell_text("encodings", encodings))),
        err);
}

static pq_status report_totals(pq_inspection *inspection, const pq_survey *survey, pq_error *err)
{
    pq_arena *arena = &inspection->arena;
    uint32_t codec_bits = 0;
    bool has_page_index = false;
    for (size_t i = 0; i < survey->column_count; i++) {
        codec_bits |= survey->columns[i].codecs;
        has_page_index |= survey->columns[i].indexed_chunks > 0;
    }
    const char *codecs;
    const char *partitions = NULL;
    PQ_TRY(pq_join_names(codec_bits, pq_codec_name, arena, &codecs, err));
    for (size_t i = 0; i < inspection->listing.partition_count; i++)
        PQ_TRY(pq_join(arena, &partitions, inspection->listing.partitions[i].name, err));
    return pq_report_facts(
        &inspection->report,
        PQ_CELLS(
            cell_text("path", inspection->location),
            cell_shown_if(inspection->listing.file_count > 1, cell_count("files", survey->files)),
            cell_size("size", survey->bytes), cell_count("rows", survey->rows),
            cell_count("row_groups", survey->row_groups), cell_text("partitioned_by", partitions),
            cell_text("order", survey->order), cell_text("compression", codecs),
            cell_flag("page_index", has_page_index), cell_text("created_by", survey->created_by)),
        err);
}

static pq_status report_survey(pq_inspection *inspection, const pq_survey *survey, bool is_summary,
                               pq_error *err)
{
    pq_report *report = &inspection->report;
    size_t shown = survey->column_count;
    if (is_summary && pq_report_is_for_people(report))
        shown = PQ_MIN(shown, (size_t)COLUMNS_ON_A_SCREEN);
    if (is_summary) PQ_TRY(report_totals(inspection, survey, err));
    PQ_TRY(pq_report_table(report, is_summary ? "columns" : NULL, true, err));
    for (size_t i = 0; i < shown; i++)
        PQ_TRY(report_column(inspection, survey, &survey->columns[i], !is_summary, err));
    if (shown == survey->column_count) return PQ_OK;
    const char *rest;
    PQ_TRY(pq_arena_printf(&inspection->arena, &rest, err,
                           "The first %zu of %s columns; `pqinspect columns` lists all.", shown,
                           pq_count_label(survey->column_count).text));
    return pq_report_remark(report, rest, err);
}

static pq_status survey_and_report(pq_inspection *inspection, bool is_summary, pq_error *err)
{
    pq_survey survey;
    pq_status status = pq_survey_take(inspection, &survey, err);
    if (status == PQ_OK) status = report_survey(inspection, &survey, is_summary, err);
    pq_survey_free(&survey);
    return status;
}

pq_status pq_report_summary(pq_inspection *inspection, void *self, pq_error *err)
{
    (void)self;
    return survey_and_report(inspection, true, err);
}

pq_status pq_report_columns(pq_inspection *inspection, void *self, pq_error *err)
{
    (void)self;
    return survey_and_report(inspection, false, err);
}
