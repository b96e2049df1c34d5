/* How a metadata struct is described to the decoder, the encoder and the footer dump. */
#ifndef PQ_FORMAT_THRIFT_FIELDS_H
#define PQ_FORMAT_THRIFT_FIELDS_H

#include "format/metadata.h"

typedef enum {
    PQ_THRIFT_UNUSED, /* Skipped and never written. It may still have a name, for the dump. */
    PQ_THRIFT_BOOL,
    PQ_THRIFT_I8, /* These three are held as int32_t. */
    PQ_THRIFT_I16,
    PQ_THRIFT_I32,
    PQ_THRIFT_I64,
    PQ_THRIFT_BINARY,
    PQ_THRIFT_STRUCT,
    PQ_THRIFT_ENCODED, /* A struct that is held as its bytes. */
    PQ_THRIFT_DEFERRED /* The structs of a pq_column_chunk_list. */
} pq_thrift_kind;

typedef enum {
    PQ_THRIFT_NEEDED,   /* Always written, and an error to lack. */
    PQ_THRIFT_EXPECTED, /* Always written, but we can do without it. */
    PQ_THRIFT_FLAGGED,  /* Optional, with a `has_` flag. */
    PQ_THRIFT_IMPLIED   /* Optional bytes, list or union, whose value shows that it is absent. */
} pq_thrift_presence;

typedef struct {
    const char *name;
    uint8_t kind;     /* A pq_thrift_kind: of the items, if this is a list. */
    uint8_t presence; /* A pq_thrift_presence. */
    bool is_list;
    uint16_t offset, flag_offset;
    const pq_thrift_struct *type;      /* For structs. */
    const char *(*enum_name)(int32_t); /* For enums. */
} pq_thrift_field;

struct pq_thrift_struct {
    const char *name;
    const pq_thrift_field *fields; /* By id. At most 32. */
    size_t field_count;
    size_t size;
    bool is_union; /* The object starts with its member's id, as an int32_t. */
};

/* The layout that every PQ_LIST_OF shares. */
typedef PQ_LIST_OF(uint8_t) pq_thrift_list;

/* NULL for an id past the table. `type` may be NULL. */
static inline const pq_thrift_field *pq_thrift_field_of(const pq_thrift_struct *type, int64_t id)
{
    return type && (uint64_t)id < type->field_count ? &type->fields[id] : NULL;
}

/* The size of the field's value, or of each of its items. */
static inline size_t pq_thrift_item_size(const pq_thrift_field *field)
{
    switch (field->kind) {
    case PQ_THRIFT_BOOL: return sizeof(bool);
    case PQ_THRIFT_I64: return sizeof(int64_t);
    case PQ_THRIFT_BINARY:
    case PQ_THRIFT_ENCODED: return sizeof(pq_bytes);
    case PQ_THRIFT_STRUCT:
    case PQ_THRIFT_DEFERRED: return field->type->size;
    default: return sizeof(int32_t);
    }
}

#endif
