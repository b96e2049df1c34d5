/* Exchanging two directories in one step, without losing what others put in the old one.
 *
 * A file may be added to the old directory after its contents were last looked at. So a journal
 * first lists the files that are accounted for. Once the directories have changed places, any other
 * file is moved across: at once or, after a crash, by the next run. */
#ifndef PQ_LAYOUT_SWAP_H
#define PQ_LAYOUT_SWAP_H

#include "layout/tree.h"

/* In a work directory, the one that changes places. */
#define PQ_SWAP_NAME "/swap"

/* `live` is a path from the directory that `work` is in, such as "/events/day=1". `known` holds a
 * pq_file_version for each of its files that was either linked into the new directory or is meant
 * to go. */
pq_status pq_swap(const char *work, const char *live, pq_bytes known, pq_error *err);

/* Moves across what a swap that took place left unaccounted for, and drops the journal. The rest of
 * the work directory may then be deleted. */
pq_status pq_swap_settle(const char *work, pq_arena *arena, pq_error *err);

/* Flushes a file or a directory's entries to disk. */
pq_status pq_flush_path(const char *path, pq_error *err);

#endif
