/* Drops the columns, and the expressions behind them, that nothing uses.
 *
 * Ids are unique, so one bit array serves the whole plan: going down, each node marks what its live
 * expressions use. The second form of the rule runs last, and also puts a projection wherever a
 * join, sort, window or union would carry columns for nothing; earlier, those would be in the way.
 *
 * The copies of a shared node must keep the same columns. So a first pass leaves them whole and
 * notes what each one's readers use, and a second narrows them all to that. */
#include "optimize/properties.h"
#include "optimize/rules.h"

/* The positions that are read from any copy of one shared node. */
typedef struct shared_use {
    struct shared_use *next;
    const void *key;
    uint64_t *positions;
} shared_use;

typedef struct {
    pq_planner *planner;
    uint64_t *used;
    shared_use *shared;
    bool trims, narrows_shared;
    pq_error *err;
} pruner;

/* Keeps the items whose column is used. `columns` has one for each item. */
static pq_status keep_used(const pruner *p, pq_exprs columns, pq_exprs *items)
{
    size_t count = 0;
    for (size_t i = 0; i < columns.count; i++)
        count += pq_bit_get(p->used, columns.items[i]->column.id);
    if (count == columns.count) return PQ_OK;
    const pq_expr **kept;
    PQ_ARENA_ARRAY(kept, p->planner->arena, count, p->err);
    count = 0;
    for (size_t i = 0; i < columns.count; i++)
        if (pq_bit_get(p->used, columns.items[i]->column.id)) kept[count++] = items->items[i];
    *items = (pq_exprs){kept, count};
    return PQ_OK;
}

static pq_status prune_values(const pruner *p, const pq_plan *plan, pq_plan *draft)
{
    size_t width = plan->outputs.count;
    pq_expr_list cells = {0};
    for (size_t row = 0; row < plan->values.row_count; row++) {
        pq_exprs kept = pq_exprs_slice(plan->values.cells, row * width, width);
        PQ_TRY(keep_used(p, plan->outputs, &kept));
        PQ_TRY(pq_expr_list_extend(p->planner->arena, &cells, kept, p->err));
    }
    draft->values.cells = cells.all;
    return PQ_OK;
}

static pq_status prune_window(const pruner *p, const pq_plan *plan, pq_plan *draft)
{
    size_t count = plan->window.calls.count;
    pq_exprs results = pq_exprs_slice(plan->outputs, plan->outputs.count - count, count);
    pq_frame *frames;
    PQ_ARENA_ARRAY(frames, p->planner->arena, count, p->err);
    for (size_t i = 0, kept = 0; i < count; i++) {
        if (!pq_bit_get(p->used, results.items[i]->column.id)) continue;
        if (i == plan->window.limited_call) draft->window.limited_call = kept;
        frames[kept++] = plan->window.frames[i];
    }
    draft->window.frames = frames;
    return keep_used(p, results, &draft->window.calls);
}

/* Drops what the node itself computes for nothing. */
static pq_status prune_node(const pruner *p, const pq_plan *plan, const pq_plan **result)
{
    *result = plan;
    size_t passed = 0;
    switch (plan->kind) {
    case PQ_PLAN_FILTER:
    case PQ_PLAN_JOIN:
    case PQ_PLAN_SORT:
    case PQ_PLAN_LIMIT:
    case PQ_PLAN_GENERATE:
    case PQ_PLAN_RANGE: return PQ_OK;
    case PQ_PLAN_WINDOW: passed = plan->inputs[0]->outputs.count; break;
    case PQ_PLAN_AGGREGATE:
        pq_exprs_mark_used(pq_exprs_slice(plan->outputs, 0, plan->aggregate.keys.count), p->used);
        if (plan->aggregate.set_count) pq_bit_set(p->used, pq_plan_last_output(plan)->column.id);
        break;
    default: break;
    }
    pq_plan draft = *plan;
    draft.outputs = pq_exprs_slice(plan->outputs, passed, plan->outputs.count - passed);
    PQ_TRY(keep_used(p, draft.outputs, &draft.outputs));
    if (passed + draft.outputs.count == plan->outputs.count) return PQ_OK;

    if (plan->kind == PQ_PLAN_PROJECT) PQ_TRY(keep_used(p, plan->outputs, &draft.projections));
    if (plan->kind == PQ_PLAN_VALUES) PQ_TRY(prune_values(p, plan, &draft));
    if (plan->kind == PQ_PLAN_AGGREGATE)
        PQ_TRY(keep_used(
            p,
            pq_exprs_slice(plan->outputs, plan->aggregate.keys.count, plan->aggregate.calls.count),
            &draft.aggregate.calls));
    if (plan->kind == PQ_PLAN_WINDOW) {
        *result = plan->inputs[0];
        if (!draft.outputs.count) return PQ_OK;
        PQ_TRY(prune_window(p, plan, &draft));
    }
    return pq_plan_make(p->planner, &draft, result, p->err);
}

