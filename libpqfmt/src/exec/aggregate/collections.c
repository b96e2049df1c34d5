/* The aggregates that need every value: COLLECT_LIST, STRING_AGG and PERCENTILE. A group's values
 * are chained from last to first through `links`. A partial is the list of them. */
#include <math.h>

#include "exec/aggregate/accumulator.h"
#include "exec/operator.h"
#include "vector/hash.h"

typedef struct {
    uint32_t last, count;
} chain;

static pq_status partial_type(const pq_expr *call, pq_arena *arena, const pq_type **type,
                              pq_error *err)
{
    pq_field *element;
    pq_type *list;
    PQ_ARENA_ARRAY(element, arena, 1, err);
    PQ_ARENA_ARRAY(list, arena, 1, err);
    *element = pq_unnamed_field(call->args[0]->type);
    *list = (pq_type){.id = PQ_TYPE_LIST, .fields = element, .field_count = 1};
    *type = list;
    return PQ_OK;
}

static size_t state_size(const pq_expr *call)
{
    (void)call;
    return sizeof(chain);
}

/* Chains the value that is about to be kept next to a group. */
static pq_status link_value(pq_accumulator *self, uint32_t group, pq_error *err)
{
    chain *values = (chain *)self->states.data + group;
    size_t place = self->links.size / sizeof values->last;
    if (place == UINT32_MAX) return PQ_FAIL(err, PQ_LIMIT, "an aggregate holds over 2^32 values");
    PQ_TRY(pq_buffer_append(&self->links, &values->last, sizeof values->last, err));
    *values = (chain){(uint32_t)place, values->count + 1};
    return PQ_OK;
}

static pq_status update(pq_accumulator *self, const pq_group_rows *rows, pq_arena *scratch,
                        pq_error *err)
{
    uint32_t *wanted;
    size_t count = 0;
    PQ_ARENA_ARRAY(wanted, scratch, rows->count, err);
    for (uint32_t row = 0; row < rows->count; row++) {
        if (!pq_row_is_wanted(rows, row)) continue;
        PQ_TRY(link_value(self, pq_group_of(rows, row), err));
        wanted[count++] = row;
    }
    return pq_column_append(&self->kept[0], &rows->args[0], (pq_selection){wanted, count}, err);
}

static pq_status merge(pq_accumulator *self, const pq_group_rows *rows, pq_arena *scratch,
                       pq_error *err)
{
    const pq_span *spans = rows->args[0].values;
    size_t count = 0;
    for (size_t row = 0; row < rows->count; row++) count += spans[row].length;
    uint32_t *elements;
    PQ_ARENA_ARRAY(elements, scratch, count, err);
    for (size_t row = 0, done = 0; row < rows->count; row++)
        for (uint32_t i = 0; i < spans[row].length; i++) {
            PQ_TRY(link_value(self, pq_group_of(rows, row), err));
            elements[done++] = spans[row].offset + i;
        }
    return pq_column_append(&self->kept[0], rows->args[0].children, (pq_selection){elements, count},
                            err);
}

static pq_status partial(const pq_accumulator *self, size_t first, size_t count, pq_arena *arena,
                         pq_vector *result, pq_error *err)
{
    const chain *chains = (const chain *)self->states.data + first;
    const uint32_t *links = (const uint32_t *)self->links.data;
    pq_span *spans;
    PQ_ARENA_ARRAY(spans, arena, count, err);
    uint32_t total = 0, *rows;
    for (size_t i = 0; i < count; total += chains[i++].count)
        spans[i] = (pq_span){total, chains[i].count};
    PQ_ARENA_ARRAY(rows, arena, total, err);
    for (size_t i = 0; i < count; i++)
        for (uint32_t left = chains[i].count, place = chains[i].last; left--; place = links[place])
            rows[spans[i].offset + left] = place;
    pq_vector kept = pq_column_view(&self->kept[0]), *elements;
    PQ_ARENA_ARRAY(elements, arena, 1, err);
    *result = (pq_vector){
        .type = self->partial_type, .values = spans, .entry_count = total, .children = elements};
    return pq_vector_take(&kept, rows, total, arena, elements, err);
}

static pq_status join_strings(const pq_string *strings, size_t count, pq_bytes separator,
                              pq_arena *arena, pq_value *joined, pq_error *err)
{
    size_t size = separator.size * (count - 1);
    for (size_t i = 0; i < count; i++) size += strings[i].size;
    if (size > INT32_MAX) return PQ_FAIL(err, PQ_LIMIT, "string_agg gives over 2 GB of text");
    uint8_t *to;
    PQ_ARENA_ARRAY(to, arena, size, err);
    joined->bytes = (pq_bytes){to, size};
    for (size_t i = 0; i < count; i++) {
        if (i && separator.size) to = mempcpy(to, separator.data, separator.size);
        to = mempcpy(to, pq_string_bytes(&strings[i]).data, strings[i].size);
    }
    return PQ_OK;
}

