/* Builds a runtime filter from a join's keys:
 *
 *     keys          rows are tested by            bounds are judged by
 *     dense         ranges or a bitmap            the runs of keys, or else a cover
 *     few           a set                         the keys
 *     any others    a Bloom filter                a cover
 *
 * A cover cuts the keys' span into equal buckets and keeps the least and greatest key of each, so
 * the gaps between clusters still rule pages out. */
#include "filter/leaf.h"
#include "vector/hash.h"

enum {
    BLOCK = 512, /* Keys converted at once, on the stack. */
    FEW_KEYS = 8192,
    FEW_RUNS = 8192,
    BUCKET_BITS = 10,
    CACHED_BLOOM_BYTES = 512 << 10,
    DEFAULT_MAX_BYTES = 8 << 20
};
#define DEFAULT_FPP 0.03
#define CACHED_FPP 0.0001

typedef struct {
    const pq_vector *vector;
    size_t rows;
    pq_storage storage; /* The column's. */
    bool is_text;
    size_t count; /* The keys that are not NULL and that the column can hold. */
    pq_key least, greatest;
} key_source;

typedef struct {
    size_t next_row, count;
    pq_key keys[BLOCK];
} key_block;

/* False after the last block. A block may be empty. */
static bool next_block(const key_source *source, key_block *block)
{
    const pq_vector *vector = source->vector;
    pq_storage storage = pq_type_storage(vector->type);
    pq_int128 least = PQ_INT128_MIN, greatest = PQ_INT128_MAX;
    if (!source->is_text) pq_key_domain(source->storage, &least, &greatest);
    size_t first = block->next_row, end = PQ_MIN(first + BLOCK, source->rows), count = 0;
    for (size_t row = first; row < end; row++) {
        pq_key key;
        if (storage == PQ_STORAGE_INT32) {
            key.integer = ((const int32_t *)vector->values)[row];
        } else if (storage == PQ_STORAGE_INT64) {
            key.integer = ((const int64_t *)vector->values)[row];
        } else {
            pq_value value = pq_value_load(storage, vector->values, row);
            key = pq_key_of(storage, &value);
        }
        block->keys[count] = key;
        count += key.integer >= least && key.integer <= greatest && !pq_vector_is_null(vector, row);
    }
    block->next_row = end;
    block->count = count;
    return first < end;
}

static void hash_block(const key_source *source, const key_block *block, uint64_t *hashes)
{
    pq_hash_values(source->is_text ? PQ_STORAGE_STRING : PQ_STORAGE_INT128, block->keys,
                   block->count, hashes);
}

static void find_extremes(key_source *source)
{
    for (key_block block = {0}; next_block(source, &block); source->count += block.count) {
        if (!source->count) source->least = source->greatest = block.keys[0];
        for (const pq_key *key = block.keys; key < block.keys + block.count; key++) {
            if (pq_key_compare(source->is_text, key, &source->least) < 0) source->least = *key;
            if (pq_key_compare(source->is_text, key, &source->greatest) > 0)
                source->greatest = *key;
        }
    }
}

/* How far an integer key is from the least. */
static pq_uint128 offset_of(const key_source *source, const pq_key *key)
{
    return (pq_uint128)key->integer - (pq_uint128)source->least.integer;
}

static pq_status make_cover(pq_arena *arena, const key_source *source, pq_key_set *set,
                            pq_error *err)
{
    if (source->is_text)
        return pq_key_set_of_ranges(arena, true, &source->least, &source->greatest, 1, set, err);
    pq_key firsts[1 << BUCKET_BITS], lasts[1 << BUCKET_BITS];
    for (size_t i = 0; i < PQ_COUNT_OF(firsts); i++) {
        firsts[i].integer = PQ_INT128_MAX;
        lasts[i].integer = PQ_INT128_MIN;
    }
    unsigned shift = 0;
    while (offset_of(source, &source->greatest) >> shift >> BUCKET_BITS) shift++;
    for (key_block block = {0}; next_block(source, &block);) {
        for (const pq_key *key = block.keys; key < block.keys + block.count; key++) {
            size_t bucket = (size_t)(offset_of(source, key) >> shift);
            firsts[bucket].integer = PQ_MIN(firsts[bucket].integer, key->integer);
            lasts[bucket].integer = PQ_MAX(lasts[bucket].integer, key->integer);
        }
    }
    size_t used = 0;
    for (size_t i = 0; i < PQ_COUNT_OF(firsts); i++) {
        firsts[used] = firsts[i];
        lasts[used] = lasts[i];
        used += firsts[i].integer <= lasts[i].integer;
    }
    return pq_key_set_of_ranges(arena, false, firsts, lasts, used, set, err);
}

static pq_status covered_leaf(pq_arena *arena, pq_filter_column column, const key_source *source,
                              const pq_row_test *test, const pq_filter **filter, pq_error *err)
{
    pq_filter *leaf;
    PQ_ARENA_ARRAY(leaf, arena, 1, err);
    *leaf = (pq_filter){.column = column, .is_cover = true, .test = *test};
    PQ_TRY(make_cover(arena, source, &leaf->values, err));
    pq_key_set_clip(&leaf->values, source->storage);
    *filter = leaf;
    return PQ_OK;
}

