/* Decodes DELTA_BINARY_PACKED. Its bytes must be followed by PQ_PADDING readable ones. */
#ifndef PQ_FORMAT_DELTA_DECODER_H
#define PQ_FORMAT_DELTA_DECODER_H

#include "base/error.h"
#include "format/bit_unpack.h"

typedef struct {
    pq_bytes rest;
    uint64_t miniblock_length, miniblocks_in_block;
    uint64_t left; /* Numbers not yet read. */
    /* The number read last or, before any, the first; and the current block's least delta. */
    pq_running_sum sum;
    bool at_start;
    pq_bytes widths; /* Of the block's miniblocks that are yet to come. */
    /* The current miniblock. */
    const uint8_t *packed;
    unsigned width;
    uint64_t position;
} pq_delta_decoder;

pq_status pq_delta_start(pq_delta_decoder *decoder, pq_bytes bytes, pq_error *err);

/* Reads numbers of `size` bytes, 4 or 8, into an aligned array. */
pq_status pq_delta_read(pq_delta_decoder *decoder, size_t count, size_t size, void *numbers,
                        pq_error *err);

/* The bytes that follow all of a newly started decoder's numbers. */
pq_status pq_delta_find_end(pq_delta_decoder decoder, pq_bytes *after, pq_error *err);

#endif
