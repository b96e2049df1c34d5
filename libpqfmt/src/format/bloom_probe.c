/* Bloom filters in files. */
#include "format/bloom.h"
#include "format/physical.h"
#include "format/thrift.h"

enum {
    USUAL_HEADER_BYTES = 32,
    LONGEST_HEADER_BYTES = 1024,
    READ_COST_BYTES = 1024 /* A read costs about as much as copying this many bytes more. */
};

/* Sets `size` to the header's, or to 0 if it is damaged. */
static pq_status read_header(const pq_file *file, uint64_t offset, pq_bloom_header *header,
                             size_t *size, pq_error *err)
{
    static const size_t guesses[] = {USUAL_HEADER_BYTES, LONGEST_HEADER_BYTES};
    uint8_t room[LONGEST_HEADER_BYTES];
    bool cut_short = true;
    *size = 0;
    for (size_t i = 0; i < PQ_COUNT_OF(guesses) && cut_short; i++) {
        pq_bytes bytes = {room, PQ_MIN(guesses[i], file->footer_offset - offset)};
        PQ_TRY(pq_source_read(file->source, offset, bytes.size, room, err));
        if (pq_thrift_decode(&pq_thrift_bloom_header, &bytes, NULL, header, &cut_short, err) ==
            PQ_OK)
            *size = (size_t)(bytes.data - room);
    }
    return PQ_OK;
}

pq_status pq_bloom_locate(const pq_chunk *chunk, pq_bloom_location *location, pq_error *err)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    *location = (pq_bloom_location){0};
    if (!meta->has_bloom_filter_offset ||
        !pq_file_holds(chunk->file, meta->bloom_filter_offset, PQ_BLOOM_BLOCK_BYTES))
        return PQ_OK;

    pq_bloom_header header;
    size_t size;
    pq_status status =
        read_header(chunk->file, (uint64_t)meta->bloom_filter_offset, &header, &size, err);
    if (status != PQ_OK || size == 0) return pq_chunk_blame(chunk, status, err);
    int64_t first_block = meta->bloom_filter_offset + (int64_t)size;
    if (header.algorithm != 1 || header.hash != 1 || header.compression != 1 ||
        header.numBytes % PQ_BLOOM_BLOCK_BYTES != 0 ||
        !pq_file_holds(chunk->file, first_block, header.numBytes) ||
        (meta->has_bloom_filter_length &&
         meta->bloom_filter_length != (int64_t)size + header.numBytes))
        return PQ_OK;
    *location =
        (pq_bloom_location){(uint64_t)first_block, (size_t)header.numBytes / PQ_BLOOM_BLOCK_BYTES};
    return PQ_OK;
}

static pq_status read_blocks(const pq_chunk *chunk, pq_bloom_location location, size_t first,
                             size_t count, pq_bloom_block *blocks, pq_error *err)
{
    uint64_t offset = location.offset + first * PQ_BLOOM_BLOCK_BYTES;
    pq_status status =
        pq_source_read(chunk->file->source, offset, count * PQ_BLOOM_BLOCK_BYTES, blocks, err);
    return pq_chunk_blame(chunk, status, err);
}

pq_status pq_bloom_read(const pq_chunk *chunk, pq_bloom_location location, pq_arena *arena,
                        pq_bloom *bloom, pq_error *err)
{
    bloom->block_count = location.block_count;
    PQ_ARENA_ARRAY(bloom->blocks, arena, location.block_count, err);
    return read_blocks(chunk, location, 0, location.block_count, bloom->blocks, err);
}

pq_status pq_bloom_read_block(const pq_chunk *chunk, pq_bloom_location location, uint64_t hash,
                              pq_bloom_block *block, pq_error *err)
{
    size_t index = pq_bloom_block_index(hash, location.block_count);
    return read_blocks(chunk, location, index, 1, block, err);
}

/* A filter that is read block by block, unless `whole` has blocks. */
typedef struct {
    const pq_chunk *chunk;
    pq_bloom_location location;
    pq_bloom whole;
} stored_filter;

static pq_status has_hash(const stored_filter *filter, uint64_t hash, bool *found, pq_error *err)
{
    if (filter->whole.blocks) {
        *found = pq_bloom_has(&filter->whole, hash);
        return PQ_OK;
    }
    pq_bloom_block block;
    PQ_TRY(pq_bloom_read_block(filter->chunk, filter->location, hash, &block, err));
    *found = pq_bloom_block_has(&block, hash);
    return PQ_OK;
}

