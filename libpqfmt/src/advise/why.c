/* `why`: has the scan prune for a condition, and puts its findings into words. */
#include <stdlib.h>

#include "advise/subject.h"
#include "inspect/inspection.h"
#include "inspect/wording.h"
#include "pqfmt/advise.h"
#include "vector/value_text.h"

typedef struct {
    pq_finding finding; /* Its pointers serve only as flags. */
    size_t arrival;
    const char *words; /* NULL for an outcome, and where there is nothing to say. */
} remark;

typedef struct {
    const char *where;
    pq_inspection *inspection;
    pq_subject subject;
    pthread_mutex_t lock; /* Over the buffers and the inspection's arena. */
    pq_buffer remarks, text;
} inquiry;

/* Findings in words */

static pq_status append_bound(const char *before, const pq_type *type, const pq_value *bound,
                              pq_buffer *text, pq_error *err)
{
    const char *quote = pq_type_is_text(type) ? "'" : "";
    size_t start = text->size;
    PQ_TRY(pq_value_format(type, bound, text, err));
    pq_excerpt excerpt = pq_excerpt_of((pq_bytes){text->data + start, text->size - start});
    text->size = start;
    return pq_buffer_printf(text, err, "%s%s%s%s", before, quote, excerpt.text, quote);
}

static pq_status append_range(const pq_type *type, const pq_bounds *bounds, pq_buffer *text,
                              pq_error *err)
{
    if (!bounds->has_min && !bounds->has_max)
        return pq_buffer_printf(text, err, " has no bounds%s%s", bounds->doubt ? ": " : "",
                                bounds->doubt ? bounds->doubt : "");
    if (!bounds->has_max) return append_bound(" is at least ", type, &bounds->min, text, err);
    if (!bounds->has_min) return append_bound(" is at most ", type, &bounds->max, text, err);
    if (pq_value_compare(pq_type_storage(type), &bounds->min, &bounds->max) == 0)
        return append_bound(" is ", type, &bounds->min, text, err);
    PQ_TRY(append_bound(" is from ", type, &bounds->min, text, err));
    return append_bound(" to ", type, &bounds->max, text, err);
}

static pq_status append_bounds(const pq_finding *finding, pq_buffer *text, pq_error *err)
{
    const pq_bounds *bounds = finding->bounds;
    if (!bounds->may_have_value) return pq_buffer_printf(text, err, " is always NULL");
    PQ_TRY(append_range(finding->column->type, bounds, text, err));
    if (!bounds->has_min && !bounds->has_max) return PQ_OK;
    return pq_buffer_printf(text, err, "%s%s", bounds->may_have_nan ? " or NaN" : "",
                            bounds->may_have_null ? " or NULL" : "");
}

static pq_status append_probes(const pq_finding *finding, pq_buffer *text, pq_error *err)
{
    bool is_absent = finding->verdict == PQ_NONE;
    if (finding->total <= 1)
        return pq_buffer_printf(text, err, "'s Bloom filter %s the value",
                                is_absent ? "lacks" : "may hold");
    return pq_buffer_printf(text, err, "'s Bloom filter %s %s values",
                            is_absent ? "lacks all" : "may hold one of",
                            pq_count_label(finding->total).text);
}

/* Leaves the text empty if nothing was asked. */
static pq_status describe(const pq_type *table, const pq_finding *finding, pq_arena *arena,
                          pq_buffer *text, pq_error *err)
{
    text->size = 0;
    bool is_page = finding->skip == PQ_SKIP_PAGE;
    if (!finding->bounds && !finding->total && finding->verdict == PQ_SOME && !is_page)
        return PQ_OK;
    const char *name;
    PQ_TRY(pq_filter_column_name(table, finding->column, arena, &name, err));
    PQ_TRY(pq_buffer_printf(text, err, "%s", name));
    if (finding->bounds) return append_bounds(finding, text, err);
    if (finding->counts_zones)
        return pq_buffer_printf(text, err, "'s zone filter leaves %s of %s zones",
                                pq_count_label(finding->left).text,
                                pq_count_label(finding->total).text);
    if (finding->skip == PQ_SKIP_PARTITION)
        return pq_buffer_printf(text, err, " is in another bucket");
    if (finding->skip == PQ_SKIP_BLOOM) return append_probes(finding, text, err);
    if (!finding->total) return pq_buffer_printf(text, err, " has no page index");
    return pq_buffer_printf(text, err, " %s in %s of %s %s", is_page ? "may match" : "matches",
                            pq_count_label(finding->left).text, pq_count_label(finding->total).text,
                            is_page ? "pages" : "dictionary entries");
}

static pq_status keep_finding(inquiry *self, const pq_finding *finding, pq_error *err)
{
    remark kept = {*finding, self->remarks.size, NULL};
    if (finding->column) {
        PQ_TRY(describe(self->subject.table.schema, finding, &self->inspection->arena, &self->text,
                        err));
        if (self->text.size == 0) return PQ_OK;
        PQ_TRY(pq_arena_printf(&self->inspection->arena, &kept.words, err, "%s", self->text.data));
    }
    return pq_buffer_append(&self->remarks, &kept, sizeof kept, err);
}

