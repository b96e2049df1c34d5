#include "advise/tuning.h"

#include <glib.h>

#include "advise/findings.h"
#include "advise/sample.h"

enum { MOST_TRIALS = 12 };

/* A rewrite is advised only if it reads less than this share of what is read now. */
#define WORTHWHILE_SHARE 0.8

typedef struct {
    const char *sql;
    uint64_t bytes; /* As the table is now. */
} query;

typedef struct {
    pq_proposal proposal;
    uint64_t *bytes; /* For each query. */
    uint64_t total;
} trial;

/* The bytes now read by the scans that filter on a column. */
typedef struct {
    uint64_t bytes;
    size_t last_scan; /* So that each counts once. */
} column_weight;

typedef struct {
    pq_inspection *inspection;
    const pq_survey *survey;
    const pq_workload *workload;
    pq_sample sample;
    pq_proposal base; /* What all trials share: the partitions and Bloom filters. */
    pq_buffer query_memory;
    query *queries;
    size_t query_count;
    uint64_t total;
    size_t scans;
    column_weight *weights; /* For each of the survey's columns. */
    trial trials[MOST_TRIALS];
    size_t trial_count;
} tuner;

/* The workload as it runs now */

static pq_status add_query(void *user, pq_bytes sql, pq_error *err)
{
    tuner *self = user;
    pq_bytes copy;
    PQ_TRY(pq_arena_copy(&self->inspection->arena, sql, &copy, err));
    query added = {.sql = g_strstrip((char *)copy.data)};
    PQ_TRY(pq_buffer_append(&self->query_memory, &added, sizeof added, err));
    self->queries = (query *)self->query_memory.data;
    self->query_count++;
    return PQ_OK;
}

static pq_status add_scan(void *user, const pq_observed_scan *scan, pq_error *err)
{
    tuner *self = user;
    uint64_t bytes = scan->profile.bytes.read;
    self->queries[scan->query].bytes += bytes;
    self->total += bytes;
    self->scans++;
    for (const pq_filtered_field *field = scan->fields; field; field = field->next) {
        const pq_column_survey *column = pq_survey_find(self->survey, field->name, 0);
        if (!column || pq_name_set_has(self->base.partitions, field->name)) continue;
        column_weight *weight = &self->weights[column - self->survey->columns];
        if (weight->last_scan != self->scans) weight->bytes += bytes;
        weight->last_scan = self->scans;
        if (field->is_looked_up && !pq_column_has_few_values(column))
            PQ_TRY(
                pq_name_set_add(&self->base.blooms, column->name, &self->inspection->arena, err));
    }
    return pq_sample_add_matches(&self->sample, scan, err);
}

/* Trials */

/* The columns that matter most, in that order. */
static pq_proposed_order rank_columns(tuner *self)
{
    const pq_survey *survey = self->survey;
    pq_proposed_order ranked = {0};
    while (ranked.key_count < PQ_MIN(survey->column_count, (size_t)PQ_MOST_PROPOSED_KEYS)) {
        size_t best = 0;
        for (size_t i = 1; i < survey->column_count; i++)
            if (self->weights[i].bytes > self->weights[best].bytes) best = i;
        if (self->weights[best].bytes == 0) break;
        self->weights[best].bytes = 0;
        ranked.keys[ranked.key_count++] = survey->columns[best].name;
    }
    return ranked;
}

static pq_status try_order(tuner *self, pq_proposed_order order, pq_error *err)
{
    trial *tried = &self->trials[self->trial_count++];
    tried->proposal = self->base;
    tried->proposal.remedy = PQ_REWRITE;
    tried->proposal.order = order;
    PQ_ARENA_NEW(tried->bytes, &self->inspection->arena, self->query_count, err);
    PQ_TRY(pq_sample_predict(&self->sample, self->workload, &tried->proposal, tried->bytes, err));
    for (size_t i = 0; i < self->query_count; i++) tried->total += tried->bytes[i];
    return PQ_OK;
}

