/* Aggregates. Grouping sets and DISTINCT calls become two plain aggregates, linked by partials:
 *
 *     ROLLUP (a, b):      by a, b, set  <-  a copy for each set  <-  by a, b
 *     count(DISTINCT x):  by k          <-  by k, x
 *
 * DISTINCT calls on different arguments each get their own copy of the rows, in which the others'
 * arguments are NULL. So do the other calls, if one depends on the order of rows, which grouping by
 * x would lose. With both, the rows are first copied for each grouping set. */
#include "exec/aggregate/aggregate.h"
#include "exec/physical/build.h"

/* An aggregate over `node`, whose columns start with the keys. */
typedef struct {
    const pq_plan *plan;
    pq_step *node;
    size_t key_count;
    pq_aggregate_call *calls;
    size_t call_count;
} stage;

static pq_status new_column(const stage *self, const char *name, const pq_type *type,
                            pq_expr_list *list, pq_error *err)
{
    const pq_expr *column;
    PQ_TRY(pq_planner_column(self->node->physical->planner, name, type, &column, err));
    return pq_expr_list_add(pq_step_arena(self->node), list, column, err);
}

static pq_status add_number(pq_arena *arena, pq_expr_list *list, uint64_t number, pq_error *err)
{
    const pq_expr *literal;
    PQ_TRY(pq_expr_literal(arena, pq_type_of(PQ_TYPE_INT64),
                           &(pq_value){.integer = (int64_t)number}, &literal, err));
    return pq_expr_list_add(arena, list, literal, err);
}

static pq_status add_or_null(pq_arena *arena, pq_expr_list *list, const pq_expr *expr, bool kept,
                             pq_error *err)
{
    if (!kept) PQ_TRY(pq_expr_null(arena, expr->type, &expr, err));
    return pq_expr_list_add(arena, list, expr, err);
}

/* Emits each row once for each of the projections, which have the same types. */
static pq_status push_expand(stage *self, const pq_expr_list *projections, size_t count,
                             pq_error *err)
{
    pq_arena *arena = pq_step_arena(self->node);
    pq_step *input = self->node;
    const pq_program **programs;
    pq_expr_list columns = {0};
    PQ_ARENA_ARRAY(programs, arena, count, err);
    for (size_t i = 0; i < count; i++)
        PQ_TRY(pq_compile(arena, projections[i].all, input->columns, &programs[i], err));
    for (size_t i = 0; i < projections->all.count; i++) {
        const char *name = "_expr";
        for (size_t p = 0; p < count; p++)
            if (projections[p].all.items[i]->op == PQ_OP_COLUMN)
                name = projections[p].all.items[i]->column.name;
        PQ_TRY(new_column(self, name, projections->all.items[i]->type, &columns, err));
    }
    PQ_TRY(pq_step_push(&self->node, PQ_STEP_EXPAND, self->plan, columns.all, err));
    self->node->copies = count;
    return pq_project_new(arena, &input->stream, programs, count, self->node->stream.schema,
                          &self->node->op, err);
}

/* Without `outputs`, the calls give partials, in new columns. */
static pq_status push_aggregate(stage *self, const pq_exprs *outputs, pq_error *err)
{
    pq_arena *arena = pq_step_arena(self->node);
    pq_exprs keys = pq_exprs_slice(self->node->columns, 0, self->key_count);
    pq_expr_list columns = {0}, calls = {0};
    pq_operator *op;
    for (size_t i = 0; i < self->call_count; i++) {
        self->calls[i].gives_partial = !outputs;
        PQ_TRY(pq_expr_list_add(arena, &calls, self->calls[i].call, err));
    }
    PQ_TRY(pq_aggregate_new(arena, &self->node->stream, self->key_count, self->calls,
                            self->call_count, &op, err));
    PQ_TRY(pq_expr_list_extend(arena, &columns, outputs ? *outputs : keys, err));
    for (size_t i = columns.all.count; i < op->stream.schema->field_count; i++)
        PQ_TRY(new_column(self, "_partial", op->stream.schema->fields[i].type, &columns, err));
    PQ_TRY(pq_step_push(&self->node, PQ_STEP_AGGREGATE, self->plan, columns.all, err));
    self->node->op = op;
    self->node->aggregate.keys = keys;
    self->node->aggregate.calls = calls.all;
    self->node->aggregate.is_partial = !outputs;
    return PQ_OK;
}

static pq_aggregate_call merging(const pq_expr *call, size_t column)
{
    return (pq_aggregate_call){call, {.args = {column}}, .takes_partial = true};
}

static void shift_inputs(pq_aggregate_call *call, size_t distance)
{
    for (size_t i = 0; i < PQ_MAX_AGGREGATE_ARGS; i++) call->columns.args[i] += distance;
    call->columns.filter += distance;
}

