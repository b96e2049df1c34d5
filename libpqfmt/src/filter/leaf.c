#include "filter/leaf.h"

#include <math.h>

#include "base/cpu.h"
#include "vector/mask.h"

enum { BLOCK = 512 }; /* Dictionary entries looked up at once, on the stack. */

static pq_storage storage_of(const pq_filter *leaf)
{
    return pq_type_storage(leaf->column.type);
}

static size_t rank_of(const pq_filter *leaf, const pq_value *value)
{
    pq_key key = pq_key_of(storage_of(leaf), value);
    return pq_key_set_rank(&leaf->values, &key);
}

/* The ranks of the least and greatest value, NaN aside, that the bounds allow. */
static void rank_bounds(const pq_filter *leaf, const pq_bounds *bounds, size_t *low, size_t *high)
{
    bool is_real = pq_storage_is_real(storage_of(leaf));
    *low = bounds->has_min ? rank_of(leaf, &bounds->min) : 0;
    *high = bounds->has_max ? rank_of(leaf, &bounds->max)
            : is_real       ? rank_of(leaf, &(pq_value){.real = INFINITY})
                            : leaf->values.count;
}

static bool may_have_nan(const pq_filter *leaf, const pq_bounds *bounds)
{
    return bounds->may_have_nan && pq_storage_is_real(storage_of(leaf));
}

static bool nan_passes(const pq_filter *leaf)
{
    return pq_key_set_has_rank(&leaf->values, leaf->values.count);
}

pq_verdict pq_leaf_judge(const pq_filter *leaf, const pq_bounds *bounds)
{
    bool may[2] = {false, false}; /* Whether a row may fail, and may pass. */
    if (bounds->may_have_null) may[leaf->on_null == PQ_IS_TRUE] = true;
    if (bounds->may_have_value) {
        size_t low, high;
        rank_bounds(leaf, bounds, &low, &high);
        if (low != high) return PQ_SOME;
        may[pq_key_set_has_rank(&leaf->values, low)] = true;
        if (may_have_nan(leaf, bounds)) may[nan_passes(leaf)] = true;
    }
    if (!may[true]) return PQ_NONE;
    return may[false] || leaf->is_cover ? PQ_SOME : PQ_ALL;
}

bool pq_leaf_list_values(const pq_filter *leaf, const pq_bounds *bounds, pq_value *values,
                         size_t capacity, size_t *count)
{
    const pq_key_set *set = &leaf->values;
    if ((bounds->may_have_null && leaf->on_null == PQ_IS_TRUE) ||
        (may_have_nan(leaf, bounds) && nan_passes(leaf)))
        return false;
    size_t low, high;
    rank_bounds(leaf, bounds, &low, &high);
    *count = 0;
    for (size_t rank = low; rank <= high; rank++) {
        if (!pq_key_set_has_rank(set, rank)) continue;
        if (rank == 0 || rank == set->count) return false;
        if (set->is_text && !pq_key_set_is_point(set, rank - 1)) return false;
        const pq_key *first = &set->cuts[rank - 1];
        pq_key key = *first;
        do {
            if (*count == capacity) return false;
            values[(*count)++] = pq_key_to_value(storage_of(leaf), set->is_text ? first : &key);
        } while (!set->is_text && ++key.integer < set->cuts[rank].integer);
    }
    return low <= high;
}

static pq_status fill_memo(const pq_filter *leaf, const pq_vector *dictionary, pq_leaf_memo *memo,
                           pq_error *err)
{
    memo->dictionary_id = dictionary->dictionary_id;
    PQ_TRY(pq_buffer_renew(&memo->passes, dictionary->entry_count, err));
    pq_row_test_run(&leaf->test, storage_of(leaf), dictionary->values, dictionary->entry_count,
                    memo->passes.data);
    return PQ_OK;
}

pq_status pq_leaf_test_dictionary(const pq_filter *leaf, const pq_vector *dictionary,
                                  pq_leaf_memo *memo, size_t *passing, pq_error *err)
{
    PQ_TRY(fill_memo(leaf, dictionary, memo, err));
    uint32_t sum = 0;
    for (size_t i = 0; i < memo->passes.size; i++) sum += memo->passes.data[i];
    *passing = sum;
    return PQ_OK;
}

static pq_status test_codes(const pq_filter *leaf, const pq_vector *vector, size_t count,
                            pq_leaf_memo *memo, uint8_t *mask, pq_error *err)
{
    if (memo->dictionary_id != vector->dictionary_id || !vector->dictionary_id) {
        memo->dictionary_id = vector->dictionary_id;
        memo->rows_tested = memo->passes.size = 0;
    }
    memo->rows_tested += count;
    if (!memo->passes.size && 4 * memo->rows_tested >= vector->entry_count)
        PQ_TRY(fill_memo(leaf, vector, memo, err));
    if (memo->passes.size) {
        pq_gather(1, memo->passes.data, vector->codes, count, mask);
        return PQ_OK;
    }
    pq_storage storage = storage_of(leaf);
    for (size_t done = 0; done < count; done += BLOCK) {
        pq_key entries[BLOCK];
        size_t taken = PQ_MIN(count - done, (size_t)BLOCK);
        pq_gather(pq_storage_width(storage), vector->values, vector->codes + done, taken, entries);
        pq_row_test_run(&leaf->test, storage, entries, taken, mask + done);
    }
    return PQ_OK;
}

pq_status pq_leaf_test_rows(const pq_filter *leaf, const pq_vector *vector, size_t count,
                            pq_leaf_memo *memo, uint8_t *mask, pq_error *err)
{
    bool is_constant = vector->form == PQ_CONSTANT;
    size_t tested = is_constant ? 1 : count;
    if (vector->form == PQ_DICTIONARY && leaf->test.kind != PQ_TEST_CONSTANT)
        PQ_TRY(test_codes(leaf, vector, count, memo, mask, err));
    else
        pq_row_test_run(&leaf->test, storage_of(leaf), vector->values, tested, mask);
    if (vector->validity)
        pq_mask_set_nulls(vector->validity, tested, leaf->on_null == PQ_IS_TRUE, mask);
    if (is_constant) memset(mask, mask[0], count);
    return PQ_OK;
}
