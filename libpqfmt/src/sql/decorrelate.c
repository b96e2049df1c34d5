/* Conditions on outer columns are pulled up through the subquery to become a join's. Equalities
 * pass an aggregate, a window or a limit as extra keys:
 *
 *     max(x) FROM u WHERE u.k = t.k    =>    max(x), u.k FROM u GROUP BY u.k    ON u.k = t.k
 *
 * Any other use of outer columns there is made local: the subquery joins their distinct values,
 * the domain, and what is pulled up is that each equals its outer column. */
#include "sql/decorrelate.h"

#include "plan/functions.h"

static bool is_correlated(const pq_correlation *c, const pq_plan *node)
{
    return pq_plan_any_expr(node, pq_is_column_of, (void *)c->outer);
}

static pq_status fail_unsupported(const pq_correlation *c, const char *where)
{
    return PQ_FAIL(c->err, PQ_USAGE, "using an outer query's columns %s is not supported", where);
}

/* The outer columns, and fields of them, that expressions use. */
typedef struct {
    const pq_correlation *correlation;
    pq_expr_set found;
} outer_values;

static pq_status gather(outer_values *values, pq_exprs exprs)
{
    const pq_correlation *c = values->correlation;
    for (size_t i = 0; i < exprs.count; i++) {
        const pq_expr *expr = exprs.items[i];
        if (expr->constant) continue;
        if ((expr->op == PQ_OP_COLUMN || expr->op == PQ_OP_FIELD) && pq_plan_covers(c->outer, expr))
            PQ_TRY(pq_expr_set_add(c->planner->arena, &values->found, expr, c->err));
        else
            PQ_TRY(gather(values, pq_args_of(expr)));
    }
    return PQ_OK;
}

static pq_status gather_one(void *values, const pq_expr *expr, bool is_predicate,
                            const pq_expr **result, pq_error *err)
{
    (void)is_predicate, (void)result, (void)err;
    return gather(values, (pq_exprs){&expr, 1});
}

static pq_status equate(const pq_correlation *c, pq_exprs locals, pq_exprs values,
                        pq_expr_list *conditions)
{
    *conditions = (pq_expr_list){0};
    for (size_t i = 0; i < values.count; i++) {
        const pq_expr *same;
        PQ_TRY(pq_expr_binary(c->planner->arena, PQ_OP_NULL_SAFE_EQ, locals.items[i],
                              values.items[i], &same, c->err));
        PQ_TRY(pq_expr_list_add(c->planner->arena, conditions, same, c->err));
    }
    return PQ_OK;
}

/* Joins the domain of `values`, whose columns come first, and maps each value to its column. */
static pq_status join_domain(const pq_correlation *c, pq_join_kind kind, pq_exprs values,
                             pq_decorrelated *below, pq_expr_map *locals)
{
    pq_arena *arena = c->planner->arena;
    const pq_plan *domain = c->base;
    for (size_t i = 0; i < values.count; i++)
        if (!pq_plan_covers(domain, values.items[i])) domain = c->outer;
    pq_exprs conditions;
    PQ_TRY(pq_plan_distinct(c->planner, domain, values, &domain, c->err));
    PQ_TRY(pq_expr_map_put_all(arena, locals, values, domain->outputs, c->err));
    PQ_TRY(pq_exprs_substitute(arena, below->conditions.all, locals, &conditions, c->err));
    PQ_TRY(
        pq_plan_join_of(c->planner, kind, domain, below->plan, conditions, &below->plan, c->err));
    return equate(c, domain->outputs, values, &below->conditions);
}

/* Rids a node of outer columns, and leaves only equalities among the conditions below it. */
static pq_status localize(const pq_correlation *c, pq_decorrelated *below, const pq_plan **node)
{
    outer_values values = {.correlation = c};
    pq_expr_map locals = {0};
    PQ_TRY(gather(&values, below->conditions.all));
    PQ_TRY(pq_plan_map_exprs(c->planner, *node, gather_one, &values, node, c->err));
    PQ_TRY(join_domain(c, PQ_JOIN_INNER, values.found.list.all, below, &locals));
    return pq_plan_substitute(c->planner, *node, &locals, node, c->err);
}

