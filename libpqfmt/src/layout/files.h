/* Dealing row groups into files: each filled to the size target. */
#ifndef PQ_LAYOUT_FILES_H
#define PQ_LAYOUT_FILES_H

#include "layout/parts.h"
#include "layout/staging.h"

typedef struct {
    pq_output *output;         /* The one file, open; or */
    pq_staging *staging;       /* the directory. */
    pq_write_summary *summary; /* Is added to. */
} pq_destination;

/* These drain the rows, and leave the stream open.
 *
 * Rows of one part get a file even if there are none, so that the columns are on record. The
 * destination's one file is finished, but not committed. */
pq_status pq_write_part(pq_write_job *job, pq_stream *rows, const char *directory, int bucket,
                        const pq_destination *destination, pq_error *err);

/* Labelled rows. The parts' files stay open, unless these are the `last` rows, which come part by
 * part. */
pq_status pq_write_parts(pq_write_job *job, pq_stream *rows, pq_parts *parts, bool last,
                         const pq_destination *destination, pq_error *err);

/* The name, for g_free, that a file of one of several writers gets when they are put together. */
char *pq_name_of_piece_file(const pq_staging *staging, size_t piece, const char *name);

/* The bucket that a file's name gives it, or PQ_NO_BUCKET. */
int pq_bucket_of_name(const char *name);

#endif