/* The bits that differ from the one before them. */
static uint64_t changes_in(const uint64_t *bits, size_t word)
{
    return bits[word] ^ (bits[word] << 1 | (word ? bits[word - 1] >> 63 : 0));
}

static pq_status from_dense_keys(pq_arena *arena, pq_filter_column column, const key_source *source,
                                 const pq_filter **filter, pq_error *err)
{
    uint64_t span = (uint64_t)offset_of(source, &source->greatest) + 1, *bits;
    size_t words = pq_bit_words(span + 1), cut_count = 0;
    PQ_ARENA_NEW(bits, arena, words, err);
    for (key_block block = {0}; next_block(source, &block);)
        for (size_t i = 0; i < block.count; i++)
            pq_bit_set(bits, (size_t)offset_of(source, &block.keys[i]));
    for (size_t word = 0; word < words && cut_count <= 2 * FEW_RUNS; word++)
        cut_count += (size_t)__builtin_popcountll(changes_in(bits, word));
    if (cut_count > 2 * FEW_RUNS) {
        pq_row_test test = {.kind = PQ_TEST_BITMAP,
                            .bits = bits,
                            .least = (int64_t)source->least.integer,
                            .span = span};
        return covered_leaf(arena, column, source, &test, filter, err);
    }
    pq_key *cuts;
    PQ_ARENA_ARRAY(cuts, arena, cut_count, err);
    for (size_t word = 0, next = 0; word < words; word++)
        for (uint64_t changes = changes_in(bits, word); changes; changes &= changes - 1)
            cuts[next++].integer = source->least.integer + 64 * word + __builtin_ctzll(changes);
    return pq_filter_leaf(arena, column, (pq_key_set){.cuts = cuts, .count = cut_count},
                          PQ_IS_FALSE, filter, err);
}

/* Stops soon after FEW_KEYS. */
static pq_status find_distinct(pq_arena *arena, const key_source *source, pq_point_table *distinct,
                               pq_error *err)
{
    PQ_TRY(pq_point_table_init(distinct, arena, source->is_text,
                               PQ_MIN(source->count, (size_t)FEW_KEYS + BLOCK), err));
    for (key_block block = {0}; distinct->count <= FEW_KEYS && next_block(source, &block);) {
        uint64_t hashes[BLOCK];
        hash_block(source, &block, hashes);
        for (size_t i = 0; i < block.count; i++)
            pq_point_table_add(distinct, &block.keys[i], hashes[i]);
    }
    return PQ_OK;
}

/* Where few rows match, false positives outnumber them. So unless the user has chosen a rate, a
 * filter takes what room the cache has for it. */
static size_t bloom_blocks_for(size_t keys, double fpp)
{
    if (fpp != 0) return pq_bloom_blocks_needed(keys, fpp);
    size_t cached = PQ_MIN(pq_bloom_blocks_needed(keys, CACHED_FPP),
                           (size_t)CACHED_BLOOM_BYTES / PQ_BLOOM_BLOCK_BYTES);
    return PQ_MAX(cached, pq_bloom_blocks_needed(keys, DEFAULT_FPP));
}

static pq_status from_many_keys(pq_arena *arena, pq_filter_column column, const key_source *source,
                                pq_key_filter_limits limits, const pq_filter **filter,
                                pq_error *err)
{
    size_t blocks = PQ_MIN(bloom_blocks_for(source->count, limits.fpp),
                           PQ_MAX(limits.max_bytes / PQ_BLOOM_BLOCK_BYTES, 1));
    pq_row_test test = {.kind = PQ_TEST_BLOOM};
    PQ_TRY(pq_row_test_add_bloom(arena, blocks, &test, err));
    for (key_block block = {0}; next_block(source, &block);) {
        uint64_t hashes[BLOCK];
        hash_block(source, &block, hashes);
        pq_bloom_insert(&test.bloom, hashes, block.count);
    }
    return covered_leaf(arena, column, source, &test, filter, err);
}

pq_status pq_filter_from_keys(pq_arena *arena, pq_filter_column column, const pq_vector *keys,
                              size_t count, pq_key_filter_limits limits, const pq_filter **filter,
                              pq_error *err)
{
    if (!limits.max_bytes) limits.max_bytes = DEFAULT_MAX_BYTES;
    pq_storage storage = pq_type_storage(column.type);
    key_source source = {keys, count, storage, .is_text = storage == PQ_STORAGE_STRING};
    find_extremes(&source);
    pq_uint128 span = offset_of(&source, &source.greatest);
    if (source.count && pq_keys_are_narrow(storage) && pq_bitmap_suits(span, source.count) &&
        span / 8 < limits.max_bytes)
        return from_dense_keys(arena, column, &source, filter, err);

    pq_arena_mark mark = pq_arena_save(arena);
    pq_point_table distinct;
    PQ_TRY(find_distinct(arena, &source, &distinct, err));
    if (distinct.count > FEW_KEYS) {
        pq_arena_restore(arena, mark);
        return from_many_keys(arena, column, &source, limits, filter, err);
    }
    pq_key_set set;
    PQ_TRY(pq_key_set_of_points(arena, source.is_text, distinct.keys, distinct.count, &set, err));
    return pq_filter_leaf(arena, column, set, PQ_IS_FALSE, filter, err);
}