/* The inner sides of the conditions, which divide the rows among the outer ones. */
static pq_status partition_keys(const pq_correlation *c, pq_decorrelated *below,
                                const pq_plan **node, pq_exprs *keys)
{
    pq_join_key key;
    bool is_partitioned = !is_correlated(c, *node);
    for (size_t i = 0; is_partitioned && i < below->conditions.all.count; i++) {
        const pq_expr *condition = below->conditions.all.items[i];
        is_partitioned = pq_join_key_of(condition, below->plan, c->outer, &key) ||
                         !pq_plan_touches(below->plan, condition);
    }
    if (!is_partitioned) PQ_TRY(localize(c, below, node));
    pq_expr_set found = {0};
    for (size_t i = 0; i < below->conditions.all.count; i++)
        if (pq_join_key_of(below->conditions.all.items[i], below->plan, c->outer, &key))
            PQ_TRY(pq_expr_set_add(c->planner->arena, &found, key.left, c->err));
    *keys = found.list.all;
    return PQ_OK;
}

static pq_status remake(const pq_correlation *c, pq_plan draft, pq_decorrelated *result)
{
    draft.inputs = &result->plan;
    return pq_plan_make(c->planner, &draft, &result->plan, c->err);
}

/* Moves the conditions that use outer columns to the result. */
static pq_status pull_conditions(const pq_correlation *c, pq_exprs *conditions,
                                 pq_decorrelated *result)
{
    pq_expr_list local = {0};
    for (size_t i = 0; i < conditions->count; i++) {
        const pq_expr *condition = conditions->items[i];
        pq_expr_list *list = pq_plan_touches(c->outer, condition) ? &result->conditions : &local;
        PQ_TRY(pq_expr_list_add(c->planner->arena, list, condition, c->err));
    }
    *conditions = local.all;
    return PQ_OK;
}

static pq_status pass_project(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result)
{
    pq_arena *arena = c->planner->arena;
    if (is_correlated(c, node)) PQ_TRY(localize(c, result, &node));
    pq_expr_set used = {0};
    pq_expr_list added = {0};
    PQ_TRY(pq_expr_set_add_columns(arena, &used, result->conditions.all, c->err));
    for (size_t i = 0; i < result->order.count; i++)
        PQ_TRY(pq_expr_set_add_columns(arena, &used, (pq_exprs){&result->order.items[i].expr, 1},
                                       c->err));
    for (size_t i = 0; i < used.list.all.count; i++) {
        const pq_expr *column = used.list.all.items[i];
        if (pq_plan_covers(result->plan, column) && !pq_plan_covers(node, column))
            PQ_TRY(pq_expr_list_add(arena, &added, column, c->err));
    }
    pq_plan draft = *node;
    PQ_TRY(pq_exprs_concat(arena, node->projections, added.all, &draft.projections, c->err));
    PQ_TRY(pq_exprs_concat(arena, node->outputs, added.all, &draft.outputs, c->err));
    return remake(c, draft, result);
}

/* Adds the keys after the aggregate's own, and gives it `outputs` in place of its own. */
static pq_status add_keys(const pq_correlation *c, const pq_plan *node, pq_exprs outputs,
                          pq_decorrelated *result)
{
    pq_arena *arena = c->planner->arena;
    pq_exprs keys;
    pq_exprs columns;
    PQ_TRY(partition_keys(c, result, &node, &keys));
    PQ_TRY(pq_planner_columns_for(c->planner, keys, &columns, c->err));
    /* A sort that was taken out goes back, since first and collect_list follow it. */
    pq_plan sort = {.kind = PQ_PLAN_SORT, .input_count = 1, .sort = {result->order, PQ_NO_LIMIT}};
    if (result->order.count) PQ_TRY(remake(c, sort, result));
    result->order = (pq_orderings){0};

    pq_plan draft = *node;
    size_t own = node->aggregate.keys.count;
    PQ_TRY(pq_exprs_concat(arena, node->aggregate.keys, keys, &draft.aggregate.keys, c->err));
    PQ_TRY(
        pq_exprs_concat(arena, pq_exprs_slice(outputs, 0, own), columns, &draft.outputs, c->err));
    PQ_TRY(pq_exprs_concat(arena, draft.outputs, pq_exprs_slice(outputs, own, outputs.count - own),
                           &draft.outputs, c->err));
    pq_expr_map column_of = {0};
    pq_exprs conditions;
    PQ_TRY(pq_expr_map_put_all(arena, &column_of, keys, columns, c->err));
    PQ_TRY(pq_exprs_substitute(arena, result->conditions.all, &column_of, &conditions, c->err));
    result->conditions = (pq_expr_list){0};
    PQ_TRY(pq_expr_list_extend(arena, &result->conditions, conditions, c->err));
    return remake(c, draft, result);
}

