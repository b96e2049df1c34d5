/* What every report shares: the files, the choice of columns and row groups, and going on past
 * damage. */
#ifndef PQ_INSPECT_INSPECTION_H
#define PQ_INSPECT_INSPECTION_H

#include "dataset/dataset.h"
#include "inspect/report.h"

typedef struct {
    pq_context *context;
    const pq_inspect_options *options;
    pq_report report;
    pq_listing listing;
    const char *location; /* The paths, for people. */
    pq_arena arena;       /* Lasts to the end. */
    pq_arena scratch;     /* Restored after each file and each chunk. */

    /* For the current file: whether each leaf was asked for. */
    bool *is_wanted;
    bool *name_was_found; /* For each of the options' columns, in any file so far. */
    /* The only file stays open, since it may be a pipe, which cannot be read again. */
    pq_source *only_source;

    bool ignores_damage; /* Set while another pass will meet the same damage. */
    size_t damage_count;
    pq_error first_damage;
} pq_inspection;

typedef pq_status pq_inspection_function(pq_inspection *inspection, void *self, pq_error *err);

/* Lists the files, has `write_report` fill the report, prints it, and fails if there was damage. */
pq_status pq_inspection_run(pq_context *context, const pq_inspect_options *options,
                            pq_inspection_function *write_report, void *self, pq_error *err);

/* Turns PQ_BAD_DATA and PQ_UNSUPPORTED into PQ_OK, keeping them for the end. */
pq_status pq_tolerate(pq_inspection *inspection, pq_status status, pq_error *err);

pq_status pq_inspection_open(pq_inspection *inspection, size_t file, pq_source **source,
                             pq_error *err);

/* The files as one table. */
pq_status pq_inspection_open_dataset(pq_inspection *inspection, pq_dataset **dataset,
                                     pq_error *err);

/* The table's columns that were asked for, in that order, or else all. */
pq_status pq_inspection_choose_columns(pq_inspection *inspection, const pq_type *schema,
                                       size_t **columns, size_t *count, pq_error *err);

typedef struct {
    /* Any of these may be NULL. Their bad data is tolerated. */
    pq_status (*file)(pq_inspection *inspection, void *self, const pq_file *file, pq_error *err);
    pq_status (*chunk)(pq_inspection *inspection, void *self, const pq_chunk *chunk, pq_error *err);
    /* Gets a file that could not be opened, with the cause in `err`, and returns what to tolerate.
     */
    pq_status (*unopened)(pq_inspection *inspection, void *self, pq_source *source, pq_error *err);
} pq_visitor;

/* Visits each file, and then its wanted chunks, row group by row group. It fails if no file can be
 * opened, or if a column or row group that was asked for is in none. */
pq_status pq_inspection_visit(pq_inspection *inspection, const pq_visitor *visitor, void *self,
                              pq_error *err);

static inline bool pq_row_group_is_wanted(const pq_inspection *inspection, size_t row_group)
{
    return !inspection->options->has_row_group || inspection->options->row_group == row_group;
}

static inline size_t pq_leaf_index(const pq_chunk *chunk)
{
    return (size_t)(chunk->leaf - chunk->file->schema.leaves);
}

/* People are not shown the name of the only file. */
static inline pq_cell cell_file(const pq_inspection *inspection, const char *name)
{
    return cell_shown_if(inspection->listing.file_count > 1, cell_text("file", name));
}

/* The three cells that start a row about a chunk. */
#define CELLS_OF_CHUNK(inspection, chunk)                                                          \
    cell_file(inspection, (chunk)->file->name), cell_number("row_group", (chunk)->row_group),      \
        cell_text("column", (chunk)->leaf->name)

/* The reports. */
pq_inspection_function pq_report_summary, pq_report_meta, pq_report_schema, pq_report_columns,
    pq_report_stats, pq_report_pages, pq_report_footer, pq_report_bloom, pq_report_rows;

#endif
