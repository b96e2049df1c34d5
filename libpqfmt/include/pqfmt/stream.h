/* A stream is a table's rows, yet to be read. Files and queries make streams; the writer and the
 * printer consume them, in parallel. A stream can be consumed once.
 *
 * Threads: one thread at a time may use a stream. */
#ifndef PQFMT_STREAM_H
#define PQFMT_STREAM_H

#include "pqfmt/context.h"

typedef struct pq_stream pq_stream;

PQ_API size_t pq_stream_column_count(const pq_stream *stream);
PQ_API const char *pq_stream_column_name(const pq_stream *stream, size_t column);

/* NULL is fine. */
PQ_API void pq_stream_close(pq_stream *stream);

#endif
