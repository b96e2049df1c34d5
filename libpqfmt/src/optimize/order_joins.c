/* Reorders inner joins by estimated size: of all pairs of inputs that a condition connects, the one
 * with the smallest result is joined first, and so on. A star's facts thus meet their most
 * selective dimension first, and a snowflake's dimensions meet each other before the facts.
 *
 *     (facts x wide) x narrow   ->   (facts x narrow) x wide
 *
 * Outer, semi and anti joins stay where they are. Which side builds is left to the executor. */
#include "optimize/estimate.h"
#include "optimize/rules.h"

/* Past this many inputs, a region is ordered in pieces. */
enum { MAX_INPUTS = 64 };

typedef struct {
    const pq_plan *plan;
    uint64_t inputs; /* A bit for each that it holds. */
} part;

/* A tree of inner joins, taken apart. */
typedef struct {
    pq_planner *planner;
    pq_estimator *estimator;
    part parts[MAX_INPUTS];
    size_t count, promised; /* Parts found, and those that there will be at least. */
    pq_expr_list conditions;
    uint64_t *uses; /* For each condition, the inputs that it needs; 0 if it waits for the end. */
} region;

static pq_status order_below(pq_planner *planner, pq_estimator *estimator, const pq_plan *plan,
                             const pq_plan **result, pq_error *err);

static bool is_inner_join(const pq_plan *plan)
{
    return plan->kind == PQ_PLAN_JOIN && plan->join.kind == PQ_JOIN_INNER &&
           pq_exprs_deterministic(plan->join.conditions);
}

static bool only_drops_columns(const pq_plan *plan)
{
    for (size_t i = 0; plan->kind == PQ_PLAN_PROJECT && i < plan->outputs.count; i++)
        if (!pq_expr_equal(plan->projections.items[i], plan->outputs.items[i])) return false;
    return plan->kind == PQ_PLAN_PROJECT;
}

static pq_status take_apart(region *self, const pq_plan *plan, pq_error *err)
{
    const pq_plan *join = plan;
    while (only_drops_columns(join)) join = join->inputs[0];
    if (!is_inner_join(join) || self->promised == MAX_INPUTS) {
        part *input = &self->parts[self->count];
        input->inputs = (uint64_t)1 << self->count++;
        return order_below(self->planner, self->estimator, plan, &input->plan, err);
    }
    self->promised++;
    PQ_TRY(take_apart(self, join->inputs[0], err));
    PQ_TRY(take_apart(self, join->inputs[1], err));
    return pq_expr_list_extend(self->planner->arena, &self->conditions, join->join.conditions, err);
}

/* A test that can fail waits for the end, where every join that might guard it has been made. */
static pq_status find_uses(region *self, pq_error *err)
{
    PQ_ARENA_NEW(self->uses, self->planner->arena, self->conditions.all.count, err);
    for (size_t c = 0; c < self->conditions.all.count; c++) {
        const pq_expr *condition = self->conditions.all.items[c];
        if (condition->can_fail && condition->op != PQ_OP_EQ) continue;
        for (size_t i = 0; i < self->count; i++)
            if (pq_plan_touches(self->parts[i].plan, condition))
                self->uses[c] |= self->parts[i].inputs;
    }
    return PQ_OK;
}

static bool is_due(const region *self, size_t condition, const part *a, const part *b)
{
    uint64_t uses = self->uses[condition];
    if (!uses) return self->count == 2;
    bool applied = (a->inputs & (a->inputs - 1) && !(uses & ~a->inputs)) ||
                   (b->inputs & (b->inputs - 1) && !(uses & ~b->inputs));
    return !applied && !(uses & ~(a->inputs | b->inputs));
}

static bool are_connected(const region *self, const part *a, const part *b)
{
    for (size_t c = 0; c < self->conditions.all.count; c++) {
        uint64_t uses = self->uses[c];
        if (uses & a->inputs && uses & b->inputs && !(uses & ~(a->inputs | b->inputs))) return true;
    }
    return false;
}