/* An outer row without a group still has a global aggregate's value for no rows. */
static pq_status value_when_padded(const pq_correlation *c, const pq_expr *call,
                                   const pq_expr **value)
{
    pq_arena *arena = c->planner->arena;
    const pq_expr *empty;
    if (call->aggregate.id == PQ_AGG_COUNT) {
        PQ_TRY(pq_expr_literal(arena, call->type, &(pq_value){0}, &empty, c->err));
    } else if (call->aggregate.id == PQ_AGG_COLLECT_LIST) {
        PQ_TRY(pq_expr_call(arena, &(pq_call){.name = "array"}, &empty, c->err));
        PQ_TRY(pq_expr_cast(arena, empty, call->type, &empty, c->err));
    } else {
        return PQ_OK;
    }
    return pq_expr_binary(arena, PQ_OP_COALESCE, *value, empty, value, c->err);
}

/* Groups a global aggregate for a left join. `values` give its outputs above that join. */
static pq_status group_global(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result,
                              pq_exprs *values)
{
    pq_exprs columns;
    const pq_expr **items;
    PQ_TRY(pq_planner_columns_for(c->planner, node->outputs, &columns, c->err));
    PQ_TRY(add_keys(c, node, columns, result));
    PQ_ARENA_ARRAY(items, c->planner->arena, columns.count, c->err);
    for (size_t i = 0; i < columns.count; i++) {
        items[i] = columns.items[i];
        PQ_TRY(value_when_padded(c, node->aggregate.calls.items[i], &items[i]));
    }
    *values = (pq_exprs){items, columns.count};
    return PQ_OK;
}

/* Projects the columns `kept`, then `values` as `outputs`. */
static pq_status project_beside(const pq_correlation *c, pq_exprs kept, pq_exprs values,
                                pq_exprs outputs, const pq_plan **plan)
{
    PQ_TRY(pq_exprs_concat(c->planner->arena, kept, values, &values, c->err));
    PQ_TRY(pq_exprs_concat(c->planner->arena, kept, outputs, &outputs, c->err));
    return pq_plan_project(c->planner, *plan, values, outputs, plan, c->err);
}

static pq_status pass_aggregate(const pq_correlation *c, const pq_plan *node,
                                pq_decorrelated *result)
{
    if (node->aggregate.set_count) return fail_unsupported(c, "under grouping sets");
    if (!pq_plan_is_global_aggregate(node)) return add_keys(c, node, node->outputs, result);
    pq_exprs values;
    outer_values used = {.correlation = c};
    pq_expr_map locals = {0};
    PQ_TRY(group_global(c, node, result, &values));
    PQ_TRY(gather(&used, result->conditions.all));
    PQ_TRY(join_domain(c, PQ_JOIN_LEFT, used.found.list.all, result, &locals));
    return project_beside(c, result->plan->inputs[0]->outputs, values, node->outputs,
                          &result->plan);
}

static pq_status pass_window(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result)
{
    pq_exprs keys;
    PQ_TRY(partition_keys(c, result, &node, &keys));
    pq_plan draft = *node;
    PQ_TRY(pq_exprs_concat(c->planner->arena, keys, node->window.partition, &draft.window.partition,
                           c->err));
    return remake(c, draft, result);
}

