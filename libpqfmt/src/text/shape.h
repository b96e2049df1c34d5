/* A tree with a node for the table, each column, and each field and list inside them. A survey
 * grows it and gathers evidence in it; settling then gives each node its type. Its memory is an
 * arena's. */
#ifndef PQ_TEXT_SHAPE_H
#define PQ_TEXT_SHAPE_H

#include "base/byte_masks.h"
#include "text/evidence.h"
#include "text/json.h"

typedef struct pq_shape {
    pq_bytes name;       /* With a NUL after it. */
    uint64_t first_seen; /* Orders an object's members. */
    pq_evidence evidence;
    struct pq_shape *element; /* Of a list; a map's value. */
    struct pq_shape **members;
    size_t member_count, member_room;
    uint32_t *slots; /* A hash table of places in `members`, from 1. */
    bool overfull;   /* Its keys are data, such as ids, rather than names. */

    /* Once settled. */
    const pq_type *type;
    pq_reading reading;
    bool declared; /* By the user. */
    bool required;
} pq_shape;

size_t pq_shape_search(const pq_shape *shape, pq_bytes name);

/* A member's place, or SIZE_MAX. Rows tend to repeat one order, so `likely` is tried first. */
static inline size_t pq_shape_find(const pq_shape *shape, pq_bytes name, size_t likely)
{
    if (likely < shape->member_count) {
        pq_bytes known = shape->members[likely]->name;
        if (known.size == name.size && pq_padded_equal(known.data, name.data, name.size))
            return likely;
    }
    return pq_shape_search(shape, name);
}

/* What grows one worker's tree. */
typedef struct {
    pq_arena *arena;
    pq_arena *scratch;
    pq_buffer members;
    const pq_conventions *conventions;
    uint64_t clock; /* The next `first_seen`. */
} pq_surveyor;

/* Finds a column of the table, or adds it. */
pq_status pq_shape_column(pq_shape *root, pq_bytes name, size_t likely, pq_surveyor *surveyor,
                          pq_shape **column, pq_error *err);

/* Takes in a JSON value, and all that is nested in it. */
pq_status pq_shape_observe(pq_shape *shape, pq_cell value, pq_surveyor *surveyor, pq_error *err);

/* Copies what `other` knows. */
pq_status pq_shape_merge(pq_shape *root, const pq_shape *other, pq_arena *arena, pq_error *err);

/* Gives a node a type from the user. Evidence then only tells how its values are spelled. */
pq_status pq_shape_declare(pq_shape *shape, const pq_type *type, pq_arena *arena, pq_error *err);

/* What settling came across. Each node is the first of its kind, or NULL. */
typedef struct {
    const pq_shape *in_doubt, *short_years, *fits_format, *stand_in;
    /* Whether later values that fit these types could still call for others. */
    bool fragile;
    size_t node_count;
} pq_shape_findings;

/* Puts members in order of appearance, and gives every node its reading and its type. */
pq_status pq_shape_settle(pq_shape *root, pq_arena *arena, pq_shape_findings *findings,
                          pq_error *err);

/* In a settled tree, declares each inferred node to have its namesake's type in `type`, if the node
 * has no values, if that type is text, or if both are numbers or both moments. If that changes any,
 * `*changed` is set and the tree must be settled again. */
pq_status pq_shape_prefer(pq_shape *shape, const pq_type *type, pq_arena *arena, bool *changed,
                          pq_error *err);

#endif
