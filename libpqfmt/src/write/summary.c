#include "write/summary.h"

#include <glib.h>

#include "base/cpu.h"
#include "format/encode.h"

/* Longer bounds are shortened. Those that cannot be are kept up to the second size. */
enum { SHORT_BOUND = 128, LONGEST_BOUND = 4096 };

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define BOUND_INTEGERS(item)                                                                       \
    do {                                                                                           \
        const item *items = values;                                                                \
        item least = items[0], greatest = items[0];                                                \
        for (size_t i = 0; i < count; i++) {                                                       \
            least = PQ_MIN(least, items[i]);                                                       \
            greatest = PQ_MAX(greatest, items[i]);                                                 \
        }                                                                                          \
        summary->min.integer = least;                                                              \
        summary->max.integer = greatest;                                                           \
    } while (0)

/* Floats are compared as integers that have their order, because those vectorise. */
#define BOUND_REALS(item, word, greatest_word, infinity)                                           \
    do {                                                                                           \
        word keys[2] = {greatest_word, -greatest_word}, nans = 0;                                  \
        for (size_t i = 0; i < count; i++) {                                                       \
            word bits;                                                                             \
            memcpy(&bits, (const item *)values + i, sizeof bits);                                  \
            word magnitude = bits & greatest_word, key = bits < 0 ? -magnitude : magnitude;        \
            word nan = -(word)(magnitude > (infinity));                                            \
            word low = (key & ~nan) | (greatest_word & nan);                                       \
            word high = (key & ~nan) | (-greatest_word & nan);                                     \
            keys[0] = PQ_MIN(keys[0], low);                                                        \
            keys[1] = PQ_MAX(keys[1], high);                                                       \
            nans -= nan;                                                                           \
        }                                                                                          \
        word magnitudes[2] = {keys[0] < 0 ? -keys[0] : keys[0], keys[1] < 0 ? -keys[1] : keys[1]}; \
        item reals[2];                                                                             \
        memcpy(reals, magnitudes, sizeof reals);                                                   \
        summary->min.real = keys[0] <= 0 ? -reals[0] : reals[0]; /* Zero is -0 here, +0 below. */  \
        summary->max.real = keys[1] < 0 ? -reals[1] : reals[1];                                    \
        summary->nans = (size_t)nans;                                                              \
    } while (0)
/* NOLINTEND(bugprone-macro-parentheses) */

PQ_INLINE void bound_numbers_body(pq_storage storage, const void *values, size_t count,
                                  pq_page_summary *summary)
{
    switch (storage) {
    case PQ_STORAGE_BOOL: BOUND_INTEGERS(uint8_t); break;
    case PQ_STORAGE_INT32: BOUND_INTEGERS(int32_t); break;
    case PQ_STORAGE_INT64: BOUND_INTEGERS(int64_t); break;
    case PQ_STORAGE_INT128: BOUND_INTEGERS(pq_int128); break;
    case PQ_STORAGE_FLOAT: BOUND_REALS(float, int32_t, INT32_MAX, 0x7F800000); break;
    default: BOUND_REALS(double, int64_t, INT64_MAX, INT64_C(0x7FF0000000000000)); break;
    }
}
PQ_VOID_KERNEL(bound_numbers,
               (pq_storage storage, const void *values, size_t count, pq_page_summary *summary),
               (storage, values, count, summary))

PQ_INLINE bool precedes(const pq_string *a, const pq_string *b)
{
    uint32_t a_head = pq_load32(a->prefix), b_head = pq_load32(b->prefix);
    if (a_head != b_head) return __builtin_bswap32(a_head) < __builtin_bswap32(b_head);
    pq_bytes first = pq_string_bytes(a), second = pq_string_bytes(b);
    size_t shared = pq_shared_prefix(first, second);
    return (shared < second.size) &
           ((shared == first.size) | (first.data[shared] < second.data[shared]));
}

/* Of the strings whose flag is set, of which there is one; or of all, without `wanted`. */
PQ_INLINE void bound_strings_body(const pq_string *strings, const uint8_t *wanted, size_t count,
                                  pq_page_summary *summary)
{
    size_t first = 0;
    while (wanted && !wanted[first]) first++;
    const pq_string *least = &strings[first], *greatest = least;
    for (size_t i = first + 1; i < count; i++) {
        if (wanted && !wanted[i]) continue;
        if (precedes(greatest, &strings[i]))
            greatest = &strings[i];
        else if (precedes(&strings[i], least))
            least = &strings[i];
    }
    summary->min.bytes = pq_string_bytes(least);
    summary->max.bytes = pq_string_bytes(greatest);
}
PQ_VOID_KERNEL(bound_strings,
               (const pq_string *strings, const uint8_t *wanted, size_t count,
                pq_page_summary *summary),
               (strings, wanted, count, summary))

