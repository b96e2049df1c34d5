/* A file's schema: the footer's flat list of elements, read as a tree of types and its leaves.
 *
 * A writer turns its type into elements and reads those back, so both sides see the same levels. */
#ifndef PQ_FORMAT_SCHEMA_H
#define PQ_FORMAT_SCHEMA_H

#include "base/limits.h"
#include "format/metadata.h"
#include "vector/type.h"

/* A column as it is stored. */
typedef struct {
    const pq_type *type;
    pq_physical physical;
    size_t width;       /* Of a PLAIN value, in bytes; 0 for BOOLEAN and BYTE_ARRAY. */
    pq_bytes_list path; /* As in path_in_schema. */
    const char *name;   /* For people: the path joined by dots. */
    int max_definition, max_repetition;
    pq_column_order order; /* NONE if the file gives none. It may be one that we do not know. */
} pq_leaf;

/* One field of the type tree, with the levels that describe it. For an entry (r, d) of any of its
 * leaves:
 *
 *     the node has a new slot     if d >= slot_level and r <= slot_repetition
 *     that slot is not NULL       if d >= defined_level
 *     a list or map has elements  if d >= children[0].slot_level
 *
 * A struct's fields have a slot wherever it has one, even a NULL one, as vectors do. A list's
 * element has slot_level = the list's defined_level + 1, and one more slot_repetition. */
typedef struct pq_node {
    const pq_field *field;          /* For the root, one with an empty name. */
    const struct pq_node *children; /* One for each of field->type->fields. */
    int slot_level, defined_level, slot_repetition;
    size_t first_leaf, leaf_count; /* Only the root of a file without columns has none. */
} pq_node;

/* Which of a nested node's children holds the leaf. */
size_t pq_child_towards(const pq_node *node, size_t leaf);

typedef struct {
    const pq_type *type; /* A STRUCT of the columns. */
    pq_node root;
    pq_leaf *leaves;
    size_t leaf_count;
} pq_schema;

/* Everything comes from `arena`, and nothing points into `elements`. Leaves get no order. */
pq_status pq_schema_from_elements(pq_schema_element_list elements, pq_arena *arena,
                                  pq_schema *schema, pq_error *err);

/* The elements to write for a STRUCT of columns, in the standard layouts. They borrow names from
 * `type`. Decimals go in INT32, INT64 or the fewest fixed bytes, by their precision. */
pq_status pq_schema_to_elements(const pq_type *type, pq_arena *arena,
                                pq_schema_element_list *elements, pq_error *err);

/* Finds a leaf by its name, or by that name without a list's or map's inner levels (`tags` or
 * `points.x`): the exact spelling, or else the only one that differs in case. Otherwise PQ_USAGE,
 * suggesting the nearest. */
pq_status pq_schema_find_leaf(const pq_schema *schema, const char *name, size_t *leaf,
                              pq_error *err);

#endif