static pq_status observe(void *user, const pq_finding *finding, pq_error *err)
{
    inquiry *self = user;
    pthread_mutex_lock(&self->lock);
    pq_status status = keep_finding(self, finding, err);
    pthread_mutex_unlock(&self->lock);
    return status;
}

/* The report */

static int compare_remarks(const void *first, const void *second)
{
    const remark *a = first;
    const remark *b = second;
    if (a->finding.file != b->finding.file) return a->finding.file < b->finding.file ? -1 : 1;
    if (a->finding.row_group != b->finding.row_group)
        return a->finding.row_group < b->finding.row_group ? -1 : 1;
    return a->arrival < b->arrival ? -1 : 1;
}

/* Whether a finding explains the outcome: what ruled the rows out, or what failed to. */
static bool explains(const pq_finding *finding, const pq_finding *outcome)
{
    if (outcome->verdict != PQ_NONE) return finding->verdict != PQ_ALL;
    return finding->verdict == PQ_NONE ||
           (finding->counts_zones && outcome->skip <= PQ_SKIP_PAGE) ||
           (finding->skip == PQ_SKIP_PAGE && outcome->skip == PQ_SKIP_PAGE);
}

static pq_status join_reasons(const remark *first, const remark *outcome, pq_buffer *text,
                              pq_error *err)
{
    text->size = 0;
    for (const remark *each = first; each < outcome; each++)
        if (explains(&each->finding, &outcome->finding))
            PQ_TRY(pq_buffer_printf(text, err, "%s%s", text->size ? "; " : "", each->words));
    if (text->size || first == outcome) return PQ_OK;
    return pq_buffer_printf(text, err, "all rows pass: %s", outcome[-1].words);
}

static pq_status report_row_group(inquiry *self, const remark *first, const remark *last,
                                  pq_error *err)
{
    const pq_finding *outcome = &last->finding;
    bool is_skipped = outcome->verdict == PQ_NONE;
    PQ_TRY(join_reasons(first, last, &self->text, err));
    const pq_listing *listing = pq_dataset_listing(self->subject.table.dataset);
    bool was_opened = outcome->skip != PQ_SKIP_PARTITION;
    return pq_report_row(
        &self->inspection->report,
        PQ_CELLS(cell_file(self->inspection, listing->files[outcome->file].path),
                 cell_number("row_group", outcome->row_group),
                 cell_if(was_opened, cell_count("rows", outcome->total)),
                 cell_count("rows_read", outcome->left),
                 cell_text("verdict", is_skipped ? "skipped" : "read"),
                 cell_text("by", is_skipped ? pq_skip_name(outcome->skip) : NULL),
                 cell_if(self->text.size > 0, cell_bytes("reason", pq_buffer_bytes(&self->text)))),
        err);
}

static pq_status report_row_groups(inquiry *self, pq_error *err)
{
    remark *remarks = (remark *)self->remarks.data;
    size_t count = self->remarks.size / sizeof *remarks;
    if (count) qsort(remarks, count, sizeof *remarks, compare_remarks);
    PQ_TRY(pq_report_table(&self->inspection->report, "row_groups", true, err));
    pq_report_header(&self->inspection->report, "file,row_group,rows,rows_read,verdict,by,reason");
    for (size_t first = 0, i = 0; i < count; i++) {
        if (remarks[i].words) continue;
        PQ_TRY(report_row_group(self, &remarks[first], &remarks[i], err));
        first = i + 1;
    }
    return PQ_OK;
}

/* People get "3 of 98", and scripts both numbers. */
static pq_status report_totals(inquiry *self, const pq_scan_profile *profile, pq_error *err)
{
    pq_arena *arena = &self->inspection->arena;
    const char *skipped = NULL;
    const char *read;
    for (pq_skip skip = 0; skip < PQ_SKIP_COUNT; skip++) {
        const char *item;
        if (!profile->rows_skipped[skip]) continue;
        PQ_TRY(pq_arena_printf(arena, &item, err, "%s by %s",
                               pq_count_label(profile->rows_skipped[skip]).text,
                               pq_skip_name(skip)));
        PQ_TRY(pq_join(arena, &skipped, item, err));
    }
    PQ_TRY(pq_arena_printf(
        arena, &read, err, "%s of %s row groups, and %s of %s rows (%s)",
        pq_count_label(profile->row_groups.read).text,
        pq_count_label(profile->row_groups.total).text, pq_count_label(profile->rows.read).text,
        pq_count_label(profile->rows.total).text,
        pq_share_label((double)profile->rows.read / (double)PQ_MAX(profile->rows.total, 1)).text));
    pq_report *report = &self->inspection->report;
    if (pq_report_is_for_people(report))
        return pq_report_facts(
            report, PQ_CELLS(cell_text("rows_skipped", skipped), cell_text("to_read", read)), err);
    return pq_report_facts(report,
                           PQ_CELLS(cell_count("row_groups_total", profile->row_groups.total),
                                    cell_count("row_groups_read", profile->row_groups.read),
                                    cell_count("rows_total", profile->rows.total),
                                    cell_count("rows_read", profile->rows.read)),
                           err);
}