/* INT96 has an order only under a column order that few readers know. */
static bool has_order(const pq_leaf *leaf)
{
    return pq_type_is_orderable(leaf->type) && leaf->physical != PQ_PHYSICAL_INT96;
}

pq_status pq_summarize_page(const pq_leaf_data *data, const pq_dictionary *dictionary, size_t first,
                            size_t count, size_t nulls, pq_arena *scratch, pq_page_summary *summary,
                            pq_error *err)
{
    *summary = (pq_page_summary){.values = count, .nulls = nulls};
    pq_storage storage = pq_type_storage(data->leaf->type);
    bool is_ordered = has_order(data->leaf);
    if (!count || !(is_ordered || pq_storage_is_real(storage))) return PQ_OK;

    const void *values = (const uint8_t *)data->values + first * pq_storage_width(storage);
    if (storage != PQ_STORAGE_STRING) {
        bound_numbers(storage, values, count, summary);
    } else if (dictionary->codes && dictionary->entry_count < count) {
        pq_arena_mark mark = pq_arena_save(scratch);
        uint8_t *used;
        PQ_ARENA_NEW(used, scratch, dictionary->entry_count, err);
        const uint32_t *codes = dictionary->codes + first;
        for (size_t i = 0; i < count; i++) used[codes[i]] = 1;
        bound_strings(dictionary->entries, used, dictionary->entry_count, summary);
        pq_arena_restore(scratch, mark);
    } else {
        bound_strings(values, NULL, count, summary);
    }
    summary->has_bounds = is_ordered && summary->nans < count;
    return PQ_OK;
}

/* The next two change a string into a short one above all that start with it, and return its size:
 * 0 if there is none. Text has room for four more bytes. */
static size_t round_up_bytes(uint8_t *bytes, size_t size)
{
    while (size && bytes[size - 1] == 0xFF) size--;
    if (size) bytes[size - 1]++;
    return size;
}

static size_t round_up_text(char *text, size_t size)
{
    enum { LAST_BEFORE_SURROGATES = 0xD7FF, FIRST_AFTER_SURROGATES = 0xE000, LAST = 0x10FFFF };
    for (char *at = text + size; (at = g_utf8_find_prev_char(text, at));) {
        gunichar character = g_utf8_get_char(at);
        if (character == LAST) continue;
        character = character == LAST_BEFORE_SURROGATES ? FIRST_AFTER_SURROGATES : character + 1;
        return (size_t)(at - text) + (size_t)g_unichar_to_utf8(character, at);
    }
    return 0;
}

/* Shortens the copy in `bound`, unless the result would not be a value of the type. */
static void shorten(const pq_leaf *leaf, bool is_max, uint8_t *bound, size_t *size)
{
    size_t shorter = 0;
    if (leaf->type->id == PQ_TYPE_BINARY) {
        shorter = is_max ? round_up_bytes(bound, SHORT_BOUND) : SHORT_BOUND;
    } else if (leaf->type->id == PQ_TYPE_STRING) {
        const char *end;
        g_utf8_validate_len((const char *)bound, SHORT_BOUND - 4, &end);
        shorter = (size_t)(end - (const char *)bound);
        if (is_max) shorter = round_up_text((char *)bound, shorter);
    }
    if (shorter) *size = shorter;
}

/* A bound as statistics hold it, with NULL data if it is too long. */
static pq_status plain_bound(const pq_leaf *leaf, const pq_value *value, bool is_max,
                             pq_arena *arena, pq_bytes *bound, bool *is_exact, pq_error *err)
{
    _Alignas(16) pq_string item;
    pq_bytes plain = {.size = PQ_MAX(leaf->width, (size_t)1)};
    if (leaf->physical == PQ_PHYSICAL_BYTE_ARRAY) {
        plain = value->bytes;
    } else {
        pq_value_store(pq_type_storage(leaf->type), value, &item, 0);
        PQ_TRY(pq_plain_values(leaf, &item, 1, arena, &plain.data, err));
    }
    size_t size = plain.size;
    plain.size = PQ_MIN(size, (size_t)LONGEST_BOUND);
    PQ_TRY(pq_arena_copy(arena, plain, bound, err));
    bound->size = size;
    if (size > SHORT_BOUND && leaf->physical == PQ_PHYSICAL_BYTE_ARRAY)
        shorten(leaf, is_max, (uint8_t *)bound->data, &bound->size);
    *is_exact = bound->size == size;
    if (bound->size > LONGEST_BOUND) *bound = (pq_bytes){0};
    return PQ_OK;
}

