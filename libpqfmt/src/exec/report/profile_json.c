/* The JSON profile. docs/pqquery.md lists its fields. */
#include "exec/report/description.h"
#include "text/json_writer.h"

static void write_tally(pq_json_writer *json, const char *key, pq_tally tally)
{
    pq_json_object(json, key);
    pq_json_uint(json, "total", tally.total);
    pq_json_uint(json, "read", tally.read);
    pq_json_end(json);
}

static void write_runtime_filter(pq_json_writer *json, const pq_runtime_filter *link)
{
    const pq_type *schema = link->target->scan->scan.table->schema;
    bool of_join = link->source->kind == PQ_STEP_JOIN;
    pq_json_object(json, NULL);
    pq_json_string(json, "column", schema->fields[link->target->column.index].name);
    pq_json_string(json, "source", of_join ? "join" : "top_n");
    pq_json_string(json, "kind", pq_runtime_filter_kind(link));
    if (of_join) pq_json_uint(json, "keys", link->key_count);
    if (link->refusal) pq_json_string(json, "reason", link->refusal);
    pq_json_end(json);
}

static void write_scan(pq_json_writer *json, const pq_catalog_table *table,
                       const pq_scan_profile *scan, const pq_runtime_filter *filters)
{
    pq_json_object(json, NULL);
    pq_json_string(json, "table", table->name);
    pq_json_string(json, "location", table->location);
    write_tally(json, "files", scan->files);
    write_tally(json, "row_groups", scan->row_groups);
    write_tally(json, "bytes", scan->bytes);
    write_tally(json, "rows", scan->rows);
    pq_json_uint(json, "pages_read", scan->pages_read);
    pq_json_uint(json, "rows_out", scan->rows_out);
    pq_json_object(json, "skipped");
    for (pq_skip skip = 0; skip < PQ_SKIP_COUNT; skip++) {
        pq_json_object(json, pq_skip_name(skip));
        pq_json_uint(json, "row_groups", scan->row_groups_skipped[skip]);
        pq_json_uint(json, "rows", scan->rows_skipped[skip]);
        pq_json_end(json);
    }
    pq_json_end(json);
    pq_json_array(json, "runtime_filters");
    for (const pq_runtime_filter *link = filters; link; link = link->next_of_scan)
        write_runtime_filter(json, link);
    pq_json_end(json);
    pq_json_end(json);
}

static void write_scans(pq_json_writer *json, const pq_description *node)
{
    for (size_t i = 0; i < node->input_count; i++) write_scans(json, &node->inputs[i]);
    if (node->node->kind == PQ_STEP_SCAN)
        write_scan(json, node->node->plan->scan.table, &node->scan, node->node->filters);
}

static const pq_plan *first_scan_of(const pq_plan *plan, const pq_catalog_table *table)
{
    const pq_plan *found = plan->kind == PQ_PLAN_SCAN && plan->scan.table == table ? plan : NULL;
    for (size_t i = 0; !found && i < plan->input_count; i++)
        found = first_scan_of(plan->inputs[i], table);
    return found;
}

/* The tables that the optimizer found no need to scan. */
static pq_status write_removed_scans(pq_json_writer *json, pq_run run, const pq_plan *plan)
{
    for (size_t i = 0; i < plan->input_count; i++)
        PQ_TRY(write_removed_scans(json, run, plan->inputs[i]));
    if (plan->kind != PQ_PLAN_SCAN || first_scan_of(run.physical->root->plan, plan->scan.table) ||
        first_scan_of(run.analyzed, plan->scan.table) != plan)
        return PQ_OK;
    pq_scan_profile unread;
    PQ_TRY(pq_profile_table(plan->scan.table, NULL, &unread, json->err));
    write_scan(json, plan->scan.table, &unread, NULL);
    return PQ_OK;
}

static void write_operators(pq_json_writer *json, const pq_description *node)
{
    for (size_t i = 0; i < node->input_count; i++) write_operators(json, &node->inputs[i]);
    const pq_operator *op = node->node->op;
    pq_json_object(json, NULL);
    pq_json_uint(json, "id", node->number);
    pq_json_string(json, "name", node->name);
    pq_json_string(json, "arguments", node->arguments);
    pq_json_array(json, "inputs");
    for (size_t i = 0; i < node->input_count; i++) pq_json_uint(json, NULL, node->inputs[i].number);
    pq_json_end(json);
    pq_json_uint(json, "estimated_rows", (uint64_t)(node->estimated_rows + 0.5));
    pq_json_uint(json, "rows", pq_step_rows(node->node));
    pq_json_double(json, "ms", (double)node->nanoseconds / 1e6);
    pq_json_uint(json, "memory_bytes", op->held_bytes);
    pq_json_uint(json, "spilled_bytes", op->spilled_bytes);
    if (op->method) pq_json_string(json, "method", op->method);
    if (node->node->kind == PQ_STEP_JOIN) {
        pq_json_string(json, "no_runtime_filter", pq_no_filter_reason(node->node));
        pq_json_bool(json, "probed_earlier", node->node->join.has_overtaken);
    }
    pq_json_end(json);
}

pq_status pq_profile_json(pq_run run, pq_buffer *text, pq_error *err)
{
    pq_description root;
    PQ_TRY(pq_describe_plan(run.physical, PQ_AS_RUN, text, &root, err));
    pq_json_writer json = {.text = text, .err = err};
    pq_json_object(&json, NULL);
    pq_json_uint(&json, "rows", pq_step_rows(run.physical->root));
    pq_json_double(&json, "planning_ms", (double)run.planning_nanoseconds / 1e6);
    pq_json_double(&json, "execution_ms", (double)run.running_nanoseconds / 1e6);
    pq_json_int(&json, "threads", text->context->threads);
    pq_json_uint(&json, "peak_memory_bytes", pq_context_peak_memory(text->context));
    pq_json_array(&json, "scans");
    write_scans(&json, &root);
    PQ_TRY(write_removed_scans(&json, run, run.analyzed));
    pq_json_end(&json);
    pq_json_array(&json, "operators");
    write_operators(&json, &root);
    pq_json_end(&json);
    pq_json_end(&json);
    return json.status;
}
