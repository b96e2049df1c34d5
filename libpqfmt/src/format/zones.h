/* Zone filters: pqfmt's own addition to a chunk's Bloom filter, which other readers never see.
 *
 * A Bloom filter says that a value may be in a chunk, and the reader must then search every page. A
 * zone filter says where. It is a second split-block filter, whose keys are pairs of a value and a
 * zone: a run of rows, usually one page. The value alone picks the block, so one read answers for
 * all the zones. docs/architecture.md has the bytes. */
#ifndef PQ_FORMAT_ZONES_H
#define PQ_FORMAT_ZONES_H

#include "format/bloom.h"

enum { PQ_ZONE_HEADER_BYTES = 24, PQ_MOST_ZONES = 1 << 16 };

/* The key that stands for a value's hash in one zone. */
static inline uint64_t pq_zone_key(uint64_t hash, size_t zone)
{
    return (hash >> 32 << 32) | (uint32_t)((uint32_t)hash + (uint32_t)zone * 0x9E3779B9U);
}

typedef struct {
    pq_bloom_location blocks; /* Without blocks if there is no filter, or its header is damaged. */
    uint32_t zone_rows;
    size_t zone_count;
} pq_zones_location;

/* The header of a filter for the chunk with this metadata. The blocks follow it. */
void pq_zones_put_header(const pq_column_metadata *chunk, uint32_t zone_rows, size_t block_count,
                         uint8_t header[PQ_ZONE_HEADER_BYTES]);

/* Looks behind the chunk's located Bloom filter. Only I/O fails. */
pq_status pq_zones_locate(const pq_chunk *chunk, pq_bloom_location bloom, pq_zones_location *zones,
                          pq_error *err);

typedef struct {
    uint32_t zone_rows;
    size_t count; /* 0 if the chunk has no zone filter. */
    bool *may_hold;
} pq_zone_verdicts;

/* Finds the zones that may hold any of the values, which are as for pq_bloom_probe. */
pq_status pq_zones_probe(const pq_chunk *chunk, const pq_value *values, size_t count,
                         pq_arena *arena, pq_zone_verdicts *verdicts, pq_error *err);

#endif
