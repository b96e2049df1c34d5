#include "arrow/schema.h"

#include <glib.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/limits.h"
#include "format/annotation.h"
#include "vector/numeral.h"
#include "vector/value_text.h"

#define FIELD_ID_KEY "PARQUET:field_id"
#define EXTENSION_KEY "ARROW:extension:name"
/* A logical type that we do not interpret: its Thrift, in base64. */
#define ANNOTATION_KEY "pqfmt.logical_type"

enum { DECIMAL256_DIGITS = 76 };

typedef struct {
    const char *format; /* One that ends with a colon has parameters. */
    pq_type_id id;
    pq_arrow_storage storage;
    size_t width;
    pq_time_unit unit;
    int64_t multiplier, divisor;
} correspondence;

#define ROW(format_, id_, storage_, width_, ...)                                                   \
    {                                                                                              \
        .format = format_, .id = PQ_TYPE_##id_, .storage = PQ_ARROW_##storage_, .width = width_,   \
        __VA_ARGS__                                                                                \
    }

/* A type is exported by the first row with its id and unit, and imported by the first that matches.
 */
static const correspondence table[] = {
    ROW("n", NULL, NULLS, 0, ),
    ROW("b", BOOLEAN, BITS, 0, ),
    ROW("c", INT8, SIGNED, 1, ),
    ROW("s", INT16, SIGNED, 2, ),
    ROW("i", INT32, SIGNED, 4, ),
    ROW("l", INT64, SIGNED, 8, ),
    ROW("C", UINT8, UNSIGNED, 1, ),
    ROW("S", UINT16, UNSIGNED, 2, ),
    ROW("I", UINT32, UNSIGNED, 4, ),
    ROW("L", UINT64, UNSIGNED, 8, ),
    ROW("e", FLOAT16, REAL, 2, ),
    ROW("f", FLOAT, REAL, 4, ),
    ROW("g", DOUBLE, REAL, 8, ),
    ROW("d:", DECIMAL, SIGNED, 16, ),
    ROW("d:", WIDE_DECIMAL, DECIMAL256, 32, ),
    ROW("tdD", DATE, SIGNED, 4, ),
    ROW("tdm", DATE, SIGNED, 8, .divisor = 86400000),
    ROW("ttm", TIME, SIGNED, 4, .unit = PQ_MILLIS),
    ROW("ttu", TIME, SIGNED, 8, .unit = PQ_MICROS),
    ROW("ttn", TIME, SIGNED, 8, .unit = PQ_NANOS),
    ROW("tts", TIME, SIGNED, 4, .multiplier = 1000),
    ROW("tsm:", TIMESTAMP, SIGNED, 8, .unit = PQ_MILLIS),
    ROW("tsu:", TIMESTAMP, SIGNED, 8, .unit = PQ_MICROS),
    ROW("tsn:", TIMESTAMP, SIGNED, 8, .unit = PQ_NANOS),
    ROW("tss:", TIMESTAMP, SIGNED, 8, .multiplier = 1000),
    ROW("tsn:", TIMESTAMP96, SIGNED, 8, .unit = PQ_NANOS),
    ROW("tin", INTERVAL, INTERVAL, 16, ),
    ROW("tiD", INTERVAL, INTERVAL, 8, ),
    ROW("tiM", INTERVAL, INTERVAL, 4, ),
    ROW("u", STRING, BYTES, 4, ),
    ROW("U", STRING, BYTES, 8, ),
    ROW("vu", STRING, VIEWS, 16, ),
    ROW("u", ENUM, BYTES, 4, ),
    ROW("u", JSON, BYTES, 4, ),
    ROW("z", BINARY, BYTES, 4, ),
    ROW("Z", BINARY, BYTES, 8, ),
    ROW("vz", BINARY, VIEWS, 16, ),
    ROW("w:", BINARY, FIXED_BYTES, 0, ),
    ROW("z", BSON, BYTES, 4, ),
    ROW("w:", UUID, FIXED_BYTES, 16, ),
    ROW("+l", LIST, LIST, 4, ),
    ROW("+L", LIST, LIST, 8, ),
    ROW("+vl", LIST, LIST_VIEW, 4, ),
    ROW("+vL", LIST, LIST_VIEW, 8, ),
    ROW("+w:", LIST, FIXED_LIST, 0, ),
    ROW("+m", MAP, LIST, 4, ),
    ROW("+s", STRUCT, STRUCT, 0, ),
};

