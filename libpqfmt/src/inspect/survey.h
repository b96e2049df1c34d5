/* Totals over all files' footers, for the summary, `columns` and the advisor. */
#ifndef PQ_INSPECT_SURVEY_H
#define PQ_INSPECT_SURVEY_H

#include "inspect/inspection.h"

/* A leaf of one name and type, in however many files have it. */
typedef struct {
    const char *name;
    const pq_type *type;
    pq_label physical;
    bool is_repeated;
    uint64_t chunks, entries, stored_bytes, uncompressed_bytes;
    uint32_t codecs, encodings; /* A bit for each. */
    uint64_t bloom_chunks, indexed_chunks, dictionary_chunks;
    uint64_t nulls;
    bool has_nulls; /* Every chunk gives its count. */
    pq_value min, max;
    bool has_bounds; /* Every chunk that has values gives both. */
    /* How many of the other row groups a row group's range overlaps, on average: 0 if the column
     * is sorted, and 1 if its bounds skip nothing. Negative with fewer than two row groups. */
    double overlap;

    uint64_t unbounded_chunks;
    pq_buffer mins, maxes; /* Of pq_value, for the chunks that have both. */
} pq_column_survey;

typedef struct {
    uint64_t files, bytes, footer_bytes, rows, row_groups;
    /* What all files agree on; "several" if they differ, and NULL if none says. */
    const char *created_by, *order;
    pq_column_survey *columns;
    size_t column_count;
    pq_buffer file_sizes; /* Of uint64_t. */

    pq_buffer column_memory;
} pq_survey;

/* Free the survey even if this fails. Texts and values live in the inspection's arena. */
pq_status pq_survey_take(pq_inspection *inspection, pq_survey *survey, pq_error *err);
void pq_survey_free(pq_survey *survey);

/* A column of that name, or NULL. The search starts at `guess`. */
const pq_column_survey *pq_survey_find(const pq_survey *survey, const char *name, size_t guess);

#endif
