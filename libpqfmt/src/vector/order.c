/* Sorting is by radix on a few bits at a time. A round packs the leading bits in which a range's
 * rows differ, from as many keys as fit, beside each row's number. Rows that then tie become a
 * range for a later round. So narrow keys share one round, and long ones are read only as far as
 * it takes to tell rows apart. */
#include "vector/order.h"

#include "base/cpu.h"

enum { MAX_DIGIT_BITS = 12, INSERTION_ROWS = 40 };

#define SIGN_BIT ((uint64_t)1 << 63)

const pq_field *pq_sort_key_field(const pq_sort_key *key, const pq_type *schema)
{
    const pq_field *field = &schema->fields[key->column];
    for (size_t i = 0; i < key->depth; i++) field = &field->type->fields[key->path[i]];
    return field;
}

int pq_order_compare(const pq_sort_key *keys, size_t key_count, const pq_vector *a, size_t a_row,
                     const pq_vector *b, size_t b_row)
{
    for (const pq_sort_key *key = keys; key < keys + key_count; key++) {
        const pq_vector *vector = pq_sort_key_vector(key, a);
        pq_value x = pq_vector_get(vector, a_row);
        pq_value y = pq_vector_get(pq_sort_key_vector(key, b), b_row);
        if (x.is_null != y.is_null) return x.is_null == key->nulls_first ? -1 : 1;
        int order = x.is_null ? 0 : pq_value_compare(pq_type_storage(vector->type), &x, &y);
        if (order) return (order < 0) == key->descending ? 1 : -1;
    }
    return 0;
}

size_t pq_order_tie_end(const pq_sort_key *keys, size_t key_count, const pq_vector *columns,
                        pq_selection rows, size_t first)
{
    /* Steps double until one overshoots, and then halve. */
    size_t row = pq_selection_row(rows, first);
    size_t last = first;
    bool growing = true;
    for (size_t step = 1; step; step = growing ? 2 * step : step / 2) {
        if (last + step < rows.count && !pq_order_compare(keys, key_count, columns, row, columns,
                                                          pq_selection_row(rows, last + step)))
            last += step;
        else
            growing = false;
    }
    return last + 1;
}

/* The low byte is how many bytes are left, up to one more than the word holds. */
static inline uint64_t string_word(const pq_string *string, size_t offset)
{
    pq_bytes bytes = pq_string_bytes(string);
    if (bytes.size <= offset) return 0;
    size_t left = PQ_MIN(bytes.size - offset, (size_t)8);
    /* Long strings have no padding, so the load ends at the last byte wanted. */
    size_t end = offset + left;
    if (end < 8 && bytes.size <= PQ_STRING_INLINE)
        return __builtin_bswap64(pq_load64(bytes.data) >> 8 * offset) | left;
    uint64_t word = __builtin_bswap64(pq_load64(bytes.data + end - 8)) << 8 * (8 - left);
    return (word & ~(uint64_t)0xFF) | left;
}

PQ_INLINE uint64_t word_of(pq_storage storage, const void *values, size_t slot, size_t offset)
{
    switch (storage) {
    case PQ_STORAGE_BOOL: return ((const uint8_t *)values)[slot];
    case PQ_STORAGE_INT32: return (uint64_t)(int64_t)((const int32_t *)values)[slot] ^ SIGN_BIT;
    case PQ_STORAGE_INT64: return ((const uint64_t *)values)[slot] ^ SIGN_BIT;
    case PQ_STORAGE_FLOAT: return (uint64_t)pq_real_key(((const float *)values)[slot]) ^ SIGN_BIT;
    case PQ_STORAGE_DOUBLE: return (uint64_t)pq_real_key(((const double *)values)[slot]) ^ SIGN_BIT;
    case PQ_STORAGE_STRING: return string_word((const pq_string *)values + slot, offset);
    default: {
        pq_int128 value = ((const pq_int128 *)values)[slot];
        return offset ? (uint64_t)value : (uint64_t)(value >> 64) ^ SIGN_BIT;
    }
    }
}

PQ_INLINE void words_in(pq_storage storage, const pq_vector *vector, pq_selection rows,
                        size_t offset, uint64_t *restrict words)
{
    const void *values = vector->values;
    if (vector->form != PQ_FLAT)
        for (size_t i = 0; i < rows.count; i++)
            words[i] =
                word_of(storage, values, pq_vector_slot(vector, pq_selection_row(rows, i)), offset);
    else if (rows.rows)
        for (size_t i = 0; i < rows.count; i++)
            words[i] = word_of(storage, values, rows.rows[i], offset);
    else
        for (size_t i = 0; i < rows.count; i++) words[i] = word_of(storage, values, i, offset);
}

