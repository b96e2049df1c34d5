/* What a node did when it ran. */
#include <inttypes.h>
#include <stdio.h>

#include "exec/report/description.h"

const char *pq_runtime_filter_kind(const pq_runtime_filter *link)
{
    const pq_filter *filter = link->filter;
    return filter ? pq_filter_kind_name(filter) : NULL;
}

const char *pq_no_filter_reason(const pq_step *join)
{
    if (!join->filters) return join->join.no_filter_reason;
    const char *refusal = NULL;
    for (const pq_runtime_filter *link = join->filters; link; link = link->next_of_source) {
        if (link->filter && !link->refusal) return NULL;
        if (link->refusal) refusal = link->refusal;
    }
    if (refusal) return refusal;
    return pq_step_rows(join->inputs[join->join.build_side]) ? "build side too large"
                                                             : "the probe side was not read";
}

pq_status pq_profile_table(const pq_catalog_table *table, const pq_step *node,
                           pq_scan_profile *profile, pq_error *err)
{
    pq_input *input = ((const pq_table_handle *)table->handle)->input;
    if (table->dataset && node && node->is_retired && node->op->input) {
        *profile = node->scan.last_profile;
        return PQ_OK;
    }
    if (table->dataset) {
        /* A scan that never started has read the footers all the same. */
        pq_stream *idle = NULL;
        if (!node || !node->op->input)
            PQ_TRY(pq_scan_open(table->dataset, &(pq_scan_options){0}, &idle, err));
        *profile = pq_scan_get_profile(idle ? idle : node->op->input);
        pq_stream_close(idle);
        return PQ_OK;
    }
    pq_input_facts facts = {.rows = table->rows};
    uint64_t rows = node ? pq_step_rows(node) : 0;
    if (input) PQ_TRY(pq_input_describe(input, &facts, err));
    *profile =
        (pq_scan_profile){.files = {facts.files, facts.files},
                          .bytes = {facts.bytes, input ? pq_input_text_bytes_read(input) : 0},
                          .rows = {facts.rows, rows},
                          .rows_out = rows};
    return PQ_OK;
}

static pq_status describe_reading(pq_describer *self, pq_description *to)
{
    const pq_scan_profile *scan = &to->scan;
    PQ_TRY(pq_profile_table(to->node->plan->scan.table, to->node, &to->scan, self->err));
    if (!scan->files.total) return PQ_OK;
    PQ_SAY(self, "%" PRIu64 " of %" PRIu64 " files, ", scan->files.read, scan->files.total);
    if (to->node->plan->scan.table->dataset)
        PQ_SAY(self, "%" PRIu64 " of %" PRIu64 " row groups, %" PRIu64 " pages, ",
               scan->row_groups.read, scan->row_groups.total, scan->pages_read);
    PQ_SAY(self, "%s of %s (%.1f%%), %" PRIu64 " of %" PRIu64 " rows",
           pq_size_label(scan->bytes.read).text, pq_size_label(scan->bytes.total).text,
           100 * (double)scan->bytes.read / (double)PQ_MAX(scan->bytes.total, (uint64_t)1),
           scan->rows.read, scan->rows.total);
    PQ_TRY(pq_cut_note(self, &to->findings, "Read"));
    for (pq_skip skip = 0; skip < PQ_SKIP_COUNT; skip++)
        if (scan->rows_skipped[skip] || scan->row_groups_skipped[skip])
            PQ_SAY(self, "%s%s %" PRIu64 " row groups and %" PRIu64 " rows",
                   self->text->size > self->start ? ", " : "", pq_skip_name(skip),
                   scan->row_groups_skipped[skip], scan->rows_skipped[skip]);
    if (self->text->size > self->start) PQ_TRY(pq_cut_note(self, &to->findings, "Skipped"));
    if (!scan->hints_dropped) return PQ_OK;
    PQ_SAY(self, "%" PRIu64 " of the runtime filters, which passed nearly every row",
           scan->hints_dropped);
    return pq_cut_note(self, &to->findings, "SwitchedOff");
}

pq_status pq_describe_outcome(pq_describer *self, pq_description *description)
{
    const pq_step *node = description->node;
    const pq_operator *op = node->op;
    /* The nodes that help another serve its logical node are estimated by their input. */
    bool helps =
        node->parent && node->parent->kind != PQ_STEP_ARRANGE && node->parent->plan == node->plan;
    PQ_TRY(pq_estimate_rows(&self->physical->estimator, helps ? node->plan->inputs[0] : node->plan,
                            &description->estimated_rows, self->err));
    if (node->stream.started || pq_step_rows(node))
        PQ_SAY(self, "rows=%" PRIu64, pq_step_rows(node));
    else
        PQ_SAY(self, "never started");
    PQ_SAY(self, ", estimated=%.0f, time=%.2f ms", description->estimated_rows,
           (double)description->nanoseconds / 1e6);
    if (op->held_bytes) PQ_SAY(self, ", memory=%s", pq_size_label(op->held_bytes).text);
    if (op->spilled_bytes) PQ_SAY(self, ", spilled=%s", pq_size_label(op->spilled_bytes).text);
    PQ_TRY(pq_cut_text(self, &description->figures));
    if (op->method) {
        PQ_SAY(self, "%s", op->method);
        if (node->kind == PQ_STEP_JOIN && pq_join_built_side(op) != node->join.build_side)
            PQ_SAY(self, ", after swapping sides");
        if (node->kind == PQ_STEP_JOIN && node->join.has_overtaken)
            PQ_SAY(self, ", probed earlier than planned");
        PQ_TRY(pq_cut_note(self, &description->findings, "Method"));
    }
    return node->kind == PQ_STEP_SCAN ? describe_reading(self, description) : PQ_OK;
}