static pq_page_summary merge_pages(pq_storage storage, const pq_page_summary *pages, size_t count)
{
    pq_page_summary all = {0};
    for (const pq_page_summary *page = pages; page < pages + count; page++) {
        all.nulls += page->nulls;
        all.nans += page->nans;
        if (!page->has_bounds) continue;
        if (!all.has_bounds || pq_value_compare(storage, &page->min, &all.min) < 0)
            all.min = page->min;
        if (!all.has_bounds || pq_value_compare(storage, &page->max, &all.max) > 0)
            all.max = page->max;
        all.has_bounds = true;
    }
    return all;
}

pq_status pq_chunk_statistics(const pq_leaf *leaf, const pq_page_summary *pages, size_t count,
                              pq_arena *arena, pq_statistics *statistics, pq_error *err)
{
    pq_storage storage = pq_type_storage(leaf->type);
    pq_page_summary all = merge_pages(storage, pages, count);
    pq_statistics made = {.null_count = (int64_t)all.nulls,
                          .has_null_count = true,
                          .nan_count = (int64_t)all.nans,
                          .has_nan_count = pq_storage_is_real(storage)};
    *statistics = made;
    if (!all.has_bounds) return PQ_OK;
    PQ_TRY(
        plain_bound(leaf, &all.min, false, arena, &made.min_value, &made.is_min_value_exact, err));
    PQ_TRY(
        plain_bound(leaf, &all.max, true, arena, &made.max_value, &made.is_max_value_exact, err));
    made.has_is_min_value_exact = made.has_is_max_value_exact = true;
    /* Some readers take a missing bound for an empty one if the other is there. */
    if (made.min_value.data && made.max_value.data) *statistics = made;
    return PQ_OK;
}

/* Strings are compared as the index holds them: shortening can change their order. */
static int compare_bounds(pq_storage storage, const pq_value *a, const pq_value *b,
                          pq_bytes plain_a, pq_bytes plain_b)
{
    return storage == PQ_STORAGE_STRING ? pq_bytes_compare(plain_a, plain_b)
                                        : pq_value_compare(storage, a, b);
}

static pq_boundary boundary_order(pq_storage storage, const pq_page_summary *pages,
                                  const pq_column_index *index)
{
    const pq_bytes *mins = index->min_values.items, *maxes = index->max_values.items;
    bool ascends = true, descends = true;
    for (size_t i = 0, last = SIZE_MAX; i < index->null_pages.count; i++) {
        if (!pages[i].values) continue;
        if (last != SIZE_MAX) {
            int low = compare_bounds(storage, &pages[last].min, &pages[i].min, mins[last], mins[i]);
            int high =
                compare_bounds(storage, &pages[last].max, &pages[i].max, maxes[last], maxes[i]);
            ascends &= low <= 0 && high <= 0;
            descends &= low >= 0 && high >= 0;
        }
        last = i;
    }
    if (ascends) return PQ_BOUNDARY_ASCENDING;
    return descends ? PQ_BOUNDARY_DESCENDING : PQ_BOUNDARY_UNORDERED;
}

pq_status pq_chunk_column_index(const pq_leaf *leaf, const pq_page_summary *pages, size_t count,
                                pq_arena *arena, pq_column_index *index, pq_error *err)
{
    *index = (pq_column_index){0};
    if (!has_order(leaf)) return PQ_OK;
    pq_storage storage = pq_type_storage(leaf->type);
    bool *null_pages, is_exact;
    pq_bytes *mins, *maxes;
    int64_t *nulls, *nans;
    PQ_ARENA_ARRAY(null_pages, arena, count, err);
    PQ_ARENA_ARRAY(mins, arena, count, err);
    PQ_ARENA_ARRAY(maxes, arena, count, err);
    PQ_ARENA_ARRAY(nulls, arena, count, err);
    PQ_ARENA_ARRAY(nans, arena, count, err);
    for (size_t i = 0; i < count; i++) {
        null_pages[i] = !pages[i].values;
        nulls[i] = (int64_t)pages[i].nulls;
        nans[i] = (int64_t)pages[i].nans;
        mins[i] = maxes[i] = pq_bytes_of("");
        if (null_pages[i]) continue;
        if (!pages[i].has_bounds) return PQ_OK;
        PQ_TRY(plain_bound(leaf, &pages[i].min, false, arena, &mins[i], &is_exact, err));
        PQ_TRY(plain_bound(leaf, &pages[i].max, true, arena, &maxes[i], &is_exact, err));
        if (!mins[i].data || !maxes[i].data) return PQ_OK;
    }
    *index = (pq_column_index){.null_pages = {null_pages, count},
                               .min_values = {mins, count},
                               .max_values = {maxes, count},
                               .null_counts = {nulls, count},
                               .nan_counts = {nans, pq_storage_is_real(storage) ? count : 0}};
    index->boundary_order = (int32_t)boundary_order(storage, pages, index);
    return PQ_OK;
}