bool pq_bloom_list_hashes(const pq_leaf *leaf, const pq_value *value, uint64_t hashes[2],
                          size_t *count)
{
    if (pq_storage_is_real(pq_type_storage(leaf->type)) && value->real == 0) {
        pq_bloom_hash_zeros(leaf, hashes);
        *count = 2;
        return true;
    }
    uint8_t room[PQ_PLAIN_ROOM];
    pq_bytes plain;
    pq_plain_result result = pq_plain_from_value(leaf, value, room, &plain);
    *count = result == PQ_PLAIN_MADE;
    if (*count) hashes[0] = pq_bloom_hash(plain);
    return result != PQ_PLAIN_AMBIGUOUS;
}

static pq_status has_value(const stored_filter *filter, const pq_value *value, bool *found,
                           pq_error *err)
{
    uint64_t hashes[2];
    size_t count;
    *found = !pq_bloom_list_hashes(filter->chunk->leaf, value, hashes, &count);
    for (size_t i = 0; i < count && !*found; i++) PQ_TRY(has_hash(filter, hashes[i], found, err));
    return PQ_OK;
}

static bool is_read_whole(size_t value_count, size_t block_count)
{
    return value_count > 1 && value_count * READ_COST_BYTES >= block_count * PQ_BLOOM_BLOCK_BYTES;
}

static pq_status has_any(stored_filter *filter, const pq_value *values, size_t count,
                         pq_arena *scratch, bool *maybe, pq_error *err)
{
    if (is_read_whole(count, filter->location.block_count))
        PQ_TRY(pq_bloom_read(filter->chunk, filter->location, scratch, &filter->whole, err));
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) PQ_TRY(has_value(filter, &values[i], &found, err));
    *maybe = found;
    return PQ_OK;
}

bool pq_bloom_is_usable(const pq_chunk *chunk)
{
    /* The specification does not say how one boolean is hashed. */
    return chunk->column.meta_data.has_bloom_filter_offset &&
           chunk->leaf->physical != PQ_PHYSICAL_BOOLEAN && !chunk->leaf->type->annotation.size;
}

pq_status pq_bloom_probe(const pq_chunk *chunk, const pq_value *values, size_t count,
                         pq_arena *scratch, bool *maybe, pq_error *err)
{
    *maybe = true;
    if (!pq_bloom_is_usable(chunk)) return PQ_OK;
    stored_filter filter = {.chunk = chunk};
    PQ_TRY(pq_bloom_locate(chunk, &filter.location, err));
    if (filter.location.block_count == 0) return PQ_OK;
    pq_arena_mark mark = pq_arena_save(scratch);
    pq_status status = has_any(&filter, values, count, scratch, maybe, err);
    pq_arena_restore(scratch, mark);
    return status;
}

pq_status pq_bloom_foresee(const pq_chunk *chunk, const pq_value *values, size_t count,
                           pq_read_ahead *ahead, pq_error *err)
{
    const pq_column_metadata *meta = &chunk->column.meta_data;
    uint64_t offset = (uint64_t)meta->bloom_filter_offset,
             length = (uint32_t)meta->bloom_filter_length;
    PQ_TRY(pq_read_ahead_want(ahead, offset, USUAL_HEADER_BYTES, err));
    /* The usual header is shorter than a block, so the length tells where the blocks are. */
    size_t block_count = length / PQ_BLOOM_BLOCK_BYTES;
    if (is_read_whole(count, block_count)) return pq_read_ahead_want(ahead, offset, length, err);
    for (const pq_value *value = values; block_count && value < values + count; value++) {
        uint64_t hashes[2];
        size_t hash_count;
        pq_bloom_list_hashes(chunk->leaf, value, hashes, &hash_count);
        for (size_t i = 0; i < hash_count; i++) {
            uint64_t block = pq_bloom_block_index(hashes[i], block_count) * PQ_BLOOM_BLOCK_BYTES;
            PQ_TRY(pq_read_ahead_want(ahead, offset + length % PQ_BLOOM_BLOCK_BYTES + block,
                                      PQ_BLOOM_BLOCK_BYTES, err));
        }
    }
    return PQ_OK;
}
