/* How types correspond to Arrow's, in both directions. */
#ifndef PQ_ARROW_SCHEMA_H
#define PQ_ARROW_SCHEMA_H

#include "pqfmt/arrow.h"
#include "vector/stream.h"

/* How an Arrow array holds its values. */
typedef enum {
    PQ_ARROW_NULLS,
    PQ_ARROW_BITS,
    PQ_ARROW_SIGNED, /* Integers of `width` bytes. */
    PQ_ARROW_UNSIGNED,
    PQ_ARROW_REAL,
    PQ_ARROW_DECIMAL256,
    PQ_ARROW_INTERVAL, /* Months; days and milliseconds; or months, days and nanoseconds. */
    PQ_ARROW_FIXED_BYTES,
    PQ_ARROW_BYTES, /* Offsets of `width` bytes, and data. */
    PQ_ARROW_VIEWS,
    PQ_ARROW_LIST,       /* Offsets of `width` bytes. */
    PQ_ARROW_LIST_VIEW,  /* Offsets and sizes of `width` bytes. */
    PQ_ARROW_FIXED_LIST, /* `width` elements each. */
    PQ_ARROW_STRUCT
} pq_arrow_storage;

typedef struct pq_arrow_layout {
    pq_arrow_storage storage;
    size_t width;
    /* Arrow's integer times the one, over the other, is ours. 0 for neither. */
    int64_t multiplier, divisor;
    const pq_field *field;
    struct pq_arrow_layout *children;
    /* If set, the array holds codes into an array of this layout. */
    struct pq_arrow_layout *dictionary;
} pq_arrow_layout;

/* The layout, without children, in which a type is exported. */
pq_arrow_layout pq_arrow_layout_of(const pq_type *type, bool string_views);

pq_status pq_arrow_export_schema(const pq_stream *stream, bool string_views,
                                 struct ArrowSchema *schema, pq_error *err);

/* Sets the stream's schema and properties. */
pq_status pq_arrow_import_schema(const struct ArrowSchema *schema, pq_arena *arena,
                                 pq_stream *stream, pq_arrow_layout *layout, pq_error *err);

#endif
