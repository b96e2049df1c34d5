/* pqinspect's reports. */
#include "native.h"

/* The reports that follow those of pq_inspect_report. */
enum { VERIFY = PQ_INSPECT_ROWS + 1, WHY, ADVISE };

static pq_status report(pq_context *context, int kind, const pq_inspect_options *options,
                        const char *sql, uint64_t *faults, pq_error *err)
{
    switch (kind) {
    case VERIFY: return pq_inspect_verify(context, options, faults, err);
    case WHY: return pq_inspect_why(context, options, sql, err);
    case ADVISE:
        return pq_inspect_advise(context, options, sql ? &(pq_workload){.sql = sql} : NULL, err);
    default: return pq_inspect(context, (pq_inspect_report)kind, options, err);
    }
}

PyObject *native_inspect(PyObject *Py_UNUSED(module), PyObject *arguments)
{
    job *owner;
    int kind, format;
    long long row_group;
    const char *sql;
    PyObject *table;
    pq_inspect_options options = {.write = write_text};
    if (!PyArg_ParseTuple(arguments, "O&iOO&O&O&LziO", to_job, &owner, &kind, &table, to_strings,
                          &options.paths, to_strings, &options.columns, to_strings, &options.values,
                          &row_group, &sql, &format, &options.user))
        return NULL;
    const handle *input = handle_of(table, INPUT);
    options.input = input ? input->object : NULL;
    options.has_row_group = row_group >= 0;
    options.row_group = (uint64_t)row_group;
    options.print.format = (pq_print_format)format;
    library_call call;
    uint64_t faults = 0;
    call_begin(&call, owner);
    pq_status status = report(owner->context, kind, &options, sql, &faults, &call.err);
    return call_succeeded(&call, status) ? PyLong_FromUnsignedLongLong(faults) : NULL;
}
