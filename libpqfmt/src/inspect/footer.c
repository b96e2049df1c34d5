/* `footer`: the Thrift structs as they are stored, always as JSON. It reads the bytes afresh, so it
 * shows fields that we do not know, by their ids, and all that comes before any damage. */
#include <glib.h>
#include <inttypes.h>

#include "format/thrift_fields.h"
#include "format/thrift_wire.h"
#include "inspect/inspection.h"
#include "vector/utf8.h"

typedef struct {
    pq_wire wire;
    pq_json_writer *json;
    int depth;
} dumper;

static void dump_value(dumper *d, const char *key, pq_wire_type type, const pq_thrift_field *field);

static void dump_struct(dumper *d, const char *key, const pq_thrift_struct *table)
{
    pq_json_object(d->json, key);
    int64_t id = 0;
    for (pq_wire_type type; (type = pq_wire_field(&d->wire, &id));) {
        const pq_thrift_field *field = pq_thrift_field_of(table, id);
        char number[32];
        g_snprintf(number, sizeof number, "field_%" PRId64, id);
        const char *name = field && field->name ? field->name : number;
        if (type == PQ_WIRE_TRUE || type == PQ_WIRE_FALSE)
            pq_json_bool(d->json, name, type == PQ_WIRE_TRUE);
        else
            dump_value(d, name, type, field);
    }
    pq_json_end(d->json);
}

/* A map is shown as its keys and values in turn. Parquet has none so far. */
static void dump_items(dumper *d, const char *key, bool is_map, const pq_thrift_field *field)
{
    pq_wire_type types[2];
    uint64_t count = is_map ? 2 * pq_wire_varint(&d->wire) : pq_wire_list(&d->wire, &types[0]);
    uint8_t both = is_map && count ? pq_wire_byte(&d->wire) : 0;
    types[1] = is_map ? both & 15 : types[0];
    types[0] = is_map ? both >> 4 : types[0];
    pq_json_array(d->json, key);
    for (uint64_t i = 0; i < count && !d->wire.fault; i++) dump_value(d, NULL, types[i % 2], field);
    pq_json_end(d->json);
}

static void dump_integer(dumper *d, const char *key, int64_t value, const pq_thrift_field *field)
{
    bool is_enum = field && field->enum_name && value == (int32_t)value;
    const char *name = is_enum ? field->enum_name((int32_t)value) : "unknown";
    if (d->wire.fault)
        pq_json_null(d->json, key);
    else if (strcmp(name, "unknown") != 0)
        pq_json_string(d->json, key, name);
    else
        pq_json_int(d->json, key, value);
}

static void dump_bytes(dumper *d, const char *key, pq_bytes bytes)
{
    bool is_text = pq_utf8_valid_size(bytes) == bytes.size;
    for (size_t i = 0; i < bytes.size && is_text; i++)
        is_text = bytes.data[i] >= ' ' || g_ascii_isspace(bytes.data[i]);
    pq_json_value(d->json, key, pq_type_of(is_text ? PQ_TYPE_STRING : PQ_TYPE_BINARY),
                  &(pq_value){.bytes = bytes, .is_null = d->wire.fault != NULL});
}

static void dump_double(dumper *d, const char *key)
{
    pq_bytes bytes = pq_wire_take(&d->wire, sizeof(double));
    pq_value value = {.is_null = bytes.size == 0};
    if (bytes.size) memcpy(&value.real, bytes.data, bytes.size);
    pq_json_value(d->json, key, pq_type_of(PQ_TYPE_DOUBLE), &value);
}

static void dump_value(dumper *d, const char *key, pq_wire_type type, const pq_thrift_field *field)
{
    pq_wire *wire = &d->wire;
    if (++d->depth > PQ_WIRE_MAX_DEPTH) pq_wire_fail(wire, "it is nested too deeply");
    switch (type) {
    case PQ_WIRE_TRUE:
    case PQ_WIRE_FALSE: pq_json_bool(d->json, key, pq_wire_byte(wire) == PQ_WIRE_TRUE); break;
    case PQ_WIRE_I8: dump_integer(d, key, (pq_wire_byte(wire) ^ 0x80) - 0x80, field); break;
    case PQ_WIRE_I16:
    case PQ_WIRE_I32:
    case PQ_WIRE_I64: dump_integer(d, key, pq_wire_integer(wire), field); break;
    case PQ_WIRE_DOUBLE: dump_double(d, key); break;
    case PQ_WIRE_BINARY: dump_bytes(d, key, pq_wire_binary(wire)); break;
    case PQ_WIRE_UUID: dump_bytes(d, key, pq_wire_take(wire, 16)); break;
    case PQ_WIRE_LIST:
    case PQ_WIRE_SET:
    case PQ_WIRE_MAP: dump_items(d, key, type == PQ_WIRE_MAP, field); break;
    case PQ_WIRE_STRUCT: dump_struct(d, key, field ? field->type : NULL); break;
    default: pq_wire_fail(wire, "a value has no known type");
    }
    d->depth--;
}

static pq_status dump_footer(pq_inspection *inspection, pq_source *source, pq_buffer *footer,
                             pq_error *err)
{
    PQ_TRY(pq_footer_read(source, footer, err));
    dumper d = {.wire = pq_wire_over(pq_buffer_bytes(footer)), .json = &inspection->report.json};
    bool is_named = inspection->listing.file_count > 1;
    if (is_named) {
        pq_json_object(d.json, NULL);
        pq_json_string(d.json, "file", pq_source_name(source));
    }
    dump_struct(&d, is_named ? "footer" : NULL, &pq_thrift_file_metadata);
    if (is_named) pq_json_end(d.json);
    PQ_TRY(pq_report_flush(&inspection->report, err));
    return d.wire.fault ? PQ_FAIL(err, PQ_BAD_DATA, "the footer is damaged: %s", d.wire.fault)
                        : PQ_OK;
}

static pq_status dump_file(pq_inspection *inspection, size_t file, pq_error *err)
{
    pq_source *source;
    PQ_TRY(pq_inspection_open(inspection, file, &source, err));
    pq_buffer footer = {.context = inspection->context};
    pq_status status = dump_footer(inspection, source, &footer, err);
    if (status != PQ_OK) pq_error_prefix(err, "%s", pq_source_name(source));
    pq_buffer_free(&footer);
    pq_source_release(source);
    return pq_tolerate(inspection, status, err);
}

pq_status pq_report_footer(pq_inspection *inspection, void *self, pq_error *err)
{
    (void)self;
    pq_json_writer *json = &inspection->report.json;
    bool is_array = inspection->listing.file_count > 1 && !json->compact;
    if (is_array) pq_json_array(json, NULL);
    for (size_t i = 0; i < inspection->listing.file_count; i++)
        PQ_TRY(dump_file(inspection, i, err));
    if (is_array) pq_json_end(json);
    return json->status;
}
