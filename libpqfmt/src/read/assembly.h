/* Turns a leaf's levels into the shape of a field above it, by the rules in format/schema.h. */
#ifndef PQ_READ_ASSEMBLY_H
#define PQ_READ_ASSEMBLY_H

#include "read/cursor.h"

/* Sets the vector's validity and, for a list or map, its spans and element count. `entries` are
 * those of any leaf under the node. Leaves that share a node must agree, so it is PQ_BAD_DATA if
 * they give it other than `count` slots. */
pq_status pq_assemble_shape(const pq_node *node, const pq_entries *entries, size_t count,
                            pq_arena *arena, pq_vector *vector, pq_error *err);

#endif
