#include "format/thrift.h"
#include "format/thrift_fields.h"
#include "format/thrift_wire.h"

typedef struct {
    pq_wire wire;
    pq_arena *arena;
    pq_error *err;
    pq_status status;      /* Set, with `err`, by the faults that need more than a fixed phrase. */
    pq_wire_shape *shapes; /* One for each column, once there have been a few row groups. */
    size_t shape_count, row_groups;
} decoder;

enum { ROW_GROUPS_WITHOUT_SHAPES = 4, MOST_SHAPES = 1 << 14 };

static void decode_struct(decoder *d, const pq_thrift_struct *type, uint8_t *object);

static void stop(decoder *d, pq_status status)
{
    d->status = status;
    pq_wire_fail(&d->wire, "");
}

static bool wire_holds(pq_wire_type type, pq_thrift_kind kind)
{
    switch (kind) {
    case PQ_THRIFT_UNUSED: return false;
    case PQ_THRIFT_BOOL: return type == PQ_WIRE_TRUE || type == PQ_WIRE_FALSE;
    case PQ_THRIFT_I8: return type == PQ_WIRE_I8;
    case PQ_THRIFT_I16:
    case PQ_THRIFT_I32:
    case PQ_THRIFT_I64: return type >= PQ_WIRE_I16 && type <= PQ_WIRE_I64;
    case PQ_THRIFT_BINARY: return type == PQ_WIRE_BINARY;
    default: return type == PQ_WIRE_STRUCT;
    }
}

static inline void decode_item(decoder *d, const pq_thrift_field *field, void *item)
{
    pq_wire *wire = &d->wire;
    switch (field->kind) {
    case PQ_THRIFT_BOOL: *(bool *)item = pq_wire_byte(wire) == PQ_WIRE_TRUE; break;
    case PQ_THRIFT_I8: *(int32_t *)item = (pq_wire_byte(wire) ^ 0x80) - 0x80; break;
    case PQ_THRIFT_I16:
    case PQ_THRIFT_I32: {
        int64_t value = pq_wire_integer(wire);
        if (value != (int32_t)value) pq_wire_fail(wire, "a number is too large");
        *(int32_t *)item = (int32_t)value;
        break;
    }
    case PQ_THRIFT_I64: *(int64_t *)item = pq_wire_integer(wire); break;
    case PQ_THRIFT_BINARY: *(pq_bytes *)item = pq_wire_binary(wire); break;
    case PQ_THRIFT_STRUCT: decode_struct(d, field->type, item); break;
    default: {
        const uint8_t *start = wire->at;
        pq_wire_skip(wire, PQ_WIRE_STRUCT, 0);
        *(pq_bytes *)item = (pq_bytes){start, (size_t)(wire->at - start)};
    }
    }
}

static void defer_chunks(decoder *d, size_t count, pq_column_chunk_list *list)
{
    const uint8_t **starts = pq_arena_alloc(d->arena, count + 1, sizeof *starts, d->err);
    if (d->row_groups++ == ROW_GROUPS_WITHOUT_SHAPES) {
        d->shape_count = PQ_MIN(count, (size_t)MOST_SHAPES);
        d->shapes = pq_alloc_zeroed(d->arena->context, d->shape_count, sizeof *d->shapes, d->err);
    }
    if (!starts || (d->shape_count && !d->shapes)) {
        stop(d, PQ_NO_MEMORY);
        return;
    }
    for (size_t i = 0; i < count; i++) {
        starts[i] = d->wire.at;
        if (i < d->shape_count)
            pq_wire_skip_alike(&d->wire, &d->shapes[i]);
        else
            pq_wire_skip(&d->wire, PQ_WIRE_STRUCT, 0);
    }
    starts[count] = d->wire.at;
    *list = (pq_column_chunk_list){.count = count, .starts = starts};
}

static void decode_list(decoder *d, const pq_thrift_field *field, void *into)
{
    pq_wire_type type;
    size_t count = pq_wire_list(&d->wire, &type);
    if (count == 0) return;
    if (!wire_holds(type, field->kind)) {
        pq_wire_fail(&d->wire, "a list holds the wrong type");
        return;
    }
    if (field->kind == PQ_THRIFT_DEFERRED) {
        defer_chunks(d, count, into);
        return;
    }
    /* Items are touched only as they are decoded, so a false count costs no more than its bytes. */
    size_t size = pq_thrift_item_size(field);
    pq_thrift_list list = {pq_arena_alloc(d->arena, count, size, d->err), count};
    if (!list.items) {
        stop(d, PQ_NO_MEMORY);
        return;
    }
    for (size_t i = 0; i < count && !d->wire.fault; i++) {
        if (field->kind == PQ_THRIFT_STRUCT) memset(list.items + i * size, 0, size);
        decode_item(d, field, list.items + i * size);
    }
    memcpy(into, &list, sizeof list);
}

/* As in Thrift's own readers, a field of another type than ours counts as unknown. */
static bool is_ours(const pq_thrift_field *field, pq_wire_type type)
{
    if (!field) return false;
    return field->is_list ? type == PQ_WIRE_LIST : wire_holds(type, field->kind);
}

static void check_needed(decoder *d, const pq_thrift_struct *type, uint32_t seen)
{
    for (size_t id = 1; id < type->field_count; id++) {
        const pq_thrift_field *field = &type->fields[id];
        if (field->presence != PQ_THRIFT_NEEDED || !field->kind || seen >> id & 1) continue;
        stop(d, PQ_FAIL(d->err, PQ_BAD_DATA, "a %s lacks its %s", type->name, field->name));
        return;
    }
}

/* `object` starts zeroed. */
static void decode_struct(decoder *d, const pq_thrift_struct *type, uint8_t *object)
{
    uint32_t seen = 0;
    int64_t id = 0;
    for (pq_wire_type wire_type; (wire_type = pq_wire_field(&d->wire, &id));) {
        if (type->is_union) pq_store32(object, (uint32_t)id);
        const pq_thrift_field *field = pq_thrift_field_of(type, id);
        if (!is_ours(field, wire_type)) {
            pq_wire_skip(&d->wire, wire_type, 0);
            continue;
        }
        seen |= 1U << id;
        if (field->presence == PQ_THRIFT_FLAGGED) object[field->flag_offset] = true;
        if (field->is_list)
            decode_list(d, field, object + field->offset);
        else if (field->kind == PQ_THRIFT_BOOL)
            object[field->offset] = wire_type == PQ_WIRE_TRUE;
        else
            decode_item(d, field, object + field->offset);
    }
    if (!d->wire.fault) check_needed(d, type, seen);
}

pq_status pq_thrift_decode(const pq_thrift_struct *type, pq_bytes *bytes, pq_arena *arena,
                           void *object, bool *cut_short, pq_error *err)
{
    decoder d = {.wire = pq_wire_over(*bytes), .arena = arena, .err = err};
    decode_struct(&d, type, memset(object, 0, type->size));
    if (d.shapes) pq_free(d.shapes);
    if (cut_short) *cut_short = d.wire.cut_short;
    if (!d.wire.fault) {
        pq_bytes_skip(bytes, (size_t)(d.wire.at - bytes->data));
        return PQ_OK;
    }
    if (d.status == PQ_NO_MEMORY) return d.status;
    return PQ_FAIL(err, PQ_BAD_DATA, "the %s is damaged: %s", type->name,
                   d.status ? err->message : d.wire.fault);
}
