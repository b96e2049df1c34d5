#include "format/value_decoder.h"

#include "base/cpu.h"
#include "format/physical.h"

enum { SKIPPED_AT_ONCE = 512 };

pq_value_decoder pq_value_decoder_of(pq_context *context)
{
    return (pq_value_decoder){.strings = {.previous = {.context = context}}};
}

void pq_value_decoder_free(pq_value_decoder *decoder)
{
    pq_buffer_free(&decoder->strings.previous);
}

static pq_status cut_short(pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "the page has fewer values than its header and levels say");
}

static pq_status start_rle_booleans(pq_value_decoder *decoder, pq_bytes bytes, pq_error *err)
{
    if (bytes.size < 4 || pq_load32(bytes.data) > bytes.size - 4) return cut_short(err);
    decoder->booleans =
        (pq_hybrid_decoder){.rest = {bytes.data + 4, pq_load32(bytes.data)}, .width = 1};
    return PQ_OK;
}

static bool suits(pq_encoding encoding, pq_physical physical)
{
    switch (encoding) {
    case PQ_ENCODING_PLAIN: return true;
    case PQ_ENCODING_RLE: return physical == PQ_PHYSICAL_BOOLEAN;
    case PQ_ENCODING_DELTA_BINARY_PACKED:
        return physical == PQ_PHYSICAL_INT32 || physical == PQ_PHYSICAL_INT64;
    case PQ_ENCODING_DELTA_LENGTH_BYTE_ARRAY: return physical == PQ_PHYSICAL_BYTE_ARRAY;
    case PQ_ENCODING_DELTA_BYTE_ARRAY: return physical >= PQ_PHYSICAL_BYTE_ARRAY;
    case PQ_ENCODING_BYTE_STREAM_SPLIT:
        return physical != PQ_PHYSICAL_BOOLEAN && physical != PQ_PHYSICAL_BYTE_ARRAY;
    default: return false;
    }
}

pq_status pq_value_decoder_start(pq_value_decoder *decoder, const pq_leaf *leaf, int32_t encoding,
                                 pq_bytes bytes, pq_error *err)
{
    if (encoding < 0 || encoding > PQ_ENCODING_BYTE_STREAM_SPLIT)
        return PQ_FAIL(err, PQ_UNSUPPORTED, "encoding %d (%s) is not supported", encoding,
                       pq_encoding_name(encoding));
    if (!suits((pq_encoding)encoding, leaf->physical))
        return PQ_FAIL(err, PQ_BAD_DATA, "%s values cannot be in the %s encoding",
                       pq_physical_name(leaf->physical), pq_encoding_name(encoding));
    decoder->leaf = leaf;
    decoder->encoding = (pq_encoding)encoding;
    decoder->fixed = NULL;

    if (encoding == PQ_ENCODING_RLE) return start_rle_booleans(decoder, bytes, err);
    if (encoding == PQ_ENCODING_DELTA_BINARY_PACKED)
        return pq_delta_start(&decoder->integers, bytes, err);
    if (encoding == PQ_ENCODING_DELTA_BYTE_ARRAY || leaf->physical == PQ_PHYSICAL_BYTE_ARRAY)
        return pq_string_decoder_start(&decoder->strings, decoder->encoding, bytes, err);
    if (leaf->physical == PQ_PHYSICAL_BOOLEAN) {
        decoder->booleans = pq_hybrid_of_bits(bytes);
        return PQ_OK;
    }
    if (encoding == PQ_ENCODING_BYTE_STREAM_SPLIT && leaf->width && bytes.size % leaf->width)
        return PQ_FAIL(err, PQ_BAD_DATA, "%zu bytes do not split into %zu streams", bytes.size,
                       leaf->width);
    decoder->fixed = bytes.data;
    decoder->position = 0;
    decoder->count = leaf->width ? bytes.size / leaf->width : SIZE_MAX;
    return PQ_OK;
}

/* Values are first decoded as items: a byte for a boolean, a view for a byte array, or else the
 * PLAIN bytes. Most leaves' storage is just that. */
static size_t item_size(const pq_leaf *leaf)
{
    if (leaf->physical == PQ_PHYSICAL_BYTE_ARRAY) return sizeof(pq_string);
    return leaf->physical == PQ_PHYSICAL_BOOLEAN ? 1 : leaf->width;
}

static void gather_items(size_t size, const uint8_t *from, pq_selection picks, uint8_t *items)
{
    if (!picks.rows)
        memcpy(items, from, picks.count * size);
    else if (size == 1 || size == 4 || size == 8 || size == 16)
        pq_gather(size, from, picks.rows, picks.count, items);
    else
        for (size_t i = 0; i < picks.count; i++)
            memcpy(items + i * size, from + picks.rows[i] * size, size);
}

PQ_INLINE void interleave(size_t width, const uint8_t *restrict streams, size_t stride,
                          size_t count, uint8_t *restrict items)
{
    for (size_t i = 0; i < count; i++)
        for (size_t byte = 0; byte < width; byte++)
            items[i * width + byte] = streams[byte * stride + i];
}

