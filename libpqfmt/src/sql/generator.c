/* explode and its kin, which make a row of each element of a list or entry of a map. */
#include "sql/binder.h"

enum { OUTER = 1, NUMBERS = 2, SPREADS = 4 };

static const struct {
    const char *name;
    int traits;
} generators[] = {{"explode", 0},          {"explode_outer", OUTER},
                  {"posexplode", NUMBERS}, {"posexplode_outer", NUMBERS | OUTER},
                  {"inline", SPREADS},     {"inline_outer", SPREADS | OUTER}};

/* Negative for any other function. */
static int traits_of(const char *function)
{
    for (size_t i = 0; i < PQ_COUNT_OF(generators); i++)
        if (pq_names_match(function, generators[i].name)) return generators[i].traits;
    return -1;
}

bool pq_is_generator(const char *function)
{
    return traits_of(function) >= 0;
}

static pq_status add_fields(pq_binder *binder, const pq_expr *element, bool is_entry,
                            pq_scope *columns)
{
    for (size_t i = 0; i < element->type->field_count; i++) {
        const char *name = element->type->fields[i].name;
        const pq_expr *field;
        PQ_TRY(pq_expr_field(binder->arena, element, name, &field, binder->err));
        if (is_entry) name = i ? "value" : "key";
        PQ_TRY(pq_scope_add(binder->arena, columns, NULL, name, field, binder->err));
    }
    return PQ_OK;
}

pq_status pq_bind_generator(pq_block *block, const pq_ast *call, const pq_ast *args,
                            pq_generator *generator)
{
    pq_binder *binder = block->binder;
    int traits = traits_of(call->text);
    if (traits < 0)
        return PQ_BIND_FAIL(binder, call, "%s makes no rows; use explode, posexplode or inline",
                            call->text);
    if (args->count != 1) return PQ_BIND_FAIL(binder, call, "%s takes 1 argument", call->text);
    *generator = (pq_generator){.node.is_outer = traits & OUTER};
    PQ_TRY(pq_bind_expr(block, args->parts[0], &generator->node.list));
    const pq_type *type = generator->node.list->type;
    if (pq_type_storage(type) != PQ_STORAGE_LIST ||
        ((traits & SPREADS) && type->fields[0].type->id != PQ_TYPE_STRUCT))
        return PQ_BIND_FAIL(binder, call, "%s takes %s, not this %s", call->text,
                            traits & SPREADS ? "an array of structs" : "an array or a map",
                            pq_type_label(type).text);

    const pq_expr **made;
    pq_scope *columns = &generator->columns;
    PQ_ARENA_ARRAY(made, binder->arena, 2, binder->err);
    generator->outputs = (pq_exprs){made, 2};
    PQ_TRY(pq_planner_column(binder->planner, "pos", pq_type_of(PQ_TYPE_INT32), made, binder->err));
    PQ_TRY(pq_planner_column(binder->planner, "col", type->fields[0].type, &made[1], binder->err));
    if (traits & NUMBERS)
        PQ_TRY(pq_scope_add(binder->arena, columns, NULL, "pos", made[0], binder->err));
    if (type->id == PQ_TYPE_MAP || (traits & SPREADS))
        return add_fields(binder, made[1], type->id == PQ_TYPE_MAP, columns);
    return pq_scope_add(binder->arena, columns, NULL, "col", made[1], binder->err);
}

pq_status pq_stack_generator(pq_block *block, const pq_generator *generator, const pq_plan **plan)
{
    PQ_TRY(pq_stack_subqueries(block, (pq_exprs){&generator->node.list, 1}, plan));
    pq_plan draft = {.kind = PQ_PLAN_GENERATE,
                     .inputs = plan,
                     .input_count = 1,
                     .outputs = generator->outputs,
                     .generate = generator->node};
    return pq_plan_make(block->binder->planner, &draft, plan, block->binder->err);
}
