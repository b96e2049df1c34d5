/* Scalar, EXISTS and IN subqueries, which all become joins. */
#include "base/limits.h"
#include "sql/binder.h"
#include "sql/decorrelate.h"

static pq_status bind_tested(pq_block *block, const pq_ast *ast, pq_exprs *tested)
{
    if (ast->kind == PQ_AST_ROW) return pq_bind_exprs(block, ast, tested);
    pq_ast *part = (pq_ast *)ast;
    return pq_bind_exprs(block, &(pq_ast){.parts = &part, .count = 1}, tested);
}

pq_status pq_bind_subquery(pq_block *block, const pq_ast *ast, const pq_expr **result)
{
    pq_binder *binder = block->binder;
    pq_subquery *subquery;
    pq_relation relation;
    if (++block->subquery_count > PQ_MAX_PLAN_DEPTH)
        return PQ_FAIL(binder->err, PQ_LIMIT, "the query's plan is more than %d operators deep",
                       PQ_MAX_PLAN_DEPTH);
    PQ_ARENA_NEW(subquery, binder->arena, 1, binder->err);
    if (ast->kind == PQ_AST_IN_QUERY) PQ_TRY(bind_tested(block, ast->parts[1], &subquery->tested));
    if (subquery->tested.count > 1 && strcmp(ast->text, "=") != 0)
        return PQ_BIND_FAIL(binder, ast, "a row of values is supported only with = ANY and <> ALL");
    PQ_TRY(pq_bind_query(binder, block, ast->parts[0], &relation));

    size_t width = ast->kind == PQ_AST_SUBQUERY ? 1 : subquery->tested.count;
    if (width && relation.scope.count != width)
        return PQ_BIND_FAIL(binder, ast->parts[0], "this subquery must give %zu column%s, not %zu",
                            width, width == 1 ? "" : "s", relation.scope.count);
    bool is_scalar = ast->kind == PQ_AST_SUBQUERY;
    const pq_type *type =
        is_scalar ? relation.plan->outputs.items[0]->type : pq_type_of(PQ_TYPE_BOOLEAN);
    PQ_TRY(pq_planner_column(binder->planner, is_scalar ? "scalarsubquery()" : "exists", type,
                             result, binder->err));
    subquery->ast = ast;
    subquery->plan = relation.plan;
    subquery->column = *result;
    subquery->next = block->subqueries;
    block->subqueries = subquery;
    return PQ_OK;
}

bool pq_subquery_any(const pq_subquery *subquery, pq_expr_test *test, void *self)
{
    return pq_exprs_any(subquery->tested, test, self) ||
           pq_plan_tree_any(subquery->plan, test, self);
}

static pq_status substitute_tree(pq_planner *planner, void *map, const pq_plan *plan,
                                 const pq_plan **result, pq_error *err)
{
    PQ_TRY(pq_plan_visit_inputs(planner, plan, substitute_tree, map, &plan, err));
    return pq_plan_substitute(planner, plan, map, result, err);
}

pq_status pq_subquery_substitute(pq_binder *binder, pq_subquery *subquery, const pq_expr_map *map)
{
    PQ_TRY(
        pq_exprs_substitute(binder->arena, subquery->tested, map, &subquery->tested, binder->err));
    return substitute_tree(binder->planner, (void *)map, subquery->plan, &subquery->plan,
                           binder->err);
}

/* An EXISTS or IN that is being joined. */
typedef struct {
    pq_binder *binder;
    pq_decorrelated rows;
    const pq_expr *equality; /* NULL for EXISTS. For ANY, it is that comparison instead. */
    bool is_one_key;         /* The equality is all there is, so a null-aware join can do it. */
} test;

static pq_status prepare_test(const pq_correlation *correlation, const pq_subquery *subquery,
                              test *t)
{
    pq_binder *binder = t->binder;
    pq_expr_list equalities = {0};
    PQ_TRY(pq_decorrelate(correlation, subquery->plan, &t->rows));
    for (size_t i = 0; i < subquery->tested.count; i++) {
        const pq_expr *sides[] = {subquery->tested.items[i], subquery->plan->outputs.items[i]};
        pq_call call = {.name = subquery->ast->text, .args = sides, .arg_count = 2};
        PQ_TRY(pq_expr_call(binder->arena, &call, &t->equality, binder->err));
        PQ_TRY(pq_expr_list_add(binder->arena, &equalities, t->equality, binder->err));
    }
    if (!t->equality) return PQ_OK;
    PQ_TRY(pq_expr_operator(binder->arena, PQ_OP_AND, equalities.all.items, equalities.all.count,
                            &t->equality, binder->err));
    t->is_one_key = t->equality->op == PQ_OP_EQ && !t->rows.conditions.all.count;
    return PQ_OK;
}

