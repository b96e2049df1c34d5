/* Making plan nodes. */
#include "plan/plan.h"

#include "base/limits.h"
#include "plan/functions.h"

pq_status pq_planner_column(pq_planner *planner, const char *name, const pq_type *type,
                            const pq_expr **column, pq_error *err)
{
    return pq_expr_column(planner->arena, planner->next_id++, name, type, true, column, err);
}

static pq_status name_of(pq_arena *arena, const pq_expr *expr, const char **name, pq_error *err)
{
    if (expr->op == PQ_OP_COLUMN) {
        *name = expr->column.name;
        return PQ_OK;
    }
    pq_buffer text = {.context = arena->context};
    pq_status status = pq_expr_format(expr, PQ_EXPR_NAME, &text, err);
    if (status == PQ_OK) status = pq_arena_printf(arena, name, err, "%s", (char *)text.data);
    pq_buffer_free(&text);
    return status;
}

pq_status pq_planner_column_for(pq_planner *planner, const pq_expr *expr, const pq_expr **column,
                                pq_error *err)
{
    const char *name;
    PQ_TRY(name_of(planner->arena, expr, &name, err));
    return pq_planner_column(planner, name, expr->type, column, err);
}

pq_status pq_planner_columns_for(pq_planner *planner, pq_exprs exprs, pq_exprs *columns,
                                 pq_error *err)
{
    const pq_expr **items;
    PQ_ARENA_ARRAY(items, planner->arena, exprs.count, err);
    for (size_t i = 0; i < exprs.count; i++)
        PQ_TRY(pq_planner_column_for(planner, exprs.items[i], &items[i], err));
    *columns = (pq_exprs){items, exprs.count};
    return PQ_OK;
}

bool pq_is_column_of(void *plan, const pq_expr *expr)
{
    return expr->op == PQ_OP_COLUMN && pq_plan_emits(plan, expr->column.id);
}

static bool is_other_column(void *plan, const pq_expr *expr)
{
    return expr->op == PQ_OP_COLUMN && !pq_plan_emits(plan, expr->column.id);
}

bool pq_plan_covers(const pq_plan *plan, const pq_expr *expr)
{
    return !pq_expr_any(expr, is_other_column, (void *)plan);
}

bool pq_plan_touches(const pq_plan *plan, const pq_expr *expr)
{
    return pq_expr_any(expr, pq_is_column_of, (void *)plan);
}

uint64_t pq_plan_range_length(const pq_plan *plan)
{
    pq_int128 step = plan->range.step, distance = (pq_int128)plan->range.end - plan->range.start;
    pq_int128 length = (distance + step - (step > 0 ? 1 : -1)) / step;
    return length > 0 ? (uint64_t)length : 0;
}

size_t pq_plan_output_index(const pq_plan *plan, const pq_expr *column)
{
    size_t at = 0;
    while (at < plan->outputs.count && plan->outputs.items[at]->column.id != column->column.id)
        at++;
    return at;
}

bool pq_join_key_of(const pq_expr *condition, const pq_plan *left, const pq_plan *right,
                    pq_join_key *key)
{
    bool null_safe = condition->op == PQ_OP_NULL_SAFE_EQ;
    if ((condition->op != PQ_OP_EQ && !null_safe) || !condition->deterministic) return false;
    for (size_t side = 0; side < 2; side++) {
        *key = (pq_join_key){condition->args[side], condition->args[!side], null_safe};
        if (!key->left->constant && !key->right->constant && pq_plan_covers(left, key->left) &&
            pq_plan_covers(right, key->right))
            return true;
    }
    return false;
}

static pq_status find_keys(pq_arena *arena, pq_plan *node, pq_error *err)
{
    pq_plan_join *join = &node->join;
    pq_join_key *keys;
    pq_expr_list residual = {0};
    PQ_ARENA_ARRAY(keys, arena, join->conditions.count, err);
    join->keys = keys;
    join->key_count = 0;
    for (size_t i = 0; i < join->conditions.count; i++) {
        const pq_expr *condition = join->conditions.items[i];
        if (join->null_aware)
            keys[join->key_count++] = (pq_join_key){condition->args[0], condition->args[1], false};
        else if (pq_join_key_of(condition, node->inputs[0], node->inputs[1],
                                &keys[join->key_count]))
            join->key_count++;
        else
            PQ_TRY(pq_expr_list_add(arena, &residual, condition, err));
    }
    join->residual = residual.all;
    return PQ_OK;
}

