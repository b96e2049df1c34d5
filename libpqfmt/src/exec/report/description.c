#include "exec/report/description.h"

#include <glib.h>
#include <inttypes.h>

#include "plan/print.h"

pq_status pq_cut_text(pq_describer *self, const char **text)
{
    pq_bytes said = {self->text->data + self->start, self->text->size - self->start};
    PQ_TRY(pq_arena_copy(self->physical->planner->arena, said, &said, self->err));
    *text = (const char *)said.data;
    self->text->size = self->start;
    return PQ_OK;
}

pq_status pq_cut_note(pq_describer *self, pq_notes *notes, const char *label)
{
    notes->items[notes->count].label = label;
    return pq_cut_text(self, &notes->items[notes->count++].value);
}

static pq_status say_expr(pq_describer *self, const pq_expr *expr)
{
    return pq_expr_format(expr, PQ_EXPR_PLAN, self->text, self->err);
}

static pq_status say_exprs(pq_describer *self, pq_exprs exprs)
{
    return pq_exprs_format(exprs, self->text, self->err);
}

pq_status pq_type_format_for_plan(const pq_type *type, pq_buffer *text, pq_error *err)
{
    pq_label label = pq_type_label(type);
    if (!pq_type_is_nested(type)) {
        for (char *letter = label.text; *letter; letter++) *letter = g_ascii_tolower(*letter);
        return pq_buffer_printf(text, err, "%s", label.text);
    }
    pq_type_id id = type->id;
    if (id == PQ_TYPE_MAP) type = type->fields[0].type;
    PQ_TRY(pq_buffer_printf(text, err, "%s<",
                            id == PQ_TYPE_STRUCT ? "struct"
                            : id == PQ_TYPE_MAP  ? "map"
                                                 : "array"));
    for (size_t i = 0; i < type->field_count; i++) {
        if (i) PQ_TRY(pq_buffer_printf(text, err, ","));
        if (id == PQ_TYPE_STRUCT) PQ_TRY(pq_buffer_printf(text, err, "%s:", type->fields[i].name));
        PQ_TRY(pq_type_format_for_plan(type->fields[i].type, text, err));
    }
    return pq_buffer_printf(text, err, ">");
}

static bool is_stored_column(void *scan, const pq_expr *expr)
{
    const pq_plan *plan = scan;
    return expr->op == PQ_OP_COLUMN &&
           pq_dataset_partition_of(plan->scan.table->dataset, pq_scan_index_of(plan, expr)) ==
               SIZE_MAX;
}

/* As in Spark, filters on partitions are shown as expressions. */
static pq_status say_scan_filters(pq_describer *self, const pq_step *node, bool of_partitions)
{
    const pq_plan_scan *scan = &node->plan->scan;
    const char *comma = "";
    PQ_SAY(self, "[");
    for (size_t i = 0; i < scan->filter_count; i++) {
        const pq_pushed_filter *filter = &scan->filters[i];
        if (of_partitions == pq_expr_any(filter->predicate, is_stored_column, (void *)node->plan))
            continue;
        PQ_SAY(self, "%s%s", comma, of_partitions ? "" : filter->pushdown.text);
        if (of_partitions) PQ_TRY(say_expr(self, filter->predicate));
        comma = ", ";
    }
    for (const pq_runtime_filter *link = node->filters; link; link = link->next_of_scan) {
        if (!of_partitions || link->source->kind != PQ_STEP_JOIN ||
            pq_expr_any(link->target->expr, is_stored_column, (void *)node->plan))
            continue;
        PQ_SAY(self, "%sdynamicpruningexpression(", comma);
        PQ_TRY(say_expr(self, link->target->expr));
        PQ_SAY(self, ")");
        comma = ", ";
    }
    PQ_SAY(self, "]");
    return PQ_OK;
}

