/* The value encodings of Encodings.md, going out. Each function appends to `out`. */
#ifndef PQ_FORMAT_ENCODE_H
#define PQ_FORMAT_ENCODE_H

#include "base/byte_masks.h"
#include "format/schema.h"
#include "vector/value.h"

/* Whether the specification lets values of a physical type take the encoding. */
bool pq_encoding_suits(pq_encoding encoding, pq_physical physical);

/* Encodes values that are in the leaf type's storage, and not NULL, in any encoding that suits it
 * but RLE_DICTIONARY. Strings' bytes are padded, as a column's and a page's are. `scratch` is left
 * as it was. */
pq_status pq_encode_values(const pq_leaf *leaf, pq_encoding encoding, const void *values,
                           size_t count, pq_arena *scratch, pq_buffer *out, pq_error *err);

/* The values of an RLE_DICTIONARY page. */
pq_status pq_encode_codes(const uint32_t *codes, size_t count, pq_buffer *out, pq_error *err);

/* Levels as a version 1 page holds them, after their length. NULL `levels` are all `max_level`. */
pq_status pq_encode_levels(const uint8_t *levels, size_t count, int max_level, pq_arena *scratch,
                           pq_buffer *out, pq_error *err);

/* DELTA_BINARY_PACKED, for integers of 4 or 8 bytes. */
pq_status pq_encode_delta(const void *values, size_t width, size_t count, pq_buffer *out,
                          pq_error *err);

/* The values of a leaf that is not BYTE_ARRAY as PLAIN holds them, but for booleans, which stay a
 * byte each. `plain` points to `values` or into the arena. */
pq_status pq_plain_values(const pq_leaf *leaf, const void *values, size_t count, pq_arena *arena,
                          const uint8_t **plain, pq_error *err);

static inline size_t pq_strings_size(const pq_string *strings, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += strings[i].size;
    return size;
}

/* How many bytes two padded strings have in common at their start. Looking at 64 bytes at once
 * spares a branch on where they differ. */
PQ_INLINE size_t pq_shared_prefix(pq_bytes a, pq_bytes b)
{
    size_t limit = PQ_MIN(a.size, b.size);
    for (size_t at = 0;; at += 64) {
        uint64_t differing = ~pq_equal64(a.data + at, b.data + at);
        if (limit - at < 64) differing |= (uint64_t)1 << (limit - at);
        if (differing) return at + (size_t)__builtin_ctzll(differing);
    }
}

#endif
