/* One file of a dataset. A dataset may have more files than the process has descriptors, and more
 * footers than it has memory, so a member lets go of both between uses and gets them back on
 * demand. Any number of threads may use one. */
#ifndef PQ_DATASET_MEMBER_H
#define PQ_DATASET_MEMBER_H

#include <stdatomic.h>

#include "base/read_log.h"
#include "format/file.h"
#include "pqfmt/manifest.h"

/* What a dataset's members share. */
typedef struct {
    pq_context *context;
    pq_manifest manifest; /* For its callbacks, if it has any, and `names_decide`. */
    const pq_type *stored_names;
    bool needs_field_ids, keeps_descriptors;
    _Atomic uint64_t footer_bytes_read, footer_bytes_kept;
} pq_member_pool;

typedef struct {
    pq_member_pool *pool;
    const char *path;
    uint64_t listed_size;
    uint64_t share, shares; /* See pq_manifest. No shares is the whole file. */
    /* The counts hold once it has been borrowed. It is loaded once its schema is accepted too. */
    uint64_t rows;
    size_t row_groups;
    bool is_remote;
    atomic_bool is_loaded;
    atomic_bool has_own_schema; /* Rather than the dataset's first columns. */

    pthread_mutex_t lock; /* Recursive: reading the footer opens the descriptor. */
    size_t borrowers;
    pq_file *file;               /* Reads through `opened`. */
    _Atomic(pq_source *) opened; /* NULL while there is no descriptor. */
    pq_file_version version;
    bool is_known, can_reopen, keeps_footer;
} pq_member;

/* `source` is NULL, or is read in place of the path. */
void pq_member_init(pq_member *member, pq_member_pool *pool, const char *path, uint64_t size,
                    pq_source *source);
void pq_member_free(pq_member *member);

pq_status pq_member_open_source(pq_member *member, pq_source **source, pq_error *err);
pq_status pq_member_borrow(pq_member *member, const pq_file **file, pq_error *err);
void pq_member_return(pq_member *member);

#endif
