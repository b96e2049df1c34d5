#include "format/annotation.h"

#include "base/limits.h"
#include "format/thrift_fields.h"

/* The members of the LogicalType union. */
enum {
    LOGICAL_STRING = 1,
    LOGICAL_MAP,
    LOGICAL_LIST,
    LOGICAL_ENUM,
    LOGICAL_DECIMAL,
    LOGICAL_DATE,
    LOGICAL_TIME,
    LOGICAL_TIMESTAMP,
    LOGICAL_INTEGER = 10,
    LOGICAL_UNKNOWN,
    LOGICAL_JSON,
    LOGICAL_BSON,
    LOGICAL_UUID,
    LOGICAL_FLOAT16
};

enum { NONE = -1, GROUP = -1 };

/* One way to annotate an element. Reading and writing both search this table. */
typedef struct {
    pq_type_id id;
    int physical;
    int logical;   /* Or 0. */
    int converted; /* The ConvertedType, or NONE. */
    int detail;    /* A time's TimeUnit; an integer's bits, negated if signed; a fixed length. */
} spelling;

enum { CONVERTED_MAP_KEY_VALUE = 2, CONVERTED_DECIMAL = 5, CONVERTED_LAST = 21 };

static const spelling spellings[] = {
    /* Physical types, in their order, without an annotation. */
    {PQ_TYPE_BOOLEAN, PQ_PHYSICAL_BOOLEAN, 0, NONE, 0},
    {PQ_TYPE_INT32, PQ_PHYSICAL_INT32, 0, NONE, 0},
    {PQ_TYPE_INT64, PQ_PHYSICAL_INT64, 0, NONE, 0},
    {PQ_TYPE_TIMESTAMP96, PQ_PHYSICAL_INT96, 0, NONE, 0},
    {PQ_TYPE_FLOAT, PQ_PHYSICAL_FLOAT, 0, NONE, 0},
    {PQ_TYPE_DOUBLE, PQ_PHYSICAL_DOUBLE, 0, NONE, 0},
    {PQ_TYPE_BINARY, PQ_PHYSICAL_BYTE_ARRAY, 0, NONE, 0},
    {PQ_TYPE_BINARY, PQ_PHYSICAL_FIXED, 0, NONE, 0},

    {PQ_TYPE_STRUCT, GROUP, 0, NONE, 0},
    {PQ_TYPE_MAP, GROUP, LOGICAL_MAP, 1, 0},
    {PQ_TYPE_MAP, GROUP, 0, CONVERTED_MAP_KEY_VALUE, 0},
    {PQ_TYPE_LIST, GROUP, LOGICAL_LIST, 3, 0},
    {PQ_TYPE_STRING, PQ_PHYSICAL_BYTE_ARRAY, LOGICAL_STRING, 0, 0},
    {PQ_TYPE_STRING, PQ_PHYSICAL_FIXED, LOGICAL_STRING, 0, 0},
    {PQ_TYPE_ENUM, PQ_PHYSICAL_BYTE_ARRAY, LOGICAL_ENUM, 4, 0},
    {PQ_TYPE_JSON, PQ_PHYSICAL_BYTE_ARRAY, LOGICAL_JSON, 19, 0},
    {PQ_TYPE_BSON, PQ_PHYSICAL_BYTE_ARRAY, LOGICAL_BSON, 20, 0},
    {PQ_TYPE_DECIMAL, PQ_PHYSICAL_INT32, LOGICAL_DECIMAL, CONVERTED_DECIMAL, 0},
    {PQ_TYPE_DECIMAL, PQ_PHYSICAL_INT64, LOGICAL_DECIMAL, CONVERTED_DECIMAL, 0},
    {PQ_TYPE_DECIMAL, PQ_PHYSICAL_FIXED, LOGICAL_DECIMAL, CONVERTED_DECIMAL, 0},
    {PQ_TYPE_DECIMAL, PQ_PHYSICAL_BYTE_ARRAY, LOGICAL_DECIMAL, CONVERTED_DECIMAL, 0},
    {PQ_TYPE_DATE, PQ_PHYSICAL_INT32, LOGICAL_DATE, 6, 0},
    {PQ_TYPE_TIME, PQ_PHYSICAL_INT32, LOGICAL_TIME, 7, 1},
    {PQ_TYPE_TIME, PQ_PHYSICAL_INT64, LOGICAL_TIME, 8, 2},
    {PQ_TYPE_TIME, PQ_PHYSICAL_INT64, LOGICAL_TIME, NONE, 3},
    {PQ_TYPE_TIMESTAMP, PQ_PHYSICAL_INT64, LOGICAL_TIMESTAMP, 9, 1},
    {PQ_TYPE_TIMESTAMP, PQ_PHYSICAL_INT64, LOGICAL_TIMESTAMP, 10, 2},
    {PQ_TYPE_TIMESTAMP, PQ_PHYSICAL_INT64, LOGICAL_TIMESTAMP, NONE, 3},
    {PQ_TYPE_UINT8, PQ_PHYSICAL_INT32, LOGICAL_INTEGER, 11, 8},
    {PQ_TYPE_UINT16, PQ_PHYSICAL_INT32, LOGICAL_INTEGER, 12, 16},
    {PQ_TYPE_UINT32, PQ_PHYSICAL_INT32, LOGICAL_INTEGER, 13, 32},
    {PQ_TYPE_UINT64, PQ_PHYSICAL_INT64, LOGICAL_INTEGER, 14, 64},
    {PQ_TYPE_INT8, PQ_PHYSICAL_INT32, LOGICAL_INTEGER, 15, -8},
    {PQ_TYPE_INT16, PQ_PHYSICAL_INT32, LOGICAL_INTEGER, 16, -16},
    {PQ_TYPE_INT32, PQ_PHYSICAL_INT32, LOGICAL_INTEGER, 17, -32},
    {PQ_TYPE_INT64, PQ_PHYSICAL_INT64, LOGICAL_INTEGER, 18, -64},
    {PQ_TYPE_NULL, PQ_PHYSICAL_INT32, LOGICAL_UNKNOWN, NONE, 0},
    {PQ_TYPE_UUID, PQ_PHYSICAL_FIXED, LOGICAL_UUID, NONE, 16},
    {PQ_TYPE_FLOAT16, PQ_PHYSICAL_FIXED, LOGICAL_FLOAT16, NONE, 2},
    {PQ_TYPE_INTERVAL, PQ_PHYSICAL_FIXED, 0, CONVERTED_LAST, 12},
};

