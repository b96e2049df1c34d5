/* A query's Arrow stream is wrapped, because a consumer may hold the GIL while it waits for threads
 * that need it, and because Ctrl-C must reach the query. */
#include "native.h"

#include <errno.h>

static const char STREAM_NAME[] = "arrow_array_stream";

typedef struct {
    struct ArrowArrayStream inner;
    job *job;
    PyObject *query;
    bool was_cancelled;
} exported;

int to_arrow_stream(PyObject *capsule, void *stream)
{
    *(void **)stream = capsule == Py_None ? NULL : PyCapsule_GetPointer(capsule, STREAM_NAME);
    return capsule == Py_None || *(void **)stream;
}

static int get_schema(struct ArrowArrayStream *stream, struct ArrowSchema *schema)
{
    exported *self = stream->private_data;
    return self->inner.get_schema(&self->inner, schema);
}

static int get_next(struct ArrowArrayStream *stream, struct ArrowArray *array)
{
    exported *self = stream->private_data;
    library_call call;
    PyGILState_STATE state = PyGILState_Ensure();
    call_begin(&call, self->job);
    int code = self->inner.get_next(&self->inner, array);
    call_end(&call);
    self->was_cancelled = code == ECANCELED;
    PyGILState_Release(state);
    return code;
}

static const char *get_last_error(struct ArrowArrayStream *stream)
{
    exported *self = stream->private_data;
    return self->inner.get_last_error(&self->inner);
}

/* A consumer turns a cancelled get_next into an exception of its own, and Python would act on the
 * signal only some time later. If that exception is what ends the stream, the signal's replaces it.
 */
static void raise_interrupt(void)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (!type || PyErr_CheckSignals() == 0) {
        PyErr_Restore(type, value, traceback);
        return;
    }
    Py_DECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
}

static void release(struct ArrowArrayStream *stream)
{
    exported *self = stream->private_data;
    stream->release = NULL;
    /* An exiting interpreter halts threads that ask for the GIL, so they cannot be waited for. */
    if (!Py_IsInitialized()) return;
    library_call call;
    PyGILState_STATE state = PyGILState_Ensure();
    call_begin(&call, self->job);
    self->inner.release(&self->inner);
    call_end(&call);
    Py_DECREF(self->query);
    if (self->was_cancelled) raise_interrupt();
    PyGILState_Release(state);
    free(self);
}

static void destroy(PyObject *capsule)
{
    struct ArrowArrayStream *stream = PyCapsule_GetPointer(capsule, STREAM_NAME);
    if (stream->release) stream->release(stream);
    free(stream);
}

static bool fill(struct ArrowArrayStream *stream, PyObject *capsule, const handle *query,
                 const pq_arrow_options *options)
{
    exported *self = calloc(1, sizeof *self);
    if (!self) return PyErr_NoMemory();
    library_call call;
    pq_stream *rows;
    call_begin(&call, query->job);
    pq_status status = pq_query_rows(query->object, &rows, &call.err);
    if (status == PQ_OK) status = pq_stream_to_arrow(rows, options, &self->inner, &call.err);
    if (!call_succeeded(&call, status)) {
        free(self);
        return false;
    }
    self->job = query->job;
    self->query = Py_NewRef(capsule);
    *stream = (struct ArrowArrayStream){get_schema, get_next, get_last_error, release, self};
    return true;
}

PyObject *native_export(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *query;
    pq_arrow_options options = {0};
    if (!PyArg_ParseTuple(arguments, "O&p", to_query, &query, &options.string_views)) return NULL;
    struct ArrowArrayStream *stream = calloc(1, sizeof *stream);
    PyObject *capsule = stream ? PyCapsule_New(stream, STREAM_NAME, destroy) : NULL;
    if (!capsule) {
        free(stream);
        return PyErr_NoMemory();
    }
    if (!fill(stream, PyTuple_GetItem(arguments, 0), query, &options)) Py_CLEAR(capsule);
    return capsule;
}
