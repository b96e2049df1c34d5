/* The pieces of Thrift's compact protocol, read in place.
 *
 * The first fault is kept and the reader jumps to the end, where every read yields zero, which is
 * also the mark that ends a struct. So callers check once, when they are done. */
#ifndef PQ_FORMAT_THRIFT_WIRE_H
#define PQ_FORMAT_THRIFT_WIRE_H

#include "base/bytes.h"

typedef enum {
    PQ_WIRE_STOP,
    PQ_WIRE_TRUE,
    PQ_WIRE_FALSE,
    PQ_WIRE_I8,
    PQ_WIRE_I16,
    PQ_WIRE_I32,
    PQ_WIRE_I64,
    PQ_WIRE_DOUBLE,
    PQ_WIRE_BINARY,
    PQ_WIRE_LIST,
    PQ_WIRE_SET,
    PQ_WIRE_MAP,
    PQ_WIRE_STRUCT,
    PQ_WIRE_UUID
} pq_wire_type;

/* Parquet's own structs nest seven deep. */
enum { PQ_WIRE_MAX_DEPTH = 64 };

typedef struct {
    const uint8_t *at, *end;
    const char *fault;
    bool cut_short; /* The fault is that the bytes ran out. */
} pq_wire;

static inline pq_wire pq_wire_over(pq_bytes bytes)
{
    return (pq_wire){.at = bytes.data, .end = bytes.size ? bytes.data + bytes.size : bytes.data};
}

static inline void pq_wire_fail(pq_wire *wire, const char *fault)
{
    if (!wire->fault) wire->fault = fault;
    wire->at = wire->end;
}

/* Whether `size` more bytes are there; it is a fault if not. */
static inline bool pq_wire_has(pq_wire *wire, uint64_t size)
{
    if (__builtin_expect(size <= (uint64_t)(wire->end - wire->at), 1)) return true;
    if (!wire->fault) wire->cut_short = true;
    pq_wire_fail(wire, "it is cut short");
    return false;
}

static inline uint8_t pq_wire_byte(pq_wire *wire)
{
    return pq_wire_has(wire, 1) ? *wire->at++ : 0;
}

static inline uint64_t pq_wire_varint(pq_wire *wire)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = pq_wire_byte(wire);
        value |= (uint64_t)(byte & 0x7F) << shift;
        if (byte < 0x80) return value;
    }
    pq_wire_fail(wire, "a number is too long");
    return 0;
}

static inline int64_t pq_wire_integer(pq_wire *wire)
{
    return pq_zigzag_decode(pq_wire_varint(wire));
}

/* Empty after a fault. */
static inline pq_bytes pq_wire_take(pq_wire *wire, uint64_t size)
{
    pq_bytes bytes = {wire->at, 0};
    if (pq_wire_has(wire, size)) {
        bytes.size = size;
        wire->at += size;
    }
    return bytes;
}

static inline pq_bytes pq_wire_binary(pq_wire *wire)
{
    return pq_wire_take(wire, pq_wire_varint(wire));
}

/* Reads a field's header. `id` holds the id of the field before, or 0. */
static inline pq_wire_type pq_wire_field(pq_wire *wire, int64_t *id)
{
    uint8_t header = pq_wire_byte(wire);
    if (header & 15) *id = header >> 4 ? *id + (header >> 4) : (int16_t)pq_wire_integer(wire);
    return header & 15;
}

/* Reads a list's or set's header. The count is no more than the bytes that are left. */
static inline size_t pq_wire_list(pq_wire *wire, pq_wire_type *item)
{
    uint8_t header = pq_wire_byte(wire);
    *item = header & 15;
    uint64_t count = header >> 4 == 15 ? pq_wire_varint(wire) : (uint64_t)(header >> 4);
    return pq_wire_has(wire, count) ? count : 0;
}

/* Passes over a field's value, which lies inside `depth` others. */
void pq_wire_skip(pq_wire *wire, pq_wire_type type, int depth);

/* A column's chunks mostly differ only in their numbers and the contents of their strings. A shape
 * is one such struct with a mask of the bits that decide where it ends, so that the next is passed
 * over by one comparison. Starts zeroed. */
typedef struct {
    const uint8_t *example;
    uint16_t size;
    uint32_t misses; /* In a row. */
    uint8_t mask[240];
} pq_wire_shape;

/* Passes over a struct. The shape keeps pointers into the reader's bytes. */
void pq_wire_skip_alike(pq_wire *wire, pq_wire_shape *shape);

#endif
