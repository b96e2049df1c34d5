#include "format/encode.h"

#include "base/cpu.h"
#include "format/physical.h"
#include "vector/mask.h"

bool pq_encoding_suits(pq_encoding encoding, pq_physical physical)
{
    bool is_integer = physical == PQ_PHYSICAL_INT32 || physical == PQ_PHYSICAL_INT64;
    switch (encoding) {
    case PQ_ENCODING_PLAIN:
    case PQ_ENCODING_RLE_DICTIONARY: return true;
    case PQ_ENCODING_RLE: return physical == PQ_PHYSICAL_BOOLEAN;
    case PQ_ENCODING_DELTA_BINARY_PACKED: return is_integer;
    case PQ_ENCODING_DELTA_LENGTH_BYTE_ARRAY: return physical == PQ_PHYSICAL_BYTE_ARRAY;
    case PQ_ENCODING_DELTA_BYTE_ARRAY:
        return physical == PQ_PHYSICAL_BYTE_ARRAY || physical == PQ_PHYSICAL_FIXED;
    case PQ_ENCODING_BYTE_STREAM_SPLIT:
        return is_integer || physical == PQ_PHYSICAL_FLOAT || physical == PQ_PHYSICAL_DOUBLE ||
               physical == PQ_PHYSICAL_FIXED;
    default: return false;
    }
}

static pq_status encode_plain_booleans(const uint8_t *values, size_t count, pq_arena *scratch,
                                       pq_buffer *out, pq_error *err)
{
    uint64_t *bits;
    PQ_ARENA_ARRAY(bits, scratch, pq_bit_words(count), err);
    pq_mask_to_bits(values, count, bits);
    return pq_buffer_append(out, bits, (count + 7) / 8, err);
}

PQ_INLINE void split_bytes(const uint8_t *restrict plain, size_t width, size_t count,
                           uint8_t *restrict to)
{
    for (size_t byte = 0; byte < width; byte++)
        for (size_t i = 0; i < count; i++) to[byte * count + i] = plain[i * width + byte];
}

PQ_INLINE void split_streams_body(const uint8_t *plain, size_t width, size_t count, uint8_t *to)
{
    switch (width) {
    case 4: split_bytes(plain, 4, count, to); break;
    case 8: split_bytes(plain, 8, count, to); break;
    default: split_bytes(plain, width, count, to); break;
    }
}
PQ_VOID_KERNEL(split_streams, (const uint8_t *plain, size_t width, size_t count, uint8_t *to),
               (plain, width, count, to))

/* Copies all but the first `skipped` bytes, and may scribble on the padding. Most strings are
 * short, and a call of memcpy would cost more than their bytes do. */
PQ_INLINE uint8_t *put_string(const pq_string *string, size_t skipped, uint8_t *to)
{
    size_t size = string->size - skipped;
    const uint8_t *from = pq_string_bytes(string).data + skipped;
    if (size <= PQ_PADDING / 2)
        memcpy(to, from, PQ_PADDING / 2);
    else if (size <= PQ_PADDING)
        memcpy(to, from, PQ_PADDING);
    else
        memcpy(to, from, size);
    return to + size;
}

static pq_status encode_plain_strings(const pq_string *strings, size_t count, pq_buffer *out,
                                      pq_error *err)
{
    PQ_TRY(pq_buffer_reserve(out, 4 * count + pq_strings_size(strings, count), err));
    uint8_t *to = out->data + out->size;
    for (size_t i = 0; i < count; i++) {
        pq_store32(to, strings[i].size);
        to = put_string(&strings[i], 0, to + 4);
    }
    out->size = (size_t)(to - out->data);
    return PQ_OK;
}