static pq_status derive_outputs(pq_arena *arena, pq_plan *node, pq_error *err)
{
    pq_exprs added = {0};
    switch (node->kind) {
    case PQ_PLAN_FILTER:
    case PQ_PLAN_SORT:
    case PQ_PLAN_LIMIT:
    case PQ_PLAN_SHARED: break;
    case PQ_PLAN_GENERATE:
    case PQ_PLAN_WINDOW: {
        size_t count = node->kind == PQ_PLAN_WINDOW ? node->window.calls.count : 2;
        added = pq_exprs_slice(node->outputs, node->outputs.count - count, count);
        break;
    }
    case PQ_PLAN_JOIN:
        if (node->join.kind == PQ_JOIN_MARK) added = (pq_exprs){&node->join.mark, 1};
        if (pq_join_emits_right(node->join.kind)) added = node->inputs[1]->outputs;
        break;
    default: return PQ_OK;
    }
    return pq_exprs_concat(arena, node->inputs[0]->outputs, added, &node->outputs, err);
}

static pq_status index_outputs(pq_arena *arena, pq_plan *node, pq_error *err)
{
    pq_exprs outputs = node->outputs;
    if (node->input_count && node->inputs[0]->outputs.items == outputs.items &&
        node->inputs[0]->outputs.count == outputs.count) {
        node->emitted = node->inputs[0]->emitted;
        return PQ_OK;
    }
    pq_column_id first = outputs.count ? UINT32_MAX : 0;
    pq_column_id end = 0;
    for (size_t i = 0; i < outputs.count; i++) {
        first = PQ_MIN(first, outputs.items[i]->column.id);
        end = PQ_MAX(end, outputs.items[i]->column.id + 1);
    }
    uint64_t *bits;
    PQ_ARENA_NEW(bits, arena, pq_bit_words(end - first), err);
    for (size_t i = 0; i < outputs.count; i++)
        pq_bit_set(bits, outputs.items[i]->column.id - first);
    node->emitted.bits = bits;
    node->emitted.first = first;
    node->emitted.end = end;
    return PQ_OK;
}

static pq_status adopt_inputs(pq_arena *arena, pq_plan *node, pq_error *err)
{
    const pq_plan **inputs;
    PQ_ARENA_ARRAY(inputs, arena, node->input_count, err);
    node->depth = node->size = 1;
    for (size_t i = 0; i < node->input_count; i++) {
        inputs[i] = node->inputs[i];
        node->depth = PQ_MAX(node->depth, inputs[i]->depth + 1);
        node->size += inputs[i]->size;
        if (node->size > PQ_MAX_PLAN_NODES)
            return PQ_FAIL(err, PQ_LIMIT, "the query's plan has more than %d operators",
                           PQ_MAX_PLAN_NODES);
    }
    node->inputs = inputs;
    if (node->depth > PQ_MAX_PLAN_DEPTH)
        return PQ_FAIL(err, PQ_LIMIT, "the query's plan is more than %d operators deep",
                       PQ_MAX_PLAN_DEPTH);
    return PQ_OK;
}

/* Whether `predicate` is the AND of these very conditions, as it is in most copies of a node. */
static bool is_conjunction_of(const pq_expr *predicate, pq_exprs conditions)
{
    if (!predicate || !conditions.count) return false;
    size_t count;
    const pq_expr *const *conjuncts = pq_expr_conjuncts(&predicate, &count);
    return count == conditions.count &&
           memcmp(conjuncts, conditions.items, count * sizeof *conjuncts) == 0;
}

