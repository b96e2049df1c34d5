/* Numbers packed end to end, least significant bit first. The packed bytes must be followed by
 * PQ_PADDING readable ones. */
#ifndef PQ_FORMAT_BIT_UNPACK_H
#define PQ_FORMAT_BIT_UNPACK_H

#include "base/bytes.h"

/* Number `index`, for widths of 0 to 32 bits. */
static inline uint32_t pq_unpack_one(const uint8_t *packed, unsigned width, uint64_t index)
{
    uint64_t bit = index * width;
    return (uint32_t)((pq_load64(packed + bit / 8) >> (bit % 8)) & (((uint64_t)1 << width) - 1));
}

/* Numbers `first` onwards, for widths of 0 to 32 bits. */
void pq_unpack32(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                 uint32_t *numbers);

/* The same for widths of 1 to 64 bits. */
void pq_unpack64(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                 uint64_t *numbers);

/* Sums wrap around, so one of 4 bytes is the low half of the same sum in 8. */
typedef struct {
    uint64_t total;
    uint64_t step; /* Added with each number. */
    size_t size;   /* Of each sum written: 4 or 8 bytes. */
} pq_running_sum;

/* Adds each number, of 0 to 64 bits, to the sum, and writes the total after each. */
void pq_unpack_sums(const uint8_t *packed, unsigned width, uint64_t first, size_t count,
                    pq_running_sum *sum, void *sums);

#endif
