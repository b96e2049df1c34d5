/* Walks a table of fields through Thrift's own compact protocol. */
#include <thrift/c_glib/protocol/thrift_compact_protocol.h>

#include "format/thrift.h"
#include "format/thrift_fields.h"

/* A transport into a pq_buffer. It keeps its first failure to itself, because a protocol that is
 * abandoned in the middle of a struct cannot be used again. */
typedef struct {
    ThriftTransport parent;
    pq_buffer *out;
    pq_status status;
    pq_error *err;
} buffer_transport;

struct pq_thrift_encoder {
    buffer_transport *transport;
    ThriftProtocol *protocol;
    const ThriftProtocolClass *write;
};

static gboolean transport_write(ThriftTransport *base, gpointer data, guint32 size, GError **error)
{
    (void)error;
    buffer_transport *transport = (buffer_transport *)base;
    if (transport->status == PQ_OK)
        transport->status = pq_buffer_append(transport->out, data, size, transport->err);
    return TRUE;
}

static void transport_class_init(gpointer class, gpointer unused)
{
    (void)unused;
    ((ThriftTransportClass *)class)->write = transport_write;
}

static GType transport_type(void)
{
    static gsize type;
    if (g_once_init_enter(&type)) { /* NOLINT(performance-no-int-to-ptr): inside GLib's macro. */
        /* The name is made unique, since a process may hold two copies of this library. */
        char name[48];
        g_snprintf(name, sizeof name, "PqBufferTransport%p", (void *)&type);
        g_once_init_leave(&type, g_type_register_static_simple(
                                     THRIFT_TYPE_TRANSPORT, name, sizeof(ThriftTransportClass),
                                     transport_class_init, sizeof(buffer_transport), NULL, 0));
    }
    return type;
}

pq_status pq_thrift_encoder_new(pq_context *context, pq_thrift_encoder **encoder, pq_error *err)
{
    pq_thrift_encoder *made;
    PQ_NEW(made, context, 1, err);
    made->transport = g_object_new(transport_type(), NULL);
    made->protocol = g_object_new(THRIFT_TYPE_COMPACT_PROTOCOL, "transport", made->transport, NULL);
    made->write = THRIFT_PROTOCOL_GET_CLASS(made->protocol);
    *encoder = made;
    return PQ_OK;
}

void pq_thrift_encoder_free(pq_thrift_encoder *encoder)
{
    if (!encoder) return;
    g_object_unref(encoder->protocol);
    g_object_unref(encoder->transport);
    pq_free(encoder);
}

static ThriftType thrift_type(pq_thrift_kind kind)
{
    switch (kind) {
    case PQ_THRIFT_BOOL: return T_BOOL;
    case PQ_THRIFT_I8: return T_BYTE;
    case PQ_THRIFT_I16: return T_I16;
    case PQ_THRIFT_I32: return T_I32;
    case PQ_THRIFT_I64: return T_I64;
    case PQ_THRIFT_BINARY: return T_STRING;
    default: return T_STRUCT;
    }
}

static void encode_struct(pq_thrift_encoder *e, const pq_thrift_struct *type,
                          const uint8_t *object);

static void encode_item(pq_thrift_encoder *e, const pq_thrift_field *field, const void *item)
{
    const pq_bytes *bytes = item;
    const int32_t *number = item;
    switch (field->kind) {
    case PQ_THRIFT_BOOL: e->write->write_bool(e->protocol, *(const bool *)item, NULL); break;
    case PQ_THRIFT_I8: e->write->write_byte(e->protocol, (gint8)*number, NULL); break;
    case PQ_THRIFT_I16: e->write->write_i16(e->protocol, (gint16)*number, NULL); break;
    case PQ_THRIFT_I32: e->write->write_i32(e->protocol, *number, NULL); break;
    case PQ_THRIFT_I64: e->write->write_i64(e->protocol, *(const int64_t *)item, NULL); break;
    case PQ_THRIFT_BINARY:
        e->write->write_binary(e->protocol, (gpointer)bytes->data, (guint32)bytes->size, NULL);
        break;
    case PQ_THRIFT_ENCODED:
        transport_write(&e->transport->parent, (gpointer)bytes->data, (guint32)bytes->size, NULL);
        break;
    default: encode_struct(e, field->type, item);
    }
}

static pq_thrift_list list_at(const uint8_t *value)
{
    pq_thrift_list list;
    memcpy(&list, value, sizeof list);
    return list;
}

static void encode_list(pq_thrift_encoder *e, const pq_thrift_field *field, pq_thrift_list list)
{
    size_t size = pq_thrift_item_size(field);
    e->write->write_list_begin(e->protocol, thrift_type(field->kind), (guint32)list.count, NULL);
    for (size_t i = 0; i < list.count; i++) encode_item(e, field, list.items + i * size);
    e->write->write_list_end(e->protocol, NULL);
}

static bool is_present(const pq_thrift_field *field, const uint8_t *object)
{
    if (field->kind == PQ_THRIFT_UNUSED) return false;
    if (field->presence == PQ_THRIFT_FLAGGED) return object[field->flag_offset];
    if (field->presence != PQ_THRIFT_IMPLIED) return true;
    const uint8_t *value = object + field->offset;
    if (field->is_list) return list_at(value).count != 0;
    if (field->kind == PQ_THRIFT_STRUCT) return pq_load32(value) != 0;
    return ((const pq_bytes *)value)->data != NULL;
}

static void encode_field(pq_thrift_encoder *e, const pq_thrift_field *field, size_t id,
                         const uint8_t *object)
{
    ThriftType type = field->is_list ? T_LIST : thrift_type(field->kind);
    e->write->write_field_begin(e->protocol, field->name, type, (gint16)id, NULL);
    if (field->is_list)
        encode_list(e, field, list_at(object + field->offset));
    else
        encode_item(e, field, object + field->offset);
    e->write->write_field_end(e->protocol, NULL);
}

static void encode_member(pq_thrift_encoder *e, const pq_thrift_struct *type, const uint8_t *object)
{
    static const pq_thrift_struct empty = {.name = "Empty"};
    static const pq_thrift_field bare = {.name = "", .kind = PQ_THRIFT_STRUCT, .type = &empty};
    uint32_t id = pq_load32(object);
    const pq_thrift_field *field = pq_thrift_field_of(type, id);
    if (id) encode_field(e, field && field->kind ? field : &bare, id, object);
}

static void encode_struct(pq_thrift_encoder *e, const pq_thrift_struct *type, const uint8_t *object)
{
    e->write->write_struct_begin(e->protocol, type->name, NULL);
    if (type->is_union) {
        encode_member(e, type, object);
    } else {
        for (size_t id = 1; id < type->field_count; id++)
            if (is_present(&type->fields[id], object))
                encode_field(e, &type->fields[id], id, object);
    }
    e->write->write_field_stop(e->protocol, NULL);
    e->write->write_struct_end(e->protocol, NULL);
}

pq_status pq_thrift_encode(pq_thrift_encoder *encoder, const pq_thrift_struct *type,
                           const void *object, pq_buffer *out, pq_error *err)
{
    encoder->transport->out = out;
    encoder->transport->status = PQ_OK;
    encoder->transport->err = err;
    encode_struct(encoder, type, object);
    return encoder->transport->status;
}
