/* Split-block Bloom filters: in memory, over any 64-bit hash, and in files, over XXH64. */
#ifndef PQ_FORMAT_BLOOM_H
#define PQ_FORMAT_BLOOM_H

#include "base/read_ahead.h"
#include "format/file.h"
#include "vector/value.h"

enum { PQ_BLOOM_BLOCK_BYTES = 32, PQ_BLOOM_MAX_BYTES = 128 << 20 };

typedef struct {
    uint32_t words[8];
} pq_bloom_block;

/* Borrowed blocks, at least one, which start as zeros. Align them to 32 for speed. */
typedef struct {
    pq_bloom_block *blocks;
    size_t block_count;
} pq_bloom;

static inline size_t pq_bloom_block_index(uint64_t hash, size_t block_count)
{
    return (size_t)(((hash >> 32) * block_count) >> 32);
}

bool pq_bloom_block_has(const pq_bloom_block *block, uint64_t hash);

static inline bool pq_bloom_has(const pq_bloom *bloom, uint64_t hash)
{
    return pq_bloom_block_has(&bloom->blocks[pq_bloom_block_index(hash, bloom->block_count)], hash);
}

void pq_bloom_insert(pq_bloom *bloom, const uint64_t *hashes, size_t count);

/* Writes the positions of the hashes that may be present, ascending, and returns how many.
 * `positions` has room for `count`. */
size_t pq_bloom_select(const pq_bloom *bloom, const uint64_t *hashes, size_t count,
                       uint32_t *positions);

/* The expected false-positive rate with `distinct` keys. Keys fall unevenly among blocks, so this
 * is higher than the classic formula gives. */
double pq_bloom_expected_fpp(uint64_t distinct, size_t block_count);

/* The fewest blocks that meet `fpp`, up to PQ_BLOOM_MAX_BYTES. For filters in memory. */
size_t pq_bloom_blocks_needed(uint64_t distinct, double fpp);

/* The same, rounded up to a size that other readers accept. For filters in files. */
size_t pq_bloom_blocks_to_write(uint64_t distinct, double fpp);

/* What a filter's set bits imply. */
typedef struct {
    double fpp;      /* The chance that an absent key passes. */
    double distinct; /* An estimate of the keys inserted. */
} pq_bloom_load;
pq_bloom_load pq_bloom_measure(const pq_bloom *bloom);

/* The format's hash of a single value's plain bytes. */
uint64_t pq_bloom_hash(pq_bytes plain);

/* Hashes `count` PLAIN values of `width` bytes, or strings. */
void pq_bloom_hash_fixed(const uint8_t *plain, size_t width, size_t count, uint64_t *hashes);
void pq_bloom_hash_strings(const pq_string *strings, size_t count, uint64_t *hashes);

/* The hashes of 0.0 and -0.0 in a floating-point leaf. */
void pq_bloom_hash_zeros(const pq_leaf *leaf, uint64_t hashes[2]);

/* Call on a floating-point leaf's finished filter if either zero was inserted: DuckDB and Spark
 * probe for only one of them. */
void pq_bloom_insert_zeros(pq_bloom *bloom, const pq_leaf *leaf);

/* Where a chunk's filter is. */
typedef struct {
    uint64_t offset;    /* Of the first block. */
    size_t block_count; /* 0 if there is no filter, or it is damaged or of an unknown kind. */
} pq_bloom_location;

static inline uint64_t pq_bloom_end(pq_bloom_location location)
{
    return location.offset + location.block_count * PQ_BLOOM_BLOCK_BYTES;
}

/* Reads the filter's header. Here and below, only I/O and memory fail. */
pq_status pq_bloom_locate(const pq_chunk *chunk, pq_bloom_location *location, pq_error *err);

/* Reads a located filter whole. */
pq_status pq_bloom_read(const pq_chunk *chunk, pq_bloom_location location, pq_arena *arena,
                        pq_bloom *bloom, pq_error *err);

/* Reads the one block that a hash picks. */
pq_status pq_bloom_read_block(const pq_chunk *chunk, pq_bloom_location location, uint64_t hash,
                              pq_bloom_block *block, pq_error *err);

/* The hashes under which a value may have been inserted. False if they cannot be listed. */
bool pq_bloom_list_hashes(const pq_leaf *leaf, const pq_value *value, uint64_t hashes[2],
                          size_t *count);

/* Whether the footer points to a filter of a type that can be probed. Reads nothing. */
bool pq_bloom_is_usable(const pq_chunk *chunk);

/* Sets `maybe` unless the chunk's filter proves all of the values absent. They are not NULL, and
 * are in the leaf's scale and unit. Reads just their blocks, or the whole filter if that is
 * cheaper, and stops at the first hit. `scratch` is left as it was. */
pq_status pq_bloom_probe(const pq_chunk *chunk, const pq_value *values, size_t count,
                         pq_arena *scratch, bool *maybe, pq_error *err);

/* Notes the bytes that the same probe is likely to read. Reads nothing. */
pq_status pq_bloom_foresee(const pq_chunk *chunk, const pq_value *values, size_t count,
                           pq_read_ahead *ahead, pq_error *err);

#endif
