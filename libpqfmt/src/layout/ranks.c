#include "layout/ranks.h"

#include "base/cpu.h"
#include "vector/order.h"

/* Integers whose range is within this many times the sample's size get a table of every rank. */
enum { TABLE_SPREAD = 4 };

/* Quantiles cut the values into cells: cell 2i lies just below quantile i, and 2i + 1 is it. */
struct pq_ranks {
    pq_vector quantiles; /* Distinct, ascending and not NULL. */
    size_t count;
    uint16_t *cell_ranks, null_rank;
    /* Their first words are all alike, as for URLs, so `words` holds the first that differ. */
    uint64_t *shared_words, *words;
    size_t shared_count;
    uint16_t *table; /* NULL, or the ranks of the words from words[0] - 1 on. */
    size_t table_size;
};

static const pq_sort_key ascending = {.nulls_first = true};

static bool has_one_word(const pq_ranks *ranks)
{
    return pq_type_width(ranks->quantiles.type) <= sizeof(uint64_t);
}

/* Takes each value whose rows in the sorted sample reach a new rank. */
static pq_status pick_quantiles(pq_ranks *ranks, const pq_vector *sample, size_t count,
                                unsigned bits, pq_arena *arena, pq_error *err)
{
    uint32_t *order;
    PQ_ARENA_ARRAY(order, arena, count, err);
    PQ_ARENA_ARRAY(ranks->cell_ranks, arena, 2 * PQ_MIN(count, (size_t)1 << bits) + 1, err);
    PQ_TRY(pq_order_rows(&ascending, 1, sample, count, arena, order, err));
    size_t gap_start = 0;
    for (size_t first = 0, end; first < count; first = end) {
        end = pq_order_tie_end(&ascending, 1, sample, (pq_selection){order, count}, first);
        uint16_t middle = (uint16_t)(((first + end) << bits) / (2 * count));
        if (pq_vector_is_null(sample, order[first])) {
            ranks->null_rank = middle;
        } else if ((first << bits) / count < (end << bits) / count) {
            ranks->cell_ranks[2 * ranks->count] =
                (uint16_t)(((gap_start + first) << bits) / (2 * count));
            ranks->cell_ranks[2 * ranks->count + 1] = middle;
            order[ranks->count++] = order[first];
        } else {
            continue;
        }
        gap_start = end;
    }
    ranks->cell_ranks[2 * ranks->count] = (uint16_t)((1U << bits) - 1);
    return pq_vector_take(sample, order, ranks->count, arena, &ranks->quantiles, err);
}

static pq_status find_words(pq_ranks *ranks, pq_arena *arena, pq_error *err)
{
    bool is_string = pq_type_storage(ranks->quantiles.type) == PQ_STORAGE_STRING;
    size_t most = is_string ? ((const pq_string *)ranks->quantiles.values)->size / PQ_ORDER_STEP
                            : !has_one_word(ranks);
    PQ_ARENA_ARRAY(ranks->words, arena, ranks->count, err);
    PQ_ARENA_ARRAY(ranks->shared_words, arena, most, err);
    for (;;) {
        pq_order_words(&ranks->quantiles, (pq_selection){.count = ranks->count},
                       ranks->shared_count * PQ_ORDER_STEP, ranks->words);
        if (ranks->shared_count == most || ranks->words[0] != ranks->words[ranks->count - 1])
            return PQ_OK;
        ranks->shared_words[ranks->shared_count++] = ranks->words[0];
    }
}

static pq_status fill_table(pq_ranks *ranks, size_t most, pq_arena *arena, pq_error *err)
{
    uint64_t range = ranks->words[ranks->count - 1] - ranks->words[0];
    if (!has_one_word(ranks) || range > most) return PQ_OK;
    ranks->table_size = range + 3;
    PQ_ARENA_ARRAY(ranks->table, arena, ranks->table_size, err);
    for (size_t i = 0, next = 0; i < ranks->table_size; i++) {
        bool is_quantile = next < ranks->count && ranks->words[next] - ranks->words[0] + 1 == i;
        ranks->table[i] = ranks->cell_ranks[2 * next + is_quantile];
        next += is_quantile;
    }
    return PQ_OK;
}

