#include "write/bloom_builder.h"

#include <math.h>

#include "format/encode.h"
#include "format/zones.h"

/* A zone filter has a byte for each value, so 3% of the zones pass for one that they lack. It pays
 * only where there are several zones, and a value lies in few of them. No scan looks up a list's
 * elements. */
enum { LEAST_ZONES = 4, MOST_REPEATS_FOR_ZONES = 4, KEYS_AT_ONCE = 1024 };

pq_bloom_builder pq_bloom_builder_new(pq_context *context)
{
    pq_buffer empty = {.context = context};
    return (pq_bloom_builder){.zone_ends = empty, .hashes = empty, .aliases = empty};
}

void pq_bloom_builder_free(pq_bloom_builder *builder)
{
    pq_buffer_free(&builder->zone_ends);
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

static pq_status extend_zone(pq_bloom_builder *builder, size_t rows, pq_error *err)
{
    size_t end = builder->hashes.size / sizeof(uint64_t);
    builder->zone_ends.size = builder->rows / builder->zone_rows * sizeof end;
    builder->rows += rows;
    return pq_buffer_append(&builder->zone_ends, &end, sizeof end, err);
}

pq_status pq_bloom_builder_add(pq_bloom_builder *builder, const void *values, size_t count,
                               size_t rows, pq_arena *scratch, pq_error *err)
{
    const pq_leaf *leaf = builder->leaf;
    PQ_TRY(pq_buffer_reserve(&builder->hashes, count * sizeof(uint64_t), err));
    uint64_t *hashes = (uint64_t *)(builder->hashes.data + builder->hashes.size);
    PQ_TRY(pq_bloom_hash_values(leaf, values, count, scratch, hashes, err));
    builder->hashes.size += count * sizeof *hashes;
    builder->has_zero |= holds_zero(pq_type_storage(leaf->type), values, count);
    for (size_t i = 0; leaf->type->id == PQ_TYPE_BINARY && i < count; i++)
        PQ_TRY(add_escaped(builder, pq_string_bytes((const pq_string *)values + i), scratch, err));
    return builder->zone_rows ? extend_zone(builder, rows, err) : PQ_OK;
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

static pq_status append_zones(const pq_bloom_builder *builder, const pq_column_metadata *chunk,
                              uint64_t distinct, pq_arena *scratch, pq_buffer *out, pq_error *err)
{
    const size_t *ends = (const size_t *)builder->zone_ends.data;
    const uint64_t *hashes = (const uint64_t *)builder->hashes.data;
    size_t zones = builder->zone_ends.size / sizeof *ends;
    size_t count = builder->hashes.size / sizeof *hashes;
    if (zones < LEAST_ZONES || zones > PQ_MOST_ZONES || !count || builder->leaf->max_repetition ||
        count > MOST_REPEATS_FOR_ZONES * distinct)
        return PQ_OK;
    pq_bloom filter = {.block_count = PQ_MIN(count, PQ_BLOOM_MAX_BYTES) / PQ_BLOOM_BLOCK_BYTES + 1};
    PQ_ARENA_NEW(filter.blocks, scratch, filter.block_count, err);
    for (size_t zone = 0, done = 0; zone < zones; zone += done == ends[zone]) {
        uint64_t keys[KEYS_AT_ONCE];
        size_t taken = PQ_MIN(ends[zone] - done, KEYS_AT_ONCE);
        for (size_t i = 0; i < taken; i++) keys[i] = pq_zone_key(hashes[done + i], zone);
        pq_bloom_insert(&filter, keys, taken);
        done += taken;
    }
    uint8_t header[PQ_ZONE_HEADER_BYTES];
    pq_zones_put_header(chunk, builder->zone_rows, filter.block_count, header);
    PQ_TRY(pq_buffer_append(out, header, sizeof header, err));
    return pq_buffer_append(out, filter.blocks, filter.block_count * PQ_BLOOM_BLOCK_BYTES, err);
}

pq_status pq_bloom_builder_finish(pq_bloom_builder *builder, pq_leaf_plan *plan,
                                  const pq_column_metadata *chunk, pq_thrift_encoder *thrift,
                                  pq_arena *scratch, pq_buffer *out, size_t *length, pq_error *err)
{
    uint64_t entries = (uint64_t)chunk->num_values;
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

    size_t start = out->size, size = bloom.block_count * PQ_BLOOM_BLOCK_BYTES;
    pq_bloom_header header = {
        .numBytes = (int32_t)size, .algorithm = 1, .hash = 1, .compression = 1};
    PQ_TRY(pq_thrift_encode(thrift, &pq_thrift_bloom_header, &header, out, err));
    PQ_TRY(pq_buffer_append(out, bloom.blocks, size, err));
    *length = out->size - start;
    pq_arena_restore(scratch, mark);
    PQ_TRY(append_zones(builder, chunk, distinct, scratch, out, err));
    pq_arena_restore(scratch, mark);
    builder->rows = builder->zone_ends.size = builder->hashes.size = builder->aliases.size = 0;
    builder->has_zero = false;
    return PQ_OK;
}
