/* The one way that rows move: scans, text readers, sorts and SQL operators are all streams.
 *
 * A stream's rows are cut into tasks, such as row groups. Each worker claims a task and pulls its
 * batches. The stream's order is that of the tasks as claimed, then of the batches. An operator
 * that works batch by batch passes `claim` to its input; one that needs all its input, such as a
 * sort, drains it in `start`. */
#ifndef PQ_VECTOR_STREAM_H
#define PQ_VECTOR_STREAM_H

#include "base/tasks.h"
#include "pqfmt/stream.h"
#include "vector/vector.h"

typedef struct {
    /* Once, before any claim. May be NULL. */
    pq_status (*start)(pq_stream *stream, pq_error *err);
    /* Gives `worker` the next task, abandoning any rest of its last. One worker calls at a time,
     * so do little here. */
    pq_status (*claim)(pq_stream *stream, int worker, bool *found, pq_error *err);
    /* The next 1 to PQ_BATCH_ROWS rows of the worker's task, or none at its end. They are valid
     * until the worker's next call. Workers call this at once. */
    pq_status (*next)(pq_stream *stream, int worker, pq_batch *batch, pq_error *err);
    /* Frees the stream and its inputs, at any stage. */
    void (*close)(pq_stream *stream);
} pq_stream_ops;

typedef struct {
    pq_bytes key;
    pq_bytes value; /* NULL data if the key has no value. */
} pq_property;

/* The first member of each kind of stream. A function that wraps a stream owns its input from the
 * call on, and closes it if the call fails. */
struct pq_stream {
    const pq_stream_ops *ops;
    pq_context *context;
    const pq_type *schema;
    /* A file's key-value metadata, while the rows are still the file's. */
    const pq_property *properties;
    size_t property_count;
    /* These two hold once started. */
    size_t task_limit;  /* No more tasks than this; SIZE_MAX if unknown. */
    uint64_t row_limit; /* No more rows than this, if only by a file's claim; or UINT64_MAX. */
    bool started;
};

/* Does nothing the second time. */
pq_status pq_stream_start(pq_stream *stream, pq_error *err);

/* The start of a stream that has its input's tasks, and no more than its rows. */
typedef struct {
    pq_stream stream;
    pq_stream *input;
} pq_relay;

/* Such a stream's `start` and `claim`. */
pq_status pq_relay_start(pq_stream *relay, pq_error *err);
pq_status pq_relay_claim(pq_stream *relay, int worker, bool *found, pq_error *err);

typedef struct {
    pq_status (*consume)(void *self, const pq_task *task, const pq_batch *batch, pq_error *err);
    /* After a task's last batch, also if it had none. May be NULL. */
    pq_task_function *finish;
} pq_sink;

/* Starts the stream and feeds all of it to the sink, in parallel. A sink that needs order uses
 * pq_task_await_turn; one that has enough uses pq_task_drop_rest. */
pq_status pq_stream_drain(pq_stream *stream, const pq_sink *sink, void *self, pq_error *err);

/* Runs the stream to its end and drops the rows, for the sake of what it counts on the way. */
pq_status pq_stream_discard(pq_stream *stream, pq_error *err);

#endif
