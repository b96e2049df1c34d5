#include "format/hybrid_decoder.h"

#include "base/cpu.h"
#include "format/bit_unpack.h"
#include "vector/mask.h"

/* Picking one number costs about as much as unpacking this many. */
enum { PICK_COST = 12 };

enum { SHORT_RUN = 16 };

PQ_INLINE pq_status next_run(pq_hybrid_decoder *decoder, pq_error *err)
{
    pq_bytes *rest = &decoder->rest;
    unsigned width = decoder->width;
    uint64_t header = rest->size ? rest->data[0] : 0x80;
    if (header < 0x80)
        pq_bytes_skip(rest, 1);
    else if (!pq_varint_take(rest, &header) || header > UINT32_MAX)
        return PQ_FAIL(err, PQ_BAD_DATA, "the RLE runs end before their values do");
    decoder->position = 0;
    if (header & 1) {
        /* Some writers leave out the padding of the last group. */
        size_t whole = (header >> 1) * width, size = PQ_MIN(whole, rest->size);
        decoder->length = size == whole ? 8 * (header >> 1) : 8 * (uint64_t)size / width;
        decoder->packed = rest->data;
        pq_bytes_skip(rest, size);
        return PQ_OK;
    }
    size_t size = (width + 7) / 8;
    if (size > rest->size) return PQ_FAIL(err, PQ_BAD_DATA, "an RLE run is cut short");
    decoder->repeated = pq_unpack_one(rest->data, 8 * (unsigned)size, 0);
    if ((uint64_t)decoder->repeated >> width)
        return PQ_FAIL(err, PQ_BAD_DATA, "an RLE run repeats %u, which does not fit in %u bits",
                       decoder->repeated, width);
    decoder->length = header >> 1;
    decoder->packed = NULL;
    pq_bytes_skip(rest, size);
    return PQ_OK;
}

/* Consumes 1 to `wanted` numbers of one run: `*count` of them, from its number `*first` on. */
PQ_INLINE pq_status take(pq_hybrid_decoder *decoder, size_t wanted, uint64_t *first, size_t *count,
                         pq_error *err)
{
    while (decoder->position == decoder->length) PQ_TRY(next_run(decoder, err));
    *first = decoder->position;
    *count = PQ_MIN(wanted, decoder->length - decoder->position);
    decoder->position += *count;
    return PQ_OK;
}

pq_status pq_hybrid_skip(pq_hybrid_decoder *decoder, size_t count, pq_error *err)
{
    uint64_t first;
    for (size_t taken; count; count -= taken) PQ_TRY(take(decoder, count, &first, &taken, err));
    return PQ_OK;
}

/* Some writers make runs of just a few numbers. To save a loop of unpredictable length, such a run
 * is written as SHORT_RUN of them, and the next run overwrites the excess. */
PQ_INLINE pq_status read_numbers_body(pq_hybrid_decoder *decoder, size_t count, uint32_t *numbers,
                                      pq_error *err)
{
    pq_hybrid_decoder own = *decoder; /* Stores could alias the caller's. */
    uint64_t first;
    for (size_t taken; count; count -= taken, numbers += taken) {
        PQ_TRY(take(&own, count, &first, &taken, err));
        if (own.packed)
            pq_unpack32(own.packed, own.width, first, taken, numbers);
        else if (taken <= SHORT_RUN && count >= SHORT_RUN)
            for (size_t i = 0; i < SHORT_RUN; i++) numbers[i] = own.repeated;
        else
            for (size_t i = 0; i < taken; i++) numbers[i] = own.repeated;
    }
    *decoder = own;
    return PQ_OK;
}
PQ_KERNEL(pq_status, read_numbers,
          (pq_hybrid_decoder * decoder, size_t count, uint32_t *numbers, pq_error *err),
          (decoder, count, numbers, err))

pq_status pq_hybrid_read(pq_hybrid_decoder *decoder, size_t count, uint32_t *numbers, pq_error *err)
{
    return read_numbers(decoder, count, numbers, err);
}

static pq_status pick_densely(pq_hybrid_decoder *decoder, pq_selection picks, size_t span,
                              uint32_t *numbers, pq_error *err)
{
    uint32_t all[PQ_BATCH_ROWS];
    PQ_TRY(pq_hybrid_read(decoder, span, all, err));
    pq_gather(sizeof *all, all, picks.rows, picks.count, numbers);
    return PQ_OK;
}

pq_status pq_hybrid_pick(pq_hybrid_decoder *decoder, pq_selection picks, uint32_t *numbers,
                         pq_error *err)
{
    if (!picks.rows || !picks.count) return pq_hybrid_read(decoder, picks.count, numbers, err);
    size_t span = (size_t)picks.rows[picks.count - 1] + 1;
    if (span <= PQ_MIN(picks.count * PICK_COST, (size_t)PQ_BATCH_ROWS))
        return pick_densely(decoder, picks, span, numbers, err);

    pq_hybrid_decoder own = *decoder;
    uint64_t first = 0;
    for (size_t i = 0, start = 0, taken = 0; i < picks.count; i++) {
        size_t row = picks.rows[i];
        while (row >= start + taken) {
            start += taken;
            PQ_TRY(take(&own, span - start, &first, &taken, err));
        }
        numbers[i] =
            own.packed ? pq_unpack_one(own.packed, own.width, first + row - start) : own.repeated;
    }
    *decoder = own;
    return PQ_OK;
}

/* Moves eight packed numbers into a byte each, by halving: fours, then twos, then ones. */
typedef struct {
    uint64_t fours, twos, ones;
} byte_masks;

static inline uint64_t spread_eight(uint64_t bits, unsigned width, byte_masks masks)
{
    bits = (bits & masks.fours) | (bits >> 4 * width & masks.fours) << 32;
    bits = (bits & masks.twos) | (bits >> 2 * width & masks.twos) << 16;
    return (bits & masks.ones) | (bits >> width & masks.ones) << 8;
}