pq_status pq_plan_make(pq_planner *planner, const pq_plan *draft, const pq_plan **plan,
                       pq_error *err)
{
    pq_arena *arena = planner->arena;
    pq_plan *node;
    PQ_ARENA_ARRAY(node, arena, 1, err);
    *node = *draft;
    PQ_TRY(adopt_inputs(arena, node, err));
    PQ_TRY(derive_outputs(arena, node, err));
    PQ_TRY(index_outputs(arena, node, err));
    if (node->kind == PQ_PLAN_JOIN) PQ_TRY(find_keys(arena, node, err));
    if (node->kind == PQ_PLAN_JOIN || node->kind == PQ_PLAN_FILTER) {
        pq_exprs conditions = node->kind == PQ_PLAN_JOIN ? node->join.conditions : node->conditions;
        if (!is_conjunction_of(node->predicate, conditions))
            PQ_TRY(pq_expr_operator(arena, PQ_OP_AND, conditions.items, conditions.count,
                                    &node->predicate, err));
    }
    *plan = node;
    return PQ_OK;
}

pq_status pq_plan_with_inputs(pq_planner *planner, const pq_plan *plan,
                              const pq_plan *const *inputs, const pq_plan **result, pq_error *err)
{
    if (!plan->input_count ||
        memcmp(inputs, plan->inputs, plan->input_count * sizeof *inputs) == 0) {
        *result = plan;
        return PQ_OK;
    }
    pq_plan draft = *plan;
    draft.inputs = inputs;
    return pq_plan_make(planner, &draft, result, err);
}

pq_status pq_plan_visit_inputs(pq_planner *planner, const pq_plan *plan, pq_plan_visitor *visitor,
                               void *self, const pq_plan **result, pq_error *err)
{
    const pq_plan *few[2];
    const pq_plan **inputs = few;
    if (plan->input_count > PQ_COUNT_OF(few))
        PQ_ARENA_ARRAY(inputs, planner->arena, plan->input_count, err);
    for (size_t i = 0; i < plan->input_count; i++) {
        inputs[i] = plan->inputs[i];
        PQ_TRY(visitor(planner, self, plan->inputs[i], &inputs[i], err));
    }
    return pq_plan_with_inputs(planner, plan, inputs, result, err);
}

static pq_status make_over(pq_planner *planner, pq_plan draft, const pq_plan *input,
                           const pq_plan **plan, pq_error *err)
{
    draft.inputs = &input;
    draft.input_count = 1;
    return pq_plan_make(planner, &draft, plan, err);
}

pq_status pq_plan_filter(pq_planner *planner, const pq_plan *input, pq_exprs conditions,
                         const pq_plan **plan, pq_error *err)
{
    *plan = input;
    if (!conditions.count) return PQ_OK;
    pq_plan draft = {.kind = PQ_PLAN_FILTER, .conditions = conditions};
    return make_over(planner, draft, input, plan, err);
}

pq_status pq_plan_project(pq_planner *planner, const pq_plan *input, pq_exprs projections,
                          pq_exprs outputs, const pq_plan **plan, pq_error *err)
{
    *plan = input;
    if (pq_exprs_equal(outputs, input->outputs) && pq_exprs_equal(projections, outputs))
        return PQ_OK;
    pq_plan draft = {.kind = PQ_PLAN_PROJECT, .projections = projections, .outputs = outputs};
    return make_over(planner, draft, input, plan, err);
}

pq_status pq_plan_extend(pq_planner *planner, const pq_plan *input, const pq_expr *value,
                         const pq_expr *column, const pq_plan **plan, pq_error *err)
{
    pq_expr_list values = {0};
    pq_expr_list columns = {0};
    PQ_TRY(pq_expr_list_extend(planner->arena, &values, input->outputs, err));
    PQ_TRY(pq_expr_list_add(planner->arena, &values, value, err));
    PQ_TRY(pq_expr_list_extend(planner->arena, &columns, input->outputs, err));
    PQ_TRY(pq_expr_list_add(planner->arena, &columns, column, err));
    return pq_plan_project(planner, input, values.all, columns.all, plan, err);
}