/* Aggregates by all keys, which leaves far fewer rows to copy for the grouping sets. */
static pq_status aggregate_first(stage *self, pq_error *err)
{
    PQ_TRY(push_aggregate(self, NULL, err));
    const pq_aggregate_call *first = self->calls;
    PQ_ARENA_ARRAY(self->calls, pq_step_arena(self->node), self->call_count, err);
    for (size_t i = 0; i < self->call_count; i++)
        self->calls[i] = merging(first[i].call, self->key_count + i);
    return PQ_OK;
}

/* The set's number, and its place in case sets repeat, join the keys. */
static pq_status expand_sets(stage *self, pq_error *err)
{
    const pq_plan_aggregate *aggregate = &self->plan->aggregate;
    pq_arena *arena = pq_step_arena(self->node);
    pq_exprs columns = self->node->columns;
    pq_exprs rest = pq_exprs_slice(columns, self->key_count, columns.count - self->key_count);
    pq_expr_list *projections;
    PQ_ARENA_NEW(projections, arena, aggregate->set_count, err);
    for (size_t s = 0; s < aggregate->set_count; s++) {
        for (size_t k = 0; k < self->key_count; k++)
            PQ_TRY(add_or_null(arena, &projections[s], columns.items[k],
                               !(aggregate->sets[s] >> k & 1), err));
        PQ_TRY(add_number(arena, &projections[s], aggregate->sets[s], err));
        PQ_TRY(add_number(arena, &projections[s], s, err));
        PQ_TRY(pq_expr_list_extend(arena, &projections[s], rest, err));
    }
    for (size_t i = 0; i < self->call_count; i++) shift_inputs(&self->calls[i], 2);
    self->key_count += 2;
    return push_expand(self, projections, aggregate->set_count, err);
}

static bool is_distinct(const pq_expr *call)
{
    pq_aggregate_id id = call->aggregate.id;
    return call->aggregate.distinct && (id < PQ_AGG_MIN || id > PQ_AGG_MAX_BY);
}

static bool have_same_inputs(const pq_aggregate_call *a, const pq_aggregate_call *b)
{
    size_t count = pq_call_arg_count(a->call);
    return count == pq_call_arg_count(b->call) &&
           memcmp(a->columns.args, b->columns.args, count * sizeof(size_t)) == 0 &&
           a->columns.has_filter == b->columns.has_filter &&
           (!a->columns.has_filter || a->columns.filter == b->columns.filter);
}

/* Moves a call's inputs to the end of the projections; in all but `owner`, as NULLs. */
static pq_status move_inputs(const stage *self, pq_aggregate_call *call, pq_expr_list *projections,
                             size_t count, size_t owner, pq_error *err)
{
    pq_call_columns *places = &call->columns;
    size_t arg_count = pq_call_arg_count(call->call);
    bool needs_filter = places->has_filter || (count > 1 && !is_distinct(call->call));
    for (size_t i = 0; i < arg_count + needs_filter; i++) {
        size_t *place = i < arg_count ? &places->args[i] : &places->filter;
        const pq_expr *input = i < arg_count || places->has_filter
                                   ? self->node->columns.items[*place]
                                   : pq_expr_boolean(true);
        *place = projections->all.count;
        for (size_t p = 0; p < count; p++)
            PQ_TRY(add_or_null(pq_step_arena(self->node), &projections[p], input, p == owner, err));
    }
    places->has_filter = needs_filter;
    return PQ_OK;
}

/* Gives each DISTINCT call the first one with the same inputs, and counts such firsts. */
static size_t find_leaders(const stage *self, size_t *leaders)
{
    size_t count = 0;
    for (size_t i = 0; i < self->call_count; i++) {
        leaders[i] = SIZE_MAX;
        if (!is_distinct(self->calls[i].call)) continue;
        for (leaders[i] = 0; leaders[i] < i; leaders[i]++)
            if (leaders[leaders[i]] == leaders[i] &&
                have_same_inputs(&self->calls[i], &self->calls[leaders[i]]))
                break;
        count += leaders[i] == i;
    }
    return count;
}

/* Groups by the keys and the DISTINCT inputs, so that the next stage meets each of those once. */
static pq_status deduplicate(stage *self, pq_error *err)
{
    pq_arena *arena = pq_step_arena(self->node);
    size_t *leaders;
    PQ_ARENA_ARRAY(leaders, arena, self->call_count, err);
    size_t copies = find_leaders(self, leaders), plain_copy = 0;
    for (size_t i = 0; !plain_copy && i < self->call_count; i++)
        if (leaders[i] == SIZE_MAX && pq_call_needs_order(self->calls[i].call))
            plain_copy = copies++;
    pq_expr_list *projections;
    PQ_ARENA_NEW(projections, arena, copies, err);
    for (size_t p = 0; p < copies; p++)
        PQ_TRY(pq_expr_list_extend(arena, &projections[p],
                                   pq_exprs_slice(self->node->columns, 0, self->key_count), err));
    for (size_t i = 0, copy = 0; i < self->call_count; i++) {
        if (leaders[i] == i)
            PQ_TRY(move_inputs(self, &self->calls[i], projections, copies, copy++, err));
        else if (leaders[i] != SIZE_MAX)
            self->calls[i].columns = self->calls[leaders[i]].columns;
    }
    stage first = {self->plan, self->node, projections->all.count, NULL, 0};
    PQ_ARENA_ARRAY(first.calls, arena, self->call_count, err);
    for (size_t i = 0; i < self->call_count; i++) {
        if (leaders[i] != SIZE_MAX) continue;
        PQ_TRY(move_inputs(self, &self->calls[i], projections, copies, plain_copy, err));
        first.calls[first.call_count] = self->calls[i];
        self->calls[i] = merging(self->calls[i].call, first.key_count + first.call_count++);
    }
    PQ_TRY(copies > 1 ? push_expand(&first, projections, copies, err)
                      : pq_step_arrange(&first.node, projections->all, err));
    PQ_TRY(push_aggregate(&first, NULL, err));
    self->node = first.node;
    return PQ_OK;
}