static pq_status say_runtime_filter(pq_describer *self, const pq_runtime_filter *link)
{
    const pq_step *source = link->source;
    PQ_TRY(say_expr(self, link->target->expr));
    if (source->kind == PQ_STEP_SORT) {
        PQ_SAY(self, " within the top %" PRIu64, source->sort.limit);
        return PQ_OK;
    }
    static const char *const tests[] = {[PQ_EQ] = "IN keys",
                                        [PQ_LT] = "< max",
                                        [PQ_LE] = "<= max",
                                        [PQ_GT] = "> min",
                                        [PQ_GE] = ">= min"};
    PQ_SAY(self, " %s(", tests[link->comparison]);
    PQ_TRY(say_expr(self, link->build_value));
    PQ_SAY(self, ")");
    if (!self->has_run) return PQ_OK;
    const char *kind = pq_runtime_filter_kind(link);
    PQ_SAY(self, " as %s", kind ? kind : "nothing");
    if (kind) PQ_SAY(self, " of %" PRIu64 " keys", link->key_count);
    if (link->refusal) PQ_SAY(self, " (%s)", link->refusal);
    return PQ_OK;
}

static pq_status note_runtime_filters(pq_describer *self, pq_description *to)
{
    const pq_step *node = to->node;
    PQ_SAY(self, "[");
    for (const pq_runtime_filter *link = node->filters; link;
         link = node->kind == PQ_STEP_SCAN ? link->next_of_scan : link->next_of_source) {
        if (link != node->filters) PQ_SAY(self, ", ");
        PQ_TRY(say_runtime_filter(self, link));
    }
    PQ_SAY(self, "]");
    return pq_cut_note(self, &to->notes, "RuntimeFilters");
}

/* Why the conditions of a filter just above were not left to the scan. */
static pq_status note_unpushed(pq_describer *self, pq_description *to)
{
    const pq_step *scan = to->node, *filter = scan->parent;
    if (!filter || filter->kind != PQ_STEP_FILTER) return PQ_OK;
    PQ_SAY(self, "[");
    for (size_t i = 0; i < filter->plan->conditions.count; i++) {
        const pq_expr *condition = filter->plan->conditions.items[i];
        pq_pushdown pushdown = {.reason = "the table is not Parquet"};
        if (scan->plan->scan.table->dataset)
            PQ_TRY(pq_scan_push_down(self->physical->planner->arena, scan->plan, condition,
                                     &pushdown, self->err));
        if (i) PQ_SAY(self, ", ");
        PQ_TRY(say_expr(self, condition));
        PQ_SAY(self, ": %s", pushdown.exact ? "the rule is switched off" : pushdown.reason);
    }
    PQ_SAY(self, "]");
    return pq_cut_note(self, &to->notes, "NotPushed");
}

/* The columns that only filters use are read too. Partition columns are not. */
static pq_status note_read_schema(pq_describer *self, pq_description *to)
{
    const pq_step *node = to->node;
    const pq_catalog_table *table = node->plan->scan.table;
    pq_arena *arena = self->physical->planner->arena;
    pq_expr_set used = {0};
    pq_field *fields;
    pq_type read = {.id = PQ_TYPE_STRUCT};
    PQ_TRY(pq_expr_set_add_columns(arena, &used, node->columns, self->err));
    for (size_t i = 0; i < node->plan->scan.filter_count; i++)
        PQ_TRY(pq_expr_set_add_columns(
            arena, &used, (pq_exprs){&node->plan->scan.filters[i].predicate, 1}, self->err));
    PQ_ARENA_ARRAY(fields, arena, used.index.count, self->err);
    for (size_t i = 0; i < table->schema->field_count; i++) {
        const pq_field *field = &table->schema->fields[i];
        const pq_expr *column;
        PQ_TRY(pq_expr_column(arena, node->plan->scan.first_id + (pq_column_id)i, field->name,
                              field->type, true, &column, self->err));
        column = pq_expr_map_get(&used.index, column);
        if (column && (!table->dataset || is_stored_column((void *)node->plan, column)))
            fields[read.field_count++] = (pq_field){.name = field->name, .type = column->type};
    }
    read.fields = fields;
    PQ_TRY(pq_type_format_for_plan(&read, self->text, self->err));
    return pq_cut_note(self, &to->notes, "ReadSchema");
}

