/* A percentile holds all of a group's values. If those could outgrow memory, the rows are
 * numbered instead by a window, which spills, and the one or two at the wanted place are picked.
 *
 *     median(x)   ->   max(x) FILTER (row_number() OVER (ORDER BY x) = the middle of count(x))
 */
#include "base/context.h"
#include "optimize/estimate.h"
#include "optimize/rules.h"
#include "plan/build.h"

enum { BYTES_PER_VALUE = 64 }; /* While a group's values are collected and searched. */

typedef struct {
    pq_planner *planner;
    pq_builder build;
    pq_exprs keys;
    const pq_plan *input;
    pq_expr_list calls, call_columns;
} rewrite;

static bool is_percentile(const pq_expr *call)
{
    pq_aggregate_id id = call->aggregate.id;
    return (id == PQ_AGG_PERCENTILE || id == PQ_AGG_DISCRETE_PERCENTILE) &&
           !call->aggregate.distinct;
}

/* The window computes the keys once more, sorts by them, and loses the order of the rows. */
static bool can_rewrite(const pq_plan_aggregate *aggregate)
{
    bool has_percentile = false;
    for (size_t i = 0; i < aggregate->calls.count; i++) {
        if (pq_call_needs_order(aggregate->calls.items[i])) return false;
        has_percentile |= is_percentile(aggregate->calls.items[i]);
    }
    for (size_t k = 0; k < aggregate->keys.count; k++)
        if (!pq_type_is_orderable(aggregate->keys.items[k]->type)) return false;
    return has_percentile && !aggregate->set_count && pq_exprs_deterministic(aggregate->keys);
}

/* Adds a call to the new aggregate, and gives its result; NULL on failure, as builders do. */
static const pq_expr *greatest_of(rewrite *self, const pq_expr *value)
{
    pq_error *err = self->build.err;
    const pq_expr *call = PQ_BUILD_CALL(&self->build, "max", value), *column;
    bool added = call && pq_planner_column_for(self->planner, call, &column, err) == PQ_OK &&
                 pq_expr_list_add(self->build.arena, &self->calls, call, err) == PQ_OK &&
                 pq_expr_list_add(self->build.arena, &self->call_columns, column, err) == PQ_OK;
    return added ? column : NULL;
}

/* Makes the input end with three columns: the value, its number from 1, and the count of values. */
static pq_status number_values(rewrite *self, const pq_expr *call)
{
    static const pq_frame frames[2] = {{.end.kind = PQ_BOUND_CURRENT}};
    const pq_builder *b = &self->build;
    const pq_expr *value = call->args[0], *column, **calls;
    pq_ordering *order;
    if (call->aggregate.has_filter)
        PQ_TRY(
            pq_built(b, PQ_BUILD_CALL(b, "case", call->args[call->arg_count - 1], value), &value));
    PQ_TRY(pq_planner_column_for(self->planner, value, &column, b->err));
    PQ_TRY(pq_plan_extend(self->planner, self->input, value, column, &self->input, b->err));
    PQ_ARENA_ARRAY(calls, b->arena, 2, b->err);
    PQ_ARENA_ARRAY(order, b->arena, 1, b->err);
    *order = (pq_ordering){.expr = column};
    PQ_TRY(pq_built(b, pq_build_call(b, "row_number", NULL, 0), &calls[0]));
    PQ_TRY(pq_built(b, PQ_BUILD_CALL(b, "count", column), &calls[1]));
    pq_plan draft = {.kind = PQ_PLAN_WINDOW,
                     .inputs = &self->input,
                     .input_count = 1,
                     .window = {self->keys, {order, 1}, {calls, 2}, frames, .rank_limit = 0}};
    PQ_TRY(pq_planner_columns_for(self->planner, draft.window.calls, &draft.outputs, b->err));
    return pq_plan_make(self->planner, &draft, &self->input, b->err);
}