PQ_INLINE void load_words_body(const pq_vector *vector, pq_selection rows, size_t offset,
                               uint64_t *words)
{
    switch (pq_type_storage(vector->type)) {
    case PQ_STORAGE_BOOL: words_in(PQ_STORAGE_BOOL, vector, rows, offset, words); break;
    case PQ_STORAGE_INT32: words_in(PQ_STORAGE_INT32, vector, rows, offset, words); break;
    case PQ_STORAGE_INT64: words_in(PQ_STORAGE_INT64, vector, rows, offset, words); break;
    case PQ_STORAGE_FLOAT: words_in(PQ_STORAGE_FLOAT, vector, rows, offset, words); break;
    case PQ_STORAGE_DOUBLE: words_in(PQ_STORAGE_DOUBLE, vector, rows, offset, words); break;
    case PQ_STORAGE_STRING: words_in(PQ_STORAGE_STRING, vector, rows, offset, words); break;
    default: words_in(PQ_STORAGE_INT128, vector, rows, offset, words); break;
    }
}
PQ_VOID_KERNEL(load_words,
               (const pq_vector *vector, pq_selection rows, size_t offset, uint64_t *words),
               (vector, rows, offset, words))

void pq_order_words(const pq_vector *vector, pq_selection rows, size_t offset, uint64_t *words)
{
    load_words(vector, rows, offset, words);
}

void pq_order_ranks(const pq_vector *vector, pq_selection rows, uint64_t *words)
{
    if (pq_type_storage(vector->type) != PQ_STORAGE_INT128) {
        load_words(vector, rows, 0, words);
        return;
    }
    for (size_t i = 0; i < rows.count; i++) {
        size_t slot = pq_vector_slot(vector, pq_selection_row(rows, i));
        pq_int128 value = ((const pq_int128 *)vector->values)[slot];
        words[i] = value == (int64_t)value ? (uint64_t)value ^ SIGN_BIT
                   : value < 0             ? 0
                                           : UINT64_MAX;
    }
}

/* How far into the keys some rows are known to tie. */
typedef struct {
    size_t offset;
    uint32_t key;
    bool past_nulls;
} position;

typedef struct {
    uint32_t first, count;
    position tied_to;
} range;

typedef struct {
    const pq_sort_key *keys;
    size_t key_count;
    const pq_vector *columns;
    uint32_t *rows;
    uint64_t *items; /* Packed bits from the top down, and the row in the low half. */
    uint64_t *spare;
    range *pending;
    size_t pending_count;
} sorter;

typedef struct {
    uint64_t least, greatest, differing, any;
} spread;

PQ_INLINE spread spread_of_body(const uint64_t *words, size_t count)
{
    spread found = {.least = UINT64_MAX};
    for (size_t i = 0; i < count; i++) {
        found.least = PQ_MIN(found.least, words[i]);
        found.greatest = PQ_MAX(found.greatest, words[i]);
        found.differing |= words[i] ^ words[0];
        found.any |= words[i];
    }
    return found;
}
PQ_KERNEL(spread, spread_of, (const uint64_t *words, size_t count), (words, count))

PQ_INLINE void pack_body(const uint64_t *restrict words, size_t count, uint64_t flip, uint64_t base,
                         unsigned drop, unsigned place, uint64_t *restrict items)
{
    for (size_t i = 0; i < count; i++) items[i] |= ((words[i] ^ flip) - base) >> drop << place;
}
PQ_VOID_KERNEL(pack,
               (const uint64_t *words, size_t count, uint64_t flip, uint64_t base, unsigned drop,
                unsigned place, uint64_t *items),
               (words, count, flip, base, drop, place, items))

/* NULLs tie with each other, so they borrow one value's word, which widens no range. */
static void mask_nulls(const pq_vector *vector, pq_selection rows, uint64_t *words)
{
    size_t valid = 0;
    while (valid < rows.count && pq_vector_is_null(vector, pq_selection_row(rows, valid))) valid++;
    uint64_t filler = valid < rows.count ? words[valid] : 0;
    for (size_t i = 0; i < rows.count; i++)
        words[i] = pq_vector_is_null(vector, pq_selection_row(rows, i)) ? filler : words[i];
}

/* Loads the rows' words at a position into `spare`, and returns the position after them. */
static position load_part(sorter *self, position at, pq_selection rows, spread *found, bool *flip)
{
    const pq_sort_key *key = &self->keys[at.key];
    const pq_vector *vector = pq_sort_key_vector(key, self->columns);
    uint64_t *words = self->spare;
    if (vector->validity && !at.past_nulls) {
        for (size_t i = 0; i < rows.count; i++)
            words[i] = pq_vector_is_null(vector, pq_selection_row(rows, i));
        *found = spread_of(words, rows.count);
        *flip = key->nulls_first;
        return (position){.key = at.key, .past_nulls = true};
    }
    load_words(vector, rows, at.offset, words);
    if (vector->validity) mask_nulls(vector, rows, words);
    *found = spread_of(words, rows.count);
    *flip = key->descending;
    pq_storage storage = pq_type_storage(vector->type);
    bool more = storage == PQ_STORAGE_STRING ? found->any & (PQ_ORDER_STEP + 1)
                                             : storage == PQ_STORAGE_INT128 && !at.offset;
    return more ? (position){at.offset + PQ_ORDER_STEP, at.key, true}
                : (position){.key = at.key + 1};
}

/* Packs up to `budget` bits into the items, and returns how many. A word that fits only in part is
 * read again by the next round, whose rows leave it a narrower range. */