static pq_status prune(pq_planner *planner, void *self, const pq_plan *plan, const pq_plan **result,
                       pq_error *err);

/* Prunes a plan down to just these outputs. */
static pq_status prune_to(pruner *p, const pq_plan *plan, pq_exprs outputs, const pq_plan **result)
{
    pq_exprs_mark_used(outputs, p->used);
    PQ_TRY(prune(p->planner, p, plan, result, p->err));
    return pq_plan_project(p->planner, *result, outputs, outputs, result, p->err);
}

static pq_status prune_trimmed(pq_planner *planner, void *self, const pq_plan *plan,
                               const pq_plan **result, pq_error *err)
{
    (void)planner, (void)err;
    pq_exprs outputs = plan->outputs;
    PQ_TRY(keep_used(self, outputs, &outputs));
    return prune_to(self, plan, outputs, result);
}

static pq_status prune_union(pruner *p, const pq_plan *plan, const pq_plan **result)
{
    const pq_plan **inputs;
    PQ_ARENA_ARRAY(inputs, p->planner->arena, plan->input_count, p->err);
    for (size_t i = 0; i < plan->input_count; i++) {
        pq_exprs outputs = plan->inputs[i]->outputs;
        PQ_TRY(keep_used(p, plan->outputs, &outputs));
        PQ_TRY(prune_to(p, plan->inputs[i], outputs, &inputs[i]));
    }
    PQ_TRY(prune_node(p, plan, &plan));
    return pq_plan_with_inputs(p->planner, plan, inputs, result, p->err);
}

static pq_status find_shared_use(pruner *p, const pq_plan *plan, shared_use **found)
{
    for (*found = p->shared; *found; *found = (*found)->next)
        if ((*found)->key == plan->shared_key) return PQ_OK;
    uint64_t *positions;
    PQ_ARENA_NEW(positions, p->planner->arena, pq_bit_words(plan->outputs.count), p->err);
    PQ_ARENA_ARRAY(*found, p->planner->arena, 1, p->err);
    **found = (shared_use){p->shared, plan->shared_key, positions};
    p->shared = *found;
    return PQ_OK;
}

static pq_status prune_shared(pruner *p, const pq_plan *plan, const pq_plan **result)
{
    shared_use *use;
    pq_expr_list kept = {0};
    PQ_TRY(find_shared_use(p, plan, &use));
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const pq_expr *column = plan->outputs.items[i];
        if (!p->narrows_shared && pq_bit_get(p->used, column->column.id))
            pq_bit_set(use->positions, i);
        if (!p->narrows_shared || pq_bit_get(use->positions, i))
            PQ_TRY(pq_expr_list_add(p->planner->arena, &kept, column, p->err));
    }
    const pq_plan *input;
    PQ_TRY(prune_to(p, plan->inputs[0], kept.all, &input));
    return pq_plan_with_inputs(p->planner, plan, &input, result, p->err);
}

static pq_status prune(pq_planner *planner, void *self, const pq_plan *plan, const pq_plan **result,
                       pq_error *err)
{
    pruner *p = self;
    if (plan->kind == PQ_PLAN_UNION) return prune_union(p, plan, result);
    if (plan->kind == PQ_PLAN_SHARED) return prune_shared(p, plan, result);
    const pq_plan *pruned;
    PQ_TRY(prune_node(p, plan, &pruned));
    if (pruned->size < plan->size) return prune(planner, p, pruned, result, err);
    pq_plan_mark_used(pruned, p->used);
    bool carries =
        plan->kind == PQ_PLAN_JOIN || plan->kind == PQ_PLAN_SORT || plan->kind == PQ_PLAN_WINDOW;
    return pq_plan_visit_inputs(planner, pruned, p->trims && carries ? prune_trimmed : prune, p,
                                result, err);
}

static pq_status prune_plan(pruner *p, const pq_plan *plan, const pq_plan **result)
{
    PQ_ARENA_NEW(p->used, p->planner->arena, pq_bit_words(p->planner->next_id), p->err);
    PQ_TRY(prune_to(p, plan, plan->outputs, result));
    if (!p->shared || p->narrows_shared) return PQ_OK;
    p->narrows_shared = true;
    return prune_plan(p, plan, result);
}

static pq_status prune_early(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                             pq_error *err)
{
    return prune_plan(&(pruner){.planner = planner, .err = err}, plan, result);
}

static pq_status prune_last(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                            pq_error *err)
{
    return prune_plan(&(pruner){.planner = planner, .trims = true, .err = err}, plan, result);
}

const pq_rule pq_rule_prune_columns = {.name = "ColumnPruning", .whole = prune_early};
const pq_rule pq_rule_prune_and_trim_columns = {.name = "ColumnPruning", .whole = prune_last};