/* DELTA_LENGTH_BYTE_ARRAY, of what follows each string's prefix. */
static pq_status encode_suffixes(const pq_string *strings, const uint32_t *prefixes, size_t count,
                                 pq_arena *scratch, pq_buffer *out, pq_error *err)
{
    uint32_t *lengths;
    PQ_ARENA_ARRAY(lengths, scratch, count, err);
    size_t total = 0;
    for (size_t i = 0; i < count; i++) total += lengths[i] = strings[i].size - prefixes[i];
    PQ_TRY(pq_encode_delta(lengths, sizeof *lengths, count, out, err));

    PQ_TRY(pq_buffer_reserve(out, total, err));
    uint8_t *to = out->data + out->size;
    for (size_t i = 0; i < count; i++) to = put_string(&strings[i], prefixes[i], to);
    out->size += total;
    return PQ_OK;
}

static pq_status encode_strings(pq_encoding encoding, const pq_string *strings, size_t count,
                                pq_arena *scratch, pq_buffer *out, pq_error *err)
{
    if (encoding == PQ_ENCODING_PLAIN) return encode_plain_strings(strings, count, out, err);
    uint32_t *prefixes;
    PQ_ARENA_NEW(prefixes, scratch, count, err);
    if (encoding == PQ_ENCODING_DELTA_BYTE_ARRAY) {
        for (size_t i = 1; i < count; i++)
            prefixes[i] = (uint32_t)pq_shared_prefix(pq_string_bytes(&strings[i - 1]),
                                                     pq_string_bytes(&strings[i]));
        PQ_TRY(pq_encode_delta(prefixes, sizeof *prefixes, count, out, err));
    }
    return encode_suffixes(strings, prefixes, count, scratch, out, err);
}

pq_status pq_plain_values(const pq_leaf *leaf, const void *values, size_t count, pq_arena *arena,
                          const uint8_t **plain, pq_error *err)
{
    *plain = values;
    if (leaf->physical == PQ_PHYSICAL_BOOLEAN || pq_physical_is_storage(leaf)) return PQ_OK;
    uint8_t *converted;
    PQ_ARENA_ARRAY(converted, arena, count * leaf->width, err);
    pq_physical_from_storage(leaf, values, count, converted);
    *plain = converted;
    return PQ_OK;
}

static pq_status encode_fixed(const pq_leaf *leaf, pq_encoding encoding, const void *values,
                              size_t count, pq_arena *scratch, pq_buffer *out, pq_error *err)
{
    size_t width = leaf->width;
    const uint8_t *plain;
    PQ_TRY(pq_plain_values(leaf, values, count, scratch, &plain, err));
    if (encoding == PQ_ENCODING_DELTA_BINARY_PACKED)
        return pq_encode_delta(plain, width, count, out, err);
    if (encoding == PQ_ENCODING_DELTA_BYTE_ARRAY) {
        pq_string *strings;
        PQ_ARENA_ARRAY(strings, scratch, count, err);
        for (size_t i = 0; i < count; i++) strings[i] = pq_string_of(plain + i * width, width);
        return encode_strings(encoding, strings, count, scratch, out, err);
    }
    if (encoding == PQ_ENCODING_PLAIN) return pq_buffer_append(out, plain, count * width, err);
    PQ_TRY(pq_buffer_reserve(out, count * width, err));
    split_streams(plain, width, count, out->data + out->size);
    out->size += count * width;
    return PQ_OK;
}

pq_status pq_encode_values(const pq_leaf *leaf, pq_encoding encoding, const void *values,
                           size_t count, pq_arena *scratch, pq_buffer *out, pq_error *err)
{
    if (encoding == PQ_ENCODING_RLE) return pq_encode_levels(values, count, 1, scratch, out, err);
    pq_arena_mark mark = pq_arena_save(scratch);
    pq_status status;
    if (leaf->physical == PQ_PHYSICAL_BOOLEAN)
        status = encode_plain_booleans(values, count, scratch, out, err);
    else if (leaf->physical == PQ_PHYSICAL_BYTE_ARRAY)
        status = encode_strings(encoding, values, count, scratch, out, err);
    else
        status = encode_fixed(leaf, encoding, values, count, scratch, out, err);
    pq_arena_restore(scratch, mark);
    return status;
}
