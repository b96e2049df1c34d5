#include "format/zones.h"

static const char MAGIC[8] = "pqfmtZ1";
enum { ROWS_AT = 8, BLOCKS_AT = 12, SEAL_AT = 16 };

/* No footer points to the filter, so the seal shows that these bytes are one, and this chunk's. */
void pq_zones_put_header(const pq_column_metadata *chunk, uint32_t zone_rows, size_t block_count,
                         uint8_t header[PQ_ZONE_HEADER_BYTES])
{
    uint8_t sealed[SEAL_AT + 16];
    memcpy(sealed, MAGIC, sizeof MAGIC);
    pq_store32(sealed + ROWS_AT, zone_rows);
    pq_store32(sealed + BLOCKS_AT, (uint32_t)block_count);
    pq_store64(sealed + SEAL_AT, (uint64_t)chunk->num_values);
    pq_store64(sealed + SEAL_AT + 8, (uint64_t)chunk->total_compressed_size);
    memcpy(header, sealed, SEAL_AT);
    pq_store64(header + SEAL_AT, pq_bloom_hash((pq_bytes){sealed, sizeof sealed}));
}

pq_status pq_zones_locate(const pq_chunk *chunk, pq_bloom_location bloom, pq_zones_location *zones,
                          pq_error *err)
{
    *zones = (pq_zones_location){0};
    uint64_t offset = pq_bloom_end(bloom), first_block = offset + PQ_ZONE_HEADER_BYTES;
    uint8_t found[PQ_ZONE_HEADER_BYTES], expected[PQ_ZONE_HEADER_BYTES];
    if (!bloom.block_count || !pq_file_holds(chunk->file, (int64_t)offset, sizeof found))
        return PQ_OK;
    PQ_TRY(pq_chunk_blame(
        chunk, pq_source_read(chunk->file->source, offset, sizeof found, found, err), err));
    uint32_t zone_rows = pq_load32(found + ROWS_AT), blocks = pq_load32(found + BLOCKS_AT);
    pq_zones_put_header(&chunk->column.meta_data, zone_rows, blocks, expected);
    if (memcmp(found, expected, sizeof found) != 0 || !zone_rows ||
        !pq_file_holds(chunk->file, (int64_t)first_block, (int64_t)blocks * PQ_BLOOM_BLOCK_BYTES))
        return PQ_OK;
    uint64_t count = (chunk->rows + zone_rows - 1) / zone_rows;
    if (count <= PQ_MOST_ZONES)
        *zones = (pq_zones_location){{first_block, blocks}, zone_rows, count};
    return PQ_OK;
}

/* A value that the Bloom filter lacks would only add false zones, so that is asked first. */
static pq_status mark_zones(const pq_chunk *chunk, pq_bloom_location bloom,
                            const pq_zones_location *zones, uint64_t hash, bool *may_hold,
                            pq_error *err)
{
    pq_bloom_block block;
    PQ_TRY(pq_bloom_read_block(chunk, bloom, hash, &block, err));
    if (!pq_bloom_block_has(&block, hash)) return PQ_OK;
    PQ_TRY(pq_bloom_read_block(chunk, zones->blocks, hash, &block, err));
    for (size_t zone = 0; zone < zones->zone_count; zone++)
        may_hold[zone] |= pq_bloom_block_has(&block, pq_zone_key(hash, zone));
    return PQ_OK;
}

pq_status pq_zones_probe(const pq_chunk *chunk, const pq_value *values, size_t count,
                         pq_arena *arena, pq_zone_verdicts *verdicts, pq_error *err)
{
    *verdicts = (pq_zone_verdicts){0};
    pq_bloom_location bloom = {0};
    pq_zones_location zones;
    if (pq_bloom_is_usable(chunk)) PQ_TRY(pq_bloom_locate(chunk, &bloom, err));
    PQ_TRY(pq_zones_locate(chunk, bloom, &zones, err));
    if (!zones.blocks.block_count) return PQ_OK;
    bool *may_hold;
    PQ_ARENA_NEW(may_hold, arena, zones.zone_count, err);
    for (const pq_value *value = values; value < values + count; value++) {
        uint64_t hashes[2];
        size_t hash_count;
        if (!pq_bloom_list_hashes(chunk->leaf, value, hashes, &hash_count)) return PQ_OK;
        for (size_t i = 0; i < hash_count; i++)
            PQ_TRY(mark_zones(chunk, bloom, &zones, hashes[i], may_hold, err));
    }
    *verdicts = (pq_zone_verdicts){zones.zone_rows, zones.zone_count, may_hold};
    return PQ_OK;
}
