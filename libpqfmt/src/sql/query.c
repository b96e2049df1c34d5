/* Queries above the level of one SELECT: WITH, set operations and VALUES. */
#include "base/limits.h"
#include "sql/binder.h"

pq_status pq_relation_of(pq_binder *binder, const pq_plan *plan, const char *table,
                         pq_relation *result)
{
    *result = (pq_relation){.plan = plan};
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const pq_expr *column = plan->outputs.items[i];
        PQ_TRY(pq_scope_add(binder->arena, &result->scope, table, column->column.name, column,
                            binder->err));
    }
    return PQ_OK;
}

static pq_status bind_with(pq_binder *binder, pq_block *outer, const pq_ast *ast,
                           pq_relation *result)
{
    const pq_ast *definitions = ast->parts[0];
    const pq_named_query *before = binder->named_queries;
    pq_named_query *named;
    pq_scope names = {0};
    PQ_ARENA_ARRAY(named, binder->arena, definitions->count, binder->err);
    for (size_t i = 0; i < definitions->count; i++) {
        const pq_ast *definition = definitions->parts[i];
        const pq_scope_entry *taken;
        PQ_TRY(pq_scope_find(binder->arena, &names, NULL, definition->text, &taken, binder->err));
        if (taken) return PQ_BIND_FAIL(binder, definition, "WITH names '%s' twice", taken->name);
        PQ_TRY(pq_scope_add(binder->arena, &names, NULL, definition->text, NULL, binder->err));
        named[i] = (pq_named_query){binder->named_queries, definition, outer};
        binder->named_queries = &named[i];
    }
    PQ_TRY(pq_bind_query(binder, outer, ast->parts[1], result));
    binder->named_queries = before;
    return PQ_OK;
}

/* Finds the columns in which rows of values can meet. `place` has a part for each row. */
static pq_status common_columns(pq_binder *binder, const pq_ast *place, const pq_exprs *rows,
                                const pq_scope *names, pq_exprs *result)
{
    size_t width = rows[0].count;
    const pq_expr **columns;
    for (size_t row = 1; row < place->count; row++)
        if (rows[row].count != width)
            return PQ_BIND_FAIL(binder, place->parts[row],
                                "the number of columns is %zu here, but %zu before",
                                rows[row].count, width);
    PQ_ARENA_ARRAY(columns, binder->arena, width, binder->err);
    for (size_t i = 0; i < width; i++) {
        const pq_type *type = rows[0].items[i]->type;
        for (size_t row = 1; row < place->count; row++) {
            pq_status status =
                pq_type_coerce(binder->arena, type, rows[row].items[i]->type, &type, binder->err);
            if (status == PQ_USAGE) pq_error_append(binder->err, ", in column %zu", i + 1);
            PQ_TRY(pq_bind_at(binder, place->parts[row], status));
        }
        const char *name = names ? names->entries[i].name : NULL;
        if (!name) PQ_TRY(pq_arena_printf(binder->arena, &name, binder->err, "col%zu", i + 1));
        PQ_TRY(pq_planner_column(binder->planner, name, type, &columns[i], binder->err));
    }
    *result = (pq_exprs){columns, width};
    return PQ_OK;
}

static pq_status add_casts(pq_binder *binder, pq_exprs values, pq_exprs columns, pq_expr_list *list)
{
    for (size_t i = 0; i < values.count; i++) {
        const pq_expr *cast;
        PQ_TRY(pq_expr_cast(binder->arena, values.items[i], columns.items[i]->type, &cast,
                            binder->err));
        PQ_TRY(pq_expr_list_add(binder->arena, list, cast, binder->err));
    }
    return PQ_OK;
}

static pq_status bind_values(pq_binder *binder, const pq_ast *ast, pq_relation *result)
{
    pq_exprs *rows;
    PQ_ARENA_ARRAY(rows, binder->arena, ast->count, binder->err);
    for (size_t row = 0; row < ast->count; row++) {
        pq_ast *const *cells = &ast->parts[row];
        size_t width = (*cells)->kind == PQ_AST_ROW ? (*cells)->count : 1;
        if ((*cells)->kind == PQ_AST_ROW) cells = (*cells)->parts;
        const pq_expr **values;
        PQ_ARENA_ARRAY(values, binder->arena, width, binder->err);
        for (size_t i = 0; i < width; i++)
            PQ_TRY(pq_bind_constant(binder, cells[i], "VALUES", &values[i]));
        rows[row] = (pq_exprs){values, width};
    }
    pq_plan draft = {.kind = PQ_PLAN_VALUES};
    pq_expr_list cells = {0};
    PQ_TRY(common_columns(binder, ast, rows, NULL, &draft.outputs));
    for (size_t row = 0; row < ast->count; row++)
        PQ_TRY(add_casts(binder, rows[row], draft.outputs, &cells));
    draft.values.cells = cells.all;
    draft.values.row_count = ast->count;
    const pq_plan *plan;
    PQ_TRY(pq_plan_make(binder->planner, &draft, &plan, binder->err));
    PQ_TRY(pq_share_unless_repeatable(binder, ast->span.start, &plan));
    return pq_relation_of(binder, plan, NULL, result);
}

