/* A page that barely shrinks still costs the codec's full time, here and in every reader: Snappy
 * finds many matches in hexadecimal ids that save nothing, and zstd gains a few percent on packed
 * bits by entropy coding. Such a page is framed as one literal, which readers merely copy. */
#include "write/page_codec.h"

enum { PROBE_BYTES = 1024, ZSTD_BLOCK_BYTES = 128 << 10 };

static bool fits_a_literal(pq_codec codec, size_t size)
{
    return size >= PROBE_BYTES &&
           (codec == PQ_CODEC_SNAPPY || (codec == PQ_CODEC_ZSTD && size <= ZSTD_BLOCK_BYTES));
}

/* Writes what comes before the literal, and returns its end. */
static uint8_t *put_framing(pq_codec codec, uint32_t size, uint8_t *to)
{
    enum { SNAPPY_LITERAL_WITH_LONG_SIZE = 63 << 2, ZSTD_ONE_SEGMENT_WITH_LONG_SIZE = 0xA0 };
    if (codec == PQ_CODEC_SNAPPY) {
        to = pq_varint_put(to, size);
        *to = SNAPPY_LITERAL_WITH_LONG_SIZE;
        pq_store32(to + 1, size - 1);
        return to + 5;
    }
    pq_store32(to, 0xFD2FB528);
    to[4] = ZSTD_ONE_SEGMENT_WITH_LONG_SIZE;
    pq_store32(to + 5, size);
    pq_store32(to + 9, size << 3 | 1); /* Three bytes: a raw block, and the last. */
    return to + 12;
}

/* Deltas have already shrunk well below what other writers store, so they can spare more; but not
 * for someone who chose a level. */
static size_t least_saving(const pq_page_codec *codec, size_t size)
{
    return size / (codec->holds_deltas && !codec->compression.level ? 12 : 64);
}

static pq_status compress(pq_page_codec *codec, pq_bytes bytes, pq_error *err)
{
    codec->buffer->size = 0;
    PQ_TRY(pq_compress(codec->codecs, codec->compression.codec, codec->compression.level, bytes,
                       codec->buffer, err));
    codec->is_idle = fits_a_literal(codec->compression.codec, bytes.size) &&
                     codec->buffer->size + least_saving(codec, bytes.size) > bytes.size;
    return PQ_OK;
}

pq_status pq_compress_page(pq_page_codec *codec, pq_bytes page, pq_stored_page *stored,
                           pq_error *err)
{
    pq_codec kind = codec->compression.codec;
    *stored = (pq_stored_page){.literal = page};
    if (kind == PQ_CODEC_NONE) {
        codec->is_idle = true;
        return PQ_OK;
    }
    /* After a page that did not shrink, a little of the next shows whether the values changed. */
    bool is_probed = codec->is_idle && fits_a_literal(kind, page.size);
    pq_bytes probe = {page.data + (is_probed ? (page.size - PROBE_BYTES) / 2 : 0), PROBE_BYTES};
    if (is_probed) PQ_TRY(compress(codec, probe, err));
    if (!is_probed || !codec->is_idle) PQ_TRY(compress(codec, page, err));

    pq_buffer *buffer = codec->buffer;
    if (codec->is_idle)
        buffer->size =
            (size_t)(put_framing(kind, (uint32_t)page.size, buffer->data) - buffer->data);
    else
        stored->literal.size = 0;
    stored->compressed = pq_buffer_bytes(buffer);
    return PQ_OK;
}