static pq_status describe_scan(pq_describer *self, pq_description *to)
{
    const pq_step *node = to->node;
    const pq_catalog_table *table = node->plan->scan.table;
    bool is_file = !((const pq_table_handle *)table->handle)->rows;
    PQ_SAY(self, "%s %s %s", is_file ? "FileScan" : "Scan", table->format, table->name);
    PQ_TRY(pq_cut_text(self, &to->name));
    PQ_TRY(say_exprs(self, node->columns));
    PQ_TRY(pq_cut_text(self, &to->arguments));
    PQ_SAY(self, "%s", table->location);
    PQ_TRY(pq_cut_note(self, &to->notes, "Location"));
    PQ_TRY(say_scan_filters(self, node, true));
    PQ_TRY(pq_cut_note(self, &to->notes, "PartitionFilters"));
    PQ_TRY(say_scan_filters(self, node, false));
    PQ_TRY(pq_cut_note(self, &to->notes, "PushedFilters"));
    PQ_TRY(note_runtime_filters(self, to));
    if (self->is_detailed) PQ_TRY(note_unpushed(self, to));
    return note_read_schema(self, to);
}

static pq_status say_join_keys(pq_describer *self, const pq_plan_join *join, pq_join_side side)
{
    for (size_t k = 0; k < join->key_count; k++) {
        PQ_SAY(self, "%s%s", k ? ", " : "[", join->keys[k].null_safe ? "nullsafe " : "");
        PQ_TRY(say_expr(self, side == PQ_LEFT ? join->keys[k].left : join->keys[k].right));
    }
    if (join->key_count) PQ_SAY(self, "], ");
    return PQ_OK;
}

static pq_status describe_join(pq_describer *self, pq_description *to)
{
    const pq_step *node = to->node;
    const pq_plan_join *join = &node->plan->join;
    pq_join_side built = self->has_run ? pq_join_built_side(node->op) : node->join.build_side;
    to->name = join->key_count ? "BroadcastHashJoin" : "BroadcastNestedLoopJoin";
    PQ_TRY(say_join_keys(self, join, PQ_LEFT));
    PQ_TRY(say_join_keys(self, join, PQ_RIGHT));
    PQ_SAY(self, "%s, Build%s%s", pq_join_kind_name(join->kind),
           built == PQ_LEFT ? "Left" : "Right", join->null_aware ? ", NullAware" : "");
    if (join->residual.count) {
        PQ_SAY(self, ", ");
        PQ_TRY(say_exprs(self, join->residual));
    }
    PQ_TRY(pq_cut_text(self, &to->arguments));
    const char *reason = self->has_run ? pq_no_filter_reason(node) : node->join.no_filter_reason;
    if (!reason) return PQ_OK;
    PQ_SAY(self, "%s", reason);
    return pq_cut_note(self, &to->notes, "NoRuntimeFilter");
}

static pq_status say_projections(pq_describer *self, const pq_step *node)
{
    enum { SHOWN = 25 };
    PQ_SAY(self, "[");
    for (size_t i = 0; i < PQ_MIN(node->columns.count, (size_t)SHOWN); i++) {
        if (i) PQ_SAY(self, ", ");
        if (!pq_expr_equal(node->projections.items[i], node->columns.items[i])) {
            PQ_TRY(say_expr(self, node->projections.items[i]));
            PQ_SAY(self, " AS ");
        }
        PQ_TRY(say_expr(self, node->columns.items[i]));
    }
    if (node->columns.count > SHOWN) PQ_SAY(self, ", ... %zu more", node->columns.count - SHOWN);
    PQ_SAY(self, "]");
    return PQ_OK;
}

static pq_status say_aggregate(pq_describer *self, const pq_step *node)
{
    const pq_step *input = node->inputs[0];
    pq_exprs keys = node->aggregate.keys;
    if (input->kind == PQ_STEP_ARRANGE) keys = pq_exprs_slice(input->projections, 0, keys.count);
    PQ_SAY(self, "(keys=");
    PQ_TRY(say_exprs(self, keys));
    PQ_SAY(self, ", %sfunctions=", node->aggregate.is_partial ? "partial " : "");
    PQ_TRY(say_exprs(self, node->aggregate.calls));
    PQ_SAY(self, ", output=");
    PQ_TRY(say_exprs(self, node->columns));
    PQ_SAY(self, ")");
    return PQ_OK;
}

static pq_status say_sort(pq_describer *self, const pq_step *node)
{
    bool is_top = node->sort.limit != PQ_NO_LIMIT;
    if (is_top) PQ_SAY(self, "(limit=%" PRIu64 ", orderBy=", node->sort.limit);
    PQ_TRY(pq_orderings_format(node->sort.order, self->text, self->err));
    if (is_top) PQ_SAY(self, ")");
    return PQ_OK;
}