static pq_status try_orders(tuner *self, const pq_proposed_order *ranked, pq_error *err)
{
    /* Each names columns by their rank. Simpler ones come first, and so win ties. */
    static const char *const recipes[MOST_TRIALS] = {"0",   "1",   "2",   "3",    "01",   "10",
                                                     "z01", "z02", "z12", "z012", "z013", "z0123"};
    if (ranked->key_count == 0) return try_order(self, self->base.order, err);
    for (size_t i = 0; i < MOST_TRIALS; i++) {
        pq_proposed_order order = {.is_zorder = recipes[i][0] == 'z'};
        bool has_columns = true;
        for (const char *rank = recipes[i] + order.is_zorder; *rank; rank++) {
            has_columns &= (size_t)(*rank - '0') < ranked->key_count;
            order.keys[order.key_count++] = ranked->keys[*rank - '0'];
        }
        if (has_columns) PQ_TRY(try_order(self, order, err));
    }
    return PQ_OK;
}

/* The report */

static pq_status report_trials(tuner *self, const trial *best, pq_error *err)
{
    pq_report *report = &self->inspection->report;
    PQ_TRY(pq_report_table(report, "layouts", false, err));
    for (const trial *each = self->trials; each < self->trials + self->trial_count; each++) {
        const char *options;
        PQ_TRY(pq_proposal_options(&each->proposal, &self->inspection->arena, &options, err));
        PQ_TRY(pq_report_row(report,
                             PQ_CELLS(cell_text("layout", options[0] ? options : "(the defaults)"),
                                      cell_size("predicted", each->total),
                                      cell_share("of_now", each->total, self->total),
                                      cell_shown_if(each == best, cell_flag("best", each == best))),
                             err));
    }
    return PQ_OK;
}

static pq_status report_queries(tuner *self, const trial *best, pq_error *err)
{
    pq_report *report = &self->inspection->report;
    PQ_TRY(pq_report_table(report, "queries", false, err));
    for (size_t i = 0; i < self->query_count; i++) {
        const query *each = &self->queries[i];
        g_autofree char *line = g_strdelimit(g_strdup(each->sql), "\t\r\n", ' ');
        pq_cell sql = cell_text("sql", pq_report_is_for_people(report) ? line : each->sql);
        sql.is_brief = true;
        PQ_TRY(pq_report_row(report,
                             PQ_CELLS(cell_number("query", i + 1), cell_size("now", each->bytes),
                                      cell_size("predicted", best->bytes[i]),
                                      cell_share("of_now", best->bytes[i], each->bytes), sql),
                             err));
    }
    return PQ_OK;
}

static pq_status tune(tuner *self, pq_proposal *proposal, pq_error *err)
{
    static const pq_workload_observer observer = {add_query, add_scan};
    pq_inspection *inspection = self->inspection;
    PQ_TRY(
        pq_sample_init(&self->sample, inspection, self->survey, self->workload->sample_rows, err));
    PQ_ARENA_NEW(self->weights, &inspection->arena, self->survey->column_count, err);
    PQ_TRY(pq_workload_run(self->workload, inspection, NULL, &observer, self, err));
    if (self->total == 0)
        return PQ_FAIL(err, PQ_USAGE, "no query of the workload scans %s", inspection->location);
    pq_proposed_order ranked = rank_columns(self);
    PQ_TRY(pq_sample_draw(&self->sample, err));
    PQ_TRY(try_orders(self, &ranked, err));

    const trial *best = self->trials;
    for (size_t i = 1; i < self->trial_count; i++)
        if (self->trials[i].total < best->total) best = &self->trials[i];
    bool pays = (double)best->total < WORTHWHILE_SHARE * (double)self->total;
    if (pays || (proposal->remedy == PQ_REWRITE && best->total <= self->total))
        *proposal = best->proposal;
    PQ_TRY(report_trials(self, best, err));
    PQ_TRY(report_queries(self, best, err));
    if (pays) return PQ_OK;
    return pq_report_remark(&inspection->report,
                            "No layout that was tried reads much less than the present one.", err);
}

pq_status pq_report_tuning(pq_inspection *inspection, const pq_survey *survey,
                           const pq_workload *workload, pq_proposal *proposal, pq_error *err)
{
    tuner self = {.inspection = inspection,
                  .survey = survey,
                  .workload = workload,
                  .base = *proposal,
                  .query_memory.context = inspection->context};
    pq_status status = tune(&self, proposal, err);
    pq_sample_free(&self.sample);
    pq_buffer_free(&self.query_memory);
    return status;
}
