#include "native.h"

static const char HANDLE_NAME[] = "pqfmt.handle";

static void free_object(handle_kind kind, void *object)
{
    /* Closing may wait for threads that need the GIL. */
    PyThreadState *thread = PyEval_SaveThread();
    switch (kind) {
    case JOB:
        pq_context_free(((job *)object)->context);
        free(object);
        break;
    case INPUT: pq_input_release(object); break;
    case SESSION: pq_session_free(object); break;
    case QUERY: pq_query_free(object); break;
    case LAYOUT: pq_layout_free(object); break;
    case ASSEMBLY: pq_assembly_close(object); break;
    case RANGES: pq_ranges_free(object); break;
    case STRINGS: free(object); break;
    }
    PyEval_RestoreThread(thread);
}

static void destroy(PyObject *capsule)
{
    handle *self = PyCapsule_GetPointer(capsule, HANDLE_NAME);
    free_object(self->kind, self->object);
    Py_DECREF(self->arguments);
    free(self);
}

PyObject *handle_new(handle_kind kind, void *object, job *owner, PyObject *arguments)
{
    handle *self = malloc(sizeof *self);
    PyObject *capsule = self ? PyCapsule_New(self, HANDLE_NAME, destroy) : NULL;
    if (!capsule) {
        free(self);
        free_object(kind, object);
        return PyErr_NoMemory();
    }
    *self = (handle){kind, object, owner, Py_NewRef(arguments)};
    return capsule;
}

handle *handle_of(PyObject *capsule, handle_kind kind)
{
    if (!PyCapsule_IsValid(capsule, HANDLE_NAME)) return NULL;
    handle *self = PyCapsule_GetPointer(capsule, HANDLE_NAME);
    return self->kind == kind ? self : NULL;
}

int to_handle(PyObject *capsule, handle_kind kind, handle **found)
{
    *found = handle_of(capsule, kind);
    if (!*found) PyErr_SetString(PyExc_TypeError, "a handle of another kind was expected");
    return *found != NULL;
}

int to_job(PyObject *capsule, void *owner)
{
    handle *found;
    if (!to_handle(capsule, JOB, &found)) return 0;
    *(job **)owner = found->job;
    return 1;
}

int to_session(PyObject *capsule, void *session)
{
    return to_handle(capsule, SESSION, session);
}

int to_query(PyObject *capsule, void *query)
{
    return to_handle(capsule, QUERY, query);
}

int to_layout(PyObject *capsule, void *layout)
{
    return to_handle(capsule, LAYOUT, layout);
}

int to_strings(PyObject *capsule, void *strings)
{
    handle *found = NULL;
    if (capsule != Py_None && !to_handle(capsule, STRINGS, &found)) return 0;
    *(const char *const **)strings = found ? found->object : NULL;
    return 1;
}

PyObject *native_strings(PyObject *Py_UNUSED(module), PyObject *texts)
{
    Py_ssize_t count = PyTuple_Size(texts);
    if (count < 0) return NULL;
    char **strings = calloc((size_t)count + 1, sizeof *strings);
    if (!strings) return PyErr_NoMemory();
    for (Py_ssize_t i = 0; i < count; i++) {
        if (PyBytes_AsStringAndSize(PyTuple_GetItem(texts, i), &strings[i], NULL) == 0) continue;
        free(strings);
        return NULL;
    }
    return handle_new(STRINGS, strings, NULL, texts);
}