PQ_INLINE void join_streams_body(size_t width, const uint8_t *streams, size_t stride,
                                 pq_selection picks, uint8_t *items)
{
    if (picks.rows)
        for (size_t i = 0; i < picks.count; i++)
            interleave(width, streams + picks.rows[i], stride, 1, items + i * width);
    else if (width == 4)
        interleave(4, streams, stride, picks.count, items);
    else if (width == 8)
        interleave(8, streams, stride, picks.count, items);
    else
        interleave(width, streams, stride, picks.count, items);
}
PQ_VOID_KERNEL(join_streams,
               (size_t width, const uint8_t *streams, size_t stride, pq_selection picks,
                uint8_t *items),
               (width, streams, stride, picks, items))

static pq_status read_fixed_strings(pq_value_decoder *decoder, size_t count, pq_arena *arena,
                                    uint8_t *items, pq_error *err)
{
    size_t width = decoder->leaf->width;
    pq_string *strings;
    PQ_ARENA_ARRAY(strings, arena, count, err);
    PQ_TRY(pq_string_decoder_read(&decoder->strings, count, arena, strings, err));
    for (size_t i = 0; i < count; i++) {
        if (strings[i].size != width)
            return PQ_FAIL(err, PQ_BAD_DATA, "a value has %u bytes, but the schema says %zu",
                           strings[i].size, width);
        memcpy(items + i * width, pq_string_bytes(&strings[i]).data, width);
    }
    return PQ_OK;
}

/* For the encodings that can only be read in order. */
static pq_status read_in_order(pq_value_decoder *decoder, size_t count, pq_arena *arena,
                               void *items, pq_error *err)
{
    switch (decoder->leaf->physical) {
    case PQ_PHYSICAL_BOOLEAN: return pq_hybrid_read_bytes(&decoder->booleans, count, items, err);
    case PQ_PHYSICAL_BYTE_ARRAY:
        return pq_string_decoder_read(&decoder->strings, count, arena, items, err);
    case PQ_PHYSICAL_FIXED: return read_fixed_strings(decoder, count, arena, items, err);
    default: return pq_delta_read(&decoder->integers, count, decoder->leaf->width, items, err);
    }
}

static pq_status pass_fixed(pq_value_decoder *decoder, size_t count, pq_error *err)
{
    if (count > decoder->count - decoder->position) return cut_short(err);
    decoder->position += count;
    return PQ_OK;
}

static pq_status read_all(pq_value_decoder *decoder, size_t count, pq_arena *arena, uint8_t **items,
                          pq_error *err)
{
    *items = pq_arena_alloc(arena, count, item_size(decoder->leaf), err);
    return *items ? read_in_order(decoder, count, arena, *items, err) : PQ_NO_MEMORY;
}

pq_status pq_value_decoder_skip(pq_value_decoder *decoder, size_t count, pq_arena *scratch,
                                pq_error *err)
{
    if (decoder->fixed) return pass_fixed(decoder, count, err);
    pq_arena_mark mark = pq_arena_save(scratch);
    pq_status status = PQ_OK;
    for (size_t done = 0; done < count && status == PQ_OK; done += SKIPPED_AT_ONCE) {
        uint8_t *items;
        status =
            read_all(decoder, PQ_MIN(count - done, (size_t)SKIPPED_AT_ONCE), scratch, &items, err);
        pq_arena_restore(scratch, mark);
    }
    return status;
}

const void *pq_value_decoder_borrow(pq_value_decoder *decoder, size_t count)
{
    const pq_leaf *leaf = decoder->leaf;
    if (!decoder->fixed || decoder->encoding != PQ_ENCODING_PLAIN ||
        !pq_physical_is_storage(leaf) || (uintptr_t)decoder->fixed % leaf->width ||
        count > decoder->count - decoder->position)
        return NULL;
    decoder->position += count;
    return decoder->fixed + (decoder->position - count) * leaf->width;
}

static pq_status pick_items(pq_value_decoder *decoder, pq_selection picks, pq_arena *arena,
                            uint8_t *items, pq_error *err)
{
    size_t size = item_size(decoder->leaf), span = pq_selection_row(picks, picks.count - 1) + 1;
    if (decoder->fixed) {
        size_t first = decoder->position;
        PQ_TRY(pass_fixed(decoder, span, err));
        if (decoder->encoding == PQ_ENCODING_PLAIN)
            gather_items(size, decoder->fixed + first * size, picks, items);
        else
            join_streams(size, decoder->fixed + first, decoder->count, picks, items);
        return PQ_OK;
    }
    if (!picks.rows) return read_in_order(decoder, span, arena, items, err);
    uint8_t *all;
    PQ_TRY(read_all(decoder, span, arena, &all, err));
    gather_items(size, all, picks, items);
    return PQ_OK;
}

pq_status pq_value_decoder_pick(pq_value_decoder *decoder, pq_selection picks, pq_arena *arena,
                                void *values, pq_error *err)
{
    const pq_leaf *leaf = decoder->leaf;
    bool is_strings = leaf->physical == PQ_PHYSICAL_BYTE_ARRAY;
    if (is_strings ? !pq_physical_strings_need_converting(leaf)
                   : leaf->physical == PQ_PHYSICAL_BOOLEAN || pq_physical_is_storage(leaf))
        return pick_items(decoder, picks, arena, values, err);

    void *items = pq_arena_alloc(arena, picks.count, item_size(leaf), err);
    if (!items) return PQ_NO_MEMORY;
    PQ_TRY(pick_items(decoder, picks, arena, items, err));
    if (is_strings)
        return pq_physical_strings_to_storage(leaf, items, picks.count, arena, values, err);
    return pq_physical_to_storage(leaf, items, picks.count, values, err);
}