static const correspondence *find_export(const pq_type *type, bool string_views)
{
    pq_type_id id = type->id;
    if (id == PQ_TYPE_WIDE_DECIMAL && type->precision > DECIMAL256_DIGITS) id = PQ_TYPE_BINARY;
    if (id == PQ_TYPE_MAP && type->fields->type->field_count != 2) id = PQ_TYPE_LIST;
    bool as_views = string_views && id >= PQ_TYPE_STRING && id <= PQ_TYPE_BINARY && !type->length;
    if (as_views) id = pq_type_is_text(type) ? PQ_TYPE_STRING : PQ_TYPE_BINARY;
    bool has_unit = id == PQ_TYPE_TIME || id == PQ_TYPE_TIMESTAMP;
    bool is_fixed = id == PQ_TYPE_BINARY && type->length;
    const correspondence *row = table;
    while (row->id != id || (has_unit && row->unit != type->unit) ||
           (as_views && row->storage != PQ_ARROW_VIEWS) ||
           (is_fixed && row->storage != PQ_ARROW_FIXED_BYTES))
        row++;
    return row;
}

pq_arrow_layout pq_arrow_layout_of(const pq_type *type, bool string_views)
{
    const correspondence *row = find_export(type, string_views);
    bool is_fixed = row->storage == PQ_ARROW_FIXED_BYTES;
    return (pq_arrow_layout){.storage = row->storage,
                             .width = is_fixed ? (size_t)type->length : row->width};
}

static void spell_format(const pq_type *type, bool string_views, char *text, size_t room)
{
    const correspondence *row = find_export(type, string_views);
    if (row->storage == PQ_ARROW_FIXED_BYTES)
        (void)snprintf(text, room, "w:%d", type->length);
    else if (row->format[0] == 'd')
        (void)snprintf(text, room, "d:%d,%d%s", type->precision, type->scale,
                       row->width > 16 ? ",256" : "");
    else
        (void)snprintf(text, room, "%s%s", row->format,
                       type->id == PQ_TYPE_TIMESTAMP && type->utc ? "UTC" : "");
}

static void release_schema(struct ArrowSchema *schema)
{
    for (int64_t i = 0; i < schema->n_children; i++)
        if (schema->children[i]->release) schema->children[i]->release(schema->children[i]);
    free(schema->private_data);
    schema->release = NULL;
}

/* Metadata is a count, then each key and value with its size in front. */
static pq_status add_metadata(pq_buffer *metadata, pq_bytes key, pq_bytes value, pq_error *err)
{
    if (!metadata->size) PQ_TRY(pq_buffer_append(metadata, &(uint32_t){0}, 4, err));
    pq_store32(metadata->data, pq_load32(metadata->data) + 1);
    const pq_bytes parts[] = {key, value};
    for (size_t i = 0; i < 2; i++) {
        PQ_TRY(pq_buffer_append(metadata, &(uint32_t){(uint32_t)parts[i].size}, 4, err));
        PQ_TRY(pq_buffer_append(metadata, parts[i].data, parts[i].size, err));
    }
    return PQ_OK;
}

static pq_status describe_field(const pq_field *field, pq_buffer *metadata, pq_error *err)
{
    if (field->has_id) {
        char id[PQ_PUT_ROOM];
        *pq_put_int64(id, field->id) = 0;
        PQ_TRY(add_metadata(metadata, pq_bytes_of(FIELD_ID_KEY), pq_bytes_of(id), err));
    }
    pq_bytes annotation = field->type->annotation;
    if (annotation.size) {
        g_autofree char *text = g_base64_encode(annotation.data, annotation.size);
        PQ_TRY(add_metadata(metadata, pq_bytes_of(ANNOTATION_KEY), pq_bytes_of(text), err));
    }
    if (field->type->id != PQ_TYPE_UUID && field->type->id != PQ_TYPE_JSON) return PQ_OK;
    const char *extension = field->type->id == PQ_TYPE_UUID ? "arrow.uuid" : "arrow.json";
    PQ_TRY(add_metadata(metadata, pq_bytes_of(EXTENSION_KEY), pq_bytes_of(extension), err));
    return add_metadata(metadata, pq_bytes_of("ARROW:extension:metadata"), pq_bytes_of(""), err);
}

