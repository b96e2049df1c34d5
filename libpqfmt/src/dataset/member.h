/* One file of a dataset. A dataset may have more files than the process has descriptors, and more
 * footers than it has memory, so a member lets go of both between uses and gets them back on
 * demand. Any number of threads may use one. */
#ifndef PQ_DATASET_MEMBER_H
#define PQ_DATASET_MEMBER_H

#include "base/read_log.h"
#include "format/file.h"

/* What a dataset's members share. */
typedef struct {
    pq_context *context;
    bool keeps_descriptors;
    _Atomic uint64_t footer_bytes_read, footer_bytes_kept;
} pq_member_pool;

typedef struct {
    pq_member_pool *pool;
    const char *path;
    /* These hold once it has been borrowed. */
    uint64_t rows, bytes;
    size_t row_groups;

    pthread_mutex_t lock; /* Recursive: reading the footer opens the descriptor. */
    size_t borrowers;
    pq_file *file;     /* Reads through `opened`. */
    pq_source *opened; /* NULL while there is no descriptor. */
    pq_file_version version;
    bool is_known, can_reopen, keeps_footer;
} pq_member;

/* `source` is NULL, or is read in place of the path. */
void pq_member_init(pq_member *member, pq_member_pool *pool, const char *path, pq_source *source);
void pq_member_free(pq_member *member);

pq_status pq_member_borrow(pq_member *member, const pq_file **file, pq_error *err);
void pq_member_return(pq_member *member);

#endif
