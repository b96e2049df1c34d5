#include "exec/aggregate/accumulator.h"

#include "exec/operator.h"
#include "vector/mask.h"

/* Summaries as accumulators. A partial is a struct of the state's words, since partitions store
 * small integers in few bytes. */

static pq_status summary_partial_type(const pq_expr *call, pq_arena *arena, const pq_type **type,
                                      pq_error *err)
{
    pq_field *words;
    PQ_TRY(pq_schema_new(arena, pq_summary_of(call)->size / 8, type, &words, err));
    for (size_t i = 0; i < (*type)->field_count; i++)
        words[i] = pq_unnamed_field(pq_type_of(PQ_TYPE_INT64));
    return PQ_OK;
}

static size_t summary_size(const pq_expr *call)
{
    return pq_summary_of(call)->size;
}

static pq_status update_summaries(pq_accumulator *self, const pq_group_rows *rows,
                                  pq_arena *scratch, pq_error *err)
{
    (void)scratch, (void)err;
    pq_summary_of(self->call)->update(self->states.data, rows);
    return PQ_OK;
}

static pq_status merge_summaries(pq_accumulator *self, const pq_group_rows *rows, pq_arena *scratch,
                                 pq_error *err)
{
    const pq_summary *summary = pq_summary_of(self->call);
    size_t word_count = summary->size / 8;
    uint64_t *others;
    PQ_ARENA_ARRAY(others, scratch, rows->count * word_count, err);
    for (size_t word = 0; word < word_count; word++) {
        const uint64_t *from = rows->args[0].children[word].values;
        for (size_t i = 0; i < rows->count; i++) others[i * word_count + word] = from[i];
    }
    for (size_t i = 0; i < rows->count; i++)
        summary->merge(self->states.data + pq_group_of(rows, i) * summary->size,
                       others + i * word_count);
    return PQ_OK;
}

static pq_status summary_partials(const pq_accumulator *self, size_t first, size_t count,
                                  pq_arena *arena, pq_vector *result, pq_error *err)
{
    size_t word_count = self->partial_type->field_count;
    const uint64_t *states = (const uint64_t *)self->states.data + first * word_count;
    pq_vector *words;
    PQ_ARENA_ARRAY(words, arena, word_count, err);
    for (size_t word = 0; word < word_count; word++) {
        uint64_t *values;
        PQ_ARENA_ARRAY(values, arena, count, err);
        for (size_t i = 0; i < count; i++) values[i] = states[i * word_count + word];
        words[word] = (pq_vector){.type = pq_type_of(PQ_TYPE_INT64), .values = values};
    }
    *result = (pq_vector){.type = self->partial_type, .children = words};
    return PQ_OK;
}

static pq_status finish_summaries(const pq_accumulator *self, size_t first, size_t count,
                                  pq_arena *arena, pq_vector *result, pq_error *err)
{
    const uint8_t *states = self->states.data + first * summary_size(self->call);
    return pq_summary_finish(self->call, states, count, arena, result, err);
}

static const pq_accumulator_class *class_of(const pq_expr *call)
{
    static const pq_accumulator_class summary_class = {summary_partial_type, summary_size,
                                                       update_summaries,     merge_summaries,
                                                       summary_partials,     finish_summaries};
    if (pq_summary_of(call)) return &summary_class;
    return call->aggregate.id >= PQ_AGG_PERCENTILE ? &pq_collection_class : &pq_pick_class;
}

size_t pq_call_arg_count(const pq_expr *call)
{
    switch (call->aggregate.id) {
    case PQ_AGG_FIRST:
    case PQ_AGG_LAST:
    case PQ_AGG_PERCENTILE:
    case PQ_AGG_DISCRETE_PERCENTILE:
    case PQ_AGG_STRING_AGG:
    case PQ_AGG_NTH_VALUE: return 1;
    case PQ_AGG_LAG:
    case PQ_AGG_LEAD: return pq_expr_is_null(call->args[2]) ? 1 : 2;
    case PQ_AGG_NTILE: return 0;
    default: return call->arg_count - call->aggregate.has_filter;
    }
}

const pq_expr *pq_call_arg(const pq_expr *call, size_t index)
{
    bool shifts = call->aggregate.id == PQ_AGG_LAG || call->aggregate.id == PQ_AGG_LEAD;
    return call->args[shifts ? 2 * index : index];
}

const pq_expr *pq_call_filter(const pq_expr *call)
{
    return call->aggregate.has_filter ? call->args[call->arg_count - 1] : NULL;
}

