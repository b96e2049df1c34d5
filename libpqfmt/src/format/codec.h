/* Page compression and checksums. */
#ifndef PQ_FORMAT_CODEC_H
#define PQ_FORMAT_CODEC_H

#include "base/buffer.h"
#include "format/metadata.h"

/* The codec libraries' working state, made on first use and kept. Starts zeroed. One thread at a
 * time may use it, with any mix of codecs. */
typedef struct {
    struct ZSTD_CCtx_s *zstd_compressor;
    struct ZSTD_DCtx_s *zstd_decompressor;
    struct libdeflate_compressor *gzip_compressor;
    struct libdeflate_decompressor *gzip_decompressor;
    int gzip_level;
} pq_codecs;

/* Leaves the state zeroed and usable. */
void pq_codecs_free(pq_codecs *codecs);

/* The levels that a codec takes; all 0 if it has none. */
typedef struct {
    int least, greatest, usual;
} pq_codec_levels;
pq_codec_levels pq_codec_levels_of(pq_codec codec);

/* Appends the compressed bytes to `out`. Level 0 is the usual one. */
pq_status pq_compress(pq_codecs *codecs, pq_codec codec, int level, pq_bytes input, pq_buffer *out,
                      pq_error *err);

/* Call before allocating `size` bytes on a page header's word. PQ_BAD_DATA if `input` cannot
 * expand to that, and PQ_UNSUPPORTED for LZO and unknown codecs. */
pq_status pq_decompress_check(int32_t codec, pq_bytes input, size_t size, pq_error *err);

/* Fills exactly `size` bytes, or fails. */
pq_status pq_decompress(pq_codecs *codecs, int32_t codec, pq_bytes input, uint8_t *out, size_t size,
                        pq_error *err);

/* A page's checksum, over its bytes as stored. Start from 0, or continue from an earlier result. */
uint32_t pq_crc32(uint32_t crc, pq_bytes bytes);

#endif
