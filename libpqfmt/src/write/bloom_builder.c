#include "write/bloom_builder.h"

#include <math.h>

#include "format/bloom.h"
#include "format/encode.h"

pq_bloom_builder pq_bloom_builder_new(pq_context *context)
{
    return (pq_bloom_builder){.hashes = {.context = context}, .aliases = {.context = context}};
}

void pq_bloom_builder_free(pq_bloom_builder *builder)
{
    pq_buffer_free(&builder->hashes);
    pq_buffer_free(&builder->aliases);
}

static bool holds_zero(pq_storage storage, const void *values, size_t count)
{
    bool found = false;
    if (storage == PQ_STORAGE_FLOAT)
        for (size_t i = 0; i < count; i++) found |= ((const float *)values)[i] == 0;
    if (storage == PQ_STORAGE_DOUBLE)
        for (size_t i = 0; i < count; i++) found |= ((const double *)values)[i] == 0;
    return found;
}

/* DuckDB 1.5 probes for a binary value by the hash of its display form, with \xFF for each byte
 * that is not plain ASCII, and so loses the row. Filters of binary values hold that form too. */
static pq_status add_escaped(pq_bloom_builder *builder, pq_bytes value, pq_arena *scratch,
                             pq_error *err)
{
    pq_arena_mark mark = pq_arena_save(scratch);
    uint8_t *text;
    PQ_ARENA_ARRAY(text, scratch, 4 * value.size, err);
    size_t size = 0;
    for (size_t i = 0; i < value.size; i++) {
        uint8_t byte = value.data[i];
        bool is_plain = byte >= ' ' && byte <= '~' && byte != '\\' && byte != '\'' && byte != '"';
        text[size] = is_plain ? byte : '\\';
        text[size + 1] = 'x';
        text[size + 2] = (uint8_t) "0123456789ABCDEF"[byte >> 4];
        text[size + 3] = (uint8_t) "0123456789ABCDEF"[byte & 15];
        size += is_plain ? 1 : 4;
    }
    uint64_t hash = pq_bloom_hash((pq_bytes){text, size});
    pq_arena_restore(scratch, mark);
    return size > value.size ? pq_buffer_append(&builder->aliases, &hash, sizeof hash, err) : PQ_OK;
}

pq_status pq_bloom_hash_values(const pq_leaf *leaf, const void *values, size_t count,
                               pq_arena *scratch, uint64_t *hashes, pq_error *err)
{
    if (leaf->physical == PQ_PHYSICAL_BYTE_ARRAY) {
        pq_bloom_hash_strings(values, count, hashes);
        return PQ_OK;
    }
    pq_arena_mark mark = pq_arena_save(scratch);
    const uint8_t *plain;
    PQ_TRY(pq_plain_values(leaf, values, count, scratch, &plain, err));
    pq_bloom_hash_fixed(plain, PQ_MAX(leaf->width, (size_t)1), count, hashes);
    pq_arena_restore(scratch, mark);
    return PQ_OK;
}

pq_status pq_bloom_builder_add(pq_bloom_builder *builder, const void *values, size_t count,
                               pq_arena *scratch, pq_error *err)
{
    const pq_leaf *leaf = builder->leaf;
    PQ_TRY(pq_buffer_reserve(&builder->hashes, count * sizeof(uint64_t), err));
    uint64_t *hashes = (uint64_t *)(builder->hashes.data + builder->hashes.size);
    PQ_TRY(pq_bloom_hash_values(leaf, values, count, scratch, hashes, err));
    builder->hashes.size += count * sizeof *hashes;
    builder->has_zero |= holds_zero(pq_type_storage(leaf->type), values, count);
    for (size_t i = 0; leaf->type->id == PQ_TYPE_BINARY && i < count; i++)
        PQ_TRY(add_escaped(builder, pq_string_bytes((const pq_string *)values + i), scratch, err));
    return PQ_OK;
}

/* Linear counting: the share of bits that the hashes leave clear tells how many they were. With
 * four bits for each, it is off by well under one percent, and far cheaper than a set. */
static pq_status count_distinct(const pq_buffer *buffer, pq_arena *scratch, uint64_t *distinct,
                                pq_error *err)
{
    const uint64_t *hashes = (const uint64_t *)buffer->data;
    size_t count = buffer->size / sizeof *hashes;
    *distinct = 0;
    if (!count) return PQ_OK;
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
    pq_arena_mark mark = pq_arena_save(scratch);
    uint64_t distinct, aliases;
    PQ_TRY(count_distinct(&builder->hashes, scratch, &distinct, err));
    PQ_TRY(count_distinct(&builder->aliases, scratch, &aliases, err));
    aliases += builder->has_zero;

    uint64_t expected = plan->bloom_ndv ? PQ_MIN(plan->bloom_ndv, entries) : distinct;
    expected += PQ_MIN(aliases, expected);
    pq_bloom bloom = {.block_count = pq_bloom_blocks_to_write(expected, plan->bloom_fpp)};
    PQ_ARENA_NEW(bloom.blocks, scratch, bloom.block_count, err);
    pq_bloom_insert(&bloom, (const uint64_t *)builder->hashes.data, builder->hashes.size / 8);
    pq_bloom_insert(&bloom, (const uint64_t *)builder->aliases.data, builder->aliases.size / 8);
    if (builder->has_zero) pq_bloom_insert_zeros(&bloom, builder->leaf);

    raise_to(&plan->most_distinct, distinct);
    if (entries >= 8 * distinct) plan->repeats_values = true;
    if (pq_bloom_expected_fpp(distinct + aliases, bloom.block_count) > 1.1 * plan->bloom_fpp)
        plan->missed_fpp = true;

    size_t size = bloom.block_count * PQ_BLOOM_BLOCK_BYTES;
    pq_bloom_header header = {
        .numBytes = (int32_t)size, .algorithm = 1, .hash = 1, .compression = 1};
    PQ_TRY(pq_thrift_encode(thrift, &pq_thrift_bloom_header, &header, out, err));
    PQ_TRY(pq_buffer_append(out, bloom.blocks, size, err));
    pq_arena_restore(scratch, mark);
    builder->hashes.size = builder->aliases.size = 0;
    builder->has_zero = false;
    return PQ_OK;
}
