/* The other codecs pass quickly over what they cannot shrink. Snappy does not if the bytes come
 * from a small alphabet, as in hexadecimal ids: it finds many matches that save nothing, and each
 * also slows every reader. Such a page becomes a Snappy stream of one literal. */
#include "write/page_codec.h"

enum { PROBE_BYTES = 1024, LITERAL_WITH_32_BIT_LENGTH = 63 << 2 };

static pq_status compress(pq_page_codec *codec, pq_bytes bytes, pq_error *err)
{
    codec->buffer->size = 0;
    PQ_TRY(pq_compress(codec->codecs, codec->compression.codec, codec->compression.level, bytes,
                       codec->buffer, err));
    codec->is_idle = codec->compression.codec == PQ_CODEC_SNAPPY && bytes.size >= PROBE_BYTES &&
                     codec->buffer->size > bytes.size - bytes.size / 64;
    return PQ_OK;
}

pq_status pq_compress_page(pq_page_codec *codec, pq_bytes page, pq_stored_page *stored,
                           pq_error *err)
{
    *stored = (pq_stored_page){.literal = page};
    if (codec->compression.codec == PQ_CODEC_NONE) {
        codec->is_idle = true;
        return PQ_OK;
    }
    /* After a page that did not shrink, a little of the next shows whether the values changed. */
    bool is_probed = codec->is_idle && page.size >= PROBE_BYTES;
    if (is_probed)
        PQ_TRY(compress(codec, (pq_bytes){page.data + (page.size - PROBE_BYTES) / 2, PROBE_BYTES},
                        err));
    if (!is_probed || !codec->is_idle) PQ_TRY(compress(codec, page, err));

    pq_buffer *buffer = codec->buffer;
    if (codec->is_idle) {
        uint8_t *tag = pq_varint_put(buffer->data, page.size);
        *tag = LITERAL_WITH_32_BIT_LENGTH;
        pq_store32(tag + 1, (uint32_t)page.size - 1);
        buffer->size = (size_t)(tag + 5 - buffer->data);
    } else {
        stored->literal.size = 0;
    }
    stored->compressed = pq_buffer_bytes(buffer);
    return PQ_OK;
}
