/* Physical plans as plain text, in Spark's shape. */
#include "exec/report/description.h"
#include "plan/print.h"

typedef pq_status line_writer(const pq_description *node, const pq_tree_place *place,
                              pq_buffer *text, pq_error *err);

static pq_status write_tree(const pq_description *node, const pq_tree_place *place,
                            line_writer *write, pq_buffer *text, pq_error *err)
{
    PQ_TRY(pq_tree_indent(place, text, err));
    PQ_TRY(write(node, place, text, err));
    for (size_t i = 0; i < node->input_count; i++)
        PQ_TRY(write_tree(&node->inputs[i], &(pq_tree_place){place, i + 1 == node->input_count},
                          write, text, err));
    return PQ_OK;
}

/* Blank where a node's line has its branch, with the bars of its ancestors and its inputs. */
static pq_status indent_below(const pq_tree_place *place, pq_buffer *text, pq_error *err)
{
    if (!place) return PQ_OK;
    PQ_TRY(indent_below(place->parent, text, err));
    return pq_buffer_printf(text, err, place->is_last ? "   " : ":  ");
}

static pq_status write_full_line(const pq_description *node, const pq_tree_place *place,
                                 pq_buffer *text, pq_error *err)
{
    bool is_call = node->node->kind == PQ_STEP_AGGREGATE ||
                   (node->node->kind == PQ_STEP_SORT && node->arguments[0] == '(');
    PQ_TRY(pq_buffer_printf(text, err, "%s%s%s", node->name,
                            is_call || !*node->arguments ? "" : " ", node->arguments));
    for (size_t i = 0; i < node->notes.count; i++)
        PQ_TRY(pq_buffer_printf(text, err, "%s%s: %s",
                                i || node->node->kind != PQ_STEP_SCAN ? ", " : " ",
                                node->notes.items[i].label, node->notes.items[i].value));
    PQ_TRY(pq_buffer_printf(text, err, "\n"));
    for (size_t i = 0; node->figures && i <= node->findings.count; i++) {
        PQ_TRY(indent_below(place, text, err));
        PQ_TRY(pq_buffer_printf(text, err, "%s  ", node->input_count ? "|" : " "));
        PQ_TRY(i ? pq_buffer_printf(text, err, "%s: %s\n", node->findings.items[i - 1].label,
                                    node->findings.items[i - 1].value)
                 : pq_buffer_printf(text, err, "%s\n", node->figures));
    }
    return PQ_OK;
}

pq_status pq_explain_tree(pq_physical_plan *physical, pq_buffer *text, pq_error *err)
{
    pq_description root;
    PQ_TRY(pq_describe_plan(physical, PQ_BRIEF, text, &root, err));
    return write_tree(&root, NULL, write_full_line, text, err);
}

pq_status pq_explain_run(pq_run run, pq_buffer *text, pq_error *err)
{
    pq_description root;
    PQ_TRY(pq_describe_plan(run.physical, PQ_AS_RUN, text, &root, err));
    PQ_TRY(write_tree(&root, NULL, write_full_line, text, err));
    return pq_buffer_printf(text, err, "\nPlanning: %.2f ms, Execution: %.2f ms, Peak memory: %s\n",
                            (double)run.planning_nanoseconds / 1e6,
                            (double)run.running_nanoseconds / 1e6,
                            pq_size_label(pq_context_peak_memory(text->context)).text);
}

static pq_status write_numbered_line(const pq_description *node, const pq_tree_place *place,
                                     pq_buffer *text, pq_error *err)
{
    (void)place;
    return pq_buffer_printf(text, err, "%s (%zu)\n", node->name, node->number);
}

static pq_status write_sections(const pq_description *node, pq_buffer *text, pq_error *err)
{
    for (size_t i = 0; i < node->input_count; i++)
        PQ_TRY(write_sections(&node->inputs[i], text, err));
    PQ_TRY(pq_buffer_printf(text, err, "\n(%zu) %s\nOutput [%zu]: ", node->number, node->name,
                            node->node->columns.count));
    PQ_TRY(pq_exprs_format(node->node->columns, text, err));
    PQ_TRY(pq_buffer_printf(text, err, "\n"));
    if (*node->arguments && node->node->kind != PQ_STEP_SCAN)
        PQ_TRY(pq_buffer_printf(text, err, "%s: %s\n",
                                node->node->kind == PQ_STEP_FILTER ? "Condition" : "Arguments",
                                node->arguments));
    for (size_t i = 0; i < node->notes.count; i++)
        PQ_TRY(pq_buffer_printf(text, err, "%s: %s\n", node->notes.items[i].label,
                                node->notes.items[i].value));
    return PQ_OK;
}

pq_status pq_explain_formatted(pq_physical_plan *physical, pq_buffer *text, pq_error *err)
{
    pq_description root;
    PQ_TRY(pq_describe_plan(physical, PQ_DETAILED, text, &root, err));
    PQ_TRY(write_tree(&root, NULL, write_numbered_line, text, err));
    return write_sections(&root, text, err);
}