static const spelling *const spellings_end = spellings + PQ_COUNT_OF(spellings);

static bool is_temporal(pq_type_id id)
{
    return id == PQ_TYPE_TIME || id == PQ_TYPE_TIMESTAMP;
}

/* The fewest bytes that hold any number of `precision` digits, and its sign. */
static int32_t decimal_bytes(int32_t precision)
{
    const double bits_per_digit = 3.321928094887362;
    return ((int32_t)(precision * bits_per_digit) + 2 + 7) / 8;
}

static bool fits_element(const spelling *row, const pq_schema_element *element)
{
    if (pq_element_is_group(element)) return row->physical == GROUP;
    if (row->physical != element->type) return false;
    return row->physical != PQ_PHYSICAL_FIXED || !row->detail ||
           row->detail == element->type_length;
}

static bool fits_logical(const spelling *row, const pq_logical_type *logical)
{
    if (row->logical != logical->member) return false;
    if (row->logical == LOGICAL_TIME) return row->detail == logical->TIME.unit;
    if (row->logical == LOGICAL_TIMESTAMP) return row->detail == logical->TIMESTAMP.unit;
    if (row->logical != LOGICAL_INTEGER) return true;
    return row->detail == logical->INTEGER.bitWidth * (logical->INTEGER.isSigned ? -1 : 1);
}

/* By the logical type if there is one, or else by the converted type, which may be NONE. */
static const spelling *find_spelling(const pq_schema_element *element,
                                     const pq_logical_type *logical, int converted)
{
    for (const spelling *row = spellings; row < spellings_end; row++) {
        bool named = logical ? fits_logical(row, logical) : row->converted == converted;
        if (named && fits_element(row, element)) return row;
    }
    return NULL;
}

