/* pqfmt/bloom.h, over format/bloom.h. */
#include "format/bloom.h"
#include "format/physical.h"
#include "pqfmt/bloom.h"
#include "read/reader.h"

struct pq_bloom_filter {
    pq_bloom bloom;
    _Alignas(PQ_BLOOM_BLOCK_BYTES) pq_bloom_block blocks[];
};

size_t pq_bloom_filter_size_for(uint64_t distinct, double fpp)
{
    return pq_bloom_blocks_to_write(distinct, fpp) * PQ_BLOOM_BLOCK_BYTES;
}

pq_status pq_bloom_filter_new(pq_context *context, const void *bits, size_t size,
                              pq_bloom_filter **filter, pq_error *err)
{
    *filter = NULL;
    if (size == 0 || size % PQ_BLOOM_BLOCK_BYTES || size > PQ_BLOOM_MAX_BYTES)
        return PQ_FAIL(err, PQ_USAGE,
                       "a Bloom filter has a multiple of 32 bytes, up to 128 MiB, not %zu", size);
    pq_bloom_filter *made = pq_alloc_zeroed(context, 1, sizeof *made + size, err);
    if (!made) return PQ_NO_MEMORY;
    made->bloom = (pq_bloom){made->blocks, size / PQ_BLOOM_BLOCK_BYTES};
    if (bits) memcpy(made->blocks, bits, size);
    *filter = made;
    return PQ_OK;
}

void pq_bloom_filter_free(pq_bloom_filter *filter)
{
    pq_free(filter);
}

void pq_bloom_filter_insert(pq_bloom_filter *filter, const void *value, size_t size)
{
    uint64_t hash = pq_bloom_hash((pq_bytes){value, size});
    pq_bloom_insert(&filter->bloom, &hash, 1);
}

bool pq_bloom_filter_may_contain(const pq_bloom_filter *filter, const void *value, size_t size)
{
    return pq_bloom_has(&filter->bloom, pq_bloom_hash((pq_bytes){value, size}));
}

pq_bytes pq_bloom_filter_bits(const pq_bloom_filter *filter)
{
    return (pq_bytes){(const uint8_t *)filter->blocks,
                      filter->bloom.block_count * PQ_BLOOM_BLOCK_BYTES};
}

double pq_bloom_filter_fpp(const pq_bloom_filter *filter)
{
    return pq_bloom_measure(&filter->bloom).fpp;
}

static pq_status copy_filter(const pq_chunk *chunk, pq_arena *arena, pq_bloom_filter **filter,
                             pq_error *err)
{
    pq_bloom_location location;
    pq_bloom bloom;
    PQ_TRY(pq_bloom_locate(chunk, &location, err));
    size_t size = location.block_count * PQ_BLOOM_BLOCK_BYTES;
    if (size == 0 || size > PQ_BLOOM_MAX_BYTES) return PQ_OK;
    PQ_TRY(pq_bloom_read(chunk, location, arena, &bloom, err));
    return pq_bloom_filter_new(arena->context, bloom.blocks, size, filter, err);
}

pq_status pq_reader_bloom_filter(const pq_reader *reader, size_t row_group, size_t column,
                                 pq_bloom_filter **filter, pq_error *err)
{
    pq_arena arena = {.context = reader->file->context};
    pq_chunk chunk;
    *filter = NULL;
    pq_status status = pq_reader_find_chunk(reader, row_group, column, &arena, &chunk, err);
    if (status == PQ_OK) status = copy_filter(&chunk, &arena, filter, err);
    pq_arena_free(&arena);
    return status;
}

static pq_status probe_plain(const pq_chunk *chunk, pq_bytes plain, pq_arena *arena, bool *maybe,
                             pq_error *err)
{
    pq_value value;
    uint8_t room[PQ_PLAIN_ROOM];
    if (pq_plain_to_value(chunk->leaf, plain, room, &value))
        return pq_bloom_probe(chunk, &value, 1, arena, maybe, err);
    if (plain.size == chunk->leaf->width && plain.size > sizeof room) return PQ_OK;
    pq_error_set(err, PQ_USAGE, "these %zu bytes are not a value of its type, %s", plain.size,
                 pq_physical_name(chunk->leaf->physical));
    return pq_chunk_blame(chunk, PQ_USAGE, err);
}

pq_status pq_reader_probe(const pq_reader *reader, size_t row_group, size_t column,
                          const void *value, size_t size, bool *maybe, pq_error *err)
{
    pq_arena arena = {.context = reader->file->context};
    pq_chunk chunk;
    *maybe = true;
    pq_status status = pq_reader_find_chunk(reader, row_group, column, &arena, &chunk, err);
    if (status == PQ_OK) status = probe_plain(&chunk, (pq_bytes){value, size}, &arena, maybe, err);
    pq_arena_free(&arena);
    return status;
}
