/* Split-block Bloom filters in memory. */
#include "format/bloom.h"

#include <math.h>
#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/cpu.h"

#if PQ_X86
#include <immintrin.h>
#endif

enum { WORDS = 8, WORD_BITS = 32, PREFETCH_DISTANCE = 16 };

static const uint32_t salts[WORDS] = {0x47b6137bU, 0x44974d91U, 0x8824ad5bU, 0xa2b7289dU,
                                      0x705495c7U, 0x2df1424bU, 0x9efc4947U, 0x5c6bfb31U};

PQ_INLINE bool portable_has(const pq_bloom_block *block, uint64_t hash)
{
    uint32_t all = 1;
    for (int i = 0; i < WORDS; i++) all &= block->words[i] >> ((uint32_t)hash * salts[i] >> 27);
    return all;
}

PQ_INLINE void portable_add(pq_bloom_block *block, uint64_t hash)
{
    for (int i = 0; i < WORDS; i++) block->words[i] |= 1U << ((uint32_t)hash * salts[i] >> 27);
}

/* The block for hashes[i], after asking for one that is needed soon. */
PQ_INLINE pq_bloom_block *block_of(pq_bloom bloom, const uint64_t *hashes, size_t i, size_t count)
{
    if (i + PREFETCH_DISTANCE < count)
        __builtin_prefetch(
            &bloom.blocks[pq_bloom_block_index(hashes[i + PREFETCH_DISTANCE], bloom.block_count)]);
    return &bloom.blocks[pq_bloom_block_index(hashes[i], bloom.block_count)];
}

