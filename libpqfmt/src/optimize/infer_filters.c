/* Adds the conditions that others imply: isnotnull of each column whose NULLs a filter or a join
 * drops, and a join key's comparisons with literals for the key on the other side.
 *
 *     t JOIN u ON t.k = u.k WHERE t.k > 5    adds    u.k > 5
 *
 * Going up, each plan gives the facts that hold of all its rows: such comparisons, and equalities
 * of columns. Only comparisons carry over, since equal values can differ otherwise, as -0.0 does.
 */
#include "optimize/properties.h"
#include "optimize/rules.h"
#include "plan/functions.h"

static const pq_expr *column_within(const pq_expr *expr)
{
    expr = pq_expr_before_widening(expr);
    return expr->op == PQ_OP_COLUMN ? expr : NULL;
}

/* The one column that a condition compares with literals, under any logic; else NULL. */
static const pq_expr *subject_of(const pq_expr *condition)
{
    pq_op op = condition->op;
    if (op == PQ_OP_AND || op == PQ_OP_OR || op == PQ_OP_NOT) {
        const pq_expr *subject = subject_of(condition->args[0]);
        for (size_t i = 1; subject && i < condition->arg_count; i++) {
            const pq_expr *other = subject_of(condition->args[i]);
            if (!other || !pq_expr_equal(subject, other)) return NULL;
        }
        return subject;
    }
    bool compares = pq_op_is_comparison(op) || op == PQ_OP_IN || op == PQ_OP_STARTS_WITH;
    return compares && pq_expr_tests_literals(condition) ? column_within(condition->args[0]) : NULL;
}

static bool equates_columns(const pq_expr *condition)
{
    return (condition->op == PQ_OP_EQ || condition->op == PQ_OP_NULL_SAFE_EQ) &&
           column_within(condition->args[0]) && column_within(condition->args[1]);
}

/* A comparison with literals, of another value. */
static pq_status restate(pq_arena *arena, const pq_expr *fact, const pq_expr *subject,
                         const pq_expr **result, pq_error *err)
{
    bool is_logic = fact->op == PQ_OP_AND || fact->op == PQ_OP_OR || fact->op == PQ_OP_NOT;
    const pq_expr **args;
    PQ_ARENA_ARRAY(args, arena, fact->arg_count, err);
    for (size_t i = 0; i < fact->arg_count; i++) {
        args[i] = i ? fact->args[i] : subject;
        if (is_logic) PQ_TRY(restate(arena, fact->args[i], subject, &args[i], err));
    }
    return pq_expr_operator(arena, fact->op, args, fact->arg_count, result, err);
}

typedef struct {
    pq_planner *planner;
    bool adds_not_null;
    pq_error *err;
} inferrer;

/* What is known of a plan's rows. */
typedef struct {
    pq_expr_set comparisons;
    pq_expr_list equalities;
} facts;

static pq_status learn(const inferrer *self, facts *known, pq_exprs conditions)
{
    for (size_t i = 0; i < conditions.count; i++) {
        const pq_expr *condition = conditions.items[i];
        if (equates_columns(condition))
            PQ_TRY(
                pq_expr_list_add(self->planner->arena, &known->equalities, condition, self->err));
        else if (subject_of(condition))
            PQ_TRY(
                pq_expr_set_add(self->planner->arena, &known->comparisons, condition, self->err));
    }
    return PQ_OK;
}

static pq_status learn_all(const inferrer *self, facts *known, const facts *other)
{
    PQ_TRY(learn(self, known, other->comparisons.list.all));
    return pq_expr_list_extend(self->planner->arena, &known->equalities, other->equalities.all,
                               self->err);
}

/* Learns a comparison of `subject`, and of every column that is known to equal it. */
static pq_status carry(const inferrer *self, const pq_expr *fact, const pq_expr *subject,
                       facts *known)
{
    pq_arena *arena = self->planner->arena;
    pq_expr_set equal = {0};
    PQ_TRY(pq_expr_set_add(arena, &equal, pq_expr_before_widening(subject), self->err));
    for (size_t done = 0; done < equal.list.all.count; done++) {
        const pq_expr *value = equal.list.all.items[done];
        const pq_expr *restated;
        PQ_TRY(restate(arena, fact, value, &restated, self->err));
        if (pq_expr_set_has(&known->comparisons, restated)) continue;
        PQ_TRY(pq_expr_set_add(arena, &known->comparisons, restated, self->err));
        for (size_t i = 0; i < 2 * known->equalities.all.count; i++) {
            const pq_expr *const *sides = known->equalities.all.items[i / 2]->args;
            if (pq_expr_equal(column_within(sides[i % 2]), value))
                PQ_TRY(pq_expr_set_add(arena, &equal, column_within(sides[!(i % 2)]), self->err));
        }
    }
    return PQ_OK;
}