static pq_status join_test(const test *t, pq_plan_join join, const pq_expr *condition,
                           const pq_plan **plan)
{
    pq_binder *binder = t->binder;
    pq_expr_list conditions = {0};
    PQ_TRY(pq_expr_list_extend(binder->arena, &conditions, t->rows.conditions.all, binder->err));
    if (condition)
        PQ_TRY(pq_expr_list_add_conjuncts(binder->arena, &conditions, condition, binder->err));
    join.conditions = conditions.all;
    pq_plan draft = {.kind = PQ_PLAN_JOIN,
                     .inputs = (const pq_plan *[]){*plan, t->rows.plan},
                     .input_count = 2,
                     .join = join};
    return pq_plan_make(binder->planner, &draft, plan, binder->err);
}

/* Keeps the rows with a match, or those without. NOT IN drops a row unless the equality is FALSE
 * for every row of the subquery. */
static pq_status join_filtered(const test *t, bool is_negated, const pq_plan **plan)
{
    pq_binder *binder = t->binder;
    const pq_expr *condition = t->equality;
    const pq_expr **kept;
    PQ_ARENA_ARRAY(kept, binder->arena, 1, binder->err);
    PQ_TRY(pq_planner_column(binder->planner, "exists", pq_type_of(PQ_TYPE_BOOLEAN), kept,
                             binder->err));
    if (is_negated && condition && !t->is_one_key)
        PQ_TRY(pq_expr_binary(binder->arena, PQ_OP_COALESCE, condition, pq_expr_boolean(true),
                              &condition, binder->err));
    pq_plan_join join = {
        .kind = PQ_JOIN_MARK, .null_aware = is_negated && t->is_one_key, .mark = *kept};
    PQ_TRY(join_test(t, join, condition, plan));
    if (is_negated) PQ_TRY(pq_expr_unary(binder->arena, PQ_OP_NOT, *kept, kept, binder->err));
    return pq_plan_filter(binder->planner, *plan, (pq_exprs){kept, 1}, plan, binder->err);
}

/* IN is TRUE if the equality is TRUE for some row, or else NULL if it is NULL for some row. */
static pq_status join_marked(const test *t, const pq_expr *column, const pq_plan **plan)
{
    pq_arena *arena = t->binder->arena;
    pq_error *err = t->binder->err;
    pq_plan_join join = {.kind = PQ_JOIN_MARK, .null_aware = t->is_one_key, .mark = column};
    if (!t->equality || t->is_one_key) return join_test(t, join, t->equality, plan);

    const pq_expr *tests[] = {t->equality, NULL};
    const pq_expr *marks[2];
    const pq_expr *value;
    PQ_TRY(pq_expr_unary(arena, PQ_OP_IS_NULL, t->equality, &tests[1], err));
    for (size_t i = 0; i < 2; i++) {
        PQ_TRY(pq_planner_column_for(t->binder->planner, column, &marks[i], err));
        join.mark = marks[i];
        PQ_TRY(join_test(t, join, tests[i], plan));
    }
    PQ_TRY(pq_expr_null(arena, column->type, &value, err));
    PQ_TRY(pq_expr_binary(arena, PQ_OP_AND, marks[1], value, &value, err));
    PQ_TRY(pq_expr_binary(arena, PQ_OP_OR, marks[0], value, &value, err));
    return pq_plan_extend(t->binder->planner, *plan, value, column, plan, err);
}

/* A MARK adds the subquery's column. SEMI and ANTI keep the rows where it is TRUE or FALSE. */
static pq_status join_subquery(pq_binder *binder, const pq_subquery *subquery, pq_join_kind kind,
                               const pq_plan *base, const pq_plan **plan)
{
    pq_correlation correlation = {binder->planner, *plan, base, binder->err};
    if (subquery->ast->kind == PQ_AST_SUBQUERY) {
        PQ_TRY(pq_join_scalar(&correlation, subquery->plan, plan));
        return pq_plan_extend(binder->planner, *plan, subquery->plan->outputs.items[0],
                              subquery->column, plan, binder->err);
    }
    test t = {.binder = binder};
    PQ_TRY(prepare_test(&correlation, subquery, &t));
    if (kind == PQ_JOIN_MARK) return join_marked(&t, subquery->column, plan);
    return join_filtered(&t, kind == PQ_JOIN_ANTI, plan);
}

