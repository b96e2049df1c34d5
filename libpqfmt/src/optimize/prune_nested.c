/* Narrows the structs that scans emit to the fields that are used, at any depth, also inside lists
 * and maps.
 *
 *     SELECT s.a, items[0].price    =>    s STRUCT<a>, items ARRAY<STRUCT<price>>
 *
 * Going down, each column gathers the paths into it that are used. Coming up, scans get narrower
 * types, and the expressions above them are typed again.
 * A map is a list of entries, whose keys are always read. */
#include "optimize/properties.h"
#include "optimize/rules.h"
#include "plan/function.h"

/* The parts of a value that are used. A list has its element's. */
typedef struct usage {
    bool is_whole;
    struct usage **fields; /* NULL until one is used. */
} usage;

typedef struct {
    pq_planner *planner;
    usage *columns;       /* By id. */
    pq_expr_map narrowed; /* From a column to the same with its new type. */
    pq_error *err;
} pruner;

static const usage whole = {.is_whole = true};
static const usage nothing = {0};

static const pq_type *struct_within(const pq_type *type)
{
    while (pq_type_storage(type) == PQ_STORAGE_LIST) type = type->fields[0].type;
    return type->id == PQ_TYPE_STRUCT ? type : NULL;
}

/* Whether a call looks at no field of its argument. */
static bool needs_only_shape(const pq_expr *expr)
{
    return expr->op == PQ_OP_IS_NULL || expr->op == PQ_OP_IS_NOT_NULL ||
           pq_expr_calls(expr, "size");
}

static pq_status merge(pruner *p, const pq_type *type, usage *into, const usage *from)
{
    type = struct_within(type);
    into->is_whole |= from->is_whole || !type;
    if (into->is_whole || !from->fields) return PQ_OK;
    if (!into->fields) PQ_ARENA_NEW(into->fields, p->planner->arena, type->field_count, p->err);
    for (size_t i = 0; i < type->field_count; i++) {
        if (!from->fields[i]) continue;
        if (!into->fields[i]) PQ_ARENA_NEW(into->fields[i], p->planner->arena, 1, p->err);
        PQ_TRY(merge(p, type->fields[i].type, into->fields[i], from->fields[i]));
    }
    return PQ_OK;
}

/* If the expression is a path into a column, finds that path's usage, which starts as nothing. */
static pq_status follow(pruner *p, const pq_expr *expr, usage **found);

static pq_status note_use(pruner *p, const pq_expr *expr, const usage *wanted)
{
    usage *path;
    PQ_TRY(follow(p, expr, &path));
    return path ? merge(p, expr->type, path, wanted) : PQ_OK;
}

/* Moves `*path`, unless it is NULL, from a value of this type to one of its fields. */
static pq_status enter(pruner *p, const pq_type *type, size_t field, usage **path)
{
    usage *owner = *path;
    if (!owner) return PQ_OK;
    if (!owner->fields)
        PQ_ARENA_NEW(owner->fields, p->planner->arena, struct_within(type)->field_count, p->err);
    if (!owner->fields[field]) PQ_ARENA_NEW(owner->fields[field], p->planner->arena, 1, p->err);
    *path = owner->fields[field];
    return PQ_OK;
}

static pq_status follow(pruner *p, const pq_expr *expr, usage **found)
{
    *found = expr->op == PQ_OP_COLUMN ? &p->columns[expr->column.id] : NULL;
    if (expr->constant) return PQ_OK;
    if (expr->op == PQ_OP_ELEMENT) {
        const pq_type *container = expr->args[0]->type;
        PQ_TRY(note_use(p, expr->args[1], &whole));
        PQ_TRY(follow(p, expr->args[0], found));
        return container->id == PQ_TYPE_MAP ? enter(p, container, 1, found) : PQ_OK;
    }
    if (expr->op == PQ_OP_FIELD) {
        PQ_TRY(follow(p, expr->args[0], found));
        return enter(p, expr->args[0]->type, expr->field, found);
    }
    for (size_t i = 0; i < expr->arg_count; i++)
        PQ_TRY(note_use(p, expr->args[i], needs_only_shape(expr) ? &nothing : &whole));
    return PQ_OK;
}