pq_status pq_ranks_new(const pq_vector *sample, size_t count, unsigned bits, pq_arena *arena,
                       const pq_ranks **ranks, pq_error *err)
{
    pq_ranks *self;
    PQ_ARENA_NEW(self, arena, 1, err);
    *ranks = self;
    PQ_TRY(pick_quantiles(self, sample, count, bits, arena, err));
    if (!self->count) return PQ_OK;
    PQ_TRY(find_words(self, arena, err));
    return fill_table(self, TABLE_SPREAD * count, arena, err);
}

/* Counts the bounds below each word. All the searches step together, so their loads overlap. */
PQ_INLINE void count_below_body(const uint64_t *restrict bounds, size_t bound_count,
                                const uint64_t *restrict words, size_t count,
                                uint32_t *restrict below)
{
    memset(below, 0, count * sizeof *below);
    for (size_t left = bound_count; left > 1; left -= left / 2) {
        uint32_t half = (uint32_t)(left / 2);
        for (size_t i = 0; i < count; i++)
            below[i] += (bounds[below[i] + half - 1] < words[i]) * half;
    }
    for (size_t i = 0; i < count; i++) below[i] += bounds[below[i]] < words[i];
}
PQ_VOID_KERNEL(count_below,
               (const uint64_t *bounds, size_t bound_count, const uint64_t *words, size_t count,
                uint32_t *below),
               (bounds, bound_count, words, count, below))

/* The cell of a value whose word is that of quantile `low`, and maybe of later ones. */
static size_t search_cell(const pq_ranks *ranks, const pq_vector *vector, size_t row, size_t low)
{
    pq_storage storage = pq_type_storage(vector->type);
    pq_value value = pq_vector_get(vector, row);
    uint64_t word = ranks->words[low];
    size_t step = 1;
    while (low + step < ranks->count && ranks->words[low + step] == word) step *= 2;
    for (size_t high = PQ_MIN(low + step, ranks->count); low < high && !value.is_null;) {
        size_t middle = (low + high) / 2;
        pq_value quantile = pq_value_load(storage, ranks->quantiles.values, middle);
        int order = pq_value_compare(storage, &quantile, &value);
        if (order == 0) return 2 * middle + 1;
        if (order < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return 2 * low;
}

static void search_ranks(const pq_ranks *ranks, const pq_vector *vector, pq_selection rows,
                         uint64_t *words, uint16_t *found)
{
    uint32_t below[PQ_RANKS_AT_ONCE];
    bool exact = has_one_word(ranks);
    count_below(ranks->words, ranks->count, words, rows.count, below);
    for (size_t i = 0; i < rows.count; i++) {
        bool tied = below[i] < ranks->count && ranks->words[below[i]] == words[i];
        found[i] =
            ranks->cell_ranks[tied && !exact ? search_cell(ranks, vector, rows.rows[i], below[i])
                                             : 2 * below[i] + tied];
    }
    /* A value that lacks the shared words lies outside all quantiles. The earliest word decides. */
    for (size_t level = ranks->shared_count; level--;) {
        uint64_t shared = ranks->shared_words[level];
        pq_order_words(vector, rows, level * PQ_ORDER_STEP, words);
        for (size_t i = 0; i < rows.count; i++)
            if (words[i] != shared)
                found[i] = ranks->cell_ranks[words[i] < shared ? 0 : 2 * ranks->count];
    }
}

void pq_ranks_of(const pq_ranks *ranks, const pq_vector *vector, size_t first, size_t count,
                 uint16_t *found)
{
    uint32_t numbers[PQ_RANKS_AT_ONCE];
    uint64_t words[PQ_RANKS_AT_ONCE];
    for (size_t i = 0; i < count; i++) numbers[i] = (uint32_t)(first + i);
    pq_selection rows = {numbers, count};
    pq_order_words(vector, rows, ranks->shared_count * PQ_ORDER_STEP, words);
    if (ranks->table) {
        uint64_t least = ranks->words[0];
        size_t above = ranks->table_size - 2;
        for (size_t i = 0; i < count; i++)
            found[i] = ranks->table[words[i] < least ? 0 : PQ_MIN(words[i] - least, above) + 1];
    } else if (ranks->count) {
        search_ranks(ranks, vector, rows, words, found);
    } else {
        for (size_t i = 0; i < count; i++) found[i] = ranks->cell_ranks[0];
    }
    for (size_t i = 0; vector->validity && i < count; i++)
        found[i] = pq_vector_is_null(vector, first + i) ? ranks->null_rank : found[i];
}
