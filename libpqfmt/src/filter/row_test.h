/* The quickest way to test many values against one set of keys. */
#ifndef PQ_FILTER_ROW_TEST_H
#define PQ_FILTER_ROW_TEST_H

#include "filter/point_table.h"
#include "format/bloom.h"

typedef enum {
    PQ_TEST_CONSTANT, /* No value passes, so none is looked at. */
    PQ_TEST_RANGES,   /* A few ranges of 64-bit keys, each compared with every value. */
    PQ_TEST_BITMAP,   /* A bit for each key between the least and the greatest. */
    PQ_TEST_POINTS,   /* Single keys: a Bloom filter turns most values away before the table. */
    PQ_TEST_BLOOM,    /* The Bloom filter alone, so a few other values pass. */
    PQ_TEST_SEARCH    /* A binary search of the cuts, for anything else. */
} pq_test_kind;

typedef struct {
    pq_test_kind kind;
    bool is_inverted; /* The values that fail what `kind` says are the ones that pass. */
    pq_key_set set;   /* It starts outside. */
    /* Bit i stands for `least` + i. Bit `span` exists too, and is 0. */
    const uint64_t *bits;
    int64_t least;
    uint64_t span;
    pq_bloom bloom;
    pq_point_table points;
} pq_row_test;

/* Whether a storage's keys fit in 64 bits. */
static inline bool pq_keys_are_narrow(pq_storage storage)
{
    return storage != PQ_STORAGE_STRING && storage != PQ_STORAGE_INT128;
}

/* Whether a bitmap of `span` bits is small beside `key_count` keys held in any other way. */
static inline bool pq_bitmap_suits(pq_uint128 span, size_t key_count)
{
    return span <= PQ_MAX((pq_uint128)256 * key_count, 1U << 18);
}

/* The set must have been clipped to the storage. */
pq_status pq_row_test_choose(pq_arena *arena, pq_key_set set, pq_storage storage, pq_row_test *test,
                             pq_error *err);

/* Makes an empty Bloom filter for the test. */
pq_status pq_row_test_add_bloom(pq_arena *arena, size_t block_count, pq_row_test *test,
                                pq_error *err);

/* Sets a byte, 1 or 0, for each item of an array. */
void pq_row_test_run(const pq_row_test *test, pq_storage storage, const void *values, size_t count,
                     uint8_t *mask);

#endif