/* No filter on the result of an aggregate or a window can move, so inferring one gains nothing. */
static bool is_result_of_call(const pq_plan *plan, const pq_expr *column)
{
    if (plan->kind == PQ_PLAN_WINDOW) return !pq_plan_covers(plan->inputs[0], column);
    for (size_t i = 0; plan->kind == PQ_PLAN_AGGREGATE && i < plan->aggregate.calls.count; i++)
        if (pq_expr_equal(plan->outputs.items[plan->aggregate.keys.count + i], column)) return true;
    return false;
}

/* Adds isnotnull for each column of `input` that a condition rejects when it is NULL. */
static pq_status add_not_null(const inferrer *self, pq_exprs conditions, const pq_plan *input,
                              pq_expr_list *added)
{
    pq_arena *arena = self->planner->arena;
    pq_expr_set settled = {0};
    if (!self->adds_not_null) return PQ_OK;
    for (size_t i = 0; i < conditions.count; i++)
        if (conditions.items[i]->op == PQ_OP_IS_NOT_NULL)
            PQ_TRY(pq_expr_set_add(arena, &settled, conditions.items[i]->args[0], self->err));
    for (size_t i = 0; i < conditions.count; i++) {
        const pq_expr *condition = conditions.items[i];
        pq_expr_set used = {0};
        /* Every arm of an OR must reject the column, so the first names all that could be. */
        PQ_TRY(pq_expr_set_add_columns(
            arena, &used, (pq_exprs){condition->op == PQ_OP_OR ? condition->args : &condition, 1},
            self->err));
        for (size_t j = 0; j < used.list.all.count; j++) {
            const pq_expr *column = used.list.all.items[j];
            if (!pq_plan_covers(input, column) || is_result_of_call(input, column) ||
                pq_type_is_nested(column->type) || pq_expr_set_has(&settled, column) ||
                !pq_rejects_null_of(condition, column))
                continue;
            PQ_TRY(pq_expr_set_add(arena, &settled, column, self->err));
            PQ_TRY(pq_expr_unary(arena, PQ_OP_IS_NOT_NULL, column, &column, self->err));
            PQ_TRY(pq_expr_list_add(arena, added, column, self->err));
        }
    }
    return PQ_OK;
}

/* Learns of `to` what is offered of `from`, its equal, and adds the news that can filter `input`.
 */
static pq_status carry_across(const inferrer *self, pq_exprs offered, const pq_expr *from,
                              const pq_expr *to, facts *known, const pq_plan *input,
                              pq_expr_list *added)
{
    size_t old_count = known->comparisons.list.all.count;
    from = column_within(from);
    for (size_t i = 0; from && !to->can_fail && i < offered.count; i++) {
        const pq_expr *subject = subject_of(offered.items[i]);
        if (subject && pq_expr_equal(subject, from))
            PQ_TRY(carry(self, offered.items[i], to, known));
    }
    for (size_t i = old_count; i < known->comparisons.list.all.count; i++) {
        const pq_expr *fact = known->comparisons.list.all.items[i];
        if (pq_plan_covers(input, fact))
            PQ_TRY(pq_expr_list_add(self->planner->arena, added, fact, self->err));
    }
    return PQ_OK;
}

/* Filters one input of a join by what the join implies of it. */
static pq_status infer_side(const inferrer *self, const pq_plan *join, size_t side, facts *sides,
                            const pq_plan **input)
{
    pq_expr_list added = {0};
    PQ_TRY(add_not_null(self, join->join.conditions, *input, &added));
    for (size_t i = 0; i < join->join.key_count; i++) {
        const pq_expr *keys[] = {join->join.keys[i].left, join->join.keys[i].right};
        PQ_TRY(carry_across(self, sides[!side].comparisons.list.all, keys[!side], keys[side],
                            &sides[side], *input, &added));
    }
    return pq_plan_filter(self->planner, *input, added.all, input, self->err);
}

static pq_status infer(const inferrer *self, const pq_plan **plan, facts *known);

