#include "format/string_decoder.h"

enum {
    BLOCK = 256,    /* Sizes decoded at once, on the stack. */
    SHORT_COPY = 32 /* Copying this many bytes is quicker than copying fewer exactly. */
};

static pq_status cut_short(pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "a byte array runs past the end of the page");
}

/* Columns mostly hold strings of one kind, so the branch is predicted and saves the masking. */
static inline pq_string view_of(const uint8_t *data, uint32_t size)
{
    if (size <= PQ_STRING_INLINE) return pq_string_of_padded(data, size);
    return (pq_string){.words = {size | (uint64_t)pq_load32(data) << 32, (uintptr_t)data}};
}

static pq_status start_sizes(pq_delta_decoder *sizes, pq_bytes *bytes, pq_error *err)
{
    PQ_TRY(pq_delta_start(sizes, *bytes, err));
    return pq_delta_find_end(*sizes, bytes, err);
}

pq_status pq_string_decoder_start(pq_string_decoder *decoder, pq_encoding encoding, pq_bytes bytes,
                                  pq_error *err)
{
    decoder->previous.size = 0;
    if (encoding == PQ_ENCODING_DELTA_BYTE_ARRAY)
        PQ_TRY(start_sizes(&decoder->shared_sizes, &bytes, err));
    if (encoding != PQ_ENCODING_PLAIN) PQ_TRY(start_sizes(&decoder->sizes, &bytes, err));
    decoder->encoding = encoding;
    decoder->rest = bytes;
    return PQ_OK;
}

static pq_status read_plain(pq_bytes *rest, size_t count, pq_string *strings, pq_error *err)
{
    const uint8_t *at = rest->data, *end = at + rest->size;
    for (size_t i = 0; i < count; i++) {
        uint32_t size = pq_load32(at);
        if ((size_t)size + 4 > (size_t)(end - at)) return cut_short(err);
        strings[i] = view_of(at + 4, size);
        at += (size_t)size + 4;
    }
    *rest = (pq_bytes){at, (size_t)(end - at)};
    return PQ_OK;
}

static uint64_t sum_of(const uint32_t *sizes, size_t count)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < count; i++) sum += sizes[i];
    return sum;
}

/* The sizes of the next strings or suffixes, and their bytes, which lie end to end. */
static pq_status take_block(pq_string_decoder *decoder, size_t count, uint32_t *sizes,
                            pq_bytes *bytes, pq_error *err)
{
    PQ_TRY(pq_delta_read(&decoder->sizes, count, sizeof *sizes, sizes, err));
    *bytes = (pq_bytes){decoder->rest.data, sum_of(sizes, count)};
    if (bytes->size > decoder->rest.size) return cut_short(err);
    pq_bytes_skip(&decoder->rest, bytes->size);
    return PQ_OK;
}

static inline void copy_over(uint8_t *to, const uint8_t *from, size_t size)
{
    uint8_t head[SHORT_COPY];
    if (size <= SHORT_COPY)
        memcpy(to, memcpy(head, from, SHORT_COPY), SHORT_COPY);
    else
        memcpy(to, from, size);
}

/* Turns `sizes` and `bytes` from the suffixes' into the whole strings'. */
static pq_status add_prefixes(pq_string_decoder *decoder, size_t count, uint32_t *sizes,
                              pq_bytes *bytes, pq_arena *arena, pq_error *err)
{
    uint32_t shared[BLOCK];
    PQ_TRY(pq_delta_read(&decoder->shared_sizes, count, sizeof *shared, shared, err));
    uint64_t size = decoder->previous.size, total = 0;
    for (size_t i = 0; i < count; i++) {
        if (shared[i] > size)
            return PQ_FAIL(err, PQ_BAD_DATA,
                           "a byte array shares more bytes than the one before it has");
        size = (uint64_t)shared[i] + sizes[i];
        total += size;
    }
    if (size > INT32_MAX) return PQ_FAIL(err, PQ_BAD_DATA, "a byte array is longer than 2 GB");

    uint8_t *to;
    PQ_ARENA_ARRAY(to, arena, total + SHORT_COPY, err);
    PQ_TRY(pq_buffer_reserve(&decoder->previous, 0, err));
    const uint8_t *previous = decoder->previous.data, *suffix = bytes->data;
    *bytes = (pq_bytes){to, total};
    for (size_t i = 0; i < count; i++) {
        copy_over(to, previous, shared[i]);
        copy_over(to + shared[i], suffix, sizes[i]);
        suffix += sizes[i];
        sizes[i] += shared[i];
        previous = to;
        to += sizes[i];
    }
    decoder->previous.size = 0;
    return pq_buffer_append(&decoder->previous, previous, size, err);
}

pq_status pq_string_decoder_read(pq_string_decoder *decoder, size_t count, pq_arena *arena,
                                 pq_string *strings, pq_error *err)
{
    if (decoder->encoding == PQ_ENCODING_PLAIN)
        return read_plain(&decoder->rest, count, strings, err);
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t taken = PQ_MIN(count - done, (size_t)BLOCK);
        uint32_t sizes[BLOCK];
        pq_bytes bytes;
        PQ_TRY(take_block(decoder, taken, sizes, &bytes, err));
        if (decoder->encoding == PQ_ENCODING_DELTA_BYTE_ARRAY)
            PQ_TRY(add_prefixes(decoder, taken, sizes, &bytes, arena, err));
        for (size_t i = 0; i < taken; bytes.data += sizes[i++])
            strings[done + i] = view_of(bytes.data, sizes[i]);
    }
    return PQ_OK;
}
