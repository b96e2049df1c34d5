/* Between values as Parquet stores them and values as vectors hold them. */
#ifndef PQ_FORMAT_PHYSICAL_H
#define PQ_FORMAT_PHYSICAL_H

#include "format/schema.h"
#include "vector/value.h"

/* Whether an array of the leaf's PLAIN values is already an array in its type's storage. */
bool pq_physical_is_storage(const pq_leaf *leaf);

/* For a leaf with a width: converts `count` PLAIN values, which need no alignment but must be
 * followed by PQ_PADDING readable bytes. Strings may point into `plain`, and change it. Fails if a
 * decimal does not fit its storage. */
pq_status pq_physical_to_storage(const pq_leaf *leaf, uint8_t *plain, size_t count, void *values,
                                 pq_error *err);

/* The reverse, into count * width bytes. Values must be of the leaf's type: a string of another
 * length, as a NULL row may hold, becomes zeros. */
void pq_physical_from_storage(const pq_leaf *leaf, const void *values, size_t count,
                              uint8_t *plain);

/* Whether the leaf is BYTE_ARRAY but its values are not those bytes, as with decimals. Pass such a
 * leaf's strings through pq_physical_strings_to_storage. The schemas we write have none. */
bool pq_physical_strings_need_converting(const pq_leaf *leaf);

/* `values` must not overlap `strings`. Decimals past 38 digits are widened into `arena`. */
pq_status pq_physical_strings_to_storage(const pq_leaf *leaf, const pq_string *strings,
                                         size_t count, pq_arena *arena, void *values,
                                         pq_error *err);

/* Single values, as statistics hold them and Bloom filters hash them: PLAIN, but a byte array has
 * no length before it, and a boolean is one byte. */

enum { PQ_PLAIN_ROOM = 32 };

/* False if the bytes are no value of the leaf. The value may point to them, or to `room`. A decimal
 * past 38 digits is a value only if it fits there: in PQ_PLAIN_ROOM bytes, or none for NULL. */
bool pq_plain_to_value(const pq_leaf *leaf, pq_bytes plain, uint8_t *room, pq_value *value);

typedef enum {
    PQ_PLAIN_MADE,
    PQ_PLAIN_IMPOSSIBLE, /* The leaf cannot hold this value, so no row equals it. */
    PQ_PLAIN_AMBIGUOUS   /* It has no one form, as with NaN or a decimal in a BYTE_ARRAY. */
} pq_plain_result;

/* `value` is not NULL, and is in the leaf's scale and unit, but may be any integer, double or
 * bytes. `plain` points into `room` or to the value's own bytes. */
pq_plain_result pq_plain_from_value(const pq_leaf *leaf, const pq_value *value,
                                    uint8_t room[PQ_PLAIN_ROOM], pq_bytes *plain);

/* IEEE half precision. Narrowing rounds to the nearest, ties to even. */
float pq_half_to_float(uint16_t half);
uint16_t pq_half_from_float(float real);

#endif