static pq_status add_row_bound(const pq_correlation *c, const pq_plan *numbered, pq_op op,
                               uint64_t bound, pq_expr_list *conditions)
{
    const pq_expr *condition;
    PQ_TRY(pq_expr_literal(c->planner->arena, pq_type_of(PQ_TYPE_INT32),
                           &(pq_value){.integer = PQ_MIN(bound, (uint64_t)INT32_MAX)}, &condition,
                           c->err));
    PQ_TRY(pq_expr_binary(c->planner->arena, op, pq_plan_last_output(numbered), condition,
                          &condition, c->err));
    return pq_expr_list_add(c->planner->arena, conditions, condition, c->err);
}

static pq_status pass_limit(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result)
{
    pq_exprs keys;
    pq_expr_list bounds = {0};
    const pq_plan **plan = &result->plan;
    PQ_TRY(partition_keys(c, result, &node, &keys));
    PQ_TRY(pq_plan_number_rows(c->planner, *plan, keys, result->order, plan, c->err));
    if (node->limit.offset) PQ_TRY(add_row_bound(c, *plan, PQ_OP_GT, node->limit.offset, &bounds));
    if (node->limit.count != PQ_NO_LIMIT)
        PQ_TRY(add_row_bound(c, *plan, PQ_OP_LE, node->limit.offset + node->limit.count, &bounds));
    return pq_plan_filter(c->planner, *plan, bounds.all, plan, c->err);
}

static pq_status pass_join(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result)
{
    pq_arena *arena = c->planner->arena;
    pq_decorrelated other;
    pq_plan draft = *node;
    bool swaps = node->join.kind == PQ_JOIN_RIGHT;
    if (swaps) draft.join.kind = PQ_JOIN_LEFT;
    if (node->join.kind == PQ_JOIN_FULL) return fail_unsupported(c, "in a full join");
    PQ_TRY(pq_decorrelate(c, node->inputs[swaps], result));
    PQ_TRY(pq_decorrelate(c, node->inputs[!swaps], &other));
    if (node->join.null_aware && other.conditions.all.count)
        return fail_unsupported(c, "in a NOT IN two levels down");
    PQ_TRY(pq_exprs_concat(arena, other.conditions.all, node->join.conditions,
                           &draft.join.conditions, c->err));
    if (node->join.kind == PQ_JOIN_INNER)
        PQ_TRY(pull_conditions(c, &draft.join.conditions, result));

    /* Any other join's conditions must stay where they are. */
    const pq_plan *inputs[] = {result->plan, other.plan};
    draft.inputs = inputs;
    PQ_TRY(pq_plan_make(c->planner, &draft, &node, c->err));
    if (is_correlated(c, node)) PQ_TRY(localize(c, result, &node));
    inputs[0] = result->plan;
    return pq_plan_with_inputs(c->planner, node, inputs, &result->plan, c->err);
}

/* Every branch joins the same domain, whose columns the union gains. */
static pq_status pass_union(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result)
{
    pq_arena *arena = c->planner->arena;
    outer_values used = {.correlation = c};
    pq_decorrelated *branches;
    const pq_plan **inputs;
    PQ_ARENA_ARRAY(branches, arena, node->input_count, c->err);
    PQ_ARENA_ARRAY(inputs, arena, node->input_count, c->err);
    for (size_t i = 0; i < node->input_count; i++) {
        PQ_TRY(pq_decorrelate(c, node->inputs[i], &branches[i]));
        PQ_TRY(gather(&used, branches[i].conditions.all));
    }
    pq_exprs values = used.found.list.all;
    for (size_t i = 0; i < node->input_count; i++) {
        pq_expr_map locals = {0};
        PQ_TRY(join_domain(c, PQ_JOIN_INNER, values, &branches[i], &locals));
        inputs[i] = branches[i].plan;
        pq_exprs domain = inputs[i]->inputs[0]->outputs;
        PQ_TRY(project_beside(c, node->inputs[i]->outputs, domain, domain, &inputs[i]));
    }
    pq_plan draft = *node;
    pq_exprs columns;
    draft.inputs = inputs;
    PQ_TRY(pq_planner_columns_for(c->planner, values, &columns, c->err));
    PQ_TRY(pq_exprs_concat(arena, node->outputs, columns, &draft.outputs, c->err));
    PQ_TRY(equate(c, columns, values, &result->conditions));
    return pq_plan_make(c->planner, &draft, &result->plan, c->err);
}