/* Each node is one block, since a consumer may move a child out and release it alone. `metadata`
 * has what is known so far, and is left empty. */
static pq_status export_field(const pq_field *field, bool string_views, pq_buffer *metadata,
                              struct ArrowSchema *schema, pq_error *err)
{
    enum { FORMAT_ROOM = 48 };
    PQ_TRY(describe_field(field, metadata, err));
    size_t count = field->type->field_count;
    size_t name_size = strlen(field->name) + 1;
    struct ArrowSchema *children = calloc(1, count * (sizeof *children + sizeof(void *)) +
                                                 FORMAT_ROOM + metadata->size + name_size);
    if (!children) return PQ_FAIL(err, PQ_NO_MEMORY, "out of memory");
    struct ArrowSchema **pointers = (struct ArrowSchema **)(children + count);
    char *format = (char *)(pointers + count);
    spell_format(field->type, string_views, format, FORMAT_ROOM);
    *schema = (struct ArrowSchema){
        .format = format,
        .metadata =
            metadata->size ? memcpy(format + FORMAT_ROOM, metadata->data, metadata->size) : NULL,
        .name = memcpy(format + FORMAT_ROOM + metadata->size, field->name, name_size),
        .flags = field->nullable || field->type->id == PQ_TYPE_NULL ? ARROW_FLAG_NULLABLE : 0,
        .children = pointers,
        .release = release_schema,
        .private_data = children};
    metadata->size = 0;
    for (size_t i = 0; i < count; i++) {
        pointers[schema->n_children++] = &children[i];
        PQ_TRY(export_field(&field->type->fields[i], string_views, metadata, &children[i], err));
    }
    if (strcmp(format, "+m") == 0 && children->children)
        children->flags = children->children[0]->flags = 0;
    return PQ_OK;
}

/* A file's own note of its Arrow types is not about the types that are exported or imported. */
static bool is_carried(pq_bytes key)
{
    return !pq_bytes_equal(key, pq_bytes_of("ARROW:schema"));
}

pq_status pq_arrow_export_schema(const pq_stream *stream, bool string_views,
                                 struct ArrowSchema *schema, pq_error *err)
{
    pq_buffer metadata = {.context = stream->context};
    pq_status status = PQ_OK;
    schema->release = NULL;
    for (size_t i = 0; i < stream->property_count && status == PQ_OK; i++)
        if (is_carried(stream->properties[i].key))
            status = add_metadata(&metadata, stream->properties[i].key, stream->properties[i].value,
                                  err);
    if (status == PQ_OK)
        status = export_field(&(pq_field){.name = "", .type = stream->schema}, string_views,
                              &metadata, schema, err);
    if (status != PQ_OK && schema->release) release_schema(schema);
    pq_buffer_free(&metadata);
    return status;
}

static pq_status read_metadata(const char *metadata, pq_arena *arena, const pq_property **pairs,
                               size_t *count, pq_error *err)
{
    size_t given = metadata ? pq_load32(metadata) : 0;
    pq_property *pair;
    PQ_ARENA_ARRAY(pair, arena, given, err);
    *pairs = pair;
    for (const uint8_t *at = (const uint8_t *)metadata; given--; pair += is_carried(pair->key)) {
        PQ_TRY(pq_arena_copy(arena, (pq_bytes){at + 8, pq_load32(at + 4)}, &pair->key, err));
        at += 4 + pair->key.size;
        PQ_TRY(pq_arena_copy(arena, (pq_bytes){at + 8, pq_load32(at + 4)}, &pair->value, err));
        at += 4 + pair->value.size;
    }
    *count = (size_t)(pair - *pairs);
    return PQ_OK;
}

