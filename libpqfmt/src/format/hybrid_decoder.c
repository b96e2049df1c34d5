#include "format/hybrid_decoder.h"

#include "base/cpu.h"
#include "format/bit_unpack.h"

enum {
    BLOCK = 512, /* Numbers unpacked at once, on the stack. */
    /* Picking one number costs about as much as unpacking this many. */
    PICK_COST = 8
};

static pq_status next_run(pq_hybrid_decoder *decoder, pq_error *err)
{
    pq_bytes *rest = &decoder->rest;
    unsigned width = decoder->width;
    uint64_t header;
    if (!pq_varint_take(rest, &header) || header > UINT32_MAX)
        return PQ_FAIL(err, PQ_BAD_DATA, "the RLE runs end before their values do");
    decoder->position = 0;
    if (header & 1) {
        /* Some writers leave out the padding of the last group. */
        size_t size = PQ_MIN((header >> 1) * width, rest->size);
        decoder->length = width ? 8 * (uint64_t)size / width : 8 * (header >> 1);
        decoder->packed = rest->data;
        pq_bytes_skip(rest, size);
        return PQ_OK;
    }
    size_t size = (width + 7) / 8;
    if (size > rest->size) return PQ_FAIL(err, PQ_BAD_DATA, "an RLE run is cut short");
    decoder->repeated = pq_unpack_one(rest->data, 8 * (unsigned)size, 0);
    if (pq_bit_width(decoder->repeated) > width)
        return PQ_FAIL(err, PQ_BAD_DATA, "an RLE run repeats %u, which does not fit in %u bits",
                       decoder->repeated, width);
    decoder->length = header >> 1;
    decoder->packed = NULL;
    pq_bytes_skip(rest, size);
    return PQ_OK;
}

/* Consumes 1 to `wanted` numbers of one run: `*count` of them, from its number `*first` on. */
static inline pq_status take(pq_hybrid_decoder *decoder, size_t wanted, uint64_t *first,
                             size_t *count, pq_error *err)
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

pq_status pq_hybrid_read(pq_hybrid_decoder *decoder, size_t count, uint32_t *numbers, pq_error *err)
{
    uint64_t first;
    for (size_t taken; count; count -= taken, numbers += taken) {
        PQ_TRY(take(decoder, count, &first, &taken, err));
        uint32_t repeated = decoder->repeated;
        if (decoder->packed)
            pq_unpack32(decoder->packed, decoder->width, first, taken, numbers);
        else
            for (size_t i = 0; i < taken; i++) numbers[i] = repeated;
    }
    return PQ_OK;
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

    uint64_t first;
    for (size_t passed = 0, i = 0, taken; passed < span; passed += taken) {
        PQ_TRY(take(decoder, span - passed, &first, &taken, err));
        const uint8_t *packed = decoder->packed;
        unsigned width = decoder->width;
        for (; i < picks.count && picks.rows[i] < passed + taken; i++)
            numbers[i] = packed ? pq_unpack_one(packed, width, first + picks.rows[i] - passed)
                                : decoder->repeated;
    }
    return PQ_OK;
}

PQ_INLINE void narrow_body(const uint32_t *restrict wide, size_t count, uint8_t *restrict numbers)
{
    for (size_t i = 0; i < count; i++) numbers[i] = (uint8_t)wide[i];
}
PQ_VOID_KERNEL(narrow, (const uint32_t *wide, size_t count, uint8_t *numbers),
               (wide, count, numbers))

pq_status pq_hybrid_read_bytes(pq_hybrid_decoder *decoder, size_t count, uint8_t *numbers,
                               pq_error *err)
{
    uint32_t wide[BLOCK];
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t taken = PQ_MIN(count - done, (size_t)BLOCK);
        PQ_TRY(pq_hybrid_read(decoder, taken, wide, err));
        narrow(wide, taken, numbers + done);
    }
    return PQ_OK;
}

pq_status pq_hybrid_read_bits(pq_hybrid_decoder *decoder, size_t count, uint64_t *bits,
                              pq_error *err)
{
    uint64_t first;
    for (size_t done = 0, taken; done < count; done += taken) {
        PQ_TRY(take(decoder, count - done, &first, &taken, err));
        if (decoder->packed)
            pq_bits_copy(bits, done, decoder->packed, first, taken);
        else
            pq_bits_fill(bits, done, taken, decoder->repeated);
    }
    return PQ_OK;
}

bool pq_hybrid_repeats(pq_hybrid_decoder decoder, size_t count, uint32_t number)
{
    uint64_t first;
    size_t taken;
    pq_error reported_when_read;
    return take(&decoder, count, &first, &taken, &reported_when_read) == PQ_OK && taken == count &&
           !decoder.packed && decoder.repeated == number;
}
