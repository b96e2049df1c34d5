/* Between a schema element's physical, converted and logical types and our own type. */
#ifndef PQ_FORMAT_ANNOTATION_H
#define PQ_FORMAT_ANNOTATION_H

#include "format/thrift.h"
#include "vector/type.h"

/* Sets all of `type` but its fields. A group's annotation gives LIST, MAP or STRUCT, whatever its
 * shape. A logical type that is unknown, or does not fit the element, is kept as `annotation`. */
pq_status pq_annotation_read(const pq_schema_element *element, pq_arena *arena, pq_type *type,
                             pq_error *err);

/* Sets the element's type, length and both kinds of annotation. */
pq_status pq_annotation_write(const pq_type *type, pq_thrift_encoder *encoder, pq_arena *arena,
                              pq_schema_element *element, pq_error *err);

/* Whether `annotation` is one whole logical type that we do not interpret, and `type` has none of
 * its own, so that a file gives the two back as they are. */
bool pq_annotation_suits(pq_bytes annotation, const pq_type *type);

/* The specification's name for a type's `annotation`, such as VARIANT, or "unknown". */
const char *pq_annotation_name(pq_bytes annotation);

static inline bool pq_element_is_group(const pq_schema_element *element)
{
    return !element->has_type || element->num_children > 0;
}

#endif
