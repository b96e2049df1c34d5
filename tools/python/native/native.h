/* pqfmt._native: the C API for the Python package. pqfmt/_native.pyi describes each function. */
#ifndef PQFMT_NATIVE_H
#define PQFMT_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "pqfmt/pqfmt.h"

/* A context, with what Python adds to it. */
typedef struct {
    pq_context *context;
    int stops_on_interrupt;
    atomic_bool is_interrupted;
    PyObject *notes; /* A list that takes the library's warnings. */
} job;

/* handle.c: the library's objects, held by capsules. */

typedef enum { JOB, INPUT, SESSION, QUERY, LAYOUT, STRINGS, ASSEMBLY, RANGES } handle_kind;

typedef struct {
    handle_kind kind;
    void *object;
    job *job;
    PyObject *arguments; /* Of the call that made it. They hold all that it borrows. */
} handle;

/* Frees the object on failure. */
PyObject *handle_new(handle_kind kind, void *object, job *owner, PyObject *arguments);
/* NULL, without an exception, for anything but a handle of that kind. */
handle *handle_of(PyObject *capsule, handle_kind kind);

/* The same, but anything else raises TypeError and gives 0. */
int to_handle(PyObject *capsule, handle_kind kind, handle **found);

/* Converters for PyArg_ParseTuple's "O&". */
int to_job(PyObject *capsule, void *owner);       /* job * */
int to_session(PyObject *capsule, void *session); /* handle * */
int to_query(PyObject *capsule, void *query);     /* handle * */
int to_layout(PyObject *capsule, void *layout);   /* handle * */
int to_strings(PyObject *capsule, void *strings); /* const char *const *; None is NULL. */
PyObject *native_strings(PyObject *module, PyObject *texts);

/* call.c: calls into the library, and back. */

typedef struct {
    PyThreadState *thread;
    int slot;
    pq_error err;
} library_call;

/* Between these two the GIL is released, and Ctrl-C cancels the job. */
void call_begin(library_call *call, job *owner);
void call_end(library_call *call);
/* As call_end. If the status is a failure, raises it and returns false. */
bool call_succeeded(library_call *call, pq_status status);
PyObject *raise_error(const pq_error *err);
PyObject *native_is_interrupted(PyObject *module, PyObject *capsule);

/* These take the GIL themselves, on any thread. */
void add_note(void *notes, const char *message);
pq_print_function write_text; /* To a callable that takes bytes. */
/* `opener(path, size)` gives a callable that fills a list of (offset, memoryview). */
pq_status open_remote(job *owner, PyObject *opener, const char *path, uint64_t size,
                      pq_source **source, pq_error *err);

/* arrow.c: Arrow's PyCapsule protocol. */

/* A converter to struct ArrowArrayStream *, which stays the capsule's; None is NULL. */
int to_arrow_stream(PyObject *capsule, void *stream);
PyObject *native_export(PyObject *module, PyObject *arguments);

/* tables.c */
PyObject *native_input(PyObject *module, PyObject *arguments);
PyObject *native_manifest(PyObject *module, PyObject *arguments);
PyObject *native_session(PyObject *module, PyObject *arguments);
PyObject *native_prepare(PyObject *module, PyObject *arguments);
PyObject *native_scan(PyObject *module, PyObject *arguments);
PyObject *native_print(PyObject *module, PyObject *arguments);
PyObject *native_profile(PyObject *module, PyObject *arguments);
PyObject *native_explanation(PyObject *module, PyObject *query);

/* distribute.c */
PyObject *native_assembly(PyObject *module, PyObject *arguments);
PyObject *native_commit(PyObject *module, PyObject *arguments);
PyObject *native_ranges(PyObject *module, PyObject *arguments);
PyObject *native_find_ranges(PyObject *module, PyObject *arguments);
PyObject *native_list_files(PyObject *module, PyObject *input);

/* inspect.c */
PyObject *native_inspect(PyObject *module, PyObject *arguments);

/* write.c */
PyObject *native_layout(PyObject *module, PyObject *arguments);
PyObject *native_write(PyObject *module, PyObject *arguments);

#endif
