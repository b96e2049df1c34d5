/* Checks a row group's sorting_columns. */
#include <inttypes.h>
#include <math.h>

#include "inspect/check.h"

typedef struct {
    pq_sorting_column claim;
    pq_cursor *cursor;
    pq_value last; /* In the row before this batch. */
    pq_buffer last_bytes;
} sort_key;

static int compare(const sort_key *key, pq_storage storage, const pq_value *a, const pq_value *b)
{
    if (a->is_null || b->is_null)
        return (b->is_null - a->is_null) * (key->claim.nulls_first ? 1 : -1);
    /* The format does not say where NaN sorts, and writers differ. */
    if (pq_storage_is_real(storage) && (isnan(a->real) || isnan(b->real))) return -1;
    return key->claim.descending ? pq_value_compare(storage, b, a)
                                 : pq_value_compare(storage, a, b);
}

/* `order` has, for each row, how the row before compares with it by the earlier keys. */
static pq_status refine(pq_checker *checker, sort_key *key, uint64_t first_row, size_t count,
                        int *order, pq_error *err)
{
    pq_vector values;
    PQ_TRY(pq_cursor_read(key->cursor, first_row, (pq_selection){.count = count}, &checker->batch,
                          &values, err));
    pq_storage storage = pq_type_storage(values.type);
    pq_value last = key->last;
    for (size_t row = 0; row < count; row++) {
        pq_value value = pq_vector_get(&values, row);
        if (order[row] == 0) order[row] = compare(key, storage, &last, &value);
        last = value;
    }
    key->last = last;
    if (storage != PQ_STORAGE_STRING || last.is_null) return PQ_OK;
    key->last_bytes.size = 0;
    PQ_TRY(pq_buffer_append(&key->last_bytes, last.bytes.data, last.bytes.size, err));
    key->last.bytes = pq_buffer_bytes(&key->last_bytes);
    return PQ_OK;
}

static pq_status compare_rows(pq_checker *checker, sort_key *keys, size_t key_count, uint64_t rows,
                              pq_error *err)
{
    for (uint64_t first = 0; first < rows && key_count; first += PQ_BATCH_ROWS) {
        size_t count = PQ_MIN(rows - first, (uint64_t)PQ_BATCH_ROWS);
        int *order;
        pq_arena_reset(&checker->batch);
        PQ_TRY(pq_check_cancelled(checker->batch.context, err));
        PQ_ARENA_NEW(order, &checker->batch, count, err);
        if (first == 0) order[0] = -1;
        for (size_t i = 0; i < key_count; i++)
            PQ_TRY(refine(checker, &keys[i], first, count, order, err));
        for (size_t row = 0; row < count; row++)
            if (order[row] > 0)
                return pq_checker_add(checker, "order", err,
                                      "the rows are said to be sorted, but row %" PRIu64
                                      " belongs before the one above it",
                                      first + row);
    }
    return PQ_OK;
}

static pq_status check_keys(pq_checker *checker, const pq_file *file, size_t row_group,
                            sort_key *keys, pq_error *err)
{
    const pq_row_group *group = &file->metadata.row_groups.items[row_group];
    size_t count = 0;
    for (; count < group->sorting_columns.count; count++) {
        sort_key *key = &keys[count];
        key->claim = group->sorting_columns.items[count];
        key->last_bytes.context = file->context;
        size_t leaf = (uint32_t)key->claim.column_idx;
        if (leaf >= file->schema.leaf_count)
            return pq_checker_add(
                checker, "order", err,
                "the rows are said to be sorted by column %d, which does not exist",
                key->claim.column_idx);
        /* The keys before one that cannot be compared must still be in order. */
        if (file->schema.leaves[leaf].max_repetition ||
            !pq_type_is_orderable(file->schema.leaves[leaf].type))
            break;
        PQ_TRY(pq_cursor_new(&checker->workspace, &key->cursor, err));
        PQ_TRY(pq_cursor_open(key->cursor, file, row_group, leaf, err));
    }
    return compare_rows(checker, keys, count, (uint64_t)group->num_rows, err);
}

pq_status pq_check_order(pq_checker *checker, const pq_file *file, size_t row_group, pq_error *err)
{
    size_t count = file->metadata.row_groups.items[row_group].sorting_columns.count;
    sort_key *keys;
    PQ_ARENA_NEW(keys, &checker->arena, count, err);
    pq_status status = check_keys(checker, file, row_group, keys, err);
    for (size_t i = 0; i < count; i++) {
        pq_cursor_free(keys[i].cursor);
        pq_buffer_free(&keys[i].last_bytes);
    }
    /* What cannot be read is told by the check of its chunk. */
    return status == PQ_BAD_DATA || status == PQ_UNSUPPORTED ? PQ_OK : status;
}
