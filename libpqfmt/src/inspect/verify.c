/* `verify`: checks chunks in parallel, and reports their faults in order. */
#include <glib.h>
#include <inttypes.h>
#include <stdarg.h>

#include "inspect/check.h"
#include "inspect/inspection.h"
#include "inspect/wording.h"

typedef struct {
    pq_inspection *inspection;
    pq_checker *checkers;
    const pq_file *file; /* The current one. */
    uint64_t files, rows, faults;
} verifier;

pq_status pq_checker_add(pq_checker *checker, const char *check, pq_error *err, const char *format,
                         ...)
{
    if (checker->fault_count++ >= PQ_MOST_FAULTS_A_CHECK) return PQ_OK;
    char message[sizeof err->message];
    va_list arguments;
    va_start(arguments, format);
    g_vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    pq_fault *fault = &checker->faults[checker->fault_count - 1];
    fault->check = check;
    return pq_arena_printf(&checker->arena, &fault->message, err, "%s", message);
}

/* Where a fault is. A file that cannot be opened has no row group, and an order no column. */
typedef struct {
    const char *file, *column;
    size_t row_group;
} place;

static pq_status report_fault(verifier *self, place at, pq_fault fault, pq_error *err)
{
    return pq_report_row(
        &self->inspection->report,
        PQ_CELLS(cell_file(self->inspection, at.file),
                 cell_if(at.row_group != SIZE_MAX, cell_number("row_group", at.row_group)),
                 cell_text("column", at.column), cell_text("check", fault.check),
                 cell_text("fault", fault.message)),
        err);
}

static pq_status report_faults(verifier *self, place at, const pq_checker *checker, pq_error *err)
{
    size_t kept = PQ_MIN(checker->fault_count, (size_t)PQ_MOST_FAULTS_A_CHECK);
    self->faults += checker->fault_count;
    for (size_t i = 0; i < kept; i++) PQ_TRY(report_fault(self, at, checker->faults[i], err));
    if (kept == checker->fault_count) return PQ_OK;
    char rest[64];
    g_snprintf(rest, sizeof rest, "and %zu more in this chunk", checker->fault_count - kept);
    return report_fault(self, at, (pq_fault){.message = rest}, err);
}

/* The report has columns for the place, so it is taken off a reader's message. */
static const char *without_place(const char *message, const place *at)
{
    pq_error prefix;
    if (at->column)
        pq_error_set(&prefix, PQ_OK, "%s: row group %zu, column '%s': ", at->file, at->row_group,
                     at->column);
    else
        pq_error_set(&prefix, PQ_OK, "%s: ", at->file);
    return g_str_has_prefix(message, prefix.message) ? message + strlen(prefix.message) : message;
}

/* Each row group is a task for each leaf, and then one for its order. */
static pq_status run_check(void *user, const pq_task *task, pq_error *err)
{
    verifier *self = user;
    pq_checker *checker = &self->checkers[task->worker];
    const pq_schema *schema = &self->file->schema;
    size_t leaf = task->number % (schema->leaf_count + 1);
    place at = {self->file->name, leaf < schema->leaf_count ? schema->leaves[leaf].name : NULL,
                task->number / (schema->leaf_count + 1)};
    if (!pq_row_group_is_wanted(self->inspection, at.row_group) ||
        (at.column && !self->inspection->is_wanted[leaf]))
        return PQ_OK;

    pq_arena_reset(&checker->arena);
    checker->fault_count = 0;
    pq_status status = at.column ? pq_check_chunk(checker, self->file, at.row_group, leaf, err)
                                 : pq_check_order(checker, self->file, at.row_group, err);
    if (status == PQ_BAD_DATA)
        status = pq_checker_add(checker, "page", err, "%s", without_place(err->message, &at));
    if (status != PQ_OK && status != PQ_UNSUPPORTED) return status;
    if ((status == PQ_OK && checker->fault_count == 0) || !pq_task_await_turn(task)) return PQ_OK;
    PQ_TRY(pq_tolerate(self->inspection, status, err));
    return report_faults(self, at, checker, err);
}