static bool read_decimal(pq_bytes parameters, pq_type *type, pq_arrow_layout *layout)
{
    int64_t precision, scale;
    int64_t bits = 128;
    if (!pq_bytes_take_number(&parameters, 2, &precision) || !pq_bytes_take(&parameters, ',') ||
        !pq_bytes_take_number(&parameters, 2, &scale) ||
        (pq_bytes_take(&parameters, ',') && !pq_bytes_take_number(&parameters, 3, &bits)))
        return false;
    type->precision = (int32_t)precision;
    type->scale = (int32_t)scale;
    layout->width = (size_t)bits / 8;
    if (precision > PQ_MAX_DECIMAL_DIGITS) {
        type->id = PQ_TYPE_WIDE_DECIMAL;
        type->length = 32;
        layout->storage = PQ_ARROW_DECIMAL256;
    }
    bool width_holds =
        bits == 256 || (type->id == PQ_TYPE_DECIMAL && (bits == 32 || bits == 64 || bits == 128));
    return width_holds && precision && precision <= DECIMAL256_DIGITS && scale <= precision;
}

static bool read_format(const char *format, pq_type *type, pq_arrow_layout *layout)
{
    const char *colon = strchr(format, ':');
    pq_bytes parameters = pq_bytes_of(colon ? colon + 1 : "");
    pq_bytes name = {(const uint8_t *)format, strlen(format) - parameters.size};
    const correspondence *row = table;
    while (!pq_bytes_equal(name, pq_bytes_of(row->format)))
        if (++row == table + PQ_COUNT_OF(table)) return false;
    *type = *pq_type_of(row->id);
    *layout = (pq_arrow_layout){.storage = row->storage,
                                .width = row->width,
                                .multiplier = row->multiplier,
                                .divisor = row->divisor};
    if (row->id == PQ_TYPE_TIME || row->id == PQ_TYPE_TIMESTAMP) {
        type->unit = row->unit;
        type->utc = parameters.size;
    }
    if (row->id == PQ_TYPE_DECIMAL) return read_decimal(parameters, type, layout);
    if (row->storage != PQ_ARROW_FIXED_BYTES && row->storage != PQ_ARROW_FIXED_LIST) return true;
    int64_t size;
    if (!pq_bytes_take_number(&parameters, 9, &size)) return false;
    layout->width = (size_t)size;
    if (row->id == PQ_TYPE_BINARY) type->length = (int32_t)size;
    return true;
}

static pq_status apply_metadata(const char *metadata, pq_arena *arena, pq_field *field,
                                pq_type *type, pq_error *err)
{
    const pq_property *pairs;
    size_t count;
    pq_bytes annotation = {0};
    PQ_TRY(read_metadata(metadata, arena, &pairs, &count, err));
    for (const pq_property *pair = pairs; pair < pairs + count; pair++) {
        pq_value id;
        if (pq_bytes_equal(pair->key, pq_bytes_of(FIELD_ID_KEY)) &&
            pq_value_parse(pq_type_of(PQ_TYPE_INT32), pair->value, NULL, &id) == PQ_PARSED) {
            field->has_id = true;
            field->id = (int32_t)id.integer;
        }
        if (pq_bytes_equal(pair->key, pq_bytes_of(ANNOTATION_KEY))) annotation = pair->value;
        if (!pq_bytes_equal(pair->key, pq_bytes_of(EXTENSION_KEY))) continue;
        if (type->id == PQ_TYPE_STRING && pq_bytes_is_word(pair->value, "arrow.json"))
            type->id = PQ_TYPE_JSON;
        if (type->id == PQ_TYPE_BINARY && type->length == 16 &&
            pq_bytes_is_word(pair->value, "arrow.uuid"))
            type->id = PQ_TYPE_UUID;
    }
    if (!annotation.size) return PQ_OK;
    uint8_t *thrift;
    PQ_ARENA_ARRAY(thrift, arena, annotation.size + 3, err);
    annotation =
        (pq_bytes){thrift, g_base64_decode_step((const char *)annotation.data, annotation.size,
                                                thrift, &(int){0}, &(unsigned){0})};
    /* A cast can leave a field's metadata on values of another type. */
    if (pq_annotation_suits(annotation, type)) type->annotation = annotation;
    return PQ_OK;
}

