/* The HTML profile: one page without scripts, which loads nothing. */
#include <glib.h>
#include <inttypes.h>
#include <stdlib.h>

#include "exec/report/description.h"

static const char HEAD[] =
    "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
    "<meta http-equiv=\"Content-Security-Policy\" "
    "content=\"default-src 'none'; style-src 'unsafe-inline'\">\n"
    "<meta name=\"viewport\" content=\"width=device-width\"><title>pqquery profile</title><style>\n"
    "body{font:14px/1.4 system-ui,sans-serif;margin:24px;color:#1c2430;background:#fff}\n"
    "h1{font-size:20px;margin:0}h2{font-size:16px;margin:24px 0 6px}p{margin:4px 0}\n"
    "code{font-size:12px;color:#4a5568;overflow-wrap:anywhere}\n"
    ".plan{overflow-x:auto}.plan ul{display:flex;margin:0;padding:0;list-style:none;"
    "width:max-content}\n"
    ".plan li{display:flex;flex-direction:column;align-items:center;position:relative;padding:0 "
    "8px}\n"
    ".plan ul ul>li{padding-top:14px}\n"
    ".plan ul ul>li::before{content:'';position:absolute;top:0;left:0;right:0;"
    "border-top:1px solid #8793a5}\n"
    ".plan ul ul>li:first-child::before{left:50%}.plan ul ul>li:last-child::before{right:50%}\n"
    ".plan ul ul>li::after,.plan ul ul::before{content:'';position:absolute;top:0;left:50%;"
    "height:14px;border-left:1px solid #8793a5}\n"
    ".plan ul ul{position:relative;padding-top:14px}\n"
    ".node{width:300px;border:1px solid #8793a5;border-radius:6px;padding:6px 10px;"
    "background:#f7f9fc;overflow-wrap:anywhere}.node p{font-size:12px;margin:2px 0}\n"
    ".bar{height:5px;background:#dde3ec;margin:4px 0}.bar div{height:5px;background:#d55e00}\n"
    ".map{display:flex;flex-wrap:wrap;gap:2px;margin:8px 0}\n"
    "i{display:inline-block;width:14px;height:14px;vertical-align:-2px}.key i{margin:0 4px 0 "
    "12px}\n"
    ".read{background:#d55e00}.partly{background:#f0b429}.partition{background:#6b7280}"
    ".stats{background:#0072b2}.bloom{background:#009e73}.page{background:#56b4e9}"
    ".dictionary{background:#cc79a7}\n"
    "</style></head><body>\n<h1>pqquery profile</h1>\n";

#define WRITE(text, err, ...) PQ_TRY(pq_buffer_printf(text, err, __VA_ARGS__))

static pq_status write_escaped(const char *raw, pq_buffer *text, pq_error *err)
{
    g_autofree char *valid = g_utf8_make_valid(raw, -1);
    g_autofree char *escaped = g_markup_escape_text(valid, -1);
    return pq_buffer_printf(text, err, "%s", escaped);
}

static pq_status write_notes(const pq_notes *notes, pq_buffer *text, pq_error *err)
{
    for (size_t i = 0; i < notes->count; i++) {
        if (strcmp(notes->items[i].value, "[]") == 0) continue;
        WRITE(text, err, "<p>%s: <code>", notes->items[i].label);
        PQ_TRY(write_escaped(notes->items[i].value, text, err));
        WRITE(text, err, "</code></p>");
    }
    return PQ_OK;
}

static uint64_t total_time(const pq_description *node)
{
    uint64_t time = node->nanoseconds;
    for (size_t i = 0; i < node->input_count; i++) time += total_time(&node->inputs[i]);
    return time;
}

