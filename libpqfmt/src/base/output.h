/* Where a file's bytes go. A file appears whole and flushed to disk, or not at all.
 *
 * One thread at a time may use an output. Messages name it. */
#ifndef PQ_BASE_OUTPUT_H
#define PQ_BASE_OUTPUT_H

#include "base/buffer.h"

typedef struct pq_output pq_output;

/* PQ_USAGE if `path` is a directory or, without `overwrite`, a file that exists. */
pq_status pq_output_check(const char *path, bool overwrite, pq_error *err);

/* Checks as above, then writes to a hidden draft beside `path`, which a commit renames. The draft
 * is locked, so a second writer is refused and a dead one's draft is replaced. "-" (standard
 * output), a pipe or a device is written directly. */
pq_status pq_output_create(pq_context *context, const char *path, bool overwrite,
                           pq_output **output, pq_error *err);

/* A new file at `path` itself, for a caller that flushes and publishes a whole directory. It holds
 * no descriptor between calls, so any number may be open. */
pq_status pq_output_create_staged(pq_context *context, const char *path, pq_output **output,
                                  pq_error *err);

/* Locks a file that was opened at `path`, or refuses because another process is writing `name`.
 * `held` is false if the last holder has removed the file meanwhile: open it again. */
pq_status pq_output_lock(int fd, const char *path, const char *name, bool *held, pq_error *err);

/* Hands the bytes, in order, to `write`. */
typedef pq_status pq_output_function(void *user, pq_bytes bytes, pq_error *err);
pq_status pq_output_create_callback(pq_context *context, const char *name,
                                    pq_output_function *write, void *user, pq_output **output,
                                    pq_error *err);

/* Appends the parts. Nothing is buffered, so pass much at once. */
pq_status pq_output_write(pq_output *output, const pq_bytes *parts, size_t count, pq_error *err);

uint64_t pq_output_size(const pq_output *output);
const char *pq_output_name(const pq_output *output);

/* Where the bytes can be read back before the commit, or NULL if they cannot. */
const char *pq_output_draft(const pq_output *output);

pq_status pq_output_commit(pq_output *output, pq_error *err);

/* Removes the file unless it was committed. NULL is fine. */
void pq_output_close(pq_output *output);

#endif