static pq_status pass_node(const pq_correlation *c, const pq_plan *node, pq_decorrelated *result)
{
    switch (node->kind) {
    case PQ_PLAN_FILTER: {
        pq_exprs conditions = node->conditions;
        PQ_TRY(pull_conditions(c, &conditions, result));
        return pq_plan_filter(c->planner, result->plan, conditions, &result->plan, c->err);
    }
    case PQ_PLAN_SHARED: return PQ_OK; /* Its rows now depend on its place. */
    case PQ_PLAN_PROJECT: return pass_project(c, node, result);
    case PQ_PLAN_SORT:
        if (is_correlated(c, node)) PQ_TRY(localize(c, result, &node));
        result->order = node->sort.order;
        return PQ_OK;
    case PQ_PLAN_GENERATE:
        if (is_correlated(c, node)) PQ_TRY(localize(c, result, &node));
        return remake(c, *node, result);
    case PQ_PLAN_LIMIT: return pass_limit(c, node, result);
    case PQ_PLAN_WINDOW: return pass_window(c, node, result);
    default: return pass_aggregate(c, node, result);
    }
}

pq_status pq_decorrelate(const pq_correlation *c, const pq_plan *subquery, pq_decorrelated *result)
{
    *result = (pq_decorrelated){.plan = subquery};
    if (!pq_plan_tree_any(subquery, pq_is_column_of, (void *)c->outer)) return PQ_OK;
    if (subquery->kind == PQ_PLAN_JOIN) return pass_join(c, subquery, result);
    if (subquery->kind == PQ_PLAN_UNION) return pass_union(c, subquery, result);
    PQ_TRY(pq_decorrelate(c, subquery->inputs[0], result));
    return pass_node(c, subquery, result);
}

static bool has_one_row(const pq_plan *plan)
{
    while (plan->kind == PQ_PLAN_PROJECT || plan->kind == PQ_PLAN_SHARED) plan = plan->inputs[0];
    return pq_plan_is_global_aggregate(plan) ||
           (plan->kind == PQ_PLAN_VALUES && plan->values.row_count == 1);
}

/* A subquery that always has one row needs no domain: its projections move above the join. */
static pq_status join_one_row(const pq_correlation *c, const pq_plan *subquery,
                              const pq_plan **result)
{
    if (!pq_plan_tree_any(subquery, pq_is_column_of, (void *)c->outer))
        return pq_plan_join_of(c->planner, PQ_JOIN_INNER, c->outer, subquery, (pq_exprs){0}, result,
                               c->err);
    if (subquery->kind == PQ_PLAN_SHARED) return join_one_row(c, subquery->inputs[0], result);
    pq_exprs values;
    if (subquery->kind == PQ_PLAN_PROJECT) {
        values = subquery->projections;
        PQ_TRY(join_one_row(c, subquery->inputs[0], result));
    } else {
        pq_decorrelated groups;
        PQ_TRY(pq_decorrelate(c, subquery->inputs[0], &groups));
        PQ_TRY(group_global(c, subquery, &groups, &values));
        PQ_TRY(pq_plan_join_of(c->planner, PQ_JOIN_LEFT, c->outer, groups.plan,
                               groups.conditions.all, result, c->err));
    }
    return project_beside(c, c->outer->outputs, values, subquery->outputs, result);
}

pq_status pq_join_scalar(const pq_correlation *c, const pq_plan *subquery, const pq_plan **result)
{
    if (has_one_row(subquery)) return join_one_row(c, subquery, result);
    pq_decorrelated rows;
    PQ_TRY(pq_decorrelate(c, subquery, &rows));
    return pq_plan_join_of(c->planner, PQ_JOIN_SINGLE, c->outer, rows.plan, rows.conditions.all,
                           result, c->err);
}
