/* Compressing a chunk's pages, without spending the codec on those that it cannot shrink. */
#ifndef PQ_WRITE_PAGE_CODEC_H
#define PQ_WRITE_PAGE_CODEC_H

#include "format/codec.h"
#include "write/plan.h"

/* Starts as `{codecs, compression, buffer}` for each chunk. */
typedef struct {
    pq_codecs *codecs;
    pq_compression compression;
    pq_buffer *buffer;
    bool holds_deltas; /* The pages are DELTA_BINARY_PACKED. */
    bool is_idle;      /* The last page was stored as it is, at no cost to write or read. */
} pq_page_codec;

/* The page as it is stored: these two, one after the other. They last until the next call. */
typedef struct {
    pq_bytes compressed, literal;
} pq_stored_page;

/* `page` is under 2 GB. */
pq_status pq_compress_page(pq_page_codec *codec, pq_bytes page, pq_stored_page *stored,
                           pq_error *err);

#endif