static pq_status write_node(const pq_description *node, uint64_t total, pq_buffer *text,
                            pq_error *err)
{
    WRITE(text, err, "<li><div class=\"node\"><b>(%zu) ", node->number);
    PQ_TRY(write_escaped(node->name, text, err));
    WRITE(text, err, "</b><div class=\"bar\"><div style=\"width:%d%%\"></div></div><p>%s</p><code>",
          (int)(100 * (double)node->nanoseconds / (double)(total + 1)), node->figures);
    PQ_TRY(write_escaped(node->arguments, text, err));
    WRITE(text, err, "</code>");
    if (node->node->kind != PQ_STEP_SCAN) {
        PQ_TRY(write_notes(&node->notes, text, err));
        PQ_TRY(write_notes(&node->findings, text, err));
    }
    WRITE(text, err, "</div>\n%s", node->input_count ? "<ul>" : "");
    for (size_t i = 0; i < node->input_count; i++)
        PQ_TRY(write_node(&node->inputs[i], total, text, err));
    return pq_buffer_printf(text, err, "%s</li>\n", node->input_count ? "</ul>" : "");
}

static int compare_fates(const void *left, const void *right)
{
    const pq_row_group_fate *a = left, *b = right;
    if (a->file != b->file) return a->file < b->file ? -1 : 1;
    return (a->row_group > b->row_group) - (a->row_group < b->row_group);
}

static pq_status write_map(const pq_step *scan, pq_buffer *text, pq_error *err)
{
    pq_row_group_fate *fates = (pq_row_group_fate *)scan->scan.fates.data;
    size_t count = scan->scan.fates.size / sizeof *fates;
    if (!count) return PQ_OK;
    const pq_listing *listing = pq_dataset_listing(scan->plan->scan.table->dataset);
    qsort(fates, count, sizeof *fates, compare_fates);
    WRITE(text, err, "<div class=\"map\">");
    for (const pq_row_group_fate *fate = fates; fate < fates + count; fate++) {
        const char *style = fate->skip < PQ_SKIP_COUNT     ? pq_skip_name(fate->skip)
                            : fate->rows_read < fate->rows ? "partly"
                                                           : "read";
        WRITE(text, err, "<i class=\"%s\" title=\"", style);
        PQ_TRY(write_escaped(listing->files[fate->file].path, text, err));
        WRITE(text, err, ", row group %zu: %s, %" PRIu64 " of %" PRIu64 " rows\"></i>\n",
              fate->row_group, style, fate->rows_read, fate->rows);
    }
    return pq_buffer_printf(text, err, "</div>\n");
}

static pq_status write_scans(const pq_description *node, pq_buffer *text, pq_error *err)
{
    for (size_t i = 0; i < node->input_count; i++) PQ_TRY(write_scans(&node->inputs[i], text, err));
    if (node->node->kind != PQ_STEP_SCAN) return PQ_OK;
    WRITE(text, err, "<h2>(%zu) ", node->number);
    PQ_TRY(write_escaped(node->name, text, err));
    WRITE(text, err, "</h2>\n");
    PQ_TRY(write_map(node->node, text, err));
    PQ_TRY(write_notes(&node->findings, text, err));
    return write_notes(&node->notes, text, err);
}

pq_status pq_profile_html(pq_run run, pq_buffer *text, pq_error *err)
{
    pq_description root;
    PQ_TRY(pq_describe_plan(run.physical, PQ_AS_RUN, text, &root, err));
    WRITE(text, err, "%s<p>%" PRIu64 " rows in %.2f ms on %d threads, after %.2f ms of planning. ",
          HEAD, pq_step_rows(run.physical->root), (double)run.running_nanoseconds / 1e6,
          text->context->threads, (double)run.planning_nanoseconds / 1e6);
    WRITE(text, err, "Peak memory: %s.</p>\n<h2>Plan</h2>\n<div class=\"plan\"><ul>",
          pq_size_label(pq_context_peak_memory(text->context)).text);
    PQ_TRY(write_node(&root, total_time(&root), text, err));
    WRITE(text, err,
          "</ul></div>\n<h2>Row groups</h2>\n<p class=\"key\">Read:<i class=\"read\"></i>whole"
          "<i class=\"partly\"></i>some pages &emsp; Skipped by:");
    for (pq_skip skip = 0; skip < PQ_SKIP_COUNT; skip++)
        WRITE(text, err, "<i class=\"%s\"></i>%s", pq_skip_name(skip), pq_skip_name(skip));
    WRITE(text, err, "</p>\n");
    PQ_TRY(write_scans(&root, text, err));
    return pq_buffer_printf(text, err, "</body></html>\n");
}
