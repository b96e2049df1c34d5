#include "format/thrift_wire.h"

#include "base/cpu.h"

/* Most of the time that opening a wide file takes is spent here. Each function works on its own
 * copy of the reader, which the compiler can keep in registers. */

static void skip_container(pq_wire *shared, pq_wire_type type, int depth);

PQ_INLINE void skip_value(pq_wire *wire, pq_wire *shared, pq_wire_type type, int depth)
{
    if (type >= PQ_WIRE_I16 && type <= PQ_WIRE_I64) {
        while (pq_wire_byte(wire) >= 0x80) {
        }
    } else if (type == PQ_WIRE_BINARY) {
        pq_wire_binary(wire);
    } else if (type >= PQ_WIRE_LIST && type <= PQ_WIRE_STRUCT) {
        *shared = *wire;
        skip_container(shared, type, depth + 1);
        *wire = *shared;
    } else if (type == PQ_WIRE_I8 || type == PQ_WIRE_DOUBLE || type == PQ_WIRE_UUID) {
        pq_wire_take(wire, type == PQ_WIRE_I8 ? 1 : type == PQ_WIRE_DOUBLE ? 8 : 16);
    } else if (type != PQ_WIRE_TRUE && type != PQ_WIRE_FALSE) {
        pq_wire_fail(wire, "a value has no known type");
    }
}

/* A field's header holds its boolean, but an item's takes a byte. */
static pq_wire_type as_item(pq_wire_type type)
{
    return type == PQ_WIRE_TRUE || type == PQ_WIRE_FALSE ? PQ_WIRE_I8 : type;
}

static void skip_map(pq_wire *wire, int depth)
{
    uint64_t count = pq_wire_varint(wire);
    uint8_t types = count ? pq_wire_byte(wire) : 0;
    for (; count && !wire->fault; count--) {
        pq_wire_skip(wire, as_item(types >> 4), depth);
        pq_wire_skip(wire, as_item(types & 15), depth);
    }
}

static void skip_container(pq_wire *shared, pq_wire_type type, int depth)
{
    if (depth > PQ_WIRE_MAX_DEPTH) {
        pq_wire_fail(shared, "it is nested too deeply");
        return;
    }
    if (type == PQ_WIRE_MAP) {
        skip_map(shared, depth);
        return;
    }
    pq_wire wire = *shared;
    if (type == PQ_WIRE_STRUCT) {
        int64_t id = 0;
        while ((type = pq_wire_field(&wire, &id))) skip_value(&wire, shared, type, depth);
    } else {
        size_t count = pq_wire_list(&wire, &type);
        for (; count && !wire.fault; count--) skip_value(&wire, shared, as_item(type), depth);
    }
    *shared = wire;
}

void pq_wire_skip(pq_wire *wire, pq_wire_type type, int depth)
{
    skip_value(wire, wire, type, depth);
}

/* Shapes */

/* Clears the mask's bits that do not matter, for a value that is known to be whole. */
static void loosen(pq_wire *wire, pq_wire_type type, pq_wire_shape *shape)
{
    const uint8_t *start = wire->at;
    if (type == PQ_WIRE_STRUCT) {
        for (int64_t id = 0; (type = pq_wire_field(wire, &id));) loosen(wire, type, shape);
    } else if (type == PQ_WIRE_LIST) {
        for (size_t count = pq_wire_list(wire, &type); count; count--)
            loosen(wire, as_item(type), shape);
    } else if (type == PQ_WIRE_BINARY) {
        pq_bytes contents = pq_wire_binary(wire);
        memset(shape->mask + (contents.data - shape->example), 0, contents.size);
    } else {
        pq_wire_skip(wire, type, 0);
        if (type >= PQ_WIRE_I16 && type <= PQ_WIRE_I64)
            memset(shape->mask + (start - shape->example), 0x80, (size_t)(wire->at - start));
    }
}

/* The mask is zero past the shape's end, up to a whole number of words. */
static bool has_shape(const pq_wire *wire, const pq_wire_shape *shape)
{
    if (!shape->size || (size_t)(wire->end - wire->at) < sizeof shape->mask) return false;
    uint64_t differences = 0;
    for (size_t i = 0; i < shape->size; i += 8)
        differences |=
            (pq_load64(wire->at + i) ^ pq_load64(shape->example + i)) & pq_load64(shape->mask + i);
    return differences == 0;
}

void pq_wire_skip_alike(pq_wire *wire, pq_wire_shape *shape)
{
    if (has_shape(wire, shape)) {
        wire->at += shape->size;
        shape->misses = 0;
        return;
    }
    const uint8_t *start = wire->at;
    pq_wire_skip(wire, PQ_WIRE_STRUCT, 0);
    size_t size = (size_t)(wire->at - start);
    /* Learning costs more than skipping, so a column that keeps changing is tried ever less. */
    uint32_t misses = ++shape->misses;
    bool is_due = !shape->size || (misses > 1 && (misses & (misses - 1)) == 0);
    if (!is_due || wire->fault || size > sizeof shape->mask) return;
    *shape = (pq_wire_shape){.example = start, .size = (uint16_t)size, .misses = misses};
    memset(shape->mask, 0xFF, size);
    pq_wire example = pq_wire_over((pq_bytes){start, size});
    loosen(&example, PQ_WIRE_STRUCT, shape);
}
