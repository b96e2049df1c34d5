#include "exec/join/band.h"

#include "exec/operator.h"
#include "vector/order.h"

enum { FEWEST_ROWS = 16 }; /* A heuristic. */

/* Sets words[k][first + i] for each inequality k and row i, and `has_null` of the rows that do. */
static pq_status compute_words(pq_evaluator *evaluator, size_t count, const pq_batch *batch,
                               size_t first, pq_arena *scratch, uint64_t *const *words,
                               uint8_t *has_null, pq_error *err)
{
    pq_vector *values;
    PQ_ARENA_ARRAY(values, scratch, count, err);
    PQ_TRY(pq_evaluate(evaluator, batch, values, err));
    for (size_t k = 0; k < count; k++) {
        pq_order_ranks(&values[k], (pq_selection){.count = batch->count}, words[k] + first);
        for (size_t i = 0; values[k].validity && i < batch->count; i++)
            has_null[first + i] |= pq_vector_is_null(&values[k], i);
    }
    return PQ_OK;
}

static pq_status new_words(pq_arena *arena, size_t count, size_t rows, uint64_t ***words,
                           pq_error *err)
{
    PQ_ARENA_ARRAY(*words, arena, count, err);
    for (size_t k = 0; k < count; k++) PQ_ARENA_ARRAY((*words)[k], arena, rows, err);
    return PQ_OK;
}

static pq_status sort_rows(pq_band *band, const uint64_t *words, const uint8_t *has_null,
                           size_t count, pq_arena *arena, pq_arena *scratch, pq_error *err)
{
    uint32_t *order;
    uint64_t *keys;
    PQ_ARENA_ARRAY(order, arena, count, err);
    PQ_ARENA_ARRAY(keys, scratch, count, err);
    for (size_t i = 0; i < count; i++) keys[i] = words[i] ^ (uint64_t)INT64_MIN;
    pq_vector signed_keys = {.type = pq_type_of(PQ_TYPE_INT64), .values = keys};
    PQ_TRY(pq_order_rows(&(pq_sort_key){0}, 1, &signed_keys, count, scratch, order, err));
    for (size_t i = 0; i < count; i++)
        if (!has_null[order[i]]) order[band->count++] = order[i];
    band->order = order;
    return PQ_OK;
}

static void make_envelope(const pq_band *band, size_t k, const uint64_t *words)
{
    uint64_t *envelope = band->envelopes[k];
    pq_gather(sizeof *words, words, band->order, band->count, envelope);
    if (band->inequalities.is_less[k])
        for (size_t i = band->count; i-- > 1;)
            envelope[i - 1] = PQ_MIN(envelope[i - 1], envelope[i]);
    else
        for (size_t i = 1; i < band->count; i++) envelope[i] = PQ_MAX(envelope[i], envelope[i - 1]);
}

static pq_status build(pq_band *band, const pq_table *rows, pq_evaluator *evaluator,
                       pq_arena *arena, pq_arena *scratch, pq_error *err)
{
    size_t count = band->inequalities.count;
    uint64_t **words;
    uint8_t *has_null;
    PQ_TRY(new_words(scratch, count, rows->count, &words, err));
    PQ_ARENA_NEW(has_null, scratch, rows->count, err);
    for (size_t first = 0; first < rows->count; first += PQ_BATCH_ROWS) {
        pq_batch batch;
        PQ_TRY(pq_check_cancelled(arena->context, err));
        PQ_TRY(pq_table_batch(rows, first, scratch, &batch, err));
        PQ_TRY(compute_words(evaluator, count, &batch, first, scratch, words, has_null, err));
    }
    PQ_TRY(sort_rows(band, words[0], has_null, rows->count, arena, scratch, err));
    PQ_TRY(new_words(arena, count, band->count, &band->envelopes, err));
    for (size_t k = 0; k < count; k++) {
        PQ_TRY(pq_check_cancelled(arena->context, err));
        make_envelope(band, k, words[k]);
    }
    return PQ_OK;
}

pq_status pq_band_build(pq_band *band, const pq_table *rows, pq_inequalities inequalities,
                        pq_arena *arena, uint32_t **next, pq_error *err)
{
    *band = (pq_band){.inequalities = inequalities};
    if (!inequalities.count || rows->count < FEWEST_ROWS) return PQ_OK;
    pq_evaluator *evaluator;
    PQ_TRY(pq_evaluator_new(arena->context, inequalities.values, &evaluator, err));
    pq_arena scratch = {.context = arena->context};
    pq_status status = build(band, rows, evaluator, arena, &scratch, err);
    pq_arena_free(&scratch);
    pq_evaluator_free(evaluator);
    if (status != PQ_OK) return status == PQ_NO_MEMORY || status == PQ_CANCELLED ? status : PQ_OK;
    PQ_ARENA_ARRAY(*next, arena, rows->count, err);
    for (size_t i = 0; i < band->count; i++)
        (*next)[band->order[i]] = i + 1 < band->count ? band->order[i + 1] : PQ_NO_ROW;
    return PQ_OK;
}

/* The first position from `low` whose word is not below `word`, or is above it if `past_equal`. */
static size_t search(const uint64_t *words, size_t low, size_t high, uint64_t word, bool past_equal)
{
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        bool before = (words[middle] < word) | (past_equal & (words[middle] == word));
        low = before ? middle + 1 : low;
        high = before ? high : middle;
    }
    return low;
}

pq_status pq_band_find(const pq_band *band, pq_evaluator *values, const pq_batch *probe,
                       pq_arena *scratch, uint32_t *firsts, uint32_t *lasts, pq_error *err)
{
    size_t count = band->inequalities.count;
    uint64_t **words;
    uint8_t *has_null;
    PQ_TRY(new_words(scratch, count, probe->count, &words, err));
    PQ_ARENA_NEW(has_null, scratch, probe->count, err);
    pq_status status = compute_words(values, count, probe, 0, scratch, words, has_null, err);
    if (status == PQ_NO_MEMORY) return status;
    if (status != PQ_OK) count = 0; /* The join reports it, if it comes to that row. */
    for (size_t i = 0; i < probe->count; i++) {
        size_t low = 0, high = has_null[i] ? 0 : band->count;
        for (size_t k = 0; k < count; k++) {
            bool is_less = band->inequalities.is_less[k];
            *(is_less ? &high : &low) = search(band->envelopes[k], low, high, words[k][i], is_less);
        }
        firsts[i] = low < high ? band->order[low] : PQ_NO_ROW;
        lasts[i] = low < high ? band->order[high - 1] : PQ_NO_ROW;
    }
    return PQ_OK;
}