static pq_subquery *subquery_of(const pq_block *block, const pq_expr *expr)
{
    if (expr->op != PQ_OP_COLUMN) return NULL;
    /* Ids fall along the list, and most columns are older than any subquery. */
    pq_subquery *subquery = block->subqueries;
    while (subquery && subquery->column->column.id > expr->column.id) subquery = subquery->next;
    return subquery && subquery->column->column.id == expr->column.id ? subquery : NULL;
}

static pq_status stack_used(pq_block *block, pq_exprs exprs, const pq_plan *base,
                            const pq_plan **plan);

static pq_status stack_one(pq_block *block, pq_subquery *subquery, pq_join_kind kind,
                           const pq_plan *base, const pq_plan **plan)
{
    PQ_TRY(stack_used(block, subquery->tested, base, plan));
    subquery->is_stacked = true;
    return pq_bind_at(block->binder, subquery->ast,
                      join_subquery(block->binder, subquery, kind, base, plan));
}

static pq_status stack_used(pq_block *block, pq_exprs exprs, const pq_plan *base,
                            const pq_plan **plan)
{
    for (size_t i = 0; block->subqueries && i < exprs.count; i++) {
        const pq_expr *expr = exprs.items[i];
        if (expr->constant || pq_is_column_of((void *)*plan, expr)) continue;
        pq_subquery *subquery = subquery_of(block, expr);
        if (subquery) PQ_TRY(stack_one(block, subquery, PQ_JOIN_MARK, base, plan));
        PQ_TRY(stack_used(block, pq_args_of(expr), base, plan));
    }
    return PQ_OK;
}

pq_status pq_stack_subqueries(pq_block *block, pq_exprs exprs, const pq_plan **plan)
{
    return stack_used(block, exprs, *plan, plan);
}

static bool is_subquery(void *block, const pq_expr *expr)
{
    return subquery_of(block, expr) != NULL;
}

static pq_status stack_condition(pq_block *block, pq_exprs condition, const pq_plan *base,
                                 const pq_plan **plan)
{
    const pq_expr *inner = condition.items[0];
    bool is_negated = false;
    for (; inner->op == PQ_OP_NOT; inner = inner->args[0]) is_negated = !is_negated;
    pq_subquery *subquery = subquery_of(block, inner);
    if (subquery && subquery->ast->kind != PQ_AST_SUBQUERY)
        return stack_one(block, subquery, is_negated ? PQ_JOIN_ANTI : PQ_JOIN_SEMI, base, plan);
    PQ_TRY(stack_used(block, condition, base, plan));
    return pq_plan_filter(block->binder->planner, *plan, condition, plan, block->binder->err);
}

pq_status pq_stack_filter(pq_block *block, const pq_ast *clause, pq_exprs conditions,
                          const pq_plan **plan)
{
    pq_binder *binder = block->binder;
    /* Plain conditions go first, but one that can fail stays behind whatever may guard it. */
    pq_expr_list plain = {0};
    pq_expr_list later = {0};
    for (size_t i = 0; i < conditions.count; i++) {
        const pq_expr *condition = conditions.items[i];
        bool waits = block->subqueries && (pq_expr_any(condition, is_subquery, block) ||
                                           (later.all.count && condition->can_fail));
        PQ_TRY(pq_expr_list_add(binder->arena, waits ? &later : &plain, condition, binder->err));
    }
    PQ_TRY(pq_plan_filter(binder->planner, *plan, plain.all, plan, binder->err));
    if (later.all.count && !pq_exprs_deterministic(plain.all))
        PQ_TRY(pq_share_unless_repeatable(binder, clause->span.start, plan));
    const pq_plan *base = *plan;
    for (size_t i = 0; i < later.all.count; i++)
        PQ_TRY(stack_condition(block, pq_exprs_slice(later.all, i, 1), base, plan));
    return PQ_OK;
}
