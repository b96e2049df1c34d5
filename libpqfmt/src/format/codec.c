#include "format/codec.h"

#include <brotli/decode.h>
#include <brotli/encode.h>
#include <libdeflate.h>
#include <lz4.h>
#include <lz4frame.h>
#include <snappy-c.h>
#include <zstd.h>

void pq_codecs_free(pq_codecs *codecs)
{
    ZSTD_freeCCtx(codecs->zstd_compressor);
    ZSTD_freeDCtx(codecs->zstd_decompressor);
    libdeflate_free_compressor(codecs->gzip_compressor);
    libdeflate_free_decompressor(codecs->gzip_decompressor);
    *codecs = (pq_codecs){0};
}

pq_codec_levels pq_codec_levels_of(pq_codec codec)
{
    switch (codec) {
    case PQ_CODEC_ZSTD: return (pq_codec_levels){-7, ZSTD_maxCLevel(), 1};
    case PQ_CODEC_GZIP: return (pq_codec_levels){1, 12, 6};
    case PQ_CODEC_BROTLI: return (pq_codec_levels){1, BROTLI_MAX_QUALITY, 5};
    default: return (pq_codec_levels){0};
    }
}

static pq_status fail_unsupported(int32_t codec, pq_error *err)
{
    if (codec == PQ_CODEC_LZO || codec == PQ_CODEC_LZ4)
        return PQ_FAIL(err, PQ_UNSUPPORTED, "%s compression is not supported",
                       pq_codec_name(codec));
    return PQ_FAIL(err, PQ_UNSUPPORTED, "compression codec %d is not supported", codec);
}

static pq_status fail_memory(int32_t codec, pq_error *err)
{
    return PQ_FAIL(err, PQ_NO_MEMORY, "out of memory in the %s codec", pq_codec_name(codec));
}

/* Compressing */

static size_t compressed_bound(pq_codec codec, size_t size)
{
    switch (codec) {
    case PQ_CODEC_SNAPPY: return snappy_max_compressed_length(size);
    case PQ_CODEC_GZIP: return libdeflate_gzip_compress_bound(NULL, size);
    case PQ_CODEC_BROTLI: return BrotliEncoderMaxCompressedSize(size);
    case PQ_CODEC_ZSTD: return ZSTD_compressBound(size);
    case PQ_CODEC_LZ4_RAW: return (size_t)LZ4_compressBound((int)size);
    default: return 0;
    }
}

static size_t compress_gzip(pq_codecs *codecs, int level, pq_bytes input, uint8_t *to, size_t room)
{
    if (!codecs->gzip_compressor || codecs->gzip_level != level) {
        libdeflate_free_compressor(codecs->gzip_compressor);
        codecs->gzip_compressor = libdeflate_alloc_compressor(level);
        codecs->gzip_level = level;
    }
    if (!codecs->gzip_compressor) return 0;
    return libdeflate_gzip_compress(codecs->gzip_compressor, input.data, input.size, to, room);
}

static size_t compress_zstd(pq_codecs *codecs, int level, pq_bytes input, uint8_t *to, size_t room)
{
    if (!codecs->zstd_compressor) codecs->zstd_compressor = ZSTD_createCCtx();
    if (!codecs->zstd_compressor) return 0;
    size_t size =
        ZSTD_compressCCtx(codecs->zstd_compressor, to, room, input.data, input.size, level);
    return ZSTD_isError(size) ? 0 : size;
}

/* The size written, or 0: with room for the worst case, only memory can fail. */
static size_t compress_into(pq_codecs *codecs, pq_codec codec, int level, pq_bytes input,
                            uint8_t *to, size_t room)
{
    const char *from = (const char *)input.data;
    switch (codec) {
    case PQ_CODEC_SNAPPY:
        return snappy_compress(from, input.size, (char *)to, &room) == SNAPPY_OK ? room : 0;
    case PQ_CODEC_GZIP: return compress_gzip(codecs, level, input, to, room);
    case PQ_CODEC_ZSTD: return compress_zstd(codecs, level, input, to, room);
    case PQ_CODEC_BROTLI:
        if (!BrotliEncoderCompress(level, BROTLI_DEFAULT_WINDOW, BROTLI_MODE_GENERIC, input.size,
                                   input.data, &room, to))
            return 0;
        return room;
    default: return (size_t)LZ4_compress_default(from, (char *)to, (int)input.size, (int)room);
    }
}

