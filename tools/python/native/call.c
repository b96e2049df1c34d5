#include "native.h"

#include <sched.h>
#include <signal.h>

/* Python acts on a signal only between bytecodes. So while the library runs, a handler in front of
 * Python's cancels the running jobs. Only the handler touches these without the GIL. */
enum { SLOT_COUNT = 64, NO_SLOT = -1 };
static _Atomic(job *) running[SLOT_COUNT];
static atomic_int active_handlers;
static int running_count;
static struct sigaction next_action;

static void on_interrupt(int number)
{
    active_handlers++;
    next_action.sa_handler(number);
    for (int i = 0; i < SLOT_COUNT; i++) {
        job *owner = running[i];
        if (!owner) continue;
        pq_context_cancel(owner->context);
        owner->is_interrupted = true;
    }
    active_handlers--;
}

static void set_handler(bool is_wanted)
{
    struct sigaction action;
    sigaction(SIGINT, NULL, &action);
    if (is_wanted == (action.sa_handler == on_interrupt)) return;
    if (!is_wanted) {
        sigaction(SIGINT, &next_action, NULL);
    } else if (action.sa_handler != SIG_DFL && action.sa_handler != SIG_IGN &&
               !(action.sa_flags & SA_SIGINFO)) {
        next_action = action;
        action.sa_handler = on_interrupt;
        sigaction(SIGINT, &action, NULL);
    }
}

void call_begin(library_call *call, job *owner)
{
    call->slot = NO_SLOT;
    if (owner->stops_on_interrupt && running_count < SLOT_COUNT) {
        for (call->slot = 0; running[call->slot];) call->slot++;
        running[call->slot] = owner;
        if (!running_count++) set_handler(true);
    }
    call->thread = PyEval_SaveThread();
}

void call_end(library_call *call)
{
    PyEval_RestoreThread(call->thread);
    if (call->slot == NO_SLOT) return;
    /* Python code under the call, such as a stream's generator, may take the KeyboardInterrupt and
     * report it as some other failure. */
    while (active_handlers) sched_yield();
    if (running[call->slot]->is_interrupted) call->err.code = PQ_CANCELLED;
    running[call->slot] = NULL;
    if (!--running_count) set_handler(false);
    while (active_handlers) sched_yield(); /* One on another thread may still hold the job. */
}

PyObject *native_is_interrupted(PyObject *Py_UNUSED(module), PyObject *capsule)
{
    job *owner;
    return to_job(capsule, &owner) ? PyBool_FromLong(owner->is_interrupted) : NULL;
}

PyObject *raise_error(const pq_error *err)
{
    PyObject *errors = PyImport_ImportModule("pqfmt.errors");
    PyObject *error =
        errors ? PyObject_CallMethod(errors, "from_status", "iy", err->code, err->message) : NULL;
    if (error) PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
    Py_XDECREF(errors);
    return NULL;
}

bool call_succeeded(library_call *call, pq_status status)
{
    call_end(call);
    if (status != PQ_OK && PyErr_CheckSignals() == 0) raise_error(&call->err);
    return status == PQ_OK;
}

/* Takes what a callback returned. If that is NULL, moves its exception into `err`. */
static pq_status status_of(PyObject *result, pq_error *err)
{
    Py_XDECREF(result);
    if (result) return PQ_OK;
    err->code = PyErr_ExceptionMatches(PyExc_KeyboardInterrupt) ? PQ_CANCELLED : PQ_IO;
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    PyObject *text = PyObject_Str(value);
    const char *message = text ? PyUnicode_AsUTF8AndSize(text, NULL) : NULL;
    snprintf(err->message, sizeof err->message, "%s", message ? message : "a callback failed");
    PyErr_Clear();
    Py_XDECREF(text);
    Py_XDECREF(type);
    Py_XDECREF(value);
    Py_XDECREF(traceback);
    return err->code;
}

void add_note(void *notes, const char *message)
{
    PyGILState_STATE state = PyGILState_Ensure();
    status_of(PyObject_CallMethod(notes, "append", "y", message), &(pq_error){0});
    PyGILState_Release(state);
}

pq_status write_text(void *user, const void *text, size_t size, pq_error *err)
{
    PyGILState_STATE state = PyGILState_Ensure();
    pq_status status = status_of(PyObject_CallFunction(user, "y#", text, (Py_ssize_t)size), err);
    PyGILState_Release(state);
    return status;
}

static PyObject *list_requests(const pq_read_request *requests, size_t count)
{
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (size_t i = 0; list && i < count; i++) {
        PyObject *view =
            PyMemoryView_FromMemory(requests[i].into, (Py_ssize_t)requests[i].size, PyBUF_WRITE);
        PyObject *request = Py_BuildValue("KN", (unsigned long long)requests[i].offset, view);
        if (request)
            PyList_SetItem(list, (Py_ssize_t)i, request);
        else
            Py_CLEAR(list);
    }
    return list;
}

static pq_status read_remote(void *reader, const pq_read_request *requests, size_t count,
                             pq_error *err)
{
    PyGILState_STATE state = PyGILState_Ensure();
    pq_status status =
        status_of(PyObject_CallFunction(reader, "(N)", list_requests(requests, count)), err);
    PyGILState_Release(state);
    return status;
}

static void close_remote(void *reader)
{
    PyGILState_STATE state = PyGILState_Ensure();
    Py_DECREF((PyObject *)reader);
    PyGILState_Release(state);
}

pq_status open_remote(job *owner, PyObject *opener, const char *path, uint64_t size,
                      pq_source **source, pq_error *err)
{
    static const pq_source_callbacks callbacks = {read_remote, close_remote, .is_remote = true};
    PyGILState_STATE state = PyGILState_Ensure();
    PyObject *reader = PyObject_CallFunction(opener, "sK", path, (unsigned long long)size);
    pq_status status = reader ? pq_source_open_callbacks(owner->context, path, size, &callbacks,
                                                         reader, source, err)
                              : status_of(NULL, err);
    if (status != PQ_OK) Py_XDECREF(reader);
    PyGILState_Release(state);
    return status;
}
