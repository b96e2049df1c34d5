#include "text/feed.h"

#include <errno.h>
#include <iconv.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#include "base/context.h"

enum { BLOCK = 128 << 10, LONGEST_CHARACTER = 8 };

typedef enum { UNPACKED, GZIP, ZSTD } packing;

/* Bytes that one stage has made, of which the next has yet to take `rest`. */
typedef struct {
    pq_buffer buffer;
    pq_bytes rest;
} pending;

struct pq_feed {
    pq_source *source;
    uint64_t offset;

    packing packing;
    pending packed;
    bool in_frame;
    z_stream gzip;
    ZSTD_DCtx *zstd;

    const char *encoding; /* NULL without a converter. */
    iconv_t converter;
    pending foreign;
};

/* Each stage appends up to `size` bytes to a buffer with room for them, and none only at the end.
 */
static pq_status read_source(pq_feed *feed, pq_buffer *into, size_t size, pq_error *err)
{
    size = (size_t)PQ_MIN(size, pq_source_size(feed->source) - feed->offset);
    PQ_TRY(pq_source_read(feed->source, feed->offset, size, into->data + into->size, err));
    feed->offset += size;
    into->size += size;
    return PQ_OK;
}

static pq_status step_gzip(pq_feed *feed, pq_buffer *into, size_t size, pq_error *err)
{
    z_stream *gzip = &feed->gzip;
    gzip->next_in = feed->packed.rest.data;
    gzip->avail_in = (uInt)feed->packed.rest.size;
    gzip->next_out = into->data + into->size;
    gzip->avail_out = (uInt)size;
    int result = inflate(gzip, Z_NO_FLUSH);
    feed->packed.rest = (pq_bytes){gzip->next_in, gzip->avail_in};
    into->size += size - gzip->avail_out;
    feed->in_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END) result = inflateReset(gzip);
    if (result == Z_OK || result == Z_BUF_ERROR) return PQ_OK;
    if (result == Z_MEM_ERROR) return PQ_FAIL(err, PQ_NO_MEMORY, "out of memory");
    return PQ_FAIL(err, PQ_BAD_DATA, "the gzip data is damaged (%s)",
                   gzip->msg ? gzip->msg : zError(result));
}

static pq_status step_zstd(pq_feed *feed, pq_buffer *into, size_t size, pq_error *err)
{
    ZSTD_inBuffer in = {feed->packed.rest.data, feed->packed.rest.size, 0};
    ZSTD_outBuffer out = {into->data + into->size, size, 0};
    size_t result = ZSTD_decompressStream(feed->zstd, &out, &in);
    if (ZSTD_isError(result))
        return PQ_FAIL(err, PQ_BAD_DATA, "cannot decompress the zstd data (%s)",
                       ZSTD_getErrorName(result));
    pq_bytes_skip(&feed->packed.rest, in.pos);
    into->size += out.pos;
    feed->in_frame = result != 0;
    return PQ_OK;
}

static pq_status unpack(pq_feed *feed, pq_buffer *into, size_t size, pq_error *err)
{
    if (feed->packing == UNPACKED) return read_source(feed, into, size, err);
    pending *packed = &feed->packed;
    for (size_t before = into->size; into->size == before;) {
        PQ_TRY(pq_check_cancelled(into->context, err));
        if (!packed->rest.size) {
            packed->buffer.size = 0;
            PQ_TRY(pq_buffer_reserve(&packed->buffer, BLOCK, err));
            PQ_TRY(read_source(feed, &packed->buffer, BLOCK, err));
            packed->rest = pq_buffer_bytes(&packed->buffer);
        }
        bool drained = !packed->rest.size;
        if (drained && !feed->in_frame) break;
        PQ_TRY((feed->packing == GZIP ? step_gzip : step_zstd)(feed, into, size, err));
        if (drained && feed->in_frame && into->size == before)
            return PQ_FAIL(err, PQ_BAD_DATA, "the compressed data is cut short");
    }
    return PQ_OK;
}