/* Moves the keys below `bound` to the front, without branches, and counts them. */
static size_t move_lesser_first(int64_t *keys, size_t count, int64_t bound)
{
    size_t lesser = 0;
    for (size_t i = 0; i < count; i++) {
        int64_t key = keys[i];
        keys[i] = keys[lesser];
        keys[lesser] = key;
        lesser += key < bound;
    }
    return lesser;
}

/* Quickselect: leaves the key of that rank in its sorted place, with none less after it. */
static void select_rank(int64_t *keys, size_t count, size_t rank)
{
    for (uint64_t seed = count; count > 1;) {
        seed = pq_hash_int64((int64_t)seed + 1);
        int64_t pivot = keys[seed % count];
        size_t passed = move_lesser_first(keys, count, pivot);
        if (rank < passed) {
            count = passed;
            continue;
        }
        /* Only a pivot that is least needs a pass for its equals. No real's key is INT64_MAX. */
        if (!passed) passed = move_lesser_first(keys, count, pivot + 1);
        if (rank < passed) return;
        keys += passed;
        count -= passed;
        rank -= passed;
    }
}

static pq_status percentile(const double *values, size_t count, double fraction, bool is_discrete,
                            pq_arena *arena, pq_value *result, pq_error *err)
{
    pq_arena_mark mark = pq_arena_save(arena);
    int64_t *keys;
    PQ_ARENA_ARRAY(keys, arena, count, err);
    for (size_t i = 0; i < count; i++) keys[i] = pq_real_key(values[i]);
    double place =
        is_discrete ? fmax(ceil(fraction * (double)count) - 1, 0) : fraction * (double)(count - 1);
    double below = floor(place);
    size_t rank = (size_t)below;
    select_rank(keys, count, rank);
    int64_t following = keys[count - 1];
    for (size_t i = rank + 1; i < count; i++) following = PQ_MIN(following, keys[i]);
    double low = pq_real_of_key(keys[rank]), high = pq_real_of_key(following);
    result->real =
        place == below || low == high ? low : (below + 1 - place) * low + (place - below) * high;
    pq_arena_restore(arena, mark);
    return PQ_OK;
}

static pq_status reduce(const pq_expr *call, const pq_vector *elements, pq_span span,
                        pq_arena *arena, pq_value *value, pq_error *err)
{
    const pq_value *literal = &call->args[1]->value;
    *value = (pq_value){.is_null = !span.length};
    if (value->is_null) return PQ_OK;
    bool is_discrete = call->aggregate.id == PQ_AGG_DISCRETE_PERCENTILE;
    if (call->aggregate.id == PQ_AGG_PERCENTILE || is_discrete)
        return percentile((const double *)elements->values + span.offset, span.length,
                          literal->real, is_discrete, arena, value, err);
    return join_strings((const pq_string *)elements->values + span.offset, span.length,
                        literal->is_null ? (pq_bytes){0} : literal->bytes, arena, value, err);
}

pq_status pq_collection_finish(const pq_expr *call, const pq_vector *lists, size_t count,
                               pq_arena *arena, pq_vector *result, pq_error *err)
{
    const pq_type *type = call->type;
    *result = *lists;
    result->type = type;
    if (call->aggregate.id == PQ_AGG_COLLECT_LIST) return PQ_OK;
    const pq_span *spans = lists->values;
    uint8_t *values;
    uint64_t *validity;
    PQ_ARENA_ARRAY(values, arena, count * pq_type_width(type), err);
    PQ_ARENA_NEW(validity, arena, pq_bit_words(count), err);
    pq_value value = {0};
    for (size_t i = 0; i < count; i++) {
        /* Rows of a window often share their frame. */
        if (!i || spans[i].offset != spans[i - 1].offset ||
            spans[i].length != spans[i - 1].length) {
            PQ_TRY(pq_check_cancelled(arena->context, err));
            PQ_TRY(reduce(call, lists->children, spans[i], arena, &value, err));
        }
        pq_value_store(pq_type_storage(type), &value, values, i);
        if (!value.is_null) pq_bit_set(validity, i);
    }
    *result = (pq_vector){.type = type, .values = values, .validity = validity};
    return PQ_OK;
}

static pq_status finish(const pq_accumulator *self, size_t first, size_t count, pq_arena *arena,
                        pq_vector *result, pq_error *err)
{
    pq_vector lists;
    PQ_TRY(partial(self, first, count, arena, &lists, err));
    return pq_collection_finish(self->call, &lists, count, arena, result, err);
}

const pq_accumulator_class pq_collection_class = {partial_type, state_size, update,
                                                  merge,        partial,    finish};