/* INTERSECT is a semi join and EXCEPT an anti join, on all columns. With ALL, copies of a row are
 * numbered, so that each matches at most one on the other side. */
static pq_status match_rows(pq_binder *binder, const pq_ast *ast, const pq_plan *left,
                            const pq_plan *right, const pq_plan **plan)
{
    pq_planner *planner = binder->planner;
    pq_exprs columns = left->outputs;
    pq_expr_list conditions = {0};
    if (ast->option & PQ_AST_ALL) {
        pq_orderings any = {0};
        PQ_TRY(pq_plan_number_rows(planner, left, left->outputs, any, &left, binder->err));
        PQ_TRY(pq_plan_number_rows(planner, right, right->outputs, any, &right, binder->err));
    }
    for (size_t i = 0; i < left->outputs.count; i++) {
        const pq_expr *same;
        PQ_TRY(pq_bind_at(binder, ast,
                          pq_expr_binary(binder->arena, PQ_OP_NULL_SAFE_EQ, left->outputs.items[i],
                                         right->outputs.items[i], &same, binder->err)));
        PQ_TRY(pq_expr_list_add(binder->arena, &conditions, same, binder->err));
    }
    pq_join_kind kind = ast->kind == PQ_AST_INTERSECT ? PQ_JOIN_SEMI : PQ_JOIN_ANTI;
    PQ_TRY(pq_plan_join_of(planner, kind, left, right, conditions.all, plan, binder->err));
    return pq_plan_project(planner, *plan, columns, columns, plan, binder->err);
}

static pq_status combine(pq_binder *binder, const pq_ast *ast, const pq_plan **operands,
                         pq_exprs columns, const pq_plan **plan)
{
    *plan = operands[0];
    if (ast->kind == PQ_AST_UNION) {
        pq_plan draft = {.kind = PQ_PLAN_UNION,
                         .inputs = operands,
                         .input_count = ast->count,
                         .outputs = columns};
        PQ_TRY(pq_plan_make(binder->planner, &draft, plan, binder->err));
    } else {
        for (size_t i = 1; i < ast->count; i++)
            PQ_TRY(match_rows(binder, ast, *plan, operands[i], plan));
    }
    if (ast->option & PQ_AST_ALL) return PQ_OK;
    return pq_plan_distinct(binder->planner, *plan, (*plan)->outputs, plan, binder->err);
}

static pq_status bind_set_operation(pq_binder *binder, pq_block *outer, const pq_ast *ast,
                                    pq_relation *result)
{
    const pq_plan **operands;
    pq_exprs *outputs;
    PQ_ARENA_ARRAY(operands, binder->arena, ast->count, binder->err);
    PQ_ARENA_ARRAY(outputs, binder->arena, ast->count, binder->err);
    for (size_t i = 0; i < ast->count; i++) {
        pq_relation operand;
        PQ_TRY(pq_bind_query(binder, outer, ast->parts[i], &operand));
        operands[i] = operand.plan;
        outputs[i] = operand.plan->outputs;
        if (i == 0) *result = operand;
    }
    pq_exprs columns;
    PQ_TRY(common_columns(binder, ast, outputs, &result->scope, &columns));
    for (size_t i = 0; i < ast->count; i++)
        PQ_TRY(pq_plan_cast_outputs(binder->planner, columns, &operands[i], binder->err));
    PQ_TRY(combine(binder, ast, operands, columns, &result->plan));
    for (size_t i = 0; i < columns.count; i++)
        result->scope.entries[i].value = result->plan->outputs.items[i];
    return PQ_OK;
}

static pq_status bind_query(pq_binder *binder, pq_block *outer, const pq_ast *ast,
                            pq_relation *result)
{
    switch (ast->kind) {
    case PQ_AST_WITH: return bind_with(binder, outer, ast, result);
    case PQ_AST_SELECT: return pq_bind_select(binder, outer, ast, NULL, result);
    case PQ_AST_VALUES: return bind_values(binder, ast, result);
    case PQ_AST_ALIAS: return pq_bind_table(binder, outer, ast, result);
    case PQ_AST_QUERY:
        if (ast->parts[0]->kind == PQ_AST_SELECT)
            return pq_bind_select(binder, outer, ast->parts[0], ast, result);
        PQ_TRY(pq_bind_query(binder, outer, ast->parts[0], result));
        return pq_bind_order_and_limit(binder, outer, ast, result);
    default: return bind_set_operation(binder, outer, ast, result);
    }
}

pq_status pq_bind_query(pq_binder *binder, pq_block *outer, const pq_ast *ast, pq_relation *result)
{
    if (ast->kind == PQ_AST_SELECT || ast->kind == PQ_AST_QUERY) binder->query_count++;
    if (binder->query_count > PQ_MAX_PLAN_NODES)
        return PQ_FAIL(binder->err, PQ_LIMIT, "the query has more than %d SELECTs",
                       PQ_MAX_PLAN_NODES);
    PQ_TRY(pq_bind_descend(binder));
    PQ_TRY(bind_query(binder, outer, ast, result));
    binder->depth--;
    return PQ_OK;
}
