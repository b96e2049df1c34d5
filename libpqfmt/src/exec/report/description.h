/* What there is to say about each node of a physical plan, ready for any layout. */
#ifndef PQ_EXEC_REPORT_DESCRIPTION_H
#define PQ_EXEC_REPORT_DESCRIPTION_H

#include "exec/report/report.h"
#include "inspect/report.h"

enum { PQ_MAX_NOTES = 10 };

typedef struct {
    const char *label, *value;
} pq_note;

typedef struct {
    pq_note items[PQ_MAX_NOTES];
    size_t count;
} pq_notes;

typedef struct pq_description {
    const pq_step *node;
    size_t number; /* From 1, inputs first. */
    const char *name, *arguments;
    pq_notes notes;
    struct pq_description *inputs;
    size_t input_count;
    /* The rest is set only after a run. */
    const char *figures; /* Rows, time and memory, in a line. */
    pq_notes findings;
    double estimated_rows;
    uint64_t nanoseconds;
    pq_scan_profile scan;
} pq_description;

typedef enum { PQ_BRIEF, PQ_DETAILED, PQ_AS_RUN } pq_detail;

/* The tree lives in the plan's arena. `scratch` is left as it was. */
pq_status pq_describe_plan(pq_physical_plan *physical, pq_detail detail, pq_buffer *scratch,
                           pq_description *root, pq_error *err);

/* Text is written to the end of `text`, and then cut off it as a string or a note. */
typedef struct {
    pq_physical_plan *physical;
    bool is_detailed, has_run;
    pq_buffer *text;
    size_t start, next_number;
    pq_error *err;
} pq_describer;

#define PQ_SAY(describer, ...)                                                                     \
    PQ_TRY(pq_buffer_printf((describer)->text, (describer)->err, __VA_ARGS__))

pq_status pq_cut_text(pq_describer *self, const char **text);
pq_status pq_cut_note(pq_describer *self, pq_notes *notes, const char *label);

/* The figures and findings of a node that has run. */
pq_status pq_describe_outcome(pq_describer *self, pq_description *description);

/* What was read of a table by a scan, or with no scan if `node` is NULL. */
pq_status pq_profile_table(const pq_catalog_table *table, const pq_step *node,
                           pq_scan_profile *profile, pq_error *err);

/* "bitmap", "range" and so on, or NULL if no filter was made. */
const char *pq_runtime_filter_kind(const pq_runtime_filter *link);

/* Why a join that has run handed no filter on; NULL if it did. */
const char *pq_no_filter_reason(const pq_step *join);

#endif
