/* A chunk's distinct values, in the order first seen. Floats differ if their bits do. */
#ifndef PQ_WRITE_DICTIONARY_H
#define PQ_WRITE_DICTIONARY_H

#include "write/shred.h"

typedef struct {
    const void *entries;   /* In the leaf type's storage. */
    const uint32_t *codes; /* One for each value. NULL if there is no dictionary. */
    size_t entry_count;
} pq_dictionary;

/* Gives no dictionary as soon as it would pass `most_entries`, or `most_bytes` of PLAIN strings.
 * The leaf is not BOOLEAN. */
pq_status pq_dictionary_build(const pq_leaf_data *data, size_t most_entries, size_t most_bytes,
                              pq_arena *arena, pq_dictionary *dictionary, pq_error *err);

#endif
