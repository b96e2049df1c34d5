/* Layouts and writing. */
#include "native.h"

/* One call of a pq_layout function, named by `what`. */
typedef struct {
    const char *what, *column, *text;
    unsigned long long number;
    double rate;
} setting;

static pq_status apply(pq_layout *layout, const setting *given, pq_error *err)
{
    const char *what = given->what, *column = given->column;
    uint64_t number = given->number;
    if (!strcmp(what, "sort")) return pq_layout_add_sort_key(layout, column, number, err);
    if (!strcmp(what, "zorder")) return pq_layout_add_zorder_key(layout, column, err);
    if (!strcmp(what, "hilbert")) return pq_layout_add_hilbert_key(layout, column, err);
    if (!strcmp(what, "partition_by")) return pq_layout_add_partition_key(layout, column, err);
    if (!strcmp(what, "bucket_by")) return pq_layout_set_buckets(layout, column, number, err);
    if (!strcmp(what, "bloom"))
        return pq_layout_add_bloom(layout, column, given->rate, number, err);
    if (!strcmp(what, "compression"))
        return pq_layout_set_compression(layout, column, given->text, err);
    if (!strcmp(what, "encoding")) return pq_layout_set_encoding(layout, column, given->text, err);
    if (!strcmp(what, "row_group_rows")) return pq_layout_set_row_group_rows(layout, number, err);
    if (!strcmp(what, "row_group_size")) return pq_layout_set_row_group_size(layout, number, err);
    if (!strcmp(what, "page_rows")) return pq_layout_set_page_rows(layout, number, err);
    if (!strcmp(what, "page_size")) return pq_layout_set_page_size(layout, number, err);
    if (!strcmp(what, "file_size")) return pq_layout_set_file_size(layout, number, err);
    if (!strcmp(what, "reserve")) return pq_layout_reserve_output(layout, given->text, err);
    if (!strcmp(what, "inherit")) return pq_layout_inherit(layout, given->text, err);
    if (!strcmp(what, "keep")) pq_layout_set_kept(layout, (unsigned)number);
    if (!strcmp(what, "max_partitions")) pq_layout_set_max_partitions(layout, number);
    if (!strcmp(what, "mode")) pq_layout_set_mode(layout, (pq_write_mode)number);
    if (!strcmp(what, "verify")) pq_layout_set_verify(layout, number);
    return PQ_OK;
}

static bool apply_tuple(job *owner, pq_layout *layout, PyObject *tuple)
{
    setting given;
    if (!PyArg_ParseTuple(tuple, "szyKd", &given.what, &given.column, &given.text, &given.number,
                          &given.rate))
        return false;
    library_call call;
    call_begin(&call, owner);
    return call_succeeded(&call, apply(layout, &given, &call.err));
}

PyObject *native_layout(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    job *owner;
    PyObject *settings;
    if (!PyArg_ParseTuple(arguments, "O&O!", to_job, &owner, &PyList_Type, &settings)) return NULL;
    pq_error err;
    pq_layout *layout;
    if (pq_layout_new(owner->context, &layout, &err) != PQ_OK) return raise_error(&err);
    pq_layout_on_warning(layout, add_note, owner->notes);
    PyObject *result = handle_new(LAYOUT, layout, owner, arguments);
    for (Py_ssize_t i = 0; result && i < PyList_Size(settings); i++)
        if (!apply_tuple(owner, layout, PyList_GetItem(settings, i))) Py_CLEAR(result);
    return result;
}

typedef struct {
    handle *layout;
    const char *path;
    pq_write_summary summary;
} writing;

static pq_status write_rows(void *user, pq_stream *rows, pq_error *err)
{
    writing *self = user;
    return pq_write(rows, self->path, self->layout->object, &self->summary, err);
}

PyObject *native_write(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    writing self = {0};
    PyObject *data;
    if (!PyArg_ParseTuple(arguments, "O&Oy", to_layout, &self.layout, &data, &self.path))
        return NULL;
    const handle *input = handle_of(data, INPUT), *query = handle_of(data, QUERY);
    struct ArrowArrayStream *arrow = NULL;
    if (!input && !query && !to_arrow_stream(data, &arrow)) return NULL;

    library_call call;
    pq_stream *rows = NULL;
    job *owner = self.layout->job;
    call_begin(&call, owner);
    pq_status status = input   ? pq_input_consume(input->object, write_rows, &self, &call.err)
                       : query ? pq_query_rows(query->object, &rows, &call.err)
                               : pq_stream_from_arrow(owner->context, arrow, &rows, &call.err);
    if (rows) status = write_rows(&self, rows, &call.err);
    if (!call_succeeded(&call, status)) return NULL;
    const pq_write_summary *written = &self.summary;
    return Py_BuildValue("KKKK", written->rows, written->row_groups, written->files,
                         written->bytes);
}
