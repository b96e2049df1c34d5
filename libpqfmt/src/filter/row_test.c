#include "filter/row_test.h"

#include "base/cpu.h"
#include "vector/hash.h"

enum {
    BLOCK = 1024,     /* Values hashed or converted at once, on the stack. */
    FEW_RANGES = 4,   /* Comparing with each of these is quicker than a bitmap, */
    SOME_RANGES = 12, /* and of these, than hashing. */
    FEW_STRINGS = 4   /* Comparing with each of these is quicker than hashing. */
};
#define POINTS_FPP 0.005

static pq_status make_bitmap(pq_arena *arena, pq_row_test *test, pq_error *err)
{
    const pq_key *cuts = test->set.cuts;
    test->kind = PQ_TEST_BITMAP;
    test->least = (int64_t)cuts[0].integer;
    test->span = (uint64_t)(cuts[test->set.count - 1].integer - test->least);
    uint64_t *bits;
    PQ_ARENA_NEW(bits, arena, pq_bit_words(test->span + 1), err);
    for (size_t i = 0; i < test->set.count; i += 2)
        pq_bits_fill(bits, (size_t)(cuts[i].integer - test->least),
                     (size_t)(cuts[i + 1].integer - cuts[i].integer), true);
    test->bits = bits;
    return PQ_OK;
}

pq_status pq_row_test_add_bloom(pq_arena *arena, size_t block_count, pq_row_test *test,
                                pq_error *err)
{
    uint8_t *bytes;
    PQ_ARENA_NEW(bytes, arena, (block_count + 1) * PQ_BLOOM_BLOCK_BYTES, err);
    bytes += -(uintptr_t)bytes % PQ_BLOOM_BLOCK_BYTES;
    test->bloom = (pq_bloom){(pq_bloom_block *)bytes, block_count};
    return PQ_OK;
}

/* The keys in a set that has an even number of cuts, or 0 if they are far more than its cuts. */
static size_t count_points(const pq_key_set *set)
{
    size_t count = 0, limit = 2 * set->count;
    for (size_t i = 0; i < set->count; i += 2) {
        pq_uint128 length = (pq_uint128)set->cuts[i + 1].integer - (pq_uint128)set->cuts[i].integer;
        if (set->is_text) length = pq_key_set_is_point(set, i) ? 1 : SIZE_MAX;
        if (length > limit - count) return 0;
        count += (size_t)length;
    }
    return count;
}

static pq_status make_points(pq_arena *arena, size_t count, pq_row_test *test, pq_error *err)
{
    const pq_key_set *set = &test->set;
    test->kind = PQ_TEST_POINTS;
    PQ_TRY(pq_point_table_init(&test->points, arena, set->is_text, count, err));
    PQ_TRY(pq_row_test_add_bloom(arena, pq_bloom_blocks_needed(count, POINTS_FPP), test, err));
    for (size_t i = 0; i < set->count; i += 2) {
        pq_key key = set->cuts[i];
        do {
            uint64_t hash =
                set->is_text ? pq_hash_string(&key.string) : pq_hash_int128(key.integer);
            pq_point_table_add(&test->points, &key, hash);
            pq_bloom_insert(&test->bloom, &hash, 1);
        } while (!set->is_text && ++key.integer < set->cuts[i + 1].integer);
    }
    return PQ_OK;
}

pq_status pq_row_test_choose(pq_arena *arena, pq_key_set set, pq_storage storage, pq_row_test *test,
                             pq_error *err)
{
    *test = (pq_row_test){.is_inverted = set.starts_inside, .set = set};
    test->set.starts_inside = false;
    if (!set.count) return PQ_OK;
    bool is_narrow = pq_keys_are_narrow(storage);
    test->kind = is_narrow && set.count <= 2 * FEW_RANGES ? PQ_TEST_RANGES : PQ_TEST_SEARCH;
    if (test->kind == PQ_TEST_RANGES || set.count % 2) return PQ_OK;
    if (is_narrow &&
        pq_bitmap_suits((pq_uint128)(set.cuts[set.count - 1].integer - set.cuts[0].integer),
                        set.count / 2))
        return make_bitmap(arena, test, err);
    if (is_narrow && set.count <= 2 * SOME_RANGES) {
        test->kind = PQ_TEST_RANGES;
        return PQ_OK;
    }
    size_t points = count_points(&test->set);
    return points ? make_points(arena, points, test, err) : PQ_OK;
}

/* Runs `statement` with `items` as an array of the integer storage, and `word` as its unsigned
 * type. */
#define FOR_NARROW_STORAGE(storage, values, statement)                                             \
    if ((storage) == PQ_STORAGE_INT32) {                                                           \
        typedef uint32_t word;                                                                     \
        const int32_t *restrict items = (values);                                                  \
        statement;                                                                                 \
    } else {                                                                                       \
        typedef uint64_t word;                                                                     \
        const int64_t *restrict items = (values);                                                  \
        statement;                                                                                 \
    }

PQ_INLINE void test_range_body(pq_storage storage, const void *values, size_t count, int64_t first,
                               int64_t last, uint8_t *restrict mask)
{
    FOR_NARROW_STORAGE(storage, values,
                       for (size_t i = 0; i < count; i++) mask[i] |=
                       (word)items[i] - (word)first <= (word)last - (word)first)
}
PQ_VOID_KERNEL(test_range,
               (pq_storage storage, const void *values, size_t count, int64_t first, int64_t last,
                uint8_t *mask),
               (storage, values, count, first, last, mask))