pq_status pq_plan_cast_outputs(pq_planner *planner, pq_exprs models, const pq_plan **plan,
                               pq_error *err)
{
    const pq_expr **casts, **columns;
    PQ_ARENA_ARRAY(casts, planner->arena, models.count, err);
    PQ_ARENA_ARRAY(columns, planner->arena, models.count, err);
    for (size_t i = 0; i < models.count; i++) {
        columns[i] = (*plan)->outputs.items[i];
        PQ_TRY(pq_expr_cast(planner->arena, columns[i], models.items[i]->type, &casts[i], err));
        if (casts[i] != columns[i])
            PQ_TRY(pq_planner_column(planner, columns[i]->column.name, casts[i]->type, &columns[i],
                                     err));
    }
    return pq_plan_project(planner, *plan, (pq_exprs){casts, models.count},
                           (pq_exprs){columns, models.count}, plan, err);
}

pq_status pq_plan_join_of(pq_planner *planner, pq_join_kind kind, const pq_plan *left,
                          const pq_plan *right, pq_exprs conditions, const pq_plan **plan,
                          pq_error *err)
{
    pq_plan draft = {.kind = PQ_PLAN_JOIN,
                     .inputs = (const pq_plan *[]){left, right},
                     .input_count = 2,
                     .join = {.kind = kind, .conditions = conditions}};
    return pq_plan_make(planner, &draft, plan, err);
}

pq_status pq_plan_limit(pq_planner *planner, const pq_plan *input, uint64_t count, uint64_t offset,
                        const pq_plan **plan, pq_error *err)
{
    pq_plan draft = {.kind = PQ_PLAN_LIMIT, .limit = {count, offset}};
    return make_over(planner, draft, input, plan, err);
}

pq_status pq_plan_distinct(pq_planner *planner, const pq_plan *input, pq_exprs keys,
                           const pq_plan **plan, pq_error *err)
{
    pq_plan draft = {.kind = PQ_PLAN_AGGREGATE, .aggregate = {.keys = keys}};
    PQ_TRY(pq_planner_columns_for(planner, keys, &draft.outputs, err));
    return make_over(planner, draft, input, plan, err);
}

pq_status pq_plan_number_rows(pq_planner *planner, const pq_plan *input, pq_exprs partition,
                              pq_orderings order, const pq_plan **plan, pq_error *err)
{
    static const pq_frame frame = {.end.kind = PQ_BOUND_CURRENT};
    const pq_expr **call;
    PQ_ARENA_ARRAY(call, planner->arena, 1, err);
    PQ_TRY(pq_expr_call(planner->arena, &(pq_call){.name = "row_number"}, call, err));
    pq_plan draft = {
        .kind = PQ_PLAN_WINDOW,
        .window = {.partition = partition, .order = order, .calls = {call, 1}, .frames = &frame}};
    PQ_TRY(pq_planner_columns_for(planner, draft.window.calls, &draft.outputs, err));
    return make_over(planner, draft, input, plan, err);
}

pq_status pq_plan_empty(pq_planner *planner, pq_exprs outputs, const pq_plan **plan, pq_error *err)
{
    return pq_plan_make(planner, &(pq_plan){.kind = PQ_PLAN_EMPTY, .outputs = outputs}, plan, err);
}

pq_status pq_scan_push_down(pq_arena *arena, const pq_plan *scan, const pq_expr *predicate,
                            pq_pushdown *pushdown, pq_error *err)
{
    pq_expr_set used = {0};
    PQ_TRY(pq_expr_set_add_columns(arena, &used, (pq_exprs){&predicate, 1}, err));
    size_t count = used.list.all.count;
    pq_column_id *ids;
    size_t *indexes;
    PQ_ARENA_ARRAY(ids, arena, count, err);
    PQ_ARENA_ARRAY(indexes, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        ids[i] = used.list.all.items[i]->column.id;
        indexes[i] = pq_scan_index_of(scan, used.list.all.items[i]);
    }
    pq_scan_columns columns = {scan->scan.table->schema, ids, indexes, count};
    return pq_expr_push_down(arena, predicate, &columns, pushdown, err);
}