static pq_status note_whole(void *self, const pq_expr *expr, bool is_predicate,
                            const pq_expr **result, pq_error *err)
{
    (void)is_predicate, (void)result, (void)err;
    return note_use(self, expr, &whole);
}

static void note_outputs(pruner *p, const pq_plan *plan)
{
    for (size_t i = 0; i < plan->outputs.count; i++)
        p->columns[plan->outputs.items[i]->column.id].is_whole = true;
}

static pq_status gather(pruner *p, const pq_plan *plan)
{
    const pq_plan *same;
    if (plan->kind == PQ_PLAN_GENERATE)
        PQ_TRY(note_use(p, plan->generate.list, &p->columns[pq_plan_last_output(plan)->column.id]));
    else if (plan->kind != PQ_PLAN_PROJECT)
        PQ_TRY(pq_plan_map_exprs(p->planner, plan, note_whole, p, &same, p->err));
    for (size_t i = 0; plan->kind == PQ_PLAN_PROJECT && i < plan->outputs.count; i++)
        PQ_TRY(note_use(p, plan->projections.items[i],
                        &p->columns[plan->outputs.items[i]->column.id]));
    for (size_t i = 0; i < plan->input_count; i++) {
        pq_exprs columns = plan->inputs[i]->outputs;
        if (plan->kind == PQ_PLAN_SHARED) note_outputs(p, plan->inputs[i]);
        for (size_t j = 0; plan->kind == PQ_PLAN_UNION && j < columns.count; j++)
            PQ_TRY(note_use(p, columns.items[j], &p->columns[plan->outputs.items[j]->column.id]));
        PQ_TRY(gather(p, plan->inputs[i]));
    }
    return PQ_OK;
}

/* The very same type if all of it is used. A struct keeps a field even if none is. */
static pq_status narrow(pruner *p, const pq_type *type, const usage *used, bool is_entry,
                        const pq_type **result)
{
    *result = type;
    if (used->is_whole || !struct_within(type)) return PQ_OK;
    pq_field *fields;
    PQ_ARENA_ARRAY(fields, p->planner->arena, type->field_count, p->err);
    size_t count = 0;
    bool is_narrower = false;
    for (size_t i = 0; i < type->field_count; i++) {
        const usage *part = used->fields ? used->fields[i] : i == 0 ? &nothing : NULL;
        if (type->id != PQ_TYPE_STRUCT) part = used;
        if (is_entry && i == 0) part = &whole;
        if (is_entry && !part) part = &nothing;
        if (!part) continue;
        fields[count] = type->fields[i];
        PQ_TRY(narrow(p, type->fields[i].type, part, type->id == PQ_TYPE_MAP, &fields[count].type));
        is_narrower |= fields[count++].type != type->fields[i].type;
    }
    if (!is_narrower && count == type->field_count) return PQ_OK;
    pq_type *narrower;
    PQ_ARENA_ARRAY(narrower, p->planner->arena, 1, p->err);
    *narrower = *type;
    narrower->fields = fields;
    narrower->field_count = count;
    *result = narrower;
    return PQ_OK;
}

static pq_status retype_part(void *self, pq_arena *arena, const pq_expr *expr,
                             const pq_expr **result, pq_error *err)
{
    const pruner *p = self;
    const pq_expr *column = pq_expr_map_get(&p->narrowed, expr);
    if (column) *result = column;
    (void)arena, (void)err;
    return PQ_OK;
}

static pq_status retype_expr(void *self, const pq_expr *expr, bool is_predicate,
                             const pq_expr **result, pq_error *err)
{
    (void)is_predicate;
    const pruner *p = self;
    return pq_expr_rewrite_up(p->planner->arena, expr, retype_part, self, result, err);
}

