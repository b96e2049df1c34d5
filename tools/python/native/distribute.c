/* What Spark's driver and tasks need to share a write or a scan. */
#include "native.h"

/* Takes the item, which may be NULL. */
static bool append(PyObject *list, PyObject *item)
{
    bool appended = item && PyList_Append(list, item) == 0;
    Py_XDECREF(item);
    return appended;
}

static PyObject *describe(PyObject *capsule, const pq_assembly *assembly, size_t column_count)
{
    PyObject *partitions = PyList_New(0), *keys = PyList_New(0);
    bool ok = capsule && partitions && keys;
    for (size_t i = 0; ok && pq_assembly_partition_key(assembly, i); i++)
        ok = append(partitions, PyUnicode_FromString(pq_assembly_partition_key(assembly, i)));
    for (size_t i = 0; ok && i < column_count; i++)
        ok = !pq_assembly_is_key(assembly, i) || append(keys, PyLong_FromSize_t(i));
    PyObject *result =
        ok ? Py_BuildValue("OyOO", capsule, pq_assembly_directory(assembly), partitions, keys)
           : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(partitions);
    Py_XDECREF(keys);
    return result;
}

PyObject *native_assembly(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *layout;
    struct ArrowArrayStream *arrow;
    const char *path;
    if (!PyArg_ParseTuple(arguments, "O&O&y", to_layout, &layout, to_arrow_stream, &arrow, &path))
        return NULL;
    library_call call;
    pq_stream *columns = NULL;
    pq_assembly *assembly = NULL;
    call_begin(&call, layout->job);
    pq_status status = pq_stream_from_arrow(layout->job->context, arrow, &columns, &call.err);
    size_t count = columns ? pq_stream_column_count(columns) : 0;
    if (columns) status = pq_assembly_open(columns, path, layout->object, &assembly, &call.err);
    if (!call_succeeded(&call, status)) return NULL;
    return describe(handle_new(ASSEMBLY, assembly, layout->job, arguments), assembly, count);
}

PyObject *native_commit(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    handle *assembly;
    const char *const *pieces;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "OO&n", &capsule, to_strings, &pieces, &count) ||
        !to_handle(capsule, ASSEMBLY, &assembly))
        return NULL;
    library_call call;
    call_begin(&call, assembly->job);
    pq_status status = pq_assembly_commit(assembly->object, pieces, (size_t)count, &call.err);
    return call_succeeded(&call, status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *native_ranges(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *layout;
    struct ArrowArrayStream *arrow;
    unsigned count;
    if (!PyArg_ParseTuple(arguments, "O&O&I", to_layout, &layout, to_arrow_stream, &arrow, &count))
        return NULL;
    library_call call;
    pq_stream *sample = NULL;
    pq_ranges *ranges = NULL;
    call_begin(&call, layout->job);
    pq_status status = pq_stream_from_arrow(layout->job->context, arrow, &sample, &call.err);
    if (sample) status = pq_ranges_new(sample, layout->object, count, &ranges, &call.err);
    return call_succeeded(&call, status) ? handle_new(RANGES, ranges, layout->job, arguments)
                                         : NULL;
}

PyObject *native_find_ranges(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    PyObject *capsule;
    handle *ranges;
    struct ArrowArrayStream *arrow;
    unsigned count;
    if (!PyArg_ParseTuple(arguments, "OO&I", &capsule, to_arrow_stream, &arrow, &count) ||
        !to_handle(capsule, RANGES, &ranges))
        return NULL;
    PyObject *result = PyBytes_FromStringAndSize(NULL, (Py_ssize_t)(count * sizeof(uint32_t)));
    if (!result) return NULL;
    void *found = PyBytes_AsString(result);
    library_call call;
    pq_stream *rows = NULL;
    call_begin(&call, ranges->job);
    pq_status status = pq_stream_from_arrow(ranges->job->context, arrow, &rows, &call.err);
    if (rows) status = pq_ranges_find(ranges->object, rows, found, count, &call.err);
    if (!call_succeeded(&call, status)) Py_CLEAR(result);
    return result;
}

/* A Python exception is left set, and stands for the error. */
static pq_status add_file(void *files, const char *path, uint64_t size, const char *const *keys,
                          const char *const *values, size_t count, pq_error *Py_UNUSED(err))
{
    PyObject *partition = PyDict_New();
    for (size_t i = 0; partition && i < count; i++) {
        PyObject *value = Py_BuildValue("z", values[i]);
        if (!value || PyDict_SetItemString(partition, keys[i], value) != 0) Py_CLEAR(partition);
        Py_XDECREF(value);
    }
    PyObject *file = Py_BuildValue("sKN", path, (unsigned long long)size, partition);
    return append(files, file) ? PQ_OK : PQ_IO;
}

PyObject *native_list_files(PyObject *Py_UNUSED(module), PyObject *input)
{
    handle *found;
    PyObject *files = to_handle(input, INPUT, &found) ? PyList_New(0) : NULL;
    pq_error err;
    if (!files || pq_input_list_files(found->object, add_file, files, &err) == PQ_OK) return files;
    Py_DECREF(files);
    return PyErr_Occurred() ? NULL : raise_error(&err);
}