static pq_status list_unpushed(inquiry *self, const pq_plan *filter, const pq_plan *scan,
                               const char **list, pq_error *err)
{
    pq_arena *arena = &self->subject.arena;
    for (size_t i = 0; i < filter->conditions.count; i++) {
        pq_pushdown pushdown;
        PQ_TRY(pq_scan_push_down(arena, scan, filter->conditions.items[i], &pushdown, err));
        if (pushdown.filter) continue;
        self->text.size = 0;
        PQ_TRY(pq_expr_format(filter->conditions.items[i], PQ_EXPR_NAME, &self->text, err));
        PQ_TRY(pq_buffer_printf(&self->text, err, ": %s", pushdown.reason));
        PQ_TRY(pq_join(arena, list, (const char *)self->text.data, err));
    }
    return PQ_OK;
}

static pq_status report_filters(inquiry *self, const pq_plan *plan, const pq_plan *leaf,
                                pq_error *err)
{
    const char *pushed = leaf->kind == PQ_PLAN_SCAN ? NULL : "false: no row can pass";
    const char *unpushed = NULL;
    for (size_t i = 0; leaf->kind == PQ_PLAN_SCAN && i < leaf->scan.filter_count; i++)
        PQ_TRY(pq_join(&self->subject.arena, &pushed, leaf->scan.filters[i].pushdown.text, err));
    for (; leaf->kind == PQ_PLAN_SCAN && plan != leaf; plan = plan->inputs[0])
        if (plan->kind == PQ_PLAN_FILTER && plan->inputs[0] == leaf)
            PQ_TRY(list_unpushed(self, plan, leaf, &unpushed, err));
    return pq_report_facts(&self->inspection->report,
                           PQ_CELLS(cell_text("where", self->where), cell_text("pushed", pushed),
                                    cell_text("not_pushed", unpushed)),
                           err);
}

static pq_status prune(const pq_plan *leaf, pq_stream *scan, pq_error *err)
{
    if (leaf->kind != PQ_PLAN_SCAN) return PQ_OK;
    for (size_t i = 0; i < leaf->scan.filter_count; i++)
        PQ_TRY(pq_scan_add_filter(scan, leaf->scan.filters[i].pushdown.filter, err));
    return pq_stream_discard(scan, err);
}

static pq_status inquire(inquiry *self, pq_error *err)
{
    pq_subject *subject = &self->subject;
    pq_statement statement;
    const pq_plan *plan;
    PQ_TRY(pq_sql_bind_scan(&subject->planner, &subject->catalog, "t", NULL, 0, self->where,
                            &statement, err));
    PQ_TRY(pq_optimize(&subject->planner, statement.plan, 0, NULL, &plan, err));
    const pq_plan *leaf = plan;
    while (leaf->input_count == 1) leaf = leaf->inputs[0];
    if (leaf->input_count)
        return PQ_FAIL(err, PQ_USAGE,
                       "a subquery's filters are known only as it runs; use EXPLAIN ANALYZE");

    /* A scan leaves ruled-out files unopened, but the totals should count their rows too. */
    uint64_t rows;
    PQ_TRY(pq_dataset_count_rows(subject->table.dataset, &rows, err));
    pq_stream *scan;
    pq_scan_options options = {.observe = observe, .observer = self, .only_prune = true};
    PQ_TRY(pq_scan_open(subject->table.dataset, &options, &scan, err));
    pq_status status = prune(leaf, scan, err);
    pq_scan_profile profile = pq_scan_get_profile(scan);
    pq_stream_close(scan);
    PQ_TRY(status);
    PQ_TRY(report_filters(self, plan, leaf, err));
    PQ_TRY(report_row_groups(self, err));
    return report_totals(self, &profile, err);
}

static pq_status report_why(pq_inspection *inspection, void *user, pq_error *err)
{
    inquiry *self = user;
    self->inspection = inspection;
    pq_session *session;
    pq_dataset *dataset;
    PQ_TRY(pq_session_new(inspection->context, NULL, &session, err));
    pq_status status = pq_inspection_open_dataset(inspection, &dataset, err);
    if (status == PQ_OK) {
        pq_subject_open(&self->subject, session, inspection->location, dataset);
        status = inquire(self, err);
        pq_subject_close(&self->subject);
    }
    pq_session_free(session);
    return status;
}

pq_status pq_inspect_why(pq_context *context, const pq_inspect_options *options, const char *where,
                         pq_error *err)
{
    inquiry self = {.where = where,
                    .lock = PTHREAD_MUTEX_INITIALIZER,
                    .remarks.context = context,
                    .text.context = context};
    pq_status status = pq_inspection_run(context, options, report_why, &self, err);
    pq_buffer_free(&self.remarks);
    pq_buffer_free(&self.text);
    return status;
}