typedef struct {
    size_t first, second;
    const pq_plan *plan;
    double rows;
} candidate;

/* The larger side goes left, where plans show the side that streams. */
static pq_status try_pair(const region *self, candidate *pair, pq_error *err)
{
    const part *a = &self->parts[pair->first], *b = &self->parts[pair->second];
    pq_expr_list due = {0};
    for (size_t c = 0; c < self->conditions.all.count; c++)
        if (is_due(self, c, a, b))
            PQ_TRY(
                pq_expr_list_add(self->planner->arena, &due, self->conditions.all.items[c], err));
    double a_rows, b_rows;
    PQ_TRY(pq_estimate_rows(self->estimator, a->plan, &a_rows, err));
    PQ_TRY(pq_estimate_rows(self->estimator, b->plan, &b_rows, err));
    PQ_TRY(pq_plan_join_of(self->planner, PQ_JOIN_INNER, a_rows < b_rows ? b->plan : a->plan,
                           a_rows < b_rows ? a->plan : b->plan, due.all, &pair->plan, err));
    return pq_estimate_rows(self->estimator, pair->plan, &pair->rows, err);
}

/* A join on keys beats one without, whatever its size: the other compares every pair of rows. */
static bool is_better(const candidate *pair, const candidate *best)
{
    if (!best->plan) return true;
    bool keyed = pair->plan->join.key_count > 0, best_keyed = best->plan->join.key_count > 0;
    return keyed != best_keyed ? keyed : pair->rows < best->rows;
}

static pq_status join_best_pair(region *self, pq_error *err)
{
    candidate best = {0};
    for (size_t i = 0; i < self->count; i++) {
        for (size_t j = i + 1; j < self->count; j++) {
            if (!are_connected(self, &self->parts[i], &self->parts[j])) continue;
            candidate pair = {.first = i, .second = j};
            PQ_TRY(try_pair(self, &pair, err));
            if (is_better(&pair, &best)) best = pair;
        }
    }
    if (!best.plan) {
        best.second = 1;
        PQ_TRY(try_pair(self, &best, err));
    }
    self->parts[best.first] =
        (part){best.plan, self->parts[best.first].inputs | self->parts[best.second].inputs};
    self->count--;
    for (size_t i = best.second; i < self->count; i++) self->parts[i] = self->parts[i + 1];
    return PQ_OK;
}

static bool has_inner_join_below(const pq_plan *join)
{
    for (size_t i = 0; i < 2; i++) {
        const pq_plan *input = join->inputs[i];
        while (only_drops_columns(input)) input = input->inputs[0];
        if (is_inner_join(input)) return true;
    }
    return false;
}

static pq_status order_below(pq_planner *planner, pq_estimator *estimator, const pq_plan *plan,
                             const pq_plan **result, pq_error *err)
{
    if (!is_inner_join(plan) || !has_inner_join_below(plan)) {
        const pq_plan **inputs;
        PQ_ARENA_ARRAY(inputs, planner->arena, plan->input_count, err);
        for (size_t i = 0; i < plan->input_count; i++)
            PQ_TRY(order_below(planner, estimator, plan->inputs[i], &inputs[i], err));
        return pq_plan_with_inputs(planner, plan, inputs, result, err);
    }
    region *self;
    PQ_ARENA_NEW(self, planner->arena, 1, err);
    self->planner = planner;
    self->estimator = estimator;
    self->promised = 1;
    PQ_TRY(take_apart(self, plan, err));
    PQ_TRY(find_uses(self, err));
    while (self->count > 1) PQ_TRY(join_best_pair(self, err));
    return pq_plan_project(planner, self->parts[0].plan, plan->outputs, plan->outputs, result, err);
}

static pq_status order_joins(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                             pq_error *err)
{
    return order_below(planner, &(pq_estimator){.arena = planner->arena}, plan, result, err);
}

const pq_rule pq_rule_order_joins = {.name = "CostBasedJoinReorder", .whole = order_joins};
