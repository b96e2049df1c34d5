/* Changing a directory so that readers see all of the change or none.
 *
 * New files are written in a hidden work directory beside the dataset, which also holds the lock.
 * A commit finds the smallest part of the dataset that takes in every change. If that part is new,
 * one rename adds it. Otherwise the files that stay are hard-linked among the new ones, and the two
 * directories are exchanged (swap.h). */
#ifndef PQ_LAYOUT_STAGING_H
#define PQ_LAYOUT_STAGING_H

#include "base/output.h"
#include "layout/tree.h"

/* In the work directory, where other processes may write files that are then staged. */
#define PQ_PIECES_NAME "/pieces"

typedef struct pq_staging {
    pq_context *context;
    char *name; /* As the caller spelled it. */
    char *live; /* Resolved. It need not exist. */
    char *work, *staged;
    int lock;          /* -1 once unlocked. */
    pq_tree old;       /* What `live` held when it was locked. */
    int64_t opened_at; /* Microseconds since 1970. */
    pq_arena arena;
} pq_staging;

/* Locks the directory, or refuses if another writer has, and clears up after a dead one. */
pq_status pq_staging_open(pq_context *context, const char *path, pq_staging **staging,
                          pq_error *err);

/* Both drop what was not committed. Closing NULL is fine. */
void pq_staging_unlock(pq_staging *staging);
void pq_staging_close(pq_staging *staging);

/* A new file, at a path such as "/day=1/part.parquet". Commit the output before the staging. */
pq_status pq_staging_create(pq_staging *staging, const char *path, pq_output **output,
                            pq_error *err);

/* Drops the new files, to start again. */
pq_status pq_staging_reset(pq_staging *staging, pq_error *err);

typedef struct {
    /* Whether an entry is to go. It is asked only about those that are as they were when the
     * directory was locked, or that were read since. A directory goes only if it is left empty. */
    bool (*removes)(void *self, const pq_entry *entry);
    /* Called after that, before anything changes, and may still refuse. Either may be NULL. */
    pq_status (*confirm)(void *self, pq_error *err);
    void *self;
} pq_removal;

/* Publishes the new files and removes old ones, then lets go of the lock. */
pq_status pq_staging_commit(pq_staging *staging, const pq_removal *removal, pq_error *err);

#endif