static pq_status retype_outputs(pruner *p, const pq_plan *plan, const pq_plan **result)
{
    pq_arena *arena = p->planner->arena;
    pq_plan draft = *plan;
    bool has_changed = false;
    for (size_t i = 0; i < plan->outputs.count; i++) {
        const pq_expr *column = plan->outputs.items[i];
        const pq_type *type;
        if (!struct_within(column->type)) continue;
        if (plan->kind == PQ_PLAN_GENERATE)
            type = i + 1 < plan->outputs.count ? column->type
                                               : plan->generate.list->type->fields[0].type;
        else if (plan->kind != PQ_PLAN_PROJECT)
            PQ_TRY(narrow(p, column->type, &p->columns[column->column.id], false, &type));
        else
            type = plan->projections.items[i]->type;
        if (pq_type_equal(type, column->type)) continue;
        const pq_expr *narrowed;
        PQ_TRY(pq_expr_column(arena, column->column.id, column->column.name, type, true, &narrowed,
                              p->err));
        PQ_TRY(pq_expr_map_put(arena, &p->narrowed, column, narrowed, p->err));
        has_changed = true;
    }
    if (!has_changed) return PQ_OK;
    PQ_TRY(pq_exprs_substitute(arena, plan->outputs, &p->narrowed, &draft.outputs, p->err));
    return pq_plan_make(p->planner, &draft, result, p->err);
}

/* A branch may have fields that only it uses, which a cast then drops. */
static pq_status retype_union(pruner *p, const pq_plan *plan, const pq_plan **result)
{
    pq_arena *arena = p->planner->arena;
    const pq_plan **inputs;
    PQ_TRY(retype_outputs(p, plan, &plan));
    PQ_ARENA_ARRAY(inputs, arena, plan->input_count, p->err);
    for (size_t i = 0; i < plan->input_count; i++) {
        inputs[i] = plan->inputs[i];
        PQ_TRY(pq_plan_cast_outputs(p->planner, plan->outputs, &inputs[i], p->err));
    }
    return pq_plan_with_inputs(p->planner, plan, inputs, result, p->err);
}

static pq_status retype(pq_planner *planner, void *self, const pq_plan *plan,
                        const pq_plan **result, pq_error *err)
{
    pruner *p = self;
    PQ_TRY(pq_plan_visit_inputs(planner, plan, retype, p, result, err));
    if (plan->kind == PQ_PLAN_SCAN)
        return plan->scan.table->dataset ? retype_outputs(p, plan, result) : PQ_OK;
    if (!p->narrowed.count) return PQ_OK;
    if (plan->kind == PQ_PLAN_UNION) return retype_union(p, *result, result);
    PQ_TRY(pq_plan_map_exprs(planner, *result, retype_expr, p, result, err));
    bool makes_columns = plan->kind == PQ_PLAN_PROJECT || plan->kind == PQ_PLAN_GENERATE;
    return makes_columns ? retype_outputs(p, *result, result) : PQ_OK;
}

static bool scans_structs(const pq_plan *plan)
{
    for (size_t i = 0; plan->kind == PQ_PLAN_SCAN && i < plan->outputs.count; i++)
        if (struct_within(plan->outputs.items[i]->type)) return true;
    for (size_t i = 0; i < plan->input_count; i++)
        if (scans_structs(plan->inputs[i])) return true;
    return false;
}

static pq_status prune(pq_planner *planner, const pq_plan *plan, const pq_plan **result,
                       pq_error *err)
{
    if (!scans_structs(plan)) return PQ_OK;
    pruner p = {.planner = planner, .err = err};
    PQ_ARENA_NEW(p.columns, planner->arena, planner->next_id, err);
    note_outputs(&p, plan);
    PQ_TRY(gather(&p, plan));
    return retype(planner, &p, plan, result, err);
}

const pq_rule pq_rule_prune_nested = {.name = "SchemaPruning", .whole = prune};