static pq_status read_decimal(const pq_schema_element *element, pq_decimal_digits digits,
                              pq_type *type, pq_error *err)
{
    bool in_bytes = element->type >= PQ_PHYSICAL_BYTE_ARRAY;
    if (digits.precision < 1 || digits.scale < 0 || digits.scale > digits.precision ||
        (!in_bytes && digits.precision > PQ_MAX_DECIMAL_DIGITS))
        return PQ_FAIL(err, PQ_BAD_DATA, "DECIMAL(%d,%d) is not valid in %s", digits.precision,
                       digits.scale, pq_physical_name(element->type));
    if (digits.precision > PQ_MAX_WIDE_DECIMAL_DIGITS)
        return PQ_FAIL(err, PQ_LIMIT, "a decimal has %d digits, past the limit of %d",
                       digits.precision, PQ_MAX_WIDE_DECIMAL_DIGITS);
    type->precision = digits.precision;
    type->scale = digits.scale;
    if (digits.precision > PQ_MAX_DECIMAL_DIGITS) {
        type->id = PQ_TYPE_WIDE_DECIMAL;
        type->length = element->type == PQ_PHYSICAL_FIXED ? element->type_length
                                                          : decimal_bytes(digits.precision);
    }
    return PQ_OK;
}

static pq_status read_spelling(const spelling *row, const pq_schema_element *element,
                               const pq_logical_type *logical, pq_type *type, pq_error *err)
{
    *type = *pq_type_of(row->id);
    if (row->id == PQ_TYPE_BINARY && row->physical == PQ_PHYSICAL_FIXED)
        type->length = element->type_length;
    if (is_temporal(row->id)) {
        type->unit = (pq_time_unit)(row->detail - 1);
        type->utc = !logical || logical->TIME.isAdjustedToUTC || logical->TIMESTAMP.isAdjustedToUTC;
    }
    if (row->id != PQ_TYPE_DECIMAL) return PQ_OK;
    pq_decimal_digits converted = {element->scale, element->precision};
    return read_decimal(element, logical ? logical->DECIMAL : converted, type, err);
}

static pq_status read_converted(const pq_schema_element *element, pq_type *type, pq_error *err)
{
    bool known = element->has_converted_type && (uint32_t)element->converted_type <= CONVERTED_LAST;
    const spelling *row = find_spelling(element, NULL, known ? element->converted_type : NONE);
    if (!row && pq_element_is_group(element)) row = find_spelling(element, NULL, NONE);
    if (!row)
        return PQ_FAIL(err, PQ_BAD_DATA, "%s cannot be stored as %s",
                       pq_converted_name(element->converted_type), pq_physical_name(element->type));
    return read_spelling(row, element, NULL, type, err);
}

pq_status pq_annotation_read(const pq_schema_element *element, pq_arena *arena, pq_type *type,
                             pq_error *err)
{
    if (!pq_element_is_group(element)) {
        if (element->type < 0)
            return PQ_FAIL(err, PQ_BAD_DATA, "its physical type is %d", element->type);
        if (element->type > PQ_PHYSICAL_FIXED)
            return PQ_FAIL(err, PQ_UNSUPPORTED, "physical type %d is not supported", element->type);
        if (element->type == PQ_PHYSICAL_FIXED && element->type_length < 1)
            return PQ_FAIL(err, PQ_BAD_DATA, "its fixed length is %d", element->type_length);
    }
    pq_logical_type logical = {0};
    pq_bytes encoded = element->logicalType;
    if (encoded.data)
        PQ_TRY(pq_thrift_decode(&pq_thrift_logical_type, &encoded, NULL, &logical, NULL, err));
    if (!logical.member) return read_converted(element, type, err);

    const spelling *row = find_spelling(element, &logical, NONE);
    if (row) return read_spelling(row, element, &logical, type, err);
    PQ_TRY(read_spelling(find_spelling(element, NULL, NONE), element, NULL, type, err));
    return pq_arena_copy(arena, element->logicalType, &type->annotation, err);
}