static pq_status import_field(const struct ArrowSchema *schema, int depth, pq_arena *arena,
                              pq_field *field, pq_arrow_layout *layout, pq_error *err);

static pq_status import_children(const struct ArrowSchema *schema, int depth, pq_arena *arena,
                                 pq_type *type, pq_arrow_layout *layout, pq_error *err)
{
    if (schema->n_children < 0 || (type->id != PQ_TYPE_STRUCT && schema->n_children != 1))
        return PQ_FAIL(err, PQ_BAD_DATA, "an Arrow list must have one child");
    pq_field *fields;
    type->field_count = (size_t)schema->n_children;
    PQ_ARENA_NEW(fields, arena, type->field_count, err);
    PQ_ARENA_NEW(layout->children, arena, type->field_count, err);
    type->fields = fields;
    for (size_t i = 0; i < type->field_count; i++) {
        if (!import_field(schema->children[i], depth + 1, arena, &fields[i], &layout->children[i],
                          err))
            continue;
        if (!depth) pq_error_prefix(err, "column '%s'", fields[i].name ? fields[i].name : "");
        return err->code;
    }
    if (type->id == PQ_TYPE_MAP && fields->type->field_count != 2)
        return PQ_FAIL(err, PQ_BAD_DATA, "an Arrow map's entries must be keys and values");
    return PQ_OK;
}

static pq_status import_field(const struct ArrowSchema *schema, int depth, pq_arena *arena,
                              pq_field *field, pq_arrow_layout *layout, pq_error *err)
{
    pq_type *type;
    PQ_ARENA_NEW(type, arena, 1, err);
    PQ_TRY(pq_arena_printf(arena, &field->name, err, "%s", schema->name ? schema->name : ""));
    if (depth > PQ_MAX_TEXT_DEPTH)
        return PQ_FAIL(err, PQ_LIMIT, "the type is nested more than %d deep", PQ_MAX_TEXT_DEPTH);
    if (strncmp(schema->format, "tD", 2) == 0) /* As a bare count, it would lose its unit. */
        return PQ_FAIL(err, PQ_UNSUPPORTED,
                       "Parquet has no type for a duration (timedelta); cast it to a number of "
                       "the unit that you want");
    if (!read_format(schema->format, type, layout) ||
        (schema->dictionary && !pq_type_is_integer(type)))
        return PQ_FAIL(err, PQ_UNSUPPORTED, "the Arrow type '%s' is not supported", schema->format);
    field->type = type;
    field->nullable = (schema->flags & ARROW_FLAG_NULLABLE) || type->id == PQ_TYPE_NULL;
    layout->field = field;
    if (schema->dictionary) {
        pq_field *entries;
        PQ_ARENA_NEW(entries, arena, 1, err);
        PQ_ARENA_NEW(layout->dictionary, arena, 1, err);
        PQ_TRY(
            import_field(schema->dictionary, depth + 1, arena, entries, layout->dictionary, err));
        entries->nullable = true;
        *type = *entries->type;
    } else if (pq_type_is_nested(type)) {
        PQ_TRY(import_children(schema, depth, arena, type, layout, err));
    }
    return apply_metadata(schema->metadata, arena, field, type, err);
}

pq_status pq_arrow_import_schema(const struct ArrowSchema *schema, pq_arena *arena,
                                 pq_stream *stream, pq_arrow_layout *layout, pq_error *err)
{
    if (strcmp(schema->format, "+s") != 0)
        return PQ_FAIL(err, PQ_USAGE, "the Arrow stream must be of record batches, not of '%s'",
                       schema->format);
    pq_field *root;
    PQ_ARENA_NEW(root, arena, 1, err);
    PQ_TRY(import_field(schema, 0, arena, root, layout, err));
    root->nullable = false;
    stream->schema = root->type;
    return read_metadata(schema->metadata, arena, &stream->properties, &stream->property_count,
                         err);
}
