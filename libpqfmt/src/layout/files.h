/* Dealing row groups into files: one at a time, each filled to the size target. */
#ifndef PQ_LAYOUT_FILES_H
#define PQ_LAYOUT_FILES_H

#include "layout/partition.h"
#include "layout/staging.h"

typedef struct {
    pq_output *output;         /* The one file, open; or */
    pq_staging *staging;       /* the directory. */
    pq_write_summary *summary; /* Is added to. */
} pq_destination;

/* Drains the rows, which are arranged, and leaves the stream open. For a job with parts, the
 * stream's last column picks among `parts`. Otherwise there is one, and it gets a file even without
 * rows, so that the columns are on record. The one file is finished, but not committed. */
pq_status pq_write_files(pq_write_job *job, pq_stream *rows, const pq_part *parts,
                         const pq_destination *destination, pq_error *err);

/* The bucket that a file's name gives it, or PQ_NO_BUCKET. */
int pq_bucket_of_name(const char *name);

#endif
