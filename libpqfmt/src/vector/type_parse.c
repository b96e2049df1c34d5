#include <glib.h>
#include <math.h>

#include "base/limits.h"
#include "base/suggest.h"
#include "vector/numeral.h"
#include "vector/value_text.h"

typedef struct {
    pq_bytes rest;
    pq_arena *arena;
    int depth;
} type_parser;

typedef struct {
    const char *name;
    pq_type_id id;
    bool wall_clock;
} type_name;

#define NAME(name, id)                                                                             \
    {                                                                                              \
        name, PQ_TYPE_##id, false                                                                  \
    }

/* Names that pq_type_label gives are found through it. */
static const type_name aliases[] = {
    NAME("NULL", NULL),
    NAME("BOOL", BOOLEAN),
    NAME("BYTE", INT8),
    NAME("SHORT", INT16),
    NAME("INTEGER", INT32),
    NAME("LONG", INT64),
    NAME("INT16", INT16),
    NAME("INT32", INT32),
    NAME("INT64", INT64),
    NAME("UINT8", UINT8),
    NAME("UINT16", UINT16),
    NAME("UINT32", UINT32),
    NAME("UINT64", UINT64),
    NAME("UINTEGER", UINT32),
    NAME("REAL", FLOAT),
    NAME("FLOAT32", FLOAT),
    NAME("FLOAT64", DOUBLE),
    NAME("DECIMAL", DECIMAL),
    NAME("NUMERIC", DECIMAL),
    NAME("DEC", DECIMAL),
    NAME("VARCHAR", STRING),
    NAME("CHAR", STRING),
    NAME("TEXT", STRING),
    NAME("BLOB", BINARY),
    NAME("VARBINARY", BINARY),
    NAME("LIST", LIST),
    NAME("TIMESTAMPTZ", TIMESTAMP),
    NAME("TIMESTAMP_LTZ", TIMESTAMP),
    {"TIMESTAMP_NTZ", PQ_TYPE_TIMESTAMP, true},
    {"DATETIME", PQ_TYPE_TIMESTAMP, true},
};

static bool take(type_parser *parser, uint8_t byte)
{
    parser->rest = pq_bytes_trim(parser->rest);
    return pq_bytes_take(&parser->rest, byte);
}

static bool take_word(type_parser *parser, const char *word)
{
    parser->rest = pq_bytes_trim(parser->rest);
    return pq_bytes_take_word(&parser->rest, word);
}

static pq_status expected(const type_parser *parser, const char *what, pq_error *err)
{
    return PQ_FAIL(err, PQ_USAGE,
                   parser->rest.size ? "expected %s at '%s'" : "expected %s at the end%s", what,
                   pq_excerpt_of(parser->rest).text);
}

/* A word, or anything between backticks or double quotes, in which that quote is doubled. */
static pq_status take_name(type_parser *parser, const char *what, const char **name, pq_error *err)
{
    uint8_t quote = take(parser, '`') ? '`' : take(parser, '"') ? '"' : 0;
    pq_bytes *rest = &parser->rest;
    pq_bytes spelled = {rest->data, 0};
    for (; rest->size; pq_bytes_skip(rest, 1)) {
        uint8_t byte = rest->data[0];
        if (quote && byte == quote && rest->size > 1 && rest->data[1] == quote)
            pq_bytes_skip(rest, 1);
        else if (quote ? byte == quote : g_ascii_isspace(byte) || strchr(",:()<>[", byte))
            break;
    }
    spelled.size = (size_t)(rest->data - spelled.data);
    if (quote ? !pq_bytes_take(rest, quote) : !spelled.size)
        return expected(parser, quote ? "a closing quote" : what, err);

    char *to;
    PQ_ARENA_NEW(to, parser->arena, spelled.size + 1, err);
    *name = to;
    for (size_t i = 0; i < spelled.size; i += 1 + (spelled.data[i] == quote))
        *to++ = (char)spelled.data[i];
    return PQ_OK;
}

static pq_status find_type(const char *name, pq_type *type, pq_error *err)
{
    pq_label labels[PQ_TYPE_STRUCT + 1];
    type_name names[PQ_COUNT_OF(labels) + PQ_COUNT_OF(aliases)];
    for (pq_type_id id = 0; id <= PQ_TYPE_STRUCT; id++) {
        labels[id] = pq_type_label(pq_type_of(id));
        names[id] = (type_name){labels[id].text, id, false};
    }
    memcpy(names + PQ_COUNT_OF(labels), aliases, sizeof aliases);
    for (size_t i = 0; i < PQ_COUNT_OF(names); i++) {
        if (g_ascii_strcasecmp(name, names[i].name) != 0) continue;
        *type = *pq_type_of(names[i].id);
        type->utc &= !names[i].wall_clock;
        return PQ_OK;
    }
    pq_suggestion suggestion = {.unknown = name};
    for (size_t i = 0; i < PQ_COUNT_OF(names); i++) pq_suggestion_offer(&suggestion, names[i].name);
    pq_error_set(err, PQ_USAGE, "unknown type '%s'", name);
    pq_suggestion_append(&suggestion, err);
    return PQ_USAGE;
}

static bool take_number(type_parser *parser, int32_t *number)
{
    int64_t wide;
    parser->rest = pq_bytes_trim(parser->rest);
    bool found = pq_bytes_take_number(&parser->rest, 9, &wide) > 0;
    *number = (int32_t)wide;
    return found;
}