/* Levels come in short runs, so each is written in whole words, and the next overwrites any excess.
 */
PQ_INLINE pq_status read_bytes_body(pq_hybrid_decoder *decoder, size_t count, uint8_t *numbers,
                                    pq_error *err)
{
    pq_hybrid_decoder own = *decoder; /* Stores of bytes could alias the caller's. */
    unsigned width = own.width;
    byte_masks masks = {((uint64_t)1 << 4 * width) - 1,
                        (((uint64_t)1 << 2 * width) - 1) * UINT64_C(0x0000000100000001),
                        (((uint64_t)1 << width) - 1) * UINT64_C(0x0001000100010001)};
    uint64_t first;
    for (size_t taken; count; count -= taken, numbers += taken) {
        PQ_TRY(take(&own, count, &first, &taken, err));
        size_t whole = PQ_MIN(taken + 7, count) / 8 * 8, i = 0;
        if (own.packed) {
            const uint8_t *from = own.packed + first * width / 8;
            for (; i < whole; i += 8, from += width)
                pq_store64(numbers + i,
                           spread_eight(pq_load64(from) >> first * width % 8, width, masks));
            for (; i < taken; i++)
                numbers[i] = (uint8_t)pq_unpack_one(own.packed, width, first + i);
        } else if (taken <= 32 && count >= 32) {
            memset(numbers, (int)own.repeated, 32);
        } else {
            memset(numbers, (int)own.repeated, taken);
        }
    }
    *decoder = own;
    return PQ_OK;
}
PQ_KERNEL(pq_status, read_bytes,
          (pq_hybrid_decoder * decoder, size_t count, uint8_t *numbers, pq_error *err),
          (decoder, count, numbers, err))

pq_status pq_hybrid_read_bytes(pq_hybrid_decoder *decoder, size_t count, uint8_t *numbers,
                               pq_error *err)
{
    if (decoder->width != 1) return read_bytes(decoder, count, numbers, err);
    /* Most runs fit one word of bits, whereas their bytes take a loop of unpredictable length. */
    uint64_t bits[PQ_BATCH_ROWS / 64];
    for (size_t done = 0; done < count; done += PQ_BATCH_ROWS) {
        size_t taken = PQ_MIN(count - done, (size_t)PQ_BATCH_ROWS);
        PQ_TRY(pq_hybrid_read_bits(decoder, taken, bits, err));
        pq_mask_from_bits(bits, taken, numbers + done);
    }
    return PQ_OK;
}

typedef struct {
    uint64_t *bits, word; /* The word that is being filled. */
    size_t done;
} bit_writer;

/* `count` is below 64. */
PQ_INLINE void put_bits(bit_writer *to, uint64_t part, size_t count)
{
    size_t used = to->done % 64;
    part &= ((uint64_t)1 << count) - 1;
    to->bits[to->done / 64] = to->word |= part << used;
    uint64_t is_full = 0 - (uint64_t)((used + count) / 64);
    to->word = (to->word & ~is_full) | (part >> 1 >> (63 - used));
    to->done += count;
}

/* Scattered NULLs or flags make runs of a few bytes, whose kinds no processor predicts. This takes
 * such runs without branching on that, and leaves any other, or a faulty one, to next_run. */
PQ_INLINE void take_short_runs(pq_bytes *rest, size_t count, bit_writer *to)
{
    const uint8_t *at = rest->data, *end = at + rest->size;
    while (end - at > 8 && count - to->done >= 64) {
        uint64_t header = *at, body = pq_load64(at + 1), is_packed = 0 - (header & 1);
        uint64_t length = header >> 1 << (is_packed & 3);
        if ((length | (~is_packed & body & 0xFE) << 6) >= 64) break;
        put_bits(to, (body & is_packed) | ((0 - (body & 1)) & ~is_packed), length);
        at += 2 + (((header >> 1) - 1) & is_packed);
    }
    *rest = (pq_bytes){at, (size_t)(end - at)};
}

PQ_INLINE pq_status read_bits_body(pq_hybrid_decoder *decoder, size_t count, uint64_t *bits,
                                   pq_error *err)
{
    pq_hybrid_decoder own = *decoder;
    bit_writer to = {.bits = bits};
    uint64_t first;
    for (size_t taken; to.done < count;) {
        if (own.position == own.length && own.rest.size) take_short_runs(&own.rest, count, &to);
        PQ_TRY(take(&own, count - to.done, &first, &taken, err));
        for (size_t step; taken; taken -= step, first += step) {
            step = PQ_MIN(taken, (size_t)56); /* One load holds this many from any bit. */
            put_bits(&to,
                     own.packed ? pq_load64(own.packed + first / 8) >> first % 8
                                : 0 - (uint64_t)own.repeated,
                     step);
        }
    }
    if (count % 64) bits[count / 64] = to.word;
    *decoder = own;
    return PQ_OK;
}
PQ_KERNEL(pq_status, read_bits,
          (pq_hybrid_decoder * decoder, size_t count, uint64_t *bits, pq_error *err),
          (decoder, count, bits, err))

pq_status pq_hybrid_read_bits(pq_hybrid_decoder *decoder, size_t count, uint64_t *bits,
                              pq_error *err)
{
    return read_bits(decoder, count, bits, err);
}

bool pq_hybrid_repeats(pq_hybrid_decoder decoder, size_t count, uint32_t number)
{
    uint64_t first;
    size_t taken;
    pq_error reported_when_read;
    return take(&decoder, count, &first, &taken, &reported_when_read) == PQ_OK && taken == count &&
           !decoder.packed && decoder.repeated == number;
}