/* Faults that our reader passes over, but others do not. */
static pq_status check_frame(pq_checker *checker, const pq_file *file, pq_error *err)
{
    char head[4];
    PQ_TRY(pq_source_read(file->source, 0, sizeof head, head, err));
    if (memcmp(head, "PAR1", sizeof head) != 0)
        PQ_TRY(pq_checker_add(checker, "footer", err, "the file does not start with PAR1"));
    /* Some writers leave the total at 0. */
    if (file->claimed_rows == 0 || file->claimed_rows == file->metadata.num_rows) return PQ_OK;
    return pq_checker_add(checker, "footer", err,
                          "the file is said to have %" PRId64
                          " rows, but its row groups have %" PRId64,
                          file->claimed_rows, file->metadata.num_rows);
}

static pq_status verify_file(pq_inspection *inspection, void *user, const pq_file *file,
                             pq_error *err)
{
    verifier *self = user;
    self->file = file;
    self->files++;
    self->checkers->fault_count = 0;
    PQ_TRY(check_frame(self->checkers, file, err));
    PQ_TRY(report_faults(self, (place){file->name, NULL, SIZE_MAX}, self->checkers, err));
    for (size_t i = 0; i < file->metadata.row_groups.count; i++)
        if (pq_row_group_is_wanted(inspection, i))
            self->rows += (uint64_t)file->metadata.row_groups.items[i].num_rows;
    size_t tasks = file->metadata.row_groups.count * (file->schema.leaf_count + 1);
    return pq_parallel(inspection->context, tasks, run_check, self, err);
}

static pq_status report_unopened(pq_inspection *inspection, void *user, pq_source *source,
                                 pq_error *err)
{
    verifier *self = user;
    if (inspection->listing.file_count == 1) return err->code;
    place at = {.file = pq_source_name(source), .row_group = SIZE_MAX};
    pq_error cause = *err;
    self->faults++;
    return report_fault(self, at, (pq_fault){"footer", without_place(cause.message, &at)}, err);
}

static pq_status report_totals(verifier *self, pq_error *err)
{
    pq_inspection *inspection = self->inspection;
    pq_checker total = {0};
    for (int i = 0; i < inspection->context->threads; i++) {
        total.pages += self->checkers[i].pages;
        total.checksums += self->checkers[i].checksums;
        total.indexes += self->checkers[i].indexes;
        total.blooms += self->checkers[i].blooms;
    }
    bool is_ok = !self->faults && !inspection->damage_count;
    const char *result = is_ok ? "ok" : self->faults ? "faulty" : "incomplete";
    return pq_report_facts(
        &inspection->report,
        PQ_CELLS(
            cell_text("result", result), cell_shown_if(false, cell_flag("ok", is_ok)),
            cell_shown_if(self->faults > 0, cell_count("fault_count", self->faults)),
            cell_shown_if(inspection->listing.file_count > 1, cell_count("files", self->files)),
            cell_count("rows", self->rows), cell_count("pages", total.pages),
            cell_count("checksums", total.checksums), cell_count("page_indexes", total.indexes),
            cell_count("bloom_filters", total.blooms)),
        err);
}

static pq_status verify_all(pq_inspection *inspection, void *user, pq_error *err)
{
    static const pq_visitor visitor = {.file = verify_file, .unopened = report_unopened};
    verifier *self = user;
    self->inspection = inspection;
    PQ_TRY(pq_report_table(&inspection->report, "faults", true, err));
    pq_report_header(&inspection->report, "file,row_group,column,check,fault");
    PQ_TRY(pq_inspection_visit(inspection, &visitor, self, err));
    return report_totals(self, err);
}

pq_status pq_inspect_verify(pq_context *context, const pq_inspect_options *options,
                            uint64_t *faults, pq_error *err)
{
    verifier self = {0};
    PQ_NEW(self.checkers, context, (size_t)context->threads, err);
    for (int i = 0; i < context->threads; i++)
        self.checkers[i] =
            (pq_checker){.workspace = {.stored.context = context, .ignore_offset_index = true},
                         .arena.context = context,
                         .batch.context = context};
    pq_status status = pq_inspection_run(context, options, verify_all, &self, err);
    for (int i = 0; i < context->threads; i++) {
        pq_cursor_free(self.checkers[i].cursor);
        pq_read_workspace_free(&self.checkers[i].workspace);
        pq_arena_free(&self.checkers[i].arena);
        pq_arena_free(&self.checkers[i].batch);
    }
    pq_free(self.checkers);
    *faults = self.faults;
    return status;
}
