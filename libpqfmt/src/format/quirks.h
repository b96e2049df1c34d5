/* Faults of other writers that a file's metadata does not always betray. */
#ifndef PQ_FORMAT_QUIRKS_H
#define PQ_FORMAT_QUIRKS_H

#include "base/bytes.h"

typedef enum {
    /* total_compressed_size leaves out the dictionary page's header. */
    PQ_QUIRK_SHORT_CHUNK_SIZE = 1 << 0,
    /* The bounds of byte arrays are wrong. */
    PQ_QUIRK_BYTE_BOUNDS = 1 << 1,
    /* Decimals in byte arrays are compared as unsigned bytes. */
    PQ_QUIRK_BYTE_DECIMAL_BOUNDS = 1 << 2,
    /* A chunk's bounds are its pages' bounds merged by physical type, which is wrong for unsigned
     * integers, FLOAT16 and decimals in byte arrays. */
    PQ_QUIRK_PHYSICAL_MERGE = 1 << 3,
    /* A page with a NaN is flagged as all NULL, and is left out of its chunk's bounds. */
    PQ_QUIRK_NAN_PAGES = 1 << 4,
    /* Null counts may be too high, so only a zero proves anything. */
    PQ_QUIRK_HIGH_NULL_COUNTS = 1 << 5,
    /* Fixed-length binary may be 128-bit integers, whose bounds compare signed. */
    PQ_QUIRK_SIGNED_BINARY = 1 << 6
} pq_quirk;

/* The pq_quirk flags of the writer that a footer's created_by names. */
unsigned pq_quirks_of(pq_bytes created_by);

#endif