pq_status pq_compress(pq_codecs *codecs, pq_codec codec, int level, pq_bytes input, pq_buffer *out,
                      pq_error *err)
{
    if (codec == PQ_CODEC_NONE) return pq_buffer_append(out, input.data, input.size, err);
    if (input.size > LZ4_MAX_INPUT_SIZE)
        return PQ_FAIL(err, PQ_LIMIT, "a page of %zu bytes is too large to compress", input.size);
    if (!input.data) input = pq_bytes_of("");
    size_t room = compressed_bound(codec, input.size);
    if (room == 0) return fail_unsupported(codec, err);
    PQ_TRY(pq_buffer_reserve(out, room, err));
    if (level == 0) level = pq_codec_levels_of(codec).usual;
    size_t size = compress_into(codecs, codec, level, input, out->data + out->size, room);
    if (size == 0) return fail_memory(codec, err);
    out->size += size;
    return PQ_OK;
}

/* Decompressing */

static pq_status fail_damaged(int32_t codec, size_t size, pq_error *err)
{
    return PQ_FAIL(err, PQ_BAD_DATA, "the page's %s data is damaged: it does not hold %zu bytes",
                   pq_codec_name(codec), size);
}

/* Decodes and discards. A few hundred bytes of Brotli can hold 2 GB, so only this shows whether
 * such a size deserves its memory. */
static pq_status check_brotli_size(pq_bytes input, size_t size, pq_error *err)
{
    BrotliDecoderState *decoder = BrotliDecoderCreateInstance(NULL, NULL, NULL);
    if (!decoder) return fail_memory(PQ_CODEC_BROTLI, err);
    BrotliDecoderResult result = BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT;
    size_t made = 0;
    while (result == BROTLI_DECODER_RESULT_NEEDS_MORE_OUTPUT && made <= size) {
        size_t room = 0, taken = 0;
        result =
            BrotliDecoderDecompressStream(decoder, &input.size, &input.data, &room, NULL, NULL);
        (void)BrotliDecoderTakeOutput(decoder, &taken);
        made += taken;
    }
    BrotliDecoderDestroyInstance(decoder);
    if (result == BROTLI_DECODER_RESULT_SUCCESS && made == size) return PQ_OK;
    return fail_damaged(PQ_CODEC_BROTLI, size, err);
}

pq_status pq_decompress_check(int32_t codec, pq_bytes input, size_t size, pq_error *err)
{
    /* The most that each format can make of one byte. */
    static const uint32_t expansions[] = {
        [PQ_CODEC_NONE] = 1,      [PQ_CODEC_SNAPPY] = 22,   [PQ_CODEC_GZIP] = 1032,
        [PQ_CODEC_LZ4] = 255,     [PQ_CODEC_LZ4_RAW] = 255, [PQ_CODEC_BROTLI] = 1 << 23,
        [PQ_CODEC_ZSTD] = 1 << 15};
    if ((uint32_t)codec >= PQ_COUNT_OF(expansions) || !expansions[codec])
        return fail_unsupported(codec, err);
    if (input.size > INT32_MAX || size > INT32_MAX || size > input.size * expansions[codec])
        return fail_damaged(codec, size, err);
    bool is_doubtful = size > input.size * expansions[PQ_CODEC_ZSTD];
    return is_doubtful ? check_brotli_size(input, size, err) : PQ_OK;
}

static bool expand_gzip(struct libdeflate_decompressor *gzip, pq_bytes input, uint8_t *out,
                        size_t size)
{
    /* A page may hold several members. */
    for (size_t filled = 0; filled < size;) {
        size_t taken;
        size_t made;
        if (libdeflate_gzip_decompress_ex(gzip, input.data, input.size, out + filled, size - filled,
                                          &taken, &made) != LIBDEFLATE_SUCCESS)
            return false;
        pq_bytes_skip(&input, taken);
        filled += made;
    }
    return true;
}