static pq_status refill_foreign(pq_feed *feed, bool *found, pq_error *err)
{
    pending *foreign = &feed->foreign;
    size_t kept = foreign->buffer.size = foreign->rest.size;
    if (kept) memmove(foreign->buffer.data, foreign->rest.data, kept);
    PQ_TRY(pq_buffer_reserve(&foreign->buffer, BLOCK, err));
    PQ_TRY(unpack(feed, &foreign->buffer, BLOCK, err));
    foreign->rest = pq_buffer_bytes(&foreign->buffer);
    *found = foreign->rest.size > kept;
    return PQ_OK;
}

static pq_status convert(pq_feed *feed, pq_buffer *into, size_t size, pq_error *err)
{
    pq_bytes *rest = &feed->foreign.rest;
    for (size_t before = into->size; into->size == before;) {
        bool found = true;
        if (rest->size < LONGEST_CHARACTER) PQ_TRY(refill_foreign(feed, &found, err));
        if (!rest->size) break;
        char *from = (char *)rest->data;
        char *to = (char *)into->data + into->size;
        size_t room = size + LONGEST_CHARACTER;
        bool stopped = iconv(feed->converter, &from, &rest->size, &to, &room) == (size_t)-1;
        rest->data = (const uint8_t *)from;
        into->size = (size_t)((uint8_t *)to - into->data);
        if (stopped && (errno == EILSEQ || (errno == EINVAL && !found)))
            return PQ_FAIL(err, PQ_BAD_DATA,
                           "the text is not %s; name its encoding with --encoding", feed->encoding);
    }
    return PQ_OK;
}

pq_status pq_feed_fill(pq_feed *feed, pq_buffer *text, size_t size, bool *ended, pq_error *err)
{
    *ended = false;
    while (text->size < size && !*ended) {
        size_t before = text->size;
        PQ_TRY(pq_buffer_reserve(text, size - before + LONGEST_CHARACTER, err));
        PQ_TRY((feed->encoding ? convert : unpack)(feed, text, size - before, err));
        *ended = text->size == before;
    }
    return PQ_OK;
}

pq_status pq_feed_open(pq_source *source, const char *encoding, pq_feed **feed, pq_error *err)
{
    pq_context *context = pq_source_context(source);
    PQ_NEW(*feed, context, 1, err);
    pq_feed *self = *feed;
    self->source = pq_source_retain(source);
    self->packed.buffer.context = self->foreign.buffer.context = context;

    if (encoding && (intptr_t)(self->converter = iconv_open("UTF-8", encoding)) == -1)
        return PQ_FAIL(err, PQ_USAGE, "unknown encoding '%s'; iconv --list shows the names",
                       encoding);
    self->encoding = encoding;

    uint32_t magic = 0;
    PQ_TRY(pq_source_read(source, 0, PQ_MIN(pq_source_size(source), sizeof magic), &magic, err));
    bool ready = true;
    if ((magic & 0xFFFF) == 0x8B1F) {
        enum { GZIP_HEADER = 16 };
        self->packing = GZIP;
        ready = inflateInit2(&self->gzip, MAX_WBITS + GZIP_HEADER) == Z_OK;
    } else if (magic == ZSTD_MAGICNUMBER ||
               (magic & ZSTD_MAGIC_SKIPPABLE_MASK) == ZSTD_MAGIC_SKIPPABLE_START) {
        self->packing = ZSTD;
        ready = (self->zstd = ZSTD_createDCtx()) != NULL;
    }
    return ready ? PQ_OK : PQ_FAIL(err, PQ_NO_MEMORY, "out of memory");
}

void pq_feed_close(pq_feed *feed)
{
    if (!feed) return;
    if (feed->packing == GZIP) inflateEnd(&feed->gzip);
    ZSTD_freeDCtx(feed->zstd);
    if (feed->encoding) iconv_close(feed->converter);
    pq_buffer_free(&feed->packed.buffer);
    pq_buffer_free(&feed->foreign.buffer);
    pq_source_release(feed->source);
    pq_free(feed);
}

uint64_t pq_feed_offset(const pq_feed *feed)
{
    return feed->offset;
}

bool pq_feed_is_plain(const pq_feed *feed)
{
    return feed->packing == UNPACKED && !feed->encoding;
}

void pq_feed_skip(pq_feed *feed, size_t size)
{
    feed->offset += size;
}
