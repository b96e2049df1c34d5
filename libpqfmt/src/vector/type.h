/* Logical types, and how their values are held in memory. */
#ifndef PQ_VECTOR_TYPE_H
#define PQ_VECTOR_TYPE_H

#include "base/arena.h"
#include "base/buffer.h"

/* Kernels are written per storage, not per type. Every integer storage is signed: an unsigned type
 * takes the next wider one, so that one comparison, hash and sort serve them all. */
typedef enum {
    PQ_STORAGE_BOOL,   /* uint8_t, 0 or 1 */
    PQ_STORAGE_INT32,  /* int32_t */
    PQ_STORAGE_INT64,  /* int64_t */
    PQ_STORAGE_INT128, /* pq_int128 */
    PQ_STORAGE_FLOAT,  /* float */
    PQ_STORAGE_DOUBLE, /* double */
    PQ_STORAGE_STRING, /* pq_string */
    PQ_STORAGE_LIST,   /* pq_span into the one child */
    PQ_STORAGE_STRUCT  /* Nothing but validity and children. */
} pq_storage;

typedef enum {
    PQ_TYPE_NULL, /* Always NULL; held as INT32. */
    PQ_TYPE_BOOLEAN,
    PQ_TYPE_INT8, /* Up to UINT16, held as INT32. */
    PQ_TYPE_INT16,
    PQ_TYPE_INT32,
    PQ_TYPE_UINT8,
    PQ_TYPE_UINT16,
    PQ_TYPE_INT64,
    PQ_TYPE_UINT32,  /* Held as INT64. */
    PQ_TYPE_UINT64,  /* Held as INT128. */
    PQ_TYPE_FLOAT16, /* Held as FLOAT. */
    PQ_TYPE_FLOAT,
    PQ_TYPE_DOUBLE,
    PQ_TYPE_DECIMAL,      /* Unscaled: INT32 up to 9 digits, INT64 up to 18, INT128 up to 38. */
    PQ_TYPE_WIDE_DECIMAL, /* Past 38 digits: `length` bytes; see PQ_WIDE_SIGN. */
    PQ_TYPE_DATE,         /* Days since 1970, as INT32. */
    PQ_TYPE_TIME,         /* Units since midnight: INT32 for milliseconds, else INT64. */
    PQ_TYPE_TIMESTAMP,    /* Units since 1970, as INT64. */
    PQ_TYPE_TIMESTAMP96,  /* INT96's years overflow 64 bits of nanoseconds, so held as INT128. */
    PQ_TYPE_STRING,
    PQ_TYPE_ENUM,
    PQ_TYPE_JSON,
    PQ_TYPE_BSON,
    PQ_TYPE_BINARY, /* `length` is set if it is fixed. */
    PQ_TYPE_UUID,
    PQ_TYPE_INTERVAL, /* Parquet's 12 bytes: months, days, milliseconds. It has no order. */
    PQ_TYPE_LIST,     /* One field: the element. */
    PQ_TYPE_MAP,      /* One field: a struct of the key and, usually, the value. */
    PQ_TYPE_STRUCT
} pq_type_id;

typedef enum { PQ_MILLIS, PQ_MICROS, PQ_NANOS } pq_time_unit;

enum { PQ_MAX_DECIMAL_DIGITS = 38 };

typedef struct pq_type pq_type;

typedef struct {
    const char *name;
    const pq_type *type;
    bool nullable;
    bool has_id;
    int32_t id;          /* Parquet's field id. */
    bool is_found_by_id; /* A file's field that has an id matches by that, not by name. */
} pq_field;

/* Immutable and borrowed. A table's schema is a STRUCT of its columns. */
struct pq_type {
    pq_type_id id;
    int32_t precision, scale; /* Decimals. */
    int32_t length;           /* Bytes in each value, where that is fixed; else 0. */
    pq_time_unit unit;        /* Times and timestamps; PQ_NANOS for TIMESTAMP96. */
    bool utc;                 /* Times and timestamps: an instant, not a wall-clock reading. */
    const pq_field *fields;
    size_t field_count;
    /* A Parquet LogicalType that we do not interpret, as it was encoded; else empty. Such values
     * are held as their physical type, written back with this, and never pruned on. */
    pq_bytes annotation;
};