/* NOLINTBEGIN(bugprone-macro-parentheses): `target` is an attribute. */
#define DEFINE_LOOPS(target, level)                                                                \
    target static void level##_insert(pq_bloom bloom, const uint64_t *hashes, size_t count)        \
    {                                                                                              \
        for (size_t i = 0; i < count; i++)                                                         \
            level##_add(block_of(bloom, hashes, i, count), hashes[i]);                             \
    }                                                                                              \
    target static size_t level##_select(pq_bloom bloom, const uint64_t *hashes, size_t count,      \
                                        uint32_t *positions)                                       \
    {                                                                                              \
        size_t found = 0;                                                                          \
        for (size_t i = 0; i < count; i++) {                                                       \
            positions[found] = (uint32_t)i;                                                        \
            found += level##_has(block_of(bloom, hashes, i, count), hashes[i]);                    \
        }                                                                                          \
        return found;                                                                              \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

DEFINE_LOOPS(, portable)

#if PQ_X86
PQ_TARGET_AVX2 PQ_INLINE __m256i avx2_mask(uint64_t hash)
{
    __m256i products = _mm256_mullo_epi32(_mm256_set1_epi32((int)(uint32_t)hash),
                                          _mm256_loadu_si256((const void *)salts));
    return _mm256_sllv_epi32(_mm256_set1_epi32(1), _mm256_srli_epi32(products, 27));
}

PQ_TARGET_AVX2 PQ_INLINE bool avx2_has(const pq_bloom_block *block, uint64_t hash)
{
    return _mm256_testc_si256(_mm256_loadu_si256((const void *)block), avx2_mask(hash));
}

PQ_TARGET_AVX2 PQ_INLINE void avx2_add(pq_bloom_block *block, uint64_t hash)
{
    __m256i bits = _mm256_or_si256(_mm256_loadu_si256((const void *)block), avx2_mask(hash));
    _mm256_storeu_si256((void *)block, bits);
}

DEFINE_LOOPS(PQ_TARGET_AVX2, avx2)
#define BEST(loop) (pq_cpu_level() >= PQ_CPU_AVX2 ? avx2_##loop : portable_##loop)
#else
#define BEST(loop) portable_##loop
#endif

bool pq_bloom_block_has(const pq_bloom_block *block, uint64_t hash)
{
    return portable_has(block, hash);
}

void pq_bloom_insert(pq_bloom *bloom, const uint64_t *hashes, size_t count)
{
    BEST(insert)(*bloom, hashes, count);
}

size_t pq_bloom_select(const pq_bloom *bloom, const uint64_t *hashes, size_t count,
                       uint32_t *positions)
{
    return BEST(select)(*bloom, hashes, count, positions);
}

/* Sizing */

enum { MAX_BLOCKS = PQ_BLOOM_MAX_BYTES / PQ_BLOOM_BLOCK_BYTES, SATURATING_KEYS = 512 };

/* A block's keys follow Poisson's distribution, and each sets one bit of each word. */
static double fpp_at_load(double keys_per_block)
{
    if (keys_per_block >= SATURATING_KEYS) return 1;
    double fpp = 0;
    double chance = exp(-keys_per_block);
    double unset = 1;
    int most_keys = (int)(keys_per_block + 10 * sqrt(keys_per_block)) + 20;
    for (int keys = 1; keys <= most_keys; keys++) {
        chance *= keys_per_block / keys;
        unset *= 1 - 1.0 / WORD_BITS;
        double two_words = (1 - unset) * (1 - unset);
        fpp += chance * two_words * two_words * two_words * two_words;
    }
    return fpp;
}

double pq_bloom_expected_fpp(uint64_t distinct, size_t block_count)
{
    return fpp_at_load((double)distinct / (double)block_count);
}

size_t pq_bloom_blocks_needed(uint64_t distinct, double fpp)
{
    size_t low = 1;
    size_t high = MAX_BLOCKS;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (pq_bloom_expected_fpp(distinct, middle) <= fpp)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

size_t pq_bloom_blocks_to_write(uint64_t distinct, double fpp)
{
    /* A small filter's real rate strays far from the expected one, so it gets some slack. */
    double keys = (double)distinct + 3 * sqrt((double)distinct);
    size_t blocks = 1; /* Arrow and DuckDB read only powers of two. */
    while (blocks < MAX_BLOCKS && fpp_at_load(keys / (double)blocks) > fpp) blocks *= 2;
    return blocks;
}

PQ_INLINE pq_bloom_load measure_body(const pq_bloom *bloom)
{
    double passing = 0;
    uint64_t set = 0;
    for (size_t i = 0; i < bloom->block_count; i++) {
        uint64_t combinations = 1;
        for (int word = 0; word < WORDS; word++) {
            uint64_t bits = (uint64_t)__builtin_popcount(bloom->blocks[i].words[word]);
            combinations *= bits;
            set += bits;
        }
        passing += (double)combinations;
    }
    double blocks = (double)bloom->block_count;
    double bits = blocks * WORDS * WORD_BITS;
    double unset = fmax(bits - (double)set, 0.5);
    return (pq_bloom_load){.fpp = passing / pow(WORD_BITS, WORDS) / blocks,
                           .distinct = log(bits / unset) * WORD_BITS * blocks};
}
PQ_KERNEL(pq_bloom_load, measure, (const pq_bloom *bloom), (bloom))

pq_bloom_load pq_bloom_measure(const pq_bloom *bloom)
{
    return measure(bloom);
}

/* Hashing */

uint64_t pq_bloom_hash(pq_bytes plain)
{
    return XXH64(plain.data ? plain.data : (const uint8_t *)"", plain.data ? plain.size : 0, 0);
}

/* Flattened, so that the usual widths shrink to a few multiplications. */
__attribute__((flatten)) void pq_bloom_hash_fixed(const uint8_t *plain, size_t width, size_t count,
                                                  uint64_t *hashes)
{
    if (width == 4)
        for (size_t i = 0; i < count; i++) hashes[i] = XXH64(plain + 4 * i, 4, 0);
    else if (width == 8)
        for (size_t i = 0; i < count; i++) hashes[i] = XXH64(plain + 8 * i, 8, 0);
    else
        for (size_t i = 0; i < count; i++) hashes[i] = XXH64(plain + width * i, width, 0);
}

void pq_bloom_hash_strings(const pq_string *strings, size_t count, uint64_t *hashes)
{
    for (size_t i = 0; i < count; i++) hashes[i] = pq_bloom_hash(pq_string_bytes(&strings[i]));
}

void pq_bloom_hash_zeros(const pq_leaf *leaf, uint64_t hashes[2])
{
    uint8_t zeros[PQ_PADDING] = {0};
    size_t width = PQ_MIN(leaf->width, sizeof(double));
    zeros[2 * width - 1] = 0x80;
    pq_bloom_hash_fixed(zeros, width, 2, hashes);
}

void pq_bloom_insert_zeros(pq_bloom *bloom, const pq_leaf *leaf)
{
    uint64_t hashes[2];
    pq_bloom_hash_zeros(leaf, hashes);
    pq_bloom_insert(bloom, hashes, 2);
}