bool pq_call_skips_null(const pq_expr *call, size_t index)
{
    switch (call->aggregate.id) {
    case PQ_AGG_FIRST:
    case PQ_AGG_LAST:
        return call->arg_count - call->aggregate.has_filter > 1 &&
               pq_expr_is_boolean(call->args[1], true);
    case PQ_AGG_MIN_BY:
    case PQ_AGG_MAX_BY: return index == 1;
    case PQ_AGG_LAG:
    case PQ_AGG_LEAD: return index == 0 && call->arg_count > 3;
    case PQ_AGG_NTH_VALUE: return call->arg_count > 2;
    default: return true;
    }
}

pq_status pq_call_partial_type(const pq_expr *call, pq_arena *arena, const pq_type **type,
                               pq_error *err)
{
    return class_of(call)->partial_type(call, arena, type, err);
}

static pq_status keep_only(pq_group_rows *rows, const uint64_t *bits, pq_arena *scratch,
                           pq_error *err)
{
    if (!bits || !rows->wanted) {
        if (bits) rows->wanted = bits;
        return PQ_OK;
    }
    uint64_t *both;
    PQ_ARENA_ARRAY(both, scratch, pq_bit_words(rows->count), err);
    for (size_t i = 0; i < pq_bit_words(rows->count); i++) both[i] = bits[i] & rows->wanted[i];
    rows->wanted = both;
    return PQ_OK;
}

static pq_status keep_true(pq_group_rows *rows, const pq_vector *predicate, pq_arena *scratch,
                           pq_error *err)
{
    pq_vector flat;
    uint64_t *bits;
    PQ_TRY(pq_vector_flatten(predicate, rows->count, scratch, &flat, err));
    PQ_ARENA_NEW(bits, scratch, pq_bit_words(rows->count), err);
    pq_mask_to_bits(flat.values, rows->count, bits);
    PQ_TRY(keep_only(rows, bits, scratch, err));
    return keep_only(rows, flat.validity, scratch, err);
}

pq_status pq_call_prepare_rows(const pq_expr *call, const pq_vector *columns,
                               const pq_call_columns *places, pq_arena *scratch,
                               pq_group_rows *rows, pq_error *err)
{
    bool reads_values = call->aggregate.id != PQ_AGG_COUNT;
    for (size_t i = 0; i < pq_call_arg_count(call); i++) {
        pq_vector arg = columns[places->args[i]];
        if (reads_values || arg.form == PQ_CONSTANT)
            PQ_TRY(pq_vector_flatten(&arg, rows->count, scratch, &arg, err));
        if (reads_values) rows->args[i] = arg;
        if (pq_call_skips_null(call, i)) PQ_TRY(keep_only(rows, arg.validity, scratch, err));
    }
    return places->has_filter ? keep_true(rows, &columns[places->filter], scratch, err) : PQ_OK;
}

pq_status pq_accumulator_init(pq_accumulator *self, pq_context *context, const pq_expr *call,
                              const pq_type *partial_type, pq_error *err)
{
    *self = (pq_accumulator){.class = class_of(call),
                             .call = call,
                             .partial_type = partial_type,
                             .kept_count = pq_summary_of(call) ? 0 : partial_type->field_count,
                             .states = {.context = context},
                             .links = {.context = context}};
    for (size_t i = 0; i < self->kept_count; i++)
        PQ_TRY(pq_column_init(&self->kept[i], context, partial_type->fields[i].type, err));
    return PQ_OK;
}

void pq_accumulator_free(pq_accumulator *self)
{
    pq_buffer_free(&self->states);
    pq_buffer_free(&self->links);
    for (size_t i = 0; i < PQ_MAX_AGGREGATE_ARGS; i++) pq_column_free(&self->kept[i]);
}

void pq_accumulator_clear(pq_accumulator *self)
{
    self->states.size = self->links.size = 0;
    for (size_t i = 0; i < self->kept_count; i++) pq_column_clear(&self->kept[i]);
}

size_t pq_accumulator_size(const pq_accumulator *self)
{
    size_t size = self->states.size + self->links.size;
    for (size_t i = 0; i < self->kept_count; i++) size += pq_column_size(&self->kept[i]);
    return size;
}

pq_status pq_accumulator_grow(pq_accumulator *self, size_t group_count, pq_error *err)
{
    size_t added = group_count * self->class->state_size(self->call) - self->states.size;
    PQ_TRY(pq_buffer_reserve(&self->states, added, err));
    memset(self->states.data + self->states.size, 0, added);
    self->states.size += added;
    return PQ_OK;
}