/* The shared type for an id that takes no parameters. TIME and TIMESTAMP get UTC microseconds. */
const pq_type *pq_type_of(pq_type_id id);

pq_storage pq_type_storage(const pq_type *type);

static inline size_t pq_storage_width(pq_storage storage)
{
    static const uint8_t widths[] = {1, 4, 8, 16, 4, 8, 16, 8, 0};
    return widths[storage];
}

static inline size_t pq_type_width(const pq_type *type)
{
    return pq_storage_width(pq_type_storage(type));
}

static inline bool pq_storage_is_integer(pq_storage storage)
{
    return storage <= PQ_STORAGE_INT128;
}

static inline bool pq_storage_is_real(pq_storage storage)
{
    return storage == PQ_STORAGE_FLOAT || storage == PQ_STORAGE_DOUBLE;
}

static inline bool pq_type_is_integer(const pq_type *type)
{
    return type->id >= PQ_TYPE_INT8 && type->id <= PQ_TYPE_UINT64;
}

static inline bool pq_type_is_text(const pq_type *type)
{
    return type->id >= PQ_TYPE_STRING && type->id <= PQ_TYPE_JSON;
}

/* Text, BSON and BINARY: the value is its bytes, as they are. */
static inline bool pq_type_is_bytes(const pq_type *type)
{
    return type->id >= PQ_TYPE_STRING && type->id <= PQ_TYPE_BINARY;
}

/* Integers, reals and decimals of any width. */
static inline bool pq_type_is_any_number(const pq_type *type)
{
    return type->id >= PQ_TYPE_INT8 && type->id <= PQ_TYPE_WIDE_DECIMAL;
}

static inline bool pq_type_is_nested(const pq_type *type)
{
    return type->id >= PQ_TYPE_LIST;
}

/* A wide decimal is big-endian two's complement with this bit of its first byte flipped, so that
 * it compares as a string does. */
enum { PQ_WIDE_SIGN = 0x80 };

/* Whether comparing stored values gives the type's order. */
bool pq_type_is_orderable(const pq_type *type);

/* Field names count; nullability and field ids do not. */
bool pq_type_equal(const pq_type *a, const pq_type *b);

/* The same, but nullability counts, and so do the names of lists' and maps' fields. */
bool pq_type_identical(const pq_type *a, const pq_type *b);

/* The least and greatest stored value of a type with integer storage. */
void pq_type_range(const pq_type *type, pq_int128 *least, pq_int128 *greatest);

/* The powers of ten that fit 64 bits. */
extern const uint64_t pq_tens[20];

/* `exponent` is 0 to 38. */
pq_int128 pq_power_of_ten(int exponent);

static inline int64_t pq_units_per_second(pq_time_unit unit)
{
    return unit == PQ_MILLIS ? 1000 : unit == PQ_MICROS ? 1000000 : 1000000000;
}

/* Appends the SQL spelling, such as DECIMAL(18,2) or ARRAY<STRING>, and leaves a NUL after it. */
pq_status pq_type_format(const pq_type *type, pq_buffer *text, pq_error *err);

/* For messages, `pq_type_label(type).text`: the same spelling, without the fields. */
typedef struct {
    char text[48];
} pq_label;
pq_label pq_type_label(const pq_type *type);

/* A deep copy. */
pq_status pq_type_copy(const pq_type *type, pq_arena *arena, const pq_type **copy, pq_error *err);

/* Whether two names are the same but for letter case. */
bool pq_names_match(const char *a, const char *b);

/* Finds a struct's field by name: the exact spelling, or else the only one that differs in case.
 * Otherwise PQ_USAGE, suggesting the nearest. */
pq_status pq_type_find_field(const pq_type *type, const char *name, size_t *index, pq_error *err);

#endif
