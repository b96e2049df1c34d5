/* Functions that make one list of another, or of a range. */
#include <stdlib.h>

#include "base/context.h"
#include "plan/functions/kernel.h"
#include "vector/order.h"

static pq_status slice_row(pq_invocation *call, size_t row)
{
    pq_span span = PQ_ARG(pq_span, call, 0, row);
    int64_t start = PQ_ARG(int32_t, call, 1, row);
    int64_t length = PQ_ARG(int32_t, call, 2, row);
    if (!start || length < 0)
        return PQ_FAIL(call->err, PQ_BAD_DATA,
                       "slice counts from 1, and its length cannot be negative");
    start += start > 0 ? -1 : (int64_t)span.length;
    if (start < 0 || start > span.length) start = span.length;
    PQ_OUT(pq_span, call, row) =
        (pq_span){span.offset + (uint32_t)start, (uint32_t)PQ_MIN(length, span.length - start)};
    return PQ_OK;
}
PQ_ROW_KERNEL(slice)

static pq_status slice_list(pq_invocation *call)
{
    PQ_TRY(slice(call));
    return pq_give_elements(call, call->args[0].children, call->args[0].entry_count);
}

typedef struct {
    pq_sort_key key;
    const pq_vector *elements;
} element_order;

static int compare_values(const element_order *order, uint32_t a, uint32_t b)
{
    return pq_order_compare(&order->key, 1, order->elements, a, order->elements, b);
}

static int compare_places(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) -
           (*(const uint32_t *)a < *(const uint32_t *)b);
}

static int compare_elements(const void *a, const void *b, void *order)
{
    int by_value = compare_values(order, *(const uint32_t *)a, *(const uint32_t *)b);
    return by_value ? by_value : compare_places(a, b);
}

/* Keeps the first of each run of equal elements, back in their old order, and gives their count. */
static uint32_t drop_repeats(const element_order *order, uint32_t *sorted, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++)
        if (!kept || compare_values(order, sorted[kept - 1], sorted[i]) != 0)
            sorted[kept++] = sorted[i];
    qsort(sorted, kept, sizeof *sorted, compare_places);
    return kept;
}

enum { NULLS_LAST, NULLS_LEAST, DISTINCT };

static pq_status rearrange(pq_invocation *call)
{
    int how = call->expr->function->variant;
    size_t total = 0;
    PQ_EACH_ROW(row, call->live, call->count) total += PQ_ARG(pq_span, call, 0, row).length;
    uint32_t *sources;
    PQ_ARENA_ARRAY(sources, call->arena, total, call->err);
    pq_clear_dead_rows(call);
    element_order order = {.elements = call->args[0].children};
    size_t next = 0;
    PQ_EACH_ROW(row, call->live, call->count) {
        pq_span span = PQ_ARG(pq_span, call, 0, row);
        order.key.descending = pq_has_arg(call, 1) && !PQ_ARG(uint8_t, call, 1, row);
        order.key.nulls_first = how == NULLS_LEAST && !order.key.descending;
        for (uint32_t i = 0; i < span.length; i++) sources[next + i] = span.offset + i;
        qsort_r(sources + next, span.length, sizeof *sources, compare_elements, &order);
        if (how == DISTINCT) span.length = drop_repeats(&order, sources + next, span.length);
        PQ_OUT(pq_span, call, row) = (pq_span){(uint32_t)next, span.length};
        next += span.length;
    }
    pq_vector kept;
    PQ_TRY(pq_vector_take(order.elements, sources, next, call->arena, &kept, call->err));
    return pq_give_elements(call, &kept, next);
}

static pq_status resolve_orderable(pq_binding *b)
{
    return pq_type_is_orderable(b->type->fields[0].type) ? PQ_OK : pq_bind_mismatch(b);
}

/* One row's sequence, and where it ends among the elements of all rows. */
typedef struct {
    uint64_t first, step;
    size_t end;
} progression;

