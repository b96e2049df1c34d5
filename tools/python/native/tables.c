/* Inputs, sessions and queries. */
#include "native.h"

static size_t count_strings(const char *const *strings)
{
    size_t count = 0;
    while (strings && strings[count]) count++;
    return count;
}

/* From the tuple that pqfmt.sources.Files makes. */
static bool parse_text_options(PyObject *given, job *owner, pq_input_options *options)
{
    int header, keep_empty_rows;
    long long skip_rows;
    *options = (pq_input_options){.note = add_note, .user = owner->notes};
    if (!PyArg_ParseTuple(given, "zzO&zziLpO&zzz", &options->format, &options->schema, to_strings,
                          &options->types, &options->delimiter, &options->decimal_mark, &header,
                          &skip_rows, &keep_empty_rows, to_strings, &options->nulls,
                          &options->date_format, &options->encoding, &options->rejects))
        return false;
    options->header = header == 1;
    options->no_header = header == 0;
    options->has_skip_rows = skip_rows >= 0;
    options->skip_rows = skip_rows >= 0 ? (uint64_t)skip_rows : 0;
    options->keep_empty_rows = keep_empty_rows;
    return true;
}

PyObject *native_input(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    job *owner;
    const char *const *paths;
    PyObject *text_options, *opener = NULL;
    unsigned long long size = 0;
    pq_input_options options;
    if (!PyArg_ParseTuple(arguments, "O&O&O|OK", to_job, &owner, to_strings, &paths, &text_options,
                          &opener, &size) ||
        !parse_text_options(text_options, owner, &options))
        return NULL;
    library_call call;
    pq_input *input = NULL;
    pq_source *source = NULL;
    call_begin(&call, owner);
    pq_status status = opener ? open_remote(owner, opener, paths[0], size, &source, &call.err)
                              : pq_input_open(owner->context, paths, count_strings(paths), &options,
                                              &input, &call.err);
    if (source) status = pq_input_open_source(source, &options, &input, &call.err);
    pq_source_release(source);
    return call_succeeded(&call, status) ? handle_new(INPUT, input, owner, arguments) : NULL;
}

typedef struct {
    job *job;
    PyObject *opener;
} remote_files;

static pq_status open_listed(void *user, const char *path, uint64_t size, pq_source **source,
                             pq_error *err)
{
    const remote_files *files = user;
    return open_remote(files->job, files->opener, path, size, source, err);
}

enum { STREAM_COUNT = 3 };

static pq_status open_manifest(job *owner, pq_manifest *manifest,
                               struct ArrowArrayStream *const *given, pq_input **input,
                               pq_error *err)
{
    pq_stream **streams[] = {&manifest->files, &manifest->columns, &manifest->stored_names};
    pq_status status = PQ_OK;
    for (int i = 0; status == PQ_OK && i < STREAM_COUNT; i++)
        if (given[i]) status = pq_stream_from_arrow(owner->context, given[i], streams[i], err);
    if (status == PQ_OK) return pq_input_open_manifest(owner->context, manifest, input, err);
    for (int i = 0; i < STREAM_COUNT; i++) pq_stream_close(*streams[i]);
    free(manifest->user);
    return status;
}

PyObject *native_manifest(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    job *owner;
    pq_manifest manifest = {.match_field_ids = true, .close = free};
    struct ArrowArrayStream *streams[STREAM_COUNT];
    int names_decide;
    PyObject *opener;
    if (!PyArg_ParseTuple(arguments, "O&sO&O&O&pO", to_job, &owner, &manifest.name, to_arrow_stream,
                          &streams[0], to_arrow_stream, &streams[1], to_arrow_stream, &streams[2],
                          &names_decide, &opener))
        return NULL;
    manifest.names_decide = names_decide;
    if (opener != Py_None) {
        manifest.open = open_listed;
        manifest.user = malloc(sizeof(remote_files));
        if (!manifest.user) return PyErr_NoMemory();
        *(remote_files *)manifest.user = (remote_files){owner, opener};
    }
    library_call call;
    pq_input *input = NULL;
    call_begin(&call, owner);
    pq_status status = open_manifest(owner, &manifest, streams, &input, &call.err);
    return call_succeeded(&call, status) ? handle_new(INPUT, input, owner, arguments) : NULL;
}

