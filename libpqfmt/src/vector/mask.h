/* A mask is a byte for each row, 0 or 1, as in a BOOLEAN vector. Loops that make masks need no
 * branches, so compilers vectorise them. */
#ifndef PQ_VECTOR_MASK_H
#define PQ_VECTOR_MASK_H

#include "base/bytes.h"

/* Writes the rows that are 1, ascending, and returns how many. `rows` has room for `count`. */
size_t pq_mask_to_rows(const uint8_t *mask, size_t count, uint32_t *rows);

/* Writes whole words, with zeros past `count`. */
void pq_mask_to_bits(const uint8_t *mask, size_t count, uint64_t *bits);

void pq_mask_from_bits(const uint64_t *bits, size_t count, uint8_t *mask);

/* Sets the mask to `value` wherever `validity` has a NULL. */
void pq_mask_set_nulls(const uint64_t *validity, size_t count, bool value, uint8_t *mask);

#endif
