/* The leaves of a plan: tables and VALUES. They are opened when they start, so a scan that an empty
 * join makes needless costs nothing. */
#include "exec/physical/build.h"

static pq_status note_fate(void *user, const pq_finding *finding, pq_error *err)
{
    pq_step *node = user;
    if (finding->column) return PQ_OK;
    pq_row_group_fate fate = {finding->file, finding->row_group, finding->skip, finding->total,
                              finding->left};
    pthread_mutex_lock(&node->physical->lock);
    pq_status status = pq_buffer_append(&node->scan.fates, &fate, sizeof fate, err);
    pthread_mutex_unlock(&node->physical->lock);
    return status;
}

static pq_status add_filters(const pq_step *node, pq_stream *scan, pq_error *err)
{
    const pq_plan_scan *plan = &node->plan->scan;
    for (size_t i = 0; i < plan->filter_count; i++)
        PQ_TRY(pq_scan_add_filter(scan, plan->filters[i].pushdown.filter, err));
    for (pq_runtime_filter *from = node->filters; from; from = from->next_of_scan) {
        if (from->from_footers) PQ_TRY(pq_scan_add_hint(scan, from->from_footers, err));
        if (from->source->kind == PQ_STEP_SORT)
            PQ_TRY(pq_scan_add_live_hint(scan, from->target->column, &from->filter, err));
        else if (from->filter)
            PQ_TRY(
                (from->binding ? pq_scan_add_filter : pq_scan_add_hint)(scan, from->filter, err));
    }
    return PQ_OK;
}

static pq_status open_scan(void *self, pq_stream **scan, pq_error *err)
{
    pq_step *node = self;
    const pq_catalog_table *table = node->plan->scan.table;
    const pq_run_options *options = &node->physical->options;
    if (!table->dataset)
        return pq_input_scan(((const pq_table_handle *)table->handle)->input, node->scan.indexes,
                             node->columns.count, scan, err);
    const pq_type **types;
    PQ_ARENA_ARRAY(types, &node->physical->memory, node->columns.count, err);
    for (size_t i = 0; i < node->columns.count; i++) types[i] = node->columns.items[i]->type;
    PQ_TRY(pq_scan_open(table->dataset,
                        &(pq_scan_options){.columns = node->scan.indexes,
                                           .column_count = node->columns.count,
                                           .types = types,
                                           .disabled_skips = options->disabled_skips,
                                           .observe = options->map_row_groups ? note_fate : NULL,
                                           .observer = node},
                        scan, err));
    return add_filters(node, *scan, err);
}

pq_status pq_build_scan(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                        pq_step **node, pq_error *err)
{
    pq_arena *arena = physical->planner->arena;
    size_t *indexes;
    PQ_ARENA_ARRAY(indexes, arena, wanted.count, err);
    for (size_t i = 0; i < wanted.count; i++) indexes[i] = pq_scan_index_of(plan, wanted.items[i]);
    PQ_TRY(pq_step_new(physical, PQ_STEP_SCAN, plan, NULL, 0, wanted, node, err));
    pq_step *scan = *node;
    scan->scan.indexes = indexes;
    scan->scan.fates.context = arena->context;
    const pq_pile *rows = ((const pq_table_handle *)plan->scan.table->handle)->rows;
    if (rows) return pq_pile_scan_new(arena, rows, indexes, scan->stream.schema, &scan->op, err);
    return pq_deferred_new(arena, open_scan, scan, scan->stream.schema, &scan->op, err);
}

static pq_status append_computed(pq_column *column, const pq_program *program, pq_context *context,
                                 pq_error *err)
{
    pq_evaluator *evaluator;
    pq_vector value;
    PQ_TRY(pq_evaluator_new(context, program, &evaluator, err));
    pq_status status = pq_evaluate(evaluator, &(pq_batch){.count = 1}, &value, err);
    if (status == PQ_OK) status = pq_column_append(column, &value, (pq_selection){.count = 1}, err);
    pq_evaluator_free(evaluator);
    return status;
}

static pq_status fill_values(const pq_step *node, pq_table *table, pq_error *err)
{
    pq_arena *arena = &node->physical->memory;
    pq_exprs cells = node->plan->values.cells;
    PQ_TRY(pq_table_init(table, arena->context, node->stream.schema, err));
    for (size_t i = 0; i < cells.count; i++) {
        pq_column *column = &table->columns[i % node->columns.count];
        if (cells.items[i]->op == PQ_OP_LITERAL && !pq_type_is_nested(column->type)) {
            PQ_TRY(pq_column_append_value(column, &cells.items[i]->value, err));
            continue;
        }
        pq_arena_mark mark = pq_arena_save(arena);
        const pq_program *program;
        PQ_TRY(pq_compile(arena, pq_exprs_slice(cells, i, 1), (pq_exprs){0}, &program, err));
        PQ_TRY(append_computed(column, program, arena->context, err));
        pq_arena_restore(arena, mark);
    }
    table->count = node->plan->values.row_count;
    return PQ_OK;
}

static pq_status open_values(void *node, pq_stream **rows, pq_error *err)
{
    pq_table table = {0};
    pq_status status = fill_values(node, &table, err);
    if (status == PQ_OK) status = pq_table_into_stream(&table, rows, err);
    pq_table_free(&table);
    return status;
}

pq_status pq_build_values(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                          pq_step **node, pq_error *err)
{
    (void)wanted;
    PQ_TRY(pq_step_new(physical, PQ_STEP_VALUES, plan, NULL, 0, plan->outputs, node, err));
    return pq_deferred_new(physical->planner->arena, open_values, *node, (*node)->stream.schema,
                           &(*node)->op, err);
}

/* The first node, after these turns, that has no input or several. */
static pq_step *follow_turns(pq_step *node, const pq_plan_turn *last)
{
    if (last) node = follow_turns(node, last->earlier)->inputs[last->input];
    while (node->input_count == 1) node = node->inputs[0];
    return node;
}

pq_status pq_link_filters(const pq_runtime_filter *model, size_t input,
                          const pq_filter_route *route, pq_error *err)
{
    pq_step *source = model->source;
    for (const pq_filter_target *target = route->targets; target; target = target->next) {
        pq_runtime_filter *link;
        PQ_ARENA_ARRAY(link, pq_step_arena(source), 1, err);
        *link = *model;
        link->scan = follow_turns(source->inputs[input], target->last_turn);
        link->target = target;
        link->next_of_source = source->filters;
        link->next_of_scan = link->scan->filters;
        source->filters = link->scan->filters = link;
    }
    return PQ_OK;
}
