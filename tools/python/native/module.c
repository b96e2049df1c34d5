#include "native.h"

/* Each job has a context of its own, so that it can be cancelled alone. This one outlives them. */
static pq_context *batch_keeper;

static PyObject *native_job(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    job draft = {0};
    pq_context_options options = {0};
    unsigned long long memory_limit;
    if (!PyArg_ParseTuple(arguments, "iKypO!", &options.threads, &memory_limit, &options.temp_dir,
                          &draft.stops_on_interrupt, &PyList_Type, &draft.notes))
        return NULL;
    options.memory_limit = memory_limit;
    if (!*options.temp_dir) options.temp_dir = NULL;
    pq_error err;
    if (!batch_keeper && pq_context_new(NULL, &batch_keeper, &err) != PQ_OK)
        return raise_error(&err);
    if (!memory_limit) options.batch_keeper = batch_keeper;
    if (pq_context_new(&options, &draft.context, &err) != PQ_OK) return raise_error(&err);
    job *made = malloc(sizeof *made);
    if (!made) {
        pq_context_free(draft.context);
        return PyErr_NoMemory();
    }
    *made = draft;
    return handle_new(JOB, made, made, arguments);
}

static PyMethodDef FUNCTIONS[] = {{"job", native_job, METH_VARARGS, NULL},
                                  {"is_interrupted", native_is_interrupted, METH_O, NULL},
                                  {"strings", native_strings, METH_O, NULL},
                                  {"input", native_input, METH_VARARGS, NULL},
                                  {"manifest", native_manifest, METH_VARARGS, NULL},
                                  {"session", native_session, METH_VARARGS, NULL},
                                  {"prepare", native_prepare, METH_VARARGS, NULL},
                                  {"scan", native_scan, METH_VARARGS, NULL},
                                  {"export", native_export, METH_VARARGS, NULL},
                                  {"print", native_print, METH_VARARGS, NULL},
                                  {"profile", native_profile, METH_VARARGS, NULL},
                                  {"explanation", native_explanation, METH_O, NULL},
                                  {"assembly", native_assembly, METH_VARARGS, NULL},
                                  {"commit", native_commit, METH_VARARGS, NULL},
                                  {"ranges", native_ranges, METH_VARARGS, NULL},
                                  {"find_ranges", native_find_ranges, METH_VARARGS, NULL},
                                  {"list_files", native_list_files, METH_O, NULL},
                                  {"layout", native_layout, METH_VARARGS, NULL},
                                  {"write", native_write, METH_VARARGS, NULL},
                                  {"inspect", native_inspect, METH_VARARGS, NULL},
                                  {0}};

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "pqfmt._native", .m_size = -1,
                                     .m_methods = FUNCTIONS};
    PyObject *module = PyModule_Create(&definition);
    if (module && PyModule_AddStringConstant(module, "version", pq_version()) < 0) Py_CLEAR(module);
    return module;
}
