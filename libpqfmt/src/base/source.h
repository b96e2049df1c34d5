#ifndef PQ_BASE_SOURCE_H
#define PQ_BASE_SOURCE_H

#include "base/buffer.h"
#include "pqfmt/source.h"

/* Reads the descriptor to its end, and leaves it open. */
pq_status pq_source_open_pipe(pq_context *context, const char *name, int descriptor,
                              pq_source **source, pq_error *err);

pq_source *pq_source_retain(pq_source *source);
pq_context *pq_source_context(const pq_source *source);
bool pq_source_is_remote(const pq_source *source);

/* Offsets and sizes may come straight from a file: a range outside the source is PQ_BAD_DATA.
 * Messages do not name the source; the caller adds the place. */
pq_status pq_source_check_range(const pq_source *source, uint64_t offset, uint64_t size,
                                pq_error *err);
pq_status pq_source_read(pq_source *source, uint64_t offset, size_t size, void *into,
                         pq_error *err);
pq_status pq_source_read_ranges(pq_source *source, const pq_read_request *requests, size_t count,
                                pq_error *err);

/* Replaces the buffer's contents. The range is checked before anything is allocated. */
pq_status pq_source_read_buffer(pq_source *source, uint64_t offset, uint64_t size, pq_buffer *into,
                                pq_error *err);

/* pq_source_open_path for a file whose rows will not be read, so it stays out of the read log. */
pq_status pq_source_peek_path(pq_context *context, const char *path, pq_source **source,
                              pq_error *err);

#endif