/* The size made, or a negative number. */
static int expand_lz4_block(pq_bytes input, uint8_t *out, size_t room)
{
    return LZ4_decompress_safe((const char *)input.data, (char *)out, (int)input.size, (int)room);
}

static bool take_length(pq_bytes *input, size_t *length)
{
    if (input->size < 4) return false;
    *length = __builtin_bswap32(pq_load32(input->data));
    pq_bytes_skip(input, 4);
    return true;
}

/* Hadoop's framing: runs that give their expanded length, each of blocks that give their own. */
static bool expand_lz4_hadoop(pq_bytes input, uint8_t *out, size_t size)
{
    size_t run;
    while (size && take_length(&input, &run) && run <= size) {
        for (size -= run; run;) {
            size_t length;
            if (!take_length(&input, &length) || length > input.size) return false;
            int made = expand_lz4_block((pq_bytes){input.data, length}, out, run);
            if (made < 0) return false;
            pq_bytes_skip(&input, length);
            out += made;
            run -= (size_t)made;
        }
    }
    return size == 0;
}

static bool expand_lz4_frame(pq_bytes input, uint8_t *out, size_t size)
{
    LZ4F_dctx *frame;
    if (LZ4F_isError(LZ4F_createDecompressionContext(&frame, LZ4F_VERSION))) return false;
    size_t made = size;
    size_t wanted = LZ4F_decompress(frame, out, &made, input.data, &input.size, NULL);
    LZ4F_freeDecompressionContext(frame);
    return wanted == 0 && made == size;
}

static bool expand(pq_codecs *codecs, int32_t codec, pq_bytes input, uint8_t *out, size_t size)
{
    size_t made = size;
    switch (codec) {
    case PQ_CODEC_NONE: memcpy(out, input.data, size); return input.size == size;
    case PQ_CODEC_SNAPPY:
        return snappy_uncompress((const char *)input.data, input.size, (char *)out, &made) ==
                   SNAPPY_OK &&
               made == size;
    case PQ_CODEC_GZIP: return expand_gzip(codecs->gzip_decompressor, input, out, size);
    case PQ_CODEC_BROTLI:
        return BrotliDecoderDecompress(input.size, input.data, &made, out) ==
                   BROTLI_DECODER_RESULT_SUCCESS &&
               made == size;
    case PQ_CODEC_ZSTD:
        return ZSTD_decompressDCtx(codecs->zstd_decompressor, out, size, input.data, input.size) ==
               size;
    case PQ_CODEC_LZ4_RAW: return expand_lz4_block(input, out, size) == (int)size;
    default:
        /* parquet-mr, old parquet-cpp and old parquet-rs each meant something else by LZ4. */
        return expand_lz4_hadoop(input, out, size) ||
               expand_lz4_block(input, out, size) == (int)size ||
               expand_lz4_frame(input, out, size);
    }
}

pq_status pq_decompress(pq_codecs *codecs, int32_t codec, pq_bytes input, uint8_t *out, size_t size,
                        pq_error *err)
{
    PQ_TRY(pq_decompress_check(codec, input, size, err));
    if (size == 0) return PQ_OK; /* Writers differ on whether nothing is compressed at all. */
    if (codec == PQ_CODEC_ZSTD && !codecs->zstd_decompressor) {
        codecs->zstd_decompressor = ZSTD_createDCtx();
        if (!codecs->zstd_decompressor) return fail_memory(codec, err);
    }
    if (codec == PQ_CODEC_GZIP && !codecs->gzip_decompressor) {
        codecs->gzip_decompressor = libdeflate_alloc_decompressor();
        if (!codecs->gzip_decompressor) return fail_memory(codec, err);
    }
    return expand(codecs, codec, input, out, size) ? PQ_OK : fail_damaged(codec, size, err);
}

uint32_t pq_crc32(uint32_t crc, pq_bytes bytes)
{
    /* libdeflate takes a NULL pointer as a request for the starting value. */
    return bytes.size ? libdeflate_crc32(crc, bytes.data, bytes.size) : crc;
}