static unsigned pack_keys(sorter *self, pq_selection rows, unsigned budget, position *at)
{
    for (size_t i = 0; i < rows.count; i++) self->items[i] = pq_selection_row(rows, i);
    unsigned used = 0;
    while (at->key < self->key_count && used < budget) {
        spread found;
        bool flip;
        position after = load_part(self, *at, rows, &found, &flip);
        if (found.differing) {
            unsigned top = pq_bit_width(found.greatest - found.least);
            unsigned width = top - (unsigned)__builtin_ctzll(found.differing);
            unsigned taken = PQ_MIN(width, budget - used);
            used += taken;
            pack(self->spare, rows.count, flip ? UINT64_MAX : 0,
                 flip ? ~found.greatest : found.least, top - taken, 64 - used, self->items);
            if (taken < width) break;
        }
        *at = after;
    }
    return used;
}

static void insertion_sort(uint64_t *items, size_t count)
{
    for (size_t i = 1; i < count; i++) {
        uint64_t item = items[i];
        size_t to = i;
        for (; to && items[to - 1] > item; to--) items[to] = items[to - 1];
        items[to] = item;
    }
}

static void radix_pass(const uint64_t *restrict from, size_t count, unsigned shift, unsigned bits,
                       uint64_t *restrict to)
{
    uint32_t starts[1 << MAX_DIGIT_BITS];
    uint32_t mask = (1U << bits) - 1;
    memset(starts, 0, (mask + 1) * sizeof *starts);
    for (size_t i = 0; i < count; i++) starts[from[i] >> shift & mask]++;
    for (uint32_t digit = 0, start = 0; digit <= mask; digit++) {
        uint32_t size = starts[digit];
        starts[digit] = start;
        start += size;
    }
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) to[starts[from[i] >> shift & mask]++] = from[i];
}

static unsigned digit_bits_for(size_t count)
{
    return PQ_MIN(pq_bit_width(count), (unsigned)MAX_DIGIT_BITS);
}

static void sort_items(sorter *self, size_t count, unsigned bits)
{
    if (count <= INSERTION_ROWS) {
        insertion_sort(self->items, count);
        return;
    }
    size_t in_order = 1;
    while (in_order < count && self->items[in_order - 1] < self->items[in_order]) in_order++;
    if (in_order == count) return;
    unsigned most = digit_bits_for(count);
    for (unsigned passes = (bits + most - 1) / most; passes; passes--) {
        unsigned digit = bits / passes;
        uint64_t *sorted = self->spare;
        radix_pass(self->items, count, 64 - bits, digit, sorted);
        self->spare = self->items;
        self->items = sorted;
        bits -= digit;
    }
}

/* Enough whole digits that few rows of spread-out keys tie. */
static unsigned bit_budget(size_t count)
{
    if (count <= INSERTION_ROWS) return 32;
    unsigned digit = digit_bits_for(count);
    return PQ_MIN((pq_bit_width(count) + 4 + digit - 1) / digit * digit, 32U);
}

static void sort_range(sorter *self, range tied, pq_selection rows)
{
    position at = tied.tied_to;
    unsigned bits = pack_keys(self, rows, bit_budget(tied.count), &at);
    sort_items(self, tied.count, bits);
    const uint64_t *items = self->items;
    uint32_t *sorted = self->rows + tied.first;
    for (size_t i = 0; i < tied.count; i++) sorted[i] = (uint32_t)items[i];
    if (at.key == self->key_count) return;
    for (uint32_t end = 1; end < tied.count; end++) {
        if ((items[end] ^ items[end - 1]) >> 32) continue;
        uint32_t first = end - 1;
        while (end < tied.count && !((items[end] ^ items[first]) >> 32)) end++;
        self->pending[self->pending_count++] = (range){tied.first + first, end - first, at};
    }
}

static pq_status sort_all(sorter *self, size_t count, pq_arena *scratch, pq_error *err)
{
    PQ_ARENA_ARRAY(self->items, scratch, count, err);
    PQ_ARENA_ARRAY(self->spare, scratch, count, err);
    PQ_ARENA_ARRAY(self->pending, scratch, count / 2, err);
    sort_range(self, (range){.count = (uint32_t)count}, (pq_selection){.count = count});
    while (self->pending_count) {
        range tied = self->pending[--self->pending_count];
        sort_range(self, tied, (pq_selection){self->rows + tied.first, tied.count});
    }
    return PQ_OK;
}

pq_status pq_order_rows(const pq_sort_key *keys, size_t key_count, const pq_vector *columns,
                        size_t count, pq_arena *scratch, uint32_t *rows, pq_error *err)
{
    if (count > UINT32_MAX) return PQ_FAIL(err, PQ_LIMIT, "over 2^32 rows to sort in memory");
    if (!count) return PQ_OK;
    sorter self = {.keys = keys, .key_count = key_count, .columns = columns};
    self.rows = rows;
    pq_arena_mark mark = pq_arena_save(scratch);
    pq_status status = sort_all(&self, count, scratch, err);
    pq_arena_restore(scratch, mark);
    return status;
}