/* Its arguments are BIGINTs, and the scratch gathers a progression for each row. */
static pq_status steps_row(pq_invocation *call, size_t row)
{
    int64_t first = PQ_ARG(int64_t, call, 0, row);
    pq_int128 distance = (pq_int128)PQ_ARG(int64_t, call, 1, row) - first;
    int64_t step = pq_arg_long_or(call, 2, row, distance < 0 ? -1 : 1);
    if (distance && (!step || (distance < 0) != (step < 0)))
        return PQ_FAIL(call->err, PQ_BAD_DATA,
                       "a sequence's step must lead from its start to its end");
    const progression *earlier = (const progression *)call->scratch->data;
    size_t known = call->scratch->size / sizeof *earlier,
           before = known ? earlier[known - 1].end : 0;
    pq_int128 count = distance ? distance / step + 1 : 1;
    if (count > (pq_int128)(INT32_MAX - before))
        return PQ_FAIL(call->err, PQ_LIMIT, "the sequences have more than %d elements", INT32_MAX);
    PQ_OUT(pq_span, call, row) = (pq_span){(uint32_t)before, (uint32_t)count};
    progression added = {(uint64_t)first, (uint64_t)step, before + (size_t)count};
    return pq_buffer_append(call->scratch, &added, sizeof added, call->err);
}
PQ_ROW_KERNEL(steps)

static pq_status sequence(pq_invocation *call)
{
    PQ_TRY(steps(call));
    const pq_type *type = call->expr->type->fields[0].type;
    const progression *from = (const progression *)call->scratch->data;
    size_t known = call->scratch->size / sizeof *from, count = known ? from[known - 1].end : 0;
    void *values = pq_arena_alloc(call->arena, count, pq_type_width(type), call->err);
    if (!values) return PQ_NO_MEMORY;
    bool is_narrow = pq_type_storage(type) == PQ_STORAGE_INT32;
    for (size_t i = 0; i < count; from++) {
        for (uint64_t value = from->first; i < from->end; i++, value += from->step) {
            if (i % PQ_BATCH_ROWS == 0) PQ_TRY(pq_check_cancelled(call->arena->context, call->err));
            if (is_narrow)
                ((uint32_t *)values)[i] = (uint32_t)value;
            else
                ((uint64_t *)values)[i] = value;
        }
    }
    return pq_give_elements(call, &(pq_vector){.type = type, .values = values}, count);
}

/* A step between dates, as a number of days. */
static pq_status bind_days(pq_binding *b)
{
    if (b->args[2]->type->id != PQ_TYPE_INTERVAL) return pq_bind_mismatch(b);
    PQ_TRY(pq_bind_literal(b, 2));
    const uint8_t *months = b->args[2]->value.bytes.data, *days = months + 4, *millis = months + 8;
    if (pq_load32(months) || pq_load32(millis))
        return PQ_FAIL(b->build.err, PQ_USAGE,
                       "a step other than whole days is not supported; use add_months over range");
    return pq_built(&b->build, pq_build_int(&b->build, (int32_t)pq_load32(days)), &b->args[2]);
}

static pq_status resolve_sequence(pq_binding *b)
{
    const pq_type *type;
    PQ_TRY(pq_type_coerce(b->build.arena, b->args[0]->type, b->args[1]->type, &type, b->build.err));
    if (type->id != PQ_TYPE_DATE && !pq_type_is_integer(type)) return pq_bind_mismatch(b);
    if (type->id == PQ_TYPE_DATE && b->count == 3) PQ_TRY(bind_days(b));
    for (size_t i = 0; i < b->count; i++) {
        if (type->id == PQ_TYPE_DATE && i < 2)
            PQ_TRY(pq_built(&b->build, PQ_BUILD_CALL(&b->build, "unix_date", b->args[i]),
                            &b->args[i]));
        if (!pq_type_is_integer(b->args[i]->type)) return pq_bind_mismatch(b);
        PQ_TRY(pq_bind_letter(b, i, 'L'));
    }
    return pq_list_type(&b->build, type, &b->type);
}

const pq_function pq_array_functions[] = {
    PQ_FUNCTION("slice", "VII>=", slice_list, .flags = PQ_FN_CAN_FAIL),
    PQ_FUNCTION("sort_array", "Vb>=", rearrange, .variant = NULLS_LEAST,
                .resolve = resolve_orderable),
    PQ_FUNCTION("array_sort", "V>=", rearrange, .variant = NULLS_LAST,
                .resolve = resolve_orderable),
    PQ_FUNCTION("array_distinct", "V>=", rearrange, .variant = DISTINCT,
                .resolve = resolve_orderable),
    PQ_FUNCTION("sequence", "XXx", sequence, .flags = PQ_FN_CAN_FAIL, .resolve = resolve_sequence),
    {0},
};
