#include "exec/aggregate/groups.h"

#include "base/cpu.h"
#include "exec/operator.h"

static pq_status grow(pq_groups *groups, size_t count, pq_error *err)
{
    groups->count = count;
    for (size_t i = 0; i < groups->grouping->call_count; i++)
        PQ_TRY(pq_accumulator_grow(&groups->accumulators[i], count, err));
    return PQ_OK;
}

pq_status pq_groups_init(pq_groups *groups, pq_context *context, const pq_grouping *grouping,
                         pq_error *err)
{
    *groups = (pq_groups){.grouping = grouping};
    size_t key_count = grouping->keys.field_count;
    PQ_TRY(pq_grouper_init(&groups->grouper, context, &grouping->keys, err));
    PQ_NEW(groups->accumulators, context, grouping->call_count, err);
    for (size_t i = 0; i < grouping->call_count; i++)
        PQ_TRY(pq_accumulator_init(&groups->accumulators[i], context, grouping->calls[i].call,
                                   grouping->partial_schema->fields[key_count + i].type, err));
    return grow(groups, key_count ? 0 : 1, err);
}

void pq_groups_free(pq_groups *groups)
{
    for (size_t i = 0; groups->accumulators && i < groups->grouping->call_count; i++)
        pq_accumulator_free(&groups->accumulators[i]);
    pq_free(groups->accumulators);
    pq_grouper_free(&groups->grouper);
    *groups = (pq_groups){0};
}

void pq_groups_clear(pq_groups *groups)
{
    for (size_t i = 0; i < groups->grouping->call_count; i++)
        pq_accumulator_clear(&groups->accumulators[i]);
    pq_grouper_clear(&groups->grouper);
    groups->count = groups->old_count = 0;
}

size_t pq_groups_size(const pq_groups *groups)
{
    if (!groups->grouping) return 0;
    const pq_key_table *table = &groups->grouper.table;
    size_t size =
        table->ids.buckets.size + groups->grouper.groups_by_code.size + pq_table_size(&table->keys);
    for (size_t i = 0; i < groups->grouping->call_count; i++)
        size += pq_accumulator_size(&groups->accumulators[i]);
    return size;
}

static pq_status reserve_items(pq_buffer *items, size_t count, size_t wanted, pq_error *err)
{
    return pq_buffer_reserve(items, items->size / count * (PQ_MAX(wanted, count) - count), err);
}

pq_status pq_groups_reserve(pq_groups *groups, size_t count, pq_error *err)
{
    pq_key_table *table = &groups->grouper.table;
    if (table->ids.count) PQ_TRY(pq_hash_map_reserve(&table->ids, count, err));
    for (size_t k = 0; k < groups->grouping->keys.field_count; k++)
        PQ_TRY(reserve_items(&table->keys.columns[k].values, groups->count, count, err));
    for (size_t i = 0; i < groups->grouping->call_count; i++)
        PQ_TRY(reserve_items(&groups->accumulators[i].states, groups->count, count, err));
    return PQ_OK;
}

static pq_status add_to_call(pq_groups *groups, size_t index, const pq_vector *columns,
                             bool partial, pq_group_rows rows, pq_arena *scratch, pq_error *err)
{
    const pq_aggregate_call *call = &groups->grouping->calls[index];
    pq_accumulator *accumulator = &groups->accumulators[index];
    if (partial || call->takes_partial) {
        size_t key_count = groups->grouping->keys.field_count;
        rows.args[0] = columns[partial ? key_count + index : call->columns.args[0]];
        return accumulator->class->merge(accumulator, &rows, scratch, err);
    }
    PQ_TRY(pq_call_prepare_rows(call->call, columns, &call->columns, scratch, &rows, err));
    return accumulator->class->update(accumulator, &rows, scratch, err);
}

PQ_INLINE uint32_t count_below_body(const uint32_t *ids, size_t count, uint32_t bound)
{
    uint32_t below = 0;
    for (size_t i = 0; i < count; i++) below += ids[i] < bound;
    return below;
}
PQ_KERNEL(uint32_t, count_below, (const uint32_t *ids, size_t count, uint32_t bound),
          (ids, count, bound))

pq_status pq_groups_add(pq_groups *groups, const pq_batch *batch, bool partial, pq_arena *scratch,
                        pq_error *err)
{
    pq_group_rows rows = {.count = batch->count};
    if (groups->grouping->keys.field_count) {
        uint32_t *ids;
        PQ_ARENA_ARRAY(ids, scratch, batch->count, err);
        PQ_TRY(
            pq_grouper_assign(&groups->grouper, batch->columns, batch->count, scratch, ids, err));
        PQ_TRY(grow(groups, groups->grouper.table.keys.count, err));
        rows.groups = ids;
        if (groups->old_count)
            groups->old_hits += count_below(ids, batch->count, (uint32_t)groups->old_count);
    }
    pq_arena_mark mark = pq_arena_save(scratch);
    for (size_t i = 0; i < groups->grouping->call_count; i++) {
        PQ_TRY(add_to_call(groups, i, batch->columns, partial, rows, scratch, err));
        pq_arena_restore(scratch, mark);
    }
    return PQ_OK;
}

pq_status pq_groups_get(const pq_groups *groups, size_t first, bool partial, pq_arena *arena,
                        pq_batch *batch, pq_error *err)
{
    const pq_grouping *grouping = groups->grouping;
    size_t key_count = grouping->keys.field_count;
    size_t count = PQ_MIN(groups->count - first, (size_t)PQ_BATCH_ROWS);
    pq_vector *columns;
    PQ_ARENA_ARRAY(columns, arena, key_count + grouping->call_count, err);
    for (size_t k = 0; k < key_count; k++) {
        columns[k] = pq_column_view(&groups->grouper.table.keys.columns[k]);
        PQ_TRY(pq_vector_slice(&columns[k], first, count, arena, &columns[k], err));
    }
    for (size_t i = 0; i < grouping->call_count; i++) {
        const pq_accumulator *from = &groups->accumulators[i];
        pq_accumulator_output *get = partial || grouping->calls[i].gives_partial
                                         ? from->class->partial
                                         : from->class->finish;
        PQ_TRY(get(from, first, count, arena, &columns[key_count + i], err));
    }
    *batch = (pq_batch){columns, count};
    return PQ_OK;
}
