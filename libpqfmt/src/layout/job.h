/* A layout, checked against the columns that are to be written. */
#ifndef PQ_LAYOUT_JOB_H
#define PQ_LAYOUT_JOB_H

#include "format/properties.h"
#include "layout/layout.h"
#include "vector/order.h"

typedef struct {
    pq_context *context;
    const pq_layout *layout;
    const pq_type *input;

    pq_type stored;        /* The columns in the files, which the keys below number. */
    pq_type split;         /* Those, then the partition keys. */
    pq_type labelled;      /* Those, then an INT64 that names the row's part. */
    size_t *input_columns; /* Where each of the split columns is in the input. */

    pq_field *partition_fields; /* Named as in the directories. */
    size_t partition_count;
    pq_sort_key bucket_key; /* If the layout has buckets. */
    pq_ordering ordering;   /* What is left to do to the rows. A curve has at least two keys. */
    pq_sort_key *order_keys;
    size_t order_count;
    pq_sort_key curve_key; /* The place on the curve, after the last column. */

    pq_write_plan plan;
    pq_arena arena;
} pq_write_job;

/* Borrows the layout, and nothing of the stream. Free the job even if this fails. A zeroed job may
 * be freed too. */
pq_status pq_write_job_init(pq_write_job *job, const pq_layout *layout, const pq_stream *rows,
                            pq_error *err);
void pq_write_job_free(pq_write_job *job);

/* Adds a property to the files' footers. Its key is given in two pieces. All is copied. */
pq_status pq_write_job_note(pq_write_job *job, const char *key, const char *key_end, pq_bytes value,
                            pq_error *err);

/* After the last file. */
void pq_write_job_warn(const pq_write_job *job);

static inline bool pq_write_job_has_parts(const pq_write_job *job)
{
    return job->partition_count || job->layout->buckets;
}

#endif