static pq_status infer_join(const inferrer *self, const pq_plan **plan, facts *known)
{
    const pq_plan *join = *plan;
    const pq_plan *inputs[] = {join->inputs[0], join->inputs[1]};
    facts sides[2] = {0};
    for (size_t side = 0; side < 2; side++) PQ_TRY(infer(self, &inputs[side], &sides[side]));
    for (size_t side = 0; side < 2; side++)
        if (pq_join_drops_unmatched(join, side))
            PQ_TRY(infer_side(self, join, side, sides, &inputs[side]));
    if (pq_join_passes_filters(join, 0)) *known = sides[0];
    if (pq_join_passes_filters(join, 1)) PQ_TRY(learn_all(self, known, &sides[1]));
    if (join->join.kind == PQ_JOIN_INNER) PQ_TRY(learn(self, known, join->join.conditions));
    return pq_plan_with_inputs(self->planner, join, inputs, plan, self->err);
}

/* Restates facts for a node whose outputs begin with these values of its input's. */
static pq_status rename_facts(const inferrer *self, pq_exprs values, pq_exprs outputs, facts *known)
{
    pq_arena *arena = self->planner->arena;
    pq_exprs before[] = {known->comparisons.list.all, known->equalities.all};
    pq_expr_map above = {0};
    if (!before[0].count && !before[1].count) return PQ_OK;
    *known = (facts){0};
    for (size_t i = 0; i < values.count; i++)
        if (values.items[i]->op == PQ_OP_COLUMN)
            PQ_TRY(pq_expr_map_put(arena, &above, values.items[i], outputs.items[i], self->err));
    for (size_t list = 0; list < 2; list++) {
        for (size_t i = 0; i < before[list].count; i++) {
            const pq_expr *fact = before[list].items[i];
            if (!pq_expr_can_inline(fact, &above)) continue;
            PQ_TRY(pq_expr_substitute(arena, fact, &above, &fact, self->err));
            PQ_TRY(learn(self, known, (pq_exprs){&fact, 1}));
        }
    }
    return PQ_OK;
}

static pq_status infer_branch(pq_planner *planner, void *self, const pq_plan *plan,
                              const pq_plan **result, pq_error *err)
{
    (void)planner, (void)plan, (void)err;
    return infer(self, result, &(facts){0});
}

/* `*known` starts empty. */
static pq_status infer(const inferrer *self, const pq_plan **plan, facts *known)
{
    const pq_plan *node = *plan;
    if (node->kind == PQ_PLAN_JOIN) return infer_join(self, plan, known);
    if (node->input_count != 1 || (node->kind == PQ_PLAN_AGGREGATE && node->aggregate.set_count))
        return pq_plan_visit_inputs(self->planner, node, infer_branch, (void *)self, plan,
                                    self->err);
    const pq_plan *input = node->inputs[0];
    PQ_TRY(infer(self, &input, known));
    if (node->kind == PQ_PLAN_PROJECT)
        PQ_TRY(rename_facts(self, node->projections, node->outputs, known));
    if (node->kind == PQ_PLAN_AGGREGATE)
        PQ_TRY(rename_facts(self, node->aggregate.keys, node->outputs, known));
    if (node->kind == PQ_PLAN_FILTER) {
        pq_expr_list added = {0};
        PQ_TRY(learn(self, known, node->conditions));
        PQ_TRY(add_not_null(self, node->conditions, input, &added));
        for (size_t i = 0; i < 2 * node->conditions.count; i++) {
            const pq_expr *condition = node->conditions.items[i / 2];
            if (equates_columns(condition))
                PQ_TRY(carry_across(self, known->comparisons.list.all, condition->args[i % 2],
                                    condition->args[!(i % 2)], known, input, &added));
        }
        PQ_TRY(pq_plan_filter(self->planner, input, added.all, &input, self->err));
    }
    return pq_plan_with_inputs(self->planner, node, &input, plan, self->err);
}

static pq_status infer_filters(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                               pq_error *err)
{
    (void)plan;
    return infer(&(inferrer){planner, true, err}, result, &(facts){0});
}

static pq_status infer_comparisons(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                                   pq_error *err)
{
    (void)plan;
    return infer(&(inferrer){planner, false, err}, result, &(facts){0});
}

const pq_rule pq_rule_infer_filters = {.name = "InferFiltersFromConstraints",
                                       .whole = infer_filters};
const pq_rule pq_rule_infer_comparisons = {.name = "InferFiltersFromConstraints",
                                           .whole = infer_comparisons};
