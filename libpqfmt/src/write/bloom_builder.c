#include "write/bloom_builder.h"

#include <math.h>

#include "format/bloom.h"
#include "format/encode.h"

static bool holds_zero(pq_storage storage, const void *values, size_t count)
{
    bool found = false;
    if (storage == PQ_STORAGE_FLOAT)
        for (size_t i = 0; i < count; i++) found |= ((const float *)values)[i] == 0;
    if (storage == PQ_STORAGE_DOUBLE)
        for (size_t i = 0; i < count; i++) found |= ((const double *)values)[i] == 0;
    return found;
}

pq_status pq_bloom_builder_add(pq_bloom_builder *builder, const void *values, size_t count,
                               pq_arena *scratch, pq_error *err)
{
    const pq_leaf *leaf = builder->leaf;
    PQ_TRY(pq_buffer_reserve(&builder->hashes, count * sizeof(uint64_t), err));
    uint64_t *hashes = (uint64_t *)(builder->hashes.data + builder->hashes.size);
    if (leaf->physical == PQ_PHYSICAL_BYTE_ARRAY) {
        pq_bloom_hash_strings(values, count, hashes);
    } else {
        pq_arena_mark mark = pq_arena_save(scratch);
        const uint8_t *plain;
        PQ_TRY(pq_plain_values(leaf, values, count, scratch, &plain, err));
        pq_bloom_hash_fixed(plain, PQ_MAX(leaf->width, (size_t)1), count, hashes);
        pq_arena_restore(scratch, mark);
    }
    builder->hashes.size += count * sizeof *hashes;
    builder->has_zero |= holds_zero(pq_type_storage(leaf->type), values, count);
    return PQ_OK;
}

/* Linear counting: the share of bits that the hashes leave clear tells how many they were. With
 * four bits for each, it is off by well under one percent, and far cheaper than a set. */
static pq_status count_distinct(const uint64_t *hashes, size_t count, pq_arena *scratch,
                                uint64_t *distinct, pq_error *err)
{
    size_t size = (size_t)4 << pq_bit_width(count | 0x1FFF);
    uint64_t *bits;
    PQ_ARENA_NEW(bits, scratch, pq_bit_words(size), err);
    for (size_t i = 0; i < count; i++) pq_bit_set(bits, hashes[i] & (size - 1));
    double set = (double)pq_bits_count(bits, 0, size) / (double)size;
    *distinct = PQ_MIN((uint64_t)(0.5 - (double)size * log1p(-set)), count);
    return PQ_OK;
}

static void raise_to(_Atomic uint64_t *most, uint64_t value)
{
    uint64_t old = atomic_load(most);
    while (old < value && !atomic_compare_exchange_weak(most, &old, value)) {
    }
}

pq_status pq_bloom_builder_finish(pq_bloom_builder *builder, pq_leaf_plan *plan, uint64_t entries,
                                  pq_thrift_encoder *thrift, pq_arena *scratch, pq_buffer *out,
                                  pq_error *err)
{
    const uint64_t *hashes = (const uint64_t *)builder->hashes.data;
    size_t count = builder->hashes.size / sizeof *hashes;
    pq_arena_mark mark = pq_arena_save(scratch);
    uint64_t distinct;
    PQ_TRY(count_distinct(hashes, count, scratch, &distinct, err));
    distinct += builder->has_zero;

    uint64_t expected = plan->bloom_ndv ? PQ_MIN(plan->bloom_ndv, entries) : distinct;
    pq_bloom bloom = {.block_count = pq_bloom_blocks_to_write(expected, plan->bloom_fpp)};
    PQ_ARENA_NEW(bloom.blocks, scratch, bloom.block_count, err);
    pq_bloom_insert(&bloom, hashes, count);
    if (builder->has_zero) pq_bloom_insert_zeros(&bloom, builder->leaf);

    raise_to(&plan->most_distinct, distinct);
    if (entries >= 8 * distinct) plan->repeats_values = true;
    if (pq_bloom_expected_fpp(distinct, bloom.block_count) > 1.1 * plan->bloom_fpp)
        plan->missed_fpp = true;

    size_t size = bloom.block_count * PQ_BLOOM_BLOCK_BYTES;
    pq_bloom_header header = {.numBytes = (int32_t)size, .algorithm = 1, .hash = 1, .compression = 1};
    PQ_TRY(pq_thrift_encode(thrift, &pq_thrift_bloom_header, &header, out, err));
    PQ_TRY(pq_buffer_append(out, bloom.blocks, size, err));
    pq_arena_restore(scratch, mark);
    builder->hashes.size = 0;
    builder->has_zero = false;
    return PQ_OK;
}
