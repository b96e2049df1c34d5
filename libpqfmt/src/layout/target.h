/* The path that a write goes to: a file or a directory, and what the mode lets it do there. */
#ifndef PQ_LAYOUT_TARGET_H
#define PQ_LAYOUT_TARGET_H

#include "dataset/dataset.h"
#include "layout/parts.h"
#include "layout/staging.h"

typedef struct {
    pq_layout layout;    /* The caller's, with what it takes from a dataset that it adds to. */
    pq_staging *staging; /* NULL for a single file. */
    const char *name;
    pq_tree old;          /* What a directory holds. */
    pq_dataset *existing; /* The files that the new ones join, once they are needed. */
} pq_target;

bool pq_target_is_directory(const char *path, const pq_layout *layout);

/* Refuses what the mode does not allow, and locks a directory. `layout` may be NULL. Close the
 * target even if this fails. */
pq_status pq_target_open(pq_target *target, pq_context *context, const char *path,
                         const pq_layout *layout, bool is_directory, pq_error *err);

/* The same checks, and nothing on disk is touched. The target cannot be written. */
pq_status pq_target_look(pq_target *target, pq_context *context, const char *path,
                         const pq_layout *layout, pq_error *err);

void pq_target_close(pq_target *target);

/* Publishes a directory. `parts` may be NULL unless their partitions are to be replaced. */
pq_status pq_target_commit(pq_target *target, const pq_parts *parts, pq_error *err);

/* Whether it is another system's copy of the footers, which any change makes false. */
bool pq_entry_is_summary(const pq_entry *entry);

#endif