static void test_ranges(const pq_key_set *set, pq_storage storage, const void *values, size_t count,
                        uint8_t *mask)
{
    pq_int128 least, greatest;
    pq_key_domain(storage, &least, &greatest);
    memset(mask, 0, count);
    for (size_t i = 0; i < set->count; i += 2) {
        pq_int128 last = i + 1 < set->count ? set->cuts[i + 1].integer - 1 : greatest;
        test_range(storage, values, count, (int64_t)set->cuts[i].integer, (int64_t)last, mask);
    }
}

PQ_INLINE void test_bitmap_body(const pq_row_test *test, pq_storage storage, const void *values,
                                size_t count, uint8_t *restrict mask)
{
    const uint64_t *bits = test->bits;
    uint64_t least = (uint64_t)test->least, span = test->span;
    FOR_NARROW_STORAGE(storage, values,
                       for (size_t i = 0; i < count; i++) mask[i] =
                           pq_bit_get(bits, PQ_MIN((word)items[i] - (word)least, span)))
}
PQ_VOID_KERNEL(test_bitmap,
               (const pq_row_test *test, pq_storage storage, const void *values, size_t count,
                uint8_t *mask),
               (test, storage, values, count, mask))

static inline pq_key key_at(pq_storage storage, const void *values, size_t index)
{
    if (storage == PQ_STORAGE_INT32) return (pq_key){((const int32_t *)values)[index]};
    if (storage == PQ_STORAGE_INT64) return (pq_key){((const int64_t *)values)[index]};
    pq_key key;
    memcpy(&key, (const uint8_t *)values + index * sizeof key, sizeof key);
    return key;
}

static void test_few_strings(const pq_point_table *points, const pq_string *strings, size_t count,
                             uint8_t *restrict mask)
{
    memset(mask, 0, count);
    for (size_t point = 0; point < points->count; point++) {
        pq_string wanted = points->keys[point].string;
        if (wanted.size <= PQ_STRING_INLINE)
            for (size_t i = 0; i < count; i++)
                mask[i] |= !((strings[i].words[0] ^ wanted.words[0]) |
                             (strings[i].words[1] ^ wanted.words[1]));
        else
            for (size_t i = 0; i < count; i++) mask[i] |= pq_string_equal(&strings[i], &wanted);
    }
}

static void test_hashes(const pq_row_test *test, pq_storage storage, const void *values,
                        size_t count, uint8_t *mask)
{
    uint64_t hashes[BLOCK];
    uint32_t rows[BLOCK];
    pq_hash_values(storage, values, count, hashes);
    size_t found = pq_bloom_select(&test->bloom, hashes, count, rows);
    memset(mask, 0, count);
    for (size_t i = 0; i < found; i++) {
        pq_key key = key_at(storage, values, rows[i]);
        mask[rows[i]] = test->kind == PQ_TEST_BLOOM ||
                        *pq_point_table_find(&test->points, &key, hashes[rows[i]]);
    }
}

static void search(const pq_key_set *set, pq_storage storage, const void *values, size_t count,
                   uint8_t *mask)
{
    for (size_t i = 0; i < count; i++) {
        pq_key key = key_at(storage, values, i);
        mask[i] = pq_key_set_rank(set, &key) & 1;
    }
}

PQ_INLINE void make_keys_body(pq_storage storage, const void *restrict values, size_t count,
                              int64_t *restrict keys)
{
    if (storage == PQ_STORAGE_BOOL)
        for (size_t i = 0; i < count; i++) keys[i] = ((const uint8_t *)values)[i];
    else if (storage == PQ_STORAGE_FLOAT)
        for (size_t i = 0; i < count; i++) keys[i] = pq_real_key(((const float *)values)[i]);
    else
        for (size_t i = 0; i < count; i++) keys[i] = pq_real_key(((const double *)values)[i]);
}
PQ_VOID_KERNEL(make_keys, (pq_storage storage, const void *values, size_t count, int64_t *keys),
               (storage, values, count, keys))

static void test_block(const pq_row_test *test, pq_storage storage, const void *values,
                       size_t count, uint8_t *mask)
{
    int64_t keys[BLOCK];
    if (storage == PQ_STORAGE_BOOL || pq_storage_is_real(storage)) {
        make_keys(storage, values, count, keys);
        storage = PQ_STORAGE_INT64;
        values = keys;
    }
    if (test->kind == PQ_TEST_RANGES)
        test_ranges(&test->set, storage, values, count, mask);
    else if (test->kind == PQ_TEST_BITMAP)
        test_bitmap(test, storage, values, count, mask);
    else if (test->kind == PQ_TEST_SEARCH)
        search(&test->set, storage, values, count, mask);
    else if (storage == PQ_STORAGE_STRING && test->kind == PQ_TEST_POINTS &&
             test->points.count <= FEW_STRINGS)
        test_few_strings(&test->points, values, count, mask);
    else
        test_hashes(test, storage, values, count, mask);
}

void pq_row_test_run(const pq_row_test *test, pq_storage storage, const void *values, size_t count,
                     uint8_t *mask)
{
    if (test->kind == PQ_TEST_CONSTANT) {
        memset(mask, test->is_inverted, count);
        return;
    }
    for (size_t done = 0; done < count; done += BLOCK)
        test_block(test, storage, (const uint8_t *)values + done * pq_storage_width(storage),
                   PQ_MIN(count - done, (size_t)BLOCK), mask + done);
    if (test->is_inverted)
        for (size_t i = 0; i < count; i++) mask[i] ^= 1;
}
