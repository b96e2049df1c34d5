#include "format/delta_decoder.h"

#include <inttypes.h>

#include "base/memory.h"

static pq_status cut_short(pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "the delta-encoded numbers are cut short");
}

pq_status pq_delta_start(pq_delta_decoder *decoder, pq_bytes bytes, pq_error *err)
{
    uint64_t block_length, miniblocks, count, first;
    if (!pq_varint_take(&bytes, &block_length) || !pq_varint_take(&bytes, &miniblocks) ||
        !pq_varint_take(&bytes, &count) || !pq_varint_take(&bytes, &first))
        return cut_short(err);
    if (!block_length || block_length > INT32_MAX || !miniblocks || miniblocks > block_length ||
        block_length % (8 * miniblocks))
        return PQ_FAIL(err, PQ_BAD_DATA,
                       "a delta block of %" PRIu64 " numbers cannot have %" PRIu64 " miniblocks",
                       block_length, miniblocks);
    *decoder = (pq_delta_decoder){.rest = bytes,
                                  .miniblock_length = block_length / miniblocks,
                                  .miniblocks_in_block = miniblocks,
                                  .left = count,
                                  .sum = {.total = (uint64_t)pq_zigzag_decode(first)},
                                  .at_start = true,
                                  .position = block_length / miniblocks};
    return PQ_OK;
}

static pq_status next_miniblock(pq_delta_decoder *decoder, pq_error *err)
{
    pq_bytes *rest = &decoder->rest;
    if (!decoder->widths.size) {
        uint64_t min_delta;
        if (!pq_varint_take(rest, &min_delta) || rest->size < decoder->miniblocks_in_block)
            return cut_short(err);
        decoder->sum.step = (uint64_t)pq_zigzag_decode(min_delta);
        decoder->widths = (pq_bytes){rest->data, decoder->miniblocks_in_block};
        pq_bytes_skip(rest, decoder->widths.size);
    }
    unsigned width = decoder->widths.data[0];
    pq_bytes_skip(&decoder->widths, 1);
    if (width > 64) return PQ_FAIL(err, PQ_BAD_DATA, "deltas cannot be %u bits wide", width);
    /* Some writers leave out the padding of the last miniblock. */
    if (PQ_MIN(decoder->left, decoder->miniblock_length) * width > 8 * (uint64_t)rest->size)
        return cut_short(err);
    decoder->packed = rest->data;
    decoder->width = width;
    decoder->position = 0;
    pq_bytes_skip(rest, PQ_MIN(decoder->miniblock_length / 8 * width, rest->size));
    return PQ_OK;
}

pq_status pq_delta_read(pq_delta_decoder *decoder, size_t count, size_t size, void *numbers,
                        pq_error *err)
{
    if (count > decoder->left) return cut_short(err);
    size_t done = 0;
    decoder->sum.size = size;
    if (count && decoder->at_start) {
        memcpy(numbers, &decoder->sum.total, size);
        done++;
        decoder->at_start = false;
        decoder->left--;
    }
    while (done < count) {
        if (decoder->position == decoder->miniblock_length) PQ_TRY(next_miniblock(decoder, err));
        size_t taken = PQ_MIN(count - done, decoder->miniblock_length - decoder->position);
        pq_unpack_sums(decoder->packed, decoder->width, decoder->position, taken, &decoder->sum,
                       (uint8_t *)numbers + size * done);
        decoder->position += taken;
        decoder->left -= taken;
        done += taken;
    }
    return PQ_OK;
}

pq_status pq_delta_find_end(pq_delta_decoder decoder, pq_bytes *after, pq_error *err)
{
    if (decoder.left) decoder.left--; /* The first number is in the header. */
    for (; decoder.left; decoder.left -= PQ_MIN(decoder.left, decoder.miniblock_length))
        PQ_TRY(next_miniblock(&decoder, err));
    *after = decoder.rest;
    return PQ_OK;
}
