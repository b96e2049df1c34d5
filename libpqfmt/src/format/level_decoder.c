#include "format/level_decoder.h"

#include "base/cpu.h"
#include "vector/mask.h"

enum { BLOCK = 1024 };

pq_status pq_levels_start_v2(pq_level_decoder *levels, int max, size_t size, size_t count,
                             pq_bytes *body, pq_error *err)
{
    if (size > body->size)
        return PQ_FAIL(err, PQ_BAD_DATA, "%zu bytes of levels do not fit in the %zu that are left",
                       size, body->size);
    pq_hybrid_decoder runs = {.rest = {body->data, size}, .width = pq_bit_width((uint64_t)max)};
    *levels = (pq_level_decoder){.max = (uint8_t)max,
                                 .all_max = !max || pq_hybrid_repeats(runs, count, (uint32_t)max),
                                 .runs = runs};
    pq_bytes_skip(body, size);
    return PQ_OK;
}

pq_status pq_levels_start_v1(pq_level_decoder *levels, int max, int32_t encoding, size_t count,
                             pq_bytes *body, pq_error *err)
{
    if (!max) return pq_levels_start_v2(levels, max, 0, count, body, err);
    if (encoding == PQ_ENCODING_BIT_PACKED) {
        size_t size = (count * pq_bit_width((uint64_t)max) + 7) / 8;
        PQ_TRY(pq_levels_start_v2(levels, max, size, count, body, err));
        levels->is_legacy = true;
        levels->all_max = false;
        return PQ_OK;
    }
    if (encoding != PQ_ENCODING_RLE)
        return PQ_FAIL(err, PQ_UNSUPPORTED, "levels in encoding %d (%s) are not supported",
                       encoding, pq_encoding_name(encoding));
    if (body->size < 4) return PQ_FAIL(err, PQ_BAD_DATA, "the page ends before its levels");
    size_t size = pq_load32(body->data);
    pq_bytes_skip(body, 4);
    return pq_levels_start_v2(levels, max, size, count, body, err);
}

static void read_legacy(pq_hybrid_decoder *run, size_t count, uint8_t *read)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bit = run->position++ * run->width;
        uint32_t window = __builtin_bswap32(pq_load32(run->rest.data + bit / 8)) << (bit % 8);
        read[i] = (uint8_t)(window >> (32 - run->width));
    }
}

pq_status pq_levels_read(pq_level_decoder *levels, size_t count, uint8_t *read, pq_error *err)
{
    if (levels->all_max) {
        memset(read, levels->max, count);
        return PQ_OK;
    }
    if (levels->is_legacy)
        read_legacy(&levels->runs, count, read);
    else
        PQ_TRY(pq_hybrid_read_bytes(&levels->runs, count, read, err));
    uint8_t greatest = 0;
    for (size_t i = 0; i < count; i++) greatest = PQ_MAX(greatest, read[i]);
    if (greatest <= levels->max) return PQ_OK;
    return PQ_FAIL(err, PQ_BAD_DATA, "a level is %d, but the schema allows at most %d", greatest,
                   levels->max);
}

static pq_status read_bits_by_comparing(pq_level_decoder *levels, size_t count, uint64_t *bits,
                                        pq_error *err)
{
    uint8_t block[BLOCK], max = levels->max;
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t taken = PQ_MIN(count - done, (size_t)BLOCK);
        PQ_TRY(pq_levels_read(levels, taken, block, err));
        for (size_t i = 0; i < taken; i++) block[i] = block[i] == max;
        pq_mask_to_bits(block, taken, bits + done / 64);
    }
    return PQ_OK;
}

pq_status pq_levels_read_bits(pq_level_decoder *levels, size_t count, uint64_t *bits,
                              size_t *set_count, pq_error *err)
{
    if (levels->max == 1 && !levels->is_legacy)
        PQ_TRY(pq_hybrid_read_bits(&levels->runs, count, bits, err));
    else
        PQ_TRY(read_bits_by_comparing(levels, count, bits, err));
    *set_count = pq_bits_count(bits, 0, count);
    return PQ_OK;
}

/* Counting a stretch in one byte keeps the vector lanes narrow. */
PQ_INLINE size_t count_level_body(const uint8_t *levels, size_t count, uint8_t level)
{
    enum { STRETCH = 192 };
    size_t found = 0, done = 0;
    for (; done + STRETCH <= count; done += STRETCH) {
        uint8_t some = 0;
        for (size_t i = 0; i < STRETCH; i++) some += levels[done + i] == level;
        found += some;
    }
    for (; done < count; done++) found += levels[done] == level;
    return found;
}
PQ_KERNEL(size_t, count_level, (const uint8_t *levels, size_t count, uint8_t level),
          (levels, count, level))

size_t pq_count_level(const uint8_t *levels, size_t count, int level)
{
    return count_level(levels, count, (uint8_t)level);
}