static pq_status set_precision(pq_type *type, int32_t precision, int32_t scale, pq_error *err)
{
    enum { WIDEST = 76 }; /* As in Arrow. */
    if (precision < 1 || precision > WIDEST || scale > precision)
        return PQ_FAIL(err, PQ_USAGE,
                       "DECIMAL(%d,%d) is not a type: the precision is 1 to %d, and the scale no "
                       "more than that",
                       precision, scale, WIDEST);
    if (precision > PQ_MAX_DECIMAL_DIGITS) {
        type->id = PQ_TYPE_WIDE_DECIMAL;
        type->length = (int32_t)ceil((precision * log2(10) + 1) / 8);
    }
    type->precision = precision;
    type->scale = scale;
    return PQ_OK;
}

static pq_status parse_parameters(type_parser *parser, pq_type *type, pq_error *err)
{
    int32_t first;
    int32_t scale = 0;
    if (!take_number(parser, &first) ||
        (type->id == PQ_TYPE_DECIMAL && take(parser, ',') && !take_number(parser, &scale)))
        return expected(parser, "a number", err);
    if (!take(parser, ')')) return expected(parser, "')'", err);
    switch (type->id) {
    case PQ_TYPE_DECIMAL: return set_precision(type, first, scale, err);
    case PQ_TYPE_STRING: return PQ_OK;
    case PQ_TYPE_BINARY: type->length = first; return PQ_OK;
    case PQ_TYPE_TIME:
    case PQ_TYPE_TIMESTAMP:
        if (first > 9) return PQ_FAIL(err, PQ_USAGE, "a second has at most 9 decimals");
        type->unit = first <= 3 ? PQ_MILLIS : first <= 6 ? PQ_MICROS : PQ_NANOS;
        return PQ_OK;
    default: return PQ_FAIL(err, PQ_USAGE, "%s takes no size", pq_type_label(type).text);
    }
}

static pq_status parse_type(type_parser *parser, const pq_type **result, pq_error *err);

static pq_status parse_field(type_parser *parser, const char *name, pq_field *field, pq_error *err)
{
    *field = (pq_field){.name = name};
    if (!name) {
        PQ_TRY(take_name(parser, "a name", &field->name, err));
        take(parser, ':');
    }
    PQ_TRY(parse_type(parser, &field->type, err));
    field->nullable = !take_word(parser, "not");
    return field->nullable || take_word(parser, "null") ? PQ_OK : expected(parser, "NULL", err);
}

static pq_status parse_fields(type_parser *parser, pq_type *type, pq_error *err)
{
    pq_field *fields = NULL;
    size_t capacity = 0;
    do {
        if (!fields || type->field_count == capacity) {
            capacity = 2 * capacity + 4;
            PQ_ARENA_ARRAY(fields, parser->arena, capacity, err);
            if (type->fields) memcpy(fields, type->fields, type->field_count * sizeof *fields);
            type->fields = fields;
        }
        PQ_TRY(parse_field(parser, NULL, &fields[type->field_count++], err));
    } while (take(parser, ','));
    return PQ_OK;
}

static pq_status parse_members(type_parser *parser, pq_type *type, pq_error *err)
{
    if (type->id == PQ_TYPE_STRUCT) return parse_fields(parser, type, err);
    pq_field *fields;
    PQ_ARENA_NEW(fields, parser->arena, 3, err);
    type->fields = fields;
    type->field_count = 1;
    if (type->id == PQ_TYPE_LIST) return parse_field(parser, "element", fields, err);

    pq_type *entry;
    PQ_ARENA_NEW(entry, parser->arena, 1, err);
    *entry = (pq_type){.id = PQ_TYPE_STRUCT, .fields = fields + 1, .field_count = 2};
    fields[0] = (pq_field){.name = "key_value", .type = entry};
    PQ_TRY(parse_field(parser, "key", &fields[1], err));
    fields[1].nullable = false;
    if (!take(parser, ',')) return expected(parser, "','", err);
    return parse_field(parser, "value", &fields[2], err);
}

static pq_status parse_type(type_parser *parser, const pq_type **result, pq_error *err)
{
    const char *name = "";
    pq_type *type;
    PQ_ARENA_NEW(type, parser->arena, 1, err);
    PQ_TRY(take_name(parser, "a type", &name, err));
    PQ_TRY(find_type(name, type, err));
    *result = type;
    if (type->id == PQ_TYPE_DOUBLE) take_word(parser, "precision");
    if (!pq_type_is_nested(type))
        return take(parser, '(') ? parse_parameters(parser, type, err) : PQ_OK;

    if (++parser->depth > PQ_MAX_TEXT_DEPTH)
        return PQ_FAIL(err, PQ_LIMIT, "a type is nested more than %d deep", PQ_MAX_TEXT_DEPTH);
    if (!take(parser, '<')) return expected(parser, "'<'", err);
    PQ_TRY(parse_members(parser, type, err));
    parser->depth--;
    return take(parser, '>') ? PQ_OK : expected(parser, "'>'", err);
}

pq_status pq_type_parse(const char *text, pq_arena *arena, const pq_type **type, pq_error *err)
{
    type_parser parser = {.rest = pq_bytes_of(text), .arena = arena};
    PQ_TRY(parse_type(&parser, type, err));
    return parser.rest.size ? expected(&parser, "the type's end", err) : PQ_OK;
}

pq_status pq_schema_parse(const char *text, pq_arena *arena, const pq_type **schema, pq_error *err)
{
    type_parser parser = {.rest = pq_bytes_of(text), .arena = arena};
    pq_type *type;
    PQ_ARENA_NEW(type, arena, 1, err);
    type->id = PQ_TYPE_STRUCT;
    *schema = type;
    PQ_TRY(parse_fields(&parser, type, err));
    return parser.rest.size ? expected(&parser, "','", err) : PQ_OK;
}
