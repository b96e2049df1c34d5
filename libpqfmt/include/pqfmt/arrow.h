/* Streams to and from the Arrow C stream interface, which pyarrow, Polars, DuckDB and others speak.
 * docs/c-api.md lists how the types correspond. */
#ifndef PQFMT_ARROW_H
#define PQFMT_ARROW_H

#include "pqfmt/stream.h"

/* The structs and guards are fixed by Arrow's ABI, so another library's copy may come first. */
#ifndef ARROW_C_DATA_INTERFACE
#define ARROW_C_DATA_INTERFACE

#define ARROW_FLAG_DICTIONARY_ORDERED 1
#define ARROW_FLAG_NULLABLE 2
#define ARROW_FLAG_MAP_KEYS_SORTED 4

struct ArrowSchema {
    const char *format;
    const char *name;
    const char *metadata;
    int64_t flags;
    int64_t n_children;
    struct ArrowSchema **children;
    struct ArrowSchema *dictionary;
    void (*release)(struct ArrowSchema *);
    void *private_data;
};

struct ArrowArray {
    int64_t length;
    int64_t null_count;
    int64_t offset;
    int64_t n_buffers;
    int64_t n_children;
    const void **buffers;
    struct ArrowArray **children;
    struct ArrowArray *dictionary;
    void (*release)(struct ArrowArray *);
    void *private_data;
};
#endif

#ifndef ARROW_C_STREAM_INTERFACE
#define ARROW_C_STREAM_INTERFACE

struct ArrowArrayStream {
    int (*get_schema)(struct ArrowArrayStream *, struct ArrowSchema *out);
    int (*get_next)(struct ArrowArrayStream *, struct ArrowArray *out);
    const char *(*get_last_error)(struct ArrowArrayStream *);
    void (*release)(struct ArrowArrayStream *);
    void *private_data;
};
#endif

/* Zero in any field asks for the default. */
typedef struct {
    /* Strings and binary as Arrow's views rather than as offsets. Faster where values repeat. */
    int string_views;
} pq_arrow_options;

/* Takes the stream, even on failure. From the first get_next on, the context's threads produce
 * record batches, in order, a few ahead of the caller. Batches are the caller's: they do not count
 * against the memory limit, and may outlive the stream and the context. `options` may be NULL. */
PQ_API pq_status pq_stream_to_arrow(pq_stream *stream, const pq_arrow_options *options,
                                    struct ArrowArrayStream *arrow, pq_error *err);

/* Takes `arrow` and marks it released, even on failure. Its callbacks are called by one thread at a
 * time, though not always the same one. */
PQ_API pq_status pq_stream_from_arrow(pq_context *context, struct ArrowArrayStream *arrow,
                                      pq_stream **stream, pq_error *err);

#endif
