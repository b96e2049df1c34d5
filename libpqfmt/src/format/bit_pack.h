/* Packing values into `width` bits each, from the least significant bit of each byte. */
#ifndef PQ_FORMAT_BIT_PACK_H
#define PQ_FORMAT_BIT_PACK_H

#include "base/bytes.h"

/* `count` is a multiple of 8, and every value fits its width. Both return the end of the packed
 * bytes, and may scribble on the 32 after it. */
uint8_t *pq_bit_pack32(const uint32_t *values, size_t count, unsigned width, uint8_t *out);
uint8_t *pq_bit_pack64(const uint64_t *values, size_t count, unsigned width, uint8_t *out);

#endif