/* The arithmetic is that of exec/aggregate/collections.c, so that both give the same digits. */
static const pq_expr *pick_percentile(rewrite *self, const pq_expr *call)
{
    const pq_builder *b = &self->build;
    const pq_expr *const *added = &self->input->outputs.items[self->input->outputs.count - 3];
    const pq_expr *value = added[0], *count = added[2], *one = pq_build_int(b, 1);
    const pq_expr *index = PQ_BUILD_CALL(b, "-", added[1], one);
    if (call->aggregate.id == PQ_AGG_DISCRETE_PERCENTILE) {
        const pq_expr *share =
            PQ_BUILD_CALL(b, "ceil", PQ_BUILD_CALL(b, "*", call->args[1], count));
        const pq_expr *is_there =
            PQ_BUILD_OP(b, PQ_OP_EQ, added[1], PQ_BUILD_CALL(b, "greatest", share, one));
        return greatest_of(self, PQ_BUILD_CALL(b, "case", is_there, value));
    }
    const pq_expr *place = PQ_BUILD_CALL(b, "*", call->args[1], PQ_BUILD_CALL(b, "-", count, one));
    const pq_expr *ends[2];
    for (size_t i = 0; i < 2; i++) {
        const pq_expr *wanted = PQ_BUILD_CALL(b, i ? "ceil" : "floor", place);
        ends[i] = greatest_of(
            self, PQ_BUILD_CALL(b, "case", PQ_BUILD_OP(b, PQ_OP_EQ, index, wanted), value));
    }
    place = greatest_of(self, place);
    const pq_expr *below = PQ_BUILD_CALL(b, "floor", place);
    const pq_expr *low_weight = PQ_BUILD_CALL(b, "-", PQ_BUILD_CALL(b, "+", below, one), place);
    const pq_expr *between =
        PQ_BUILD_CALL(b, "+", PQ_BUILD_CALL(b, "*", low_weight, ends[0]),
                      PQ_BUILD_CALL(b, "*", PQ_BUILD_CALL(b, "-", place, below), ends[1]));
    return PQ_BUILD_CALL(b, "case", PQ_BUILD_OP(b, PQ_OP_EQ, ends[0], ends[1]), ends[0], between);
}

static pq_status rewrite_calls(rewrite *self, const pq_plan *plan, const pq_plan **result)
{
    pq_arena *arena = self->build.arena;
    pq_error *err = self->build.err;
    pq_exprs key_columns = pq_exprs_slice(plan->outputs, 0, self->keys.count);
    pq_expr_list values = {0};
    PQ_TRY(pq_expr_list_extend(arena, &values, key_columns, err));
    for (size_t i = 0; i < plan->aggregate.calls.count; i++) {
        const pq_expr *call = plan->aggregate.calls.items[i];
        const pq_expr *value = plan->outputs.items[self->keys.count + i];
        if (is_percentile(call)) {
            PQ_TRY(number_values(self, call));
            PQ_TRY(pq_built(&self->build, pick_percentile(self, call), &value));
        } else {
            PQ_TRY(pq_expr_list_add(arena, &self->calls, call, err));
            PQ_TRY(pq_expr_list_add(arena, &self->call_columns, value, err));
        }
        PQ_TRY(pq_expr_list_add(arena, &values, value, err));
    }
    pq_plan draft = *plan;
    draft.inputs = &self->input;
    draft.aggregate.calls = self->calls.all;
    PQ_TRY(pq_exprs_concat(arena, key_columns, self->call_columns.all, &draft.outputs, err));
    PQ_TRY(pq_plan_make(self->planner, &draft, result, err));
    return pq_plan_project(self->planner, *result, values.all, plan->outputs, result, err);
}

static pq_status rank_if_large(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                               pq_error *err)
{
    if (plan->kind != PQ_PLAN_AGGREGATE || !can_rewrite(&plan->aggregate)) return PQ_OK;
    /* Any one group may have nearly all the rows. */
    double rows;
    PQ_TRY(pq_estimate_rows(&(pq_estimator){.arena = planner->arena}, plan->inputs[0], &rows, err));
    if (rows * BYTES_PER_VALUE <= (double)planner->arena->context->memory_limit) return PQ_OK;
    rewrite self = {.planner = planner,
                    .build = {planner->arena, err},
                    .keys = plan->aggregate.keys,
                    .input = plan->inputs[0]};
    return rewrite_calls(&self, plan, result);
}

const pq_rule pq_rule_rank_large_percentiles = {.name = "RankLargePercentiles",
                                                .bottom_up = rank_if_large};