/* Deduplicated values come in an order that depends on threads and memory, which must not show in a
 * list or a string made of them. */
static pq_status sort_distinct_values(stage *self, pq_error *err)
{
    pq_arena *arena = pq_step_arena(self->node);
    pq_ordering *order;
    pq_sort_key *keys;
    size_t count = 0;
    PQ_ARENA_NEW(order, arena, self->call_count, err);
    PQ_ARENA_NEW(keys, arena, self->call_count, err);
    for (const pq_aggregate_call *at = self->calls; at < self->calls + self->call_count; at++) {
        if (!is_distinct(at->call) || !pq_call_needs_order(at->call)) continue;
        order[count].expr = self->node->columns.items[at->columns.args[0]];
        keys[count].column = at->columns.args[0];
        count += pq_type_is_orderable(order[count].expr->type);
    }
    if (!count) return PQ_OK;
    return pq_step_sort(&self->node, self->plan, (pq_orderings){order, count}, keys, PQ_NO_LIMIT,
                        err);
}

/* The plan's outputs in the order of the last stage's columns. */
static pq_status order_outputs(const stage *self, pq_exprs *outputs, pq_error *err)
{
    const pq_plan *plan = self->plan;
    pq_arena *arena = pq_step_arena(self->node);
    size_t key_count = plan->aggregate.keys.count;
    pq_expr_list list = {0};
    PQ_TRY(pq_expr_list_extend(arena, &list, pq_exprs_slice(plan->outputs, 0, key_count), err));
    if (plan->aggregate.set_count) {
        PQ_TRY(pq_expr_list_add(arena, &list, plan->outputs.items[plan->outputs.count - 1], err));
        PQ_TRY(new_column(self, "_set", pq_type_of(PQ_TYPE_INT64), &list, err));
    }
    PQ_TRY(pq_expr_list_extend(arena, &list,
                               pq_exprs_slice(plan->outputs, key_count, self->call_count), err));
    *outputs = list.all;
    return PQ_OK;
}

pq_status pq_build_aggregate(pq_physical_plan *physical, const pq_plan *plan, pq_exprs wanted,
                             pq_step **node, pq_error *err)
{
    (void)wanted;
    pq_arena *arena = physical->planner->arena;
    const pq_plan_aggregate *aggregate = &plan->aggregate;
    stage last = {plan, NULL, aggregate->keys.count, NULL, aggregate->calls.count};
    pq_input_layout layout = {0};
    bool has_distinct = false, needs_order = false;
    PQ_ARENA_NEW(last.calls, arena, last.call_count, err);
    PQ_TRY(pq_expr_list_extend(arena, &layout.list, aggregate->keys, err));
    /* Grouping sets make keys NULL, so arguments then need columns of their own. */
    pq_input_layout own = {0}, *inputs = aggregate->set_count ? &own : &layout;
    for (size_t i = 0; i < last.call_count; i++) {
        pq_aggregate_call *call = &last.calls[i];
        call->call = aggregate->calls.items[i];
        has_distinct |= is_distinct(call->call);
        needs_order |= pq_call_needs_order(call->call);
        PQ_TRY(pq_place_call(arena, inputs, call->call, &call->columns, err));
        if (inputs == &own) shift_inputs(call, last.key_count);
    }
    PQ_TRY(pq_expr_list_extend(arena, &layout.list, own.list.all, err));
    PQ_TRY(pq_build_input(physical, plan->inputs[0], layout.list.all, &last.node, err));

    if (aggregate->set_count && !has_distinct && !needs_order && last.key_count)
        PQ_TRY(aggregate_first(&last, err));
    if (aggregate->set_count) PQ_TRY(expand_sets(&last, err));
    if (has_distinct) PQ_TRY(deduplicate(&last, err));
    if (has_distinct) PQ_TRY(sort_distinct_values(&last, err));
    pq_exprs outputs;
    PQ_TRY(order_outputs(&last, &outputs, err));
    PQ_TRY(push_aggregate(&last, &outputs, err));
    *node = last.node;
    return PQ_OK;
}
