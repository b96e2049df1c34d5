/* Operators know columns by position, and plans by id. These helpers lay the first out. */
#include "exec/physical/build.h"
#include "plan/functions.h"

pq_status pq_compile(pq_arena *arena, pq_exprs exprs, pq_exprs columns, const pq_program **program,
                     pq_error *err)
{
    pq_column_id *ids;
    PQ_ARENA_ARRAY(ids, arena, columns.count, err);
    for (size_t i = 0; i < columns.count; i++) ids[i] = columns.items[i]->column.id;
    return pq_program_compile(arena, exprs.items, exprs.count, ids, columns.count, program, err);
}

pq_status pq_compile_conjuncts(pq_arena *arena, pq_exprs conjuncts, pq_exprs columns,
                               const pq_program **program, pq_error *err)
{
    const pq_expr **all;
    PQ_ARENA_ARRAY(all, arena, 1, err);
    PQ_TRY(pq_expr_operator(arena, PQ_OP_AND, conjuncts.items, conjuncts.count, all, err));
    return pq_compile(arena, (pq_exprs){all, 1}, columns, program, err);
}

pq_status pq_place_expr(pq_arena *arena, pq_input_layout *layout, const pq_expr *expr,
                        size_t *place, pq_error *err)
{
    for (; layout->mapped < layout->list.all.count; layout->mapped++) {
        const pq_expr *number;
        PQ_TRY(pq_expr_literal(arena, pq_type_of(PQ_TYPE_INT64),
                               &(pq_value){.integer = layout->mapped}, &number, err));
        PQ_TRY(pq_expr_map_put(arena, &layout->places, layout->list.all.items[layout->mapped],
                               number, err));
    }
    const pq_expr *known = pq_expr_map_get(&layout->places, expr);
    *place = known ? (size_t)known->value.integer : layout->mapped;
    return known ? PQ_OK : pq_expr_list_add(arena, &layout->list, expr, err);
}

pq_status pq_place_exprs(pq_arena *arena, pq_input_layout *layout, pq_exprs exprs, size_t **places,
                         pq_error *err)
{
    PQ_ARENA_ARRAY(*places, arena, exprs.count, err);
    for (size_t i = 0; i < exprs.count; i++)
        PQ_TRY(pq_place_expr(arena, layout, exprs.items[i], &(*places)[i], err));
    return PQ_OK;
}

pq_status pq_place_call(pq_arena *arena, pq_input_layout *layout, const pq_expr *call,
                        pq_call_columns *places, pq_error *err)
{
    const pq_expr *filter = pq_call_filter(call);
    *places = (pq_call_columns){.has_filter = filter != NULL};
    for (size_t i = 0; i < pq_call_arg_count(call); i++) {
        const pq_expr *arg = pq_call_arg(call, i), *guarded[] = {filter, arg};
        /* A row that FILTER leaves out must not raise an error. */
        if (filter && arg->can_fail)
            PQ_TRY(pq_expr_call(arena, &(pq_call){.name = "case", .args = guarded, .arg_count = 2},
                                &arg, err));
        PQ_TRY(pq_place_expr(arena, layout, arg, &places->args[i], err));
    }
    return filter ? pq_place_expr(arena, layout, filter, &places->filter, err) : PQ_OK;
}

pq_status pq_place_order(pq_arena *arena, pq_input_layout *layout, pq_orderings order,
                         const pq_sort_key **keys, pq_error *err)
{
    pq_sort_key *placed;
    PQ_ARENA_NEW(placed, arena, order.count, err);
    for (size_t i = 0; i < order.count; i++) {
        placed[i].descending = order.items[i].descending;
        placed[i].nulls_first = order.items[i].nulls_first;
        PQ_TRY(pq_place_expr(arena, layout, order.items[i].expr, &placed[i].column, err));
    }
    *keys = placed;
    return PQ_OK;
}

pq_status pq_outputs_used(pq_arena *arena, const pq_plan *plan, pq_exprs exprs, pq_exprs *used,
                          pq_error *err)
{
    pq_expr_set columns = {0};
    pq_expr_list list = {0};
    PQ_TRY(pq_expr_set_add_columns(arena, &columns, exprs, err));
    for (size_t i = 0; i < plan->outputs.count; i++)
        if (pq_expr_set_has(&columns, plan->outputs.items[i]))
            PQ_TRY(pq_expr_list_add(arena, &list, plan->outputs.items[i], err));
    *used = list.all;
    return PQ_OK;
}