static pq_status say_arguments(pq_describer *self, const pq_step *node)
{
    switch (node->kind) {
    case PQ_STEP_PROJECT: return say_projections(self, node);
    case PQ_STEP_AGGREGATE: return say_aggregate(self, node);
    case PQ_STEP_SORT: return say_sort(self, node);
    case PQ_STEP_SHARED: return say_exprs(self, node->columns);
    case PQ_STEP_EXPAND:
        PQ_SAY(self, "%zu copies, ", node->copies);
        return say_exprs(self, node->columns);
    case PQ_STEP_RANK_FILTER:
        PQ_TRY(say_exprs(self, node->plan->window.partition));
        PQ_SAY(self, ", %" PRIu64, node->plan->window.rank_limit);
        return PQ_OK;
    default: return pq_plan_format_details(node->plan, self->text, self->err);
    }
}

static pq_status describe_node(pq_describer *self, pq_description *to)
{
    static const char *const names[] = {[PQ_STEP_VALUES] = "LocalTableScan",
                                        [PQ_STEP_RANGE] = "Range",
                                        [PQ_STEP_EMPTY] = "EmptyRelation",
                                        [PQ_STEP_FILTER] = "Filter",
                                        [PQ_STEP_PROJECT] = "Project",
                                        [PQ_STEP_EXPAND] = "Expand",
                                        [PQ_STEP_AGGREGATE] = "HashAggregate",
                                        [PQ_STEP_WINDOW] = "Window",
                                        [PQ_STEP_RANK_FILTER] = "WindowGroupLimit",
                                        [PQ_STEP_UNION] = "Union",
                                        [PQ_STEP_SORT] = "Sort",
                                        [PQ_STEP_LIMIT] = "GlobalLimit",
                                        [PQ_STEP_GENERATE] = "Generate",
                                        [PQ_STEP_SHARED] = "InMemoryTableScan"};
    const pq_step *node = to->node;
    if (node->kind == PQ_STEP_SCAN) return describe_scan(self, to);
    if (node->kind == PQ_STEP_JOIN) return describe_join(self, to);
    bool is_top = node->kind == PQ_STEP_SORT && node->sort.limit != PQ_NO_LIMIT;
    to->name = is_top ? "TakeOrderedAndProject" : names[node->kind];
    PQ_TRY(say_arguments(self, node));
    if (self->text->size > self->start && self->text->data[self->start] == ' ') {
        self->text->size--;
        memmove(self->text->data + self->start, self->text->data + self->start + 1,
                self->text->size - self->start);
    }
    return pq_cut_text(self, &to->arguments);
}

/* The time that goes into arranging a node's input counts as its own. */
static pq_status describe_tree(pq_describer *self, const pq_step *node, pq_description *to)
{
    *to = (pq_description){
        .node = node, .input_count = node->input_count, .nanoseconds = pq_step_nanoseconds(node)};
    PQ_ARENA_ARRAY(to->inputs, self->physical->planner->arena, node->input_count, self->err);
    for (size_t i = 0; i < node->input_count; i++) {
        const pq_step *input = node->inputs[i];
        for (; input->kind == PQ_STEP_ARRANGE; input = input->inputs[0])
            to->nanoseconds += pq_step_nanoseconds(input);
        PQ_TRY(describe_tree(self, input, &to->inputs[i]));
    }
    to->number = ++self->next_number;
    PQ_TRY(describe_node(self, to));
    return self->has_run ? pq_describe_outcome(self, to) : PQ_OK;
}

pq_status pq_describe_plan(pq_physical_plan *physical, pq_detail detail, pq_buffer *scratch,
                           pq_description *root, pq_error *err)
{
    PQ_TRY(pq_buffer_reserve(scratch, 1, err));
    pq_describer self = {.physical = physical,
                         .is_detailed = detail >= PQ_DETAILED,
                         .has_run = detail == PQ_AS_RUN,
                         .text = scratch,
                         .start = scratch->size,
                         .err = err};
    const pq_step *node = physical->root;
    while (node->kind == PQ_STEP_ARRANGE) node = node->inputs[0];
    return describe_tree(&self, node, root);
}
