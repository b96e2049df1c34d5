/* The aggregates that pick one row of each group: FIRST, LAST, MIN_BY, MAX_BY, and MIN and MAX of
 * values that are no summary. A state is 0, or 1 + the row's place among those kept. A partial is a
 * struct of the row's arguments, NULL if there is no row. */
#include "exec/aggregate/accumulator.h"
#include "exec/operator.h"
#include "vector/order.h"

static pq_status partial_type(const pq_expr *call, pq_arena *arena, const pq_type **type,
                              pq_error *err)
{
    pq_field *fields;
    PQ_TRY(pq_schema_new(arena, pq_call_arg_count(call), type, &fields, err));
    for (size_t i = 0; i < (*type)->field_count; i++)
        fields[i] = pq_unnamed_field(call->args[i]->type);
    return PQ_OK;
}

static size_t state_size(const pq_expr *call)
{
    (void)call;
    return sizeof(uint32_t);
}

bool pq_pick_prefers(const pq_expr *call, const pq_vector *later, size_t later_row,
                     const pq_vector *earlier, size_t earlier_row)
{
    pq_aggregate_id id = call->aggregate.id;
    if (id == PQ_AGG_FIRST || id == PQ_AGG_LAST) return id == PQ_AGG_LAST;
    pq_sort_key key = {.descending = id == PQ_AGG_MAX || id == PQ_AGG_MAX_BY};
    if (!pq_type_is_text(later->type))
        return pq_order_compare(&key, 1, later, later_row, earlier, earlier_row) < 0;
    int order = pq_string_compare((const pq_string *)later->values + later_row,
                                  (const pq_string *)earlier->values + earlier_row);
    return key.descending ? order > 0 : order < 0;
}

/* Drops the rows that have been displaced, once they outnumber the groups. */
static pq_status compact(pq_accumulator *self, pq_arena *scratch, pq_error *err)
{
    uint32_t *states = (uint32_t *)self->states.data, *live;
    size_t group_count = self->states.size / sizeof *states, live_count = 0;
    if (self->kept[0].count < 2 * group_count + PQ_BATCH_ROWS) return PQ_OK;
    PQ_ARENA_ARRAY(live, scratch, group_count, err);
    for (size_t group = 0; group < group_count; group++) {
        if (!states[group]) continue;
        live[live_count++] = states[group] - 1;
        states[group] = (uint32_t)live_count;
    }
    pq_status status = PQ_OK;
    for (size_t i = 0; status == PQ_OK && i < self->partial_type->field_count; i++) {
        pq_column old = self->kept[i];
        pq_vector view = pq_column_view(&old);
        status = pq_column_init(&self->kept[i], scratch->context, old.type, err);
        if (status == PQ_OK)
            status = pq_column_append(&self->kept[i], &view, (pq_selection){live, live_count}, err);
        pq_column_free(&old);
    }
    return status;
}

/* Winners stay in the batch until its end, so a group copies at most one row from it. */
static pq_status update(pq_accumulator *self, const pq_group_rows *rows, pq_arena *scratch,
                        pq_error *err)
{
    size_t last = self->partial_type->field_count - 1, kept_count = self->kept[0].count, won = 0;
    const pq_vector kept = pq_column_view(&self->kept[last]), *offered = &rows->args[last];
    uint32_t *states = (uint32_t *)self->states.data, *winners;
    PQ_ARENA_ARRAY(winners, scratch, rows->count, err);
    bool keeps_first = self->call->aggregate.id == PQ_AGG_FIRST;
    for (uint32_t row = 0; row < rows->count; row++) {
        uint32_t *state = &states[pq_group_of(rows, row)];
        if ((keeps_first && *state) || !pq_row_is_wanted(rows, row)) continue;
        if (*state > kept_count) {
            uint32_t *winner = &winners[*state - kept_count - 1];
            if (pq_pick_prefers(self->call, offered, row, offered, *winner)) *winner = row;
        } else if (!*state || pq_pick_prefers(self->call, offered, row, &kept, *state - 1)) {
            winners[won++] = row;
            *state = (uint32_t)(kept_count + won);
        }
    }
    for (size_t i = 0; i <= last; i++)
        PQ_TRY(pq_column_append(&self->kept[i], &rows->args[i], (pq_selection){winners, won}, err));
    return compact(self, scratch, err);
}

static pq_status merge(pq_accumulator *self, const pq_group_rows *rows, pq_arena *scratch,
                       pq_error *err)
{
    pq_group_rows picked = *rows;
    picked.wanted = rows->args[0].validity;
    for (size_t i = 0; i < self->partial_type->field_count; i++)
        picked.args[i] = rows->args[0].children[i];
    return update(self, &picked, scratch, err);
}

static pq_status take_picked(const pq_accumulator *self, const pq_vector *kept, size_t first,
                             size_t count, pq_arena *arena, pq_vector *result, pq_error *err)
{
    uint32_t *rows;
    PQ_ARENA_ARRAY(rows, arena, count, err);
    for (size_t i = 0; i < count; i++) rows[i] = ((uint32_t *)self->states.data)[first + i] - 1;
    return pq_vector_take_or_null(kept, rows, count, arena, result, err);
}

static pq_status partial(const pq_accumulator *self, size_t first, size_t count, pq_arena *arena,
                         pq_vector *result, pq_error *err)
{
    pq_vector fields[PQ_MAX_AGGREGATE_ARGS];
    for (size_t i = 0; i < self->partial_type->field_count; i++)
        fields[i] = pq_column_view(&self->kept[i]);
    pq_vector kept = {.type = self->partial_type, .children = fields};
    return take_picked(self, &kept, first, count, arena, result, err);
}

static pq_status finish(const pq_accumulator *self, size_t first, size_t count, pq_arena *arena,
                        pq_vector *result, pq_error *err)
{
    pq_vector kept = pq_column_view(&self->kept[0]);
    return take_picked(self, &kept, first, count, arena, result, err);
}

const pq_accumulator_class pq_pick_class = {partial_type, state_size, update,
                                            merge,        partial,    finish};
