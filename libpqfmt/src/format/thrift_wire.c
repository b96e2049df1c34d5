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