static bool spells_type(const spelling *row, const pq_type *type)
{
    if (type->id == PQ_TYPE_DECIMAL || type->id == PQ_TYPE_WIDE_DECIMAL) {
        int physical = type->precision <= 9    ? PQ_PHYSICAL_INT32
                       : type->precision <= 18 ? PQ_PHYSICAL_INT64
                                               : PQ_PHYSICAL_FIXED;
        return row->id == PQ_TYPE_DECIMAL && row->physical == physical;
    }
    if (row->id != type->id) return false;
    if (type->id == PQ_TYPE_BINARY) return (row->physical == PQ_PHYSICAL_FIXED) == !!type->length;
    return !is_temporal(type->id) || row->detail == (int)type->unit + 1;
}

static pq_status encode_logical(const spelling *row, const pq_type *type,
                                pq_thrift_encoder *encoder, pq_arena *arena, pq_bytes *encoded,
                                pq_error *err)
{
    pq_logical_type logical = {
        .member = row->logical,
        .DECIMAL = {type->scale, type->precision},
        .TIME = {type->utc, row->detail},
        .TIMESTAMP = {type->utc, row->detail},
        .INTEGER = {row->detail < 0 ? -row->detail : row->detail, row->detail < 0},
    };
    pq_buffer bytes = {.context = arena->context};
    pq_status status = pq_thrift_encode(encoder, &pq_thrift_logical_type, &logical, &bytes, err);
    if (status == PQ_OK) status = pq_arena_copy(arena, pq_buffer_bytes(&bytes), encoded, err);
    pq_buffer_free(&bytes);
    return status;
}

pq_status pq_annotation_write(const pq_type *type, pq_thrift_encoder *encoder, pq_arena *arena,
                              pq_schema_element *element, pq_error *err)
{
    const spelling *row = spellings;
    while (row < spellings_end && !spells_type(row, type)) row++;
    if (row == spellings_end)
        return PQ_FAIL(err, PQ_USAGE, "Parquet has no type for %s", pq_type_label(type).text);

    element->has_type = row->physical != GROUP;
    if (element->has_type) element->type = row->physical;
    element->has_type_length = row->physical == PQ_PHYSICAL_FIXED;
    if (element->has_type_length)
        element->type_length = type->id == PQ_TYPE_DECIMAL ? decimal_bytes(type->precision)
                               : row->detail               ? row->detail
                                                           : type->length;
    if (type->annotation.size) {
        element->logicalType = type->annotation;
        return PQ_OK;
    }
    element->has_converted_type = row->converted != NONE;
    if (element->has_converted_type) element->converted_type = row->converted;
    element->has_precision = element->has_scale = row->id == PQ_TYPE_DECIMAL;
    element->precision = type->precision;
    element->scale = type->scale;
    if (!row->logical) return PQ_OK;
    return encode_logical(row, type, encoder, arena, &element->logicalType, err);
}

bool pq_annotation_suits(pq_bytes annotation, const pq_type *type)
{
    pq_logical_type logical = {0};
    pq_error ignored;
    if (pq_thrift_decode(&pq_thrift_logical_type, &annotation, NULL, &logical, NULL, &ignored) ||
        annotation.size || !logical.member)
        return false;
    bool is_bare = false;
    for (const spelling *row = spellings; row < spellings_end; row++) {
        if (fits_logical(row, &logical)) return false;
        is_bare |= row->id == type->id && !row->logical && row->converted == NONE;
    }
    return is_bare;
}

const char *pq_annotation_name(pq_bytes annotation)
{
    pq_logical_type logical;
    pq_error ignored;
    if (pq_thrift_decode(&pq_thrift_logical_type, &annotation, NULL, &logical, NULL, &ignored))
        return "unknown";
    const pq_thrift_field *member = pq_thrift_field_of(&pq_thrift_logical_type, logical.member);
    return member && member->name ? member->name : "unknown";
}
