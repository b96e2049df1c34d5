/* Single values: strings as vectors hold them, and scalars of any flat type. */
#ifndef PQ_VECTOR_VALUE_H
#define PQ_VECTOR_VALUE_H

#include "vector/type.h"

enum { PQ_STRING_INLINE = 12 };

/* A 16-byte view. Up to 12 bytes lie inside it, padded with zeros; longer ones are borrowed, with
 * their first four here, so most comparisons touch no other memory. */
typedef union {
    struct {
        uint32_t size;
        uint8_t prefix[4];
        const uint8_t *data;
    };
    uint8_t raw[16];
    uint64_t words[2];
} pq_string;

static inline pq_string pq_string_of(const uint8_t *data, size_t size)
{
    pq_string string = {.words = {size, 0}};
    if (size > PQ_STRING_INLINE) {
        memcpy(string.prefix, data, sizeof string.prefix);
        string.data = data;
    } else if (size) {
        memcpy(string.raw + 4, data, size);
    }
    return string;
}

/* The same without branches, where 12 bytes at `data` are readable whatever the size. */
static inline pq_string pq_string_of_padded(const uint8_t *data, uint32_t size)
{
    static const uint32_t ones_then_zeros[6] = {UINT32_MAX, UINT32_MAX, UINT32_MAX};
    const uint8_t *kept = (const uint8_t *)ones_then_zeros + PQ_STRING_INLINE - PQ_MIN(size, 12U);
    uint64_t head = pq_load32(data) & pq_load32(kept);
    uint64_t tail = pq_load64(data + 4) & pq_load64(kept + 4);
    return (pq_string){
        .words = {size | head << 32, size > PQ_STRING_INLINE ? (uint64_t)(uintptr_t)data : tail}};
}

/* The result may point into `*string`. */
static inline pq_bytes pq_string_bytes(const pq_string *string)
{
    return (pq_bytes){string->size > PQ_STRING_INLINE ? string->data : string->raw + 4,
                      string->size};
}

/* Of more than 12 bytes, without a call for the short ones. */
static inline void pq_copy_long_string(uint8_t *to, const uint8_t *from, size_t size)
{
    if (size > 64) {
        memcpy(to, from, size);
    } else if (size > 32) {
        memcpy(to, from, 32);
        memcpy(to + size - 32, from + size - 32, 32);
    } else if (size > 16) {
        memcpy(to, from, 16);
        memcpy(to + size - 16, from + size - 16, 16);
    } else {
        memcpy(to, from, 8);
        memcpy(to + size - 8, from + size - 8, 8);
    }
}

static inline bool pq_string_equal(const pq_string *a, const pq_string *b)
{
    if (a->words[0] != b->words[0]) return false;
    if (a->words[1] == b->words[1]) return true;
    return a->size > PQ_STRING_INLINE && memcmp(a->data, b->data, a->size) == 0;
}

static inline int pq_string_compare(const pq_string *a, const pq_string *b)
{
    uint32_t a_head = __builtin_bswap32(pq_load32(a->prefix));
    uint32_t b_head = __builtin_bswap32(pq_load32(b->prefix));
    if (a_head != b_head) return a_head < b_head ? -1 : 1;
    return pq_bytes_compare(pq_string_bytes(a), pq_string_bytes(b));
}

/* An integer that orders as SQL orders doubles: -0.0 equals 0.0, and NaN equals NaN and is last. */
static inline int64_t pq_real_key(double real)
{
    if (real != real) return INT64_C(0x7FF0000000000001); /* Next after infinity. */
    int64_t bits = (int64_t)pq_load64(&real);
    return bits < 0 ? -(bits & INT64_MAX) : bits;
}

static inline double pq_real_of_key(int64_t key)
{
    double real;
    pq_store64(&real, key < 0 ? (0 - (uint64_t)key) | (uint64_t)1 << 63 : (uint64_t)key);
    return real;
}

/* A scalar. Its type is known from elsewhere, and the type's storage picks the member. */
typedef struct {
    union {
        pq_int128 integer;
        double real;
        pq_bytes bytes; /* Borrowed. */
    };
    bool is_null;
} pq_value;

/* Item `index` of an array in a flat storage. Bytes may point into the array. */
pq_value pq_value_load(pq_storage storage, const void *values, size_t index);
void pq_value_store(pq_storage storage, const pq_value *value, void *values, size_t index);

/* SQL's order of two values that are not NULL: negative, zero or positive. */
int pq_value_compare(pq_storage storage, const pq_value *a, const pq_value *b);

#endif