static bool add_table(job *owner, pq_session *session, PyObject *named)
{
    const char *name;
    PyObject *table;
    struct ArrowArrayStream *arrow = NULL;
    if (!PyArg_ParseTuple(named, "sO", &name, &table)) return false;
    const handle *input = handle_of(table, INPUT);
    if (!input && !to_arrow_stream(table, &arrow)) return false;
    library_call call;
    pq_stream *rows = NULL;
    call_begin(&call, owner);
    pq_status status = input ? pq_session_add_input(session, name, input->object, &call.err)
                             : pq_stream_from_arrow(owner->context, arrow, &rows, &call.err);
    if (rows) status = pq_session_add_stream(session, name, rows, &call.err);
    return call_succeeded(&call, status);
}

PyObject *native_session(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    job *owner;
    PyObject *tables;
    pq_session_options options = {.map_row_groups = true};
    if (!PyArg_ParseTuple(arguments, "O&O!z", to_job, &owner, &PyTuple_Type, &tables,
                          &options.no_prune))
        return NULL;
    options.input = (pq_input_options){.note = add_note, .user = owner->notes};
    pq_error err;
    pq_session *session;
    if (pq_session_new(owner->context, &options, &session, &err) != PQ_OK) return raise_error(&err);
    PyObject *result = handle_new(SESSION, session, owner, arguments);
    for (Py_ssize_t i = 0; result && i < PyTuple_Size(tables); i++)
        if (!add_table(owner, session, PyTuple_GetItem(tables, i))) Py_CLEAR(result);
    return result;
}

PyObject *native_prepare(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *session;
    const char *sql;
    if (!PyArg_ParseTuple(arguments, "O&s", to_session, &session, &sql)) return NULL;
    library_call call;
    pq_query *query;
    call_begin(&call, session->job);
    pq_status status = pq_query_prepare(session->object, sql, NULL, &query, &call.err);
    return call_succeeded(&call, status) ? handle_new(QUERY, query, session->job, arguments) : NULL;
}

PyObject *native_scan(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *session;
    const char *table, *const *columns, *where;
    if (!PyArg_ParseTuple(arguments, "O&sO&z", to_session, &session, &table, to_strings, &columns,
                          &where))
        return NULL;
    library_call call;
    pq_query *query;
    call_begin(&call, session->job);
    pq_status status = pq_query_prepare_scan(session->object, table, columns,
                                             count_strings(columns), where, &query, &call.err);
    return call_succeeded(&call, status) ? handle_new(QUERY, query, session->job, arguments) : NULL;
}

PyObject *native_print(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *query;
    int format;
    PyObject *write;
    if (!PyArg_ParseTuple(arguments, "O&iO", to_query, &query, &format, &write)) return NULL;
    library_call call;
    pq_stream *rows;
    pq_print_options options = {.format = (pq_print_format)format};
    call_begin(&call, query->job);
    pq_status status = pq_query_rows(query->object, &rows, &call.err);
    if (status == PQ_OK) status = pq_print(rows, &options, write_text, write, &call.err);
    return call_succeeded(&call, status) ? Py_NewRef(Py_None) : NULL;
}

PyObject *native_profile(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    handle *query;
    int as_html;
    if (!PyArg_ParseTuple(arguments, "O&p", to_query, &query, &as_html)) return NULL;
    pq_error err;
    const char *text;
    pq_status status =
        (as_html ? pq_query_profile_html : pq_query_profile)(query->object, &text, &err);
    return status == PQ_OK ? PyBytes_FromString(text) : raise_error(&err);
}

PyObject *native_explanation(PyObject *Py_UNUSED(module), PyObject *query)
{
    handle *found;
    return to_query(query, &found) ? Py_BuildValue("y", pq_query_explanation(found->object)) : NULL;
}
